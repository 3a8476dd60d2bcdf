//! An Ambidex kernel on a GPU: from a launch to its variant, bindings and dispatches.

use crate::{
    Flavour, Gpu, Wgsl,
    params::{self, Field, Quantity},
    pieces::{Fit, Piece, Pieces, Portion},
    records::Records,
    runtime::{
        Command, Contents, Cost, Dispatch, Exposure, Memory, Paces, Program, ProgramSource, Slot,
        Stretch, Window,
    },
    schedule::{self, MAX_RUN_BYTES, MAX_TALLY_LEN, Purpose},
    wgsl::{self, Resource},
};
use ambidex_core::{
    Result, Variant, Variants,
    analysis::{Sharing, Tally, Uniformity},
    backend::{Binding, Executable, Launch, Listing, Outcome, Region},
    error,
    ir::{BufferParam, Function, Stmt},
    with_large_stack,
};
use smallvec::SmallVec;
use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

pub(crate) struct Kernel {
    gpu: Arc<Gpu>,
    variants: Variants<Code>,
    tallies: Vec<Tally>,
    exposure: Exposure,
    paces: Paces,
    /// Whether small launches get code of their own. They do not if it would be the same, or after
    /// `prepare`.
    has_small_code: AtomicBool,
}

/// One variant, ready to dispatch.
struct Code {
    function: Function,
    wgsl: Arc<Wgsl>,
    program: Arc<Program>,
    tables: Option<Memory>,
}

type Each<T> = SmallVec<[T; 8]>;

/// A piece that crosses from one of a buffer's segments to the next runs on a copy of about this
/// size.
const SEAM_BYTES: usize = 256 << 10;

/// The memory behind each buffer parameter.
pub(crate) fn regions<'a>(launch: &Launch<'a>) -> impl Iterator<Item = Result<Region<'a>>> {
    launch.buffers.iter().map(|binding| match *binding {
        Binding::Device(region) => Ok(region),
        Binding::Host { .. } => Err(error!(InvalidArgument, "a GPU cannot address host memory")),
    })
}

/// What a piece with these slots touches of a buffer.
fn touched<'a>(param: &BufferParam, buffer: &Stretch<'a>, slots: &Range<usize>) -> Stretch<'a> {
    let size = param.element_size as usize;
    if param.per_point {
        buffer.part(slots.start * size, slots.len() * size)
    } else {
        *buffer
    }
}

impl Kernel {
    pub fn new(gpu: Arc<Gpu>, kernel: Function) -> Result<Self> {
        let target = gpu.profile.target(&kernel);
        let variants = Variants::new(kernel, target)?;
        let tallies = schedule::tallies(variants.kernel(), &gpu.profile);
        let (time_varies, paces) = with_large_stack(|| {
            let kernel = variants.kernel();
            let loops = kernel.any(|stmt| matches!(stmt, Stmt::Loop { .. }));
            let time_varies =
                Uniformity::new(kernel, Sharing::Unrelated, |_| false).has_divergent_loop();
            (
                time_varies,
                Paces::new((!loops).then(|| kernel.body.size())),
            )
        })?;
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
            variants,
            gpu,
        })
    }

    fn compile(&self, variant: Variant, flavour: Flavour, purpose: Purpose) -> Result<Code> {
        let wgsl = Wgsl::generate_for(purpose, &variant, flavour, &self.gpu.profile)?;
        let mut checks = wgpu::ShaderRuntimeChecks::unchecked();
        (checks.bounds_checks, checks.int_div_checks) = (wgsl.needs_clamping, true);
        let source = ProgramSource {
            name: &variant.function.name,
            module: wgsl::parse(&wgsl.text)?,
            entry_point: wgsl::ENTRY_POINT,
            slots: wgsl
                .bindings
                .iter()
                .map(|binding| Slot::storage(binding.number, binding.writable))
                .collect(),
            params_bytes: wgsl.params.bytes(),
            uniform: wgsl.uniform,
            checks: Some(checks),
        };
        // SAFETY: the IR checks each access that is not proved in range, and indices are clamped
        // where that is not enough. A kernel that never ends hangs, as its plain function does.
        let program = unsafe { self.gpu.program(source)? };
        let upload = |bytes: &[u8]| {
            let memory = self.gpu.zeroed(bytes.len())?;
            self.gpu
                .upload(memory.span(bytes.len()), bytes)
                .map(|()| memory)
        };
        let tables = (!wgsl.tables.is_empty())
            .then(|| upload(&wgsl.tables))
            .transpose()?;
        Ok(Code {
            function: variant.function,
            wgsl: Arc::new(wgsl),
            program,
            tables,
        })
    }

    fn typical(&self) -> Result<Arc<Code>> {
        let (flavour, purpose) = (
            Flavour {
                copied: self.tallies.iter().collect(),
                ..Flavour::default()
            },
            Purpose::Launch,
        );
        self.variants.typical(flavour.key(purpose), |variant| {
            self.compile(variant, flavour, purpose)
        })
    }

    fn code(&self, launch: &Launch<'_>, flavour: Flavour) -> Result<Arc<Code>> {
        let small = launch.domain.points() <= self.gpu.profile.small_launch
            && self.has_small_code.load(Relaxed);
        let purpose = if small {
            Purpose::SmallLaunch
        } else {
            Purpose::Launch
        };
        self.variants.get(launch, flavour.key(purpose), |variant| {
            self.compile(variant, flavour, purpose)
        })
    }

    fn buffers(&self) -> &[BufferParam] {
        &self.variants.kernel().buffers
    }

    /// Refuses a slice that no binding can hold.
    fn check_slices(&self, buffers: &[Stretch<'_>]) -> Result<()> {
        let (limit, alignment) = (
            self.gpu.profile.binding_bytes(),
            self.gpu.profile.binding_alignment(),
        );
        for (param, buffer) in self
            .buffers()
            .iter()
            .zip(buffers)
            .filter(|(param, _)| !param.per_point)
        {
            let bytes = buffer.offset % alignment + buffer.bytes;
            if bytes > limit {
                let (kernel, name) = (&self.variants.kernel().name, &param.name);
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

    /// Whether one dispatch can reach these slots of each per-point buffer.
    fn fit(&self, buffers: &[Stretch<'_>], slots: &Range<usize>) -> Fit {
        let limit = self.gpu.profile.binding_bytes();
        let room = limit.saturating_sub(self.gpu.profile.binding_alignment() + MAX_RUN_BYTES);
        let fit = |(param, buffer): (&BufferParam, &Stretch<'_>)| {
            let touched = touched(param, buffer, slots);
            match touched.as_span() {
                _ if !param.per_point => Fit::Well,
                Some(span) if span.bytes <= room || span.memory.block.capacity <= limit => {
                    Fit::Well
                }
                None if touched.bytes <= SEAM_BYTES.min(room) => Fit::Well,
                None if touched.bytes <= room => Fit::Badly,
                _ => Fit::Not,
            }
        };
        self.buffers()
            .iter()
            .zip(buffers)
            .map(fit)
            .min()
            .unwrap_or(Fit::Well)
    }

    /// Copies bytes that lie in several segments to one buffer, at the same offset within a vector.
    fn join(
        &self,
        param: &BufferParam,
        touched: Stretch<'_>,
        aliased: bool,
        copies: &mut [Vec<Command>; 2],
    ) -> Result<Memory> {
        if aliased && param.writable && !(touched.offset | touched.bytes).is_multiple_of(4) {
            let (name, limit) = (&param.name, self.gpu.profile.limits.max_buffer_size);
            return Err(error!(
                Unsupported,
                "`{name}` is one of two views of a buffer of over {limit} bytes, this GPU's \
                 limit, so it must be whole words"
            ));
        }
        let joined = self.gpu.zeroed(touched.offset % 16 + touched.bytes)?;
        for (done, span) in touched.spans() {
            let (offset, bytes) = (
                span.offset & !3,
                (span.offset % 4 + span.bytes).next_multiple_of(4),
            );
            let places = [
                (span.buffer(), offset),
                (
                    joined.block.buffer.clone(),
                    (touched.offset % 16 + done) & !3,
                ),
            ];
            let copy = |[(from, from_offset), (to, to_offset)]: [_; 2]| Command::Copy {
                from,
                from_offset,
                to,
                to_offset,
                bytes,
            };
            copies[1].extend(
                param
                    .writable
                    .then(|| copy([places[1].clone(), places[0].clone()])),
            );
            copies[0].push(copy(places));
        }
        Ok(joined)
    }

    /// `joined` takes the copies that the dispatch uses, which must outlive its queueing.
    fn dispatch(
        &self,
        plan: &Plan<'_>,
        number: usize,
        piece: &Piece,
        joined: &mut Vec<Memory>,
    ) -> Result<Dispatch> {
        let Plan {
            code,
            launch,
            buffers,
            aliased,
            log,
            locals,
        } = *plan;
        let params = || {
            self.buffers()
                .iter()
                .zip(buffers)
                .map(|(param, buffer)| (param, buffer, touched(param, buffer, &piece.slots)))
        };
        let (mut copies, earlier) = (<[Vec<Command>; 2]>::default(), joined.len());
        for (param, _, touched) in params().filter(|(.., touched)| touched.as_span().is_none()) {
            joined.push(self.join(param, touched, aliased, &mut copies)?);
        }
        let mut joined = joined[earlier..].iter();
        let (mut lens, mut bases, mut windows) = (Each::new(), Each::new(), Each::new());
        for (param, buffer, touched) in params() {
            let span = touched.as_span().unwrap_or_else(|| {
                joined
                    .next()
                    .expect("each was joined above")
                    .span(0)
                    .part(touched.offset % 16, touched.bytes)
            });
            let window = self.gpu.window(span);
            lens.push(buffer.bytes / param.element_size as usize);
            bases.push(
                (span.offset - window.offset) as i64 - (touched.offset - buffer.offset) as i64,
            );
            windows.push(window);
        }
        let windows = code
            .wgsl
            .bindings
            .iter()
            .filter_map(|binding| match binding.resource {
                Resource::Buffer(buffer) => Some(windows[buffer as usize]),
                Resource::Tables => code
                    .tables
                    .as_ref()
                    .map(|tables| self.gpu.window(tables.span(0))),
                Resource::Status => Some(Window::whole(&self.gpu.status)),
                Resource::Locals => locals.map(|locals| self.gpu.window(locals.span(0))),
                Resource::Log => log.map(|log| Window::whole(&log.block)),
            });
        let bound = self
            .gpu
            .bind(&code.program, &windows.collect::<Each<_>>())?;
        let (domain, tile, status) = (
            launch.domain,
            code.wgsl.schedule.tile,
            (number as u32) << 16,
        );
        let source = params::Source {
            domain,
            tile,
            piece,
            args: launch.args,
            lens: &lens,
            bases: &bases,
            status,
        };
        let status_word = code.wgsl.params.word_of(Field {
            quantity: Quantity::Status,
            high: false,
        });
        Ok(Dispatch {
            bound,
            params: code.wgsl.params.encode(&source),
            status_word,
            groups: piece.groups,
            copies,
        })
    }

    /// Queues the whole launch. One that may be long goes in portions, and all but the last are
    /// waited for.
    fn queue_all(&self, plan: &Plan<'_>, pieces: &mut Pieces) -> Result<Option<Outcome>> {
        let (schedule, domain) = (&plan.code.wgsl.schedule, plan.launch.domain);
        let (whole, clock) = (schedule.whole(domain), &self.gpu.clock);
        if let Some(cost) = self.paces.negligible(whole.points()) {
            return self.queue(plan, whole, cost, pieces);
        }
        let pace = self.paces.of(self.variants.magnitudes(&plan.launch), clock);
        if whole.points() <= pace.allowance(clock) {
            return self.queue(plan, whole, pace.cost(whole.points()), pieces);
        }
        // A launch that is past a limit is refused before any of it runs.
        schedule.cut(
            domain,
            whole,
            |slots| self.fit(plan.buffers, slots),
            &self.gpu.profile,
            &mut Pieces::new(),
        )?;
        let mut left = vec![whole];
        while let Some(portion) = schedule.take(domain, &mut left, pace.allowance(clock)) {
            let has_begun = !pieces.is_empty();
            let outcome = self
                .queue(plan, portion, pace.to_measure(portion.points()), pieces)
                .map_err(|error| {
                    if has_begun {
                        error.after_starting(format_args!("kernel `{}`", plan.code.wgsl.name))
                    } else {
                        error
                    }
                })?;
            if left.is_empty() {
                return Ok(outcome);
            }
            self.gpu.finish()?;
            if outcome
                .as_ref()
                .is_some_and(|outcome| matches!(outcome.result.get(), Some(Err(_))))
            {
                return Ok(outcome);
            }
        }
        unreachable!("a launch has points")
    }

    /// Queues one portion, and adds its dispatches to the launch's `pieces`.
    fn queue(
        &self,
        plan: &Plan<'_>,
        portion: Portion,
        cost: Cost,
        pieces: &mut Pieces,
    ) -> Result<Option<Outcome>> {
        let Plan {
            code,
            launch,
            buffers,
            ..
        } = *plan;
        let earlier = pieces.len();
        code.wgsl.schedule.cut(
            launch.domain,
            portion,
            |slots| self.fit(buffers, slots),
            &self.gpu.profile,
            pieces,
        )?;
        let locals_bytes = code.wgsl.schedule.locals.buffer_bytes(&pieces[earlier..]);
        let locals = locals_bytes
            .map(|bytes| self.gpu.obtain(bytes, Contents::Any))
            .transpose()?;
        let plan = &Plan {
            locals: locals.as_ref(),
            ..*plan
        };
        let (mut dispatches, mut joined) = (SmallVec::<[Dispatch; 1]>::new(), Vec::new());
        for (number, piece) in pieces.iter().enumerate().skip(earlier) {
            dispatches.push(self.dispatch(plan, number, piece, &mut joined)?);
        }
        let records = code
            .wgsl
            .binds(Resource::Status)
            .then(|| Records::new(&code.wgsl, launch.domain, pieces));
        let exposure = if buffers.iter().any(|it| it.first().is_shared()) {
            Exposure::Shared
        } else {
            self.exposure
        };
        self.gpu
            .launch(dispatches, launch.after, records, exposure, cost)
    }
}

/// What the dispatches of one launch have in common.
#[derive(Clone, Copy)]
struct Plan<'a> {
    code: &'a Code,
    launch: Launch<'a>,
    buffers: &'a [Stretch<'a>],
    aliased: bool,
    log: Option<&'a Memory>,
    /// Each portion has its own.
    locals: Option<&'a Memory>,
}

impl Executable for Kernel {
    fn prepare(&self) -> Result<()> {
        self.typical()
            .map(|_| self.has_small_code.store(false, Relaxed))
    }

    fn can_fault(&self) -> bool {
        self.variants.can_fault()
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        if self.variants.kernel().cooperative {
            schedule::cells(
                self.variants.kernel(),
                launch.domain.tile_size(),
                &self.gpu.profile,
            )?;
        }
        let buffers = regions(&launch)
            .map(|region| self.gpu.stretch(region?))
            .collect::<Result<Each<_>>>()?;
        self.check_slices(&buffers)?;
        let copied = self
            .tallies
            .iter()
            .filter(|tally| buffers[tally.buffer as usize].bytes <= 4 * MAX_TALLY_LEN)
            .collect();
        let flavour = Flavour {
            copied,
            ..Flavour::of(launch.domain, self.buffers(), &buffers, &self.gpu.profile)
        };
        let code = self.code(&launch, flavour)?;
        let log_bytes = 4 * code.wgsl.log_words();
        let log = code
            .wgsl
            .binds(Resource::Log)
            .then(|| self.gpu.zeroed(log_bytes))
            .transpose()?;

        let plan = Plan {
            code: &code,
            launch,
            buffers: &buffers,
            aliased: flavour.aliased,
            log: log.as_ref(),
            locals: None,
        };
        let mut pieces = Pieces::new();
        let outcome = self.queue_all(&plan, &mut pieces)?;
        // A launch that prints is waited for, so that its lines come in order with the caller's
        // own.
        if let Some(log) = &log {
            let mut words = vec![0; code.wgsl.log_words()];
            self.gpu
                .download(
                    log.span(log_bytes),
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
