//! How much longer `cargo check` takes once a crate's functions are marked, and how lowering grows
//! with a kernel.

use ambidex::prelude::*;
use std::{
    fmt::Write,
    fs,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

const KERNELS: usize = 200;
const RUNS: usize = 5;

const PRELUDE: &str = "use ambidex::prelude::*;
MARK_PORTABLE #[derive(Clone, Copy)] pub struct Body { pub position: f32, pub mass: f32 }
MARK_PORTABLE impl Body { pub fn pull(&self, at: f32) -> f32 { self.mass / (self.position - at) } }
MARK_PORTABLE pub fn smooth(x: f32) -> f32 { x * x * (3.0 - 2.0 * x) }
";

/// Thirty lines of the things that kernels are made of.
const KERNEL: &str = "MARK_KERNEL
pub fn kernel_N(space: &Space, input: &[f32], counts: &[u32], out: &mut f32, scale: f32, steps: \
                      u32) {
    let x = space.x;
    let y = space.y;
    let width = space.size_x;
    let left = input[y * width + x.saturating_sub(1)];
    let right = input[y * width + (x + 1).min(width - 1)];
    let centre = input[space.index()];
    let mut total = 0.25 * (left + right) + 0.5 * centre;
    let mut hash = counts[x % counts.len()] ^ N;
    for step in 0..steps {
        hash = hash.wrapping_mul(747796405).wrapping_add(step);
        let noise = (hash >> 8) as f32 / 16777216.0;
        if noise < 0.1 {
            continue;
        }
        total += smooth(noise) * scale - (total * total + 1.0).sqrt();
        if total.abs() > 100.0 {
            break;
        }
    }
    let body = Body { position: left, mass: right * 2.0 };
    let force = body.pull(centre) * scale;
    let weight = match hash % 3 {
        0 => force.max(0.0),
        1 => (-force).exp(),
        _ => 1.0,
    };
    let nearby: f32 = input[..4].iter().map(|value| value * weight).sum();
    *out = (total + nearby).clamp(-1.0, 1.0);
}
";

fn check_time(root: &Path, marked: bool) -> Duration {
    let kernels = (0..KERNELS).fold(String::new(), |mut all, n| {
        write!(
            all,
            "{}",
            KERNEL
                .replace("_N(", &format!("_{n}("))
                .replace("^ N", &format!("^ {n}"))
        )
        .unwrap();
        all
    });
    let [kernel, portable] = if marked {
        ["#[kernel]", "#[portable]"]
    } else {
        ["", ""]
    };
    let source = format!("{PRELUDE}{kernels}")
        .replace("MARK_KERNEL", kernel)
        .replace("MARK_PORTABLE", portable);
    fs::write(root.join("lib.rs"), source).unwrap();
    let start = Instant::now();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["check", "--quiet", "--target-dir", "target"])
        .env("CARGO_INCREMENTAL", "0")
        .current_dir(root);
    assert!(cargo.status().unwrap().success());
    start.elapsed()
}

/// Each function calls the next twice, so each kernel is twice the size of the one after it.
macro_rules! sizes {
    ($kernel:ident $name:ident $next_kernel:ident $next:ident $($rest:ident)*) => {
        sizes!(@level $kernel $name |x| $next($next(x)));
        sizes!($next_kernel $next $($rest)*);
    };
    ($kernel:ident $name:ident) => {
        sizes!(@level $kernel $name |x| if x & 1 == 0 { x / 3 } else { x ^ x >> 3 });
    };
    (@level $kernel:ident $name:ident |$x:ident| $body:expr) => {
        #[portable]
        fn $name($x: u32) -> u32 {
            $body
        }

        #[kernel]
        fn $kernel(_: &Space, value: &mut u32) {
            *value = $name(*value);
        }
    };
}
sizes! {
    k14 f14 k13 f13 k12 f12 k11 f11 k10 f10 k9 f9 k8 f8
    k7 f7 k6 f6 k5 f5 k4 f4 k3 f3 k2 f2 k1 f1 k0 f0
}

fn main() -> ambidex::Result<()> {
    // Filters and options are for the suite.
    if std::env::args()
        .skip(1)
        .any(|argument| argument != "--bench")
    {
        return Ok(());
    }
    println!("| Inlined calls | Lowering and verifying, µs a call |\n| --- | --- |");
    for (calls, kernel) in [
        (1 << 8, k8::kernel()),
        (1 << 10, k10::kernel()),
        (1 << 12, k12::kernel()),
        (1 << 14, k14::kernel()),
    ] {
        let start = Instant::now();
        kernel.prepare(&Device::check())?;
        println!(
            "| {calls} | {:.1} |",
            start.elapsed().as_secs_f64() * 1e6 / f64::from(calls)
        );
    }

    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("check-time");
    let ambidex = env!("CARGO_MANIFEST_DIR");
    let manifest = format!(
        "[workspace]\n[package]\nname = 'kernels'\nedition = '2024'\n[lib]\npath = \
         'lib.rs'\n[dependencies]\nambidex = {{ path = {ambidex:?}, default-features = false }}\n"
    );
    fs::create_dir_all(&root).unwrap();
    fs::write(root.join("Cargo.toml"), manifest).unwrap();
    fs::copy(
        Path::new(ambidex).join("Cargo.lock"),
        root.join("Cargo.lock"),
    )
    .unwrap();
    check_time(&root, false);
    let runs: Vec<_> = (0..RUNS)
        .map(|_| [false, true].map(|marked| check_time(&root, marked)))
        .collect();
    let [plain, marked] = [0, 1].map(|column| {
        runs.iter()
            .map(|run| run[column])
            .min()
            .unwrap()
            .as_secs_f64()
    });
    println!(
        "\n`cargo check` of {KERNELS} kernels: {plain:.2} s unmarked, {marked:.2} s marked, {:.1}×",
        marked / plain
    );
    Ok(())
}
