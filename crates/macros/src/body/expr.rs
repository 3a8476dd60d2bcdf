//! Literals, operators and other expressions without control flow.

use super::{
    Expected, Translated, Walker,
    types::{self, ASYNC, RAW_POINTER, UNSAFE},
};
use crate::data::member_name;
use ambidex_syntax::{Assignee, Comparison, Expr, FactId, Number, NumberType, Operator, Scalar};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{BinOp, Lit, UnOp, spanned::Spanned};

/// Much deeper, and this walk or the parser of its probe would overflow rustc's stack.
const MAX_DEPTH: usize = 600;

/// The number that an expression is, through parentheses and a minus sign, with its suffix and
/// span.
pub fn as_number(expr: &syn::Expr) -> Option<(Number, &str, Span)> {
    let number = |digits: &str, is_float| Number {
        negative: digits.starts_with('-'),
        digits: digits.trim_start_matches('-').into(),
        is_float,
    };
    match expr {
        syn::Expr::Lit(syn::ExprLit {
            lit: Lit::Int(int), ..
        }) => Some((number(int.base10_digits(), false), int.suffix(), int.span())),
        syn::Expr::Lit(syn::ExprLit {
            lit: Lit::Float(float),
            ..
        }) => Some((
            number(float.base10_digits(), true),
            float.suffix(),
            float.span(),
        )),
        syn::Expr::Lit(syn::ExprLit {
            lit: Lit::Byte(byte),
            ..
        }) => Some((number(&byte.value().to_string(), false), "u8", byte.span())),
        syn::Expr::Paren(syn::ExprParen { expr, .. })
        | syn::Expr::Group(syn::ExprGroup { expr, .. }) => as_number(expr),
        syn::Expr::Unary(syn::ExprUnary {
            op: UnOp::Neg(_),
            expr,
            ..
        }) => {
            as_number(expr)
                .filter(|(number, ..)| !number.negative)
                .map(|(number, suffix, span)| {
                    (
                        Number {
                            negative: true,
                            ..number
                        },
                        suffix,
                        span,
                    )
                })
        }
        _ => None,
    }
}

enum Binary {
    Arithmetic(Operator),
    Compound(Operator),
    Compare(Comparison),
    Logical,
}

fn classify(op: &BinOp) -> Binary {
    macro_rules! table {
        ($($plain:ident $assigning:ident)*; $($comparison:ident)*) => {
            match op {
                $(BinOp::$plain(_) => Binary::Arithmetic(Operator::$plain),)*
                $(BinOp::$assigning(_) => Binary::Compound(Operator::$plain),)*
                $(BinOp::$comparison(_) => Binary::Compare(Comparison::$comparison),)*
                _ => Binary::Logical,
            }
        };
    }
    table! {
        Add AddAssign Sub SubAssign Mul MulAssign Div DivAssign Rem RemAssign BitAnd BitAndAssign
        BitOr BitOrAssign BitXor BitXorAssign Shl ShlAssign Shr ShrAssign;
        Eq Ne Lt Le Gt Ge
    }
}

/// Two operands, and the callee of the operator between them.
pub struct OperatorCall {
    pub exprs: [Expr; 2],
    pub probes: [TokenStream; 2],
    pub callee: Option<FactId>,
}

impl Walker {
    pub(super) fn expr(&mut self, expr: &syn::Expr) -> Translated {
        self.expecting(expr, Expected::Nothing)
    }

    pub(super) fn expecting(&mut self, expr: &syn::Expr, expected: Expected) -> Translated {
        // A call's probe nests more deeply than its source.
        let levels = if matches!(expr, syn::Expr::Call(_) | syn::Expr::MethodCall(_)) {
            2
        } else {
            1
        };
        if self.depth + levels > MAX_DEPTH {
            let message = format!(
                "an expression here nests past the limit of {MAX_DEPTH} levels, where each \
                 operator or `else if` is one and each call is two; split it with `let`"
            );
            return self.report(syn::Error::new(Span::call_site(), message));
        }
        self.depth += levels;
        let out = self.translate(expr, expected);
        self.depth -= levels;
        out
    }

    fn translate(&mut self, expr: &syn::Expr, expected: Expected) -> Translated {
        use syn::Expr as E;
        self.refuse_cfg(attributes(expr));
        if let Some(number) = as_number(expr) {
            return self.number(expr, number, expected);
        }
        match expr {
            E::Lit(literal) => match &literal.lit {
                Lit::Bool(value) => Translated {
                    expr: Expr::Bool(value.value),
                    probe: quote!(#expr),
                    plain: true,
                },
                Lit::Str(text) => Translated {
                    expr: Expr::Text(text.value()),
                    probe: quote!(#expr),
                    plain: false,
                },
                Lit::ByteStr(_) => self.at(expr.span(), |this| this.constant(expr)),
                _ => self.refuse(
                    expr,
                    "`char` cannot be used in portable code; use a byte such as `b'a'`, or a `u32`",
                ),
            },
            E::Paren(paren) => {
                let Translated { expr, probe, plain } = self.expecting(&paren.expr, expected);
                Translated {
                    expr,
                    probe: quote_spanned!(paren.paren_token.span.join()=> (#probe)),
                    plain,
                }
            }
            E::Group(group) => self.expecting(&group.expr, expected),
            E::Path(path) => self.path(path, false),
            E::Const(block) => self.at(block.const_token.span, |this| this.constant(expr)),
            E::Unary(unary) => self.at(unary.op.span(), |this| this.unary(unary, expected)),
            E::Binary(binary) => self.at(binary.op.span(), |this| this.binary(binary)),
            E::Assign(assign) => self.at(assign.eq_token.span, |this| this.assign(assign)),
            E::Cast(cast) => self.at(cast.as_token.span, |this| this.cast(cast)),
            E::Reference(reference) => {
                let Translated { expr, probe, .. } = self.expr(&reference.expr);
                let syn::ExprReference {
                    and_token,
                    mutability,
                    ..
                } = reference;
                Translated {
                    expr: Expr::Borrow {
                        mutable: mutability.is_some(),
                        place: Box::new(expr),
                    },
                    probe: quote!(#and_token #mutability #probe),
                    plain: false,
                }
            }
            E::Field(field) => self.at(field.dot_token.span, |this| {
                let Translated { expr, probe, plain } = this.expr(&field.base);
                let syn::ExprField {
                    dot_token, member, ..
                } = field;
                Translated {
                    expr: Expr::Field(Box::new(expr), member_name(member)),
                    probe: quote!(#probe #dot_token #member),
                    plain,
                }
            }),
            E::Index(index) => self.at(index.bracket_token.span.open(), |this| this.index(index)),
            E::Tuple(tuple) => {
                let (exprs, probes, plain) =
                    gather(tuple.elems.iter().map(|field| self.coerced(field)));
                Translated {
                    expr: Expr::Tuple(exprs),
                    probe: quote_spanned!(tuple.paren_token.span.join()=> (#(#probes,)*)),
                    plain,
                }
            }
            E::Array(array) => self.array(array),
            E::Repeat(repeat) => {
                let Translated { expr, probe, plain } = self.expr(&repeat.expr);
                let (fact, witness) = self.witness();
                let len = &repeat.len;
                let array = quote_spanned!(repeat.bracket_token.span.join()=> [#probe; #len]);
                Translated {
                    expr: Expr::Repeat(Box::new(expr), fact),
                    probe: quote!(__repeat(#witness, #array)),
                    plain,
                }
            }
            E::Range(range) => self.range(range),
            E::Struct(literal) => self.at(literal.brace_token.span.open(), |this| {
                this.struct_literal(literal)
            }),
            E::Call(call) => self.at(call.paren_token.span.open(), |this| this.call(call)),
            E::MethodCall(call) => self.at(call.method.span(), |this| this.method_call(call)),
            E::Macro(call) => self.macro_call(&call.mac),
            E::Unsafe(block) => self.refuse(&block.unsafe_token, UNSAFE),
            E::RawAddr(_) => self.refuse(expr, RAW_POINTER),
            E::Async(_) | E::Await(_) => self.refuse(expr, ASYNC),
            _ => self.control(expr, expected),
        }
    }

    fn number(
        &mut self,
        expr: &syn::Expr,
        (number, suffix, span): (Number, &str, Span),
        expected: Expected,
    ) -> Translated {
        let mut probe = expr.to_token_stream();
        let ty = match (Scalar::named(suffix), expected) {
            (Some(scalar), _) => NumberType::Suffix(scalar),
            _ if !suffix.is_empty() => {
                return self.refuse(
                    expr,
                    format!(
                        "`{suffix}` cannot be used in portable code; use a number of up to 64 bits"
                    ),
                );
            }
            (_, Expected::Type(fact)) => NumberType::Fact(fact),
            (_, Expected::Cast(fact)) => NumberType::Cast(fact),
            (_, Expected::Neighbour) => NumberType::Neighbour,
            (_, Expected::Nothing) => {
                let (fact, witness) = self.witness();
                probe = quote_spanned!(span=> __literal(#witness, #probe).0);
                NumberType::Fact(fact)
            }
        };
        Translated {
            expr: Expr::Number(number, ty),
            probe,
            plain: true,
        }
    }

    /// An expression in a place where rustc may coerce it.
    fn coerced(&mut self, expr: &syn::Expr) -> Translated {
        let out = self.expr(expr);
        if out.plain {
            return out;
        }
        let (fact, witness) = self.witness();
        let probe = out.probe;
        Translated {
            expr: Expr::Coerce(Box::new(out.expr), fact),
            probe: quote!(__tap(#witness, #probe)),
            plain: false,
        }
    }

    fn array(&mut self, array: &syn::ExprArray) -> Translated {
        // One witness types a whole table of literals.
        let mut expected = Expected::Nothing;
        let (exprs, probes, plain) = gather(array.elems.iter().map(|element| {
            let out = self.expecting(element, expected);
            if let Expr::Number(_, NumberType::Fact(fact)) = out.expr {
                expected = Expected::Type(fact);
            }
            out
        }));
        Translated {
            expr: Expr::Array(exprs),
            probe: quote_spanned!(array.bracket_token.span.join()=> [#(#probes),*]),
            plain,
        }
    }

    fn range(&mut self, range: &syn::ExprRange) -> Translated {
        let end_is_literal = range
            .end
            .as_deref()
            .is_none_or(|end| as_number(end).is_some());
        let start = range.start.as_ref().map(|start| {
            self.expecting(
                start,
                if end_is_literal {
                    Expected::Nothing
                } else {
                    Expected::Neighbour
                },
            )
        });
        let end = range.end.as_ref().map(|end| {
            self.expecting(
                end,
                if start.is_some() {
                    Expected::Neighbour
                } else {
                    Expected::Nothing
                },
            )
        });
        // Both ends have one type.
        let plain = start.iter().chain(&end).any(|bound| bound.plain);
        let [(start, from), (end, to)] = [start, end].map(|bound| {
            bound
                .map(|bound| (Box::new(bound.expr), bound.probe))
                .unzip()
        });
        let limits = range.limits;
        let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        Translated {
            expr: Expr::Range {
                start,
                end,
                inclusive,
            },
            probe: quote!(#from #limits #to),
            plain,
        }
    }

    pub(super) fn operator_witness(&mut self, op: Operator) -> (FactId, Ident) {
        let code = op as u8;
        self.resolved_witness(Some(quote!(__Operator<#code, _, _>)))
    }

    fn unary(&mut self, unary: &syn::ExprUnary, expected: Expected) -> Translated {
        let token = unary.op;
        let op = match token {
            UnOp::Neg(_) => Operator::Neg,
            UnOp::Not(_) => Operator::Not,
            _ => {
                let Translated { expr, probe, plain } = self.expr(&unary.expr);
                return Translated {
                    expr: Expr::Deref(Box::new(expr)),
                    probe: quote!(#token #probe),
                    plain,
                };
            }
        };
        let expected = if as_number(&unary.expr).is_some() {
            expected.inward()
        } else {
            Expected::Nothing
        };
        let Translated {
            expr,
            mut probe,
            plain,
        } = self.expecting(&unary.expr, expected);
        let callee = (!plain).then(|| {
            let (fact, witness) = self.operator_witness(op);
            probe = quote!(*__only(#witness, &(#probe)));
            fact
        });
        Translated {
            expr: Expr::Unary {
                op,
                operand: Box::new(expr),
                callee,
            },
            probe: quote!(#token #probe),
            plain,
        }
    }

    pub(super) fn operands(
        &mut self,
        op: Operator,
        left: &syn::Expr,
        right: &syn::Expr,
    ) -> OperatorCall {
        let left_follows_right = !op.is_shift() && as_number(right).is_none();
        let left = self.expecting(
            left,
            if left_follows_right {
                Expected::Neighbour
            } else {
                Expected::Nothing
            },
        );
        let right = self.expecting(right, Expected::Neighbour);
        let exprs = [left.expr, right.expr];
        let [a, b] = [left.probe, right.probe];
        if left.plain && right.plain {
            return OperatorCall {
                exprs,
                probes: [a, b],
                callee: None,
            };
        }
        let (fact, witness) = self.operator_witness(op);
        OperatorCall {
            exprs,
            probes: [
                quote!(*__left(#witness, &(#a))),
                quote!(*__right(#witness, &(#b))),
            ],
            callee: Some(fact),
        }
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Translated {
        let token = binary.op;
        let class = classify(&binary.op);
        let OperatorCall {
            exprs,
            probes: [a, b],
            callee,
        } = match class {
            Binary::Arithmetic(op) => self.operands(op, &binary.left, &binary.right),
            Binary::Compound(op) => self.operands(op.assigning(), &binary.left, &binary.right),
            Binary::Compare(Comparison::Eq | Comparison::Ne) => {
                self.operands(Operator::PartialEq, &binary.left, &binary.right)
            }
            Binary::Compare(_) => self.operands(Operator::PartialOrd, &binary.left, &binary.right),
            Binary::Logical => {
                let left = self.expr(&binary.left);
                let right = self.expr(&binary.right);
                OperatorCall {
                    exprs: [left.expr, right.expr],
                    probes: [left.probe, right.probe],
                    callee: None,
                }
            }
        };
        let [left, right] = exprs.map(Box::new);
        let plain = callee.is_none() || !matches!(class, Binary::Arithmetic(_));
        let expr = match class {
            Binary::Arithmetic(op) => Expr::Binary {
                op,
                left,
                right,
                callee,
            },
            Binary::Compound(op) => Expr::Compound {
                op,
                place: left,
                value: right,
                callee,
            },
            Binary::Compare(op) => Expr::Compare {
                op,
                left,
                right,
                callee,
            },
            Binary::Logical if matches!(token, BinOp::And(_)) => Expr::And(left, right),
            Binary::Logical => Expr::Or(left, right),
        };
        Translated {
            expr,
            probe: quote!(#a #token #b),
            plain,
        }
    }

    fn index(&mut self, index: &syn::ExprIndex) -> Translated {
        let base = self.expr(&index.expr);
        let position = self.expecting(&index.index, Expected::Neighbour);
        let plain = base.plain && position.plain;
        let mut a = base.probe;
        let mut b = position.probe;
        let callees = (!plain).then(|| {
            let (fact, witness) = self.operator_witness(Operator::Index);
            a = quote!((*__left(#witness, &(#a))));
            b = quote!(*__right(#witness, &(#b)));
            [fact, self.fact(quote!(__mutably(#witness).__resolve()))]
        });
        let expr = Expr::Index {
            base: Box::new(base.expr),
            index: Box::new(position.expr),
            callees,
        };
        Translated {
            expr,
            probe: quote_spanned!(index.bracket_token.span.join()=> #a[#b]),
            plain: base.plain,
        }
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Translated {
        let keyword = cast.as_token;
        let ty = &cast.ty;
        let plain = types::primitive_name(&cast.ty).is_some();
        self.check_type(ty);
        let (fact, witness) = (!plain).then(|| self.witness()).unzip();
        let fact = fact.unwrap_or_else(|| self.type_fact(ty));
        let Translated { expr, probe, .. } = self.expecting(&cast.expr, Expected::Cast(fact));
        let probe = quote!(#probe #keyword #ty);
        Translated {
            expr: Expr::Cast(Box::new(expr), fact),
            probe: witness.map_or_else(|| probe.clone(), |witness| quote!(__tap(#witness, #probe))),
            plain,
        }
    }

    fn assign(&mut self, assign: &syn::ExprAssign) -> Translated {
        let (assignee, mut place, plain) = self.assignee(&assign.left);
        let is_place = matches!(assignee, Assignee::Place(_));
        let mut value = self.expecting(
            &assign.right,
            if is_place {
                Expected::Neighbour
            } else {
                Expected::Nothing
            },
        );
        let is_literal = matches!(value.expr, Expr::Number(..));
        if is_place && !(value.plain && (plain || !is_literal)) {
            let (fact, witness) = self.witness();
            place = quote!(*__peek(#witness, &(#place)));
            value.expr = Expr::Coerce(Box::new(value.expr), fact);
        }
        let equals = assign.eq_token;
        let probe = value.probe;
        Translated {
            expr: Expr::Assign(assignee, Box::new(value.expr)),
            probe: quote!(#place #equals #probe),
            plain: true,
        }
    }

    fn assignee(&mut self, expr: &syn::Expr) -> (Assignee, TokenStream, bool) {
        let mut parts = |parts: syn::punctuated::Iter<'_, syn::Expr>| -> (Vec<_>, Vec<_>) {
            parts
                .map(|part| self.assignee(part))
                .map(|(part, probe, _)| (part, probe))
                .unzip()
        };
        match expr {
            syn::Expr::Infer(_) => (Assignee::Ignore, quote!(_), false),
            syn::Expr::Tuple(tuple) => {
                let (parts, probes) = parts(tuple.elems.iter());
                (Assignee::Parts(parts), quote!((#(#probes,)*)), false)
            }
            syn::Expr::Array(array) => {
                let (parts, probes) = parts(array.elems.iter());
                (Assignee::Parts(parts), quote!([#(#probes),*]), false)
            }
            syn::Expr::Range(_) | syn::Expr::Struct(_) | syn::Expr::Call(_) => {
                self.refuse(
                    expr,
                    "only whole tuples and arrays can be taken apart by assignment in portable \
                     code; use `let`",
                );
                (Assignee::Ignore, quote!(_), false)
            }
            _ => {
                let Translated { expr, probe, plain } = self.expr(expr);
                (Assignee::Place(Box::new(expr)), probe, plain)
            }
        }
    }
}

/// The syntax and probes of several expressions, and whether all are plain.
pub(super) fn gather(
    outs: impl Iterator<Item = Translated>,
) -> (Vec<Expr>, Vec<TokenStream>, bool) {
    let mut plain = true;
    let (exprs, probes) = outs
        .inspect(|out| plain &= out.plain)
        .map(|out| (out.expr, out.probe))
        .unzip();
    (exprs, probes, plain)
}

fn attributes(expr: &syn::Expr) -> &[syn::Attribute] {
    macro_rules! of {
        ($($kind:ident)*) => { match expr { $(syn::Expr::$kind(expr) => &expr.attrs,)* _ => &[] } };
    }
    of! {
        Array Assign Binary Block Break Call Cast Closure Const Continue Field ForLoop If Index Let
        Lit Loop Macro Match MethodCall Paren Path Range Reference Repeat Return Struct Try Tuple
        Unary While
    }
}
