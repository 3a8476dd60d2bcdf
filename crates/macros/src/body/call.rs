//! Paths, calls and constructors.

use super::{Expected, Out, Walker, expr::gather};
use crate::{
    data::member_name,
    names, namesakes,
    tokens::{last, name_of, prefixed, twin_name, ungrouped},
};
use ambidex_syntax::{Expr, FactId, Operator, Scalar, Variant};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{ExprPath, Member, Path, QSelf, Type};

/// The most arguments that the probe's `__tie` functions take.
const MAX_ARGUMENTS: usize = 32;

/// The name of the type or trait that a path's last segment is looked up in. It is empty for `<[T]>::f`.
pub fn owner(qself: &Option<QSelf>, path: &Path) -> Option<String> {
    match (path.segments.iter().nth_back(1), qself) {
        (Some(segment), _) => Some(segment.ident.to_string()).filter(|name| qself.is_some() || names::is_type(name)),
        (None, Some(qself)) => Some(match ungrouped(&qself.ty) {
            Type::Path(ty) => last(&ty.path).to_string(),
            _ => String::new(),
        }),
        (None, None) => None,
    }
}

/// Whether the path is surely a variant under its own name, without a look at its value.
pub fn is_named_variant(qself: &Option<QSelf>, path: &Path) -> bool {
    let name = last(path).to_string();
    matches!(&*name, "Some" | "None" | "Ok" | "Err") || names::is_camel_case(&name) && owner(qself, path).is_some()
}

/// Where an expression starts, without the cost of printing it.
fn start(expr: &syn::Expr) -> Span {
    match expr {
        syn::Expr::MethodCall(call) => start(&call.receiver),
        syn::Expr::Field(field) => start(&field.base),
        syn::Expr::Index(index) => start(&index.expr),
        syn::Expr::Call(call) => start(&call.func),
        syn::Expr::Paren(paren) => paren.paren_token.span.open(),
        _ => crate::tokens::first_span(expr),
    }
}

impl Walker {
    /// An argument, a field or the value of a `let`, where an imported function may stand.
    pub(super) fn passed(&mut self, expr: &syn::Expr, expected: Expected) -> Out {
        match expr {
            syn::Expr::Path(path) if path.attrs.is_empty() => self.path(path, true),
            syn::Expr::Group(group) => self.passed(&group.expr, expected),
            _ => self.expecting(expr, expected),
        }
    }

    pub(super) fn path(&mut self, path: &ExprPath, may_be_function: bool) -> Out {
        if let Some(variable) =
            path.path.get_ident().filter(|_| path.qself.is_none()).and_then(|ident| self.variable(ident))
        {
            return variable;
        }
        let name = last(&path.path);
        self.at(name.span(), |this| {
            // A name that is not a variable or a known function is more often a typo than an import.
            let is_function = may_be_function || path.path.get_ident().is_none_or(namesakes::is_declared);
            if is_function && !names::starts_upper(&name.to_string()) {
                return this.function_item(path, None);
            }
            if is_named_variant(&path.qself, &path.path) || names::is_camel_case(&name.to_string()) {
                return this.bare_constructor(path);
            }
            let plain = owner(&path.qself, &path.path).is_some_and(|ty| Scalar::named(&ty).is_some());
            Out { plain, ..this.constant(path) }
        })
    }

    /// Anything that the host can evaluate once. It is read through a callback, as it may be huge.
    pub(super) fn constant(&mut self, expr: &impl ToTokens) -> Out {
        let (fact, witness) = self.resolved_witness(None);
        Out { expr: Expr::Const(fact), probe: quote!((*__constant(#witness, |__read| __read(&#expr)))), plain: false }
    }

    /// A unit variant or struct, or a tuple one that is used as a function. Only rustc knows which.
    fn bare_constructor(&mut self, path: &ExprPath) -> Out {
        let name = name_of(last(&path.path));
        let (fact, witness) = self.resolved_witness(None);
        let probe = quote!(__bare(#witness, #path, || #path));
        Out { expr: Expr::Bare { name, fact }, probe, plain: false }
    }

    /// A function by path. The probe uses the plain function, and ties the twin's generics to it.
    fn function_item(&mut self, path: &ExprPath, arity: Option<usize>) -> Out {
        let name = last(&path.path);
        let (fact, witness) = self.callee_witness(name);
        let (imports, twin) = self.twin_path(path);
        let tie = Ident::new(&format!("__tie{}", arity.map_or(String::new(), |arity| arity.to_string())), name.span());
        let tied = quote_spanned!(name.span()=> #tie(#witness, &mut #path, #twin));
        let tied = match imports {
            Some((fallback, import)) => quote_spanned!(name.span()=> { #fallback { #import #tied } }),
            None => tied,
        };
        let (span, first) = (name.span(), crate::tokens::first_span(path));
        let star = quote_spanned!(first=> *);
        Out { expr: Expr::Function(fact), probe: quote_spanned!(span=> (#star #tied)), plain: false }
    }

    fn callee_witness(&mut self, name: &Ident) -> (FactId, Ident) {
        if names::is_operator_method(&name_of(name)) { self.resolved_witness(None) } else { self.witness() }
    }

    fn hinted_twin(&mut self, name: &Ident) -> Ident {
        let twin = twin_name(name);
        // A hint costs compile time, so there is none for a method that is likely to have its twin.
        if !self.is_library && !namesakes::is_declared(&twin) && !names::is_common_method(&name_of(name)) {
            self.twins.insert(twin.to_string());
        }
        twin
    }

    /// The path of a function's twin, and for a free function the imports that it needs.
    fn twin_path(&mut self, path: &ExprPath) -> (Option<(TokenStream, TokenStream)>, TokenStream) {
        let (mut twin, name) = (path.clone(), last(&path.path));
        let segment = twin.path.segments.last_mut().expect("a path has a segment");
        let Some(owner) = owner(&path.qself, &path.path) else {
            let (arguments, plain) = (std::mem::take(&mut segment.arguments), &twin.path);
            let is_iter_from_fn = name == "from_fn" && plain.segments.iter().any(|segment| segment.ident == "iter");
            let own = if is_iter_from_fn { prefixed("iter_", name) } else { name.clone() };
            let fallback =
                names::is_library_function(&name_of(name)).then(|| quote!(use __functions::#own as __Namesake;));
            if fallback.is_none() && namesakes::may_be_ambiguous(plain) {
                return (None, quote_spanned!(name.span()=> #plain::__portable #arguments));
            }
            // `use` brings the function's namesake type if there is one. If not, an outer name shows through.
            return (
                Some((quote!(#fallback), quote!(use #plain as __Namesake;))),
                quote_spanned!(name.span()=> __Namesake::__portable #arguments),
            );
        };
        let arguments = segment.arguments.clone();
        if names::is_primitive_method(&owner, &name_of(name)) {
            let (ty, method) = (Ident::new(&owner, name.span()), prefixed("__std_", name));
            return (None, quote!(<__Receiver<#ty>>::#method #arguments));
        }
        if let Some(stand_in) = names::stand_in(&owner, &name_of(name))
            && let Some(segment) = path.path.segments.iter().nth_back(1)
        {
            let ty = path.qself.as_ref().map_or_else(|| quote!(_), |qself| qself.ty.to_token_stream());
            let parameters =
                if segment.arguments.is_none() { quote!(<_>) } else { segment.arguments.to_token_stream() };
            let (stand_in, method) = (format_ident!("{stand_in}"), twin_name(name));
            return (None, quote!(<#ty as #stand_in #parameters>::#method #arguments));
        }
        segment.ident = self.hinted_twin(name);
        (None, twin.into_token_stream())
    }

    fn arguments<'a>(
        &mut self,
        args: impl IntoIterator<Item = &'a syn::Expr>,
        expected: Expected,
    ) -> (Vec<Expr>, Vec<TokenStream>) {
        let (exprs, probes, _) = gather(args.into_iter().map(|arg| self.passed(arg, expected)));
        (exprs, probes)
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Out {
        let mut func = &*call.func;
        while let syn::Expr::Group(group) = func {
            func = &group.expr;
        }
        let (callable, expected) = match func {
            syn::Expr::Path(path) if !path.path.get_ident().is_some_and(|ident| self.is_variable(ident)) => {
                if names::starts_upper(&last(&path.path).to_string()) {
                    let fields = call.args.iter().enumerate().map(|(index, arg)| (Member::from(index), arg));
                    let span = call.paren_token.span.join();
                    return self.construct(
                        &path.qself,
                        &path.path,
                        fields.collect(),
                        None,
                        |fields, _| quote_spanned!(span=> #path(#(#fields),*)),
                    );
                }
                if let Some(owner) = owner(&path.qself, &path.path)
                    && names::allocates(&owner, call.args.len())
                    && !namesakes::is_declared(&format_ident!("{owner}"))
                {
                    return self.refuse(func, super::types::HEAP);
                }
                if call.args.len() > MAX_ARGUMENTS {
                    return self.refuse(
                        func,
                        format!("a portable call takes at most {MAX_ARGUMENTS} arguments; group some in a struct"),
                    );
                }
                (self.function_item(path, Some(call.args.len())), Expected::Neighbour)
            }
            _ => (self.expr(func), Expected::Nothing),
        };
        let ((args, probes), function) = (self.arguments(&call.args, expected), callable.probe);
        let probe = quote_spanned!(call.paren_token.span.join()=> #function(#(#probes),*));
        Out { expr: Expr::Call(Box::new(callable.expr), args), probe, plain: false }
    }

    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Out {
        let (name, receiver) = (name_of(&call.method), self.expr(&call.receiver));
        let ((args, probes), (callee, witness)) =
            (self.arguments(&call.args, Expected::Neighbour), self.callee_witness(&call.method));
        let (plain, probe) = (receiver.plain && names::keeps_plain(&name), receiver.probe);
        let twin = if plain { twin_name(&call.method) } else { self.hinted_twin(&call.method) };
        let (first, end, dot, turbofish) =
            (start(&call.receiver), call.paren_token.span.join(), call.dot_token, &call.turbofish);
        let is_contested = names::is_contested(&name);
        let probe = if plain && is_contested && !probes.is_empty() {
            // A number's twin needs no arguments. With the real method, a wrong one is reported only once.
            let (unknowns, method) = (probes.iter().map(|_| quote!(__any())), &call.method);
            let number = format_ident!("__number");
            let twin = quote!(__call(#witness, __receiver(#number).#twin(#(#unknowns),*)););
            let receiver = quote_spanned!(first=> (*{ let #number = &#probe; #twin #number }));
            quote_spanned!(end=> #receiver #dot #method #turbofish(#(#probes),*))
        } else {
            let probe = if is_contested { quote_spanned!(first=> __receiver(&#probe)) } else { probe };
            // `.0` keeps the expected type from reaching the call, where it would forbid a coercion of the result.
            let wrapper = Ident::new("__call", first);
            quote_spanned!(end=> #wrapper(#witness, #probe #dot #twin #turbofish(#(#probes),*)).0)
        };
        Out { expr: Expr::MethodCall { callee, receiver: Box::new(receiver.expr), args }, probe, plain }
    }

    pub(super) fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Out {
        literal.fields.iter().for_each(|field| self.refuse_cfg(&field.attrs));
        let path = ExprPath { attrs: Vec::new(), qself: literal.qself.clone(), path: literal.path.clone() };
        let fields = literal.fields.iter().map(|field| (field.member.clone(), &field.expr)).collect();
        self.construct(&literal.qself, &literal.path, fields, literal.rest.as_deref(), |fields, base| {
            let (members, dots) = (literal.fields.iter().map(|field| &field.member), literal.dot2_token);
            let fields = quote_spanned!(literal.brace_token.span.join()=> { #(#members: #fields,)* #dots #base });
            quote!(#path #fields)
        })
    }

    /// Which variant a path in a pattern or a constructor means, and the witness for an imported one.
    pub(super) fn variant(&mut self, qself: &Option<QSelf>, path: &Path) -> (Variant, Option<(Ident, TokenStream)>) {
        let name = name_of(last(path));
        if name == "Self" || is_named_variant(qself, path) || owner(qself, path).is_some() {
            return (Variant::Named(name), None);
        }
        let (fact, witness) = self.resolved_witness(None);
        let test = quote!(__variant(#witness, |__value| match __value { &#path { .. } => true, _ => false }););
        (Variant::Imported(name, fact), Some((witness, test)))
    }

    fn construct(
        &mut self,
        qself: &Option<QSelf>,
        path: &Path,
        fields: Vec<(Member, &syn::Expr)>,
        base: Option<&syn::Expr>,
        write: impl FnOnce(Vec<TokenStream>, Option<TokenStream>) -> TokenStream,
    ) -> Out {
        let ((ty, made), (variant, imported)) = (self.resolved_witness(None), self.variant(qself, path));
        let (mut exprs, mut probes, mut taps) = (Vec::new(), Vec::new(), TokenStream::new());
        let spelled = ExprPath { attrs: Vec::new(), qself: qself.clone(), path: path.clone() };
        for (member, field) in fields {
            let Out { mut expr, probe, plain } = self.passed(field, Expected::Neighbour);
            // The finished value shows each field's type, after any coercion.
            if !plain || matches!(expr, Expr::Number(..)) {
                let (fact, witness) = self.witness();
                taps.extend(
                    quote!(if let #spelled { #member: __field, .. } = __remade(#made) { __tap(#witness, __field); }),
                );
                expr = Expr::Coerce(Box::new(expr), fact);
            }
            exprs.push((member_name(&member), expr));
            probes.push(probe);
        }
        let is_known_type = |name: &Ident| names::starts_upper(&name.to_string()) && namesakes::is_declared(name);
        let is_concrete =
            path.segments.iter().any(|segment| is_known_type(&segment.ident)) && !namesakes::may_be_generic(path);
        if !is_concrete && !matches!(&*name_of(last(path)), "Some" | "Ok" | "Err") {
            // Code that knows a type only as `T` cannot name its generic impls. Where it is made, rustc can.
            use Operator::*;
            let more = [
                Add, Sub, Mul, Div, Neg, AddAssign, SubAssign, MulAssign, DivAssign, PartialEq, PartialOrd, Ord,
                Default, Clone, Sum,
            ];
            let more = more.into_iter().filter(|_| namesakes::may_be_generic(path) && !self.is_library);
            for op in [Iterator, DoubleEndedIterator].into_iter().chain(more).collect::<Vec<_>>() {
                let code = op as u8;
                self.fact(quote!(__offer::<#code, _>(#made).__resolve()));
            }
        }
        let imported = imported.map(|(witness, test)| quote!(#test __same(#witness, __remade(#made));));
        let (base, rest) = base.map(|base| self.expr(base)).map(|base| (Box::new(base.expr), base.probe)).unzip();
        let (span, value) = (last(path).span(), write(probes, rest));
        let value = quote_spanned!(span=> __made(#made, #value));
        Out {
            expr: Expr::Construct { ty, variant, fields: exprs, base },
            probe: quote!(({ #taps #imported #value })),
            plain: false,
        }
    }
}
