// What DXIL leaves to the driver, for one invocation at a time. The numbers are the opcodes of
// DXIL's specification.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define OPERATION(result, name, symbol, ...) \
    result name(int opcode, ##__VA_ARGS__) __asm__("dx.op." symbol); \
    result name(int opcode, ##__VA_ARGS__)

static void *const *bindings;
static const uint32_t *group;
static uint32_t cell;

void shader(void);

void invoke(void *const *its_bindings, const uint32_t *its_group, uint32_t its_cell) {
    bindings = its_bindings;
    group = its_group;
    cell = its_cell;
    shader();
}

OPERATION(uint32_t, group_id, "groupId.i32", int axis) { return group[axis]; }
OPERATION(uint32_t, cell_index, "flattenedThreadIdInGroup.i32") { return cell; }
OPERATION(void *, handle, "createHandle", char kind, int range, int binding) {
    return bindings[binding];
}

OPERATION(void, store, "bufferStore.i32", char *buffer, uint32_t offset, int unused, int x, int y,
          int z, int w, char mask) {
    int words[] = {x, y, z, w};
    for (int lane = 0; lane < 4; lane++) {
        if (mask >> lane & 1) ((int *)(buffer + offset))[lane] = words[lane];
    }
}

OPERATION(int, atomic, "atomicBinOp.i32", char *buffer, int kind, uint32_t offset, int unused,
          int unused_too, int value) {
    int *word = (int *)(buffer + offset);
    switch (kind) {
        case 2: return __atomic_fetch_or(word, value, __ATOMIC_RELAXED);
        case 8: return __atomic_exchange_n(word, value, __ATOMIC_RELAXED);
        default: abort();
    }
}

OPERATION(float, unary, "unary.f32", float x) {
    switch (opcode) {
        case 6: return fabsf(x);
        case 7: return fminf(fmaxf(x, 0), 1);
        case 24: return sqrtf(x);
        case 26: return rintf(x);
        case 27: return floorf(x);
        case 28: return ceilf(x);
        case 29: return truncf(x);
        default: abort();
    }
}

OPERATION(float, binary, "binary.f32", float x, float y) {
    return opcode == 35 ? fmaxf(x, y) : fminf(x, y);
}

// A driver need not fuse `mad`. The stand-in for Metal does.
OPERATION(float, multiply_add, "tertiary.f32", float x, float y, float z) {
#pragma STDC FP_CONTRACT OFF
    return x * y + z;
}

#define MIN_MAX(bits) \
    OPERATION(int##bits##_t, min_max##bits, "binary.i" #bits, int##bits##_t x, int##bits##_t y) { \
        int is_less = opcode >= 39 ? (uint##bits##_t)x < (uint##bits##_t)y : x < y; \
        return is_less == (opcode == 38 || opcode == 40) ? x : y; \
    }
MIN_MAX(32)
MIN_MAX(64)

OPERATION(int, count_bits, "unaryBits.i32", uint32_t x) {
    switch (opcode) {
        case 31: return __builtin_popcount(x);
        case 32: return x ? __builtin_ctz(x) : -1;
        case 33: return x ? __builtin_clz(x) : -1;
        default: abort();
    }
}
