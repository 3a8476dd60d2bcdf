//! Adaptors on an indexed iterator stay indexed, so a whole chain of them shares one counter.

use super::{intrinsics::*, kinds::Fallible, stepping::*};
use ambidex_macros::library;
use std::{cmp::Ordering, iter::*, mem};

#[library(Iterator)]
impl<I: Iterator> I {
    fn by_ref(&mut self) -> &mut I {
        self
    }
    fn map<B, F: FnMut(I::Item) -> B>(self, map: F) -> Map<I, F> {
        mapped(self, map)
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
        let copies = if is_indexed(&self) {
            indexed(offsets(&self), move |index| *item_at(&self, index))
        } else {
            with_leap(
                each(self, |item| *item),
                |(items, _): &mut (I, ()), count, back| leap(items, count, back),
            )
        };
        with_random_access(copies, is_random_access(&self))
    }
    fn cloned<'a, T: Clone + 'a>(self) -> Cloned<I>
    where
        I: Iterator<Item = &'a T>,
    {
        mapped(self, |item| item.clone())
    }
    fn rev(self) -> Rev<I>
    where
        I: DoubleEndedIterator,
    {
        if is_indexed(&self) && !is_endless(&self) {
            let last = last_offset(&self);
            return indexed(offsets(&self), move |index| item_at(&self, last - index));
        }
        let reversed = stream(
            self,
            |items| step_back(items),
            |items| step(items),
            |items| remaining(items),
        );
        with_leap(reversed, |items: &mut I, count, back| {
            leap(items, count, !back)
        })
    }
    fn enumerate(self) -> Enumerate<I> {
        let numbered = if is_indexed(&self) {
            indexed(offsets(&self), move |index| (index, item_at(&self, index)))
        } else {
            let steps = stream(
                (self, 0usize),
                |(items, passed)| {
                    let item = step(items);
                    *passed += 1;
                    (*passed - 1, item)
                },
                |(items, passed)| {
                    let item = step_back(items);
                    (*passed + remaining(items), item)
                },
                |(items, _)| remaining(items),
            );
            with_leap(steps, |(items, passed): &mut (I, usize), count, back| {
                let rest = leap(items, count, back);
                if !back {
                    *passed += count - rest;
                }
                rest
            })
        };
        with_random_access(numbered, is_random_access(&self))
    }
    fn zip<U: IntoIterator>(self, other: U) -> Zip<I, U::IntoIter> {
        let other = other.into_iter();
        let by_index = is_random_access(&self) & is_random_access(&other);
        let pairs = if is_indexed(&self)
            && is_indexed(&other)
            && (is_countable(&self) || is_countable(&other))
        {
            let len = remaining(&self).min(remaining(&other));
            indexed(0..len, move |index| {
                (item_at(&self, index), item_at(&other, index))
            })
        } else {
            stream(
                (self, other),
                |(a, b)| {
                    if is_random_access(a) && is_random_access(b) && !is_indexed(a) {
                        // Stepping `b` first has no effects, and tells as much as its length.
                        if is_indexed(b) {
                            let second = step(b);
                            return (next_item(a), second);
                        }
                        if remaining(b) == 0 {
                            stop()
                        }
                    }
                    (step(a), next_item(b))
                },
                |(a, b)| {
                    if is_random_access(a)
                        && is_random_access(b)
                        && remaining(a).min(remaining(b)) == 0
                    {
                        stop()
                    }
                    trim(a, remaining(b));
                    trim(b, remaining(a));
                    (step_back(a), step_back(b))
                },
                |(a, b)| remaining(a).min(remaining(b)),
            )
        };
        with_random_access(pairs, by_index)
    }
    fn take(self, most: usize) -> Take<I> {
        if is_indexed(&self) {
            return indexed(0..remaining(&self).min(most), move |index| {
                item_at(&self, index)
            });
        }
        let steps = stream(
            (self, most),
            |(items, left)| {
                if *left == 0 {
                    stop()
                }
                let item = step(items);
                *left -= 1;
                item
            },
            |(items, left)| {
                if *left == 0 {
                    stop()
                }
                trim(items, *left);
                *left -= 1;
                step_back(items)
            },
            |(items, left)| remaining(items).min(*left),
        );
        with_leap(steps, |(items, left): &mut (I, usize), count, back| {
            if *left == 0 {
                return count;
            }
            if back {
                trim(items, *left);
            }
            let asked = count.min(*left);
            let dropped = asked - leap(items, asked, back);
            *left -= dropped;
            count - dropped
        })
    }
    fn skip(self, first: usize) -> Skip<I> {
        let rest = if is_indexed(&self) {
            let item = move |index: usize| item_at(&self, wrapping_add(first, index));
            if is_countable(&self) {
                indexed(0..remaining(&self).max(first) - first, item)
            } else if is_endless(&self) {
                indexed(0usize.., item)
            } else {
                let last = last_offset(&self);
                indexed(
                    offsets_through(
                        last.max(first) - first,
                        (remaining(&self) == 0) | (last < first),
                    ),
                    item,
                )
            }
        } else {
            let steps = stream(
                (self, first),
                |(items, unwanted)| step_after(items, unwanted),
                |(items, unwanted)| {
                    if remaining(items) > *unwanted {
                        step_back(items)
                    } else {
                        stop()
                    }
                },
                |(items, unwanted)| remaining(items).max(*unwanted) - *unwanted,
            );
            with_leap(steps, |(items, unwanted): &mut (I, usize), count, back| {
                let asked = match back {
                    true => count.min(remaining(items).max(*unwanted) - *unwanted),
                    false => count.saturating_add(*unwanted),
                };
                let dropped = asked - leap(items, asked, back);
                let skipped = if back { 0 } else { dropped.min(*unwanted) };
                *unwanted -= skipped;
                count - (dropped - skipped)
            })
        };
        with_random_access(rest, is_random_access(&self))
    }
    fn step_by(self, stride: usize) -> StepBy<I> {
        assert!(stride != 0, "assertion failed: step != 0");
        if is_indexed(&self) {
            let item = move |index: usize| item_at(&self, wrapping_mul(index, stride));
            return if is_countable(&self) {
                indexed(0..strides_in(remaining(&self), stride), item)
            } else if is_endless(&self) {
                indexed(0usize.., item)
            } else {
                indexed(
                    offsets_through(last_offset(&self) / stride, remaining(&self) == 0),
                    item,
                )
            };
        }
        stream(
            (self, 0usize, stride),
            |(items, gap, stride)| {
                let item = step_after(items, gap);
                *gap = *stride - 1;
                item
            },
            |(items, gap, stride)| {
                let len = remaining(items);
                trim(
                    items,
                    if len <= *gap {
                        0
                    } else {
                        len - (len - *gap - 1) % *stride
                    },
                );
                step_back(items)
            },
            |(items, gap, stride)| strides_in(remaining(items).max(*gap) - *gap, *stride),
        )
    }
    fn chain<U: IntoIterator<Item = I::Item>>(self, other: U) -> Chain<I, U::IntoIter> {
        let steps = stream(
            (self, other.into_iter(), false, false),
            |(a, b, a_is_done, b_is_done)| {
                if !*a_is_done && let Some(item) = a.next() {
                    return item;
                }
                *a_is_done = true;
                if *b_is_done { stop() } else { step(b) }
            },
            |(a, b, a_is_done, b_is_done)| {
                if !*b_is_done && let Some(item) = next_from(b, true) {
                    return item;
                }
                *b_is_done = true;
                if *a_is_done { stop() } else { step_back(a) }
            },
            |(a, b, ..)| remaining(a) + remaining(b),
        );
        with_leap(
            steps,
            |(a, b, a_is_done, b_is_done): &mut (I, U::IntoIter, bool, bool), count, back| {
                let in_first = if back { *b_is_done } else { !*a_is_done };
                if in_first {
                    leap(a, count, back)
                } else {
                    leap(b, count, back)
                }
            },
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
    fn scan<S, B, F: FnMut(&mut S, I::Item) -> Option<B>>(
        self,
        mut state: S,
        mut map: F,
    ) -> Scan<I, S, F> {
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
        if is_indexed(&self) {
            let same = indexed(offsets(&self), move |index| item_at(&self, index));
            return with_random_access(same, is_random_access(&self));
        }
        let steps = stream(
            (self, false),
            |(items, done)| fused(done, || step(items)),
            |(items, done)| fused(done, || step_back(items)),
            |(items, _)| remaining(items),
        );
        let steps = with_leap(steps, |(items, done): &mut (I, bool), count, back| {
            if *done {
                count
            } else {
                leap(items, count, back)
            }
        });
        with_random_access(steps, is_random_access(&self))
    }
    fn peekable(self) -> Peekable<I> {
        let steps = stream(
            (self, None::<Option<I::Item>>),
            |(items, peeked)| match peeked.take() {
                Some(Some(item)) => item,
                Some(None) => stop(),
                None => step(items),
            },
            |(items, peeked)| match peeked {
                Some(None) => stop(),
                _ => step_or(
                    || step_back(items),
                    || {
                        peeked
                            .as_mut()
                            .and_then(|item| item.take())
                            .unwrap_or_else(|| stop())
                    },
                ),
            },
            |(items, peeked)| match peeked {
                Some(Some(_)) => remaining(items) + 1,
                Some(None) => 0,
                None => remaining(items),
            },
        );
        with_leap(
            steps,
            |(items, peeked): &mut (I, Option<Option<I::Item>>), count, back| match peeked {
                Some(item) if !back || item.is_none() => count,
                _ => leap(items, count, back),
            },
        )
    }
    fn flat_map<U: IntoIterator, F: FnMut(I::Item) -> U>(self, map: F) -> FlatMap<I, U, F> {
        transmute(self.map(map).flatten())
    }
    fn flatten(self) -> Flatten<I>
    where
        I::Item: IntoIterator,
    {
        stream(
            (self, false, None, None),
            |(outer, done, front, back)| step_flat(outer, done, front, back, false),
            |(outer, done, front, back)| step_flat(outer, done, back, front, true),
            |_| unsupported("the length of this iterator is not known in a kernel"),
        )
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
    fn try_fold<B, F: FnMut(B, I::Item) -> R, R: Fallible<Value = B>>(
        &mut self,
        total: B,
        combine: F,
    ) -> R {
        transmute(try_fold(self, total, combine))
    }
    fn try_for_each<F: FnMut(I::Item) -> R, R: Fallible<Value = ()>>(&mut self, mut visit: F) -> R {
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
        assert!(!is_endless(&self), "iterator is infinite");
        if !is_indexed(&self) {
            return self.fold(0, |count, _| count + 1);
        }
        let count = remaining(&self);
        assert!(
            is_countable(&self) || count == 0 || last_offset(&self) < count,
            "count overflowed usize"
        );
        count
    }
    fn last(mut self) -> Option<I::Item> {
        assert!(!is_endless(&self), "iterator is infinite");
        if is_indexed(&self) {
            next_from(&mut self, true)
        } else {
            self.fold(None, |_, item| Some(item))
        }
    }
    fn nth(&mut self, index: usize) -> Option<I::Item> {
        if is_indexed(self) {
            leap_to(self, index, false)
        } else {
            self.skip(index).next()
        }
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
        if is_range(&self) {
            return true;
        }
        let Some(mut last) = self.next() else {
            return true;
        };
        self.all(|item| mem::replace(&mut last, item) <= last)
    }
    fn min(mut self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        if is_range(&self) && !is_endless(&self) {
            return self.next();
        }
        self.reduce(|a, b| {
            if is_number(a) {
                int_min(a, b)
            } else if exceeds(&a, &b) {
                b
            } else {
                a
            }
        })
    }
    fn max(self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        if is_range(&self) {
            return self.last();
        }
        self.reduce(|a, b| {
            if is_number(a) {
                int_max(a, b)
            } else if exceeds(&a, &b) {
                a
            } else {
                b
            }
        })
    }
    fn min_by<F: FnMut(&I::Item, &I::Item) -> Ordering>(self, mut order: F) -> Option<I::Item> {
        best(self, |best, item| order(best, item).is_gt())
    }
    fn max_by<F: FnMut(&I::Item, &I::Item) -> Ordering>(self, mut order: F) -> Option<I::Item> {
        best(self, |best, item| order(best, item).is_le())
    }
    fn min_by_key<K: Ord, F: FnMut(&I::Item) -> K>(self, mut key: F) -> Option<I::Item> {
        best(self.map(|item| (key(&item), item)), |best, item| {
            exceeds(&best.0, &item.0)
        })
        .map(|best| best.1)
    }
    fn max_by_key<K: Ord, F: FnMut(&I::Item) -> K>(self, mut key: F) -> Option<I::Item> {
        best(self.map(|item| (key(&item), item)), |best, item| {
            !exceeds(&best.0, &item.0)
        })
        .map(|best| best.1)
    }
}

#[library(Peekable)]
impl<I: Iterator> Peekable<I> {
    fn peek(&mut self) -> Option<&I::Item> {
        let (items, peeked): &mut (I, Option<Option<I::Item>>) =
            transmute(field_at::<_, ()>(self, 0));
        peeked.get_or_insert_with(|| items.next()).as_ref()
    }
    fn next_if<F: FnOnce(&I::Item) -> bool>(&mut self, test: F) -> Option<I::Item> {
        if self.peek().is_some_and(test) {
            self.next()
        } else {
            None
        }
    }
}

#[library(DoubleEndedIterator)]
impl<I: DoubleEndedIterator> I {
    fn nth_back(&mut self, index: usize) -> Option<I::Item> {
        if is_indexed(self) {
            leap_to(self, index, true)
        } else {
            self.rev().nth(index)
        }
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
