//! What Cranelift's code calls where the processor lacks an instruction.

use cranelift_codegen::ir::LibCall;

pub fn all() -> impl Iterator<Item = (LibCall, *const u8)> {
    let routines = maths().into_iter();
    #[cfg(target_arch = "x86_64")]
    let routines = routines.chain([(LibCall::X86Pshufb, shuffle_bytes as *const u8)]);
    routines
}

/// For processors without FMA or SSE4.1.
fn maths() -> [(LibCall, *const u8); 10] {
    macro_rules! routines {
        ($($call:ident: $ty:ident::$method:ident($($arg:ident),*),)*) => {[$({
            extern "C" fn routine($($arg: $ty),*) -> $ty {
                $ty::$method($($arg),*)
            }
            (LibCall::$call, routine as *const u8)
        }),*]};
    }
    routines! {
        FmaF32: f32::mul_add(a, b, c),
        FmaF64: f64::mul_add(a, b, c),
        FloorF32: f32::floor(a),
        FloorF64: f64::floor(a),
        CeilF32: f32::ceil(a),
        CeilF64: f64::ceil(a),
        TruncF32: f32::trunc(a),
        TruncF64: f64::trunc(a),
        NearestF32: f32::round_ties_even(a),
        NearestF64: f64::round_ties_even(a),
    }
}

/// For processors without SSSE3.
#[cfg(target_arch = "x86_64")]
#[expect(
    improper_ctypes_definitions,
    reason = "Cranelift passes vectors as the platform's C does"
)]
extern "C" fn shuffle_bytes(
    bytes: std::arch::x86_64::__m128i,
    picks: std::arch::x86_64::__m128i,
) -> std::arch::x86_64::__m128i {
    let [bytes, picks]: [[u8; 16]; 2] = bytemuck::cast([bytes, picks]);
    bytemuck::cast(picks.map(|pick| {
        if pick < 0x80 {
            bytes[usize::from(pick % 16)]
        } else {
            0
        }
    }))
}
