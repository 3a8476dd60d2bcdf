//! A method that Rust calls in place of a portable one, and that takes the same `self`. Such a call
//! is refused.

#![allow(dead_code)]

use ambidex::{glam::Vec3, prelude::*};

macro_rules! ordered {
    ($($name:ident)*) => {$(
        #[portable]
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
        struct $name(u32);
    )*};
}
ordered!(
    TypeFilledIn NameFilledIn PassedOn MembersFilledIn MembersByMacro Renamed MarkIsOff Included
    InAModule Untouched
);

#[portable]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Generic<T>(T);

macro_rules! with_max {
    ($ty:ty) => {
        impl $ty {
            fn max(self, _: Self) -> Self {
                self
            }
        }
    };
}
with_max!(TypeFilledIn);
with_max!(Generic<u32>);

macro_rules! pass_on {
    ($($ty:ident)*) => { $(with_max!($ty);)* };
}
pass_on!(PassedOn);

macro_rules! with_method {
    ($name:ident) => {
        impl NameFilledIn {
            fn $name(&self) -> u32 {
                7
            }
        }
    };
}
with_method!(weight);

macro_rules! with_members {
    ($ty:ident { $($member:item)* }) => { impl $ty { $($member)* } };
}
with_members!(MembersFilledIn { fn weight(&self) -> u32 { 7 } });

macro_rules! members {
    () => {
        fn min(self, _: Self) -> Self {
            self
        }
    };
}

#[portable]
impl MembersByMacro {
    members!();
}

use Renamed as Alias;

impl Alias {
    fn weight(&self) -> u32 {
        7
    }

    fn default() -> Self {
        Self(7)
    }
}

#[cfg_attr(any(), portable)]
impl MarkIsOff {
    fn weight(&self) -> u32 {
        7
    }
}

mod first {
    #[ambidex::portable]
    pub struct Twin;
}

mod second {
    pub struct Twin;

    impl super::first::Twin {
        pub fn weight(&self) -> u32 {
            7
        }
    }
}

#[portable]
trait Fallback: Sized {
    fn weight(&self) -> u32 {
        1
    }

    fn is_ascii(&self) -> bool {
        false
    }

    fn slerp(self, _: Self, _: f32) -> Self {
        self
    }

    fn as_deref(&self) -> Option<&u32> {
        None
    }
}

#[portable]
impl<T> Fallback for T {}

#[portable]
trait Text {
    fn eq_ignore_ascii_case(&self, _: &[u8]) -> bool {
        false
    }
}

#[portable]
impl<T> Text for [T] {}

#[portable]
trait Layers {
    fn transpose(self) -> u32;
}

#[portable]
impl<T> Layers for Option<Option<T>> {
    fn transpose(self) -> u32 {
        1
    }
}

trait Heavy {
    fn weight(&self) -> u32 {
        7
    }
}

impl Heavy for f32 {}

#[portable]
fn by_bound<T: Heavy>(x: T) -> u32 {
    x.weight()
}

#[portable]
fn by_bound_and_path<T: Heavy>(x: T) -> u32 {
    T::weight(&x)
}

#[portable]
fn generic<T: Copy>(x: T) -> u32 {
    x.weight() + u32::from(x.is_ascii())
}

#[portable]
trait Corners {
    fn corners(&self) -> u32 {
        1
    }

    fn sides(&self) -> u32;
}

macro_rules! corners {
    () => {
        fn corners(&self) -> u32 {
            7
        }
    };
}

#[portable]
impl Corners for Untouched {
    corners!();

    fn sides(&self) -> u32 {
        4
    }
}

#[portable]
impl std::ops::Not for Untouched {
    type Output = u32;

    #[cfg(not(test))]
    fn not(self) -> u32 {
        1
    }

    #[cfg(test)]
    fn not(self) -> u32 {
        7
    }
}

// The scan follows an `include!`, and a module inside a macro's arguments.
macro_rules! unchanged {
    ($($item:item)*) => { $($item)* };
}

unchanged! {
    mod in_a_macro;
}

include!("hidden/included.rs");

trait NotImported {
    fn zyx(self) -> Vec3;
}

impl NotImported for Vec3 {
    fn zyx(self) -> Vec3 {
        Vec3::ZERO
    }
}

trait Join: Sized {
    fn add(self, _: u32) -> u32 {
        7
    }

    fn neg(self) -> i32 {
        7
    }

    fn shl_assign(&mut self, _: u32) {}
}

impl Join for u32 {}
impl Join for i32 {}

refused! {
    a_macro_fills_in_the_type(x) { TypeFilledIn(x).max(TypeFilledIn(9)).0 }
        => Compile "TypeFilledIn::max` hides";
    a_macro_fills_in_an_instance(x) { Generic(x).max(Generic(9)).0 }
        => Compile "Generic<u32>::max` hides";
    a_macro_passes_the_type_on(x) { PassedOn(x).max(PassedOn(9)).0 }
        => Compile "PassedOn::max` hides";
    a_macro_fills_in_the_name(x) { NameFilledIn(x).weight() }
        => Compile "NameFilledIn::weight` hides";
    a_macro_fills_in_the_members(x) { MembersFilledIn(x).weight() }
        => Compile "MembersFilledIn::weight` hides";
    a_macro_in_a_marked_block(x) { MembersByMacro(x).min(MembersByMacro(0)).0 }
        => Compile "MembersByMacro::min` hides";
    a_macro_overrides_a_default(x) { Untouched(x).corners() } => Compile "may give it `corners`";
    the_block_is_included(x) { Included(x).weight() } => Compile "Included::weight` hides";
    its_module_is_in_a_macro(x) { InAModule(x).weight() } => Compile "InAModule::weight` hides";
    the_type_is_renamed(x) { Renamed(x).weight() } => Compile "Renamed::weight` hides";
    a_function_hides_a_derived_one(x) { Renamed::default().0 + x }
        => Compile "Renamed::default` is not portable";
    the_mark_is_off(x) { MarkIsOff(x).weight() } => Compile "MarkIsOff::weight` hides";
    another_type_has_the_name(x) { first::Twin.weight() + x } => Compile "Twin::weight` hides";
    stds_method_hides_a_blanket_impl(x) { (x as u8).is_ascii().into() }
        => Compile "`u8::is_ascii` hides";
    glams_method_hides_a_blanket_impl(x) { Vec3::X.slerp(Vec3::Y, x as f32).y as u32 }
        => Compile "Vec3::slerp` hides";
    a_generic_method_hides_a_blanket_impl(x) { Some(&x).as_deref().is_some().into() }
        => Compile "::as_deref` hides";
    stds_method_hides_a_slices_impl(x) { [x as u8].eq_ignore_ascii_case(b"a").into() }
        => Compile "`[u8]::eq_ignore_ascii_case` hides";
    a_bound_hides_a_blanket_impl(x) { by_bound(x as f32) } => Compile "may come from a bound";
    the_same_by_path(x) { by_bound_and_path(x as f32) }
        => Compile "Heavy>::weight` is not portable";
    glams_trait_is_not_imported(x) { Vec3::splat(x as f32).zyx().x as u32 }
        => Compile "`zyx` is not std's or glam's";
    stds_trait_is_not_imported(x) { x.add(1) } => Compile "`add` is not std's";
    the_same_for_a_unary_operator(x) { (x as i32).neg() as u32 } => Compile "`neg` is not std's";
    the_same_for_an_assignment(x) {
        let mut y = x;
        y.shl_assign(1);
        y
    } => Compile "`shl_assign` is not std's";
}

same!(what_nothing_hides_is_called(n) -> [u32; 8] {
    [
        Untouched(n).max(Untouched(9)).0
            + Untouched(n).weight()
            + Untouched(n).sides()
            + !Untouched(n),
        TypeFilledIn(n).min(TypeFilledIn(9)).0,
        MembersByMacro(n).max(MembersByMacro(9)).0 + MembersFilledIn(n).clone().0,
        generic(n as u8) + generic(Renamed(n)),
        n.is_ascii().into(),
        [n].eq_ignore_ascii_case(b"a").into(),
        Some(Some(n)).transpose(),
        (0..n).rev().weight(),
    ]
});
