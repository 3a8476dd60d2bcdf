//! Pointers, loads and stores.

use super::{
    Expr, Ty,
    builder::FunctionBuilder,
    globals::Global,
    layout::StoredShape,
    source::{Id, Instruction, Operation},
};
use ambidex_core::Result;
use naga::{Expression, Literal, Scalar, TypeInner, proc::IndexableLength};
use spirv::Op;

/// No variable can carry a pointer to another block, so it is built anew at each use.
#[derive(Clone)]
pub(super) struct Pointer {
    root: ShapedPointer,
    indices: Vec<Id>,
}

#[derive(Clone)]
pub(super) struct ShapedPointer {
    pub pointer: Expr,
    shape: StoredShape,
    /// In a transposed matrix, the column that has been chosen. It applies once the row is known.
    column: Option<Expr>,
}

impl FunctionBuilder<'_, '_> {
    /// Translates an instruction on memory that gives no value, if this is one.
    pub(super) fn memory_statement(&mut self, instruction: Instruction<'_>) -> Result<bool> {
        let word = |index| instruction.word(index);
        match instruction.op {
            Op::Variable => {
                let ty = self
                    .translator
                    .ty(self.translator.source.pointee(word(0)?)?.1)?;
                let variable = self.local(ty)?;
                if let Ok(initializer) = word(3) {
                    let value = self.value(initializer)?;
                    self.store(variable, value);
                }
                self.define_pointer(word(1)?, variable)?;
            }
            Op::CopyObject if !self.is_pointer(word(2)?) => return Ok(false),
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                self.translator.source.check_decorations(word(1)?)?;
                let mut pointer = self.pointer(word(2)?)?;
                pointer.indices.extend(instruction.words_from(3));
                self.translator.spend(pointer.indices.len())?;
                self.pointers.insert(word(1)?, pointer);
            }
            Op::Store => {
                let place = self.place(word(0)?)?;
                let value = self.value(word(1)?)?;
                self.write(&place, value)?;
            }
            Op::CopyMemory => {
                let target = self.place(word(0)?)?;
                let source = self.place(word(1)?)?;
                let ty = self
                    .plain_type(&target)
                    .or_else(|| self.plain_type(&source));
                let ty =
                    ty.ok_or_else(|| unsupported!("an OpCopyMemory between two unusual layouts"))?;
                let value = self.read(&source, ty)?;
                self.write(&target, value)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn memory_operation(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let ty = self.translator.ty(operation.ty)?;
        let place = self.place(operation.operand(0)?)?;
        if operation.op == Op::Load {
            return self.read(&place, ty);
        }
        let array = self.place_of_part(&place, operation.operand(1)?)?;
        self.add(Expression::ArrayLength(array.pointer))
    }

    fn plain_type(&mut self, place: &ShapedPointer) -> Option<Ty> {
        let types = &self.translator.module.types;
        let pointee = self
            .inner(place.pointer)
            .pointer_base_type()
            .filter(|_| matches!(place.shape, StoredShape::Plain))?;
        let inner = match pointee.inner_with(types) {
            TypeInner::Struct { .. } => return pointee.handle(),
            TypeInner::Atomic(scalar) => TypeInner::Scalar(*scalar),
            inner => inner.clone(),
        };
        Some(self.translator.unnamed(inner))
    }

    pub(super) fn define_pointer(&mut self, id: Id, pointer: Expr) -> Result<()> {
        let root = ShapedPointer {
            pointer,
            shape: StoredShape::Plain,
            column: None,
        };
        self.pointers.insert(
            id,
            Pointer {
                root,
                indices: Vec::new(),
            },
        );
        self.translator.source.check_decorations(id)
    }

    pub(super) fn is_pointer(&self, id: Id) -> bool {
        let is_global = || {
            self.translator
                .source
                .definitions
                .get(&id)
                .is_some_and(|it| it.op == Op::Variable)
        };
        self.pointers.contains_key(&id) || is_global()
    }

    fn pointer(&mut self, id: Id) -> Result<Pointer> {
        if let Some(pointer) = self.pointers.get(&id) {
            return Ok(pointer.clone());
        }
        let global = self.translator.global(id)?;
        Ok(Pointer {
            root: self.global_place(global)?,
            indices: Vec::new(),
        })
    }

    pub(super) fn global_place(&mut self, global: Global) -> Result<ShapedPointer> {
        Ok(ShapedPointer {
            pointer: self.add(Expression::GlobalVariable(global.handle))?,
            shape: global.shape,
            column: None,
        })
    }

    pub(super) fn place(&mut self, id: Id) -> Result<ShapedPointer> {
        let Pointer {
            root: mut place,
            indices,
        } = self.pointer(id)?;
        for index in indices {
            let index = self.value(index)?;
            place = self.step(&place, index)?;
        }
        Ok(place)
    }

    fn place_of_part(&mut self, place: &ShapedPointer, index: u32) -> Result<ShapedPointer> {
        let index = self.word(index)?;
        self.step(place, index)
    }

    fn step(&mut self, place: &ShapedPointer, index: Expr) -> Result<ShapedPointer> {
        let (mut pointer, mut shape) = match (&place.shape, place.column) {
            (StoredShape::Transposed(_), None) => {
                return Ok(ShapedPointer {
                    column: Some(index),
                    ..place.clone()
                });
            }
            (StoredShape::Transposed(rows), Some(column)) => {
                let row = self.step(
                    &ShapedPointer {
                        pointer: place.pointer,
                        shape: (**rows).clone(),
                        column: None,
                    },
                    index,
                )?;
                return self.step(&row, column);
            }
            (StoredShape::Record(members), _) => {
                let member = self
                    .known_index(index)
                    .and_then(|index| members.get(index as usize));
                let (position, shape) =
                    member.ok_or_else(|| invalid!("an index names no member of its struct"))?;
                (self.part(place.pointer, *position)?, shape)
            }
            (StoredShape::List(element), _) => (self.element(place.pointer, index)?, &**element),
            (plain, _) => (self.element(place.pointer, index)?, plain),
        };
        if let StoredShape::Padded(inner) = shape {
            pointer = self.part(pointer, 0)?;
            shape = inner;
        }
        Ok(ShapedPointer {
            pointer,
            shape: shape.clone(),
            column: None,
        })
    }

    fn known_index(&self, index: Expr) -> Option<u32> {
        match self.function.expressions[index] {
            Expression::Literal(Literal::U32(index)) => Some(index),
            Expression::Literal(Literal::I32(index)) => Some(index as u32),
            Expression::ZeroValue(_) => Some(0),
            _ => None,
        }
    }

    /// A part of a composite, or of what a pointer points to. wgpu keeps an index that is out of
    /// range harmless.
    pub(super) fn element(&mut self, base: Expr, index: Expr) -> Result<Expr> {
        let module = &self.translator.module;
        let is_in_range = |known: &u32| match self.inner(base).indexable_length_resolved(module) {
            Ok(IndexableLength::Known(length)) => *known < length,
            Ok(IndexableLength::Dynamic) => *known <= i32::MAX as u32,
            Err(_) => true,
        };
        if let Some(known) = self.known_index(index).filter(is_in_range) {
            return self.part(base, known);
        }
        let index = self.count(index)?;
        self.add(Expression::Access { base, index })
    }

    /// An index or an amount of any integer type, as a `u32`.
    pub(super) fn count(&mut self, value: Expr) -> Result<Expr> {
        let unsigned = self.with_sign(value, naga::ScalarKind::Uint)?;
        self.convert(unsigned, Scalar::U32)
    }

    pub(super) fn read(&mut self, place: &ShapedPointer, ty: Ty) -> Result<Expr> {
        if matches!(place.shape, StoredShape::Plain) {
            return self.load(place.pointer);
        }
        let mut parts = Vec::new();
        for (index, part_type) in (0..).zip(self.translator.parts(ty)?) {
            let part = self.place_of_part(place, index)?;
            parts.push(self.read(&part, part_type)?);
        }
        self.compose(ty, parts)
    }

    pub(super) fn write(&mut self, place: &ShapedPointer, value: Expr) -> Result<()> {
        if matches!(place.shape, StoredShape::Plain) {
            self.store(place.pointer, value);
            return Ok(());
        }
        for (index, value) in (0..).zip(self.parts(value)?) {
            let part = self.place_of_part(place, index)?;
            self.write(&part, value)?;
        }
        Ok(())
    }
}
