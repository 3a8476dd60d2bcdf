//! One pass over the crate's files, for the items that carry no attribute of ours.

use super::lexer::{Token, Token::*, lex};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// Where a type is declared: its file, and the line of its name.
pub type Site = (PathBuf, usize);

/// A method in an `impl` block that is not marked.
struct Method {
    name: String,
    ty: String,
    /// The last type of that name above it in its file. Without one, it may belong to any of them.
    site: Option<Site>,
}

#[derive(Default)]
pub struct Survey {
    /// The text of each file.
    pub files: BTreeMap<PathBuf, String>,
    pub traits: BTreeSet<String>,
    /// For each name of a method, the traits that have it, and whether each is marked.
    pub trait_methods: BTreeMap<String, Vec<(String, bool)>>,
    /// The traits that are implemented for a bare type parameter.
    pub blankets: BTreeSet<String>,
    /// The traits that each file implements for a slice.
    pub for_slices: BTreeSet<(PathBuf, String)>,
    /// The words of each `use`, with `*` for a glob.
    imports: BTreeSet<Vec<String>>,
    aliases: BTreeSet<(String, String)>,
    unmarked: Vec<Method>,
}

/// What a pair of braces belongs to.
enum Scope<'a> {
    Module { marked: bool, directory: PathBuf },
    Trait { name: &'a str, marked: bool },
    UnmarkedImpl(&'a str),
    Other,
}

impl Survey {
    /// Whether a `use` anywhere in the crate may bring in `root::name`.
    pub fn imports(&self, root: &str, name: &str) -> bool {
        self.imports.iter().any(|words| {
            let after = words.iter().skip_while(|word| *word != root).skip(1);
            after.clone().next().is_some_and(|word| word == "*") || after.into_iter().any(|word| word == name)
        })
    }

    pub fn unmarked_methods(&self, ty: &str, site: &Site) -> BTreeSet<String> {
        let is_own = |method: &&Method| match method.ty == ty {
            true => method.site.as_ref().is_none_or(|own| own == site),
            false => self.aliases.contains(&(method.ty.clone(), ty.into())),
        };
        self.unmarked.iter().filter(is_own).map(|method| method.name.clone()).collect()
    }

    /// Reads a file, unless that has been done, and the modules that it declares in `directory`.
    pub fn visit(&mut self, file: &Path, directory: &Path) {
        let Some(file) = file.canonicalize().ok().filter(|file| !self.files.contains_key(file)) else { return };
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        self.files.insert(file.clone(), text.clone());
        self.items(&file, directory, &text);
    }

    fn items(&mut self, file: &Path, directory: &Path, text: &str) {
        let (tokens, lines) = lex(text);
        let mut declared = BTreeMap::new();
        let mut scope = Scope::Module { marked: false, directory: directory.into() };
        // `start` is where the current item begins, and `brackets` how many are open in it.
        let (mut outer, mut start, mut brackets) = (Vec::new(), 0, 0);
        for (at, &token) in tokens.iter().enumerate() {
            match token {
                Mark(b'(' | b'[') => brackets += 1,
                Mark(b')' | b']') => brackets -= 1,
                Mark(b'{') => {
                    let inner = self.scope(file, &scope, &tokens[start..at]);
                    outer.push((std::mem::replace(&mut scope, inner), brackets));
                    (start, brackets) = (at + 1, 0);
                }
                Mark(b'}') => {
                    (scope, brackets) = outer.pop().unwrap_or((Scope::Other, 0));
                    start = at + 1;
                }
                Mark(b';') if brackets == 0 => {
                    self.statement(file, &scope, &tokens[start..at]);
                    start = at + 1;
                }
                Word("use") => self.import(&tokens[at + 1..]),
                Word("struct" | "enum") => {
                    if let Some(&Word(name)) = tokens.get(at + 1) {
                        declared.insert(name, lines[at + 1]);
                    }
                }
                Word("fn") => match (method_name(&tokens[at + 1..]), &scope) {
                    (Some(method), &Scope::Trait { name, marked }) => {
                        self.trait_methods.entry(method.into()).or_default().push((name.into(), marked));
                    }
                    (Some(name), &Scope::UnmarkedImpl(ty)) => {
                        let site = declared.get(ty).map(|&line| (file.into(), line));
                        self.unmarked.push(Method { name: name.into(), ty: ty.into(), site });
                    }
                    _ => {}
                },
                _ => {}
            }
        }
    }

    /// The scope that follows the tokens before a brace.
    fn scope<'a>(&mut self, file: &Path, outer: &Scope<'_>, header: &[Token<'a>]) -> Scope<'a> {
        let Some(keyword) = header.iter().position(|token| matches!(token, Word("fn" | "mod" | "trait" | "impl")))
        else {
            return Scope::Other;
        };
        let marked =
            header[..keyword].contains(&Word("portable")) || matches!(outer, Scope::Module { marked: true, .. });
        match (&header[keyword..], outer) {
            ([Word("mod"), Word(name), ..], Scope::Module { directory, .. }) => {
                Scope::Module { marked, directory: directory.join(name) }
            }
            ([Word("mod"), ..], _) => Scope::Module { marked, directory: PathBuf::new() },
            ([Word("trait"), rest @ ..], _) => {
                let name = if let [Word(name), ..] = rest { name } else { "" };
                self.traits.insert(name.into());
                Scope::Trait { name, marked }
            }
            ([Word("impl"), rest @ ..], _) => {
                let outline = outline(rest);
                match outline.iter().position(|&token| token == Word("for")).map(|at| outline.split_at(at)) {
                    Some(([.., Word(name)], ty @ [_, Mark(b'['), ..])) if !ty.contains(&Mark(b';')) => {
                        self.for_slices.insert((file.into(), name.to_string()));
                        Scope::Other
                    }
                    Some(([.., Word(name)], [_, ty])) if is_parameter(*ty, rest) => {
                        self.blankets.insert(name.to_string());
                        Scope::Other
                    }
                    None if !marked => type_name(&outline).map_or(Scope::Other, Scope::UnmarkedImpl),
                    _ => Scope::Other,
                }
            }
            _ => Scope::Other,
        }
    }

    /// An item that ends in a semicolon.
    fn statement(&mut self, file: &Path, scope: &Scope<'_>, tokens: &[Token<'_>]) {
        let Scope::Module { directory, .. } = scope else { return };
        let named = tokens.windows(3).find_map(|three| match three {
            [Word("path"), Mark(b'='), Text(path)] | [Mark(b'!'), Mark(b'('), Text(path)] => Some(path),
            _ => None,
        });
        match (tokens, named) {
            ([.., Word("mod"), Word(_)] | [Word("include"), ..], Some(path)) => {
                let file = file.with_file_name(path);
                self.visit(&file, file.parent().unwrap_or(directory));
            }
            ([.., Word("mod"), Word(name)], None) => {
                let inner = directory.join(name);
                self.visit(&inner.with_extension("rs"), &inner);
                self.visit(&inner.join("mod.rs"), &inner);
            }
            _ => {
                let Some(keyword) = tokens.iter().position(|&token| token == Word("type")) else { return };
                if let [Word(alias), Mark(b'='), ty @ ..] = &outline(&tokens[keyword + 1..])[..] {
                    self.aliases.extend(type_name(ty).map(|ty| (alias.to_string(), ty.into())));
                }
            }
        }
    }

    fn import(&mut self, rest: &[Token<'_>]) {
        let words = rest.iter().take_while(|&&token| token != Mark(b';')).filter_map(|token| match token {
            Word(word) => Some(word.to_string()),
            Mark(b'*') => Some("*".into()),
            _ => None,
        });
        self.imports.insert(words.collect());
    }
}

/// The name that follows `fn`, if the function takes `self`.
fn method_name<'a>(rest: &[Token<'a>]) -> Option<&'a str> {
    let [Word(name), rest @ ..] = rest else { return None };
    let mut signature = rest.iter().take_while(|token| !matches!(token, Mark(b'{' | b'}') | Word("fn")));
    signature.any(|&token| token == Word("self")).then_some(name)
}

/// Whether the tokens after `impl` declare this type.
fn is_parameter(ty: Token<'_>, rest: &[Token<'_>]) -> bool {
    rest.first() == Some(&Mark(b'<')) && rest.windows(2).any(|two| two == [Mark(b'<'), ty] || two == [Mark(b','), ty])
}

/// The tokens before any `where`, without what stands in angle brackets.
fn outline<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let (mut outside, mut depth) = (Vec::new(), 0);
    for (at, &token) in tokens.iter().enumerate() {
        match token {
            Word("where") => break,
            Mark(b'<') => depth += 1,
            Mark(b'>') if at > 0 && tokens[at - 1] != Mark(b'-') => depth -= 1,
            _ if depth == 0 => outside.push(token),
            _ => {}
        }
    }
    outside
}

/// The last segment of a type's outline, unless a macro fills it in.
fn type_name<'a>(outline: &[Token<'a>]) -> Option<&'a str> {
    match outline {
        [.., Mark(b'$'), _] => None,
        [.., Word(name)] => Some(name),
        _ => None,
    }
}
