//! Loads and stores. This file sends each to the code for its [`AccessKind`].
//!
//! A kind holds in most gangs, so its code stands behind a scalar test. Where that fails, the gang
//! retreats, or takes a cold gather or scatter.

pub mod atomics;
mod loads;
mod locals;
mod pending;
mod prefetch;
mod stores;
pub mod tallies;
mod windows;

pub use windows::start_walks;

use super::{
    elements::Elements,
    gang::{Gang, affine::Affine},
    values::Values,
};
use crate::{vectorise::plan::AccessKind, vir::Value};
use ambidex_core::{
    analysis::AccessPattern,
    ir::{self, Access, MemoryKind, Stored, Type},
};
use locals::LocalArrays;
use pending::PendingStores;
use prefetch::Prefetches;
use windows::LoadedWindows;

/// What one gang's accesses leave for its later ones.
#[derive(Default)]
pub struct Traffic {
    pending: PendingStores,
    locals: LocalArrays,
    prefetches: Prefetches,
    windows: LoadedWindows,
}

impl Traffic {
    /// Makes the load that defines `value`.
    pub fn load(
        &mut self,
        gang: &mut Gang<'_>,
        values: &mut Values,
        value: ir::Value,
        access: &Access,
    ) -> Value {
        self.prefetches.slanted(gang, values, access);
        // Windows take much code, which a cold path is not worth.
        let is_cold = gang.b.is_cold();
        let word = match gang.accesses.kind_of_load(value, access) {
            AccessKind::Window if is_cold => {
                self.windows.forget_group(gang, value);
                None
            }
            AccessKind::Window => {
                self.pending.flush_to(gang, values, access.memory);
                Some(
                    self.windows
                        .load_group(gang, values, &mut self.prefetches, value, access),
                )
            }
            AccessKind::InWindow => self.windows.take(gang, value),
            AccessKind::Walk if !is_cold => Some(windows::load_along_row(
                gang,
                values,
                &mut self.prefetches,
                value,
                access,
            )),
            _ => None,
        };
        match word {
            Some(word) => gang
                .b
                .convert(ir::Conversion::Bitcast, word, access.ty.value_type()),
            None => self.load_alone(gang, values, access),
        }
    }

    /// Makes a load that shares nothing with others.
    fn load_alone(&mut self, gang: &mut Gang<'_>, values: &mut Values, access: &Access) -> Value {
        let AccessKind::Plain(pattern) = gang.accesses.kind(access) else {
            return self.locals.load(gang, values, access);
        };
        self.pending.flush_to(gang, values, access.memory);
        let elements = Elements::of(gang, access);
        let gather = |gang: &mut Gang<'_>, values: &mut Values| {
            let index = values.get(gang, access.index);
            elements.gather(gang, index)
        };
        match pattern {
            AccessPattern::Scalar => {
                let index = values.get(gang, access.index);
                elements.load_scalar(gang, index)
            }
            AccessPattern::Consecutive | AccessPattern::Strided(_)
                if let Some(index) = values.affine(gang, access.index) =>
            {
                let regular = |gang: &mut Gang<'_>| {
                    self.prefetches.ahead(gang, access, elements, index);
                    loads::affine(gang, access, elements, index)
                };
                gang.hoping(index.valid, regular, |gang| gather(gang, values))
            }
            AccessPattern::Repeated
                if let Some(repeat) = gang.accesses.strides.repeat(access.index)
                    && let Some(first) = values.first_lane(gang, access.index)
                    && let Some(lowest) = loads::lowest_with_room(gang, access, repeat, first) =>
            {
                // This never retreats, since whole rows may start in the middle of a period.
                gang.either(
                    lowest.valid,
                    |gang| loads::repeated(gang, elements, repeat, lowest.base),
                    |gang| gather(gang, values),
                )
            }
            _ => gather(gang, values),
        }
    }

    pub fn store(
        &mut self,
        gang: &mut Gang<'_>,
        values: &mut Values,
        access: &Access,
        value: ir::Value,
    ) {
        let AccessKind::Plain(pattern) = gang.accesses.kind(access) else {
            return self.locals.store(gang, values, access, value);
        };
        let elements = Elements::of(gang, access);
        // This is the last chance to retreat.
        let index = values.affine(gang, access.index);
        if let Some(index) = index {
            gang.assume(index.valid);
        }
        gang.had_effect = true;
        let value = values.get(gang, value);
        if let Some(index) = index
            && pending::may_wait(gang, elements, index)
        {
            return self
                .pending
                .add(gang, values, access, elements, index, value);
        }

        self.pending.flush_to(gang, values, access.memory);
        let mut scatter = |gang: &mut Gang<'_>| {
            let index = values.get(gang, access.index);
            elements.scatter(gang, index, value);
        };
        match (pattern, index) {
            (AccessPattern::Consecutive | AccessPattern::Strided(-1), Some(index)) => gang.either(
                index.valid,
                |gang| stores::consecutive(gang, access, elements, index, value),
                scatter,
            ),
            _ => scatter(gang),
        }
    }

    /// Makes the stores that wait. It must come before the mask changes, or others may look.
    pub fn flush(&mut self, gang: &mut Gang<'_>, values: &mut Values) {
        self.locals.forget();
        self.pending.flush(gang, values);
    }
}

/// Whether each lane's access is within one whole element, and those are consecutive. All the other
/// fields of those elements then exist too.
fn spans_elements(gang: &Gang<'_>, access: &Access, index: Affine) -> bool {
    let f = gang.kernel.f;
    let element_size = match f.memories[access.memory].kind {
        MemoryKind::Buffer(buffer) => f.buffers[buffer as usize].element_size,
        MemoryKind::Tile { element_size, .. } => element_size,
        _ => return false,
    };
    index.step == 1 && access.stride == element_size
}

/// The integer that reaches from one lane of a narrow access to the next, if there is one.
fn packed(elements: Elements, index: Affine) -> Option<Stored> {
    match (elements.stored, elements.spacing(index)) {
        (Stored::U8, 2) => Some(Stored::U16),
        (Stored::U8, 4) | (Stored::U16, 2) => Some(Stored::Whole(Type::I32)),
        _ => None,
    }
}
