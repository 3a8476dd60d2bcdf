//! A user's own items with names that std's have, or that look like another kind of item.

#![allow(dead_code, non_snake_case, non_upper_case_globals)]

use ambidex::prelude::*;

#[portable]
#[derive(Clone, Copy)]
enum Choice {
    None,
    Some(u32),
    Left(u32),
    Right(u32),
}

mod own_variants {
    use super::Choice::{self, None, Some};

    same!(are_not_options(n) -> u32 {
        let choice = if n > 9 { Some(n) } else if n > 3 { Choice::Left(n) } else { None };
        match choice { Some(x) => x, None => 1, _ => 2 }
    });
}

mod swapped_variants {
    use super::Choice::{self, Left as Right, Right as Left};
    use std::result::Result::{Err as Ok, Ok as Err};

    same!(mean_what_they_were(n) -> [u32; 3] {
        let result: Result<u32, u32> = if n > 9 { Ok(n) } else { Err(n) };
        let side = |choice| match choice { Choice::Left(x) => x, _ => 100 };
        [
            result.unwrap_or(50) + if let Ok(_) = result { 1000 } else { 0 },
            side(Left(n)),
            side([n].map(Right)[0]),
        ]
    });
}

mod a_const_named_none {
    const None: Option<u32> = Option::Some(7);

    same!(is_a_const(n) -> u32 { match Option::Some(n) { None => 7, _ => 100 } });
}

#[portable]
#[derive(PartialEq, PartialOrd)]
struct Reverse<T>(T);

same!(an_own_reverse_does_not_reverse(n) -> [u32; 2] {
    [(Reverse(n) < Reverse(9)).into(), (std::cmp::Reverse(n) < std::cmp::Reverse(9)).into()]
});

mod cores_panic {
    use core::panic;

    same!(is_a_panic(n) -> u32 { if n > 100 { panic!("too large") } core::assert!(n < 100); n });
}

#[portable]
#[derive(PartialEq)]
struct Point {
    x: u32,
}

fn Point(x: u32) -> Point {
    Point { x: x + 1 }
}

mod other {
    #[ambidex::portable]
    pub struct Point {
        pub x: u32,
    }

    impl PartialEq<Point> for super::Point {
        fn eq(&self, _: &Point) -> bool {
            false
        }
    }
}

mod shadowed {
    #[ambidex::portable]
    pub fn apply(x: u32, _: impl Fn(u32) -> u32) -> u32 {
        x
    }

    pub mod inner {
        pub use super::*;

        pub fn apply(x: u32, change: impl Fn(u32) -> u32) -> u32 {
            change(x)
        }
    }
}

refused! {
    a_function_with_its_types_name(x) { [x].map(Point)[0].x } => Compile "is a function";
    another_type_of_one_name(x) { (Point { x } == other::Point { x }).into() }
        => Compile "impl PartialEq";
    a_shadowed_function_that_takes_impl_trait(x) { shadowed::inner::apply(x, |x| x + 1) }
        => Compile "inner::apply<";
}

#[test]
fn a_default_is_not_that_of_another_type_of_its_name() {
    {
        #[portable]
        #[derive(Default)]
        struct Start(u32);
    }

    #[portable]
    struct Start(u32);

    impl Default for Start {
        fn default() -> Self {
            Self(7)
        }
    }

    #[kernel]
    fn alone(_: &Space, out: &mut u32) {
        *out = Start::default().0;
    }

    #[kernel]
    fn in_a_tuple(_: &Space, out: &mut u32) {
        *out = <(Start, u32)>::default().0.0;
    }

    for kernel in [alone::kernel(), in_a_tuple::kernel()] {
        crate::common::assert_mentions(
            &kernel.prepare(&Device::check()).unwrap_err(),
            &["impl Default"],
        );
    }
}
