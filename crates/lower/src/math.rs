//! The body of one of the library's maths functions, as IR to put in place of an operation.

use crate::{
    Build, FunctionRef, Lowered, Lowering, Stop,
    storage::value::{Value, ir_type},
};
use ambidex_core::{
    Result,
    backend::Dialect,
    ir::{self, Jump, Op},
};
use rustc_hash::FxHashMap;
use std::{
    any::TypeId,
    sync::{Arc, LazyLock, Mutex},
};

/// All that a body depends on.
#[derive(PartialEq, Eq, Hash)]
struct BodyKey {
    function: TypeId,
    dialect: Dialect,
    fast_math: bool,
}

/// Lowers a function from numbers to a number or a tuple of them, in the form that
/// `passes::expand_math` takes. Each body is lowered once for a dialect, and kept.
pub fn math_body(
    function: FunctionRef,
    dialect: Dialect,
    fast_math: bool,
) -> Result<Arc<ir::Function>> {
    static BODIES: LazyLock<Mutex<FxHashMap<BodyKey, Arc<ir::Function>>>> =
        LazyLock::new(Mutex::default);
    let bodies = || BODIES.lock().expect("no panic holds the lock");
    let key = BodyKey {
        function: function.id,
        dialect,
        fast_math,
    };
    if let Some(body) = bodies().get(&key) {
        return Ok(body.clone());
    }
    let mut empty = ir::Function::new("maths");
    empty.fast_math = fast_math;
    let body = Lowering::make(empty, Build::Release, |lowering| {
        lowering.dialect = Some(dialect);
        lowering.ir.at.file = "maths".into();
        lowering.call_on_parameters(function)
    })?;
    Ok(bodies().entry(key).or_insert(Arc::new(body)).clone())
}

impl Lowering {
    /// Calls the function on the IR's first values, and leaves with its results.
    fn call_on_parameters(&mut self, function: FunctionRef) -> Lowered<()> {
        let instance = self.instance(function)?;
        let mut args = Vec::new();
        for param in &instance.syntax.body.params {
            let scalar = param.ty.and_then(|ty| instance.ty(ty).scalar());
            let scalar = scalar.expect("a maths function takes numbers");
            args.push(Value::Scalar(
                scalar,
                self.ir.emit(ir_type(scalar), Op::Param),
            ));
        }
        let results = match self.call_function(function, args)? {
            Value::Record(_, fields) => self.all_raw(&fields)?,
            number => vec![self.raw(number)?],
        };
        Err(Stop::Jump(Jump::To(self.ir.function.exit, results.into())))
    }
}
