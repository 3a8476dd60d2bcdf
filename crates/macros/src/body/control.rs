//! Blocks, branches, loops and closures.

use super::{Expected, Label, Translated, Walker, pattern::strict, types};
use crate::tokens::{mentions, ungrouped};
use ambidex_syntax::{
    Arm, Capture, Closure, Expr, FactId, Name, Operator, Param, Pat, Routine, Stmt,
};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use std::rc::Rc;
use syn::{Lifetime, ReturnType, Type};

fn boxed(out: Option<Translated>) -> (Option<Box<Expr>>, Option<TokenStream>) {
    out.map(|out| (Box::new(out.expr), out.probe)).unzip()
}

/// It has no value, so it does not keep a branch beside it from being plain.
fn diverging(expr: Expr, probe: TokenStream) -> Translated {
    Translated {
        expr,
        probe,
        plain: true,
    }
}

impl Walker {
    pub(super) fn control(&mut self, expr: &syn::Expr, expected: Expected) -> Translated {
        use syn::Expr as E;
        let expected = expected.inward();
        match expr {
            E::Block(block) => match &block.label {
                None => self.block(&block.block, expected, TokenStream::new()),
                Some(label) => {
                    let (id, body) = self.labelled(Some(label), false, |this| {
                        this.block(&block.block, Expected::Nothing, TokenStream::new())
                    });
                    let probe = body.probe;
                    Translated {
                        expr: Expr::Labelled(id, Box::new(body.expr)),
                        probe: quote!(#label #probe),
                        plain: false,
                    }
                }
            },
            E::If(branch) => self.at(branch.if_token.span, |this| this.if_expr(branch, expected)),
            E::Match(matching) => self.at(matching.match_token.span, |this| {
                this.match_expr(matching, expected)
            }),
            E::Loop(looping) => self.endless_loop(looping),
            E::While(looping) => self.at(looping.while_token.span, |this| this.while_loop(looping)),
            E::ForLoop(looping) => self.at(looping.for_token.span, |this| this.for_loop(looping)),
            E::Break(syn::ExprBreak {
                break_token,
                label,
                expr,
                ..
            }) => {
                let (value, probe) = boxed(expr.as_ref().map(|value| self.expr(value)));
                diverging(
                    Expr::Break(self.label(label.as_ref()), value),
                    quote!(#break_token #label #probe),
                )
            }
            E::Continue(jump) => diverging(
                Expr::Continue(self.label(jump.label.as_ref())),
                quote!(#jump),
            ),
            E::Return(syn::ExprReturn {
                return_token, expr, ..
            }) => {
                self.innermost().returns_early = true;
                let result = self.innermost().result;
                let (value, probe) =
                    boxed(expr.as_ref().map(|value| self.expecting(value, result)));
                diverging(Expr::Return(value), quote!(#return_token #probe))
            }
            E::Try(tried) => self.at(tried.question_token.span, |this| this.try_expr(tried)),
            E::Closure(closure) => self.scoped(|this| this.closure(closure)),
            _ => self.refuse(
                expr,
                "this kind of expression cannot be used in portable code",
            ),
        }
    }

    fn endless_loop(&mut self, looping: &syn::ExprLoop) -> Translated {
        let syn::ExprLoop {
            label,
            loop_token,
            body,
            ..
        } = looping;
        let (id, body) = self.labelled(label.as_ref(), true, |this| {
            this.block(body, Expected::Nothing, TokenStream::new())
        });
        let turn = body.probe;
        Translated {
            expr: Expr::Loop {
                label: id,
                condition: None,
                body: Box::new(body.expr),
            },
            probe: quote!(#label #loop_token #turn),
            plain: false,
        }
    }

    /// `?` converts its error, and the source names neither type. So the probe returns a value of
    /// its own, to learn the function's error, and taps the operand, to learn the other.
    fn try_expr(&mut self, tried: &syn::ExprTry) -> Translated {
        self.innermost().returns_early = true;
        let Translated { expr, probe, .. } = self.expr(&tried.expr);
        let (fact, witness) = self.operator_witness(Operator::From);
        let question = tried.question_token;
        let probe = quote! {
            ({
                if __any() { return __returned(#witness); }
                __tried(#witness, #probe)
            }) #question
        };
        Translated {
            expr: Expr::Try(Box::new(expr), fact),
            probe,
            plain: false,
        }
    }

    /// `prelude` starts the probe's block.
    pub(super) fn block(
        &mut self,
        block: &syn::Block,
        expected: Expected,
        prelude: TokenStream,
    ) -> Translated {
        self.scoped(|this| {
            let mut stmts = Vec::new();
            let mut probe = prelude;
            let mut tail = None;
            let mut plain = true;
            // Its items may give names other meanings, so those are confirmed here, after the last
            // item.
            let has_items = block
                .stmts
                .iter()
                .any(|stmt| matches!(stmt, syn::Stmt::Item(_)));
            let outer_names = has_items.then(|| std::mem::take(&mut this.std_names));
            let mut to_last_item = TokenStream::new();
            this.blocks_with_items += usize::from(has_items);
            for (index, stmt) in block.stmts.iter().enumerate() {
                let is_last = index + 1 == block.stmts.len();
                let (out, semicolon) = match stmt {
                    syn::Stmt::Local(local) => {
                        stmts.push(this.local(local, &mut probe));
                        continue;
                    }
                    syn::Stmt::Item(item) => {
                        to_last_item.extend([std::mem::take(&mut probe), item.to_token_stream()]);
                        continue;
                    }
                    syn::Stmt::Expr(expr, None) if is_last => {
                        (this.expecting(expr, expected), None)
                    }
                    syn::Stmt::Expr(expr, semicolon) => (this.expr(expr), *semicolon),
                    syn::Stmt::Macro(call) => {
                        this.refuse_cfg(&call.attrs);
                        (
                            this.macro_call(&call.mac),
                            call.semi_token
                                .or_else(|| (!is_last).then(Default::default)),
                        )
                    }
                };
                probe.extend([out.probe, semicolon.into_token_stream()]);
                if is_last && semicolon.is_none() {
                    tail = Some(Box::new(out.expr));
                    plain = out.plain;
                } else {
                    stmts.push(Stmt::Expr(out.expr));
                }
            }
            this.blocks_with_items -= usize::from(has_items);
            if let Some(outer_names) = outer_names {
                to_last_item
                    .extend(std::mem::replace(&mut this.std_names, outer_names).into_values());
            }
            Translated {
                expr: Expr::Block(stmts, tail),
                probe: quote_spanned!(block.brace_token.span.join()=> { #to_last_item #probe }),
                plain,
            }
        })
    }

    fn local(&mut self, local: &syn::Local, probe: &mut TokenStream) -> Stmt {
        self.refuse_cfg(&local.attrs);
        let keyword = local.let_token;
        let whole = &local.pat;
        let semicolon = local.semi_token;
        let (pat, ty) = if let syn::Pat::Type(typed) = whole {
            (&*typed.pat, Some(&*typed.ty))
        } else {
            (whole, None)
        };
        ty.inspect(|ty| self.check_type(ty));
        let Some(init) = &local.init else {
            probe.extend(quote!(#keyword #whole #semicolon));
            return Stmt::Let {
                pat: self.irrefutable(pat, false),
                value: None,
                otherwise: None,
            };
        };
        let primitive = ty
            .filter(|ty| types::primitive_name(ty).is_some())
            .map(|ty| self.type_fact(ty));
        let Translated {
            mut expr,
            probe: value,
            plain,
        } = self.passed(
            &init.expr,
            primitive.map_or(Expected::Nothing, Expected::Type),
        );
        let spelled = ty.map_or_else(|| self.spelled_by(&init.expr, plain), types::spelled);
        let plain = ty.map_or(plain, types::is_plain);
        let equals = init.eq_token;
        if let Some((else_token, otherwise)) = &init.diverge {
            let Translated {
                expr: otherwise,
                probe: leave,
                ..
            } = self.expr(otherwise);
            let (value, pat, after) =
                self.matched(value, &[pat], plain, |this, walk| walk(this, 0));
            let whole = strict(whole);
            probe.extend(
                quote!(#keyword #whole #equals #value #else_token #leave #semicolon #after),
            );
            return Stmt::Let {
                pat,
                value: Some(Box::new(expr)),
                otherwise: Some(Box::new(otherwise)),
            };
        }
        match ty.filter(|ty| {
            primitive.is_none()
                && !matches!(ungrouped(ty), Type::Array(_) | Type::Tuple(_))
                && !mentions(pat, "ref")
        }) {
            Some(ty) => {
                let (fact, witness) = self.witness();
                probe.extend(quote! {
                    #keyword __value: #ty #equals #value #semicolon
                    let #pat = __tap(#witness, __value);
                });
                expr = Expr::Coerce(Box::new(expr), fact);
            }
            None => probe.extend(quote!(#keyword #whole #equals #value #semicolon)),
        }
        let bound = self.irrefutable(pat, plain);
        self.note_spelled(pat, spelled);
        Stmt::Let {
            pat: bound,
            value: Some(Box::new(expr)),
            otherwise: None,
        }
    }

    /// A condition, which may chain `let`s. `after` gets what their patterns need where they hold.
    fn condition(&mut self, expr: &syn::Expr, after: &mut TokenStream) -> Translated {
        match expr {
            syn::Expr::Let(syn::ExprLet {
                let_token,
                pat,
                eq_token,
                expr,
                ..
            }) => {
                let Translated { expr, probe, plain } = self.expr(expr);
                let (value, pattern, checks) =
                    self.matched(probe, &[pat], plain, |this, walk| walk(this, 0));
                after.extend(checks);
                let pat = strict(pat);
                Translated {
                    expr: Expr::Let(pattern, Box::new(expr)),
                    probe: quote!(#let_token #pat #eq_token #value),
                    plain: true,
                }
            }
            syn::Expr::Binary(syn::ExprBinary {
                left,
                op: op @ syn::BinOp::And(_),
                right,
                ..
            }) => {
                let left = self.condition(left, after);
                let right = self.condition(right, after);
                let a = left.probe;
                let b = right.probe;
                Translated {
                    expr: Expr::And(Box::new(left.expr), Box::new(right.expr)),
                    probe: quote!(#a #op #b),
                    plain: true,
                }
            }
            _ => self.expr(expr),
        }
    }

    /// A condition, and the block in which it holds.
    fn guarded(
        &mut self,
        condition: &syn::Expr,
        block: &syn::Block,
        expected: Expected,
    ) -> (Translated, Translated) {
        self.scoped(|this| {
            let mut prelude = TokenStream::new();
            (
                this.condition(condition, &mut prelude),
                this.block(block, expected, prelude),
            )
        })
    }

    fn if_expr(&mut self, branch: &syn::ExprIf, expected: Expected) -> Translated {
        let expected = if let Expected::Cast(_) = expected {
            Expected::Nothing
        } else {
            expected
        };
        let (condition, then) = self.guarded(&branch.cond, &branch.then_branch, expected);
        let otherwise = branch
            .else_branch
            .as_ref()
            .map(|(_, otherwise)| self.expecting(otherwise, expected));
        let plain = then.plain && otherwise.as_ref().is_none_or(|otherwise| otherwise.plain);
        let (otherwise, c) = boxed(otherwise);
        let a = condition.probe;
        let b = then.probe;
        let if_token = branch.if_token;
        let else_token = branch.else_branch.as_ref().map(|(token, _)| token);
        let expr = Expr::If {
            condition: Box::new(condition.expr),
            then: Box::new(then.expr),
            otherwise,
        };
        Translated {
            expr,
            probe: quote!(#if_token #a #b #else_token #c),
            plain,
        }
    }

    fn match_expr(&mut self, matching: &syn::ExprMatch, expected: Expected) -> Translated {
        let expected = if let Expected::Cast(_) = expected {
            Expected::Nothing
        } else {
            expected
        };
        let scrutinee = self.expr(&matching.expr);
        let mut arms = Vec::new();
        let mut probes = TokenStream::new();
        let mut plain = true;
        let pats: Vec<_> = matching.arms.iter().map(|arm| &arm.pat).collect();
        let (value, (), _) = self.matched(scrutinee.probe, &pats, scrutinee.plain, |this, walk| {
            for (index, arm) in matching.arms.iter().enumerate() {
                this.refuse_cfg(&arm.attrs);
                let (pat, guard, body, checks) = this.scoped(|this| {
                    let (pat, mut checks) = walk(this, index);
                    let guard = arm
                        .guard
                        .as_ref()
                        .map(|(_, guard)| this.condition(guard, &mut checks));
                    (pat, guard, this.expecting(&arm.body, expected), checks)
                });
                let (guard, test) = guard.map(|guard| (guard.expr, guard.probe)).unzip();
                let source = &arm.pat;
                let test = test.into_iter();
                let arrow = arm.fat_arrow_token;
                let value = body.probe;
                let value = if checks.is_empty() {
                    value
                } else {
                    quote!({ #checks #value })
                };
                let strict = strict(source);
                probes.extend(quote!(#strict #(if #test)* #arrow #value,));
                plain &= body.plain;
                // A guard is tried for each alternative, with that one's bindings.
                let alternatives = if guard.is_some() {
                    this.alternatives(pat, source)
                } else {
                    vec![pat]
                };
                arms.extend(alternatives.into_iter().map(|pat| Arm {
                    pat,
                    guard: guard.clone(),
                    body: body.expr.clone(),
                }));
            }
            ((), TokenStream::new())
        });
        let keyword = matching.match_token;
        let probes = quote_spanned!(matching.brace_token.span.join()=> { #probes });
        Translated {
            expr: Expr::Match(Box::new(scrutinee.expr), arms),
            probe: quote!(#keyword #value #probes),
            plain,
        }
    }

    fn labelled<T>(
        &mut self,
        label: Option<&syn::Label>,
        is_loop: bool,
        walk: impl FnOnce(&mut Self) -> T,
    ) -> (u32, T) {
        let id = self.new_id();
        self.innermost().labels.push(Label {
            name: label.map(|label| label.name.clone()),
            id,
            is_loop,
        });
        let result = walk(self);
        self.innermost().labels.pop();
        (id, result)
    }

    /// rustc reports a jump that has no target.
    fn label(&mut self, name: Option<&Lifetime>) -> Name {
        let labels = &self.innermost().labels;
        let Some(name) = name else {
            return Name::Only(
                labels
                    .iter()
                    .rfind(|label| label.is_loop)
                    .map_or(0, |label| label.id),
            );
        };
        let candidates: Vec<_> = labels
            .iter()
            .filter_map(|label| Some((label.name.clone().filter(|other| other == name)?, label.id)))
            .collect();
        if candidates.len() < 2 {
            return Name::Only(candidates.first().map_or(0, |label| label.1));
        }
        let pick =
            candidates
                .iter()
                .rev()
                .fold(quote!(break #name __pick), |inner, (label, id)| {
                    let id = *id as usize;
                    quote!(let _: __Pick<#id> = #label: { #inner; loop {} })
                });
        Name::Picked(self.fact(quote!({ let __pick = __any(); #pick; __pick })))
    }

    fn while_loop(&mut self, looping: &syn::ExprWhile) -> Translated {
        let syn::ExprWhile {
            label,
            while_token,
            cond,
            body,
            ..
        } = looping;
        let (id, (condition, body)) = self.labelled(label.as_ref(), true, |this| {
            this.guarded(cond, body, Expected::Nothing)
        });
        let test = condition.probe;
        let turn = body.probe;
        let expr = Expr::Loop {
            label: id,
            condition: Some(Box::new(condition.expr)),
            body: Box::new(body.expr),
        };
        Translated {
            expr,
            probe: quote!(#label #while_token #test #turn),
            plain: true,
        }
    }

    fn for_loop(&mut self, looping: &syn::ExprForLoop) -> Translated {
        let syn::ExprForLoop {
            label,
            for_token,
            pat: source,
            in_token,
            expr,
            body,
            ..
        } = looping;
        let Translated {
            expr: iterable,
            probe: mut items,
            plain,
        } = self.expr(expr);
        let callee = (!plain).then(|| {
            let (fact, witness) = self.operator_witness(Operator::IntoIterator);
            items = quote!(*__only(#witness, &(#items)));
            fact
        });
        let (id, (pat, body)) = self.labelled(label.as_ref(), true, |this| {
            this.scoped(|this| {
                (
                    this.irrefutable(source, plain),
                    this.block(body, Expected::Nothing, TokenStream::new()),
                )
            })
        });
        let turn = body.probe;
        let expr = Expr::For {
            label: id,
            pat,
            iterable: Box::new(iterable),
            callee,
            body: Box::new(body.expr),
        };
        Translated {
            expr,
            probe: quote!(#label #for_token #source #in_token #items #turn),
            plain: true,
        }
    }

    /// The fact for a type written inside the body, where it may use a local name.
    fn annotation(&mut self, ty: &Type, probe: &mut TokenStream) -> Option<FactId> {
        self.check_type(ty);
        (!mentions(ty, "_") && !matches!(ty, Type::Never(_))).then(|| {
            let (fact, witness) = self.witness();
            probe.extend(quote!(#witness = __type::<#ty>();));
            fact
        })
    }

    fn closure(&mut self, closure: &syn::ExprClosure) -> Translated {
        if let Some(keyword) = closure.asyncness {
            return self.refuse(&keyword, types::ASYNC);
        }
        let first_variable = self.next_id;
        let mut prelude = TokenStream::new();
        let params = closure.inputs.iter().map(|input| match input {
            syn::Pat::Type(typed) => Param {
                ty: self.annotation(&typed.ty, &mut prelude),
                pat: self.irrefutable(&typed.pat, types::is_plain(&typed.ty)),
            },
            _ => Param {
                ty: None,
                pat: self.irrefutable(input, false),
            },
        });
        let params = params.collect();
        let result = if let ReturnType::Type(_, ty) = &closure.output {
            self.annotation(ty, &mut prelude)
        } else {
            None
        };
        let (body, enclosing) = self.enclosed(first_variable, result, |this, expected| {
            this.expecting(&closure.body, expected)
        });
        let captures = enclosing
            .captures
            .into_iter()
            .map(|(var, mutable)| Capture { var, mutable })
            .collect();
        let syn::ExprClosure {
            lifetimes,
            capture,
            or1_token,
            inputs,
            or2_token,
            output,
            ..
        } = closure;
        let probe = body.probe;
        let body = Routine {
            params,
            result,
            returns_early: enclosing.returns_early,
            expr: body.expr,
        };
        Translated {
            expr: Expr::Closure(Rc::new(Closure {
                captures,
                moves: capture.is_some(),
                body,
            })),
            probe: quote! {
                #lifetimes #capture #or1_token #inputs #or2_token #output {
                    loop {};
                    #prelude
                    #probe
                }
            },
            plain: false,
        }
    }

    /// The arms that a pattern with a guard stands for.
    fn alternatives(&mut self, pat: Pat, source: &syn::Pat) -> Vec<Pat> {
        let alternatives = match pat {
            Pat::Or(alternatives) if alternatives.iter().any(Pat::binds) => alternatives,
            pat => vec![pat],
        };
        if alternatives
            .iter()
            .any(|pat| pat.any(&|pat| matches!(pat, Pat::Or(_)) && pat.binds()))
        {
            self.refuse(
                source,
                "with a guard, a `|` that binds variables has to be at the top of the pattern; \
                 write it as several arms",
            );
        }
        alternatives
    }
}
