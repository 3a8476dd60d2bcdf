//! Methods that kernels cannot call, in another file than their type.

impl crate::Row<'_> {
    /// How many cells it has.
    #[must_use]
    pub fn width(&self) -> usize {
        self.cells.len()
    }
}
