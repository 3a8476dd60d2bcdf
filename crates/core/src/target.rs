//! What a back end tells the passes of itself.

/// The operations that a back end takes as they are. Passes expand the others.
/// Where there are two flags, they are for `I32` and `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// Without it no `I64` is left, and a check or a print may carry twice `MAX_SITE_VALUES`
    /// values.
    pub int64: bool,
    /// Without it, a tally of `I64`s is added to one word at a time. Other 64-bit atomics stay.
    pub atomic64: bool,
    /// Whether `fast_math` gains by contracting to `Fma`. `mul_add` gives one regardless.
    pub fma: bool,
    pub mul_high: [bool; 2],
    pub leading_zeros: [bool; 2],
    pub trailing_zeros: [bool; 2],
    pub count_ones: [bool; 2],
    /// `FMin` and `FMax` of `F32`.
    pub float_min_max: bool,
    /// `UnsignedToFloat` and `FloatToUnsigned` with an `I32`.
    pub unsigned_floats: bool,
    /// Conversions between `I64` and floats, other than `Bitcast`.
    pub int64_floats: bool,
    /// Quotients and remainders.
    pub division: [bool; 2],
    /// Whether a remainder that wraps once at most is quicker as a comparison and a subtraction.
    pub subtracts_to_wrap: bool,
    /// Without them, collectives become tile memory and barriers.
    pub collectives: bool,
    /// Whether a counted loop that loads gains by running several turns with no test between them.
    pub batches_turns: bool,
    /// Whether a loop that never ends is safe to compile. If not, it faults after 2³² turns.
    pub endless_loops: bool,
}

impl Target {
    /// Takes everything.
    pub const FULL: Self = Self {
        int64: true,
        atomic64: true,
        fma: true,
        mul_high: [true; 2],
        leading_zeros: [true; 2],
        trailing_zeros: [true; 2],
        count_ones: [true; 2],
        float_min_max: true,
        unsigned_floats: true,
        int64_floats: true,
        division: [true; 2],
        subtracts_to_wrap: true,
        collectives: true,
        batches_turns: false,
        endless_loops: true,
    };
}
