//! Seeded random kernels. The interpreter runs each as it was generated, and then the optimised IR
//! and every back end must give the same bytes or the same fault.
//!
//! `AMBIDEX_RANDOM_PROGRAMS` sets how many each test runs, and `AMBIDEX_RANDOM_SEED` the seed of
//! the first. A run of one prints its IR if it fails. `AMBIDEX_TEST_DEVICES` keeps the back ends
//! whose names start with one of its words.

#[cfg(feature = "cpu")]
mod drawn;
mod expression;
mod launch;
mod optimised;
mod pipeline;
mod program;
#[path = "../common/settings.rs"]
mod settings;
mod statement;
mod wgsl;

use ambidex::__private::expand_math;
use ambidex::Device;
use ambidex_core::{
    Domain, Result, Target,
    backend::{Backend, DeviceKind},
};
use fastrand::Rng;
use launch::{
    Case, Loaded, Viewed, WIDTHS, compare_bytes, compare_faults, random_domain, random_width,
};
use optimised::Optimised;
use pipeline::Pipeline;
use program::{Program, Style};
use std::{
    env,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

type Named = (String, Arc<dyn Backend>);

/// The seeds of this run. Only those that `counts` are given, and counted.
fn seeds(default_count: u64, counts: impl Fn(u64) -> bool) -> Vec<u64> {
    let count = settings::number("AMBIDEX_RANDOM_PROGRAMS", default_count);
    (settings::first_seed()..)
        .filter(|&seed| counts(seed))
        .take(count as usize)
        .collect()
}

fn is_wanted(name: &str) -> bool {
    env::var("AMBIDEX_TEST_DEVICES").map_or(true, |wanted| {
        wanted.split(',').any(|word| name.starts_with(word))
    })
}

fn is_gpu(kind: DeviceKind) -> bool {
    matches!(kind, DeviceKind::Gpu | DeviceKind::SoftwareGpu)
}

fn can_run(backend: &dyn Backend, style: Style) -> bool {
    style.suits(is_gpu(backend.kind()), |feature| backend.supports(feature))
}

/// What has gone wrong in a test. It goes on after a failure, so that a long run shows several.
#[derive(Default)]
struct Failures(Vec<String>);

impl Failures {
    /// Says whether the comparison passed.
    fn attempt(
        &mut self,
        seed: u64,
        device: &str,
        compare: impl FnOnce() -> Result<(), String>,
    ) -> bool {
        let outcome = panic::catch_unwind(AssertUnwindSafe(compare))
            .unwrap_or_else(|_| Err("it panics".into()));
        self.0.extend(
            outcome
                .as_ref()
                .err()
                .map(|problem| format!("seed {seed}, on {device}: {problem}")),
        );
        assert!(self.0.len() < 20, "{}", self.0.join("\n"));
        outcome.is_ok()
    }

    fn assert_none(self) {
        assert!(self.0.is_empty(), "{}", self.0.join("\n"));
    }
}

/// A grid often comes again, so that a later launch may take an earlier one's variant.
fn a_few_grids(style: Style, random: &mut Rng) -> Vec<Domain> {
    let mut domains: Vec<Domain> = Vec::new();
    for _ in 0..4 {
        let again = domains.last().filter(|_| random.u8(..3) == 0).cloned();
        domains.push(
            again.unwrap_or_else(|| random_domain(style, random_width(style, random), random)),
        );
    }
    domains
}

/// In any order, since a kernel has only so many variants.
fn every_width(style: Style, random: &mut Rng) -> Vec<Domain> {
    let mut domains: Vec<_> = WIDTHS
        .map(|width| random_domain(style, width, random))
        .collect();
    random.shuffle(&mut domains);
    domains
}

/// Gives what went wrong, if anything did.
fn compare(
    program: &Program,
    cases: &[(Case, Result<Vec<Viewed>>)],
    backend: &dyn Backend,
) -> Result<(), String> {
    let kernel =
        Loaded::new(backend, program).map_err(|error| format!("it does not load: {error}"))?;
    cases.iter().try_for_each(|(case, expected)| {
        let outcome = match (kernel.run(case), expected) {
            (Ok(got), Ok(expected)) => (program.function.buffers.iter().zip(got).zip(expected))
                .try_for_each(|((param, got), expected)| {
                    compare_bytes(param, &got.bytes, expected)
                }),
            (Err(got), Err(expected)) => {
                compare_faults(&got, expected, backend.kind() == DeviceKind::Check)
            }
            (got, expected) => Err(format!(
                "{:?} instead of {:?}",
                got.map(drop),
                expected.as_ref().map(drop)
            )),
        };
        outcome.map_err(|problem| {
            format!(
                "{} statements, on {:?}, {problem}",
                program.function.body.size(),
                case.domain
            )
        })
    })
}

fn agree(
    mut backends: Vec<Named>,
    default_count: u64,
    domains: fn(Style, &mut Rng) -> Vec<Domain>,
) {
    ambidex_core::passes::verify_each_pass();
    backends.retain(|(name, _)| is_wanted(name));
    if backends.is_empty() {
        return;
    }
    let able = |style: Style| {
        backends
            .iter()
            .filter(move |(_, backend)| can_run(&**backend, style))
    };
    let seeds = seeds(default_count, |seed| {
        able(Program::style(seed)).next().is_some()
    });
    let mut failures = Failures::default();
    let mut launches = 0;
    let mut faults = 0;
    for &seed in &seeds {
        let program = Program::generate(seed);
        let random = &mut Rng::with_seed(!seed);
        let mut cases = Vec::new();
        for domain in domains(program.style, random) {
            let case = Case::new(&program, domain, random);
            let expected = case.expected(&program);
            launches += 1;
            faults += usize::from(expected.is_err());
            cases.push((case, expected));
        }
        for (name, backend) in able(program.style) {
            if !failures.attempt(seed, name, || compare(&program, &cases, &**backend))
                && seeds.len() == 1
            {
                let listing = expand_math(program.function.clone(), backend.dialect())
                    .and_then(|function| backend.load(function))
                    .and_then(|kernel| kernel.listing());
                println!(
                    "{}\n{}",
                    program.function,
                    listing.map_or_else(|error| error.to_string(), |it| it.ir)
                );
            }
        }
    }
    failures.assert_none();
    assert!(
        seeds.len() < 60 || (1..launches / 2).contains(&faults),
        "{faults} of {launches} launches fault"
    );
    println!(
        "{} programs agree on {} back ends; {faults} of {launches} launches fault",
        seeds.len(),
        backends.len()
    );
}

/// Runs pipelines on devices that are each given as their members.
fn pipelines_agree(devices: Vec<Vec<Device>>, default_count: u64) {
    if devices.is_empty() {
        return;
    }
    let suits = |style: Style, device: &Device| {
        style.suits(is_gpu(device.kind()), |it| device.supports(it))
    };
    let able = |style: Style| {
        devices
            .iter()
            .filter(move |members| members.iter().all(|it| suits(style, it)))
    };
    let seeds = seeds(default_count, |seed| {
        able(Pipeline::style(seed)).next().is_some()
    });
    let mut failures = Failures::default();
    let mut faults = 0;
    for &seed in &seeds {
        let pipeline = Pipeline::generate(seed);
        faults += usize::from(pipeline.fault.is_some());
        for members in able(pipeline.style) {
            let device = if let [only] = &members[..] {
                only.clone()
            } else {
                Device::split(members.clone()).unwrap()
            };
            if !failures.attempt(seed, device.name(), || pipeline.compare(&device))
                && seeds.len() == 1
            {
                pipeline
                    .stages
                    .iter()
                    .for_each(|stage| println!("{}", stage.program.function));
            }
        }
    }
    failures.assert_none();
    println!(
        "{} pipelines agree on {} devices; {faults} of them fault",
        seeds.len(),
        devices.len()
    );
}

fn devices(keep: fn(DeviceKind) -> bool) -> Vec<Device> {
    let all = ambidex::__private::test_devices().into_iter();
    all.filter(|device| keep(device.kind()) && is_wanted(device.name()))
        .collect()
}

#[cfg(feature = "cpu")]
fn cpu_backends() -> Vec<Named> {
    use ambidex_jit::{Cpu, Isa};
    let mut backends: Vec<Named> = Vec::new();
    for isa in Isa::available() {
        let cpu = Cpu::new(isa).unwrap();
        let name = format!("cpu:{}", isa.name());
        backends.push((format!("{name}:drawn"), Arc::new(drawn::Drawn(cpu))));
        backends.push((name, Arc::new(cpu)));
    }
    backends
}

#[cfg(feature = "gpu")]
fn gpu_backends() -> Vec<Named> {
    use std::io::Write;
    let mut backends: Vec<Named> = Vec::new();
    for (index, adapter) in ambidex_gpu::adapters().iter().enumerate() {
        backends.push((format!("gpu:{index}"), adapter.open().unwrap()));
        backends.push((
            format!("gpu:{index}:minimal"),
            adapter.open_minimal().unwrap(),
        ));
    }
    if backends.is_empty() {
        assert!(
            env::var_os("AMBIDEX_REQUIRE_GPU").is_none_or(|value| value != "1"),
            "there is no GPU adapter"
        );
        // Written directly, because the test harness hides `eprintln!`.
        let _ = writeln!(
            std::io::stderr(),
            "\nSKIPPED: random kernels on a GPU, as there is no adapter"
        );
    }
    backends
}

#[test]
fn passes_keep_the_meaning() {
    let bare = Target {
        int64: true,
        atomic64: false,
        fma: false,
        mul_high: [false; 2],
        leading_zeros: [false; 2],
        trailing_zeros: [false; 2],
        count_ones: [false; 2],
        float_min_max: false,
        unsigned_floats: false,
        int64_floats: false,
        division: [false; 2],
        subtracts_to_wrap: false,
        collectives: false,
        batches_turns: true,
        endless_loops: false,
    };
    let narrow = Target {
        int64: false,
        mul_high: [false; 2],
        count_ones: [false; 2],
        batches_turns: true,
        ..Target::FULL
    };
    let targets = [("full", Target::FULL), ("bare", bare), ("narrow", narrow)];
    let backends =
        targets.map(|(name, target)| (format!("passes:{name}"), Arc::new(Optimised(target)) as _));
    agree(backends.into(), 60, a_few_grids);
}

#[test]
fn the_text_form_reads_back() {
    let without_sites = |text: String| {
        text.lines()
            .flat_map(|line| line.split("//").next())
            .collect::<String>()
    };
    for function in (0..20).map(|seed| Program::generate(seed).function) {
        let parsed: ambidex_core::ir::Function = function.to_string().parse().unwrap();
        assert_eq!(
            without_sites(parsed.to_string()),
            without_sites(function.to_string())
        );
        ambidex_core::ir::verify(&parsed).unwrap();
    }
}

#[cfg(feature = "cpu")]
#[test]
fn each_cpu_agrees_on_a_few_grids() {
    agree(cpu_backends(), 40, a_few_grids);
}

#[cfg(feature = "cpu")]
#[test]
fn each_cpu_agrees_at_every_width() {
    agree(cpu_backends(), 4, every_width);
}

/// Its results are open, but it must compile, and write only within its views.
#[cfg(feature = "cpu")]
#[test]
fn each_cpu_runs_fast_maths() {
    let mut failures = Failures::default();
    for seed in seeds(6, |seed| Program::style(seed).any_floats) {
        let mut program = Program::generate(seed);
        program.function.fast_math = true;
        let random = &mut Rng::with_seed(!seed);
        let domain = random_domain(program.style, random_width(program.style, random), random);
        let case = Case::new(&program, domain, random);
        for (name, backend) in cpu_backends()
            .iter()
            .filter(|(name, it)| is_wanted(name) && can_run(&**it, program.style))
        {
            failures.attempt(seed, name, || {
                match Loaded::new(&**backend, &program).and_then(|kernel| kernel.run(&case)) {
                    Ok(after)
                        if after
                            .iter()
                            .map(Viewed::margins)
                            .eq(case.buffers.iter().map(Viewed::margins)) =>
                    {
                        Ok(())
                    }
                    Ok(_) => Err(format!("on {:?}, it writes outside a view", case.domain)),
                    Err(error) if error.kind() == ambidex::ErrorKind::Fault => Ok(()),
                    Err(error) => Err(error.to_string()),
                }
            });
        }
    }
    failures.assert_none();
}

#[cfg(feature = "gpu")]
#[test]
fn each_gpu_agrees_on_a_few_grids() {
    agree(gpu_backends(), 16, a_few_grids);
}

#[cfg(feature = "gpu")]
#[test]
fn each_gpu_agrees_at_every_width() {
    agree(gpu_backends(), 1, every_width);
}

/// On each CPU width, and split among them all.
#[test]
fn pipelines_agree_on_cpus() {
    let cpus = devices(|kind| kind == DeviceKind::Cpu);
    let mut devices: Vec<_> = cpus.iter().map(|cpu| vec![cpu.clone()]).collect();
    devices.extend((cpus.len() > 1).then_some(cpus));
    pipelines_agree(devices, 6);
}

/// On each GPU, and split between the first and the widest CPU.
#[test]
fn pipelines_agree_with_gpus() {
    let gpus = devices(is_gpu);
    let cpu = devices(|kind| kind == DeviceKind::Cpu).pop();
    let mut devices: Vec<_> = gpus.iter().map(|gpu| vec![gpu.clone()]).collect();
    devices.extend(
        cpu.zip(gpus.first())
            .map(|(cpu, gpu)| vec![cpu, gpu.clone()]),
    );
    pipelines_agree(devices, 3);
}
