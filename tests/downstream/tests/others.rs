//! Types that another crate's macros have touched. A kernel does what Rust does, or is refused.

#![allow(dead_code, unused_braces)]

use compute::prelude::*;
use downstream::Wide;

macro_rules! cases {
    ($($name:ident($x:ident) $body:block => $expected:expr;)*) => {$(
        #[test]
        fn $name() {
            #[kernel]
            fn kernel(_: &Space, value: &mut u32) {
                let $x = *value;
                *value = $body;
            }
            let mut plain = 5;
            kernel(&Space::cpu_x(0, 1), &mut plain);
            let mut got = [5];
            let expected: Result<(), &str> = $expected;
            match (kernel::run(&Device::check(), 1, &mut got), expected) {
                (Ok(()), Ok(())) => assert_eq!(got, [plain]),
                (Err(error), Err(cause)) => assert!(error.to_string().contains(cause), "{error}"),
                (result, _) => panic!("{result:?}, with {got:?} for {plain}"),
            }
        }
    )*};
}

/// A case for each derive, on a type that has the other crate's.
macro_rules! each_derive {
    () => {
        use super::*;

        cases! {
            clone(x) { Value(x).clone().0 } => Err("impl Clone");
            debug(x) { println!("{:?}", Value(x)); x } => Err("derive(Debug)");
            default(x) { Value::default().0 + x } => Err("impl Default");
            default_in_a_tuple(x) { <(Value, u32)>::default().0 .0 + x } => Err("impl Default");
            equal(x) { (Value(x) == Value(1)).into() } => Err("impl PartialEq");
            partial_order(x) { (Value(x) < Value(1)).into() } => Err("impl PartialOrd");
            order(x) { Value(x).cmp(&Value(1)).is_lt().into() } => Err("impl Ord");
            // It is not `Copy`, so the closure takes the first value.
            copy(x) {
                let mut value = Value(x);
                let take = || {
                    let taken = value;
                    taken.0
                };
                value = Value(9);
                take() + value.0
            } => Ok(());
            unused(x) { Value(x).0 } => Ok(());
        }

        impl Eq for Value {}
    };
}

mod by_path {
    #[portable]
    #[derive(
        others::Clone,
        others::Copy,
        others::Debug,
        others::Default,
        others::PartialEq,
        others::PartialOrd,
        others::Ord,
    )]
    struct Value(u32);
    each_derive!();
}

mod imported {
    use others::{Clone, Copy, Debug, Default, Ord, PartialEq, PartialOrd};

    #[portable]
    #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Ord)]
    struct Value(u32);
    each_derive!();

    mod inside {
        #[compute::portable]
        #[derive(Clone, Default)]
        pub struct OfStd(pub u32);
    }

    cases! {
        an_import_does_not_reach_an_inner_module(x) {
            inside::OfStd(x).clone().0 + inside::OfStd::default().0
        } => Ok(());
    }
}

mod above {
    use others::{Clone, Copy, Debug};

    #[derive(
        Clone, Copy, Debug, others::Default, others::PartialEq, others::PartialOrd, others::Ord,
    )]
    #[portable]
    struct Value(u32);
    each_derive!();
}

mod renamed {
    use others::{Clone as Twice, Copy as Bits, Debug as Show, Default as Start, Ord as Total};
    use others::{PartialEq as Equal, PartialOrd as Partial};

    #[portable]
    #[derive(Twice, Bits, Show, Start, Equal, Partial, Total)]
    struct Value(u32);
    each_derive!();
}

mod conditional {
    use others::{Clone, Copy, Debug, Ord};

    #[cfg_attr(test, derive(Clone, Copy, others::Default))]
    #[portable]
    #[cfg_attr(test, derive(Debug, Ord, others::PartialEq, others::PartialOrd))]
    struct Value(u32);
    each_derive!();
}

macro_rules! ordered {
    ($(#[$attribute:meta])* $name:ident) => {
        #[portable]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        $(#[$attribute])*
        struct $name(u32);
    };
}

ordered!(
    #[derive(others::Methods)]
    ByDerive
);
ordered!(ByMacro);
others::add_methods!(ByMacro);
ordered!(Remote);
others::add_max_to_remote!();

#[portable]
#[derive(Clone, Copy, PartialEq, Eq, core::cmp::PartialOrd, std::cmp::Ord, others::Harmless)]
struct Untouched(u32);

#[portable]
#[derive(Clone, others::Harmless)]
struct Generic<T>(T);

#[portable]
trait Double {
    fn double(&self) -> u32;
}

#[portable]
impl<T: Copy + Into<u32>> Double for Generic<T> {
    fn double(&self) -> u32 {
        2 * self.0.into()
    }
}

#[portable]
trait Local {
    fn seven(&self) -> u32 {
        7
    }
}

#[portable]
impl<T> Local for T {}

others::unchanged! {
    #[portable]
    #[derive(Clone)]
    struct Wrapped(u32);
}

#[portable]
#[others::multiply]
fn rewritten(x: u32) -> u32 {
    x + 3
}

cases! {
    an_attribute_below_ours_goes_first(x) { rewritten(x) } => Ok(());
    a_derive_hides_a_method_of_stds(x) { ByDerive(x).max(ByDerive(9)).0 } => Err("::max` hides");
    a_macro_hides_a_method_of_stds(x) { ByMacro(x).max(ByMacro(9)).0 } => Err("::max` hides");
    a_macro_that_knows_the_type_hides_one(x) { Remote(x).max(Remote(9)).0 } => Err("::max` hides");
    a_derive_hides_another_crates_blanket_impl(x) { ByDerive(x).width() as u32 }
        => Err("a macro may have given");
    a_macro_hides_another_crates_blanket_impl(x) { ByMacro(x).width() as u32 }
        => Err("a macro may have given");
    the_hidden_methods_are_reached_by_path(x) {
        Ord::max(ByMacro(x), ByMacro(9)).0 + Wide::width(&ByDerive(x)) as u32
    } => Ok(());
    other_methods_stay(x) { ByMacro(x).min(ByMacro(3)).0 + ByDerive(x).seven() } => Ok(());
    a_derive_that_adds_nothing_does_no_harm(x) {
        Untouched(x).max(Untouched(9)).0 + Untouched(x).seven() + Generic(x).double()
    } => Ok(());
    a_type_inside_a_macro(x) { Wrapped(x).clone().0 } => Ok(());
}
