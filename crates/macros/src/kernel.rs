//! `#[kernel]`: a portable function, and a typed way to launch it.

use crate::{
    body::CodeOwner,
    function,
    parameter::{self, Declaration, ParameterCode, is_tile_attribute},
    tokens::{ambidex, first_span, name_of, probe, turbofish, ungrouped},
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Error, FnArg, Item, ItemFn, Pat, PatType, Result, ReturnType, Signature, Type};

pub fn expand(attribute: TokenStream, item: Item) -> Result<TokenStream> {
    let Item::Fn(mut function) = item else {
        return Err(Error::new(
            first_span(&item),
            "`#[kernel]` marks a free function; use `#[portable]` on other items",
        ));
    };
    let tiles: Vec<bool> = function
        .sig
        .inputs
        .iter_mut()
        .map(take_tile_attribute)
        .collect();
    let generated =
        launcher(attribute, &function, &tiles).unwrap_or_else(Error::into_compile_error);
    let documentation = format!("Launches the kernel `{}`.", function.sig.ident);
    let identity = function::identity(&function.sig);
    let namesake = function::namesake(
        &function,
        CodeOwner::User,
        identity,
        quote!(#[doc = #documentation]),
        generated,
    );
    Ok(quote!(#function #namesake))
}

fn take_tile_attribute(input: &mut FnArg) -> bool {
    let FnArg::Typed(PatType { attrs, .. }) = input else {
        return false;
    };
    attrs.extract_if(.., |it| is_tile_attribute(it)).count() > 0
}

/// `run`, `prepare` and `kernel`.
fn launcher(attribute: TokenStream, function: &ItemFn, tiles: &[bool]) -> Result<TokenStream> {
    let signature = &function.sig;
    let fast_math = attribute.to_string() == "fast_math";
    if !fast_math && !attribute.is_empty() {
        let message = "the only option of `#[kernel]` is `fast_math`";
        return Err(Error::new_spanned(attribute, message));
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && !matches!(ungrouped(ty), Type::Tuple(unit) if unit.elems.is_empty())
    {
        let message = "a kernel returns nothing; write the result to a `&mut` parameter";
        return Err(Error::new_spanned(ty, message));
    }
    let space = space_type(signature)?;
    let parameters = parameters(signature, tiles)?;

    let ambidex = ambidex();
    let probe = probe();
    let name = &signature.ident;
    let generics = &signature.generics;
    let turbofish = turbofish(generics);
    let mut declared = Vec::new();
    let mut passes = Vec::new();
    for (ident, parameter) in &parameters {
        if let Some(parameter::PassedArgument { ty, pass }) = &parameter.argument {
            declared.push(quote!(#ident: #ty));
            passes.push(pass);
        }
    }
    let descriptions = parameters.iter().map(|(_, it)| &it.description);

    // `for<'_>` silences a false bound, which `__check` then reports once, and at the user's type.
    let own_bounds = generics.where_clause.iter().flat_map(|it| &it.predicates);
    let needs: Vec<_> = parameters.iter().flat_map(|(_, it)| &it.bound).collect();
    let bounds = quote!(where #(#own_bounds,)* #(for<'__any> #needs,)*);
    let has_check = generics.params.is_empty() && !needs.is_empty();
    let check = has_check.then(|| quote!(fn __check() where #(#needs,)* {}));

    let unknowns = signature.inputs.iter().map(|_| quote!(loop {}));
    let is_space = quote_spanned!(first_span(space)=> #probe::__is_space::<#space>(););
    let [device, grid] = ["device", "grid"].map(|name| Ident::new(name, Span::mixed_site()));
    let launcher = parameter::launcher();
    let choices = parameter::choices();
    // The arguments and their descriptions come from one signature, which is what both `unsafe`
    // calls ask.
    Ok(quote! {
        /// Runs the kernel at each point of the grid. It may return before the work is done; reads
        /// wait.
        pub fn run #generics(
            #device: &#ambidex::Device,
            #grid: impl ::core::convert::Into<#ambidex::Grid>,
            #(#declared),*
        ) -> #ambidex::Result<()> #bounds {
            let #launcher = &mut #ambidex::__private::Launcher::new(#device, #grid.into());
            #(#passes)*
            unsafe { #launcher.run(#name::kernel #turbofish()) }
        }

        /// Compiles the kernel ahead of its first launch.
        pub fn prepare #generics(#device: &#ambidex::Device) -> #ambidex::Result<()> #bounds {
            #name::kernel #turbofish().prepare(#device)
        }

        #check

        /// The kernel as a value, which lists its parameters and shows its code.
        pub fn kernel #generics() -> #ambidex::Kernel #bounds {
            #is_space
            unsafe {
                #probe::__kernel(
                    || #name::__portable #turbofish(#(#unknowns),*),
                    #fast_math,
                    |#choices| ::core::convert::From::from([#(#descriptions),*]),
                )
            }
        }
    })
}

const FIRST_PARAMETER: &str =
    "a kernel's first parameter is `&Space`; write `_: &Space` if it is not needed";

/// What the first parameter refers to. rustc checks that it is `Space`, under whatever name.
fn space_type(signature: &Signature) -> Result<&Type> {
    let Some(first) = signature.inputs.first() else {
        let parentheses = signature.paren_token.span.join();
        return Err(Error::new(parentheses, FIRST_PARAMETER));
    };
    if let FnArg::Typed(first) = first
        && let Type::Reference(reference) = ungrouped(&first.ty)
        && reference.mutability.is_none()
        && let space @ Type::Path(_) = ungrouped(&reference.elem)
    {
        return Ok(space);
    }
    Err(Error::new_spanned(first, FIRST_PARAMETER))
}

/// Those after `&Space`, each with its name in `run`.
fn parameters(signature: &Signature, tiles: &[bool]) -> Result<Vec<(Ident, ParameterCode)>> {
    let mut parameters = Vec::new();
    for (input, &is_tile) in signature.inputs.iter().zip(tiles).skip(1) {
        let FnArg::Typed(typed) = input else {
            return Err(Error::new_spanned(input, FIRST_PARAMETER));
        };
        let ident = match &*typed.pat {
            Pat::Ident(pat) => pat.ident.clone(),
            _ => format_ident!("argument{}", parameters.len()),
        };
        let name = name_of(&ident);
        let declaration = Declaration {
            ty: &typed.ty,
            is_tile,
            generics: &signature.generics,
            name: quote!(#name),
            value: quote!(#ident),
        };
        parameters.push((ident, declaration.in_kernel()?));
    }
    Ok(parameters)
}
