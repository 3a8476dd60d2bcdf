//! The types of values. These have naga's natural layout, whatever their decorations say.

use super::{ModuleTranslator, ParsedSpirv, Ty, source::Id};
use ambidex_core::{Result, error};
use naga::{
    ArraySize, Scalar, ScalarKind, Span, StructMember, TypeInner, VectorSize, proc::Alignment,
};
use spirv::Op;
use std::num::NonZeroU32;

/// The size of a vector, or `None` for a scalar.
pub(super) type Lanes = Option<VectorSize>;

pub(super) fn vector_size(count: u32) -> Result<VectorSize> {
    match count {
        2 => Ok(VectorSize::Bi),
        3 => Ok(VectorSize::Tri),
        4 => Ok(VectorSize::Quad),
        _ => Err(unsupported!("an OpTypeVector or OpTypeMatrix of {count}")),
    }
}

pub(super) fn checked_size(bytes: u64) -> Result<u32> {
    let size = u32::try_from(bytes).ok().filter(|&size| size <= 1 << 30);
    size.ok_or_else(|| unsupported!("a type of {bytes} bytes, past the limit of 1 GiB"))
}

impl ParsedSpirv<'_> {
    pub(super) fn scalar(&self, id: Id) -> Result<Scalar> {
        let definition = self.definition(id)?;
        let (kind, bits) = match (definition.op, definition.words_from(1)) {
            (Op::TypeBool, _) => return Ok(Scalar::BOOL),
            (Op::TypeInt, &[bits, 0]) => (ScalarKind::Uint, bits),
            (Op::TypeInt, &[bits, 1]) => (ScalarKind::Sint, bits),
            (Op::TypeFloat, &[bits]) => (ScalarKind::Float, bits),
            (Op::TypeFloat, &[_, _]) => {
                return Err(unsupported!("an OpTypeFloat with an encoding"));
            }
            _ => return Err(invalid!("%{id} is not a scalar type")),
        };
        match bits {
            16 | 32 | 64 => Ok(Scalar {
                kind,
                width: (bits / 8) as u8,
            }),
            _ => Err(unsupported!("an Op{:?} of {bits} bits", definition.op)),
        }
    }
}

impl ModuleTranslator<'_> {
    pub(super) fn ty(&mut self, id: Id) -> Result<Ty> {
        if let Some(&ty) = self.types.get(&id) {
            return Ok(ty);
        }
        let ty = self.deeper(|this| this.translate_type(id))?;
        self.types.insert(id, ty);
        Ok(ty)
    }

    fn translate_type(&mut self, id: Id) -> Result<Ty> {
        let definition = self.source.definition(id)?;
        match definition.op {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => {
                Ok(self.numeric(None, self.source.scalar(id)?))
            }
            Op::TypeVector => {
                let size = vector_size(definition.word(2)?)?;
                Ok(self.numeric(Some(size), self.source.scalar(definition.word(1)?)?))
            }
            Op::TypeMatrix => {
                let column = self.ty(definition.word(1)?)?;
                match self.module.types[column].inner {
                    TypeInner::Vector { size: rows, scalar }
                        if scalar.kind == ScalarKind::Float =>
                    {
                        let columns = vector_size(definition.word(2)?)?;
                        Ok(self.unnamed(TypeInner::Matrix {
                            columns,
                            rows,
                            scalar,
                        }))
                    }
                    _ => Err(invalid!("the columns of %{id} are not vectors of floats")),
                }
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let base = self.ty(definition.word(1)?)?;
                let size = self.array_size(id)?;
                let stride = self.measure(base)?.to_stride();
                self.array(base, size, stride)
            }
            Op::TypeStruct => {
                let members = definition
                    .words_from(1)
                    .iter()
                    .map(|&member| self.ty(member))
                    .collect::<Result<_>>()?;
                self.natural_struct(id, members)
            }
            Op::TypePointer => Err(unsupported!("an OpTypePointer as the type of a value")),
            op if op.is_type() && op != Op::TypeVoid => Err(unsupported!("Op{op:?}")),
            _ => Err(invalid!("%{id} is not the type of a value")),
        }
    }

    pub(super) fn array_size(&mut self, array: Id) -> Result<ArraySize> {
        let definition = self.source.definition(array)?;
        if definition.op == Op::TypeRuntimeArray {
            return Ok(ArraySize::Dynamic);
        }
        self.extent(definition.word(2)?, "the length of an array")
            .map(ArraySize::Constant)
    }

    /// A constant that has to be positive. An override may be what makes it so.
    pub(super) fn extent(&mut self, constant: Id, what: &str) -> Result<NonZeroU32> {
        let value = self.number(constant)?;
        u32::try_from(value)
            .ok()
            .and_then(NonZeroU32::new)
            .ok_or_else(|| {
                let name = self
                    .source
                    .name(constant, None)
                    .unwrap_or_else(|| format!("%{constant}"));
                error!(
                    InvalidArgument,
                    "the constant `{name}` is {value}, which cannot be {what}"
                )
            })
    }

    pub(super) fn unnamed(&mut self, inner: TypeInner) -> Ty {
        self.named(None, inner)
    }

    pub(super) fn named(&mut self, name: Option<String>, inner: TypeInner) -> Ty {
        self.module
            .types
            .insert(naga::Type { name, inner }, Span::UNDEFINED)
    }

    pub(super) fn numeric(&mut self, lanes: Lanes, scalar: Scalar) -> Ty {
        self.unnamed(
            lanes.map_or(TypeInner::Scalar(scalar), |size| TypeInner::Vector {
                size,
                scalar,
            }),
        )
    }

    pub(super) fn array(&mut self, base: Ty, size: ArraySize, stride: u32) -> Result<Ty> {
        let length = if let ArraySize::Constant(length) = size {
            length.get()
        } else {
            1
        };
        checked_size(u64::from(length) * u64::from(stride))?;
        Ok(self.unnamed(TypeInner::Array { base, size, stride }))
    }

    /// A struct with the names of the struct type `id`.
    pub(super) fn natural_struct(&mut self, id: Id, types: Vec<Ty>) -> Result<Ty> {
        if types.is_empty() {
            return Err(unsupported!("an OpTypeStruct without members"));
        }
        let mut members = Vec::new();
        let mut end = 0;
        let mut alignment = Alignment::ONE;
        for (index, ty) in (0..).zip(types) {
            let layout = self.measure(ty)?;
            let offset = layout.alignment.round_up(end);
            end = checked_size(u64::from(offset) + u64::from(layout.size))?;
            alignment = alignment.max(layout.alignment);
            members.push(StructMember {
                name: self.source.name(id, Some(index)),
                ty,
                binding: None,
                offset,
            });
        }
        Ok(self.named(
            self.source.name(id, None),
            TypeInner::Struct {
                members,
                span: alignment.round_up(end),
            },
        ))
    }

    pub(super) fn measure(&mut self, ty: Ty) -> Result<naga::proc::TypeLayout> {
        self.layouter
            .update(self.module.to_ctx())
            .map_err(|cause| invalid!("{cause}"))?;
        Ok(self.layouter[ty])
    }

    /// The type of each part of a composite, for work that takes an operation or more on each.
    pub(super) fn parts(&mut self, ty: Ty) -> Result<Vec<Ty>> {
        let (part, count) = match self.module.types[ty].inner {
            TypeInner::Struct { ref members, .. } => {
                return Ok(members.iter().map(|member| member.ty).collect());
            }
            TypeInner::Vector { size, scalar } => (self.numeric(None, scalar), size as usize),
            TypeInner::Matrix {
                columns,
                rows,
                scalar,
            } => (self.numeric(Some(rows), scalar), columns as usize),
            TypeInner::Array {
                base,
                size: ArraySize::Constant(length),
                ..
            } => (base, length.get() as usize),
            _ => return Err(invalid!("a value is not a composite of a fixed size")),
        };
        self.spend(count)?;
        Ok(vec![part; count])
    }
}
