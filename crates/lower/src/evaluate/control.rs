//! Branches, loops and jumps. A construct's result travels in a local.

use crate::{
    Lowered, Lowering, Stop,
    storage::{local::LocalPlace, place::Place, value::Value},
    unreachable,
};
use ambidex_core::ir::{self, BinOp, Body, Cmp, Jump, Stmt};

/// The end of a construct, where jumps arrive.
#[derive(Clone, Copy)]
pub(crate) struct Exit(usize);

struct ExitData {
    label: ir::Label,
    result: LocalPlace,
    /// Whether any jump goes there.
    reached: bool,
}

#[derive(Default)]
pub(crate) struct Control {
    exits: Vec<ExitData>,
}

impl Lowering {
    fn new_exit(&mut self) -> Exit {
        let exit = ExitData {
            label: self.ir.label(&[]),
            result: self.new_local("result"),
            reached: false,
        };
        self.control.exits.push(exit);
        Exit(self.control.exits.len() - 1)
    }

    fn label(&self, exit: Exit) -> ir::Label {
        self.control.exits[exit.0].label
    }

    /// Goes on after a construct, with its result.
    fn arrive(&mut self, exit: Exit) -> Lowered<Value> {
        let ExitData {
            result, reached, ..
        } = self.control.exits[exit.0];
        if reached {
            self.read(&Place::Local(result))
        } else {
            unreachable()
        }
    }

    pub(crate) fn jump<T>(&mut self, exit: Exit, value: Value) -> Lowered<T> {
        self.write_local(self.control.exits[exit.0].result, value)?;
        self.control.exits[exit.0].reached = true;
        Err(Stop::Jump(Jump::To(self.label(exit), ir::Values::new())))
    }

    /// Leaves with `()` unless `condition` holds.
    pub(crate) fn jump_unless(&mut self, condition: ir::Value, exit: Exit) -> Lowered<()> {
        self.guard(condition, |this| this.jump(exit, Value::unit()))
    }

    /// Goes on if `condition` holds, and otherwise runs `leave`, which jumps.
    pub(crate) fn guard(
        &mut self,
        condition: ir::Value,
        leave: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered<()> {
        let failed = self.ir.unary(ir::UnOp::Not, condition);
        self.branch(failed, leave, |_| Ok(Value::unit())).map(drop)
    }

    pub(crate) fn open_body(&mut self) -> Lowered<()> {
        self.check_nesting(self.locals.depth())?;
        self.ir.open();
        self.locals.open_scope();
        Ok(())
    }

    pub(crate) fn close_body(&mut self, end: Stop) -> Lowered<Body> {
        let Stop::Jump(end) = end else {
            return Err(end);
        };
        let mut body = self.ir.close(end);
        body.stmts.splice(
            ..0,
            self.locals
                .close_scope(false)
                .into_iter()
                .map(Stmt::Declare),
        );
        Ok(body)
    }

    /// A body that gives its value to `exit`.
    fn arm(
        &mut self,
        exit: Exit,
        lower: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered<Body> {
        self.open_body()?;
        let Err(end) =
            lower(self).and_then(|value| self.jump::<std::convert::Infallible>(exit, value));
        self.close_body(end)
    }

    /// Code that may jump to its own end.
    pub(crate) fn block(
        &mut self,
        lower: impl FnOnce(&mut Self, Exit) -> Lowered<Value>,
    ) -> Lowered<Value> {
        let exit = self.new_exit();
        self.open_body()?;
        let result = lower(self, exit);
        if matches!(result, Err(Stop::Error(_))) {
            return result;
        }
        // Nothing jumped out, so no block is needed. Its statements join the enclosing body, and
        // its value stays one that the evaluator can see into.
        if !self.control.exits[exit.0].reached {
            self.locals.close_scope(true);
            self.ir
                .close(Jump::Unreachable)
                .stmts
                .into_iter()
                .for_each(|stmt| self.ir.push(stmt));
            return result;
        }
        let Err(end) = result.and_then(|value| self.jump::<std::convert::Infallible>(exit, value));
        let body = self.close_body(end)?;
        let label = self.label(exit);
        self.ir.push(Stmt::Block { label, body });
        self.arrive(exit)
    }

    /// Only the arm that is taken is lowered if the condition is known.
    pub(crate) fn branch(
        &mut self,
        condition: ir::Value,
        then: impl FnOnce(&mut Self) -> Lowered<Value>,
        otherwise: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered<Value> {
        match self.ir.known(condition) {
            Some(0) => otherwise(self),
            Some(_) => then(self),
            None => {
                let exit = self.new_exit();
                let then = self.arm(exit, then)?;
                let otherwise = self.arm(exit, otherwise)?;
                let label = self.label(exit);
                self.ir.push(Stmt::If {
                    condition,
                    label,
                    then,
                    otherwise,
                });
                self.arrive(exit)
            }
        }
    }

    /// Runs case `tag` of `cases`. Any other tag runs the last.
    pub(crate) fn switch(
        &mut self,
        tag: ir::Value,
        cases: usize,
        mut case: impl FnMut(&mut Self, usize) -> Lowered<Value>,
    ) -> Lowered<Value> {
        let Some(last) = cases.checked_sub(1) else {
            return unreachable();
        };
        self.block(|this, exit| {
            for index in 0..last {
                let other = this.ir.compare_const(Cmp::Ne, tag, index as u64);
                this.guard(other, |this| {
                    case(this, index).and_then(|value| this.jump(exit, value))
                })?;
            }
            case(this, last)
        })
    }

    /// Runs `turn` until it jumps to the exit that it is given.
    pub(crate) fn repeat(
        &mut self,
        mut turn: impl FnMut(&mut Self, Exit) -> Lowered<()>,
    ) -> Lowered<Value> {
        let exit = self.new_exit();
        let head = self.ir.label(&[]);
        let again = Jump::To(head, ir::Values::new());
        // A local may gain a variant or a target after the body has read it. That read would be
        // wrong in the second turn, so the body is lowered again, until no shape changes.
        let body = loop {
            self.locals.open_loop();
            self.open_body()?;
            let end = turn(self, exit).err().unwrap_or(Stop::Jump(again.clone()));
            let body = self.close_body(end)?;
            if !(self.locals.close_loop() && body.end == again) {
                break body;
            }
        };
        let label = self.label(exit);
        // A body that never reaches its end turns only once.
        self.ir.push(if body.end == again {
            Stmt::Loop {
                head,
                init: ir::Values::new(),
                exit: label,
                body,
            }
        } else {
            Stmt::Block { label, body }
        });
        self.arrive(exit)
    }

    /// The same, where `turn` is also told where to jump to begin the next one.
    pub(crate) fn turns(
        &mut self,
        mut turn: impl FnMut(&mut Self, Exit, Exit) -> Lowered<Value>,
    ) -> Lowered<Value> {
        self.repeat(|this, exit| this.block(|this, next| turn(this, exit, next)).map(drop))
    }

    /// Runs `turn` for each index below `end`.
    pub(crate) fn count_to(
        &mut self,
        end: ir::Value,
        turn: &mut dyn FnMut(&mut Self, ir::Value) -> Lowered<()>,
    ) -> Lowered<()> {
        let zero = self.ir.index(0);
        let counter = self.local_with("index", Value::usize(zero))?;
        let result = self.repeat(|this, exit| {
            let index = this.read(&counter).and_then(|index| this.raw(index))?;
            let more = this.ir.compare(Cmp::ULt, index, end);
            this.jump_unless(more, exit)?;
            let next = this.ir.binary_const(BinOp::Add, index, 1);
            this.write(&counter, Value::usize(next))?;
            turn(this, index)
        });
        result.map(drop)
    }

    /// `left && right`, or `left || right` if `stop_at` is true.
    pub(crate) fn short_circuit(
        &mut self,
        left: ir::Value,
        stop_at: bool,
        right: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered<Value> {
        let stopped = |this: &mut Self| Ok(Value::bool(this.ir.truth(stop_at)));
        if stop_at {
            self.branch(left, stopped, right)
        } else {
            self.branch(left, right, stopped)
        }
    }
}
