// Sets byte `start + n` of `destination` to byte `origin + (phase + n) % period` of `source`, for
// each `n` below `count`. An invocation owns one word of the destination.

@group(0) @binding(0) var<storage, read_write> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> destination: array<u32>;

struct Params {
    origin: u32,
    phase: u32,
    period: u32,
    start: u32,
    count: u32,
    unused_a: u32,
    unused_b: u32,
    unused_c: u32,
}

fn source_byte(n: u32) -> u32 {
    return params.origin + (params.phase + n) % params.period;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let word = params.start / 4u + id.x;
    // Before `start`, this wraps to a number that is not below `count`.
    let first = word * 4u - params.start;
    let is_whole_word = first < params.count && params.count - first >= 4u;
    if is_whole_word && source_byte(first) % 4u == 0u && params.period % 4u == 0u {
        if source_byte(first) + 4u <= params.origin + params.period {
            destination[word] = source[source_byte(first) / 4u];
            return;
        }
    }
    var mask = 0u;
    var bits = 0u;
    for (var byte = 0u; byte < 4u; byte++) {
        if first + byte < params.count {
            let at = source_byte(first + byte);
            mask |= 0xffu << (8u * byte);
            bits |= ((source[at / 4u] >> (at % 4u * 8u)) & 0xffu) << (8u * byte);
        }
    }
    if mask != 0u {
        destination[word] = (destination[word] & ~mask) | bits;
    }
}
