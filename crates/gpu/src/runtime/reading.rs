//! Reads that do not block. The GPU takes a snapshot, and a thread of the device fetches it.

use super::{Contents, Gpu, Segments};
use ambidex_core::{Result, backend::Region, contain, error};
use parking_lot::Mutex;
use std::{
    pin::Pin,
    sync::{Arc, mpsc},
    task::{Context, Poll, Waker},
};

/// The bytes of a region, once they have arrived. It needs nothing of its executor.
pub struct Reading(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    result: Option<Result<Vec<u8>>>,
    waker: Option<Waker>,
}

impl Future for Reading {
    type Output = Result<Vec<u8>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut state = self.0.lock();
        state.waker = Some(context.waker().clone());
        state.result.take().map_or(Poll::Pending, Poll::Ready)
    }
}

struct Job {
    gpu: Arc<Gpu>,
    snapshot: Segments,
    bytes: usize,
    state: Arc<Mutex<State>>,
}

/// The thread starts with the first read, and ends with the device.
#[derive(Default)]
pub(super) struct Reader(Mutex<Option<mpsc::Sender<Job>>>);

impl Job {
    fn run(self) {
        if Arc::strong_count(&self.state) == 1 {
            return;
        }
        let mut bytes = Vec::new();
        let reserved = bytes.try_reserve_exact(self.bytes);
        let result = reserved
            .map_err(|_| {
                error!(
                    OutOfMemory,
                    "cannot allocate {} bytes of host memory", self.bytes
                )
            })
            .and_then(|()| {
                bytes.resize(self.bytes, 0);
                contain(|| {
                    self.gpu
                        .read_stretch(self.snapshot.whole(), &mut bytes, &[])
                })
                .map(|()| bytes)
            });
        let mut state = self.state.lock();
        state.result = Some(result);
        let waker = state.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Gpu {
    /// Reads the region as it is after the work queued so far. That work's outcomes are settled
    /// when this resolves.
    pub fn read_async(&self, from: Region<'_>) -> Result<Reading> {
        let from = self.stretch(from)?;
        let snapshot = self.segments(from.bytes, Contents::Any)?;
        self.copy_stretch(from, snapshot.whole())?;

        let mut reader = self.reader.0.lock();
        if reader.is_none() {
            let (sender, jobs) = mpsc::channel();
            let thread = std::thread::Builder::new().name("ambidex-read".into());
            thread
                .spawn(move || jobs.into_iter().for_each(Job::run))
                .map_err(|cause| error!(Device, "cannot start a thread: {cause}"))?;
            *reader = Some(sender);
        }
        let state = Arc::default();
        let job = Job {
            gpu: self.share(),
            snapshot,
            bytes: from.bytes,
            state: Arc::clone(&state),
        };
        let sent = reader
            .as_ref()
            .is_some_and(|reader| reader.send(job).is_ok());
        if sent {
            Ok(Reading(state))
        } else {
            Err(error!(Device, "the GPU's reading thread has ended"))
        }
    }
}
