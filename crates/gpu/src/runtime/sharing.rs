//! Buffers that the application holds too.

use super::{BufferBlock, Gpu, OwnedBlock, Segments, memory::NEEDED_USAGE};
use ambidex_core::{
    Result,
    backend::{Allocation, Region},
    error,
};

impl Gpu {
    /// Takes an application's buffer as an allocation, with no copy.
    pub fn import(&self, buffer: &wgpu::Buffer) -> Result<Box<Allocation>> {
        let missing = NEEDED_USAGE - buffer.usage();
        if !missing.is_empty() {
            return Err(error!(
                InvalidArgument,
                "the wgpu buffer lacks the usage {missing:?}"
            ));
        }
        if buffer.size() == 0 || !buffer.size().is_multiple_of(4) {
            let size = buffer.size();
            return Err(error!(
                InvalidArgument,
                "the wgpu buffer has {size} bytes, which is not a positive multiple of 4"
            ));
        }
        // An empty clear finds a buffer of another device, or one that is destroyed or mapped.
        let (device, queue) = self.wgpu();
        let probe = || {
            let mut encoder = device.create_command_encoder(&Default::default());
            encoder.clear_buffer(buffer, 0, Some(0));
            queue.submit([encoder.finish()])
        };
        self.context
            .catching(probe)
            .map_err(|cause| error!(InvalidArgument, "cannot use the wgpu buffer: {cause}"))?;
        let memory = OwnedBlock::new(self, BufferBlock::new(buffer.clone()));
        memory.mark_shared();
        Ok(Box::new(Segments::single(memory, buffer.size() as usize)))
    }

    /// The wgpu buffer behind a region. All work on it, so far and from now on, is submitted before
    /// the caller goes on.
    pub fn lend(&self, region: Region<'_>) -> Result<wgpu::Buffer> {
        let range = self.range(region)?;
        // Launches on a buffer that only Ambidex holds may have no gate, so their failure has to be
        // known first.
        let was_private = !range.is_shared();
        range.memory.mark_shared();
        let end = self.submit()?;
        if was_private {
            self.wait(end.as_ref())?;
        }
        Ok(range.buffer())
    }
}
