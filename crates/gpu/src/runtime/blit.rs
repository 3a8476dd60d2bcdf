//! Fills and copies within the GPU. wgpu's own take only zeros, whole words and two different
//! buffers.

use super::{BlockRange, Contents, Gpu, Groups, batch::Command};
use ambidex_core::{Result, error};

impl Gpu {
    pub(super) fn repeat(&self, to: BlockRange<'_>, element: &[u8]) -> Result<()> {
        if to.is_whole_words() && element.iter().all(|&byte| byte == 0) {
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
        let pattern = element.repeat(if element.len().is_multiple_of(4) {
            1
        } else {
            4
        });
        let source = self.obtain(pattern.len(), Contents::Any)?;
        self.upload_words(source.range(pattern.len()), &pattern)?;
        self.blit(source.range(pattern.len()), to)
    }

    pub(crate) fn duplicate(&self, from: BlockRange<'_>, to: BlockRange<'_>) -> Result<()> {
        if !from.is_whole_words()
            || !to.is_whole_words()
            || from.memory.block.buffer == to.memory.block.buffer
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

    /// Fills `to` with `from`, over and over.
    fn blit(&self, from: BlockRange<'_>, to: BlockRange<'_>) -> Result<()> {
        let limits = &self.profile.limits;
        let invocations = self.profile.invocations().min(256) as usize;
        let program = self.blit.get_or_init(|| {
            self.utility(
                "blit",
                &format!(
                    "const WORKGROUP = {invocations}u;\n{}",
                    include_str!("blit.wgsl")
                ),
            )
        });
        let program = program.as_ref().map_err(Clone::clone)?;
        let room = self
            .profile
            .binding_bytes()
            .saturating_sub(self.profile.binding_alignment() + 4);
        let step = room
            .min(4 * invocations * limits.max_compute_workgroups_per_dimension as usize - 4)
            & !3;
        let repeats = from.bytes < to.bytes;
        if step == 0 || (repeats && from.bytes > room) {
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
