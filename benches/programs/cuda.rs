//! The programs of `benches/peers/programs.cu`. One call queues a whole run.

use crate::contest::{Runner, Variant};
use crate::harness::peers::{GpuKernel, GpuMemory, GpuPeer, Launch};
use crate::harness::{Bench, Result};

/// Which of the library's functions to call, and with what size of block.
#[derive(Clone, Copy)]
pub struct Choice {
    peer: GpuPeer,
    function: GpuKernel,
    block: i32,
}

/// A variant for each size of block and each form, which is a description and the end of a
/// function's name.
pub fn variants<'a>(
    bench: &Bench,
    program: &str,
    forms: &[(&str, &str)],
    make: impl Fn(Choice) -> Result<OnCuda> + Copy + 'a,
) -> Vec<Variant<'a>> {
    let Some(peer) = bench.peers.cuda_programs else {
        return Vec::new();
    };
    let mut variants = Vec::new();
    for (description, suffix) in forms {
        for block in [64, 128, 256] {
            let function = peer.kernel(&format!("{program}_{suffix}"));
            let name = format!("{description}: blocks of {block}");
            variants.push(Variant::new(&name, move || {
                make(Choice {
                    peer,
                    function: function?,
                    block,
                })
            }));
        }
    }
    variants
}

pub struct OnCuda {
    choice: Choice,
    launch: Launch,
    buffers: Vec<GpuMemory>,
    result: usize,
}

impl OnCuda {
    /// The function gets a copy of each of `buffers`, and leaves its result in that at `result`.
    pub fn new(choice: Choice, launch: Launch, buffers: &[&[u8]], result: usize) -> Result<Self> {
        let upload = |bytes: &&[u8]| choice.peer.upload(bytes);
        Ok(Self {
            choice,
            launch: Launch {
                block: choice.block,
                ..launch
            },
            buffers: buffers.iter().map(upload).collect::<Result<_>>()?,
            result,
        })
    }
}

impl Runner for OnCuda {
    fn run(&mut self) -> Result<()> {
        let handles: Vec<_> = self.buffers.iter().map(|buffer| buffer.handle).collect();
        // SAFETY: the buffers are those that the function takes, in the launch's sizes.
        unsafe { (self.choice.function)(&self.launch, handles.as_ptr()) };
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        self.choice.peer.sync()
    }

    fn result(&self) -> Result<Vec<u8>> {
        let buffer = &self.buffers[self.result];
        let mut bytes = vec![0; buffer.size];
        buffer.read(&mut bytes).map(|()| bytes)
    }
}
