//! Moving bytes between the host and the GPU. One thread cannot fill the bus, so several take a
//! chunk each. They are not rayon's: a thread that waits there runs other jobs, which may wait for
//! it.

use super::{
    BlockRange, Gpu,
    batch::Command,
    faults::first_failure,
    in_driver,
    staging::{MAX_BUFFERS, Refill, largest},
};
use ambidex_core::{Result, backend::Outcome};
use parking_lot::Mutex;
use std::{num::NonZero, sync::LazyLock, thread};
use wgpu::MapMode;

/// A write up to this size travels with its batch.
const INLINE_BYTES: usize = 32 << 10;
/// A chunk under this size is not worth a thread.
const MIN_CHUNK_BYTES: usize = 2 << 20;

static THREADS: LazyLock<usize> = LazyLock::new(|| {
    thread::available_parallelism()
        .map_or(1, NonZero::get)
        .min(MAX_BUFFERS)
});

/// The size of the chunks of a transfer. It leaves room to widen one to whole words.
fn chunk_bytes(gpu: &Gpu, bytes: usize) -> usize {
    bytes
        .div_ceil(*THREADS)
        .next_multiple_of(4096)
        .max(MIN_CHUNK_BYTES)
        .min(largest(gpu) - 4096)
}

fn in_parallel<T>(
    chunks: impl ExactSizeIterator<Item = T> + Send,
    each: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let helpers = chunks.len().min(*THREADS).saturating_sub(1);
    let chunks = Mutex::new(chunks);
    let work = || std::iter::from_fn(|| chunks.lock().next()).try_for_each(&each);
    thread::scope(|scope| {
        // If a thread cannot start, the rest do its share.
        let helpers: Vec<_> = (0..helpers)
            .map_while(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        let join = |helper: thread::ScopedJoinHandle<'_, _>| {
            helper
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        helpers
            .into_iter()
            .fold(work(), |result, helper| result.and(join(helper)))
    })
}

impl Gpu {
    pub(crate) fn upload(&self, to: BlockRange<'_>, bytes: &[u8]) -> Result<()> {
        // wgpu copies only whole words, so a shader writes the edges.
        let [head, middle, tail] = to.split_at_words();
        let of = |part: BlockRange<'_>| &bytes[part.offset - to.offset..][..part.bytes];
        for edge in [head, tail].into_iter().filter(|edge| edge.bytes > 0) {
            self.repeat(edge, of(edge))?;
        }
        self.upload_words(middle, of(middle))
    }

    pub(super) fn upload_words(&self, to: BlockRange<'_>, bytes: &[u8]) -> Result<()> {
        if bytes.len() > INLINE_BYTES {
            let size = chunk_bytes(self, bytes.len());
            return in_parallel(bytes.chunks(size).enumerate(), |(n, chunk)| {
                self.upload_chunk(to.part(n * size, chunk.len()), chunk)
            });
        }
        self.enqueue(to.is_shared(), |queue| {
            self.make_room(queue, bytes.len())?;
            let copy = Command::Copy {
                from: self.data.buffer.clone(),
                from_offset: queue.batch.add_data(bytes),
                to: to.buffer(),
                to_offset: to.offset,
                bytes: to.bytes,
            };
            if to.bytes > 0 {
                queue.batch.commands.push(copy);
            }
            Ok(())
        })
    }

    fn upload_chunk(&self, to: BlockRange<'_>, bytes: &[u8]) -> Result<()> {
        let (lease, staging) = self.uploads.lease(self, bytes.len())?;
        in_driver(|| {
            staging
                .get_mapped_range_mut(..bytes.len() as u64)
                .map(|mut mapped| mapped.copy_from_slice(bytes))
        })
        .map_err(|cause| self.context.lose(cause))?;
        self.context.unmap(&staging)?;
        let from = staging.clone();
        self.record(
            Command::Copy {
                from,
                from_offset: 0,
                to: to.buffer(),
                to_offset: to.offset,
                bytes: to.bytes,
            },
            false,
        )?;
        // wgpu maps no buffer that waits to be submitted. The upload itself is not waited for.
        let copy = self.submit()?;
        let mapping = self
            .context
            .map(&staging, MapMode::Write, staging.size() as usize);
        lease.end(staging, Some(Refill { copy, mapping }));
        Ok(())
    }

    /// Leaves `into` as it is if one of `after` fails.
    pub(crate) fn download(
        &self,
        from: BlockRange<'_>,
        into: &mut [u8],
        after: &[Outcome],
    ) -> Result<()> {
        let size = chunk_bytes(self, into.len());
        in_parallel(into.chunks_mut(size).enumerate(), |(n, chunk)| {
            self.download_chunk(from.part(n * size, chunk.len()), chunk, after)
        })
    }

    fn download_chunk(
        &self,
        from: BlockRange<'_>,
        into: &mut [u8],
        after: &[Outcome],
    ) -> Result<()> {
        let start = from.offset & !3;
        let bytes = from.end().next_multiple_of(4) - start;
        let (lease, staging) = self.downloads.lease(self, bytes)?;
        let to = staging.clone();
        self.record(
            Command::Copy {
                from: from.buffer(),
                from_offset: start,
                to,
                to_offset: 0,
                bytes,
            },
            false,
        )?;
        let mark = self.submit()?;
        let mapping = self.context.map(&staging, MapMode::Read, bytes);
        self.wait(mark.as_ref())?;
        self.context.read(&staging, &mapping, bytes, |words| {
            // The wait has settled them.
            if first_failure(after).is_none() {
                into.copy_from_slice(&words[from.offset - start..][..from.bytes]);
            }
        })?;
        lease.end(staging, None);
        Ok(())
    }
}
