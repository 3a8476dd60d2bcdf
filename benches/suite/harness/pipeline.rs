//! A case as ISPC, CUDA or CubeCL does it.

use super::array::Memory;
use super::case::Case;
use super::peers::{GpuPeer, IspcKernel, IspcTarget, Launch, Pointer};
use super::timing::Contender;
use super::{Bench, Entry, Result};
use parking_lot::Mutex;
use rayon::prelude::*;

/// A launch of a peer's kernel, and the buffers that it takes: inputs are numbered first, then the
/// output, then the temporaries.
pub type Step = (&'static str, Vec<usize>);

/// The launches with which a peer does a case. Its temporaries are allocated before timing starts.
pub struct Pipeline {
    steps: Vec<Step>,
    temporaries: Vec<usize>,
    on_host: Mutex<Vec<Memory>>,
}

impl Pipeline {
    /// `temporaries` are sizes in bytes.
    pub fn new(steps: impl Into<Vec<Step>>, temporaries: &[usize]) -> Self {
        let on_host = Mutex::new(temporaries.iter().map(|&size| Memory::new(size)).collect());
        Self {
            steps: steps.into(),
            temporaries: temporaries.into(),
            on_host,
        }
    }

    fn first_kernel(&self) -> &'static str {
        let (kernel, _) = self.steps[0];
        kernel
    }
}

impl Case {
    /// The one launch of a peer's kernel that does this case.
    pub fn step(&self, kernel: &'static str) -> [Step; 1] {
        [(kernel, (0..=self.inputs.len()).collect())]
    }

    fn launch(&self) -> Launch {
        let bytes =
            std::array::from_fn(|i| self.inputs.get(i).map_or(0, |input| input.len() as u32));
        Launch {
            size: self.shape.size.map(|size| size as i32),
            bytes,
            values: self.values,
            ..Launch::default()
        }
    }

    /// ISPC on rayon's threads, at the target and number of tasks that suit it best.
    pub fn ispc<'a>(
        &'a self,
        bench: &'a Bench,
        pipeline: &'a Pipeline,
        fast: bool,
    ) -> (Entry<'a>, &'a str) {
        let targets: Vec<_> = bench
            .peers
            .ispc
            .iter()
            .filter(|target| target.default.has(pipeline.first_kernel()))
            .collect();
        if targets.is_empty() || (fast && self.fast_math.is_none()) {
            return (None, "");
        }
        let run = move |target: &'a IspcTarget, tasks: usize| {
            let library = if fast { target.fast } else { target.default };
            let kernels: Vec<_> = pipeline
                .steps
                .iter()
                .filter_map(|(kernel, _)| IspcKernel::new(library, kernel).ok())
                .collect();
            move |output: &mut Memory| {
                self.run_ispc(&kernels, pipeline, tasks, output);
                Ok(())
            }
        };
        self.output().copy_from(&self.initial);
        let tuned = (|| -> Result<_> {
            let counts = self.task_counts();
            let usual = counts[counts.len() / 2];
            let target = bench
                .timer
                .tune(&targets, |target| self.on_cpu(run(target, usual)))?;
            let tasks = bench
                .timer
                .tune(&counts, |tasks| self.on_cpu(run(target, tasks)))?;
            let contender = self.checked_on_cpu(self.tolerance, run(target, tasks));
            Ok((
                contender.map_err(|error| format!("ISPC {}: {error}", target.name))?,
                target.name.as_str(),
            ))
        })();
        let target = tuned.as_ref().map_or("", |&(_, name)| name);
        (Some(tuned.map(|(contender, _)| contender)), target)
    }

    fn run_ispc(
        &self,
        kernels: &[IspcKernel],
        pipeline: &Pipeline,
        tasks: usize,
        output: &mut Memory,
    ) {
        let mut temporaries = pipeline.on_host.lock();
        let inputs = self.inputs.iter().map(|input| input.as_ptr() as usize);
        let written = [output].into_iter().chain(temporaries.iter_mut());
        let addresses: Vec<_> = inputs
            .chain(written.map(|memory| memory.get_mut::<u8>().as_mut_ptr() as usize))
            .collect();
        let layers = self.shape.layers();
        // Whole cache lines, and whole vectors of any width, in each task of a 1D grid.
        let task_len = layers
            .div_ceil(tasks)
            .next_multiple_of(if self.shape.rank == 1 { 64 } else { 1 });
        for (kernel, (_, buffers)) in kernels.iter().zip(&pipeline.steps) {
            (0..layers.div_ceil(task_len))
                .into_par_iter()
                .for_each(|task| {
                    let begin = task * task_len;
                    let end = layers.min((task + 1) * task_len);
                    let launch = Launch {
                        begin: begin as i32,
                        end: end as i32,
                        ..self.launch()
                    };
                    let pointers: [Pointer; 5] =
                        std::array::from_fn(|i| buffers.get(i).map_or(0, |&b| addresses[b]) as _);
                    // SAFETY: each step lists the buffers of its kernel, and tasks have separate
                    // ranges.
                    unsafe { kernel.call(&launch, &pointers[..buffers.len()]) };
                });
        }
    }

    /// CUDA or CubeCL, at the block size that suits it best.
    pub fn gpu_peer(
        &self,
        bench: &Bench,
        peer: Option<GpuPeer>,
        pipeline: &Pipeline,
    ) -> Entry<'static> {
        let peer = peer.filter(|peer| peer.library.has(pipeline.first_kernel()))?;
        Some((|| {
            let uploads = self
                .inputs
                .iter()
                .chain([&self.initial])
                .map(|array| peer.upload(array));
            let temporaries = pipeline.temporaries.iter().map(|&size| peer.allocate(size));
            let memory = uploads.chain(temporaries).collect::<Result<Vec<_>>>()?;
            let handles = |buffers: &[usize]| {
                buffers
                    .iter()
                    .map(|&i| memory[i].handle)
                    .collect::<Vec<_>>()
            };
            let steps = pipeline
                .steps
                .iter()
                .map(|(name, buffers)| Ok((peer.kernel(name)?, handles(buffers))));
            let steps = steps.collect::<Result<Vec<_>>>()?;
            let launch = self.launch();
            let run = move |block| {
                for (kernel, handles) in &steps {
                    // SAFETY: each step lists the buffers of its kernel, which `memory` keeps
                    // alive.
                    unsafe { kernel(&Launch { block, ..launch }, handles.as_ptr()) };
                }
                Ok(())
            };
            let result = &memory[self.inputs.len()];
            let borrowed = &run;
            let contender = |block| Contender::queued(move || borrowed(block), move || peer.sync());
            let block = bench.timer.tune(&[64, 128, 256, 512, 1024], contender)?;
            result.write(&self.initial)?;
            run(block)?;
            self.verify(self.tolerance, |output| result.read(output.get_mut()))
                .map_err(|error| format!("peer: {error}"))?;
            let wait = move || {
                let _keep_alive = &memory;
                peer.sync()
            };
            Ok(Contender::queued(move || run(block), wait))
        })())
    }
}
