//! The peer of `ambidex::ops::matmul` on the CPU.

/// The product of two row-major square matrices, on all threads.
///
/// # Safety
/// Each pointer is to `n * n` floats, and `c` overlaps neither of the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn peer_matmul(n: usize, a: *const f32, b: *const f32, c: *mut f32) {
    let row = n as isize;
    let threads = gemm::Parallelism::Rayon(0);
    // SAFETY: the strides describe the caller's matrices.
    unsafe {
        gemm::gemm(
            n, n, n, c, 1, row, false, a, 1, row, b, 1, row, 0.0, 1.0, false, false, false, threads,
        )
    }
}
