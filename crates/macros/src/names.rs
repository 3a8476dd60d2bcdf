//! Names of std's and glam's that the macros have to know. A name only ever chooses which code
//! rustc is asked to check, so a wrong guess is an error and never a wrong result.

use ambidex_syntax::{Derive, Operator, Scalar};

fn listed(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|word| word == name)
}

const FLOAT_METHODS: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil clamp copysign \
                             cos cosh div_euclid exp exp2 exp_m1 floor fract from_bits hypot \
                             is_finite is_infinite is_nan is_normal is_sign_negative \
                             is_sign_positive ln ln_1p log log10 log2 max min mul_add powf powi \
                             recip rem_euclid round round_ties_even signum sin sin_cos sinh sqrt \
                             tan tanh to_bits to_degrees to_radians trunc midpoint next_up \
                             next_down is_subnormal";

const INTEGER_METHODS: &str = "\
    abs abs_diff checked_add checked_div checked_mul checked_sub count_ones count_zeros div_ceil \
    div_euclid ilog2 isqrt leading_zeros pow rem_euclid rotate_left rotate_right saturating_add \
    saturating_mul saturating_sub signum trailing_zeros unsigned_abs wrapping_add wrapping_mul \
    wrapping_neg wrapping_shl wrapping_shr wrapping_sub";

const VECTOR_METHODS: &str = "cross distance dot length length_squared lerp normalize";

/// Whether a trait, even one from another crate, is likely to reuse this name of an inherent
/// method. A call then asks for the twin that wins over the trait's, as the inherent method does.
pub fn is_contested(method: &str) -> bool {
    [FLOAT_METHODS, INTEGER_METHODS, VECTOR_METHODS]
        .iter()
        .any(|list| listed(list, method))
}

/// Whether `ty::method` is std's own function on a primitive.
pub fn is_primitive_method(ty: &str, method: &str) -> bool {
    Scalar::named(ty).is_some_and(|scalar| {
        listed(
            if scalar.is_float() {
                FLOAT_METHODS
            } else {
                INTEGER_METHODS
            },
            method,
        )
    })
}

/// Whether the method's result is made of primitives when its receiver is.
pub fn keeps_plain(method: &str) -> bool {
    const OTHERS: &str = "len is_empty iter iter_mut rev step_by enumerate copied index \
                          cell_index tile_index in_bounds is_tile_leader uv";
    [FLOAT_METHODS, INTEGER_METHODS, OTHERS]
        .iter()
        .any(|list| listed(list, method))
}

/// Whether the library has this method for most receivers that have it.
pub fn is_common_method(method: &str) -> bool {
    keeps_plain(method)
        || listed(
            "map zip filter fold sum any all take skip get unwrap unwrap_or sync",
            method,
        )
}

/// Whether the method may belong to one of std's operator traits.
pub fn is_operator_method(method: &str) -> bool {
    matches!(method, "into" | "try_into") || Operator::of_method(method).is_some()
}

/// Whether the library has this float method among its `Transcendentals`.
fn is_transcendental(method: &str) -> bool {
    listed(
        "exp exp2 exp_m1 ln ln_1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh \
         acosh atanh cbrt",
        method,
    )
}

/// Whether glam's `FloatExt` has this method.
pub fn is_float_ext(method: &str) -> bool {
    listed(
        "lerp lerp_monotonic inverse_lerp smoothstep remap fract_gl step saturate move_towards",
        method,
    )
}

/// For a swizzle or a method of `Float`'s alone, another method of its trait, which a user's is
/// unlikely to have.
pub fn sibling(method: &str) -> Option<&'static str> {
    let is_swizzle =
        (2..=4).contains(&method.len()) && method.bytes().all(|letter| b"xyzw".contains(&letter));
    if is_swizzle {
        Some("yyyy")
    } else {
        is_only_of_float(method).then_some("__in_scope")
    }
}

/// Whether some float has this method only from `Float`: `to_f32` for the primitives, and the rest
/// for the halves.
fn is_only_of_float(method: &str) -> bool {
    const OTHERS: &str = "to_f32 abs floor ceil round round_ties_even trunc fract recip sqrt \
                          to_degrees to_radians midpoint div_euclid rem_euclid powf powi log \
                          atan2 hypot mul_add sin_cos next_up next_down is_subnormal";
    is_transcendental(method) || listed(OTHERS, method)
}

/// The library's trait that holds the twin of `Trait::method`, for a trait of std's.
pub fn stand_in(name: &str, method: &str) -> Option<String> {
    let is_required = Operator::of_trait(name).is_some_and(|op| op.method() == method);
    if is_required || matches!((name, method), ("Into", "into") | ("TryInto", "try_into")) {
        return Some(format!("__{name}Operator"));
    }
    has_provided_methods(name).then(|| format!("__{name}"))
}

/// Whether the library gives the provided methods of this trait of std's, under the trait's own
/// name.
fn has_provided_methods(name: &str) -> bool {
    listed(
        "Iterator DoubleEndedIterator ExactSizeIterator PartialEq PartialOrd Ord",
        name,
    )
}

/// Whether a method in `#[library(extension)]` stands for a type's own, and not for a trait's.
pub fn is_inherent(extension: &str, method: &str) -> bool {
    let is_of_trait = has_provided_methods(extension)
        || listed("Swizzles FloatExt AnyFloat HalfFloats", extension);
    !is_of_trait && (extension, method) != ("Floats", "to_f32")
}

/// Whether the library has a twin for a free function of this name.
pub fn is_library_function(name: &str) -> bool {
    const STD: &str = "swap replace take drop size_of from_fn min max identity zip repeat \
                       repeat_n repeat_with once successors";
    const GLAM: &str = "vec2 vec3 vec3a vec4 ivec2 ivec3 ivec4 uvec2 uvec3 uvec4 bvec2 bvec3 \
                        bvec4 mat2 mat3 mat3a mat4 quat";
    listed(STD, name) || listed(GLAM, name)
}

/// Traits whose impls kernels never call, so `#[portable]` leaves them as they are.
pub fn is_host_trait(name: &str) -> bool {
    const TRAITS: &str = "Copy Eq Debug Display Error FromStr Hash Drop Deref DerefMut AsRef \
                          AsMut Borrow BorrowMut FromIterator Extend ExactSizeIterator \
                          FusedIterator LowerHex UpperHex LowerExp Binary Serialize Deserialize";
    listed(TRAITS, name)
}

/// Whether `owner::f(..)`, with this many arguments, is most likely one of std's heap types.
pub fn allocates(owner: &str, arguments: usize) -> bool {
    arguments < 2
        && listed(
            "Vec String Box VecDeque HashMap HashSet BTreeMap BTreeSet BinaryHeap",
            owner,
        )
}

const ITERATOR_METHODS: &str = "\
    next size_hint count last nth step_by chain zip map for_each filter filter_map enumerate \
    peekable skip_while take_while map_while skip take scan flat_map flatten fuse inspect by_ref \
    collect partition try_fold try_for_each fold reduce all any find find_map position rposition \
    max min max_by_key max_by min_by_key min_by rev unzip copied cloned cycle sum product cmp \
    partial_cmp eq ne lt le gt ge is_sorted is_sorted_by is_sorted_by_key into_iter next_back \
    nth_back try_rfold rfold rfind len";

/// The methods that a type gets from an impl of this trait, if it is one of std's that kernels use.
pub fn methods_of_std_trait(name: &str) -> impl Iterator<Item = &'static str> + use<> {
    let methods = match name {
        "Iterator" => ITERATOR_METHODS,
        "PartialEq" => "eq ne",
        "PartialOrd" => "partial_cmp lt le gt ge",
        "Ord" => "cmp min max clamp",
        "Into" => "into",
        "TryInto" => "try_into",
        "Default" | "From" | "TryFrom" | "Sum" | "Product" => "",
        _ => Operator::of_trait(name).map_or("", Operator::method),
    };
    methods.split_ascii_whitespace()
}

/// Whether this is a trait of std's or Ambidex's whose methods all have twins, but for those that
/// are provided.
pub fn is_known_bound(name: &str) -> bool {
    const TRAITS: &str = "Copy Sized Send Sync Unpin Eq Debug Display Fn FnMut FnOnce Into \
                          TryInto ExactSizeIterator FusedIterator Pod Zeroable Element Number \
                          Float Components";
    listed(TRAITS, name) || Operator::of_trait(name).is_some()
}

/// Whether one of those traits has a method of this name that may lack a twin.
pub fn is_provided(method: &str) -> bool {
    method != "into_iter" && listed(ITERATOR_METHODS, method)
        || listed("clone_from fmt index index_mut", method)
}

/// Whether `receiver.method(..)` gives one of std's iterators by value, as a rule.
pub fn makes_iterator(method: &str) -> bool {
    listed(
        "iter iter_mut into_iter chunks chunks_exact windows rev enumerate step_by filter_map \
         take_while",
        method,
    )
}

/// Whether this is one of `Iterator`'s methods that take `self`, and that give an iterator unless
/// they consume it.
pub fn takes_iterator(method: &str) -> bool {
    listed(
        "map zip filter filter_map rev enumerate step_by copied cloned skip take fold sum product \
         count for_each",
        method,
    )
}

/// For each number of arguments, the methods whose decoys the probe module has, which saves each
/// probe its own.
pub const COMMON_DECOYS: [&str; 3] = [
    "abs acos asin atan ceil cos exp exp2 floor fract is_finite is_nan ln log2 recip round signum \
     sin sin_cos sqrt tan tanh to_bits trunc count_ones leading_zeros trailing_zeros length \
     length_squared normalize len is_empty iter iter_mut into_iter next rev enumerate copied sum \
     count clone into unwrap is_some is_none",
    "atan2 copysign hypot max min powf powi pow rem_euclid div_ceil abs_diff rotate_left \
     rotate_right saturating_add saturating_sub wrapping_add wrapping_mul wrapping_sub dot cross \
     distance get map zip filter any all take skip step_by unwrap_or contains fill load",
    "clamp mul_add lerp swap fold fetch_add store",
];

pub fn has_common_decoy(method: &str, arity: usize) -> bool {
    COMMON_DECOYS
        .get(arity)
        .is_some_and(|list| listed(list, method))
}

/// Whether a slice or `Space` has a method of this name that takes `&self`.
pub fn takes_shared(method: &str) -> bool {
    listed(
        "len is_empty iter get index cell_index tile_index in_bounds is_tile_leader uv sync",
        method,
    )
}

/// Whether a number has a method of this name that takes `self`, and a slice has none.
pub fn takes_number(method: &str) -> bool {
    (listed(FLOAT_METHODS, method) || listed(INTEGER_METHODS, method))
        && !method.starts_with("rotate_")
}

/// The library types that have a method of this name, if one of those methods is generic or has
/// rare bounds. rustc cannot be asked about such a name, as nothing infers its arguments. It
/// refuses one that is missing here.
pub fn owners_of_generic(method: &str) -> Vec<&'static str> {
    const OWNERS: &[(&str, &str)] = &[
        (
            "Slice",
            "align_to align_to_mut array_windows as_array as_chunks as_chunks_mut \
             as_chunks_unchecked as_chunks_unchecked_mut as_mut_array as_rchunks as_rchunks_mut \
             binary_search_by binary_search_by_key chunk_by chunk_by_mut concat connect contains \
             copy_within ends_with fill_with first_chunk first_chunk_mut get get_disjoint_mut \
             get_disjoint_unchecked_mut get_mut get_unchecked get_unchecked_mut into_vec \
             is_sorted_by is_sorted_by_key join last_chunk last_chunk_mut partition_point rsplit \
             rsplit_mut rsplitn rsplitn_mut select_nth_unstable_by select_nth_unstable_by_key \
             sort_by sort_by_cached_key sort_by_key sort_unstable_by sort_unstable_by_key split \
             split_first_chunk split_first_chunk_mut split_inclusive split_inclusive_mut \
             split_last_chunk split_last_chunk_mut split_mut split_off split_off_mut splitn \
             splitn_mut starts_with strip_prefix strip_suffix",
        ),
        (
            "Text",
            "contains ends_with find get get_mut get_unchecked get_unchecked_mut match_indices \
             matches parse replace replacen rfind rmatch_indices rmatches rsplit rsplit_once \
             rsplit_terminator rsplitn split split_inclusive split_once split_terminator splitn \
             starts_with strip_prefix strip_suffix trim_end_matches trim_left_matches \
             trim_matches trim_right_matches trim_start_matches",
        ),
        (
            "Option Result",
            "and and_then as_deref as_deref_mut inspect map map_or map_or_else or or_else \
             unwrap_or_default unwrap_or_else",
        ),
        (
            "Option",
            "filter get_or_insert_default get_or_insert_with is_none_or is_some_and ok_or \
             ok_or_else replace take_if zip",
        ),
        ("Result", "inspect_err is_err_and is_ok_and map_err"),
        (
            "Range RangeFrom RangeInclusive RangeTo RangeToInclusive",
            "contains",
        ),
        (
            "AtomicF32 AtomicF64 AtomicI32 AtomicI64 AtomicU32 AtomicU64",
            "fetch_update get_mut try_update update",
        ),
        (
            "Array Vec2 Vec3 Vec3A Vec4 IVec2 IVec3 IVec4 UVec2 UVec3 UVec4",
            "map",
        ),
        ("Peekable", "next_if next_if_eq next_if_map next_if_map_mut"),
        ("bool", "then then_some"),
        ("Ordering", "then then_with"),
        ("f32 f64", "to_int_unchecked"),
        (
            "Space",
            "tile tile_sum tile_min tile_max tile_exclusive_sum",
        ),
    ];
    let rows = OWNERS.iter().filter(|(_, methods)| listed(methods, method));
    rows.flat_map(|(owners, _)| owners.split(' ')).collect()
}

pub fn is_std_variant(name: &str) -> bool {
    matches!(name, "Some" | "None" | "Ok" | "Err")
}

/// Whether a derive's path may start so, and be std's.
pub fn leads_to_std_derive(first_segment: &str) -> bool {
    listed("std core clone cmp default fmt marker", first_segment)
}

/// Whether an attribute, a derive or a segment of its path is known to give a type no methods of
/// its own.
pub fn adds_no_methods(word: &str) -> bool {
    const WORDS: &str = "portable derive repr doc cfg cfg_attr allow expect warn deny forbid \
                         must_use non_exhaustive deprecated automatically_derived rustfmt skip Eq \
                         Hash hash bytemuck Pod Zeroable NoUninit AnyBitPattern serde Serialize \
                         Deserialize ambidex Parameter";
    listed(WORDS, word) || Derive::named(word).is_some() || leads_to_std_derive(word)
}

/// Whether an attribute whose path starts so leaves the meaning of a function, an `impl` block or a
/// trait as it is.
pub fn is_inert(first_segment: &str) -> bool {
    const WORDS: &str = "doc inline cold must_use allow expect warn deny forbid deprecated \
                         track_caller cfg cfg_attr test ignore should_panic no_mangle export_name \
                         link_section unsafe target_feature automatically_derived rustfmt clippy \
                         diagnostic rust_analyzer";
    listed(WORDS, first_segment)
}

/// Whether `word!(..)` writes no items but those in its arguments, or is no macro at all.
pub fn adds_no_items(word: &str) -> bool {
    const WORDS: &str = "if while match return in assert assert_eq assert_ne debug_assert \
                         debug_assert_eq debug_assert_ne panic unreachable todo unimplemented \
                         matches print println eprint eprintln write writeln format format_args \
                         vec dbg cfg cfg_if cfg_select concat stringify env option_env file line \
                         column module_path include_str include_bytes compile_error offset_of \
                         thread_local";
    listed(WORDS, word)
}

pub fn starts_upper(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}

/// `Circle`, but not `MAX` or `A`.
pub fn is_camel_case(name: &str) -> bool {
    starts_upper(name) && name.contains(char::is_lowercase)
}

pub fn is_type(name: &str) -> bool {
    starts_upper(name)
        || Scalar::named(name).is_some()
        || listed("f16 bf16 i128 u128 char str", name)
}
