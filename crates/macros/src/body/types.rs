//! The types that a function's source spells out.

use super::{Spelled, Walker};
use crate::tokens::{last, ungrouped};
use ambidex_syntax::{FactId, Scalar};
use quote::{ToTokens, quote};
use std::collections::BTreeMap;
use syn::{Generics, Signature, Token, Type, TypeParamBound, punctuated::Punctuated, visit::Visit};

pub fn primitive_name(ty: &Type) -> Option<String> {
    let Type::Path(path) = ungrouped(ty) else {
        return None;
    };
    path.path
        .get_ident()
        .map(ToString::to_string)
        .filter(|name| Scalar::named(name).is_some())
}

/// Whether the type is made of primitives, behind at most one reference.
pub fn is_plain(ty: &Type) -> bool {
    fn without_references(ty: &Type) -> bool {
        match ungrouped(ty) {
            Type::Array(array) => without_references(&array.elem),
            Type::Slice(slice) => without_references(&slice.elem),
            Type::Tuple(tuple) => tuple.elems.iter().all(without_references),
            Type::Path(path) => primitive_name(ty).is_some() || last(&path.path) == "Space",
            _ => false,
        }
    }
    without_references(if let Type::Reference(reference) = ungrouped(ty) {
        &reference.elem
    } else {
        ty
    })
}

pub(super) fn spelled(ty: &Type) -> Spelled {
    let is_slice_or_space = |ty: &Type| match ungrouped(ty) {
        Type::Path(path) => last(&path.path) == "Space",
        ty => matches!(ty, Type::Slice(_)),
    };
    match ungrouped(ty) {
        _ if primitive_name(ty).is_some() => Spelled::Number,
        _ if !is_plain(ty) => Spelled::Nothing,
        Type::Reference(shared)
            if shared.mutability.is_none() && is_slice_or_space(&shared.elem) =>
        {
            Spelled::Shared
        }
        _ => Spelled::Plain,
    }
}

/// For each type parameter, named or not, the names of the traits that bound it.
pub fn bounds(signature: &Signature, outer: &Generics) -> Vec<Vec<String>> {
    #[derive(Default)]
    struct Bounds(BTreeMap<String, Vec<String>>);

    impl Bounds {
        fn add(&mut self, ty: &impl ToTokens, bounds: &Punctuated<TypeParamBound, Token![+]>) {
            let names = bounds.iter().filter_map(|bound| match bound {
                TypeParamBound::Trait(bound) => Some(last(&bound.path).to_string()),
                _ => None,
            });
            self.0
                .entry(ty.to_token_stream().to_string())
                .or_default()
                .extend(names);
        }
    }

    impl Visit<'_> for Bounds {
        fn visit_type_param(&mut self, param: &syn::TypeParam) {
            self.add(&param.ident, &param.bounds);
        }

        fn visit_predicate_type(&mut self, predicate: &syn::PredicateType) {
            self.add(&predicate.bounded_ty, &predicate.bounds);
        }

        fn visit_type_impl_trait(&mut self, ty: &syn::TypeImplTrait) {
            self.add(ty, &ty.bounds);
            syn::visit::visit_type_impl_trait(self, ty);
        }
    }

    let mut bounds = Bounds::default();
    bounds.visit_generics(outer);
    bounds.visit_generics(&signature.generics);
    signature
        .inputs
        .iter()
        .for_each(|input| bounds.visit_fn_arg(input));
    bounds.0.into_values().collect()
}

impl Walker {
    /// The fact for a type that can be named anywhere in the function.
    pub(super) fn type_fact(&mut self, ty: &Type) -> FactId {
        let name = primitive_name(ty);
        if let Some(&fact) = name.as_ref().and_then(|name| self.primitives.get(name)) {
            return fact;
        }
        let fact = self.fact(quote!(__type::<#ty>()));
        self.primitives.extend(name.map(|name| (name, fact)));
        fact
    }

    pub(super) fn check_type(&mut self, ty: &Type) {
        Unsupported(self).visit_type(ty);
    }

    pub(super) fn check_signature(&mut self, signature: &Signature) {
        if let Some(keyword) = signature.asyncness {
            self.refuse(&keyword, ASYNC);
        }
        if let Some(keyword) = signature.unsafety {
            self.refuse(&keyword, UNSAFE);
        }
        Unsupported(self).visit_return_type(&signature.output);
    }
}

pub const ASYNC: &str =
    "`async` cannot be used in portable code; await the results on the host instead";
pub const HEAP: &str = "kernels have no heap; use an array, or pass a buffer";
pub const UNSAFE: &str = "`unsafe` cannot be used in portable code; use indexing, whose checks \
                          the compiler removes where it can";
pub const RAW_POINTER: &str =
    "raw pointers cannot be used in portable code; use a reference, or a slice and an index";

struct Unsupported<'a>(&'a mut Walker);

impl Visit<'_> for Unsupported<'_> {
    fn visit_type(&mut self, ty: &Type) {
        let message = match ty {
            Type::TraitObject(_) => {
                "`dyn` cannot be used in portable code; use a generic parameter or an enum"
            }
            Type::BareFn(_) => {
                "function pointers cannot be used in portable code; take `impl Fn` instead"
            }
            Type::Ptr(_) => RAW_POINTER,
            Type::Path(path) if path.path.is_ident("i128") || path.path.is_ident("u128") => {
                "128-bit integers cannot be used in portable code; use two `u64`s"
            }
            Type::Path(path) if path.path.is_ident("char") => {
                "`char` cannot be used in portable code; use `u8` or `u32`"
            }
            _ => return syn::visit::visit_type(self, ty),
        };
        self.0.refuse(ty, message);
    }
}
