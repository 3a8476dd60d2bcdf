//! What the code that `#[kernel]` and `#[portable]` generate relies on.

/// A type that a buffer can hold.
pub trait Element: bytemuck::Pod + Send + Sync {}

impl<T: bytemuck::Pod + Send + Sync> Element for T {}
