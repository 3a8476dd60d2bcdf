//! Timing work by the GPU's own clock.

use super::{Command, Gpu};
use ambidex_core::{Result, error};
use std::time::Duration;
use wgpu::BufferUsages as Usage;

impl Gpu {
    /// How long the GPU takes over what `work` queues, from timestamps. `None` if the adapter has
    /// none.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Option<Duration>> {
        if !self.profile.has(wgpu::Features::TIMESTAMP_QUERY) {
            return work().and_then(|()| self.finish()).map(|()| None);
        }
        let descriptor = wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2,
        };
        let queries = self
            .context
            .catching(|| self.context.device.create_query_set(&descriptor));
        let queries =
            queries.map_err(|cause| error!(Device, "cannot make timestamp queries: {cause}"))?;
        let resolved = self
            .context
            .buffer(16, Usage::QUERY_RESOLVE | Usage::COPY_SRC)?;
        let readable = self.zeroed(16)?;

        self.record(
            Command::Timestamp {
                queries: queries.clone(),
                index: 0,
            },
            false,
        )?;
        work()?;
        self.record(
            Command::Timestamp {
                queries: queries.clone(),
                index: 1,
            },
            false,
        )?;
        self.record(
            Command::Resolve {
                queries,
                to: resolved.clone(),
            },
            false,
        )?;
        let to = readable.block.buffer.clone();
        self.record(
            Command::Copy {
                from: resolved,
                from_offset: 0,
                to,
                to_offset: 0,
                bytes: 16,
            },
            false,
        )?;
        let mut ticks = [0u64; 2];
        self.download(
            readable.range(16),
            bytemuck::cast_slice_mut(&mut ticks),
            &[],
        )?;
        let nanoseconds = ticks[1].saturating_sub(ticks[0]) as f64
            * f64::from(self.context.queue.get_timestamp_period());
        Ok(Some(Duration::from_nanos(nanoseconds as u64)))
    }
}
