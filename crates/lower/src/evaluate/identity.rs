//! Whether a twin stands for the function that Rust calls. Twins are found by name, and not every
//! function has one.

use crate::{
    Callee, Hides, Lowered, Lowering, Operator, Original, Route, RustType, Style, TraitImpl,
    TypeInfo,
    description::spelling::Spelling,
    evaluate::functions::Instance,
    storage::{
        place::Place,
        value::{RecordKind, Value},
    },
};
use ambidex_syntax::Lookup;

/// How many references a method call's receiver has, and how many its `self`.
pub(crate) struct Depths {
    pub of_receiver: usize,
    pub of_self: usize,
}

/// What confirming a call needs to know of its callee.
struct CalledMethod<'a> {
    name: &'a str,
    /// The type of a function's `self`. An operator has none.
    this: Option<RustType>,
    is_library: bool,
    in_trait: bool,
    in_impl: Option<&'a TraitImpl>,
    /// The trait's name, if the method comes from an impl for all types.
    blanket: Option<&'a str>,
}

impl Lowering {
    /// `named` is the function that a path in the source means.
    pub(crate) fn describes(&mut self, callee: Callee, named: RustType) -> Lowered<bool> {
        let named_trait = named.trait_of_method();
        let function = match callee {
            Callee::Function(function) => function,
            Callee::Operator(_) => return Ok(named_trait.is_some() && named.is_library_function()),
        };
        let instance = self.instance(function)?;
        Ok(match (instance.original, &instance.in_impl) {
            (Some(Original::Type(original)), _) => original == named.id,
            (Some(Original::Namesake(namesake)), _) => {
                named.spelling().is_instance_of(namesake.spelling())
            }
            (None, Some(own)) => {
                named_trait.is_some() && named_trait == own.member.trait_of_method()
            }
            // A type's own twin in the library may serve a trait's method too, as for `Float`.
            (None, None) if instance.is_library() => {
                named.is_library_function() && (named_trait.is_some() || !instance.syntax.in_trait)
            }
            (None, None) => named_trait.is_none(),
        })
    }

    /// A tuple struct or variant as a value. The source may have renamed it, or may name a plain
    /// function.
    pub(crate) fn constructor_function(
        &mut self,
        info: TypeInfo,
        function: RustType,
    ) -> Lowered<Value> {
        match function
            .constructor_name()
            .and_then(|name| info.variant_named(name))
        {
            Some(variant) => Ok(Value::Record(
                RecordKind::Constructor(info, variant),
                [].into(),
            )),
            None => self.fail(format!(
                "`{}` is a function; give it a lower-case name",
                function.name
            )),
        }
    }

    /// Refuses a method call if Rust may call another method than the twin's original.
    ///
    /// The probe has ruled out all that take another type as `self`. What is left takes the same: a
    /// method that is the type's own or comes from a bound, which wins over a trait's, or any at
    /// all if the trait is not imported.
    pub(crate) fn confirm_method(
        &mut self,
        callee: Callee,
        lookup: &Lookup,
        receiver: &Place,
        depths: Depths,
    ) -> Lowered<()> {
        let instance;
        let method = match callee {
            Callee::Operator(operator) => {
                let (name, blanket) = match operator.op {
                    Operator::From => ("into", Some("Into")),
                    Operator::TryFrom => ("try_into", Some("TryInto")),
                    Operator::IntoIterator => ("into_iter", Some("IntoIterator")),
                    op => (op.method(), None),
                };
                CalledMethod {
                    name,
                    this: None,
                    is_library: true,
                    in_trait: true,
                    in_impl: None,
                    blanket,
                }
            }
            Callee::Function(function) => {
                instance = self.instance(function)?;
                let in_impl = instance.in_impl.as_ref();
                CalledMethod {
                    name: &instance.syntax.name,
                    this: Some(instance.self_type()),
                    is_library: instance.is_library(),
                    in_trait: instance.syntax.in_trait,
                    in_impl,
                    blanket: in_impl
                        .filter(|own| own.is_blanket)
                        .and_then(|own| own.member.trait_of_method())
                        .map(Spelling::last_segment),
                }
            }
        };
        let route = match lookup.route {
            Some(_) if lookup.is_of_value && depths.of_receiver > 0 => Route::Unknown as usize,
            Some(fact) => self.number_fact(fact),
            None if depths.of_receiver == depths.of_self => Route::ToConcrete as usize,
            None => Route::Unknown as usize,
        };
        if route == Route::ToConcrete as usize {
            self.confirm_on_concrete(&method, lookup, receiver)
        } else if route == Route::ToParameter as usize {
            self.confirm_on_parameter(&method, lookup)
        } else {
            let name = method.name;
            self.fail(format!(
                "`{name}` is reached through `Deref` or through too many references; take them \
                 off with `*`, or call it by its path"
            ))
        }
    }

    fn confirm_on_concrete(
        &mut self,
        method: &CalledMethod<'_>,
        lookup: &Lookup,
        receiver: &Place,
    ) -> Lowered<()> {
        let name = method.name;
        if !method.in_trait {
            return Ok(());
        }
        if method.is_library
            && lookup
                .in_scope
                .is_some_and(|fact| self.number_fact(fact) == 0)
        {
            return self.fail(format!(
                "this `{name}` is not std's or glam's, and is not portable; mark its trait and \
                 its `impl` `#[portable]`"
            ));
        }
        let info = self.outline(receiver).info();
        if let Some((own, this)) = method.in_impl.zip(method.this)
            && own.hidden_by.iter().any(|&other| this.fits(other))
        {
            return self.fail(match info {
                Some(info) if info.style == Style::User => info.ty.hides(name),
                // Nobody can mark a method of std's or glam's.
                _ => format!(
                    "`{}::{name}` hides a trait's method, and kernels do not have it; call the \
                     trait's by its path",
                    this.referent()
                ),
            });
        }
        let Some(info) = info else {
            return Ok(());
        };
        match (info.hides)(name) {
            Hides::No => Ok(()),
            Hides::Yes => self.fail(info.ty.hides(name)),
            Hides::UnlessExamined if method.in_impl.is_some_and(|own| own.is_examined) => Ok(()),
            Hides::UnlessExamined | Hides::Maybe => self.fail(format!(
                "a macro may have given `{}` a `{name}` of its own, which would hide the trait's; \
                 call the trait's by its path",
                info.ty.name
            )),
        }
    }

    fn confirm_on_parameter(&mut self, method: &CalledMethod<'_>, lookup: &Lookup) -> Lowered<()> {
        let name = method.name;
        // Two bounds with one method are an error in Rust, so the trait itself among them settles
        // it.
        let may_be_of_bound = method.blanket.is_some_and(|own| {
            lookup
                .doubtful_bounds
                .iter()
                .any(|bounds| bounds.iter().all(|bound| bound != own))
        });
        if may_be_of_bound {
            return self.fail(format!(
                "this `{name}` may come from a bound that is not portable; mark that trait \
                 `#[portable]`, or call the one you mean by its path"
            ));
        }
        Ok(())
    }

    /// A probe puts a wrapper before some receivers, and an impl for all types takes that for its
    /// `Self`.
    pub(crate) fn refuse_wrapper(&self, method: &Instance) -> Lowered<()> {
        let Some(own) = &method.in_impl else {
            return Ok(());
        };
        let this = method.self_type().referent().without_arguments();
        if own
            .wrappers
            .iter()
            .any(|wrapper| wrapper.spelling().without_arguments() == this)
        {
            let method = &method.syntax.name;
            return self.fail(format!(
                "a trait of all types shares the name `{method}` with a method of std's or \
                 glam's; call it by its path"
            ));
        }
        Ok(())
    }
}
