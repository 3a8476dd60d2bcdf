//! From a launch to its dispatches: portions by time, pieces by limits, and the bindings of each.

use super::{CompiledVariant, Each, LaunchTextures};
use crate::{
    Gpu,
    exact::{ExactSums, Settling},
    params::{self, ParamField, Quantity},
    pieces::{BindingFit, Piece, Pieces, Portion},
    records::Records,
    runtime::{
        Bindable, BindingWindow, BlockRange, Command, Contents, Cost, Dispatch, Exposure,
        OwnedBlock, Seams, Stretch,
    },
    schedule::MAX_RUN_BYTES,
    wgsl::Resource,
};
use ambidex_core::{
    Result,
    backend::{Launch, Outcome},
    error,
    ir::BufferParam,
};
use smallvec::SmallVec;
use std::{iter::zip, ops::Range};

/// A piece that crosses from one of a buffer's segments to the next runs on a copy of about this
/// size.
const SEAM_BYTES: usize = 256 << 10;

/// What the dispatches of one launch have in common.
pub(super) struct Dispatcher<'a> {
    pub kernel: &'a super::GpuKernel,
    pub code: &'a CompiledVariant,
    pub launch: Launch<'a>,
    /// One for each buffer parameter.
    pub buffers: &'a [Stretch<'a>],
    pub textures: &'a LaunchTextures<'a>,
    pub aliased: bool,
    pub log: Option<&'a OwnedBlock>,
    pub accumulators: Option<&'a OwnedBlock>,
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

/// Where `Dispatcher::join` has put these bytes.
fn in_copy<'a>(touched: Stretch<'_>, copy: &'a OwnedBlock) -> BlockRange<'a> {
    BlockRange {
        memory: copy,
        offset: touched.offset % 16,
        bytes: touched.bytes,
    }
}

impl Dispatcher<'_> {
    fn gpu(&self) -> &Gpu {
        &self.kernel.gpu
    }

    /// Queues the whole launch. One that may be long goes in portions, and all but the last are
    /// waited for.
    pub fn queue_all(&self, pieces: &mut Pieces) -> Result<Option<Outcome>> {
        let schedule = &self.code.wgsl.schedule;
        let domain = self.launch.domain;
        let whole = schedule.whole(domain);
        let paces = &self.kernel.paces;
        if let Some(cost) = paces.negligible(whole.points()) {
            return self.queue(whole, cost, true, pieces);
        }
        let clock = &self.gpu().clock;
        let pace = paces.of(self.kernel.variants.magnitudes(&self.launch), clock);
        if whole.points() <= pace.allowance(clock) {
            return self.queue(whole, pace.cost(whole.points()), true, pieces);
        }

        // A launch that is past a limit is refused before any of it runs.
        self.cut(whole, &mut Pieces::new())?;
        let mut left = vec![whole];
        while let Some(portion) = schedule.take(domain, &mut left, pace.allowance(clock)) {
            let has_begun = !pieces.is_empty();
            let cost = pace.to_measure(portion.points());
            let outcome = match self.queue(portion, cost, left.is_empty(), pieces) {
                // The outputs are partly written, so the caller has to poison them.
                Err(error) if has_begun => {
                    let name = &self.code.wgsl.name;
                    return Err(error.after_starting(format_args!("kernel `{name}`")));
                }
                queued => queued?,
            };
            if left.is_empty() {
                return Ok(outcome);
            }
            // This portion's time decides the size of the next, and its fault ends the launch.
            self.gpu().finish()?;
            if let Some(Err(_)) = outcome.as_ref().and_then(|it| it.result.get()) {
                return Ok(outcome);
            }
        }
        unreachable!("a launch has points")
    }

    /// Queues one portion, and adds its dispatches to the launch's `pieces`.
    fn queue(
        &self,
        portion: Portion,
        cost: Cost,
        is_last: bool,
        pieces: &mut Pieces,
    ) -> Result<Option<Outcome>> {
        let gpu = self.gpu();
        let wgsl = &self.code.wgsl;
        let earlier = pieces.len();
        self.cut(portion, pieces)?;

        // These two return to the pool only once the dispatches that use them are queued.
        let locals = match wgsl.schedule.locals.buffer_bytes(&pieces[earlier..]) {
            Some(bytes) => Some(gpu.obtain(bytes, Contents::Any)?),
            None => None,
        };
        let mut joined = Vec::new();
        let mut dispatches = SmallVec::<[Dispatch; 1]>::new();
        let exact = &wgsl.accumulators.0;
        for sums in exact.iter().filter(|_| earlier == 0) {
            dispatches.push(self.settle(sums, |_| Settling::Clear, &mut joined)?);
        }
        for (number, piece) in pieces.iter().enumerate().skip(earlier) {
            dispatches.push(self.dispatch(number, piece, locals.as_ref(), &mut joined)?);
        }
        for sums in exact.iter().filter(|_| is_last) {
            dispatches.push(self.settle(sums, |start| Settling::AddIn { start }, &mut joined)?);
        }

        let may_fault = wgsl.binds(Resource::Status);
        let records = may_fault.then(|| Records::new(wgsl, self.launch.domain, pieces));
        let is_shared = self.buffers.iter().any(|it| it.first().is_shared());
        let exposure = if is_shared || self.textures.any_is_shared() {
            Exposure::Shared
        } else {
            self.kernel.exposure
        };
        gpu.launch(dispatches, self.launch.after, records, exposure, cost)
    }

    fn cut(&self, portion: Portion, pieces: &mut Pieces) -> Result<()> {
        let schedule = &self.code.wgsl.schedule;
        let fit = |slots: &Range<usize>| self.fit(slots);
        schedule.cut(
            self.launch.domain,
            portion,
            fit,
            &self.gpu().profile,
            pieces,
        )
    }

    /// Whether one dispatch can reach these slots of each per-point buffer.
    fn fit(&self, slots: &Range<usize>) -> BindingFit {
        let profile = &self.gpu().profile;
        let limit = profile.binding_bytes();
        // A binding starts a little before the first element, and the last run may reach further.
        let room = limit.saturating_sub(profile.binding_alignment() + MAX_RUN_BYTES);
        let fit = |touched: Stretch<'_>| match touched.as_range() {
            Some(range) if range.bytes <= room || range.memory.block.capacity <= limit => {
                BindingFit::Well
            }
            None if touched.bytes <= SEAM_BYTES.min(room) => BindingFit::Well,
            None if touched.bytes <= room => BindingFit::Badly,
            _ => BindingFit::Not,
        };
        zip(self.kernel.buffers(), self.buffers)
            .filter(|(param, _)| param.per_point)
            .map(|(param, buffer)| fit(touched(param, buffer, slots)))
            .min()
            .unwrap_or(BindingFit::Well)
    }

    /// `joined` takes the copies that the dispatch uses.
    fn dispatch(
        &self,
        number: usize,
        piece: &Piece,
        locals: Option<&OwnedBlock>,
        joined: &mut Vec<OwnedBlock>,
    ) -> Result<Dispatch> {
        let gpu = self.gpu();
        let wgsl = &self.code.wgsl;
        let arguments = || zip(self.kernel.buffers(), self.buffers);

        let mut seams = Seams::default();
        let earlier = joined.len();
        for (param, buffer) in arguments() {
            let touched = touched(param, buffer, &piece.slots);
            if touched.as_range().is_none() {
                joined.push(self.join(param, touched, &mut seams)?);
            }
        }

        let mut joined = joined[earlier..].iter();
        let mut lens = Each::new();
        let mut bases = Each::new();
        let mut buffer_windows = Each::new();
        for (param, buffer) in arguments() {
            let touched = touched(param, buffer, &piece.slots);
            let copy = || in_copy(touched, joined.next().expect("each was joined above"));
            let range = touched.as_range().unwrap_or_else(copy);
            let window = gpu.window(range);
            // The view's first element may lie before the window, if the piece begins far into it.
            let into_window = (range.offset - window.offset) as i64;
            let into_view = (touched.offset - buffer.offset) as i64;
            bases.push(into_window - into_view);
            lens.push(buffer.bytes / param.element_size as usize);
            buffer_windows.push(window);
        }

        let window_of = |resource| match resource {
            Resource::Buffer(buffer) => Some(buffer_windows[buffer as usize]),
            Resource::Tables => self.code.tables.as_ref().map(|it| gpu.window(it.range(0))),
            Resource::Status => Some(BindingWindow::whole(&gpu.status)),
            Resource::Locals => locals.map(|locals| gpu.window(locals.range(0))),
            Resource::Accumulators => self.accumulators.map(|it| BindingWindow::whole(&it.block)),
            Resource::Log => self.log.map(|log| BindingWindow::whole(&log.block)),
        };
        let windows = wgsl.bindings.iter().filter_map(|it| window_of(it.resource));
        let textures = wgsl.textures.iter().map(|it| self.textures.bindable(it));
        let fillings: Each<_> = windows.map(Bindable::Buffer).chain(textures).collect();
        let bound = gpu.bind(&self.code.program, &fillings)?;

        let params = wgsl.params.encode(&params::ParamValues {
            domain: self.launch.domain,
            tile: wgsl.schedule.tile,
            piece,
            args: self.launch.args,
            lens: &lens,
            bases: &bases,
            // The queue adds the status slot, which it knows only under its lock.
            status: (number as u32) << 16,
        });
        let status_word = wgsl.params.word_of(ParamField {
            quantity: Quantity::Status,
            high: false,
        });
        Ok(Dispatch {
            bound,
            params,
            status_word,
            groups: piece.groups,
            seams,
        })
    }

    /// A dispatch on the accumulators of one tally. `settling` is told the byte of its binding at
    /// which the tally starts.
    fn settle(
        &self,
        sums: &ExactSums,
        settling: fn(usize) -> Settling,
        joined: &mut Vec<OwnedBlock>,
    ) -> Result<Dispatch> {
        let gpu = self.gpu();
        let number = sums.tally.buffer as usize;
        let buffer = self.buffers[number];
        let mut seams = Seams::default();
        let range = match buffer.as_range() {
            Some(range) => range,
            None => {
                joined.push(self.join(&self.kernel.buffers()[number], buffer, &mut seams)?);
                in_copy(buffer, joined.last().expect("it was just pushed"))
            }
        };
        let window = gpu.window(range);
        let accumulators = self.accumulators.expect("the kernel has exact sums");
        let windows = [BindingWindow::whole(&accumulators.block), window];
        Ok(Dispatch {
            bound: gpu.bind(&gpu.settling_program()?, &windows)?,
            params: sums.params(settling(range.offset - window.offset))[..].into(),
            status_word: None,
            groups: [sums.count as u32, 1, 1],
            seams,
        })
    }

    /// Copies bytes that lie in several segments to one buffer, at the same offset within a vector.
    fn join(
        &self,
        param: &BufferParam,
        touched: Stretch<'_>,
        seams: &mut Seams,
    ) -> Result<OwnedBlock> {
        // Copies move whole words, and so would undo what the other view writes to a word of both.
        if self.aliased && param.writable && !(touched.offset | touched.bytes).is_multiple_of(4) {
            let name = &param.name;
            let limit = self.gpu().profile.limits.max_buffer_size;
            return Err(error!(
                Unsupported,
                "`{name}` is one of two views of a buffer of over {limit} bytes, this GPU's \
                 limit, so it must be whole words"
            ));
        }
        let start = touched.offset % 16;
        let joined = self.gpu().zeroed(start + touched.bytes)?;
        for (done, range) in touched.ranges() {
            let in_segment = range.offset & !3;
            let in_copy = (start + done) & !3;
            let bytes = (range.offset % 4 + range.bytes).next_multiple_of(4);
            seams.before.push(Command::Copy {
                from: range.buffer(),
                from_offset: in_segment,
                to: joined.block.buffer.clone(),
                to_offset: in_copy,
                bytes,
            });
            if param.writable {
                seams.after.push(Command::Copy {
                    from: joined.block.buffer.clone(),
                    from_offset: in_copy,
                    to: range.buffer(),
                    to_offset: in_segment,
                    bytes,
                });
            }
        }
        Ok(joined)
    }
}
