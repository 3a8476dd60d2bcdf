// Workgroup `n` clears accumulator `n`, or else adds it to its number. Where several accumulators are
// for one number, the workgroup of the first takes them all. `addition.wgsl` comes before this.

@group(0) @binding(0) var<storage, read_write> accumulators: array<u32>;
@group(0) @binding(1) var<storage, read_write> numbers: array<u32>;

struct Params {
    first_word: u32,
    count: u32,
    // The word of `numbers` at which the view starts.
    start: u32,
    is_wide: u32,
    clears: u32,
    unused_a: u32,
    unused_b: u32,
    unused_c: u32,
}

// One accumulator, of either width.
var<workgroup> exact: array<atomic<u32>, 138>;
// The size of its value. The last digits stay zero.
var<workgroup> magnitude: array<u32, 72>;

fn digit(is_negative: bool, at: u32, is_wide: bool) -> u32 {
    return atomicLoad(&exact[EXACT_DIGITS + select(0u, digit_count(is_wide), is_negative) + at]);
}

fn word_from(bit: u32) -> u32 {
    let low = magnitude[bit / 32u] >> (bit % 32u);
    return low | ((magnitude[bit / 32u + 1u] << 1u) << (31u - bit % 32u));
}

// The high and low words of the nearest float.
fn rounded(is_wide: bool) -> vec2<u32> {
    let fraction_bits = high_fraction_bits(is_wide);
    let top_exponent = 0x7fffffffu >> fraction_bits;
    let infinity = top_exponent << fraction_bits;
    let infinities = atomicLoad(&exact[EXACT_INFINITIES]);
    if infinities == 3u { return vec2(infinity | (1u << (fraction_bits - 1u)), 0u); }
    if infinities != 0u { return vec2(infinity | ((infinities >> 1u) << 31u), 0u); }

    var is_negative = false;
    for (var at = 0u; at < digit_count(is_wide); at++) {
        let positive = digit(false, at, is_wide);
        let negative = digit(true, at, is_wide);
        is_negative = select(is_negative, negative > positive, negative != positive);
    }
    var borrow = 0u;
    var bit_count = 0u;
    var lowest_bit = 0xffffffffu;
    for (var at = 0u; at < digit_count(is_wide); at++) {
        let larger = digit(is_negative, at, is_wide);
        let smaller = digit(!is_negative, at, is_wide);
        let difference = larger - smaller - borrow;
        borrow = select(u32(larger < smaller), borrow, larger == smaller);
        magnitude[at] = difference;
        if difference != 0u {
            bit_count = 32u * at + firstLeadingBit(difference) + 1u;
            lowest_bit = min(lowest_bit, 32u * at + firstTrailingBit(difference));
        }
    }

    let sign_bit = select(0u, 0x80000000u, is_negative);
    let kept_bits = select(24u, 53u, is_wide);
    let shift = max(bit_count, kept_bits) - kept_bits;
    if shift + 1u >= top_exponent { return vec2(sign_bit | infinity, 0u); }
    let low = word_from(shift);
    // To the nearest, and at a tie to the even.
    var up = 0u;
    if shift > 0u { up = word_from(shift - 1u) & (low | u32(lowest_bit < shift - 1u)) & 1u; }
    // The leading bit, and a carry from rounding, each add one to the exponent.
    let high = sign_bit | (shift << fraction_bits);
    if !is_wide { return vec2(high + low + up, 0u); }
    return vec2(high + word_from(shift + 32u) + u32(low + up < low), low + up);
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) cell: u32) {
    let is_wide = params.is_wide != 0u;
    let words = accumulator_words(is_wide);
    let own = params.first_word + group.x * words;
    if params.clears != 0u {
        for (var i = cell; i < words; i += WORKGROUP) { accumulators[own + i] = 0u; }
        return;
    }

    for (var i = cell; i < words; i += WORKGROUP) { atomicStore(&exact[i], 0u); }
    for (var i = cell; i < 72u; i += WORKGROUP) { magnitude[i] = 0u; }
    workgroupBarrier();
    let place = accumulators[own + EXACT_PLACE];
    var first = group.x;
    for (var sum = 0u; sum < params.count; sum++) {
        let other = params.first_word + sum * words;
        if accumulators[other + EXACT_PLACE] != place { continue; }
        first = min(first, sum);
        if cell == 0u { atomicOr(&exact[EXACT_INFINITIES], accumulators[other + EXACT_INFINITIES]); }
        for (var i = EXACT_DIGITS + cell; i < words; i += WORKGROUP) {
            add_digit(i, accumulators[other + i]);
        }
    }
    workgroupBarrier();

    if cell != 0u || place == 0u || first != group.x { return; }
    if is_wide {
        let at = params.start + 2u * (place - 1u);
        add_exactly(0u, numbers[at + 1u], numbers[at], true);
        let total = rounded(true);
        numbers[at] = total.y;
        numbers[at + 1u] = total.x;
    } else {
        let at = params.start + place - 1u;
        add_exactly(0u, numbers[at], 0u, false);
        numbers[at] = rounded(false).x;
    }
}
