//! Notices when llvmpipe cuts a loaded shader's loop short. After that it gives every loop one
//! turn, so each invocation ends with a loop of four turns, and raises a flag if it gets fewer.

use crate::{
    Gpu,
    params::Words,
    runtime::{BindingPoint, BindingWindow, Bound, Dispatch, OwnedBlock, Seams},
    wgsl::SLOT_WORDS,
};
use ambidex_core::Result;
use naga::{
    AddressSpace, BinaryOperator, Block, Expression, Function, GlobalVariable, Handle, Literal,
    LocalVariable, MemoryDecorations, Range, ResourceBinding, Scalar, Span, Statement,
    StorageAccess, Type, TypeInner, VectorSize,
};
use std::sync::Arc;

pub(super) struct LoopWatch {
    /// The flag, and then a zero that the driver cannot foresee.
    memory: OwnedBlock,
    verdict: Arc<Bound>,
}

impl LoopWatch {
    /// Adds the last loop to the module's one entry point, and its buffer to the end of `bindings`.
    pub fn new(
        gpu: &Gpu,
        module: &mut naga::Module,
        bindings: &mut Vec<BindingPoint>,
    ) -> Result<Self> {
        let is_free = |binding: &u32| {
            bindings
                .iter()
                .all(|point| (point.group, point.binding) != (0, *binding))
        };
        let binding = (0..).find(is_free).expect("there are few bindings");
        bindings.push(BindingPoint::storage(binding, true));
        add_last_loop(module, ResourceBinding { group: 0, binding });

        let memory = gpu.zeroed(8)?;
        let program = gpu.utility("loop watch", 2, include_str!("loop_watch.wgsl"))?;
        let verdict = gpu.bind(
            &program,
            &[
                BindingWindow::whole(&gpu.status),
                BindingWindow::whole(&memory.block),
            ],
        )?;
        Ok(Self { memory, verdict })
    }

    pub fn window(&self) -> BindingWindow<'_> {
        BindingWindow::whole(&self.memory.block)
    }

    /// Goes right after the shader's own dispatch.
    pub fn verdict(&self) -> Dispatch {
        let params = Words::from_slice(&[0, SLOT_WORDS as u32, 0, 0, 0, 0, 0, 0]);
        Dispatch {
            bound: self.verdict.clone(),
            params,
            status_word: Some(0),
            groups: [1; 3],
            seams: Seams::default(),
        }
    }
}

/// The entry point becomes a function, so that all its returns lead to the loop.
fn add_last_loop(module: &mut naga::Module, binding: ResourceBinding) {
    let mut add_type = |inner| {
        module
            .types
            .insert(Type { name: None, inner }, Span::UNDEFINED)
    };
    let word = add_type(TypeInner::Scalar(Scalar::U32));
    let memory = GlobalVariable {
        name: None,
        space: AddressSpace::Storage {
            access: StorageAccess::LOAD | StorageAccess::STORE,
        },
        binding: Some(binding),
        ty: add_type(TypeInner::Vector {
            size: VectorSize::Bi,
            scalar: Scalar::U32,
        }),
        init: None,
        memory_decorations: MemoryDecorations::empty(),
    };
    let memory = module.global_variables.append(memory, Span::UNDEFINED);

    let entry = &mut module.entry_points[0].function;
    let mut original = std::mem::replace(
        entry,
        Function {
            arguments: entry.arguments.clone(),
            ..Function::default()
        },
    );
    original
        .arguments
        .iter_mut()
        .for_each(|argument| argument.binding = None);
    let function = module.functions.append(original, Span::UNDEFINED);

    let turns = entry.local_variables.append(
        LocalVariable {
            name: None,
            ty: word,
            init: None,
        },
        Span::UNDEFINED,
    );
    let mut add = |block: &mut Vec<Statement>, expression: Expression| -> Handle<Expression> {
        let needs_emit = !expression.needs_pre_emit();
        let handle = entry.expressions.append(expression, Span::UNDEFINED);
        block.extend(needs_emit.then(|| Statement::Emit(Range::new_from_bounds(handle, handle))));
        handle
    };
    let binary = |op, left, right| Expression::Binary { op, left, right };

    let mut body = Vec::new();
    let arguments =
        (0..module.functions[function].arguments.len() as u32).map(Expression::FunctionArgument);
    let arguments = arguments.map(|argument| add(&mut body, argument)).collect();
    body.push(Statement::Call {
        function,
        arguments,
        result: None,
    });
    let [one, four] = [1, 4].map(|value| add(&mut body, Expression::Literal(Literal::U32(value))));
    let turns = add(&mut body, Expression::LocalVariable(turns));
    let base = add(&mut body, Expression::GlobalVariable(memory));
    let [flag, zero] = [0, 1].map(|index| add(&mut body, Expression::AccessIndex { base, index }));
    let zero = add(&mut body, Expression::Load { pointer: zero });
    let wanted = add(&mut body, binary(BinaryOperator::Add, four, zero));

    let mut turn = Vec::new();
    let before = add(&mut turn, Expression::Load { pointer: turns });
    let after = add(&mut turn, binary(BinaryOperator::Add, before, one));
    turn.push(Statement::Store {
        pointer: turns,
        value: after,
    });
    let is_done = add(
        &mut turn,
        binary(BinaryOperator::GreaterEqual, after, wanted),
    );
    body.push(Statement::Loop {
        body: Block::new(),
        continuing: Block::from_vec(turn),
        break_if: Some(is_done),
    });

    let taken = add(&mut body, Expression::Load { pointer: turns });
    let condition = add(&mut body, binary(BinaryOperator::NotEqual, taken, four));
    let accept = Block::from_vec(vec![Statement::Store {
        pointer: flag,
        value: one,
    }]);
    body.push(Statement::If {
        condition,
        accept,
        reject: Block::new(),
    });
    entry.body = Block::from_vec(body);
}
