//! Arrays with several axes, as a kernel sees them.

use crate::{portable, probe::__Nominal};
use ambidex_lower::TypeInfo;
use std::ops::{Index, IndexMut};

/// What [`ArrayRef::at`] gives for an index outside the array.
///
/// Each variant shows what lies to the left of a row `a b c`.
#[portable]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border<T> {
    /// The nearest element: `a a | a b c`.
    Clamp,
    /// The array again: `b c | a b c`.
    Wrap,
    /// Its mirror image about the last element, which is not repeated: `c b | a b c`.
    Mirror,
    /// Its mirror image about the edge: `b a | a b c`.
    Reflect,
    /// This value: `v v | a b c`.
    Constant(T),
}

/// A kernel's parameter that reads an array of `N` axes. An image is indexed `[y, x]`.
///
/// The caller passes `&` an `Array`, a view of one, an `ndarray` array or an `image`.
///
/// ```
/// use ambidex::{ArrayRef, Border};
///
/// let a = ArrayRef::new(&[1, 2, 3, 4, 5, 6], [2, 3]);
/// assert_eq!((a[[1, 0]], a.get([0, 3])), (4, None));
/// assert_eq!(a.at([0, -1], Border::Mirror), 2);
/// ```
#[portable]
#[derive(Debug)]
pub struct ArrayRef<'a, T, const N: usize> {
    elements: &'a [T],
    axes: Axes<N>,
}

/// A kernel's parameter that reads and writes an array of `N` axes.
///
/// The caller passes `&mut` an `Array`, a view of one, an `ndarray` array or an `image`. As with
/// `&mut [T]`, no point may touch an element that another writes.
#[portable]
#[derive(Debug)]
pub struct ArrayMut<'a, T, const N: usize> {
    elements: &'a mut [T],
    axes: Axes<N>,
}

/// Where the elements of an array lie.
#[portable]
#[derive(Clone, Copy, Debug)]
struct Axes<const N: usize> {
    shape: [usize; N],
    /// `None` if they are in row-major order. Each launch's code is made for one of the two.
    strides: Option<[usize; N]>,
}

/// For the host, which tells lowering how to make an array from its fields.
#[doc(hidden)]
pub fn __axes_info<const N: usize>() -> TypeInfo {
    Axes::<N>::__info()
}

/// A loop that a kernel gets unrolled from the start, for the usual ranks. A stencil has dozens of
/// accesses, and would otherwise spend most of its compile time on these loops.
#[portable]
fn for_each_axis<const N: usize>(mut visit: impl FnMut(usize)) {
    if N > 0 {
        visit(0);
    }
    if N > 1 {
        visit(1);
    }
    if N > 2 {
        visit(2);
    }
    if N > 3 {
        for axis in 3..N {
            visit(axis);
        }
    }
}

#[portable]
pub(crate) fn check_index<const N: usize>(index: [usize; N], shape: [usize; N]) {
    for_each_axis::<N>(|axis| {
        assert!(
            index[axis] < shape[axis],
            "index out of bounds on axis {}: the len is {} but the index is {}",
            axis,
            shape[axis],
            index[axis] as isize
        );
    });
}

impl<const N: usize> Axes<N> {
    #[track_caller]
    fn row_major(len: usize, shape: [usize; N]) -> Self {
        let needed = if shape.contains(&0) {
            Some(0)
        } else {
            shape.into_iter().try_fold(1, usize::checked_mul)
        };
        assert!(
            needed == Some(len),
            "{len} elements do not have the shape {shape:?}"
        );
        Self {
            shape,
            strides: None,
        }
    }
}

#[portable]
impl<const N: usize> Axes<N> {
    /// The place of an index that is within the shape.
    fn offset(&self, index: [usize; N]) -> usize {
        let mut offset = 0;
        match self.strides {
            None => for_each_axis::<N>(|axis| offset = offset * self.shape[axis] + index[axis]),
            Some(strides) => for_each_axis::<N>(|axis| offset += index[axis] * strides[axis]),
        }
        offset
    }

    fn checked_offset(&self, index: [usize; N]) -> usize {
        check_index(index, self.shape);
        self.offset(index)
    }

    fn contains(&self, index: [usize; N]) -> bool {
        let mut is_inside = true;
        for_each_axis::<N>(|axis| is_inside &= index[axis] < self.shape[axis]);
        is_inside
    }
}

/// The place in `0..len` that an index stands for, where the array repeats without end.
///
/// Each rule has a formula for one repeat on each side, which is all that a stencil reaches, and
/// which keeps neighbouring points on neighbouring elements. Only indices beyond take a division.
#[portable]
pub(crate) fn repeated<T>(index: isize, len: isize, border: &Border<T>) -> isize {
    let last = len - 1;
    let mut near = index;
    if index < -last || index > 2 * last {
        near = match border {
            Border::Wrap => index.rem_euclid(len),
            Border::Mirror => index.rem_euclid((2 * last).max(1)),
            _ => index.rem_euclid(2 * len),
        };
    }
    let (below, above) = match border {
        Border::Wrap => (near + len, near - len),
        Border::Mirror => (-near, 2 * last - near),
        _ => (-1 - near, 2 * last + 1 - near),
    };
    if near < 0 {
        below
    } else if near >= len {
        above
    } else {
        near
    }
}

impl<'a, T, const N: usize> ArrayRef<'a, T, N> {
    /// Row-major elements as an array, for calling a kernel as a plain function.
    ///
    /// # Panics
    /// If the shape has another number of elements.
    #[track_caller]
    pub fn new(elements: &'a [T], shape: [usize; N]) -> Self {
        let axes = Axes::row_major(elements.len(), shape);
        Self { elements, axes }
    }
}

#[portable]
impl<'a, T, const N: usize> ArrayRef<'a, T, N> {
    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.axes.shape
    }

    /// The element, if the index is within each axis.
    pub fn get(&self, index: [usize; N]) -> Option<&'a T> {
        if self.axes.contains(index) {
            Some(&self.elements[self.axes.offset(index)])
        } else {
            None
        }
    }

    /// The element at any index, with `border` for those outside.
    ///
    /// # Panics
    /// If the array is empty, unless the border is a constant.
    pub fn at(&self, index: [isize; N], border: Border<T>) -> T
    where
        T: Copy,
    {
        let mut place = [0; N];
        if let Border::Constant(outside) = border {
            // A negative index becomes one that is past any axis.
            for_each_axis::<N>(|axis| place[axis] = index[axis] as usize);
            return self.get(place).map_or(outside, |element| *element);
        }
        for_each_axis::<N>(|axis| {
            let len = self.axes.shape[axis] as isize;
            assert!(len > 0, "axis {} is empty, so it has no border", axis);
            place[axis] = match border {
                Border::Clamp => index[axis].max(0).min(len - 1),
                _ => repeated(index[axis], len, &border),
            } as usize;
        });
        self.elements[self.axes.offset(place)]
    }
}

// A derive would ask that `T` be `Copy` too.
#[portable]
impl<T, const N: usize> Clone for ArrayRef<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for ArrayRef<'_, T, N> {}

#[portable]
impl<T, const N: usize> Index<[usize; N]> for ArrayRef<'_, T, N> {
    type Output = T;

    fn index(&self, index: [usize; N]) -> &T {
        &self.elements[self.axes.checked_offset(index)]
    }
}

impl<'a, T, const N: usize> ArrayMut<'a, T, N> {
    /// Row-major elements as an array, for calling a kernel as a plain function.
    ///
    /// # Panics
    /// If the shape has another number of elements.
    #[track_caller]
    pub fn new(elements: &'a mut [T], shape: [usize; N]) -> Self {
        let axes = Axes::row_major(elements.len(), shape);
        Self { elements, axes }
    }
}

#[portable]
impl<T, const N: usize> ArrayMut<'_, T, N> {
    /// The same array, for a function that only reads it.
    pub fn view(&self) -> ArrayRef<'_, T, N> {
        ArrayRef {
            elements: self.elements,
            axes: self.axes,
        }
    }

    /// The same array for a while, to pass on without giving it up.
    pub fn view_mut(&mut self) -> ArrayMut<'_, T, N> {
        ArrayMut {
            elements: self.elements,
            axes: self.axes,
        }
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.axes.shape
    }

    /// The element, if the index is within each axis.
    pub fn get(&self, index: [usize; N]) -> Option<&T> {
        self.view().get(index)
    }

    /// The element, if the index is within each axis.
    pub fn get_mut(&mut self, index: [usize; N]) -> Option<&mut T> {
        if self.axes.contains(index) {
            Some(&mut self.elements[self.axes.offset(index)])
        } else {
            None
        }
    }

    /// As [`ArrayRef::at`].
    pub fn at(&self, index: [isize; N], border: Border<T>) -> T
    where
        T: Copy,
    {
        self.view().at(index, border)
    }
}

#[portable]
impl<T, const N: usize> Index<[usize; N]> for ArrayMut<'_, T, N> {
    type Output = T;

    fn index(&self, index: [usize; N]) -> &T {
        &self.elements[self.axes.checked_offset(index)]
    }
}

#[portable]
impl<T, const N: usize> IndexMut<[usize; N]> for ArrayMut<'_, T, N> {
    fn index_mut(&mut self, index: [usize; N]) -> &mut T {
        &mut self.elements[self.axes.checked_offset(index)]
    }
}
