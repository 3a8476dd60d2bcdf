//! Values that are made of numbers of one type.

use crate::{Element, Number, portable};
use glam::{IVec2, IVec3, IVec4, UVec2, UVec3, UVec4, Vec2, Vec3, Vec3A, Vec4};

mod sealed {
    pub trait Sealed {}
}

/// A [`Number`], a glam vector, or an array of these: the bound that lets generic code work on each
/// component. This trait is sealed.
///
/// ```
/// use ambidex::{Components, glam::Vec2, prelude::*};
///
/// #[kernel]
/// fn square<T: Components>(_: &Space, x: &mut T) {
///     *x = T::from_components(|i| T::component(*x, i) * T::component(*x, i));
/// }
///
/// let mut x = [[Vec2::new(1.0, 2.0), Vec2::new(3.0, 4.0)]];
/// square::run(&Device::auto()?, 1, &mut x)?;
/// assert_eq!(x, [[Vec2::new(1.0, 4.0), Vec2::new(9.0, 16.0)]]);
/// # Ok::<(), ambidex::Error>(())
/// ```
#[portable]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of numbers of one type",
    note = "use a number, a glam vector, or an array of these"
)]
pub trait Components: Element + sealed::Sealed {
    /// The type of each number.
    type Component: Number;

    /// A type of the same shape, made of other numbers. For a glam vector it is an array.
    type With<U: Number>: Components<Component = U>;

    /// How many numbers there are, counting through nested arrays.
    const COMPONENT_COUNT: usize;

    /// One number of `value`. An index past the last is a fault, or a panic on the host.
    fn component(value: Self, index: usize) -> Self::Component;

    /// The value whose numbers `make` gives. It gets each index once, from 0 up.
    fn from_components(make: impl FnMut(usize) -> Self::Component) -> Self;
}

impl<T: Number> sealed::Sealed for T {}

#[portable]
#[diagnostic::do_not_recommend]
impl<T: Number> Components for T {
    type Component = T;
    type With<U: Number> = U;

    const COMPONENT_COUNT: usize = 1;

    fn component(value: T, index: usize) -> T {
        assert!(index == 0, "a number has only one component");
        value
    }

    fn from_components(mut make: impl FnMut(usize) -> T) -> T {
        make(0)
    }
}

impl<T: Components, const N: usize> sealed::Sealed for [T; N] {}

#[portable]
impl<T: Components, const N: usize> Components for [T; N] {
    type Component = T::Component;
    type With<U: Number> = [T::With<U>; N];

    const COMPONENT_COUNT: usize = N * T::COMPONENT_COUNT;

    fn component(value: Self, index: usize) -> T::Component {
        T::component(
            value[index / T::COMPONENT_COUNT],
            index % T::COMPONENT_COUNT,
        )
    }

    fn from_components(mut make: impl FnMut(usize) -> T::Component) -> Self {
        std::array::from_fn(|outer| {
            T::from_components(|inner| make(outer * T::COMPONENT_COUNT + inner))
        })
    }
}

macro_rules! vectors {
    ($($vector:ident: [$component:ty; $count:literal] $($index:literal)*;)*) => {$(
        impl sealed::Sealed for $vector {}

        #[portable]
        impl Components for $vector {
            type Component = $component;
            type With<U: Number> = [U; $count];

            const COMPONENT_COUNT: usize = $count;

            fn component(value: Self, index: usize) -> $component {
                value[index]
            }

            fn from_components(mut make: impl FnMut(usize) -> $component) -> Self {
                $vector::new($(make($index)),*)
            }
        }
    )*};
}

vectors! {
    Vec2: [f32; 2] 0 1;
    Vec3: [f32; 3] 0 1 2;
    Vec3A: [f32; 3] 0 1 2;
    Vec4: [f32; 4] 0 1 2 3;
    IVec2: [i32; 2] 0 1;
    IVec3: [i32; 3] 0 1 2;
    IVec4: [i32; 4] 0 1 2 3;
    UVec2: [u32; 2] 0 1;
    UVec3: [u32; 3] 0 1 2;
    UVec4: [u32; 4] 0 1 2 3;
}
