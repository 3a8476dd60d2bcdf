//! What a macro learns from the crate's source, because rustc does not pass it.
//!
//! rustc cannot be asked which methods an inferred type has of its own, nor what a type derived
//! above our attribute. Nothing here chooses a function: it chooses what rustc is asked to check,
//! or what lowering refuses. Where the files may not tell all, the answer is the cautious one.

mod lexer;
mod reader;
mod survey;

pub use survey::{Doubt, OwnMethods};

use crate::{compiler, names, tokens::name_of};
use proc_macro2::Ident;
use quote::quote;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex},
};
use survey::{CrateSurvey, Site};
use syn::{Attribute, parse::Parser};

static SURVEY: LazyLock<Mutex<CrateSurvey>> = LazyLock::new(|| {
    let mut survey = CrateSurvey::default();
    let roots = compiler::ARGUMENTS
        .iter()
        .filter(|argument| argument.ends_with(".rs"));
    for root in roots.map(Path::new) {
        reader::read(&mut survey, root, &root.with_file_name(""));
    }
    survey.has_gaps |= survey.files.is_empty();
    Mutex::new(survey)
});

fn in_crate<T>(ask: impl FnOnce(&mut CrateSurvey) -> T) -> T {
    if compiler::is_editor() {
        // What its server had read would be out of date at the next edit.
        return ask(&mut CrateSurvey::default());
    }
    ask(&mut SURVEY.lock().expect("no panic holds the lock"))
}

fn file_of(span: proc_macro::Span) -> PathBuf {
    span.local_file()
        .and_then(|file| file.canonicalize().ok())
        .unwrap_or_default()
}

/// The file that holds our attribute. It is surveyed now if no `mod` led to it.
fn current_file() -> PathBuf {
    let file = file_of(proc_macro::Span::call_site());
    in_crate(|survey| reader::read(survey, &file, &file.with_extension("")));
    file
}

/// What holds of some trait of this crate that has a method of a given name.
#[derive(Clone, Copy)]
pub struct TraitMethod {
    pub blanket: bool,
}

pub fn trait_method(name: &str) -> Option<TraitMethod> {
    in_crate(|survey| {
        let mut traits = survey
            .traits
            .iter()
            .filter(|own| own.methods.contains(name))
            .peekable();
        traits.peek()?;
        Some(TraitMethod {
            blanket: traits.any(|own| survey.blankets.contains(&own.name)),
        })
    })
}

pub fn declares_trait(name: &str) -> bool {
    in_crate(|survey| survey.traits.iter().any(|own| own.name == name))
}

/// Whether the crate imports `root::name` anywhere.
pub fn imports(root: &str, name: &str) -> bool {
    in_crate(|survey| survey.imports(root, name))
}

/// Whether, at our attribute, the name is imported from a crate other than std.
pub fn imports_from_outside(name: &str) -> bool {
    let site = Site {
        file: current_file(),
        line: proc_macro::Span::call_site().line(),
    };
    in_crate(|survey| survey.imports_from_outside(name, &site))
}

/// Whether the crate gives this name to something that has another.
pub fn is_alias(name: &str) -> bool {
    in_crate(|survey| survey.aliases.iter().any(|alias| alias.new == name))
}

/// Whether one function has two types of this name, which `type_name` does not tell apart.
pub fn shares_path(ty: &Ident) -> bool {
    let name = name_of(ty);
    in_crate(|survey| {
        survey
            .local_types
            .iter()
            .any(|((_, own), &count)| *own == name && count > 1)
    })
}

/// These names, and all that they may be aliases of.
pub fn with_old_names(names: &[String]) -> Vec<String> {
    in_crate(|survey| {
        let old = survey
            .aliases
            .iter()
            .filter(|alias| names.contains(&alias.new))
            .map(|alias| &alias.old);
        names.iter().chain(old).cloned().collect()
    })
}

/// Whether the crate may use a name such as `Some` for something of its own.
pub fn redefines(name: &str) -> bool {
    in_crate(|survey| survey.redefines(name))
}

/// Whether a bound may give a type parameter a method of this name that has no twin.
pub fn may_give(bound: &str, method: &str) -> bool {
    in_crate(|survey| survey.may_give(bound, method))
}

pub fn own_methods(ty: &Ident, attributes: &[Attribute]) -> OwnMethods {
    let span = ty.span().unwrap();
    let site = Site {
        file: file_of(span),
        line: span.line(),
    };
    let mut own = in_crate(|survey| {
        // If no `mod` led to the type's own file, others may have been missed too.
        survey.has_gaps |= !survey.files.contains_key(&site.file);
        reader::read(survey, &site.file, &site.file.with_extension(""));
        survey.own_methods(&name_of(ty), &site)
    });
    // The files do not show the attributes that a macro passes on.
    let text = quote!(#(#attributes)*).to_string();
    let (tokens, _lines) = lexer::lex(&text);
    if reader::may_add_methods(&tokens) {
        own.doubt = own.doubt.max(Doubt::Derived);
    }
    own
}

/// The methods that a type may get from std's traits, or from a generic impl of a portable trait of
/// this crate.
pub fn methods_from_traits(derives: &[String]) -> BTreeSet<String> {
    in_crate(|survey| {
        let implemented = survey
            .implemented
            .iter()
            .chain(derives)
            .map(String::as_str)
            .chain(["Into", "TryInto"]);
        let of_std = implemented
            .flat_map(names::methods_of_std_trait)
            .map(String::from);
        let generic = survey
            .traits
            .iter()
            .filter(|own| own.marked && survey.generic.contains(&own.name));
        let of_crate = generic
            .flat_map(|own| &own.methods)
            .filter(|name| *name != survey::FILLED_IN);
        of_std.chain(of_crate.cloned()).collect()
    })
}

/// Whether the current file implements this trait for a slice.
pub fn implements_for_slice(name: &Ident) -> bool {
    let file = current_file();
    in_crate(|survey| survey.for_slices.contains(&(file, name_of(name))))
}

/// The attributes just above `#[portable]`. rustc has expanded those already, so only the source
/// has them.
pub fn attributes_above() -> Vec<Attribute> {
    let site = proc_macro::Span::call_site();
    let file = current_file();
    let text = in_crate(|survey| {
        let mut lines: Vec<&str> = survey
            .files
            .get(&file)
            .map_or("", |text| text)
            .lines()
            .take(site.line())
            .collect();
        let own: String = lines
            .pop()
            .unwrap_or_default()
            .chars()
            .take(site.column().saturating_sub(1))
            .collect();
        // Attributes hold no braces or semicolons outside comments, so the item before ends the
        // search.
        let code = lines
            .into_iter()
            .chain([&*own])
            .map(|line| line.split("//").next().unwrap_or_default());
        let code: Vec<_> = code
            .rev()
            .take_while(|line| !line.contains(['{', '}', ';']))
            .collect();
        code.into_iter().rev().collect::<Vec<_>>().join("\n")
    });
    // Text that does not lex is a hard error in rustc, so only balanced attributes are tried.
    let is_balanced =
        |[open, close]: [char; 2]| text.matches(open).count() == text.matches(close).count();
    if !text.contains("derive")
        || !is_balanced(['(', ')'])
        || !is_balanced(['[', ']'])
        || text.contains("/*")
        || text.contains("*/")
    {
        return Vec::new();
    }
    Attribute::parse_outer.parse_str(&text).unwrap_or_default()
}
