//! The faster ways to write an operation, which a driver has to earn. See `DESIGN.md`.

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

/// Something that WGSL does not promise. Code relies on it only if the self-test has seen it on the
/// driver at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Integer operations that feed one another are folded rightly. WGSL does promise this one, but
    /// FXC takes `((6 * x + 3) & 3) * 8` to be 8, among much else.
    Integers,
    /// Float arithmetic keeps its order, if what `wgsl/order.rs` names is hidden.
    Arithmetic,
    /// A comparison with NaN is false, and the bits of a float can be trusted to show one.
    Comparisons,
    /// `min` and `max` pass over NaN, and take -0 to be less than 0.
    MinMax,
    /// `fma` rounds once, and `exp2` is within 2 ULP.
    Precise,
    /// A conversion from a `u32` to a float rounds once.
    UnsignedCasts,
    /// Conversions between floats and 64-bit integers round once.
    WideCasts,
    /// `floor` and its kin are right for a large `f64`.
    RoundingF64,
    /// A subgroup holds consecutive invocations, and its shuffles and ballots follow their order.
    Subgroups,
}

impl Form {
    pub const ALL: [Self; 9] = [
        Self::Integers,
        Self::Arithmetic,
        Self::Comparisons,
        Self::MinMax,
        Self::Precise,
        Self::UnsignedCasts,
        Self::WideCasts,
        Self::RoundingF64,
        Self::Subgroups,
    ];
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Forms(u32);

impl Forms {
    pub fn contains(self, form: Form) -> bool {
        self.0 >> form as u8 & 1 == 1
    }

    pub fn remove(&mut self, form: Form) {
        self.0 &= !(1 << form as u8);
    }
}

impl FromIterator<Form> for Forms {
    fn from_iter<I: IntoIterator<Item = Form>>(forms: I) -> Self {
        Self(
            forms
                .into_iter()
                .fold(0, |bits, form| bits | 1 << form as u8),
        )
    }
}

impl fmt::Debug for Forms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(Form::ALL.into_iter().filter(|&form| self.contains(form)))
            .finish()
    }
}

/// Whether the driver heeds branches at any depth that WGSL allows. Few kernels need to know, so
/// its test waits until one does.
#[derive(Clone)]
pub(crate) struct DeepBranches(Arc<LazyLock<bool, Box<dyn FnOnce() -> bool + Send>>>);

impl DeepBranches {
    pub fn known(is_earned: bool) -> Self {
        Self::tested_by(move || is_earned)
    }

    pub fn tested_by(test: impl FnOnce() -> bool + Send + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(test))))
    }

    /// The first call may run a shader, and wait for it.
    pub fn is_earned(&self) -> bool {
        **self.0
    }
}

impl fmt::Debug for DeepBranches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeepBranches").finish_non_exhaustive()
    }
}
