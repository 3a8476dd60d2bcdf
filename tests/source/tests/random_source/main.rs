//! Runs the generated kernels on every device, and compares results and faults with rustc's.

#[path = "../../../common/mod.rs"]
mod common;
// Which of its items are used depends on the seeds.
#[allow(dead_code)]
mod support;

use std::cell::Cell;
use std::panic;

use ambidex::{ErrorKind, prelude::*};

#[allow(warnings, clippy::all, arithmetic_overflow, unconditional_panic)]
mod checked {
    include!(concat!(env!("OUT_DIR"), "/checked.rs"));
}

#[allow(warnings, clippy::all, arithmetic_overflow, unconditional_panic)]
mod wrapping {
    include!(concat!(env!("OUT_DIR"), "/wrapping.rs"));
}

type Input = [u64; 4];
type Plain = fn(&Space, &Input, &mut u64, u64);

struct Case {
    seed: u64,
    checked: Plain,
    wrapping: Plain,
    run: fn(&Device, &[Input], &mut [u64], u64) -> ambidex::Result<()>,
}

macro_rules! case {
    ($seed:literal, $module:ident) => {
        Case {
            seed: $seed,
            checked: checked::$module::program,
            wrapping: wrapping::$module::program,
            run: |device, input, out, uniform| {
                checked::$module::program::run(device, input.len(), input, out, uniform)
            },
        }
    };
}

const CASES: &[Case] = &include!(concat!(env!("OUT_DIR"), "/cases.rs"));

thread_local! {
    /// Whether a generated function is running.
    static EXPECTS_PANIC: Cell<bool> = const { Cell::new(false) };
    static PANIC_LINE: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Words near the edges of every width, small ones and random ones.
fn word(rng: &mut fastrand::Rng) -> u64 {
    match rng.u8(..4) {
        0 => rng.u64(..),
        1 => (1u64 << [0, 7, 8, 15, 16, 31, 32, 63][rng.usize(..8)])
            .wrapping_add_signed(rng.i64(-3..2)),
        _ => rng.u64(..12),
    }
}

/// The output, or else the line that panics, unless that is one of std's.
fn expected(plain: Plain, input: &Input, uniform: u64) -> Result<u64, Option<u32>> {
    EXPECTS_PANIC.set(true);
    let outcome = panic::catch_unwind(|| {
        let mut out = 0;
        plain(&Space::cpu_x(0, 1), input, &mut out, uniform);
        out
    });
    EXPECTS_PANIC.set(false);
    outcome.map_err(|_| PANIC_LINE.get())
}

/// Gives the numbers of results and of faults that were compared.
fn compare(case: &Case, device: &Device, plain: Plain) -> Result<(usize, usize), String> {
    let rng = &mut fastrand::Rng::with_seed(case.seed);
    let uniform = word(rng);
    let mut inputs = Vec::new();
    let mut wanted = Vec::new();
    let mut faults = Vec::new();
    for _ in 0..150 {
        let input = [(); 4].map(|()| word(rng));
        match expected(plain, &input, uniform) {
            Ok(out) => {
                inputs.push(input);
                wanted.push(out);
            }
            Err(line) if faults.iter().all(|&(_, seen)| seen != line) => faults.push((input, line)),
            Err(_) => {}
        }
    }

    let mut got = vec![0; inputs.len()];
    (case.run)(device, &inputs, &mut got, uniform).map_err(|error| error.to_string())?;
    if let Some(i) = (0..got.len()).find(|&i| got[i] != wanted[i]) {
        return Err(format!(
            "{:?} and {uniform} gave {}, not {}",
            inputs[i], got[i], wanted[i]
        ));
    }

    // A fault spoils a whole launch, so each has its own, among points that have none.
    for &(input, line) in &faults {
        let mut inputs = inputs.clone();
        inputs.insert(rng.usize(..=inputs.len()), input);
        let place = format!(
            "checked.rs:{}",
            line.map_or(String::new(), |line| line.to_string())
        );
        match (case.run)(device, &inputs, &mut vec![0; inputs.len()], uniform) {
            Err(error)
                if error.kind() == ErrorKind::Fault && error.to_string().contains(&place) => {}
            outcome => {
                return Err(format!(
                    "{input:?} and {uniform} gave {outcome:?}, not a fault at {place}"
                ));
            }
        }
    }
    Ok((wanted.len(), faults.len()))
}

#[test]
fn random_programs_agree_with_rustc() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(place) if EXPECTS_PANIC.get() => {
            PANIC_LINE.set(
                place
                    .file()
                    .starts_with(env!("OUT_DIR"))
                    .then_some(place.line()),
            );
        }
        _ => report(panic),
    }));

    let mut results = 0;
    let mut faults = 0;
    let mut failures = Vec::new();
    for device in common::devices() {
        let debug = *device == Device::check();
        if debug && !cfg!(debug_assertions) {
            eprintln!("skipped {device}: rustc checks overflow only in a debug build");
            continue;
        }
        for case in CASES
            .iter()
            .filter(|case| case.seed % 2 == 1 || device.supports(ambidex::Feature::F64))
        {
            // If a case never ends, `--nocapture` shows which.
            println!("seed {} on {device}", case.seed);
            match compare(
                case,
                device,
                if debug { case.checked } else { case.wrapping },
            ) {
                Ok(counts) => (results, faults) = (results + counts.0, faults + counts.1),
                Err(failure) => {
                    println!("{failure}");
                    failures.push(format!("seed {} on {device}: {failure}", case.seed));
                }
            }
        }
    }
    assert!(
        failures.is_empty(),
        "the programs are in {}/checked.rs\n{}",
        env!("OUT_DIR"),
        failures.join("\n")
    );
    println!(
        "{} programs: {results} results and {faults} faults agree",
        CASES.len()
    );
    assert!(results > 0, "every point faulted");
}
