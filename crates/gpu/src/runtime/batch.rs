//! Commands that wait to be submitted together: a submission costs as much as ten dispatches.

use super::{Bound, Cost, Gpu, texture::TexelCopy};
use crate::wgsl::MAX_PARAMS_BYTES;
use std::{ops::Range, sync::Arc};

/// A batch is submitted when it has this many commands.
pub(super) const MAX_COMMANDS: usize = 128;
/// The size of the buffer that holds a batch's data.
pub(super) const DATA_BYTES: usize = 4 * MAX_PARAMS_BYTES as usize;
/// What a uniform's offset is a multiple of on any adapter.
const DATA_ALIGNMENT: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Groups {
    Count([u32; 3]),
    /// What the gate before it wrote.
    Gated,
}

pub(crate) enum Command {
    /// `params` are in the batch's data or in its immediates, as the program takes them.
    Dispatch {
        bound: Arc<Bound>,
        params: Range<usize>,
        groups: Groups,
    },
    Copy {
        from: wgpu::Buffer,
        from_offset: usize,
        to: wgpu::Buffer,
        to_offset: usize,
        bytes: usize,
    },
    CopyTexels(Box<TexelCopy>),
    Clear {
        buffer: wgpu::Buffer,
        offset: usize,
        bytes: usize,
    },
    Timestamp {
        queries: wgpu::QuerySet,
        index: u32,
    },
    Resolve {
        queries: wgpu::QuerySet,
        to: wgpu::Buffer,
    },
}

#[derive(Default)]
pub(super) struct Batch {
    pub commands: Vec<Command>,
    pub cost: Cost,
    data: Vec<u8>,
    immediates: Vec<u8>,
}

impl Batch {
    pub fn has_room(&self, bytes: usize) -> bool {
        self.data.len().next_multiple_of(DATA_ALIGNMENT) + bytes <= DATA_BYTES
    }

    /// Puts whole words in the data buffer, and gives their offset.
    pub fn add_data(&mut self, bytes: &[u8]) -> usize {
        let start = self.data.len().next_multiple_of(DATA_ALIGNMENT);
        self.data.resize(start, 0);
        self.data.extend_from_slice(bytes);
        start
    }

    pub fn add_dispatch(&mut self, bound: Arc<Bound>, params: &[u8], groups: Groups) {
        let start = if bound.program.uniform.is_some() {
            self.add_data(params)
        } else {
            self.immediates.extend_from_slice(params);
            self.immediates.len() - params.len()
        };
        self.commands.push(Command::Dispatch {
            bound,
            params: start..start + params.len(),
            groups,
        });
    }

    /// The commands, with those that share a pass together.
    fn by_pass(&self) -> impl Iterator<Item = &[Command]> {
        let is_dispatch = |command: &Command| matches!(command, Command::Dispatch { .. });
        self.commands
            .chunk_by(move |a, b| is_dispatch(a) && is_dispatch(b))
    }

    /// Whether any command but a dispatch would end a pass.
    pub fn is_in_pass(&self) -> bool {
        matches!(self.commands.last(), Some(Command::Dispatch { .. }))
    }

    pub fn passes(&self) -> usize {
        self.by_pass()
            .filter(|it| matches!(it[0], Command::Dispatch { .. } | Command::Timestamp { .. }))
            .count()
    }

    /// Submits the commands, and leaves the batch empty. If it has passes, `stamp` is what ends
    /// each.
    pub fn submit(&mut self, gpu: &Gpu, stamp: Option<&Bound>) -> Option<wgpu::SubmissionIndex> {
        let (device, queue) = gpu.wgpu();
        if !self.data.is_empty() {
            queue.write_buffer(&gpu.data.buffer, 0, &self.data);
        }
        let mut encoder = device.create_command_encoder(&Default::default());
        let end = |mut pass: wgpu::ComputePass<'_>| {
            let stamp = stamp.expect("a batch with passes has a stamp");
            pass.set_pipeline(&stamp.program.pipeline);
            pass.set_bind_group(0, &stamp.groups[0], &[]);
            pass.dispatch_workgroups(1, 1, 1);
        };
        for commands in self.by_pass() {
            match &commands[0] {
                Command::Dispatch { .. } => {
                    let mut pass = encoder.begin_compute_pass(&Default::default());
                    self.encode_pass(gpu, &mut pass, commands);
                    end(pass);
                }
                Command::Copy {
                    from,
                    from_offset,
                    to,
                    to_offset,
                    bytes,
                } => {
                    encoder.copy_buffer_to_buffer(
                        from,
                        *from_offset as u64,
                        to,
                        *to_offset as u64,
                        *bytes as u64,
                    );
                }
                Command::CopyTexels(copy) => copy.encode(&mut encoder),
                Command::Clear {
                    buffer,
                    offset,
                    bytes,
                } => encoder.clear_buffer(buffer, *offset as u64, Some(*bytes as u64)),
                Command::Timestamp { queries, index } => {
                    // The time runs from the end of the first such pass to the start of the second.
                    let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                        query_set: queries,
                        beginning_of_pass_write_index: (*index == 1).then_some(1),
                        end_of_pass_write_index: (*index == 0).then_some(0),
                    });
                    // Metal gives an empty pass no time, so the stamp is needed here for that
                    // reason too.
                    end(encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                        label: None,
                        timestamp_writes,
                    }));
                }
                Command::Resolve { queries, to } => encoder.resolve_query_set(queries, 0..2, to, 0),
            }
        }
        self.clear();
        queue.submit([encoder.finish()])
    }

    pub fn clear(&mut self) {
        self.commands.clear();
        self.cost = Cost::default();
        self.data.clear();
        self.immediates.clear();
    }

    fn encode_pass(&self, gpu: &Gpu, pass: &mut wgpu::ComputePass<'_>, commands: &[Command]) {
        let mut previous: Option<&Arc<Bound>> = None;
        for command in commands {
            let Command::Dispatch {
                bound,
                params,
                groups,
            } = command
            else {
                continue;
            };
            let program = &bound.program;
            if previous.is_none_or(|previous| !Arc::ptr_eq(&previous.program, program)) {
                pass.set_pipeline(&program.pipeline);
            }
            // A uniform's offset differs for each dispatch, and is set with its group.
            if program.uniform.is_some()
                || previous.is_none_or(|previous| !Arc::ptr_eq(previous, bound))
            {
                for (number, group) in (0..).zip(&*bound.groups) {
                    let offset = program
                        .uniform
                        .filter(|_| number == 0)
                        .map(|_| params.start as u32);
                    pass.set_bind_group(number, group, offset.as_slice());
                }
            }
            if program.uniform.is_none() && !params.is_empty() {
                pass.set_immediates(0, &self.immediates[params.clone()]);
            }
            match *groups {
                Groups::Count([x, y, z]) => pass.dispatch_workgroups(x, y, z),
                Groups::Gated => pass.dispatch_workgroups_indirect(&gpu.gated_groups.buffer, 0),
            }
            previous = Some(bound);
        }
    }
}
