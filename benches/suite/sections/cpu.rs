//! The CPU against rayon and ISPC.

use crate::cases::{Bound, CASES, Scale};
use crate::harness::array::Array;
use crate::harness::check::Tolerance;
use crate::harness::pipeline::Pipeline;
use crate::harness::report::{Speedups, Table, absent, size, speedup, time};
use crate::harness::timing::{Contender, seconds};
use crate::harness::{Bench, Result};
use crate::kernels::saxpy;
use ambidex::prelude::*;
use rayon::prelude::*;

/// Sharing work out is no part of a kernel, and would weigh on the peers. So work that is short
/// enough for it to show runs on one thread, and all threads get only work that is far longer.
pub fn kernels(bench: &Bench) -> Result<()> {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let cached = one_thread
        .install(|| kernel_table(bench, "cached", Scale::cached(), "in cache, on one thread"));
    // From a thread of the pool, no contender pays for waking the caller.
    let large = rayon::scope(|_| {
        kernel_table(
            bench,
            "large",
            Scale::large(bench),
            "out of cache, on all threads",
        )
    });
    let panels = [
        ("ISPC, one thread", &cached.ispc),
        ("ISPC, all threads", &large.ispc),
        ("rayon, all threads", &large.rust),
    ];
    bench.chart(
        "cpu.svg",
        &format!("Ambidex's own suite on {}", bench.cpu),
        &panels,
    )
}

#[derive(Default)]
struct KernelSpeedups {
    rust: Speedups,
    compute_bound_rust: Speedups,
    ispc: Speedups,
    fast_ispc: Speedups,
}

fn kernel_table(bench: &Bench, id: &str, scale: Scale, title: &str) -> KernelSpeedups {
    let columns = [
        "Kernel",
        "Data",
        "Ambidex",
        "Rust",
        "ratio",
        "ISPC",
        "ratio",
        "ISPC's best target",
    ];
    let columns = [&columns[..], &["`fast_math`", "ISPC, fast", "ratio"]].concat();
    let table = Table::new(bench, &format!("CPU kernels {title}"), &columns);
    let mut speedups = KernelSpeedups::default();
    for &(kernel, bound, make) in CASES {
        bench.row(&format!("cpu/kernels/{kernel}/{id}"), |row| {
            let case = make(scale);
            let pipeline = Pipeline::new(case.step(kernel), &[]);
            let (ispc_entry, target) = case.ispc(bench, &pipeline, false);
            let [ours, plain, peer, fast, fast_peer] = row.race([
                case.on_host(&bench.cpu, false),
                case.rayon(bench.timer),
                ispc_entry,
                case.on_host(&bench.cpu, true),
                case.ispc(bench, &pipeline, true).0,
            ])?;
            let cells = [
                [
                    size(case.bytes()),
                    time(ours),
                    time(plain),
                    speedup(ours, plain),
                    time(peer),
                ],
                [
                    speedup(ours, peer),
                    target.into(),
                    time(fast),
                    time(fast_peer),
                    speedup(fast, fast_peer),
                ],
            ];
            table.row(kernel, cells.as_flattened());
            speedups.rust.push(kernel, ours, plain);
            speedups.compute_bound_rust.push(
                kernel,
                ours.filter(|_| bound == Bound::Compute),
                plain,
            );
            speedups.ispc.push(kernel, ours, peer);
            speedups.fast_ispc.push(kernel, fast, fast_peer);
            Ok(())
        });
    }
    speedups.rust.summarise(bench, "the plain function");
    speedups
        .compute_bound_rust
        .summarise(bench, "the plain function, on the compute-bound kernels");
    speedups.ispc.summarise(bench, "ISPC");
    speedups
        .fast_ispc
        .summarise(bench, "ISPC, with fast maths on both sides");
    speedups
}

/// Takes the compiler's one-off costs, so that the first kernel that is timed does not pay them.
#[kernel]
pub fn warm_up(space: &Space, y: &mut u32) {
    *y = space.x as u32;
}

pub fn compile_times(bench: &Bench) {
    let table = Table::new(bench, "CPU compile times", &["Kernel", "`prepare`"]);
    let mut times = Vec::new();
    for &(kernel, _, make) in CASES {
        bench.row(&format!("cpu/compile/{kernel}"), |_| {
            let prepare = make(Scale::cached()).ambidex.prepare;
            warm_up::prepare(&bench.cpu)?;
            times.push(seconds(|| prepare(&bench.cpu))?);
            table.row(kernel, &[time(times.last().copied())]);
            Ok(())
        });
    }
    times.sort_by(f64::total_cmp);
    if let Some(&median) = times.get(times.len() / 2) {
        table.row("median", &[time(Some(median))]);
        let ispc = bench
            .peers
            .ispc
            .iter()
            .map(|target| target.compile_seconds)
            .min_by(f64::total_cmp);
        table.row(
            "ISPC: mean of one file of all kernels, for its quickest target",
            &[time(ispc)],
        );
    }
}

pub fn small_launches(bench: &Bench) {
    let table = Table::new(
        bench,
        "Warm CPU launches of saxpy",
        &["Points", "Ambidex", "`par_iter`", "ratio"],
    );
    for n in [1, 10, 100, 1000, 10_000] {
        bench.row(&format!("cpu/launches/{n}"), |row| {
            let host_x = Array::uniform(n, 1, -1.0, 1.0);
            let mut host_y = vec![0.0f32; n];
            let plain = |y: &mut [f32]| {
                let points = y.par_iter_mut().zip(&host_x[..]).enumerate();
                points.for_each(|(i, (y, x))| saxpy(&Space::cpu_x(i, n), x, y, 0.5));
            };
            let x = bench.cpu.upload(&host_x[..])?;
            let mut y = bench.cpu.zeros::<f32>(n)?;
            plain(&mut host_y);
            saxpy::run(&bench.cpu, n, &x, &mut y, 0.5)?;
            Tolerance::EXACT.check(
                bytemuck::cast_slice(&y.to_vec()?),
                bytemuck::cast_slice(&host_y),
            )?;
            let [ours, peer] = row.race([
                Some(Ok(Contender::new(|| {
                    Ok(saxpy::run(&bench.cpu, n, &x, &mut y, 0.5)?)
                }))),
                Some(Ok(Contender::infallible(|| plain(&mut host_y)))),
            ])?;
            table.row(
                &n.to_string(),
                &[time(ours), time(peer), speedup(ours, peer)],
            );
            Ok(())
        });
    }
}

/// The same work on one thread and on all of them.
pub fn scaling(bench: &Bench) {
    let threads = rayon::current_num_threads();
    let title = format!("Speed on {threads} threads over speed on one");
    let table = Table::new(bench, &title, &["Kernel", "Ambidex", "rayon", "ratio"]);
    let mut ratios = Speedups::default();
    for &(kernel, _, make) in CASES
        .iter()
        .filter(|&&(_, bound, _)| bound == Bound::Compute)
    {
        bench.row(&format!("cpu/scaling/{kernel}"), |row| {
            let case = make(Scale {
                bytes: 2 * Scale::cached().bytes,
                ..Scale::cached()
            });
            let one = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
            let race = || row.race([case.on_host(&bench.cpu, false), case.rayon(bench.timer)]);
            let alone = one.install(race)?;
            let together = rayon::scope(|_| race())?;
            let [ours, peer] = [0, 1].map(|i| {
                together[i]
                    .zip(alone[i])
                    .map(|(together, alone)| together / alone)
            });
            let gain = |share: Option<f64>| {
                share.map_or_else(absent, |share| format!("{:.1}", 1.0 / share))
            };
            table.row(kernel, &[gain(ours), gain(peer), speedup(ours, peer)]);
            ratios.push(kernel, ours, peer);
            Ok(())
        });
    }
    ratios.summarise(bench, "rayon's scaling");
}
