//! A *gang* is the points that run side by side, one in each lane. The word is ISPC's; a GPU's is a
//! subgroup. This folder knows which lanes are on and where they are, and nothing of the kernel's
//! values.
//!
//! Most code is made for the usual case, behind a scalar test. There are two ways to deal with a
//! test that fails:
//!
//! - An unmasked gang that has had no effect yet *retreats* (a JIT for a dynamic language would say
//!   that it deoptimises). It is given up, and masked gangs run its points from the start. That
//!   adds no code.
//! - Otherwise the code forks, into the usual path and a cold one.

pub mod affine;
pub mod lanes;
mod masks;
mod position;

pub use masks::{LaneState, Masks};
pub use position::{Position, TilePosition};

use super::storage::Storage;
use crate::{
    Tuning,
    vectorise::{Accesses, Analysis, SweepPlan},
    vir::{Builder, Join, Value},
};
use std::ops::Deref;

/// What a gang is given, and never changes.
#[derive(Clone, Copy)]
pub struct GangContext<'a> {
    pub kernel: &'a Analysis<'a>,
    pub plan: &'a SweepPlan,
    pub accesses: &'a Accesses<'a>,
    pub tuning: &'a Tuning,
    pub position: Position,
    /// The item that the call stops before.
    pub end: Value,
}

pub struct Gang<'a> {
    pub b: &'a mut Builder,
    pub storage: &'a mut Storage,
    pub masks: Masks,
    pub lanes: u32,
    /// Whether it may have done what must not be done twice.
    pub had_effect: bool,
    context: GangContext<'a>,
    /// Where it goes with its `x` if it retreats.
    retreat: Option<&'a mut Join>,
    /// How many loops enclose it.
    depth: usize,
}

impl<'a> Deref for Gang<'a> {
    type Target = GangContext<'a>;

    fn deref(&self) -> &GangContext<'a> {
        &self.context
    }
}

impl<'a> Gang<'a> {
    pub fn new(
        b: &'a mut Builder,
        storage: &'a mut Storage,
        context: GangContext<'a>,
        mask: Value,
        retreat: Option<&'a mut Join>,
    ) -> Self {
        Self {
            lanes: context.accesses.lanes,
            depth: b.depth(),
            masks: Masks::new(mask),
            had_effect: false,
            b,
            storage,
            context,
            retreat,
        }
    }

    pub fn param(&mut self, word: usize) -> Value {
        self.storage.param(self.b, word)
    }

    /// A scalar in every lane. A vector stays as it is.
    pub fn splat(&mut self, value: Value) -> Value {
        self.b.splat(value, self.lanes)
    }

    /// The lanes that are on.
    pub fn mask(&self) -> Value {
        self.masks.current()
    }

    /// The same, unless all are known to be.
    pub fn partial_mask(&self) -> Option<Value> {
        Some(self.mask()).filter(|&mask| self.b.program.constant(mask) != Some(1))
    }

    /// A scalar: whether all lanes are on.
    pub fn is_full(&mut self) -> Value {
        self.b.all(self.masks.current())
    }

    /// Whether this is the path that most points take, which is worth more code.
    pub fn is_hot(&self) -> bool {
        self.partial_mask().is_none() && !self.b.is_cold()
    }

    /// Whether one of the kernel's own loops is open.
    pub fn is_in_loop(&self) -> bool {
        self.b.depth() > self.depth
    }

    /// Goes on only if a lane is on, as a scalar operation with an effect or a precondition must.
    pub fn require_lanes(&mut self) {
        self.masks.require_lanes(self.b);
    }

    /// Whether the gang can still be given up. In a loop, too much work would be lost.
    pub fn can_retreat(&self) -> bool {
        self.retreat.is_some() && !self.had_effect && !self.is_in_loop()
    }

    /// Gives the gang up, if it can, and says whether it did.
    pub fn retreat(&mut self) -> bool {
        let can_retreat = self.can_retreat();
        if can_retreat && let Some(join) = &mut self.retreat {
            self.b.jump(join, &[self.context.position.x]);
        }
        can_retreat
    }

    /// Retreats unless the scalar `condition` holds, if it can. Says whether what follows may count
    /// on the condition.
    pub fn assume(&mut self, condition: Value) -> bool {
        // A condition that cannot hold would leave the rest of the statement unreachable.
        let is_possible = self.can_retreat() && !self.b.refutes(condition);
        if is_possible && let Some(join) = &mut self.retreat {
            self.b
                .jump_unless_all(condition, join, &[self.context.position.x]);
        }
        is_possible
    }

    /// Makes a value with `usual` if the scalar `condition` holds. If it does not, the gang
    /// retreats, or else makes the value with `rare`.
    pub fn hoping(
        &mut self,
        condition: Value,
        usual: impl FnOnce(&mut Self) -> Value,
        rare: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if self.assume(condition) {
            usual(self)
        } else {
            self.either(condition, usual, rare)
        }
    }

    /// Runs `usual` if the scalar `condition` holds, and else `rare`, which is cold. Where `usual`
    /// gives a vector, `rare` may give a scalar.
    pub fn either<T: Results>(
        &mut self,
        condition: Value,
        usual: impl FnOnce(&mut Self) -> T,
        rare: impl FnOnce(&mut Self) -> T,
    ) -> T {
        match self.b.truth(condition) {
            Some(true) => return usual(self),
            Some(false) => return rare(self),
            None => {}
        }
        let mut failed = Join::cold();
        let mut done = Join::default();
        // That one path has found a lane to be on says nothing of the other.
        let before = self.masks.save();
        self.b.jump_unless_all(condition, &mut failed, &[]);
        if self.b.is_reachable() {
            let results = usual(self);
            self.b.jump(&mut done, results.values());
        }
        if self.b.enter(failed).is_some() {
            self.masks.restore(&before);
            let results = rare(self);
            self.b.jump(&mut done, results.values());
        }
        self.masks.restore(&before);
        T::from_values(self.b.enter(done).unwrap_or_default())
    }
}

/// What the two paths of [`Gang::either`] give: nothing, a value, or several.
pub trait Results {
    fn values(&self) -> &[Value];
    fn from_values(values: Vec<Value>) -> Self;
}

impl Results for () {
    fn values(&self) -> &[Value] {
        &[]
    }

    fn from_values(_: Vec<Value>) {}
}

impl Results for Value {
    fn values(&self) -> &[Value] {
        std::slice::from_ref(self)
    }

    fn from_values(values: Vec<Value>) -> Self {
        values[0]
    }
}

impl Results for Vec<Value> {
    fn values(&self) -> &[Value] {
        self
    }

    fn from_values(values: Vec<Value>) -> Self {
        values
    }
}
