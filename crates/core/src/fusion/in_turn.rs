//! Joins launches that each fit one tile, such as the end of a sum and the scalars that follow from
//! it. One tile runs them in turn, so they may meet at any element.
//!
//! ```text
//! fold:    total[0] = tile_sum(..)                total[0] = tile_sum(..)
//! divide:  *alpha = *rr / *total          =>      barrier
//!                                                 if cell == 0 { alpha[0] = rr[0] / total[0] }
//! ```

use super::{Fused, Group, Stage};
use crate::{Result, ir::*, passes, passes::rewrite::replace, with_large_stack};

/// At most one stage is cooperative, and the fused kernel takes its grid. The others have one point.
/// A buffer that is written and shared is not per-point in the cooperative stage.
pub fn fuse_in_turn(stages: &[Stage<'_>]) -> Result<Fused> {
    with_large_stack(|| {
        let mut group = Group::new(stages);
        let cooperative = stages.iter().find(|stage| stage.kernel.cooperative);
        // Only the race detector shows a barrier's site, and it never runs a fused kernel.
        let barrier = cooperative.and_then(|stage| stage.kernel.sites.values().next());
        let barrier = barrier.map(|site| group.b.function.sites.push(site.clone()));
        for (at, stage) in stages.iter().enumerate() {
            let is_between_points =
                at == 0 || !(stage.kernel.cooperative || stages[at - 1].kernel.cooperative);
            if let Some(site) = barrier.filter(|_| !is_between_points) {
                group.b.push(Stmt::Barrier(site));
            }
            if stage.kernel.cooperative {
                group.append(stage, None);
                continue;
            }
            let is_leader = cooperative.map(|_| {
                let cell = group.b.builtin(Builtin::CellIndex);
                group.b.compare_const(Cmp::Eq, cell, 0)
            });
            let kernel = &at_only_point(stage.kernel.clone());
            group.append(&Stage { kernel, ..*stage }, is_leader);
        }
        group.finish(|_| passes::Lifetime::default())
    })
}

/// What a kernel does on a grid of one point, whichever grid it is then given.
fn at_only_point(mut kernel: Function) -> Function {
    for buffer in &mut kernel.buffers {
        buffer.per_point = false;
    }
    replace(kernel, |b, old, op| {
        let number = match op {
            Op::Builtin(Builtin::Len(_)) => return None,
            Op::Builtin(Builtin::Size(_) | Builtin::TileSize(_)) => 1,
            Op::Builtin(_) => 0,
            _ => return None,
        };
        Some(b.constant(b.function.ty(old), number))
    })
}
