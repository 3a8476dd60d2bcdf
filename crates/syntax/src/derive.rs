//! The derives of std's whose meaning lowering knows.

/// Lowering gives each its meaning field by field. The macros write out `Default`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derive {
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    PartialOrd,
    Ord,
}

impl Derive {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Clone" => Self::Clone,
            "Copy" => Self::Copy,
            "Debug" => Self::Debug,
            "Default" => Self::Default,
            "PartialEq" => Self::PartialEq,
            "PartialOrd" => Self::PartialOrd,
            "Ord" => Self::Ord,
            _ => return None,
        })
    }
}

/// A set of them, with a bit for each. Generated code passes it as one literal.
#[derive(Clone, Copy, Debug)]
pub struct Derives(pub u8);

impl Derives {
    pub fn of(derives: impl IntoIterator<Item = Derive>) -> Self {
        Self(
            derives
                .into_iter()
                .fold(0, |bits, derive| bits | 1 << derive as u8),
        )
    }

    pub fn contains(self, derive: Derive) -> bool {
        self.0 & 1 << derive as u8 != 0
    }
}
