//! An Ambidex kernel on a GPU: which code a launch gets, and compiling it.

mod dispatches;
mod textures;

use crate::{
    Flavour, Gpu, Wgsl,
    flavour::has_divisible_rows,
    pieces::Pieces,
    records::Records,
    runtime::{
        BindingPoint, ComputeProgram, Contents, Exposure, OwnedBlock, Paces, ProgramSource, Stretch,
    },
    schedule::{self, MAX_COPIED_BYTES, Purpose},
    wgsl::{self, Resource, TextureBinding},
};
use ambidex_core::{
    Result, Variant, Variants,
    analysis::{Sharing, Tally, Uniformity},
    backend::{Binding, Executable, Launch, Listing, Outcome, Region, SumOrder},
    error,
    fusion::GridUse,
    ir::{BufferParam, Function},
    staging::Stencil,
    with_large_stack,
};
use dispatches::Dispatcher;
use smallvec::SmallVec;
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};
use textures::LaunchTextures;

pub(crate) struct GpuKernel {
    gpu: Arc<Gpu>,
    variants: Variants<CompiledVariant>,
    tallies: Vec<Tally>,
    exposure: Exposure,
    paces: Paces,
    /// Whether small launches get code of their own. They do not if it would be the same, or after
    /// `prepare`.
    has_small_code: AtomicBool,
    has_loops: bool,
    has_locals: bool,
}

/// One variant, ready to dispatch.
struct CompiledVariant {
    function: Function,
    wgsl: Arc<Wgsl>,
    program: Arc<ComputeProgram>,
    tables: Option<OwnedBlock>,
}

/// One for each buffer parameter.
type Each<T> = SmallVec<[T; 8]>;

/// The memory behind each buffer parameter.
pub(crate) fn regions<'a>(launch: &Launch<'a>) -> impl Iterator<Item = Result<Region<'a>>> {
    launch.buffers.iter().map(|binding| match *binding {
        Binding::Device(region) => Ok(region),
        Binding::Host { .. } => Err(error!(InvalidArgument, "a GPU cannot address host memory")),
    })
}

impl GpuKernel {
    pub fn new(gpu: Arc<Gpu>, kernel: Function) -> Result<Self> {
        let target = gpu.profile.target(&kernel);
        let variants = Variants::new(kernel, target)?;
        let tallies = schedule::tallies(variants.kernel(), &gpu.profile);
        let has_loops = schedule::has_loops(variants.kernel());
        let (time_varies, paces) = with_large_stack(|| {
            let kernel = variants.kernel();
            let time_varies =
                Uniformity::new(kernel, Sharing::Unrelated, |_| false).has_divergent_loop();
            (
                time_varies,
                Paces::new((!has_loops).then(|| kernel.body.size())),
            )
        })?;
        // On bad data, a loop that depends on it might never end.
        let exposure = if time_varies || variants.kernel().prints() {
            Exposure::Noticeable
        } else {
            Exposure::Hidden
        };
        Ok(Self {
            tallies,
            exposure,
            paces,
            has_small_code: schedule::is_light(variants.kernel()).into(),
            has_loops,
            has_locals: schedule::has_locals(variants.kernel()),
            variants,
            gpu,
        })
    }

    fn compile(
        &self,
        variant: Variant,
        flavour: Flavour,
        purpose: Purpose,
    ) -> Result<CompiledVariant> {
        let wgsl = Wgsl::generate_for(purpose, &variant, flavour, &self.gpu.profile)?;
        let mut checks = wgpu::ShaderRuntimeChecks::unchecked();
        checks.bounds_checks = wgsl.needs_clamping;
        // A division may come before its check, or be made by a point that lingers.
        checks.int_div_checks = true;
        let source = ProgramSource {
            name: &variant.function.name,
            module: wgsl::parse(&wgsl.text)?,
            entry_point: wgsl::ENTRY_POINT,
            bindings: wgsl
                .bindings
                .iter()
                .map(|binding| BindingPoint::storage(binding.number, binding.writable))
                .chain(wgsl.textures.iter().map(TextureBinding::point))
                .collect(),
            params_bytes: wgsl.params.bytes(),
            uniform: wgsl.uniform,
            checks: Some(checks),
        };
        // SAFETY: the IR checks each access that is not proved in range, and indices are clamped
        // where that is not enough. A kernel that never ends hangs, as its plain function does.
        let program = unsafe { self.gpu.program(source)? };
        if wgsl.binds(Resource::Accumulators) {
            self.gpu.settling_program()?;
        }
        let upload = |bytes: &[u8]| {
            let memory = self.gpu.zeroed(bytes.len())?;
            self.gpu
                .upload(memory.range(bytes.len()), bytes)
                .map(|()| memory)
        };
        let tables = (!wgsl.tables.is_empty())
            .then(|| upload(&wgsl.tables))
            .transpose()?;
        Ok(CompiledVariant {
            function: variant.function,
            wgsl: Arc::new(wgsl),
            program,
            tables,
        })
    }

    /// The code for a large launch with nothing unusual about it.
    fn typical(&self) -> Result<Arc<CompiledVariant>> {
        let flavour = Flavour {
            copied: self.tallies.iter().collect(),
            ..Flavour::default()
        };
        let purpose = self.purpose(usize::MAX);
        self.variants.typical(flavour.key(purpose), |variant| {
            self.compile(variant, flavour, purpose)
        })
    }

    fn purpose(&self, points: usize) -> Purpose {
        let is_small = if self.has_float_sums() {
            self.sums_singly(points)
        } else {
            points <= self.gpu.profile.small_launch && self.has_small_code.load(Relaxed)
        };
        if is_small {
            Purpose::SmallLaunch
        } else {
            Purpose::Launch
        }
    }

    /// Whether an invocation adds up the floats of one point, and not of several. That is all that
    /// their order depends on, besides the size of the launch and of a workgroup.
    fn sums_singly(&self, points: usize) -> bool {
        self.has_loops || points <= self.gpu.profile.small_launch
    }

    fn code(&self, launch: &Launch<'_>, flavour: Flavour) -> Result<Arc<CompiledVariant>> {
        let purpose = self.purpose(launch.domain.points());
        self.variants.get(launch, flavour.key(purpose), |variant| {
            self.compile(variant, flavour, purpose)
        })
    }

    fn buffers(&self) -> &[BufferParam] {
        &self.variants.kernel().buffers
    }

    /// Refuses a slice that no binding can hold.
    fn check_slices(&self, buffers: &[Stretch<'_>]) -> Result<()> {
        let limit = self.gpu.profile.binding_bytes();
        let alignment = self.gpu.profile.binding_alignment();
        for (param, buffer) in self
            .buffers()
            .iter()
            .zip(buffers)
            .filter(|(param, _)| !param.per_point)
        {
            let bytes = buffer.offset % alignment + buffer.bytes;
            if bytes > limit {
                let kernel = &self.variants.kernel().name;
                let name = &param.name;
                return Err(error!(
                    Unsupported,
                    "kernel `{kernel}`: the slice `{name}` needs a binding of {bytes} bytes, and \
                     this GPU's limit is {limit}; pass a shorter view, or make it a per-point \
                     parameter"
                ));
            }
        }
        Ok(())
    }
}

impl Executable for GpuKernel {
    fn prepare(&self) -> Result<()> {
        self.typical()
            .map(|_| self.has_small_code.store(false, Relaxed))
    }

    fn can_fault(&self) -> bool {
        self.variants.can_fault()
    }

    fn may_fault(&self, launch: Launch<'_>) -> bool {
        self.variants.may_fault(&launch)
    }

    fn grid_use(&self) -> GridUse {
        self.variants.grid_use()
    }

    fn has_float_sums(&self) -> bool {
        self.variants.has_float_sums()
    }

    fn sum_order(&self, points: usize) -> Option<SumOrder> {
        // Local arrays may make workgroups smaller, and a huge grid with rows runs in boxes.
        let is_usual = !self.has_locals && u32::try_from(points).is_ok();
        is_usual.then(|| SumOrder(self.sums_singly(points).into()))
    }

    fn stencil(&self, launch: Launch<'_>, size: [usize; 3]) -> Option<Arc<Stencil>> {
        self.variants.stencil(&launch, size)
    }

    fn overwrites(&self, buffer: usize) -> bool {
        self.variants.overwrites(buffer)
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        // A tile that is too large is refused before a variant is made for it.
        if self.variants.kernel().cooperative {
            schedule::cells(
                self.variants.kernel(),
                launch.domain.tile_size(),
                &self.gpu.profile,
            )?;
        }
        let textures = LaunchTextures::begin(&self.gpu, self.variants.kernel(), &launch)?;
        let buffers = regions(&launch)
            .enumerate()
            .map(|(at, region)| match textures.stretch(at) {
                Some(stretch) => Ok(stretch),
                None => self.gpu.stretch(region?),
            })
            .collect::<Result<Each<_>>>()?;
        self.check_slices(&buffers)?;
        let copied = self
            .tallies
            .iter()
            .filter(|tally| buffers[tally.buffer as usize].bytes <= MAX_COPIED_BYTES)
            .collect();
        let mut flavour = Flavour {
            copied,
            ..Flavour::of(launch.domain, self.buffers(), &buffers, &self.gpu.profile)
        };
        flavour.in_index_order |= self.has_float_sums() && has_divisible_rows(launch.domain);
        let code = self.code(&launch, flavour)?;
        let log_bytes = 4 * code.wgsl.log_words();
        let log = code
            .wgsl
            .binds(Resource::Log)
            .then(|| self.gpu.zeroed(log_bytes))
            .transpose()?;
        let accumulators = match code.wgsl.accumulators.words() {
            0 => None,
            words => Some(self.gpu.obtain(4 * words, Contents::Any)?),
        };

        let dispatcher = Dispatcher {
            kernel: self,
            code: &code,
            launch,
            buffers: &buffers,
            textures: &textures,
            aliased: flavour.aliased,
            log: log.as_ref(),
            accumulators: accumulators.as_ref(),
        };
        let mut pieces = Pieces::new();
        let outcome = dispatcher.queue_all(&mut pieces)?;
        textures
            .end()
            .map_err(|cause| cause.after_starting(format_args!("kernel `{}`", code.wgsl.name)))?;
        // A launch that prints is waited for, so that its lines come in order with the caller's
        // own.
        if let Some(log) = &log {
            let mut words = vec![0; code.wgsl.log_words()];
            self.gpu
                .download(
                    log.range(log_bytes),
                    bytemuck::cast_slice_mut(&mut words),
                    &[],
                )
                .map_err(|cause| {
                    error!(
                        Device,
                        "kernel `{}` ran, but what it printed cannot be read: {cause}",
                        code.wgsl.name
                    )
                })?;
            Records::new(&code.wgsl, launch.domain, &pieces).print(&words);
        }
        Ok(outcome)
    }

    fn listing(&self) -> Result<Listing> {
        let code = self.typical()?;
        Ok(Listing::new(
            code.function.to_string(),
            code.wgsl.text.clone(),
        ))
    }
}
