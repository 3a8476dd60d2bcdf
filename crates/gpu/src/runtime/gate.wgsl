// Runs before a dispatch that takes the results of launches that may have failed. If one did, the
// dispatch gets no workgroups, and its own launch counts as failed.

@group(0) @binding(0) var<storage, read_write> status: array<u32>;
@group(0) @binding(1) var<storage, read_write> groups: array<u32, 3>;

// `own` and `after` are where launches have their slots in `status`.
struct Params {
    after: vec4<u32>,
    groups: vec3<u32>,
    own: u32,
}

@compute @workgroup_size(1)
fn main() {
    let after = params.after;
    let earlier = status[after.x] | status[after.y] | status[after.z] | status[after.w];
    let failed = status[params.own] | earlier;
    status[params.own] = failed;
    groups[0] = select(params.groups.x, 0u, failed != 0u);
    groups[1] = params.groups.y;
    groups[2] = params.groups.z;
}
