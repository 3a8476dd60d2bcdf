//! Checks that a program keeps the rules of the vector IR, and asks no more of a code generator
//! than it has.

use super::*;
use crate::Caps;
use cranelift_entity::{EntityRef, SecondaryMap};
use std::ops::Range;

/// Says what is wrong, if anything is. It names values as `{:#}` prints them.
pub fn verify(program: &Program, caps: &Caps) -> Result<(), String> {
    let mut verifier = VirVerifier {
        program,
        caps,
        dominated: dominated(program)?,
        is_defined: SecondaryMap::new(),
    };
    for (block, data) in &program.blocks {
        for &value in data.params.iter().chain(&data.insts) {
            verifier
                .define(block, value)
                .map_err(|problem| format!("{value} in {block} {problem}"))?;
        }
        verifier
            .end(block)
            .map_err(|problem| format!("the end of {block} {problem}"))?;
    }
    Ok(())
}

fn require(holds: bool, problem: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(problem) }
}

/// Numbers the blocks so that those which each one dominates are a range, starting with itself.
fn dominated(program: &Program) -> Result<SecondaryMap<Block, Range<usize>>, String> {
    // An edge back to a loop's head has no bearing on dominance, so one pass in order is enough.
    let mut parents: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    let mut entries: SecondaryMap<Block, u32> = SecondaryMap::new();
    for (block, data) in &program.blocks {
        if parents[block].is_none() && block.index() > 0 {
            return Err(format!("{block} is not reached from an earlier block"));
        }
        for to in data.end.targets() {
            entries[to] += 1;
            if to > block {
                let mut pair = [parents[to].unwrap_or(block), block];
                while pair[0] != pair[1] {
                    pair.sort();
                    pair[1] = parents[pair[1]].expect("only the entry has no parent");
                }
                parents[to] = Some(pair[0]);
            }
        }
    }
    for (block, data) in &program.blocks {
        if matches!(data.end, End::Branch(..)) && data.end.targets().any(|to| entries[to] > 1) {
            return Err(format!(
                "a side of the branch in {block} has another predecessor"
            ));
        }
    }
    let mut sizes = SecondaryMap::with_default(1);
    for block in program.blocks.keys().rev() {
        if let Some(parent) = parents[block] {
            sizes[parent] += sizes[block];
        }
    }
    // Each block takes the next free part of its parent's range.
    let mut ranges: SecondaryMap<Block, Range<usize>> = SecondaryMap::new();
    for block in program.blocks.keys() {
        let start = parents[block].map_or(0, |parent| ranges[parent].end);
        if let Some(parent) = parents[block] {
            ranges[parent].end += sizes[block];
        }
        ranges[block] = start..start + 1;
    }
    Ok(ranges)
}

struct VirVerifier<'a> {
    program: &'a Program,
    caps: &'a Caps,
    dominated: SecondaryMap<Block, Range<usize>>,
    is_defined: SecondaryMap<Value, bool>,
}

impl VirVerifier<'_> {
    fn dominates(&self, outer: Block, inner: Block) -> bool {
        self.dominated[outer].contains(&self.dominated[inner].start)
    }

    fn use_in(&self, block: Block, value: Value) -> Result<(), &'static str> {
        let data = &self.program.values[value];
        let is_visible = self.is_defined[value] && self.dominates(data.block, block);
        require(
            is_visible || data.op.is_constant(),
            "uses a value whose definition does not dominate it",
        )
    }

    fn define(&mut self, block: Block, value: Value) -> Result<(), &'static str> {
        let data = &self.program.values[value];
        require(
            data.block == block && !self.is_defined[value],
            "is defined elsewhere too",
        )?;
        for operand in data.op.operands() {
            self.use_in(block, operand)?;
        }
        let lanes = data.ty.lanes;
        let fills_registers = lanes.is_multiple_of(self.caps.lanes) && lanes <= MAX_LANES;
        require(
            lanes == 1 || fills_registers,
            "is not a whole number of registers",
        )?;
        require(
            self.types_agree(data.ty, &data.op),
            "has operands of the wrong types",
        )?;
        require(
            self.addresses_well(data.ty, &data.op),
            "has a wrong address or mask",
        )?;
        require(
            self.program.is_native(self.caps, data.ty, &data.op),
            "is not among the code generator's capabilities",
        )?;
        self.is_defined[value] = true;
        Ok(())
    }

    fn end(&self, block: Block) -> Result<(), &'static str> {
        let program = self.program;
        let end = &program.blocks[block].end;
        let args: &[Value] = match end {
            End::Jump(_, args) => args,
            &End::Branch(condition, ..) => {
                self.use_in(block, condition)?;
                require(
                    program.ty(condition) == Ty::scalar(Type::Bool),
                    "tests what is not a scalar condition",
                )?;
                &[]
            }
            End::Return(_) => &[],
        };
        args.iter().try_for_each(|&arg| self.use_in(block, arg))?;
        for to in end.targets() {
            let ty = |&value: &Value| program.ty(value);
            let params = &program.blocks[to].params;
            require(
                args.iter().map(ty).eq(params.iter().map(ty)),
                "passes arguments of the wrong types",
            )?;
            require(
                to > block || self.dominates(to, block),
                "jumps back into the middle of a loop",
            )?;
        }
        Ok(())
    }

    fn types_agree(&self, ty: Ty, op: &Op) -> bool {
        let of = |value| self.program.ty(value);
        let lane = Ty::scalar(ty.element);
        let has_quad = |quad| ty.is_vector() && !ty.wide && quad < ty.lanes / 4;
        match *op {
            Op::Param | Op::Prefetch(_) => true,
            Op::Undef | Op::Const(_) | Op::Lanes(_) => false,
            Op::Unary(_, a) => of(a) == ty,
            Op::Binary(op, a, b) => {
                let is_float = matches!(op, BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv);
                of(a) == ty && of(b) == ty && ty.element.is_float() == is_float
            }
            Op::Fused(_, a, b) => of(a) == ty && of(b) == ty,
            Op::Compare(cmp, a, b) => {
                let is_float = matches!(cmp, Cmp::FEq | Cmp::FLt | Cmp::FLe);
                of(a) == of(b) && of(a).condition() == ty && of(a).element.is_float() == is_float
            }
            Op::Convert(conversion, a) => {
                of(a).lanes == ty.lanes && conversion.takes(of(a).element, ty.element)
            }
            Op::Select(mask, a, b) => of(mask) == ty.condition() && of(a) == ty && of(b) == ty,
            Op::Fma(a, b, c) => ty.element.is_float() && [a, b, c].map(of) == [ty; 3],
            Op::Splat(a) => ty.is_vector() && of(a) == lane,
            Op::Reshape(a) => {
                ty.is_mask()
                    && of(a)
                        == Ty {
                            wide: !ty.wide,
                            ..ty
                        }
            }
            Op::Bits(a) => of(a).is_mask() && ty == Ty::scalar(Type::I64),
            Op::Any(a) | Op::All(a) => of(a).is_mask() && ty == Ty::scalar(Type::Bool),
            Op::Extract(a, at) => {
                !of(a).is_mask() && Ty::scalar(of(a).element) == ty && at < of(a).lanes
            }
            Op::Insert(a, scalar, at) => {
                !ty.is_mask() && of(a) == ty && of(scalar) == lane && at < ty.lanes
            }
            Op::LoadQuad { vector, quad, .. } | Op::StoreQuad { vector, quad, .. } => {
                of(vector) == ty && has_quad(quad)
            }
            Op::Shuffle {
                ref sources,
                ref picks,
            } => {
                let source = of(sources[0]);
                let total = source.lanes * sources.len() as u32;
                sources.iter().all(|&other| of(other) == source)
                    && source.is_vector()
                    && Ty::new(source.element, picks.len() as u32) == ty
                    && picks.iter().all(|&pick| pick < total)
            }
            Op::Load { stored, .. } => {
                ty.element == stored.value_type() && ty.element != Type::Bool
            }
            Op::Store { stored, value, .. } => {
                of(value) == ty
                    && ty.element.bits() == stored.value_type().bits()
                    && ty.element != Type::Bool
            }
            Op::Stream(_, value) => of(value) == ty && ty.is_vector() && !ty.is_mask(),
            Op::FetchAdd(_, a) | Op::Swap(_, a) => of(a) == ty && ty == lane.integer(),
            Op::CompareExchange { expected, new, .. } => {
                of(expected) == ty && of(new) == ty && ty == lane.integer()
            }
        }
    }

    fn addresses_well(&self, ty: Ty, op: &Op) -> bool {
        let of = |value| self.program.ty(value);
        let word = Ty::scalar(Type::I64);
        let Some(address) = op.address() else {
            return true;
        };
        let is_index = |index: Ty| {
            let may_gather = matches!(op, Op::Load { .. } | Op::Store { .. }) && ty.is_vector();
            index == word || (may_gather && index.element.is_integer() && index.lanes == ty.lanes)
        };
        of(address.base) == word
            && matches!(address.scale, 1 | 2 | 4 | 8)
            && address.index.map(of).is_none_or(is_index)
            && op
                .mask()
                .is_none_or(|mask| ty.is_vector() && of(mask) == ty.condition())
    }
}
