//! Portable traits. Each method's twin is a member of the trait, and each impl vouches for its
//! twins.

use crate::{
    body::{self, CodeOwner},
    function::{self, argument, returns_opaque, twin_signature, twin_with},
    names, namesakes,
    tokens::{
        cfgs, is_generic, last, mentions, name_of, probe, quiet, turbofish, twin_name, ungrouped,
    },
};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use std::sync::atomic::{AtomicUsize, Ordering};
use syn::{
    FnArg, Generics, ImplItem, ItemImpl, ItemTrait, Path, TraitItem, TraitItemFn, Type, Visibility,
    parse_quote,
};

/// A twin for a trait's method. It runs only where the impl vouches that rustc calls this body.
pub fn twin(
    origin: CodeOwner,
    signature: &syn::Signature,
    outer: &Generics,
    block: Option<&syn::Block>,
    implemented: &TokenStream,
    sized: bool,
) -> TokenStream {
    let name = name_of(&signature.ident);
    let mut twin = twin_signature(signature, twin_name(&signature.ident));
    if sized {
        twin.generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(Self: ::core::marker::Sized));
    }
    let origin = origin.in_trait();
    let definition = match block {
        Some(block) => body::definition(signature, outer, block, origin, None),
        None => quote!(::core::result::Result::Err(
            ::std::format!("`{}` has no portable body", #name)
        )),
    };
    let define_result = (block.is_none() && returns_opaque(signature)).then(|| {
        let method = &signature.ident;
        let turbofish = turbofish(&signature.generics);
        let arguments = signature
            .inputs
            .iter()
            .enumerate()
            .map(|(position, input)| match input {
                FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
                FnArg::Typed(_) if mentions(input, "impl") => {
                    let witness = argument(position, input);
                    quote!(__param(#witness))
                }
                FnArg::Typed(_) => argument(position, input).into_token_stream(),
            });
        quote! {
            if false {
                __tap(__result, #implemented::#method #turbofish(#(#arguments),*));
                loop {}
            }
        }
    });
    let quiet = quiet();
    let twin = twin_with(
        signature,
        &twin,
        origin,
        quote!(#define_result),
        quote!(__vouched(#implemented::__portable_impl, #name, #definition)),
    );
    quote!(#[doc(hidden)] #quiet #twin)
}

pub fn expand(origin: CodeOwner, mut item: ItemTrait) -> TokenStream {
    let name = item.ident.clone();
    let probe = probe();
    let quiet = quiet();
    let arguments = item.generics.split_for_impl().1.to_token_stream();
    let implemented = quote!(<Self as #name #arguments>);
    let methods: Vec<TraitItemFn> = item
        .items
        .iter()
        .filter_map(|item| {
            if let TraitItem::Fn(method) = item {
                Some(method.clone())
            } else {
                None
            }
        })
        .collect();
    // Twins that need `Self: Sized` keep `dyn Trait` legal on the host, but cannot be called on a
    // slice.
    let sized = !crate::source::implements_for_slice(&name);
    let mut outer = item.generics.clone();
    let supertraits = item.supertraits.iter();
    outer
        .make_where_clause()
        .predicates
        .push(parse_quote!(Self: #name #(+ #supertraits)*));
    for method in &methods {
        let sized = sized || function::takes_self_by_value(&method.sig);
        let cfgs = cfgs(&method.attrs);
        let twin = twin(
            origin,
            &method.sig,
            &outer,
            method.default.as_ref(),
            &implemented,
            sized,
        );
        item.items
            .push(TraitItem::Verbatim(quote!(#(#cfgs)* #twin)));
    }
    let trait_name = name_of(&name);
    let sized = sized.then(|| quote!(where Self: ::core::marker::Sized));
    item.items.push(TraitItem::Verbatim(quote! {
        #[doc(hidden)]
        #quiet
        fn __portable_impl(_: &str) -> #probe::__Vouched #sized {
            #probe::__unmarked_impl::<Self>(#trait_name)
        }
    }));

    // An impl learns the names of the trait's methods from a macro that shares the trait's name.
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let unique = format_ident!(
        "__portable_methods_{}_{}",
        trait_name,
        COUNT.fetch_add(1, Ordering::Relaxed)
    );
    let unconditional = methods
        .iter()
        .filter(|method| cfgs(&method.attrs).count() == 0)
        .map(|method| &method.sig);
    let with_twin = |signature: &syn::Signature| {
        let plain = &signature.ident;
        let twin = twin_name(&signature.ident);
        quote!(#plain #twin)
    };
    let all = unconditional.clone().map(with_twin);
    let with_owners = methods
        .iter()
        .map(|method| &method.sig)
        .filter(|method| method.receiver().is_some())
        .map(|method| {
            let name = &method.ident;
            let owners = names::owners_of_generic(&name_of(name))
                .into_iter()
                .map(|owner| format_ident!("{owner}"));
            quote!(#name [#(#owners)*])
        });
    let not_generic = unconditional
        .filter(|method| function::identity(method).is_some() && !is_generic(&method.generics))
        .map(with_twin);
    let visibility = &item.vis;
    let export = matches!(item.vis, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #item
        #[doc(hidden)]
        #quiet
        #export
        macro_rules! #unique {
            ($check:path, $($context:tt)*) => {
                $check! { [#(#all)*] [#(#not_generic)*] [#(#with_owners)*] $($context)* }
            };
        }

        #[doc(hidden)]
        #quiet
        #visibility use #unique as #name;
    }
}

/// The impl's word that its twins are right. They are not if an unmarked inherent method hides one.
/// Gives items to put outside the impl, where its trait is not in scope, and a member to put
/// inside.
pub fn vouch(
    origin: CodeOwner,
    item: &ItemImpl,
    implemented: &Path,
) -> (Option<TokenStream>, TokenStream) {
    let probe = probe();
    let quiet = quiet();
    let ty = &item.self_ty;
    let mut methods = implemented.clone();
    let has_arguments = !std::mem::take(
        &mut methods
            .segments
            .last_mut()
            .expect("a path has a segment")
            .arguments,
    )
    .is_none();
    let is_parameter = |path: &Path| {
        item.generics
            .type_params()
            .any(|param| path.is_ident(&param.ident))
    };
    let mut pointee = ungrouped(ty);
    while let Type::Reference(reference) = pointee {
        pointee = ungrouped(&reference.elem);
    }
    let is_blanket = matches!(pointee, Type::Path(path) if is_parameter(&path.path));
    // The library types that the impl may be for.
    let library_types = match pointee {
        Type::Array(_) | Type::Slice(_) => Some(quote!(sequences)),
        Type::Tuple(_) => None,
        Type::Path(path) if !is_blanket && namesakes::is_declared(last(&path.path)) => None,
        _ => Some(quote!(all)),
    };
    let is_named = !is_blanket && matches!(ungrouped(ty), Type::Path(_));

    let (outside, body) = if origin.is_library() {
        (
            None,
            quote!(#probe::__unexamined(#is_blanket, ::std::vec::Vec::new())),
        )
    } else if is_named
        && item.generics.params.is_empty()
        && !ty.to_token_stream().to_string().contains('\'')
    {
        let outside = quote!(#methods!(#probe::__own_of_concrete, #ty););
        (
            Some(outside),
            quote!(#probe::__examined(__alone::own(method))),
        )
    } else {
        let outside =
            library_types.map(|types| quote!(#methods!(#probe::__own_of_library, #types);));
        let of_library = if outside.is_some() {
            quote!(__alone::own(method))
        } else {
            quote!(::std::vec::Vec::new())
        };
        let examine = (is_named && !has_arguments)
            .then(|| quote!(#methods!(#probe::__examine_generic, method own #implemented);));
        (
            outside,
            quote!(let mut own = #of_library; #examine #probe::__unexamined(#is_blanket, own)),
        )
    };
    // A macro among the members may override a default, and what it writes has no twin.
    let unseen = item
        .items
        .iter()
        .any(|member| matches!(member, ImplItem::Macro(_)))
        .then(|| {
            let seen = item.items.iter().filter_map(|member| match member {
                ImplItem::Fn(method) => Some(name_of(&method.sig.ident)),
                _ => None,
            });
            quote!(#probe::__is_written_out::<Self>(method, &[#(#seen),*])?;)
        });
    let member = quote! {
        #quiet
        fn __portable_impl(method: &str) -> #probe::__Vouched {
            #unseen
            #body
        }
    };
    (outside, member)
}
