//! The primitives that lowering provides. Adding one touches this file, the list in
//! `crates/syntax/src/intrinsic.rs`, and `crates/lower/src/builtin`.

use ambidex_macros::library;

/// Declares each as the intrinsic of its own name, or else as the one after `=`.
macro_rules! intrinsics {
    ($(
        $(#[$doc:meta])*
        fn $name:ident $([$($generics:tt)*])? ($($params:tt)*) $(-> $result:ty)?
        $(= $intrinsic:ident)?;
    )*) => {$(
        intrinsics! {
            @one [$($intrinsic)? $name]
            $(#[$doc])* pub(crate) fn $name<$($($generics)*)?>($($params)*) $(-> $result)?
        }
    )*};
    (@one [$intrinsic:ident $($unused:ident)?] $($signature:tt)*) => {
        #[library]
        $($signature)* {
            intrinsic!($intrinsic)
        }
    };
}

// These are constants, and only the arm that a constant condition takes is lowered.
intrinsics! {
    /// Whether the kernel is lowered as a debug build.
    fn debug() -> bool;
    fn fast_math() -> bool;
    /// Whether the device has `approx_sin`, `approx_cos`, `approx_exp2` and `approx_log2`. Only
    /// `math` may ask this or the next: all else is lowered before a device is known.
    fn on_gpu() -> bool;
    /// Whether it is a GPU whose `mul_add` rounds once, and whose `approx_exp2` is within 2 ULP
    /// everywhere.
    fn precise_gpu() -> bool;
    /// Whether the value is known before any pass has run.
    fn is_constant[T](value: T) -> bool;
    /// Whether the value is a primitive, and not a struct or a reference.
    fn is_number[T](value: T) -> bool;
    /// Refuses the kernel, if lowering gets here.
    fn unsupported(cause: &str) -> !;
}

intrinsics! {
    /// The same value, under another type.
    fn transmute[A, B](value: A) -> B;
    /// `as`, between any two primitives.
    fn cast[A, B](value: A) -> B;
    /// Between a float and an integer of its width.
    fn bitcast[A, B](value: A) -> B;
    fn half_to_float(bits: u16) -> f32;
    fn float_to_half(value: f32) -> u16;

    fn wrapping_add[T](a: T, b: T) -> T;
    fn wrapping_sub[T](a: T, b: T) -> T;
    fn wrapping_mul[T](a: T, b: T) -> T;
    fn add_fits[T](a: T, b: T) -> bool;
    fn sub_fits[T](a: T, b: T) -> bool;
    fn mul_fits[T](a: T, b: T) -> bool;
    /// The high half of the double-width product.
    fn mul_high[T](a: T, b: T) -> T;
    fn int_min[T](a: T, b: T) -> T;
    fn int_max[T](a: T, b: T) -> T;
    fn leading_zeros[T](value: T) -> u32;
    fn trailing_zeros[T](value: T) -> u32;
    fn count_ones[T](value: T) -> u32;

    fn abs[F](x: F) -> F;
    fn sqrt[F](x: F) -> F;
    fn floor[F](x: F) -> F;
    fn ceil[F](x: F) -> F;
    fn trunc[F](x: F) -> F;
    fn round_ties_even[F](x: F) -> F;
    fn mul_add[F](x: F, factor: F, addend: F) -> F;
    /// These pass over NaN, and give the first of two zeros.
    fn float_min[F](a: F, b: F) -> F;
    fn float_max[F](a: F, b: F) -> F;
    /// The IR's operation for a `MathFn`, which is given as a constant number.
    fn unary_math[F](function: usize, x: F) -> F;
    fn binary_math[F, G](function: usize, x: F, y: G) -> F;
    /// The same number, which a driver cannot see through.
    fn pin[F](x: F) -> F;
    fn approx_sin(x: f32) -> f32;
    fn approx_cos(x: f32) -> f32;
    fn approx_exp2(x: f32) -> f32;
    fn approx_log2(x: f32) -> f32;
}

// None of these checks bounds.
intrinsics! {
    fn element[T](slice: &[T], index: usize) -> &T;
    fn element_mut[T](slice: &[T], index: usize) -> &mut T = element;
    /// `R` is a reference to a slice, mutable or not.
    fn subslice[T, R](slice: &[T], start: usize, len: usize) -> R;
    /// The half-open bounds that any range gives in the slice.
    fn slice_bounds[T, R](slice: &[T], range: R) -> (usize, usize);
    /// An array whose elements have to be written before they are read.
    fn unset_array[T, const N: usize](len: usize) -> [T; N];

    /// For structs whose fields have one type, as glam's have.
    fn field_count[S](record: &S) -> usize;
    fn field_at[S, T](record: &S, index: usize) -> &T;
    /// A struct of the same type as `like`, with each field made from its constant index.
    fn with_fields[S, T](like: &S, field: impl FnMut(usize) -> T) -> S;
}

// An iterator's step gives an item, or leaves through `stop` or `skip`. No `Option` is made.
intrinsics! {
    /// An iterator over `item(index)` for each index in a range of `usize`. `item` has no effects.
    fn indexed[R, T, Out](indices: R, item: impl FnMut(usize) -> T) -> Out;
    /// Any other iterator. Each function is lowered only if something calls it.
    fn stream[S, T, Out](
        state: S,
        step: impl Fn(&mut S) -> T,
        step_back: impl Fn(&mut S) -> T,
        remaining: impl Fn(&mut S) -> usize
    ) -> Out;
    /// Gives a stream its own `leap`. Without one, it drops nothing.
    fn with_leap[S, Out](stream: Out, leap: impl Fn(&mut S, usize, bool) -> usize) -> Out;
    fn with_random_access[Out](iterator: Out, random_access: bool) -> Out;
    fn stop() -> !;
    fn skip() -> !;
    fn step[I: Iterator](iterator: &mut I) -> I::Item;
    fn step_back[I: Iterator](iterator: &mut I) -> I::Item;
    /// Repeats `step` until it does not skip.
    fn unskipped[T](step: impl FnMut() -> T) -> T;
    /// The item of `step`, or that of `ended` where `step` stops.
    fn step_or[T](step: impl FnOnce() -> T, ended: impl FnOnce() -> T) -> T;
    /// Drops up to `count` items from one end, if that takes no loop. Gives how many are still to
    /// be dropped.
    fn leap[I](iterator: &mut I, count: usize, back: bool) -> usize;
    /// How many items are left, or `usize::MAX` if there are more.
    fn remaining[I](iterator: &I) -> usize;

    fn item_at[I: Iterator](iterator: &I, offset: usize) -> I::Item;
    /// The offset of the last item, if there is one.
    fn last_offset[I](iterator: &I) -> usize;
    /// The offset of each item, as indices for `indexed`.
    fn offsets[I](iterator: &I) -> std::ops::Range<usize>;
    fn offsets_through(last: usize, is_empty: bool) -> std::ops::RangeInclusive<usize>;
}

// These depend only on the iterator's type, so they are constants.
intrinsics! {
    /// Whether `item_at`, `last_offset` and `offsets` work on it.
    fn is_indexed[I](iterator: &I) -> bool;
    /// Whether it is indexed, and `remaining` is sure to be exact. `0..=u64::MAX` has one item too
    /// many.
    fn is_countable[I](iterator: &I) -> bool;
    fn is_endless[I](iterator: &I) -> bool;
    fn is_range[I](iterator: &I) -> bool;
    /// Whether std's `zip` reads it by index, and so never takes an item that has no partner.
    fn is_random_access[I](iterator: &I) -> bool;
}

intrinsics! {
    fn tile_sum[T](space: &crate::Space, value: T) -> T;
    fn tile_min[T](space: &crate::Space, value: T) -> T;
    fn tile_max[T](space: &crate::Space, value: T) -> T;
    fn tile_exclusive_sum[T](space: &crate::Space, value: T) -> T;

    fn atomic_load[A, T](atomic: &A) -> T;
    fn atomic_store[A, T](atomic: &A, value: T) -> T;
    fn atomic_swap[A, T](atomic: &A, value: T) -> T;
    fn atomic_add[A, T](atomic: &A, value: T) -> T;
    fn atomic_and[A, T](atomic: &A, value: T) -> T;
    fn atomic_or[A, T](atomic: &A, value: T) -> T;
    fn atomic_xor[A, T](atomic: &A, value: T) -> T;
    fn atomic_min[A, T](atomic: &A, value: T) -> T;
    fn atomic_max[A, T](atomic: &A, value: T) -> T;
    /// Gives the old value. Floats are compared by their bits.
    fn atomic_compare_exchange[A, T](atomic: &A, expected: T, new: T) -> T;
    /// Adds each number in `value`. The flag is a constant, which tells the two halves apart.
    fn add_to_total[A, T](total: &A, value: T, is_bf16: bool);
}

// A kernel may choose among textures at run time. All but the first need the texels of just one.
intrinsics! {
    fn with_one_texture[T, R](texels: &[T], body: impl FnMut(&[T]) -> R) -> R;
    /// Whether a GPU's texture units hold the texels, which then cannot be indexed. A constant.
    fn is_in_hardware[T](texels: &[T]) -> bool;
    /// Whether they can filter them too. A constant.
    fn hardware_filters[T](texels: &[T]) -> bool;
    /// `channel` is a constant, here and below.
    fn load_texel[T, C](texels: &[T], x: u32, y: u32, z: u32, channel: usize) -> C;
    fn filter_clamped[T](texels: &[T], x: f32, y: f32, z: f32, channel: usize) -> f32;
    fn filter_wrapped[T](texels: &[T], x: f32, y: f32, z: f32, channel: usize) -> f32;
    fn filter_reflected[T](texels: &[T], x: f32, y: f32, z: f32, channel: usize) -> f32;
    fn store_texel[T, C](texels: &[T], x: u32, y: u32, z: u32, r: C, g: C, b: C, a: C);
}
