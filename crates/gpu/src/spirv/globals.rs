//! Global variables.

use super::{
    ModuleTranslator, Ty,
    entry::Initial,
    layout::{LayoutRules, StoredShape, VariablePart},
    source::{Id, spelled},
};
use ambidex_core::Result;
use naga::{
    AddressSpace, GlobalVariable, Handle, MemoryDecorations, ResourceBinding, Span, StorageAccess,
};
use spirv::{Decoration, MemoryAccess, Op, StorageClass};

#[derive(Clone)]
pub(super) struct Global {
    pub handle: Handle<GlobalVariable>,
    pub shape: StoredShape,
}

impl ModuleTranslator<'_> {
    pub(super) fn global(&mut self, id: Id) -> Result<Global> {
        if let Some(global) = self.globals.get(&id) {
            return Ok(global.clone());
        }
        let definition = self.source.definition(id)?;
        if definition.op != Op::Variable {
            return Err(invalid!("%{id} is not a pointer"));
        }
        let (class, pointee) = self.source.pointee(definition.word(0)?)?;
        let ty = self.ty(pointee)?;
        let initializer = definition.word(3).ok();
        let global = match StorageClass::from_u32(class) {
            Some(StorageClass::Private) => self.private(ty, initializer.map(Initial::Constant)),
            Some(StorageClass::Input) => {
                self.private(ty, Some(Initial::BuiltIn(self.built_in(id)?)))
            }
            Some(StorageClass::Workgroup) => self.workgroup(id, pointee, initializer)?,
            Some(StorageClass::Uniform | StorageClass::StorageBuffer) => {
                self.buffer(id, class, pointee)?
            }
            Some(StorageClass::PushConstant) => self.push_constants(id, pointee)?,
            _ => {
                return Err(unsupported!(
                    "the storage class {}",
                    spelled(class, StorageClass::from_u32)
                ));
            }
        };
        self.globals.insert(id, global.clone());
        Ok(global)
    }

    /// The caller passes these too.
    pub(super) fn declare_unused_buffers(&mut self) {
        for &id in &self.source.variables {
            if self.source.has(id, None, Decoration::Binding)
                && !self.survey.used_elsewhere.contains(&id)
            {
                // What is not a buffer is left out.
                _ = self.global(id);
            }
        }
    }

    pub(super) fn variable(
        &mut self,
        name: Option<String>,
        space: AddressSpace,
        ty: Ty,
    ) -> Handle<GlobalVariable> {
        let memory_decorations = MemoryDecorations::empty();
        let variable = GlobalVariable {
            name,
            space,
            binding: None,
            ty,
            init: None,
            memory_decorations,
        };
        self.module
            .global_variables
            .append(variable, Span::UNDEFINED)
    }

    pub(super) fn private(&mut self, ty: Ty, initial: Option<Initial>) -> Global {
        let handle = self.variable(None, AddressSpace::Private, ty);
        self.setup
            .initials
            .extend(initial.map(|initial| (handle, initial)));
        Global {
            handle,
            shape: StoredShape::Plain,
        }
    }

    fn built_in(&self, id: Id) -> Result<naga::BuiltIn> {
        use spirv::BuiltIn::*;
        let number = self.source.decoration(id, None, Decoration::BuiltIn);
        let number = number.ok_or_else(|| invalid!("the input %{id} is not a built-in"))?;
        Ok(match spirv::BuiltIn::from_u32(number) {
            Some(GlobalInvocationId) => naga::BuiltIn::GlobalInvocationId,
            Some(LocalInvocationId) => naga::BuiltIn::LocalInvocationId,
            Some(LocalInvocationIndex) => naga::BuiltIn::LocalInvocationIndex,
            Some(WorkgroupId) => naga::BuiltIn::WorkGroupId,
            Some(NumWorkgroups) => naga::BuiltIn::NumWorkGroups,
            Some(NumSubgroups) => naga::BuiltIn::NumSubgroups,
            Some(SubgroupId) => naga::BuiltIn::SubgroupId,
            Some(SubgroupSize) => naga::BuiltIn::SubgroupSize,
            Some(SubgroupLocalInvocationId) => naga::BuiltIn::SubgroupInvocationId,
            _ => {
                return Err(unsupported!(
                    "the built-in {}",
                    spelled(number, spirv::BuiltIn::from_u32)
                ));
            }
        })
    }

    /// The first layout that can express the variable's decorations.
    fn first_layout(
        &mut self,
        id: Id,
        pointee: Id,
        choices: &[LayoutRules],
    ) -> Result<(LayoutRules, Ty, StoredShape)> {
        for &rules in choices {
            if let Some((ty, shape)) = self.lay_out(pointee, &VariablePart::new(id, rules))? {
                return Ok((rules, ty, shape));
            }
        }
        let name = self
            .source
            .name(pointee, None)
            .unwrap_or_else(|| format!("%{pointee}"));
        Err(unsupported!(
            "an Offset, ArrayStride or MatrixStride in `{name}` that overlaps or misaligns its \
             parts"
        ))
    }

    fn workgroup(&mut self, id: Id, pointee: Id, initializer: Option<Id>) -> Result<Global> {
        if self.source.has(pointee, None, Decoration::Block) {
            return Err(unsupported!(
                "the decoration Block in workgroup memory, where blocks overlap"
            ));
        }
        // wgpu fills workgroup memory with zeros.
        if let Some(initializer) = initializer
            && self.source.definition(initializer)?.op != Op::ConstantNull
        {
            return Err(invalid!(
                "the workgroup variable %{id} starts as something other than zero"
            ));
        }
        let (_, ty, shape) = self.first_layout(id, pointee, &[LayoutRules::Workgroup])?;
        Ok(Global {
            handle: self.variable(self.source.name(id, None), AddressSpace::WorkGroup, ty),
            shape,
        })
    }

    fn push_constants(&mut self, id: Id, pointee: Id) -> Result<Global> {
        let (_, ty, shape) = self.first_layout(
            id,
            pointee,
            &[LayoutRules::Immediate, LayoutRules::PackedImmediate],
        )?;
        let global = Global {
            handle: self.variable(self.source.name(id, None), AddressSpace::Immediate, ty),
            shape,
        };
        if matches!(global.shape, StoredShape::Plain) {
            return Ok(global);
        }
        // The structs that stand in for arrays cannot be indexed, but a copy can.
        let natural = self.ty(pointee)?;
        Ok(self.private(natural, Some(Initial::Copy(global))))
    }

    pub(super) fn claim_binding(&mut self, id: Id) -> Result<ResourceBinding> {
        let decoration = |which| self.source.decoration(id, None, which);
        let binding = decoration(Decoration::Binding);
        let binding = binding.ok_or_else(|| invalid!("the variable %{id} has no Binding"))?;
        let group = decoration(Decoration::DescriptorSet).unwrap_or(0);
        if !self.bindings.insert((group, binding)) {
            return Err(unsupported!(
                "the decorations DescriptorSet {group} and Binding {binding} on two variables"
            ));
        }
        Ok(ResourceBinding { group, binding })
    }

    fn buffer(&mut self, id: Id, class: u32, block: Id) -> Result<Global> {
        let source = self.source;
        let definition = source.definition(block)?;
        if definition.op != Op::TypeStruct {
            return Err(unsupported!("an Op{:?} of buffers", definition.op));
        }
        let binding = self.claim_binding(id)?;

        let members = || 0..definition.words_from(1).len() as u32;
        let on_member = |decoration| move |member| source.has(block, Some(member), decoration);
        let is_uniform = class == StorageClass::Uniform as u32
            && !source.has(block, None, Decoration::BufferBlock);
        let is_read_only = is_uniform
            || source.has(id, None, Decoration::NonWritable)
            || members().all(on_member(Decoration::NonWritable));
        if is_read_only {
            self.survey.atomics.remove(&id);
        }
        // A uniform block that naga cannot lay out as one is read as storage.
        let choices = [
            LayoutRules::Uniform,
            LayoutRules::Storage,
            LayoutRules::Packed,
        ];
        let (rules, ty, shape) =
            self.first_layout(id, block, if is_uniform { &choices } else { &choices[1..] })?;
        let space = match rules {
            LayoutRules::Uniform => AddressSpace::Uniform,
            _ if is_read_only => AddressSpace::Storage {
                access: StorageAccess::LOAD,
            },
            _ => AddressSpace::Storage {
                access: StorageAccess::LOAD | StorageAccess::STORE,
            },
        };

        let handle = self.variable(source.name(id, None), space, ty);
        let accesses = self
            .survey
            .accesses
            .get(&id)
            .copied()
            .unwrap_or(MemoryAccess::NONE);
        let variable = &mut self.module.global_variables[handle];
        variable.binding = Some(binding);
        for (decoration, access, flag) in [
            (
                Decoration::Coherent,
                MemoryAccess::NON_PRIVATE_POINTER,
                MemoryDecorations::COHERENT,
            ),
            (
                Decoration::Volatile,
                MemoryAccess::VOLATILE,
                MemoryDecorations::VOLATILE,
            ),
        ] {
            let is_decorated =
                source.has(id, None, decoration) || members().any(on_member(decoration));
            variable.memory_decorations.set(
                flag,
                !is_read_only && (is_decorated || accesses.contains(access)),
            );
        }
        Ok(Global { handle, shape })
    }
}
