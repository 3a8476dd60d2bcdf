//! Types in memory. naga has one layout for each type and a separate type for atomics, so memory
//! that differs from that gets a type of its own, and a `StoredShape` that says how a value maps
//! onto it.

use super::{ModuleTranslator, Ty, source::Id, types::checked_size};
use ambidex_core::Result;
use naga::{
    ArraySize, Scalar, StructMember, TypeInner, VectorSize, common::wgsl::TypeContext,
    proc::Alignment,
};
use spirv::{Decoration, Op};
use std::{num::NonZeroU32, rc::Rc};

#[derive(Clone)]
pub(super) enum StoredShape {
    /// It is loaded and stored whole.
    Plain,
    /// It is the only member of a struct, which makes up a stride.
    Padded(Rc<StoredShape>),
    /// Its parts are in order, and alike.
    List(Rc<StoredShape>),
    /// The position and shape of each member.
    Record(Rc<[(u32, StoredShape)]>),
    /// A matrix that is stored as its transpose.
    Transposed(Rc<StoredShape>),
}

/// What naga allows in an address space.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LayoutRules {
    /// Nobody else sees the layout.
    Workgroup,
    Storage,
    /// Arrays and structs are aligned to 16 bytes.
    Uniform,
    /// Storage whose vectors are arrays, which need less alignment.
    Packed,
    /// There are no arrays, so structs stand in for them.
    Immediate,
    /// Likewise, and for vectors too.
    PackedImmediate,
}

/// The type and shape of some memory, or `None` if its layout breaks the rules.
pub(super) type Laid = Option<(Ty, StoredShape)>;

/// A part of a variable.
#[derive(Clone)]
pub(super) struct VariablePart {
    rules: LayoutRules,
    variable: Id,
    members: Vec<u32>,
    /// The innermost struct and its member, which carries the layout of a matrix.
    owner: (Id, Option<u32>),
}

impl VariablePart {
    pub fn new(variable: Id, rules: LayoutRules) -> Self {
        Self {
            rules,
            variable,
            members: Vec::new(),
            owner: (variable, None),
        }
    }
}

impl ModuleTranslator<'_> {
    pub(super) fn lay_out(&mut self, id: Id, site: &VariablePart) -> Result<Laid> {
        self.spend(1 + site.members.len())?;
        let natural = self.ty(id)?;
        let laid = self.deeper(|this| match this.module.types[natural].inner {
            TypeInner::Scalar(scalar) => Ok(Some((
                this.lay_out_scalar(scalar, site),
                StoredShape::Plain,
            ))),
            TypeInner::Vector { size, scalar } => this.lay_out_vector(size, scalar, site),
            TypeInner::Matrix {
                columns,
                rows,
                scalar,
            } => this.lay_out_matrix(columns, rows, scalar, site),
            TypeInner::Array { size, .. } => {
                let Some(element) = this.lay_out(this.source.definition(id)?.word(1)?, site)?
                else {
                    return Ok(None);
                };
                let stride = this.source.decoration(id, None, Decoration::ArrayStride);
                this.list(element, size, stride, site.rules)
            }
            _ => this.lay_out_struct(id, site),
        })?;
        Ok(laid.map(|(ty, shape)| match shape {
            StoredShape::List(ref part)
                if ty == natural && matches!(**part, StoredShape::Plain) =>
            {
                (ty, StoredShape::Plain)
            }
            StoredShape::Record(ref parts)
                if ty == natural && (0..).zip(&**parts).all(is_plain_at) =>
            {
                (ty, StoredShape::Plain)
            }
            _ => (ty, shape),
        }))
    }

    fn is_atomic(&self, site: &VariablePart) -> bool {
        self.survey
            .atomics
            .get(&site.variable)
            .is_some_and(|all| all.contains(&site.members))
    }

    fn lay_out_scalar(&mut self, scalar: Scalar, site: &VariablePart) -> Ty {
        self.unnamed(if self.is_atomic(site) {
            TypeInner::Atomic(scalar)
        } else {
            TypeInner::Scalar(scalar)
        })
    }

    fn keeps_vectors(&self, site: &VariablePart) -> bool {
        !matches!(
            site.rules,
            LayoutRules::Packed | LayoutRules::PackedImmediate
        ) && !self.is_atomic(site)
    }

    fn lay_out_vector(
        &mut self,
        size: VectorSize,
        scalar: Scalar,
        site: &VariablePart,
    ) -> Result<Laid> {
        if self.keeps_vectors(site) {
            return Ok(Some((self.numeric(Some(size), scalar), StoredShape::Plain)));
        }
        let lane = (self.lay_out_scalar(scalar, site), StoredShape::Plain);
        self.list(lane, fixed(size), Some(scalar.width.into()), site.rules)
    }

    fn lay_out_matrix(
        &mut self,
        columns: VectorSize,
        rows: VectorSize,
        scalar: Scalar,
        site: &VariablePart,
    ) -> Result<Laid> {
        let (owner, member) = site.owner;
        let is_explicit = site.rules != LayoutRules::Workgroup;
        let row_major = is_explicit && self.source.has(owner, member, Decoration::RowMajor);
        let stride = self
            .source
            .decoration(owner, member, Decoration::MatrixStride);
        let (count, size) = if row_major {
            (rows, columns)
        } else {
            (columns, rows)
        };
        let natural_stride = Alignment::from(size) * u32::from(scalar.width);
        let stored = if self.keeps_vectors(site) && (!is_explicit || stride == Some(natural_stride))
        {
            Some((
                self.unnamed(TypeInner::Matrix {
                    columns: count,
                    rows: size,
                    scalar,
                }),
                StoredShape::Plain,
            ))
        } else {
            let Some(vector) = self.lay_out_vector(size, scalar, site)? else {
                return Ok(None);
            };
            self.list(vector, fixed(count), stride, site.rules)?
        };
        Ok(stored.map(|(ty, shape)| {
            (
                ty,
                if row_major {
                    StoredShape::Transposed(shape.into())
                } else {
                    shape
                },
            )
        }))
    }

    fn list(
        &mut self,
        element: (Ty, StoredShape),
        size: ArraySize,
        stride: Option<u32>,
        rules: LayoutRules,
    ) -> Result<Laid> {
        let (mut base, mut shape) = element;
        let layout = self.measure(base)?;
        let stride = match rules {
            LayoutRules::Workgroup => layout.to_stride(),
            _ => stride.ok_or_else(|| {
                invalid!("an array or matrix in a buffer has no ArrayStride or MatrixStride")
            })?,
        };
        let is_aligned = layout.alignment.is_aligned(stride)
            && (rules != LayoutRules::Uniform || stride.is_multiple_of(16));
        if stride < layout.size || !is_aligned {
            return Ok(None);
        }
        let member = |ty, offset| StructMember {
            name: None,
            ty,
            binding: None,
            offset,
        };
        if let (
            LayoutRules::Immediate | LayoutRules::PackedImmediate,
            ArraySize::Constant(length),
        ) = (rules, size)
        {
            let span = checked_size(u64::from(length.get()) * u64::from(stride))?;
            self.spend(length.get() as usize)?;
            let members = (0..length.get())
                .map(|index| member(base, index * stride))
                .collect();
            return Ok(Some((
                self.unnamed(TypeInner::Struct { members, span }),
                StoredShape::List(shape.into()),
            )));
        }
        if stride != layout.to_stride() {
            let name = self.module.to_ctx().type_to_string(base);
            let span = checked_size(stride.into())?;
            base = self.named(
                Some(name),
                TypeInner::Struct {
                    members: vec![member(base, 0)],
                    span,
                },
            );
            shape = StoredShape::Padded(shape.into());
        }
        Ok(Some((
            self.array(base, size, stride)?,
            StoredShape::List(shape.into()),
        )))
    }

    fn lay_out_struct(&mut self, id: Id, site: &VariablePart) -> Result<Laid> {
        let definition = self.source.definition(id)?;
        debug_assert_eq!(definition.op, Op::TypeStruct);
        let mut types = Vec::new();
        let mut parts = Vec::new();
        for (index, &member) in (0..).zip(definition.words_from(1)) {
            let mut inner = VariablePart {
                owner: (id, Some(index)),
                ..site.clone()
            };
            inner.members.push(index);
            let Some((ty, shape)) = self.lay_out(member, &inner)? else {
                return Ok(None);
            };
            types.push(ty);
            parts.push((index, shape));
        }
        if site.rules == LayoutRules::Workgroup {
            return Ok(Some((
                self.natural_struct(id, types)?,
                StoredShape::Record(parts.into()),
            )));
        }

        let mut members = Vec::new();
        for (index, ty) in (0..).zip(types) {
            let offset = self.source.decoration(id, Some(index), Decoration::Offset);
            let offset = offset.ok_or_else(|| {
                invalid!("member {index} of %{id} is in a buffer, and has no Offset")
            })?;
            members.push((
                index,
                StructMember {
                    name: self.source.name(id, Some(index)),
                    ty,
                    binding: None,
                    offset,
                },
            ));
        }
        members.sort_by_key(|(_, member)| member.offset);
        for (position, (index, _)) in (0..).zip(&members) {
            parts[*index as usize].0 = position;
        }
        let members: Vec<_> = members.into_iter().map(|(_, member)| member).collect();
        let Some(span) = self.span(&members, site.rules)? else {
            return Ok(None);
        };
        let ty = self.named(
            self.source.name(id, None),
            TypeInner::Struct { members, span },
        );
        Ok(Some((ty, StoredShape::Record(parts.into()))))
    }

    /// The size of a struct, unless its members overlap or are misaligned.
    fn span(&mut self, members: &[StructMember], rules: LayoutRules) -> Result<Option<u32>> {
        let mut free = 0;
        let mut span = 0;
        let mut alignment = Alignment::ONE;
        for member in members {
            let layout = self.measure(member.ty)?;
            let inner = &self.module.types[member.ty].inner;
            let is_aggregate = matches!(inner, TypeInner::Struct { .. } | TypeInner::Array { .. });
            let unit = if rules == LayoutRules::Uniform && is_aggregate {
                16
            } else {
                1
            };
            if member.offset < free
                || !layout.alignment.is_aligned(member.offset)
                || member.offset % unit != 0
            {
                return Ok(None);
            }
            let end = checked_size(u64::from(member.offset) + u64::from(layout.size))?;
            free = end.next_multiple_of(unit);
            alignment = alignment.max(layout.alignment);
            // wgpu demands a buffer of the whole span, which for a run-time array should hold one
            // element and no more.
            let is_open = matches!(
                inner,
                TypeInner::Array {
                    size: ArraySize::Dynamic,
                    ..
                }
            );
            span = if is_open {
                end
            } else {
                alignment.round_up(end)
            };
        }
        Ok(Some(span))
    }
}

fn is_plain_at((index, (position, shape)): (u32, &(u32, StoredShape))) -> bool {
    index == *position && matches!(shape, StoredShape::Plain)
}

fn fixed(size: VectorSize) -> ArraySize {
    ArraySize::Constant(NonZeroU32::new(size as u32).expect("a vector has lanes"))
}
