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

use crate::{Result, ir::*, passes, with_large_stack};

pub use passes::Lifetime as GroupBuffer;

/// One launch of a group.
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

/// Whether two kernels may be in one group, if their buffers allow it.
pub fn can_fuse(first: &Function, next: &Function) -> bool {
    first.fast_math == next.fast_math
        && [first, next]
            .iter()
            .all(|kernel| !kernel.cooperative && !kernel.prints() && !has_gpu_texture(kernel))
}

/// A GPU's texture is bound in its own way, which a fused kernel's buffers do not follow.
fn has_gpu_texture(kernel: &Function) -> bool {
    let mut buffers = kernel.buffers.iter();
    buffers.any(|param| param.hardware_texture().is_some())
}

/// The stages run over one grid. A buffer that one of them writes is either per-point in all that
/// take it, or taken by no other.
pub fn fuse(stages: &[Stage<'_>], buffers: &[GroupBuffer]) -> Result<Fused> {
    with_large_stack(|| {
        let names: Vec<_> = stages.iter().map(|stage| &*stage.kernel.name).collect();
        let mut function = Function::new(names.join("+"));
        function.fast_math = stages.iter().all(|stage| stage.kernel.fast_math);
        let args = function.memories.push(MemoryData {
            name: "args".into(),
            kind: MemoryKind::Args,
        });
        let mut group = Group {
            function,
            args,
            numbers: Vec::new(),
            memories: Vec::new(),
        };
        let arg_offsets = stages.iter().map(|stage| group.append(stage)).collect();
        let Group {
            function, numbers, ..
        } = group;
        let mut kernel =
            passes::optimise_with_lifetimes(function, |buffer| buffers[numbers[buffer] as usize]);
        let buffers = drop_unused_buffers(&mut kernel)
            .into_iter()
            .map(|buffer| numbers[buffer])
            .collect();
        Fused {
            kernel,
            buffers,
            arg_offsets,
        }
    })
}

/// The fused function, while stages are added to it.
struct Group {
    function: Function,
    args: Memory,
    /// The number in the group, and the memory, of each of the function's buffers.
    numbers: Vec<u32>,
    memories: Vec<Memory>,
}

impl Group {
    /// Gives the offset of the stage's arguments.
    fn append(&mut self, Stage { kernel, buffers }: &Stage<'_>) -> u32 {
        // Stages share their buffers and one block of arguments. Other memories are their own.
        let buffers: Vec<u32> = kernel
            .buffers
            .iter()
            .zip(*buffers)
            .map(|(param, &number)| self.buffer(param, number))
            .collect();
        let function = &mut self.function;
        let memories = kernel.memories.values().map(|data| match data.kind {
            MemoryKind::Buffer(n) => self.memories[buffers[n as usize] as usize],
            MemoryKind::Args => self.args,
            _ => function.memories.push(data.clone()),
        });
        let memories = memories.collect();
        let arg_offset = function.append_args(kernel);
        let graft = Graft {
            memories,
            buffers: &buffers,
            arg_offset,
            operands: &[],
        };
        // The stage's `return` becomes the end of a block, so that the next stage follows it.
        let (body, label) = function.graft(kernel, graft);
        function.body.stmts.push(Stmt::Block { label, body });
        arg_offset
    }

    /// A read-only buffer that is taken both whole and by point has a parameter for each.
    fn buffer(&mut self, param: &BufferParam, number: u32) -> u32 {
        let buffers = &mut self.function.buffers;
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
            self.memories.push(self.function.memories.push(memory));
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
