// Sets word `start + n` of `destination` to word `n % period` of the pattern, for each `n` below
// `count`. An invocation sets `WORDS_EACH` of them, a workgroup apart.

@group(0) @binding(0) var<storage, read_write> destination: array<u32>;

struct Params {
    start: u32,
    count: u32,
    period: u32,
    unused: u32,
    first: u32,
    second: u32,
    third: u32,
    fourth: u32,
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) cell: u32) {
    for (var turn = 0u; turn < WORDS_EACH; turn++) {
        let n = (group.x * WORDS_EACH + turn) * WORKGROUP + cell;
        let phase = n % params.period;
        let early = select(params.first, params.second, phase == 1u);
        let late = select(params.third, params.fourth, phase == 3u);
        if n < params.count {
            destination[params.start + n] = select(early, late, phase >= 2u);
        }
    }
}
