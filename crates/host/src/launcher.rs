use crate::{
    Device, Element, Grid, Input, Kernel, Output, Result,
    argument::{Sink, Source},
    launch::{Argument, Loaded, Place},
};
use ambidex_core::ir::Function;
use smallvec::SmallVec;
use std::{borrow::Cow, sync::Arc};

/// Collects the arguments of one launch, in parameter order. Generated `run` functions use it.
pub struct Launcher<'a> {
    device: &'a Device,
    buffers: SmallVec<[Argument<'a>; 8]>,
    args: SmallVec<[u8; 128]>,
    /// Consecutive copies of host memory that `buffers` point into.
    copies: Vec<Box<dyn Kept + 'a>>,
}

trait Kept {}
impl<T> Kept for T {}

impl<'a> Launcher<'a> {
    /// Starts a launch on `device`.
    #[inline]
    pub fn new(device: &'a Device) -> Self {
        Self {
            device,
            buffers: SmallVec::new(),
            args: SmallVec::new(),
            copies: Vec::new(),
        }
    }

    /// Adds a buffer that the kernel reads.
    #[inline]
    pub fn input<T: Element>(&mut self, input: &'a (impl Input<T> + ?Sized)) {
        let place = match input.source() {
            Source::Device(view) => Place::Buffer(view.span()),
            Source::Host(Cow::Borrowed(elements)) => Place::host(elements),
            Source::Host(Cow::Owned(elements)) => {
                let place = Place::Host {
                    start: elements.as_ptr().cast_mut().cast(),
                    bytes: size_of_val(&*elements),
                };
                self.copies.push(Box::new(elements));
                place
            }
        };
        self.buffers.push(Argument {
            place,
            writable: false,
        });
    }

    /// Adds a buffer that the kernel may write.
    #[inline]
    pub fn output<T: Element>(&mut self, output: &'a mut (impl Output<T> + ?Sized)) {
        let place = match output.sink() {
            Sink::Device(view) => Place::Buffer(view.into_span()),
            Sink::Host(elements) => Place::host_mut(elements),
            Sink::Scattered(mut gathered) => {
                let place = Place::host_mut(&mut gathered.elements);
                self.copies.push(Box::new(gathered));
                place
            }
        };
        self.buffers.push(Argument {
            place,
            writable: true,
        });
    }

    /// The bytes of the value parameters.
    #[inline]
    pub fn args(&mut self) -> &mut SmallVec<[u8; 128]> {
        &mut self.args
    }

    /// Checks the arguments, and runs or queues the kernel.
    ///
    /// # Safety
    /// Each buffer has the element type of the kernel's parameter, and the values are of its
    /// parameters' types.
    #[inline]
    pub unsafe fn run(&mut self, kernel: Kernel, grid: Grid) -> Result<()> {
        self.run_loaded(kernel.load(self.device)?, &grid)
    }

    /// Like `run`, for IR that a test has built.
    ///
    /// # Safety
    /// The IR checks its own accesses, and each host argument is aligned for them.
    pub unsafe fn run_ir(&mut self, kernel: &IrKernel, grid: impl Into<Grid>) -> Result<()> {
        assert_eq!(
            self.device, &kernel.device,
            "the IR was loaded on another device"
        );
        self.run_loaded(&kernel.loaded, &grid.into())
    }

    #[inline]
    pub(crate) fn run_loaded(&mut self, kernel: &Arc<Loaded>, grid: &Grid) -> Result<()> {
        // SAFETY: each argument came from a borrow for `'a`, exclusive if it is writable, or points
        // into `copies`.
        unsafe { self.device.launch(kernel, grid, &self.args, &self.buffers) }
    }
}

/// IR that a test has built, loaded on a device.
pub struct IrKernel {
    device: Device,
    loaded: Arc<Loaded>,
}

impl IrKernel {
    /// Loads `function`, which is as lowering would give it.
    pub fn new(device: &Device, function: Function) -> Result<Self> {
        Ok(Self {
            device: device.immediate(),
            loaded: Loaded::new(device, function)?,
        })
    }

    /// The code for a typical launch.
    pub fn listing(&self) -> Result<crate::Listing> {
        self.loaded.executable.listing()
    }
}
