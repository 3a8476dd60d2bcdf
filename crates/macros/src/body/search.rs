//! Statements that do not compile if rustc finds a real method before a twin's original, such as an
//! unmarked trait's.
//!
//! rustc tries each type that a receiver derefs to: by value, by `&`, then by `&mut`. The probe's
//! `__Route` gives the types that come before the twin's `self`. On each, these statements call a
//! *decoy* of the method's name, which any real method wins over or ties with.

use super::Walker;
use crate::{names, tokens::name_of};
use ambidex_syntax::Operator;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::BTreeMap;
use syn::Index;

/// Fields of the tuple that `__Route::Types` is.
struct RouteFields {
    all: &'static [u32],
    /// Those that a receiver which is no reference can have.
    of_value: &'static [u32],
}

const STEPS: RouteFields = RouteFields {
    all: &[1, 2, 3],
    of_value: &[1],
};
const EXACT: RouteFields = RouteFields {
    all: &[4, 5, 6],
    of_value: &[4, 5],
};

/// One method call, and its witnesses.
pub struct RivalSearch {
    pub method: Ident,
    pub arity: usize,
    /// Whether the receiver is no reference, so that its route has at most one step and two other
    /// types.
    pub is_of_value: bool,
    /// For the receiver's type, and that of the twin's `self`.
    pub ends: Ident,
    pub route: Ident,
    /// For whether the trait that the library takes the method from is imported.
    pub scope: Option<Ident>,
}

impl RivalSearch {
    /// Whether the library has a twin of this name, although the real method works only where its
    /// trait is imported.
    pub fn tests_scope(method: &str) -> bool {
        names::sibling(method).is_some()
            || Operator::of_method(method).is_some_and(Operator::is_arithmetic)
    }

    /// Calls the method on some of the route's types.
    fn tries(&self, fields: RouteFields) -> TokenStream {
        let fields = if self.is_of_value {
            fields.of_value
        } else {
            fields.all
        };
        let Self { method, route, .. } = self;
        let fields = fields.iter().map(|&index| Index {
            index,
            span: method.span(),
        });
        // `loop {}` has any type, so the arguments suit a decoy and a real method alike.
        let args = (0..self.arity).map(|_| quote!(loop {}));
        let call = quote_spanned!(method.span()=> .#method(#(#args),*));
        let route = Ident::new(&route.to_string(), route.span().located_at(method.span()));
        quote_spanned!(method.span()=> __no_rival((#(#route.#fields #call,)*));)
    }

    fn scope_test(&self) -> Option<TokenStream> {
        let Self { method, ends, .. } = self;
        let scope = self.scope.as_ref()?;
        let name = name_of(method);
        Some(match Operator::of_method(&name) {
            Some(Operator::Neg | Operator::Not) => quote!(#scope = __operand(__Sample.#method());),
            Some(_) => quote!(#scope = __any(); __Sample.#method(__operand_of(#scope));),
            None => {
                let sibling = Ident::new(names::sibling(&name)?, method.span());
                quote! {
                    #scope = { use __siblings::__Absent as _; __sibling(__goal(#ends).#sibling()) };
                }
            }
        })
    }
}

impl Walker {
    /// Keeps a search for the end of the probe, where all share their decoys. Under a block that
    /// has items of its own, other traits may be in scope, so there this gives the search to put in
    /// place.
    pub(super) fn defer(&mut self, search: Option<RivalSearch>) -> Option<TokenStream> {
        if self.blocks_with_items > 0 {
            return search.map(|search| statements(vec![search]));
        }
        self.searches.extend(search);
        None
    }
}

fn decoys(
    methods: &[(Ident, usize)],
    visibility: &TokenStream,
    receiver: &TokenStream,
) -> TokenStream {
    let decoys = methods.iter().map(|(method, arity)| {
        let params = (0..*arity).map(|_| quote!(_: ()));
        quote_spanned! {method.span()=>
            #visibility fn #method(#receiver, #(#params),*) -> __Decoy { __Decoy }
        }
    });
    decoys.collect()
}

/// The items of the probe's module `__decoys`.
pub fn common_decoys() -> TokenStream {
    let with_arity = |(arity, list): (usize, &'static str)| {
        list.split_ascii_whitespace()
            .map(move |method| (format_ident!("{method}"), arity))
    };
    let methods: Vec<_> = names::COMMON_DECOYS
        .into_iter()
        .enumerate()
        .flat_map(with_arity)
        .collect();
    let traits = decoy_traits(&methods);
    let own = decoys(&methods, &quote!(#[inline] pub), &quote!(self));
    quote!(#(#traits)* pub struct __Passed; impl __Passed { #own })
}

/// The two traits of decoys, for methods with these names and numbers of arguments. The first
/// applies to each `&mut` type, so a call of it tries a type, `&` of it and `&mut` of it. The other
/// applies to the type itself. rustc shows their names where a real method ties with a decoy.
fn decoy_traits(methods: &[(Ident, usize)]) -> [TokenStream; 2] {
    let [steps, exact] =
        [quote!(&mut self), quote!(self)].map(|receiver| decoys(methods, &quote!(), &receiver));
    [
        quote! {
            pub trait MarkTheOtherTraitOrCallByPath { #steps }
            impl<__T: ?::core::marker::Sized> MarkTheOtherTraitOrCallByPath for __T {}
        },
        quote! {
            pub trait MarkTheOtherTraitPortable: ::core::marker::Sized { #exact }
            impl<__T> MarkTheOtherTraitPortable for __T {}
        },
    ]
}

pub fn statements(searches: Vec<RivalSearch>) -> TokenStream {
    let (common, mut rare): (Vec<_>, Vec<_>) = searches
        .into_iter()
        .partition(|search| names::has_common_decoy(&name_of(&search.method), search.arity));
    let imports = ["MarkTheOtherTraitOrCallByPath", "MarkTheOtherTraitPortable"].map(|name| {
        let name = format_ident!("{name}");
        quote!(use __decoys::#name;)
    });
    let mut all = TokenStream::new();
    if !common.is_empty() {
        all = with_decoys(&common, imports, quote!(__decoys::__Passed));
    }
    // A trait has one decoy for each name, so calls with another number of arguments wait for the
    // next.
    while !rare.is_empty() {
        let mut methods = BTreeMap::new();
        let fits = |search: &mut RivalSearch| {
            let first = methods.entry(name_of(&search.method));
            let (_, arity) = first.or_insert((search.method.clone(), search.arity));
            *arity == search.arity
        };
        let searches: Vec<_> = rare.extract_if(.., fits).collect();
        let traits = decoy_traits(&Vec::from_iter(methods.into_values()));
        all.extend(with_decoys(
            &searches,
            traits,
            quote!(&mut dyn MarkTheOtherTraitOrCallByPath),
        ));
    }
    all
}

/// `passed` stands in where a route has fewer types. It has the decoys as its own methods, which
/// win over all others.
fn with_decoys(
    searches: &[RivalSearch],
    [step_decoys, exact_decoys]: [TokenStream; 2],
    passed: TokenStream,
) -> TokenStream {
    let routes = searches
        .iter()
        .map(|RivalSearch { ends, route, .. }| quote!(#route = #ends.__route(__passed);));
    let steps = searches.iter().map(|search| search.tries(STEPS));
    let exact = searches.iter().map(|search| search.tries(EXACT));
    let scope_tests = searches.iter().filter_map(RivalSearch::scope_test);
    quote! {
        {
            #step_decoys
            let __passed = __type::<#passed>();
            #(#routes)*
            #(#steps)*
        };
        {
            #exact_decoys
            #(#exact)*
        };
        #(#scope_tests)*
    }
}
