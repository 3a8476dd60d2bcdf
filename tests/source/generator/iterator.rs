//! Chains of sources, adaptors and consumers. They pass rustc's bounds, and end soon both in Rust
//! and in a kernel.
//!
//! std may skip the effects of an item that nobody gets, so only `inspect` has effects here: it
//! stops those short cuts.

use crate::program::{Overflow, Program};
use crate::types::{Integer, Type};

/// The text of an iterator, and what may follow it.
#[derive(Clone)]
pub struct Items {
    pub text: String,
    /// The type of the items, unless they are or hold references.
    item: Option<Type>,
    double_ended: bool,
    exact_size: bool,
    /// Whether it gives only `None` after its first.
    fused: bool,
    /// Whether anything can tell how far it has been stepped. It then cannot be cloned.
    watched: bool,
}

impl Items {
    /// An iterator that can do everything.
    fn new(text: String, item: Option<Type>) -> Self {
        Self {
            text,
            item,
            double_ended: true,
            exact_size: true,
            fused: true,
            watched: false,
        }
    }

    fn then(mut self, adaptor: &str) -> Self {
        self.text += adaptor;
        self
    }

    fn of(self, item: Option<Type>) -> Self {
        Self { item, ..self }
    }

    fn inexact(self) -> Self {
        Self {
            exact_size: false,
            ..self
        }
    }

    fn forward(self) -> Self {
        Self {
            double_ended: false,
            ..self.inexact()
        }
    }

    fn unfused(self) -> Self {
        Self {
            fused: false,
            ..self.forward()
        }
    }

    /// What comes after the first `None` is not specified.
    pub fn fuse(self) -> Self {
        if self.fused {
            self
        } else {
            Self {
                fused: true,
                ..self.then(".fuse()")
            }
        }
    }

    /// Keeps std from passing a short cut on to it.
    fn shielded(self) -> Self {
        self.then(".inspect(|_| {})")
    }

    /// The same iterator, once it is in a variable.
    pub fn borrowed_from(&self, variable: &str) -> Self {
        Self {
            text: format!("{variable}.by_ref()"),
            watched: true,
            ..self.clone()
        }
        .shielded()
    }

    /// The same iterator, in a variable that a call may use directly.
    pub fn named(&self, variable: &str) -> Self {
        Self {
            text: variable.into(),
            ..self.clone()
        }
    }
}

impl Program {
    /// A source and some adaptors. Those of the outermost chain may change the variable `seen`.
    pub fn items(&mut self, depth: u32, may_watch: bool) -> Items {
        let mut items = self.source();
        for _ in 0..self.rng.u32(..=depth + 1) {
            items = self.adapt(items, depth.saturating_sub(1), may_watch);
        }
        items
    }

    /// An iterator that is made from a new word, which `declare` gives a value.
    pub fn items_from(&mut self, depth: u32, declare: &str) -> Items {
        self.scoped(|this| {
            let word = this.bind_word();
            let items = if this.one_in(2) {
                this.owned_array()
            } else {
                this.source()
            };
            let items = if depth > 0 && this.one_in(2) {
                this.adapt(items, depth - 1, false)
            } else {
                items
            };
            Items {
                text: format!("{{ let {word} = {declare}; {} }}", items.text),
                ..items
            }
        })
    }

    fn source(&mut self) -> Items {
        let ty = self.item_type();
        let simple = |this: &mut Self, template: &str| {
            Items::new(this.fill(template, &ty), Some(ty.clone()))
        };
        match self.rng.u8(..20) {
            0..3 => self.short_range(),
            3..7 => self.long_range(),
            7..10 => self.owned_array(),
            10..13 => self.slice_source(),
            13 => {
                let template = self.pick(&[
                    "$option.into_iter()",
                    "$result.into_iter()",
                    "std::iter::once($value)",
                ]);
                simple(self, template)
            }
            14 => {
                let templates = [
                    "std::iter::repeat_n($value, $count)",
                    "std::iter::repeat($value).take($count)",
                ];
                let template = self.pick(&templates);
                simple(self, template)
            }
            15 => simple(self, "std::iter::successors($option, $try_map).take(5)").forward(),
            16 => {
                let state = "let mut state = $word;";
                let next = "state = mix(state, 1); make::<$T>(state)";
                simple(
                    self,
                    &format!(
                        "{{ {state} std::iter::repeat_with(move || {{ {next} }}) }}.take($count)"
                    ),
                )
                .forward()
            }
            17 => {
                let next = "state /= 3; (state > 0).then(|| make::<$T>(state))";
                simple(
                    self,
                    &format!(
                        "{{ let mut state = $word % 99; std::iter::from_fn(move || {{ {next} }}) \
                         }}"
                    ),
                )
                .forward()
            }
            18 => {
                // Adaptors find a generic type's `next` only where a kernel also calls it by name.
                let shelf = "let mut shelf = Shelf::new(make::<[$T; 5]>($word));";
                simple(
                    self,
                    &format!("({{ {shelf} shelf.next(); shelf.next_back(); shelf }})"),
                )
                .inexact()
            }
            _ => self.endless_range(),
        }
    }

    fn owned_array(&mut self) -> Items {
        let ty = self.item_type();
        let template = match self.rng.u8(..8) {
            0 => "[$value; 3].into_iter()",
            1 if ty.is_scalar() => "make::<[$T; 66]>($word).into_iter().skip(61)",
            2 | 3 => "make::<[$T; 5]>($word).into_iter()",
            _ => "[$value, $value].into_iter()",
        };
        Items::new(self.fill(template, &ty), Some(ty))
    }

    /// Items that are borrowed from `row`, a const or a promoted array.
    fn slice_source(&mut self) -> Items {
        let (slice, ty) = match self.rng.u8(..5) {
            0 => ("PRIMES[$count..]", Type::Integer(Integer::U32)),
            1 => (
                "[Some(1u32), None, Some(3)]",
                Type::Option(Type::Integer(Integer::U32).into()),
            ),
            2 => ("row[$count..]", self.row_type.clone()),
            _ => ("row", self.row_type.clone()),
        };
        let pieces = self.pick(&["chunks", "chunks_exact", "windows"]);
        let mut start =
            |methods: &str| Items::new(self.fill(&format!("{slice}.{methods}"), &ty), None);
        let choices = [
            start("iter()"),
            start("iter().copied()").of(Some(ty.clone())),
            start("iter().cloned()").of(Some(ty.clone())),
            start("get($count).into_iter()"),
            start(&format!("{pieces}($step)")),
            start(&format!("{pieces}($step).flatten()")).inexact(),
            start("iter().step_by($step).chain(&[]).copied()")
                .of(Some(ty.clone()))
                .inexact(),
        ];
        self.pick(&choices)
    }

    /// A number at or near an end of its type.
    fn bound(&mut self, integer: Integer, end: &str) -> String {
        let toward_middle = if end == "MIN" { "+" } else { "-" };
        let template = match self.rng.u8(..5) {
            0 => format!("$T::{end}"),
            1 => "($word as $T)".into(),
            _ => format!("($T::{end} {toward_middle} ($word % 2) as $T)"),
        };
        self.fill(&template, &Type::Integer(integer))
    }

    fn range(&mut self, integer: Integer, start: &str, end: &str) -> Items {
        let inclusive = self.one_in(2);
        let exact_size = if inclusive {
            integer.bits <= 16
        } else {
            !integer.name.ends_with("64")
        };
        let text = format!("({start}..{}{end})", if inclusive { "=" } else { "" });
        Items {
            exact_size,
            ..Items::new(text, Some(Type::Integer(integer)))
        }
    }

    fn short_range(&mut self) -> Items {
        let integer = Integer::random(&mut self.rng);
        let side = self.pick(&["MIN", "MAX"]);
        let bound = self.bound(integer, side);
        let distance = self.fill("$count as $T", &Type::Integer(integer));
        match self.rng.u8(..5) {
            0 => {
                let start = self.fill("($count as $T)", &Type::Integer(integer));
                self.range(integer, &start, &format!("({distance})"))
            }
            1 | 2 => self.range(
                integer,
                &bound,
                &format!("{bound}.saturating_add({distance})"),
            ),
            _ => self.range(
                integer,
                &format!("{bound}.saturating_sub({distance})"),
                &bound,
            ),
        }
    }

    /// A range that may span its whole type.
    pub fn whole_range(&mut self) -> Items {
        let wide = self.pick(&Integer::WIDE);
        if self.one_in(3) {
            let template = "($T::MIN + ($word % 4 / 3) as $T..=$T::MAX - ($word % 4 / 3) as $T)";
            let ty = Type::Integer(wide);
            return Items::new(self.fill(template, &ty), Some(ty)).inexact();
        }
        let integer = if self.one_in(3) {
            wide
        } else {
            Integer::random(&mut self.rng)
        };
        let start = self.bound(integer, "MIN");
        let end = self.bound(integer, "MAX");
        self.range(integer, &start, &end)
    }

    fn long_range(&mut self) -> Items {
        let range = self.whole_range();
        let items = self.leap(range);
        self.shorten(items)
    }

    fn endless_range(&mut self) -> Items {
        let integer = Integer::random(&mut self.rng);
        let side = self.pick(&["MIN", "MIN", "MAX"]);
        let start = self.bound(integer, side);
        let text = match self.overflow {
            Overflow::Checked => format!("({start}..)"),
            Overflow::Wrapping => format!("wrapping_from({start})"),
        };
        let items = self.leap(Items::new(text, Some(Type::Integer(integer))).forward());
        Items {
            watched: true,
            ..self.shorten(items)
        }
    }

    /// Adaptors that std runs in constant time, however many items they pass over.
    pub fn leap(&mut self, mut items: Items) -> Items {
        for _ in 0..self.rng.u8(..4) {
            let reverses = items.double_ended && items.exact_size;
            items = match self.rng.u8(..9) {
                0..3 if items.double_ended => items.then(".rev()"),
                3 | 4 => Items {
                    double_ended: reverses,
                    ..items.then(&self.fill(".skip($far)", &Type::Bool))
                },
                5 => Items {
                    double_ended: reverses,
                    ..items.then(&self.fill(".take($far)", &Type::Bool))
                },
                6 if items.exact_size => items.then(".enumerate()").of(None),
                7 => items.then(".fuse()"),
                // Its `nth_back` is a loop.
                8 if self.one_in(2) => Items {
                    double_ended: false,
                    ..items.then(".peekable()")
                },
                _ => items,
            };
        }
        items
    }

    fn shorten(&mut self, mut items: Items) -> Items {
        if self.one_in(2) {
            items.double_ended &= items.exact_size;
            items = items.then(&self.fill(".step_by($far.max(1))", &Type::Bool));
        }
        if items.double_ended && self.one_in(2) {
            items = items.then(".rev()");
        }
        items
            .then(&self.fill(".take($count)", &Type::Bool))
            .forward()
            .shielded()
    }

    /// Gives the items a type that is known.
    fn convert(&mut self, items: Items, ty: &Type) -> Items {
        if items.item.as_ref() == Some(ty) {
            return items;
        }
        items
            .then(&self.fill(".map($map)", ty))
            .of(Some(ty.clone()))
    }

    pub fn adapt(&mut self, items: Items, depth: u32, may_watch: bool) -> Items {
        let ty = self.item_type();
        let made = Some(ty.clone());
        // These adaptors run backward only if they know the length.
        let counted = Items {
            double_ended: items.double_ended && items.exact_size,
            ..items.clone()
        };
        // How much they drop from the back depends on the consumer.
        let trimming = Items {
            double_ended: counted.double_ended && !items.watched,
            ..items.clone()
        };
        let (items, adaptor) = match self.rng.u8(..26) {
            0..3 if items.double_ended => (items, ".rev()"),
            3 => (counted.of(None), ".enumerate()"),
            4 => (counted, ".skip($count)"),
            5 => (trimming, ".take($count)"),
            6 | 7 => (trimming.fuse(), ".step_by($step)"),
            8 => (items.inexact(), ".filter($test)"),
            9 => (items.inexact().of(made), ".filter_map($try_map)"),
            10 => (items.forward(), ".take_while($test)"),
            11 => (items.forward(), ".skip_while($test)"),
            12 => (items.unfused().of(made), ".map_while($try_map)"),
            13 => (
                items.unfused().of(made),
                ".scan($value, |state, item| { let old = *state; *state = make(digest(&(old, \
                 item))); (digest(&old) % 7 != 0).then_some(old) })",
            ),
            14 => (
                Items {
                    fused: true,
                    ..items
                },
                ".fuse()",
            ),
            15 => (items, ".peekable()"),
            16 if !items.watched => (items.forward(), ".cycle().take($count + 2)"),
            17 if may_watch && !items.text.contains("seen") => (
                Items {
                    watched: true,
                    ..items
                },
                ".inspect(|item| seen = mix(seen, digest(item)))",
            ),
            18 | 19 => return self.zip(items, depth),
            20 => return self.chain(items, depth),
            21..24 => return self.flatten(items, depth),
            24 => (
                items.inexact().of(made),
                ".map(|item| make::<Option<$T>>(digest(&item))).flatten()",
            ),
            _ => (items.of(made), ".map($map)"),
        };
        items.then(&self.fill(adaptor, &ty))
    }

    fn zip(&mut self, first: Items, depth: u32) -> Items {
        let first = if first.watched {
            first.shielded()
        } else {
            first
        };
        let second = self.items(depth.saturating_sub(1), false);
        let exact_size = first.exact_size && second.exact_size;
        let text = match self.one_in(4) {
            true => format!("std::iter::zip({}, {})", first.text, second.text),
            false => format!("{}.zip({})", first.text, second.text),
        };
        Items {
            text,
            item: None,
            double_ended: exact_size && first.double_ended && second.double_ended,
            exact_size,
            fused: first.fused && second.fused,
            watched: first.watched || second.watched,
        }
    }

    fn chain(&mut self, first: Items, depth: u32) -> Items {
        let ty = first.item.clone().unwrap_or_else(|| self.item_type());
        let first = self.convert(first, &ty);
        let second = self.items(depth.saturating_sub(1), false);
        let second = self.convert(second, &ty);
        Items {
            text: format!("{}.chain({})", first.text, second.text),
            double_ended: first.double_ended && second.double_ended,
            fused: second.fused,
            watched: first.watched || second.watched,
            ..first.inexact()
        }
    }

    fn flatten(&mut self, outer: Items, depth: u32) -> Items {
        let inner = self.items_from(depth, "digest(&item)");
        let text = match self.one_in(3) {
            true => format!("{}.map(move |item| {}).flatten()", outer.text, inner.text),
            false => format!("{}.flat_map(move |item| {})", outer.text, inner.text),
        };
        Items {
            text,
            item: inner.item,
            double_ended: outer.double_ended && inner.double_ended,
            watched: outer.watched || inner.watched,
            ..outer.inexact()
        }
    }

    /// A call that takes some items and leaves the iterator usable. The items may be too many to
    /// count.
    pub fn probe(&mut self, items: &Items, distance: &str) -> String {
        let call = match self.rng.u8(..6) {
            0 if items.double_ended => "next_back()".into(),
            1 if items.double_ended => format!("nth_back({distance})"),
            2 if items.exact_size => "len()".into(),
            3 | 4 => format!("nth({distance})"),
            _ => "next()".into(),
        };
        format!("digest(&{}.{})", items.text, self.fill(&call, &Type::Bool))
    }

    /// A word that depends on what a consumer makes of the items.
    pub fn consume(&mut self, items: Items) -> String {
        const ANY: &[&str] = &[
            "all($test)",
            "any($test)",
            "count()",
            "find($test)",
            "find_map($try_map)",
            "last()",
            "position($test)",
            "max_by($order)",
            "min_by($order)",
            "max_by_key($key)",
            "min_by_key($key)",
            "reduce(|best, item| if digest(&best) % 5 < digest(&item) % 5 { item } else { best })",
            "fold($value, |total, item| make(digest(&(total, item))))",
            "try_fold($value, |total, item| make::<Option<$T>>(digest(&(total, item))))",
            "try_for_each(|item| make::<Result<u8, $T>>(digest(&item)).map(|_| ()))",
            "map(|item| digest(&item)).sum::<Checksum>().0",
        ];
        const BACKWARD: &[&str] = &[
            "rfind($test)",
            "rfold(1, |hash, item| mix(hash, digest(&item)))",
        ];
        let ty = self.item_type();
        let is_ordered = items.item.as_ref().is_some_and(Type::is_ordered);
        let call = match self.rng.u8(..16) {
            0 | 1 => return self.probe(&items, "$count"),
            2 if items.double_ended => self.pick(BACKWARD),
            3 if items.double_ended && items.exact_size => "rposition($test)",
            4 if is_ordered => self.pick(&["min()", "max()", "is_sorted()"]),
            5 => return self.total(items),
            6 => return self.equality(items),
            7 => {
                let visit = "for_each(|item| hash = mix(hash, digest(&item)))";
                return format!("{{ let mut hash = 1; {}.{visit}; hash }}", items.text);
            }
            8 | 9 => {
                let turn = self.fill("if digest(&item) % 7 == $word % 9 { continue; }", &ty);
                let turn = turn + " hash = mix(hash, digest(&item)); if hash % 11 == 0 { break; }";
                return format!(
                    "{{ let mut hash = 1; for item in ({}) {{ {turn} }} hash }}",
                    items.text
                );
            }
            10 | 11 => "fold(1, |hash, item| mix(hash, digest(&item)))",
            _ => self.pick(ANY),
        };
        format!("digest(&{}.{})", items.text, self.fill(call, &ty))
    }

    fn total(&mut self, items: Items) -> String {
        let ty = Type::Integer(Integer::random(&mut self.rng));
        let (method, start, step) = self.pick(&[("sum", 0, "add"), ("product", 1, "mul")]);
        let numbers = format!("{}.map(|item| (digest(&item) % 50) as {ty})", items.text);
        match self.overflow {
            Overflow::Checked => format!("digest(&{numbers}.{method}::<{ty}>())"),
            Overflow::Wrapping => {
                format!("digest(&{numbers}.fold({start}, {ty}::wrapping_{step}))")
            }
        }
    }

    fn equality(&mut self, items: Items) -> String {
        let other = self.items(0, false);
        let [left, right] =
            [items, other].map(|side| side.shielded().text + ".map(|item| digest(&item) % 2)");
        format!("digest(&{left}.{}({right}))", self.pick(&["eq", "ne"]))
    }
}
