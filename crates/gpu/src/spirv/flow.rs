//! Nests basic blocks into naga's statements, as their merge instructions say.
//!
//! Each block gets one place. A jump is to the block that is placed next, off the end of a
//! construct, or a `break` or `continue`. Any other jump finds its target taken, and the module is
//! refused.

use super::{Expr, builder::FunctionBuilder, source::Id};
use ambidex_core::{Error, Result};
use naga::{Block, Expression, Scalar, Statement, SwitchCase, SwitchValue};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{cell::Cell, collections::BTreeMap};

pub(super) struct BasicBlock {
    pub statements: Block,
    pub merge: Merge,
    pub end: Terminator,
}

#[derive(Clone, Copy)]
pub(super) enum Merge {
    None,
    Selection(Id),
    Loop { exit: Id, next: Id },
}

pub(super) enum Terminator {
    Jump(Id),
    Choose {
        condition: Expr,
        targets: [Id; 2],
    },
    Switch {
        selector: Expr,
        default: Id,
        cases: Vec<(u32, Id)>,
    },
    Return(Option<Expr>),
    Unreachable,
}

impl Terminator {
    pub fn targets(&self) -> Vec<Id> {
        match self {
            Terminator::Jump(target) => vec![*target],
            Terminator::Choose { targets, .. } => targets.to_vec(),
            Terminator::Switch { default, cases, .. } => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
            Terminator::Return(_) | Terminator::Unreachable => Vec::new(),
        }
    }
}

/// A variable that is set to leave a loop from where `break` cannot. It is made if it is needed.
type Flag = Cell<Option<Expr>>;

/// The jumps that lead out of the statements that are being made.
#[derive(Clone, Copy, Default)]
struct Exits<'s> {
    end: Tail<'s>,
    /// The merge block of a switch inside the innermost loop, and how to leave that loop.
    switch: Option<(Id, &'s Flag)>,
    loop_exit: Option<Id>,
    loop_next: Option<Id>,
    /// naga allows no `return` in the continuing part of a loop.
    is_continuing: bool,
}

/// Where running off the end leads.
#[derive(Clone, Copy, Default)]
enum Tail<'s> {
    #[default]
    Nowhere,
    Merge(Id),
    /// To one of the other cases of a switch, which is noted in `chosen`.
    Case {
        own: Id,
        all: &'s BTreeMap<Id, Vec<SwitchValue>>,
        chosen: &'s Cell<Option<Id>>,
    },
    /// Back to a loop's header, or with the flag set, out of the loop.
    BackEdge {
        header: Id,
        exit: Id,
        flag: &'s Flag,
    },
}

impl Exits<'_> {
    fn is_break_or_continue(&self, target: Id) -> bool {
        [
            self.switch.map(|switch| switch.0),
            self.loop_exit,
            self.loop_next,
        ]
        .contains(&Some(target))
    }
}

fn unstructured(label: Id) -> Error {
    unsupported!(
        "an OpBranch to %{label} that does not follow the structure of its merge instructions"
    )
}

impl FunctionBuilder<'_, '_> {
    pub(super) fn structure(&mut self, first: Id) -> Result<()> {
        self.follow(first, Exits::default())
    }

    fn follow(&mut self, first: Id, scope: Exits<'_>) -> Result<()> {
        let mut next = Some(first);
        while let Some(label) = next
            && !self.leave(label, scope)?
        {
            // A merge block that nothing jumps to was not translated.
            let Some(block) = self.blocks.get_mut(&label) else {
                break;
            };
            let block = block.take().ok_or_else(|| unstructured(label))?;
            next = match block.merge {
                Merge::Loop { exit, next } => {
                    self.repeat(label, block, exit, next, scope.is_continuing)?;
                    Some(exit)
                }
                _ => self.place_block(block, scope)?,
            };
        }
        Ok(())
    }

    fn follow_nested(&mut self, first: Id, scope: Exits<'_>) -> Result<Block> {
        self.nested(|this| this.follow(first, scope))
    }

    /// Makes the jump to `target`, if it leads out of the scope.
    fn leave(&mut self, target: Id, scope: Exits<'_>) -> Result<bool> {
        match (scope.end, scope.switch) {
            (Tail::Merge(merge), _) if target == merge => {}
            (Tail::BackEdge { header, .. }, _) if target == header => {}
            (Tail::BackEdge { exit, flag, .. }, _) if target == exit => self.raise(flag)?,
            (_, Some((merge, _))) if target == merge => self.push(Statement::Break),
            _ if Some(target) == scope.loop_next => self.push(Statement::Continue),
            (_, switch) if Some(target) == scope.loop_exit => {
                switch.map_or(Ok(()), |(_, flag)| self.raise(flag))?;
                self.push(Statement::Break);
            }
            (Tail::Case { own, all, chosen }, _) if target != own && all.contains_key(&target) => {
                if chosen
                    .replace(Some(target))
                    .is_some_and(|other| other != target)
                {
                    return Err(unstructured(target));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn raise(&mut self, flag: &Flag) -> Result<()> {
        let ty = self.translator.numeric(None, Scalar::BOOL);
        let variable = flag.get().map_or_else(|| self.local(ty), Ok)?;
        flag.set(Some(variable));
        self.set_flag(variable, true)
    }

    fn set_flag(&mut self, variable: Expr, value: bool) -> Result<()> {
        let value = self.literal(Scalar::BOOL, value.into())?;
        self.store(variable, value);
        Ok(())
    }

    /// Adds a block and the selection that it heads, and gives the block that comes after those.
    fn place_block(&mut self, block: BasicBlock, scope: Exits<'_>) -> Result<Option<Id>> {
        self.block.extend_block(block.statements);
        let merge = if let Merge::Selection(merge) = block.merge {
            Some(merge)
        } else {
            None
        };
        match block.end {
            Terminator::Jump(target) if merge.is_none() => return Ok(Some(target)),
            Terminator::Jump(target) => {
                let body = self.follow_nested(
                    target,
                    Exits {
                        end: merge.map_or(scope.end, Tail::Merge),
                        ..scope
                    },
                )?;
                self.push(Statement::Block(body));
            }
            Terminator::Choose { condition, targets } => {
                return self.choose(condition, targets, merge, scope);
            }
            Terminator::Switch {
                selector,
                default,
                cases,
            } => {
                let merge = merge.ok_or_else(|| invalid!("an OpSwitch has no OpSelectionMerge"))?;
                self.switch(selector, default, &cases, merge, scope)?;
            }
            Terminator::Return(value) => self.push(Statement::Return { value }),
            Terminator::Unreachable if scope.is_continuing => {}
            Terminator::Unreachable => {
                let ty = self.function.result.as_ref().map(|result| result.ty);
                let value = ty
                    .map(|ty| self.add(Expression::ZeroValue(ty)))
                    .transpose()?;
                self.push(Statement::Return { value });
            }
        }
        Ok(merge)
    }

    fn choose(
        &mut self,
        condition: Expr,
        targets: [Id; 2],
        merge: Option<Id>,
        scope: Exits<'_>,
    ) -> Result<Option<Id>> {
        let inner = Exits {
            end: merge.map_or(scope.end, Tail::Merge),
            ..scope
        };
        let is_merge = |target| matches!(scope.end, Tail::Merge(merge) if merge == target);
        let jumps =
            |target| merge.is_none() && !is_merge(target) && scope.is_break_or_continue(target);
        // If one side only jumps, the other can follow the `if`, which keeps the nesting shallow.
        let after = match targets {
            [jump, other] | [other, jump] if jumps(jump) => Some(other),
            _ => None,
        };
        let mut side = |target| {
            if Some(target) == after {
                Ok(Block::new())
            } else {
                self.follow_nested(target, inner)
            }
        };
        let accept = side(targets[0])?;
        let reject = side(targets[1])?;
        self.push(Statement::If {
            condition,
            accept,
            reject,
        });
        Ok(merge.or(after))
    }

    fn repeat(
        &mut self,
        header: Id,
        block: BasicBlock,
        exit: Id,
        next: Id,
        is_continuing: bool,
    ) -> Result<()> {
        let scope = Exits {
            loop_exit: Some(exit),
            loop_next: Some(next),
            is_continuing,
            ..Exits::default()
        };
        let body = self.nested(|this| {
            this.place_block(block, scope)?
                .map_or(Ok(()), |rest| this.follow(rest, scope))
        })?;
        let flag = Flag::default();
        let mut break_if = None;
        let continuing = self.nested(|this| {
            let end = Tail::BackEdge {
                header,
                exit,
                flag: &flag,
            };
            this.follow(
                next,
                Exits {
                    end,
                    is_continuing: true,
                    ..Exits::default()
                },
            )?;
            break_if = flag.get().map(|flag| this.load(flag)).transpose()?;
            Ok(())
        })?;
        flag.get()
            .map_or(Ok(()), |flag| self.set_flag(flag, false))?;
        self.push(Statement::Loop {
            body,
            continuing,
            break_if,
        });
        Ok(())
    }

    fn switch(
        &mut self,
        selector: Expr,
        default: Id,
        listed: &[(u32, Id)],
        merge: Id,
        scope: Exits<'_>,
    ) -> Result<()> {
        let mut values = BTreeMap::<Id, Vec<SwitchValue>>::new();
        for &(value, target) in listed {
            values
                .entry(target)
                .or_default()
                .push(SwitchValue::U32(value));
        }
        values
            .entry(default)
            .or_default()
            .push(SwitchValue::Default);

        let flag = Flag::default();
        let mut bodies = FxHashMap::default();
        for &own in values.keys() {
            let chosen = Cell::new(None);
            let end = Tail::Case {
                own,
                all: &values,
                chosen: &chosen,
            };
            let body = self.follow_nested(
                own,
                Exits {
                    end,
                    switch: Some((merge, &flag)),
                    ..scope
                },
            )?;
            bodies.insert(own, (body, chosen.get()));
        }

        // A case comes right before the one that it falls into.
        let fallen_into: FxHashSet<Id> = bodies.values().filter_map(|(_, next)| *next).collect();
        let mut cases = Vec::new();
        for &first in values.keys().filter(|label| !fallen_into.contains(label)) {
            let mut current = Some(first);
            while let Some(label) = current {
                let (body, next) = bodies.remove(&label).ok_or_else(|| unstructured(label))?;
                let (&value, others) = values[&label]
                    .split_last()
                    .expect("each target has a value");
                cases.extend(others.iter().map(|&value| SwitchCase {
                    value,
                    body: Block::new(),
                    fall_through: true,
                }));
                cases.push(SwitchCase {
                    value,
                    body,
                    fall_through: next.is_some(),
                });
                current = next;
            }
        }
        if let Some(&circular) = bodies.keys().next() {
            return Err(unstructured(circular));
        }

        flag.get()
            .map_or(Ok(()), |flag| self.set_flag(flag, false))?;
        self.push(Statement::Switch { selector, cases });
        if let (Some(flag), Some(exit)) = (flag.get(), scope.loop_exit) {
            let condition = self.load(flag)?;
            let accept = self.follow_nested(
                exit,
                Exits {
                    end: Tail::Nowhere,
                    ..scope
                },
            )?;
            self.push(Statement::If {
                condition,
                accept,
                reject: Block::new(),
            });
        }
        Ok(())
    }
}
