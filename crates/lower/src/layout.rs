//! Where a type's scalars lie in a buffer, a table or the arguments.

use crate::{Scalar, Style, TypeInfo, types};
use std::rc::Rc;

/// Fields lie in order, each at its alignment, as in a `#[repr(C)]` struct. An enum is a `u32` tag
/// followed by the fields of all its variants.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(crate) size: u64,
    pub(crate) align: u64,
    /// Whether Rust lays the type out in the same way, which a buffer's elements need.
    pub(crate) native: bool,
    pub(crate) parts: Parts,
}

pub(crate) type Fields = Vec<(u64, Rc<Layout>)>;

#[derive(Clone, Debug)]
pub(crate) enum Parts {
    Scalar(Scalar),
    Array(Rc<Layout>, u64),
    /// A tuple has no `TypeInfo`.
    Record(Option<TypeInfo>, Fields),
    Enum(TypeInfo, Vec<Fields>),
}

impl Layout {
    pub fn scalar(scalar: Scalar) -> Self {
        let size = scalar.bytes().into();
        Self { size, align: size, native: true, parts: Parts::Scalar(scalar) }
    }

    pub fn array(element: Layout, len: usize) -> Self {
        let Self { size, align, native, .. } = element;
        Self { size: size * len as u64, align, native, parts: Parts::Array(Rc::new(element), len as u64) }
    }

    pub fn record(info: Option<TypeInfo>, fields: Vec<Layout>) -> Self {
        let mut cursor = Cursor { size: 0, align: 1 };
        let native = fields.iter().all(|field| field.native);
        let fields = cursor.place(fields);
        cursor.finish(native, Parts::Record(info, fields))
    }

    /// A range, from the layout of a tuple of its start, its end and, if inclusive, whether it is exhausted.
    pub fn range(bounds: Layout) -> Self {
        let Parts::Record(_, fields) = bounds.parts else { unreachable!("a range's bounds are a tuple") };
        let style = Style::Range { inclusive: fields.len() > 2 };
        let info = TypeInfo { style, ..types::anonymous("Range", false, &[]) };
        Self { native: false, parts: Parts::Record(Some(info), fields), ..bounds }
    }

    pub fn enumeration(info: TypeInfo, variants: Vec<Vec<Layout>>) -> Self {
        let mut cursor = Cursor { size: 4, align: 4 };
        let variants = variants.into_iter().map(|fields| cursor.place(fields)).collect();
        cursor.finish(false, Parts::Enum(info, variants))
    }

    /// Compares a record with the size and field offsets that Rust gave it.
    #[must_use]
    pub fn against(mut self, size: usize, offsets: &[usize]) -> Self {
        if let Parts::Record(_, fields) = &self.parts {
            let same_offsets = fields.iter().zip(offsets).all(|(field, &offset)| field.0 == offset as u64);
            self.native &= same_offsets && self.size == size as u64;
        }
        self
    }

    /// Adds padding at the end, as a SIMD type has.
    #[must_use]
    pub fn padded(self, size: usize) -> Self {
        Self { size: size as u64, ..self }
    }

    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// The scalar that covers a byte, and whether it is the bits of an `f16`. Padding and enums have none.
    pub fn scalar_at(&self, offset: u64) -> Option<(Scalar, bool)> {
        match &self.parts {
            _ if offset >= self.size => None,
            Parts::Scalar(scalar) => Some((*scalar, false)),
            Parts::Array(element, _) => element.scalar_at(offset % element.size),
            Parts::Record(Some(TypeInfo { style: Style::Half, .. }), _) => Some((Scalar::U16, true)),
            Parts::Record(_, fields) => fields.iter().find_map(|(at, field)| field.scalar_at(offset.checked_sub(*at)?)),
            Parts::Enum(..) => None,
        }
    }

    pub(crate) fn has_array(&self) -> bool {
        let any = |fields: &Fields| fields.iter().any(|field| field.1.has_array());
        match &self.parts {
            Parts::Scalar(_) => false,
            Parts::Array(..) => true,
            Parts::Record(_, fields) => any(fields),
            Parts::Enum(_, variants) => variants.iter().any(any),
        }
    }

    /// Whether two layouts give the same values for the same bytes.
    pub(crate) fn same(&self, other: &Self) -> bool {
        let name = |info: &Option<TypeInfo>| info.map(|info| info.ty.id);
        self.size == other.size
            && match (&self.parts, &other.parts) {
                (Parts::Scalar(a), Parts::Scalar(b)) => a == b,
                (Parts::Array(a, n), Parts::Array(b, m)) => n == m && a.same(b),
                (Parts::Record(a, x), Parts::Record(b, y)) => {
                    name(a) == name(b) && x.len() == y.len() && x.iter().zip(y).all(|(x, y)| x.1.same(&y.1))
                }
                (Parts::Enum(a, _), Parts::Enum(b, _)) => a.ty.id == b.ty.id,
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
            (self.size, self.align) = (offset + field.size, self.align.max(field.align));
            (offset, Rc::new(field))
        };
        fields.into_iter().map(place).collect()
    }

    fn finish(self, native: bool, parts: Parts) -> Layout {
        Layout { size: self.size.next_multiple_of(self.align), align: self.align, native, parts }
    }
}
