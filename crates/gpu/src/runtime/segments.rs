//! Allocations larger than the adapter's largest buffer, which are several buffers end to end.

use super::{BlockRange, Contents, Gpu, OwnedBlock};
use crate::schedule::MAX_RUN_BYTES;
use ambidex_core::{
    Result,
    backend::{Outcome, Region},
    error,
};
use smallvec::SmallVec;

const MAX_SEGMENTS: usize = 256;
/// A software adapter's memory is the host's, which is promised freely and then runs out.
pub(super) const MAX_SOFTWARE_BYTES: usize = u32::MAX as usize;

/// What an `Allocation` of this back end is.
pub(crate) struct Segments {
    memories: SmallVec<[OwnedBlock; 1]>,
    /// The bytes that each holds, less its padding. The last may hold fewer.
    segment_bytes: usize,
    bytes: usize,
}

/// Bytes of `Segments`.
#[derive(Clone, Copy)]
pub(crate) struct Stretch<'a> {
    segments: &'a Segments,
    pub offset: usize,
    pub bytes: usize,
}

impl Segments {
    pub fn single(memory: OwnedBlock, bytes: usize) -> Self {
        Self {
            memories: SmallVec::from_buf([memory]),
            segment_bytes: usize::MAX,
            bytes,
        }
    }

    pub fn whole(&self) -> Stretch<'_> {
        Stretch {
            segments: self,
            offset: 0,
            bytes: self.bytes,
        }
    }
}

impl<'a> Stretch<'a> {
    pub fn part(&self, start: usize, bytes: usize) -> Self {
        Self {
            offset: self.offset + start,
            bytes,
            ..*self
        }
    }

    pub fn is_segmented(&self) -> bool {
        self.segments.memories.len() > 1
    }

    /// As much of it as lies in one buffer.
    pub fn first(&self) -> BlockRange<'a> {
        let Segments {
            memories,
            segment_bytes,
            ..
        } = self.segments;
        let number = if self.is_segmented() {
            (self.offset / segment_bytes).min(memories.len() - 1)
        } else {
            0
        };
        let offset = self.offset - number * segment_bytes;
        BlockRange {
            memory: &memories[number],
            offset,
            bytes: self.bytes.min(segment_bytes - offset),
        }
    }

    /// All of it, if it lies in one buffer.
    pub fn as_range(&self) -> Option<BlockRange<'a>> {
        Some(self.first()).filter(|range| range.bytes == self.bytes)
    }

    /// Its parts, each with the number of bytes before it.
    pub fn ranges(self) -> impl Iterator<Item = (usize, BlockRange<'a>)> {
        let from = move |done: usize| {
            (done < self.bytes).then(|| (done, self.part(done, self.bytes - done).first()))
        };
        std::iter::successors(from(0), move |(done, range)| from(done + range.bytes))
    }

    pub fn shares_memory_with(&self, other: &Self) -> bool {
        self.segments.memories[0].block.buffer == other.segments.memories[0].block.buffer
    }
}

impl Gpu {
    pub(crate) fn segments(&self, bytes: usize, contents: Contents) -> Result<Segments> {
        let largest = usize::try_from(self.profile.limits.max_buffer_size).unwrap_or(usize::MAX);
        if bytes <= largest & !3 {
            return Ok(Segments::single(self.obtain(bytes, contents)?, bytes));
        }
        let segment_bytes = 1usize << (largest - MAX_RUN_BYTES).ilog2();
        let most = segment_bytes.saturating_mul(MAX_SEGMENTS);
        let limit = if self.profile.software {
            most.min(MAX_SOFTWARE_BYTES)
        } else {
            most
        };
        if bytes > limit {
            return Err(error!(
                OutOfMemory,
                "cannot allocate {bytes} bytes: this GPU's limit for a buffer is {limit}"
            ));
        }
        let memories = (0..bytes)
            .step_by(segment_bytes)
            .map(|done| self.obtain(segment_bytes.min(bytes - done), contents));
        let memories = memories
            .collect::<Result<_>>()
            .map_err(|cause| match cause.kind() {
                ambidex_core::ErrorKind::OutOfMemory => {
                    error!(
                        OutOfMemory,
                        "cannot allocate {bytes} bytes: the GPU is out of memory"
                    )
                }
                _ => cause,
            })?;
        Ok(Segments {
            memories,
            segment_bytes,
            bytes,
        })
    }

    pub(crate) fn stretch<'a>(&self, region: Region<'a>) -> Result<Stretch<'a>> {
        let segments = region
            .allocation
            .downcast_ref::<Segments>()
            .filter(|it| it.memories[0].belongs_to(self));
        let segments = segments
            .ok_or_else(|| error!(InvalidArgument, "the buffer belongs to another device"))?;
        if region
            .offset
            .checked_add(region.bytes)
            .is_none_or(|end| end > segments.bytes)
        {
            return Err(error!(
                InvalidArgument,
                "the region is not within its buffer"
            ));
        }
        Ok(Stretch {
            segments,
            offset: region.offset,
            bytes: region.bytes,
        })
    }

    /// For uses that need one wgpu buffer.
    pub(crate) fn range<'a>(&self, region: Region<'a>) -> Result<BlockRange<'a>> {
        let limit = self.profile.limits.max_buffer_size;
        self.stretch(region)?.as_range().ok_or_else(|| {
            error!(
                Unsupported,
                "a buffer of over {limit} bytes, this GPU's limit, is several wgpu buffers, and \
                 this use needs one"
            )
        })
    }

    pub(super) fn read_stretch(
        &self,
        from: Stretch<'_>,
        into: &mut [u8],
        after: &[Outcome],
    ) -> Result<()> {
        if into.is_empty() {
            return self.finish();
        }
        from.ranges().try_for_each(|(done, range)| {
            self.download(range, &mut into[done..][..range.bytes], after)
        })
    }

    pub(super) fn copy_stretch(&self, from: Stretch<'_>, to: Stretch<'_>) -> Result<()> {
        from.ranges().try_for_each(|(done, from)| {
            to.part(done, from.bytes)
                .ranges()
                .try_for_each(|(done, to)| self.duplicate(from.part(done, to.bytes), to))
        })
    }
}
