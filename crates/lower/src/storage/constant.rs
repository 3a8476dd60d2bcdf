//! Literals, consts and statics.

use crate::{
    Constant, Fact, Layout, Lowered, Lowering, RustType, Scalar,
    description::layout::LayoutParts,
    storage::{
        memory::MemoryPlace,
        place::{Outline, Place},
        value::{RecordKind, Value, ir_type},
    },
    unreachable,
};
use ambidex_core::{ErrorKind, ir::MemoryKind};
use ambidex_syntax::{FactId, Number};
use rustc_hash::FxHashMap;
use std::{any::TypeId, rc::Rc, sync::Arc};

/// The most bytes that one const, element or set of value arguments may have.
pub(crate) const MAX_OBJECT_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub(crate) struct ConstantPlaces {
    /// The place of each const that has been read.
    mentions: FxHashMap<TypeId, Place>,
    /// Equal bytes share one table.
    tables: FxHashMap<Arc<[u8]>, MemoryPlace>,
}

impl Lowering {
    pub(crate) fn number_of(&mut self, number: &Number, ty: RustType) -> Lowered<Value> {
        match ty.scalar_or_referent() {
            Some(scalar) => self.number(number, scalar),
            None => self.fail(format!(
                "`{}` is not supported in kernels; use a number of up to 64 bits",
                ty.name
            )),
        }
    }

    pub(crate) fn number(&mut self, number: &Number, scalar: Scalar) -> Lowered<Value> {
        let text = format!(
            "{}{}",
            if number.negative { "-" } else { "" },
            number.digits
        );
        let bits = match scalar {
            Scalar::F32 => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            Scalar::F64 => text.parse::<f64>().ok().map(f64::to_bits),
            _ => text.parse::<i128>().ok().map(|value| value as u64),
        };
        let Some(bits) = bits else {
            return self.fail(format!("the literal `{text}` needs a type suffix"));
        };
        let value = self.ir.constant(ir_type(scalar), bits);
        Ok(Value::Scalar(scalar, self.ir.wrap(scalar, value)))
    }

    /// Gives a literal the type of the number that it meets.
    pub(crate) fn typed_like(&mut self, value: Value, neighbour: &Place) -> Lowered<Value> {
        let Value::Literal(number) = &value else {
            return Ok(value);
        };
        let neighbour = self.peel(neighbour.clone())?;
        match self.outline(&neighbour) {
            Outline::Scalar(scalar) => self.number(number, scalar),
            Outline::Unset => unreachable(),
            _ => self.fail(format!(
                "the literal `{}` needs a type suffix",
                number.digits
            )),
        }
    }

    pub(crate) fn constant(&mut self, fact: FactId) -> Lowered<Place> {
        let Fact::Const(mention, read) = self.fact(fact) else {
            unreachable!("the fact is a const")
        };
        if let Some(place) = self.constants.mentions.get(&mention) {
            return Ok(place.clone());
        }
        let place = match read() {
            Ok(constant) => self.place_of_constant(constant)?,
            Err(ty) => return self.unreadable(ty.name),
        };
        self.constants.mentions.insert(mention, place.clone());
        Ok(place)
    }

    fn unreadable<T>(&self, ty: &str) -> Lowered<T> {
        self.fail(format!(
            "a const or static of type `{ty}` cannot be read; use numbers, arrays, tuples and \
             `#[portable]` types"
        ))
    }

    fn place_of_constant(&mut self, constant: Constant) -> Lowered<Place> {
        Ok(Place::Value(match constant {
            Constant::Data(layout, _) if layout.size > MAX_OBJECT_BYTES => {
                return self.ir.refuse(
                    ErrorKind::Unsupported,
                    format!("a const is past the limit of {MAX_OBJECT_BYTES} bytes"),
                );
            }
            Constant::Data(layout, bytes) if layout.has_array() => {
                return Ok(self.table(layout, bytes));
            }
            Constant::Data(layout, bytes) => self.decode(&layout, &bytes)?,
            Constant::Ref(target) => Value::reference(self.place_of_constant(*target)?),
            Constant::Array(elements) => {
                let elements = elements.into_iter().map(|element| {
                    self.place_of_constant(element)
                        .and_then(|place| self.read(&place))
                });
                Value::Array(elements.collect::<Lowered<_>>()?)
            }
            Constant::Text(text) => Value::text(&text),
            Constant::Variant(info, variant) if info.variants[variant].fields.is_empty() => {
                self.construct(info, variant, [])?
            }
            Constant::Variant(info, _) => return self.unreadable(info.ty.name),
        }))
    }

    /// A constant without arrays.
    fn decode(&mut self, layout: &Layout, bytes: &[u8]) -> Lowered<Value> {
        let word = |size: u64| {
            bytes[..size as usize]
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | u64::from(byte))
        };
        let (info, variant, fields) = match &layout.parts {
            LayoutParts::Scalar(scalar) => {
                let value = self.ir.constant(ir_type(*scalar), word(layout.size));
                return Ok(Value::Scalar(*scalar, self.ir.wrap(*scalar, value)));
            }
            LayoutParts::Record(info, fields) => (*info, 0, fields),
            LayoutParts::Enum(info, variants) => {
                (Some(*info), word(4) as usize, &variants[word(4) as usize])
            }
            LayoutParts::Array(..) => unreachable!("arrays stay in tables"),
            LayoutParts::Discriminant(..) => unreachable!("only buffers have them"),
        };
        let fields = fields
            .iter()
            .map(|field| self.decode(&field.layout, &bytes[field.offset as usize..]));
        let fields = fields.collect::<Lowered<Vec<_>>>()?;
        match RecordKind::of(info) {
            RecordKind::Struct(info) => self.construct(info, variant, fields),
            kind => Ok(Value::Record(kind, fields.into())),
        }
    }

    fn table(&mut self, layout: Layout, bytes: Vec<u8>) -> Place {
        let bytes = Arc::<[u8]>::from(bytes);
        if let Some(table) = self.constants.tables.get(&bytes) {
            return Place::Memory(MemoryPlace {
                layout: Rc::new(layout),
                ..table.clone()
            });
        }
        let table = self
            .ir
            .new_memory("table", MemoryKind::Table(bytes.clone()), layout);
        self.constants.tables.insert(bytes, table.clone());
        Place::Memory(table)
    }

    pub(crate) fn is_constant(&self, value: &Value) -> bool {
        let all = |values: &Rc<[Value]>| values.iter().all(|value| self.is_constant(value));
        match value {
            Value::Scalar(_, value) => self.ir.known(*value).is_some(),
            Value::Record(_, values) | Value::Array(values) => all(values),
            Value::Enum(value) => {
                self.ir.known(value.tag).is_some() && value.payloads.iter().flatten().all(all)
            }
            Value::Repeat(element, _) => self.is_constant(element),
            Value::Ref(place) => match &**place {
                Place::Value(value) => self.is_constant(value),
                Place::Memory(place) => self.ir.known(place.index).is_some(),
                _ => false,
            },
            _ => false,
        }
    }

    /// A table that holds the value, if it is made only of constant numbers.
    pub(crate) fn table_of(&mut self, value: &Value) -> Option<Place> {
        let layout = self.layout_of(value)?;
        let mut bytes = vec![0; layout.size as usize];
        self.encode(value, &layout, &mut bytes)?;
        Some(self.table(layout, bytes))
    }

    fn layout_of(&self, value: &Value) -> Option<Layout> {
        let record = |info, fields: &[Value]| {
            Some(Layout::record(
                info,
                fields
                    .iter()
                    .map(|field| self.layout_of(field))
                    .collect::<Option<_>>()?,
            ))
        };
        match value {
            Value::Scalar(scalar, _) => Some(Layout::scalar(*scalar)),
            Value::Record(RecordKind::Tuple, fields) => record(None, fields),
            Value::Record(RecordKind::Struct(info), fields) => record(Some(*info), fields),
            Value::Array(elements) => Some(Layout::array(
                self.layout_of(elements.first()?)?,
                elements.len(),
            )),
            _ => None,
        }
    }

    fn encode(&self, value: &Value, layout: &Layout, bytes: &mut [u8]) -> Option<()> {
        match (value, &layout.parts) {
            (Value::Scalar(_, value), _) => {
                let size = layout.size as usize;
                bytes[..size].copy_from_slice(&self.ir.known(*value)?.to_le_bytes()[..size]);
                Some(())
            }
            (Value::Record(_, values), LayoutParts::Record(_, fields)) => {
                values.iter().zip(fields).try_for_each(|(value, field)| {
                    self.encode(value, &field.layout, &mut bytes[field.offset as usize..])
                })
            }
            (Value::Array(values), LayoutParts::Array(element, _)) => {
                values.iter().enumerate().try_for_each(|(index, value)| {
                    self.encode(value, element, &mut bytes[index * element.size as usize..])
                })
            }
            _ => None,
        }
    }
}
