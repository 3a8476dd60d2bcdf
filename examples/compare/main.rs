//! Runs several kernels on each device and as plain Rust under rayon, checks that they agree, and
//! prints the times.

mod kernels;

use ambidex::prelude::*;
use kernels::{KERNELS, Settings};
use std::{error::Error, fs, path::PathBuf, process::ExitCode};

const USAGE: &str = "\
Usage: cargo run --release --example compare -- [OPTIONS]

  --device NAME   cpu, gpu, gpu:1, cpu:cranelift, cpu+gpu, check (default: the CPU and each GPU)
  --kernel NAME   saxpy, stencil, black-scholes, mandelbrot, n-body (default: all)
  --size N        the number of points (default: three sizes that suit each kernel)
  --output DIR    also write KERNEL.json and KERNEL.svg there

Each option but the last may be repeated.";

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(());
    }
    let mut devices: Vec<Device> = args.values_from_str("--device")?;
    let names: Vec<String> = args.values_from_str("--kernel")?;
    let sizes: Vec<usize> = args.values_from_str("--size")?;
    let output: Option<PathBuf> = args.opt_value_from_str("--output")?;
    if let Some(unknown) = args.finish().first() {
        return Err(format!("unknown argument {unknown:?}\n\n{USAGE}").into());
    }
    if let Some(unknown) = names
        .iter()
        .find(|&name| KERNELS.iter().all(|(known, _)| known != name))
    {
        return Err(format!("there is no kernel {unknown:?}\n\n{USAGE}").into());
    }
    if let Some(size) = sizes.iter().find(|&size| !(1..=1 << 30).contains(size)) {
        return Err(format!("the size {size} is not between 1 and 2^30").into());
    }
    if let Some(directory) = &output {
        fs::create_dir_all(directory)
            .map_err(|error| format!("{}: {error}", directory.display()))?;
    }

    if devices.is_empty() {
        devices = Device::all();
        if let Err(error) = Device::gpu() {
            println!("Running without a GPU: {error}.");
        }
    }
    if cfg!(debug_assertions) {
        println!(
            "This is a debug build, so the plain Rust is far slower than it should be: add \
             --release."
        );
    }
    println!(
        "rayon (the plain function, on {} threads)",
        rayon::current_num_threads()
    );
    devices.iter().for_each(|device| println!("{device}"));

    let settings = Settings { devices, sizes };
    let mut failed = Vec::new();
    for (name, compare) in KERNELS
        .into_iter()
        .filter(|(name, _)| names.is_empty() || names.iter().any(|it| it == name))
    {
        let report = compare(&settings)?;
        print!("\n{report}");
        if let Some(directory) = &output {
            fs::write(directory.join(format!("{name}.json")), report.to_json())?;
            fs::write(directory.join(format!("{name}.svg")), report.to_svg())?;
        }
        failed.extend((!report.agrees()).then_some(name));
    }
    if failed.is_empty() {
        Ok(())
    } else {
        Err(format!("the results do not agree for {}", failed.join(", ")).into())
    }
}
