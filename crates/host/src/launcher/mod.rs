//! Collecting the arguments of a launch.

mod shapes;

use crate::{
    Device, Error, Grid, Input, Kernel, Output, Result, Storable,
    argument::{InputSource, Sink},
    array::{Strided, StridedMut},
    buffer::raw::Repair,
    dispatch::{Argument, Loaded, Location, is_refusal},
    memory::{ByteRange, Storage},
    parameter::Form,
};
use ambidex_core::ir::Function;
use ambidex_portable::probe::__Data;
use smallvec::SmallVec;
use std::{borrow::Cow, ptr, sync::Arc};

/// Collects the arguments of one launch, in parameter order. Generated `run` functions use it.
pub struct Launcher<'a> {
    device: &'a Device,
    grid: Grid,
    buffers: SmallVec<[Argument<'a>; 8]>,
    args: SmallVec<[u8; 128]>,
    form: Form,
    /// How many choices the parameters have made.
    questions: u32,
    /// Consecutive copies of host memory that `buffers` point into.
    copies: Vec<Box<dyn Erased + 'a>>,
    /// Host memory in which a failed launch may leave what is no value.
    repairs: Vec<Repair>,
    staged: Vec<Staged<'a>>,
    /// The first reason not to run.
    objection: Option<Objection>,
}

trait Erased {}
impl<T> Erased for T {}

/// A copy in row-major order, for a parameter that cannot take a strided view as it is.
struct Staged<'a> {
    /// Its place in `buffers`, where a placeholder stands until the launch.
    buffer: usize,
    storage: Arc<Storage>,
    /// Puts the results back, if there are any, and frees the copy.
    finish: Box<dyn FnOnce() -> Result<()> + 'a>,
}

enum Objection {
    Failed(Error),
    /// What is wrong with the argument for a buffer, whose name only the loaded kernel knows.
    Misfit {
        buffer: usize,
        reason: String,
    },
}

impl<'a> Launcher<'a> {
    /// Starts a launch on `device`.
    #[inline]
    pub fn new(device: &'a Device, grid: Grid) -> Self {
        Self {
            device,
            grid,
            buffers: SmallVec::new(),
            args: SmallVec::new(),
            form: Form::default(),
            questions: 0,
            copies: Vec::new(),
            repairs: Vec::new(),
            staged: Vec::new(),
            objection: None,
        }
    }

    /// Adds a buffer that the kernel reads as a slice.
    #[inline]
    pub fn input<T: Storable>(&mut self, input: &'a (impl Input<T> + ?Sized)) {
        self.add_source(input.source());
    }

    /// Adds a buffer that the kernel may write as a slice.
    #[inline]
    pub fn output<T: Storable>(&mut self, output: &'a mut (impl Output<T> + ?Sized)) {
        self.add_sink(output.sink());
    }

    /// Adds a value.
    #[inline]
    pub fn value<T: __Data>(&mut self, value: &T) {
        T::__encode(Some(value), &mut self.args);
    }

    /// The bytes of the values.
    #[inline]
    pub fn args(&mut self) -> &mut SmallVec<[u8; 128]> {
        &mut self.args
    }

    /// Answers the next question of the kernel's form.
    #[inline]
    pub(crate) fn choose(&mut self, answer: u8) {
        self.form.record(self.questions, answer);
        self.questions += 1;
    }

    #[inline]
    fn add(&mut self, location: Location<'a>, writable: bool) {
        self.buffers.push(Argument { location, writable });
    }

    #[inline]
    fn add_source<T: Storable>(&mut self, source: InputSource<'a, T>) {
        let location = match source {
            InputSource::Device(view) => Location::Buffer(view.range()),
            InputSource::Host(Cow::Borrowed(elements)) => Location::host(elements),
            InputSource::Host(Cow::Owned(elements)) => {
                let location = Location::host(&elements);
                self.copies.push(Box::new(elements));
                location
            }
            InputSource::Strided(view) => return self.stage(view, false),
        };
        self.add(location, false);
    }

    #[inline]
    fn add_sink<T: Storable>(&mut self, sink: Sink<'a, T>) {
        let location = match sink {
            Sink::Device(view) => Location::Buffer(view.into_view().range()),
            Sink::Host(elements) => self.host_output(elements),
            Sink::Scattered(mut gathered) => {
                let location = self.host_output(&mut gathered.elements);
                self.copies.push(Box::new(gathered));
                location
            }
            Sink::Strided(view) => return self.stage(view.0, true),
        };
        self.add(location, true);
    }

    #[inline]
    fn host_output<T: Storable>(&mut self, elements: &mut [T]) -> Location<'a> {
        let bytes = size_of_val(elements);
        let len = elements.len();
        let start = elements.as_mut_ptr();
        self.repairs.extend(Repair::of(start, len));
        Location::Host {
            start: start.cast(),
            bytes,
        }
    }

    /// Adds the elements from a view's first to its last. If `writable`, it came from a `Sink`.
    fn add_view<T: Storable>(&mut self, view: &Strided<'a, T>, writable: bool) {
        if let Err(error) = view.check() {
            // It goes first, as the shape of a view that does not exist is no guide.
            self.objection = Some(Objection::Failed(error));
        }
        self.add(Location::Buffer(view.elements.range()), writable);
    }

    /// Adds a copy of a view. If `writable`, it came from a `Sink`.
    #[cold]
    fn stage<T: Storable>(&mut self, view: Strided<'a, T>, writable: bool) {
        let device = self.device;
        if view.check().is_err() || view.elements.device() != device {
            // The launch is refused for that.
            return self.add_view(&view, writable);
        }
        match view.gather_with_poison(device) {
            Ok(copy) => self.staged.push(Staged {
                buffer: self.buffers.len(),
                storage: copy.view().range().storage.clone(),
                finish: Box::new(move || match writable {
                    true => StridedMut(view).scatter(device, copy.view()),
                    false => Ok(()),
                }),
            }),
            Err(error) => _ = self.objection.get_or_insert(Objection::Failed(error)),
        }
        let placeholder = Location::Host {
            start: ptr::null_mut(),
            bytes: 0,
        };
        self.add(placeholder, writable);
    }

    /// `reason` follows the name of the buffer that is added next.
    fn refuse_next_buffer(&mut self, reason: String) {
        let buffer = self.buffers.len();
        self.objection
            .get_or_insert(Objection::Misfit { buffer, reason });
    }

    /// Checks the arguments, and runs or queues the kernel.
    ///
    /// # Safety
    /// The arguments were added as the `KernelParameter` of each of the kernel's parameters adds
    /// its own.
    #[inline]
    pub unsafe fn run(&mut self, kernel: Kernel) -> Result<()> {
        self.run_loaded(kernel.load(self.device, &self.form)?)
    }

    /// Like `run`, for IR that a test has built.
    ///
    /// # Safety
    /// The IR checks its own accesses, and each host argument is aligned for them.
    pub unsafe fn run_ir(&mut self, kernel: &IrKernel) -> Result<()> {
        assert_eq!(
            self.device, &kernel.device,
            "the IR was loaded on another device"
        );
        self.run_loaded(&kernel.loaded)
    }

    #[inline]
    pub(crate) fn run_loaded(&mut self, kernel: &Arc<Loaded>) -> Result<()> {
        match &self.objection {
            None if self.staged.is_empty() => self.launch(kernel, &self.buffers),
            None => self.launch_staged(kernel),
            Some(Objection::Failed(error)) => Err(error.clone()),
            Some(Objection::Misfit { buffer, reason }) => {
                let name = &kernel.buffers[*buffer].name;
                Err(kernel.refusal(format_args!("`{name}` {reason}")))
            }
        }
    }

    #[inline]
    fn launch(&self, kernel: &Arc<Loaded>, buffers: &[Argument<'_>]) -> Result<()> {
        // SAFETY: each argument came from a borrow for `'a`, exclusive if it is writable, or is one
        // of this launcher's own copies.
        let launched = unsafe { self.device.launch(kernel, &self.grid, &self.args, buffers) };
        if launched.is_err() {
            for repair in &self.repairs {
                // SAFETY: as above, and a launch on host memory is over when it returns.
                unsafe { repair.run() };
            }
        }
        launched
    }

    #[cold]
    fn launch_staged(&mut self, kernel: &Arc<Loaded>) -> Result<()> {
        let mut buffers: Vec<Argument<'_>> = self.buffers.to_vec();
        for staged in &self.staged {
            buffers[staged.buffer].location = Location::Buffer(ByteRange::whole(&staged.storage));
        }
        let mut result = self.launch(kernel, &buffers);
        if is_refusal(&result) {
            return result;
        }
        // After a fault, this is what carries the poison from a copy to its view.
        for staged in self.staged.drain(..) {
            let finished = (staged.finish)();
            let work = format_args!("kernel `{}`", kernel.name);
            result = result.and(finished.map_err(|error| error.after_starting(work)));
        }
        result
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
