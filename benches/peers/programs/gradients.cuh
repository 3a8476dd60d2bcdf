// Conjugate gradients, fused by hand into three kernels for each step, or into two. `values` are the
// most steps, the steps between tests, and the square of a residual that is small enough.

namespace gradients {

// About as many as a large GPU holds at once, which leaves few atomics to a sum.
constexpr unsigned MOST_THREADS = 132 * 2048;

#define EACH_ELEMENT(n) for (int i = thread_x(); i < n * n * n; i += gridDim.x * blockDim.x)

FUNCTION void add_to(double *total, double value) {
    __shared__ double warps[32];
    for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(WHOLE_WARP, value, step);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int warp = 1; warp < blockDim.x / 32; warp++) value += warps[warp];
    atomicAdd(total, value);
}

template <typename Vector> FUNCTION double product(int n, int i, Vector p) {
    auto along = [&](int at, int stride) {
        return (at > 0 ? p(i - stride) : 0.0) + (at < n - 1 ? p(i + stride) : 0.0);
    };
    return 6.0 * p(i) - along(i % n, 1) - along(i / n % n, n) - along(i / n / n, n * n);
}

KERNEL begin(int n, IN(double) b, OUT(double) x, OUT(double) r, OUT(double) p, double *rr) {
    double sum = 0;
    EACH_ELEMENT(n) {
        x[i] = 0, r[i] = p[i] = b[i];
        sum += b[i] * b[i];
    }
    add_to(rr, sum);
}

KERNEL multiply(int n, IN(double) p, OUT(double) ap, double *p_ap) {
    double sum = 0;
    EACH_ELEMENT(n) {
        ap[i] = product(n, i, [&](int j) { return p[j]; });
        sum += p[i] * ap[i];
    }
    add_to(p_ap, sum);
}

// `rr` has an element for each step, and points at this one's.
KERNEL advance(int n, IN(double) p, IN(double) ap, OUT(double) x, OUT(double) r, double *rr,
               IN(double) p_ap) {
    double alpha = rr[0] / *p_ap, sum = 0;
    EACH_ELEMENT(n) {
        x[i] += alpha * p[i];
        r[i] -= alpha * ap[i];
        sum += r[i] * r[i];
    }
    add_to(rr + 1, sum);
}

KERNEL turn(int n, IN(double) r, OUT(double) p, IN(double) rr) {
    double beta = rr[0] / rr[-1];
    EACH_ELEMENT(n) p[i] = r[i] + beta * p[i];
}

// Each thread works out the new direction at its neighbours too.
KERNEL turn_and_multiply(int n, IN(double) r, IN(double) old_p, OUT(double) p, OUT(double) ap,
                         IN(double) rr, double *p_ap) {
    double beta = rr[0] / rr[-1], sum = 0;
    auto turned = [&](int j) { return r[j] + beta * old_p[j]; };
    EACH_ELEMENT(n) {
        p[i] = turned(i);
        ap[i] = product(n, i, turned);
        sum += p[i] * ap[i];
    }
    add_to(p_ap, sum);
}

static void run(const Launch &l, void **buffers, bool in_two) {
    auto buffer = [&](int number) { return (double *)buffers[number]; };
    double *b = buffer(0), *x = buffer(1), *r = buffer(2), *p = buffer(3), *old_p = buffer(4);
    int n = l.width, steps = l.values[0], steps_per_test = l.values[1];
    double *ap = buffer(5), *rr = buffer(6), *p_ap = rr + steps + 1;
    unsigned blocks = std::min(cover(n * n * n, l.block), MOST_THREADS / l.block);

    check(cudaMemsetAsync(rr, 0, 2 * (steps + 1) * sizeof(double)));
    begin<<<blocks, l.block>>>(n, b, x, r, p, rr);
    for (int step = 0; step < steps; step++, rr++, p_ap++) {
        if (step > 0 && in_two) {
            std::swap(p, old_p);
            turn_and_multiply<<<blocks, l.block>>>(n, r, old_p, p, ap, rr, p_ap);
        } else {
            if (step > 0) turn<<<blocks, l.block>>>(n, r, p, rr);
            multiply<<<blocks, l.block>>>(n, p, ap, p_ap);
        }
        advance<<<blocks, l.block>>>(n, p, ap, x, r, rr, p_ap);
        if ((step + 1) % steps_per_test == 0) {
            double residual;
            peer_read(rr + 1, &residual, sizeof residual);
            if (residual < l.values[2]) break;
        }
    }
}

PROGRAM(cg_three) { run(l, buffers, false); }
PROGRAM(cg_two) { run(l, buffers, true); }

} // namespace gradients
