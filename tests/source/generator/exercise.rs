//! Blocks that put one part of the library to work, and give a word that depends on the outcome.

use crate::program::{Program, Scope};
use crate::templates::{
    CALLS, INTEGER_METHODS, OPTION_METHODS, ORDERED_CALLS, SLICE_CHANGES, SLICE_QUERIES,
};
use crate::types::{Integer, Type};

const WORD: Type = Type::Integer(Integer::U64);

impl Program {
    /// The block sees only its own words and `row`, a reference to an array. So its closures may
    /// all be `move`.
    pub fn exercise(&mut self) -> String {
        let values = [(); 2].map(|()| {
            self.variable(|_| true)
                .expect("each function has a parameter")
                .place
        });
        self.scoped(|this| {
            this.scope = Scope {
                pure: true,
                ..Scope::default()
            };
            let words = values
                .map(|value| format!("let {} = digest(&{value});", this.bind_word()))
                .join(" ");
            this.row_type = this.item_type();
            let row = this.fill("let row = &make::<[$T; 6]>($word);", &this.row_type.clone());
            let body = match this.rng.u8(..20) {
                0..5 => this.pipeline(),
                5..7 => this.iterator_in_steps(),
                7..10 => this.long_iterator_in_steps(),
                10..12 => this.iterator_across_turns(),
                12 => this.iterators_from_one_place(),
                13 => this.reference_across_turns(),
                14 | 15 => this.slice_methods(),
                16 => this.calls(OPTION_METHODS, Self::item_type),
                17 => this.calls(CALLS, Self::item_type),
                18 => this.calls(ORDERED_CALLS, Self::ordered_type),
                _ => this.calls(INTEGER_METHODS, |this| {
                    Type::Integer(Integer::random(&mut this.rng))
                }),
            };
            format!("{{ {words} {row} let mut hash = 0u64; {body} hash }}")
        })
    }

    fn pipeline(&mut self) -> String {
        let items = self.items(2, true);
        format!(
            "let mut seen = 0; {} hash = mix(hash, seen);",
            note(&self.consume(items))
        )
    }

    /// An iterator that keeps its place between consumers.
    fn iterator_in_steps(&mut self) -> String {
        let items = self.items(1, false).fuse();
        let mut text = format!("let mut items = {}.peekable();", items.text);
        let mut turn = String::new();
        if self.one_in(3) {
            turn += &self.fill(
                &note("digest(&items.next_if($test)) ^ digest(&items.peek())"),
                &WORD,
            );
        } else {
            text = format!("let mut items = {};", items.text);
        }
        turn += &note(&self.probe(&items.named("items"), "$count"));
        let part = self.adapt(items.borrowed_from("items"), 0, false);
        let part = note(&self.consume(part));
        let rest = note(&self.consume(items.named("items")));
        format!(
            "{text} for _ in 0..{} {{ {turn} }} {part} {rest}",
            self.fill("$count", &WORD)
        )
    }

    fn long_iterator_in_steps(&mut self) -> String {
        let range = self.whole_range();
        let call = self.pick(&[
            "last()",
            "min()",
            "max()",
            "count()",
            "is_sorted()",
            "skip($far).last()",
        ]);
        let whole = self.fill(&format!("digest(&{}.{call})", range.text), &WORD);
        let items = self.leap(range);
        let steps: String = (0..3)
            .map(|_| note(&self.probe(&items.named("items"), "$far")))
            .collect();
        format!("{} let mut items = {}; {steps}", note(&whole), items.text)
    }

    /// Each turn makes an iterator, and some are kept while later turns make theirs.
    fn iterator_across_turns(&mut self) -> String {
        let items = self.items_from(1, "mix(hash, turn as u64)").fuse();
        let keep = self.fill(
            "if turn == 0 || mix($word, turn as u64) % 3 == 0 { kept = Some(fresh); }",
            &WORD,
        );
        let step = note(&self.probe(&items.named("old"), "$count"));
        let turn = format!(
            "let fresh = {}; {keep} if let Some(old) = &mut kept {{ {step} }}",
            items.text
        );
        format!(
            "let mut kept = None; for turn in 0..{} {{ {turn} }}",
            self.fill("$count + 1", &WORD)
        )
    }

    fn iterators_from_one_place(&mut self) -> String {
        let seed = self.fill("mix($word, index as u64)", &WORD);
        let items = self.items_from(1, &seed).fuse();
        let step = note(&self.probe(&items.named("all[(hash % 3) as usize]"), "$count"));
        let all = format!(
            "let mut all: [_; 3] = std::array::from_fn(|index| {});",
            items.text
        );
        format!("{all} for _ in 0..3 {{ {step} }}")
    }

    /// A reference that one turn chooses and the next reads.
    fn reference_across_turns(&mut self) -> String {
        let (ty, choices) = match self.rng.u8(..3) {
            0 => (
                "u32",
                [
                    "&[1, 2, 3]",
                    "&[4; 2]",
                    "&[5; 7]",
                    "&PRIMES",
                    "&[PRIMES[1], 6]",
                ],
            ),
            1 => (
                "Option<u8>",
                [
                    "&[Some(1), None]",
                    "&[None, Some(2)]",
                    "&[None; 3]",
                    "&[Some(3)]",
                    "&[Some(4); 2]",
                ],
            ),
            _ => ("$T", ["row", "&row[2..]", "&few", "&many", "&nested.1"]),
        };
        let [first, second] = [(); 2].map(|()| self.pick(&choices));
        let part = self.pick(&[
            "whole",
            "&whole[1..]",
            "whole.first()",
            "whole.iter().last()",
            "whole.split_last()",
        ]);
        let template = format!(
            "let few = [$value; 2]; let many = [$value; 4]; let nested = ($word, [$value, \
             $value]); let mut kept = None; for turn in 0..4 {{ let whole: &[{ty}] = if \
             mix($word, turn) % 3 == 0 {{ {first} }} else {{ {second} }}; let part = {part}; hash \
             = mix(hash, digest(&kept.replace(part))); }}"
        );
        self.fill(&template, &self.row_type.clone())
    }

    fn slice_methods(&mut self) -> String {
        let ty = self.ordered_type();
        let mut template = "let mut array = make::<[$T; 7]>($word); let mut other = make::<[$T; \
                            7]>($word); let slice = &mut array[$count % 2..7 - $count % 2];"
            .to_string();
        for _ in 0..2 {
            template += &format!("{};", self.pick(SLICE_CHANGES));
            template += &note(&format!("digest(&{})", self.pick(SLICE_QUERIES)));
        }
        self.fill(&(template + &note("digest(&(array, other))")), &ty)
    }

    fn calls(&mut self, templates: &[&str], choose_type: fn(&mut Self) -> Type) -> String {
        let call = |_| {
            let template = self.pick(templates);
            let ty = choose_type(self);
            note(&self.fill(&format!("digest(&{template})"), &ty))
        };
        (0..3).map(call).collect()
    }

    /// Often one that owns an array.
    pub fn item_type(&mut self) -> Type {
        Type::random(&mut self.rng, 1)
    }

    fn ordered_type(&mut self) -> Type {
        std::iter::repeat_with(|| self.item_type())
            .find(Type::is_ordered)
            .expect("the search is endless")
    }

    pub fn bind_word(&mut self) -> String {
        self.bind(&WORD)
    }

    /// Replaces each `$name`. Values and the results of closures have the type `ty`.
    pub fn fill(&mut self, template: &str, ty: &Type) -> String {
        let Some((before, rest)) = template.split_once('$') else {
            return template.into();
        };
        let name_len = rest
            .find(|letter: char| !letter.is_alphabetic() && letter != '_')
            .unwrap_or(rest.len());
        let (name, after) = rest.split_at(name_len);
        let meaning = self.meaning(name, ty);
        format!(
            "{before}{}{}",
            self.fill(&meaning, ty),
            self.fill(after, ty)
        )
    }

    fn meaning(&mut self, name: &str, ty: &Type) -> String {
        let number = self.rng.u8(..5);
        match name {
            "T" => ty.to_string(),
            "raw" => {
                self.variable(|_| true)
                    .expect("an exercise has words")
                    .place
            }
            "word" if number == 0 => "$raw".into(),
            "word" => format!("mix($raw, {})", self.rng.u8(..)),
            "count" if self.one_in(3) => format!("{number}usize"),
            "count" => "($word as usize % 5)".into(),
            "step" => "(1 + $count % 3)".into(),
            "far" => self
                .pick(&[
                    "$count",
                    "($raw as usize)",
                    "(usize::MAX - $count % 3)",
                    "(usize::MAX / $step)",
                ])
                .into(),
            "edge" => self
                .pick(&[
                    "$T::MIN",
                    "$T::MAX",
                    "($raw as $T)",
                    "($raw as $T)",
                    "($count as $T)",
                ])
                .into(),
            "value" => "make::<$T>($word)".into(),
            "option" => "make::<Option<$T>>($word)".into(),
            "result" => "make::<Result<$T, u8>>($word)".into(),
            "test" => "move |item| mix($word, digest(&item)) % 3 != 0".into(),
            "key" => "|item| digest(&item) % 4".into(),
            "order" => "|a, b| (digest(a) % 4).cmp(&(digest(b) % 4))".into(),
            "map" => "move |item| make::<$T>(mix($word, digest(&item)))".into(),
            "try_map" => "move |item| make::<Option<$T>>(mix($word, digest(&item)))".into(),
            _ => panic!("a template names `${name}`"),
        }
    }
}

/// A statement that makes a word count toward the result.
fn note(word: &str) -> String {
    format!("{{ let word = {word}; hash = mix(hash, word); }}")
}
