//! The attributes of the `ambidex` crate, which documents them.
//!
//! A macro sees no types, and these never guess any. Each keeps its item and adds, for each function:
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
mod portable;
mod source;
mod tokens;
mod traits;

use proc_macro::TokenStream;
use syn::{Item, Result};

fn expand(
    attribute: TokenStream,
    item: TokenStream,
    with: fn(proc_macro2::TokenStream, Item) -> Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let item = tokens::show_groups(item.into());
    let expanded = syn::parse2(item.clone()).and_then(|parsed| with(attribute.into(), parsed));
    // The item stays after an error, so that its users report nothing more.
    expanded.unwrap_or_else(|error| [item, error.into_compile_error()].into_iter().collect()).into()
}

/// Makes a function a kernel, which `name::run` launches on a device.
#[proc_macro_attribute]
pub fn kernel(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand(attribute, item, kernel::expand)
}

/// Makes a function, struct, enum, trait, `impl` block or inline module usable in kernels.
#[proc_macro_attribute]
pub fn portable(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand(attribute, item, portable::expand)
}

/// Gives kernels a body for something of std's or glam's. It is for Ambidex's own library.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn library(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand(attribute, item, library::expand)
}
