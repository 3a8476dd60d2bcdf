//! The arithmetic methods of integers.

use super::{
    intrinsics::{add_fits, cast, debug, mul_fits, mul_high, sub_fits},
    kinds::{Integer, Signed, Unsigned},
};
use ambidex_macros::library;

#[library]
fn checked<T>((value, overflowed): (T, bool)) -> Option<T> {
    (!overflowed).then_some(value)
}

#[library]
fn saturated<T: Integer>((value, overflowed): (T, bool), downward: bool) -> T {
    if !overflowed {
        value
    } else if downward {
        T::MIN
    } else {
        T::MAX
    }
}

#[library]
fn negative<T: Integer>(value: T) -> bool {
    T::SIGNED && value < T::ZERO
}

/// Whether the division is `MIN / -1`.
#[library]
fn quotient_overflows<T: Integer>(dividend: T, divisor: T) -> bool {
    T::SIGNED && (dividend == T::MIN) & (divisor == !T::ZERO)
}

/// `MIN / 1` has the wrapped quotient and the remainder of `MIN / -1`.
#[library]
fn wrapping_divisor<T: Integer>(dividend: T, divisor: T) -> T {
    if quotient_overflows(dividend, divisor) {
        T::ONE
    } else {
        divisor
    }
}

#[library]
fn divides<T: Integer>(dividend: T, divisor: T) -> bool {
    divisor != T::ZERO && !quotient_overflows(dividend, divisor)
}

/// A narrow sum has room to be clamped after it is made.
#[library]
fn narrowed<T: Integer>(sum: i32) -> T {
    cast(sum.max(cast(T::MIN)).min(cast(T::MAX)))
}

#[library(Integers)]
impl<T: Integer> T {
    fn wrapping_add(self, other: T) -> T {
        intrinsic!(wrapping_add)
    }
    fn wrapping_sub(self, other: T) -> T {
        intrinsic!(wrapping_sub)
    }
    fn wrapping_mul(self, other: T) -> T {
        intrinsic!(wrapping_mul)
    }
    fn wrapping_neg(self) -> T {
        T::ZERO.wrapping_sub(self)
    }
    fn wrapping_div(self, divisor: T) -> T {
        self / wrapping_divisor(self, divisor)
    }
    fn wrapping_rem(self, divisor: T) -> T {
        self % wrapping_divisor(self, divisor)
    }
    fn wrapping_div_euclid(self, divisor: T) -> T {
        self.div_euclid(wrapping_divisor(self, divisor))
    }
    fn wrapping_rem_euclid(self, divisor: T) -> T {
        self.rem_euclid(wrapping_divisor(self, divisor))
    }
    fn wrapping_pow(self, exponent: u32) -> T {
        self.overflowing_pow(exponent).0
    }

    fn overflowing_add(self, other: T) -> (T, bool) {
        (self.wrapping_add(other), !add_fits(self, other))
    }
    fn overflowing_sub(self, other: T) -> (T, bool) {
        (self.wrapping_sub(other), !sub_fits(self, other))
    }
    fn overflowing_mul(self, other: T) -> (T, bool) {
        (self.wrapping_mul(other), !mul_fits(self, other))
    }
    fn overflowing_neg(self) -> (T, bool) {
        T::ZERO.overflowing_sub(self)
    }
    fn overflowing_div(self, divisor: T) -> (T, bool) {
        (
            self.wrapping_div(divisor),
            quotient_overflows(self, divisor),
        )
    }
    fn overflowing_rem(self, divisor: T) -> (T, bool) {
        (
            self.wrapping_rem(divisor),
            quotient_overflows(self, divisor),
        )
    }
    fn overflowing_pow(self, exponent: u32) -> (T, bool) {
        let mut square = self;
        let mut rest = exponent;
        let mut overflowed = false;
        let mut power = if rest & 1 == 1 { self } else { T::ONE };
        while rest > 1 {
            overflowed |= !mul_fits(square, square);
            square = square.wrapping_mul(square);
            rest >>= 1;
            if rest & 1 == 1 {
                overflowed |= !mul_fits(power, square);
                power = power.wrapping_mul(square);
            }
        }
        (power, overflowed)
    }

    fn checked_add(self, other: T) -> Option<T> {
        checked(self.overflowing_add(other))
    }
    fn checked_sub(self, other: T) -> Option<T> {
        checked(self.overflowing_sub(other))
    }
    fn checked_mul(self, other: T) -> Option<T> {
        checked(self.overflowing_mul(other))
    }
    fn checked_neg(self) -> Option<T> {
        checked(self.overflowing_neg())
    }
    fn checked_pow(self, exponent: u32) -> Option<T> {
        checked(self.overflowing_pow(exponent))
    }
    fn checked_div(self, divisor: T) -> Option<T> {
        divides(self, divisor).then(|| self / divisor)
    }
    fn checked_rem(self, divisor: T) -> Option<T> {
        divides(self, divisor).then(|| self % divisor)
    }
    fn checked_div_euclid(self, divisor: T) -> Option<T> {
        divides(self, divisor).then(|| self.div_euclid(divisor))
    }
    fn checked_rem_euclid(self, divisor: T) -> Option<T> {
        divides(self, divisor).then(|| self.rem_euclid(divisor))
    }

    fn saturating_add(self, other: T) -> T {
        if T::BITS < 32 {
            narrowed(cast::<T, i32>(self).wrapping_add(cast(other)))
        } else if T::SIGNED {
            saturated(self.overflowing_add(other), negative(self))
        } else {
            self.wrapping_add(other.min(!self))
        }
    }
    fn saturating_sub(self, other: T) -> T {
        if !T::SIGNED {
            self.max(other).wrapping_sub(other)
        } else if T::BITS < 32 {
            narrowed(cast::<T, i32>(self).wrapping_sub(cast(other)))
        } else {
            saturated(self.overflowing_sub(other), negative(self))
        }
    }
    fn saturating_mul(self, other: T) -> T {
        saturated(self.overflowing_mul(other), negative(self ^ other))
    }
    fn saturating_div(self, divisor: T) -> T {
        saturated(self.overflowing_div(divisor), false)
    }
    fn saturating_pow(self, exponent: u32) -> T {
        saturated(
            self.overflowing_pow(exponent),
            negative(self) & (exponent & 1 == 1),
        )
    }

    fn pow(self, exponent: u32) -> T {
        let (power, overflowed) = self.overflowing_pow(exponent);
        assert!(
            !(debug() && overflowed),
            "attempt to exponentiate with overflow"
        );
        power
    }
    fn div_euclid(self, divisor: T) -> T {
        let quotient = self / divisor;
        let step = if negative(divisor) { T::ONE } else { !T::ZERO };
        if negative(self.wrapping_sub(quotient.wrapping_mul(divisor))) {
            quotient.wrapping_add(step)
        } else {
            quotient
        }
    }
    fn rem_euclid(self, divisor: T) -> T {
        let rest = self % divisor;
        if negative(rest) {
            rest.wrapping_add(divisor.max(divisor.wrapping_neg()))
        } else {
            rest
        }
    }
    fn abs_diff(self, other: T) -> T::Unsigned {
        cast(self.max(other).wrapping_sub(self.min(other)))
    }
    fn midpoint(self, other: T) -> T {
        let floor = (self & other).wrapping_add((self ^ other) >> 1);
        if negative(floor) {
            floor.wrapping_add((self ^ other) & T::ONE)
        } else {
            floor
        }
    }

    fn isqrt(self) -> T {
        assert!(
            !negative(self),
            "argument of integer square root cannot be negative"
        );
        if T::BITS <= 32 {
            let square: u32 = cast(self);
            cast(corrected_root(square, (square as f32).sqrt() as u32))
        } else {
            // One of Newton's steps doubles the bits that an `f32` gives.
            let square: u64 = cast(self);
            let estimate = ((square as f32).sqrt() as u32).max(1) as u64;
            cast(corrected_root(square, (estimate + square / estimate) / 2))
        }
    }
    fn ilog2(self) -> u32 {
        self.checked_ilog2()
            .expect("argument of integer logarithm must be positive")
    }
    fn ilog10(self) -> u32 {
        self.ilog(cast(10))
    }
    fn ilog(self, base: T) -> u32 {
        assert!(
            base > T::ONE,
            "base of integer logarithm must be at least 2"
        );
        self.checked_ilog(base)
            .expect("argument of integer logarithm must be positive")
    }
    fn checked_ilog2(self) -> Option<u32> {
        (self > T::ZERO).then_some((T::BITS - 1).wrapping_sub(self.leading_zeros()))
    }
    fn checked_ilog10(self) -> Option<u32> {
        self.checked_ilog(cast(10))
    }
    fn checked_ilog(self, base: T) -> Option<u32> {
        if self <= T::ZERO || base <= T::ONE {
            return None;
        }
        let limit = self / base;
        let mut power = T::ONE;
        let mut exponent = 0;
        while power <= limit {
            power *= base;
            exponent += 1;
        }
        Some(exponent)
    }
}

/// The square root, given an estimate that is off by at most one.
#[library]
fn corrected_root<T: Unsigned>(square: T, estimate: T) -> T {
    let root = estimate.min(T::MAX >> (T::BITS / 2));
    if root * root > square {
        root - T::ONE
    } else if square - root * root > root + root {
        root + T::ONE
    } else {
        root
    }
}

/// Combines two overflows, such as that of a sum and that of reading an operand with the other
/// signedness.
#[library]
fn mixed<T>((value, overflowed): (T, bool), misread: bool) -> (T, bool) {
    (value, overflowed ^ misread)
}

#[library(SignedIntegers)]
impl<T: Signed> T {
    fn abs(self) -> T {
        self.max(-self)
    }
    fn wrapping_abs(self) -> T {
        self.max(self.wrapping_neg())
    }
    fn overflowing_abs(self) -> (T, bool) {
        (self.wrapping_abs(), self == T::MIN)
    }
    fn checked_abs(self) -> Option<T> {
        checked(self.overflowing_abs())
    }
    fn saturating_abs(self) -> T {
        saturated(self.overflowing_abs(), false)
    }
    fn unsigned_abs(self) -> T::Unsigned {
        cast(self.wrapping_abs())
    }
    fn saturating_neg(self) -> T {
        saturated(self.overflowing_neg(), false)
    }
    fn signum(self) -> T {
        self.max(-T::ONE).min(T::ONE)
    }
    fn is_positive(self) -> bool {
        self > T::ZERO
    }
    fn is_negative(self) -> bool {
        self < T::ZERO
    }
    fn cast_unsigned(self) -> T::Unsigned {
        intrinsic!(cast)
    }
    fn checked_isqrt(self) -> Option<T> {
        (self >= T::ZERO).then(|| self.isqrt())
    }

    fn overflowing_add_unsigned(self, other: T::Unsigned) -> (T, bool) {
        mixed(
            self.overflowing_add(cast(other)),
            negative::<T>(cast(other)),
        )
    }
    fn overflowing_sub_unsigned(self, other: T::Unsigned) -> (T, bool) {
        mixed(
            self.overflowing_sub(cast(other)),
            negative::<T>(cast(other)),
        )
    }
    fn wrapping_add_unsigned(self, other: T::Unsigned) -> T {
        self.wrapping_add(cast(other))
    }
    fn wrapping_sub_unsigned(self, other: T::Unsigned) -> T {
        self.wrapping_sub(cast(other))
    }
    fn checked_add_unsigned(self, other: T::Unsigned) -> Option<T> {
        checked(self.overflowing_add_unsigned(other))
    }
    fn checked_sub_unsigned(self, other: T::Unsigned) -> Option<T> {
        checked(self.overflowing_sub_unsigned(other))
    }
    fn saturating_add_unsigned(self, other: T::Unsigned) -> T {
        saturated(self.overflowing_add_unsigned(other), false)
    }
    fn saturating_sub_unsigned(self, other: T::Unsigned) -> T {
        saturated(self.overflowing_sub_unsigned(other), true)
    }
}

#[library(UnsignedIntegers)]
impl<T: Unsigned> T {
    fn cast_signed(self) -> T::Signed {
        intrinsic!(cast)
    }
    fn div_ceil(self, divisor: T) -> T {
        let quotient = self / divisor;
        quotient + cast(quotient * divisor != self)
    }
    fn is_multiple_of(self, divisor: T) -> bool {
        if divisor == T::ZERO {
            self == T::ZERO
        } else {
            self % divisor == T::ZERO
        }
    }
    fn next_multiple_of(self, divisor: T) -> T {
        self.div_ceil(divisor) * divisor
    }
    fn checked_next_multiple_of(self, divisor: T) -> Option<T> {
        if divisor == T::ZERO {
            None
        } else {
            self.div_ceil(divisor).checked_mul(divisor)
        }
    }
    fn is_power_of_two(self) -> bool {
        self ^ self.wrapping_sub(T::ONE) > self.wrapping_sub(T::ONE)
    }
    fn next_power_of_two(self) -> T {
        T::MAX.unbounded_shr(self.saturating_sub(T::ONE).leading_zeros()) + T::ONE
    }
    fn checked_next_power_of_two(self) -> Option<T> {
        (self <= !(T::MAX >> 1)).then(|| self.next_power_of_two())
    }

    fn carrying_add(self, other: T, carry: bool) -> (T, bool) {
        let (sum, overflowed) = self.overflowing_add(other);
        mixed(sum.overflowing_add(cast(carry)), overflowed)
    }
    fn borrowing_sub(self, other: T, borrow: bool) -> (T, bool) {
        let (difference, overflowed) = self.overflowing_sub(other);
        mixed(difference.overflowing_sub(cast(borrow)), overflowed)
    }
    fn carrying_mul(self, other: T, carry: T) -> (T, T) {
        let (low, overflowed) = self.wrapping_mul(other).overflowing_add(carry);
        (low, mul_high(self, other) + cast(overflowed))
    }

    fn overflowing_add_signed(self, other: T::Signed) -> (T, bool) {
        mixed(self.overflowing_add(cast(other)), negative(other))
    }
    fn overflowing_sub_signed(self, other: T::Signed) -> (T, bool) {
        mixed(self.overflowing_sub(cast(other)), negative(other))
    }
    fn wrapping_add_signed(self, other: T::Signed) -> T {
        self.wrapping_add(cast(other))
    }
    fn wrapping_sub_signed(self, other: T::Signed) -> T {
        self.wrapping_sub(cast(other))
    }
    fn checked_add_signed(self, other: T::Signed) -> Option<T> {
        checked(self.overflowing_add_signed(other))
    }
    fn checked_sub_signed(self, other: T::Signed) -> Option<T> {
        checked(self.overflowing_sub_signed(other))
    }
    fn saturating_add_signed(self, other: T::Signed) -> T {
        saturated(self.overflowing_add_signed(other), negative(other))
    }
    fn saturating_sub_signed(self, other: T::Signed) -> T {
        saturated(self.overflowing_sub_signed(other), !negative(other))
    }
}
