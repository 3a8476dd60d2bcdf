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

use super::{
    memory::MemoryPlace,
    place::Place,
    value::{RecordKind, ir_type},
};
use crate::{Scalar, TypeInfo};
use ambidex_core::ir::{self, MemoryData, MemoryKind};
use std::{rc::Rc, sync::Arc};

/// The most elements that a local array may have, nested ones multiplied.
pub(super) const MAX_LOCAL_LEN: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct NodeId(usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RootId(usize);

/// A local, or a part of one.
struct Node {
    root: RootId,
    /// The product of the lengths of the arrays that it is in.
    copies: u64,
    last_read: u64,
    shape: NodeShape,
}

#[derive(Clone)]
pub(super) enum NodeShape {
    Unset,
    Scalar(Scalar, ir::Memory),
    Record(RecordKind, Rc<[NodeId]>),
    Enum {
        info: TypeInfo,
        tag: NodeId,
        payloads: Rc<[Option<Rc<[NodeId]>>]>,
    },
    Array(NodeId, u64),
    Ref {
        tag: NodeId,
        targets: Rc<[Referent]>,
    },
}

/// Somewhere that a reference may lead. Its run-time parts are nodes.
#[derive(Clone)]
pub(super) enum Referent {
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

/// A whole local.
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
struct LoweredLoop {
    first_root: RootId,
    started: u64,
    /// Whether it read a node whose shape has grown since.
    stale: bool,
}

#[derive(Default)]
pub(crate) struct Locals {
    nodes: Vec<Node>,
    roots: Vec<Root>,
    /// The locals made in each open body.
    scopes: Vec<Vec<RootId>>,
    loops: Vec<LoweredLoop>,
    /// It moves on when a loop opens, which tells a read inside that loop from one before it.
    clock: u64,
    /// The variables of types without `Copy` that were assigned, in order.
    reassigned: Vec<NodeId>,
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
        let level = self.depth();
        let mut memories = Vec::new();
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
        self.loops.push(LoweredLoop {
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
            shape: NodeShape::Unset,
        });
        NodeId(self.nodes.len() - 1)
    }

    pub(super) fn child(&mut self, parent: NodeId) -> NodeId {
        let Node { root, copies, .. } = self.nodes[parent.0];
        self.node(root, copies)
    }

    pub(super) fn children(&mut self, parent: NodeId, count: usize) -> Rc<[NodeId]> {
        (0..count).map(|_| self.child(parent)).collect()
    }

    pub(super) fn read(&mut self, node: NodeId) -> NodeShape {
        self.nodes[node.0].last_read = self.clock;
        self.nodes[node.0].shape.clone()
    }

    /// `target` is the local that a new reference leads to. One made inside a loop is gone by the
    /// next turn, so reads early in that loop need not know of it.
    pub(super) fn grow(&mut self, id: NodeId, shape: NodeShape, target: Option<RootId>) {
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
    pub(super) fn is_remade(&self, node: NodeId, holder: NodeId) -> bool {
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
            NodeShape::Record(_, fields) => sum(fields),
            NodeShape::Enum { payloads, .. } => 1 + payloads.iter().flatten().map(sum).sum::<u64>(),
            NodeShape::Array(element, len) => len * self.weight(*element).max(1),
            _ => 1,
        }
    }

    /// An empty local that lives until the current body ends.
    pub(super) fn add(&mut self, name: &str, is_constant: bool) -> NodeId {
        let root = RootId(self.roots.len());
        self.roots.push(Root {
            name: name.into(),
            level: self.depth(),
            is_constant,
            memories: Vec::new(),
            holds: Vec::new(),
        });
        self.scopes.last_mut().expect("a scope is open").push(root);
        self.node(root, 1)
    }

    /// Unlike `read`, this never makes a loop stale.
    pub(super) fn shape(&self, node: NodeId) -> &NodeShape {
        &self.nodes[node.0].shape
    }

    /// The shape of a leaf, with a new memory for all its copies.
    pub(super) fn scalar_shape(
        &mut self,
        node: NodeId,
        scalar: Scalar,
        function: &mut ir::Function,
    ) -> NodeShape {
        let Node { root, copies, .. } = self.nodes[node.0];
        let root = &mut self.roots[root.0];
        let memory = function.memories.push(MemoryData {
            name: root.name.clone(),
            kind: MemoryKind::Local {
                ty: ir_type(scalar),
                len: copies as u32,
            },
        });
        root.memories.push(memory);
        NodeShape::Scalar(scalar, memory)
    }

    /// `None` if it would be past [`MAX_LOCAL_LEN`].
    pub(super) fn array_shape(&mut self, node: NodeId, len: u64) -> Option<NodeShape> {
        let Node { root, copies, .. } = self.nodes[node.0];
        let copies = copies
            .checked_mul(len)
            .filter(|&copies| copies <= MAX_LOCAL_LEN)?;
        Some(NodeShape::Array(self.node(root, copies), len))
    }

    /// The target of a reference that leads to `place`, and its index. It is added if it is new.
    pub(super) fn target_for(&mut self, node: NodeId, place: &Place) -> (usize, Referent) {
        let NodeShape::Ref { tag, targets } = self.nodes[node.0].shape.clone() else {
            unreachable!("the local holds a reference")
        };
        let found = targets.iter().position(|target| match (target, place) {
            (Referent::Value { len, .. }, Place::Value(value)) => *len == value.array_len(),
            (Referent::Slice { .. }, Place::Slice(_)) => true,
            (Referent::Local { node, .. }, Place::Local(local)) => *node == local.node,
            (Referent::Memory { place, .. }, Place::Memory(other)) => {
                place.same_but_for_index(other)
            }
            _ => false,
        });
        if let Some(which) = found {
            return (which, targets[which].clone());
        }
        let first = self.child(node);
        let mut held = None;
        let target = match place {
            Place::Local(local) => {
                let holder = self.nodes[node.0].root;
                let root = self.nodes[local.node.0].root;
                // Its memories must be declared wherever the reference can be followed.
                self.roots[holder.0].holds.push(root);
                self.outlive(root, self.roots[holder.0].level);
                held = Some(root);
                Referent::Local {
                    node: local.node,
                    index: first,
                }
            }
            Place::Memory(place) => Referent::Memory {
                place: place.clone(),
                index: first,
            },
            Place::Slice(_) => Referent::Slice {
                array: first,
                start: self.child(node),
                len: self.child(node),
            },
            Place::Value(value) => Referent::Value {
                node: first,
                len: value.array_len(),
            },
            Place::Either(..) => unreachable!("each option has its own target"),
        };
        let grown = targets.iter().cloned().chain([target.clone()]).collect();
        self.grow(
            node,
            NodeShape::Ref {
                tag,
                targets: grown,
            },
            held,
        );
        (targets.len(), target)
    }

    pub fn note_reassignment(&mut self, node: NodeId) {
        self.reassigned.push(node);
    }

    /// How many have been noted.
    pub fn reassignments(&self) -> usize {
        self.reassigned.len()
    }

    pub fn is_reassigned_since(&self, node: NodeId, reassignments: usize) -> bool {
        self.reassigned[reassignments..].contains(&node)
    }
}
