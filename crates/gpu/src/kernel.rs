//! An Ambidex kernel on a GPU: from a launch to its variant, bindings and dispatches.

use crate::{
    Flavour, Gpu, Wgsl,
    params::{self, Field, Quantity},
    records::Records,
    runtime::{Dispatch, Memory, Program, ProgramSource, Slot, Span, Window},
    schedule::{self, MAX_RUN_BYTES, Piece},
    wgsl::{self, Resource},
};
use ambidex_core::{
    Domain, Result, Variant, Variants,
    backend::{Binding, Executable, Launch, Listing, Outcome},
    error,
    ir::{BufferParam, Function},
};
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) struct Kernel {
    gpu: Arc<Gpu>,
    variants: Variants<Code>,
}

/// One variant, ready to dispatch.
struct Code {
    function: Function,
    wgsl: Arc<Wgsl>,
    program: Arc<Program>,
    tables: Option<Memory>,
}

type Spans<'a> = SmallVec<[Span<'a>; 8]>;

/// The memory behind each buffer parameter.
pub(crate) fn spans<'a>(gpu: &Gpu, launch: &Launch<'a>) -> Result<Spans<'a>> {
    let span = |binding: &Binding<'a>| match *binding {
        Binding::Device(region) => gpu.span(region),
        Binding::Host { .. } => Err(error!(InvalidArgument, "a GPU cannot address host memory")),
    };
    launch.buffers.iter().map(span).collect()
}

impl Kernel {
    pub fn new(gpu: Arc<Gpu>, kernel: Function) -> Result<Self> {
        let target = gpu.profile.target(&kernel);
        Ok(Self { variants: Variants::new(kernel, target)?, gpu })
    }

    fn compile(&self, variant: Variant, flavour: Flavour) -> Result<Code> {
        let wgsl = Wgsl::generate(&variant, flavour, &self.gpu.profile)?;
        if let Ok(dir) = std::env::var("T_DUMP") {
            _ = std::fs::write(format!("{dir}/{}.wgsl", variant.function.name), &wgsl.text);
        }
        let mut checks = wgpu::ShaderRuntimeChecks::unchecked();
        (checks.bounds_checks, checks.int_div_checks) = (wgsl.needs_clamping, true);
        let source = ProgramSource {
            name: &variant.function.name,
            module: wgsl::parse(&wgsl.text)?,
            entry_point: wgsl::ENTRY_POINT,
            slots: wgsl.bindings.iter().map(|binding| Slot::storage(binding.number, binding.writable)).collect(),
            params_bytes: wgsl.params.bytes(),
            uniform: wgsl.uniform,
            checks: Some(checks),
        };
        // SAFETY: the IR checks each access that is not proved in range, and indices are clamped where
        // that is not enough. A kernel that never ends hangs, as its plain function does.
        let program = unsafe { self.gpu.program(source)? };
        let upload = |bytes: &[u8]| {
            let memory = self.gpu.zeroed(bytes.len())?;
            self.gpu.upload(memory.span(bytes.len()), bytes).map(|()| memory)
        };
        let tables = (!wgsl.tables.is_empty()).then(|| upload(&wgsl.tables)).transpose()?;
        Ok(Code { function: variant.function, wgsl: Arc::new(wgsl), program, tables })
    }

    fn typical(&self) -> Result<Arc<Code>> {
        self.variants.typical(Flavour::default().key(), |variant| self.compile(variant, Flavour::default()))
    }

    fn buffers(&self) -> &[BufferParam] {
        &self.variants.kernel().buffers
    }

    fn flavour(&self, domain: &Domain, spans: &[Span<'_>]) -> Flavour {
        // Points that run in index order get their coordinates by 32-bit division.
        let (indices, has_rows) = (domain.indices(), domain.rank > 1);
        let divisible = indices.end <= u32::MAX as usize;
        let short_rows = has_rows && divisible && domain.size[0] < 64 && indices.len() >= 1 << 16;
        let mut flavour = Flavour { ragged: has_rows && !divisible, short_rows, ..Flavour::default() };
        for (param, span) in self.buffers().iter().zip(spans) {
            let block = &span.memory.block;
            let has_vectors = span.end().next_multiple_of(16) <= block.capacity;
            flavour.offsets |= span.offset > 0 || !has_vectors || block.capacity > self.gpu.profile.binding_bytes();
            if param.per_point && 4 * param.element_size as usize <= MAX_RUN_BYTES {
                let runs = span.bytes.next_multiple_of(4 * param.element_size as usize);
                flavour.ragged |= !span.offset.is_multiple_of(16) || span.offset + runs > block.capacity;
            }
            let same = spans.iter().filter(|other| other.memory.block.buffer == block.buffer);
            flavour.aliased |= param.writable && same.count() > 1;
        }
        flavour
    }

    /// The most points whose elements fit in a binding. Other buffers have to fit whole.
    fn max_slots(&self, spans: &[Span<'_>]) -> Result<usize> {
        let (limit, alignment) = (self.gpu.profile.binding_bytes(), self.gpu.profile.binding_alignment());
        let mut slots = usize::MAX;
        for (param, span) in self.buffers().iter().zip(spans).filter(|(_, span)| span.memory.block.capacity > limit) {
            if param.per_point {
                slots = slots.min(limit.saturating_sub(alignment + MAX_RUN_BYTES) / param.element_size as usize);
            } else if span.offset % alignment + span.bytes > limit {
                let (kernel, name, bytes) =
                    (&self.variants.kernel().name, &param.name, span.offset % alignment + span.bytes);
                return Err(error!(
                    Unsupported,
                    "kernel `{kernel}`: the slice `{name}` needs a binding of {bytes} bytes, and this GPU's limit is {limit}; \
                     pass a shorter view, or make it a per-point parameter"
                ));
            }
        }
        Ok(slots)
    }

    fn dispatch(
        &self,
        code: &Code,
        launch: &Launch<'_>,
        spans: &[Span<'_>],
        log: Option<&Memory>,
        number: usize,
        piece: &Piece,
    ) -> Result<Dispatch> {
        let (mut lens, mut bases, mut buffers) =
            (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 8]>::new(), SmallVec::<[_; 8]>::new());
        for (param, span) in self.buffers().iter().zip(spans) {
            let size = param.element_size as usize;
            let used =
                if param.per_point { span.part(piece.slots.start * size, piece.slots.len() * size) } else { *span };
            let window = self.gpu.window(used);
            lens.push(span.bytes / size);
            bases.push(span.offset as i64 - window.offset as i64);
            buffers.push(window);
        }
        let windows = code.wgsl.bindings.iter().filter_map(|binding| match binding.resource {
            Resource::Buffer(buffer) => Some(buffers[buffer as usize]),
            Resource::Tables => code.tables.as_ref().map(|tables| self.gpu.window(tables.span(0))),
            Resource::Status => Some(Window::whole(&self.gpu.status)),
            Resource::Log => log.map(|log| Window::whole(&log.block)),
        });
        let bound = self.gpu.bind(&code.program, &windows.collect::<SmallVec<[_; 8]>>())?;
        let (tile, status) = (code.wgsl.schedule.tile, (number as u32) << 16);
        let source = params::Source {
            domain: launch.domain,
            tile,
            piece,
            args: launch.args,
            lens: &lens,
            bases: &bases,
            status,
        };
        let status_word = code.wgsl.params.word_of(Field { quantity: Quantity::Status, high: false });
        Ok(Dispatch { bound, params: code.wgsl.params.encode(&source), status_word, groups: piece.groups })
    }
}

impl Executable for Kernel {
    fn prepare(&self) -> Result<()> {
        self.typical().map(drop)
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        if self.variants.kernel().cooperative {
            schedule::cells(self.variants.kernel(), launch.domain.tile_size(), &self.gpu.profile)?;
        }
        let spans = spans(&self.gpu, &launch)?;
        let max_slots = self.max_slots(&spans)?;
        let flavour = self.flavour(launch.domain, &spans);
        let code = self.variants.get(&launch, flavour.key(), |variant| self.compile(variant, flavour))?;
        let pieces = code.wgsl.schedule.pieces(launch.domain, max_slots, &self.gpu.profile)?;
        let log_bytes = 4 * code.wgsl.log_words();
        let log = code.wgsl.binds(Resource::Log).then(|| self.gpu.zeroed(log_bytes)).transpose()?;

        let mut dispatches = SmallVec::<[Dispatch; 1]>::new();
        for (number, piece) in pieces.iter().enumerate() {
            dispatches.push(self.dispatch(&code, &launch, &spans, log.as_ref(), number, piece)?);
        }
        let records = || Records::new(&code.wgsl, launch.domain, &pieces);
        let faults = code.wgsl.binds(Resource::Status).then(records);
        let outcome = self.gpu.launch(dispatches, launch.after, faults, spans.iter().any(Span::is_shared))?;
        // A launch that prints is waited for, so that its lines come in order with the caller's own.
        if let Some(log) = &log {
            let mut words = vec![0; code.wgsl.log_words()];
            self.gpu.download(log.span(log_bytes), bytemuck::cast_slice_mut(&mut words))?;
            records().print(&words);
        }
        Ok(outcome)
    }

    fn listing(&self) -> Result<Listing> {
        let code = self.typical()?;
        Ok(Listing::new(code.function.to_string(), code.wgsl.text.clone()))
    }
}
