//! `#[library]`: bodies for what std and glam define. Only twins come out, so the bodies are
//! type-checked but neither borrow-checked nor ever run.

use crate::{
    body::{self, CodeOwner},
    function::{self, takes_self_by_value, twin_signature},
    names, operator,
    tokens::{
        first_span, last, name_of, prefixed, probe, quiet, replace_self, turbofish, twin_name,
        ungrouped,
    },
};
use ambidex_syntax::Operator;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{
    Error, FnArg, ImplItem, ImplItemFn, Item, ItemFn, ItemImpl, Receiver, Result, Signature, Type,
    parse_quote,
};

pub fn expand(attribute: TokenStream, item: Item) -> Result<TokenStream> {
    match &item {
        Item::Fn(function) => Ok(free_function(attribute, function)),
        Item::Impl(
            item @ ItemImpl {
                trait_: Some((_, path, _)),
                ..
            },
        ) => match Operator::of_trait(&last(path).to_string()) {
            Some(op) => operator::expand(item, op, CodeOwner::Library),
            None => Err(Error::new_spanned(path, "not an operator trait")),
        },
        Item::Impl(item) => Ok(extension(&prefixed("__", &syn::parse2(attribute)?), item)),
        _ => Err(Error::new(
            first_span(&item),
            "`#[library]` marks a function or an `impl` block",
        )),
    }
}

/// With a path, it stands for that function. Without one, it is a helper that only kernels call.
fn free_function(original: TokenStream, function: &ItemFn) -> TokenStream {
    let ItemFn {
        attrs, vis, sig, ..
    } = function;
    let quiet = quiet();
    let stand_in = original
        .is_empty()
        .then(|| quote!(#(#attrs)* #quiet #vis #sig { unreachable!("only kernels call this") }));
    let identity = stand_in.is_none().then_some(original);
    let namesake = function::namesake(
        function,
        CodeOwner::Library,
        identity,
        quote!(#[doc(hidden)]),
        quote!(),
    );
    quote!(#stand_in #namesake)
}

/// Methods of a foreign type, as an extension trait that every probe has in scope.
fn extension(name: &Ident, item: &ItemImpl) -> TokenStream {
    let quiet = quiet();
    let ty = &item.self_ty;
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let methods: Vec<&ImplItemFn> = item
        .items
        .iter()
        .filter_map(|member| {
            if let ImplItem::Fn(method) = member {
                Some(method)
            } else {
                None
            }
        })
        .collect();
    let declared: Vec<_> = methods
        .iter()
        .map(|method| twin_signature(&method.sig, twin_name(&method.sig.ident)))
        .collect();
    let twins = methods
        .iter()
        .zip(&declared)
        .map(|(ImplItemFn { sig, block, .. }, twin)| {
            let is_inherent = names::is_inherent(&name.to_string()[2..], &name_of(&sig.ident));
            let origin = if is_inherent {
                CodeOwner::Library
            } else {
                CodeOwner::LibraryTrait
            };
            function::twin_with(
                sig,
                twin,
                origin,
                quote!(),
                body::definition(sig, &item.generics, block, origin, None),
            )
        });
    let may_be_unsized =
        matches!(ungrouped(ty), Type::Slice(_)) || item.generics.type_params().any(is_unsized);
    let sized = (!may_be_unsized).then(|| quote!(: Sized));
    let inherent: Vec<_> = methods
        .iter()
        .map(|method| &method.sig)
        .filter(|method| names::is_inherent(&name.to_string()[2..], &name_of(&method.ident)))
        .filter(|method| {
            takes_self_by_value(method) || names::is_contested(&name_of(&method.ident))
        })
        .collect();
    let first = (!inherent.is_empty()).then(|| priority(name, item, &inherent));
    quote! {
        #quiet
        pub trait #name #generics #sized #bounds { #(#declared;)* }
        #quiet
        impl #generics #name #arguments for #ty #bounds { #(#twins)* }
        #first
    }
}

fn is_unsized(param: &syn::TypeParam) -> bool {
    param.bounds.iter().any(|bound| {
        matches!(
            bound,
            syn::TypeParamBound::Trait(syn::TraitBound {
                modifier: syn::TraitBoundModifier::Maybe(_),
                ..
            })
        )
    })
}

/// Twins that rustc finds just before a trait's methods, where it would find the inherent ones.
fn priority(extension: &Ident, item: &ItemImpl, methods: &[&Signature]) -> TokenStream {
    let probe = probe();
    let quiet = quiet();
    let ty = &item.self_ty;
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let forwarders = methods.iter().map(|method| {
        let twin = twin_name(&method.ident);
        let turbofish = turbofish(&method.generics);
        let unknowns = method.inputs.iter().map(|_| quote!(#probe::__any()));
        let forward = quote!({ <#ty as #extension #arguments>::#twin #turbofish(#(#unknowns),*) });
        let forwarder = |mut signature: Signature, receiver: Option<FnArg>| {
            if let Some(receiver) = receiver {
                signature.inputs[0] = receiver;
            }
            let signature = replace_self(&signature, ty);
            quote!(#signature #forward)
        };
        let by_path = names::is_contested(&name_of(&method.ident)).then(|| {
            let receiver = method
                .receiver()
                .map(|Receiver { ty, .. }| parse_quote!(_: #ty));
            forwarder(
                twin_signature(method, prefixed("__std_", &method.ident)),
                receiver,
            )
        });
        let by_value = takes_self_by_value(method).then(|| {
            forwarder(
                twin_signature(method, twin.clone()),
                Some(parse_quote!(&self)),
            )
        });
        quote!(#by_path #by_value)
    });
    let name = prefixed("__First", extension);
    quote! {
        #quiet
        pub trait #name #generics #bounds { #(#forwarders)* }
        impl #generics #name #arguments for #probe::__Receiver<#ty> #bounds {}
        impl #generics #name #arguments for &#ty #bounds {}
        impl #generics #name #arguments for &mut #ty #bounds {}
    }
}
