//! What the test binaries share: every device configuration, and ways to compare results.

#![allow(dead_code)]

pub mod settings;
use ambidex::{Device, DeviceKind, Element, Error, Result};
use std::{
    env,
    fmt::Debug,
    io::{self, Write},
    panic::{self, AssertUnwindSafe},
    path::PathBuf,
    process::Command,
    sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard},
};

/// `check`, each CPU width, and each GPU with and without its optional features.
///
/// `AMBIDEX_TEST_DEVICES=check,cpu` keeps the devices whose names start with one of those.
pub fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let mut devices = ambidex::__private::test_devices();
        if let Ok(names) = env::var("AMBIDEX_TEST_DEVICES") {
            devices.retain(|device| names.split(',').any(|name| device.name().starts_with(name)));
        }
        if !devices.iter().any(is_gpu) {
            // Written directly, because the test harness hides `eprintln!`.
            let _ = writeln!(
                io::stderr(),
                "\nSKIPPED: the GPU cases, as there is no GPU adapter to run them on"
            );
        }
        devices
    });
    let required = env::var_os("AMBIDEX_REQUIRE_GPU").is_some_and(|value| value == "1");
    assert!(
        !required || DEVICES.iter().any(is_gpu),
        "AMBIDEX_REQUIRE_GPU=1, but there is no GPU adapter"
    );
    assert!(!DEVICES.is_empty(), "AMBIDEX_TEST_DEVICES names no device");
    &DEVICES
}

pub fn is_gpu(device: &Device) -> bool {
    matches!(device.kind(), DeviceKind::Gpu | DeviceKind::SoftwareGpu)
}

/// Runs a test on every device.
#[track_caller]
pub fn each(test: impl FnMut(&Device) -> Result<()>) {
    each_where(|_| true, test);
}

/// Leaves out `check`, which is slow and treats overflow as a fault.
#[track_caller]
pub fn each_compiled(test: impl FnMut(&Device) -> Result<()>) {
    each_where(|device| device.kind() != DeviceKind::Check, test);
}

#[track_caller]
pub fn each_cpu(test: impl FnMut(&Device) -> Result<()>) {
    each_where(|device| device.kind() == DeviceKind::Cpu, test);
}

#[track_caller]
pub fn each_gpu(test: impl FnMut(&Device) -> Result<()>) {
    each_where(is_gpu, test);
}

/// Any thread's `sync` runs every open flow, so a test that watches what a flow fuses holds this
/// exclusively.
static IN_USE: RwLock<()> = RwLock::new(());

/// Keeps `each_alone` out. A test that calls `sync` outside the `each` functions holds this.
pub fn share_devices() -> RwLockReadGuard<'static, ()> {
    IN_USE.read().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
pub fn each_where(keep: impl Fn(&Device) -> bool, mut test: impl FnMut(&Device) -> Result<()>) {
    for device in devices().iter().filter(|device| keep(device)) {
        let _shared = share_devices();
        run(device, &mut test);
    }
}

/// Runs a test on every device while no other test runs.
#[track_caller]
pub fn each_alone(mut test: impl FnMut(&Device) -> Result<()>) {
    let _exclusive = IN_USE.write().unwrap_or_else(PoisonError::into_inner);
    devices().iter().for_each(|device| run(device, &mut test));
}

/// The seeds of a random test. `AMBIDEX_RANDOM_SEED` is the first, and `AMBIDEX_TEST_SCALE`
/// multiplies their number.
pub fn seeds(usual_count: u64) -> std::ops::Range<u64> {
    let first = settings::first_seed();
    first..first + usual_count * settings::number("AMBIDEX_TEST_SCALE", 1)
}

#[track_caller]
fn run(device: &Device, test: &mut impl FnMut(&Device) -> Result<()>) {
    match panic::catch_unwind(AssertUnwindSafe(|| test(device))) {
        // A fault that the test left would be printed at exit.
        Ok(Ok(())) => _ = device.sync(),
        Ok(Err(error)) => panic!("on {device}: {error:?}"),
        Err(_) => panic!("the panic above was on {device}"),
    }
}

/// The runner in cargo's environment, such as qemu. It is empty if there is none.
fn runner() -> String {
    let [arch, os] = [env::consts::ARCH, env::consts::OS].map(str::to_uppercase);
    let is_runner = |name: &str| {
        name.starts_with(&format!("CARGO_TARGET_{arch}_"))
            && name.contains(&os)
            && name.ends_with("_RUNNER")
    };
    let runner = env::vars_os()
        .find(|(name, _)| name.to_str().is_some_and(is_runner))
        .unwrap_or_default()
        .1;
    runner.into_string().expect("cargo takes only Unicode")
}

/// Whether the tests run under an emulator, which takes dozens of times as long.
pub fn is_emulated() -> bool {
    !runner().is_empty()
}

/// A command that starts this test binary, through the runner if there is one.
pub fn own_binary() -> Command {
    let runner = runner();
    let mut words = runner
        .split_whitespace()
        .map(PathBuf::from)
        .chain([env::current_exe().unwrap()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// Runs the calling test again in a process of its own, with these variables set, and `body` there.
/// In the first process, this gives what the second wrote to standard error.
pub fn in_own_process(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    const CASE: &str = "AMBIDEX_TEST_CASE";
    let case = format!("{variables:?}");
    if let Ok(running) = env::var(CASE) {
        if running == case {
            body();
            println!("finished {case}");
        }
        return None;
    }
    let test = std::thread::current()
        .name()
        .expect("the harness names its threads")
        .to_string();
    let mut command = own_binary();
    command
        .args(["--exact", &test, "--nocapture"])
        .env(CASE, &case)
        .envs(variables.iter().copied());
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && stdout.contains("finished ["),
        "with {case}:\n{stdout}\n{stderr}"
    );
    Some(stderr.into_owned())
}

/// The memory that this process holds. With a software adapter, it counts the GPU's too.
#[cfg(target_os = "linux")]
pub fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    // Pages of code come and go with the system's cache, so they are left out.
    let lines = status
        .lines()
        .filter(|line| line.starts_with("RssAnon:") || line.starts_with("RssShmem:"));
    lines
        .map(|line| {
            line.split_whitespace()
                .nth(1)
                .unwrap()
                .parse::<usize>()
                .unwrap()
                << 10
        })
        .reduce(|a, b| a + b)
        .unwrap()
}

/// The error of a launch, which must come from `run` or else from the next `sync`, and only once.
#[track_caller]
pub fn fault(device: &Device, launched: Result<()>) -> Error {
    let error = launched
        .and_then(|()| device.sync())
        .expect_err("the launch should have failed");
    assert_eq!(
        device.sync(),
        Ok(()),
        "an error came twice, first as: {error}"
    );
    error
}

#[track_caller]
pub fn assert_mentions(error: &Error, texts: &[&str]) {
    for text in texts {
        assert!(
            error.to_string().contains(text),
            "{text:?} is missing from: {error}"
        );
    }
}

/// Compares bits, and reports the first difference.
#[track_caller]
pub fn assert_same<T: Element + Debug>(got: &[T], want: &[T]) {
    let bits = ambidex::bytemuck::cast_slice::<T, u8>;
    if got.len() != want.len() || bits(got) != bits(want) {
        assert_all(got, want, |got, want| {
            ambidex::bytemuck::bytes_of(got) == ambidex::bytemuck::bytes_of(want)
        });
    }
}

/// The tolerance is relative for values above 1, and absolute below. NaN matches NaN.
#[track_caller]
pub fn assert_close(got: &[f32], want: &[f32], tolerance: f32) {
    assert_all(got, want, |got, want| {
        got == want
            || (got.is_nan() && want.is_nan())
            || (want.is_finite() && (got - want).abs() <= tolerance * want.abs().max(1.0))
    });
}

#[track_caller]
fn assert_all<T: Debug>(got: &[T], want: &[T], agree: impl Fn(&T, &T) -> bool) {
    assert_eq!(got.len(), want.len(), "the lengths differ");
    let mut wrong = (0..got.len()).filter(|&i| !agree(&got[i], &want[i]));
    if let Some(i) = wrong.next() {
        panic!(
            "element {i} is {:?}, not {:?}; {} of {} are wrong",
            got[i],
            want[i],
            wrong.count() + 1,
            got.len()
        );
    }
}
