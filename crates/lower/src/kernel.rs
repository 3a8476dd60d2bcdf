//! The way in: a kernel's parameters become memories, and its body is called on them.

use crate::{
    Build, Callee, Layout, Lowered, Lowering, VariantInfo,
    description::{layout::Parts, types},
    storage::{
        constant::MAX_OBJECT_BYTES,
        memory::MemoryPlace,
        place::{Place, Slice},
        value::Value,
    },
};
use ambidex_core::{
    ErrorKind, Result,
    ir::{self, BufferParam, Builtin, MemoryKind, ValueParam},
    with_large_stack,
};
use std::rc::Rc;

/// What the macros say of a kernel. It costs nothing to make, as every launch makes one.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// The kernel's function.
    pub callee: fn() -> Callee,
    pub fast_math: bool,
    /// Those after `&Space`.
    pub params: fn() -> Vec<KernelParam>,
}

pub struct KernelParam {
    pub name: &'static str,
    pub passing: Passing,
    /// Of a buffer's element, or else of the whole parameter.
    pub ty: &'static str,
    pub layout: Layout,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Buffer {
        per_point: bool,
        writable: bool,
        atomic: bool,
    },
    Tile,
    Value,
}

pub fn lower(kernel: Kernel, build: Build) -> Result<ir::Function> {
    with_large_stack(|| {
        let has_tiles = (kernel.params)()
            .iter()
            .any(|param| param.passing == Passing::Tile);
        let function = lower_as(&kernel, build, has_tiles)?;
        // A barrier changes the meaning of what came before it: there are padding cells.
        let function = if function.cooperative == has_tiles {
            function
        } else {
            lower_as(&kernel, build, true)?
        };
        // Back ends trust the IR's types, which a twin that was written by hand could mix up.
        ir::verify(&function).map(|()| function)
    })?
}

fn lower_as(kernel: &Kernel, build: Build, cooperative: bool) -> Result<ir::Function> {
    let mut function = ir::Function::new("");
    function.cooperative = cooperative;
    function.fast_math = kernel.fast_math;
    Lowering::make(function, build, |lowering| lowering.kernel(kernel))
}

const SPACE: &[VariantInfo] = &[VariantInfo::new(
    "Space",
    &[
        "x",
        "y",
        "z",
        "size_x",
        "size_y",
        "size_z",
        "tile_x",
        "tile_y",
        "tile_z",
        "cell_x",
        "cell_y",
        "cell_z",
        "tile_size_x",
        "tile_size_y",
        "tile_size_z",
    ],
    0,
)];

impl Lowering {
    fn kernel(&mut self, kernel: &Kernel) -> Lowered<()> {
        let Callee::Function(function) = (kernel.callee)() else {
            unreachable!("a kernel is a function")
        };
        let params = (kernel.params)();
        let instance = self.instance(function)?;
        self.ir.function.name = instance.syntax.name.as_str().into();
        self.at = instance.line(instance.syntax.at.expect("a kernel is user code"));

        let builtins = [
            Builtin::Point,
            Builtin::Size,
            Builtin::Tile,
            Builtin::Cell,
            Builtin::TileSize,
        ];
        let space: Vec<_> = builtins
            .iter()
            .flat_map(|builtin| [0, 1, 2].map(builtin))
            .map(|builtin| Value::usize(self.ir.builtin(builtin)))
            .collect();
        let mut args = vec![Value::reference(Place::Value(self.construct(
            types::anonymous("Space", false, SPACE),
            0,
            space,
        )?))];

        let values = params
            .iter()
            .filter(|param| param.passing == Passing::Value);
        let values = Layout::record(None, values.map(|param| param.layout.clone()).collect());
        self.check_size("the value arguments", &values)?;
        let values = self.new_memory("arguments", MemoryKind::Args, values);
        let mut position = 0;
        for param in &params {
            self.check_size(&format!("`{}`", param.name), &param.layout)?;
            args.push(match param.passing {
                Passing::Buffer {
                    per_point,
                    writable,
                    atomic,
                } => self.buffer(param, position, per_point, writable, atomic)?,
                Passing::Tile => self.tile(param)?,
                Passing::Value => {
                    let function = &mut self.ir.function;
                    let place = values
                        .field(0, function.args.len())
                        .expect("each value has a field");
                    let (offset, size) = (place.offset as u32, param.layout.size as u32);
                    function.args.push(ValueParam {
                        name: param.name.into(),
                        position,
                        ty: param.ty.into(),
                        offset,
                        size,
                    });
                    function.args_size = offset + size;
                    self.read(&Place::Memory(place))?
                }
            });
            position += u32::from(param.passing != Passing::Tile);
        }
        self.call_function(function, args).map(drop)
    }

    fn check_size(&self, what: &str, layout: &Layout) -> Lowered<()> {
        if layout.size <= MAX_OBJECT_BYTES {
            return Ok(());
        }
        self.refuse(
            ErrorKind::Unsupported,
            format!(
                "{what} would take {} bytes, past the limit of {MAX_OBJECT_BYTES}",
                layout.size
            ),
        )
    }

    fn check_element(&self, param: &KernelParam, element: &Layout) -> Lowered<()> {
        let KernelParam { name, ty, .. } = param;
        match element {
            Layout { size: 0, .. } => self.fail(format!("the elements of `{name}` have no size")),
            Layout { native: false, .. } => self.fail(format!(
                "`{name}` holds `{ty}`, but an element is made of numbers, arrays and structs"
            )),
            _ => Ok(()),
        }
    }

    fn buffer(
        &mut self,
        param: &KernelParam,
        position: u32,
        per_point: bool,
        writable: bool,
        atomic: bool,
    ) -> Lowered<Value> {
        self.check_element(param, &param.layout)?;
        let (buffer, element_size) = (
            self.ir.function.buffers.len() as u32,
            param.layout.size as u32,
        );
        let (name, element) = (param.name.into(), param.ty.into());
        self.ir.function.buffers.push(BufferParam {
            name,
            position,
            element,
            element_size,
            per_point,
            writable,
            atomic,
        });
        // Only the slice around it knows how long this array is.
        let start = self.new_memory(
            param.name,
            MemoryKind::Buffer(buffer),
            Layout::array(param.layout.clone(), 0),
        );
        let array = Place::Memory(MemoryPlace {
            grain: param.layout.grain(),
            ..start
        });
        Ok(Value::reference(if per_point {
            let slot = self.ir.builtin(Builtin::Slot);
            self.element(&array, slot)?
        } else {
            Place::Slice(Slice {
                array: Rc::new(array),
                start: self.index(0),
                len: self.ir.builtin(Builtin::Len(buffer)),
            })
        }))
    }

    fn tile(&mut self, param: &KernelParam) -> Lowered<Value> {
        let (element, len) = match &param.layout.parts {
            Parts::Array(element, len) => (&**element, *len),
            _ => (&param.layout, 1),
        };
        self.check_element(param, element)?;
        let kind = MemoryKind::Tile {
            element_size: element.size as u32,
            len: len as u32,
        };
        Ok(Value::reference(Place::Memory(self.new_memory(
            param.name,
            kind,
            param.layout.clone(),
        ))))
    }
}
