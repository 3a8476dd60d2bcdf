//! One pass that compares each key with the next, to learn how much sorting they need.

use super::{precedes, words};
use crate::Scalar;
use crate::fold::{Blocks, Commutative, Operation, fold_indices};
use ambidex::{Result, Space, View, kernel, portable};

pub struct Survey {
    /// How many keys belong before the one that they follow.
    pub descents: usize,
    /// All keys are the same but for this many low bytes.
    pub bytes: u32,
}

impl Survey {
    /// There are at least two keys.
    pub fn of<K: Scalar>(keys: View<K>) -> Result<Self> {
        let device = keys.device();
        let (left, right) = (keys.slice(..keys.len() - 1), keys.slice(1..));
        let blocks = Blocks::new(device, left.len());
        // SAFETY: each tile of the launch writes its element.
        let mut findings = unsafe { device.uninitialised(blocks.count)? };
        let grid = blocks.grid(1);
        survey_blocks::run::<K>(device, grid, &left, &right, &mut findings, blocks.len)?;
        let findings = findings.to_vec()?.into_iter();
        let [descents, high, low] = findings.fold(Both::identity(), Both::combine);
        let changes = (u64::from(high) << 32) | u64::from(low);
        Ok(Self {
            descents: descents as usize,
            // A narrow signed key's word repeats its highest bit.
            bytes: (8 - changes.leading_zeros() / 8).min(K::BYTE_COUNT),
        })
    }
}

/// The number of descents, and the highest bits that change in the high and in the low word.
type Findings = [u32; 3];

#[portable]
struct Both;

#[portable]
impl Operation<Findings> for Both {
    fn combine(a: Findings, b: Findings) -> Findings {
        [a[0].wrapping_add(b[0]), a[1].max(b[1]), a[2].max(b[2])]
    }
}

#[portable]
impl Commutative<Findings> for Both {
    fn identity() -> Findings {
        [0; 3]
    }

    fn across_tile(space: &Space, [descents, high, low]: Findings) -> Findings {
        let [high, low] = space.tile_max([high, low]);
        [space.tile_sum(descents), high, low]
    }
}

#[kernel]
fn survey_blocks<K: Scalar>(
    space: &Space,
    left: &[K],
    right: &[K],
    findings: &mut [Findings],
    block_len: usize,
) {
    let start = space.tile_x * block_len;
    let end = (start + block_len).min(left.len()).min(right.len());
    let found = fold_indices::<Findings, Both>(space, start, end, |i| {
        let (a, b) = (words(left[i]), words(right[i]));
        let descends = precedes(right[i], left[i]);
        [u32::from(descends), a[0] ^ b[0], a[1] ^ b[1]]
    });
    if space.is_tile_leader() {
        findings[space.tile_x] = found;
    }
}
