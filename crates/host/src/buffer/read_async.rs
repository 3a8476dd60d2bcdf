//! Reads that a caller awaits, so that its thread goes on meanwhile.

use super::View;
use crate::{Result, Storable};

/// Queues a read, and gives the future that ends it.
#[cfg(feature = "gpu")]
pub fn start<T: Storable>(
    view: View<'_, T>,
) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
    use crate::memory::Outcomes;
    use ambidex_core::{
        backend::Binding,
        contain,
        ledger::{self, Thread},
    };

    enum Started<T, R> {
        Done(Vec<T>),
        Reading(R, Outcomes),
    }

    let started =
        view.range
            .acquire(false)
            .and_then(|binding| match (binding, view.device().as_gpu()) {
                (Binding::Device(region), Some(gpu)) if region.bytes > 0 => {
                    let mut unsettled = Outcomes::new();
                    view.range.report_poison(&mut unsettled)?;
                    Ok(Started::Reading(
                        contain(|| gpu.read_async(region))?,
                        unsettled,
                    ))
                }
                _ => view.to_vec().map(Started::Done),
            });
    let len = view.len();
    let reader = Thread::current();
    async move {
        match started? {
            Started::Done(elements) => Ok(elements),
            Started::Reading(reading, earlier) => {
                let read = reading.await;
                let health: Result<()> = earlier
                    .iter()
                    .filter_map(|outcome| outcome.result.get().cloned())
                    .collect();
                // An executor may finish the read on another thread than the one that asked for it.
                let tell_both = |error: &_| {
                    [reader, Thread::current()].map(|thread| ledger::tell(thread, error))
                };
                let bytes = health.and(read).inspect_err(|error| _ = tell_both(error))?;
                super::raw::new_vec(len, |into| {
                    into.copy_from_slice(&bytes);
                    Ok(())
                })
            }
        }
    }
}

/// Host memory is never waited for.
#[cfg(not(feature = "gpu"))]
pub fn start<T: Storable>(
    view: View<'_, T>,
) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
    std::future::ready(view.to_vec())
}
