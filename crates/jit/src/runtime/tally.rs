//! Each thread updates a copy of a tally without locks, and the copies are combined at the end.

use ambidex_core::{
    analysis::Tally,
    backend::Binding,
    ir::{BinOp, eval},
};

/// A copy of this many elements costs less than sharing out a launch does.
const FEW_ELEMENTS: usize = 1 << 10;
/// Larger copies pay only with this many points for each of their elements, on all threads
/// together.
const MIN_POINTS_PER_ELEMENT: usize = 4;
const MAX_BYTES: usize = 4 << 20;

/// Whether copies are worth their cost in a launch of this many points.
pub fn pays(tally: Tally, buffers: &[Binding<'_>], points: usize) -> bool {
    let bytes = buffers[tally.buffer as usize].bytes();
    let len = bytes / tally.element_bytes();
    len <= FEW_ELEMENTS
        || (bytes <= MAX_BYTES
            && len * rayon::current_num_threads() * MIN_POINTS_PER_ELEMENT <= points)
}

/// A copy that nothing has been added to, if there is memory for it. It is in words, for their
/// alignment.
pub fn empty_copy(tally: Tally, bytes: usize) -> Option<Vec<u64>> {
    let identity = tally.op.identity(tally.ty);
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.div_ceil(8)).ok()?;
    copy.resize(
        bytes.div_ceil(8),
        if tally.element_bytes() == 4 {
            identity << 32 | identity
        } else {
            identity
        },
    );
    Some(copy)
}

pub fn combine(tally: Tally, total: &mut [u8], copy: &[u64]) {
    if tally.element_bytes() == 4 {
        combine_as::<4>(tally, total, copy)
    } else {
        combine_as::<8>(tally, total, copy)
    }
}

fn combine_as<const BYTES: usize>(tally: Tally, total: &mut [u8], copy: &[u64]) {
    let bits = |bytes: &[u8; BYTES]| {
        u64::from_le_bytes(std::array::from_fn(|at| *bytes.get(at).unwrap_or(&0)))
    };
    let pairs = total
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(bytemuck::cast_slice::<u64, u8>(copy).as_chunks().0);
    let set =
        |total: &mut [u8; BYTES], bits: u64| total.copy_from_slice(&bits.to_le_bytes()[..BYTES]);
    match tally.op {
        // The usual case is spelt out, so that it is vectorised.
        BinOp::Add => {
            pairs.for_each(|(total, own)| set(total, bits(total).wrapping_add(bits(own))))
        }
        op => pairs.for_each(|(total, own)| {
            set(total, eval::binary(op, tally.ty, bits(total), bits(own)))
        }),
    }
}
