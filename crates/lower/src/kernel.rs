//! The way in: a kernel's body is called on a `Space` and on its parameters.

use crate::{
    Build, Callee, KernelParam, Lowered, Lowering, VariantInfo,
    description::types,
    storage::{place::Place, value::Value},
};
use ambidex_core::{
    Result,
    ir::{self, Builtin},
    with_large_stack,
};

/// What the macros say of a kernel.
pub struct KernelDescription {
    /// The kernel's function.
    pub callee: Callee,
    pub fast_math: bool,
    /// Those after `&Space`.
    pub params: Vec<KernelParam>,
}

/// `describe` is called on the large stack too, as types may nest deeply.
pub fn lower(
    describe: impl FnOnce() -> KernelDescription + Send,
    build: Build,
) -> Result<ir::Function> {
    with_large_stack(|| {
        let kernel = describe();
        let mut has_tiles = false;
        for param in &kernel.params {
            param.walk(&mut |part| has_tiles |= matches!(part, KernelParam::Tile(_)));
        }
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

fn lower_as(kernel: &KernelDescription, build: Build, cooperative: bool) -> Result<ir::Function> {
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
    fn kernel(&mut self, kernel: &KernelDescription) -> Lowered<()> {
        let Callee::Function(function) = kernel.callee else {
            unreachable!("a kernel is a function")
        };
        let instance = self.instance(function)?;
        self.ir.function.name = instance.syntax.name.as_str().into();
        self.ir.at = instance.line(instance.syntax.at.expect("a kernel is user code"));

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

        args.extend(self.parameters(&kernel.params)?);
        self.call_function(function, args).map(drop)
    }
}
