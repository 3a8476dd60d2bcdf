//! A bounded set of buffers that the host can map, for one direction of transfer.

use super::{Gpu, context::MapRequest, in_driver, queue::QueueMark};
use ambidex_core::Result;
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use wgpu::{BufferUsages as Usage, MapMode};

const SMALL_BYTES: usize = 256 << 10;
const LARGE_BYTES: u64 = 8 << 20;
/// Of each size. In both directions together they come to 198 MiB.
pub(super) const MAX_BUFFERS: usize = 12;

/// The size of the larger buffers.
pub(super) fn largest(gpu: &Gpu) -> usize {
    LARGE_BYTES.min(gpu.profile.limits.max_buffer_size) as usize & !7
}

pub(super) struct Staging {
    mode: MapMode,
    /// The small buffers, and the large.
    classes: Mutex<[Class; 2]>,
    returned: Condvar,
}

#[derive(Default)]
struct Class {
    /// Oldest first.
    idle: VecDeque<Idle>,
    leased: usize,
}

struct Idle {
    buffer: wgpu::Buffer,
    refill: Option<Refill>,
}

/// What has to end before an upload's buffer can be filled again.
pub(super) struct Refill {
    /// The copy that reads it, unless that is done.
    pub copy: Option<QueueMark>,
    pub mapping: MapRequest,
}

/// One staging buffer. A thread holds one at a time, so waiting for one cannot deadlock.
pub(super) struct Lease<'a> {
    staging: &'a Staging,
    class: usize,
    /// What goes back. A buffer in an unknown state does not.
    reusable: Option<Idle>,
}

impl Staging {
    pub fn new(mode: MapMode) -> Self {
        Self {
            mode,
            classes: Mutex::default(),
            returned: Condvar::new(),
        }
    }

    /// A buffer of at least `bytes`, which is mapped if it is for uploads.
    pub fn lease(&self, gpu: &Gpu, bytes: usize) -> Result<(Lease<'_>, wgpu::Buffer)> {
        let is_large = bytes > SMALL_BYTES;
        let class = usize::from(is_large);
        let mut classes = self.classes.lock();
        self.returned
            .wait_while(&mut classes, |classes| classes[class].leased == MAX_BUFFERS);
        let Class { idle, leased } = &mut classes[class];
        // A new buffer is better than a wait for the oldest, while there may be more.
        let is_full = *leased + idle.len() == MAX_BUFFERS;
        let is_ready = |idle: &Idle| {
            idle.refill
                .as_ref()
                .is_none_or(|it| it.mapping.is_settled())
        };
        let oldest = idle.pop_front_if(|oldest| is_full || is_ready(oldest));
        *leased += 1;
        drop(classes);

        // From here on, dropping the lease gives its place back, even after an error.
        let lease = Lease {
            staging: self,
            class,
            reusable: None,
        };
        let Some(Idle { buffer, refill }) = oldest else {
            let usage = match self.mode {
                MapMode::Write => Usage::MAP_WRITE | Usage::COPY_SRC,
                MapMode::Read => Usage::MAP_READ | Usage::COPY_DST,
            };
            let size = if is_large { largest(gpu) } else { SMALL_BYTES };
            let buffer = gpu.with_room(|| gpu.context.buffer(size, usage))?;
            return Ok((lease, buffer));
        };
        if let Some(Refill { copy, mapping }) = refill {
            if !mapping.is_settled() {
                gpu.wait(copy.as_ref())?;
            }
            gpu.context.mapped(&mapping)?;
        }
        Ok((lease, buffer))
    }

    pub fn free(&self) {
        let mut classes = self.classes.lock();
        in_driver(|| classes.iter_mut().for_each(|class| class.idle.clear()));
    }
}

impl Lease<'_> {
    pub fn end(mut self, buffer: wgpu::Buffer, refill: Option<Refill>) {
        self.reusable = Some(Idle { buffer, refill });
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let class = &mut self.staging.classes.lock()[self.class];
        class.leased -= 1;
        class.idle.extend(self.reusable.take());
        self.staging.returned.notify_all();
    }
}
