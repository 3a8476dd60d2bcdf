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
mod source;
mod std_names;
mod tokens;
mod traits;

use body::Origin;
use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::{
    Attribute, Item, Result,
    parse::{ParseStream, Parser},
};

fn expand(
    attribute: TokenStream,
    item: TokenStream,
    with: fn(proc_macro2::TokenStream, Item) -> Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let item = tokens::show_groups(item.into());
    let expanded = syn::parse2(item.clone()).and_then(|parsed| with(attribute.into(), parsed));
    // The item stays after an error, so that its users report nothing more.
    expanded
        .unwrap_or_else(|error| [item, error.into_compile_error()].into_iter().collect())
        .into()
}

/// Starts the options of an attribute of ours that has been moved below the item's others.
const MOVED: &str = "__moved";

/// Like `expand`, but another macro on the item goes first, as it may change what the item means.
fn expand_last(
    name: &str,
    attribute: TokenStream,
    item: TokenStream,
    with: fn(proc_macro2::TokenStream, Item) -> Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let mut options = attribute.into_iter().peekable();
    if options
        .next_if(|token| token.to_string() == MOVED)
        .is_some()
    {
        return expand(options.collect(), item, with);
    }
    let options = TokenStream::from_iter(options);
    let Some((attributes, rest)) = with_attribute_macro(item.clone()) else {
        return expand(options, item, with);
    };
    let ambidex = tokens::ambidex();
    let [name, moved] = [name, MOVED].map(|word| format_ident!("{word}"));
    let options = proc_macro2::TokenStream::from(options);
    quote!(#(#attributes)* #[#ambidex::#name(#moved #options)] #rest).into()
}

/// An item's attributes and the rest of it, if it has code and one of them may be a macro.
fn with_attribute_macro(item: TokenStream) -> Option<(Vec<Attribute>, proc_macro2::TokenStream)> {
    let split = |input: ParseStream<'_>| Ok((input.call(Attribute::parse_outer)?, input.parse()?));
    let starts_with_attribute = matches!(
        item.clone().into_iter().next(),
        Some(proc_macro::TokenTree::Punct(_))
    );
    let (attributes, rest) = starts_with_attribute.then(|| split.parse(item.clone()).ok())??;
    tokens::attribute_macro(&attributes)?;
    matches!(
        syn::parse(item),
        Ok(Item::Fn(_) | Item::Impl(_) | Item::Trait(_))
    )
    .then_some((attributes, rest))
}

/// Makes a function a kernel, which `name::run` launches on a device.
#[proc_macro_attribute]
pub fn kernel(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand_last("kernel", attribute, item, kernel::expand)
}

/// Makes a function, struct, enum, trait, `impl` block or inline module usable in kernels.
#[proc_macro_attribute]
pub fn portable(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand_last("portable", attribute, item, |attribute, item| {
        portable::expand(Origin::User, attribute, item)
    })
}

/// `#[portable]` for Ambidex's own library. Its output compiles in no other crate.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn library_portable(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand(attribute, item, |attribute, item| {
        let expanded = portable::expand(Origin::Library, attribute, item)?;
        let quiet = tokens::quiet();
        let proof = Origin::Library.proof();
        Ok(quote!(#expanded #quiet const _: () = { #proof };))
    })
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
    expand(attribute, item, library::expand)
}

/// Declares the decoys that probes share. It is for Ambidex's own use.
#[doc(hidden)]
#[proc_macro]
pub fn common_decoys(_: TokenStream) -> TokenStream {
    body::search::common_decoys().into()
}
