//! `#[kernel]`: a portable function, and a typed way to launch it.

use crate::{
    body::{Origin, primitive_name},
    function,
    tokens::{ambidex, first_span, last, mentions, name_of, probe, turbofish, ungrouped},
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Error, FnArg, Item, ItemFn, Pat, PatType, Result, ReturnType, Type};

/// One parameter after `&Space`, as `run` and lowering see it.
struct Param {
    /// `run`'s parameter and the statement that passes it on, unless it is tile memory.
    caller: Option<(TokenStream, TokenStream)>,
    /// A type, and the trait that it needs.
    bound: (Type, &'static str),
    description: TokenStream,
}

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
        Origin::Kernel,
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
    attrs
        .extract_if(.., |attribute| attribute.path().is_ident("tile"))
        .count()
        > 0
}

fn is_atomic(ty: &Type) -> bool {
    matches!(ungrouped(ty), Type::Path(path) if last(&path.path).to_string().starts_with("Atomic"))
}

fn launcher(attribute: TokenStream, function: &ItemFn, tiles: &[bool]) -> Result<TokenStream> {
    let (ambidex, probe, signature) = (ambidex(), probe(), &function.sig);
    let fast_math = attribute.to_string() == "fast_math";
    if !fast_math && !attribute.is_empty() {
        return Err(Error::new_spanned(
            attribute,
            "the only option of `#[kernel]` is `fast_math`",
        ));
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && !matches!(ungrouped(ty), Type::Tuple(unit) if unit.elems.is_empty())
    {
        return Err(Error::new_spanned(
            ty,
            "a kernel returns nothing; write the result to a `&mut` parameter",
        ));
    }
    let mut inputs = signature.inputs.iter();
    let first = inputs
        .next()
        .ok_or_else(|| Error::new(signature.paren_token.span.join(), FIRST_PARAMETER))?;
    let space = space_type(first).ok_or_else(|| Error::new_spanned(first, FIRST_PARAMETER))?;
    let params =
        inputs
            .zip(&tiles[1..])
            .enumerate()
            .map(|(position, (input, &is_tile))| match input {
                FnArg::Typed(typed) => param(typed, position, is_tile),
                FnArg::Receiver(_) => Err(Error::new_spanned(input, FIRST_PARAMETER)),
            });
    let params = params.collect::<Result<Vec<_>>>()?;

    let (name, generics, turbofish) = (
        &signature.ident,
        &signature.generics,
        turbofish(&signature.generics),
    );
    let (declared, pass): (Vec<_>, Vec<_>) = params
        .iter()
        .filter_map(|param| param.caller.clone())
        .unzip();
    let descriptions = params.iter().map(|param| &param.description);
    let own_bounds = generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    // `for<'_>` silences a false bound, which `__check` reports once and at the user's type.
    let is_number = |ty: &Type| primitive_name(ty).is_some_and(|name| name != "bool");
    let needs = params
        .iter()
        .map(|param| &param.bound)
        .filter(|(ty, _)| !is_number(ty));
    let bounds = needs
        .clone()
        .map(|(ty, needed)| (ty, format_ident!("{needed}")));
    let bounds = bounds.map(|(ty, needed)| quote!(for<'__any> #ty: #probe::#needed));
    let checks = needs
        .filter(|_| generics.params.is_empty())
        .map(|(ty, needed)| {
            let check = format_ident!("__is_{}", needed[2..].to_lowercase());
            quote!(#probe::#check::<#ty>();)
        });
    let checks: Vec<_> = checks.collect();
    let check = (!checks.is_empty()).then(|| quote!(fn __check() { #(#checks)* }));
    let bounds = quote!(where #(#own_bounds,)* #(#bounds,)*);
    let unknowns = signature.inputs.iter().map(|_| quote!(loop {}));
    let is_space = quote_spanned!(first_span(space)=> #probe::__is_space::<#space>(););
    let [device, grid, launch] =
        ["device", "grid", "launch"].map(|name| Ident::new(name, Span::mixed_site()));
    // The arguments and their descriptions come from one signature, which is what both `unsafe`
    // calls ask.
    Ok(quote! {
        /// Runs the kernel at each point of the grid. It may return before the work is done; reads
        /// wait.
        pub fn run #generics(#device: &#ambidex::Device, #grid: impl ::core::convert::Into<#ambidex::Grid>, #(#declared),*) -> #ambidex::Result<()>
        #bounds
        {
            let mut #launch = #ambidex::__private::Launcher::new(#device);
            #(#pass)*
            let #grid = #grid.into();
            unsafe { #launch.run(#name::kernel #turbofish(), #grid) }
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
                    || ::core::convert::From::from([#(#descriptions),*]),
                )
            }
        }
    })
}

/// What the first parameter refers to. rustc checks that it is `Space`, under whatever name.
fn space_type(first: &FnArg) -> Option<&Type> {
    let FnArg::Typed(first) = first else {
        return None;
    };
    let Type::Reference(reference) = ungrouped(&first.ty) else {
        return None;
    };
    Some(ungrouped(&reference.elem))
        .filter(|ty| reference.mutability.is_none() && matches!(ty, Type::Path(_)))
}

const FIRST_PARAMETER: &str =
    "a kernel's first parameter is `&Space`; write `_: &Space` if it is not needed";

fn param(typed: &PatType, position: usize, is_tile: bool) -> Result<Param> {
    let (ambidex, probe, whole) = (ambidex(), probe(), ungrouped(&typed.ty));
    if mentions(whole, "impl") {
        return Err(Error::new_spanned(
            whole,
            "a kernel cannot take `impl Trait`; name a type parameter instead",
        ));
    }
    let ident = match &*typed.pat {
        Pat::Ident(pat) => pat.ident.clone(),
        _ => format_ident!("argument{position}"),
    };
    let (name, launch) = (name_of(&ident), Ident::new("launch", Span::mixed_site()));
    let Type::Reference(reference) = whole else {
        if is_tile {
            return Err(Error::new_spanned(whole, TILE));
        }
        return Ok(Param {
            caller: Some((
                quote!(#ident: #whole),
                quote!(#probe::__pass(&#ident, #launch.args());),
            )),
            bound: (whole.clone(), "__Data"),
            description: quote!(#probe::__value_param::<#whole>(#name)),
        });
    };
    let (mutable, target) = (reference.mutability.is_some(), ungrouped(&reference.elem));
    let (element, len) = match target {
        Type::Slice(slice) if !is_tile => (&*slice.elem, None),
        Type::Array(array) if is_tile => (&*array.elem, Some(&array.len)),
        Type::Slice(_) => return Err(Error::new_spanned(whole, TILE)),
        _ => (target, None),
    };
    let atomic = is_atomic(element);
    let (stored, bound) = if atomic {
        (
            quote!(<#element as #probe::__Atomic>::Plain),
            (element.clone(), "__Atomic"),
        )
    } else {
        (quote!(#element), (element.clone(), "__Element"))
    };
    if is_tile {
        if mutable == atomic {
            return Err(Error::new_spanned(whole, TILE));
        }
        let stored = len.map_or_else(|| stored.clone(), |len| quote!([#stored; #len]));
        return Ok(Param {
            caller: None,
            bound,
            description: quote!(#probe::__tile_param::<#stored>(#name)),
        });
    }
    let (per_point, writable) = (!matches!(target, Type::Slice(_)), mutable || atomic);
    if atomic && per_point {
        return Err(Error::new_spanned(
            whole,
            "points share atomics as a slice; write `&[AtomicU32]` and index it",
        ));
    }
    let caller = if writable {
        (
            quote!(#ident: &mut (impl #ambidex::Output<#stored> + ?::core::marker::Sized)),
            quote!(#launch.output::<#stored>(#ident);),
        )
    } else {
        (
            quote!(#ident: &(impl #ambidex::Input<#stored> + ?::core::marker::Sized)),
            quote!(#launch.input::<#stored>(#ident);),
        )
    };
    Ok(Param {
        caller: Some(caller),
        bound,
        description: quote!(#probe::__buffer_param::<#stored>(#name, #per_point, #writable, #atomic)),
    })
}

const TILE: &str = "tile memory is `#[tile] name: &mut [T; N]` or `#[tile] name: &[AtomicU32; N]`";
