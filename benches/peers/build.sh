#!/usr/bin/env bash
# Builds the named peers into benches/peers/build. benches/README.md lists them.
# ISPC, NVCC, PYTHON and CUDA_ARCH choose the compilers and the GPU.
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
strict=(-ftz=true -prec-div=false -prec-sqrt=false)

build_cuda() {
    cuda_library kernels.cu "${strict[@]}" -o build/cuda-strict.so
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

build_ispc_programs() {
    local target
    for target in avx2-i32x8 avx512skx-x16; do
        "${ISPC:-ispc}" programs.ispc -O3 --pic --woff --target="$target" -o build/programs.o
        cc -shared build/programs.o -o "build/programs-$target.so"
    done
    rm build/programs.o
}

build_cuda_programs() {
    cuda_library programs.cu "${strict[@]}" -o build/programs-cuda.so
}

# Taichi and Warp run from their source, so this only notes which Python has them.
build_python() {
    local python
    python=$(command -v "${PYTHON:-python3}")
    "$python" -c 'import taichi, warp' >/dev/null
    printf '#!/usr/bin/env bash\nexec %q -B %q "$@"\n' "$python" "$PWD/mpm/serve.py" >build/mpm
    chmod +x build/mpm
}

build_halide() { "${PYTHON:-python3}" -B halide/build.py build avx512; }
build_halide_avx2() { "${PYTHON:-python3}" -B halide/build.py build avx2; }

for peer in "${@:?name the peers to build, from those in benches/README.md}"; do
    "build_$peer"
done
