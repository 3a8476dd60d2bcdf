//! `#[portable]` on structs and enums: their names, their layout, and what they derive.

use crate::{
    body::CodeOwner,
    compiler, names, operator,
    source::{self, Doubt},
    std_names,
    tokens::{cfgs, last, mentions, name_of, probe, quiet, replace_self, twin_name},
};
use ambidex_syntax::{Derive, Derives, Operator};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{
    Attribute, Error, Expr, Fields, Generics, Item, Member, Path, Result, Token, Type, parse_quote,
    punctuated::Punctuated,
};

struct VariantItem<'a> {
    name: &'a Ident,
    /// `Self` or `Self::Name`.
    path: TokenStream,
    attributes: &'a [Attribute],
    fields: &'a Fields,
    discriminant: Option<&'a Expr>,
}

struct TypeItem<'a> {
    name: &'a Ident,
    generics: &'a Generics,
    attributes: &'a [Attribute],
    is_enum: bool,
    variants: Vec<VariantItem<'a>>,
}

impl VariantItem<'_> {
    fn members(&self) -> Vec<Member> {
        self.fields.members().collect()
    }

    fn types(&self) -> Vec<&Type> {
        self.fields.iter().map(|field| &field.ty).collect()
    }
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name_of(name),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

pub fn expand(origin: CodeOwner, item: &Item) -> Result<TokenStream> {
    let shape = match item {
        Item::Struct(item) => {
            let variants = vec![VariantItem {
                name: &item.ident,
                path: quote!(Self),
                attributes: &[],
                fields: &item.fields,
                discriminant: None,
            }];
            TypeItem {
                name: &item.ident,
                generics: &item.generics,
                attributes: &item.attrs,
                is_enum: false,
                variants,
            }
        }
        Item::Enum(item) => {
            let variants = item.variants.iter().map(
                |syn::Variant {
                     ident,
                     attrs,
                     fields,
                     discriminant,
                 }| VariantItem {
                    name: ident,
                    path: quote!(Self::#ident),
                    attributes: attrs,
                    fields,
                    discriminant: discriminant.as_ref().map(|(_, value)| value),
                },
            );
            TypeItem {
                name: &item.ident,
                generics: &item.generics,
                attributes: &item.attrs,
                is_enum: true,
                variants: variants.collect(),
            }
        }
        _ => unreachable!("the item is a struct or an enum"),
    };
    let attributes = shape.variants.iter().flat_map(|variant| {
        variant
            .fields
            .iter()
            .map(|field| &field.attrs[..])
            .chain([variant.attributes])
    });
    if let Some(cfg) = attributes.flat_map(cfgs).next() {
        return Err(Error::new_spanned(
            cfg,
            "`#[cfg]` cannot be used inside a portable type; put it on the whole type",
        ));
    }
    crate::namesakes::declare(shape.name);
    if crate::tokens::is_generic(shape.generics) {
        crate::namesakes::declare_generic_type(shape.name);
    }
    let (of_std, of_others) = if compiler::is_editor() {
        Default::default()
    } else {
        derives(shape.attributes)
    };
    let confirmations = of_std
        .iter()
        .filter(|_| !origin.is_library())
        .map(std_names::confirm);
    let derives: Vec<_> = of_std.iter().map(|path| last(path).to_string()).collect();
    let hides = shape.hides(&derives, !of_others.is_empty());
    let default = derives
        .iter()
        .any(|name| name == "Default")
        .then(|| shape.default(origin))
        .transpose()?;
    let probe = probe();
    let quiet = quiet();
    let nominal = shape.nominal(&derives, hides);
    let data = (!shape.variants.is_empty()).then(|| shape.data());
    Ok(quote! {
        #item
        #quiet
        const _: () = {
            use #probe::*;
            #(#confirmations)*
            #nominal
            #data
        };
        #default
    })
}

/// The derives with the names of std's that lowering knows: those that seem to be std's, and the
/// others.
fn derives(attributes: &[Attribute]) -> (Vec<Path>, Vec<Path>) {
    let above = source::attributes_above();
    let lists = attributes
        .iter()
        .chain(&above)
        .filter(|attribute| attribute.path().is_ident("derive"));
    let paths = lists.filter_map(|list| {
        list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)
            .ok()
    });
    paths
        .flatten()
        .filter(|path| Derive::named(&last(path).to_string()).is_some())
        .partition(|path| {
            let first = path.segments[0].ident.to_string();
            if path.segments.len() == 1 {
                !source::imports_from_outside(&first)
            } else {
                names::leads_to_std_derive(&first)
            }
        })
}

impl TypeItem<'_> {
    /// The body of a function from `method` to whether the type has one of that name that is not
    /// portable.
    fn hides(&self, derives: &[String], has_foreign_derive: bool) -> TokenStream {
        if compiler::is_editor() {
            return quote!(__Hides::Maybe);
        }
        let mut own = source::own_methods(self.name, self.attributes);
        if has_foreign_derive {
            own.doubt = own.doubt.max(Doubt::Derived);
        }
        let is_generic = crate::tokens::is_generic(self.generics);
        let otherwise = match own.doubt {
            Doubt::None | Doubt::Remote => quote!(No),
            Doubt::Any if is_generic => quote!(Maybe),
            Doubt::Derived | Doubt::Any => quote!(UnlessExamined),
        };
        // rustc can tell of a type without parameters, for the names that are likely to matter.
        let asks = (own.doubt != Doubt::None && !is_generic).then(|| {
            // A macro that was given the type may have implemented any of these too.
            let likely = ["Clone", "PartialEq", "PartialOrd", "Ord"].map(String::from);
            let mut asked = source::methods_from_traits(if own.doubt == Doubt::Remote {
                derives
            } else {
                &likely
            });
            asked.retain(|method| !own.marked.contains(method) && !own.unmarked.contains(method));
            let plain = asked
                .iter()
                .map(|method| Ident::new_raw(method, Span::call_site()));
            let twins = plain.clone().map(|method| twin_name(&method));
            let name = self.name;
            let lifetimes = self.generics.lifetimes().map(|_| quote!('static));
            quote! {
                __own_of_concrete!([#(#plain #twins)*] [] [] #name<#(#lifetimes),*>);
                if <[&str]>::contains(&[#(#asked),*], &method) {
                    return if __alone::own(method).is_empty() { __Hides::No } else { __Hides::Yes };
                }
            }
        });
        let unmarked = &own.unmarked;
        quote! {
            #asks
            if <[&str]>::contains(&[#(#unmarked),*], &method) {
                __Hides::Yes
            } else {
                __Hides::#otherwise
            }
        }
    }

    fn nominal(&self, derives: &[String], hides: TokenStream) -> TokenStream {
        let Self { name, is_enum, .. } = self;
        let (generics, arguments, bounds) = self.generics.split_for_impl();
        let Derives(derives) = Derives::of(derives.iter().filter_map(|name| Derive::named(name)));
        let is_castable = self.is_castable();
        let repr = self.integer_repr();
        // A discriminant is the last one that was written, plus the number of variants since.
        let mut base = quote!(0i64);
        let mut offset = 0i64;
        let infos = self.variants.iter().map(|variant| {
            let ident = variant.name;
            let text = name_of(variant.name);
            let fields = variant.fields.members().map(|member| member_name(&member));
            if let Some(given) = variant.discriminant {
                let given = replace_self(given, name);
                base = quote!(::core::convert::identity::<#repr>(#given) as i64);
                offset = 0;
            }
            let discriminant = if is_castable {
                quote!(#name::#ident as i64)
            } else {
                quote!((#base).wrapping_add(#offset))
            };
            offset += 1;
            quote!(__VariantInfo::new(#text, &[#(#fields),*], #discriminant))
        });
        let indices = 0..self.variants.len();
        let paths = self.variants.iter().map(|variant| &variant.path);
        quote! {
            fn __hides(method: &str) -> __Hides {
                #hides
            }

            unsafe impl #generics __Nominal for #name #arguments #bounds {
                fn __info() -> __TypeInfo {
                    const VARIANTS: &[__VariantInfo] = &[#(#infos),*];
                    let __derefs = __type::<Self>().__derefs();
                    __user_type::<Self>(
                        __id_of(__hides), #is_enum, VARIANTS, #derives, __hides, __derefs
                    )
                }

                fn __variant(&self) -> usize {
                    match *self { #(#paths { .. } => #indices,)* }
                }
            }
        }
    }

    /// The type of an enum's discriminants.
    fn integer_repr(&self) -> Ident {
        let is_named = |ty: &&str| {
            self.attributes
                .iter()
                .any(|repr| repr.path().is_ident("repr") && mentions(repr, ty))
        };
        let ty = [
            "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64",
        ]
        .into_iter()
        .find(is_named);
        format_ident!("{}", ty.unwrap_or("isize"))
    }

    fn data(&self) -> TokenStream {
        let name = self.name;
        let (generics, arguments, _) = self.generics.split_for_impl();
        let all_types: Vec<_> = self.variants.iter().flat_map(VariantItem::types).collect();
        let own_bounds = self
            .generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates);
        let layouts = self
            .variants
            .iter()
            .map(VariantItem::types)
            .map(|types| quote!(::std::vec![#(<#types as __Data>::__layout()),*]));
        let info = quote!(<Self as __Nominal>::__info());
        let some = quote!(::core::option::Option::Some);
        let layout = if self.is_enum {
            quote!(__Layout::enumeration(#info, ::std::vec![#(#layouts),*]))
        } else {
            let members = self.variants[0].members();
            quote! {
                __Layout::record(#some(#info), #(#layouts)*).against(
                    ::core::mem::size_of::<Self>(),
                    &[#(::core::mem::offset_of!(Self, #members)),*]
                )
            }
        };
        let least_align: usize = if self.is_enum { align_of::<u32>() } else { 1 };
        let tag = self.is_enum.then(|| {
            let variant = quote!(value.map(|value| __Nominal::__variant(value) as u32));
            quote!(<u32 as __Data>::__encode(#variant.as_ref(), out);)
        });
        let is_packed = self
            .attributes
            .iter()
            .any(|attribute| attribute.path().is_ident("repr") && mentions(attribute, "packed"));
        let mut encode = Vec::new();
        for variant in &self.variants {
            let path = &variant.path;
            for (member, ty) in variant.members().into_iter().zip(variant.types()) {
                let field = if is_packed {
                    // Its fields cannot be borrowed.
                    quote!(value.map(|value| value.#member).as_ref())
                } else {
                    quote! {
                        match value {
                            #some(#path { #member: field, .. }) => #some(field),
                            _ => ::core::option::Option::None
                        }
                    }
                };
                encode.push(quote!(<#ty as __Data>::__encode(#field, out);));
            }
        }
        let samples = self.variants.iter().enumerate().map(|(index, variant)| {
            let path = &variant.path;
            let members = variant.members();
            quote!(#index => #path { #(#members: __Data::__sample(0)),* })
        });
        let register = self
            .generics
            .params
            .is_empty()
            .then(|| quote!(__register_data!(#name);));
        let storable = self.storable();
        // `for<'_>` lets a bound be false: a type with a reference in it is portable, but not data.
        quote! {
            unsafe impl #generics __Data for #name #arguments
            where
                #(#own_bounds,)*
                #(for<'__any> #all_types: __Data,)*
            {
                fn __align() -> usize {
                    #least_align #(.max(<#all_types as __Data>::__align()))*
                }

                fn __layout() -> __Layout {
                    #layout
                }

                fn __encode(value: ::core::option::Option<&Self>, out: &mut __Bytes) {
                    __pad::<Self>(out);
                    #tag
                    #(#encode)*
                    __pad::<Self>(out);
                }

                fn __sample(variant: usize) -> Self {
                    match variant { #(#samples,)* _ => <Self as __Data>::__sample(0) }
                }
            }
            #register
            #storable
        }
    }

    /// Whether `as` makes a number of it.
    fn is_castable(&self) -> bool {
        let is_unit = |variant: &VariantItem<'_>| matches!(variant.fields, Fields::Unit);
        self.is_enum && self.generics.params.is_empty() && self.variants.iter().all(is_unit)
    }

    /// An impl that lets a buffer hold the type, if it turns out to be `Pod` or a `Copy` enum.
    fn storable(&self) -> TokenStream {
        let name = self.name;
        let (generics, arguments, bounds) = self.generics.split_for_impl();
        let own_bounds = bounds.iter().flat_map(|clause| &clause.predicates);
        // These would give an enum padding, or more bytes than any scalar has.
        let is_odd = |repr: &Attribute| {
            let words = ["align", "u128", "i128"];
            repr.path().is_ident("repr") && words.iter().any(|word| mentions(repr, word))
        };
        if !self.is_castable() || self.attributes.iter().any(is_odd) {
            return quote! {
                #[diagnostic::do_not_recommend]
                unsafe impl #generics __Storable for #name #arguments
                where #(#own_bounds,)* for<'__any> Self: __Plain {}
            };
        }
        quote! {
            #[diagnostic::do_not_recommend]
            unsafe impl __Storable for #name where for<'__any> Self: ::core::marker::Copy {
                fn __stored() -> __Layout {
                    __Patterns::layout_of_enum::<Self>()
                }

                fn __patterns() -> ::core::option::Option<__Patterns> {
                    __Patterns::of_enum::<Self>()
                }
            }
        }
    }

    /// The impl that `#[derive(Default)]` writes, as if it were marked.
    fn default(&self, origin: CodeOwner) -> Result<TokenStream> {
        let is_default = |variant: &&VariantItem<'_>| {
            !self.is_enum
                || variant
                    .attributes
                    .iter()
                    .any(|attribute| attribute.path().is_ident("default"))
        };
        let Some(variant) = self.variants.iter().find(is_default) else {
            return Ok(quote!());
        };
        let mut generics = self.generics.clone();
        if !self.is_enum {
            generics
                .type_params_mut()
                .for_each(|param| param.bounds.push(parse_quote!(::core::default::Default)));
        }
        let name = self.name;
        let path = &variant.path;
        let members = variant.members();
        let types = variant.types();
        let (generics, arguments, bounds) = generics.split_for_impl();
        let method = format_ident!("default", span = name.span());
        let item = parse_quote! {
            impl #generics ::core::default::Default for #name #arguments #bounds {
                fn #method() -> Self {
                    #path { #(#members: <#types as ::core::default::Default>::default()),* }
                }
            }
        };
        operator::expand(&item, Operator::Default, origin)
    }
}
