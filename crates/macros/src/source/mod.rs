//! What a macro learns from the crate's source, because rustc does not pass it.
//!
//! Nothing here chooses a function. It chooses what rustc is asked to check, or what lowering refuses.

mod lexer;
mod survey;

use crate::tokens::{last, name_of};
use proc_macro2::Ident;
use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{LazyLock, Mutex},
};
use survey::Survey;
use syn::{Attribute, Path, Token, parse::Parser, punctuated::Punctuated};

/// The macro runs inside rustc, whose arguments name the crate's root and its dependencies.
pub static RUSTC_ARGUMENTS: LazyLock<Vec<String>> =
    LazyLock::new(|| std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect());

static SURVEY: LazyLock<Mutex<Survey>> = LazyLock::new(|| {
    let mut survey = Survey::default();
    for root in RUSTC_ARGUMENTS.iter().filter(|argument| argument.ends_with(".rs")).map(PathBuf::from) {
        survey.visit(&root, &root.with_file_name(""));
    }
    Mutex::new(survey)
});

fn in_crate<T>(ask: impl FnOnce(&Survey) -> T) -> T {
    ask(&SURVEY.lock().expect("no panic holds the lock"))
}

/// The file that holds a span. It is surveyed now if no `mod` led to it.
fn file_of(span: proc_macro::Span) -> PathBuf {
    let file = span.local_file().and_then(|file| file.canonicalize().ok()).unwrap_or_default();
    SURVEY.lock().expect("no panic holds the lock").visit(&file, &file.with_extension(""));
    file
}

/// What holds of some trait of this crate that has a method of a given name.
#[derive(Clone, Copy)]
pub struct TraitMethod {
    pub unmarked: bool,
    pub blanket: bool,
}

pub fn trait_method(name: &str) -> Option<TraitMethod> {
    in_crate(|survey| {
        let traits = survey.trait_methods.get(name)?;
        Some(TraitMethod {
            unmarked: traits.iter().any(|(_, marked)| !marked),
            blanket: traits.iter().any(|(name, _)| survey.blankets.contains(name)),
        })
    })
}

pub fn declares_trait(name: &str) -> bool {
    in_crate(|survey| survey.traits.contains(name))
}

/// Whether the crate imports `root::name` anywhere.
pub fn imports(root: &str, name: &str) -> bool {
    in_crate(|survey| survey.imports(root, name))
}

/// The methods in the `impl` blocks of this type that are not marked.
pub fn unmarked_methods(ty: &Ident) -> BTreeSet<String> {
    let span = ty.span().unwrap();
    let site = (file_of(span), span.line());
    in_crate(|survey| survey.unmarked_methods(&name_of(ty), &site))
}

/// Whether the current file implements this trait for a slice.
pub fn implements_for_slice(name: &Ident) -> bool {
    let file = file_of(proc_macro::Span::call_site());
    in_crate(|survey| survey.for_slices.contains(&(file, name_of(name))))
}

/// The traits that a type derives.
pub fn derives(attributes: &[Attribute]) -> Vec<String> {
    let above = above();
    let lists = attributes.iter().chain(&above).filter(|attribute| attribute.path().is_ident("derive"));
    let paths = lists.filter_map(|list| list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok());
    paths.flatten().map(|path| last(&path).to_string()).collect()
}

/// The attributes just above `#[portable]`. rustc has expanded those already, so only the source has them.
fn above() -> Vec<Attribute> {
    let site = proc_macro::Span::call_site();
    let file = file_of(site);
    let text = in_crate(|survey| {
        let mut lines: Vec<&str> = survey.files.get(&file).map_or("", |text| text).lines().take(site.line()).collect();
        let own: String = lines.pop().unwrap_or_default().chars().take(site.column().saturating_sub(1)).collect();
        // Attributes hold no braces or semicolons outside comments, so the item before ends the search.
        let code = lines.into_iter().chain([&*own]).map(|line| line.split("//").next().unwrap_or_default());
        let code: Vec<_> = code.rev().take_while(|line| !line.contains(['{', '}', ';'])).collect();
        code.into_iter().rev().collect::<Vec<_>>().join("\n")
    });
    // Text that does not lex is a hard error in rustc, so only balanced attributes are tried.
    let is_balanced = |[open, close]: [char; 2]| text.matches(open).count() == text.matches(close).count();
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
