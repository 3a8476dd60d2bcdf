//! Mutable storage whose shape is learnt from what is written to it.
//!
//! A cell is a tree with one `Local` memory at each leaf. Inside an array, each leaf has a copy for
//! each element. An enum gains a variant, and a reference gains a target, when one is first
//! written. If that happens in a loop that has already read the cell, the loop is lowered again.
//!
//! A cell that is made in a loop serves every turn, so a reference to it is good for one turn only.
//! rustc sees to that where the cell is a variable. But lowering also puts unchanging values in
//! cells, just to index them, and such a value may live longer. A reference that takes one out of
//! its loop therefore holds a copy.

use crate::{
    Flow, Lowering, Scalar, TypeInfo,
    memory::MemoryPlace,
    place::{Form, Place, Slice},
    value::{Enum, Kind, Value, ir_type},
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
pub(crate) struct CellPlace {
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
    Cell {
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
    /// The cells that it refers to, which have to live as long.
    holds: Vec<RootId>,
}

/// A loop that is being lowered.
struct OpenLoop {
    first_root: RootId,
    started: u64,
    stale: bool,
}

#[derive(Default)]
pub(crate) struct Cells {
    nodes: Vec<Node>,
    roots: Vec<Root>,
    /// The cells made in each open body.
    scopes: Vec<Vec<RootId>>,
    loops: Vec<OpenLoop>,
    clock: u64,
}

impl Cells {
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

    /// Whether the loop read a cell before it had its whole shape.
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

    /// `target` is the cell that a new reference leads to. One made inside a loop is gone by the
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

impl CellPlace {
    fn with(self, node: NodeId) -> Self {
        Self { node, ..self }
    }
}

impl Lowering {
    /// An empty cell that lives until the current body ends.
    pub(crate) fn new_cell(&mut self, name: &str) -> CellPlace {
        let cells = &mut self.cells;
        let root = RootId(cells.roots.len());
        let level = cells.depth();
        cells.roots.push(Root {
            name: name.into(),
            level,
            is_constant: false,
            memories: Vec::new(),
            holds: Vec::new(),
        });
        cells.scopes.last_mut().expect("a scope is open").push(root);
        CellPlace {
            node: cells.node(root, 1),
            index: self.index(0),
        }
    }

    pub(crate) fn cell_with(&mut self, name: &str, value: Value) -> Flow<Place> {
        let cell = self.new_cell(name);
        self.write_cell(cell, value)?;
        Ok(Place::Cell(cell))
    }

    /// A cell for a value that never changes.
    pub(crate) fn constant_cell(&mut self, name: &str, value: Value) -> Flow<Place> {
        let root = self.cells.roots.len();
        let place = self.cell_with(name, value)?;
        self.cells.roots[root].is_constant = true;
        Ok(place)
    }

    pub(crate) fn cell_form(&mut self, cell: CellPlace) -> Form {
        match self.cells.read(cell.node) {
            Shape::Unset => Form::Unset,
            Shape::Scalar(scalar, _) => Form::Scalar(scalar),
            Shape::Record(kind, fields) => Form::Record(kind, fields.len()),
            Shape::Enum { info, .. } => Form::Enum(info),
            Shape::Array(_, len) => Form::Array(len),
            Shape::Ref { .. } => Form::Ref,
        }
    }

    /// The fields of a record or of a variant. `None` if the cell never holds that variant.
    pub(crate) fn cell_field(
        &mut self,
        cell: CellPlace,
        variant: usize,
        field: usize,
    ) -> Option<CellPlace> {
        match self.cells.read(cell.node) {
            Shape::Record(_, fields) => Some(cell.with(fields[field])),
            Shape::Enum { payloads, .. } => Some(cell.with(payloads[variant].as_ref()?[field])),
            _ => None,
        }
    }

    /// An enum's tag, and which variants it may be.
    pub(crate) fn cell_tag(&mut self, cell: CellPlace) -> Flow<(ir::Value, Vec<bool>)> {
        let Shape::Enum { tag, payloads, .. } = self.cells.read(cell.node) else {
            return crate::unreachable();
        };
        Ok((
            self.read_raw(cell.with(tag))?,
            payloads.iter().map(Option::is_some).collect(),
        ))
    }

    pub(crate) fn cell_element(&mut self, cell: CellPlace, index: ir::Value) -> Option<CellPlace> {
        let Shape::Array(node, len) = self.cells.nodes[cell.node.0].shape else {
            self.cells.read(cell.node);
            return None;
        };
        let first = self.ir.binary_const(BinOp::Mul, cell.index, len);
        Some(CellPlace {
            node,
            index: self.ir.binary(BinOp::Add, first, index),
        })
    }

    pub(crate) fn read_cell_scalar(&mut self, cell: CellPlace) -> Value {
        match self.cells.read(cell.node) {
            Shape::Scalar(scalar, memory) => {
                Value::Scalar(scalar, self.ir.load(access(scalar, memory, cell)))
            }
            _ => Value::Unset,
        }
    }

    fn read_raw(&mut self, cell: CellPlace) -> Flow<ir::Value> {
        let value = self.read_cell_scalar(cell);
        self.raw(value)
    }

    /// Where the reference in a cell leads.
    pub(crate) fn read_cell_ref(&mut self, cell: CellPlace) -> Flow<Place> {
        self.follow(cell, true)
    }

    /// The same without a copy of what the cell holds by value, so it is good only until the cell
    /// is written.
    pub(crate) fn peek_cell_ref(&mut self, cell: CellPlace) -> Flow<Place> {
        self.follow(cell, false)
    }

    fn follow(&mut self, cell: CellPlace, copies: bool) -> Flow<Place> {
        let Shape::Ref { tag, targets } = self.cells.read(cell.node) else {
            return crate::unreachable();
        };
        let mut options = Vec::new();
        for target in targets.iter() {
            options.push(match target.clone() {
                Target::Value { node, .. } if copies => {
                    Place::Value(self.read(&Place::Cell(cell.with(node)))?)
                }
                Target::Value { node, .. } => Place::Cell(cell.with(node)),
                Target::Cell { node, index } => Place::Cell(CellPlace {
                    node,
                    index: self.read_raw(cell.with(index))?,
                }),
                Target::Memory { place, index } => Place::Memory(MemoryPlace {
                    index: self.read_raw(cell.with(index))?,
                    ..place
                }),
                Target::Slice { array, start, len } => Place::Slice(Slice {
                    array: Rc::new(self.follow(cell.with(array), copies)?),
                    start: self.read_raw(cell.with(start))?,
                    len: self.read_raw(cell.with(len))?,
                }),
            });
        }
        if options.len() == 1 {
            return Ok(options.remove(0));
        }
        Ok(Place::Either(
            self.read_raw(cell.with(tag))?,
            options.into(),
        ))
    }

    pub(crate) fn write_cell(&mut self, cell: CellPlace, value: Value) -> Flow<()> {
        if matches!(value, Value::Unset) {
            return Ok(());
        }
        if matches!(self.cells.nodes[cell.node.0].shape, Shape::Unset) {
            let shape = self.shape_for(cell.node, &value)?;
            self.cells.grow(cell.node, shape, None);
        }
        match (self.cells.nodes[cell.node.0].shape.clone(), value) {
            (Shape::Scalar(scalar, memory), Value::Scalar(given, value)) if scalar == given => {
                self.ir
                    .push(Stmt::Store(access(scalar, memory, cell), value));
                Ok(())
            }
            (Shape::Record(kind, nodes), Value::Record(given, fields))
                if kind.same(&given) && nodes.len() == fields.len() =>
            {
                self.write_fields(cell, &nodes, &fields)
            }
            (
                Shape::Enum {
                    info,
                    tag,
                    payloads,
                },
                Value::Enum(value),
            ) if payloads.len() == value.payloads.len() => {
                self.write_enum(cell, info, tag, payloads.to_vec(), &value)
            }
            (
                Shape::Array(_, len),
                value @ (Value::Array(_) | Value::Repeat(..) | Value::Frozen(..)),
            ) => self.write_elements(&Place::Cell(cell), len, value),
            (Shape::Ref { .. }, Value::Ref(place)) => self.write_ref(cell, &place),
            (Shape::Record(Kind::Text(_), _), _) => {
                self.fail("a string cannot be chosen at run time; print in each branch instead")
            }
            _ => self.fail(MIXED),
        }
    }

    fn shape_for(&mut self, node: NodeId, value: &Value) -> Flow<Shape> {
        let Node { root, copies, .. } = self.cells.nodes[node.0];
        let len = match value {
            Value::Scalar(scalar, _) => {
                let root = &mut self.cells.roots[root.0];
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
                    self.cells.children(node, fields.len()),
                ));
            }
            Value::Enum(Enum { info, payloads, .. }) => {
                return Ok(Shape::Enum {
                    info: *info,
                    tag: self.cells.child(node),
                    payloads: vec![None; payloads.len()].into(),
                });
            }
            Value::Ref(_) => {
                return Ok(Shape::Ref {
                    tag: self.cells.child(node),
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
        Ok(Shape::Array(self.cells.node(root, copies * len), len))
    }

    fn write_fields(&mut self, cell: CellPlace, nodes: &[NodeId], fields: &[Value]) -> Flow<()> {
        nodes
            .iter()
            .zip(fields)
            .try_for_each(|(&node, field)| self.write_cell(cell.with(node), field.clone()))
    }

    fn write_enum(
        &mut self,
        cell: CellPlace,
        info: TypeInfo,
        tag: NodeId,
        mut payloads: Vec<Option<Rc<[NodeId]>>>,
        value: &Enum,
    ) -> Flow<()> {
        self.write_cell(cell.with(tag), Value::Scalar(Scalar::U32, value.tag))?;
        for (variant, fields) in value.payloads.iter().enumerate() {
            let Some(fields) = fields else { continue };
            let nodes = payloads[variant].clone().unwrap_or_else(|| {
                let nodes = self.cells.children(cell.node, fields.len());
                payloads[variant] = Some(nodes.clone());
                self.cells.grow(
                    cell.node,
                    Shape::Enum {
                        info,
                        tag,
                        payloads: payloads.as_slice().into(),
                    },
                    None,
                );
                nodes
            });
            self.write_fields(cell, &nodes, fields)?;
        }
        Ok(())
    }

    fn write_ref(&mut self, cell: CellPlace, place: &Place) -> Flow<()> {
        let which = self.write_target(cell, place)?;
        let Shape::Ref { tag, .. } = self.cells.nodes[cell.node.0].shape else {
            unreachable!("the cell holds a reference")
        };
        self.write_cell(cell.with(tag), Value::Scalar(Scalar::U32, which))
    }

    /// Stores the run-time parts of `place`, and gives the index of its target.
    fn write_target(&mut self, cell: CellPlace, place: &Place) -> Flow<ir::Value> {
        match place {
            Place::Either(tag, options) => return self.write_targets(cell, *tag, options),
            Place::Cell(target)
                if self.cells.is_constant(target.node)
                    && self.cells.is_remade(target.node, cell.node) =>
            {
                let copy = Place::Value(self.read(place)?);
                return self.write_target(cell, &copy);
            }
            _ => {}
        }
        let (which, target) = self.target_for(cell.node, place);
        match (target, place) {
            (Target::Value { node, .. }, Place::Value(value)) => {
                self.write_cell(cell.with(node), value.clone())?
            }
            (Target::Cell { index, .. }, Place::Cell(CellPlace { index: value, .. }))
            | (Target::Memory { index, .. }, Place::Memory(MemoryPlace { index: value, .. })) => {
                self.write_cell(cell.with(index), Value::usize(*value))?;
            }
            (Target::Slice { array, start, len }, Place::Slice(slice)) => {
                self.write_cell(cell.with(array), Value::Ref(slice.array.clone()))?;
                self.write_fields(
                    cell,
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
        cell: CellPlace,
        tag: ir::Value,
        options: &[Place],
    ) -> Flow<ir::Value> {
        let which = self.switch(tag, options.len(), |this, option| {
            Ok(Value::Scalar(
                Scalar::U32,
                this.write_target(cell, &options[option])?,
            ))
        })?;
        self.raw(which)
    }

    fn target_for(&mut self, node: NodeId, place: &Place) -> (usize, Target) {
        let cells = &mut self.cells;
        let Shape::Ref { tag, targets } = cells.nodes[node.0].shape.clone() else {
            unreachable!("the cell holds a reference")
        };
        let found = targets.iter().position(|target| match (target, place) {
            (Target::Value { len, .. }, Place::Value(value)) => *len == value.array_len(),
            (Target::Slice { .. }, Place::Slice(_)) => true,
            (Target::Cell { node, .. }, Place::Cell(cell)) => *node == cell.node,
            (Target::Memory { place, .. }, Place::Memory(other)) => place.same_but_for_index(other),
            _ => false,
        });
        if let Some(which) = found {
            return (which, targets[which].clone());
        }
        let (first, mut held) = (cells.child(node), None);
        let target = match place {
            Place::Cell(cell) => {
                let (holder, root) = (cells.nodes[node.0].root, cells.nodes[cell.node.0].root);
                cells.roots[holder.0].holds.push(root);
                cells.outlive(root, cells.roots[holder.0].level);
                held = Some(root);
                Target::Cell {
                    node: cell.node,
                    index: first,
                }
            }
            Place::Memory(place) => Target::Memory {
                place: place.clone(),
                index: first,
            },
            Place::Slice(_) => Target::Slice {
                array: first,
                start: cells.child(node),
                len: cells.child(node),
            },
            Place::Value(value) => Target::Value {
                node: first,
                len: value.array_len(),
            },
            Place::Either(..) => unreachable!("each option has its own target"),
        };
        let grown = targets.iter().cloned().chain([target.clone()]).collect();
        cells.grow(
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

fn access(scalar: Scalar, memory: ir::Memory, cell: CellPlace) -> Access {
    Access {
        memory,
        index: cell.index,
        stride: 1,
        offset: 0,
        ty: Stored::Whole(ir_type(scalar)),
        site: None,
    }
}
