//! All that is read from the text of `type_name`, because stable Rust has no other way to tell it.
//!
//! Generic code knows nothing of a type parameter but its id and its name, and a trait cannot be
//! implemented one way for `&T` and another way for the rest. So the name has to tell:
//!
//! - how many references a type starts with;
//! - the parts of a tuple, an array or an `Option`, for `Default`, `From` and associated consts;
//! - which trait or crate a function is from. That only ever refuses a call.
//!
//! std does not promise the text. So [`is_as_expected`] tries each rule on a type that is known,
//! and no kernel is lowered if one fails.

use crate::{Layout, RustType, Scalar};
use std::{any::type_name, fmt, marker::PhantomData, sync::LazyLock};

/// A generic argument that stands for all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anything;

impl Iterator for Anything {
    type Item = Self;

    fn next(&mut self) -> Option<Self> {
        None
    }
}

/// A type that is known only by its name, such as a part of another. Two may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Spelling(&'static str);

/// What a type is made of.
#[derive(Debug, PartialEq)]
pub(crate) enum Structure {
    Scalar(Scalar),
    Tuple(Vec<Spelling>),
    Array(Spelling, u64),
    Option(Spelling),
    PhantomData,
    Other,
}

/// The references that a type starts with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct References {
    pub depth: usize,
    /// Whether the outermost is `&mut`.
    pub is_mutable: bool,
}

impl RustType {
    pub(crate) fn spelling(self) -> Spelling {
        Spelling(self.name)
    }

    pub(crate) fn references(self) -> References {
        let signs = &self.name[..self.name.len() - self.referent().0.len()];
        References {
            depth: signs.matches('&').count(),
            is_mutable: signs.starts_with("&mut "),
        }
    }

    /// What is behind all its references.
    pub(crate) fn referent(self) -> Spelling {
        let mut name = self.name;
        while let Some(rest) = name.strip_prefix('&') {
            name = rest.strip_prefix("mut ").unwrap_or(rest);
        }
        Spelling(name)
    }

    /// The layout of a number, or of an array such as `[[f32; 3]; 2]`.
    pub fn layout_of_numbers(self) -> Option<Layout> {
        fn layout(ty: Spelling) -> Option<Layout> {
            match ty.structure() {
                Structure::Scalar(scalar) => Some(Layout::scalar(scalar)),
                Structure::Array(element, len) => {
                    Some(Layout::array(layout(element)?, len as usize))
                }
                _ => None,
            }
        }
        layout(self.spelling())
    }

    /// Whether this is the other type, in which [`Anything`] stands for any type, and what follows
    /// it for any more.
    pub(crate) fn fits(self, pattern: RustType) -> bool {
        // An array and a slice start alike.
        let is_array = |ty: RustType| matches!(ty.referent().structure(), Structure::Array(..));
        match pattern.name.split_once(type_name::<Anything>()) {
            Some((start, _)) => self.name.starts_with(start) && is_array(self) == is_array(pattern),
            None => self.id == pattern.id,
        }
    }

    /// For a trait's method, `<Type as module::Trait<Arguments>>::method`, the trait.
    pub(crate) fn trait_of_method(self) -> Option<Spelling> {
        let (inside, _) = split_outside_brackets(self.name.strip_prefix('<')?, ">")?;
        let (_, path) = split_outside_brackets(inside, " as ")?;
        Some(Spelling(path))
    }

    /// Whether this function is one that only Ambidex's library can make portable.
    pub(crate) fn is_library_function(self) -> bool {
        // A user's crate may have the name of one of these, but hardly its modules too.
        const TRAITS: &str = "core::ops:: core::cmp:: core::iter:: core::clone:: core::default:: \
                              core::convert:: glam::swizzles:: glam::float::FloatExt \
                              ambidex_portable::";
        if let Some(Spelling(path)) = self.trait_of_method() {
            return TRAITS.split(' ').any(|module| path.starts_with(module));
        }
        let root = self.name.split("::").next().unwrap_or_default();
        matches!(
            root,
            "core" | "std" | "alloc" | "glam" | "half" | "ambidex_portable"
        ) || Scalar::named(root).is_some()
            || root.starts_with('[')
    }

    /// For a tuple struct or variant as a function, its own name.
    pub(crate) fn constructor_name(self) -> Option<&'static str> {
        let path = self.name.strip_suffix("::{{constructor}}")?;
        path.rsplit("::").next()
    }
}

impl Spelling {
    pub fn structure(self) -> Structure {
        let name = self.0;
        let between = |open, close| name.strip_prefix(open)?.strip_suffix(close);
        // The path of a type of std's is taken from rustc too.
        let argument_of = |pattern: &'static str| {
            let (open, close) = pattern.split_once(type_name::<Anything>())?;
            between(open, close)
        };
        if let Some(scalar) = Scalar::named(name) {
            Structure::Scalar(scalar)
        } else if let Some(fields) = between("(", ")") {
            Structure::Tuple(split_list(fields))
        } else if let Some(inside) = between("[", "]")
            && let Some((element, len)) = split_outside_brackets(inside, "; ")
            && let Ok(len) = len.parse()
        {
            Structure::Array(Spelling(element), len)
        } else if let Some(argument) = argument_of(type_name::<Option<Anything>>()) {
            Structure::Option(Spelling(argument))
        } else if argument_of(type_name::<PhantomData<Anything>>()).is_some() {
            Structure::PhantomData
        } else {
            Structure::Other
        }
    }

    /// Whether it is the item with this path, with or without generic arguments.
    pub fn is_instance_of(self, path: Self) -> bool {
        let rest = self.0.strip_prefix(path.0);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('<'))
    }

    /// Its path, without the generic arguments.
    pub fn without_arguments(self) -> Self {
        Self(self.0.split_once('<').map_or(self.0, |(path, _)| path))
    }

    /// `Trait`, for `module::Trait<Arguments>`.
    pub fn last_segment(self) -> &'static str {
        let path = self.without_arguments().0;
        path.rsplit_once("::").map_or(path, |(_, last)| last)
    }
}

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// Splits at the first `separator` that no bracket encloses.
fn split_outside_brackets(
    text: &'static str,
    separator: &str,
) -> Option<(&'static str, &'static str)> {
    let mut depth = 0;
    for (at, letter) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        // The arrow of a function's type is no bracket.
        if before.ends_with('-') {
            continue;
        }
        if let Some(after) = rest.strip_prefix(separator).filter(|_| depth == 0) {
            return Some((before, after));
        }
        match letter {
            '(' | '[' | '<' => depth += 1,
            ')' | ']' | '>' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn split_list(mut list: &'static str) -> Vec<Spelling> {
    let mut items = Vec::new();
    while !list.is_empty() {
        let (item, rest) = split_outside_brackets(list, ",").unwrap_or((list, ""));
        items.push(Spelling(item));
        list = rest.trim_start();
    }
    items
}

/// Whether the rustc that built this program spells types as this file expects.
pub(crate) fn is_as_expected() -> bool {
    static IS_AS_EXPECTED: LazyLock<bool> = LazyLock::new(|| {
        fn spelling<T: ?Sized>() -> Spelling {
            Spelling(type_name::<T>())
        }

        fn function<F: 'static>(_: F) -> RustType {
            RustType::of::<F>()
        }
        let reference = RustType::of::<&mut &[[u8; 2]]>();
        let parts = vec![spelling::<fn() -> (u8, u8)>(), spelling::<Result<u8, u8>>()];
        let conversion = function(<u16 as From<u8>>::from).trait_of_method();
        [
            reference.references()
                == References {
                    depth: 2,
                    is_mutable: true,
                },
            reference.referent() == spelling::<[[u8; 2]]>(),
            reference.referent().structure() == Structure::Other,
            spelling::<usize>().structure() == Structure::Scalar(Scalar::USIZE),
            spelling::<(fn() -> (u8, u8), Result<u8, u8>)>().structure() == Structure::Tuple(parts),
            spelling::<(u8,)>().structure() == Structure::Tuple(vec![spelling::<u8>()]),
            spelling::<[[u8; 2]; 3]>().structure() == Structure::Array(spelling::<[u8; 2]>(), 3),
            spelling::<Option<u8>>().structure() == Structure::Option(spelling::<u8>()),
            conversion.map(Spelling::last_segment) == Some("From"),
            function(u8::pow).trait_of_method().is_none(),
            function(Some::<u8>).constructor_name() == Some("Some"),
        ]
        .iter()
        .all(|&holds| holds)
    });
    *IS_AS_EXPECTED
}
