//! Cooperative kernels: tile memory, barriers, and where collectives need them.

use super::{Writer, layout::Home};
use ambidex_core::ir::{Access, Body, Collective, Function, Memory, MemoryKind, Op, Stmt, Value};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(super) struct Cooperation {
    /// The workgroup memory that the writer has added to the kernel's own.
    pub scratch_bytes: u64,
    pub uses_subgroups: bool,
    /// How many of the kernel's loops are around what is being written.
    pub loops_open: u32,
    /// Whether barriers have to order accesses to buffers, which costs far more than tile memory.
    orders_buffers: bool,
    collectives_left: usize,
}

/// Finds whether a buffer that one cell writes may be touched by another after a barrier.
#[derive(Default)]
struct Hazards {
    written: FxHashSet<Memory>,
    written_before_barrier: FxHashSet<Memory>,
    found: bool,
}

impl Hazards {
    /// `turns` is how often to visit an outermost loop's body.
    fn visit(&mut self, function: &Function, body: &Body, turns: u32) {
        for stmt in &body.stmts {
            match *stmt {
                Stmt::Store(access, _) => self.touch(function, access, true),
                Stmt::Let(value) => match function.op(value) {
                    Op::Load(access) => self.touch(function, access, false),
                    Op::Atomic(_, access) => self.touch(function, access, true),
                    _ => {}
                },
                // The turns of an outer loop repeat the inner ones too.
                Stmt::Loop { ref body, .. } => {
                    (0..turns).for_each(|_| self.visit(function, body, 1))
                }
                _ => stmt
                    .bodies()
                    .for_each(|body| self.visit(function, body, turns)),
            }
            if stmt.waits(function) {
                self.written_before_barrier.extend(self.written.drain());
            }
        }
    }

    fn touch(&mut self, function: &Function, access: Access, writes: bool) {
        let MemoryKind::Buffer(buffer) = function.memories[access.memory].kind else {
            return;
        };
        // No cell touches another's element.
        if function.buffers[buffer as usize].per_point {
            return;
        }
        self.found |= self.written_before_barrier.contains(&access.memory);
        if writes {
            self.written.insert(access.memory);
        }
    }
}

impl Cooperation {
    pub fn new(function: &Function) -> Self {
        if !function.cooperative {
            return Self::default();
        }
        let mut hazards = Hazards::default();
        // Three turns of a loop show a write, a barrier and an access, in whatever order they
        // stand.
        hazards.visit(function, &function.body, 3);
        let mut collectives_left = 0;
        function.body.walk(&mut |stmt| {
            if let Some(Op::Collective(..)) = stmt.op(function) {
                collectives_left += 1;
            }
        });
        Self {
            orders_buffers: hazards.found,
            collectives_left,
            ..Self::default()
        }
    }
}

impl Writer<'_> {
    /// wgpu's own zeroing is off, as it would include the memory that needs none.
    pub(super) fn zero_tile_memory(&mut self) {
        let cells = self.schedule.invocations;
        let start = self.text.len();
        for (memory, layout) in self.layouts.clone() {
            let Home::Tile { len } = layout.home else {
                continue;
            };
            if self.variant.unzeroed.contains(&memory) {
                continue;
            }
            let name = &layout.name;
            let zero = format!("{}()", layout.scalar);
            let store = if layout.atomic {
                format!("atomicStore(&{name}[i], {zero});")
            } else {
                format!("{name}[i] = {zero};")
            };
            // All cells take the same number of turns, so a driver can unroll the loop.
            let turns = len.div_ceil(cells);
            emit!(self, "for (var turn = 0u; turn < {turns}u; turn++) {{");
            emit!(self, "let i = turn * {cells}u + cell;");
            if len.is_multiple_of(cells) {
                self.line(&store);
            } else {
                emit!(self, "if i < {len}u {{ {store} }}");
            }
            self.line("}");
        }
        if self.lingering.before_barriers {
            self.helper("tile_failed", || "var<workgroup> tile_failed: u32;".into());
            self.tile.scratch_bytes += 4;
            self.line("if cell == 0u { tile_failed = 0u; }");
        }
        let has_zeroed = self.text.len() > start;
        if has_zeroed {
            self.line("workgroupBarrier();");
        }
    }

    pub(super) fn barrier(&mut self) {
        self.texture_barrier();
        if self.tile.orders_buffers {
            self.line("storageBarrier();");
        }
        if self.lingering.possible {
            self.agree()
        } else {
            self.line("workgroupBarrier();")
        }
    }

    /// Whether a load must show the compiler that all cells get one value. It is the result of a
    /// reduction that the passes wrote out, which follows each cell's place, and a barrier may
    /// depend on it.
    pub(super) fn is_uniform_load(&self, access: &Access) -> bool {
        let is_result =
            self.function.constant(access.index) == Some(self.schedule.invocations.into());
        let is_exchange =
            self.function.zeroes_tiles && self.variant.unzeroed.contains(&access.memory);
        !self.profile.spirv && is_result && is_exchange
    }

    pub(super) fn collective(&mut self, result: Value, collective: Collective, operand: Value) {
        if self.tile.orders_buffers {
            self.line("storageBarrier();");
        }
        // The helper has a barrier of its own, but would take in a lingering cell's operand.
        if self.lingering.possible {
            self.agree();
        }
        let ty = self.function.ty(result);
        let name = self.collective_helper(collective, ty);
        let mut operand = self.value(operand);
        if ty.is_float() && !self.trusts_floats() {
            operand = self.pin(&operand, ty);
        }
        emit!(self, "let {result} = {name}({operand});");
        // All must have read `partials` before the next collective writes it.
        self.tile.collectives_left -= 1;
        if self.tile.collectives_left > 0 || self.tile.loops_open > 0 {
            self.line("workgroupBarrier();");
        }
    }
}
