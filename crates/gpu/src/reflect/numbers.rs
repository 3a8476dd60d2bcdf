//! Whether an argument has the shader's types of number in the shader's places.

use super::{EntryPoint, Variable};
use naga::{
    ArraySize, Handle, Scalar, ScalarKind, Type, TypeInner, common::wgsl::TryToWgsl,
    proc::Alignment,
};
use std::ops::ControlFlow;

/// The elements of an argument.
pub struct Elements<'a> {
    pub size: usize,
    pub count: usize,
    /// The number that covers a byte of an element, or `None` for padding.
    pub number_at: &'a dyn Fn(usize) -> Option<Number>,
}

/// A type of number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Unsigned(usize),
    Signed(usize),
    Float(usize),
}

impl Number {
    fn of(scalar: Scalar) -> Self {
        match scalar.kind {
            ScalarKind::Float => Self::Float(scalar.width.into()),
            ScalarKind::Sint => Self::Signed(scalar.width.into()),
            _ => Self::Unsigned(scalar.width.into()),
        }
    }

    fn name(self) -> String {
        match self {
            Self::Unsigned(bytes) => format!("u{}", 8 * bytes),
            Self::Signed(bytes) => format!("i{}", 8 * bytes),
            Self::Float(bytes) => format!("f{}", 8 * bytes),
        }
    }

    /// Whether it is `wanted`, or one of the usual ways to pack numbers.
    fn stands_for(self, wanted: Number) -> bool {
        use Number::*;
        match (self, wanted) {
            (Unsigned(1), _)
            | (Unsigned(2), Float(2))
            | (Unsigned(4), Unsigned(2) | Signed(2) | Float(2)) => true,
            (Unsigned(own) | Signed(own) | Float(own), Unsigned(word) | Signed(word))
                if own < 4 && own < word =>
            {
                true
            }
            _ => self == wanted,
        }
    }
}

const WORD: Number = Number::Unsigned(4);

impl EntryPoint {
    /// Why the numbers in `given` do not suit `variable`, if they do not.
    pub fn wrong_number(&self, variable: &Variable, given: &Elements<'_>) -> Option<String> {
        let given_at = |offset: usize| (given.number_at)(offset % given.size);
        let ControlFlow::Break((offset, wanted, got)) = self.walk(
            variable.ty,
            0,
            given,
            &mut |offset, wanted| match given_at(offset)
                .filter(|got| !got.stands_for(Number::of(wanted)))
            {
                Some(got) => ControlFlow::Break((offset, wanted, got)),
                None => ControlFlow::Continue(()),
            },
        ) else {
            return None;
        };

        let other_type = self.walk(
            variable.ty,
            0,
            given,
            &mut |_, other| match other == wanted {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(()),
            },
        );
        let is_words = (0..given.size)
            .step_by(4)
            .all(|offset| given_at(offset) == Some(WORD));
        // Plain words can hold a struct of several types, and a 64-bit integer can be two words.
        let is_raw_struct = is_words && other_type.is_break();
        let is_wide_integer = |number| matches!(number, Number::Unsigned(8) | Number::Signed(8));
        let is_split = is_words && is_wide_integer(Number::of(wanted));
        let is_joined = is_wide_integer(got) && variable.element == "vec2<u32>";
        if is_raw_struct || (given.size == 8 && (is_split || is_joined)) {
            return None;
        }
        Some(format!(
            "holds `{}` at byte {offset}, but got `{}`",
            wanted.to_wgsl_for_diagnostics(),
            got.name()
        ))
    }

    /// Visits the numbers of a type at `start`, as far as the argument goes and until the two
    /// repeat.
    fn walk<B>(
        &self,
        ty: Handle<Type>,
        start: usize,
        given: &Elements<'_>,
        visit: &mut impl FnMut(usize, Scalar) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let bytes = given.size * given.count;
        let mut run = |start: usize, count: usize, scalar: Scalar| {
            let offsets = (start..bytes).step_by(scalar.width.into());
            offsets
                .take(count)
                .try_for_each(|offset| visit(offset, scalar))
        };
        match self.types[ty].inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => run(start, 1, scalar),
            TypeInner::Vector { size, scalar } => run(start, size as usize, scalar),
            TypeInner::Matrix {
                columns,
                rows,
                scalar,
            } => {
                let stride = (Alignment::from(rows) * u32::from(scalar.width)) as usize;
                (0..columns as usize)
                    .try_for_each(|column| run(start + column * stride, rows as usize, scalar))
            }
            TypeInner::Array { base, size, stride } => {
                let length = if let ArraySize::Constant(length) = size {
                    length.get() as usize
                } else {
                    usize::MAX
                };
                for offset in (start..bytes).step_by(stride as usize).take(length) {
                    if offset > start && (offset - start).is_multiple_of(given.size) {
                        break;
                    }
                    self.walk(base, offset, given, visit)?;
                }
                ControlFlow::Continue(())
            }
            TypeInner::Struct { ref members, .. } => members.iter().try_for_each(|member| {
                self.walk(member.ty, start + member.offset as usize, given, visit)
            }),
            _ => ControlFlow::Continue(()),
        }
    }
}
