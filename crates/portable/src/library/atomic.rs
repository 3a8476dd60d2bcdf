use super::intrinsics::*;
use crate::{AtomicF32, AtomicF64, Components, Number, Total};
use ambidex_macros::library;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering};

/// `$same` compares two values as the exchange does.
macro_rules! atomic {
    (
        $atomic:ident, $plain:ident, |$a:ident, $b:ident| $same:expr, { $($particular:tt)* }
    ) => {
        #[library($atomic)]
        impl $atomic {
            fn load(&self, _: Ordering) -> $plain { atomic_load(self) }
            fn store(&self, value: $plain, _: Ordering) { atomic_store(self, value); }
            fn swap(&self, value: $plain, _: Ordering) -> $plain { atomic_swap(self, value) }
            fn fetch_add(&self, value: $plain, _: Ordering) -> $plain { atomic_add(self, value) }
            fn compare_exchange(
                &self, $a: $plain, new: $plain, _: Ordering, _: Ordering,
            ) -> Result<$plain, $plain> {
                let $b = atomic_compare_exchange(self, $a, new);
                if $same { Ok($b) } else { Err($b) }
            }
            fn compare_exchange_weak(
                &self, current: $plain, new: $plain, success: Ordering, failure: Ordering,
            ) -> Result<$plain, $plain> {
                self.compare_exchange(current, new, success, failure)
            }
            fn fetch_update<F: FnMut($plain) -> Option<$plain>>(
                &self, _: Ordering, _: Ordering, mut update: F,
            ) -> Result<$plain, $plain> {
                let mut $a: $plain = atomic_load(self);
                loop {
                    let Some(new) = update($a) else { return Err($a) };
                    let $b = atomic_compare_exchange(self, $a, new);
                    if $same {
                        return Ok($a);
                    }
                    $a = $b;
                }
            }
            $($particular)*
        }
    };
}

macro_rules! integer_atomics {
    ($($atomic:ident $plain:ident,)*) => {$(
        atomic!($atomic, $plain, |current, old| current == old, {
            fn fetch_sub(&self, value: $plain, _: Ordering) -> $plain {
                atomic_add(self, value.wrapping_neg())
            }
            fn fetch_and(&self, value: $plain, _: Ordering) -> $plain { atomic_and(self, value) }
            fn fetch_or(&self, value: $plain, _: Ordering) -> $plain { atomic_or(self, value) }
            fn fetch_xor(&self, value: $plain, _: Ordering) -> $plain { atomic_xor(self, value) }
            fn fetch_min(&self, value: $plain, _: Ordering) -> $plain { atomic_min(self, value) }
            fn fetch_max(&self, value: $plain, _: Ordering) -> $plain { atomic_max(self, value) }
            fn fetch_nand(&self, value: $plain, order: Ordering) -> $plain {
                let (Ok(old) | Err(old)) =
                    self.fetch_update(order, order, |old| Some(!(old & value)));
                old
            }
        });
    )*};
}

integer_atomics!(AtomicU32 u32, AtomicI32 i32, AtomicU64 u64, AtomicI64 i64,);

macro_rules! float_atomics {
    ($($atomic:ident $plain:ident,)*) => {$(
        atomic!($atomic, $plain, |current, old| current.to_bits() == old.to_bits(), {
            fn fetch_sub(&self, value: $plain, _: Ordering) -> $plain { atomic_add(self, -value) }
            fn fetch_min(&self, value: $plain, order: Ordering) -> $plain {
                let (Ok(old) | Err(old)) = self.fetch_update(order, order, |old| {
                    (value < old || old.is_nan()).then_some(value)
                });
                old
            }
            fn fetch_max(&self, value: $plain, order: Ordering) -> $plain {
                let (Ok(old) | Err(old)) = self.fetch_update(order, order, |old| {
                    (value > old || old.is_nan()).then_some(value)
                });
                old
            }
        });
    )*};
}

float_atomics!(AtomicF32 f32, AtomicF64 f64,);

#[library]
fn is_bf16<N: Number>() -> bool {
    N::__IS_BF16
}

#[library(Total)]
impl<T: Components> Total<T> {
    fn add(&self, value: T) {
        add_to_total(self, value, is_bf16::<T::Component>());
    }
}
