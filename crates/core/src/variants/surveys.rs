//! What a flow needs to know of a kernel's launches. It asks for the same ones over and over.

use super::{Variants, compiling, inputs::Bounds, push_bounded};
use crate::{
    analysis::{Footprints, footprints},
    backend::Launch,
    ir::{Builtin, Function},
    passes::{self, Shape},
    staging::Stencil,
};
use parking_lot::Mutex;
use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

/// Enough for one kernel at each level of a pyramid.
const MAX_FOOTPRINTS: usize = 32;
/// Each stencil leads to a compile. A kernel whose numbers keep changing gets this many at once,
/// and then none until the oldest has reached `STENCIL_AGE`.
const MAX_STENCILS: usize = 6;
const STENCIL_AGE: Duration = Duration::from_secs(60);

/// Its lists have the oldest first.
#[derive(Default)]
pub(super) struct Surveys {
    /// For each of a launch's numbers.
    steering: OnceLock<Vec<bool>>,
    footprints: Mutex<Vec<(Subject, Arc<Footprints>)>>,
    stencils: Mutex<Vec<KnownStencil>>,
}

/// Launches that touch the same elements.
#[derive(PartialEq)]
struct Subject {
    shape: Shape,
    rank: usize,
    numbers: Bounds,
}

struct KnownStencil {
    subject: Subject,
    size: [usize; 3],
    stencil: Option<Arc<Stencil>>,
    made: Instant,
}

impl<C: Send + Sync> Variants<C> {
    /// As [`Executable::footprints`](crate::backend::Executable::footprints).
    pub fn footprints(&self, launch: &Launch<'_>) -> Option<Arc<Footprints>> {
        let subject = self.subject(launch)?;
        let mut known = self.surveys.footprints.lock();
        if let Some((_, footprints)) = known.iter().find(|(it, _)| *it == subject) {
            return Some(footprints.clone());
        }
        // Code that reads no coordinate, or has only one, knows a point by its index.
        let domain = launch.domain;
        let (coordinate, per_layer) = match subject.shape.rank {
            Some(rank @ 2..) => (Builtin::Point(rank as u8 - 1), 1),
            _ => (Builtin::Index, domain.points() / domain.part.len()),
        };
        let analyse = || {
            let function = self.decided(&subject);
            let Subject { shape, numbers, .. } = &subject;
            Ok(self
                .inputs
                .analyse(&function, *shape, numbers, |function, input| {
                    footprints(function, input, coordinate, per_layer)
                }))
        };
        let footprints = Arc::new(compiling(&self.kernel.name, analyse).ok()?);
        push_bounded(&mut known, (subject, footprints.clone()), MAX_FOOTPRINTS);
        Some(footprints)
    }

    /// As [`Executable::stencil`](crate::backend::Executable::stencil).
    pub fn stencil(&self, launch: &Launch<'_>, size: [usize; 3]) -> Option<Arc<Stencil>> {
        let subject = self.subject(launch)?;
        let mut known = self.surveys.stencils.lock();
        if let Some(known) = known
            .iter()
            .find(|it| it.subject == subject && it.size == size)
        {
            return known.stencil.clone();
        }
        if known.len() == MAX_STENCILS && known[0].made.elapsed() < STENCIL_AGE {
            return None;
        }
        let bytes = launch.buffers.iter().map(|it| it.bytes()).collect();
        let make = || Ok(Stencil::new(self.decided(&subject), size, bytes));
        let stencil = compiling(&self.kernel.name, make).ok()?.map(Arc::new);
        let new = KnownStencil {
            subject,
            size,
            stencil: stencil.clone(),
            made: Instant::now(),
        };
        push_bounded(&mut known, new, MAX_STENCILS);
        stencil
    }

    /// `None` for a kernel whose points cannot run twice, or apart from their tiles.
    fn subject(&self, launch: &Launch<'_>) -> Option<Subject> {
        let steering = self.surveys.steering.get_or_init(|| {
            if self.kernel.cooperative || self.kernel.prints() {
                return Vec::new();
            }
            self.inputs.steering(&self.kernel)
        });
        (!steering.is_empty()).then(|| Subject {
            shape: self.sensitivity.shape(launch.domain),
            rank: launch.domain.rank,
            numbers: self
                .inputs
                .steered_alike(&self.inputs.read(launch), steering),
        })
    }

    /// The kernel, with the numbers of these launches put in.
    fn decided(&self, Subject { shape, numbers, .. }: &Subject) -> Function {
        let function = passes::fit(self.kernel.clone(), *shape);
        self.inputs
            .analyse(&function, *shape, numbers, |function, input| {
                passes::decide(function.clone(), input)
            })
    }
}
