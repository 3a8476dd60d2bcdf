//! Names of std's and glam's that the macros have to know. A name only ever chooses which code rustc
//! is asked to check, so a wrong guess is an error and never a wrong result.

use ambidex_syntax::{Operator, Scalar};

fn listed(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|word| word == name)
}

const FLOAT_METHODS: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil clamp copysign cos cosh div_euclid exp exp2 \
    exp_m1 floor fract from_bits hypot is_finite is_infinite is_nan is_normal is_sign_negative is_sign_positive ln ln_1p log \
    log10 log2 max min mul_add powf powi recip rem_euclid round round_ties_even signum sin sin_cos sinh sqrt tan tanh to_bits \
    to_degrees to_radians trunc";

const INTEGER_METHODS: &str = "abs abs_diff checked_add checked_div checked_mul checked_sub count_ones count_zeros div_ceil \
    div_euclid ilog2 isqrt leading_zeros pow rem_euclid rotate_left rotate_right saturating_add saturating_mul saturating_sub \
    signum trailing_zeros unsigned_abs wrapping_add wrapping_mul wrapping_neg wrapping_shl wrapping_shr wrapping_sub";

const VECTOR_METHODS: &str = "cross distance dot length length_squared lerp normalize";

/// Whether a trait, even one from another crate, is likely to reuse this name of an inherent method. A call then
/// asks for the twin that wins over the trait's, as the inherent method does.
pub fn is_contested(method: &str) -> bool {
    [FLOAT_METHODS, INTEGER_METHODS, VECTOR_METHODS].iter().any(|list| listed(list, method))
}

/// Whether `ty::method` is std's own function on a primitive.
pub fn is_primitive_method(ty: &str, method: &str) -> bool {
    Scalar::named(ty)
        .is_some_and(|scalar| listed(if scalar.is_float() { FLOAT_METHODS } else { INTEGER_METHODS }, method))
}

/// Whether the method's result is made of primitives when its receiver is.
pub fn keeps_plain(method: &str) -> bool {
    const OTHERS: &str = "len is_empty iter iter_mut rev step_by enumerate copied index cell_index tile_index in_bounds is_tile_leader uv";
    [FLOAT_METHODS, INTEGER_METHODS, OTHERS].iter().any(|list| listed(list, method))
}

/// Whether the library has this method for most receivers that have it.
pub fn is_common_method(method: &str) -> bool {
    keeps_plain(method) || listed("map zip filter fold sum any all take skip get unwrap unwrap_or sync", method)
}

/// Whether the method may belong to one of std's operator traits.
pub fn is_operator_method(method: &str) -> bool {
    matches!(method, "into" | "try_into") || Operator::of_method(method).is_some()
}

/// Whether the library has this float method among its `Transcendentals`.
pub fn is_transcendental(method: &str) -> bool {
    listed(
        "exp exp2 exp_m1 ln ln_1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh cbrt",
        method,
    )
}

/// Whether glam's `FloatExt` has this method.
pub fn is_float_ext(method: &str) -> bool {
    listed("lerp lerp_monotonic inverse_lerp smoothstep remap fract_gl step saturate move_towards", method)
}

/// For a swizzle or a method of `Float`'s alone, another method of its trait, which a user's is unlikely to have.
pub fn sibling(method: &str) -> Option<&'static str> {
    let is_swizzle = (2..=4).contains(&method.len()) && method.bytes().all(|letter| b"xyzw".contains(&letter));
    if is_swizzle { Some("yyyy") } else { (method == "to_f32").then_some("__in_scope") }
}

/// Whether the library has a twin of this name, although the real method works only where its trait is imported.
pub fn needs_import(method: &str) -> bool {
    sibling(method).is_some() || Operator::of_method(method).is_some_and(Operator::is_arithmetic)
}

/// The library's trait that holds the twin of `Trait::method`, for a trait of std's.
pub fn stand_in(name: &str, method: &str) -> Option<String> {
    let is_required = Operator::of_trait(name).is_some_and(|op| op.method() == method);
    if is_required || matches!((name, method), ("Into", "into") | ("TryInto", "try_into")) {
        return Some(format!("__{name}Operator"));
    }
    has_provided_methods(name).then(|| format!("__{name}"))
}

/// Whether the library gives the provided methods of this trait of std's, under the trait's own name.
fn has_provided_methods(name: &str) -> bool {
    listed("Iterator DoubleEndedIterator ExactSizeIterator PartialEq PartialOrd Ord", name)
}

/// Whether a method in `#[library(extension)]` stands for a type's own, and not for a trait's.
pub fn is_inherent(extension: &str, method: &str) -> bool {
    let is_of_trait = has_provided_methods(extension) || listed("Swizzles FloatExt", extension);
    !is_of_trait && (extension, method) != ("Floats", "to_f32")
}

/// Whether the library has a twin for a free function of this name.
pub fn is_library_function(name: &str) -> bool {
    const STD: &str =
        "swap replace take drop size_of from_fn min max identity zip repeat repeat_n repeat_with once successors";
    const GLAM: &str =
        "vec2 vec3 vec3a vec4 ivec2 ivec3 ivec4 uvec2 uvec3 uvec4 bvec2 bvec3 bvec4 mat2 mat3 mat3a mat4 quat";
    listed(STD, name) || listed(GLAM, name)
}

/// Traits whose impls kernels never call, so `#[portable]` leaves them as they are.
pub fn is_host_trait(name: &str) -> bool {
    const TRAITS: &str = "Copy Eq Debug Display Error FromStr Hash Drop Deref DerefMut AsRef AsMut Borrow BorrowMut \
        FromIterator Extend ExactSizeIterator FusedIterator LowerHex UpperHex LowerExp Binary Serialize Deserialize";
    listed(TRAITS, name)
}

/// Whether `owner::f(..)`, with this many arguments, is most likely one of std's heap types.
pub fn allocates(owner: &str, arguments: usize) -> bool {
    arguments < 2 && listed("Vec String Box VecDeque HashMap HashSet BTreeMap BTreeSet BinaryHeap", owner)
}

pub fn starts_upper(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}

/// `Circle`, but not `MAX` or `A`.
pub fn is_camel_case(name: &str) -> bool {
    starts_upper(name) && name.contains(char::is_lowercase)
}

pub fn is_type(name: &str) -> bool {
    starts_upper(name) || Scalar::named(name).is_some() || listed("f16 bf16 i128 u128 char str", name)
}
