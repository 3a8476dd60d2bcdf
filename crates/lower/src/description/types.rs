//! What lowering is told of Rust's types.

use crate::Scalar;
use std::any::{TypeId, type_name};

/// Any type, even one that generic code knows nothing about.
#[derive(Clone, Copy, Debug)]
pub struct RustType {
    pub id: TypeId,
    pub name: &'static str,
}

impl RustType {
    /// The primitive that this is.
    pub fn scalar(self) -> Option<Scalar> {
        Scalar::named(self.name)
    }

    /// How many references the type starts with, and the name of what they lead to.
    ///
    /// Only a type's name can tell this of a type parameter. A test pins the spelling.
    pub fn peel(self) -> (usize, &'static str) {
        let (mut depth, mut name) = (0, self.name);
        while let Some(rest) = name.strip_prefix('&') {
            (depth, name) = (depth + 1, rest.strip_prefix("mut ").unwrap_or(rest));
        }
        (depth, name)
    }

    pub fn is_mutable_reference(self) -> bool {
        self.name.starts_with("&mut ")
    }

    /// Whether this type or function is one that only Ambidex's library can make portable.
    pub fn is_library(self) -> bool {
        // A user's crate may have the name of one of these, but hardly its modules too.
        const TRAITS: &str = "core::ops:: core::cmp:: core::iter:: core::clone:: core::default:: \
                              core::convert:: glam::swizzles:: glam::float::FloatExt ambidex_portable::";
        if let Some(path) = self.trait_path() {
            return TRAITS.split(' ').any(|module| path.starts_with(module));
        }
        let root = self.name.split("::").next().unwrap_or_default();
        matches!(
            root,
            "core" | "std" | "alloc" | "glam" | "half" | "ambidex_portable"
        ) || Scalar::named(root).is_some()
            || root.starts_with('[')
    }

    /// Whether this is the other type, in which [`Anything`] stands for any type, and what follows
    /// it for any more.
    pub(crate) fn fits(self, pattern: RustType) -> bool {
        let is_array = |ty: RustType| {
            let before_length = ty
                .name
                .trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == ']');
            before_length.ends_with("; ") && !ty.name.ends_with("]]")
        };
        match pattern.name.split_once(type_name::<Anything>()) {
            Some((start, _)) => self.name.starts_with(start) && is_array(self) == is_array(pattern),
            None => self.id == pattern.id,
        }
    }

    /// What follows `as`, in the name of a trait's method: `<Type as Trait>::method`.
    pub(crate) fn trait_path(self) -> Option<&'static str> {
        let (inside, mut depth) = (self.name.strip_prefix('<')?, 0);
        inside.char_indices().find_map(|(at, letter)| {
            depth +=
                i32::from(letter == '<') - i32::from(letter == '>' && !inside[..at].ends_with('-'));
            inside[at..].strip_prefix(" as ").filter(|_| depth == 0)
        })
    }

    /// Why a kernel cannot call a trait's method of this name on this type.
    pub fn hides(self, method: &str) -> String {
        format!(
            "`{}::{method}` hides a trait's method, and is not portable; mark its `impl` \
             `#[portable]`",
            self.name
        )
    }
}

/// A generic argument that stands for all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anything;

impl Iterator for Anything {
    type Item = Self;

    fn next(&mut self) -> Option<Self> {
        None
    }
}

/// Whether a type has a method of its own that is not portable, and so hides a trait's of the same
/// name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hides {
    No,
    Yes,
    /// A macro may have given it one.
    Maybe,
    /// The same, but an impl that has examined the type can tell.
    UnlessExamined,
}

/// A struct or an enum.
#[derive(Clone, Copy, Debug)]
pub struct TypeInfo {
    pub ty: RustType,
    pub is_enum: bool,
    /// A struct has one, with its own name.
    pub variants: &'static [VariantInfo],
    pub style: Style,
    /// The traits that it is known to derive.
    pub derives: &'static [&'static str],
    /// It is asked for a method's name.
    pub hides: fn(&str) -> Hides,
    /// A trait that it implements, and that would run code where no syntax shows it.
    pub forbidden: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
pub struct VariantInfo {
    pub name: &'static str,
    pub fields: &'static [&'static str],
    pub discriminant: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Marked `#[portable]`.
    User,
    /// One of std's.
    Std,
    /// One of glam's. An operator that the library does not define works on each field.
    Componentwise,
    /// `half::f16`, whose one field is its bits.
    Half,
    /// `half::bf16`, likewise.
    BrainHalf,
    /// One of std's ranges, in a layout. As a value, a range has no `TypeInfo`.
    Range { inclusive: bool },
}

impl TypeInfo {
    pub fn variant_named(&self, name: &str) -> Option<usize> {
        if self.is_enum {
            self.variants
                .iter()
                .position(|variant| variant.name == name)
        } else {
            Some(0)
        }
    }

    pub fn derives(&self, name: &str) -> bool {
        self.derives.contains(&name)
    }

    /// Whether it is one of glam's pairs of a matrix and a translation.
    pub(crate) fn is_affine(&self) -> bool {
        self.style == Style::Componentwise && self.variants[0].name.starts_with("Affine")
    }

    /// One of std's types, whose traits all work field by field.
    pub const fn of_std(ty: RustType, is_enum: bool, variants: &'static [VariantInfo]) -> Self {
        let derives = &["Clone", "Debug", "PartialEq", "PartialOrd", "Ord"];
        Self {
            ty,
            is_enum,
            variants,
            style: Style::Std,
            derives,
            hides: |_| Hides::No,
            forbidden: None,
        }
    }
}

impl VariantInfo {
    pub const fn new(
        name: &'static str,
        fields: &'static [&'static str],
        discriminant: i64,
    ) -> Self {
        Self {
            name,
            fields,
            discriminant,
        }
    }

    pub const OPTION: &[Self] = &[Self::new("None", &[], 0), Self::new("Some", &["0"], 1)];
    pub const RESULT: &[Self] = &[Self::new("Ok", &["0"], 0), Self::new("Err", &["0"], 1)];
    pub const PHANTOM_DATA: &[Self] = &[Self::new("PhantomData", &[], 0)];
    pub const ORDERING: &[Self] = &[
        Self::new("Less", &[], -1),
        Self::new("Equal", &[], 0),
        Self::new("Greater", &[], 1),
    ];
}

/// For a value of std's that lowering makes itself. Nothing looks such a type up by its id.
pub(crate) fn anonymous(
    name: &'static str,
    is_enum: bool,
    variants: &'static [VariantInfo],
) -> TypeInfo {
    TypeInfo::of_std(
        RustType {
            id: TypeId::of::<TypeInfo>(),
            name,
        },
        is_enum,
        variants,
    )
}

pub(crate) fn option() -> TypeInfo {
    anonymous("Option", true, VariantInfo::OPTION)
}
