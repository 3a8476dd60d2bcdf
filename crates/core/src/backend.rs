//! What a device has to provide. Callers check arguments, lengths and ownership first.

use crate::{
    Domain, Result, analysis::Footprints, fusion::GridUse, ir::Function, staging::Stencil,
};
use std::{
    any::Any,
    ops::Range,
    sync::{Arc, OnceLock},
};

/// Something that only some hardware can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// `f64` arithmetic.
    F64,
    /// `AtomicU64` and `AtomicI64`.
    Atomic64,
}

/// The kind of hardware behind a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// JIT code on the CPU.
    Cpu,
    /// A hardware GPU.
    Gpu,
    /// A GPU adapter that is emulated on the CPU.
    SoftwareGpu,
    /// The checking interpreter.
    Check,
    /// Several devices that share each launch.
    Split,
}

/// What a device's maths may rely on. One body of each function serves all devices that agree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// It is a GPU. It needs `UnOp::Pin`, and has `UnOp::{ApproxSin, ApproxCos, ApproxExp2,
    /// ApproxLog2}`.
    pub approximations: bool,
    /// It is a GPU that rounds `Fma` once, and whose `ApproxExp2` is within 2 ULP everywhere. Any
    /// kernel may use that.
    pub precise: bool,
    /// It has `Conversion::{HalfToFloat, FloatToHalf}`.
    pub halves: bool,
}

pub trait Backend: Any + Send + Sync {
    fn kind(&self) -> DeviceKind;
    /// The hardware, such as `NVIDIA H100 80GB HBM3, Vulkan` or `AVX2`.
    fn description(&self) -> String;
    fn supports(&self, feature: Feature) -> bool;
    fn dialect(&self) -> Dialect;
    /// The device's own memory, or `None` if it runs on host memory.
    fn memory(&self) -> Option<&dyn DeviceMemory>;
    /// Takes a kernel whose maths has been expanded for its dialect. Code is compiled later, for
    /// each variant.
    fn load(&self, kernel: Function) -> Result<Arc<dyn Executable>>;
    /// Waits until all queued work is done, and so every [`Outcome`] is settled. It fails only if
    /// the device has.
    fn sync(&self) -> Result<()>;
    /// How many bytes of memory a tile may have, if stencils gain by [staging](crate::staging).
    fn staging_room(&self) -> Option<usize> {
        None
    }
    /// Runs `task` for each number below `count`, on the threads that launches run on. The caller
    /// may hold locks.
    fn share(&self, count: usize, task: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        (0..count).try_for_each(task)
    }
}

/// Memory that the host cannot address. Operations happen in the order of the calls, launches
/// included.
pub trait DeviceMemory: Send + Sync {
    /// Zeroed memory, freed when the box is dropped and queued work is done with it.
    fn allocate(&self, bytes: usize) -> Result<Box<Allocation>>;
    /// Like `allocate`, but the memory may hold what an earlier buffer left there.
    fn allocate_stale(&self, bytes: usize) -> Result<Box<Allocation>> {
        self.allocate(bytes)
    }
    /// Whether it keeps freed memory of this size, so that an allocation is next to certain.
    fn can_reuse(&self, _bytes: usize) -> bool {
        false
    }
    fn write(&self, to: Region<'_>, bytes: &[u8]) -> Result<()>;
    /// Waits for earlier work, and settles its outcomes. If one of `after` has failed, `into` stays
    /// as it is.
    fn read(&self, from: Region<'_>, into: &mut [u8], after: &[Outcome]) -> Result<()>;
    /// Repeats one element's bytes over the region.
    fn fill(&self, to: Region<'_>, element: &[u8]) -> Result<()>;
    /// The regions have one length and do not overlap, but may share an allocation.
    fn copy(&self, from: Region<'_>, to: Region<'_>) -> Result<()>;
    /// The most bytes that a kernel can take as one slice, wherever they start.
    fn largest_slice(&self) -> usize;
}

pub type Allocation = dyn Any + Send + Sync;

/// Bytes of an allocation, at any offset that is a multiple of the element's size.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub allocation: &'a Allocation,
    pub offset: usize,
    pub bytes: usize,
}

/// The memory behind one buffer parameter.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// For a back end without a [`DeviceMemory`].
    Host {
        start: *mut u8,
        bytes: usize,
    },
    Device(Region<'a>),
}

impl Binding<'_> {
    pub fn bytes(&self) -> usize {
        match *self {
            Binding::Host { bytes, .. } | Binding::Device(Region { bytes, .. }) => bytes,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// Not empty. A cooperative kernel has a tile, and its part does not cut one.
    pub domain: &'a Domain,
    /// The contents of `MemoryKind::Args`: `Function::args_size` bytes.
    pub args: &'a [u8],
    /// One for each of `Function::buffers`. A per-point one holds exactly the domain's points.
    pub buffers: &'a [Binding<'a>],
    /// Earlier launches of this device, unsettled when last seen, whose results this one takes. If
    /// one of them fails, this one's outcome is the same error, and at most its device memory shows
    /// that it ran.
    pub after: &'a [Outcome],
}

/// A kernel on one device.
pub trait Executable: Any + Send + Sync {
    /// Compiles the variant that a typical launch needs.
    fn prepare(&self) -> Result<()>;

    /// Whether some launch could fault.
    fn can_fault(&self) -> bool {
        true
    }

    /// Whether this launch could fault, or is not known not to. Only the sizes of its bindings count.
    fn may_fault(&self, _launch: Launch<'_>) -> bool {
        self.can_fault()
    }

    /// Says on which other grids a flow may run it.
    fn grid_use(&self) -> GridUse {
        GridUse::Tiles
    }

    /// Whether it adds floats to a total whose index is the same at every point.
    /// Flows ask this of each kernel that they would fuse.
    fn has_float_sums(&self) -> bool {
        false
    }

    /// A name for the order in which it adds up such floats, or would, over this many points.
    /// Kernels with one order keep it when they are fused.
    fn sum_order(&self, _points: usize) -> Option<SumOrder> {
        None
    }

    /// Whether a launch that succeeds sets every byte of this per-point buffer, and reads none. Its
    /// memory then need not be cleared first.
    fn overwrites(&self, _buffer: usize) -> bool {
        false
    }

    /// What a launch touches, if [`in_bands`](Self::in_bands) can run it. Only the sizes of its
    /// bindings count.
    fn footprints(&self, _launch: Launch<'_>) -> Option<Arc<Footprints>> {
        None
    }

    /// A launch over a whole grid, ready for staging, with its points taken as a grid of `size`.
    /// Only a grid of one axis may get another size. Only the sizes of its bindings count.
    fn stencil(&self, _launch: Launch<'_>, _size: [usize; 3]) -> Option<Arc<Stencil>> {
        None
    }

    /// The code for a launch that has footprints. Only the sizes of its bindings count.
    /// With `outputs_are_read`, what it writes should stay in the cache.
    fn in_bands(&self, _launch: Launch<'_>, _outputs_are_read: bool) -> Result<Box<dyn Bands>> {
        unreachable!("no launch has footprints")
    }

    /// Runs or queues the launch. Gives an outcome only if it is queued and may yet fail.
    /// After an `Err` that [is a refusal](crate::Error::is_refusal), no point has run.
    ///
    /// # Safety
    /// The launch meets what [`Launch`] states. Host bindings are valid and aligned for their
    /// elements until this returns, and nothing else touches the writable ones or writes the rest.
    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>>;

    /// The code of the variant that `prepare` compiles.
    fn listing(&self) -> Result<Listing>;
}

/// See [`Executable::sum_order`]. The number is the back end's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SumOrder(pub u8);

/// A launch that runs a few layers at a time, with its buffers wherever the caller has put them.
pub trait Bands: Send + Sync {
    /// Runs these layers of the launch's part, on the calling thread. `starts` has the address of each
    /// buffer's first byte, as the launch's bindings would.
    ///
    /// # Safety
    /// Every byte of each buffer can be loaded, though it may hold anything. Those of these layers'
    /// elements and footprints hold the buffer's contents and are aligned as they would be. Nothing
    /// else touches those of a writable buffer, or writes the rest.
    unsafe fn run(&self, layers: Range<usize>, starts: &[*mut u8]) -> Result<()>;
}

/// A compiled kernel, for people to read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The optimised IR.
    pub ir: String,
    /// On the CPU: how points are put in lanes, how each access reaches memory, and the vector IR.
    /// It is empty on other devices.
    pub vector_ir: String,
    /// Assembly on the CPU, WGSL on a GPU, and nothing on the `check` device.
    pub code: String,
}

impl Listing {
    #[doc(hidden)]
    pub fn new(ir: String, code: String) -> Self {
        Self {
            ir,
            vector_ir: String::new(),
            code,
        }
    }
}

/// How a queued launch ended, once that is known.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The back end's own number for the launch.
    pub ticket: u64,
    pub result: Arc<OnceLock<Result<()>>>,
}
