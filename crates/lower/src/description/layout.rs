//! Where a type's scalars lie in a buffer, a table or the arguments.

use crate::{Scalar, Style, TypeInfo, description::types};
use std::rc::Rc;

/// Fields lie in order, each at its alignment, as in a `#[repr(C)]` struct. An enum is a `u32` tag
/// followed by the fields of all its variants. Only the elements of a buffer lie as Rust puts them.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(crate) size: u64,
    pub(crate) align: u64,
    /// Whether Rust's layout of the type is known too, which a buffer's elements need.
    pub(crate) native: bool,
    in_rust: Option<InRust>,
    pub(crate) parts: LayoutParts,
}

/// Where Rust puts a struct's fields. That differs from ours if it is packed.
#[derive(Clone, Debug)]
struct InRust {
    size: u64,
    offsets: Rc<[usize]>,
}

/// The size of the widest scalar.
pub(crate) const WIDEST: u64 = 8;

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub offset: u64,
    pub layout: Rc<Layout>,
}

pub(crate) type Fields = Vec<Field>;

#[derive(Clone, Debug)]
pub(crate) enum LayoutParts {
    Scalar(Scalar),
    Array(Rc<Layout>, u64),
    /// A tuple has no `TypeInfo`.
    Record(Option<TypeInfo>, Fields),
    Enum(TypeInfo, Vec<Fields>),
    /// An enum without fields, as Rust holds it: an integer, with these bits for each variant.
    Discriminant(TypeInfo, Scalar, Rc<[u64]>),
}

impl Layout {
    pub fn scalar(scalar: Scalar) -> Self {
        let size = scalar.bytes().into();
        Self {
            size,
            align: size,
            native: true,
            in_rust: None,
            parts: LayoutParts::Scalar(scalar),
        }
    }

    pub fn array(element: Layout, len: usize) -> Self {
        let Self {
            size,
            align,
            native,
            ..
        } = element;
        Self {
            size: size * len as u64,
            align,
            native,
            in_rust: None,
            parts: LayoutParts::Array(Rc::new(element), len as u64),
        }
    }

    pub fn record(info: Option<TypeInfo>, fields: Vec<Layout>) -> Self {
        let mut cursor = Cursor { size: 0, align: 1 };
        let native = fields.iter().all(|field| field.native);
        let fields = cursor.place(fields);
        cursor.finish(native, LayoutParts::Record(info, fields))
    }

    /// A range, from the layout of a tuple of its start, its end and, if inclusive, whether it is
    /// exhausted.
    pub fn range(bounds: Layout) -> Self {
        let LayoutParts::Record(_, fields) = bounds.parts else {
            unreachable!("a range's bounds are a tuple")
        };
        let style = Style::Range {
            inclusive: fields.len() > 2,
        };
        let info = TypeInfo {
            style,
            ..types::anonymous("Range", false, &[])
        };
        Self {
            native: false,
            parts: LayoutParts::Record(Some(info), fields),
            ..bounds
        }
    }

    pub fn enumeration(info: TypeInfo, variants: Vec<Vec<Layout>>) -> Self {
        let mut cursor = Cursor { size: 4, align: 4 };
        let variants = variants
            .into_iter()
            .map(|fields| cursor.place(fields))
            .collect();
        cursor.finish(false, LayoutParts::Enum(info, variants))
    }

    /// An enum without fields, in a buffer.
    pub fn discriminant(info: TypeInfo, size: usize, bits: Vec<u64>) -> Self {
        let scalar = match size {
            1 => Scalar::U8,
            2 => Scalar::U16,
            4 => Scalar::U32,
            _ => Scalar::U64,
        };
        Self {
            size: size as u64,
            parts: LayoutParts::Discriminant(info, scalar, bits.into()),
            ..Self::scalar(scalar)
        }
    }

    /// Notes the size and field offsets that Rust gave a record.
    #[must_use]
    pub fn against(self, size: usize, offsets: &[usize]) -> Self {
        Self {
            in_rust: Some(InRust {
                size: size as u64,
                offsets: offsets.into(),
            }),
            ..self
        }
    }

    /// The layout of a buffer's element, to which Rust gave this size and alignment.
    #[must_use]
    pub fn as_element(&self, size: usize, align: usize) -> Self {
        let layout = self.as_in_rust();
        Self {
            align: align as u64,
            native: layout.native && layout.size == size as u64,
            ..layout
        }
    }

    fn as_in_rust(&self) -> Self {
        match &self.parts {
            LayoutParts::Array(element, len) => Self::array(element.as_in_rust(), *len as usize),
            LayoutParts::Record(info, fields) => {
                let in_rust = self.in_rust.as_ref();
                let fields = fields.iter().enumerate().map(|(index, field)| Field {
                    offset: in_rust.map_or(field.offset, |rust| rust.offsets[index] as u64),
                    layout: Rc::new(field.layout.as_in_rust()),
                });
                let size = in_rust.map_or(self.size, |rust| rust.size);
                Self {
                    size,
                    parts: LayoutParts::Record(*info, fields.collect()),
                    ..self.clone()
                }
            }
            LayoutParts::Scalar(_) | LayoutParts::Enum(..) | LayoutParts::Discriminant(..) => {
                self.clone()
            }
        }
    }

    /// The most bytes that one access may move in a buffer of these elements. Only packing makes it
    /// less than `WIDEST`. One size serves the whole buffer, so that two accesses are either the
    /// same bytes or apart.
    pub(crate) fn grain(&self) -> u64 {
        self.grain_at(self.size, self.align == 1)
    }

    /// `steps` has the bits of every offset and stride that lead here.
    fn grain_at(&self, steps: u64, may_start_odd: bool) -> u64 {
        match &self.parts {
            // The lowest bit of any step is all the alignment that the scalar is sure to have.
            LayoutParts::Scalar(_) => match 1 << (steps | self.size).trailing_zeros() {
                2 if may_start_odd => 1,
                aligned if aligned < self.size => aligned,
                _ => WIDEST,
            },
            LayoutParts::Array(element, _) => element.grain_at(steps | element.size, may_start_odd),
            LayoutParts::Record(_, fields) => fields
                .iter()
                .map(|field| field.layout.grain_at(steps | field.offset, may_start_odd))
                .fold(WIDEST, u64::min),
            LayoutParts::Enum(..) | LayoutParts::Discriminant(..) => WIDEST,
        }
    }

    /// Adds padding at the end, as a SIMD type has.
    #[must_use]
    pub fn padded(self, size: usize) -> Self {
        Self {
            size: size as u64,
            ..self
        }
    }

    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// The scalar that covers a byte, and whether it is the bits of an `f16`. Padding and enums
    /// have none.
    pub fn scalar_at(&self, offset: u64) -> Option<(Scalar, bool)> {
        match &self.parts {
            _ if offset >= self.size => None,
            LayoutParts::Scalar(scalar) => Some((*scalar, false)),
            LayoutParts::Array(element, _) => element.scalar_at(offset % element.size),
            LayoutParts::Record(
                Some(TypeInfo {
                    style: Style::Half, ..
                }),
                _,
            ) => Some((Scalar::U16, true)),
            LayoutParts::Record(_, fields) => fields
                .iter()
                .find_map(|field| field.layout.scalar_at(offset.checked_sub(field.offset)?)),
            LayoutParts::Enum(..) | LayoutParts::Discriminant(..) => None,
        }
    }

    pub(crate) fn has_array(&self) -> bool {
        let any = |fields: &Fields| fields.iter().any(|field| field.layout.has_array());
        match &self.parts {
            LayoutParts::Scalar(_) | LayoutParts::Discriminant(..) => false,
            LayoutParts::Array(..) => true,
            LayoutParts::Record(_, fields) => any(fields),
            LayoutParts::Enum(_, variants) => variants.iter().any(any),
        }
    }

    /// Whether two layouts give the same values for the same bytes.
    pub(crate) fn same(&self, other: &Self) -> bool {
        let name = |info: &Option<TypeInfo>| info.map(|info| info.ty.id);
        self.size == other.size
            && match (&self.parts, &other.parts) {
                (LayoutParts::Scalar(a), LayoutParts::Scalar(b)) => a == b,
                (LayoutParts::Array(a, n), LayoutParts::Array(b, m)) => n == m && a.same(b),
                (LayoutParts::Record(a, x), LayoutParts::Record(b, y)) => {
                    name(a) == name(b)
                        && x.len() == y.len()
                        && x.iter().zip(y).all(|(x, y)| x.layout.same(&y.layout))
                }
                (LayoutParts::Enum(a, _), LayoutParts::Enum(b, _))
                | (LayoutParts::Discriminant(a, ..), LayoutParts::Discriminant(b, ..)) => {
                    a.ty.id == b.ty.id
                }
                _ => false,
            }
    }
}

struct Cursor {
    size: u64,
    align: u64,
}

impl Cursor {
    fn place(&mut self, fields: Vec<Layout>) -> Fields {
        let place = |field: Layout| {
            let offset = self.size.next_multiple_of(field.align);
            self.size = offset + field.size;
            self.align = self.align.max(field.align);
            Field {
                offset,
                layout: Rc::new(field),
            }
        };
        fields.into_iter().map(place).collect()
    }

    fn finish(self, native: bool, parts: LayoutParts) -> Layout {
        Layout {
            size: self.size.next_multiple_of(self.align),
            align: self.align,
            native,
            in_rust: None,
            parts,
        }
    }
}
