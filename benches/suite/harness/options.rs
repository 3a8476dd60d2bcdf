//! The command line.

use super::Result;
use std::path::PathBuf;

const USAGE: &str = "\
usage: cargo bench [--bench programs] -- [FILTER]... [OPTION]...

Each row has a name such as cpu/kernels/saxpy/large. It runs if the name contains every FILTER;
commas separate alternatives: `cpu kernels saxpy,nbody`.

  --list          print the names of the rows and run nothing
  --quick         smaller inputs, fewer rounds, and the minimum time instead of the median
  --cpu DEVICE    the CPU device, such as cpu:avx2, which holds the peers to AVX2 as well
  --gpu DEVICE    the GPU device; a software adapter runs only if it is named here
  --peers DIR     where the built peers are (default: benches/peers/build)
  --out DIR       write results.md and the charts there
  --as-built      do not rebuild with target-cpu=native first";

pub struct Options {
    filters: Vec<String>,
    pub list: bool,
    pub quick: bool,
    pub cpu: String,
    pub gpu: Option<String>,
    pub peers: PathBuf,
    pub out: Option<PathBuf>,
    pub rebuild: bool,
}

impl Options {
    /// Gives `None` after printing the usage, if that was asked for.
    pub fn parse(mut args: impl Iterator<Item = String>) -> Result<Option<Self>> {
        let mut options = Self {
            filters: Vec::new(),
            list: false,
            quick: false,
            cpu: "cpu".into(),
            gpu: None,
            peers: "benches/peers/build".into(),
            out: None,
            rebuild: false,
        };
        let mut from_cargo_bench = false;
        let mut as_built = false;
        while let Some(arg) = args.next() {
            let mut value = || args.next().ok_or(format!("{arg} needs a value"));
            match arg.as_str() {
                "--bench" => from_cargo_bench = true,
                "--as-built" => as_built = true,
                "--list" => options.list = true,
                "--quick" => options.quick = true,
                "--cpu" => options.cpu = value()?,
                "--gpu" => options.gpu = Some(value()?),
                "--peers" => options.peers = value()?.into(),
                "--out" => options.out = Some(value()?.into()),
                "--help" | "-h" => {
                    println!("{USAGE}");
                    return Ok(None);
                }
                _ if arg.starts_with('-') => {
                    return Err(format!("unknown option {arg}\n\n{USAGE}").into());
                }
                _ => options.filters.push(arg),
            }
        }
        options.rebuild = from_cargo_bench && !as_built && !options.list;
        Ok(Some(options))
    }

    pub fn only_avx2(&self) -> bool {
        self.cpu.to_ascii_lowercase().contains("avx2")
    }

    pub fn selects(&self, row: &str) -> bool {
        self.filters
            .iter()
            .all(|filter| filter.split(',').any(|word| row.contains(word)))
    }
}
