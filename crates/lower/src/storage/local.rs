//! Mutable storage whose shape is learnt from what is written to it.
//!
//! A local is a tree with one `Local` memory at each leaf. Inside an array, each leaf has a copy
//! for each element. An enum gains a variant, and a reference gains a target, when one is first
//! written. If that happens in a loop that has already read the local, the loop is lowered again.
//!
//! A local that is made in a loop serves every turn, so a reference to it is good for one turn
//! only. rustc sees to that where the local is a variable. But lowering also puts unchanging values
//! in locals, just to index them, and such a value may live longer. A reference that takes one out
//! of its loop therefore holds a copy.

use crate::{
    Lowered, Lowering, Scalar, TypeInfo,
    storage::{
        memory::MemoryPlace,
        place::{Form, Place, Slice},
        value::{Enum, Kind, Value, ir_type},
    },
};
use ambidex_core::{
    ErrorKind,
    ir::{self, Access, BinOp, Cmp, MemoryData, MemoryKind, Stmt, Stored},
};
use std::{rc::Rc, sync::Arc};

/// The most elements that a local array may have, nested ones multiplied.
const MAX_LOCAL_LEN: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct NodeId(usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RootId(usize);

/// One copy of a node.
#[derive(Clone, Copy)]
pub(crate) struct LocalPlace {
    pub node: NodeId,
    pub index: ir::Value,
}

struct Node {
    root: RootId,
    copies: u64,
    last_read: u64,
    shape: Shape,
}

#[derive(Clone)]
enum Shape {
    Unset,
    Scalar(Scalar, ir::Memory),
    Record(Kind, Rc<[NodeId]>),
    Enum {
        info: TypeInfo,
        tag: NodeId,
        payloads: Rc<[Option<Rc<[NodeId]>>]>,
    },
    Array(NodeId, u64),
    Ref {
        tag: NodeId,
        targets: Rc<[Target]>,
    },
}

/// Somewhere that a reference may lead. Its run-time parts are nodes.
#[derive(Clone)]
enum Target {
    /// What is immutable can be held by value. One slice may be arrays of several lengths.
    Value {
        node: NodeId,
        len: Option<u64>,
    },
    Local {
        node: NodeId,
        index: NodeId,
    },
    Memory {
        place: MemoryPlace,
        index: NodeId,
    },
    Slice {
        array: NodeId,
        start: NodeId,
        len: NodeId,
    },
}

struct Root {
    name: Arc<str>,
    /// How many bodies enclose its declaration.
    level: usize,
    /// Whether nothing changes it after its first value.
    is_constant: bool,
    memories: Vec<ir::Memory>,
    /// The locals that it refers to, which have to live as long.
    holds: Vec<RootId>,
}

/// A loop that is being lowered.
struct OpenLoop {
    first_root: RootId,
    started: u64,
    stale: bool,
}

#[derive(Default)]
pub(crate) struct Locals {
    nodes: Vec<Node>,
    roots: Vec<Root>,
    /// The locals made in each open body.
    scopes: Vec<Vec<RootId>>,
    loops: Vec<OpenLoop>,
    clock: u64,
}

impl Locals {
    pub fn depth(&self) -> usize {
        self.scopes.len()
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Vec::new());
    }

    /// The memories whose life is the body that ends. If it is `spliced` into its parent, none are.
    pub fn close_scope(&mut self, spliced: bool) -> Vec<ir::Memory> {
        let (level, mut memories) = (self.depth(), Vec::new());
        for id in self.scopes.pop().expect("a scope is open") {
            let root = &mut self.roots[id.0];
            if spliced || root.level < level {
                root.level = root.level.min(level - 1);
                self.scopes[level - 2].push(id);
            } else {
                memories.extend(&root.memories);
            }
        }
        memories
    }

    pub fn open_loop(&mut self) {
        self.clock += 1;
        self.loops.push(OpenLoop {
            first_root: RootId(self.roots.len()),
            started: self.clock,
            stale: false,
        });
    }

    /// Whether the loop read a local before it had its whole shape.
    pub fn close_loop(&mut self) -> bool {
        self.loops.pop().expect("a loop is open").stale
    }

    fn node(&mut self, root: RootId, copies: u64) -> NodeId {
        self.nodes.push(Node {
            root,
            copies,
            last_read: 0,
            shape: Shape::Unset,
        });
        NodeId(self.nodes.len() - 1)
    }

    fn child(&mut self, parent: NodeId) -> NodeId {
        let Node { root, copies, .. } = self.nodes[parent.0];
        self.node(root, copies)
    }

    fn children(&mut self, parent: NodeId, count: usize) -> Rc<[NodeId]> {
        (0..count).map(|_| self.child(parent)).collect()
    }

    fn read(&mut self, node: NodeId) -> Shape {
        self.nodes[node.0].last_read = self.clock;
        self.nodes[node.0].shape.clone()
    }

    /// `target` is the local that a new reference leads to. One made inside a loop is gone by the
    /// next turn, so reads early in that loop need not know of it.
    fn grow(&mut self, id: NodeId, shape: Shape, target: Option<RootId>) {
        let node = &mut self.nodes[id.0];
        node.shape = shape;
        let newest = target.map_or(node.root, |target| target.max(node.root));
        for open in &mut self.loops {
            open.stale |= newest < open.first_root && node.last_read >= open.started;
        }
    }

    pub fn is_constant(&self, node: NodeId) -> bool {
        self.roots[self.nodes[node.0].root.0].is_constant
    }

    /// Whether a later turn of an open loop makes `node` anew, while `holder` lives on.
    fn is_remade(&self, node: NodeId, holder: NodeId) -> bool {
        let [root, holder] = [node, holder].map(|node| self.nodes[node.0].root);
        self.loops
            .iter()
            .any(|open| holder < open.first_root && open.first_root <= root)
    }

    fn outlive(&mut self, id: RootId, level: usize) {
        if self.roots[id.0].level > level {
            self.roots[id.0].level = level;
            self.roots[id.0]
                .holds
                .clone()
                .into_iter()
                .for_each(|held| self.outlive(held, level));
        }
    }

    /// How many scalars one copy of the node has.
    pub fn weight(&self, node: NodeId) -> u64 {
        let sum =
            |fields: &Rc<[NodeId]>| fields.iter().map(|&field| self.weight(field)).sum::<u64>();
        match &self.nodes[node.0].shape {
            Shape::Record(_, fields) => sum(fields),
            Shape::Enum { payloads, .. } => 1 + payloads.iter().flatten().map(sum).sum::<u64>(),
            Shape::Array(element, len) => len * self.weight(*element).max(1),
            _ => 1,
        }
    }
}

impl LocalPlace {
    fn with(self, node: NodeId) -> Self {
        Self { node, ..self }
    }
}

impl Lowering {
    /// An empty local that lives until the current body ends.
    pub(crate) fn new_local(&mut self, name: &str) -> LocalPlace {
        let locals = &mut self.locals;
        let root = RootId(locals.roots.len());
        let level = locals.depth();
        locals.roots.push(Root {
            name: name.into(),
            level,
            is_constant: false,
            memories: Vec::new(),
            holds: Vec::new(),
        });
        locals
            .scopes
            .last_mut()
            .expect("a scope is open")
            .push(root);
        LocalPlace {
            node: locals.node(root, 1),
            index: self.index(0),
        }
    }

    pub(crate) fn local_with(&mut self, name: &str, value: Value) -> Lowered<Place> {
        let local = self.new_local(name);
        self.write_local(local, value)?;
        Ok(Place::Local(local))
    }

    /// A local for a value that never changes.
    pub(crate) fn constant_local(&mut self, name: &str, value: Value) -> Lowered<Place> {
        let root = self.locals.roots.len();
        let place = self.local_with(name, value)?;
        self.locals.roots[root].is_constant = true;
        Ok(place)
    }

    pub(crate) fn local_form(&mut self, local: LocalPlace) -> Form {
        match self.locals.read(local.node) {
            Shape::Unset => Form::Unset,
            Shape::Scalar(scalar, _) => Form::Scalar(scalar),
            Shape::Record(kind, fields) => Form::Record(kind, fields.len()),
            Shape::Enum { info, .. } => Form::Enum(info),
            Shape::Array(_, len) => Form::Array(len),
            Shape::Ref { .. } => Form::Ref,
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
            Shape::Record(_, fields) => Some(local.with(fields[field])),
            Shape::Enum { payloads, .. } => Some(local.with(payloads[variant].as_ref()?[field])),
            _ => None,
        }
    }

    /// An enum's tag, and which variants it may be.
    pub(crate) fn local_tag(&mut self, local: LocalPlace) -> Lowered<(ir::Value, Vec<bool>)> {
        let Shape::Enum { tag, payloads, .. } = self.locals.read(local.node) else {
            return crate::unreachable();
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
        let Shape::Array(node, len) = self.locals.nodes[local.node.0].shape else {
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
            Shape::Scalar(scalar, memory) => {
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
        let Shape::Ref { tag, targets } = self.locals.read(local.node) else {
            return crate::unreachable();
        };
        let mut options = Vec::new();
        for target in targets.iter() {
            options.push(match target.clone() {
                Target::Value { node, .. } if copies => {
                    Place::Value(self.read(&Place::Local(local.with(node)))?)
                }
                Target::Value { node, .. } => Place::Local(local.with(node)),
                Target::Local { node, index } => Place::Local(LocalPlace {
                    node,
                    index: self.read_raw(local.with(index))?,
                }),
                Target::Memory { place, index } => Place::Memory(MemoryPlace {
                    index: self.read_raw(local.with(index))?,
                    ..place
                }),
                Target::Slice { array, start, len } => Place::Slice(Slice {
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
        if matches!(self.locals.nodes[local.node.0].shape, Shape::Unset) {
            let shape = self.shape_for(local.node, &value)?;
            self.locals.grow(local.node, shape, None);
        }
        match (self.locals.nodes[local.node.0].shape.clone(), value) {
            (Shape::Scalar(scalar, memory), Value::Scalar(given, value)) if scalar == given => {
                self.ir
                    .push(Stmt::Store(access(scalar, memory, local), value));
                Ok(())
            }
            (Shape::Record(kind, nodes), Value::Record(given, fields))
                if kind.same(&given) && nodes.len() == fields.len() =>
            {
                self.write_fields(local, &nodes, &fields)
            }
            (
                Shape::Enum {
                    info,
                    tag,
                    payloads,
                },
                Value::Enum(value),
            ) if payloads.len() == value.payloads.len() => {
                self.write_enum(local, info, tag, payloads.to_vec(), &value)
            }
            (
                Shape::Array(_, len),
                value @ (Value::Array(_) | Value::Repeat(..) | Value::Frozen(..)),
            ) => self.write_elements(&Place::Local(local), len, value),
            (Shape::Ref { .. }, Value::Ref(place)) => self.write_ref(local, &place),
            (Shape::Record(Kind::Text(_), _), _) => {
                self.fail("a string cannot be chosen at run time; print in each branch instead")
            }
            _ => self.fail(MIXED),
        }
    }

    fn shape_for(&mut self, node: NodeId, value: &Value) -> Lowered<Shape> {
        let Node { root, copies, .. } = self.locals.nodes[node.0];
        let len = match value {
            Value::Scalar(scalar, _) => {
                let root = &mut self.locals.roots[root.0];
                let kind = MemoryKind::Local {
                    ty: ir_type(*scalar),
                    len: copies as u32,
                };
                let memory = self.ir.function.memories.push(MemoryData {
                    name: root.name.clone(),
                    kind,
                });
                root.memories.push(memory);
                return Ok(Shape::Scalar(*scalar, memory));
            }
            Value::Record(kind, fields) => {
                return Ok(Shape::Record(
                    kind.clone(),
                    self.locals.children(node, fields.len()),
                ));
            }
            Value::Enum(Enum { info, payloads, .. }) => {
                return Ok(Shape::Enum {
                    info: *info,
                    tag: self.locals.child(node),
                    payloads: vec![None; payloads.len()].into(),
                });
            }
            Value::Ref(_) => {
                return Ok(Shape::Ref {
                    tag: self.locals.child(node),
                    targets: [].into(),
                });
            }
            Value::Unset | Value::Literal(_) => {
                return self.fail("this literal needs a type suffix");
            }
            Value::Array(elements) => elements.len() as u64,
            Value::Repeat(_, len) | Value::Frozen(_, len) => *len,
        };
        if copies.saturating_mul(len) > MAX_LOCAL_LEN {
            let cause = format!(
                "a local array is past the limit of {MAX_LOCAL_LEN} elements; pass a buffer \
                 instead"
            );
            return self.refuse(ErrorKind::Unsupported, cause);
        }
        Ok(Shape::Array(self.locals.node(root, copies * len), len))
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
                    Shape::Enum {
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
        let Shape::Ref { tag, .. } = self.locals.nodes[local.node.0].shape else {
            unreachable!("the local holds a reference")
        };
        self.write_local(local.with(tag), Value::Scalar(Scalar::U32, which))
    }

    /// Stores the run-time parts of `place`, and gives the index of its target.
    fn write_target(&mut self, local: LocalPlace, place: &Place) -> Lowered<ir::Value> {
        match place {
            Place::Either(tag, options) => return self.write_targets(local, *tag, options),
            Place::Local(target)
                if self.locals.is_constant(target.node)
                    && self.locals.is_remade(target.node, local.node) =>
            {
                let copy = Place::Value(self.read(place)?);
                return self.write_target(local, &copy);
            }
            _ => {}
        }
        let (which, target) = self.target_for(local.node, place);
        match (target, place) {
            (Target::Value { node, .. }, Place::Value(value)) => {
                self.write_local(local.with(node), value.clone())?
            }
            (Target::Local { index, .. }, Place::Local(LocalPlace { index: value, .. }))
            | (Target::Memory { index, .. }, Place::Memory(MemoryPlace { index: value, .. })) => {
                self.write_local(local.with(index), Value::usize(*value))?;
            }
            (Target::Slice { array, start, len }, Place::Slice(slice)) => {
                self.write_local(local.with(array), Value::Ref(slice.array.clone()))?;
                self.write_fields(
                    local,
                    &[start, len],
                    &[Value::usize(slice.start), Value::usize(slice.len)],
                )?;
            }
            _ => unreachable!("a place has a target of its own kind"),
        }
        Ok(self.tag(which))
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

    fn target_for(&mut self, node: NodeId, place: &Place) -> (usize, Target) {
        let locals = &mut self.locals;
        let Shape::Ref { tag, targets } = locals.nodes[node.0].shape.clone() else {
            unreachable!("the local holds a reference")
        };
        let found = targets.iter().position(|target| match (target, place) {
            (Target::Value { len, .. }, Place::Value(value)) => *len == value.array_len(),
            (Target::Slice { .. }, Place::Slice(_)) => true,
            (Target::Local { node, .. }, Place::Local(local)) => *node == local.node,
            (Target::Memory { place, .. }, Place::Memory(other)) => place.same_but_for_index(other),
            _ => false,
        });
        if let Some(which) = found {
            return (which, targets[which].clone());
        }
        let (first, mut held) = (locals.child(node), None);
        let target = match place {
            Place::Local(local) => {
                let (holder, root) = (locals.nodes[node.0].root, locals.nodes[local.node.0].root);
                locals.roots[holder.0].holds.push(root);
                locals.outlive(root, locals.roots[holder.0].level);
                held = Some(root);
                Target::Local {
                    node: local.node,
                    index: first,
                }
            }
            Place::Memory(place) => Target::Memory {
                place: place.clone(),
                index: first,
            },
            Place::Slice(_) => Target::Slice {
                array: first,
                start: locals.child(node),
                len: locals.child(node),
            },
            Place::Value(value) => Target::Value {
                node: first,
                len: value.array_len(),
            },
            Place::Either(..) => unreachable!("each option has its own target"),
        };
        let grown = targets.iter().cloned().chain([target.clone()]).collect();
        locals.grow(
            node,
            Shape::Ref {
                tag,
                targets: grown,
            },
            held,
        );
        (targets.len(), target)
    }

    /// Whether a run-time tag is `index`.
    pub(crate) fn tag_is(&mut self, tag: ir::Value, index: usize) -> ir::Value {
        self.ir.compare_const(Cmp::Eq, tag, index as u64)
    }
}

const MIXED: &str = "values of different make-up meet here, such as two kinds of iterator, \
                     function or reference; use each in its own branch instead";

fn access(scalar: Scalar, memory: ir::Memory, local: LocalPlace) -> Access {
    Access {
        memory,
        index: local.index,
        stride: 1,
        offset: 0,
        ty: Stored::Whole(ir_type(scalar)),
        site: None,
    }
}
