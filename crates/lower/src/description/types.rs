//! What lowering is told of Rust's types.

use crate::{Derive, Derives, Scalar};
use std::{any::TypeId, cmp::Ordering, marker::PhantomData};

/// Any type, even one that generic code knows nothing about.
#[derive(Clone, Copy, Debug)]
pub struct RustType {
    pub id: TypeId,
    /// From `type_name`, for messages. Only `spelling.rs` may look into it.
    pub name: &'static str,
}

impl RustType {
    pub(crate) fn of<T: ?Sized + 'static>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: std::any::type_name::<T>(),
        }
    }

    /// The primitive that this is.
    pub fn scalar(self) -> Option<Scalar> {
        let primitive = PRIMITIVES
            .iter()
            .find(|primitive| primitive.id == self.id)?;
        Some(primitive.scalar)
    }

    /// The primitive that this is, or is a shared reference to.
    pub(crate) fn scalar_or_referent(self) -> Option<Scalar> {
        let is_meant =
            |primitive: &&PrimitiveIds| [primitive.id, primitive.reference].contains(&self.id);
        Some(PRIMITIVES.iter().find(is_meant)?.scalar)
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

struct PrimitiveIds {
    scalar: Scalar,
    id: TypeId,
    reference: TypeId,
}

const fn primitive<T: 'static>(scalar: Scalar) -> PrimitiveIds {
    PrimitiveIds {
        scalar,
        id: TypeId::of::<T>(),
        reference: TypeId::of::<&T>(),
    }
}

static PRIMITIVES: [PrimitiveIds; 13] = [
    primitive::<f32>(Scalar::F32),
    primitive::<f64>(Scalar::F64),
    primitive::<bool>(Scalar::Bool),
    primitive::<u8>(Scalar::U8),
    primitive::<u16>(Scalar::U16),
    primitive::<u32>(Scalar::U32),
    primitive::<u64>(Scalar::U64),
    primitive::<i8>(Scalar::I8),
    primitive::<i16>(Scalar::I16),
    primitive::<i32>(Scalar::I32),
    primitive::<i64>(Scalar::I64),
    primitive::<usize>(Scalar::U64),
    primitive::<isize>(Scalar::I64),
];

/// The id of a primitive. A value does not say whether it is a `usize` or a `u64`, so this is that
/// of the `u64`.
pub(crate) fn scalar_id(scalar: Scalar) -> TypeId {
    let primitive = PRIMITIVES
        .iter()
        .find(|primitive| primitive.scalar == scalar);
    primitive.expect("each is listed").id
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
    /// The same for all instances of one generic type, and for no other type.
    pub definition: TypeId,
    pub is_enum: bool,
    /// A struct has one, with its own name.
    pub variants: &'static [VariantInfo],
    pub style: Style,
    /// The traits that it is known to derive.
    pub derives: Derives,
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

/// What a type does that its fields do not show. It is stated where the type is declared portable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Marked `#[portable]`.
    User,
    /// One of std's, whose traits all work field by field.
    Std,
    /// `Option` or `Result`. `?` and `for` take the one field of the variant `success`.
    Fallible { success: usize },
    /// `cmp::Reverse`, which is ordered the other way.
    Reversed,
    /// One of std's ranges, in a layout. As a value, a range has no `TypeInfo`.
    Range { inclusive: bool },
    /// One of glam's. An operator that the library does not define works on each field.
    Componentwise(Algebra),
    /// `half::f16`, whose one field is its bits.
    Half,
    /// `half::bf16`, likewise.
    BrainHalf,
}

/// What one of glam's types stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algebra {
    Vector,
    /// A vector of `bool`s.
    Mask,
    Quaternion,
    Matrix,
    /// A matrix and a translation.
    Affine,
}

impl TypeInfo {
    /// One of the library's types. `Definition` is that type, with any arguments.
    pub fn of_library<Definition: ?Sized + 'static>(
        ty: RustType,
        is_enum: bool,
        variants: &'static [VariantInfo],
    ) -> Self {
        use Derive::*;
        Self {
            ty,
            definition: TypeId::of::<Definition>(),
            is_enum,
            variants,
            style: Style::Std,
            derives: Derives::of([Clone, Debug, PartialEq, PartialOrd, Ord]),
            hides: |_| Hides::No,
            forbidden: None,
        }
    }

    pub fn option(ty: RustType) -> Self {
        const VARIANTS: &[VariantInfo] = &[
            VariantInfo::new("None", &[], 0),
            VariantInfo::new("Some", &["0"], 1),
        ];
        Self {
            style: Style::Fallible { success: SOME },
            ..Self::of_library::<Option<()>>(ty, true, VARIANTS)
        }
    }

    pub fn result(ty: RustType) -> Self {
        const VARIANTS: &[VariantInfo] = &[
            VariantInfo::new("Ok", &["0"], 0),
            VariantInfo::new("Err", &["0"], 1),
        ];
        Self {
            style: Style::Fallible { success: 0 },
            ..Self::of_library::<Result<(), ()>>(ty, true, VARIANTS)
        }
    }

    pub fn ordering() -> Self {
        const VARIANTS: &[VariantInfo] = &[
            VariantInfo::new("Less", &[], -1),
            VariantInfo::new("Equal", &[], 0),
            VariantInfo::new("Greater", &[], 1),
        ];
        Self::of_library::<Ordering>(RustType::of::<Ordering>(), true, VARIANTS)
    }

    pub fn phantom_data(ty: RustType) -> Self {
        const VARIANTS: &[VariantInfo] = &[VariantInfo::new("PhantomData", &[], 0)];
        Self::of_library::<PhantomData<()>>(ty, false, VARIANTS)
    }

    pub fn variant_named(&self, name: &str) -> Option<usize> {
        if self.is_enum {
            self.variants
                .iter()
                .position(|variant| variant.name == name)
        } else {
            Some(0)
        }
    }

    /// What it stands for, if it is one of glam's.
    pub(crate) fn algebra(&self) -> Option<Algebra> {
        match self.style {
            Style::Componentwise(algebra) => Some(algebra),
            _ => None,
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
}

/// The indices of `Option`'s variants.
pub(crate) const NONE: usize = 0;
pub(crate) const SOME: usize = 1;

/// The type of a value that lowering makes itself. Nothing looks such a type up by its id.
pub(crate) fn unidentified(name: &'static str) -> RustType {
    RustType {
        name,
        ..RustType::of::<TypeInfo>()
    }
}

/// A type that only lowering makes.
pub(crate) fn anonymous(
    name: &'static str,
    is_enum: bool,
    variants: &'static [VariantInfo],
) -> TypeInfo {
    TypeInfo::of_library::<TypeInfo>(unidentified(name), is_enum, variants)
}

pub(crate) fn option() -> TypeInfo {
    TypeInfo::option(unidentified("Option"))
}
