use super::View;
use crate::{Element, Result};

/// Queues a read, and gives the future that ends it.
#[cfg(feature = "gpu")]
pub fn start<T: Element>(view: View<'_, T>) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
    use super::Outcomes;
    use ambidex_core::backend::Binding;

    enum Started<T, R> {
        Done(Vec<T>),
        Reading(R, Outcomes),
    }

    let started = view.span.acquire(false).and_then(|binding| match (binding, view.device().as_gpu()) {
        (Binding::Device(region), Some(gpu)) if region.bytes > 0 => {
            let mut unsettled = Outcomes::new();
            view.span.storage.health(&mut unsettled)?;
            Ok(Started::Reading(gpu.read_async(region)?, unsettled))
        }
        _ => view.to_vec().map(Started::Done),
    });
    async move {
        match started? {
            Started::Done(elements) => Ok(elements),
            Started::Reading(reading, earlier) => {
                let bytes = reading.await?;
                earlier.iter().filter_map(|outcome| outcome.result.get().cloned()).collect::<Result<()>>()?;
                Ok(bytemuck::pod_collect_to_vec(&bytes))
            }
        }
    }
}

/// Host memory is never waited for.
#[cfg(not(feature = "gpu"))]
pub fn start<T: Element>(view: View<'_, T>) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
    std::future::ready(view.to_vec())
}
