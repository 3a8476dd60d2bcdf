//! A GPU against CUDA and CubeCL.

use super::cpu::warm_up;
use crate::cases::{CASES, ROUNDING, Scale};
use crate::harness::array::{Array, Memory};
use crate::harness::check::Tolerance;
use crate::harness::peers::{GpuPeer, Launch};
use crate::harness::pipeline::Pipeline;
use crate::harness::report::{Speedups, Table, bandwidth, size, speedup, time};
use crate::harness::timing::{Contender, seconds};
use crate::harness::{Bench, Entry, Result};
use ambidex::prelude::*;
use bytemuck::cast_slice;
use std::{cell::RefCell, rc::Rc};

pub fn run(bench: &Bench, gpu: &Device) -> Result<()> {
    kernels(bench, gpu)?;
    overheads(bench, gpu);
    Ok(())
}

fn kernels(bench: &Bench, gpu: &Device) -> Result<()> {
    let columns = [
        "Kernel",
        "Data",
        "Ambidex",
        "CUDA",
        "ratio",
        "CubeCL",
        "ratio",
        "`fast_math`",
        "CUDA, fast",
        "ratio",
    ];
    let table = Table::new(bench, "GPU kernels", &columns);
    let [mut cuda, mut fast_cuda, mut cubecl]: [Speedups; 3] = Default::default();
    let mut saxpy = None;
    for &(kernel, _, make) in CASES {
        bench.row(&format!("gpu/kernels/{kernel}"), |row| {
            let case = make(Scale::gpu(bench));
            let pipeline = Pipeline::new(case.step(kernel), &[]);
            let peer = |peer| case.gpu_peer(bench, peer, &pipeline);
            let [ours, nvidia, cube, fast, fast_nvidia] = row.race([
                case.on_buffers(gpu, false),
                peer(bench.peers.cuda),
                peer(bench.peers.cubecl),
                case.on_buffers(gpu, true),
                peer(bench.peers.cuda_fast.filter(|_| case.fast_math.is_some())),
            ])?;
            let cells = [
                [size(case.bytes()), time(ours), time(nvidia)],
                [speedup(ours, nvidia), time(cube), speedup(ours, cube)],
                [time(fast), time(fast_nvidia), speedup(fast, fast_nvidia)],
            ];
            table.row(kernel, cells.as_flattened());
            cuda.push(kernel, ours, nvidia);
            fast_cuda.push(kernel, fast, fast_nvidia);
            cubecl.push(kernel, ours, cube);
            if kernel == "saxpy" {
                // It reads both buffers, and writes one.
                saxpy =
                    Some([ours, nvidia, cube].map(|time| bandwidth(case.bytes() / 2 * 3, time)));
            }
            Ok(())
        });
    }
    if let Some([ours, nvidia, cube]) = saxpy {
        bench.print(&format!(
            "\nsaxpy moves {ours}; in CUDA {nvidia}; in CubeCL {cube}."
        ));
    }
    cuda.summarise(bench, "CUDA");
    fast_cuda.summarise(bench, "CUDA, with fast maths on both sides");
    cubecl.summarise(bench, "CubeCL");
    bench.chart(
        "gpu.svg",
        &format!("Ambidex's own suite on {gpu}"),
        &[("CUDA C++", &cuda), ("CubeCL", &cubecl)],
    )
}

/// No other table uses this kernel, so its first launch compiles it.
#[kernel]
fn nudge(_: &Space, y: &mut f32, amount: f32) {
    *y = *y * 0.5 + amount;
}

const POINTS: usize = 1024;

/// Launches of `nudge` on one small buffer, by Ambidex or by a peer.
struct Nudger {
    launch: Box<dyn FnMut(f32) -> Result<()>>,
    wait: Box<dyn Fn() -> Result<()>>,
    read: Box<dyn Fn() -> Result<Vec<f32>>>,
}

impl Nudger {
    fn ambidex(gpu: &Device) -> Result<Self> {
        warm_up::run(gpu, POINTS, &mut vec![0u32; POINTS])?;
        let buffer = Rc::new(RefCell::new(gpu.upload(&[0.0f32; POINTS])?));
        let reader = buffer.clone();
        let gpu = gpu.clone();
        let waiter = gpu.clone();
        gpu.sync()?;
        Ok(Self {
            launch: Box::new(move |amount| {
                Ok(nudge::run(&gpu, POINTS, &mut *buffer.borrow_mut(), amount)?)
            }),
            wait: Box::new(move || Ok(waiter.sync()?)),
            read: Box::new(move || Ok(reader.borrow().to_vec()?)),
        })
    }

    fn peer(peer: GpuPeer) -> Result<Self> {
        let launch = Launch {
            size: [POINTS as i32, 1, 1],
            block: 256,
            ..Launch::default()
        };
        let memory = Rc::new(peer.allocate(4 * POINTS)?);
        // SAFETY: the kernel takes one buffer of a word for each point.
        unsafe { peer.kernel("warm_up")?(&launch, &memory.handle) };
        memory.write(&[0; 4 * POINTS])?;
        let kernel = peer.kernel("nudge")?;
        let reader = memory.clone();
        Ok(Self {
            launch: Box::new(move |amount| {
                // SAFETY: the kernel takes one buffer of a word for each point.
                unsafe {
                    kernel(
                        &Launch {
                            values: [amount; 4],
                            ..launch
                        },
                        &memory.handle,
                    )
                };
                Ok(())
            }),
            wait: Box::new(move || peer.sync()),
            read: Box::new(move || {
                let mut values = vec![0.0; POINTS];
                reader
                    .read(bytemuck::cast_slice_mut(&mut values))
                    .map(|()| values)
            }),
        })
    }

    /// Launches with a changing scalar, and then waits.
    fn chain(&mut self, launches: usize) -> Result<()> {
        (1..=launches).try_for_each(|i| (self.launch)(i as f32))?;
        (self.wait)()
    }

    /// Checks the first chain on the buffer.
    fn check(&self, launches: usize) -> Result<()> {
        let expected = (1..=launches).fold(0.0, |y, i| y * 0.5 + i as f32);
        ROUNDING.check(cast_slice(&(self.read)()?), cast_slice(&[expected; POINTS]))
    }
}

/// These rows measure unlike things, so they have no mean.
fn overheads(bench: &Bench, gpu: &Device) {
    let table = Table::new(
        bench,
        "GPU launches and transfers",
        &["Work", "Ambidex", "CUDA", "ratio", "CubeCL", "ratio"],
    );
    let report = |name: &str,
                  [ours, nvidia, cube]: [Option<f64>; 3],
                  show: &dyn Fn(Option<f64>) -> String| {
        table.row(
            name,
            &[
                show(ours),
                show(nvidia),
                speedup(ours, nvidia),
                show(cube),
                speedup(ours, cube),
            ],
        );
    };
    let peers = [bench.peers.cuda, bench.peers.cubecl];
    let nudgers = || {
        let [nvidia, cube] = peers.map(|peer| peer.map(Nudger::peer));
        [Some(Nudger::ambidex(gpu)), nvidia, cube]
    };

    bench.row("gpu/launches/first", |_| {
        let mut times = [None; 3];
        for (time, nudger) in times.iter_mut().zip(nudgers()) {
            if let Some(mut nudger) = nudger.transpose()? {
                *time = Some(seconds(|| nudger.chain(1))?);
                nudger.check(1)?;
            }
        }
        report("first launch", times, &time);
        Ok(())
    });
    for (id, name, launches) in [
        ("chain", "1,000 launches, each", 1000),
        ("wait", "launch and wait", 1),
    ] {
        bench.row(&format!("gpu/launches/{id}"), |row| {
            let contender = |mut nudger: Nudger| {
                nudger.chain(launches)?;
                nudger.check(launches)?;
                Ok(Contender::new(move || nudger.chain(launches)))
            };
            let times = row.race(nudgers().map(|nudger| Some(nudger?.and_then(contender))))?;
            report(name, times.map(|time| Some(time? / launches as f64)), &time);
            Ok(())
        });
    }
    for (name, upload) in [("upload", true), ("read", false)] {
        bench.row(&format!("gpu/transfers/{name}"), |row| {
            let data = Array::random(Scale::gpu(bench).points(4), 1, |rng| rng.u32(..));
            let [nvidia, cube] = peers.map(|peer| peer_transfer(peer, cast_slice(&data), upload));
            let times = row.race([Some(transfer(gpu, &data, upload)), nvidia, cube])?;
            let bytes = size_of_val(&data[..]);
            report(&format!("{name} {}", size(bytes)), times, &|time| {
                bandwidth(bytes, time)
            });
            Ok(())
        });
    }
}

/// Each transfer is between ordinary host memory and a buffer that both exist already.
fn transfer<'a>(gpu: &'a Device, data: &'a [u32], upload: bool) -> Result<Contender<'a>> {
    let mut buffer = gpu.zeros::<u32>(data.len())?;
    let mut copy = Memory::new(size_of_val(data));
    buffer.write(data)?;
    buffer.read_into(copy.get_mut())?;
    Tolerance::EXACT.check(copy.get(), cast_slice(data))?;
    Ok(Contender::new(move || {
        if upload {
            buffer.write(data)
        } else {
            buffer.read_into(copy.get_mut())
        }?;
        Ok(gpu.sync()?)
    }))
}

fn peer_transfer(peer: Option<GpuPeer>, data: &[u8], upload: bool) -> Entry<'_> {
    Some(peer?.upload(data).and_then(|memory| {
        let mut copy = Memory::new(data.len());
        memory.read(copy.get_mut())?;
        Tolerance::EXACT.check(copy.get(), data)?;
        Ok(Contender::new(move || {
            if upload {
                memory.write(data)
            } else {
                memory.read(copy.get_mut())
            }
        }))
    }))
}
