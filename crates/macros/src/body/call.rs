//! Paths, and calls through them.

use super::{Expected, Translated, Walker, expr::gather};
use crate::{
    names, namesakes, source, std_names,
    tokens::{crate_name, last, name_of, prefixed, twin_name, ungrouped},
};
use ambidex_syntax::{Expr, Scalar};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{ExprPath, Member, Path, QSelf, Type};

/// The most arguments that the probe's `__tie` functions take.
const MAX_ARGUMENTS: usize = 32;

/// The name of the type or trait that a path's last segment is looked up in. It is empty for
/// `<[T]>::f`.
pub fn owner(qself: &Option<QSelf>, path: &Path) -> Option<String> {
    match (path.segments.iter().nth_back(1), qself) {
        (Some(segment), _) => {
            Some(segment.ident.to_string()).filter(|name| qself.is_some() || names::is_type(name))
        }
        (None, Some(qself)) => Some(match ungrouped(&qself.ty) {
            Type::Path(ty) => last(&ty.path).to_string(),
            _ => String::new(),
        }),
        (None, None) => None,
    }
}

/// Whether the path looks like a variant after its type, where it cannot have been renamed.
pub fn is_after_type(qself: &Option<QSelf>, path: &Path) -> bool {
    names::is_camel_case(&last(path).to_string()) && owner(qself, path).is_some()
}

/// `Type::Name` for `<Type>::Name`, which most patterns do not allow.
pub fn unqualified(qself: &Option<QSelf>, path: &Path) -> Path {
    match qself.as_ref().map(|qself| ungrouped(&qself.ty)) {
        Some(Type::Path(ty)) if path.segments.len() == 1 => {
            let mut whole = std_names::without_arguments(&ty.path);
            whole.segments.extend(path.segments.clone());
            whole
        }
        _ => path.clone(),
    }
}

/// The library's trait that holds the twin of a method of `Float` or of glam's `FloatExt`.
///
/// A user's trait may have the same names, so the crate has to name the real one. Lowering checks
/// the guess.
fn float_extension(owner: &str, method: &str, path: &Path) -> Option<TokenStream> {
    let is_named = |root: &str, name| {
        path.segments.iter().any(|segment| segment.ident == root)
            || source::imports(root, name) && !source::declares_trait(name)
    };
    match owner {
        "Float" if is_named(&crate_name(), "Float") => Some(quote!(__bounds::__AnyFloat)),
        "f32" | "f64" if source::trait_method(method).is_some() => None,
        "FloatExt" | "f32" | "f64"
            if names::is_float_ext(method) && is_named("glam", "FloatExt") =>
        {
            Some(quote!(__float_ext::__FloatExt))
        }
        _ => None,
    }
}

impl Walker {
    /// Whether the path is surely a variant under its own name, without a look at its value.
    pub(super) fn is_named_variant(&mut self, qself: &Option<QSelf>, path: &Path) -> bool {
        if is_after_type(qself, path) {
            return true;
        }
        let name = last(path).to_string();
        let is_stds = names::is_std_variant(&name)
            && (self.is_library || path.segments.len() == 1 && !source::redefines(&name));
        if is_stds {
            self.take_for_std(path, std_names::confirm);
        }
        is_stds
    }

    /// An argument, a field or the value of a `let`, where an imported function may stand.
    pub(super) fn passed(&mut self, expr: &syn::Expr, expected: Expected) -> Translated {
        match expr {
            syn::Expr::Path(path) if path.attrs.is_empty() => self.path(path, true),
            syn::Expr::Group(group) => self.passed(&group.expr, expected),
            _ => self.expecting(expr, expected),
        }
    }

    pub(super) fn path(&mut self, path: &ExprPath, may_be_function: bool) -> Translated {
        if let Some(variable) = path
            .path
            .get_ident()
            .filter(|_| path.qself.is_none())
            .and_then(|ident| self.variable(ident))
        {
            return variable;
        }
        let name = last(&path.path);
        self.at(name.span(), |this| {
            // A name that is not a variable or a known function is more often a typo than an
            // import.
            let is_function =
                may_be_function || path.path.get_ident().is_none_or(namesakes::is_declared);
            if is_function && !names::starts_upper(&name.to_string()) {
                return this.function_item(path, None);
            }
            if names::is_camel_case(&name.to_string()) {
                return this.bare_constructor(path);
            }
            let plain =
                owner(&path.qself, &path.path).is_some_and(|ty| Scalar::named(&ty).is_some());
            Translated {
                plain,
                ..this.constant(path)
            }
        })
    }

    /// Anything that the host can evaluate once. It is read through a callback, as it may be huge.
    pub(super) fn constant(&mut self, expr: &impl ToTokens) -> Translated {
        let (fact, witness) = self.resolved_witness(None);
        Translated {
            expr: Expr::Const(fact),
            probe: quote!((*__constant(#witness, |__read| __read(&#expr)))),
            plain: false,
        }
    }

    /// A unit variant or struct, or a tuple one that is used as a function. Only rustc knows which.
    fn bare_constructor(&mut self, path: &ExprPath) -> Translated {
        let (fact, witness) = self.resolved_witness(None);
        let probe = quote!(__bare(#witness, #path, || #path));
        Translated {
            expr: Expr::Bare(fact),
            probe,
            plain: false,
        }
    }

    /// A function by path. The probe uses the plain function, and ties the twin's generics to it.
    fn function_item(&mut self, path: &ExprPath, arity: Option<usize>) -> Translated {
        let name = last(&path.path);
        let (fact, witness) = if names::is_operator_method(&name_of(name)) {
            self.resolved_witness(None)
        } else {
            self.witness()
        };
        let (imports, twin) = self.twin_path(path);
        let tie = Ident::new(
            &format!(
                "__tie{}",
                arity.map_or(String::new(), |arity| arity.to_string())
            ),
            name.span(),
        );
        let tied = quote_spanned!(name.span()=> #tie(#witness, &mut #path, #twin));
        let tied = match imports {
            Some((fallback, import)) => {
                quote_spanned!(name.span()=> { #fallback { #import #tied } })
            }
            None => tied,
        };
        let span = name.span();
        let first = crate::tokens::first_span(path);
        let star = quote_spanned!(first=> *);
        Translated {
            expr: Expr::Function(fact),
            probe: quote_spanned!(span=> (#star #tied)),
            plain: false,
        }
    }

    pub(super) fn hinted_twin(&mut self, name: &Ident) -> Ident {
        let twin = twin_name(name);
        // A hint costs compile time, so there is none for a method that is likely to have its twin.
        if !self.is_library
            && !namesakes::is_declared(&twin)
            && !names::is_common_method(&name_of(name))
        {
            self.twins.insert(twin.to_string());
        }
        twin
    }

    /// The path of a function's twin, and for a free function the imports that it needs.
    fn twin_path(&mut self, path: &ExprPath) -> (Option<(TokenStream, TokenStream)>, TokenStream) {
        let mut twin = path.clone();
        let name = last(&path.path);
        let segment = twin.path.segments.last_mut().expect("a path has a segment");
        let Some(owner) = owner(&path.qself, &path.path) else {
            let arguments = std::mem::take(&mut segment.arguments);
            let plain = &twin.path;
            let is_iter_from_fn =
                name == "from_fn" && plain.segments.iter().any(|segment| segment.ident == "iter");
            let own = if is_iter_from_fn {
                prefixed("iter_", name)
            } else {
                name.clone()
            };
            let fallback = names::is_library_function(&name_of(name))
                .then(|| quote!(use __functions::#own as __Namesake;));
            if fallback.is_none() && namesakes::may_be_ambiguous(plain) {
                return (
                    None,
                    quote_spanned!(name.span()=> #plain::__portable #arguments),
                );
            }
            // `use` brings the function's namesake type if there is one. If not, an outer name
            // shows through.
            return (
                Some((quote!(#fallback), quote!(use #plain as __Namesake;))),
                quote_spanned!(name.span()=> __Namesake::__portable #arguments),
            );
        };
        let arguments = segment.arguments.clone();
        if names::is_primitive_method(&owner, &name_of(name)) {
            let ty = Ident::new(&owner, name.span());
            let method = prefixed("__std_", name);
            return (None, quote!(<__Receiver<#ty>>::#method #arguments));
        }
        if let Some(extension) = float_extension(&owner, &name_of(name), &path.path) {
            let ty = match &path.qself {
                Some(qself) => qself.ty.to_token_stream(),
                None if Scalar::named(&owner).is_some() => {
                    Ident::new(&owner, name.span()).into_token_stream()
                }
                None => quote!(_),
            };
            let method = twin_name(name);
            return (None, quote!(<#ty as #extension<_>>::#method));
        }
        if let Some(stand_in) = names::stand_in(&owner, &name_of(name))
            && let Some(segment) = path.path.segments.iter().nth_back(1)
        {
            let ty = path
                .qself
                .as_ref()
                .map_or_else(|| quote!(_), |qself| qself.ty.to_token_stream());
            let parameters = if segment.arguments.is_none() {
                quote!(<_>)
            } else {
                segment.arguments.to_token_stream()
            };
            let stand_in = format_ident!("{stand_in}");
            let method = twin_name(name);
            return (
                None,
                quote!(<#ty as #stand_in #parameters>::#method #arguments),
            );
        }
        segment.ident = self.hinted_twin(name);
        (None, twin.into_token_stream())
    }

    pub(super) fn arguments<'a>(
        &mut self,
        args: impl IntoIterator<Item = &'a syn::Expr>,
        expected: Expected,
    ) -> (Vec<Expr>, Vec<TokenStream>) {
        let (exprs, probes, _) = gather(args.into_iter().map(|arg| self.passed(arg, expected)));
        (exprs, probes)
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Translated {
        let mut func = &*call.func;
        while let syn::Expr::Group(group) = func {
            func = &group.expr;
        }
        let (callable, expected) = match func {
            syn::Expr::Path(path)
                if !path
                    .path
                    .get_ident()
                    .is_some_and(|ident| self.is_variable(ident)) =>
            {
                if names::starts_upper(&last(&path.path).to_string()) {
                    let fields = call
                        .args
                        .iter()
                        .enumerate()
                        .map(|(index, arg)| (Member::from(index), arg));
                    let span = call.paren_token.span.join();
                    return self.construct(
                        &path.qself,
                        &path.path,
                        fields.collect(),
                        None,
                        true,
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
                        format!(
                            "a portable call takes at most {MAX_ARGUMENTS} arguments; group some \
                             in a struct"
                        ),
                    );
                }
                (
                    self.function_item(path, Some(call.args.len())),
                    Expected::Neighbour,
                )
            }
            _ => (self.expr(func), Expected::Nothing),
        };
        let (args, probes) = self.arguments(&call.args, expected);
        let function = callable.probe;
        let probe = quote_spanned!(call.paren_token.span.join()=> #function(#(#probes),*));
        Translated {
            expr: Expr::Call(Box::new(callable.expr), args),
            probe,
            plain: false,
        }
    }
}
