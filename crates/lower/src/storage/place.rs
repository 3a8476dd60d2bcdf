//! Places: what can be read, written, borrowed and taken apart.

use crate::{
    Lowered, Lowering, RustType, Scalar, Style, TypeInfo,
    storage::{
        local::LocalPlace,
        memory::MemoryPlace,
        value::{Enum, RecordKind, Value},
    },
    unreachable,
};
use ambidex_core::ir::{self, BinOp};
use std::rc::Rc;

/// Arrays of up to this many scalars are copied without a loop.
const UNROLLED_COPY: u64 = 64;

#[derive(Clone)]
pub(crate) enum Place {
    /// A temporary, or a variable that never changes.
    Value(Value),
    Local(LocalPlace),
    Memory(MemoryPlace),
    Slice(Slice),
    /// One of several, chosen at run time by its index.
    Either(ir::Value, Rc<[Place]>),
}

#[derive(Clone)]
pub(crate) struct Slice {
    pub array: Rc<Place>,
    pub start: ir::Value,
    pub len: ir::Value,
}

/// The outermost structure of what a place holds.
pub(crate) enum Outline {
    Unset,
    Scalar(Scalar),
    /// With its number of fields.
    Record(RecordKind, usize),
    Enum(TypeInfo),
    Array(u64),
    Slice,
    Ref,
}

impl Outline {
    pub fn info(&self) -> Option<TypeInfo> {
        match self {
            Outline::Record(RecordKind::Struct(info), _) | Outline::Enum(info) => Some(*info),
            _ => None,
        }
    }
}

const UNSET: Place = Place::Value(Value::Unset);

impl Lowering {
    pub(crate) fn outline(&mut self, place: &Place) -> Outline {
        match place {
            Place::Value(Value::Unset | Value::Literal(_)) => Outline::Unset,
            Place::Value(Value::Scalar(scalar, _)) => Outline::Scalar(*scalar),
            Place::Value(Value::Record(kind, fields)) => {
                Outline::Record(kind.clone(), fields.len())
            }
            Place::Value(Value::Enum(value)) => Outline::Enum(value.info),
            Place::Value(Value::Array(elements)) => Outline::Array(elements.len() as u64),
            Place::Value(Value::Repeat(_, len) | Value::Frozen(_, len)) => Outline::Array(*len),
            Place::Value(Value::Ref(_)) => Outline::Ref,
            Place::Local(local) => self.local_form(*local),
            Place::Memory(place) => place.outline(),
            Place::Slice(_) => Outline::Slice,
            Place::Either(_, options) => {
                let forms: Vec<_> = options.iter().map(|option| self.outline(option)).collect();
                // Arrays of several lengths can only be one slice.
                let merged = forms.into_iter().reduce(|a, b| match (a, b) {
                    (Outline::Array(n), Outline::Array(m)) if n != m => Outline::Slice,
                    (Outline::Unset, form) | (_, form @ Outline::Slice) | (form, _) => form,
                });
                merged.unwrap_or(Outline::Unset)
            }
        }
    }

    fn each_option(
        &mut self,
        tag: ir::Value,
        options: &[Place],
        mut f: impl FnMut(&mut Self, &Place) -> Lowered<Place>,
    ) -> Lowered<Place> {
        Ok(Place::Either(
            tag,
            options
                .iter()
                .map(|option| f(self, option))
                .collect::<Lowered<_>>()?,
        ))
    }

    /// A field of a record (variant 0) or of an enum's variant.
    pub(crate) fn field(&mut self, place: &Place, variant: usize, field: usize) -> Lowered<Place> {
        let found = match place {
            Place::Value(Value::Record(_, fields)) => Some(Place::Value(fields[field].clone())),
            Place::Value(Value::Enum(value)) => value.payloads[variant]
                .as_ref()
                .map(|fields| Place::Value(fields[field].clone())),
            Place::Local(local) => self.local_field(*local, variant, field).map(Place::Local),
            Place::Memory(place) => place.field(variant, field).map(Place::Memory),
            Place::Either(tag, options) => {
                Some(self.each_option(*tag, options, |this, option| {
                    this.field(option, variant, field)
                })?)
            }
            Place::Value(_) | Place::Slice(_) => None,
        };
        Ok(found.unwrap_or(UNSET))
    }

    pub(crate) fn read_field(&mut self, place: &Place, field: usize) -> Lowered<Value> {
        let field = self.field(place, 0, field)?;
        self.read(&field)
    }

    /// An enum's tag, and which variants it may be.
    pub(crate) fn read_tag(
        &mut self,
        place: &Place,
        info: &TypeInfo,
    ) -> Lowered<(ir::Value, Vec<bool>)> {
        let mut possible = vec![false; info.variants.len()];
        let tag = match place {
            Place::Value(Value::Enum(value)) => {
                return Ok((
                    value.tag,
                    value.payloads.iter().map(Option::is_some).collect(),
                ));
            }
            Place::Local(local) => return self.local_tag(*local),
            Place::Memory(place) => {
                possible.fill(true);
                self.ir.load_tag(place)?
            }
            Place::Either(tag, options) => self.switch(*tag, options.len(), |this, option| {
                let (tag, some) = this.read_tag(&options[option], info)?;
                possible
                    .iter_mut()
                    .zip(some)
                    .for_each(|(possible, some)| *possible |= some);
                Ok(Value::Scalar(Scalar::U32, tag))
            })?,
            Place::Value(_) | Place::Slice(_) => return unreachable(),
        };
        Ok((self.raw(tag)?, possible))
    }

    /// Whether an enum is this variant.
    pub(crate) fn is_variant(
        &mut self,
        place: &Place,
        info: &TypeInfo,
        variant: usize,
    ) -> Lowered<ir::Value> {
        let (tag, possible) = self.read_tag(place, info)?;
        let certain =
            !possible[variant] || possible.iter().filter(|&&possible| possible).count() == 1;
        Ok(if certain {
            self.ir.truth(possible[variant])
        } else {
            self.ir.tag_is(tag, variant)
        })
    }

    /// An element of an array or a slice. The index is in bounds.
    pub(crate) fn element(&mut self, place: &Place, index: ir::Value) -> Lowered<Place> {
        let found = match place {
            Place::Value(array @ Value::Array(elements)) => match self.ir.known(index) {
                Some(index) => elements.get(index as usize).cloned().map(Place::Value),
                None => {
                    let stored = self.store_array(array.clone())?;
                    Some(self.element(&stored, index)?)
                }
            },
            Place::Value(Value::Repeat(element, _)) => Some(Place::Value((**element).clone())),
            Place::Value(Value::Frozen(place, _)) => Some(self.element(place, index)?),
            Place::Value(_) => None,
            Place::Local(local) => self.local_element(*local, index).map(Place::Local),
            Place::Memory(place) => self.ir.memory_element(place, index).map(Place::Memory),
            Place::Slice(slice) => {
                let index = self.ir.binary(BinOp::Add, slice.start, index);
                Some(self.element(&slice.array, index)?)
            }
            Place::Either(tag, options) => {
                Some(self.each_option(*tag, options, |this, option| this.element(option, index))?)
            }
        };
        Ok(found.unwrap_or(UNSET))
    }

    /// Puts an immutable value where a run-time index can reach it.
    pub(crate) fn store_array(&mut self, value: Value) -> Lowered<Place> {
        match self.table_of(&value) {
            Some(table) => Ok(table),
            None => self.constant_local("array", value),
        }
    }

    pub(crate) fn len(&mut self, place: &Place) -> Lowered<ir::Value> {
        match (self.outline(place), place) {
            (Outline::Array(len), _) => Ok(self.ir.index(len)),
            (_, Place::Slice(slice)) => Ok(slice.len),
            (_, Place::Either(tag, options)) => {
                let len = self.switch(*tag, options.len(), |this, option| {
                    this.len(&options[option]).map(Value::usize)
                })?;
                self.raw(len)
            }
            (Outline::Unset, _) => unreachable(),
            _ => self.fail("only arrays and slices have a length in a kernel"),
        }
    }

    /// `len` elements of an array or a slice. They are in bounds.
    pub(crate) fn subslice(
        &mut self,
        place: &Place,
        start: ir::Value,
        len: ir::Value,
    ) -> Lowered<Place> {
        Ok(match place {
            Place::Slice(slice) => Place::Slice(Slice {
                array: slice.array.clone(),
                start: self.ir.binary(BinOp::Add, slice.start, start),
                len,
            }),
            // Slices never nest, so a loop that shortens one reaches a fixed shape.
            Place::Either(tag, options) => self.each_option(*tag, options, |this, option| {
                this.subslice(option, start, len)
            })?,
            _ => Place::Slice(Slice {
                array: Rc::new(self.addressable(place.clone(), false)?),
                start,
                len,
            }),
        })
    }

    pub(crate) fn read(&mut self, place: &Place) -> Lowered<Value> {
        if let Place::Value(value) = place {
            return Ok(value.clone());
        }
        self.spend()?;
        if let Place::Either(tag, options) = place {
            return self.switch(*tag, options.len(), |this, option| {
                this.read(&options[option])
            });
        }
        match (self.outline(place), place) {
            (Outline::Scalar(_), Place::Local(local)) => Ok(self.read_local_scalar(*local)),
            (Outline::Scalar(scalar), Place::Memory(place)) => self.ir.load_scalar(place, scalar),
            (Outline::Ref, Place::Local(local)) => {
                self.read_local_ref(*local).map(Value::reference)
            }
            (Outline::Record(kind, fields), _) => {
                if let RecordKind::Struct(info) = &kind {
                    self.admit(info)?;
                }
                Ok(Value::Record(kind, self.read_fields(place, 0, fields)?))
            }
            (Outline::Enum(info), _) => {
                self.admit(&info)?;
                let (tag, possible) = self.read_tag(place, &info)?;
                let payloads = possible.iter().enumerate().map(|(variant, &possible)| {
                    possible
                        .then(|| {
                            self.read_fields(place, variant, info.variants[variant].fields.len())
                        })
                        .transpose()
                });
                Ok(Value::Enum(Enum {
                    info,
                    tag,
                    payloads: payloads.collect::<Lowered<_>>()?,
                }))
            }
            (Outline::Array(len), _) => self.read_array(place, len),
            (Outline::Unset, _) => Ok(Value::Unset),
            _ => self.fail("a slice cannot be used by value"),
        }
    }

    fn read_fields(&mut self, place: &Place, variant: usize, count: usize) -> Lowered<Rc<[Value]>> {
        (0..count)
            .map(|field| {
                self.field(place, variant, field)
                    .and_then(|field| self.read(&field))
            })
            .collect()
    }

    fn is_small(&self, place: &Place, len: u64) -> bool {
        match place {
            Place::Local(local) => self.locals.weight(local.node) <= UNROLLED_COPY,
            Place::Memory(place) => len <= UNROLLED_COPY && place.layout.size <= UNROLLED_COPY * 4,
            _ => len <= UNROLLED_COPY,
        }
    }

    /// An array as a value, which later writes to its place do not change.
    pub(crate) fn read_array(&mut self, place: &Place, len: u64) -> Lowered<Value> {
        let small = self.is_small(place, len);
        // What never changes needs no copy. But a small array of a buffer's is read now, as a
        // padding cell has to fault on the read, wherever the copy is used.
        if let Place::Memory(MemoryPlace { memory, .. }) = *place
            && self.ir.function.is_read_only(memory)
            && !(small && self.ir.function.buffer(memory).is_some())
        {
            return Ok(Value::Frozen(Rc::new(place.clone()), len));
        }
        if !small {
            let copy = self.constant_local("array", Value::Frozen(Rc::new(place.clone()), len))?;
            return Ok(Value::Frozen(Rc::new(copy), len));
        }
        self.read_elements(place, len).map(Value::Array)
    }

    pub(crate) fn read_elements(&mut self, place: &Place, len: u64) -> Lowered<Rc<[Value]>> {
        let elements = (0..len).map(|index| {
            let index = self.ir.index(index);
            let element = self.element(place, index)?;
            self.read(&element)
        });
        elements.collect()
    }

    pub(crate) fn write(&mut self, place: &Place, value: Value) -> Lowered<()> {
        self.spend()?;
        match (place, value) {
            (_, Value::Unset) => Ok(()),
            (Place::Local(local), value) => self.write_local(*local, value),
            (Place::Either(tag, options), value) => {
                let write = |this: &mut Self, option: usize| {
                    this.write(&options[option], value.clone())
                        .map(|()| Value::unit())
                };
                self.switch(*tag, options.len(), write).map(drop)
            }
            (Place::Memory(place), Value::Scalar(scalar, value)) => {
                self.ir.store_scalar(place, scalar, value)
            }
            (Place::Memory(place), Value::Enum(value)) => self.ir.store_tag(place, value.tag),
            (Place::Memory(_), Value::Record(_, fields)) => {
                fields.iter().enumerate().try_for_each(|(index, value)| {
                    let field = self.field(place, 0, index)?;
                    self.write(&field, value.clone())
                })
            }
            (Place::Value(Value::Unset), _) => unreachable(),
            (_, value) => match (self.outline(&Place::Value(value.clone())), place) {
                (Outline::Array(len), Place::Memory(_) | Place::Slice(_)) => {
                    self.write_elements(place, len, value)
                }
                _ => self.fail("this cannot be assigned to in a kernel"),
            },
        }
    }

    pub(crate) fn write_elements(&mut self, place: &Place, len: u64, array: Value) -> Lowered<()> {
        let unrolled = match &array {
            Value::Repeat(element, _) if matches!(**element, Value::Unset) => return Ok(()),
            Value::Repeat(element, _) => {
                len <= UNROLLED_COPY && (len <= 4 || !matches!(**element, Value::Repeat(..)))
            }
            Value::Frozen(source, _) => self.is_small(source, len),
            _ => true,
        };
        let array = Place::Value(array);
        let mut copy = |this: &mut Self, index| {
            let value = this
                .element(&array, index)
                .and_then(|source| this.read(&source))?;
            let element = this.element(place, index)?;
            this.write(&element, value)
        };
        if unrolled {
            return (0..len).try_for_each(|index| {
                let index = self.ir.index(index);
                copy(self, index)
            });
        }
        let len = self.ir.index(len);
        self.count_to(len, &mut copy)
    }

    /// Follows one reference.
    pub(crate) fn deref(&mut self, place: &Place) -> Lowered<Place> {
        match self.read(place)? {
            Value::Ref(target) => Ok((*target).clone()),
            Value::Unset => unreachable(),
            _ => self.fail(
                "only references can be dereferenced in a kernel; use a field or a method instead",
            ),
        }
    }

    /// A copy of one element of the array or slice that a reference leads to.
    pub(crate) fn read_element_behind(
        &mut self,
        reference: &Place,
        index: ir::Value,
    ) -> Lowered<Value> {
        let elements = match reference {
            Place::Local(local) => self.peek_local_ref(*local)?,
            _ => self.deref(reference)?,
        };
        self.element(&elements, index)
            .and_then(|element| self.read(&element))
    }

    /// Follows every reference, and says how many there were.
    pub(crate) fn peel_counting(&mut self, mut place: Place) -> Lowered<(Place, usize)> {
        let mut depth = 0;
        while let Outline::Ref = self.outline(&place) {
            place = self.deref(&place)?;
            depth += 1;
        }
        if let Place::Either(_, options) = &place
            && options
                .iter()
                .any(|option| matches!(self.outline(option), Outline::Ref))
        {
            return self.fail(
                "references of different depths meet here; write `&**r` where Rust inserts it",
            );
        }
        Ok((place, depth))
    }

    pub(crate) fn peel(&mut self, place: Place) -> Lowered<Place> {
        Ok(self.peel_counting(place)?.0)
    }

    pub(crate) fn pointee(&mut self, value: Value) -> Lowered<Place> {
        self.peel(Place::Value(value))
    }

    pub(crate) fn peeled(&mut self, value: Value) -> Lowered<Value> {
        let place = self.pointee(value)?;
        self.read(&place)
    }

    /// A temporary moves to a local if it is going to be changed or indexed.
    pub(crate) fn addressable(&mut self, place: Place, mutable: bool) -> Lowered<Place> {
        match place {
            Place::Value(Value::Unset) => Ok(place),
            Place::Value(value) if mutable => self.local_with("temporary", value),
            Place::Value(Value::Frozen(place, _)) if !matches!(*place, Place::Slice(_)) => {
                Ok((*place).clone())
            }
            Place::Value(value) if value.has_loose_array() => match self.table_of(&value) {
                Some(table) => Ok(table),
                // No local can hold an array of different strings.
                None if self.is_constant(&value) => Ok(Place::Value(value)),
                None => self.constant_local("temporary", value),
            },
            _ => Ok(place),
        }
    }

    pub(crate) fn borrow(&mut self, place: Place, mutable: bool) -> Lowered<Value> {
        self.addressable(place, mutable).map(Value::reference)
    }

    /// Removes references until `depth` are left, as a deref coercion does.
    pub(crate) fn shorten(&mut self, mut place: Place, depth: usize) -> Lowered<Place> {
        for _ in depth..self.peel_counting(place.clone())?.1 {
            place = self.deref(&place)?;
        }
        Ok(place)
    }

    /// Does what rustc does, unseen, to make a value of this type.
    pub(crate) fn coerce(&mut self, value: Value, ty: RustType) -> Lowered<Value> {
        match value {
            Value::Literal(number) => self.number_of(&number, ty),
            Value::Ref(_) => {
                let depth = ty.references().depth;
                let name = ty.referent();
                let target = self.pointee(value.clone())?;
                if let Some(info) = self.outline(&target).info()
                    && info.style == Style::User
                    && depth > 0
                    && info.ty.spelling().without_arguments() != name.without_arguments()
                {
                    return self.fail(format!(
                        "`{}` is coerced to `{name}`, which needs `Deref` or `dyn`; pass the \
                         field itself",
                        info.ty.name
                    ));
                }
                // A `Sum` impl is described for a stand-in iterator, and may be given a reference.
                let place = if depth == 0 {
                    Place::Value(value)
                } else {
                    self.shorten(Place::Value(value), depth)?
                };
                self.read(&place)
            }
            _ => Ok(value),
        }
    }
}
