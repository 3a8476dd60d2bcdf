//! The macros of std's that work in kernels.

use super::{Translated, Walker, expr::OperatorCall};
use crate::{recovery, std_names, tokens::last};
use ambidex_syntax::{Comparison, Expr, Format, FormatArg, Intrinsic, Operator};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Error, LitStr, Macro, Result, Token, parse::ParseStream, parse_quote, punctuated::Punctuated,
};

/// One `{..}` of a format string.
struct Placeholder {
    /// A name or a position.
    argument: String,
    debug: bool,
}

fn placeholders(format: &LitStr) -> Result<Vec<Placeholder>> {
    let text = format.value().replace("{{", "");
    let mut found = Vec::new();
    let mut next = 0..;
    for inside in text
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0))
    {
        let (argument, spec) = inside.split_once(':').unwrap_or((inside, ""));
        if spec.contains('$') || spec.contains(".*") || spec.ends_with('p') {
            return Err(Error::new_spanned(
                format,
                "a kernel's widths and precisions have to be written in the format string, as in \
                 `{:8.3}`",
            ));
        }
        let argument = if argument.trim().is_empty() {
            next.next().unwrap_or(0).to_string()
        } else {
            argument.trim().into()
        };
        found.push(Placeholder {
            argument,
            debug: spec.contains('?'),
        });
    }
    Ok(found)
}

/// The source of the first expression in a macro's arguments, spaced as the user wrote it.
fn source_of(first: &syn::Expr, call: &Macro) -> String {
    call.tokens
        .clone()
        .into_iter()
        .take(first.to_token_stream().into_iter().count())
        .collect::<TokenStream>()
        .to_string()
}

impl Walker {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Translated {
        let name = last(&call.path);
        if self.is_library && name == "intrinsic" {
            let Some(intrinsic) = Intrinsic::named(&call.tokens.to_string()) else {
                return self.refuse(call, "there is no such intrinsic");
            };
            return Translated {
                expr: Expr::Intrinsic(intrinsic),
                probe: quote!(loop {}),
                plain: false,
            };
        }
        if name == recovery::UNPARSED {
            return Translated {
                expr: Expr::Tuple(Vec::new()),
                probe: quote!(loop {}),
                plain: true,
            };
        }
        self.at(name.span(), |this| {
            this.known_macro(&name.to_string(), call)
                .unwrap_or_else(|error| this.report(error))
        })
    }

    fn known_macro(&mut self, name: &str, call: &Macro) -> Result<Translated> {
        let arguments = || {
            call.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated)
                .map(Vec::from_iter)
        };
        let mut probe = TokenStream::new();
        let missing = || Error::new_spanned(call, "this macro needs more arguments");
        let debug_only = matches!(name, "debug_assert" | "debug_assert_eq" | "debug_assert_ne");
        let name = if debug_only {
            &name["debug_".len()..]
        } else {
            name
        };
        let expr = match name {
            "cfg" | "line" => {
                return Ok(Translated {
                    plain: true,
                    ..self.constant(call)
                });
            }
            "constant" if self.is_library => {
                let value = &call.tokens;
                return Ok(self.constant(&quote!((#value))));
            }
            "matches" => {
                self.take_for_std(&call.path, std_names::confirm);
                return call
                    .parse_body_with(as_match)
                    .map(|matching| self.expr(&matching));
            }
            "assert" => {
                let arguments = arguments()?;
                let (condition, message) = arguments.split_first().ok_or_else(missing)?;
                let Translated {
                    expr, probe: test, ..
                } = self.expr(condition);
                probe.extend(quote!(if #test {}));
                let fallback = format!("assertion failed: {}", source_of(condition, call));
                Expr::Assert {
                    condition: Some(Box::new(expr)),
                    message: self.format(message, ["", ""], fallback, &mut probe)?,
                }
            }
            "assert_eq" | "assert_ne" => {
                let arguments = arguments()?;
                let [left, right, message @ ..] = &arguments[..] else {
                    return Err(missing());
                };
                let OperatorCall {
                    exprs,
                    probes: [a, b],
                    callee,
                } = self.operands(Operator::PartialEq, left, right);
                probe.extend(quote!((#a) == (#b);));
                let (op, sign) = if name == "assert_eq" {
                    (Comparison::Eq, "==")
                } else {
                    (Comparison::Ne, "!=")
                };
                let failed = format!("assertion `left {sign} right` failed");
                let message = self.format(
                    message,
                    [&format!("{failed}: "), ""],
                    failed.clone(),
                    &mut probe,
                )?;
                Expr::AssertCompare {
                    op,
                    operands: Box::new(exprs),
                    callee,
                    message,
                }
            }
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let fallback = match name {
                    "panic" => "explicit panic",
                    "unreachable" => "internal error: entered unreachable code",
                    "todo" => "not yet implemented",
                    _ => "not implemented",
                };
                let prefix = if name == "panic" {
                    String::new()
                } else {
                    format!("{fallback}: ")
                };
                let message =
                    self.format(&arguments()?, [&prefix, ""], fallback.into(), &mut probe)?;
                probe.extend(quote!(loop {}));
                Expr::Assert {
                    condition: None,
                    message,
                }
            }
            "println" | "print" => {
                let end = if name == "println" { "\n" } else { "" };
                Expr::Print(self.format(&arguments()?, ["", end], end.into(), &mut probe)?)
            }
            "vec" => return Err(Error::new_spanned(call, super::types::HEAP)),
            "format" | "write" | "writeln" | "eprintln" | "eprint" | "dbg" => {
                return Err(Error::new_spanned(
                    call,
                    "kernels have no strings or I/O; use `println!`, or write to a buffer",
                ));
            }
            _ => {
                let message = format!(
                    "`{name}!` cannot be expanded inside portable code; use a `#[portable]` \
                     function, or a macro around the whole item"
                );
                return Err(Error::new_spanned(call, message));
            }
        };
        self.take_for_std(
            &call.path,
            if name == "panic" {
                confirm_panic
            } else {
                std_names::confirm
            },
        );
        Ok(Translated {
            expr: if debug_only {
                Expr::DebugOnly(Box::new(expr))
            } else {
                expr
            },
            probe: quote!(({ #probe })),
            plain: true,
        })
    }

    /// A format string and its arguments, between two fixed texts. rustc compiles the string, for
    /// the host.
    fn format(
        &mut self,
        arguments: &[syn::Expr],
        [prefix, suffix]: [&str; 2],
        fallback: String,
        probe: &mut TokenStream,
    ) -> Result<Format> {
        let Some((format, given)) = arguments.split_first() else {
            return Ok(Format::Fixed(fallback));
        };
        let format: LitStr = syn::parse2(format.to_token_stream()).map_err(|_| {
            Error::new_spanned(format, "a kernel's format has to be a string literal")
        })?;
        if given.is_empty() && !format.value().contains(['{', '}']) {
            return Ok(Format::Fixed(format!("{prefix}{}{suffix}", format.value())));
        }
        let placeholders = placeholders(&format)?;
        let mut named: Vec<(String, syn::Expr)> = Vec::new();
        for (position, argument) in given.iter().enumerate() {
            named.push(match argument {
                syn::Expr::Assign(assign) => (
                    assign.left.to_token_stream().to_string(),
                    (*assign.right).clone(),
                ),
                _ => (position.to_string(), argument.clone()),
            });
        }
        for Placeholder { argument, .. } in &placeholders {
            if let Ok(mut captured) =
                syn::parse::Parser::parse_str(<Ident as syn::ext::IdentExt>::parse_any, argument)
                && named.iter().all(|(name, _)| name != argument)
            {
                captured.set_span(format.span());
                named.push((argument.clone(), parse_quote!(#captured)));
            }
        }
        let mut args = Vec::new();
        let mut passed = Vec::new();
        for (index, (name, argument)) in named.iter().enumerate() {
            let Translated {
                expr, probe: value, ..
            } = self.expr(argument);
            probe.extend(quote!(let _ = &(#value);));
            args.push(FormatArg {
                expr,
                debug: placeholders
                    .iter()
                    .all(|hole| hole.debug || hole.argument != *name),
            });
            let name = name
                .parse::<usize>()
                .is_err()
                .then(|| Ident::new(name, format.span()))
                .into_iter();
            passed.push(quote!(#(#name =)* __shown[#index]));
        }
        self.formatters.push(
            quote!(|__shown| [#prefix, &::std::format!(#format, #(#passed),*), #suffix].concat()),
        );
        Ok(Format::Formatter(self.formatters.len() as u32 - 1, args))
    }
}

/// `core` and `std` each have a `panic!`, so this accepts any macro that never returns.
fn confirm_panic(path: &syn::Path) -> TokenStream {
    quote_spanned!(last(path).span()=> let _ = || -> ! { #path!("") };)
}

/// The arguments of `matches!`, as the `match` that it stands for.
fn as_match(input: ParseStream<'_>) -> Result<syn::Expr> {
    let value: syn::Expr = input.parse()?;
    input.parse::<Token![,]>()?;
    let pat = syn::Pat::parse_multi_with_leading_vert(input)?;
    let guard = input
        .parse::<Option<Token![if]>>()?
        .map(|_| input.parse::<syn::Expr>())
        .transpose()?
        .into_iter();
    input.parse::<Option<Token![,]>>()?;
    Ok(parse_quote!((match (#value) { #pat #(if #guard)* => true, _ => false })))
}
