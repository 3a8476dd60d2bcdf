#!/usr/bin/env bash
# Builds the named peers (ispc, cuda, libraries, cubecl, gemm) into benches/peers/build.
# ISPC, NVCC and CUDA_ARCH choose the compilers and the GPU.
set -euo pipefail
cd "$(dirname "$0")"
mkdir -p build

build_ispc() {
    local target start kernels compile=("${ISPC:-ispc}" kernels.ispc -O3 --pic --woff -o build/ispc.o)
    : >build/ispc.txt
    for target in avx2-{i64x4,i32x8,i32x16,i16x16,i8x32} avx512skx-x{8,16,32,64}; do
        "${compile[@]}" --target="$target" --opt=fast-math --math-lib=fast -DFAST
        cc -shared build/ispc.o -o "build/ispc-$target-fast.so"
        start=$(date +%s%N)
        "${compile[@]}" --target="$target"
        kernels=$(nm build/ispc.o | grep -v ___ | grep -c ' T peer_')
        echo "$target $((($(date +%s%N) - start) / 1000 / kernels))" >>build/ispc.txt
        cc -shared build/ispc.o -o "build/ispc-$target-default.so"
    done
    rm build/ispc.o
}

cuda_library() {
    "${NVCC:-nvcc}" -O3 -std=c++17 -arch="${CUDA_ARCH:-native}" -shared -Xcompiler -fPIC "$@"
}

# The strict peer has the freedoms that a Vulkan driver has: it fuses, flushes denormals, and does not
# round quotients and square roots exactly.
build_cuda() {
    cuda_library kernels.cu -ftz=true -prec-div=false -prec-sqrt=false -o build/cuda-strict.so
    cuda_library kernels.cu --use_fast_math -o build/cuda-fast.so
}

build_libraries() {
    cuda_library libraries.cu -lcublas -o build/cuda-libraries.so
}

rust_library() {
    cargo build --release --manifest-path "$1/Cargo.toml"
    cp "${CARGO_TARGET_DIR:-$1/target}/release/lib$1_peer.so" "build/$1.so"
}

build_cubecl() { rust_library cubecl; }
build_gemm() { rust_library gemm; }

for peer in "${@:?name the peers to build: ispc, cuda, libraries, cubecl, gemm}"; do
    "build_$peer"
done
