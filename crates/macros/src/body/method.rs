//! Method calls.

use super::{Expected, Spelled, Translated, Walker, search::RivalSearch};
use crate::{
    names, source,
    tokens::{first_span, name_of, twin_name},
};
use ambidex_syntax::{Expr, Lookup};
use proc_macro2::{Ident, Span};
use quote::{ToTokens, format_ident, quote, quote_spanned};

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

fn bare(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Paren(syn::ExprParen { expr, .. })
        | syn::Expr::Group(syn::ExprGroup { expr, .. }) => bare(expr),
        _ => expr,
    }
}

/// Whether the expression is a chain of std's adaptors.
fn is_iterator(expr: &syn::Expr) -> bool {
    match bare(expr) {
        syn::Expr::Range(_) => true,
        syn::Expr::MethodCall(call) => {
            let name = name_of(&call.method);
            names::makes_iterator(&name)
                || matches!(
                    &*name,
                    "map" | "zip" | "filter" | "copied" | "cloned" | "skip" | "take"
                ) && is_iterator(&call.receiver)
        }
        _ => false,
    }
}

impl Walker {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Translated {
        let name = name_of(&call.method);
        let receiver = self.expr(&call.receiver);
        let (args, probes) = self.arguments(&call.args, Expected::Neighbour);
        // `Space::index` and `Iterator::sum` only share their names with operators.
        let is_operator = names::is_operator_method(&name)
            && !(args.is_empty() && matches!(&*name, "index" | "sum" | "product"));
        let (callee, witness) = if is_operator {
            self.resolved_witness(None)
        } else {
            self.witness()
        };
        let plain = receiver.plain && names::keeps_plain(&name);
        let mut probe = receiver.probe;
        let twin = if plain {
            twin_name(&call.method)
        } else {
            self.hinted_twin(&call.method)
        };
        let first = start(&call.receiver);
        let end = call.paren_token.span.join();
        let dot = call.dot_token;
        let turbofish = &call.turbofish;

        // The library's own calls are tested against std, and need no search.
        let namesake = if self.is_library {
            None
        } else {
            source::trait_method(&name)
        };
        let is_direct = namesake.is_none() && self.is_direct(call, receiver.plain);
        let (lookup, search) = if self.is_library {
            (None, None)
        } else {
            let (lookup, search) = self.lookup(call, is_direct);
            (Some(Box::new(lookup)), search)
        };
        let ends = search.as_ref().map(|search| search.ends.clone());
        // Passes the twin's result through the witness, which learns the callee from it.
        let checked = |this: &mut Self, called| {
            let wrapper = Ident::new(if ends.is_some() { "__method" } else { "__call" }, first);
            let ends = ends.iter();
            let called = quote_spanned!(end=> #wrapper(#witness, #(#ends,)* #called));
            match this.defer(search) {
                Some(search) => quote!(({ let __called = #called; #search __called })),
                None => called,
            }
        };
        // Puts the receiver behind `Deref`, so that the library's twins come before a trait's.
        let wrapped = |borrowed| match &ends {
            Some(ends) => quote_spanned!(first=> __wrapped_start(#ends, #borrowed)),
            None => quote_spanned!(first=> __receiver(#borrowed)),
        };

        let is_contested = names::is_contested(&name);
        let probe = if plain && is_contested && !probes.is_empty() {
            // A number's twin needs no arguments. With the real method, a wrong one is reported
            // only once.
            let unknowns = probes.iter().map(|_| quote!(loop {}));
            let method = &call.method;
            let number = format_ident!("__number");
            let wrapped = wrapped(quote!(#number));
            let twin = checked(self, quote!(#wrapped.#twin(#(#unknowns),*)));
            let receiver = quote_spanned!(first=> (*{ let #number = &#probe; #twin; #number }));
            quote_spanned!(end=> #receiver #dot #method #turbofish(#(#probes),*))
        } else {
            if !self.is_library && names::is_float_ext(&name) {
                let wrapped = wrapped(quote_spanned!(first=> &#probe));
                // This gives an `f32` only if glam's `FloatExt` is imported.
                let sample = quote_spanned!(first=> {
                    use __float_ext::__Absent as _;
                    0f32.lerp_monotonic(0.0, 0.0)
                });
                probe = quote_spanned!(first=> __extended(#sample, #wrapped));
            } else if is_contested
                || namesake.is_some_and(|namesake| !namesake.blanket && !is_operator)
            {
                // A blanket impl, such as that of `Into`, could apply to this wrapper itself.
                probe = wrapped(quote_spanned!(first=> &#probe));
            } else if let Some(ends) = &ends {
                probe = quote_spanned!(first=> (*__start(#ends, &#probe)));
            }
            let called = checked(
                self,
                quote_spanned!(end=> #probe #dot #twin #turbofish(#(#probes),*)),
            );
            // `.0` keeps the expected type from reaching the call, where it would forbid a coercion
            // of the result.
            quote_spanned!(end=> #called.0)
        };
        Translated {
            expr: Expr::MethodCall {
                callee,
                lookup,
                receiver: Box::new(receiver.expr),
                args,
            },
            probe,
            plain,
        }
    }

    /// What lowering needs to confirm a callee, and the search that rustc has to pass.
    fn lookup(
        &mut self,
        call: &syn::ExprMethodCall,
        is_direct: bool,
    ) -> (Lookup, Option<RivalSearch>) {
        let name = name_of(&call.method);
        let gives =
            |bounds: &&Vec<String>| bounds.iter().any(|bound| source::may_give(bound, &name));
        let doubtful_bounds = self
            .bounds
            .iter()
            .filter(gives)
            .map(|bounds| source::with_old_names(bounds))
            .collect();
        if is_direct {
            return (
                Lookup {
                    route: None,
                    is_of_value: false,
                    in_scope: None,
                    doubtful_bounds,
                },
                None,
            );
        }
        let is_of_value = self.is_value(&call.receiver);
        let ends = self.unknown(None);
        let route = self.unknown(None);
        let scope = RivalSearch::tests_scope(&name).then(|| self.unknown(None));
        let lookup = Lookup {
            route: Some(self.fact(quote!(#route.0))),
            is_of_value,
            in_scope: scope
                .as_ref()
                .map(|scope| self.fact(scope.to_token_stream())),
            doubtful_bounds,
        };
        let search = RivalSearch {
            method: call.method.clone(),
            arity: call.args.len(),
            is_of_value,
            ends,
            route,
            scope,
        };
        (lookup, Some(search))
    }

    /// Whether the source shows that the method takes its receiver as it is, so that rustc tries no
    /// other type first. That saves the search. Lowering refuses the call if it is not so.
    fn is_direct(&self, call: &syn::ExprMethodCall, is_plain: bool) -> bool {
        let name = name_of(&call.method);
        is_plain && names::takes_number(&name) && self.is_number(&call.receiver)
            || names::takes_shared(&name) && self.spelled(&call.receiver) == Spelled::Shared
            || names::takes_iterator(&name) && is_iterator(&call.receiver)
    }

    /// What the source shows of the type of a variable that starts with this value.
    pub(super) fn spelled_by(&self, value: &syn::Expr, is_plain: bool) -> Spelled {
        if is_plain && self.is_number(value) {
            Spelled::Number
        } else if self.is_value(value) {
            Spelled::Value
        } else {
            Spelled::Nothing
        }
    }

    /// Whether an expression is hardly a reference, which leaves rustc fewer types to try.
    fn is_value(&self, expr: &syn::Expr) -> bool {
        use syn::Expr as E;
        match bare(expr) {
            E::Binary(_)
            | E::Struct(_)
            | E::Array(_)
            | E::Repeat(_)
            | E::Tuple(_)
            | E::Range(_) => true,
            E::Unary(unary) => !matches!(unary.op, syn::UnOp::Deref(_)),
            E::Index(index) => matches!(*index.index, E::Range(_)),
            expr => matches!(self.spelled(expr), Spelled::Number | Spelled::Value),
        }
    }

    /// Whether an expression that is made of primitives is surely no reference.
    fn is_number(&self, expr: &syn::Expr) -> bool {
        let is_declared = |base| matches!(self.spelled(base), Spelled::Shared | Spelled::Plain);
        match bare(expr) {
            syn::Expr::Unary(syn::ExprUnary {
                op: syn::UnOp::Deref(_),
                expr: base,
                ..
            })
            | syn::Expr::Index(syn::ExprIndex { expr: base, .. })
            | syn::Expr::Field(syn::ExprField { base, .. }) => is_declared(base),
            syn::Expr::Lit(_) | syn::Expr::Unary(_) | syn::Expr::Binary(_) | syn::Expr::Cast(_) => {
                true
            }
            syn::Expr::MethodCall(call) => match &*name_of(&call.method) {
                // References have these too.
                "min" | "max" | "clamp" => self.is_number(&call.receiver),
                name => name == "len" || names::takes_number(name),
            },
            expr => self.spelled(expr) == Spelled::Number,
        }
    }

    /// What the source shows of a variable's type.
    fn spelled(&self, expr: &syn::Expr) -> Spelled {
        let syn::Expr::Path(path) = bare(expr) else {
            return Spelled::Nothing;
        };
        let name = path.path.get_ident().map(name_of);
        let mut candidates = self
            .variables
            .iter()
            .filter(|variable| Some(&variable.name) == name.as_ref());
        let first = candidates
            .next()
            .map_or(Spelled::Nothing, |variable| variable.spelled);
        if candidates.all(|variable| variable.spelled == first) {
            first
        } else {
            Spelled::Nothing
        }
    }
}
