use std::{
    fmt,
    sync::atomic::{AtomicU32, Ordering},
};

/// An `f32` that many points may update at once, with the methods of std's atomics.
///
/// A kernel takes it as `&[AtomicF32]`, and the caller passes a `&mut` buffer of `f32`. In a
/// kernel, every ordering is `Relaxed`.
#[derive(Default)]
#[repr(transparent)]
pub struct AtomicF32(AtomicU32);

impl AtomicF32 {
    /// An atomic that holds `value`.
    pub const fn new(value: f32) -> Self {
        Self(AtomicU32::new(value.to_bits()))
    }

    /// Gives up the atomic for its value.
    pub const fn into_inner(self) -> f32 {
        f32::from_bits(self.0.into_inner())
    }

    /// The value, when nothing else can reach it.
    pub fn get_mut(&mut self) -> &mut f32 {
        bytemuck::cast_mut(self.0.get_mut())
    }

    /// Reads the value.
    pub fn load(&self, order: Ordering) -> f32 {
        f32::from_bits(self.0.load(order))
    }

    /// Replaces the value.
    pub fn store(&self, value: f32, order: Ordering) {
        self.0.store(value.to_bits(), order);
    }

    /// Replaces the value, and gives the old one.
    pub fn swap(&self, value: f32, order: Ordering) -> f32 {
        f32::from_bits(self.0.swap(value.to_bits(), order))
    }

    /// Stores `new` if the value has the same bits as `current`. Gives the old value, as `Ok` if it
    /// was replaced.
    pub fn compare_exchange(
        &self,
        current: f32,
        new: f32,
        success: Ordering,
        failure: Ordering,
    ) -> Result<f32, f32> {
        from_bits(
            self.0
                .compare_exchange(current.to_bits(), new.to_bits(), success, failure),
        )
    }

    /// Like [`compare_exchange`](Self::compare_exchange), but may fail even if the bits are the
    /// same.
    pub fn compare_exchange_weak(
        &self,
        current: f32,
        new: f32,
        success: Ordering,
        failure: Ordering,
    ) -> Result<f32, f32> {
        from_bits(
            self.0
                .compare_exchange_weak(current.to_bits(), new.to_bits(), success, failure),
        )
    }

    /// Applies `f` until its result is stored, or it gives `None`. Gives the old value, as `Ok` if
    /// it was replaced.
    pub fn fetch_update(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        mut f: impl FnMut(f32) -> Option<f32>,
    ) -> Result<f32, f32> {
        from_bits(self.0.try_update(set_order, fetch_order, |bits| {
            f(f32::from_bits(bits)).map(f32::to_bits)
        }))
    }

    /// Adds to the value, and gives the old one.
    pub fn fetch_add(&self, value: f32, order: Ordering) -> f32 {
        self.apply(order, |old| old + value)
    }

    /// Subtracts from the value, and gives the old one.
    pub fn fetch_sub(&self, value: f32, order: Ordering) -> f32 {
        self.apply(order, |old| old - value)
    }

    /// Keeps the lesser value, as [`f32::min`] does, and gives the old one.
    pub fn fetch_min(&self, value: f32, order: Ordering) -> f32 {
        self.apply(order, |old| old.min(value))
    }

    /// Keeps the greater value, as [`f32::max`] does, and gives the old one.
    pub fn fetch_max(&self, value: f32, order: Ordering) -> f32 {
        self.apply(order, |old| old.max(value))
    }

    fn apply(&self, order: Ordering, f: impl Fn(f32) -> f32) -> f32 {
        let (Ok(old) | Err(old)) = self.fetch_update(order, Ordering::Relaxed, |old| Some(f(old)));
        old
    }
}

fn from_bits(result: Result<u32, u32>) -> Result<f32, f32> {
    result.map(f32::from_bits).map_err(f32::from_bits)
}

impl From<f32> for AtomicF32 {
    fn from(value: f32) -> Self {
        Self::new(value)
    }
}

impl fmt::Debug for AtomicF32 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load(Ordering::Relaxed).fmt(f)
    }
}
