//! Expressions that make a struct or an enum's variant.

use super::{
    Expected, Translated, Walker,
    call::{owner, unqualified},
};
use crate::{
    data::member_name,
    names, namesakes, source,
    tokens::{last, name_of},
};
use ambidex_syntax::{Expr, Operator, Variant};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{ExprPath, Member, Path, QSelf};

impl Walker {
    pub(super) fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Translated {
        literal
            .fields
            .iter()
            .for_each(|field| self.refuse_cfg(&field.attrs));
        let path = ExprPath {
            attrs: Vec::new(),
            qself: literal.qself.clone(),
            path: literal.path.clone(),
        };
        let fields = literal
            .fields
            .iter()
            .map(|field| (field.member.clone(), &field.expr))
            .collect();
        let write = |fields: Vec<TokenStream>, base| {
            let members = literal.fields.iter().map(|field| &field.member);
            let dots = literal.dot2_token;
            let braces = literal.brace_token.span.join();
            let fields = quote_spanned!(braces=> { #(#members: #fields,)* #dots #base });
            quote!(#path #fields)
        };
        let base = literal.rest.as_deref();
        self.construct(&literal.qself, &literal.path, fields, base, false, write)
    }

    /// Which variant a path in a pattern or a constructor means, and the witness for an imported
    /// one.
    pub(super) fn variant(
        &mut self,
        qself: &Option<QSelf>,
        path: &Path,
    ) -> (Variant, Option<(Ident, TokenStream)>) {
        let name = name_of(last(path));
        if name == "Self" || self.is_named_variant(qself, path) || owner(qself, path).is_some() {
            return (Variant::Named(name), None);
        }
        let is_alias = source::is_alias(&name);
        if namesakes::is_declared(last(path)) && !is_alias {
            return (Variant::Named(name), None);
        }
        let (fact, witness) = self.resolved_witness(None);
        let test = quote! {
            __variant(#witness, |__value| match __value { &#path { .. } => true, _ => false });
        };
        (
            Variant::Imported {
                name,
                is_alias,
                fact,
            },
            Some((witness, test)),
        )
    }

    pub(super) fn construct(
        &mut self,
        qself: &Option<QSelf>,
        path: &Path,
        fields: Vec<(Member, &syn::Expr)>,
        base: Option<&syn::Expr>,
        is_call: bool,
        write: impl FnOnce(Vec<TokenStream>, Option<TokenStream>) -> TokenStream,
    ) -> Translated {
        let (ty, made) = self.resolved_witness(None);
        let (variant, imported) = self.variant(qself, path);
        let mut exprs = Vec::new();
        let mut probes = Vec::new();
        let mut taps = TokenStream::new();
        let spelled = ExprPath {
            attrs: Vec::new(),
            qself: qself.clone(),
            path: path.clone(),
        };
        for (member, field) in fields {
            let Translated {
                mut expr,
                probe,
                plain,
            } = self.passed(field, Expected::Neighbour);
            // The finished value shows each field's type, after any coercion.
            if !plain || matches!(expr, Expr::Number(..)) {
                let (fact, witness) = self.witness();
                taps.extend(quote! {
                    if let #spelled { #member: __field, .. } = __remade(#made) {
                        __tap(#witness, __field);
                    }
                });
                expr = Expr::Coerce(Box::new(expr), fact);
            }
            exprs.push((member_name(&member), expr));
            probes.push(probe);
        }
        if is_call
            && !self.is_library
            && !self
                .std_names
                .contains_key(&path.to_token_stream().to_string())
        {
            // A function may have a name like a variant's, but cannot be a pattern.
            let path = unqualified(qself, path);
            taps.extend(quote_spanned!(last(&path).span()=> if let #path(..) = __remade(#made) {}));
        }
        let is_known_type =
            |name: &Ident| names::starts_upper(&name.to_string()) && namesakes::is_declared(name);
        let is_concrete = path
            .segments
            .iter()
            .any(|segment| is_known_type(&segment.ident))
            && !namesakes::may_be_generic(path);
        if !is_concrete && !matches!(&*name_of(last(path)), "Some" | "Ok" | "Err") {
            // Code that knows a type only as `T` cannot name its generic impls. Where it is made,
            // rustc can.
            use Operator::*;
            let more = [
                Add, Sub, Mul, Div, Neg, AddAssign, SubAssign, MulAssign, DivAssign, PartialEq,
                PartialOrd, Ord, Default, Clone, Sum,
            ];
            let more = more
                .into_iter()
                .filter(|_| namesakes::may_be_generic(path) && !self.is_library);
            for op in [Iterator, DoubleEndedIterator]
                .into_iter()
                .chain(more)
                .collect::<Vec<_>>()
            {
                let code = op as u8;
                self.fact(quote!(__offer::<#code, _>(#made).__resolve()));
            }
        }
        let imported =
            imported.map(|(witness, test)| quote!(#test __same(#witness, __remade(#made));));
        let (base, rest) = base
            .map(|base| self.expr(base))
            .map(|base| (Box::new(base.expr), base.probe))
            .unzip();
        let span = last(path).span();
        let value = write(probes, rest);
        let value = quote_spanned!(span=> __made(#made, #value));
        Translated {
            expr: Expr::Construct {
                ty,
                variant,
                fields: exprs,
                base,
            },
            probe: quote!(({ #taps #imported #value })),
            plain: false,
        }
    }
}
