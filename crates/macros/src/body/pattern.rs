//! Patterns. The probe keeps them as written, and asks rustc about their paths where they hold.

use super::{
    Declared, Expected, Spelled, Walker,
    call::{is_after_type, owner, unqualified},
    expr::as_number,
};
use crate::{
    data::member_name,
    names,
    tokens::{last, name_of},
};
use ambidex_syntax::{BindMode, Expr, Pat, Scalar, Sequence, Variant};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Path, QSelf, parse_quote, visit_mut::VisitMut};

/// One pattern's walk.
struct Matching {
    refutable: bool,
    plain: bool,
    has_alternatives: bool,
    /// Where its variables start, as alternatives share them.
    first_variable: usize,
    /// Statements for the probe, where the pattern has matched.
    checks: TokenStream,
    /// Witnesses that need the type of a sub-pattern, which is given by its place in a walk.
    ties: Vec<(usize, Ident)>,
    visited: usize,
}

/// Walks pattern `index`, and gives it with its checks.
pub type WalkPattern<'a> = &'a mut dyn FnMut(&mut Walker, usize) -> (Pat, TokenStream);

impl Walker {
    pub(super) fn irrefutable(&mut self, pat: &syn::Pat, plain: bool) -> Pat {
        self.walk_pattern(pat, false, plain).0
    }

    fn walk_pattern(&mut self, pat: &syn::Pat, refutable: bool, plain: bool) -> (Pat, Matching) {
        let mut matching = Matching {
            refutable,
            plain,
            has_alternatives: false,
            first_variable: self.variables.len(),
            checks: TokenStream::new(),
            ties: Vec::new(),
            visited: 0,
        };
        (self.pattern(pat, &mut matching), matching)
    }

    /// Lets `arms` walk the refutable patterns of one scrutinee. Gives the scrutinee's probe and
    /// `arms`'s results.
    pub(super) fn matched<T>(
        &mut self,
        scrutinee: TokenStream,
        pats: &[&syn::Pat],
        plain: bool,
        arms: impl FnOnce(&mut Self, WalkPattern<'_>) -> (T, TokenStream),
    ) -> (TokenStream, T, TokenStream) {
        let mut witness = None;
        let (result, checks) = arms(self, &mut |this, index| {
            let (
                pat,
                Matching {
                    mut checks, ties, ..
                },
            ) = this.walk_pattern(pats[index], true, plain);
            for (target, tied) in ties {
                let scrutinee = witness.get_or_insert_with(|| this.unknown(None));
                let mut focused = pats[index].clone();
                Focus {
                    target,
                    visited: 0,
                    found: false,
                }
                .visit_pat_mut(&mut focused);
                checks.extend(quote! {
                    if let #focused = *__peek(#scrutinee, __any()) { __same(#tied, __focus); }
                });
            }
            (pat, checks)
        });
        (
            witness.map_or_else(
                || scrutinee.clone(),
                |witness| quote!((*__peek(#witness, &(#scrutinee)))),
            ),
            result,
            checks,
        )
    }

    fn pattern(&mut self, pat: &syn::Pat, matching: &mut Matching) -> Pat {
        use syn::Pat as P;
        let position = matching.visited;
        matching.visited += 1;
        match pat {
            P::Wild(_) | P::Rest(_) => Pat::Wild,
            P::Ident(binding)
                if matching.refutable
                    && names::starts_upper(&binding.ident.to_string())
                    && binding.subpat.is_none() =>
            {
                self.unit_pattern(&None, &binding.ident.clone().into(), position, matching)
            }
            P::Ident(binding) => self.binding(binding, matching),
            P::Path(path) => self.unit_pattern(&path.qself, &path.path, position, matching),
            P::Lit(literal) => {
                Pat::Equal(self.pattern_value(&syn::Expr::Lit(literal.clone()), matching))
            }
            P::Range(range) => {
                let [start, end] = [&range.start, &range.end].map(|bound| {
                    bound
                        .as_ref()
                        .map(|bound| self.pattern_value(bound, matching))
                });
                Pat::Range {
                    start,
                    end,
                    inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)),
                }
            }
            P::Paren(paren) => self.pattern(&paren.pat, matching),
            P::Type(typed) => self.pattern(&typed.pat, matching),
            P::Reference(reference) => Pat::Deref(Box::new(self.pattern(&reference.pat, matching))),
            P::Or(or) => {
                matching.has_alternatives = true;
                Pat::Or(
                    or.cases
                        .iter()
                        .map(|case| self.pattern(case, matching))
                        .collect(),
                )
            }
            P::Tuple(tuple) => Pat::Positional(None, self.sequence(tuple.elems.iter(), matching)),
            P::Slice(slice) => Pat::Slice(self.sequence(slice.elems.iter(), matching)),
            P::TupleStruct(tuple) => {
                let variant = self.pattern_variant(&tuple.qself, &tuple.path, position, matching);
                Pat::Positional(Some(variant), self.sequence(tuple.elems.iter(), matching))
            }
            P::Struct(record) => {
                let variant = self.pattern_variant(&record.qself, &record.path, position, matching);
                let fields = record.fields.iter().map(|field| {
                    self.refuse_cfg(&field.attrs);
                    (
                        member_name(&field.member),
                        self.pattern(&field.pat, matching),
                    )
                });
                Pat::Fields(variant, fields.collect())
            }
            _ => {
                self.refuse(
                    pat,
                    "this kind of pattern cannot be used in portable code; write it out without \
                     macros",
                );
                Pat::Wild
            }
        }
    }

    fn binding(&mut self, binding: &syn::PatIdent, matching: &mut Matching) -> Pat {
        let ident = &binding.ident;
        let name = name_of(&binding.ident);
        let mode = match (binding.by_ref, binding.mutability) {
            (None, None) => BindMode::Value,
            (None, Some(_)) => BindMode::Mutable,
            (Some(_), None) => BindMode::Ref,
            (Some(_), Some(_)) => BindMode::RefMut,
        };
        let shared = self.variables[matching.first_variable..]
            .iter()
            .find(|variable| matching.has_alternatives && variable.name == name);
        let var = shared.map(|variable| variable.id).unwrap_or_else(|| {
            if matching.refutable && mode == BindMode::Value {
                // This is an error if the name is really a lower-case const.
                matching.checks.extend(quote!({ let #ident @ _ = (); };));
            }
            let id = self.new_id();
            let plain = matching.plain && binding.by_ref.is_none();
            self.variables.push(Declared {
                ident: ident.clone(),
                name: name.clone(),
                id,
                mutable: mode == BindMode::Mutable,
                plain,
                spelled: Spelled::Nothing,
            });
            id
        });
        Pat::Bind {
            var,
            name,
            mode,
            sub: binding
                .subpat
                .as_ref()
                .map(|(_, sub)| Box::new(self.pattern(sub, matching))),
        }
    }

    fn sequence<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a syn::Pat>,
        matching: &mut Matching,
    ) -> Sequence {
        let mut sequence = Sequence {
            before: Vec::new(),
            rest: None,
            after: Vec::new(),
        };
        for part in parts {
            let pat = self.pattern(part, matching);
            match (is_rest(part), &sequence.rest) {
                (true, _) => sequence.rest = Some(Box::new(pat)),
                (false, None) => sequence.before.push(pat),
                (false, Some(_)) => sequence.after.push(pat),
            }
        }
        sequence
    }

    fn pattern_value(&mut self, expr: &syn::Expr, matching: &mut Matching) -> Box<Expr> {
        if as_number(expr).is_some() || matches!(expr, syn::Expr::Lit(_)) {
            return Box::new(self.expecting(expr, Expected::Neighbour).expr);
        }
        let out = self.constant(expr);
        matching.checks.extend([out.probe, quote!(;)]);
        Box::new(out.expr)
    }

    fn pattern_variant(
        &mut self,
        qself: &Option<QSelf>,
        path: &Path,
        position: usize,
        matching: &mut Matching,
    ) -> Variant {
        if !matching.refutable {
            return Variant::Named(name_of(last(path)));
        }
        let (variant, imported) = self.variant(qself, path);
        if let Some((witness, test)) = imported {
            matching.checks.extend(test);
            matching.ties.push((position, witness));
        }
        variant
    }

    /// A unit variant or a const.
    fn unit_pattern(
        &mut self,
        qself: &Option<QSelf>,
        path: &Path,
        position: usize,
        matching: &mut Matching,
    ) -> Pat {
        if !matching.refutable || self.is_named_variant(qself, path) {
            let nothing = Sequence {
                before: Vec::new(),
                rest: None,
                after: Vec::new(),
            };
            return Pat::Positional(Some(Variant::Named(name_of(last(path)))), nothing);
        }
        let (fact, witness) = self.resolved_witness(None);
        let spelled = syn::ExprPath {
            attrs: Vec::new(),
            qself: qself.clone(),
            path: path.clone(),
        }
        .into_token_stream();
        matching
            .checks
            .extend(quote!(__constant(#witness, |__read| __read(&#spelled));));
        if !matching.plain && owner(qself, path).is_none_or(|ty| Scalar::named(&ty).is_none()) {
            matching.ties.push((position, witness));
        }
        Pat::Equal(Box::new(Expr::Const(fact)))
    }
}

/// The pattern, with each unit variant that is known by its name written so that no const can stand
/// for it.
pub(super) fn strict(pat: &syn::Pat) -> syn::Pat {
    struct Strict;

    impl VisitMut for Strict {
        fn visit_pat_mut(&mut self, pat: &mut syn::Pat) {
            match pat {
                syn::Pat::Path(path) if is_after_type(&path.qself, &path.path) => {
                    let path = unqualified(&path.qself, &path.path);
                    *pat = syn::parse_quote_spanned!(last(&path).span()=> #path {});
                }
                _ => syn::visit_mut::visit_pat_mut(self, pat),
            }
        }
    }

    let mut pat = pat.clone();
    Strict.visit_pat_mut(&mut pat);
    pat
}

fn is_rest(pat: &syn::Pat) -> bool {
    match pat {
        syn::Pat::Ident(syn::PatIdent {
            subpat: Some((_, sub)),
            ..
        }) => is_rest(sub),
        pat => matches!(pat, syn::Pat::Rest(_)),
    }
}

/// Reduces a pattern to the way to one sub-pattern, which it binds as `__focus`.
struct Focus {
    target: usize,
    visited: usize,
    found: bool,
}

impl VisitMut for Focus {
    fn visit_pat_mut(&mut self, pat: &mut syn::Pat) {
        let is_target = self.visited == self.target;
        let found_before = self.found;
        let rest = is_rest(pat);
        self.visited += 1;
        syn::visit_mut::visit_pat_mut(self, pat);
        self.found |= is_target;
        *pat = match &*pat {
            _ if is_target => parse_quote!(__focus @ #pat),
            _ if rest => parse_quote!(..),
            _ if found_before || !self.found => parse_quote!(_),
            syn::Pat::Or(or) => or
                .cases
                .iter()
                .find(|case| !matches!(case, syn::Pat::Wild(_)))
                .expect("one case leads to it")
                .clone(),
            syn::Pat::Ident(syn::PatIdent {
                subpat: Some((_, sub)),
                ..
            }) => (**sub).clone(),
            _ => return,
        };
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token = Some(Default::default());
        self.visit_pat_mut(&mut field.pat);
    }
}
