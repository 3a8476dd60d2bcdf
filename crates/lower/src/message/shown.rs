//! A kernel's value on the host, formatted as Rust formats the real one.

use crate::{Algebra, Scalar, Style, TypeInfo};
use half::{bf16, f16};
use std::fmt;

#[derive(Clone)]
pub struct Shown(pub(crate) ShownPiece);

#[derive(Clone)]
pub(crate) enum ShownPiece {
    Scalar(Scalar, u64),
    Text(String),
    /// Something that a fault's message leaves out.
    Omitted,
    Tuple(Vec<Shown>),
    List(Vec<Shown>),
    Named(TypeInfo, usize, Vec<Shown>),
}

impl Shown {
    pub(crate) fn scalar(scalar: Scalar, bits: u64) -> Self {
        Self(ShownPiece::Scalar(scalar, bits))
    }

    /// The bits of a half, if it is of this style.
    fn half(&self, style: Style) -> Option<u16> {
        match &self.0 {
            ShownPiece::Named(info, _, fields) if info.style == style => match fields[0].0 {
                ShownPiece::Scalar(_, bits) => Some(bits as u16),
                _ => None,
            },
            _ => None,
        }
    }

    fn debug(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (info, variant, fields) = match &self.0 {
            ShownPiece::Text(text) => return fmt::Debug::fmt(text, f),
            ShownPiece::Tuple(fields) if fields.is_empty() => return f.pad("()"),
            ShownPiece::Tuple(fields) => {
                return fields
                    .iter()
                    .fold(&mut f.debug_tuple(""), |tuple, field| tuple.field(field))
                    .finish();
            }
            ShownPiece::List(elements) => return f.debug_list().entries(elements).finish(),
            ShownPiece::Named(info, variant, fields) => (info, &info.variants[*variant], fields),
            ShownPiece::Omitted | ShownPiece::Scalar(..) => return f.write_str(".."),
        };
        if info.algebra() == Some(Algebra::Mask) {
            let lane = |field: &Shown| {
                if matches!(field.0, ShownPiece::Scalar(_, 0)) {
                    "0x0"
                } else {
                    "0xffffffff"
                }
            };
            return write!(
                f,
                "{}({})",
                variant.name,
                fields.iter().map(lane).collect::<Vec<_>>().join(", ")
            );
        }
        let is_vector = matches!(info.algebra(), Some(Algebra::Vector | Algebra::Quaternion));
        if is_vector || variant.fields.first().is_none_or(|name| *name == "0") {
            return fields
                .iter()
                .fold(&mut f.debug_tuple(variant.name), |tuple, field| {
                    tuple.field(field)
                })
                .finish();
        }
        variant
            .fields
            .iter()
            .zip(fields)
            .fold(
                &mut f.debug_struct(variant.name),
                |record, (name, field)| record.field(name, field),
            )
            .finish()
    }

    fn display(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            ShownPiece::Text(text) => f.pad(text),
            ShownPiece::Named(info, _, fields) if let Some(algebra) = info.algebra() => {
                let show = |field: &Shown| {
                    f.precision().map_or_else(
                        || field.to_string(),
                        |precision| format!("{field:.precision$}"),
                    )
                };
                let fields: Vec<_> = match &fields[..] {
                    [Shown(ShownPiece::Named(_, _, columns)), translation]
                        if algebra == Algebra::Affine =>
                    {
                        columns.iter().chain([translation]).map(show).collect()
                    }
                    _ => fields.iter().map(show).collect(),
                };
                write!(f, "[{}]", fields.join(", "))
            }
            _ => self.debug(f),
        }
    }
}

/// Forwards a formatting trait to the primitive. `float` and `bool` name the trait that those use.
macro_rules! forward {
    ($($name:ident: float $float:ident, bool $bool:ident, else $other:ident;)*) => {$(
        impl fmt::$name for Shown {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let ShownPiece::Scalar(scalar, bits) = self.0 else {
                    return if let Some(bits) = self.half(Style::Half) {
                        fmt::$name::fmt(&f16::from_bits(bits), f)
                    } else if let Some(bits) = self.half(Style::BrainHalf) {
                        fmt::$name::fmt(&bf16::from_bits(bits), f)
                    } else {
                        self.$other(f)
                    };
                };
                match scalar {
                    Scalar::Bool => fmt::$bool::fmt(&(bits != 0), f),
                    Scalar::F32 => fmt::$float::fmt(&f32::from_bits(bits as u32), f),
                    Scalar::F64 => fmt::$float::fmt(&f64::from_bits(bits), f),
                    Scalar::I8 => fmt::$name::fmt(&(bits as i8), f),
                    Scalar::I16 => fmt::$name::fmt(&(bits as i16), f),
                    Scalar::I32 => fmt::$name::fmt(&(bits as i32), f),
                    Scalar::I64 => fmt::$name::fmt(&(bits as i64), f),
                    Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => {
                        fmt::$name::fmt(&bits, f)
                    }
                }
            }
        }
    )*};
}

forward! {
    Display: float Display, bool Display, else display;
    Debug: float Debug, bool Debug, else debug;
    LowerExp: float LowerExp, bool Display, else display;
    UpperExp: float UpperExp, bool Display, else display;
    LowerHex: float Display, bool Display, else display;
    UpperHex: float Display, bool Display, else display;
    Binary: float Display, bool Display, else display;
    Octal: float Display, bool Display, else display;
}
