//! What the crate's files say of the items that carry no attribute of ours.

use super::lexer::Token;
use crate::names;
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    path::PathBuf,
};

pub type WordSet = BTreeSet<String>;

/// A line of a file. A type's is that of its name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub file: PathBuf,
    pub line: usize,
}

/// From `type`, or from `use .. as`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Alias {
    pub new: String,
    pub old: String,
}

/// A function, const or variant with a name such as `Some`.
pub struct LikeStdVariant {
    pub name: String,
    /// A variant's enum.
    pub owner: Option<String>,
}

/// Stands for a name, or any other part, that a macro fills in.
pub const FILLED_IN: &str = "$";

/// The type that an item is about.
#[derive(Clone)]
pub struct SubjectType {
    pub name: String,
    /// Known if it is declared in the same scope. If not, it may be any type of that name.
    pub site: Option<Site>,
    /// The `macro_rules!` whose body holds the item.
    pub within: Option<String>,
}

/// A method in an `impl` block without a trait.
pub struct OwnMethod {
    pub name: String,
    pub marked: bool,
    pub of: SubjectType,
}

#[derive(Default)]
pub struct Trait {
    pub name: String,
    pub marked: bool,
    pub methods: WordSet,
    pub supertraits: WordSet,
}

/// A use of a macro. An attribute has no name, as it is always another crate's.
pub struct Invocation {
    pub name: String,
    pub words: WordSet,
    pub within: Option<String>,
}

/// A `use`, with `*` for a glob.
pub struct Import {
    pub words: Vec<String>,
    pub file: PathBuf,
    /// The lines of the module or block that holds it.
    pub lines: RangeInclusive<usize>,
}

/// How far a type may have methods that the files do not show.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    None,
    /// Only if another crate's macro knows the type's name without being given it.
    Remote,
    /// Another crate's derive may give it some, which are as generic as the type.
    Derived,
    Any,
}

#[derive(Default)]
pub struct CrateSurvey {
    /// The text of each file.
    pub files: BTreeMap<PathBuf, String>,
    /// Whether some of the crate's code is in a file that was not found.
    pub has_gaps: bool,
    pub types: WordSet,
    /// How many types of a name each function declares. A function is known by where its body
    /// starts.
    pub local_types: BTreeMap<(Site, String), usize>,
    pub methods: Vec<OwnMethod>,
    pub doubts: Vec<(SubjectType, Doubt)>,
    pub traits: Vec<Trait>,
    /// The traits that have an impl.
    pub implemented: WordSet,
    /// Those that have one for a bare type parameter.
    pub blankets: WordSet,
    /// Those that have one with parameters.
    pub generic: WordSet,
    /// The traits that each file implements for a slice.
    pub for_slices: BTreeSet<(PathBuf, String)>,
    pub imports: Vec<Import>,
    /// The lines of each file's inline modules.
    pub modules: Vec<(PathBuf, RangeInclusive<usize>)>,
    pub aliases: BTreeSet<Alias>,
    pub like_std_variants: Vec<LikeStdVariant>,
    pub macros: WordSet,
    pub invocations: Vec<Invocation>,
}

/// The methods that a type has of its own, as far as the files show them.
pub struct OwnMethods {
    pub unmarked: WordSet,
    pub marked: WordSet,
    pub doubt: Doubt,
}

pub fn words(tokens: &[Token<'_>]) -> Vec<String> {
    let word = |token: &Token<'_>| match token {
        Token::Word(word) => Some(word.to_string()),
        Token::Mark(b'$') => Some(FILLED_IN.into()),
        Token::Mark(b'*') => Some("*".into()),
        _ => None,
    };
    tokens.iter().filter_map(word).collect()
}

impl CrateSurvey {
    /// Whether a `use` anywhere in the crate may bring in `root::name`.
    pub fn imports(&self, root: &str, name: &str) -> bool {
        self.imports.iter().any(|import| {
            let after = import.words.iter().skip_while(|word| *word != root).skip(1);
            after.clone().next().is_some_and(|word| word == "*")
                || after.into_iter().any(|word| word == name)
        })
    }

    /// Whether a `use` that reaches this place brings in the name from a crate other than std.
    pub fn imports_from_outside(&self, name: &str, Site { file, line }: &Site) -> bool {
        let modules = self
            .modules
            .iter()
            .filter(|(own, lines)| own == file && lines.contains(line));
        let module_start = modules.map(|(_, lines)| *lines.start()).max().unwrap_or(0);
        self.imports.iter().any(|import| {
            let reaches = import.file == *file
                && import.lines.contains(line)
                && *import.lines.start() >= module_start;
            let is_own =
                |root: &String| matches!(&**root, "std" | "core" | "crate" | "self" | "super");
            let is_renamed = |at: usize| import.words.get(at + 1).is_some_and(|next| next == "as");
            let is_bound = import
                .words
                .iter()
                .enumerate()
                .any(|(at, word)| word == name && !is_renamed(at));
            reaches && is_bound && !import.words.first().is_some_and(is_own)
        })
    }

    /// Whether the crate may use a name such as `Some` for something of its own.
    pub fn redefines(&self, name: &str) -> bool {
        let is_imported = |all: &[&str]| {
            self.imports.iter().any(|import| {
                all.iter()
                    .all(|wanted| import.words.iter().any(|word| word == wanted))
            })
        };
        let mut items = self
            .like_std_variants
            .iter()
            .filter(|item| item.name == name);
        is_imported(&[name])
            || items.any(|item| {
                item.owner
                    .as_ref()
                    .is_none_or(|owner| is_imported(&[owner, "*"]))
            })
    }

    /// Whether a bound may give a type parameter a method of this name that has no twin.
    pub fn may_give(&self, bound: &str, method: &str) -> bool {
        let mut bounds = vec![bound];
        let mut next = 0;
        while let Some(&bound) = bounds.get(next) {
            next += 1;
            let own: Vec<_> = self.traits.iter().filter(|own| own.name == bound).collect();
            let gives = |own: &&Trait| {
                own.methods.contains(FILLED_IN) || !own.marked && own.methods.contains(method)
            };
            let is_foreign_giver =
                own.is_empty() && (!names::is_known_bound(bound) || names::is_provided(method));
            if is_foreign_giver || own.iter().any(gives) {
                return true;
            }
            for supertrait in own.iter().flat_map(|own| &own.supertraits) {
                if !bounds.contains(&&**supertrait) {
                    bounds.push(supertrait);
                }
            }
        }
        false
    }

    pub fn own_methods(&self, ty: &str, site: &Site) -> OwnMethods {
        let names = self.names_of(ty);
        let is_meant = |subject: &SubjectType| match &*subject.name {
            FILLED_IN => !self.passed_to(&subject.within).is_disjoint(&names),
            name if name == ty => subject.site.as_ref().is_none_or(|own| own == site),
            name => names.contains(name),
        };
        let mut own = OwnMethods {
            unmarked: WordSet::new(),
            marked: WordSet::new(),
            doubt: Doubt::None,
        };
        for method in self.methods.iter().filter(|method| is_meant(&method.of)) {
            let list = if method.marked {
                &mut own.marked
            } else {
                &mut own.unmarked
            };
            match &*method.name {
                FILLED_IN => list.extend(self.passed_to(&method.of.within)),
                name => list.extend([name.into()]),
            }
        }

        let of_items = self
            .doubts
            .iter()
            .filter(|(subject, _)| is_meant(subject))
            .map(|&(_, doubt)| doubt);
        let foreign = self
            .invocations
            .iter()
            .filter(|invocation| !self.macros.contains(&invocation.name));
        let of_macros = foreign.map(|invocation| {
            let is_passed_on = invocation.words.contains(FILLED_IN);
            let is_given = !invocation.words.is_disjoint(&names)
                || is_passed_on && !self.passed_to(&invocation.within).is_disjoint(&names);
            if is_given { Doubt::Any } else { Doubt::Remote }
        });
        let is_spelled =
            self.types.contains(ty) || self.invocations.iter().any(|call| call.words.contains(ty));
        let of_gaps = if self.has_gaps || !is_spelled {
            Doubt::Any
        } else {
            Doubt::None
        };
        own.doubt = of_items.chain(of_macros).fold(of_gaps, Doubt::max);
        own
    }

    /// A type's name, and all its aliases.
    fn names_of(&self, ty: &str) -> WordSet {
        let mut names = WordSet::from([ty.into()]);
        while let Some(alias) = self
            .aliases
            .iter()
            .find(|alias| names.contains(&alias.old) && !names.contains(&alias.new))
        {
            names.insert(alias.new.clone());
        }
        names
    }

    /// Every word that a macro of this crate may fill in.
    fn passed_to(&self, name: &Option<String>) -> WordSet {
        let mut passed = WordSet::new();
        let mut macros: Vec<&String> = name.iter().collect();
        let mut next = 0;
        while let Some(&name) = macros.get(next) {
            next += 1;
            for invocation in self
                .invocations
                .iter()
                .filter(|invocation| invocation.name == *name)
            {
                passed.extend(invocation.words.iter().cloned());
                let outer = invocation
                    .within
                    .as_ref()
                    .filter(|_| invocation.words.contains(FILLED_IN));
                macros.extend(outer.filter(|outer| !macros.contains(outer)));
            }
        }
        passed
    }
}
