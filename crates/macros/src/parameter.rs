//! One parameter of a kernel, or one field of a record.
//!
//! The trait `KernelParameter` says what a type means. The type's spelling only chooses how rustc
//! is asked, so that `run` keeps plain types in its signature, and inference works as for any call.

use crate::{
    body::primitive_name,
    tokens::{ambidex, first_span, mentions, probe, ungrouped},
};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Error, GenericArgument, Generics, Lifetime, PathArguments, Result, Type,
    TypeReference, token::Mut,
};

/// What generated code needs of a parameter.
pub struct ParameterCode {
    /// An expression for its `KernelParam`.
    pub description: TokenStream,
    /// `None` for tile memory, for which the caller passes nothing.
    pub argument: Option<PassedArgument>,
    /// What must hold of its type, if that can be written in a `where` clause.
    pub bound: Option<TokenStream>,
}

pub struct PassedArgument {
    pub ty: TokenStream,
    /// A statement that hands the argument to the launcher.
    pub pass: TokenStream,
}

/// What a parameter is declared with.
pub struct Declaration<'a> {
    pub ty: &'a Type,
    pub is_tile: bool,
    /// Those of the kernel or the record.
    pub generics: &'a Generics,
    /// An expression for its name, as a `&str`.
    pub name: TokenStream,
    /// An expression for what the caller passed.
    pub value: TokenStream,
}

/// The variable that holds the `&mut Launcher`.
pub fn launcher() -> Ident {
    Ident::new("launcher", Span::mixed_site())
}

/// The variable that holds the `&mut Choices`.
pub fn choices() -> Ident {
    Ident::new("choices", Span::mixed_site())
}

pub fn is_tile_attribute(attribute: &Attribute) -> bool {
    attribute.path().is_ident("tile")
}

/// Whether a reference or a lifetime is written anywhere in a type.
pub fn shows_borrow(tokens: &impl ToTokens) -> bool {
    let mut tokens = tokens.to_token_stream().into_iter();
    tokens.any(|token| match token {
        TokenTree::Punct(mark) => matches!(mark.as_char(), '&' | '\''),
        TokenTree::Group(group) => shows_borrow(&group.stream()),
        _ => false,
    })
}

const TILE: &str = "tile memory is `#[tile] name: &mut [T; N]` or `#[tile] name: &[AtomicU32; N]`";
const REFERENCE_TO_BORROWS: &str = "a reference is each point's own element of a buffer, and no \
                                    buffer can hold this; drop the `&`, and pass it by value";
const SLICE_OF_BORROWS: &str = "a buffer cannot hold references; for several buffers, take an \
                                array such as `[&[T]; N]`, and pass it by value";

impl Declaration<'_> {
    pub fn in_kernel(&self) -> Result<ParameterCode> {
        let ty = ungrouped(self.ty);
        if mentions(ty, "impl") {
            let message = "a kernel cannot take `impl Trait`; name a type parameter instead";
            return Err(Error::new_spanned(ty, message));
        }
        let any = quote!('_);
        match ty {
            _ if self.is_tile => self.tile(),
            Type::Reference(reference) if holds_borrow(&reference.elem) => {
                let message = match ungrouped(&reference.elem) {
                    Type::Slice(_) => SLICE_OF_BORROWS,
                    _ => REFERENCE_TO_BORROWS,
                };
                Err(Error::new_spanned(ty, message))
            }
            // The caller may pass what has no size, such as a slice, so its type is generic.
            Type::Reference(reference) => Ok(match self.named_element(reference) {
                Some(element) => self.slice_of_named(reference, element),
                None => self.buffer(reference, |mutability, buffer| {
                    quote!(&#mutability (impl #buffer + ?::core::marker::Sized))
                }),
            }),
            _ if shows_borrow(ty) => Ok(self.by_trait(quote!(#ty), &any)),
            // No constant may depend on a generic parameter, so such a type has to show a borrow.
            _ if self.is_generic(ty) || is_made_of_primitives(ty) => Ok(self.by_value()),
            // It may hide a lifetime, as `ArrayRef<f32, 2>` does.
            _ => {
                let probe = probe();
                let chosen = quote! {
                    #probe::__Chosen<#ty, {
                        use #probe::__NotParameter as _;
                        <#probe::__IsParameter<#ty>>::ANSWER
                    }>
                };
                Ok(self.by_trait(chosen, &any))
            }
        }
    }

    /// A struct's definition hides no lifetimes. `lifetime` is that of the argument's borrows.
    pub fn in_record(&self, lifetime: &TokenStream) -> Result<ParameterCode> {
        let ambidex = ambidex();
        match ungrouped(self.ty) {
            _ if self.is_tile => self.tile(),
            Type::Reference(reference) if self.named_element(reference).is_none() => Ok(self
                .buffer(
                    reference,
                    |mutability, buffer| quote!(&#lifetime #mutability dyn #buffer),
                )),
            ty if shows_borrow(ty) => Ok(ParameterCode {
                bound: Some(quote!(#ty: #ambidex::KernelParameter)),
                ..self.by_trait(quote!(#ty), lifetime)
            }),
            _ => Ok(self.by_value()),
        }
    }

    fn is_generic(&self, ty: &Type) -> bool {
        let types = self.generics.type_params().map(|param| &param.ident);
        let consts = self.generics.const_params().map(|param| &param.ident);
        types
            .chain(consts)
            .any(|name| mentions(ty, &name.to_string()))
    }

    /// `parameter` is a type that implements `KernelParameter`.
    fn by_trait(&self, parameter: TokenStream, lifetime: &TokenStream) -> ParameterCode {
        let Self { name, value, .. } = self;
        let ambidex = ambidex();
        let launcher = launcher();
        let choices = choices();
        let as_trait = quote!(<#parameter as #ambidex::KernelParameter>);
        let here = |tokens| pointing_at(self.ty, tokens);
        ParameterCode {
            description: here(quote!(#as_trait::__describe(#name, #choices))),
            argument: Some(PassedArgument {
                ty: here(quote!(#as_trait::Argument<#lifetime>)),
                pass: here(quote!(#as_trait::__pass(#value, #launcher);)),
            }),
            bound: None,
        }
    }

    fn by_value(&self) -> ParameterCode {
        let Self { ty, value, .. } = self;
        let probe = probe();
        let launcher = launcher();
        ParameterCode {
            argument: Some(PassedArgument {
                ty: quote!(#ty),
                pass: quote!(#launcher.value::<#ty>(&#value);),
            }),
            bound: bound(ty, quote!(#probe::__Data)),
            ..self.by_trait(quote!(#probe::__ByValue<#ty>), &quote!('_))
        }
    }

    /// A reference to elements. `argument` makes the caller's type from any `mut` and a trait.
    fn buffer(
        &self,
        reference: &TypeReference,
        argument: impl FnOnce(Option<Mut>, TokenStream) -> TokenStream,
    ) -> ParameterCode {
        let ambidex = ambidex();
        let launcher = launcher();
        let value = &self.value;
        let (element, is_whole) = match ungrouped(&reference.elem) {
            Type::Slice(slice) => (&*slice.elem, true),
            element => (element, false),
        };
        let (buffer, method) = match (reference.mutability, is_whole) {
            (Some(_), true) => (quote!(Output), quote!(output)),
            (Some(_), false) => (quote!(Output), quote!(point_output)),
            (None, true) => (quote!(Input), quote!(input)),
            (None, false) => (quote!(Input), quote!(point_input)),
        };
        ParameterCode {
            argument: Some(PassedArgument {
                ty: argument(reference.mutability, quote!(#ambidex::#buffer<#element>)),
                pass: quote!(#launcher.#method::<#element>(#value);),
            }),
            bound: bound(element, quote!(#ambidex::Storable)),
            ..self.by_trait(quote!(#reference), &quote!('_))
        }
    }

    /// `&[X]`, where only rustc can tell whether the caller passes `&` or `&mut`.
    fn slice_of_named(&self, reference: &TypeReference, element: &Type) -> ParameterCode {
        let probe = probe();
        let launcher = launcher();
        let value = &self.value;
        let sliced = quote!(<#element as #probe::__Sliced>);
        let lends = quote!(#probe::__Lends<#sliced::Plain, #sliced::Access>);
        let access = quote!(<#sliced::Access as #probe::__Access>);
        ParameterCode {
            argument: Some(PassedArgument {
                ty: quote!(#access::Reference<'_, impl #lends + ?::core::marker::Sized>),
                pass: quote!(<_ as #lends>::lend(#value, #launcher);),
            }),
            bound: bound(element, quote!(#probe::__Sliced)),
            ..self.by_trait(quote!(#reference), &quote!('_))
        }
    }

    /// The `X` of a `&[X]`, if it is a named type, which may be an atomic. A type parameter is
    /// taken for an element, so that it can be inferred from a buffer.
    fn named_element<'a>(&self, reference: &'a TypeReference) -> Option<&'a Type> {
        let (None, Type::Slice(slice)) = (reference.mutability, ungrouped(&reference.elem)) else {
            return None;
        };
        let element @ Type::Path(path) = ungrouped(&slice.elem) else {
            return None;
        };
        let first = &path.path.segments[0].ident;
        let mut params = self.generics.type_params();
        let is_inferred = path.qself.is_some() || params.any(|param| param.ident == *first);
        (!is_inferred && primitive_name(element).is_none()).then_some(element)
    }

    fn tile(&self) -> Result<ParameterCode> {
        let Self { ty, name, .. } = self;
        let ambidex = ambidex();
        let probe = probe();
        let Type::Reference(reference) = ungrouped(ty) else {
            return Err(Error::new_spanned(ty, TILE));
        };
        let (element, len) = match ungrouped(&reference.elem) {
            Type::Slice(_) => return Err(Error::new_spanned(ty, TILE)),
            Type::Array(array) => (&*array.elem, Some(&array.len)),
            element => (element, None),
        };
        let (stored, needed) = if reference.mutability.is_some() {
            (quote!(#element), quote!(#ambidex::Storable))
        } else {
            let atomic = quote!(#probe::__InTile);
            (
                pointing_at(element, quote!(<#element as #atomic>::Plain)),
                atomic,
            )
        };
        let stored = match len {
            Some(len) => quote!([#stored; #len]),
            None => stored,
        };
        Ok(ParameterCode {
            description: quote!(#probe::__tile::<#stored>(#name)),
            argument: None,
            bound: bound(element, needed),
        })
    }
}

/// Whether a type is sure to borrow, so that it is no element. rustc would only complain of its
/// lifetime, in code that the user has not written.
fn holds_borrow(ty: &Type) -> bool {
    let is_short = |lifetime: &Lifetime| lifetime.ident != "static";
    match ungrouped(ty) {
        Type::Reference(reference) => reference.lifetime.as_ref().is_none_or(is_short),
        Type::Array(array) => holds_borrow(&array.elem),
        Type::Slice(slice) => holds_borrow(&slice.elem),
        Type::Path(path) => path.path.segments.iter().any(|segment| {
            let PathArguments::AngleBracketed(generics) = &segment.arguments else {
                return false;
            };
            let ours = ["ArrayRef", "ArrayMut", "TextureRef", "TextureMut"];
            let hides_one = generics.args.len() == 2 && ours.iter().any(|it| segment.ident == it);
            let shows_one = generics.args.iter().any(|argument| match argument {
                GenericArgument::Lifetime(lifetime) => is_short(lifetime),
                GenericArgument::Type(ty) => holds_borrow(ty),
                _ => false,
            });
            hides_one || shows_one
        }),
        _ => false,
    }
}

fn is_made_of_primitives(ty: &Type) -> bool {
    match ungrouped(ty) {
        Type::Array(array) => is_made_of_primitives(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().all(is_made_of_primitives),
        _ => primitive_name(ty).is_some(),
    }
}

/// Primitives need none, which saves rustc's time.
fn bound(ty: &Type, needed: TokenStream) -> Option<TokenStream> {
    let needed = pointing_at(ty, needed);
    primitive_name(ty).is_none().then(|| quote!(#ty: #needed))
}

/// Gives tokens of ours the place of the user's type, so that rustc reports an error there.
fn pointing_at(ty: &Type, tokens: TokenStream) -> TokenStream {
    let respan = |mut token: TokenTree| {
        token.set_span(token.span().located_at(first_span(ty)));
        token
    };
    tokens.into_iter().map(respan).collect()
}
