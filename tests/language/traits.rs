//! Traits, generics, operators and closures.

use ambidex::{Float, Number, prelude::*};
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

#[portable]
mod shapes {
    pub trait Shape {
        const SIDES: u32;

        fn area(&self) -> f32;

        fn scaled(&self, by: f32) -> f32 {
            self.area() * by + Self::SIDES as f32
        }
    }

    #[derive(Clone, Copy)]
    pub struct Square(pub f32);
    pub struct Point;

    impl Shape for Square {
        const SIDES: u32 = 4;

        fn area(&self) -> f32 {
            self.0 * self.0
        }
    }

    impl Shape for Point {
        const SIDES: u32 = 0;

        fn area(&self) -> f32 {
            0.0
        }

        fn scaled(&self, _: f32) -> f32 {
            -1.0
        }
    }

    impl<S: Shape> Shape for &S {
        const SIDES: u32 = S::SIDES + 100;

        fn area(&self) -> f32 {
            S::area(self) + 0.5
        }
    }

    impl std::fmt::Display for Square {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "{}", self.0)
        }
    }

    pub fn twice(x: f32) -> f32 {
        2.0 * x
    }
}

use shapes::{Point, Shape as Figure, Square, twice as double};

#[portable]
fn through<S: Figure>(shape: S) -> f32 {
    shape.scaled(2.0) + S::area(&shape) + <S as Figure>::area(&shape) + Figure::area(&shape)
}

same!(default_methods_and_associated_consts(n) -> [f32; 5] {
    let square = Square(n as f32);
    [
        through(square),
        through(&square),
        through(Point),
        double(square.area()),
        Some(1.5).map(shapes::twice).unwrap(),
    ]
});

#[portable]
trait Weight {
    fn amount(&self) -> u32;
}

#[portable]
trait Price {
    fn amount(&self) -> u32;
}

#[portable]
impl Weight for Square {
    fn amount(&self) -> u32 {
        1
    }
}

#[portable]
impl Price for Square {
    fn amount(&self) -> u32 {
        2
    }
}

#[portable]
impl Square {
    fn amount(&self) -> u32 {
        3
    }
}

same!(one_name_in_two_traits_and_the_type(n) -> [u32; 3] {
    let square = Square(n as f32);
    [Weight::amount(&square), Price::amount(&square), square.amount()]
});

#[test]
fn a_portable_trait_is_still_dyn_compatible_on_the_host() {
    let weight: &dyn Weight = &Square(1.0);
    assert_eq!(weight.amount(), 1);
}

mod own_float_trait {
    use super::*;

    #[portable]
    trait Real: Copy {
        const HALF: Self;
        fn sqrt(self) -> Self;
        fn abs(&self) -> Self;
        fn max(self, other: Self) -> Self;
    }

    #[portable]
    impl Real for f32 {
        const HALF: f32 = 0.5;

        fn sqrt(self) -> f32 {
            self.sqrt() + 100.0
        }

        fn abs(&self) -> f32 {
            -7.0
        }

        fn max(self, other: f32) -> f32 {
            f32::max(self, other) + 200.0
        }
    }

    #[portable]
    fn generic<R: Real>(x: R) -> R {
        x.sqrt().max(R::HALF)
    }

    same!(inherent_methods_win_exactly_where_rust_says(n) -> [i32; 5] {
        let x = (n * n) as f32;
        let reference = &4.0f32;
        [
            x.sqrt(),
            generic(x),
            reference.sqrt(),
            x.abs(),
            reference.abs(),
        ]
        .map(|result| (result + 0.5) as i32)
    });
}

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Complex<T> {
    re: T,
    im: T,
}

#[portable]
impl<T: Number> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self {
            re: self.re + other.re,
            im: self.im + other.im,
        }
    }
}

#[portable]
impl<T: Float> Neg for Complex<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            re: -self.re,
            im: T::ZERO - self.im,
        }
    }
}

#[portable]
impl Mul<Complex<f32>> for f32 {
    type Output = Complex<f32>;

    fn mul(self, other: Complex<f32>) -> Complex<f32> {
        Complex {
            re: self * other.re,
            im: self * other.im,
        }
    }
}

#[portable]
impl<'a> Mul<&'a Complex<f32>> for &'a Complex<f32> {
    type Output = f32;

    fn mul(self, other: &Complex<f32>) -> f32 {
        self.re * other.re + self.im * other.im
    }
}

#[portable]
impl AddAssign<f32> for Complex<f32> {
    fn add_assign(&mut self, other: f32) {
        self.im += other;
    }
}

#[portable]
impl<T: Number> std::iter::Sum for Complex<T> {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(
            Self {
                re: T::ZERO,
                im: T::ONE,
            },
            Add::add,
        )
    }
}

#[portable]
fn add_three<T: Add<Output = T> + Copy>(a: T) -> T {
    a + a.add(a)
}

same!(operator_traits(n) -> [f32; 6] {
    let z = Complex { re: n as f32, im: 1.5 };
    let mut w = -(2.0 * z + z);
    w += 0.25;
    let total: Complex<u32> = (0..n).map(|i| Complex { re: i, im: 2 }).sum();
    [
        w.im,
        &w * &z,
        add_three(z).re,
        add_three(n) as f32,
        (total.re + total.im) as f32,
        f32::from(w == z),
    ]
});

#[portable]
struct Matrix<const N: usize>([[u32; N]; N]);

#[portable]
impl<const N: usize> Index<(usize, usize)> for Matrix<N> {
    type Output = u32;

    fn index(&self, (row, column): (usize, usize)) -> &u32 {
        &self.0[row % N][column % N]
    }
}

#[portable]
impl<const N: usize> IndexMut<(usize, usize)> for Matrix<N> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
        &mut self.0[column % N][row % N]
    }
}

#[portable]
fn trace<const N: usize>(matrix: &Matrix<N>) -> u32 {
    (0..N).map(|i| matrix[(i, i)]).sum()
}

same!(index_traits_and_const_generics(n) -> [u32; 3] {
    let mut matrix = Matrix([[1; 3]; 3]);
    matrix[(n as usize, 1)] = 5;
    matrix[(2, 2)] += n;
    [trace(&matrix), matrix[(1, 0)], matrix[(0, 1)]]
});

#[portable]
#[derive(Clone, Copy)]
struct Backwards(u32);

#[portable]
impl PartialEq for Backwards {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 4 == other.0 % 4
    }
}

#[portable]
impl PartialOrd for Backwards {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        (other.0 % 4).partial_cmp(&(self.0 % 4))
    }
}

#[portable]
struct Counted(u32);

#[portable]
impl Clone for Counted {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

same!(a_users_own_equality_order_and_clone(n) -> [u32; 4] {
    let a = Backwards(n);
    let b = Backwards(2);
    [(a < b) as u32, (Some(a) == Some(b)) as u32, ((a, 1) >= (b, 0)) as u32, Counted(n).clone().0]
});

#[portable]
fn repeat(times: u32, mut action: impl FnMut(u32)) {
    for turn in 0..times {
        action(turn);
    }
}

#[portable]
fn apply<F: Fn(u32) -> u32>(function: &F, x: u32) -> u32 {
    function(function(x))
}

#[portable]
fn counter(start: u32) -> impl FnMut() -> u32 {
    let mut next = start;
    move || {
        next += 2;
        next
    }
}

#[portable]
fn squares(count: u32) -> impl Iterator<Item = u64> {
    (0..4).map(move |i| i * i + u64::from(count))
}

same!(closures_capture_as_rust_does(n) -> [u32; 5] {
    let mut total = 0;
    repeat(n, |turn| total += turn);
    let mut copied = n;
    let mut bump = move || {
        copied += 1;
        if copied > 10 {
            return 0;
        }
        copied
    };
    let bumped = bump() + bump();
    let mut next = counter(n);
    [
        total,
        bumped + copied,
        apply(&|x| apply(&|y| x + y + n, 1), 2),
        next() * next(),
        squares(n).sum::<u64>() as u32,
    ]
});

#[portable]
struct Fibonacci {
    pair: (u32, u32),
}

#[portable]
impl Iterator for Fibonacci {
    type Item = u32;

    fn next(&mut self) -> Option<Self::Item> {
        let (a, b) = self.pair;
        self.pair = (b, a + b);
        (a < 500).then_some(a)
    }
}

#[portable]
struct Pairs<I> {
    inner: I,
}

#[portable]
impl<I: Iterator> Iterator for Pairs<I> {
    type Item = (I::Item, I::Item);

    fn next(&mut self) -> Option<Self::Item> {
        Some((self.inner.next()?, self.inner.next()?))
    }
}

same!(a_users_own_iterators(n) -> [u32; 2] {
    let mut products = 0;
    for (a, b) in (Pairs { inner: 0..n }).skip(1) {
        products += a * b;
    }
    [Fibonacci { pair: (1, n) }.filter(|x| x % 2 == 0).take(3).sum(), products]
});

#[portable]
#[derive(Clone, Copy)]
struct Lanes<T, const N: usize>([T; N]);

#[portable]
impl<T: Copy + Add<Output = T>, const N: usize> Add for Lanes<T, N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane] + other.0[lane]))
    }
}

#[portable]
#[derive(Clone, Copy, Default)]
struct Sized2<const N: usize>(u32);

#[portable]
fn nothing<T: Default>() -> T {
    T::default()
}

same!(generic_impls_behind_a_bound(n) -> [u32; 3] {
    let nested = Lanes([Lanes([n, 2, 3, 4, 5]); 2]);
    let (sized, [(number, option)]): (Sized2<3>, [(u32, Option<f32>); 1]) = nothing();
    let (a, b) = [n, sized.0].into();
    [add_three(nested).0[1].0[0], number + option.is_none() as u32, a + b]
});

#[portable]
trait Total {
    fn total(&self) -> u32;

    fn mean(&self) -> u32 {
        self.total() / 2
    }
}

#[portable]
impl Total for [u32] {
    fn total(&self) -> u32 {
        self.chunks_exact(2).remainder().iter().sum::<u32>() + self.len() as u32
    }
}

same!(a_trait_for_slices_and_wrapping_numbers(n) -> [u32; 3] {
    use std::num::Wrapping;
    let mut state = Wrapping(n) * Wrapping(0x9e37_79b9) - Wrapping(1);
    state ^= state >> 47;
    [[n, 2, 30][..n as usize % 4].mean(), state.0, n.lt(&5).into()]
});

#[portable]
struct Only<T>(T);

#[portable]
impl Neg for Only<f32> {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

same!(an_unused_impl_does_not_type_a_literal(n) -> u32 { (Only(16777217.0).0 as u32) + n });
