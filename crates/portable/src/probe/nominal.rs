//! Structs and enums: their descriptions, and the witnesses that catch them.

use super::{__Data, __Type, __any, Facts, conjure, markers, rust_type};
use ambidex_lower::{Constant, Derives, Fact, Hides, Style, TypeInfo, VariantInfo};
use std::{any::TypeId, cmp, marker::PhantomData, ops::Deref, sync::atomic};

/// A struct or an enum that kernels can make.
///
/// # Safety
/// The description is true to the type's definition.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in a kernel",
    label = "not portable",
    note = "mark its definition `#[portable]`"
)]
pub unsafe trait __Nominal {
    fn __info() -> TypeInfo;

    fn __variant(&self) -> usize {
        0
    }
}

/// `definition` comes from [`__id_of`].
pub fn __user_type<T>(
    definition: TypeId,
    is_enum: bool,
    variants: &'static [VariantInfo],
    derives: u8,
    hides: fn(&str) -> Hides,
    derefs: bool,
) -> TypeInfo {
    let forbidden = std::mem::needs_drop::<T>()
        .then_some("Drop")
        .or(derefs.then_some("Deref"));
    TypeInfo {
        ty: rust_type::<T>(),
        definition,
        is_enum,
        variants,
        style: Style::User,
        derives: Derives(derives),
        hides,
        forbidden,
    }
}

/// Given a function that is declared beside a type, an id that all its instances share.
pub fn __id_of<F: 'static>(_: F) -> TypeId {
    TypeId::of::<F>()
}

impl<T: Deref> __Type<T> {
    pub fn __derefs(self) -> bool {
        true
    }
}

pub trait __NoDeref {
    fn __derefs(&self) -> bool {
        false
    }
}

impl<T> __NoDeref for __Type<T> {}

// SAFETY: it lists the type's variants and fields.
unsafe impl<T> __Nominal for Option<T> {
    fn __info() -> TypeInfo {
        TypeInfo::option(rust_type::<Self>())
    }

    fn __variant(&self) -> usize {
        self.is_some().into()
    }
}

// SAFETY: it lists the type's variants and fields.
unsafe impl<T, E> __Nominal for Result<T, E> {
    fn __info() -> TypeInfo {
        TypeInfo::result(rust_type::<Self>())
    }

    fn __variant(&self) -> usize {
        self.is_err().into()
    }
}

// SAFETY: it lists the type's variants and fields.
unsafe impl __Nominal for cmp::Ordering {
    fn __info() -> TypeInfo {
        TypeInfo::ordering()
    }

    fn __variant(&self) -> usize {
        (*self as isize + 1) as usize
    }
}

/// Every ordering is `Relaxed` in a kernel.
// SAFETY: it lists the type's variants and fields.
unsafe impl __Nominal for atomic::Ordering {
    fn __info() -> TypeInfo {
        const VARIANTS: &[VariantInfo] = &[VariantInfo::new("Relaxed", &[], 0)];
        TypeInfo::of_library::<Self>(rust_type::<Self>(), true, VARIANTS)
    }
}

// SAFETY: it lists the type's variants and fields.
unsafe impl<T> __Nominal for cmp::Reverse<T> {
    fn __info() -> TypeInfo {
        const VARIANTS: &[VariantInfo] = &[VariantInfo::new("Reverse", &["0"], 0)];
        TypeInfo {
            style: Style::Reversed,
            ..TypeInfo::of_library::<cmp::Reverse<()>>(rust_type::<Self>(), false, VARIANTS)
        }
    }
}

// SAFETY: it lists the type's variants and fields.
unsafe impl<T: ?Sized> __Nominal for PhantomData<T> {
    fn __info() -> TypeInfo {
        TypeInfo::phantom_data(rust_type::<Self>())
    }
}

markers! {
    __Made<T>;
    /// A path that is a unit struct or variant, or a tuple one used as a function. `Make` evaluates
    /// it.
    __Bare<T, Make>;
    __Unit<T, Make>;
    __Constructor<Function, T>;
    /// An imported variant of `T`, which `Test` matches.
    __Variant<T, Test>;
    __Sampled<T, Test>;
    __ByName<>;
}

impl<T: __Nominal> Facts for __Made<T> {
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Nominal(T::__info));
    }
}

/// Gives the witness the type of a struct or variant that has just been made.
pub fn __made<T: __Nominal>(_: __Made<T>, value: T) -> T {
    value
}

impl<T: __Nominal> __Made<T> {
    pub fn __resolve(self) -> Self {
        self
    }
}

/// `__made` has reported the type already.
pub trait __ResolveUnmarked {
    fn __resolve(&self) {}
}

impl<T> __ResolveUnmarked for __Made<T> {}

/// Another such value, which the probe takes apart to learn its fields' types.
pub fn __remade<T>(_: __Made<T>) -> T {
    __any()
}

pub fn __bare<T, Make: FnOnce() -> T>(_: __Bare<T, Make>, value: T, _: Make) -> T {
    value
}

/// A tuple struct or variant, as a function.
pub trait __ResolveConstructor<Function, Args, R>: Sized {
    fn __resolve(self) -> __Constructor<Function, R> {
        __any()
    }
}

impl<Function, T: __Nominal> Facts for __Constructor<Function, T> {
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Constructor(T::__info, rust_type::<Function>()));
    }
}

macro_rules! constructors {
    ($($first:ident $($rest:ident)*)?) => {$(
        impl<T: FnOnce($first, $($rest),*) -> R, Make, R, $first, $($rest),*>
            __ResolveConstructor<T, ($first, $($rest),*), R> for __Bare<T, Make> {}
        constructors!($($rest)*);
    )?};
}
constructors!(A B C D);

/// A path that is no function is a value, which lowering evaluates to learn its variant.
pub trait __ResolveUnit<T, Make> {
    fn __resolve(&self) -> __Unit<T, Make> {
        __any()
    }
}

impl<T, Make> __ResolveUnit<T, Make> for __Bare<T, Make> {}

impl<T: __Nominal, Make: FnOnce() -> T + Copy> Facts for __Unit<T, Make> {
    fn collect(facts: &mut Vec<Fact>) {
        let read = || {
            let make = conjure::<Make>().ok_or(rust_type::<T>())?;
            Ok(Constant::Variant(T::__info(), make().__variant()))
        };
        facts.push(Fact::Const(typeid::of::<Make>(), read));
    }
}

pub fn __variant<T, Test: Fn(&T) -> bool>(_: __Variant<T, Test>, _: Test) {}

/// An import may rename a variant, so it is found by testing a sample of each.
impl<T: __Data + __Nominal, Test> __Variant<T, Test> {
    pub fn __resolve(self) -> __Sampled<T, Test> {
        __any()
    }
}

/// A type that is not data has no samples, which leaves the name.
pub trait __ResolveByName {
    fn __resolve(&self) -> __ByName {
        __any()
    }
}

impl<T, Test> __ResolveByName for __Variant<T, Test> {}

impl<T: __Data + __Nominal, Test: Fn(&T) -> bool + Copy> Facts for __Sampled<T, Test> {
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Variant(|| {
            let test = conjure::<Test>()?;
            (0..T::__info().variants.len()).find(|&variant| test(&T::__sample(variant)))
        }));
    }
}

impl Facts for __ByName {
    fn collect(facts: &mut Vec<Fact>) {
        facts.push(Fact::Variant(|| None));
    }
}

/// A witness of something that a pattern names.
pub trait __Names<Matched> {}

macro_rules! names {
    ($($matched:ty),*) => {$(
        impl<T, F> __Names<$matched> for __Variant<T, F> {}
        impl<T, F> __Names<$matched> for super::__Const<T, F> {}
    )*};
}
names!(T, &T, &mut T, &&T, &&mut T);

/// Gives what a pattern names the generic arguments of the value that it matches.
pub fn __same<Witness: __Names<Matched>, Matched>(_: Witness, _: Matched) {}
