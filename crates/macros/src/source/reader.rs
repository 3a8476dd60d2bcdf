//! One pass over a file's tokens, which adds its items to the survey. The bodies of macros count as
//! code.

use super::{
    lexer::{Token, Token::*, lex},
    survey::{
        Alias, CrateSurvey, Doubt, FILLED_IN, Import, Invocation, LikeStdVariant, OwnMethod, Site,
        SubjectType, Trait, words,
    },
};
use crate::names;
use std::{
    collections::BTreeMap,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

/// What a pair of braces belongs to.
enum ScopeKind<'a> {
    Module {
        marked: bool,
    },
    /// An index into the survey's traits.
    Trait(usize),
    /// An `impl` block without a trait.
    Impl {
        marked: bool,
        of: SubjectType,
    },
    Enum(&'a str),
    Other,
}

struct OpenScope<'a> {
    kind: ScopeKind<'a>,
    lines: RangeInclusive<usize>,
    /// Where the files of its modules are.
    directory: PathBuf,
    /// The line of each type that it has declared so far.
    types: BTreeMap<&'a str, usize>,
    /// How many square brackets are open in it.
    brackets: i32,
}

struct Reader<'a> {
    survey: &'a mut CrateSurvey,
    file: &'a Path,
    tokens: &'a [Token<'a>],
    lines: &'a [usize],
    /// For each opening delimiter, where it closes.
    ends: Vec<usize>,
    scopes: Vec<OpenScope<'a>>,
    /// The `macro_rules!` that is being read, and where it ends.
    definition: Option<(&'a str, usize)>,
}

/// Reads a file, unless that has been done, and the modules that it declares in `directory`. Says
/// whether it exists.
pub fn read(survey: &mut CrateSurvey, file: &Path, directory: &Path) -> bool {
    let Ok(file) = file.canonicalize() else {
        return false;
    };
    if survey.files.contains_key(&file) {
        return true;
    }
    let Ok(text) = std::fs::read_to_string(&file) else {
        return false;
    };
    survey.files.insert(file.clone(), text.clone());
    let (tokens, lines) = lex(&text);
    let scopes = vec![OpenScope::new(
        ScopeKind::Module { marked: false },
        0..=usize::MAX,
        directory.into(),
    )];
    let ends = closing_delimiters(&tokens);
    Reader {
        survey,
        file: &file,
        tokens: &tokens,
        lines: &lines,
        ends,
        scopes,
        definition: None,
    }
    .items();
    true
}

impl<'a> OpenScope<'a> {
    fn new(kind: ScopeKind<'a>, lines: RangeInclusive<usize>, directory: PathBuf) -> Self {
        Self {
            kind,
            lines,
            directory,
            types: BTreeMap::new(),
            brackets: 0,
        }
    }
}

impl<'a> Reader<'a> {
    fn scope(&mut self) -> &mut OpenScope<'a> {
        self.scopes.last_mut().expect("the file's own scope stays")
    }

    fn within(&self) -> Option<String> {
        self.definition.map(|(name, _)| name.into())
    }

    fn items(&mut self) {
        let tokens = self.tokens;
        // Where the current item begins.
        let mut start = 0;
        let mut at = 0;
        while at < tokens.len() {
            self.definition = self.definition.filter(|&(_, end)| at < end);
            let header = &tokens[start..at];
            match tokens[at..] {
                [Mark(b'['), ..] => self.scope().brackets += 1,
                [Mark(b']'), ..] => self.scope().brackets -= 1,
                [Mark(b'{'), ..] if is_before_const_argument(header) => at = self.ends[at],
                [Mark(b'{'), ..] => {
                    self.open(header, self.lines[at]..=self.lines[self.ends[at]]);
                    start = at + 1;
                }
                [Mark(b'}'), ..] => {
                    self.scopes.truncate((self.scopes.len() - 1).max(1));
                    start = at + 1;
                }
                [Mark(b';'), ..] if self.scope().brackets == 0 => {
                    self.statement(header);
                    start = at + 1;
                }
                [Word("macro_rules"), Mark(b'!'), Word(name), _, ..] => {
                    self.survey.macros.insert(name.into());
                    self.definition = self.definition.or(Some((name, self.ends[at + 3])));
                }
                [Word(name), Mark(b'!'), Mark(b'(' | b'[' | b'{'), ..] => {
                    self.invocation(name, &tokens[at + 2..self.ends[at + 2]]);
                }
                [Word("use"), Word(_) | Mark(b':' | b'$' | b'{'), ..] => {
                    self.import(&tokens[at + 1..])
                }
                [Word("struct" | "enum"), ..] => self.data(header, at + 1),
                [Word("fn"), ..] => self.function(&tokens[at + 1..]),
                // Outside a function's header, this may stand for whole members.
                [Mark(b'$'), Word(_), ..] if !header.iter().any(starts_member) => {
                    self.unseen_members()
                }
                [Word(name), ..] if names::is_std_variant(name) => {
                    self.like_std_variant(name, header)
                }
                _ => {}
            }
            at += 1;
        }
    }

    fn subject(&mut self, name: &str) -> SubjectType {
        let site = self.scope().types.get(name).copied().map(|line| Site {
            file: self.file.into(),
            line,
        });
        SubjectType {
            name: name.into(),
            site,
            within: self.within(),
        }
    }

    /// Starts the scope that follows these tokens.
    fn open(&mut self, header: &[Token<'a>], lines: RangeInclusive<usize>) {
        let is_keyword =
            |token: &Token<'_>| matches!(token, Word("fn" | "mod" | "trait" | "impl" | "enum"));
        let is_after_arrow = header.ends_with(&[Mark(b'='), Mark(b'>')]);
        let keyword = header
            .iter()
            .position(is_keyword)
            .filter(|_| !is_after_arrow)
            .unwrap_or(header.len());
        let (attributes, rest) = header.split_at(keyword);
        // A mark under `cfg_attr` may be off.
        let marked = attributes
            .windows(2)
            .any(|two| two == [Word("portable"), Mark(b']')])
            || matches!(self.scope().kind, ScopeKind::Module { marked: true });
        let mut directory = self.scope().directory.clone();
        let kind = match rest {
            [Word("mod"), rest @ ..] => {
                directory.push(paths(attributes).next().unwrap_or(first_name(rest)));
                self.survey.modules.push((self.file.into(), lines.clone()));
                ScopeKind::Module { marked }
            }
            [Word("trait"), rest @ ..] => {
                let outline = outline(rest);
                let bounds = words(&outline).into_iter().skip(1);
                let supertraits = bounds.filter(|word| {
                    word == FILLED_IN || names::starts_upper(word) && word != "Self"
                });
                let name = first_name(rest).into();
                self.survey.traits.push(Trait {
                    name,
                    marked,
                    supertraits: supertraits.collect(),
                    ..Trait::default()
                });
                ScopeKind::Trait(self.survey.traits.len() - 1)
            }
            [Word("impl"), rest @ ..] => {
                if may_add_methods(attributes) {
                    self.invocation("", header);
                }
                self.implementation(rest, marked)
            }
            [Word("enum"), rest @ ..] => ScopeKind::Enum(first_name(rest)),
            _ => ScopeKind::Other,
        };
        self.scopes.push(OpenScope::new(kind, lines, directory));
    }

    /// The tokens after `impl`.
    fn implementation(&mut self, rest: &[Token<'a>], marked: bool) -> ScopeKind<'a> {
        let outline = outline(
            rest.split(|&token| token == Word("where"))
                .next()
                .unwrap_or_default(),
        );
        let Some(at) = outline.iter().position(|&token| token == Word("for")) else {
            let mut of = self.subject(last_name(&outline));
            of.site = of.site.filter(|_| outline.len() == 1);
            return ScopeKind::Impl { marked, of };
        };
        let name = last_name(&outline[..at]).to_string();
        match &outline[at + 1..] {
            ty @ [Mark(b'['), ..] if !ty.contains(&Mark(b';')) => {
                self.survey
                    .for_slices
                    .insert((self.file.into(), name.clone()));
            }
            [ty] if is_parameter(*ty, rest) => self.survey.blankets.extend([name.clone()]),
            _ => {}
        }
        if rest.first() == Some(&Mark(b'<')) || outline.contains(&Mark(b'&')) {
            self.survey.generic.insert(name.clone());
        }
        self.survey.implemented.insert(name);
        ScopeKind::Other
    }

    /// A struct or an enum, whose name is at `at`.
    fn data(&mut self, attributes: &[Token<'a>], at: usize) {
        let name = first_name(&self.tokens[at..]);
        if let Some(&line) = self.lines.get(at).filter(|_| name != FILLED_IN) {
            self.scope().types.insert(name, line);
            self.survey.types.insert(name.into());
            let blocks = self
                .scopes
                .iter()
                .rev()
                .take_while(|scope| matches!(scope.kind, ScopeKind::Other));
            if let Some(body) = blocks.last() {
                let function = Site {
                    file: self.file.into(),
                    line: *body.lines.start(),
                };
                *self
                    .survey
                    .local_types
                    .entry((function, name.into()))
                    .or_default() += 1;
            }
        }
        if may_add_methods(attributes) {
            let subject = self.subject(name);
            self.survey.doubts.push((subject, Doubt::Derived));
        }
    }

    /// The tokens after `fn`.
    fn function(&mut self, rest: &[Token<'a>]) {
        let mut signature = rest
            .iter()
            .take_while(|token| !matches!(token, Mark(b'{' | b'}') | Word("fn")));
        let may_take_self = signature.any(|token| matches!(token, Word("self") | Mark(b'$')));
        if !may_take_self || rest.first() == Some(&Mark(b'(')) {
            return;
        }
        let name = first_name(rest).into();
        match self.scopes.last().map(|scope| &scope.kind) {
            Some(&ScopeKind::Trait(index)) => self.survey.traits[index].methods.extend([name]),
            Some(ScopeKind::Impl { marked, of }) => self.survey.methods.push(OwnMethod {
                name,
                marked: *marked,
                of: of.clone(),
            }),
            _ => {}
        }
    }

    /// Notes that a macro writes members of the current `impl` block or trait.
    fn unseen_members(&mut self) {
        match self.scopes.last().map(|scope| &scope.kind) {
            Some(&ScopeKind::Trait(index)) => {
                self.survey.traits[index].methods.extend([FILLED_IN.into()])
            }
            Some(ScopeKind::Impl { of, .. }) => self.survey.doubts.push((of.clone(), Doubt::Any)),
            _ => {}
        }
    }

    fn invocation(&mut self, name: &str, arguments: &[Token<'a>]) {
        if name == "include" {
            return self.include(arguments);
        }
        if !names::adds_no_items(name) || self.survey.macros.contains(name) {
            self.unseen_members();
            let words = words(arguments).into_iter().collect();
            let within = self.within();
            self.survey.invocations.push(Invocation {
                name: name.into(),
                words,
                within,
            });
        }
    }

    /// Follows an `include!` of a literal, or of a `concat!` of literals and `env!`.
    fn include(&mut self, arguments: &[Token<'a>]) {
        let mut path = String::new();
        for (at, token) in arguments.iter().enumerate() {
            match token {
                Text(name) if arguments[..at].ends_with(&[Word("env"), Mark(b'!'), Mark(b'(')]) => {
                    path.push_str(&std::env::var(name).unwrap_or_default());
                }
                Text(text) => path.push_str(text),
                _ => {}
            }
        }
        let file = self.file.with_file_name("").join(path);
        let is_found = read(self.survey, &file, &file.with_file_name(""));
        self.survey.has_gaps |= !is_found;
        self.unseen_members();
    }

    fn like_std_variant(&mut self, name: &str, before: &[Token<'a>]) {
        let owner = match (&self.scope().kind, before.last()) {
            (_, Some(Word("fn" | "const" | "static" | "struct"))) => None,
            (ScopeKind::Enum(owner), _) => Some(owner.to_string()),
            _ => return,
        };
        self.survey.like_std_variants.push(LikeStdVariant {
            name: name.into(),
            owner,
        });
    }

    /// An item that ends in a semicolon.
    fn statement(&mut self, tokens: &[Token<'a>]) {
        match tokens {
            [attributes @ .., Word("mod"), Word(name)] => {
                let inner = self.scope().directory.join(name);
                let mut is_found = false;
                for path in paths(attributes) {
                    let base = if self.scopes.len() == 1 {
                        self.file
                    } else {
                        &inner
                    };
                    let file = base.with_file_name("").join(path);
                    is_found |= read(self.survey, &file, &file.with_file_name(""));
                }
                if !is_found || attributes.contains(&Word("cfg_attr")) {
                    is_found |= read(self.survey, &inner.with_extension("rs"), &inner);
                    is_found |= read(self.survey, &inner.join("mod.rs"), &inner);
                }
                // A module that is turned off needs no file.
                self.survey.has_gaps |= !is_found && !attributes.contains(&Word("cfg"));
            }
            [.., Word("mod"), Mark(b'$'), Word(_)] => self.survey.has_gaps = true,
            _ => {
                let Some(keyword) = tokens.iter().position(|&token| token == Word("type")) else {
                    return;
                };
                let is_member = matches!(self.scope().kind, ScopeKind::Trait(_));
                if let [Word(alias), Mark(b'='), ty @ ..] = &outline(&tokens[keyword + 1..])[..]
                    && !is_member
                {
                    self.survey.aliases.insert(Alias {
                        new: alias.to_string(),
                        old: last_name(ty).into(),
                    });
                }
            }
        }
    }

    /// The tokens after `use`.
    fn import(&mut self, rest: &[Token<'a>]) {
        let words = words(
            rest.split(|&token| token == Mark(b';'))
                .next()
                .unwrap_or_default(),
        );
        let renamings = words
            .windows(3)
            .filter(|three| three[1] == "as" && three[2] != "_");
        self.survey.aliases.extend(renamings.map(|three| Alias {
            new: three[2].clone(),
            old: three[0].clone(),
        }));
        let lines = self.scope().lines.clone();
        self.survey.imports.push(Import {
            words,
            file: self.file.into(),
            lines,
        });
    }
}

/// For each token that opens a group, the index of the one that closes it.
fn closing_delimiters(tokens: &[Token<'_>]) -> Vec<usize> {
    let mut ends = vec![tokens.len().saturating_sub(1); tokens.len()];
    let mut open = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Mark(b'(' | b'[' | b'{') => open.push(at),
            Mark(b')' | b']' | b'}') => open.pop().into_iter().for_each(|start| ends[start] = at),
            _ => {}
        }
    }
    ends
}

/// Whether a brace after these tokens starts an argument, as in `impl Grid<{ 2 * N }>`.
fn is_before_const_argument(header: &[Token<'_>]) -> bool {
    let is_in_impl =
        matches!(header.last(), Some(Mark(b'<' | b','))) && header.contains(&Word("impl"));
    is_in_impl && !header.contains(&Word("where"))
}

fn starts_member(token: &Token<'_>) -> bool {
    matches!(token, Word("fn" | "const" | "type") | Mark(b'#'))
}

/// The values of the `path` attributes among these tokens.
fn paths<'a>(attributes: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    attributes.windows(3).filter_map(|three| match three {
        [Word("path"), Mark(b'='), Text(path)] => Some(*path),
        _ => None,
    })
}

/// Whether an attribute or a derive among these tokens may be a macro that gives a type methods.
pub fn may_add_methods(tokens: &[Token<'_>]) -> bool {
    // For each open group: what it follows, and whether a comma has been seen in it.
    let mut groups = Vec::new();
    for (at, &token) in tokens.iter().enumerate() {
        let previous = at.checked_sub(1).map(|before| tokens[before]);
        match token {
            Mark(b'(' | b'[') => groups.push((previous, false)),
            Mark(b')' | b']') => groups.truncate(groups.len().saturating_sub(1)),
            Mark(b',') => groups
                .last_mut()
                .into_iter()
                .for_each(|group| group.1 = true),
            Word(name) if !matches!(previous, Some(Mark(b'$' | b'='))) => {
                let lists_macros = |group: &(Option<Token<'_>>, bool)| {
                    matches!(
                        group,
                        (Some(Mark(b'#') | Word("derive")), _) | (Some(Word("cfg_attr")), true)
                    )
                };
                let is_of_portable =
                    tokens[at + 1..].starts_with(&[Mark(b':'), Mark(b':'), Word("portable")]);
                if groups.last().is_some_and(lists_macros)
                    && !is_of_portable
                    && !names::adds_no_methods(name)
                {
                    return true;
                }
            }
            _ => {}
        }
    }
    false
}

/// Whether the tokens after `impl` declare this type.
fn is_parameter(ty: Token<'_>, rest: &[Token<'_>]) -> bool {
    rest.first() == Some(&Mark(b'<'))
        && rest
            .windows(2)
            .any(|two| two == [Mark(b'<'), ty] || two == [Mark(b','), ty])
}

/// The tokens without what stands in angle brackets.
fn outline<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut outside = Vec::new();
    let mut depth = 0;
    for (at, &token) in tokens.iter().enumerate() {
        match token {
            Mark(b'<') => depth += 1,
            Mark(b'>') if at > 0 && tokens[at - 1] != Mark(b'-') => depth -= 1,
            _ if depth == 0 => outside.push(token),
            _ => {}
        }
    }
    outside
}

fn first_name<'a>(tokens: &[Token<'a>]) -> &'a str {
    if let [Word(name), ..] = tokens {
        name
    } else {
        FILLED_IN
    }
}

/// The last segment of a path's outline.
fn last_name<'a>(outline: &[Token<'a>]) -> &'a str {
    match outline {
        [.., Mark(b'$'), _] => FILLED_IN,
        [.., Word(name)] => name,
        _ => FILLED_IN,
    }
}
