// Runs after a loaded shader, and fails its launch if the shader raised its flag.

@group(0) @binding(0) var<storage, read_write> status: array<u32>;
@group(0) @binding(1) var<storage, read_write> flag: u32;

struct Params {
    slot: u32,
    slot_words: u32,
}

@compute @workgroup_size(1)
fn main() {
    status[params.slot * params.slot_words] |= flag;
    flag = 0u;
}
