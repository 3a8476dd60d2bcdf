//! Twins' return types, and the witnesses that catch them.
//!
//! A twin returns a [`__Called`], whose type holds the closure that defines the function. A method
//! call calls the twin in its place. A call by path keeps the function, and ties the twin to it, so
//! that lowering gets both and can confirm that they belong together.

use super::{__Generated, __Type, __any, Facts, NamesCallee, conjure, markers, rust_type};
use ambidex_lower::{Callee, Definition, Fact, FunctionRef};
use std::marker::PhantomData;

/// A type that names a function.
pub trait __Callee: NamesCallee {}

impl<C: NamesCallee> __Callee for C {}

/// What a twin returns in place of `R`. If `R` is opaque, the twin's is not the original's.
/// `This` is the type of a method's `self`.
pub struct __Called<R, C, const OPAQUE: bool, This: ?Sized = ()>(
    PhantomData<fn() -> (R, C)>,
    PhantomData<This>,
);

markers! {
    /// A function, named by the closure that defines it. A twin's `impl __Callee` keeps `Own` from
    /// its callers.
    __Body<Own, Define>;
    /// A call. `Plain` is the function that a call by path names, and otherwise `()`.
    __Calling<C, Plain>;
}

impl<Own: __Generated, Define: FnOnce() -> Result<Definition, String> + Copy> NamesCallee
    for __Body<Own, Define>
{
    fn callee() -> Callee {
        let define = || conjure::<Define>().ok_or("its twin captures a variable")?();
        Callee::Function(FunctionRef {
            id: typeid::of::<Define>(),
            define,
        })
    }
}

impl<R, Own, Define: FnOnce() -> Result<Definition, String>, This: ?Sized>
    __Called<R, __Body<Own, Define>, false, This>
{
    pub fn new(_: __Type<Own>, _: Define) -> Self {
        Self(PhantomData, PhantomData)
    }
}

impl<R, Own, Define: FnOnce() -> Result<Definition, String>, This: ?Sized>
    __Called<R, __Body<Own, Define>, true, This>
{
    pub fn opaque(_: __Type<Own>, _: __Type<R>, _: Define) -> Self {
        Self(PhantomData, PhantomData)
    }
}

impl<R, C, This: ?Sized> __Called<R, C, true, This> {
    /// Gives the witness the bounds of the opaque type before the probe is checked.
    pub fn returning(_: __Type<R>) -> Self {
        Self(PhantomData, PhantomData)
    }
}

/// The function whose twin `_call` would call.
pub(crate) fn function_of<R, C: __Callee>(
    _call: impl FnOnce() -> __Called<R, C, false>,
) -> FunctionRef {
    match C::callee() {
        Callee::Function(function) => function,
        Callee::Operator(_) => unreachable!("the twin is a function's"),
    }
}

/// Stable Rust can name `!` only as what a function returns.
pub trait __Returns {
    type Output;
}

impl<R> __Returns for fn() -> R {
    type Output = R;
}

pub type __Never = <fn() -> ! as __Returns>::Output;

impl<C: __Callee, Plain> Facts for __Calling<C, Plain> {
    fn collect(facts: &mut Vec<Fact>) {
        let plain = Some(rust_type::<Plain>()).filter(|plain| plain.id != typeid::of::<()>());
        facts.push(Fact::Callee(C::callee(), plain));
    }
}

/// Gives the witness the callee, and the probe the original's result.
pub fn __call<R, C, const OPAQUE: bool, This: ?Sized>(
    _: __Calling<C, ()>,
    _: __Called<R, C, OPAQUE, This>,
) -> (R,) {
    __any()
}

/// A twin's return type, for an original that returns `R`.
pub trait __Answers<R, C> {}

impl<R, C, This: ?Sized> __Answers<R, C> for __Called<R, C, false, This> {}
impl<R, Own, C, This: ?Sized> __Answers<R, C> for __Called<Own, C, true, This> {}

/// A function and its twin, whose parameters are `Signature`.
pub trait __Twins<Twin, Signature, C> {}

/// Gives a function's twin the generic arguments that rustc infers for the function.
///
/// By value, the function would get fresh type variables, and its bounds would no longer type
/// closures.
pub fn __tie<Plain: __Twins<Twin, Signature, C>, Twin, Signature, C>(
    _: __Calling<C, Plain>,
    plain: &mut Plain,
    _: Twin,
) -> &mut Plain {
    plain
}

/// The same for calls, where the number of arguments is known.
macro_rules! ties {
    ($($name:ident $param:ident)*) => { ties!([] $($name $param)*); };
    ([$($param:ident)*] $name:ident $next:ident $($rest:tt)*) => {
        pub fn $name<Plain, Twin, R, Answer, C, $($param),*>(
            _: __Calling<C, Plain>,
            plain: &mut Plain,
            _: Twin,
        ) -> &mut Plain
        where
            Plain: FnOnce($($param),*) -> R,
            Twin: FnOnce($($param),*) -> Answer,
            Answer: __Answers<R, C>,
        {
            plain
        }

        impl<Plain, Twin, R, Answer, C, $($param),*> __Twins<Twin, (R, Answer, $($param),*), C>
            for Plain
        where
            Plain: FnOnce($($param),*) -> R,
            Twin: FnOnce($($param),*) -> Answer,
            Answer: __Answers<R, C>,
        {
        }

        ties!([$($param)* $next] $($rest)*);
    };
    ([$($param:ident)*]) => {};
}

ties! {
    __tie0 A0 __tie1 A1 __tie2 A2 __tie3 A3 __tie4 A4 __tie5 A5 __tie6 A6 __tie7 A7 __tie8 A8
    __tie9 A9 __tie10 A10 __tie11 A11 __tie12 A12 __tie13 A13 __tie14 A14 __tie15 A15 __tie16 A16
    __tie17 A17 __tie18 A18 __tie19 A19 __tie20 A20 __tie21 A21 __tie22 A22 __tie23 A23 __tie24 A24
    __tie25 A25 __tie26 A26 __tie27 A27 __tie28 A28 __tie29 A29 __tie30 A30 __tie31 A31 __tie32 A32
}

/// Nothing implements this. It puts a message on calls that have no twin.
#[diagnostic::on_unimplemented(
    message = "this function cannot be called in a kernel",
    label = "not portable",
    note = "mark its definition `#[portable]`; heap types, I/O and threads never are, so use \
            arrays and buffers"
)]
pub trait __Portable {}

/// rustc would leave that message out for an iterator whose items have no type yet.
pub trait __Collect: Iterator + Sized {
    fn __portable_collect<B: __Portable>(
        self,
    ) -> __Called<B, super::__Use<0, (), ()>, false, Self> {
        __any()
    }
}

impl<I: Iterator> __Collect for I {}

/// Shows through where a function has no namesake type, because it is not portable.
pub enum __Namesake {}

pub trait __NotPortable {
    fn __portable() {}
}

impl<T: __Portable> __NotPortable for T {}
