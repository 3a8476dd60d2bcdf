//! What a launch's arguments decide about its code, before there is any IR.

use crate::texture::TextureUnits;

/// The answers to the questions that a kernel's parameters ask in turn, such as whether a view is
/// strided. A kernel is lowered once for each form that it meets.
///
/// The usual answer is 0, and is not stored. So most launches have the empty form, which costs
/// nothing to make or to look up.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Form(Vec<Unusual>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Unusual {
    question: u32,
    answer: u8,
}

impl Form {
    /// The form of `prepare`, `listing`, `arguments` and `export`.
    pub const USUAL: &Self = &Self(Vec::new());

    #[inline]
    pub fn record(&mut self, question: u32, answer: u8) {
        if answer != 0 {
            self.0.push(Unusual { question, answer });
        }
    }

    pub fn choices(&self, texture_units: TextureUnits) -> Choices<'_> {
        Choices {
            texture_units,
            unusual: &self.0,
            question: 0,
        }
    }
}

/// Gives the answers of a form, in order.
pub struct Choices<'a> {
    /// The device's answer, which is the same for all its launches.
    pub(crate) texture_units: TextureUnits,
    unusual: &'a [Unusual],
    question: u32,
}

impl Choices<'_> {
    pub(crate) fn next(&mut self) -> u8 {
        let unusual = self.unusual.iter().find(|it| it.question == self.question);
        self.question += 1;
        unusual.map_or(0, |it| it.answer)
    }

    pub(crate) fn next_is_unusual(&mut self) -> bool {
        self.next() != 0
    }
}
