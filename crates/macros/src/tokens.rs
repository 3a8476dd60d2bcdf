//! Small tools for tokens.

use proc_macro_crate::FoundCrate;
use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, GenericParam, Generics, Path};

/// The name under which the user depends on the `ambidex` crate.
pub fn crate_name() -> String {
    match proc_macro_crate::crate_name("ambidex") {
        Ok(FoundCrate::Name(name)) => name,
        Ok(FoundCrate::Itself) | Err(_) => "ambidex".into(),
    }
}

pub fn ambidex() -> TokenStream {
    let name = Ident::new(&crate_name(), Span::call_site());
    quote!(::#name)
}

/// The module that generated code takes all its names from.
pub fn probe() -> TokenStream {
    let ambidex = ambidex();
    quote!(#ambidex::__private::probe)
}

/// Generated code carries the user's spans, and must not earn the user a lint.
pub fn quiet() -> TokenStream {
    quote!(#[allow(
        warnings, unused, nonstandard_style, deprecated, overflowing_literals, private_bounds,
        private_interfaces, missing_docs, missing_debug_implementations,
        missing_copy_implementations, unreachable_pub, unused_qualifications, unused_results,
        trivial_casts, trivial_numeric_casts, single_use_lifetimes, unused_lifetimes,
        non_local_definitions, let_underscore_drop, elided_lifetimes_in_paths, clippy::all,
        clippy::pedantic, clippy::nursery, clippy::restriction
    )])
}

/// Turns the invisible brackets around a `macro_rules!` fragment into parentheses where they
/// matter. rustc ignores them in a macro's output, which would change the meaning of the plain
/// function.
pub fn show_groups(tokens: TokenStream) -> TokenStream {
    let mut shown = TokenStream::new();
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_alone = shown.is_empty() && tokens.peek().is_none();
        let TokenTree::Group(group) = token else {
            shown.extend([token]);
            continue;
        };
        let inner = show_groups(group.stream());
        if group.delimiter() != Delimiter::None {
            shown.extend([refilled(&group, inner)]);
            continue;
        }
        // syn takes an invisible group for an expression, even where it holds a label.
        if syn::parse2::<syn::Lifetime>(inner.clone()).is_ok() {
            shown.extend(inner);
            continue;
        }
        // A field, a method or an index binds more tightly than anything.
        let has_postfix = match tokens.peek() {
            Some(TokenTree::Punct(dot)) => dot.as_char() == '.' && dot.spacing() == Spacing::Alone,
            Some(TokenTree::Group(next)) => next.delimiter() == Delimiter::Bracket,
            _ => false,
        };
        let binds_loosely = !is_alone
            && match syn::parse2(inner.clone()) {
                Ok(
                    Expr::Binary(_)
                    | Expr::Cast(_)
                    | Expr::Closure(_)
                    | Expr::Range(_)
                    | Expr::Assign(_)
                    | Expr::Struct(_),
                ) => true,
                Ok(
                    Expr::If(_)
                    | Expr::Match(_)
                    | Expr::Unary(_)
                    | Expr::Reference(_)
                    | Expr::Lit(_),
                ) => has_postfix,
                _ => false,
            };
        shown.extend([TokenTree::Group(Group::new(
            if binds_loosely {
                Delimiter::Parenthesis
            } else {
                Delimiter::None
            },
            inner,
        ))]);
    }
    shown
}

/// The same brackets, at the same place in the source, around other tokens.
pub fn refilled(group: &Group, inside: TokenStream) -> TokenTree {
    let mut copy = Group::new(group.delimiter(), inside);
    copy.set_span(group.span());
    copy.into()
}

pub fn first_span(tokens: &impl ToTokens) -> Span {
    tokens
        .to_token_stream()
        .into_iter()
        .next()
        .map_or_else(Span::call_site, |token| token.span())
}

pub fn mentions(tokens: &impl ToTokens, word: &str) -> bool {
    tokens
        .to_token_stream()
        .into_iter()
        .any(|token| match token {
            TokenTree::Ident(ident) => ident == word,
            TokenTree::Group(group) => mentions(&group.stream(), word),
            _ => false,
        })
}

/// Replaces each identifier that `with` gives tokens for. It is told if the name is a lifetime's.
pub fn substitute(
    tokens: &impl ToTokens,
    with: &impl Fn(&Ident, bool) -> Option<TokenStream>,
) -> TokenStream {
    let mut replaced = TokenStream::new();
    let mut is_lifetime = false;
    for token in tokens.to_token_stream() {
        replaced.extend(match &token {
            TokenTree::Ident(ident) => {
                with(ident, is_lifetime).unwrap_or_else(|| ident.to_token_stream())
            }
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), substitute(&group.stream(), with)).into_token_stream()
            }
            _ => token.to_token_stream(),
        });
        is_lifetime = matches!(token, TokenTree::Punct(quote) if quote.as_char() == '\'');
    }
    replaced
}

pub fn replace_self(tokens: &impl ToTokens, ty: &impl ToTokens) -> TokenStream {
    substitute(tokens, &|ident, _| {
        (ident == "Self").then(|| ty.to_token_stream())
    })
}

/// `::<T, N>`. Lifetimes are left to inference.
pub fn turbofish(generics: &Generics) -> TokenStream {
    let names = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    quote!(::<#(#names),*>)
}

pub fn is_generic(generics: &Generics) -> bool {
    generics.lifetimes().count() < generics.params.len()
}

pub fn last(path: &Path) -> &Ident {
    &path.segments.last().expect("a path has a segment").ident
}

pub fn cfgs(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
}

/// The first attribute that may be a macro, which could change what the item means.
pub fn attribute_macro(attributes: &[Attribute]) -> Option<&Path> {
    let is_macro = |path: &&Path| !crate::names::is_inert(&path.segments[0].ident.to_string());
    attributes.iter().map(Attribute::path).find(is_macro)
}

/// The name without any `r#`.
pub fn name_of(ident: &Ident) -> String {
    ident.to_string().trim_start_matches("r#").into()
}

pub fn prefixed(prefix: &str, ident: &Ident) -> Ident {
    Ident::new(&format!("{prefix}{}", name_of(ident)), ident.span())
}

pub fn twin_name(ident: &Ident) -> Ident {
    prefixed("__portable_", ident)
}

pub fn ungrouped(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(group) => ungrouped(&group.elem),
        syn::Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}
