//! The two things that a macro learns from its source file, because rustc does not pass them.

use crate::tokens::last;
use syn::{Attribute, Path, Token, parse::Parser, punctuated::Punctuated};

fn own_file() -> String {
    proc_macro::Span::call_site().local_file().and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default()
}

/// Whether the file implements this trait for a slice.
pub fn implements_for_slice(name: &str) -> bool {
    let (source, start) = (own_file(), format!("{name} for ["));
    source.split(&start).skip(1).any(|rest| rest.split('{').next().is_some_and(|ty| !ty.contains(';')))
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
    let mut lines: Vec<String> = own_file().lines().take(site.line()).map(String::from).collect();
    if let Some(own) = lines.last_mut() {
        *own = own.chars().take(site.column().saturating_sub(1)).collect();
    }
    // Attributes hold no braces or semicolons outside comments, so the item before ends the search.
    let code = lines.iter().map(|line| line.split("//").next().unwrap_or_default());
    let code: Vec<_> = code.rev().take_while(|line| !line.contains(['{', '}', ';'])).collect();
    let text = code.into_iter().rev().collect::<Vec<_>>().join("\n");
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
