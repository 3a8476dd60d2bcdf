//! Has rustc confirm that a name which we take for std's is std's.
//!
//! A glob import may not shadow a name of an outer scope in another `use`, unless both mean the
//! same item. So the user's path is imported under an alias, and the real item under the same alias
//! by a glob in an inner scope.

use crate::tokens::{last, prefixed, probe};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Path, PathArguments};

pub fn without_arguments(path: &Path) -> Path {
    let mut path = path.clone();
    path.segments
        .iter_mut()
        .for_each(|segment| segment.arguments = PathArguments::None);
    path
}

/// A block that does not compile unless the macro, derive or variant is std's of that name.
pub fn confirm(path: &Path) -> TokenStream {
    let alias = prefixed("kernels_know_only_stds_", last(path));
    let path = without_arguments(path);
    compare(quote!(#path as #alias), &alias)
}

/// The same for a trait, whatever derive has its name.
pub fn confirm_trait(path: &Path) -> TokenStream {
    let alias = prefixed("kernels_know_only_stds_", last(path));
    let path = without_arguments(path);
    compare(quote!(#path::{self as #alias}), &alias)
}

fn compare(import: TokenStream, alias: &syn::Ident) -> TokenStream {
    let probe = probe();
    quote!({ use #import; { use #probe::__std::*; use #alias as _; } };)
}
