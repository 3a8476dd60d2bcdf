use crate::probe::__Data;

/// A type that a buffer can hold: a number, an array of elements, a glam type that is `Pod`, or a
/// `#[portable] #[repr(C)]` struct that is [`bytemuck::Pod`].
///
/// Its bytes are laid out as Rust lays them out, on every device.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    label = "not an element",
    note = "use a number, an array, a glam type, or a `#[portable] #[repr(C)]` struct that \
            derives `bytemuck::Pod`; a whole buffer is `&[T]`",
    note = "to give all points one value, take `{Self}` and pass it by value"
)]
pub trait Element: __Data + bytemuck::Pod + Send + Sync {}

#[diagnostic::do_not_recommend]
impl<T: __Data + bytemuck::Pod + Send + Sync> Element for T {}
