//! How a launch is cut into dispatches.

use crate::{
    Profile,
    schedule::{Mapping, Schedule},
};
use ambidex_core::{Domain, Result, error};
use smallvec::SmallVec;
use std::ops::Range;

/// Shaders count the points of one dispatch in 32 bits.
const MAX_PIECE_POINTS: usize = 1 << 31;
/// A record has 16 bits for the number of its piece.
const MAX_PIECES: usize = 1 << 16;

/// The part of a launch that one submission runs. Its fields are as a piece's.
#[derive(Clone, Copy)]
pub(crate) struct Portion {
    origin: [usize; 3],
    extent: [usize; 3],
}

impl Portion {
    pub fn points(&self) -> usize {
        self.extent.iter().product()
    }

    /// The first `len` layers along an axis, and the rest.
    fn split(self, axis: usize, len: usize) -> [Self; 2] {
        let [mut first, mut rest] = [self; 2];
        first.extent[axis] = len;
        rest.origin[axis] += len;
        rest.extent[axis] -= len;
        [first, rest]
    }
}

/// The part of a launch that one dispatch runs.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// The first point; where points are in index order, `[index, 0, 0]`.
    pub origin: [usize; 3],
    pub extent: [usize; 3],
    /// For `Mapping::Boxes`, the base-2 logarithms of a workgroup's sides.
    pub shape: [u32; 3],
    /// The elements that it touches in per-point buffers.
    pub slots: Range<usize>,
    pub groups: [u32; 3],
    /// How many shares of the points each workgroup takes in turn.
    pub rounds: u32,
}

/// The points that one workgroup covers. They depend on the launch, and not on how it is cut.
struct Footprint {
    /// As a piece's.
    shape: [u32; 3],
    rounds: u32,
    /// On each axis, in one round and in all.
    share: [usize; 3],
    points: [usize; 3],
}

/// How the elements of a piece fit in bindings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum BindingFit {
    Not,
    /// At a cost that a smaller piece would avoid.
    Badly,
    Well,
}

pub(crate) type Pieces = SmallVec<[Piece; 1]>;

impl Schedule {
    /// The point at `id` in the piece that starts at `origin`.
    pub fn point(&self, domain: &Domain, origin: [usize; 3], id: [u32; 3]) -> [usize; 3] {
        let point: [usize; 3] = std::array::from_fn(|axis| origin[axis] + id[axis] as usize);
        if !self.in_index_order() {
            return point;
        }
        let [width, height, _] = domain.size;
        [
            point[0] % width,
            point[0] / width % height,
            point[0] / width / height,
        ]
    }

    /// All of a launch.
    pub fn whole(&self, domain: &Domain) -> Portion {
        if self.in_index_order() {
            let indices = domain.indices();
            return Portion {
                origin: [indices.start, 0, 0],
                extent: [indices.len(), 1, 1],
            };
        }
        let mut whole = Portion {
            origin: [0; 3],
            extent: domain.size,
        };
        whole.origin[domain.rank - 1] = domain.part.start;
        whole.extent[domain.rank - 1] = domain.part.len();
        whole
    }

    /// Takes up to `points` from the last of `left`, in whole workgroups, and at least one of
    /// those.
    pub fn take(&self, domain: &Domain, left: &mut Vec<Portion>, points: usize) -> Option<Portion> {
        let group = self.footprint(domain).points;
        let mut taken = left.pop()?;
        // Whole planes if they are small enough, or else whole rows, or else part of one.
        for axis in (0..3).rev() {
            if taken.points() <= points {
                break;
            }
            let layers = points / (taken.points() / taken.extent[axis]);
            let len = (layers / group[axis]).max(1) * group[axis];
            if len < taken.extent[axis] {
                let [first, rest] = taken.split(axis, len);
                left.push(rest);
                taken = first;
            }
        }
        Some(taken)
    }

    /// Cuts a portion so that each piece is within the limits of a dispatch, and its slots `fit`.
    /// They go after the launch's earlier `pieces`.
    pub fn cut(
        &self,
        domain: &Domain,
        portion: Portion,
        fit: impl Fn(&Range<usize>) -> BindingFit,
        profile: &Profile,
        pieces: &mut Pieces,
    ) -> Result<()> {
        let indices = domain.indices();
        let Footprint {
            shape,
            rounds,
            share,
            points: group,
        } = self.footprint(domain);
        let max_groups = profile.limits.max_compute_workgroups_per_dimension as usize;
        let slot = |point: [usize; 3]| index_of(domain, point) - indices.start;

        let mut uncut: SmallVec<[_; 2]> = smallvec::smallvec![portion];
        while let Some(portion @ Portion { origin, extent }) = uncut.pop() {
            let counts: [usize; 3] = std::array::from_fn(|axis| extent[axis].div_ceil(group[axis]));
            let slots =
                slot(origin)..slot(std::array::from_fn(|axis| origin[axis] + extent[axis] - 1)) + 1;
            let axis_limit = if self.is_linear() {
                max_groups.saturating_mul(max_groups)
            } else {
                max_groups
            };
            let too_long =
                (0..3).find(|&axis| counts[axis] > axis_limit || extent[axis] > MAX_PIECE_POINTS);
            // One workgroup is not worth cutting further to save a copy.
            let needed = if counts == [1; 3] {
                BindingFit::Badly
            } else {
                BindingFit::Well
            };
            if too_long.is_none() && fit(&slots) >= needed && self.locals.have_room_for(counts) {
                pieces.push(Piece {
                    origin,
                    extent,
                    shape,
                    slots,
                    groups: self.workgroups(counts, profile),
                    rounds,
                });
                if pieces.len() > MAX_PIECES {
                    return Err(error!(
                        Unsupported,
                        "the grid needs over {MAX_PIECES} dispatches, which is the limit"
                    ));
                }
                continue;
            }
            // The last resort is to cut between the rounds of a workgroup, or through a box.
            let finest = if matches!(self.mapping, Mapping::Boxes { .. }) && too_long.is_none() {
                [1; 3]
            } else {
                share
            };
            let Some(axis) = too_long.or((0..3).rfind(|&axis| extent[axis] > finest[axis])) else {
                let limit = profile.binding_bytes();
                return Err(error!(
                    Unsupported,
                    "the elements of one workgroup span more than {limit} bytes, this GPU's limit \
                     for a binding"
                ));
            };
            let unit = if counts[axis] > 1 {
                group[axis]
            } else {
                finest[axis]
            };
            let half = extent[axis].div_ceil(unit) / 2 * unit;
            let [first, second] = portion.split(axis, half);
            uncut.extend([second, first]);
        }
        Ok(())
    }

    /// The size of a dispatch with so many workgroups on each axis.
    fn workgroups(&self, mut counts: [usize; 3], profile: &Profile) -> [u32; 3] {
        // A line that is too long for one axis is folded into rows of like length.
        if self.is_linear() {
            let longest = profile.limits.max_compute_workgroups_per_dimension as usize;
            let rows = counts[0].div_ceil(longest);
            counts = [counts[0].div_ceil(rows), rows, 1];
        }
        counts.map(|count| count as u32)
    }

    fn footprint(&self, domain: &Domain) -> Footprint {
        let (shape, share) = self.share(domain);
        let mut points = share;
        let mut rounds = 1;
        if self.rounds > 1 {
            // Rounds join the shares on one axis, but leave enough workgroups to fill the GPU.
            let axis = if self.is_linear() { 0 } else { 1 };
            let extent = self.whole(domain).extent;
            let counts = [0, 1, 2].map(|axis| extent[axis].div_ceil(share[axis]));
            rounds = (counts.iter().product::<usize>() / self.least_groups)
                .min(counts[axis])
                .clamp(1, self.rounds as usize);
            points[axis] *= rounds;
        }
        Footprint {
            shape,
            rounds: rounds as u32,
            share,
            points,
        }
    }

    /// A piece's `shape`, and the points that a workgroup takes in one round.
    fn share(&self, domain: &Domain) -> ([u32; 3], [usize; 3]) {
        match self.mapping {
            Mapping::Flat { repeats: each } | Mapping::Runs { run: each } => {
                ([0; 3], [(self.invocations * each) as usize, 1, 1])
            }
            Mapping::Tiles => ([0; 3], self.tile),
            Mapping::Boxes { width, repeats } => {
                let extent = self.whole(domain).extent;
                let needed = [extent[0], extent[1].div_ceil(repeats as usize), extent[2]];
                let [x, y, z] = needed.map(|size| size.next_power_of_two().ilog2());
                // The bits of an invocation's number go to x, up to `width`, then to y, and then to
                // what more x and z can use. x takes any that are left.
                let all = self.invocations.ilog2();
                let y = y.min(all - x.min(width).min(all));
                let z = z.min(all - y - x.min(all - y));
                let x = all - y - z;
                ([x, y, z], [1 << x, (repeats as usize) << y, 1 << z])
            }
        }
    }
}

/// `Space::index` of a point.
pub(crate) fn index_of(domain: &Domain, [x, y, z]: [usize; 3]) -> usize {
    (z * domain.size[1] + y) * domain.size[0] + x
}
