//! What a flow needs to know of a kernel's launches. It asks for the same ones over and over.

use super::{Variants, compiling, inputs::Bounds, push_bounded};
use crate::{
    Result,
    analysis::{Footprints, footprints},
    backend::Launch,
    ir::{Builtin, Function, Op},
    passes::{self, Shape},
    staging::Stencil,
};
use parking_lot::Mutex;
use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

/// Enough for one kernel at each level of a pyramid.
const MAX_SURVEYS: usize = 32;
/// Each stencil leads to a compile. A kernel whose numbers keep changing gets this many at once,
/// and then none until the oldest has reached `STENCIL_AGE`.
const MAX_STENCILS: usize = 6;
const STENCIL_AGE: Duration = Duration::from_secs(60);
/// The same for verdicts, each of which takes longer than a small launch.
const VERDICT_AGE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Surveys {
    /// For each of a launch's numbers.
    steering: OnceLock<Vec<bool>>,
    /// Whether a point may fault.
    verdicts: Findings<Subject, bool>,
    footprints: Findings<Subject, Arc<Footprints>>,
    /// The key has the size that the grid is given.
    stencils: Findings<(Subject, [usize; 3]), Option<Arc<Stencil>>>,
}

/// Launches that touch the same elements.
#[derive(PartialEq)]
struct Subject {
    shape: Shape,
    rank: usize,
    numbers: Bounds,
}

/// A bounded list of answers, with the oldest first.
struct Findings<K, V>(Mutex<Vec<Finding<K, V>>>);

struct Finding<K, V> {
    key: K,
    value: V,
    made: Instant,
}

impl<K, V> Default for Findings<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V: Clone> Findings<K, V> {
    /// Gives nothing for a new key while the list has `limit` answers that are younger than `age`.
    fn get(
        &self,
        key: K,
        limit: usize,
        age: Duration,
        find: impl FnOnce(&K) -> Result<V>,
    ) -> Option<V> {
        let mut list = self.0.lock();
        if let Some(known) = list.iter().rfind(|it| it.key == key) {
            return Some(known.value.clone());
        }
        if list.len() == limit && list[0].made.elapsed() < age {
            return None;
        }
        let value = find(&key).ok()?;
        let finding = Finding {
            key,
            value: value.clone(),
            made: Instant::now(),
        };
        push_bounded(&mut list, finding, limit);
        Some(value)
    }
}

impl<C: Send + Sync> Variants<C> {
    /// As [`Executable::may_fault`](crate::backend::Executable::may_fault). It compiles nothing.
    pub fn may_fault(&self, launch: &Launch<'_>) -> bool {
        if !self.can_fault {
            return false;
        }
        let find = |Subject { shape, numbers, .. }: &Subject| {
            let fitted = self.fitted(*shape)?;
            let facts = self.facts(&fitted, numbers)?;
            Ok(facts.may_fault(&fitted.function))
        };
        let verdicts = &self.surveys.verdicts;
        let verdict = verdicts.get(self.subject(launch), MAX_SURVEYS, VERDICT_AGE, find);
        verdict.unwrap_or(true)
    }

    /// As [`Executable::footprints`](crate::backend::Executable::footprints).
    pub fn footprints(&self, launch: &Launch<'_>) -> Option<Arc<Footprints>> {
        let find = |subject: &Subject| {
            let Subject { shape, numbers, .. } = subject;
            // Code that reads no coordinate, or has only one, knows a point by its index.
            let domain = launch.domain;
            let (coordinate, per_layer) = match shape.rank {
                Some(rank @ 2..) => (Builtin::Point(rank as u8 - 1), 1),
                _ => (Builtin::Index, domain.points() / domain.part.len()),
            };
            compiling(&self.kernel.name, || {
                let function = self.decided(subject)?;
                let analyse = |function: &Function, input: &dyn Fn(Op) -> (u64, u64)| {
                    Arc::new(footprints(function, input, coordinate, per_layer))
                };
                Ok(self.inputs.analyse(&function, *shape, numbers, analyse))
            })
        };
        let subject = self.can_repeat_points().then(|| self.subject(launch))?;
        let footprints = &self.surveys.footprints;
        footprints.get(subject, MAX_SURVEYS, Duration::ZERO, find)
    }

    /// As [`Executable::stencil`](crate::backend::Executable::stencil).
    pub fn stencil(&self, launch: &Launch<'_>, size: [usize; 3]) -> Option<Arc<Stencil>> {
        let find = |(subject, _): &(Subject, _)| {
            let bytes = launch.buffers.iter().map(|it| it.bytes()).collect();
            compiling(&self.kernel.name, || {
                Ok(Stencil::new(self.decided(subject)?, size, bytes).map(Arc::new))
            })
        };
        let subject = self.can_repeat_points().then(|| self.subject(launch))?;
        let stencils = &self.surveys.stencils;
        stencils.get((subject, size), MAX_STENCILS, STENCIL_AGE, find)?
    }

    /// Whether points can run twice, and apart from their tiles.
    fn can_repeat_points(&self) -> bool {
        !self.kernel.cooperative && !self.prints
    }

    fn subject(&self, launch: &Launch<'_>) -> Subject {
        let steering = &self.surveys.steering;
        let steering = steering.get_or_init(|| self.inputs.steering(&self.kernel));
        Subject {
            shape: self.sensitivity.shape(launch.domain),
            rank: launch.domain.rank,
            numbers: self
                .inputs
                .steered_alike(&self.inputs.read(launch), steering),
        }
    }

    /// The kernel, with the numbers of these launches put in.
    fn decided(&self, Subject { shape, numbers, .. }: &Subject) -> Result<Function> {
        let fitted = self.fitted(*shape)?;
        Ok(self
            .inputs
            .analyse(&fitted.function, *shape, numbers, |function, input| {
                passes::decide(function.clone(), input)
            }))
    }
}
