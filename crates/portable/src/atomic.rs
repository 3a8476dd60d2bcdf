use std::{
    fmt,
    sync::atomic::{AtomicU32, AtomicU64, Ordering},
};

macro_rules! atomic_float {
    ($(#[$doc:meta])* $name:ident: $float:ident, $atomic:ident, $bits:ident) => {
        $(#[$doc])*
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name($atomic);

        impl $name {
            /// An atomic that holds `value`.
            pub const fn new(value: $float) -> Self {
                Self($atomic::new(value.to_bits()))
            }

            /// Gives up the atomic for its value.
            pub const fn into_inner(self) -> $float {
                $float::from_bits(self.0.into_inner())
            }

            /// The value, when nothing else can reach it.
            pub fn get_mut(&mut self) -> &mut $float {
                bytemuck::cast_mut(self.0.get_mut())
            }

            /// Reads the value.
            pub fn load(&self, order: Ordering) -> $float {
                $float::from_bits(self.0.load(order))
            }

            /// Replaces the value.
            pub fn store(&self, value: $float, order: Ordering) {
                self.0.store(value.to_bits(), order);
            }

            /// Replaces the value, and gives the old one.
            pub fn swap(&self, value: $float, order: Ordering) -> $float {
                $float::from_bits(self.0.swap(value.to_bits(), order))
            }

            /// Stores `new` if the value has the same bits as `current`. Gives the old value, as
            /// `Ok` if it was replaced.
            pub fn compare_exchange(
                &self,
                current: $float,
                new: $float,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$float, $float> {
                Self::outcome(
                    self.0
                        .compare_exchange(current.to_bits(), new.to_bits(), success, failure),
                )
            }

            /// Like [`compare_exchange`](Self::compare_exchange), but may fail even if the bits are
            /// the same.
            pub fn compare_exchange_weak(
                &self,
                current: $float,
                new: $float,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$float, $float> {
                Self::outcome(
                    self.0
                        .compare_exchange_weak(current.to_bits(), new.to_bits(), success, failure),
                )
            }

            /// Applies `f` until its result is stored, or it gives `None`. Gives the old value, as
            /// `Ok` if it was replaced.
            pub fn fetch_update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut f: impl FnMut($float) -> Option<$float>,
            ) -> Result<$float, $float> {
                Self::outcome(self.0.try_update(set_order, fetch_order, |bits| {
                    f($float::from_bits(bits)).map($float::to_bits)
                }))
            }

            /// Adds to the value, and gives the old one.
            pub fn fetch_add(&self, value: $float, order: Ordering) -> $float {
                self.apply(order, |old| old + value)
            }

            /// Subtracts from the value, and gives the old one.
            pub fn fetch_sub(&self, value: $float, order: Ordering) -> $float {
                self.apply(order, |old| old - value)
            }

            /// Keeps the lesser value, as a float's `min` does, and gives the old one.
            pub fn fetch_min(&self, value: $float, order: Ordering) -> $float {
                self.apply(order, |old| old.min(value))
            }

            /// Keeps the greater value, as a float's `max` does, and gives the old one.
            pub fn fetch_max(&self, value: $float, order: Ordering) -> $float {
                self.apply(order, |old| old.max(value))
            }

            fn apply(&self, order: Ordering, f: impl Fn($float) -> $float) -> $float {
                let update = |old| Some(f(old));
                let (Ok(old) | Err(old)) = self.fetch_update(order, Ordering::Relaxed, update);
                old
            }

            fn outcome(bits: Result<$bits, $bits>) -> Result<$float, $float> {
                bits.map($float::from_bits).map_err($float::from_bits)
            }
        }

        impl From<$float> for $name {
            fn from(value: $float) -> Self {
                Self::new(value)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.load(Ordering::Relaxed).fmt(f)
            }
        }
    };
}

atomic_float! {
    /// An `f32` that many points may update at once, with the methods of std's atomics.
    ///
    /// A kernel takes it as `&[AtomicF32]`, and the caller passes a `&mut` buffer of `f32`. In a
    /// kernel, every ordering is `Relaxed`.
    AtomicF32: f32, AtomicU32, u32
}

atomic_float! {
    /// As [`AtomicF32`], for an `f64`. A GPU needs the features `F64` and `Atomic64`.
    AtomicF64: f64, AtomicU64, u64
}
