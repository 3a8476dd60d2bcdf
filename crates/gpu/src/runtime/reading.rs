//! Reads that do not block. The GPU takes a snapshot, and a thread of the device fetches it.

use super::{Contents, Gpu, Segments};
use ambidex_core::{Error, Result, backend::Region, contain, error};
use parking_lot::Mutex;
use std::sync::{Arc, mpsc};

struct ReadJob {
    gpu: Arc<Gpu>,
    snapshot: Segments,
    reply: oneshot::Sender<Result<Vec<u8>>>,
}

/// The thread starts with the first read, and ends with the device.
#[derive(Default)]
pub(super) struct ReadThread(Mutex<Option<mpsc::Sender<ReadJob>>>);

fn thread_ended() -> Error {
    error!(Device, "the GPU's reading thread has ended")
}

impl ReadThread {
    fn send(&self, job: ReadJob) -> Result<()> {
        let mut jobs = self.0.lock();
        let jobs = match &mut *jobs {
            Some(jobs) => jobs,
            none => none.insert(Self::start()?),
        };
        jobs.send(job).map_err(|_| thread_ended())
    }

    fn start() -> Result<mpsc::Sender<ReadJob>> {
        let (sender, jobs) = mpsc::channel();
        std::thread::Builder::new()
            .name("ambidex-read".into())
            .spawn(move || jobs.into_iter().for_each(ReadJob::run))
            .map_err(|cause| error!(Device, "cannot start a thread: {cause}"))?;
        Ok(sender)
    }
}

impl ReadJob {
    fn run(self) {
        // Nobody wants the bytes once the future is dropped.
        if !self.reply.is_closed() {
            let bytes = contain(|| self.fetch());
            _ = self.reply.send(bytes);
        }
    }

    fn fetch(&self) -> Result<Vec<u8>> {
        let from = self.snapshot.whole();
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(from.bytes).map_err(|_| {
            error!(
                OutOfMemory,
                "cannot allocate {} bytes of host memory", from.bytes
            )
        })?;
        bytes.resize(from.bytes, 0);
        self.gpu.read_stretch(from, &mut bytes, &[])?;
        Ok(bytes)
    }
}

impl Gpu {
    /// Reads the region as it is after the work queued so far. That work's outcomes are settled
    /// when the future resolves, which needs nothing of its executor.
    pub fn read_async(
        &self,
        from: Region<'_>,
    ) -> Result<impl Future<Output = Result<Vec<u8>>> + Send + use<>> {
        // Later launches may change the region before the thread gets to it.
        let from = self.stretch(from)?;
        let snapshot = self.segments(from.bytes, Contents::Any)?;
        self.copy_stretch(from, snapshot.whole())?;

        let (reply, bytes) = oneshot::channel();
        let gpu = self.share();
        self.reader.send(ReadJob {
            gpu,
            snapshot,
            reply,
        })?;
        Ok(async move { bytes.await.map_err(|_| thread_ended())? })
    }
}
