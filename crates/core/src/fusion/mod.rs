//! Kernel fusion: joins kernels that run over one grid into one, in which each point runs them all
//! in order.
//!
//! ```text
//! scale:  t[i] = 2 * x[i]
//! shift:  y[i] = t[i] + 1      =>    scale+shift:  y[i] = 2 * x[i] + 1
//! ```
//!
//! That is sound when points meet only through their own elements. This file only puts the bodies
//! one after another. The usual passes then forward stores to loads, so a temporary such as `t`
//! needs no memory at all.

mod in_turn;

use crate::{Result, ir::*, passes, with_large_stack};

pub use in_turn::fuse_in_turn;
pub use passes::Lifetime as GroupBuffer;

/// One launch of a group.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub kernel: &'a Function,
    /// For each of the kernel's buffers, its number in the group.
    pub buffers: &'a [u32],
}

/// The one kernel that does the work of a group.
pub struct Fused {
    pub kernel: Function,
    /// For each of the kernel's buffers, its number in the group. The others need no memory.
    pub buffers: Vec<u32>,
    /// Where each stage's arguments go among the kernel's.
    pub arg_offsets: Vec<u32>,
}

/// How much a kernel can tell of its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridUse {
    /// Any grid with the same indices serves as well.
    Indices,
    /// Any with the same sizes does.
    Coordinates,
    Tiles,
}

impl GridUse {
    /// `kernel` is optimised, since lowering reads all of `Space`.
    pub(crate) fn of(kernel: &Function) -> Self {
        use Builtin::*;
        let of_tile = |it| matches!(it, Tile(_) | Cell(_) | TileSize(_) | CellIndex | TileIndex);
        if kernel.cooperative || kernel.reads(of_tile) {
            Self::Tiles
        } else if kernel.reads(|it| matches!(it, Point(_) | Size(_))) {
            Self::Coordinates
        } else {
            Self::Indices
        }
    }
}

/// Whether a kernel may be in a group, if its grid and its buffers allow it.
pub fn can_fuse(kernel: &Function) -> bool {
    !kernel.prints() && !has_gpu_texture(kernel)
}

/// A GPU's texture is bound in its own way, which a fused kernel's buffers do not follow.
fn has_gpu_texture(kernel: &Function) -> bool {
    let mut buffers = kernel.buffers.iter();
    buffers.any(|param| param.hardware_texture().is_some())
}

/// The stages run over one grid. A buffer that one of them writes is either per-point in all that
/// take it, or taken by no other. Only the last may be cooperative, and the grid then has one axis.
pub fn fuse(stages: &[Stage<'_>], buffers: &[GroupBuffer]) -> Result<Fused> {
    with_large_stack(|| {
        let mut group = Group::new(stages);
        for stage in stages {
            // Only a cooperative kernel expects to run in padding cells.
            let is_guest = group.b.function.cooperative && !stage.kernel.cooperative;
            let in_bounds = is_guest.then(|| group.b.in_bounds_along(0));
            group.append(stage, in_bounds);
        }
        group.finish(|number| buffers[number as usize])
    })
}

/// The fused function, while stages are added to it.
struct Group {
    b: Builder,
    args: Memory,
    arg_offsets: Vec<u32>,
    /// The number in the group, and the memory, of each of the function's buffers.
    numbers: Vec<u32>,
    memories: Vec<Memory>,
}

impl Group {
    fn new(stages: &[Stage<'_>]) -> Self {
        let names: Vec<_> = stages.iter().map(|stage| &*stage.kernel.name).collect();
        let mut function = Function::new(names.join("+"));
        function.fast_math = stages.iter().all(|stage| stage.kernel.fast_math);
        function.cooperative = stages.iter().any(|stage| stage.kernel.cooperative);
        let args = function.memories.push(MemoryData {
            name: "args".into(),
            kind: MemoryKind::Args,
        });
        Self {
            b: Builder::new(function),
            args,
            arg_offsets: Vec::new(),
            numbers: Vec::new(),
            memories: Vec::new(),
        }
    }

    /// The stage runs only where `condition` holds, if there is one.
    fn append(&mut self, Stage { kernel, buffers }: &Stage<'_>, condition: Option<Value>) {
        // Stages share their buffers and one block of arguments. Other memories are their own.
        let buffers: Vec<u32> = kernel
            .buffers
            .iter()
            .zip(*buffers)
            .map(|(param, &number)| self.buffer(param, number))
            .collect();
        let function = &mut self.b.function;
        let memories = kernel.memories.values().map(|data| match data.kind {
            MemoryKind::Buffer(n) => self.memories[buffers[n as usize] as usize],
            MemoryKind::Args => self.args,
            _ => function.memories.push(data.clone()),
        });
        let memories = memories.collect();
        let arg_offset = function.append_args(kernel);
        self.arg_offsets.push(arg_offset);
        let graft = Graft {
            memories,
            buffers: &buffers,
            arg_offset,
            operands: &[],
        };
        // The stage's `return` becomes the end of a block, so that the next stage follows it.
        let (body, label) = function.graft(kernel, graft);
        let stage = Stmt::Block { label, body };
        match condition {
            Some(condition) => self.b.when(condition, |b| b.push(stage)),
            None => self.b.push(stage),
        }
    }

    /// `lifetime` tells of each of the group's buffers.
    fn finish(self, lifetime: impl Fn(u32) -> GroupBuffer) -> Fused {
        let end = Jump::To(self.b.function.exit, Values::new());
        let mut kernel =
            passes::optimise_with_lifetimes(self.b.finish(end), |at| lifetime(self.numbers[at]));
        let kept = drop_unused_buffers(&mut kernel);
        Fused {
            kernel,
            buffers: kept.into_iter().map(|at| self.numbers[at]).collect(),
            arg_offsets: self.arg_offsets,
        }
    }

    /// A read-only buffer that is taken both whole and by point has a parameter for each.
    fn buffer(&mut self, param: &BufferParam, number: u32) -> u32 {
        let buffers = &mut self.b.function.buffers;
        let is_same =
            |at: usize| self.numbers[at] == number && buffers[at].per_point == param.per_point;
        let at = (0..buffers.len())
            .find(|&at| is_same(at))
            .unwrap_or(buffers.len());
        if at == buffers.len() {
            buffers.push(BufferParam {
                position: at as u32,
                ..param.clone()
            });
            let memory = MemoryData {
                name: param.name.clone(),
                kind: MemoryKind::Buffer(at as u32),
            };
            self.memories.push(self.b.function.memories.push(memory));
            self.numbers.push(number);
        }
        buffers[at].writable |= param.writable;
        at as u32
    }
}

/// Gives the old positions of the buffers that stay.
fn drop_unused_buffers(function: &mut Function) -> Vec<usize> {
    let mut is_used: Vec<bool> = (0..function.buffers.len())
        .map(|n| function.reads(|b| b == Builtin::Len(n as u32)))
        .collect();
    function.walk_accesses(|access, _| {
        if let MemoryKind::Buffer(n) = function.memories[access.memory].kind {
            is_used[n as usize] = true;
        }
    });
    let kept: Vec<usize> = (0..is_used.len()).filter(|&n| is_used[n]).collect();
    let position = |n: u32| kept.binary_search(&(n as usize)).ok().map(|at| at as u32);
    for memory in function.memories.values_mut() {
        if let MemoryKind::Buffer(n) = memory.kind {
            memory.kind = match position(n) {
                Some(position) => MemoryKind::Buffer(position),
                // Handles are dense, so an unused memory stays, as an empty local.
                None => MemoryKind::Local {
                    ty: Type::I32,
                    len: 0,
                },
            };
        }
    }
    for data in function.values.values_mut() {
        if let Op::Builtin(Builtin::Len(n)) = data.op {
            data.op = position(n).map_or(Op::Undef, |n| Op::Builtin(Builtin::Len(n)));
        }
    }
    let params = kept.iter().zip(0..).map(|(&n, position)| BufferParam {
        position,
        ..function.buffers[n].clone()
    });
    function.buffers = params.collect();
    kept
}
