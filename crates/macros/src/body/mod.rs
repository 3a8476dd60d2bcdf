//! One walk over a function's body gives both its syntax and its probe.
//!
//! The probe is dead code, so it is type-checked but not borrow-checked. It keeps the user's tokens
//! wherever it can, because rustc then merges an error in it with the same error in the original.

mod call;
mod construct;
mod control;
mod expr;
mod macros;
mod method;
mod pattern;
pub mod search;
mod types;

pub use types::primitive_name;

use crate::{
    compiler,
    function::{argument, result_type, returns_opaque},
    tokens::{mentions, name_of, probe, ungrouped},
};
use ambidex_syntax::{self as syntax, Expr, FactId, Location, Name, Param, Routine, VarId};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use std::collections::{BTreeMap, BTreeSet};
use syn::{Block, Error, FnArg, Generics, Lifetime, ReturnType, Signature, Type, parse_quote};

/// Whose code a function is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CodeOwner {
    User,
    /// A method of a user's trait, which an inherent method can hide.
    UserTrait,
    /// It has no lines of its own, so its faults belong to the line that calls it.
    Library,
    /// A method of a trait, in the library.
    LibraryTrait,
}

impl CodeOwner {
    pub fn in_trait(self) -> Self {
        if self.is_library() {
            Self::LibraryTrait
        } else {
            Self::UserTrait
        }
    }

    pub fn is_library(self) -> bool {
        matches!(self, Self::Library | Self::LibraryTrait)
    }

    /// Declares `__Own`, the type that shows lowering that a macro wrote the definition beside it.
    ///
    /// Library code skips checks and may call intrinsics, so it takes a type that is private to
    /// Ambidex.
    pub fn proof(self) -> TokenStream {
        let probe = probe();
        if self.is_library() {
            return quote!(use #probe::__Library as __Own;);
        }
        quote!(
            enum __Own {}
            unsafe impl __Generated for __Own {}
        )
    }
}

/// One expression, translated.
struct Translated {
    expr: Expr,
    probe: TokenStream,
    /// Whether the syntax alone shows that its type is made of primitives. Operators on such values
    /// need no witness, which saves most of a probe's compile time.
    plain: bool,
}

/// What is known of the type that a literal has here.
#[derive(Clone, Copy)]
enum Expected {
    Nothing,
    Type(FactId),
    Cast(FactId),
    /// Lowering will know it, if this very expression is a literal.
    Neighbour,
}

impl Expected {
    /// For an expression whose value comes from a block or an arm inside it.
    fn inward(self) -> Self {
        if let Self::Neighbour = self {
            Self::Nothing
        } else {
            self
        }
    }
}

struct Declared {
    ident: Ident,
    name: String,
    id: VarId,
    mutable: bool,
    plain: bool,
    spelled: Spelled,
}

/// What the source shows of a variable's type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelled {
    Nothing,
    /// It is made of primitives, and is no reference.
    Number,
    /// It is no reference.
    Value,
    /// `&Space`, or a shared slice.
    Shared,
    /// It is written out, and is made of primitives behind at most one reference.
    Plain,
}

struct Label {
    name: Option<Lifetime>,
    id: u32,
    is_loop: bool,
}

/// The function or closure that is being walked.
struct Enclosing {
    first_variable: VarId,
    /// Each captured variable, and whether it is mutable.
    captures: BTreeMap<VarId, bool>,
    labels: Vec<Label>,
    result: Expected,
    returns_early: bool,
}

#[derive(Default)]
struct Walker {
    is_library: bool,
    /// The probe's `let` for each witness.
    witnesses: TokenStream,
    /// For each fact, an expression whose type holds it.
    facts: Vec<TokenStream>,
    primitives: BTreeMap<String, FactId>,
    formatters: Vec<TokenStream>,
    twins: BTreeSet<String>,
    files: Vec<String>,
    at: Option<Location>,
    variables: Vec<Declared>,
    enclosing: Vec<Enclosing>,
    next_id: u32,
    /// How many levels of expressions enclose the current one.
    depth: usize,
    errors: Vec<Error>,
    /// The names of the traits that bound each type parameter.
    bounds: Vec<Vec<String>>,
    searches: Vec<search::RivalSearch>,
    /// For each path that was taken for std's, statements that confirm it.
    std_names: BTreeMap<String, TokenStream>,
    blocks_with_items: usize,
}

/// An expression of type `Result<Definition, String>`, for a scope that imports the probe's names
/// and has the origin's proof. `outer` is of the enclosing `impl` block or trait.
pub fn definition(
    signature: &Signature,
    outer: &Generics,
    block: &Block,
    origin: CodeOwner,
    identity: Option<TokenStream>,
) -> TokenStream {
    if compiler::is_editor() && !origin.is_library() {
        return quote!(__any());
    }
    let bounds = types::bounds(signature, outer);
    let mut walker = Walker {
        is_library: origin.is_library(),
        bounds,
        ..Walker::default()
    };
    let (body, probe) = walker.function(signature, block);
    let at = walker.location(signature.ident.span());
    let Walker {
        witnesses,
        facts,
        formatters,
        twins,
        files,
        errors,
        searches,
        std_names,
        ..
    } = walker;
    if let Some(error) = errors.into_iter().reduce(|mut all, error| {
        all.combine(error);
        all
    }) {
        let error = error.into_compile_error();
        return quote!({ #error __any() });
    }
    let name = name_of(&signature.ident);
    let in_trait = origin == origin.in_trait();
    let syntax = Literal::byte_string(
        &syntax::Function {
            name,
            files,
            at,
            in_trait,
            body,
        }
        .to_bytes(),
    );
    let identity = identity.unwrap_or_else(|| quote!(::core::option::Option::None));
    // These never apply. They turn "no method named" into a message that says what to do.
    let hints = (!twins.is_empty()).then(|| {
        let twins = twins.iter().map(|name| format_ident!("{name}"));
        quote! {
            trait __Hints { #(fn #twins(&self) {})* }
            impl<T: ?::core::marker::Sized + __Portable> __Hints for T {}
        }
    });
    let facts = nest(facts);
    let searches = search::statements(searches);
    let std_names = std_names.values();
    quote!(__define(__type::<__Own>(), #syntax, &[#(#formatters),*], #identity, move || {
        #hints
        loop {};
        #witnesses
        #probe;
        #(#std_names)*
        #searches
        #facts
    }))
}

/// A tree of tuples, none wider than the probe's traits cover.
fn nest(mut items: Vec<TokenStream>) -> TokenStream {
    const WIDTH: usize = 12;
    while items.len() > WIDTH {
        items = items
            .chunks(WIDTH)
            .map(|chunk| quote!((#(#chunk,)*)))
            .collect();
    }
    quote!((#(#items,)*))
}

/// The probe is a closure that captures nothing, so its `self` is an ordinary variable.
fn probe_name(ident: &Ident) -> Ident {
    if ident == "self" {
        Ident::new("__self", ident.span())
    } else {
        ident.clone()
    }
}

impl Walker {
    fn function(&mut self, signature: &Signature, block: &Block) -> (Routine, TokenStream) {
        self.check_signature(signature);
        let mut params = Vec::new();
        let mut bind = TokenStream::new();
        for (position, input) in signature.inputs.iter().enumerate() {
            let (pat, ty): (syn::Pat, &Type) = match input {
                FnArg::Typed(typed) => {
                    self.refuse_cfg(&typed.attrs);
                    ((*typed.pat).clone(), &typed.ty)
                }
                FnArg::Receiver(receiver) => {
                    let name = Ident::new("__self", receiver.self_token.span);
                    let mutability = receiver.mutability.filter(|_| receiver.reference.is_none());
                    (parse_quote!(#mutability #name), &receiver.ty)
                }
            };
            self.check_type(ty);
            let fact = if mentions(ty, "impl") {
                let witness = argument(position, input);
                bind.extend(quote!(let #pat = __param(#witness);));
                self.fact(quote!(#witness))
            } else {
                bind.extend(quote!(let #pat: #ty = __any();));
                self.type_fact(ty)
            };
            params.push(Param {
                pat: self.irrefutable(&pat, types::is_plain(ty)),
                ty: Some(fact),
            });
            self.note_spelled(&pat, types::spelled(ty));
        }
        let result = match &signature.output {
            _ if returns_opaque(signature) => None,
            ReturnType::Type(_, ty) if !matches!(ungrouped(ty), Type::Never(_)) => {
                Some(self.type_fact(ty))
            }
            _ => None,
        };
        let (body, enclosing) = self.enclosed(0, result, |this, expected| {
            this.block(block, expected, TokenStream::new())
        });
        let expr = match body.expr {
            Expr::Block(stmts, Some(tail)) if stmts.is_empty() => *tail,
            expr => expr,
        };
        let inner = body.probe;
        let ty = result_type(signature);
        let probe = match &signature.output {
            _ if returns_opaque(signature) => {
                quote!(__returns(__result, || { loop {}; #bind #inner }))
            }
            ReturnType::Type(_, never) if matches!(ungrouped(never), Type::Never(_)) => {
                quote!(let _ = || -> ! { loop {}; #bind #inner })
            }
            // A closure is only for `return` to leave, and rustc spends much on its captures.
            ReturnType::Default if !enclosing.returns_early => quote!(let () = { #bind #inner }),
            _ => quote!(let _ = move || -> #ty { loop {}; #bind #inner }),
        };
        (
            Routine {
                params,
                result,
                returns_early: enclosing.returns_early,
                expr,
            },
            probe,
        )
    }

    /// Walks the body of a function or a closure.
    fn enclosed(
        &mut self,
        first_variable: VarId,
        result: Option<FactId>,
        walk: impl FnOnce(&mut Self, Expected) -> Translated,
    ) -> (Translated, Enclosing) {
        let result = result.map_or(Expected::Nothing, Expected::Type);
        self.enclosing.push(Enclosing {
            first_variable,
            captures: BTreeMap::new(),
            labels: Vec::new(),
            result,
            returns_early: false,
        });
        // Whoever calls it may be on any line.
        let outer = self.at.take();
        let body = walk(self, result);
        self.at = outer;
        (body, self.enclosing.pop().expect("it was just pushed"))
    }

    fn innermost(&mut self) -> &mut Enclosing {
        self.enclosing.last_mut().expect("a body is being walked")
    }

    fn fact(&mut self, holder: TokenStream) -> FactId {
        self.facts.push(holder);
        self.facts.len() as FactId - 1
    }

    /// A variable of the probe whose type rustc will infer.
    fn unknown(&mut self, ty: Option<TokenStream>) -> Ident {
        let name = format_ident!("__witness{}", self.new_id());
        let ty = ty.into_iter();
        self.witnesses.extend(quote!(let #name #(: #ty)*;));
        name
    }

    /// A witness whose type is the fact.
    fn witness(&mut self) -> (FactId, Ident) {
        let name = self.unknown(None);
        (self.fact(name.to_token_stream()), name)
    }

    /// A witness whose fact rustc refines, once the whole body is checked, by the traits it can
    /// prove.
    fn resolved_witness(&mut self, ty: Option<TokenStream>) -> (FactId, Ident) {
        let name = self.unknown(ty);
        (self.fact(quote!(#name.__resolve())), name)
    }

    fn new_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    fn location(&mut self, span: Span) -> Option<Location> {
        let span = (!self.is_library).then(|| span.unwrap())?;
        let name = span.file();
        let file = self
            .files
            .iter()
            .position(|file| *file == name)
            .unwrap_or_else(|| {
                self.files.push(name);
                self.files.len() - 1
            });
        Some(Location {
            file: file as u32,
            line: span.line() as u32,
        })
    }

    /// Walks something that can fault or be refused, and records its line if that is a new one.
    fn at(&mut self, span: Span, walk: impl FnOnce(&mut Self) -> Translated) -> Translated {
        let here = self.location(span);
        let outer = std::mem::replace(&mut self.at, here);
        let mut out = walk(self);
        self.at = outer;
        if let Some(here) = here.filter(|&here| Some(here) != outer) {
            out.expr = Expr::At(here, Box::new(out.expr));
        }
        out
    }

    fn refuse(&mut self, tokens: &impl ToTokens, message: impl std::fmt::Display) -> Translated {
        self.report(Error::new_spanned(tokens, message))
    }

    fn report(&mut self, error: Error) -> Translated {
        self.errors.push(error);
        Translated {
            expr: Expr::Tuple(Vec::new()),
            probe: TokenStream::new(),
            plain: false,
        }
    }

    fn refuse_cfg(&mut self, attributes: &[syn::Attribute]) {
        for cfg in crate::tokens::cfgs(attributes) {
            self.refuse(
                cfg,
                "`#[cfg]` cannot be used inside portable code; use `if cfg!(..)`, or put it on \
                 the whole function",
            );
        }
    }

    /// Runs `walk` in a scope of its own.
    fn scoped<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables.len();
        let result = walk(self);
        self.variables.truncate(outer);
        result
    }

    /// Notes what is known of the variable that a pattern has just bound, if it is only a name.
    fn note_spelled(&mut self, pat: &syn::Pat, spelled: Spelled) {
        if let syn::Pat::Ident(syn::PatIdent {
            by_ref: None,
            subpat: None,
            ident,
            ..
        }) = pat
            && let Some(variable) = self
                .variables
                .last_mut()
                .filter(|variable| variable.ident == *ident)
        {
            variable.spelled = spelled;
        }
    }

    /// Has rustc confirm that a path is std's, with the statements that `check` gives.
    fn take_for_std(&mut self, path: &syn::Path, check: fn(&syn::Path) -> TokenStream) {
        if !self.is_library {
            self.std_names
                .entry(path.to_token_stream().to_string())
                .or_insert_with(|| check(path));
        }
    }

    fn is_variable(&self, ident: &Ident) -> bool {
        let name = name_of(&probe_name(ident));
        self.variables.iter().any(|variable| variable.name == name)
    }

    fn variable(&mut self, ident: &Ident) -> Option<Translated> {
        let ident = probe_name(ident);
        let name = name_of(&ident);
        let candidates: Vec<&Declared> = self
            .variables
            .iter()
            .filter(|variable| variable.name == name)
            .collect();
        for enclosing in &mut self.enclosing {
            let outside = candidates
                .iter()
                .filter(|variable| variable.id < enclosing.first_variable);
            enclosing
                .captures
                .extend(outside.map(|variable| (variable.id, variable.mutable)));
        }
        let plain = candidates.iter().all(|variable| variable.plain);
        let name = match candidates[..] {
            [] => return None,
            [only] => Name::Only(only.id),
            _ => {
                let idents = candidates.iter().map(|variable| &variable.ident);
                let ids = candidates.iter().map(|variable| variable.id as usize);
                let pick = quote!({ #(let #idents = __Pick::<#ids>;)* #ident });
                Name::Picked(self.fact(pick))
            }
        };
        Some(Translated {
            expr: Expr::Var(name),
            probe: ident.into_token_stream(),
            plain,
        })
    }
}
