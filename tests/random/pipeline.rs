//! Several programs that pass buffers on, run through the public API: in flows, and on split
//! devices.

use crate::{
    launch::{Case, Viewed, compare_bytes, compare_faults, random_domain, random_width},
    program::{DATA, HASH, OWN, Program, Style},
};
use ambidex::{
    __private::{IrKernel, Launcher},
    Buffer, Device, Error, Grid,
};
use ambidex_core::{Domain, ir::BufferParam};
use fastrand::Rng;

pub struct Pipeline {
    pub style: Style,
    pub domain: Domain,
    pub stages: Vec<Stage>,
    buffers: Vec<Shared>,
    /// The last stage's, if it has one.
    pub fault: Option<Error>,
}

pub struct Stage {
    pub program: Program,
    args: Vec<u8>,
    /// For each parameter, its place among the pipeline's buffers.
    buffers: Vec<usize>,
}

struct Shared {
    /// The first parameter that takes it.
    param: BufferParam,
    /// `None` for a temporary, which starts as zeros and is dropped unread.
    before: Option<Vec<u8>>,
    after: Viewed,
    is_poisoned: bool,
}

impl Pipeline {
    pub fn style(seed: u64) -> Style {
        let mut random = Rng::with_seed(seed);
        Style {
            scatters: random.u8(..4) == 0,
            ..Style::random(&mut random)
        }
    }

    pub fn generate(seed: u64) -> Self {
        let style = Self::style(seed);
        let random = &mut Rng::with_seed(!seed);
        let domain = random_domain(style, random_width(style, random), random);
        let mut pipeline = Self {
            style,
            domain,
            stages: Vec::new(),
            buffers: Vec::new(),
            fault: None,
        };
        for number in 0..random.u8(2..=4) {
            if pipeline.fault.is_none() {
                pipeline.add(
                    Program::in_style(format!("random_{seed}_{number}"), style, random.fork()),
                    random,
                );
            }
        }
        pipeline
    }

    /// Adds a stage, and works out what it does.
    fn add(&mut self, program: Program, random: &mut Rng) {
        let mut case = Case::new(&program, self.domain.clone(), random);
        let mut buffers = Vec::new();
        for (n, (param, viewed)) in program
            .function
            .buffers
            .iter()
            .zip(&mut case.buffers)
            .enumerate()
        {
            let handed_on = self.stages.last().and_then(|last| match n {
                OWN => Some(last.buffers[OWN]),
                // Any point may read any of it, so these two stages cannot be fused.
                DATA if param.element_size == 8 && random.bool() => Some(last.buffers[HASH]),
                _ => None,
            });
            let number = handed_on.unwrap_or_else(|| {
                let is_temporary = param.per_point && random.u8(..4) == 0;
                if is_temporary {
                    viewed.bytes.fill(0);
                }
                let before = (!is_temporary).then(|| viewed.bytes.clone());
                self.buffers.push(Shared {
                    param: param.clone(),
                    before,
                    after: viewed.clone(),
                    is_poisoned: false,
                });
                self.buffers.len() - 1
            });
            *viewed = self.buffers[number].after.clone();
            buffers.push(number);
        }
        match case.expected(&program) {
            Ok(results) => buffers
                .iter()
                .zip(results)
                .for_each(|(&number, after)| self.buffers[number].after = after),
            Err(fault) => {
                for (&number, param) in buffers.iter().zip(&program.function.buffers) {
                    self.buffers[number].is_poisoned |= param.writable;
                }
                self.fault = Some(fault);
            }
        }
        self.stages.push(Stage {
            program,
            args: case.args,
            buffers,
        });
    }

    fn grid(&self) -> Grid {
        let Domain {
            size: [width, height, depth],
            rank,
            tile,
            ref part,
        } = self.domain;
        let grid = [
            Grid::new(width),
            Grid::new([width, height]),
            Grid::new([width, height, depth]),
        ][rank - 1]
            .clone();
        tile.into_iter().fold(grid, Grid::tile).part(part.clone())
    }

    /// Runs it in a flow and then launch by launch. Gives what went wrong, if anything did.
    pub fn compare(&self, device: &Device) -> Result<(), String> {
        let load = |stage: &Stage| IrKernel::new(device, stage.program.function.clone());
        let kernels = self.stages.iter().map(load).collect::<Result<Vec<_>, _>>();
        let kernels = kernels.map_err(|error| format!("it does not load: {error}"))?;
        for (in_flow, way) in [(true, "in a flow"), (false, "launch by launch")] {
            let mut kept = Vec::new();
            let mut launch_all = |device: &Device| self.launch_all(device, &kernels, &mut kept);
            let launched = if in_flow {
                device.flow(|flow| launch_all(flow))
            } else {
                launch_all(device)
            };
            let outcome = launched.and(device.sync());
            self.compare_results(outcome, &kept)
                .map_err(|problem| format!("{way}, on {:?}, {problem}", self.domain))?;
        }
        Ok(())
    }

    /// Leaves each buffer that is no temporary in `kept`.
    fn launch_all(
        &self,
        device: &Device,
        kernels: &[IrKernel],
        kept: &mut Vec<Buffer<u8>>,
    ) -> Result<(), Error> {
        let allocate = |shared: &Shared| match &shared.before {
            Some(bytes) => device.upload(bytes),
            None => device.zeros(shared.after.bytes.len()),
        };
        let mut buffers = self
            .buffers
            .iter()
            .map(allocate)
            .collect::<Result<Vec<_>, _>>()?;
        let launched = self
            .stages
            .iter()
            .zip(kernels)
            .try_for_each(|(stage, kernel)| self.launch(device, stage, kernel, &mut buffers));
        kept.extend(
            buffers
                .into_iter()
                .zip(&self.buffers)
                .filter(|(_, it)| it.before.is_some())
                .map(|(buffer, _)| buffer),
        );
        launched
    }

    fn launch(
        &self,
        device: &Device,
        stage: &Stage,
        kernel: &IrKernel,
        buffers: &mut [Buffer<u8>],
    ) -> Result<(), Error> {
        let mut untaken: Vec<_> = buffers.iter_mut().map(Some).collect();
        let view = |&number: &usize| {
            let buffer = untaken[number].take().expect("a stage takes a buffer once");
            buffer.slice_mut(self.buffers[number].after.view.clone())
        };
        let mut views: Vec<_> = stage.buffers.iter().map(view).collect();
        let mut launcher = Launcher::new(device, self.grid());
        for (view, param) in views.iter_mut().zip(&stage.program.function.buffers) {
            if param.writable {
                launcher.output(view)
            } else {
                launcher.input(view)
            }
        }
        launcher.args().extend_from_slice(&stage.args);
        // SAFETY: the interpreter found each access in bounds, or a check before it that fails.
        // Buffers start at a cache line, and views at a whole element.
        unsafe { launcher.run_ir(kernel) }
    }

    fn compare_results(
        &self,
        outcome: Result<(), Error>,
        kept: &[Buffer<u8>],
    ) -> Result<(), String> {
        match (outcome, &self.fault) {
            (Ok(()), None) => {}
            (Err(got), Some(expected)) => compare_faults(&got, expected, false)?,
            (got, expected) => return Err(format!("{got:?} instead of the fault {expected:?}")),
        }
        for (shared, buffer) in self
            .buffers
            .iter()
            .filter(|shared| shared.before.is_some())
            .zip(kept)
        {
            match (buffer.to_vec(), shared.is_poisoned) {
                (Ok(bytes), false) => compare_bytes(&shared.param, &bytes, &shared.after)?,
                (Ok(_), true) => return Err(format!("{} is not poisoned", shared.param.name)),
                (Err(_), true) => {}
                (Err(error), false) => {
                    return Err(format!("{} cannot be read: {error}", shared.param.name));
                }
            }
        }
        Ok(())
    }
}
