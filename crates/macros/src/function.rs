//! A function's twin, and the definition inside it.

use crate::{
    body::{self, CodeOwner},
    tokens::{is_generic, mentions, probe, quiet, turbofish, ungrouped},
};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Block, FnArg, Generics, ItemFn, ReturnType, Signature, Type, parse_quote};

/// It has the span of the user's pattern, so that an error that points at it merges with the
/// original's.
pub fn argument(position: usize, input: &FnArg) -> Ident {
    Ident::new(
        &format!("__argument{position}"),
        crate::tokens::first_span(input),
    )
}

pub fn returns_opaque(signature: &Signature) -> bool {
    mentions(&signature.output, "impl")
}

pub fn takes_self_by_value(signature: &Signature) -> bool {
    signature
        .receiver()
        .is_some_and(|receiver| receiver.reference.is_none())
}

pub fn result_type(signature: &Signature) -> TokenStream {
    let probe = probe();
    match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) if matches!(ungrouped(ty), Type::Never(_)) => {
            quote!(#probe::__Never)
        }
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// The same parameters, and a return type that also names the function and the type of its `self`.
pub fn twin_signature(original: &Signature, ident: Ident) -> Signature {
    let self_type = original.receiver().map(|receiver| &receiver.ty);
    let probe = probe();
    let result = result_type(original);
    let opaque = returns_opaque(original);
    let mut twin = Signature {
        ident,
        constness: None,
        asyncness: None,
        unsafety: None,
        abi: None,
        ..original.clone()
    };
    for (position, input) in twin.inputs.iter_mut().enumerate() {
        let name = argument(position, input);
        match input {
            FnArg::Typed(typed) => {
                (*typed.pat, typed.attrs) = (parse_quote!(#name), Vec::new());
            }
            FnArg::Receiver(receiver) if receiver.reference.is_none() => receiver.mutability = None,
            FnArg::Receiver(_) => {}
        }
    }
    twin.output =
        parse_quote!(-> #probe::__Called<#result, impl #probe::__Callee, #opaque, #self_type>);
    twin
}

/// A twin around `definition`, an expression of type `Result<Definition, String>`.
///
/// Only a witness can carry an `impl Trait` into the probe. `define_result` may tie down the
/// result's.
pub fn twin_with(
    original: &Signature,
    twin: &Signature,
    origin: CodeOwner,
    define_result: TokenStream,
    definition: TokenStream,
) -> TokenStream {
    let probe = probe();
    let opaque = original
        .inputs
        .iter()
        .enumerate()
        .filter(|(_, input)| mentions(input, "impl"))
        .map(|(position, input)| argument(position, input));
    let result = returns_opaque(original).then(|| {
        quote! {
            let __result = __unknown();
            if false { return __Called::returning(__result); }
            #define_result
        }
    });
    let called = if result.is_some() {
        quote!(__Called::opaque(__type::<__Own>(), __result, move || #definition))
    } else {
        quote!(__Called::new(__type::<__Own>(), move || #definition))
    };
    let proof = origin.proof();
    quote! {
        #twin {
            use #probe::*;
            #proof
            #(let #opaque = __type_of(&#opaque);)*
            #result
            #called
        }
    }
}

pub fn twin(
    original: &Signature,
    outer: &Generics,
    block: &Block,
    ident: Ident,
    origin: CodeOwner,
    identity: Option<TokenStream>,
) -> TokenStream {
    let definition = body::definition(original, outer, block, origin, identity);
    twin_with(
        original,
        &twin_signature(original, ident),
        origin,
        quote!(),
        definition,
    )
}

/// The plain function as a value, if it can be named without inference.
pub fn identity(signature: &Signature) -> Option<TokenStream> {
    let name = &signature.ident;
    let turbofish = is_generic(&signature.generics).then(|| turbofish(&signature.generics));
    (!mentions(&signature.inputs, "impl") && signature.unsafety.is_none())
        .then(|| quote!(#name #turbofish))
}

/// A free function's twin lives in a type of the same name, which `use .. as` carries along.
pub fn namesake(
    function: &ItemFn,
    origin: CodeOwner,
    identity: Option<TokenStream>,
    documentation: TokenStream,
    members: TokenStream,
) -> TokenStream {
    let quiet = quiet();
    let visibility = &function.vis;
    let name = &function.sig.ident;
    crate::namesakes::declare(name);
    let identity = match identity {
        Some(function) => Some(quote!(__identity(#function))),
        None => (!origin.is_library()).then(|| quote!(__namesake::<Self>())),
    };
    let twin = twin(
        &function.sig,
        &Generics::default(),
        &function.block,
        format_ident!("__portable"),
        origin,
        identity,
    );
    quote! {
        #documentation
        #quiet
        #visibility enum #name {}

        #quiet
        impl #name {
            #[doc(hidden)]
            pub #twin
            #members
        }
    }
}
