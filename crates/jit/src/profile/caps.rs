//! What an instruction set can do.

use ambidex_core::ir::Stored;

/// The operations that a code generator takes, beyond those that all must. The vector IR's builder
/// makes the others from plainer ones. Unless it says otherwise, an entry speaks of vectors, and
/// *wide* lanes have 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caps {
    /// How many 32-bit lanes a register has: 4, 8 or 16.
    pub lanes: u32,
    /// How many vector registers there are.
    pub registers: u32,
    /// Masks have registers of their own, and any operation can take one at no cost.
    pub mask_registers: bool,

    /// The smallest scalar, in bytes, that loads and stores under a mask can take.
    pub min_masked_bytes: Option<u32>,
    /// Loads of 4 or 8 bytes from an address for each lane, under a mask or not.
    pub gathers: bool,
    /// Stores of the same kind. Lanes that share an address go lowest first.
    pub scatters: bool,
    /// Prefetches, and stores that bypass the caches (non-temporal stores).
    pub cache_hints: bool,
    /// A store of bytes or half words from several registers saturates, where it should truncate.
    pub narrowing_saturates: bool,

    /// A fused multiply-add is one instruction. Without this it is still exact, but slow.
    pub fma: bool,
    /// `if a < b { a } else { b }` of floats is one instruction, and so is its mirror image.
    pub float_choices: bool,
    /// Estimates of `1 / x` and `1 / sqrt(x)`, good to 11 bits.
    pub reciprocal_estimates: bool,

    /// Every comparison of integers. Without this there are only `==` and signed `<`.
    pub all_comparisons: bool,
    /// Shifts by another count in each lane.
    pub lane_shifts: bool,
    /// Rotations by a constant.
    pub rotations: bool,
    /// Counts of leading zeros.
    pub leading_zeros: bool,
    /// Sums, differences, minima and maxima of each 8 or 16 bits, and products of each 16.
    pub part_arithmetic: bool,
    /// A quick product of numbers below 2¹⁵.
    pub short_products: bool,
    /// The high half of a product of 32-bit lanes.
    pub high_products: bool,
    /// The whole product of the low halves of wide lanes.
    pub half_products: bool,
    /// Products of wide lanes.
    pub wide_products: bool,
    /// Minima and maxima of wide integers.
    pub wide_min_max: bool,
    /// Signed right shifts of wide lanes.
    pub wide_signed_shifts: bool,

    /// Conversions to and from `f16`.
    pub halves: bool,
    /// Every conversion between integers and floats. Without this there are those from `i32`, and
    /// that from `f32` to `i32`.
    pub all_conversions: bool,
    /// The conversion from `f64` to `i32` too.
    pub f64_to_i32: bool,
    /// Conversions of scalars between unsigned integers and floats.
    pub unsigned_scalar_conversions: bool,
    /// What converting a float to a signed integer gives, if it does not fit.
    pub out_of_range: OutOfRange,
}

/// What becomes of NaN, and of a float that is too large for its integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutOfRange {
    /// Any value, so a kernel's own saturation must stay whole.
    Unspecified,
    /// The least integer, which is already what Rust wants at the low end.
    LeastInteger,
}

impl Caps {
    /// What every code generator must take: little more than WebAssembly's 128-bit SIMD.
    pub const BASELINE: Self = Self {
        lanes: 4,
        registers: 16,
        mask_registers: false,
        min_masked_bytes: None,
        gathers: false,
        scatters: false,
        cache_hints: false,
        narrowing_saturates: false,
        fma: false,
        float_choices: false,
        reciprocal_estimates: false,
        all_comparisons: false,
        lane_shifts: false,
        rotations: false,
        leading_zeros: false,
        part_arithmetic: false,
        short_products: false,
        high_products: false,
        half_products: false,
        wide_products: false,
        wide_min_max: false,
        wide_signed_shifts: false,
        halves: false,
        all_conversions: false,
        f64_to_i32: false,
        unsigned_scalar_conversions: false,
        out_of_range: OutOfRange::Unspecified,
    };

    /// The size of a vector register.
    pub fn register_bytes(&self) -> u32 {
        4 * self.lanes
    }

    /// Whether consecutive scalars of this kind can be loaded and stored under a mask.
    pub fn can_mask(&self, stored: Stored) -> bool {
        self.min_masked_bytes
            .is_some_and(|least| stored.bytes() >= least)
    }
}
