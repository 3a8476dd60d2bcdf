//! `#[portable]` on each kind of item.

use crate::{
    body::CodeOwner,
    compiler, data, function, names, operator,
    tokens::{ambidex, attribute_macro, cfgs, first_span, last, mentions, quiet, twin_name},
    traits,
};
use ambidex_syntax::Operator;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Attribute, Error, ImplItem, Item, ItemImpl, ItemMod, Result, TraitItem, TraitItemFn,
    parse_quote,
};

pub fn expand_for_user(attribute: TokenStream, item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(_) | Item::Trait(_) | Item::Impl(_) if compiler::is_editor() => {
            Ok(item.into_token_stream())
        }
        _ => expand(CodeOwner::User, attribute, item),
    }
}

/// The proof keeps any other crate from using this, even on an item that has no functions.
pub fn expand_for_library(attribute: TokenStream, item: Item) -> Result<TokenStream> {
    let expanded = expand(CodeOwner::Library, attribute, item)?;
    let quiet = quiet();
    let proof = CodeOwner::Library.proof();
    Ok(quote!(#expanded #quiet const _: () = { #proof };))
}

fn expand(origin: CodeOwner, attribute: TokenStream, item: Item) -> Result<TokenStream> {
    if !attribute.is_empty() {
        return Err(Error::new_spanned(
            attribute,
            "`#[portable]` takes no options; `#[kernel(fast_math)]` applies to callees too",
        ));
    }
    match item {
        Item::Fn(item) => {
            let namesake = function::namesake(
                &item,
                origin,
                function::identity(&item.sig),
                quote!(#[doc(hidden)]),
                quote!(),
            );
            Ok(quote!(#item #namesake))
        }
        Item::Struct(_) | Item::Enum(_) => data::expand(origin, &item),
        Item::Trait(item) => {
            for member in &item.items {
                if let TraitItem::Fn(
                    method @ TraitItemFn {
                        default: Some(_), ..
                    },
                ) = member
                {
                    refuse_attribute_macro(&method.attrs)?;
                }
            }
            Ok(traits::expand(origin, item))
        }
        Item::Impl(item) => expand_impl(origin, item),
        Item::Mod(item) => expand_module(item),
        Item::Const(_) | Item::Static(_) | Item::Type(_) => Ok(item.into_token_stream()),
        _ => Err(Error::new(
            first_span(&item),
            "`#[portable]` marks a function, struct, enum, trait, `impl` block or inline module",
        )),
    }
}

fn expand_module(mut module: ItemMod) -> Result<TokenStream> {
    let ambidex = ambidex();
    crate::namesakes::declare(&module.ident);
    let Some((_, items)) = &mut module.content else {
        return Err(Error::new_spanned(
            module,
            "`#[portable]` cannot see into another file; mark the items there",
        ));
    };
    for item in items {
        let attributes = match item {
            Item::Fn(item) => &mut item.attrs,
            Item::Struct(item) => &mut item.attrs,
            Item::Enum(item) => &mut item.attrs,
            Item::Trait(item) => &mut item.attrs,
            Item::Impl(item) => &mut item.attrs,
            Item::Mod(item) if item.content.is_some() => &mut item.attrs,
            _ => continue,
        };
        let is_for_tests =
            |attribute: &Attribute| attribute.path().is_ident("cfg") && mentions(attribute, "test");
        let marks = |attribute: &Attribute| {
            ["kernel", "portable", "test"]
                .iter()
                .any(|name| last(attribute.path()) == name)
        };
        if !attributes
            .iter()
            .any(|attribute| marks(attribute) || is_for_tests(attribute))
        {
            attributes.insert(0, parse_quote!(#[#ambidex::portable]));
        }
    }
    Ok(module.into_token_stream())
}

/// A macro on a method runs after ours, and may change the body that kernels would run.
fn refuse_attribute_macro(attributes: &[Attribute]) -> Result<()> {
    let Some(path) = attribute_macro(attributes) else {
        return Ok(());
    };
    let message = "kernels cannot see what this attribute does to a method; put it on the whole \
                   block, or on a free function";
    Err(Error::new_spanned(path, message))
}

fn expand_impl(origin: CodeOwner, mut item: ItemImpl) -> Result<TokenStream> {
    let is_for_host = item
        .trait_
        .as_ref()
        .is_some_and(|(_, path, _)| names::is_host_trait(&last(path).to_string()));
    if is_for_host || item.unsafety.is_some() {
        return Ok(item.into_token_stream());
    }
    for member in &item.items {
        if let ImplItem::Fn(method) = member {
            refuse_attribute_macro(&method.attrs)?;
        }
    }
    let implemented = item.trait_.as_ref().map(|(_, path, _)| path.clone());
    if let Some(path) = &implemented {
        let name = last(path).to_string();
        if let Some(op) = Operator::of_trait(&name) {
            let generated = operator::expand(&item, op, origin)?;
            return Ok(quote!(#item #generated));
        }
        if let "Into" | "TryInto" = &*name {
            return Err(Error::new_spanned(
                path,
                "kernels convert through `From` and `TryFrom`; implement one of those instead",
            ));
        }
    }
    let quiet = quiet();
    let twins = item.items.iter().filter_map(|member| {
        let ImplItem::Fn(method) = member else {
            return None;
        };
        let cfgs = cfgs(&method.attrs);
        let visibility = &method.vis;
        crate::namesakes::declare(&twin_name(&method.sig.ident));
        Some(match &implemented {
            Some(path) => {
                let twin = traits::twin(
                    origin,
                    &method.sig,
                    &item.generics,
                    Some(&method.block),
                    &quote!(<Self as #path>),
                    false,
                );
                quote!(#(#cfgs)* #twin)
            }
            None => {
                let twin = function::twin(
                    &method.sig,
                    &item.generics,
                    &method.block,
                    twin_name(&method.sig.ident),
                    origin,
                    None,
                );
                quote!(#(#cfgs)* #[doc(hidden)] #quiet #visibility #twin)
            }
        })
    });
    let members = twins.collect::<Vec<_>>().into_iter();
    let (outside, member) = implemented
        .map(|path| traits::vouch(origin, &item, &path))
        .unzip();
    item.items
        .extend(members.chain(member).map(ImplItem::Verbatim));
    Ok(match outside.flatten() {
        Some(outside) => quote!(const _: () = { #outside #item };),
        None => item.into_token_stream(),
    })
}
