//! Adaptors on an indexed iterator stay indexed, so a whole chain of them shares one counter.

use super::{intrinsics::*, kinds::Outcome};
use ambidex_macros::library;
use std::{cmp::Ordering, iter::*, mem};

#[library]
fn next_item<I: Iterator>(iterator: &mut I) -> I::Item {
    unskipped(|| step(iterator))
}

/// Drops items from the back until at most `len` are left.
#[library]
fn trim<I: Iterator>(iterator: &mut I, len: usize) {
    for _ in len..remaining(iterator) {
        step_back(iterator);
    }
}

/// An adaptor that passes each item through `adapt`, which may skip it.
#[library]
fn each<I: Iterator, T, Out>(iterator: I, adapt: impl FnMut(I::Item) -> T) -> Out {
    stream(
        (iterator, adapt),
        |(items, adapt)| adapt(step(items)),
        |(items, adapt)| adapt(step_back(items)),
        |(items, _)| remaining(items),
    )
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

/// The item that `next` gives, unless it has ever given none.
#[library]
fn fused<T>(done: &mut bool, next: impl FnOnce() -> Option<T>) -> T {
    if !*done && let Some(item) = next() {
        return item;
    }
    *done = true;
    stop()
}

/// `?` follows the value, so this gives a `Result` if `combine` does.
#[library]
fn try_fold<I: Iterator, B, R: Outcome>(
    items: &mut I,
    mut total: B,
    mut combine: impl FnMut(B, I::Item) -> R,
) -> Option<B> {
    for item in items {
        total = transmute::<R, Option<B>>(combine(total, item))?;
    }
    if R::IS_OPTION { Some(total) } else { transmute(Ok::<B, ()>(total)) }
}

/// The best item so far is replaced where `replaces(best, item)`.
#[library]
fn best<I: Iterator>(iterator: I, mut replaces: impl FnMut(&I::Item, &I::Item) -> bool) -> Option<I::Item> {
    iterator.reduce(|best, item| if replaces(&best, &item) { item } else { best })
}

#[library(Iterator)]
impl<I: Iterator> I {
    fn by_ref(&mut self) -> &mut I {
        self
    }
    fn map<B, F: FnMut(I::Item) -> B>(self, map: F) -> Map<I, F> {
        each(self, map)
    }
    fn inspect<F: FnMut(&I::Item)>(self, mut look: F) -> Inspect<I, F> {
        each(self, move |item| {
            look(&item);
            item
        })
    }
    fn filter<P: FnMut(&I::Item) -> bool>(self, mut keep: P) -> Filter<I, P> {
        each(self, move |item| if keep(&item) { item } else { skip() })
    }
    fn filter_map<B, F: FnMut(I::Item) -> Option<B>>(self, mut map: F) -> FilterMap<I, F> {
        each(self, move |item| match map(item) {
            Some(mapped) => mapped,
            None => skip(),
        })
    }
    fn copied<'a, T: Copy + 'a>(self) -> Copied<I>
    where
        I: Iterator<Item = &'a T>,
    {
        if is_indexed(&self) {
            indexed(remaining(&self), move |index| *item_at(&self, index))
        } else {
            each(self, |item| *item)
        }
    }
    fn cloned<'a, T: Clone + 'a>(self) -> Cloned<I>
    where
        I: Iterator<Item = &'a T>,
    {
        each(self, |item| item.clone())
    }
    fn rev(self) -> Rev<I>
    where
        I: DoubleEndedIterator,
    {
        if is_indexed(&self) {
            let len = remaining(&self);
            indexed(len, move |index| item_at(&self, len - 1 - index))
        } else {
            stream(self, |items| step_back(items), |items| step(items), |items| remaining(items))
        }
    }
    fn enumerate(self) -> Enumerate<I> {
        if is_indexed(&self) {
            return indexed(remaining(&self), move |index| (index, item_at(&self, index)));
        }
        stream(
            (self, 0usize),
            |(items, count)| {
                let item = step(items);
                *count += 1;
                (*count - 1, item)
            },
            |(items, count)| {
                let item = step_back(items);
                (*count + remaining(items), item)
            },
            |(items, _)| remaining(items),
        )
    }
    fn zip<U: IntoIterator>(self, other: U) -> Zip<I, U::IntoIter> {
        let other = other.into_iter();
        if is_indexed(&self) && is_indexed(&other) {
            return indexed(remaining(&self).min(remaining(&other)), move |index| {
                (item_at(&self, index), item_at(&other, index))
            });
        }
        stream(
            (self, other),
            |(a, b)| (step(a), next_item(b)),
            |(a, b)| {
                trim(a, remaining(b));
                trim(b, remaining(a));
                (step_back(a), step_back(b))
            },
            |(a, b)| remaining(a).min(remaining(b)),
        )
    }
    fn take(self, count: usize) -> Take<I> {
        if is_indexed(&self) {
            return indexed(remaining(&self).min(count), move |index| item_at(&self, index));
        }
        stream(
            (self, count),
            |(items, left)| {
                if *left == 0 {
                    stop()
                }
                let item = step(items);
                *left -= 1;
                item
            },
            |(items, left)| {
                trim(items, *left);
                step_back(items)
            },
            |(items, left)| remaining(items).min(*left),
        )
    }
    fn skip(self, count: usize) -> Skip<I> {
        if is_indexed(&self) {
            return indexed(remaining(&self).max(count) - count, move |index| item_at(&self, count + index));
        }
        stream(
            (self, count),
            |(items, left)| {
                let item = step(items);
                if *left > 0 {
                    *left -= 1;
                    skip()
                }
                item
            },
            |(items, left)| if remaining(items) > *left { step_back(items) } else { stop() },
            |(items, left)| remaining(items).max(*left) - *left,
        )
    }
    fn step_by(self, stride: usize) -> StepBy<I> {
        assert!(stride != 0, "assertion failed: step != 0");
        let count = move |len: usize| if len == 0 { 0 } else { (len - 1) / stride + 1 };
        if is_indexed(&self) {
            return indexed(count(remaining(&self)), move |index| item_at(&self, index * stride));
        }
        stream(
            (self, 0usize, stride, count),
            |(items, gap, stride, _)| {
                let item = step(items);
                if *gap > 0 {
                    *gap -= 1;
                    skip()
                }
                *gap = *stride - 1;
                item
            },
            |(items, gap, stride, _)| {
                let len = remaining(items);
                if len <= *gap {
                    stop()
                }
                trim(items, len - (len - *gap - 1) % *stride);
                step_back(items)
            },
            |(items, gap, _, count)| count(remaining(items).max(*gap) - *gap),
        )
    }
    fn chain<U: IntoIterator<Item = I::Item>>(self, other: U) -> Chain<I, U::IntoIter> {
        stream(
            (self, other.into_iter(), false),
            |(a, b, first_is_done)| {
                if !*first_is_done && let Some(item) = a.next() {
                    return item;
                }
                *first_is_done = true;
                step(b)
            },
            |(a, b, _)| match pull_back(b) {
                Some(item) => item,
                None => step_back(a),
            },
            |(a, b, _)| remaining(a) + remaining(b),
        )
    }
    fn take_while<P: FnMut(&I::Item) -> bool>(self, mut keep: P) -> TakeWhile<I, P> {
        forward((self, keep, false), |(items, keep, done)| {
            if *done {
                stop()
            }
            let item = step(items);
            if !keep(&item) {
                *done = true;
                stop()
            }
            item
        })
    }
    fn skip_while<P: FnMut(&I::Item) -> bool>(self, skips: P) -> SkipWhile<I, P> {
        forward((self, skips, false), |(items, skips, started)| {
            let item = step(items);
            if !*started && skips(&item) {
                skip()
            }
            *started = true;
            item
        })
    }
    fn map_while<B, P: FnMut(I::Item) -> Option<B>>(self, mut map: P) -> MapWhile<I, P> {
        each(self, move |item| match map(item) {
            Some(mapped) => mapped,
            None => stop(),
        })
    }
    fn scan<S, B, F: FnMut(&mut S, I::Item) -> Option<B>>(self, mut state: S, mut map: F) -> Scan<I, S, F> {
        transmute(self.map_while(move |item| map(&mut state, item)))
    }
    fn cycle(self) -> Cycle<I>
    where
        I: Clone,
    {
        forward((self, self), |(first, items)| {
            if let Some(item) = items.next() {
                return item;
            }
            *items = *first;
            next_item(items)
        })
    }
    fn fuse(self) -> Fuse<I> {
        stream(
            (self, false),
            |(items, done)| fused(done, || items.next()),
            |(items, done)| fused(done, || pull_back(items)),
            |(items, _)| remaining(items),
        )
    }
    fn peekable(self) -> Peekable<I> {
        forward((self, None::<Option<I::Item>>), |(items, peeked)| match peeked.take() {
            Some(Some(item)) => item,
            Some(None) => stop(),
            None => step(items),
        })
    }
    fn flat_map<U: IntoIterator, F: FnMut(I::Item) -> U>(self, map: F) -> FlatMap<I, U, F> {
        transmute(self.map(map).flatten())
    }
    fn flatten(self) -> Flatten<I>
    where
        I::Item: IntoIterator,
    {
        forward((self, None::<<I::Item as IntoIterator>::IntoIter>), |(outer, inner)| {
            if let Some(items) = inner
                && let Some(item) = items.next()
            {
                return item;
            }
            *inner = Some(step(outer).into_iter());
            skip()
        })
    }

    fn for_each<F: FnMut(I::Item)>(self, mut visit: F) {
        for item in self {
            visit(item);
        }
    }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, mut total: B, mut combine: F) -> B {
        for item in self {
            total = combine(total, item);
        }
        total
    }
    fn try_fold<B, F: FnMut(B, I::Item) -> R, R: Outcome<Value = B>>(&mut self, total: B, combine: F) -> R {
        transmute(try_fold(self, total, combine))
    }
    fn try_for_each<F: FnMut(I::Item) -> R, R: Outcome<Value = ()>>(&mut self, mut visit: F) -> R {
        self.try_fold((), |(), item| visit(item))
    }
    fn reduce<F: FnMut(I::Item, I::Item) -> I::Item>(mut self, combine: F) -> Option<I::Item> {
        let first = self.next()?;
        Some(self.fold(first, combine))
    }
    fn sum<S: Sum<I::Item>>(self) -> S {
        Sum::sum(self)
    }
    fn product<P: Product<I::Item>>(self) -> P {
        Product::product(self)
    }
    fn count(self) -> usize {
        if is_indexed(&self) { remaining(&self) } else { self.fold(0, |count, _| count + 1) }
    }
    fn last(self) -> Option<I::Item> {
        self.fold(None, |_, item| Some(item))
    }
    fn nth(&mut self, mut index: usize) -> Option<I::Item> {
        self.find(|_| {
            index = wrapping_sub(index, 1);
            index == usize::MAX
        })
    }
    fn find<P: FnMut(&I::Item) -> bool>(&mut self, mut test: P) -> Option<I::Item> {
        self.find_map(|item| test(&item).then_some(item))
    }
    fn find_map<B, F: FnMut(I::Item) -> Option<B>>(&mut self, mut map: F) -> Option<B> {
        for item in self {
            if let Some(found) = map(item) {
                return Some(found);
            }
        }
        None
    }
    fn position<P: FnMut(I::Item) -> bool>(&mut self, mut test: P) -> Option<usize> {
        let mut index = 0;
        for item in self {
            if test(item) {
                return Some(index);
            }
            index += 1;
        }
        None
    }
    fn rposition<P: FnMut(I::Item) -> bool>(&mut self, test: P) -> Option<usize>
    where
        I: ExactSizeIterator + DoubleEndedIterator,
    {
        self.by_ref().rev().position(test).map(|_| remaining(self))
    }
    fn any<F: FnMut(I::Item) -> bool>(&mut self, mut test: F) -> bool {
        for item in self {
            if test(item) {
                return true;
            }
        }
        false
    }
    fn all<F: FnMut(I::Item) -> bool>(&mut self, mut test: F) -> bool {
        !self.any(|item| !test(item))
    }
    fn eq<U: IntoIterator>(self, other: U) -> bool
    where
        I::Item: PartialEq<U::Item>,
    {
        let mut other = other.into_iter();
        for item in self {
            if !other.next().is_some_and(|theirs| item == theirs) {
                return false;
            }
        }
        other.next().is_none()
    }
    fn ne<U: IntoIterator>(self, other: U) -> bool
    where
        I::Item: PartialEq<U::Item>,
    {
        !Iterator::eq(self, other)
    }
    fn is_sorted(mut self) -> bool
    where
        I::Item: PartialOrd,
    {
        let Some(mut last) = self.next() else { return true };
        self.all(|item| mem::replace(&mut last, item) <= last)
    }
    fn min(self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        self.reduce(|a, b| Ord::min(a, b))
    }
    fn max(self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        self.reduce(|a, b| Ord::max(a, b))
    }
    fn min_by<F: FnMut(&I::Item, &I::Item) -> Ordering>(self, mut order: F) -> Option<I::Item> {
        best(self, |best, item| order(best, item).is_gt())
    }
    fn max_by<F: FnMut(&I::Item, &I::Item) -> Ordering>(self, mut order: F) -> Option<I::Item> {
        best(self, |best, item| order(best, item).is_le())
    }
    fn min_by_key<K: Ord, F: FnMut(&I::Item) -> K>(self, mut key: F) -> Option<I::Item> {
        best(self.map(|item| (key(&item), item)), |best, item| item.0 < best.0).map(|best| best.1)
    }
    fn max_by_key<K: Ord, F: FnMut(&I::Item) -> K>(self, mut key: F) -> Option<I::Item> {
        best(self.map(|item| (key(&item), item)), |best, item| item.0 >= best.0).map(|best| best.1)
    }
}

#[library(Peekable)]
impl<I: Iterator> Peekable<I> {
    fn peek(&mut self) -> Option<&I::Item> {
        let (items, peeked): &mut (I, Option<Option<I::Item>>) = transmute(field_at::<_, ()>(self, 0));
        peeked.get_or_insert_with(|| items.next()).as_ref()
    }
    fn next_if<F: FnOnce(&I::Item) -> bool>(&mut self, test: F) -> Option<I::Item> {
        if self.peek().is_some_and(test) { self.next() } else { None }
    }
}

/// `next_back`, without the bound that only reversing a chain needs.
#[library]
fn pull_back<I: Iterator>(iterator: &mut I) -> Option<I::Item> {
    let mut reversed: Empty<I::Item> = forward(iterator, |items| step_back(items));
    reversed.next()
}

#[library(DoubleEndedIterator)]
impl<I: DoubleEndedIterator> I {
    fn nth_back(&mut self, index: usize) -> Option<I::Item> {
        self.rev().nth(index)
    }
    fn rfind<P: FnMut(&I::Item) -> bool>(&mut self, test: P) -> Option<I::Item> {
        self.rev().find(test)
    }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, total: B, combine: F) -> B {
        self.rev().fold(total, combine)
    }
}

#[library(ExactSizeIterator)]
impl<I: ExactSizeIterator> I {
    fn len(&self) -> usize {
        remaining(self)
    }
}
