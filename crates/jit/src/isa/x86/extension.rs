//! What AVX2 and AVX-512 can do, and what is quickest on each maker's processors.

use crate::{
    Caps, Tuning,
    profile::{GatheredWindows, OutOfRange},
};

/// The vector instructions that code is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    Avx2,
    Avx512,
}

const AVX2: Caps = Caps {
    lanes: 8,
    min_masked_bytes: Some(4),
    gathers: true,
    cache_hints: true,
    narrowing_saturates: true,
    fma: true,
    float_choices: true,
    reciprocal_estimates: true,
    lane_shifts: true,
    part_arithmetic: true,
    short_products: true,
    high_products: true,
    half_products: true,
    halves: true,
    f64_to_i32: true,
    out_of_range: OutOfRange::LeastInteger,
    ..Caps::BASELINE
};

const AVX512: Caps = Caps {
    lanes: 16,
    registers: 32,
    mask_registers: true,
    min_masked_bytes: Some(1),
    scatters: true,
    narrowing_saturates: false,
    all_comparisons: true,
    rotations: true,
    leading_zeros: true,
    wide_products: true,
    wide_min_max: true,
    wide_signed_shifts: true,
    all_conversions: true,
    ..AVX2
};

impl Extension {
    pub fn all_caps(self) -> &'static Caps {
        match self {
            Extension::Avx2 => &AVX2,
            Extension::Avx512 => &AVX512,
        }
    }

    /// How many 32-bit lanes a register has.
    pub fn lanes(self) -> u32 {
        self.all_caps().lanes
    }

    /// How many vector registers there are.
    pub fn registers(self) -> u32 {
        self.all_caps().registers
    }

    pub fn tuning_for(self, gathers_slowly: bool) -> Tuning {
        let mut tuning = Tuning {
            slanted_strip_gangs: Some(16),
            slanted_prefetch_rows: Some(16),
            ..Tuning::BASELINE
        };
        if self == Extension::Avx512 {
            // One instruction picks any lanes from two registers, so shuffles reach further.
            tuning.max_shuffled_stride = 16;
            tuning.min_window_stride = 5;
            tuning.gathers_strides = true;
            tuning.quick_masked_stores = true;
            tuning.streams_bytes = true;
        }
        if !gathers_slowly {
            tuning.max_work_per_gather = None;
            tuning.gathered_windows = match self {
                Extension::Avx2 => GatheredWindows::Never,
                Extension::Avx512 => GatheredWindows::ByPairs,
            };
        }
        tuning
    }

    #[cfg(target_arch = "x86_64")]
    pub fn is_detected(self) -> bool {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt")
            && (self == Extension::Avx2
                || has!("avx512f" "avx512cd" "avx512dq" "avx512bw" "avx512vl"))
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn is_detected(self) -> bool {
        false
    }
}

/// Whether a gather is no quicker here than its lanes' loads, as on AMD's processors.
pub fn gathers_slowly() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        // Under a hypervisor, `cpuid` takes tens of microseconds.
        static IS_AMD: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Auth"
        });
        *IS_AMD
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}
