//! The `tracing` spans, and what they show of when kernels are compiled.

use crate::{common::*, counting};
use ambidex::{Result, prelude::*};
use std::sync::{Arc, Mutex};
use tracing::{Event, Id, Metadata, span};

/// Runs `work`, and calls `opened` with the name of each span that it opens on this thread.
pub fn on_each_span<T>(
    opened: impl Fn(&'static str) + Send + Sync + 'static,
    work: impl FnOnce() -> T,
) -> T {
    struct Watcher<F>(F);
    impl<F: Fn(&'static str) + 'static> tracing::Subscriber for Watcher<F> {
        fn enabled(&self, _: &Metadata<'_>) -> bool {
            true
        }
        fn new_span(&self, span: &span::Attributes<'_>) -> Id {
            self.0(span.metadata().name());
            Id::from_u64(1)
        }
        fn record(&self, _: &Id, _: &span::Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn event(&self, _: &Event<'_>) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }
    // With a single subscriber, tracing caches the interest of whichever thread meets a span first.
    let _second = tracing::Dispatch::new(Watcher(|_| ()));
    tracing::subscriber::with_default(Watcher(opened), work)
}

/// The names of the spans that `work` opens on this thread.
pub fn spans(work: impl FnOnce() -> Result<()>) -> Result<Vec<&'static str>> {
    let names = Arc::new(Mutex::new(Vec::new()));
    let seen = names.clone();
    on_each_span(move |name| seen.lock().unwrap().push(name), work)?;
    Ok(names.lock().unwrap().clone())
}

pub fn count(spans: &[&str], name: &str) -> usize {
    spans.iter().filter(|&&span| span == name).count()
}

#[test]
fn compiles_transfers_and_launches_are_traced() {
    #[kernel]
    fn traced(_: &Space, x: &mut u32) {
        *x += 1;
    }
    each_compiled(|device| {
        let spans = spans(|| {
            let mut x = device.upload(&[1])?;
            traced::run(device, 1, &mut x)?;
            x.to_vec().map(drop)
        })?;
        assert_eq!(
            ["lower", "transfer", "launch"].map(|name| count(&spans, name)),
            [1, 2, 1],
            "{spans:?}"
        );
        assert!(spans.contains(&"compile"));
        Ok(())
    });
}

#[test]
fn a_prepared_kernel_compiles_nothing_at_any_size() {
    #[kernel]
    fn prepared(_: &Space, x: &mut u32) {
        *x += 1;
    }
    each_gpu(|device| {
        prepared::prepare(device)?;
        for len in [1, 1000, 100_000] {
            // Zeros might be allocated only by the launch.
            let mut x = device.upload(&vec![0; len])?;
            assert_eq!(spans(|| prepared::run(device, len, &mut x))?, ["launch"]);
            assert_same(&x.to_vec()?, &vec![1; len]);
        }
        Ok(())
    });
}

#[test]
fn small_and_large_launches_take_turns_without_compiling_again() {
    #[kernel]
    fn place(space: &Space, x: &mut u32) {
        *x = space.x as u32;
    }
    each_gpu(|device| {
        let round = || {
            [3, 100_000, 7].into_iter().try_for_each(|len| {
                let mut x = device.zeros(len)?;
                place::run(device, len, &mut x)?;
                assert_same(&x.to_vec()?, &counting(len));
                Ok(())
            })
        };
        round()?;
        assert_eq!(count(&spans(round)?, "compile"), 0);
        Ok(())
    });
}
