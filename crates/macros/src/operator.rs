//! Impls of std's operator traits. Those cannot hold twins, so each gets a parallel trait for rustc
//! to find, and an entry in a registry for code that is too generic for that.

use crate::{
    body::{self, CodeOwner},
    names, source, std_names,
    tokens::{cfgs, is_generic, last, mentions, probe, quiet, replace_self, substitute, ungrouped},
};
use ambidex_syntax::Operator;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Error, FnArg, GenericParam, ImplItem, ImplItemFn, ItemImpl, PathArguments, Result, parse_quote,
};

/// The impl's required method, once for each `#[cfg]`. Kernels derive the others from it, so they
/// may not be overridden.
fn required_methods(item: &ItemImpl, op: Operator) -> Result<Vec<&ImplItemFn>> {
    let has_others = names::methods_of_std_trait(op.trait_name()).count() > 1
        || op == Operator::DoubleEndedIterator;
    if let Some(call) = item
        .items
        .iter()
        .find(|member| has_others && matches!(member, ImplItem::Macro(_)))
    {
        return Err(Error::new_spanned(
            call,
            "kernels cannot see what this macro overrides; put it around the whole block",
        ));
    }
    let methods = || {
        item.items.iter().filter_map(|member| {
            if let ImplItem::Fn(method) = member {
                Some(method)
            } else {
                None
            }
        })
    };
    if let Some(other) = methods()
        .map(|method| &method.sig.ident)
        .find(|name| *name != op.method() && *name != "size_hint")
    {
        let message = format!(
            "kernels derive `{other}` from `{}`, and would not run this; remove it",
            op.method()
        );
        return Err(Error::new_spanned(other, message));
    }
    let found: Vec<_> = methods()
        .filter(|method| method.sig.ident == op.method())
        .collect();
    if found.is_empty() {
        return Err(Error::new_spanned(
            &item.self_ty,
            format!("this impl needs `fn {}`", op.method()),
        ));
    }
    Ok(found)
}

pub fn expand(item: &ItemImpl, op: Operator, origin: CodeOwner) -> Result<TokenStream> {
    let probe = probe();
    let quiet = quiet();
    let code = op as u8;
    let left = &item.self_ty;
    let path = &item.trait_.as_ref().expect("the impl is of a trait").1;
    let right = match &path
        .segments
        .last()
        .expect("a path has a segment")
        .arguments
    {
        PathArguments::AngleBracketed(arguments) => replace_self(&arguments.args.first(), left),
        _ => left.to_token_stream(),
    };
    let methods = required_methods(item, op)?;
    let define = |ImplItemFn { sig, block, .. }: &ImplItemFn| {
        let mut signature = sig.clone();
        // Lowering follows values, not types, so any iterator of the right items describes the
        // body.
        if let (Operator::Sum | Operator::Product, Some(FnArg::Typed(iterator))) =
            (op, signature.inputs.first_mut())
        {
            *iterator.ty = parse_quote!(::core::iter::Empty<#right>);
        }
        body::definition(&signature, &item.generics, block, origin, None)
    };
    let proof = origin.proof();

    if origin == CodeOwner::Library && item.generics.params.is_empty() {
        let definition = replace_self(&define(methods[0]), left);
        let entry = quote!(__library_operator::<#code, #left, #right>(|| #definition));
        return Ok(quote! {
            #quiet
            const _: () = {
                use #probe::*;
                #proof
                __submit!(unsafe { __Registered::new(|| ::std::vec![#entry]) });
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
            (Operator::DoubleEndedIterator, "Item") => {
                quote!(<#left as ::core::iter::Iterator>::Item)
            }
            _ => quote!(()),
        };
        // An associated type cannot have the `'_` of `impl IndexMut<usize> for Row<'_>`.
        let inherited = substitute(&inherited, &|name, is_lifetime| {
            (is_lifetime && name == "_").then(|| quote!(static))
        });
        let name = quote::format_ident!("{name}");
        let ty = own.unwrap_or(inherited);
        quote!(type #name = #ty;)
    });
    let definitions = methods.into_iter().map(|method| {
        let cfgs = cfgs(&method.attrs);
        let definition = define(method);
        quote! {
            #(#cfgs)*
            fn __define() -> ::core::result::Result<__Definition, ::std::string::String> {
                #definition
            }
        }
    });
    let (generics, _, bounds) = item.generics.split_for_impl();
    let registration = (origin != CodeOwner::Library).then(|| register(item, code, &right));
    let is_offered =
        is_generic(&item.generics) && right.to_string() == left.to_token_stream().to_string();
    let offer = is_offered.then(|| quote!(impl #generics __GenericOp<#code> for #left #bounds {}));
    // The trait is in scope inside its impl, so the probe has to see it too.
    let implemented = (origin != CodeOwner::Library).then(|| {
        let confirmation = std_names::confirm_trait(path);
        let path = std_names::without_arguments(path);
        quote!(use #path::{self as _}; #confirmation)
    });
    Ok(quote! {
        #quiet
        const _: () = {
            use #probe::*;
            #implemented
            #proof
            #offer
            unsafe impl #generics __Op<#code, #right> for #left #bounds {
                #(#associated)*
                #(#definitions)*
            }
            #registration
        };
    })
}

/// Registers the impl. One with a single parameter is registered for each number or small length
/// that meets its bounds.
fn register(item: &ItemImpl, code: u8, right: &TokenStream) -> TokenStream {
    let generics = &item.generics;
    let left = &item.self_ty;
    let erased = |tokens: &dyn ToTokens| {
        let is_declared = |name: &syn::Ident| {
            generics
                .lifetimes()
                .any(|param| param.lifetime.ident == *name)
        };
        substitute(&replace_self(&tokens, left), &|name, is_lifetime| {
            (is_lifetime && is_declared(name)).then(|| quote!(static))
        })
    };
    let entry = erased(&quote!(__operator::<#code, #left, #right>()));
    if !is_generic(generics) {
        // The `Default` of a tuple or an array knows its parts only by their names.
        let is_shared =
            matches!(ungrouped(left), syn::Type::Path(ty) if source::shares_path(last(&ty.path)));
        let second = (is_shared && code == Operator::Default as u8)
            .then(|| erased(&quote!(__name_is_shared::<#code, #left>())));
        return quote!(__submit!(unsafe { __Registered::new(|| ::std::vec![#entry, #second]) }););
    }
    let params: Vec<_> = generics
        .params
        .iter()
        .filter(|param| !matches!(param, GenericParam::Lifetime(_)))
        .collect();
    let (name, kind, instances) = match params[..] {
        [GenericParam::Type(param)] => (
            &param.ident,
            quote!(T),
            quote!(f32 f64 u8 u16 u32 u64 usize i8 i16 i32 i64 isize),
        ),
        [GenericParam::Const(param)] if mentions(&param.ty, "usize") => {
            (&param.ident, quote!(const T: usize), quote!(1 2 3 4 8 16))
        }
        _ => return quote!(),
    };
    let predicates = generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    let predicates =
        predicates.filter(|predicate| matches!(predicate, syn::WherePredicate::Type(_)));
    let declared = erased(params[0]);
    let bounds = erased(&quote!(where #(#predicates),*));
    let instances = instances.into_iter();
    let field = matches!(params[0], GenericParam::Type(_)).then(|| quote!(T));
    quote! {
        struct __Instance<#kind>(#field);
        impl<#declared> __Instance<#name> #bounds {
            fn __entry() -> ::core::option::Option<__OperatorUse> where Self: 'static {
                ::core::option::Option::Some(#entry)
            }
        }

        impl<#kind> __NoEntry for __Instance<T> {}
        __submit!(unsafe {
            __Registered::new(|| {
                [#(<__Instance<#instances>>::__entry()),*].into_iter().flatten().collect()
            })
        });
    }
}
