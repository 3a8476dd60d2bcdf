//! Calls into wgpu, with its errors, panics and callbacks turned into `Result`s.

use super::{BufferBlock, in_driver};
use ambidex_core::{Error, Result, error};
use std::{
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
    time::Duration,
};
use wgpu::{ErrorFilter, PollType};

/// A longer wait leaves the driver this often, so that the process can exit.
const LONGEST_WAIT: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(super) struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    lost: Arc<OnceLock<Error>>,
}

/// A request to map a buffer, and whether it worked, once that is known.
pub(super) struct MapRequest(Arc<OnceLock<bool>>);

fn loss(cause: impl Display) -> Error {
    error!(Device, "the GPU device was lost: {cause}")
}

impl Context {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self {
            device: device.clone(),
            queue: queue.clone(),
            lost: Arc::default(),
        }
    }

    pub fn watch_for_loss(&self) {
        let lost = self.lost.clone();
        self.device
            .set_device_lost_callback(move |reason, message| {
                _ = lost.set(loss(format!("{reason:?} {message}").trim_end()));
            });
    }

    pub fn alive(&self) -> Result<()> {
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    /// Queued work is gone, so no result can be trusted again.
    pub fn lose(&self, cause: impl Display) -> Error {
        self.lost.get_or_init(|| loss(cause)).clone()
    }

    /// Runs wgpu calls on this thread so that their errors reach no handler.
    pub fn catching<T>(&self, calls: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
        in_driver(|| {
            let internal = self.device.push_error_scope(ErrorFilter::Internal);
            let validation = self.device.push_error_scope(ErrorFilter::Validation);
            let memory = self.device.push_error_scope(ErrorFilter::OutOfMemory);
            let value = calls();
            let errors = [memory.pop(), validation.pop(), internal.pop()];
            errors
                .into_iter()
                .find_map(pollster::block_on)
                .map_or(Ok(value), Err)
        })
    }

    pub fn buffer(&self, bytes: usize, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        self.alive()?;
        let limit = self.device.limits().max_buffer_size;
        if bytes as u64 > limit {
            return Err(error!(
                OutOfMemory,
                "cannot allocate {bytes} bytes: this GPU's limit for a buffer is {limit}"
            ));
        }
        let mapped_at_creation = usage.contains(wgpu::BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor {
            label: Some("ambidex"),
            size: bytes as u64,
            usage,
            mapped_at_creation,
        };
        self.catching(|| self.device.create_buffer(&descriptor))
            .map_err(|cause| match cause {
                wgpu::Error::OutOfMemory { .. } => {
                    error!(
                        OutOfMemory,
                        "cannot allocate {bytes} bytes: the GPU is out of memory"
                    )
                }
                _ => error!(Device, "cannot allocate {bytes} bytes: {cause}"),
            })
    }

    pub fn block(&self, bytes: usize, usage: wgpu::BufferUsages) -> Result<BufferBlock> {
        Ok(BufferBlock::new(self.buffer(bytes, usage)?))
    }

    /// Whether a submission is done within `timeout`.
    pub fn wait(
        &self,
        submission: &wgpu::SubmissionIndex,
        timeout: Option<Duration>,
    ) -> Result<bool> {
        let wait = |timeout| {
            self.poll(PollType::Wait {
                submission_index: Some(submission.clone()),
                timeout: Some(timeout),
            })
        };
        if let Some(timeout) = timeout {
            return wait(timeout);
        }
        while !wait(LONGEST_WAIT)? {}
        Ok(true)
    }

    pub fn poll(&self, poll: PollType) -> Result<bool> {
        // wgpu reports a device that is lost while it waits by panicking.
        let done = match catch_unwind(AssertUnwindSafe(|| in_driver(|| self.device.poll(poll)))) {
            Ok(Ok(_)) => true,
            Ok(Err(wgpu::PollError::Timeout)) => false,
            Ok(Err(cause)) => return Err(self.lose(cause)),
            Err(_) => return Err(self.lose("the driver failed while work was running")),
        };
        self.alive().map(|()| done)
    }

    pub fn map(&self, buffer: &wgpu::Buffer, mode: wgpu::MapMode, bytes: usize) -> MapRequest {
        let state = Arc::new(OnceLock::new());
        let seen = state.clone();
        let callback = move |result: Result<_, _>| _ = seen.set(result.is_ok());
        if self
            .catching(|| buffer.map_async(mode, ..bytes as u64, callback))
            .is_err()
        {
            _ = state.set(false);
        }
        MapRequest(state)
    }

    /// Call this once the buffer's last use is done. Another thread's poll may still hold the
    /// callback.
    pub fn mapped(&self, mapping: &MapRequest) -> Result<()> {
        loop {
            match mapping.0.get() {
                Some(true) => return Ok(()),
                Some(false) => return Err(self.lose("a buffer could not be mapped")),
                None => self
                    .poll(PollType::Poll)
                    .map(|_| std::thread::yield_now())?,
            }
        }
    }

    /// Gives `read` the first `bytes` of a buffer that is being mapped, and unmaps it.
    pub fn read<T>(
        &self,
        buffer: &wgpu::Buffer,
        mapping: &MapRequest,
        bytes: usize,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        self.mapped(mapping)?;
        let value = in_driver(|| {
            buffer
                .get_mapped_range(..bytes as u64)
                .map(|mapped| read(&mapped))
        });
        let value = value.map_err(|cause| self.lose(cause))?;
        self.unmap(buffer).map(|()| value)
    }

    pub fn unmap(&self, buffer: &wgpu::Buffer) -> Result<()> {
        self.catching(|| buffer.unmap())
            .map_err(|cause| self.lose(cause))
    }
}

impl MapRequest {
    pub fn is_settled(&self) -> bool {
        self.0.get().is_some()
    }
}
