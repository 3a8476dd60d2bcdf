//! The entry point, which sets the private variables and then calls the module's own function.

use super::{
    Expr, ModuleTranslator,
    builder::FunctionBuilder,
    globals::Global,
    source::{Id, spelled},
};
use ambidex_core::Result;
use naga::{
    BinaryOperator, Binding, BuiltIn, Expression, FunctionArgument, GlobalVariable, Handle, Scalar,
    Statement, VectorSize,
};
use rustc_hash::FxHashMap;
use spirv::ExecutionMode;

/// What a private variable starts as.
#[derive(Clone)]
pub(super) enum Initial {
    Constant(Id),
    BuiltIn(BuiltIn),
    Copy(Global),
    /// A zero that no compiler can know to be one.
    HiddenZero,
}

#[derive(Default)]
pub(super) struct Setup {
    pub initials: Vec<(Handle<GlobalVariable>, Initial)>,
    /// The variables that the translation adds: one for a built-in, or with `None` for the hidden
    /// zero.
    added: FxHashMap<Option<BuiltIn>, Handle<GlobalVariable>>,
}

impl ModuleTranslator<'_> {
    pub(super) fn entry_point(&mut self, name: &str, main: Id) -> Result<()> {
        let workgroup_size = self.workgroup_size(main)?;
        let function = self.functions[&main];
        let mut builder = FunctionBuilder::new(self);
        for (variable, initial) in builder.translator.setup.initials.clone() {
            builder.initialize(variable, initial)?;
        }
        builder.push(Statement::Call {
            function,
            arguments: Vec::new(),
            result: None,
        });
        let function = builder.finish();
        self.module.entry_points.push(naga::EntryPoint {
            name: name.into(),
            stage: naga::ShaderStage::Compute,
            early_depth_test: None,
            workgroup_size,
            workgroup_size_overrides: None,
            function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        Ok(())
    }

    fn workgroup_size(&mut self, main: Id) -> Result<[u32; 3]> {
        let mut literals = None;
        let mut constants = None;
        for mode in self
            .source
            .modes
            .iter()
            .filter(|mode| mode.words.first() == Some(&main))
        {
            let number = mode.word(1)?;
            let axes = || -> Result<_> { Ok(Some([mode.word(2)?, mode.word(3)?, mode.word(4)?])) };
            match ExecutionMode::from_u32(number) {
                Some(ExecutionMode::LocalSize) => literals = axes()?,
                Some(ExecutionMode::LocalSizeId) => constants = axes()?,
                _ => {
                    return Err(unsupported!(
                        "the execution mode {}",
                        spelled(number, ExecutionMode::from_u32)
                    ));
                }
            }
        }
        // The built-in takes precedence over either mode.
        if let Some(size) = self.source.workgroup_size {
            constants = Some([
                self.constituent(size, 0)?,
                self.constituent(size, 1)?,
                self.constituent(size, 2)?,
            ]);
        }
        let Some(constants) = constants else {
            return literals.ok_or_else(|| invalid!("the entry point has no workgroup size"));
        };
        let mut size = [0; 3];
        for (axis, constant) in size.iter_mut().zip(constants) {
            *axis = self.extent(constant, "a workgroup's size")?.get();
        }
        Ok(size)
    }
}

impl FunctionBuilder<'_, '_> {
    pub(super) fn hidden_zero(&mut self) -> Result<Expr> {
        self.added_word(None)
    }

    pub(super) fn subgroup_lane(&mut self) -> Result<Expr> {
        self.added_word(Some(BuiltIn::SubgroupInvocationId))
    }

    pub(super) fn subgroup_size(&mut self) -> Result<Expr> {
        self.added_word(Some(BuiltIn::SubgroupSize))
    }

    fn added_word(&mut self, built_in: Option<BuiltIn>) -> Result<Expr> {
        let translator = &mut *self.translator;
        if !translator.setup.added.contains_key(&built_in) {
            let ty = translator.numeric(None, Scalar::U32);
            let variable = translator.private(
                ty,
                Some(built_in.map_or(Initial::HiddenZero, Initial::BuiltIn)),
            );
            translator.setup.added.insert(built_in, variable.handle);
        }
        let pointer = self.add(Expression::GlobalVariable(
            self.translator.setup.added[&built_in],
        ))?;
        self.load(pointer)
    }

    fn initialize(&mut self, variable: Handle<GlobalVariable>, initial: Initial) -> Result<()> {
        let ty = self.translator.module.global_variables[variable].ty;
        let value = match initial {
            Initial::Constant(id) => self.value(id)?,
            Initial::BuiltIn(built_in) => self.argument(built_in)?,
            Initial::Copy(global) => {
                let place = self.global_place(global)?;
                self.read(&place, ty)?
            }
            Initial::HiddenZero => {
                let group = self.argument(BuiltIn::WorkGroupId)?;
                let count = self.argument(BuiltIn::NumWorkGroups)?;
                let is_past_the_end = self.binary(BinaryOperator::Equal, group, count)?;
                let never = self.part(is_past_the_end, 0)?;
                // Otherwise a compiler would know all its bits but one.
                let any_bits = self.part(count, 1)?;
                let any_bits =
                    self.with_constant(BinaryOperator::Multiply, any_bits, 0x9e37_79b1)?;
                let zero = self.word(0)?;
                self.select(never, any_bits, zero)?
            }
        };
        let value = self.fit(value, ty)?;
        let pointer = self.add(Expression::GlobalVariable(variable))?;
        self.store(pointer, value);
        Ok(())
    }

    fn argument(&mut self, built_in: BuiltIn) -> Result<Expr> {
        use BuiltIn::*;
        let binding = Some(Binding::BuiltIn(built_in));
        let arguments = &mut self.function.arguments;
        let index = arguments
            .iter()
            .position(|argument| argument.binding == binding)
            .unwrap_or(arguments.len());
        if index == arguments.len() {
            let is_vector = matches!(
                built_in,
                GlobalInvocationId | LocalInvocationId | WorkGroupId | NumWorkGroups
            );
            let ty = self
                .translator
                .numeric(is_vector.then_some(VectorSize::Tri), Scalar::U32);
            arguments.push(FunctionArgument {
                name: None,
                ty,
                binding,
            });
        }
        self.add(Expression::FunctionArgument(index as u32))
    }
}
