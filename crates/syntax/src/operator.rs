//! The traits of std that lowering knows, such as `Add` and `Clone`.

use borsh::{BorshDeserialize, BorshSerialize};

macro_rules! operators {
    ($($name:ident $method:ident,)*) => {
        /// A trait of std's that kernels use. These cannot hold twins, so they are resolved by
        /// type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
        pub enum Operator { $($name),* }

        impl Operator {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn trait_name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            /// The trait's required method.
            pub fn method(self) -> &'static str {
                match self { $(Self::$name => stringify!($method)),* }
            }
        }
    };
}

operators! {
    Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl,
    Shr shr, AddAssign add_assign, SubAssign sub_assign, MulAssign mul_assign, DivAssign div_assign,
    RemAssign rem_assign, BitAndAssign bitand_assign, BitOrAssign bitor_assign,
    BitXorAssign bitxor_assign, ShlAssign shl_assign, ShrAssign shr_assign, Neg neg, Not not,
    PartialEq eq, PartialOrd partial_cmp, Ord cmp, Index index, IndexMut index_mut, Default default,
    Clone clone, From from, TryFrom try_from, Iterator next, DoubleEndedIterator next_back,
    IntoIterator into_iter, Sum sum, Product product,
}

/// How many operators have an assigning form. They come first, and those forms next.
const ARITHMETIC: usize = 10;

impl Operator {
    pub fn of_trait(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.trait_name() == name)
    }

    pub fn of_method(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.method() == name)
    }

    /// Whether it is `Neg`, `Not`, an operator with an assigning form, or such a form.
    pub fn is_arithmetic(self) -> bool {
        self as usize <= Self::Not as usize
    }

    /// `AddAssign` for `Add`.
    pub fn assigning(self) -> Self {
        Self::ALL[self as usize + ARITHMETIC]
    }

    /// `Add` for `AddAssign`.
    pub fn unassigning(self) -> Option<Self> {
        (self as usize)
            .checked_sub(ARITHMETIC)
            .filter(|&index| index < ARITHMETIC)
            .map(|index| Self::ALL[index])
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}
