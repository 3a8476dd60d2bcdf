//! What several of the iterator methods share.

use super::{intrinsics::*, kinds::Fallible};
use ambidex_macros::library;
use std::iter::Empty;

#[library]
pub(super) fn next_item<I: Iterator>(iterator: &mut I) -> I::Item {
    unskipped(|| step(iterator))
}

/// Drops items from the back until at most `len` are left.
#[library]
pub(super) fn trim<I: Iterator>(iterator: &mut I, len: usize) {
    let extra = remaining(iterator).max(len) - len;
    for _ in 0..leap(iterator, extra, true) {
        step_back(iterator);
    }
}

/// An adaptor that passes each item through `adapt`, which may skip it.
#[library]
pub(super) fn each<I: Iterator, T, Out>(iterator: I, adapt: impl FnMut(I::Item) -> T) -> Out {
    stream(
        (iterator, adapt),
        |(items, adapt)| adapt(step(items)),
        |(items, adapt)| adapt(step_back(items)),
        |(items, _)| remaining(items),
    )
}

/// The same for an adaptor that std's `zip` sees through.
#[library]
pub(super) fn mapped<I: Iterator, T, Out>(iterator: I, adapt: impl FnMut(I::Item) -> T) -> Out {
    with_random_access(each(iterator, adapt), is_random_access(&iterator))
}

/// An adaptor that only goes forward, and whose length is not known.
#[library]
pub(super) fn forward<S, T, Out>(state: S, step: impl Fn(&mut S) -> T) -> Out {
    stream(
        state,
        step,
        |_| unsupported("this iterator cannot be reversed in a kernel; reverse its source instead"),
        |_| unsupported("the length of this iterator is not known in a kernel"),
    )
}

/// The item of `step`, unless it has ever stopped.
#[library]
pub(super) fn fused<T>(done: &mut bool, step: impl FnOnce() -> T) -> T {
    if *done {
        stop()
    }
    step_or(step, || {
        *done = true;
        stop()
    })
}

/// Steps from either end. Here and below, `back` has to be a constant, so that only that direction
/// is lowered.
#[library]
pub(super) fn step_from<I: Iterator>(iterator: &mut I, back: bool) -> I::Item {
    if back {
        step_back(iterator)
    } else {
        step(iterator)
    }
}

/// `next` or `next_back`, without the bound that only the second needs.
#[library]
pub(super) fn next_from<I: Iterator>(iterator: &mut I, back: bool) -> Option<I::Item> {
    if !back {
        return iterator.next();
    }
    let mut reversed: Empty<I::Item> = forward(iterator, |items| step_back(items));
    reversed.next()
}

/// A step of `flatten`. `near` is the inner iterator that is open at this end, and `far` the one at
/// the other.
#[library]
pub(super) fn step_flat<I: Iterator<Item: IntoIterator>>(
    outer: &mut I,
    done: &mut bool,
    near: &mut Option<<I::Item as IntoIterator>::IntoIter>,
    far: &mut Option<<I::Item as IntoIterator>::IntoIter>,
    back: bool,
) -> <I::Item as IntoIterator>::Item {
    if let Some(items) = near
        && let Some(item) = next_from(items, back)
    {
        return item;
    }
    step_or(
        || {
            *near = Some(fused(done, || step_from(outer, back)).into_iter());
            skip()
        },
        || {
            *near = None;
            match far {
                Some(items) => step_from(items, back),
                None => stop(),
            }
        },
    )
}

/// The item that follows `unwanted` others.
#[library]
pub(super) fn step_after<I: Iterator>(iterator: &mut I, unwanted: &mut usize) -> I::Item {
    if *unwanted > 0 {
        *unwanted = leap(iterator, *unwanted, false);
    }
    let item = step(iterator);
    if *unwanted > 0 {
        *unwanted -= 1;
        skip()
    }
    item
}

/// How many items `step_by` gives out of `len`.
#[library]
pub(super) fn strides_in(len: usize, stride: usize) -> usize {
    if len == 0 { 0 } else { (len - 1) / stride + 1 }
}

/// `nth` or `nth_back`, for an indexed iterator.
#[library]
pub(super) fn leap_to<I: Iterator>(iterator: &mut I, count: usize, back: bool) -> Option<I::Item> {
    leap(iterator, count, back);
    next_from(iterator, back)
}

/// `?` follows the value, so this gives a `Result` if `combine` does.
#[library]
pub(super) fn try_fold<I: Iterator, B, R: Fallible>(
    items: &mut I,
    mut total: B,
    mut combine: impl FnMut(B, I::Item) -> R,
) -> Option<B> {
    for item in items {
        total = transmute::<R, Option<B>>(combine(total, item))?;
    }
    if R::IS_OPTION {
        Some(total)
    } else {
        transmute(Ok::<B, ()>(total))
    }
}

/// The best item so far is replaced where `replaces(best, item)`.
#[library]
pub(super) fn best<I: Iterator>(
    iterator: I,
    mut replaces: impl FnMut(&I::Item, &I::Item) -> bool,
) -> Option<I::Item> {
    iterator.reduce(|best, item| if replaces(&best, &item) { item } else { best })
}

/// Iterators ask `Ord`, which a type may implement otherwise than `PartialOrd`.
#[library]
pub(super) fn exceeds<T: Ord>(a: &T, b: &T) -> bool {
    if is_number(*a) {
        *a > *b
    } else {
        Ord::cmp(a, b).is_gt()
    }
}
