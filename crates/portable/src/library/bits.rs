//! The methods of integers that move and count bits, and the bytes of any number.

use super::{
    intrinsics::{bitcast, cast},
    kinds::{Bytes, Integer},
};
use crate::Number;
use ambidex_macros::library;
use std::array;

/// Swaps each group of `width` bits with its neighbour, if the type has two such groups.
#[library]
fn swap_groups<T: Integer>(value: T, width: u32) -> T {
    if width >= T::BITS {
        return value;
    }
    let (bits, lower): (T::Unsigned, T::Unsigned) =
        (cast(value), cast(u64::MAX / ((1 << width) + 1)));
    cast((bits & lower) << width | bits >> width & lower)
}

#[library(Bits)]
impl<T: Integer> T {
    fn count_ones(self) -> u32 {
        intrinsic!(count_ones)
    }
    fn leading_zeros(self) -> u32 {
        intrinsic!(leading_zeros)
    }
    fn trailing_zeros(self) -> u32 {
        intrinsic!(trailing_zeros)
    }
    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }
    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }
    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    fn wrapping_shl(self, count: u32) -> T {
        self << (count & (T::BITS - 1))
    }
    fn wrapping_shr(self, count: u32) -> T {
        self >> (count & (T::BITS - 1))
    }
    fn overflowing_shl(self, count: u32) -> (T, bool) {
        (self.wrapping_shl(count), count >= T::BITS)
    }
    fn overflowing_shr(self, count: u32) -> (T, bool) {
        (self.wrapping_shr(count), count >= T::BITS)
    }
    fn checked_shl(self, count: u32) -> Option<T> {
        (count < T::BITS).then_some(self.wrapping_shl(count))
    }
    fn checked_shr(self, count: u32) -> Option<T> {
        (count < T::BITS).then_some(self.wrapping_shr(count))
    }
    fn unbounded_shl(self, count: u32) -> T {
        if count < T::BITS {
            self.wrapping_shl(count)
        } else {
            T::ZERO
        }
    }
    fn unbounded_shr(self, count: u32) -> T {
        if count < T::BITS {
            self.wrapping_shr(count)
        } else {
            self >> (T::BITS - 1) >> 1
        }
    }
    fn rotate_left(self, count: u32) -> T {
        let bits: T::Unsigned = cast(self);
        cast(bits.wrapping_shl(count) | bits.wrapping_shr(count.wrapping_neg()))
    }
    fn rotate_right(self, count: u32) -> T {
        let bits: T::Unsigned = cast(self);
        cast(bits.wrapping_shr(count) | bits.wrapping_shl(count.wrapping_neg()))
    }

    fn swap_bytes(self) -> T {
        swap_groups(swap_groups(swap_groups(self, 8), 16), 32)
    }
    fn reverse_bits(self) -> T {
        swap_groups(swap_groups(swap_groups(self, 1), 2), 4).swap_bytes()
    }
    // Every device is little-endian.
    fn to_le(self) -> T {
        self
    }
    fn to_be(self) -> T {
        self.swap_bytes()
    }
    fn from_le(value: T) -> T {
        value
    }
    fn from_be(value: T) -> T {
        value.swap_bytes()
    }
}

/// The number whose byte of each rank is `byte(rank)`.
#[library]
fn from_bytes<T: Bytes>(byte: impl Fn(usize) -> u8) -> T {
    let mut word = T::Word::ZERO;
    for rank in 0..T::Word::BITS / 8 {
        word = word | cast::<u8, T::Word>(byte(rank as usize)) << (8 * rank);
    }
    if T::FLOAT { bitcast(word) } else { cast(word) }
}

#[library]
fn byte_of<T: Bytes>(number: T, rank: usize) -> u8 {
    let word: T::Word = if T::FLOAT {
        bitcast(number)
    } else {
        cast(number)
    };
    cast(word >> (8 * rank as u32))
}

#[library(ByteArrays)]
impl<T: Bytes<Array = [u8; N]>, const N: usize> T {
    fn to_le_bytes(self) -> [u8; N] {
        array::from_fn(|index| byte_of(self, index))
    }
    fn to_be_bytes(self) -> [u8; N] {
        array::from_fn(|index| byte_of(self, N - 1 - index))
    }
    fn to_ne_bytes(self) -> [u8; N] {
        self.to_le_bytes()
    }
    fn from_le_bytes(bytes: [u8; N]) -> T {
        from_bytes(|rank| bytes[rank])
    }
    fn from_be_bytes(bytes: [u8; N]) -> T {
        from_bytes(|rank| bytes[N - 1 - rank])
    }
    fn from_ne_bytes(bytes: [u8; N]) -> T {
        from_bytes(|rank| bytes[rank])
    }
}
