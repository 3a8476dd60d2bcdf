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
    /// The grid has rows, and still runs in the order of its indices. They are so many and so short
    /// that boxes would leave invocations idle, or the order shows in a sum.
    pub in_index_order: bool,
    /// A run of points that share words may go on in the next row.
    pub odd_rows: bool,
    /// The tallies that are small enough for a workgroup to keep a copy of.
    pub copied: BufferSet,
}

/// Points that run in index order get their coordinates by 32-bit division.
pub(crate) fn has_divisible_rows(domain: &Domain) -> bool {
    domain.rank > 1 && domain.indices().end <= u32::MAX as usize
}

impl Flavour {
    pub(crate) fn of(
        domain: &Domain,
        params: &[BufferParam],
        buffers: &[Stretch<'_>],
        profile: &Profile,
    ) -> Self {
        let has_rows = domain.rank > 1;
        let divisible = has_divisible_rows(domain);
        let mut flavour = Self {
            ragged: has_rows && !divisible,
            in_index_order: divisible && domain.size[0] < 64 && domain.points() >= 1 << 16,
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
            in_index_order,
            odd_rows,
            copied,
        } = self;
        let small = purpose == Purpose::SmallLaunch;
        // A small launch has no runs.
        [
            offsets,
            aliased,
            in_index_order,
            small,
            ragged && !small,
            odd_rows && !small,
        ]
        .into_iter()
        .fold(copied.0.into(), |key, flag| key << 1 | u64::from(flag))
    }
}
