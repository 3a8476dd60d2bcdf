//! `ambidex::ops`, against rayon and `gemm` on the CPU, and CUB and cuBLAS on a GPU.

use super::tiles::{product_on_rayon, vectorised_sum};
use crate::cases::Scale;
use crate::harness::array::{Array, Memory};
use crate::harness::case::Case;
use crate::harness::check::{Lane, Tolerance};
use crate::harness::macros::launcher;
use crate::harness::pipeline::Pipeline;
use crate::harness::report::{Table, speedup, time};
use crate::harness::shape::Shape;
use crate::harness::{Bench, Entry, Kind};
use ambidex::prelude::*;
use ambidex::{Input, Output, Result, ops};
use rayon::prelude::*;

fn sum(
    device: &Device,
    _: &(),
    x: &(impl Input<f32> + ?Sized),
    y: &mut (impl Output<f32> + ?Sized),
) -> Result<()> {
    ops::sum_into(device, x, y)
}

pub fn sum_case(n: usize) -> Case {
    let x = Array::uniform(n, 1, 0.0, 1.0);
    let total = Array::<f32>::zeros(1);
    let ambidex = launcher!(|_| Ok(()), sum, (), [x], total, []);
    let buffers = (vec![x.bytes()], total.bytes(), vec![]);
    let plain = move |tasks: usize, total: &mut Memory| {
        let blocks = x.par_chunks(1 << 14).with_min_len((n >> 14) / tasks);
        total.get_mut()[0] = blocks.map(vectorised_sum).sum::<f32>();
    };
    Case::new(
        Shape::new([n]),
        buffers,
        Tolerance::approximate(Lane::F32, 1e-5),
        Box::new(plain),
        ambidex,
    )
}

fn scan(
    device: &Device,
    _: &(),
    x: &(impl Input<u32> + ?Sized),
    y: &mut (impl Output<u32> + ?Sized),
) -> Result<()> {
    ops::inclusive_sum(device, x, y)
}

fn scan_case(n: usize) -> Case {
    let x = Array::random(n, 1, |rng| rng.u32(..));
    let y = Array::<u32>::zeros(n);
    let ambidex = launcher!(|_| Ok(()), scan, (), [x], y, []);
    let buffers = (vec![x.bytes()], y.bytes(), vec![]);
    let plain = move |_, y: &mut Memory| {
        let mut sum = 0u32;
        for (y, x) in y.get_mut().iter_mut().zip(&x[..]) {
            sum = sum.wrapping_add(*x);
            *y = sum;
        }
    };
    Case::new(
        Shape::new([n]),
        buffers,
        Tolerance::EXACT,
        Box::new(plain),
        ambidex,
    )
}

#[kernel]
fn copy(_: &Space, from: &u32, to: &mut u32) {
    *to = *from;
}

/// Every run needs unsorted keys, so the time includes a copy. Only CUB, which sorts out of place,
/// makes none.
fn sort(
    device: &Device,
    _: &(),
    x: &(impl Input<u32> + ?Sized),
    y: &mut (impl Output<u32> + ?Sized),
) -> Result<()> {
    copy::run(device, x.element_count(), x, y)?;
    ops::sort(device, y)
}

fn sort_case(n: usize) -> Case {
    let x = Array::random(n, 1, |rng| rng.u32(..));
    let y = Array::<u32>::zeros(n);
    let ambidex = launcher!(|_| Ok(()), sort, (), [x], y, []);
    let buffers = (vec![x.bytes()], y.bytes(), vec![]);
    let plain = move |_, y: &mut Memory| {
        y.copy_from(&x.bytes());
        y.get_mut::<u32>().par_sort_unstable();
    };
    Case::new(
        Shape::new([n]),
        buffers,
        Tolerance::EXACT,
        Box::new(plain),
        ambidex,
    )
}

fn matmul(
    device: &Device,
    &n: &usize,
    a: &(impl Input<f32> + ?Sized),
    b: &(impl Input<f32> + ?Sized),
    c: &mut (impl Output<f32> + ?Sized),
) -> Result<()> {
    ops::matmul(device, a, b, c, [n; 3])
}

fn matmul_case(elements: usize) -> Case {
    let n = elements.isqrt();
    let a = Array::uniform(n * n, 1, -1.0, 1.0);
    let b = Array::uniform(n * n, 2, -1.0, 1.0);
    let c = Array::<f32>::zeros(n * n);
    let ambidex = launcher!(|_| Ok(()), matmul, n, [a, b], c, []);
    let buffers = (vec![a.bytes(), b.bytes()], c.bytes(), vec![]);
    let plain = move |_, c: &mut Memory| product_on_rayon(n, &a, &b, c.get_mut());
    Case::new(
        Shape::new([n, n]),
        buffers,
        Tolerance::approximate(Lane::F32, 5e-4),
        Box::new(plain),
        ambidex,
    )
}

fn gemm<'a>(bench: &Bench, case: &'a Case) -> Entry<'a> {
    type Matmul = unsafe extern "C" fn(usize, *const u8, *const u8, *mut u8);
    // SAFETY: that is its type in benches/peers/gemm.
    let matmul = unsafe { bench.peers.gemm?.function::<Matmul>("matmul") };
    let [a, b] = [0, 1].map(|i| case.input(i));
    Some(matmul.and_then(|matmul| {
        case.checked_on_cpu(case.tolerance, move |c| {
            // SAFETY: all three are square matrices of one size.
            unsafe {
                matmul(
                    (a.len() / 4).isqrt(),
                    a.as_ptr(),
                    b.as_ptr(),
                    c.get_mut().as_mut_ptr(),
                )
            };
            Ok(())
        })
    }))
}

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let table = Table::new(
        bench,
        &format!("{} `ops`", kind.title()),
        &["Work", "Ambidex", "Peer", "Time", "ratio"],
    );
    type MakeCase = fn(usize) -> Case;
    let cases: [(_, _, u32, MakeCase, _, _); 4] = [
        ("sum", "f32", 26, sum_case, "hand-vectorised rayon", "CUB"),
        (
            "scan",
            "u32",
            26,
            scan_case,
            "a serial loop; Ambidex on two threads",
            "CUB",
        ),
        ("sort", "u32", 24, sort_case, "`par_sort_unstable`", "CUB"),
        ("matmul", "f32", 22, matmul_case, "`gemm`", "cuBLAS"),
    ];
    for (name, element, log_len, make, cpu_peer, gpu_peer) in cases {
        bench.row(&format!("{}/ops/{name}", kind.id()), |row| {
            let log_len = if kind == Kind::Gpu && Scale::gpu(bench).bytes < 16 << 20 {
                log_len - 8
            } else {
                log_len
            };
            let case = make(1 << log_len);
            let race = || {
                let peer = match (kind, name) {
                    (Kind::Cpu, "matmul") => gemm(bench, &case),
                    (Kind::Cpu, _) => Some(Ok(case.rayon_in(4 * rayon::current_num_threads()))),
                    _ => case.gpu_peer(
                        bench,
                        bench.peers.cuda_libraries,
                        &Pipeline::new(case.step(name), &[]),
                    ),
                };
                row.race([case.on(kind, device), peer])
            };
            let [ours, peer] = match (kind, name) {
                (Kind::Cpu, "scan") => rayon::ThreadPoolBuilder::new()
                    .num_threads(2)
                    .build()?
                    .install(race)?,
                _ => race()?,
            };
            let size = if name == "matmul" {
                format!("{}²", 1 << (log_len / 2))
            } else {
                format!("2^{log_len}")
            };
            let cells = [
                time(ours),
                kind.pick(cpu_peer, gpu_peer).into(),
                time(peer),
                speedup(ours, peer),
            ];
            table.row(&format!("{name}, {size} `{element}`"), &cells);
            Ok(())
        });
    }
}
