//! What is unusual about a launch. Each flavour has its own code, so the usual one pays for none of
//! it.

use crate::{
    Profile,
    runtime::Stretch,
    schedule::{MAX_RUN_BYTES, Purpose},
};
use ambidex_core::{Domain, analysis::BufferSet, ir::BufferParam};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flavour {
    /// Some buffer does not start where its binding does.
    pub offsets: bool,
    /// One allocation is both read and written, through different views.
    pub aliased: bool,
    /// Per-point buffers cannot be moved in whole, aligned runs of points.
    pub ragged: bool,
    /// The grid has many rows, so short that boxes would leave invocations idle.
    pub short_rows: bool,
    /// A run of points that share words may go on in the next row.
    pub odd_rows: bool,
    /// The tallies that are small enough for a workgroup to keep a copy of.
    pub copied: BufferSet,
}

impl Flavour {
    pub(crate) fn of(
        domain: &Domain,
        params: &[BufferParam],
        buffers: &[Stretch<'_>],
        profile: &Profile,
    ) -> Self {
        // Points that run in index order get their coordinates by 32-bit division.
        let indices = domain.indices();
        let has_rows = domain.rank > 1;
        let divisible = indices.end <= u32::MAX as usize;
        let short_rows = has_rows && divisible && domain.size[0] < 64 && indices.len() >= 1 << 16;
        let mut flavour = Self {
            ragged: has_rows && !divisible,
            short_rows,
            ..Self::default()
        };
        for (param, buffer) in params.iter().zip(buffers) {
            let range = buffer.first();
            let size = param.element_size as usize;
            let capacity = range.memory.block.capacity;
            let has_vectors = range.end().next_multiple_of(16) <= capacity;
            let bound_whole = capacity <= profile.binding_bytes() && !buffer.is_segmented();
            flavour.offsets |= range.offset > 0 || !has_vectors || !bound_whole;
            if param.per_point && 4 * size <= MAX_RUN_BYTES {
                flavour.ragged |= !range.offset.is_multiple_of(16)
                    || range.offset + range.bytes.next_multiple_of(4 * size) > capacity;
                flavour.odd_rows |= has_rows
                    && param.writable
                    && !size.is_multiple_of(4)
                    && !domain.size[0].is_multiple_of(4);
            }
            flavour.aliased |= param.writable
                && buffers
                    .iter()
                    .filter(|other| other.shares_memory_with(buffer))
                    .count()
                    > 1;
        }
        flavour
    }

    /// Tells apart the launches that need different code.
    pub(crate) fn key(self, purpose: Purpose) -> u64 {
        let Self {
            offsets,
            aliased,
            ragged,
            short_rows,
            odd_rows,
            copied,
        } = self;
        let small = purpose == Purpose::SmallLaunch;
        // A small launch has no runs.
        [
            offsets,
            aliased,
            short_rows,
            small,
            ragged && !small,
            odd_rows && !small,
        ]
        .into_iter()
        .fold(copied.0.into(), |key, flag| key << 1 | u64::from(flag))
    }
}
