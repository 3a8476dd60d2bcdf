//! Sorts keys that are nearly in order, on the CPU. It takes out a few *strays* so that the rest
//! are in order, sorts the strays, and merges them back.
//!
//! Where two neighbours are out of order, both are taken out, and the keys on either side of that
//! *gap* become neighbours. One of each pair had to go, so this takes at most twice the fewest
//! keys that would do, however far they have to move.
//!
//! A kernel with a barrier and one cell to a tile runs as scalar code, which suits these loops.

use super::survey::Survey;
use super::{precedes, radix, serial};
use crate::Scalar;
use ambidex::{Buffer, Element, Grid, Result, Space, View, ViewMut, kernel, portable};

/// Finding and sorting one stray, which one thread does, takes as long as this many keys do in one
/// pass of the radix sort.
const COST_OF_A_STRAY: usize = 4;

/// The kept keys that one tile merges.
const BLOCK: usize = 4 << 10;

pub struct Strays<K> {
    /// Where they were, in rising order.
    holes: Buffer<u32>,
    /// Their keys in sorted order, and where each was.
    keys: Buffer<K>,
    origins: Buffer<u32>,
}

impl<K: Scalar> Strays<K> {
    /// `None` if they are so many that the radix sort is faster. The keys have a descent.
    pub fn find(keys: View<K>, survey: &Survey) -> Result<Option<Self>> {
        let (device, len) = (keys.device(), keys.len());
        let threads = rayon::current_num_threads().min(len.div_ceil(serial::BLOCK));
        let most = (len / threads / COST_OF_A_STRAY * survey.bytes as usize).min(len / 3);
        if 2 * survey.descents > most {
            return Ok(None);
        }

        let alone = Grid::new(1).tile(1);
        let descents = mark_descents(keys)?;
        // SAFETY: `find_gaps` writes both counts, and each gap that it counts.
        let (mut gaps, mut counts) = unsafe {
            (
                device.uninitialised(survey.descents)?,
                device.uninitialised(2)?,
            )
        };
        find_gaps::run::<K>(
            device,
            &alone,
            &keys,
            &descents,
            &mut gaps,
            &mut counts,
            most,
        )?;
        let counts: Vec<usize> = counts.to_vec()?;
        let (gaps, count) = (gaps.slice(..counts[0]), counts[1]);
        if count > most {
            return Ok(None);
        }

        // SAFETY: the gaps have `count` positions, for each of which `list` writes an element.
        let (mut holes, mut stray_keys) =
            unsafe { (device.uninitialised(count)?, device.uninitialised(count)?) };
        list::run::<K>(device, alone, &keys, &gaps, &mut holes, &mut stray_keys)?;
        let mut origins = holes.try_clone()?;
        radix::sort(
            stray_keys.slice_mut(..),
            Some(origins.slice_mut(..)),
            survey.bytes,
        )?;
        Ok(Some(Self {
            holes,
            keys: stray_keys,
            origins,
        }))
    }

    pub fn put_back<V: Element>(
        self,
        mut keys: ViewMut<K>,
        mut values: Option<ViewMut<V>>,
    ) -> Result<()> {
        let old_keys = keys.try_clone()?;
        let old_values = values.as_ref().map(ViewMut::try_clone).transpose()?;
        let kept = keys.len() - self.holes.len();
        merge::run::<K, V>(
            self.holes.device(),
            Grid::new(kept.div_ceil(BLOCK)).tile(1),
            &self.holes,
            &self.keys,
            &self.origins,
            &old_keys,
            old_values.as_ref().map(|values| values as _),
            &mut keys,
            values.as_mut().map(|values| values as _),
        )
    }
}

#[kernel]
fn compare<K: Scalar>(_: &Space, left: &K, right: &K, descends: &mut u8) {
    *descends = u8::from(precedes(*right, *left));
}

/// A byte for each key but the last, which is 1 if the next belongs before it. They come in words,
/// so that a search passes over eight at once.
fn mark_descents<K: Scalar>(keys: View<K>) -> Result<Buffer<u64>> {
    let (device, len) = (keys.device(), keys.len() - 1);
    // SAFETY: the launch writes every byte but some of the last word's, which is cleared first.
    let mut words = unsafe { device.uninitialised(len / 8 + 1)? };
    words.slice_mut(len / 8..).fill(0)?;
    let mut bytes = words.cast_mut::<u8>()?;
    let (left, right) = (keys.slice(..len), keys.slice(1..));
    compare::run::<K>(device, len, &left, &right, &mut bytes.slice_mut(..len))?;
    Ok(words)
}

/// Writes the start and end of each gap, and counts the gaps and the strays. It gives up once the
/// strays are more than `most`.
#[kernel]
fn find_gaps<K: Scalar>(
    space: &Space,
    keys: &[K],
    descents: &[u64],
    gaps: &mut [[u32; 2]],
    counts: &mut [usize],
    most: usize,
) {
    space.sync();
    let (mut count, mut strays) = (0, 0);
    // Where the last gap ends. The kept keys up to and with the one there are in order.
    let mut end = 0;
    'search: for (word, &marks) in descents.iter().enumerate() {
        let mut marks = marks;
        while marks != 0 {
            let after = 8 * word + marks.trailing_zeros() as usize / 8 + 1;
            marks &= marks - 1;
            if after <= end {
                continue;
            }
            let mut start = after;
            end = after;
            loop {
                (start, end, strays) = (start - 1, end + 1, strays + 2);
                if strays > most {
                    break 'search;
                }
                if count > 0 && gaps[count - 1][1] as usize == start {
                    count -= 1;
                    start = gaps[count][0] as usize;
                }
                if start == 0 || end == keys.len() || !precedes(keys[end], keys[start - 1]) {
                    break;
                }
            }
            gaps[count] = [start as u32, end as u32];
            count += 1;
        }
    }
    counts[0] = count;
    counts[1] = strays;
}

#[kernel]
fn list<K: Scalar>(
    space: &Space,
    keys: &[K],
    gaps: &[[u32; 2]],
    holes: &mut [u32],
    stray_keys: &mut [K],
) {
    space.sync();
    let mut stray = 0;
    for &[start, end] in gaps {
        for position in start..end {
            holes[stray] = position;
            stray_keys[stray] = keys[position as usize];
            stray += 1;
        }
    }
}

/// How many of `0..len` pass `test`, if all that do come first.
#[portable]
fn count_leading(len: usize, test: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low + (high - low) / 2;
        if test(middle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// Each tile takes a block of the kept keys, with the strays that go between them and the next
/// block.
#[kernel]
#[allow(clippy::too_many_arguments)]
fn merge<K: Scalar, V: Element>(
    space: &Space,
    holes: &[u32],
    stray_keys: &[K],
    origins: &[u32],
    keys: &[K],
    values: Option<&[V]>,
    sorted_keys: &mut [K],
    mut sorted_values: Option<&mut [V]>,
) {
    space.sync();
    let strays = holes.len();
    let kept = keys.len() - strays;
    let goes_before = |stray: usize, position: usize| {
        let (own, other) = (stray_keys[stray], keys[position]);
        !precedes(other, own) && (precedes(own, other) || (origins[stray] as usize) < position)
    };
    // These take a kept key by its number among the kept.
    let holes_before = |rank: usize| count_leading(strays, |i| holes[i] as usize - i <= rank);
    let strays_before = |rank: usize| {
        let position = rank + holes_before(rank);
        count_leading(strays, |stray| goes_before(stray, position))
    };

    let first = space.tile_x * BLOCK;
    let end = kept.min(first + BLOCK);
    let mut stray = if first > 0 { strays_before(first) } else { 0 };
    let strays_end = if end < kept {
        strays_before(end)
    } else {
        strays
    };
    let mut put = |from: usize, to: usize| {
        sorted_keys[to] = keys[from];
        if let (Some(values), Some(sorted)) = (values, &mut sorted_values) {
            sorted[to] = values[from];
        }
    };

    let mut rank = first;
    let mut passed = holes_before(first);
    while rank < end {
        let next_hole = holes.get(passed).map(|&hole| hole as usize - passed);
        let run_end = next_hole.unwrap_or(end).min(end);
        while rank < run_end {
            if stray < strays_end && goes_before(stray, rank + passed) {
                put(origins[stray] as usize, rank + stray);
                stray += 1;
            } else {
                put(rank + passed, rank + stray);
                rank += 1;
            }
        }
        passed += 1;
    }
    while stray < strays_end {
        put(origins[stray] as usize, end + stray);
        stray += 1;
    }
}
