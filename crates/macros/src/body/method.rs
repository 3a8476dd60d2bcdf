//! Method calls, and the check that a twin belongs to the method that rustc really calls.

use super::{Expected, Out, Walker};
use crate::{
    names, source,
    tokens::{first_span, name_of, twin_name},
};
use ambidex_syntax::{Expr, Operator};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

/// How many types of a receiver's chain of references are searched for a rival method.
const SEARCHED_STEPS: usize = 4;

/// Where an expression starts, without the cost of printing it.
fn start(expr: &syn::Expr) -> Span {
    match expr {
        syn::Expr::MethodCall(call) => start(&call.receiver),
        syn::Expr::Field(field) => start(&field.base),
        syn::Expr::Index(index) => start(&index.expr),
        syn::Expr::Call(call) => start(&call.func),
        syn::Expr::Paren(paren) => paren.paren_token.span.open(),
        _ => first_span(expr),
    }
}

impl Walker {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Out {
        let (name, receiver) = (name_of(&call.method), self.expr(&call.receiver));
        let (args, probes) = self.arguments(&call.args, Expected::Neighbour);
        // `Space::index` and `Iterator::sum` only share their names with operators.
        let is_operator =
            names::is_operator_method(&name) && !(args.is_empty() && matches!(&*name, "index" | "sum" | "product"));
        let (callee, witness) = if is_operator { self.resolved_witness(None) } else { self.witness() };
        let (plain, mut probe) = (receiver.plain && names::keeps_plain(&name), receiver.probe);
        let twin = if plain { twin_name(&call.method) } else { self.hinted_twin(&call.method) };
        let (first, end, dot, turbofish) =
            (start(&call.receiver), call.paren_token.span.join(), call.dot_token, &call.turbofish);

        // These checks are too dear for every call, so they are made where a trait of this crate has the name.
        let namesake = if self.is_library { None } else { source::trait_method(&name) };
        let may_have_rival = namesake.is_some_and(|namesake| namesake.unmarked || names::needs_import(&name));
        let receiver_type = may_have_rival.then(|| self.unknown(None));
        if let Some(ty) = &receiver_type {
            probe = quote_spanned!(first=> (*__peek(#ty, &#probe)));
        }
        let self_type = namesake.map(|_| self.unknown(None));
        let concrete = self_type.as_ref().map(|ty| self.fact(quote!(#ty.__is_concrete())));
        let checked = |called| {
            let Some(self_type) = &self_type else { return called };
            let search = receiver_type.as_ref().map(|receiver_type| rival_search(call, receiver_type, self_type));
            quote!({ let __called = __self_type(#self_type, #called); #search __called })
        };
        let is_contested = names::is_contested(&name);
        let probe = if plain && is_contested && !probes.is_empty() {
            // A number's twin needs no arguments. With the real method, a wrong one is reported only once.
            let (unknowns, method) = (probes.iter().map(|_| quote!(__any())), &call.method);
            let number = format_ident!("__number");
            let called = checked(quote!(__receiver(#number).#twin(#(#unknowns),*)));
            let twin = quote!(__call(#witness, #called););
            let receiver = quote_spanned!(first=> (*{ let #number = &#probe; #twin #number }));
            quote_spanned!(end=> #receiver #dot #method #turbofish(#(#probes),*))
        } else {
            if !self.is_library && names::is_float_ext(&name) {
                probe = quote_spanned!(first=> __extended({ use __float_ext::__Absent as _; 0f32.lerp_monotonic(0.0, 0.0) }, __receiver(&#probe)));
            } else if is_contested || namesake.is_some_and(|namesake| !namesake.blanket && !is_operator) {
                // A blanket impl, such as that of `Into`, could apply to this wrapper itself.
                probe = quote_spanned!(first=> __receiver(&#probe));
            }
            let called = checked(quote_spanned!(end=> #probe #dot #twin #turbofish(#(#probes),*)));
            // `.0` keeps the expected type from reaching the call, where it would forbid a coercion of the result.
            let wrapper = Ident::new("__call", first);
            quote_spanned!(end=> #wrapper(#witness, #called).0)
        };
        Out { expr: Expr::MethodCall { callee, concrete, receiver: Box::new(receiver.expr), args }, probe, plain }
    }
}

/// Statements that do not compile if rustc finds a real method before the twin's original.
///
/// rustc tries each type that the receiver derefs to: by value, by `&`, then by `&mut`. For each that comes
/// before the twin's own, this calls a decoy of the method's name, which any real method wins over or ties with.
fn rival_search(call: &syn::ExprMethodCall, receiver_type: &Ident, self_type: &Ident) -> TokenStream {
    let (method, span) = (&call.method, call.method.span());
    let (params, args): (Vec<_>, Vec<_>) = call.args.iter().map(|_| (quote!(_: ()), quote!(__any()))).unzip();
    let decoy = quote_spanned!(span=> fn #method(self, #(#params),*) -> __Decoy { __Decoy });
    let tries = [quote!(), quote!(.__shared()), quote!(.__unique())].map(|borrow| {
        quote_spanned! {span=>
            let (__tried, __goal) = __stage(__step #borrow, __goal, __Passed).__before_goal();
            __is_decoy(__tried.#method(#(#args),*));
        }
    });
    let steps = std::iter::repeat_n(quote_spanned!(span=> #(#tries)* let __step = __step.__inner();), SEARCHED_STEPS);
    let scope = scope_test(method).map(|test| quote_spanned!(span=> let __goal = __scoped(__goal, #test).__goal();));
    quote_spanned!(span=>
        let (__step, __goal) = (#receiver_type, #self_type);
        #scope
        {
            trait MarkTheOtherTraitPortable: ::core::marker::Sized { #decoy }
            impl<__T> MarkTheOtherTraitPortable for __T {}
            struct __Passed;
            impl __Passed { #decoy }
            #(#steps)*
        }
    )
}

/// An expression of type `__OutOfScope` if the trait that the library takes this method from is not imported.
fn scope_test(method: &Ident) -> Option<TokenStream> {
    let (name, span) = (name_of(method), method.span());
    let (sample, sibling, arg) = match Operator::of_method(&name).filter(|op| op.is_arithmetic()) {
        // No user's trait is likely to be implemented for this type.
        Some(op) => {
            let (operand, plain) = (quote!(::core::num::Wrapping(0i128)), op.unassigning().unwrap_or(op));
            let arg = match plain {
                Operator::Neg | Operator::Not => None,
                _ if plain.is_shift() => Some(quote!(0usize)),
                _ => Some(operand.clone()),
            };
            (if op == plain { operand } else { quote!((&mut #operand)) }, method.clone(), arg)
        }
        None => (quote_spanned!(span=> __goal.__sample()), Ident::new(names::sibling(&name)?, span), None),
    };
    let param = arg.as_ref().map(|_| quote!(_: impl ::core::marker::Sized));
    Some(quote!({
        trait __Absent { fn #sibling(&self, #param) -> __OutOfScope { __OutOfScope } }
        impl<__T> __Absent for __T {}
        #sample.#sibling(#arg)
    }))
}
