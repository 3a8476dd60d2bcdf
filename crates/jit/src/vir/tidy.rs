//! Removes loop variables that never change, and whatever is unused.

use super::*;
use cranelift_entity::{EntityRef, SecondaryMap};

pub fn tidy(program: &mut Program) {
    let mut incoming: SecondaryMap<Value, Vec<Value>> = SecondaryMap::new();
    for data in program.blocks.values() {
        if let End::Jump(to, args) = &data.end {
            for (&param, &arg) in program.blocks[*to].params.iter().zip(args) {
                incoming[param].push(arg);
            }
        }
    }
    forward_steady_params(program, &mut incoming);
    remove_unused(program, &incoming);
}

fn forward_steady_params(program: &mut Program, incoming: &mut SecondaryMap<Value, Vec<Value>>) {
    let mut same: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
    let resolve = |same: &SecondaryMap<_, _>, value| {
        std::iter::successors(Some(value), |&v| same[v])
            .last()
            .unwrap_or(value)
    };
    let params: Vec<Value> = program
        .blocks
        .values()
        .flat_map(|data| data.params.iter().copied())
        .collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &param in params.iter().rev() {
            let mut others = incoming[param]
                .iter()
                .map(|&arg| resolve(&same, arg))
                .filter(|&arg| arg != param);
            if same[param].is_none()
                && let Some(first) = others.next()
                && others.all(|arg| arg == first)
            {
                same[param] = Some(first);
                changed = true;
            }
        }
    }
    let operands = program
        .values
        .values_mut()
        .flat_map(|data| data.op.operands_mut());
    let args = program
        .blocks
        .values_mut()
        .flat_map(|data| match &mut data.end {
            End::Jump(_, args) => &mut args[..],
            End::Branch(condition, ..) => std::slice::from_mut(condition),
            End::Return(_) => &mut [],
        });
    for value in operands.chain(args).chain(incoming.values_mut().flatten()) {
        *value = resolve(&same, *value);
    }
}

fn remove_unused(program: &mut Program, incoming: &SecondaryMap<Value, Vec<Value>>) {
    let mut used = vec![false; program.values.len()];
    let mut pending = program.blocks[Block::new(0)].params.clone();
    for data in program.blocks.values() {
        pending.extend(data.insts.iter().filter(|&&inst| {
            program.op(inst).writes() || matches!(program.op(inst), Op::Prefetch(..))
        }));
        if let End::Branch(condition, ..) = data.end {
            pending.push(condition);
        }
    }
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut used[value.index()], true) {
            pending.extend(program.op(value).operands());
            pending.extend(&incoming[value]);
        }
    }
    for block in program.blocks.keys() {
        if let End::Jump(to, args) = &program.blocks[block].end {
            let pairs = args.iter().zip(&program.blocks[*to].params);
            let kept = pairs
                .filter(|(_, param)| used[param.index()])
                .map(|(&arg, _)| arg)
                .collect();
            program.blocks[block].end = End::Jump(*to, kept);
        }
    }
    for data in program.blocks.values_mut() {
        data.params.retain(|param| used[param.index()]);
        data.insts.retain(|inst| used[inst.index()]);
    }
}
