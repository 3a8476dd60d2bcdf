//! Reorders a block that would run out of vector registers.
//!
//! Selection does each operation for all the parts of a pumped vector before the next, so every
//! temporary takes a register for each part. Doing a short run of operations for one part at a time
//! needs one, and the processor still overlaps the parts.

use super::inst::*;
use crate::vir::{Op, Program, Value};
use ambidex_core::ir::{BinOp, UnOp};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// Registers that are taken to be busy with values from other blocks.
const RESERVED: usize = 4;

/// A run has at least about this many operations.
const MIN_RUN_LEN: u32 = 32;
/// The processor overlaps the parts of a run whose longest chain takes about this many cycles.
const RUN_CYCLES: u32 = 64;

/// How many runs a block with this many vector operations is cut into. What is alive between two
/// runs takes a register for each part, so there are no more than its longest chain calls for.
pub fn runs(program: &Program, insts: &[Value], vectors: u32) -> u32 {
    if vectors <= MIN_RUN_LEN {
        return 1;
    }
    let mut ends = FxHashMap::default();
    for &inst in insts {
        let op = program.op(inst);
        let cycles = match op {
            Op::Binary(BinOp::FDiv, ..) | Op::Unary(UnOp::Sqrt, _) => 12,
            Op::Binary(BinOp::Mul, ..) => 8,
            Op::Binary(..) | Op::Fma(..) if program.ty(inst).element.is_float() => 4,
            Op::Load { address, .. } if program.is_per_lane(*address) => 24,
            _ => 1,
        };
        let start = op
            .operands()
            .iter()
            .filter_map(|operand| ends.get(operand))
            .max()
            .unwrap_or(&0);
        ends.insert(inst, start + cycles);
    }
    let longest: u32 = ends.into_values().max().unwrap_or(0);
    longest
        .div_ceil(RUN_CYCLES)
        .min(vectors.div_ceil(MIN_RUN_LEN))
}

pub fn reorder(machine: &mut MachineFunction) {
    let registers = machine.extension.registers() as usize;
    for block in machine.blocks.iter_mut().filter(|block| !block.cold) {
        if pressure(block) + RESERVED > registers {
            block.insts = by_part(std::mem::take(&mut block.insts));
        }
    }
}

/// The most vectors alive at once, of those that the block touches.
fn pressure(block: &MachineBlock) -> usize {
    let mut alive = rustc_hash::FxHashSet::default();
    if let BlockEnd::Jump(_, args) = &block.exit {
        alive.extend(args.iter().copied().filter(|arg| arg.class() == VECTOR));
    }
    let mut most = 0;
    for inst in block.insts.iter().rev() {
        // What nothing here uses is used further on, and so is alive from now to the end.
        most += inst
            .defs()
            .filter(|def| def.class() == VECTOR && !alive.remove(def))
            .count();
        alive.extend(
            inst.uses()
                .map(|(reg, _)| reg)
                .filter(|reg| reg.class() == VECTOR),
        );
        most = most.max(alive.len());
    }
    most
}

/// An instruction, with those before it that prepare for it.
struct Unit {
    insts: Range<usize>,
    /// The units that must come before it.
    needs: SmallVec<[usize; 4]>,
}

fn units(insts: &[Inst]) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::new();
    let mut makers = FxHashMap::default();
    let mut last_scalar = None;
    let mut last_store = None;
    let mut loads = Vec::new();
    for unit in insts.split_inclusive(|inst| inst.role != Role::Prepares) {
        let number = units.len();
        let mut needs = SmallVec::new();
        for inst in unit {
            needs.extend(inst.uses().filter_map(|(reg, _)| makers.get(&reg).copied()));
            // Whatever may touch the flags keeps its order.
            if !matches!(inst.role, Role::Pure | Role::Prepares | Role::Hint)
                || inst.defs().any(|def| def.class() == GENERAL)
            {
                needs.extend(last_scalar.replace(number));
            }
            // Loads may pass one another, but nothing passes a store.
            let may_change = |arg: &Arg| matches!(arg, Arg::Mem(memory) if !memory.is_constant);
            if matches!(inst.role, Role::Effect | Role::Locked) {
                needs.extend(loads.drain(..).chain(last_store.replace(number)));
            } else if inst.args.iter().any(may_change) {
                needs.extend(last_store);
                loads.push(number);
            }
        }
        makers.extend(unit.iter().flat_map(Inst::defs).map(|def| (def, number)));
        let start = units.last().map_or(0, |last| last.insts.end);
        units.push(Unit {
            insts: start..start + unit.len(),
            needs,
        });
    }
    units
}

/// Puts instructions in the order of their ranks, but each after all that it needs.
fn by_part(insts: Vec<Inst>) -> Vec<Inst> {
    let mut units = units(&insts);
    // A stack, with the lowest rank on top.
    let mut pending: Vec<usize> = (0..units.len()).collect();
    pending.sort_by_key(|&unit| std::cmp::Reverse((insts[units[unit].insts.end - 1].rank, unit)));
    let mut insts: Vec<Option<Inst>> = insts.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(insts.len());
    while let Some(&number) = pending.last() {
        let unit = &mut units[number];
        if unit.needs.is_empty() {
            // A unit that another has pulled forward has nothing left when its own time comes.
            ordered.extend(
                insts[unit.insts.clone()]
                    .iter_mut()
                    .filter_map(Option::take),
            );
            pending.pop();
        } else {
            pending.extend(unit.needs.drain(..).rev().filter(|&need| need != number));
        }
    }
    ordered
}
