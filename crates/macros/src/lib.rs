//! The attributes of the `ambidex` crate, which documents them.
//!
//! A macro sees no types, and these never guess any. Each keeps its item and adds, for each
//! function:
//!
//! - its **syntax**, as data;
//! - a **probe**: a copy of the body that never runs, in which literals, calls and operators pass
//!   through zero-sized witnesses. rustc infers the witnesses' types, and those are the facts;
//! - a **twin** with the same parameters, whose return type names the function. A caller's probe
//!   resolves the twin exactly as rustc resolves the original.

mod body;
mod compiler;
mod data;
mod function;
mod kernel;
mod library;
mod names;
mod namesakes;
mod operator;
mod parameter;
mod portable;
mod record;
mod recovery;
mod source;
mod std_names;
mod tokens;
mod traits;

use proc_macro::TokenStream;
use proc_macro2::{TokenStream as Tokens, TokenTree};
use quote::{format_ident, quote};
use syn::{
    Attribute, Error, Item, Result,
    parse::{ParseStream, Parser},
};

/// Turns an attribute's options and its item into the macro's output.
type Expander = fn(Tokens, Item) -> Result<Tokens>;

fn expand(attribute: Tokens, item: Tokens, with: Expander) -> Tokens {
    let item = tokens::show_groups(item);
    // The item stays after an error, so that its users report nothing more.
    let with_error = |item: Tokens, error: Error| {
        let error = error.into_compile_error();
        quote!(#item #error)
    };
    let syntax_error = match syn::parse2(item.clone()) {
        Ok(parsed) => {
            return with(attribute, parsed).unwrap_or_else(|error| with_error(item, error));
        }
        Err(error) => error,
    };
    let recovered = syn::parse2(recovery::hide_broken_bodies(item.clone()))
        .and_then(|parsed| with(attribute, parsed))
        .map_or(item, recovery::restore_bodies);
    // An editor marks the mistake itself. rustc may know syntax that we do not, and must stop.
    if compiler::is_editor() {
        recovered
    } else {
        with_error(recovered, syntax_error)
    }
}

/// Starts the options of an attribute of ours that has been moved below the item's others.
const MOVED: &str = "__moved";

/// Like `expand`, but another macro on the item goes first, as it may change what the item means.
fn expand_last(
    name: &str,
    attribute: TokenStream,
    item: TokenStream,
    with: Expander,
) -> TokenStream {
    let mut options = Tokens::from(attribute).into_iter().peekable();
    let has_moved = options
        .next_if(|token| token.to_string() == MOVED)
        .is_some();
    let options = Tokens::from_iter(options);
    let item = Tokens::from(item);
    if !has_moved && let Some((attributes, rest)) = with_attribute_macro(&item) {
        let ambidex = tokens::ambidex();
        let name = format_ident!("{name}");
        let moved = format_ident!("{MOVED}");
        return quote!(#(#attributes)* #[#ambidex::#name(#moved #options)] #rest).into();
    }
    expand(options, item, with).into()
}

/// An item's attributes and the rest of it, if it has code and one of them may be a macro.
fn with_attribute_macro(item: &Tokens) -> Option<(Vec<Attribute>, Tokens)> {
    // Most items start with no attribute, and need not be parsed twice.
    let TokenTree::Punct(_) = item.clone().into_iter().next()? else {
        return None;
    };
    let split = |input: ParseStream<'_>| Ok((input.call(Attribute::parse_outer)?, input.parse()?));
    let (attributes, rest) = split.parse2(item.clone()).ok()?;
    tokens::attribute_macro(&attributes)?;
    let has_code = matches!(
        syn::parse2(item.clone()),
        Ok(Item::Fn(_) | Item::Impl(_) | Item::Trait(_))
    );
    has_code.then_some((attributes, rest))
}

/// Makes a function a kernel, which `name::run` launches on a device.
#[proc_macro_attribute]
pub fn kernel(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand_last("kernel", attribute, item, kernel::expand)
}

/// Makes a function, struct, enum, trait, `impl` block or inline module usable in kernels.
#[proc_macro_attribute]
pub fn portable(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand_last("portable", attribute, item, portable::expand_for_user)
}

/// `#[portable]` for Ambidex's own library. Its output compiles in no other crate.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn library_portable(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand(attribute.into(), item.into(), portable::expand_for_library).into()
}

/// Makes a struct that holds buffers a kernel's parameter.
#[proc_macro_derive(Parameter, attributes(tile))]
pub fn derive_parameter(item: TokenStream) -> TokenStream {
    let expanded = syn::parse(item).and_then(|input| record::expand(&input));
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Gives kernels a body for something of std's or glam's. It is for Ambidex's own library.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn library(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand(attribute.into(), item.into(), library::expand).into()
}

/// Declares the decoys that probes share. It is for Ambidex's own use.
#[doc(hidden)]
#[proc_macro]
pub fn common_decoys(_: TokenStream) -> TokenStream {
    body::search::common_decoys().into()
}
