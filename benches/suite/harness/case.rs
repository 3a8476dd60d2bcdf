//! One piece of work on one set of inputs, and the contenders that do it.

use super::array::{Array, Memory};
use super::check::Tolerance;
use super::shape::Shape;
use super::timing::{Contender, Timer};
use super::{Entry, Kind, Result};
use ambidex::{Buffer, Device, Element};
use parking_lot::{Mutex, MutexGuard};
use std::sync::OnceLock;

/// Ambidex on host memory, and on buffers of a device.
pub struct Launcher {
    pub prepare: fn(&Device) -> ambidex::Result<()>,
    pub on_host: OnHost,
    pub on_device: OnDevice,
}

type OnHost = Box<dyn Fn(&Device, &mut Memory) -> ambidex::Result<()> + Sync>;
type OnDevice = Box<dyn Fn(&Device, &Case) -> Result<Contender<'static>> + Sync>;
type Plain = Box<dyn Fn(usize, &mut Memory) + Sync>;

pub struct Case {
    pub(super) shape: Shape,
    pub(super) inputs: Vec<Array<u8>>,
    pub(super) values: [f32; 4],
    /// The output before a run.
    pub(super) initial: Array<u8>,
    pub tolerance: Tolerance,
    /// The plain function under rayon, in a given number of tasks. It is the oracle.
    plain: Plain,
    pub ambidex: Launcher,
    pub fast_math: Option<Launcher>,
    expected: OnceLock<Array<u8>>,
    /// Every CPU contender writes to this one, so that all meet the same pages and caches.
    output: Mutex<Memory>,
}

impl Case {
    pub fn new(
        shape: Shape,
        (inputs, output, values): (Vec<Array<u8>>, Array<u8>, Vec<f32>),
        tolerance: Tolerance,
        plain: Plain,
        ambidex: Launcher,
    ) -> Self {
        Self {
            shape,
            inputs,
            values: std::array::from_fn(|i| values.get(i).copied().unwrap_or(0.0)),
            output: Mutex::new(Memory::new(output.len())),
            initial: output,
            tolerance,
            plain,
            ambidex,
            fast_math: None,
            expected: OnceLock::new(),
        }
    }

    /// The size of all of its buffers.
    pub fn bytes(&self) -> usize {
        self.inputs.iter().map(|input| input.len()).sum::<usize>() + self.initial.len()
    }

    fn expected(&self) -> &[u8] {
        self.expected.get_or_init(|| {
            let mut memory = Memory::new(self.initial.len());
            memory.copy_from(&self.initial);
            (self.plain)(4 * rayon::current_num_threads(), &mut memory);
            memory.into()
        })
    }

    /// Lets `work` change the initial output, and checks what it leaves.
    pub(super) fn verify(
        &self,
        tolerance: Tolerance,
        work: impl FnOnce(&mut Memory) -> Result<()>,
    ) -> Result<()> {
        let expected = self.expected();
        let mut output = self.output();
        output.copy_from(&self.initial);
        work(&mut output)?;
        tolerance.check(output.get(), expected)
    }

    pub fn input(&self, index: usize) -> &[u8] {
        &self.inputs[index]
    }

    pub(super) fn output(&self) -> MutexGuard<'_, Memory> {
        self.output.lock()
    }

    pub(super) fn on_cpu<'a>(
        &'a self,
        run: impl Fn(&mut Memory) -> Result<()> + 'a,
    ) -> Contender<'a> {
        Contender::new(move || run(&mut self.output()))
    }

    pub fn checked_on_cpu<'a>(
        &'a self,
        tolerance: Tolerance,
        run: impl Fn(&mut Memory) -> Result<()> + 'a,
    ) -> Result<Contender<'a>> {
        self.verify(tolerance, &run)?;
        Ok(self.on_cpu(run))
    }

    /// The numbers of tasks that a CPU peer tries. A single task is a plain call.
    pub(super) fn task_counts(&self) -> Vec<usize> {
        match rayon::current_num_threads() {
            1 => vec![1],
            threads => vec![threads, 4 * threads, 32 * threads],
        }
    }

    /// Ambidex on the CPU, with or without `fast_math`.
    pub fn on_host<'a>(&'a self, cpu: &'a Device, fast: bool) -> Entry<'a> {
        let launcher = if fast {
            self.fast_math.as_ref()?
        } else {
            &self.ambidex
        };
        let tolerance = if fast {
            self.tolerance
        } else {
            self.tolerance.strict()
        };
        Some(self.checked_on_cpu(tolerance, move |output| {
            Ok((launcher.on_host)(cpu, output)?)
        }))
    }

    /// Ambidex on buffers of a device, with or without `fast_math`.
    pub fn on_buffers(&self, device: &Device, fast: bool) -> Entry<'static> {
        let launcher = if fast {
            self.fast_math.as_ref()?
        } else {
            &self.ambidex
        };
        Some((launcher.on_device)(device, self))
    }

    /// Ambidex on either kind of device.
    pub fn on<'a>(&'a self, kind: Kind, device: &'a Device) -> Entry<'a> {
        match kind {
            Kind::Cpu => self.on_host(device, false),
            Kind::Gpu => self.on_buffers(device, false),
        }
    }

    /// Checks `launch`, which is given the output as a buffer of the device.
    pub fn on_device<T: Element>(
        &self,
        device: &Device,
        initial: &Array<T>,
        launch: impl Fn(&Device, &mut Buffer<T>) -> ambidex::Result<()> + 'static,
    ) -> Result<Contender<'static>> {
        let mut buffer = device.upload(&initial[..])?;
        launch(device, &mut buffer)?;
        self.verify(self.tolerance, |output| {
            Ok(buffer.read_into(output.get_mut())?)
        })?;
        let device = device.clone();
        let waiter = device.clone();
        Ok(Contender::queued(
            move || Ok(launch(&device, &mut buffer)?),
            move || Ok(waiter.sync()?),
        ))
    }

    /// The plain function under rayon, in the number of tasks that suits it best.
    pub fn rayon(&self, timer: Timer) -> Entry<'_> {
        let contender = |tasks| self.rayon_in(tasks);
        self.output().copy_from(&self.initial);
        Some(timer.tune(&self.task_counts(), contender).map(contender))
    }

    pub fn rayon_in(&self, tasks: usize) -> Contender<'_> {
        Contender::infallible(move || (self.plain)(tasks, &mut self.output()))
    }
}
