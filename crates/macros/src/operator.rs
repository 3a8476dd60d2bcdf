//! Impls of std's operator traits. Those cannot hold twins, so each gets a parallel trait for rustc to
//! find, and an entry in a registry for code that is too generic for that.

use crate::{
    body::{self, Origin},
    tokens::{is_generic, probe, quiet, replace_self, substitute},
};
use ambidex_syntax::Operator;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, FnArg, ImplItem, ImplItemFn, ItemImpl, PathArguments, Result, parse_quote};

/// The impl's required method. Kernels derive the others from it, so they may not be overridden.
fn required_method(item: &ItemImpl, op: Operator) -> Result<&ImplItemFn> {
    let methods =
        || item.items.iter().filter_map(|member| if let ImplItem::Fn(method) = member { Some(method) } else { None });
    if let Some(other) =
        methods().map(|method| &method.sig.ident).find(|name| *name != op.method() && *name != "size_hint")
    {
        let message = format!("kernels derive `{other}` from `{}`, and would not run this; remove it", op.method());
        return Err(Error::new_spanned(other, message));
    }
    let found = methods().find(|method| method.sig.ident == op.method());
    found.ok_or_else(|| Error::new_spanned(&item.self_ty, format!("this impl needs `fn {}`", op.method())))
}

pub fn expand(item: &ItemImpl, op: Operator, origin: Origin) -> Result<TokenStream> {
    let (probe, quiet, code, left) = (probe(), quiet(), op as u8, &item.self_ty);
    let path = &item.trait_.as_ref().expect("the impl is of a trait").1;
    let right = match &path.segments.last().expect("a path has a segment").arguments {
        PathArguments::AngleBracketed(arguments) => replace_self(&arguments.args.first(), left),
        _ => left.to_token_stream(),
    };
    let ImplItemFn { sig, block, .. } = required_method(item, op)?;
    let mut signature = sig.clone();
    // Lowering follows values, not types, so any iterator of the right items describes the body.
    if let (Operator::Sum | Operator::Product, Some(FnArg::Typed(iterator))) = (op, signature.inputs.first_mut()) {
        *iterator.ty = parse_quote!(::core::iter::Empty<#right>);
    }
    let definition = body::definition(&signature, block, origin, None);

    if origin == Origin::Library && item.generics.params.is_empty() {
        let definition = replace_self(&definition, left);
        return Ok(quote! {
            #quiet
            const _: () = {
                use #probe::*;
                __register!(__library_operator::<#code, #left, #right>(|| #definition));
            };
        });
    }

    let associated = ["Output", "Item", "IntoIter", "Error"].map(|name| {
        let own = item.items.iter().find_map(|member| match member {
            ImplItem::Type(alias) if alias.ident == name => Some(alias.ty.to_token_stream()),
            _ => None,
        });
        let inherited = match (op, name) {
            (Operator::IndexMut, "Output") => quote!(<#left as ::core::ops::Index<#right>>::Output),
            (Operator::DoubleEndedIterator, "Item") => quote!(<#left as ::core::iter::Iterator>::Item),
            _ => quote!(()),
        };
        let (name, ty) = (quote::format_ident!("{name}"), own.unwrap_or(inherited));
        quote!(type #name = #ty;)
    });
    let (generics, _, bounds) = item.generics.split_for_impl();
    let registration = (origin != Origin::Library).then(|| register(item, code, &right));
    Ok(quote! {
        #quiet
        const _: () = {
            use #probe::*;
            impl #generics __Op<#code, #right> for #left #bounds {
                #(#associated)*
                fn __define() -> ::core::result::Result<__Definition, ::std::string::String> {
                    #definition
                }
            }
            #registration
        };
    })
}

/// Registers the impl. One with a type parameter is registered for each number that meets its bounds.
fn register(item: &ItemImpl, code: u8, right: &TokenStream) -> TokenStream {
    let (generics, left) = (&item.generics, &item.self_ty);
    let erased = |tokens: &dyn ToTokens| {
        let is_declared = |name: &syn::Ident| generics.lifetimes().any(|param| param.lifetime.ident == *name);
        substitute(&replace_self(&tokens, left), &|name, is_lifetime| {
            (is_lifetime && is_declared(name)).then(|| quote!(static))
        })
    };
    let entry = erased(&quote!(__operator::<#code, #left, #right>()));
    if !is_generic(generics) {
        return quote!(__register!(#entry););
    }
    let mut params = generics.type_params();
    let (Some(param), None, None) = (params.next(), params.next(), generics.const_params().next()) else {
        return quote!();
    };
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let predicates = predicates.filter(|predicate| matches!(predicate, syn::WherePredicate::Type(_)));
    let (name, declared, bounds) = (&param.ident, erased(param), erased(&quote!(where #(#predicates),*)));
    quote! {
        struct __Instance<T>(T);
        impl<#declared> __Instance<#name> #bounds {
            fn __entry() -> ::core::option::Option<__OperatorUse> where #name: 'static {
                ::core::option::Option::Some(#entry)
            }
        }
        impl<T> __NoEntry for __Instance<T> {}
        __register_numbers!(__Instance);
    }
}
