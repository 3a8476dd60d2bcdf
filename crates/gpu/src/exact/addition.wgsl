// The words of an accumulator. The place is 1 more than that of its number in the buffer, or 0 if
// nothing has been added. Then come two integers, low digit first: the sums of the positive and of
// the negative floats. Their unit is the least subnormal.
const EXACT_PLACE = 0u;
const EXACT_INFINITIES = 1u;
const EXACT_DIGITS = 2u;

// Two digits are spare, for carries.
fn digit_count(is_wide: bool) -> u32 { return select(11u, 68u, is_wide); }

fn accumulator_words(is_wide: bool) -> u32 { return EXACT_DIGITS + 2u * digit_count(is_wide); }

// How much of the fraction is in a float's high word.
fn high_fraction_bits(is_wide: bool) -> u32 { return select(23u, 20u, is_wide); }

fn add_digit(at: u32, digit: u32) {
    var carry = digit;
    for (var i = at; carry != 0u; i++) {
        let old = atomicAdd(&exact[i], carry);
        carry = u32(old + carry < old);
    }
}

fn add_shifted(digits: u32, word: u32, shift: u32) {
    add_digit(digits + shift / 32u, word << (shift % 32u));
    add_digit(digits + shift / 32u + 1u, (word >> 1u) >> (31u - shift % 32u));
}

// An `f32` is all in `high`.
fn add_exactly(start: u32, high: u32, low: u32, is_wide: bool) {
    let fraction_bits = high_fraction_bits(is_wide);
    let sign_bit = high >> 31u;
    let exponent = (high & 0x7fffffffu) >> fraction_bits;
    let fraction = high & ((1u << fraction_bits) - 1u);
    if exponent == (0x7fffffffu >> fraction_bits) {
        // NaN counts as both infinities.
        atomicOr(&exact[start + EXACT_INFINITIES], select(1u << sign_bit, 3u, (fraction | low) != 0u));
        return;
    }
    let digits = start + EXACT_DIGITS + sign_bit * digit_count(is_wide);
    let shift = max(exponent, 1u) - 1u;
    let leading = fraction | (min(exponent, 1u) << fraction_bits);
    add_shifted(digits, low, shift);
    add_shifted(digits, leading, shift + select(0u, 32u, is_wide));
}

fn commit_exactly(start: u32, place: u32, high: u32, low: u32, is_wide: bool) {
    atomicStore(&exact[start + EXACT_PLACE], place + 1u);
    add_exactly(start, high, low, is_wide);
}
