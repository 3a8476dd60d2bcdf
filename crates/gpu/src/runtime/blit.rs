//! Fills and copies within the GPU. wgpu's own take only zeros, whole words and two different
//! buffers.

use super::{BlockRange, Contents, Gpu, Groups, batch::Command};
use ambidex_core::{Result, error};

/// How many words an invocation of `fill.wgsl` sets, and the most that its pattern has.
const WORDS_EACH: usize = 4;
const PATTERN_WORDS: usize = 4;
/// With more bytes than these, what wgpu's own commands save pays for ending a pass.
const MAX_CLEARED_IN_PASS: usize = 16 << 20;
const MAX_COPIED_IN_PASS: usize = 4 << 20;

impl Gpu {
    pub(super) fn repeat(&self, to: BlockRange<'_>, element: &[u8]) -> Result<()> {
        if to.is_whole_words() && element.iter().all(|&byte| byte == 0) {
            // wgpu clears only between passes, and a new pass costs as much as five dispatches.
            if to.bytes <= MAX_CLEARED_IN_PASS && self.queue.lock().batch.is_in_pass() {
                return self.fill_words(to, &[0]);
            }
            return self.record(
                Command::Clear {
                    buffer: to.buffer(),
                    offset: to.offset,
                    bytes: to.bytes,
                },
                to.is_shared(),
            );
        }
        // A period of whole words lets the shader move words.
        let pattern = element.repeat(4 >> element.len().trailing_zeros().min(2));
        if to.is_whole_words() && pattern.len() <= 4 * PATTERN_WORDS {
            return self.fill_words(to, &bytemuck::pod_collect_to_vec(&pattern));
        }
        let source = self.obtain(pattern.len(), Contents::Any)?;
        self.upload_words(source.range(pattern.len()), &pattern)?;
        self.blit(source.range(pattern.len()), to)
    }

    pub(crate) fn duplicate(&self, from: BlockRange<'_>, to: BlockRange<'_>) -> Result<()> {
        if !from.is_whole_words()
            || !to.is_whole_words()
            || from.memory.block.buffer == to.memory.block.buffer
            || to.bytes <= MAX_COPIED_IN_PASS && self.queue.lock().batch.is_in_pass()
        {
            return self.blit(from, to);
        }
        let copy = Command::Copy {
            from: from.buffer(),
            from_offset: from.offset,
            to: to.buffer(),
            to_offset: to.offset,
            bytes: to.bytes,
        };
        self.record(copy, from.is_shared() || to.is_shared())
    }

    /// The invocations in a workgroup of either shader.
    fn workgroup(&self) -> usize {
        self.profile.invocations().min(256) as usize
    }

    /// The most bytes that a binding reaches wherever they start, and the most that one dispatch
    /// sets.
    fn room_and_step(&self) -> [usize; 2] {
        let profile = &self.profile;
        let room = (profile.binding_bytes()).saturating_sub(profile.binding_alignment() + 4);
        let groups = profile.limits.max_compute_workgroups_per_dimension as usize;
        [room, room.min(4 * self.workgroup() * groups - 4) & !3]
    }

    /// The pattern travels with the dispatch.
    fn fill_words(&self, to: BlockRange<'_>, pattern: &[u32]) -> Result<()> {
        let invocations = self.workgroup();
        let program = self.fill.get_or_init(|| {
            let sizes =
                format!("const WORKGROUP = {invocations}u; const WORDS_EACH = {WORDS_EACH}u;");
            self.utility(
                "fill",
                1,
                &format!("{sizes}\n{}", include_str!("fill.wgsl")),
            )
        });
        let program = program.as_ref().map_err(Clone::clone)?;
        let [_, step] = self.room_and_step();
        for done in (0..to.bytes).step_by(step) {
            let to = to.part(done, step.min(to.bytes - done));
            let window = self.window(to);
            let count = to.bytes / 4;
            let mut params = [0; 8];
            params[..3].copy_from_slice(
                &[(to.offset - window.offset) / 4, count, pattern.len()].map(|word| word as u32),
            );
            let from_here = pattern.iter().cycle().skip(done / 4 % pattern.len());
            params[4..]
                .iter_mut()
                .zip(from_here)
                .for_each(|(param, &word)| *param = word);
            let groups = Groups::Count([count.div_ceil(WORDS_EACH * invocations) as u32, 1, 1]);
            let bound = self.bind(program, &[window])?;
            self.enqueue(to.is_shared(), |queue| {
                self.dispatch(queue, bound, &params, groups)
            })?;
        }
        Ok(())
    }

    /// Fills `to` with `from`, over and over.
    fn blit(&self, from: BlockRange<'_>, to: BlockRange<'_>) -> Result<()> {
        let invocations = self.workgroup();
        let program = self.blit.get_or_init(|| {
            self.utility(
                "blit",
                2,
                &format!(
                    "const WORKGROUP = {invocations}u;\n{}",
                    include_str!("blit.wgsl")
                ),
            )
        });
        let program = program.as_ref().map_err(Clone::clone)?;
        let [room, step] = self.room_and_step();
        let repeats = from.bytes < to.bytes;
        if repeats && from.bytes > room {
            let limit = self.profile.binding_bytes();
            return Err(error!(
                Unsupported,
                "the element does not fit in {limit} bytes, this GPU's limit for a binding"
            ));
        }
        for done in (0..to.bytes).step_by(step) {
            let to = to.part(done, step.min(to.bytes - done));
            let (from, phase) = if repeats {
                (from, done % from.bytes)
            } else {
                (from.part(done, to.bytes), 0)
            };
            let [source, destination] = [from, to].map(|range| self.window(range));
            let origin = from.offset - source.offset;
            let start = to.offset - destination.offset;
            let params =
                [origin, phase, from.bytes, start, to.bytes, 0, 0, 0].map(|word| word as u32);
            let groups = Groups::Count([
                (start % 4 + to.bytes).div_ceil(4 * invocations) as u32,
                1,
                1,
            ]);
            let bound = self.bind(program, &[source, destination])?;
            self.enqueue(from.is_shared() || to.is_shared(), |queue| {
                self.dispatch(queue, bound, &params, groups)
            })?;
        }
        Ok(())
    }
}
