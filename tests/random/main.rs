//! Seeded random kernels. The interpreter runs each as it was generated, and then the optimised IR
//! and every back end must give the same bytes or the same fault.
//!
//! `AMBIDEX_RANDOM_PROGRAMS` sets how many run, and `AMBIDEX_RANDOM_SEED` the seed of the first.
//! `AMBIDEX_TEST_DEVICES` keeps the back ends whose names start with one of its words.

mod expression;
mod launch;
mod optimised;
mod program;
mod statement;
mod wgsl;

use ambidex_core::{
    ErrorKind, Interpreter, Target,
    backend::{Backend, DeviceKind, Feature},
};
use launch::Case;
use optimised::Optimised;
use program::Program;
use std::{
    env,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

type Named = (String, Arc<dyn Backend>);

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn can_run(backend: &dyn Backend, program: &Program) -> bool {
    let is_gpu = matches!(backend.kind(), DeviceKind::Gpu | DeviceKind::SoftwareGpu);
    !(is_gpu && program.style.any_floats)
        && (!program.style.doubles || backend.supports(Feature::F64))
        && (!program.style.wide_atomics || backend.supports(Feature::Atomic64))
}

/// Gives what went wrong, if anything did.
fn compare(program: &Program, cases: &[Case], backend: &dyn Backend) -> Result<(), String> {
    let kernel = backend.load(program.function.clone()).map_err(|error| format!("it does not load: {error}"))?;
    for case in cases {
        let problem = match (case.run(backend, &*kernel), &case.expected) {
            (Ok(got), Ok(expected)) => launch::first_difference(&program.function, &got, expected),
            (Err(got), Err(expected)) if got.kind() == ErrorKind::Fault => {
                // Where several points fault, a back end may report any one of them.
                let [got, expected] = [&got, expected].map(ToString::to_string);
                let point = |message: &str| message.split("at point ").nth(1)?.split(':').next().map(String::from);
                let is_comparable = point(&got) == point(&expected) || backend.kind() == DeviceKind::Check;
                (is_comparable && !got.starts_with(&expected)).then(|| format!("{got}\ninstead of\n{expected}"))
            }
            (got, expected) => Some(format!("{:?} instead of {:?}", got.map(drop), expected.as_ref().map(drop))),
        };
        if let Some(problem) = problem {
            return Err(format!("on {:?}, {problem}", case.domain));
        }
    }
    Ok(())
}

fn agree(mut backends: Vec<Named>, default_count: u64) {
    ambidex_core::passes::verify_each_pass();
    if let Ok(wanted) = env::var("AMBIDEX_TEST_DEVICES") {
        backends.retain(|(name, _)| wanted.split(',').any(|word| name.starts_with(word)));
    }
    if backends.is_empty() {
        return;
    }
    let (first, count) = (setting("AMBIDEX_RANDOM_SEED", 0), setting("AMBIDEX_RANDOM_PROGRAMS", default_count));
    let (mut failures, mut launches, mut faults) = (Vec::new(), 0, 0);
    // Only programs that a back end can run are counted.
    let programs = (first..).map(|seed| (seed, Program::generate(seed)));
    let programs = programs.filter(|(_, program)| backends.iter().any(|(_, backend)| can_run(&**backend, program)));
    for (seed, program) in programs.take(count as usize) {
        let cases = Case::generate(&program, seed);
        launches += cases.len();
        faults += cases.iter().filter(|case| case.expected.is_err()).count();
        for (name, backend) in backends.iter().filter(|(_, backend)| can_run(&**backend, &program)) {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| compare(&program, &cases, &**backend)));
            if let Err(problem) = outcome.unwrap_or_else(|_| Err("it panics".into())) {
                failures
                    .push(format!("seed {seed}, {} statements, on {name}: {problem}", program.function.body.size()));
                if count == 1 {
                    let listing = backend.load(program.function.clone()).and_then(|kernel| kernel.listing());
                    println!("{}\n{}", program.function, listing.map_or_else(|error| error.to_string(), |it| it.ir));
                }
            }
        }
        assert!(failures.len() < 20, "{}", failures.join("\n"));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(count < 20 || (1..launches / 2).contains(&faults), "{faults} of {launches} launches fault");
    println!("{count} programs agree on {} back ends; {faults} of {launches} launches fault", backends.len());
}

#[test]
fn passes_keep_the_meaning() {
    let bare = Target {
        int64: true,
        fma: false,
        mul_high: [false; 2],
        leading_zeros: [false; 2],
        trailing_zeros: [false; 2],
        count_ones: [false; 2],
        float_min_max: false,
        unsigned_floats: false,
        int64_floats: false,
        division: false,
        collectives: false,
        batches_turns: true,
    };
    let narrow =
        Target { int64: false, mul_high: [false; 2], count_ones: [false; 2], batches_turns: true, ..Target::FULL };
    let targets = [("full", Target::FULL), ("bare", bare), ("narrow", narrow)];
    agree(targets.map(|(name, target)| (format!("passes:{name}"), Arc::new(Optimised(target)) as _)).into(), 60);
}

#[test]
fn the_text_form_reads_back() {
    let without_sites = |text: String| text.lines().flat_map(|line| line.split("//").next()).collect::<String>();
    for function in (0..20).map(|seed| Program::generate(seed).function) {
        let parsed: ambidex_core::ir::Function = function.to_string().parse().unwrap();
        assert_eq!(without_sites(parsed.to_string()), without_sites(function.to_string()));
        Interpreter.load(parsed).unwrap();
    }
}

#[cfg(feature = "cpu")]
#[test]
fn each_cpu_width_agrees_with_the_interpreter() {
    use ambidex_jit::{Cpu, Target};
    let named = |target: Target| (format!("cpu:{}", target.name()), Arc::new(Cpu::new(target).unwrap()) as _);
    agree(Target::available().into_iter().map(named).collect(), 40);
}

#[cfg(feature = "gpu")]
#[test]
fn each_gpu_agrees_with_the_interpreter() {
    use std::io::Write;
    let mut backends: Vec<Named> = Vec::new();
    for (index, adapter) in ambidex_gpu::adapters().iter().enumerate() {
        backends.push((format!("gpu:{index}"), adapter.open().unwrap()));
        backends.push((format!("gpu:{index}:minimal"), adapter.open_minimal().unwrap()));
    }
    if backends.is_empty() {
        assert!(env::var_os("AMBIDEX_REQUIRE_GPU").is_none_or(|value| value != "1"), "there is no GPU adapter");
        // Written directly, because the test harness hides `eprintln!`.
        let _ = writeln!(std::io::stderr(), "\nSKIPPED: random kernels on a GPU, as there is no adapter");
    }
    agree(backends, 20);
}
