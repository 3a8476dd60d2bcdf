// Molecular dynamics, fused by hand into three kernels for each step. The one that finds the forces
// also moves each atom and counts it into its new cell; a scan and a scatter finish the sort.
//
// `width` is the number of atoms, and `height` the cells along a side. `values` are the steps and
// the cube's length.

namespace molecules {

constexpr float CUTOFF = 2.5f, TIME_STEP = 0.005f;
constexpr int SCAN_THREADS = 1024;

// The last lane of a velocity holds the atom's number.
struct Atoms {
    float4 *positions, *velocities;
};

struct Lists {
    // Each atom's cell, and its place among that cell's atoms.
    int2 *places;
    int *counts, *starts;
};

FUNCTION int3 cell_of(const Launch &l, float3 position) {
    float3 scaled = position * (l.height / l.values[1]);
    int last = l.height - 1;
    return {min((int)scaled.x, last), min((int)scaled.y, last), min((int)scaled.z, last)};
}

FUNCTION void enter(const Launch &l, Atoms atoms, Lists lists, float3 position, float4 velocity) {
    int3 cell = cell_of(l, position);
    int i = thread_x(), key = (cell.z * l.height + cell.y) * l.height + cell.x;
    atoms.positions[i] = extend(position, 0), atoms.velocities[i] = velocity;
    lists.places[i] = {key, atomicAdd(lists.counts + key, 1)};
}

KERNEL begin(Launch l, IN(float3) positions, IN(float3) velocities, Atoms atoms, Lists lists) {
    int i = thread_x();
    if (i < l.width) enter(l, atoms, lists, positions[i], extend(velocities[i], __int_as_float(i)));
}

FUNCTION int warp_scan(int value) {
    for (int step = 1; step < 32; step *= 2) {
        int before = __shfl_up_sync(WHOLE_WARP, value, step);
        if (threadIdx.x % 32 >= step) value += before;
    }
    return value;
}

// One block turns the counts into starts, and clears them. Each warp takes a run of them.
KERNEL scan(int length, Lists lists) {
    __shared__ int totals[32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int run = (length + SCAN_THREADS - 1) / SCAN_THREADS * 32, first = warp * run + lane;
    int sum = 0;
    for (int i = first; i < min(first + run, length); i += 32) sum += lists.counts[i];
    sum = warp_scan(sum);
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
    int before = __shfl_sync(WHOLE_WARP, warp_scan(totals[lane]) - totals[lane], warp);
    for (int i = first; i < first + run; i += 32) {
        int count = i < length ? lists.counts[i] : 0, through = before + warp_scan(count);
        if (i < length) lists.starts[i] = through - count, lists.counts[i] = 0;
        before = __shfl_sync(WHOLE_WARP, through, 31);
    }
}

KERNEL scatter(int count, Atoms atoms, Lists lists, Atoms sorted) {
    int i = thread_x();
    if (i >= count) return;
    int to = lists.starts[lists.places[i].x] + lists.places[i].y;
    sorted.positions[to] = atoms.positions[i], sorted.velocities[to] = atoms.velocities[i];
}

// The last step is given `results`, for the velocities in the order of the start.
KERNEL advance(Launch l, IN(float4) positions, IN(float4) velocities, Lists lists, Atoms atoms,
               OUT(float3) results) {
    int i = thread_x(), cells = l.height;
    if (i >= l.width) return;
    float length = l.values[1];
    float3 own = xyz(positions[i]), force = {0, 0, 0};
    int3 home = cell_of(l, own);
    auto turns = [=](int near) { return (near < 0) - (near >= cells); };
    for (int z = home.z - 1; z <= home.z + 1; z++) {
        for (int y = home.y - 1; y <= home.y + 1; y++) {
            int row = ((z + turns(z) * cells) * cells + y + turns(y) * cells) * cells;
            for (int x = home.x - 1; x <= home.x + 1; x++) {
                float3 image = own + make_float3(turns(x), turns(y), turns(z)) * length;
                int cell = row + x + turns(x) * cells, end = __ldg(lists.starts + cell + 1);
                for (int other = __ldg(lists.starts + cell); other < end; other++) {
                    float3 apart = image - xyz(positions[other]);
                    float square = apart.x * apart.x + apart.y * apart.y + apart.z * apart.z;
                    if (square < CUTOFF * CUTOFF && other != i) {
                        float inverse = 1 / square, sixth = inverse * inverse * inverse;
                        force = force + apart * (48 * inverse * sixth * (sixth - 0.5f));
                    }
                }
            }
        }
    }
    float4 velocity = extend(xyz(velocities[i]) + force * TIME_STEP, velocities[i].w);
    float3 moved = own + xyz(velocity) * TIME_STEP;
    auto wrap = [=](float at) { return at - length * floorf(at / length); };
    enter(l, atoms, lists, {wrap(moved.x), wrap(moved.y), wrap(moved.z)}, velocity);
    if (results) results[__float_as_int(velocity.w)] = xyz(velocity);
}

PROGRAM(md_cells) {
    int n = l.width, starts = l.height * l.height * l.height + 1, steps = l.values[0];
    float4 *work = (float4 *)buffers[3];
    Atoms atoms = {work, work + n}, sorted = {work + 2 * n, work + 3 * n};
    int2 *places = (int2 *)(work + 4 * n);
    Lists lists = {places, (int *)(places + n), (int *)(places + n) + starts};
    unsigned blocks = cover(n, l.block);

    check(cudaMemsetAsync(lists.counts, 0, starts * sizeof(int)));
    begin<<<blocks, l.block>>>(l, (float3 *)buffers[0], (float3 *)buffers[1], atoms, lists);
    for (int step = 1; step <= steps; step++) {
        scan<<<1, SCAN_THREADS>>>(starts, lists);
        scatter<<<blocks, l.block>>>(n, atoms, lists, sorted);
        advance<<<blocks, l.block>>>(l, sorted.positions, sorted.velocities, lists, atoms,
                                     step == steps ? (float3 *)buffers[2] : nullptr);
    }
}

} // namespace molecules
