use compute::prelude::*;

mod own_macros {
    macro_rules! assert {
        ($place:expr) => {
            $place = !$place
        };
    }

    macro_rules! panic {
        ($($message:tt)*) => {
            ()
        };
    }

    #[compute::portable]
    fn with_assert(mut x: bool) -> bool {
        assert!(x);
        x
    }

    #[compute::portable]
    fn with_panic(x: u32) -> u32 {
        panic!();
        x
    }
}

#[portable]
fn with_matches(x: u32) -> bool {
    macro_rules! matches {
        ($value:expr, $other:expr) => {
            $value != $other
        };
    }
    matches!(x, 1)
}

mod reexported {
    pub use others::Default;
}

mod derived {
    use super::reexported::Default;

    #[compute::portable]
    #[derive(Default)]
    struct Settings(u32);
}

mod own_trait {
    trait Add {
        fn add(self, other: Self) -> Self;
    }

    #[compute::portable]
    struct Total(u32);

    #[compute::portable]
    impl Add for Total {
        fn add(self, _: Self) -> Self {
            self
        }
    }
}

#[portable]
#[derive(PartialEq)]
struct Point(u32);

#[allow(non_upper_case_globals, non_snake_case)]
impl Point {
    const Origin: Self = Self(0);

    fn Doubled(x: u32) -> Self {
        Self(2 * x)
    }
}

#[portable]
fn a_const_like_a_variant(point: Point) -> bool {
    matches!(point, Point::Origin)
}

#[portable]
fn a_function_like_a_variant(x: u32) -> Point {
    Point::Doubled(x)
}

#[portable]
impl Point {
    #[others::multiply]
    fn rewritten(&self) -> u32 {
        self.0 + 3
    }
}

fn main() {}
