//! Builds a program in order. It shares equal values, and lifts them out of loops as they are made.
//!
//! This file has blocks, loops and memory. Arithmetic goes through `fold`, which simplifies it with
//! the help of `bounds`, and then through `expand`. `packing` puts several lanes in one.

mod bounds;
mod expand;
mod fold;
mod packing;

use super::*;
use crate::Caps;
use ambidex_core::analysis::Interval;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

pub struct Builder {
    pub program: Program,
    pub caps: Caps,
    /// The shape that masks take when nothing decides it.
    wide_masks: bool,
    /// `None` after a jump.
    current: Option<Block>,
    tree: SecondaryMap<Block, Dominance>,
    /// The blocks that dominate the current one, outermost first.
    path: Vec<Block>,
    loops: Vec<OpenLoop>,
    values: FxHashMap<(Ty, Op), Value>,
    /// The block from which a condition is known to have a truth value.
    facts: FxHashMap<(Value, bool), Block>,
    /// What each integer can be, as found when it was made.
    intervals: SecondaryMap<Value, Option<Interval>>,
    /// Changes whenever memory may have.
    version: u32,
}

#[derive(Clone, Copy, Default)]
struct Dominance {
    parent: Option<Block>,
    on_path: bool,
}

struct OpenLoop {
    preheader: Block,
    header: Block,
}

/// A place further on, where paths meet. The first jump to it fixes the types of its values.
#[derive(Default)]
pub struct Join {
    edges: Vec<(Block, Vec<Value>)>,
    cold: bool,
}

impl Join {
    /// One that is seldom reached.
    pub fn cold() -> Self {
        Self {
            edges: Vec::new(),
            cold: true,
        }
    }

    /// Says that the branches which are still to come are seldom taken.
    pub fn seldom_from_here(self) -> Self {
        Self { cold: true, ..self }
    }
}

/// What may be assumed of the memory behind a load.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stability {
    /// It may change at any store.
    Mutable,
    /// It never changes.
    Constant,
    /// The address is always valid, and the contents are this version in all loops past this depth.
    Invariant { depth: usize, version: u32 },
}

impl Stability {
    /// Always valid, and never changed.
    pub const FIXED: Self = Self::Invariant {
        depth: 0,
        version: 0,
    };
}

impl Builder {
    /// Starts a program, and gives its `I64` parameters.
    pub fn new<const N: usize>(caps: Caps, wide_masks: bool) -> (Self, [Value; N]) {
        let mut builder = Self {
            program: Program::default(),
            caps,
            wide_masks,
            current: None,
            tree: SecondaryMap::new(),
            path: Vec::new(),
            loops: Vec::new(),
            values: FxHashMap::default(),
            facts: FxHashMap::default(),
            intervals: SecondaryMap::new(),
            version: 1,
        };
        let entry = builder.new_block(None, false);
        builder.switch_to(entry);
        let params = std::array::from_fn(|_| builder.param(Ty::scalar(Type::I64)));
        (builder, params)
    }

    pub fn finish(mut self) -> Program {
        tidy::tidy(&mut self.program);
        self.program
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.program.ty(value)
    }

    pub fn is_reachable(&self) -> bool {
        self.current.is_some()
    }

    pub fn block(&self) -> Block {
        self.current
            .expect("code is only emitted where it is reachable")
    }

    /// Whether the code being emitted seldom runs.
    pub fn is_cold(&self) -> bool {
        self.program.blocks[self.block()].cold
    }

    /// Whether a value may be used here.
    pub fn is_visible(&self, value: Value) -> bool {
        self.sees(self.program.values[value].block)
    }

    /// Whether `block` dominates the current one.
    fn sees(&self, block: Block) -> bool {
        self.tree[block].on_path
    }

    /// How many loops are open.
    pub fn depth(&self) -> usize {
        self.loops.len()
    }

    /// How many of the open loops `value` changes in.
    pub fn level(&self, value: Value) -> usize {
        let block = self.program.values[value].block;
        self.loops.partition_point(|open| open.header <= block)
    }

    /// Says that memory may have changed, and gives its new version.
    pub fn next_version(&mut self) -> u32 {
        self.version += 1;
        self.version
    }

    /// How a load of this version may be made again here, if it may.
    pub(super) fn stability_of(&self, version: u32) -> Option<Stability> {
        if version == 0 {
            Some(Stability::Constant)
        } else {
            (version == self.version).then_some(Stability::Mutable)
        }
    }

    /// A native operation without effects. It goes outside as many loops as it can.
    pub(super) fn pure(&mut self, ty: Ty, op: Op) -> Value {
        self.place(ty, op, 0)
    }

    /// An operation that is not worth lifting out of a loop.
    pub(super) fn pinned(&mut self, ty: Ty, op: Op) -> Value {
        self.place(ty, op, self.depth())
    }

    fn place(&mut self, ty: Ty, op: Op, least_depth: usize) -> Value {
        let key = (ty, op);
        if let Some(&value) = self.values.get(&key)
            && self.is_visible(value)
        {
            return value;
        }
        let (_, op) = key.clone();

        let value = if op.is_constant() {
            self.program.values.push(ValueData {
                ty,
                op,
                block: Block::new(0),
            })
        } else {
            let level = op
                .operands()
                .into_iter()
                .map(|operand| self.level(operand))
                .fold(least_depth, usize::max);
            // What a cold block needs is not worth a register in the hot ones.
            let outside = self.loops.get(level).filter(|_| !self.is_cold());
            self.append(outside.map_or(self.block(), |open| open.preheader), ty, op)
        };
        self.values.insert(key, value);
        value
    }

    fn append(&mut self, block: Block, ty: Ty, op: Op) -> Value {
        let interval = self.find_interval(ty.element, &op);
        let value = self.program.values.push(ValueData { ty, op, block });
        self.program.blocks[block].insts.push(value);
        self.intervals[value] = interval;
        value
    }

    /// An operation that writes memory.
    pub fn effect(&mut self, ty: Ty, op: Op) -> Value {
        self.next_version();
        self.append(self.block(), ty, op)
    }

    pub fn prefetch(&mut self, address: Address) {
        self.append(self.block(), Ty::scalar(Type::I64), Op::Prefetch(address));
    }

    fn without_constant_index(&self, address: Address) -> Address {
        let index = address
            .index
            .filter(|&index| !self.ty(index).is_vector())
            .and_then(|index| self.program.constant(index));
        match index.and_then(|index| u16::try_from(index).ok()) {
            Some(index) => Address::new(
                address.base,
                address.offset + i32::from(index) * address.scale as i32,
            ),
            None => address,
        }
    }

    /// A whole scalar or vector, from memory that may change.
    pub fn read(&mut self, address: Address, ty: Ty) -> Value {
        self.load(
            address,
            Stored::Whole(ty.element),
            ty.lanes,
            None,
            Stability::Mutable,
        )
    }

    /// Stores a whole scalar or vector of numbers.
    pub fn write(&mut self, address: Address, value: Value) {
        self.store(address, Stored::Whole(self.ty(value).element), value, None);
    }

    /// A masked store to memory that no other thread sees, on any instruction set.
    pub fn blend_into(&mut self, address: Address, value: Value, mask: Value) {
        let old = self.read(address, self.ty(value));
        let blended = self.select(mask, value, old);
        self.write(address, blended);
    }

    /// It must be native.
    pub fn load(
        &mut self,
        address: Address,
        stored: Stored,
        lanes: u32,
        mask: Option<Value>,
        how: Stability,
    ) -> Value {
        let ty = Ty::new(stored.value_type(), lanes);
        let address = self.without_constant_index(address);
        let mask = mask.map(|mask| self.reshape(mask, ty.wide));
        let (depth, version) = self.depth_and_version(how);
        self.place(
            ty,
            Op::Load {
                address,
                stored,
                mask,
                version,
            },
            depth,
        )
    }

    pub fn load_quad(
        &mut self,
        vector: Value,
        quad: u32,
        address: Address,
        how: Stability,
    ) -> Value {
        let (depth, version) = self.depth_and_version(how);
        self.place(
            self.ty(vector),
            Op::LoadQuad {
                vector,
                quad,
                address,
                version,
            },
            depth,
        )
    }

    fn depth_and_version(&self, how: Stability) -> (usize, u32) {
        match how {
            Stability::Mutable => (self.depth(), self.version),
            Stability::Constant => (self.depth(), 0),
            Stability::Invariant { depth, version } => (depth, version),
        }
    }

    /// It must be native.
    pub fn store(&mut self, address: Address, stored: Stored, value: Value, mask: Option<Value>) {
        if mask.is_none() && stored.bytes() < 4 {
            if let Some(packed) = self.packed(value, stored) {
                return self.store(address, Stored::Whole(Type::I32), packed, None);
            }
            if stored == Stored::U8
                && let Some(pairs) = self.packed_through_shorts(value)
            {
                return self.store_as_it_is(address, Stored::U16, pairs, None);
            }
        }
        self.store_as_it_is(address, stored, value, mask);
    }

    fn store_as_it_is(
        &mut self,
        address: Address,
        stored: Stored,
        value: Value,
        mask: Option<Value>,
    ) {
        let ty = self.ty(value);
        let address = self.without_constant_index(address);
        // With the high bits cleared, saturating does no harm.
        let saturates =
            self.caps.narrowing_saturates && stored.bytes() < 4 && ty.lanes > self.caps.lanes;
        let value = if saturates {
            self.binary_const(BinOp::And, value, stored.mask())
        } else {
            value
        };
        let mask = mask.map(|mask| self.reshape(mask, ty.wide));
        self.effect(
            ty,
            Op::Store {
                address,
                stored,
                value,
                mask,
            },
        );
    }

    fn new_block(&mut self, parent: Option<Block>, cold: bool) -> Block {
        let depth = self.depth();
        let data = BlockData {
            params: Vec::new(),
            insts: Vec::new(),
            end: End::Return(0),
            cold,
            depth,
        };
        let block = self.program.blocks.push(data);
        self.tree[block].parent = parent;
        block
    }

    fn switch_to(&mut self, block: Block) {
        // The path keeps what dominates the new block too, and gains the rest of its ancestors.
        let ancestors = std::iter::successors(Some(block), |&block| self.tree[block].parent);
        let fresh: SmallVec<[Block; 4]> = ancestors
            .take_while(|&block| !self.tree[block].on_path)
            .collect();
        let kept = fresh
            .last()
            .map_or(Some(block), |&outermost| self.tree[outermost].parent);
        while let Some(left) = self.path.pop_if(|last| Some(*last) != kept) {
            self.tree[left].on_path = false;
        }
        for &block in fresh.iter().rev() {
            self.tree[block].on_path = true;
            self.path.push(block);
        }
        self.current = Some(block);
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.tree[*later]
                .parent
                .expect("the entry dominates every block");
        }
        a
    }

    fn param(&mut self, ty: Ty) -> Value {
        let block = self.block();
        let value = self.program.values.push(ValueData {
            ty,
            op: Op::Param,
            block,
        });
        self.program.blocks[block].params.push(value);
        value
    }

    fn end(&mut self, end: End) {
        let block = self.block();
        self.program.blocks[block].end = end;
        self.current = None;
    }

    pub fn ret(&mut self, status: u32) {
        self.end(End::Return(status));
    }

    /// Gives arguments the types of `like`. A scalar stands for itself in every lane, and a mask
    /// takes either shape.
    fn conform(&mut self, args: &[Value], like: &[Value]) -> Vec<Value> {
        assert_eq!(
            args.len(),
            like.len(),
            "paths meet with different numbers of values"
        );
        let conform = |(&arg, &model)| {
            let ty = self.ty(model);
            let arg = self.splat(arg, ty.lanes);
            let arg = if ty.is_mask() {
                self.reshape(arg, ty.wide)
            } else {
                arg
            };
            assert_eq!(
                self.ty(arg),
                ty,
                "paths meet with values of different types"
            );
            arg
        };
        args.iter().zip(like).map(conform).collect()
    }

    /// Does nothing where code is unreachable, as do the other ways to leave a block.
    pub fn jump(&mut self, join: &mut Join, args: &[Value]) {
        if self.is_reachable() {
            let args = self.conform(args, join.edges.first().map_or(args, |(_, first)| first));
            join.edges.push((self.block(), args));
            self.current = None;
        }
    }

    /// Jumps if the scalar `condition` equals `when`, and otherwise goes on.
    pub fn jump_when(&mut self, condition: Value, when: bool, join: &mut Join, args: &[Value]) {
        match self.truth(condition) {
            Some(truth) if truth == when => self.jump(join, args),
            None if self.is_reachable() => self.branch(condition, when, join, args),
            _ => {}
        }
    }

    /// Like [`Self::jump_when`], but what follows counts as reachable whatever is known of the
    /// condition.
    pub fn branch(&mut self, condition: Value, when: bool, join: &mut Join, args: &[Value]) {
        if let Op::Unary(UnOp::Not, inner) = *self.program.op(condition) {
            return self.branch(inner, !when, join, args);
        }
        let from = self.block();
        let cold = self.program.blocks[from].cold;
        let taken = self.new_block(Some(from), cold || join.cold);
        let passed = self.new_block(Some(from), cold);
        self.end(if when {
            End::Branch(condition, taken, passed)
        } else {
            End::Branch(condition, passed, taken)
        });
        self.facts.insert((condition, when), taken);
        self.facts.insert((condition, !when), passed);
        self.switch_to(taken);
        self.jump(join, args);
        self.switch_to(passed);
    }

    /// The terms of a conjunction that are not known to hold. One from outside this loop stays
    /// whole.
    fn open_terms(&self, condition: Value) -> Vec<Value> {
        let mut pending = vec![condition];
        let mut terms = Vec::new();
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(term) = pending.pop() {
            match *self.program.op(term) {
                _ if self.truth(term) == Some(true) || !seen.insert(term) => {}
                Op::Binary(BinOp::And, a, b) if self.level(term) == self.depth() => {
                    pending.extend([b, a])
                }
                _ => terms.push(term),
            }
        }
        terms
    }

    /// Jumps unless a conjunction holds, with a branch for each term. That suits terms that seldom
    /// fail.
    pub fn jump_unless_all(&mut self, condition: Value, join: &mut Join, args: &[Value]) {
        for term in self.open_terms(condition) {
            self.jump_when(term, false, join, args);
        }
    }

    /// Whether [`Self::jump_unless_all`] would always jump.
    pub fn refutes(&self, condition: Value) -> bool {
        let terms = self.open_terms(condition);
        terms.iter().any(|&term| {
            self.truth(term) == Some(false)
                || match self.program.op(term) {
                    Op::Unary(UnOp::Not, inner) => terms.contains(inner),
                    _ => false,
                }
        })
    }

    /// The value of a scalar condition, if it is known here.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        let is_known = |&truth: &bool| {
            self.facts
                .get(&(condition, truth))
                .is_some_and(|&block| self.sees(block))
        };
        match *self.program.op(condition) {
            Op::Const(bits) => Some(bits != 0),
            Op::Undef => Some(false),
            Op::Unary(UnOp::Not, inner) => self.truth(inner).map(|truth| !truth),
            _ => [true, false].into_iter().find(is_known),
        }
    }

    /// Goes on at the join, and gives its arguments. `None` if nothing jumps there.
    pub fn enter(&mut self, join: Join) -> Option<Vec<Value>> {
        debug_assert!(!self.is_reachable());
        let Join { mut edges, .. } = join;
        // A single jump from the latest block needs no new block: that one goes on.
        if let [(from, _)] = edges[..]
            && from.index() + 1 == self.program.blocks.len()
            && self.program.blocks[from].depth == self.depth()
        {
            self.switch_to(from);
            return edges.pop().map(|(_, args)| args);
        }
        // Latest first, so that a chain of branches is climbed once.
        let parent = edges
            .iter()
            .rev()
            .map(|&(from, _)| from)
            .reduce(|a, b| self.common_dominator(a, b))?;
        let cold = edges
            .iter()
            .all(|&(from, _)| self.program.blocks[from].cold);
        let block = self.new_block(Some(parent), cold);
        self.switch_to(block);
        // Only values that differ between the paths become parameters.
        let mut values = edges[0].1.clone();
        let differs = |slot: &usize| edges.iter().any(|(_, args)| args[*slot] != values[*slot]);
        let slots: Vec<usize> = (0..values.len()).filter(differs).collect();
        for &slot in &slots {
            values[slot] = self.param(self.ty(values[slot]));
        }
        for (from, args) in &edges {
            self.program.blocks[*from].end =
                End::Jump(block, slots.iter().map(|&slot| args[slot]).collect());
        }
        Some(values)
    }

    /// [`Self::begin_loop`], with a fixed number of variables.
    pub fn begin_loop_of<const N: usize>(&mut self, init: [Value; N]) -> [Value; N] {
        let variables = self.begin_loop(&init);
        std::array::from_fn(|at| variables[at])
    }

    /// Opens a loop, and gives its variables.
    pub fn begin_loop(&mut self, init: &[Value]) -> Vec<Value> {
        let init: Vec<_> = init
            .iter()
            .map(|&arg| {
                if self.ty(arg).is_mask() {
                    self.reshape(arg, self.wide_masks)
                } else {
                    arg
                }
            })
            .collect();
        let preheader = self.block();
        let header = self.program.blocks.next_key();
        self.loops.push(OpenLoop { preheader, header });
        self.new_block(Some(preheader), self.program.blocks[preheader].cold);
        self.end(End::Jump(header, init.clone()));
        self.switch_to(header);
        // A later turn sees what an earlier one stored.
        self.next_version();
        init.iter().map(|&arg| self.param(self.ty(arg))).collect()
    }

    /// Starts the next turn of the innermost loop.
    pub fn repeat(&mut self, args: &[Value]) {
        if self.is_reachable() {
            let header = self.loops.last().expect("a loop is open").header;
            let args = self.conform(args, &self.program.blocks[header].params.clone());
            self.end(End::Jump(header, args));
        }
    }

    pub fn end_loop(&mut self) {
        debug_assert!(!self.is_reachable());
        self.loops.pop();
    }
}
