//! A kernel's parameters become memories, and the values that its body is called on.

use crate::{
    Layout, Lowered, Lowering, TypeInfo,
    description::layout::LayoutParts,
    storage::{
        constant::MAX_OBJECT_BYTES,
        memory::MemoryPlace,
        place::{Place, Slice},
        value::Value,
    },
};
use ambidex_core::{
    ErrorKind,
    ir::{self, BinOp, BufferParam, Builtin, MemoryKind, ValueParam},
};
use std::rc::Rc;

/// How to make one parameter. The caller passes its buffers and its values, from first to last.
pub enum KernelParam {
    /// A reference into a buffer of these elements.
    Buffer(Data, Reach, Use),
    /// A reference to all of a texture's texels.
    Texture(Data, Use, ir::TextureParam),
    /// A reference to memory that a tile shares.
    Tile(Data),
    /// The same value at every point.
    Value(Data),
    /// A `usize` that is the same in every launch of this code.
    Known(usize),
    /// A struct, or the variant of an enum with this index, from its fields.
    Variant(TypeInfo, usize, Vec<KernelParam>),
    /// An array, from its elements.
    List(Vec<KernelParam>),
}

/// A type without references, under the name of the parameter that holds it.
pub struct Data {
    pub name: String,
    /// For messages.
    pub ty: &'static str,
    pub layout: Layout,
}

/// Which elements of a buffer a point gets.
pub enum Reach {
    /// All, as a slice.
    Whole,
    /// Its own. The buffer holds those of the points that run, in their order.
    Own,
    /// Its own, at `x * a + y * b + z * c - d`, where these four parameters give `a` to `d`. The
    /// host has made sure that it is within the buffer.
    Strided(Box<[KernelParam; 4]>),
}

/// What a kernel may do with a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// Many points change one element, through atomics.
    Update,
}

impl KernelParam {
    /// Calls `visit` on this and on all its parts, in the order in which they are made.
    pub(crate) fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        let parts = match self {
            Self::Variant(.., parts) | Self::List(parts) => &parts[..],
            Self::Buffer(_, Reach::Strided(parts), _) => &parts[..],
            _ => &[],
        };
        for part in parts {
            part.walk(visit);
        }
    }
}

impl Lowering {
    /// Declares the parameters in the IR, and gives what the kernel's body sees of each.
    pub(crate) fn parameters(&mut self, params: &[KernelParam]) -> Lowered<Vec<Value>> {
        // All values lie in one memory, as the fields of a record.
        let mut layouts = Vec::new();
        for param in params {
            param.walk(&mut |part| {
                if let KernelParam::Value(data) = part {
                    layouts.push(data.layout.clone());
                }
            });
        }
        let layout = Layout::record(None, layouts);
        self.check_size("the value arguments", &layout)?;
        let values = self.ir.new_memory("arguments", MemoryKind::Args, layout);
        self.each_parameter(params, &values)
    }

    fn each_parameter(
        &mut self,
        params: &[KernelParam],
        values: &MemoryPlace,
    ) -> Lowered<Vec<Value>> {
        params
            .iter()
            .map(|param| self.parameter(param, values))
            .collect()
    }

    fn parameter(&mut self, param: &KernelParam, values: &MemoryPlace) -> Lowered<Value> {
        match param {
            KernelParam::Buffer(element, reach, usage) => self
                .buffer(element, reach, *usage, values)
                .map(Value::reference),
            KernelParam::Texture(texel, usage, texture) => {
                let texels = self.buffer(texel, &Reach::Whole, *usage, values)?;
                let param = self.ir.function.buffers.last_mut();
                param.expect("it has just been added").texture = Some(*texture);
                Ok(Value::reference(texels))
            }
            KernelParam::Tile(data) => self.tile(data).map(Value::reference),
            KernelParam::Value(data) => self.value_parameter(data, values),
            KernelParam::Known(number) => Ok(Value::usize(self.ir.index(*number as u64))),
            KernelParam::Variant(info, variant, fields) => {
                let fields = self.each_parameter(fields, values)?;
                self.construct(*info, *variant, fields)
            }
            KernelParam::List(elements) => {
                Ok(Value::Array(self.each_parameter(elements, values)?.into()))
            }
        }
    }

    /// The place of the next buffer or value, among all that the caller passes.
    fn next_position(&self) -> u32 {
        (self.ir.function.buffers.len() + self.ir.function.args.len()) as u32
    }

    fn value_parameter(&mut self, data: &Data, values: &MemoryPlace) -> Lowered<Value> {
        let place = values
            .field(0, self.ir.function.args.len())
            .expect("each value has a field");
        let param = ValueParam {
            name: data.name.as_str().into(),
            position: self.next_position(),
            ty: data.ty.into(),
            offset: place.offset as u32,
            size: data.layout.size as u32,
        };
        self.ir.function.args_size = param.offset + param.size;
        self.ir.function.args.push(param);
        self.read(&Place::Memory(place))
    }

    fn buffer(
        &mut self,
        element: &Data,
        reach: &Reach,
        usage: Use,
        values: &MemoryPlace,
    ) -> Lowered<Place> {
        self.check_memory(element, &element.layout)?;
        let buffer = self.ir.function.buffers.len() as u32;
        let param = BufferParam {
            name: element.name.as_str().into(),
            position: self.next_position(),
            element: element.ty.into(),
            element_size: element.layout.size as u32,
            per_point: matches!(reach, Reach::Own),
            writable: usage != Use::Read,
            atomic: usage == Use::Update,
            texture: None,
        };
        self.ir.function.buffers.push(param);
        // Only the slice around it knows how long this array is.
        let layout = Layout::array(element.layout.clone(), 0);
        let array = Place::Memory(MemoryPlace {
            grain: element.layout.grain(),
            ..self
                .ir
                .new_memory(&element.name, MemoryKind::Buffer(buffer), layout)
        });
        let index = match reach {
            Reach::Whole => {
                return Ok(Place::Slice(Slice {
                    array: Rc::new(array),
                    start: self.ir.index(0),
                    len: self.ir.builtin(Builtin::Len(buffer)),
                }));
            }
            Reach::Own => self.ir.builtin(Builtin::Slot),
            Reach::Strided(numbers) => self.strided_index(numbers, values)?,
        };
        self.ir.own_elements.push(buffer);
        self.element(&array, index)
    }

    fn strided_index(
        &mut self,
        numbers: &[KernelParam; 4],
        values: &MemoryPlace,
    ) -> Lowered<ir::Value> {
        let numbers = self.each_parameter(numbers, values)?;
        // x comes last, so that all the rest is one number for a whole row.
        let skipped = self.raw(numbers[3].clone())?;
        let zero = self.ir.index(0);
        let mut index = self.ir.binary(BinOp::Sub, zero, skipped);
        for axis in [2, 1, 0] {
            let point = self.ir.builtin(Builtin::Point(axis));
            let stride = self.raw(numbers[usize::from(axis)].clone())?;
            let step = self.ir.binary(BinOp::Mul, point, stride);
            index = self.ir.binary(BinOp::Add, index, step);
        }
        Ok(index)
    }

    fn tile(&mut self, data: &Data) -> Lowered<Place> {
        let (element, len) = match &data.layout.parts {
            LayoutParts::Array(element, len) => (&**element, *len),
            _ => (&data.layout, 1),
        };
        self.check_memory(data, element)?;
        let kind = MemoryKind::Tile {
            element_size: element.size as u32,
            len: len as u32,
        };
        let memory = self.ir.new_memory(&data.name, kind, data.layout.clone());
        Ok(Place::Memory(memory))
    }

    /// Refuses what a buffer or a tile cannot hold.
    fn check_memory(&self, data: &Data, element: &Layout) -> Lowered<()> {
        let Data { name, ty, layout } = data;
        self.check_size(&format!("`{name}`"), layout)?;
        match element {
            Layout { size: 0, .. } => self.fail(format!("the elements of `{name}` have no size")),
            Layout { native: false, .. } => self.fail(format!(
                "`{name}` holds `{ty}`, but here an element is made of numbers, arrays and structs"
            )),
            _ => Ok(()),
        }
    }

    fn check_size(&self, what: &str, layout: &Layout) -> Lowered<()> {
        let size = layout.size;
        if size <= MAX_OBJECT_BYTES {
            return Ok(());
        }
        self.ir.refuse(
            ErrorKind::Unsupported,
            format!("{what} would take {size} bytes, past the limit of {MAX_OBJECT_BYTES}"),
        )
    }
}
