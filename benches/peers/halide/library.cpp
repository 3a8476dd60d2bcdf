// Gives the benchmark the compiled schedules. It matches benches/programs/pipelines/halide.rs.

#include <HalideBuffer.h>
#include <HalideRuntimeCuda.h>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <vector>

using Halide::Runtime::Buffer;
using Function = int(halide_buffer_t *, halide_buffer_t *);

struct Image {
    halide_type_t type;
    std::vector<int> size;
};

struct Schedule {
    const char *pipeline;
    bool on_gpu;
    const char *name;
    Function *function;
    Image input, output;
};

#include "schedules.h"

// Halide allocates its temporaries in each run. These are kept for the next, on huge pages, so
// that it pays for no page faults.
namespace pool {
constexpr size_t LINE = 128, KEPT = 128 << 10, HUGE_PAGE = 2 << 20;
static std::mutex mutex;
static std::multimap<size_t, char *> idle;

// A block's size is kept before it. Halide may read a little past its end.
static void *allocate(void *, size_t size) {
    if (size >= KEPT) {
        std::lock_guard lock(mutex);
        if (auto found = idle.find(size); found != idle.end()) return idle.extract(found).mapped();
    }
    size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : LINE;
    void *block;
    if (posix_memalign(&block, alignment, size + 2 * LINE)) return nullptr;
    if (size >= HUGE_PAGE) madvise(block, size, MADV_HUGEPAGE);
    *(size_t *)block = size;
    return (char *)block + LINE;
}

// Small blocks go back to malloc, which keeps them for each thread.
static void release(void *, void *start) {
    char *block = (char *)start - LINE;
    if (*(size_t *)block < KEPT) return free(block);
    std::lock_guard lock(mutex);
    idle.emplace(*(size_t *)block, (char *)start);
}

static void empty() {
    std::lock_guard lock(mutex);
    for (auto [size, start] : idle) free(start - LINE);
    idle.clear();
}
} // namespace pool

static const Schedule *find(const char *pipeline, bool on_gpu, int number) {
    for (const Schedule &schedule : SCHEDULES) {
        bool matches = !strcmp(schedule.pipeline, pipeline) && schedule.on_gpu == on_gpu;
        if (matches && number-- == 0) return &schedule;
    }
    return nullptr;
}

struct Region {
    void *start;
    size_t size;
};

struct Open {
    const Schedule *schedule;
    Buffer<> input, output;
};

extern "C" const char *peer_schedule(const char *pipeline, bool on_gpu, int number) {
    const Schedule *schedule = find(pipeline, on_gpu, number);
    return schedule ? schedule->name : nullptr;
}

extern "C" Open *peer_open(const char *pipeline, bool on_gpu, int number, Region from, Region to,
                           int threads) {
    halide_set_error_handler([](void *, const char *text) { fprintf(stderr, "Halide: %s\n", text); });
    halide_set_custom_malloc(pool::allocate);
    halide_set_custom_free(pool::release);
    halide_reuse_device_allocations(nullptr, true);
    halide_set_num_threads(threads);

    const Schedule *schedule = find(pipeline, on_gpu, number);
    if (!schedule) return nullptr;
    Buffer<> input(schedule->input.type, from.start, schedule->input.size);
    Buffer<> output(schedule->output.type, to.start, schedule->output.size);
    if (input.size_in_bytes() != from.size || output.size_in_bytes() != to.size) return nullptr;
    // The first run uploads the input, and the others find it there.
    input.set_host_dirty();
    return new Open{schedule, std::move(input), std::move(output)};
}

extern "C" bool peer_run(Open *open) { return !open->schedule->function(open->input, open->output); }
extern "C" bool peer_wait(Open *open) { return !open->schedule->on_gpu || !open->output.device_sync(); }
extern "C" bool peer_read(Open *open) { return !open->output.copy_to_host(); }

extern "C" void peer_close(Open *open) {
    delete open;
    pool::empty();
}
