//! What cannot be seen at compile time is an error from `prepare`, and never a wrong result.

#![allow(dead_code)]

use ambidex::{glam::Vec3, prelude::*};
use std::ops::{Add, Deref, Index};

#[portable]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[portable]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[portable]
trait Sides {
    fn sides(&self) -> u32;

    fn corners(&self) -> u32 {
        self.sides()
    }

    fn with(&self, _: impl Copy) -> u32 {
        1
    }
}

#[portable]
struct Unmarked;

impl Sides for Unmarked {
    fn sides(&self) -> u32 {
        1
    }

    fn corners(&self) -> u32 {
        2
    }
}

#[portable]
struct Hiding;

#[portable]
impl Sides for Hiding {
    fn sides(&self) -> u32 {
        1
    }
}

impl Hiding {
    fn with(&self, _: u32) -> u32 {
        2
    }

    fn corners(&self) -> u32 {
        2
    }
}

#[portable]
struct HidingGeneric<T>(T);

#[portable]
impl<T: Copy> Sides for HidingGeneric<T> {
    fn sides(&self) -> u32 {
        1
    }
}

impl<T> HidingGeneric<T> {
    fn sides(&self) -> u32 {
        2
    }
}

#[portable]
trait Blanket {
    fn cbrt(self) -> u32
    where
        Self: Sized,
    {
        7
    }

    fn size(&self) -> u32 {
        1
    }
}

#[portable]
impl<T: Copy> Blanket for T {}

#[portable]
trait Scaled<By> {
    fn scaled(&self, by: By) -> By {
        by
    }
}

#[portable]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Hides<T>(T);

#[portable]
impl<T> Scaled<u32> for Hides<T> {}

#[portable]
impl<T> Sides for Hides<T> {
    fn sides(&self) -> u32 {
        1
    }
}

impl<T> Hides<T> {
    fn size(&self) -> u32 {
        2
    }

    fn scaled(&self, _: u32) -> u32 {
        2
    }

    fn with(&self, _: impl Copy) -> u32 {
        2
    }

    fn max(self, _: Self) -> Self {
        self
    }

    fn clone(&self) -> Hides<u32> {
        Hides(2)
    }
}

type HidesNumber = Hides<u32>;

impl HidesNumber {
    fn sides(&self) -> u32 {
        2
    }

    fn from(_: Self) -> Self {
        Self(7)
    }
}

#[portable]
struct Odd(u32);

impl Add for Odd {
    type Output = u32;

    fn add(self, _: Self) -> u32 {
        7
    }
}

impl Index<usize> for Odd {
    type Output = u32;

    fn index(&self, _: usize) -> &u32 {
        &7
    }
}

impl Clone for Odd {
    fn clone(&self) -> Self {
        Self(7)
    }
}

impl PartialEq for Odd {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl PartialOrd for Odd {
    fn partial_cmp(&self, _: &Self) -> Option<std::cmp::Ordering> {
        None
    }
}

impl Iterator for Odd {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        None
    }
}

impl From<u32> for Odd {
    fn from(_: u32) -> Self {
        Self(7)
    }
}

#[portable]
impl Add<Odd> for u32 {
    type Output = u32;

    fn add(self, other: Odd) -> u32 {
        self + other.0
    }
}

impl std::iter::Sum<Odd> for u32 {
    fn sum<I>(_: I) -> u32 {
        7
    }
}

#[portable]
struct Endless;

#[portable]
impl Iterator for Endless {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        Some(1)
    }
}

impl IntoIterator for &Endless {
    type Item = u32;
    type IntoIter = std::ops::Range<u32>;

    fn into_iter(self) -> Self::IntoIter {
        7..8
    }
}

#[portable]
struct Pointer(u32, (u32,));

impl Deref for Pointer {
    type Target = (u32,);

    fn deref(&self) -> &(u32,) {
        &self.1
    }
}

#[portable]
struct Guard<'a>(&'a mut u32);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        *self.0 = 7;
    }
}

#[portable]
trait Digit {
    fn is_ascii_digit(&self) -> bool {
        true
    }

    fn slerp(self, _: Self, _: f32) -> Self
    where
        Self: Sized,
    {
        self
    }
}

#[portable]
impl Digit for u8 {}

#[portable]
impl Digit for Vec3 {}

trait Narrow {
    fn from_f32(_: f32) -> f32 {
        7.0
    }
}

impl Narrow for f32 {}

mod foreign {
    pub fn min<T>(a: T, _: T) -> T {
        a
    }
}

mod shadowed {
    use super::*;

    #[portable]
    pub fn helper(x: u32) -> u32 {
        x
    }

    pub mod inner {
        pub use super::*;

        pub fn helper(x: u32) -> u32 {
            x + 1
        }
    }
}

macro_rules! doublings {
    ($first:ident $second:ident $($rest:ident)*) => {
        #[portable]
        fn $first(x: u32) -> u32 {
            $second($second($second($second(x))))
        }
        doublings!($second $($rest)*);
    };
    ($last:ident) => {
        #[portable]
        fn $last(x: u32) -> u32 {
            x ^ x >> 3
        }
    };
}
doublings!(huge h1 h2 h3 h4 h5 h6 h7 h8 h9 h10 h11 h12 h13 h14 h15 h16);

refused! {
    recursion(x) { is_even(x).into() } => Compile "`is_even` -> `is_odd` -> `is_even`";
    an_unmarked_impl(x) { x + Unmarked.corners() }
        => Compile "impl Sides for language::refusals::Unmarked";
    an_inherent_method_that_hides_a_default(x) { x + Hiding.corners() }
        => Compile "Hiding::corners` hides";
    an_inherent_method_that_hides_a_generic_one(x) { Hiding.with(x) }
        => Compile "Hiding::with` hides";
    an_inherent_method_of_a_generic_type(x) { HidingGeneric(x).sides() }
        => Compile "::sides` hides";
    an_inherent_method_that_hides_a_blanket_impl(x) { Hides(x).size() }
        => Compile "Hides<u32>::size` hides";
    the_same_through_a_reference(x) {
        let hides = &&Hides(x);
        (*hides).size()
    } => Compile "Hides<u32>::size` hides";
    the_same_by_path(x) { Hides::<u32>::size(&Hides(x)) } => Compile "::size` is not portable";
    an_inherent_method_that_hides_a_generic_trait(x) { Hides(x).scaled(3) }
        => Compile "::scaled` hides";
    a_generic_method_of_a_generic_type(x) { Hides(x).with(x) } => Compile "::with` hides";
    a_method_of_one_instance_under_an_alias(x) { Hides(x).sides() } => Compile "::sides` hides";
    an_inherent_method_that_hides_one_of_stds(x) { Hides(x).max(Hides(9)).0 }
        => Compile "::max` hides";
    an_inherent_method_that_hides_an_operator(x) { Hides(x).clone().0 } => Compile "::clone` hides";
    an_inherent_function_that_hides_an_operator(x) { HidesNumber::from(Hides(x)).0 }
        => Compile "::from` is not portable";
    an_unmarked_trait_with_a_name_of_the_librarys(x) { f32::from_f32(x as f32) as u32 }
        => Compile "Narrow>::from_f32` is not";
    a_method_of_stds_that_hides_a_traits(x) { (x as u8).is_ascii_digit().into() }
        => Compile "`u8::is_ascii_digit` hides";
    a_method_of_glams_that_hides_a_traits(x) { Vec3::X.slerp(Vec3::Y, x as f32).y as u32 }
        => Compile "Vec3::slerp` hides";
    a_blanket_impl_of_a_name_of_stds(x) { (x as f32).cbrt() as u32 }
        => Compile "shares the name `cbrt`";
    an_unmarked_sum(x) { [Odd(x)].into_iter().sum() } => Compile "impl Sum";
    an_unmarked_loop_over_a_reference(x) {
        let mut last = x;
        for item in &Endless {
            last = item;
            if item > 0 {
                break;
            }
        }
        last
    } => Compile "as an iterator";
    an_unmarked_operator(x) { Odd(x) + Odd(1) } => Compile "impl Add for language::refusals::Odd";
    an_unmarked_index(x) { Odd(x)[0] } => Compile "impl Index";
    an_unmarked_clone(x) { Some(Odd(x)).clone().unwrap().0 } => Compile "impl Clone";
    an_unmarked_equality(x) { ((Odd(x), 1) == (Odd(1), 1)).into() } => Compile "impl PartialEq";
    an_unmarked_order(x) { (Odd(x) < Odd(1)).into() } => Compile "impl PartialOrd";
    an_unmarked_iterator(x) { Odd(x).sum() } => Compile "impl Iterator";
    an_unmarked_conversion(x) { Odd::from(x).0 } => Compile "impl From";
    deref(x) {
        let outer = Pointer(x, (7,));
        let inner: &(u32,) = &outer;
        inner.0
    } => Compile "`Deref`";
    destructor(x) { let mut y = x; Guard(&mut y); y } => Compile "`Drop`";
    a_function_named_like_one_of_stds(x) { foreign::min(x, 0) } => Compile "foreign::min";
    a_function_that_shadows_a_portable_one(x) { shadowed::inner::helper(x) }
        => Compile "inner::helper` is not portable";
    a_closure_that_took_a_variable(x) {
        let mut odd = Odd(x);
        let take = || {
            odd.0 += 1;
            let taken = odd;
            taken.0
        };
        odd = Odd(9);
        take() + odd.0
    } => Compile "write `move`";
    a_huge_local_array(x) {
        let mut all = [[0; 2048]; 1024];
        all[1][x as usize] = 1;
        all[1][2]
    } => Unsupported "1048576 elements";
    too_much_inlining(x) { huge(x) } => Unsupported "1000000 expressions";
}
