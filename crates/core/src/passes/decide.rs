//! Puts in what one launch's numbers decide, for code that serves no other launch.
//!
//! ```text
//! w = size 0                              (with w = 640, and 1 <= x <= 638)
//! right = min(x + 1, w - 1)         =>    right = x + 1
//! check right < w
//! ```

use super::{
    checked, optimise,
    rewrite::{RewriteRules, Rewriter, rewrite},
    with_own_sites,
};
use crate::{
    analysis::{Decision, decisions},
    ir::*,
};
use rustc_hash::FxHashMap;

/// `input` bounds each builtin and each argument, as it does for facts.
pub(crate) fn decide(function: Function, input: &dyn Fn(Op) -> (u64, u64)) -> Function {
    let mut decided = Decided(decisions(&function, input));
    // Unrolling copies checks, which facts tell apart by their sites.
    with_own_sites(optimise(checked(rewrite(function, &mut decided))))
}

struct Decided(FxHashMap<Value, Decision>);

impl RewriteRules for Decided {
    fn value(&mut self, r: &mut Rewriter, old: Value) -> Value {
        match self.0.get(&old) {
            Some(&Decision::Constant(bits)) => r.b.constant(r.b.function.ty(old), bits),
            Some(&Decision::Operand(operand)) => r.get(operand),
            None => r.copy(old),
        }
    }
}
