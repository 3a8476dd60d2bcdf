//! Which launches can be one kernel, as far as their grids, kernels and buffers go.

use super::{
    queue::{Operand, Step},
    report::Obstacle,
};
use crate::{Device, DeviceKind};
use ambidex_core::{Domain, fusion::GridUse, ir::BufferParam};
use std::sync::Arc;

/// How the steps of a group become one kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Joining {
    /// Each point runs them all.
    ByPoint,
    /// Each has one point or one tile, and one tile runs them in turn.
    InTurn,
}

/// Consecutive steps that can be joined.
pub(super) struct Members<'a> {
    pub steps: &'a [Step],
    pub joining: Joining,
    /// The grid that serves them all.
    pub domain: &'a Domain,
    pub buffers: Vec<Shared<'a>>,
    /// For each operand of each step, its place in `buffers`.
    pub numbers: Vec<u32>,
    /// Why the next step is not among them.
    pub end: Obstacle,
}

/// One range of memory, as the steps of a group use it.
pub(super) struct Shared<'a> {
    pub operand: &'a Operand,
    /// In the fused kernel.
    pub per_point: bool,
    pub written: bool,
}

/// Whether cooperative kernels join others. It saves a GPU a dispatch, but on the CPU a launch costs
/// little, and a cooperative one is slower than a plain one.
pub(super) fn fuses_tiles(device: &Device) -> bool {
    matches!(device.kind(), DeviceKind::Gpu | DeviceKind::SoftwareGpu)
}

impl<'a> Members<'a> {
    /// Up to `most` from the start of `steps`. Without `with_tiles`, a cooperative one stays alone.
    pub fn leading(steps: &'a [Step], most: usize, with_tiles: bool) -> Self {
        let is_in_turn =
            with_tiles && most > 1 && steps.len() > 1 && steps[..2].iter().all(is_short);
        let mut members = Self {
            steps: &[],
            joining: if is_in_turn {
                Joining::InTurn
            } else {
                Joining::ByPoint
            },
            domain: &steps[0].domain,
            buffers: Vec::new(),
            numbers: Vec::new(),
            end: Obstacle::End,
        };
        for (index, step) in steps.iter().enumerate() {
            let admitted = match index {
                0 => Ok(&step.domain),
                _ if index == most => Err(Obstacle::Length),
                _ => members.admit(step, with_tiles),
            };
            match admitted {
                Ok(domain) => members.domain = domain,
                Err(obstacle) => {
                    members.end = obstacle;
                    break;
                }
            }
            members.steps = &steps[..=index];
            for (operand, param) in step.operands.iter().zip(&step.kernel.buffers) {
                members.add(step, operand, param);
            }
        }
        members
    }

    /// Gives the grid that serves them with `step` too.
    fn admit(&self, step: &'a Step, with_tiles: bool) -> Result<&'a Domain, Obstacle> {
        let first = &self.steps[0];
        let (Some(known), Some(next)) = (&first.kernel.fusible, &step.kernel.fusible) else {
            return Err(Obstacle::Unfusible);
        };
        if known.fast_math != next.fast_math {
            return Err(Obstacle::FastMath);
        }
        if first.thread != step.thread {
            return Err(Obstacle::Thread);
        }
        let all = || self.steps.iter().chain([step]);
        let allows_tiles = match self.joining {
            Joining::InTurn => all().filter(|it| it.kernel.cooperative).count() < 2,
            Joining::ByPoint if step.kernel.cooperative => {
                with_tiles && step.domain.rank == 1 && self.steps.iter().all(suits_tiles)
            }
            Joining::ByPoint => self.steps.iter().all(|it| !it.kernel.cooperative),
        };
        if !allows_tiles {
            return Err(Obstacle::Cooperative);
        }
        let serves = |domain: &&Domain| all().all(|it| self.serves(domain, it));
        let domain = [self.domain, &step.domain].into_iter().find(serves);
        let domain = domain.ok_or(Obstacle::Grid)?;
        let mut operands = step.operands.iter().zip(&step.kernel.buffers);
        if !operands.all(|(operand, param)| self.can_take(step, operand, param)) {
            return Err(Obstacle::Meets);
        }
        if all().any(|it| it.kernel.executable.has_float_sums()) {
            let order = |it: &Step| it.kernel.executable.sum_order(domain.points());
            let keeps_order = |it: &Step| !it.kernel.cooperative && order(it) == order(step);
            if order(step).is_none() || !all().all(keeps_order) {
                return Err(Obstacle::SumOrder);
            }
        }
        Ok(domain)
    }

    /// Whether a step does the same over `domain` as over its own, and tells of a fault alike.
    fn serves(&self, domain: &Domain, step: &Step) -> bool {
        let own = &step.domain;
        if self.joining == Joining::InTurn {
            let is_served =
                !step.kernel.cooperative && (own.rank == domain.rank || !step.may_fault());
            return is_short(step) && (own == domain || is_served);
        }
        let has_same_points =
            (own.size, own.rank, &own.part) == (domain.size, domain.rank, &domain.part);
        match step.kernel.executable.grid_use() {
            GridUse::Indices if !has_same_points => {
                own.indices() == domain.indices() && !step.may_fault()
            }
            GridUse::Indices | GridUse::Coordinates => has_same_points,
            GridUse::Tiles => own == domain,
        }
    }

    /// Whether the fused kernel keeps the order of the accesses to an operand's memory.
    fn can_take(&self, step: &Step, operand: &Operand, param: &BufferParam) -> bool {
        let per_point = self.is_per_point(step, param);
        // Points meet only at their own elements, and turns only in whole buffers.
        let may_meet = per_point == (self.joining == Joining::ByPoint);
        let is_hazard = |shared: &&Shared<'_>| {
            (shared.written || operand.writable) && shared.operand.overlaps(operand)
        };
        let mut hazards = self.buffers.iter().filter(is_hazard);
        hazards.all(|shared| may_meet && shared.is(operand, per_point))
    }

    fn is_per_point(&self, step: &Step, param: &BufferParam) -> bool {
        param.per_point && (self.joining == Joining::ByPoint || step.kernel.cooperative)
    }

    fn add(&mut self, step: &Step, operand: &'a Operand, param: &BufferParam) {
        let per_point = self.is_per_point(step, param);
        // Among points, a whole buffer that is written belongs to one parameter.
        let can_share = |shared: &Shared<'_>| {
            per_point || self.joining == Joining::InTurn || !(shared.written || operand.writable)
        };
        let mut known = self.buffers.iter();
        let known = known.position(|shared| shared.is(operand, per_point) && can_share(shared));
        let number = known.unwrap_or(self.buffers.len());
        self.buffers.extend(known.is_none().then_some(Shared {
            operand,
            per_point,
            written: false,
        }));
        self.buffers[number].written |= operand.writable;
        self.numbers.push(number as u32);
    }
}

/// Whether a launch has one point or one tile. Atomics would lay a buffer out in their own way.
fn is_short(step: &Step) -> bool {
    let domain = &step.domain;
    let fits = if step.kernel.cooperative {
        domain.tile_counts() == [1; 3]
    } else {
        domain.size == [1; 3] && domain.tile.is_none()
    };
    fits && step.kernel.buffers.iter().all(|param| !param.atomic)
}

/// Whether a launch loses little in the tiles of another. There, neighbours that write parts of one
/// word need atomics.
fn suits_tiles(step: &Step) -> bool {
    let writes_words = |it: &BufferParam| !it.writable || it.element_size.is_multiple_of(4);
    !step.kernel.cooperative && step.kernel.buffers.iter().all(writes_words)
}

impl Shared<'_> {
    fn is(&self, operand: &Operand, per_point: bool) -> bool {
        let known = self.operand;
        let is_same_range = Arc::ptr_eq(&known.storage, &operand.storage)
            && known.offset == operand.offset
            && known.bytes == operand.bytes;
        // The passes take all accesses to one parameter to be of one type of element.
        is_same_range && self.per_point == per_point && !known.storage.is_cast()
    }
}
