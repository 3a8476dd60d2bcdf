//! Reads and writes of locals. `locals.rs` keeps their shapes and their lives.

use super::{
    locals::{MAX_LOCAL_LEN, NodeId, NodeShape, Referent},
    memory::MemoryPlace,
    place::{Outline, Place, Slice},
    value::{Enum, RecordKind, Value, ir_type},
};
use crate::{Lowered, Lowering, Scalar, TypeInfo, unreachable};
use ambidex_core::{
    ErrorKind,
    ir::{self, Access, BinOp, Stmt},
};
use std::rc::Rc;

/// One copy of a node.
#[derive(Clone, Copy)]
pub(crate) struct LocalPlace {
    pub node: NodeId,
    pub index: ir::Value,
}

impl LocalPlace {
    fn with(self, node: NodeId) -> Self {
        Self { node, ..self }
    }
}

impl Lowering {
    /// An empty local that lives until the current body ends.
    pub(crate) fn new_local(&mut self, name: &str) -> LocalPlace {
        LocalPlace {
            node: self.locals.add(name, false),
            index: self.ir.index(0),
        }
    }

    pub(crate) fn local_with(&mut self, name: &str, value: Value) -> Lowered<Place> {
        let local = self.new_local(name);
        self.write_local(local, value)?;
        Ok(Place::Local(local))
    }

    /// A local for a value that never changes.
    pub(crate) fn constant_local(&mut self, name: &str, value: Value) -> Lowered<Place> {
        let local = LocalPlace {
            node: self.locals.add(name, true),
            index: self.ir.index(0),
        };
        self.write_local(local, value)?;
        Ok(Place::Local(local))
    }

    pub(crate) fn local_form(&mut self, local: LocalPlace) -> Outline {
        match self.locals.read(local.node) {
            NodeShape::Unset => Outline::Unset,
            NodeShape::Scalar(scalar, _) => Outline::Scalar(scalar),
            NodeShape::Record(kind, fields) => Outline::Record(kind, fields.len()),
            NodeShape::Enum { info, .. } => Outline::Enum(info),
            NodeShape::Array(_, len) => Outline::Array(len),
            NodeShape::Ref { .. } => Outline::Ref,
        }
    }

    /// The fields of a record or of a variant. `None` if the local never holds that variant.
    pub(crate) fn local_field(
        &mut self,
        local: LocalPlace,
        variant: usize,
        field: usize,
    ) -> Option<LocalPlace> {
        match self.locals.read(local.node) {
            NodeShape::Record(_, fields) => Some(local.with(fields[field])),
            NodeShape::Enum { payloads, .. } => {
                Some(local.with(payloads[variant].as_ref()?[field]))
            }
            _ => None,
        }
    }

    /// An enum's tag, and which variants it may be.
    pub(crate) fn local_tag(&mut self, local: LocalPlace) -> Lowered<(ir::Value, Vec<bool>)> {
        let NodeShape::Enum { tag, payloads, .. } = self.locals.read(local.node) else {
            return unreachable();
        };
        Ok((
            self.read_raw(local.with(tag))?,
            payloads.iter().map(Option::is_some).collect(),
        ))
    }

    pub(crate) fn local_element(
        &mut self,
        local: LocalPlace,
        index: ir::Value,
    ) -> Option<LocalPlace> {
        let NodeShape::Array(node, len) = *self.locals.shape(local.node) else {
            // It may become an array later in the loop, which then has to be lowered again.
            self.locals.read(local.node);
            return None;
        };
        let first = self.ir.binary_const(BinOp::Mul, local.index, len);
        Some(LocalPlace {
            node,
            index: self.ir.binary(BinOp::Add, first, index),
        })
    }

    pub(crate) fn read_local_scalar(&mut self, local: LocalPlace) -> Value {
        match self.locals.read(local.node) {
            NodeShape::Scalar(scalar, memory) => {
                Value::Scalar(scalar, self.ir.load(access(scalar, memory, local)))
            }
            _ => Value::Unset,
        }
    }

    fn read_raw(&mut self, local: LocalPlace) -> Lowered<ir::Value> {
        let value = self.read_local_scalar(local);
        self.raw(value)
    }

    /// Where the reference in a local leads.
    pub(crate) fn read_local_ref(&mut self, local: LocalPlace) -> Lowered<Place> {
        self.follow(local, true)
    }

    /// The same without a copy of what the local holds by value, so it is good only until the local
    /// is written.
    pub(crate) fn peek_local_ref(&mut self, local: LocalPlace) -> Lowered<Place> {
        self.follow(local, false)
    }

    fn follow(&mut self, local: LocalPlace, copies: bool) -> Lowered<Place> {
        let NodeShape::Ref { tag, targets } = self.locals.read(local.node) else {
            return unreachable();
        };
        let mut options = Vec::new();
        for target in targets.iter() {
            options.push(match target.clone() {
                Referent::Value { node, .. } if copies => {
                    Place::Value(self.read(&Place::Local(local.with(node)))?)
                }
                Referent::Value { node, .. } => Place::Local(local.with(node)),
                Referent::Local { node, index } => Place::Local(LocalPlace {
                    node,
                    index: self.read_raw(local.with(index))?,
                }),
                Referent::Memory { place, index } => Place::Memory(MemoryPlace {
                    index: self.read_raw(local.with(index))?,
                    ..place
                }),
                Referent::Slice { array, start, len } => Place::Slice(Slice {
                    array: Rc::new(self.follow(local.with(array), copies)?),
                    start: self.read_raw(local.with(start))?,
                    len: self.read_raw(local.with(len))?,
                }),
            });
        }
        if options.len() == 1 {
            return Ok(options.remove(0));
        }
        Ok(Place::Either(
            self.read_raw(local.with(tag))?,
            options.into(),
        ))
    }

    pub(crate) fn write_local(&mut self, local: LocalPlace, value: Value) -> Lowered<()> {
        if matches!(value, Value::Unset) {
            return Ok(());
        }
        if matches!(*self.locals.shape(local.node), NodeShape::Unset) {
            let shape = self.shape_for(local.node, &value)?;
            self.locals.grow(local.node, shape, None);
        }
        match (self.locals.shape(local.node).clone(), value) {
            (NodeShape::Scalar(scalar, memory), Value::Scalar(given, value)) if scalar == given => {
                self.ir
                    .push(Stmt::Store(access(scalar, memory, local), value));
                Ok(())
            }
            (NodeShape::Record(kind, nodes), Value::Record(given, fields))
                if kind.same(&given) && nodes.len() == fields.len() =>
            {
                self.write_fields(local, &nodes, &fields)
            }
            (
                NodeShape::Enum {
                    info,
                    tag,
                    payloads,
                },
                Value::Enum(value),
            ) if payloads.len() == value.payloads.len() => {
                self.write_enum(local, info, tag, payloads.to_vec(), &value)
            }
            (
                NodeShape::Array(_, len),
                value @ (Value::Array(_) | Value::Repeat(..) | Value::Frozen(..)),
            ) => self.write_elements(&Place::Local(local), len, value),
            (NodeShape::Ref { .. }, Value::Ref(place)) => self.write_ref(local, &place),
            (NodeShape::Record(RecordKind::Text(_), _), _) => {
                self.fail("a string cannot be chosen at run time; print in each branch instead")
            }
            _ => self.fail(MIXED),
        }
    }

    /// The shape that a node takes from the first value that is written to it.
    fn shape_for(&mut self, node: NodeId, value: &Value) -> Lowered<NodeShape> {
        let locals = &mut self.locals;
        Ok(match value {
            Value::Scalar(scalar, _) => locals.scalar_shape(node, *scalar, &mut self.ir.function),
            Value::Record(kind, fields) => {
                NodeShape::Record(kind.clone(), locals.children(node, fields.len()))
            }
            Value::Enum(Enum { info, payloads, .. }) => NodeShape::Enum {
                info: *info,
                tag: locals.child(node),
                payloads: vec![None; payloads.len()].into(),
            },
            Value::Ref(_) => NodeShape::Ref {
                tag: locals.child(node),
                targets: [].into(),
            },
            Value::Array(_) | Value::Repeat(..) | Value::Frozen(..) => {
                let Some(shape) = value
                    .array_len()
                    .and_then(|len| locals.array_shape(node, len))
                else {
                    let cause = format!(
                        "a local array is past the limit of {MAX_LOCAL_LEN} elements; pass a \
                         buffer instead"
                    );
                    return self.ir.refuse(ErrorKind::Unsupported, cause);
                };
                shape
            }
            Value::Unset | Value::Literal(_) => {
                return self.fail("this literal needs a type suffix");
            }
        })
    }

    fn write_fields(
        &mut self,
        local: LocalPlace,
        nodes: &[NodeId],
        fields: &[Value],
    ) -> Lowered<()> {
        nodes
            .iter()
            .zip(fields)
            .try_for_each(|(&node, field)| self.write_local(local.with(node), field.clone()))
    }

    fn write_enum(
        &mut self,
        local: LocalPlace,
        info: TypeInfo,
        tag: NodeId,
        mut payloads: Vec<Option<Rc<[NodeId]>>>,
        value: &Enum,
    ) -> Lowered<()> {
        self.write_local(local.with(tag), Value::Scalar(Scalar::U32, value.tag))?;
        for (variant, fields) in value.payloads.iter().enumerate() {
            let Some(fields) = fields else { continue };
            let nodes = payloads[variant].clone().unwrap_or_else(|| {
                let nodes = self.locals.children(local.node, fields.len());
                payloads[variant] = Some(nodes.clone());
                self.locals.grow(
                    local.node,
                    NodeShape::Enum {
                        info,
                        tag,
                        payloads: payloads.as_slice().into(),
                    },
                    None,
                );
                nodes
            });
            self.write_fields(local, &nodes, fields)?;
        }
        Ok(())
    }

    fn write_ref(&mut self, local: LocalPlace, place: &Place) -> Lowered<()> {
        let which = self.write_target(local, place)?;
        let NodeShape::Ref { tag, .. } = *self.locals.shape(local.node) else {
            unreachable!("the local holds a reference")
        };
        self.write_local(local.with(tag), Value::Scalar(Scalar::U32, which))
    }

    /// Stores the run-time parts of `place`, and gives the index of its target.
    fn write_target(&mut self, local: LocalPlace, place: &Place) -> Lowered<ir::Value> {
        match place {
            Place::Either(tag, options) => return self.write_targets(local, *tag, options),
            Place::Local(target)
                // The next turn would overwrite what this reference leads to.
                if self.locals.is_constant(target.node)
                    && self.locals.is_remade(target.node, local.node) =>
            {
                let copy = Place::Value(self.read(place)?);
                return self.write_target(local, &copy);
            }
            _ => {}
        }
        let (which, target) = self.locals.target_for(local.node, place);
        match (target, place) {
            (Referent::Value { node, .. }, Place::Value(value)) => {
                self.write_local(local.with(node), value.clone())?
            }
            (Referent::Local { index, .. }, Place::Local(LocalPlace { index: value, .. }))
            | (Referent::Memory { index, .. }, Place::Memory(MemoryPlace { index: value, .. })) => {
                self.write_local(local.with(index), Value::usize(*value))?;
            }
            (Referent::Slice { array, start, len }, Place::Slice(slice)) => {
                self.write_local(local.with(array), Value::Ref(slice.array.clone()))?;
                self.write_fields(
                    local,
                    &[start, len],
                    &[Value::usize(slice.start), Value::usize(slice.len)],
                )?;
            }
            _ => unreachable!("a place has a target of its own kind"),
        }
        Ok(self.ir.tag(which))
    }

    /// Options may share a target, so each is written on its own path.
    fn write_targets(
        &mut self,
        local: LocalPlace,
        tag: ir::Value,
        options: &[Place],
    ) -> Lowered<ir::Value> {
        let which = self.switch(tag, options.len(), |this, option| {
            Ok(Value::Scalar(
                Scalar::U32,
                this.write_target(local, &options[option])?,
            ))
        })?;
        self.raw(which)
    }
}

const MIXED: &str = "values of different make-up meet here, such as two kinds of iterator, \
                     function or reference; use each in its own branch instead";

fn access(scalar: Scalar, memory: ir::Memory, local: LocalPlace) -> Access {
    Access::local(memory, local.index, ir_type(scalar))
}
