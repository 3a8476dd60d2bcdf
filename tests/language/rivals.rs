//! Methods that share a name with one that Rust does not call. `tests/downstream` has those that it
//! does.

#![allow(dead_code)]

use ambidex::{Float, glam::Vec3, prelude::*};

/// For the host only. Its names make each call of them in this crate search for a rival.
trait Host: Sized {
    fn sqrt(self) -> u32 {
        7
    }

    fn pow(self, _: u32) -> u32 {
        7
    }

    fn fold(&mut self) {}
}

impl<T> Host for T {}

mod out_of_scope {
    trait Elsewhere {
        fn len(self);
        fn iter(self);
        fn get(self);
        fn swap(self);
        fn take(self);
        fn length(self);
        fn zyx(self);
        fn to_f32(self);
        fn add(self);
        fn shl_assign(self);
        fn neg(self);
        fn into(self);
        fn test(self);
    }
}

same!(an_unmarked_trait_that_loses_does_no_harm(n) -> [u32; 2] {
    [((n * n) as f32).sqrt().round() as u32, n.pow(2)]
});

mod elsewhere {
    use super::{Float, Vec3, portable};
    use ambidex::glam::Vec3Swizzles;
    use std::ops::{Add, Neg, ShlAssign};

    #[portable]
    fn single<T: Float>(x: T) -> f32 {
        x.sqrt().round().to_f32()
    }

    same!(an_unmarked_trait_that_is_out_of_scope_does_no_harm(n) -> [u32; 6] {
        let mut array = [n, 2, 3];
        let mut bits = n;
        array.swap(0, 1);
        bits.shl_assign(2);
        let shared = &&array;
        let v = Vec3::new(0.0, 0.0, n as f32);
        let total = shared.iter().take(2).fold(0, |total, x| total.add(*x));
        [
            shared.len() as u32,
            *array.get(1).unwrap(),
            total,
            bits,
            (&v).zyx().neg().length().round() as u32,
            single(v.z) as u32 + v.is_nan_mask().test(0) as u32,
        ]
    });
}

mod own_names {
    use super::*;

    #[portable]
    trait Blend {
        fn lerp(self, other: f32, share: f32) -> f32;
    }

    #[portable]
    impl Blend for f32 {
        fn lerp(self, other: f32, share: f32) -> f32 {
            self + other + share
        }
    }

    same!(a_users_lerp_is_not_glams(n) -> [f32; 2] {
        [(n as f32).lerp(2.0, 0.5), f32::lerp(n as f32, 2.0, 0.5)]
    });
}

#[portable]
trait Weigh {
    fn weight(&self) -> u32 {
        1
    }
}

#[portable]
impl<T: Copy> Weigh for T {}

mod first {
    #[ambidex::portable]
    #[derive(Clone, Copy)]
    pub struct Parcel;

    impl Parcel {
        fn weight(&self) -> u32 {
            2
        }
    }
}

#[portable]
mod second {
    #[derive(Clone, Copy)]
    pub struct Parcel;

    #[derive(Clone, Copy)]
    pub struct Letter;

    impl Letter {
        pub fn weight(&self) -> u32 {
            3
        }
    }
}

same!(a_hidden_method_is_reached_by_path_and_hides_nothing_of_another_type(n) -> [u32; 4] {
    [Weigh::weight(&first::Parcel), second::Parcel.weight(), second::Letter.weight(), n.weight()]
});

mod hidden_by_std {
    use super::*;

    #[portable]
    trait Letter: Copy {
        fn is_ascii_alphabetic(&self) -> bool {
            true
        }

        fn to_ascii_uppercase(self) -> u8 {
            7
        }
    }

    #[portable]
    impl Letter for u8 {}

    #[portable]
    fn generic<T: Letter>(x: T) -> bool {
        x.is_ascii_alphabetic()
    }

    same!(the_traits_method_is_called_where_rust_calls_it(n) -> [u8; 3] {
        let byte = n as u8;
        [generic(byte).into(), Letter::is_ascii_alphabetic(&byte).into(), byte.to_ascii_uppercase()]
    });
}

mod over_vectors {
    use super::*;
    use ambidex::glam::Vec2;

    #[portable]
    trait Vector: Copy {
        fn min_element(self) -> f32;
        fn with_x(self, x: f32) -> Self;
    }

    macro_rules! vectors {
        ($($ty:ty),*) => {$(
            #[portable]
            impl Vector for $ty {
                fn min_element(self) -> f32 {
                    self.min_element() + 100.0
                }

                fn with_x(self, x: f32) -> Self {
                    self.with_x(x * 2.0)
                }
            }
        )*};
    }
    vectors!(Vec2, Vec3);

    #[portable]
    fn generic<V: Vector>(v: V, x: f32) -> f32 {
        v.with_x(x).min_element()
    }

    same!(a_trait_wraps_glams_methods_of_the_same_names(n) -> [f32; 3] {
        let x = n as f32;
        let v = &Vec3::splat(9.0);
        [generic(*v, x), generic(Vec2::splat(20.0), x), v.with_x(x).min_element()]
    });
}

#[portable]
trait Pipe: Sized {
    fn pipe<R>(self, next: impl FnOnce(Self) -> R) -> R {
        next(self)
    }
}

#[portable]
impl<T> Pipe for T {}

same!(a_trait_of_all_types(n) -> u32 { n.pipe(|x| x * 3).pipe(Some).unwrap() });

#[portable]
#[derive(Clone, Copy)]
struct Counter(u32);

#[portable]
impl Counter {
    fn taken(self) -> u32 {
        self.0
    }

    fn read(&self) -> u32 {
        self.0
    }

    fn bump(&mut self) {
        self.0 += 1;
    }
}

#[portable]
impl std::ops::Add for Counter {
    type Output = Self;

    // Its trait is in scope here, although nothing imports it.
    fn add(self, other: Self) -> Self {
        Self(self.0.add(other.0))
    }
}

same!(a_receiver_may_have_references_of_each_kind(n) -> [u32; 12] {
    let mut counter = Counter(n);
    counter.bump();
    (&mut &mut counter).bump();
    [
        (&counter).taken(), (&&counter).taken(), (&&&counter).taken(), (&mut counter).taken(),
        (&&mut counter).taken(),
        (&mut &counter).taken(), (&mut &mut counter).taken(), (&mut counter).read(),
        (&&mut counter).read(),
        (&mut &counter).read(), (&mut &mut counter).read(), (counter + counter).read(),
    ]
});

same!(an_array_becomes_a_slice_behind_references(n) -> [usize; 8] {
    let mut array = [n, 2, 3];
    (&mut array).reverse();
    (&mut &mut array).rotate_left(1);
    let [a, b] = [&array[..2], &array[1..]];
    let order =
        usize::from(a.cmp(&b).is_lt()) + 2 * usize::from(a.eq(b)) + 4 * usize::from(a.lt(b));
    [
        array.len(), (&array).len(), (&mut array).len(), (&&array).len(), (&&mut array).len(),
        (&mut &array).len(),
        (&mut &mut array).len(), order,
    ]
});
