//! What every section shares: devices, peers, timing and output.

pub mod array;
pub mod case;
mod chart;
pub mod check;
pub mod macros;
pub mod native;
mod options;
pub mod peers;
pub mod pipeline;
pub mod report;
pub mod shape;
pub mod timing;

pub use options::Options;

use ambidex::{Device, DeviceKind};
use parking_lot::Mutex;
use peers::Peers;
use report::Speedups;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use timing::{Contender, Timer};

pub type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// The whole of a benchmark's `main`, given what runs its rows.
pub fn main(rows: fn(&Bench) -> Result<()>) -> ExitCode {
    let run = || {
        let Some(options) = Options::parse(std::env::args().skip(1))? else {
            return Ok(ExitCode::SUCCESS);
        };
        if let Some(cargo) = std::env::var_os("CARGO").filter(|_| options.rebuild) {
            return native::rebuild_and_run(&cargo, options.only_avx2());
        }
        let bench = Bench::new(options)?;
        rows(&bench)?;
        bench.finish()
    };
    run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

/// A contender, or `None` if it does not take part in this row.
pub type Entry<'a> = Option<Result<Contender<'a>>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Cpu,
    Gpu,
}

impl Kind {
    /// The word that starts the names of its rows.
    pub fn id(self) -> &'static str {
        self.pick("cpu", "gpu")
    }

    pub fn title(self) -> &'static str {
        self.pick("CPU", "GPU")
    }

    pub fn pick<T>(self, cpu: T, gpu: T) -> T {
        if self == Self::Cpu { cpu } else { gpu }
    }
}

pub struct Bench {
    pub options: Options,
    pub cpu: Device,
    pub gpu: Option<Device>,
    pub peers: Peers,
    pub timer: Timer,
    markdown: Mutex<String>,
    selected: AtomicUsize,
    failures: Mutex<Vec<String>>,
}

impl Bench {
    pub fn new(options: Options) -> Result<Self> {
        let cpu: Device = options.cpu.parse()?;
        let gpu = match &options.gpu {
            Some(name) => Some(name.parse()?),
            None => Device::gpu()
                .ok()
                .filter(|gpu| gpu.kind() == DeviceKind::Gpu),
        };
        let peers = Peers::open(&options.peers, options.only_avx2(), gpu.is_some())?;
        let timer = if options.quick {
            Timer {
                batch: 1e-3,
                budget: 0.15,
                rounds: 3,
                quantile: 0.0,
            }
        } else {
            Timer {
                batch: 4e-3,
                budget: 0.3,
                rounds: 5,
                quantile: 0.5,
            }
        };

        let bench = Self {
            options,
            cpu,
            gpu,
            peers,
            timer,
            markdown: Mutex::default(),
            selected: AtomicUsize::new(0),
            failures: Mutex::default(),
        };
        bench.print(&format!(
            "- CPU: {}, on {} threads",
            bench.cpu,
            rayon::current_num_threads()
        ));
        bench.print(&format!(
            "- GPU: {}",
            bench
                .gpu
                .as_ref()
                .map_or("no hardware adapter".into(), Device::to_string)
        ));
        let unoptimised = if cfg!(debug_assertions) {
            ", UNOPTIMISED"
        } else {
            ""
        };
        bench.print(&format!(
            "- The Rust peer was built with {}{unoptimised}",
            native::built_with()
        ));
        bench.print(&format!("- {}", bench.peers.describe()));
        bench.print("- A ratio is the peer's time over Ambidex's: above 1×, Ambidex is faster");
        Ok(bench)
    }

    pub fn devices(&self) -> impl Iterator<Item = (Kind, &Device)> {
        [(Kind::Cpu, &self.cpu)]
            .into_iter()
            .chain(self.gpu.iter().map(|gpu| (Kind::Gpu, gpu)))
    }

    /// Runs the row if the filters select it. A failure is reported, and the other rows still run.
    pub fn row(&self, name: &str, run: impl FnOnce(Row) -> Result<()>) {
        if !self.options.selects(name) {
            return;
        }
        self.selected.fetch_add(1, Relaxed);
        let row = Row { bench: self, name };
        if self.options.list {
            println!("{name}");
        } else {
            row.attempt(run(row));
        }
    }

    pub fn print(&self, line: &str) {
        println!("{line}");
        self.markdown.lock().extend([line, "\n"]);
    }

    pub fn chart(&self, file: &str, title: &str, panels: &[(&str, &Speedups)]) -> Result<()> {
        chart::render(title, panels).map_or(Ok(()), |svg| self.save(file, &svg))
    }

    fn save(&self, file: &str, text: &str) -> Result<()> {
        if let Some(folder) = &self.options.out {
            std::fs::create_dir_all(folder)?;
            std::fs::write(folder.join(file), text)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<ExitCode> {
        if self.selected.load(Relaxed) == 0 {
            return Err("no row matches the filters; --list gives the rows".into());
        }
        let failures = self.failures.lock();
        for failure in failures.iter() {
            self.print(&format!("\nFAILED {failure}"));
        }
        self.save("results.md", &self.markdown.lock())?;
        Ok(if failures.is_empty() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}

/// The row that is being measured.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    bench: &'a Bench,
    name: &'a str,
}

impl Row<'_> {
    /// Seconds for each run of each contender, or `None` for one that is absent or has failed.
    pub fn race<const N: usize>(self, entries: [Entry; N]) -> Result<[Option<f64>; N]> {
        let mut contenders = entries.map(|entry| self.attempt(entry?));
        let mut timer = self.bench.timer;
        if self.name.starts_with("gpu") {
            // Long batches hide the one wait at the end of each.
            timer.batch *= 4.0;
        }
        let mut times = timer
            .race(&mut contenders.iter_mut().flatten().collect::<Vec<_>>())?
            .into_iter();
        Ok(contenders.map(|contender| contender.and_then(|_| times.next())))
    }

    /// Records an error as a failure of this row.
    pub fn attempt<T>(self, result: Result<T>) -> Option<T> {
        result
            .map_err(|error| {
                self.bench
                    .failures
                    .lock()
                    .push(format!("{}: {error}", self.name))
            })
            .ok()
    }
}
