//! The primitives that the portable library is written on.
//!
//! `crates/portable/src/library/intrinsics.rs` gives each its signature and says what it does.
//! `crates/lower/src/builtin` provides it.

use borsh::{BorshDeserialize, BorshSerialize};

macro_rules! intrinsics {
    ($($(#[$doc:meta])* $family:ident($kind:ident) { $($name:ident)* })*) => {
        #[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
        pub enum Intrinsic {
            $($family($kind),)*
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
            pub enum $kind { $($name),* }
        )*

        const NAMES: &[(&str, Intrinsic)] = &[
            $($((stringify!($name), Intrinsic::$family($kind::$name)),)*)*
        ];
    };
}

intrinsics! {
    /// On any value, or on none.
    General(GeneralIntrinsic) {
        Transmute UnsetArray Unsupported IsConstant IsNumber Debug FastMath OnGpu PreciseGpu
        UnaryMath BinaryMath
    }
    /// On primitives.
    Number(NumberIntrinsic) {
        Cast Bitcast HalfToFloat FloatToHalf
        WrappingAdd WrappingSub WrappingMul AddFits SubFits MulFits MulHigh IntMin IntMax
        LeadingZeros TrailingZeros CountOnes
        Abs Sqrt Floor Ceil Trunc RoundTiesEven MulAdd FloatMin FloatMax Pin
        ApproxSin ApproxCos ApproxExp2 ApproxLog2
    }
    /// On a reference to an array, a slice or a struct.
    Aggregate(AggregateIntrinsic) {
        Len Element Subslice SliceBounds FieldCount FieldAt WithFields
    }
    Iterator(IteratorIntrinsic) {
        Indexed Stream WithLeap WithRandomAccess
        Stop Skip Step StepBack StepOr Unskipped Leap Remaining
        ItemAt LastOffset Offsets OffsetsThrough
    }
    /// Questions about an iterator's type, so their answers are constants.
    IteratorIs(IteratorQuestion) {
        IsIndexed IsCountable IsEndless IsRange IsRandomAccess
    }
    /// On `&Space`.
    Space(SpaceIntrinsic) {
        Index CellIndex TileIndex InBounds Sync TileSum TileMin TileMax TileExclusiveSum
    }
    /// On a reference to an atomic.
    Atomic(AtomicIntrinsic) {
        AtomicLoad AtomicStore AtomicSwap AtomicAdd AtomicAnd AtomicOr AtomicXor
        AtomicMin AtomicMax AtomicCompareExchange
    }
    /// On a reference to a total.
    Total(TotalIntrinsic) {
        AddToTotal
    }
    /// On a reference to a texture's texels.
    Texture(TextureIntrinsic) {
        WithOneTexture IsInHardware HardwareFilters LoadTexel StoreTexel
        FilterClamped FilterWrapped FilterReflected
    }
}

impl Intrinsic {
    /// The one that the library calls by this name, such as `count_ones` for `CountOnes`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.replace('_', "");
        let (_, intrinsic) = NAMES
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(&name))?;
        Some(*intrinsic)
    }
}
