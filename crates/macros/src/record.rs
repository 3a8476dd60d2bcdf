//! `#[derive(Parameter)]`: a struct whose fields are parameters, and the struct of their arguments.

use crate::{
    data::member_name,
    parameter::{self, Declaration, ParameterCode, is_tile_attribute, shows_borrow},
    tokens::{ambidex, is_generic, name_of, probe, quiet, substitute},
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{
    Data, DeriveInput, Error, Field, Fields, GenericParam, Generics, Lifetime, Member, Result,
    parse_quote,
};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        let message = "only a struct can derive `Parameter`; an enum without references needs no \
                       derive, and a buffer that may be absent is `Option<&[T]>`";
        return Err(Error::new_spanned(&input.ident, message));
    };
    let DeriveInput { vis, ident, .. } = input;
    let args = format_ident!("{}Args", name_of(ident), span = ident.span());
    let documentation = format!("What a caller passes for a [`{ident}`].");
    if input.generics.lifetimes().next().is_none() {
        // It borrows nothing, so it is a plain value, and its own argument.
        return Ok(
            quote!(#[doc = #documentation] #[allow(unused_imports)] #vis use #ident as #args;),
        );
    }
    let record = RecordInput::new(input, &data.fields, args)?;
    let arguments = record.arguments();
    let implementation = record.implementation();
    Ok(quote!(#[doc = #documentation] #arguments #implementation))
}

struct RecordInput<'a> {
    input: &'a DeriveInput,
    fields: &'a Fields,
    /// The name of the struct of arguments.
    args: Ident,
    /// One for each field.
    parameters: Vec<ParameterCode>,
    /// What must hold of the type parameters.
    bounds: Vec<TokenStream>,
}

/// The lifetime of all the arguments' borrows.
fn borrow() -> Lifetime {
    parse_quote!('a)
}

impl<'a> RecordInput<'a> {
    fn new(input: &'a DeriveInput, fields: &'a Fields, args: Ident) -> Result<Self> {
        let generics = &input.generics;
        let [name, argument] = variables();
        let borrow = borrow();
        let own = generics.where_clause.iter().flat_map(|own| &own.predicates);
        let mut bounds: Vec<_> = own.map(|bound| with_static(&bound)).collect();
        bounds.extend(generics.type_params().map(|param| {
            let name = &param.ident;
            quote!(#name: 'static)
        }));
        let mut parameters = Vec::new();
        // A tuple struct's arguments are numbered without its tile memory.
        let mut passed = 0;
        for (field, member) in fields.iter().zip(fields.members()) {
            let text = member_name(&member);
            let source = field.ident.clone().map_or(passed.into(), Member::Named);
            // How a field is passed does not depend on its lifetimes.
            let ty = syn::parse2(with_static(&field.ty))?;
            let declaration = Declaration {
                ty: &ty,
                is_tile: field.attrs.iter().any(is_tile_attribute),
                generics,
                name: quote!(&::std::format!("{}.{}", #name, #text)),
                value: quote!(#argument.#source),
            };
            let parameter = declaration.in_record(&quote!(#borrow))?;
            passed += usize::from(parameter.argument.is_some());
            if is_generic(generics) {
                bounds.extend(parameter.bound.clone());
            }
            parameters.push(parameter);
        }
        Ok(Self {
            input,
            fields,
            args,
            parameters,
            bounds,
        })
    }

    /// Each field that the caller passes something for, and the type of that.
    fn passed(&self) -> impl Iterator<Item = (&Field, &TokenStream)> {
        let pairs = self.fields.iter().zip(&self.parameters);
        pairs.filter_map(|(field, parameter)| Some((field, &parameter.argument.as_ref()?.ty)))
    }

    /// The record's type and const parameters, after one lifetime if an argument borrows.
    fn generics_of_args(&self) -> Generics {
        let own = self.input.generics.params.iter();
        let own = own.filter(|param| !matches!(param, GenericParam::Lifetime(_)));
        let own = own.map(with_static);
        let borrows = self.passed().any(|(field, _)| shows_borrow(&field.ty));
        let borrow = borrows.then(borrow).into_iter();
        parse_quote!(<#(#borrow,)* #(#own),*>)
    }

    fn arguments(&self) -> TokenStream {
        let Self { args, bounds, .. } = self;
        let vis = &self.input.vis;
        let quiet = quiet();
        let generics = self.generics_of_args();
        let (parameters, arguments, _) = generics.split_for_impl();
        let fields = self.passed().map(|(field, ty)| {
            let Field { attrs, vis, .. } = field;
            let docs = attrs.iter().filter(|it| it.path().is_ident("doc"));
            let name = field.ident.iter();
            quote!(#(#docs)* #vis #(#name:)* #ty)
        });
        let body = match self.fields {
            Fields::Named(_) => quote!(where #(#bounds,)* { #(#fields),* }),
            _ => quote!((#(#fields),*) where #(#bounds,)*;),
        };
        // `for<'_>` lets a bound be false: with a `&mut` among them, the arguments are not `Copy`.
        let types = self.passed().map(|(_, ty)| ty);
        let if_copy = quote!(where #(#bounds,)* #(for<'__any> #types: ::core::marker::Copy,)*);
        quote! {
            #quiet
            #vis struct #args #generics #body

            #quiet
            impl #parameters ::core::marker::Copy for #args #arguments #if_copy {}

            #quiet
            impl #parameters ::core::clone::Clone for #args #arguments #if_copy {
                fn clone(&self) -> Self {
                    *self
                }
            }
        }
    }

    fn implementation(&self) -> TokenStream {
        let Self { args, bounds, .. } = self;
        let ambidex = ambidex();
        let probe = probe();
        let quiet = quiet();
        let record = &self.input.ident;
        let (parameters, arguments, own_bounds) = self.input.generics.split_for_impl();
        let own_bounds = own_bounds.iter().flat_map(|clause| &clause.predicates);
        // The record may have a lifetime of the arguments' name.
        let generics_of_args = self.generics_of_args();
        let of_args = substitute(&generics_of_args.split_for_impl().1, &|_, is_lifetime| {
            is_lifetime.then(|| quote!(__borrow))
        });
        let [name, argument] = variables();
        let launcher = parameter::launcher();
        let choices = parameter::choices();
        let descriptions = self.parameters.iter().map(|it| &it.description);
        let passed = self.parameters.iter().flat_map(|it| &it.argument);
        let passes = passed.map(|argument| &argument.pass);
        // It is sound because both halves go through the same fields, in the order of `__info`'s.
        quote! {
            #quiet
            unsafe impl #parameters #ambidex::KernelParameter for #record #arguments
            where #(#own_bounds,)* #(#bounds,)*
            {
                type Argument<'__borrow> = #args #of_args;

                fn __describe(
                    #name: &::core::primitive::str,
                    #choices: &mut #probe::__Choices<'_>,
                ) -> #probe::__KernelParam {
                    #probe::__record::<Self>(::std::vec![#(#descriptions),*])
                }

                #[inline]
                fn __pass<'__borrow: '__launch, '__launch>(
                    #argument: Self::Argument<'__borrow>,
                    #launcher: &mut #ambidex::__private::Launcher<'__launch>,
                ) {
                    #(#passes)*
                }
            }
        }
    }
}

/// Those that hold the record's name, and its arguments.
fn variables() -> [Ident; 2] {
    ["name", "arguments"].map(|name| Ident::new(name, Span::mixed_site()))
}

fn with_static(tokens: &impl quote::ToTokens) -> TokenStream {
    substitute(tokens, &|_, is_lifetime| {
        is_lifetime.then(|| quote!(static))
    })
}
