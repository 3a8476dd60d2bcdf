//! The code generators, and which of them this machine can run.

use std::fmt;

/// A code generator for the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Cranelift's own, with 128-bit vectors. It runs on every machine.
    Cranelift,
    /// 256-bit vectors on x86-64.
    Avx2,
    /// 512-bit vectors and mask registers on x86-64.
    Avx512,
}

impl Target {
    /// Every target, narrowest first.
    pub const ALL: [Target; 3] = [Target::Cranelift, Target::Avx2, Target::Avx512];

    /// The targets that this machine can run, narrowest first.
    pub fn available() -> Vec<Target> {
        Self::ALL
            .into_iter()
            .filter(|target| target.is_available())
            .collect()
    }

    /// The widest target that this machine can run.
    pub fn best() -> Target {
        Self::ALL
            .into_iter()
            .rfind(|target| target.is_available())
            .unwrap_or(Target::Cranelift)
    }

    /// What follows `cpu:` in a device's name.
    pub fn name(self) -> &'static str {
        match self {
            Target::Cranelift => "cranelift",
            Target::Avx2 => "avx2",
            Target::Avx512 => "avx512",
        }
    }

    /// How many 32-bit lanes a register has.
    pub(crate) fn lanes(self) -> u32 {
        match self {
            Target::Cranelift => 4,
            Target::Avx2 => 8,
            Target::Avx512 => 16,
        }
    }

    /// How many vector registers there are.
    pub(crate) fn registers(self) -> u32 {
        if self == Target::Avx512 || cfg!(target_arch = "aarch64") {
            32
        } else {
            16
        }
    }

    /// Whether a gather is no quicker than its lanes' loads, as on AMD's processors.
    pub(crate) fn gathers_slowly(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self != Target::Cranelift {
            static IS_AMD: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
                std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Auth"
            });
            return *IS_AMD;
        }
        true
    }

    /// Whether a fused multiply-add is one instruction.
    pub(crate) fn has_fma(self) -> bool {
        cfg!(target_arch = "aarch64") || Target::Avx2.is_available()
    }

    /// Whether this machine has every instruction that the target may use.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        #[cfg(not(target_arch = "x86_64"))]
        macro_rules! has {
            ($($feature:tt)*) => {
                false
            };
        }
        match self {
            Target::Cranelift => true,
            Target::Avx2 => has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt"),
            Target::Avx512 => {
                Target::Avx2.is_available()
                    && has!("avx512f" "avx512cd" "avx512dq" "avx512bw" "avx512vl")
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Target::Cranelift => "Cranelift",
            Target::Avx2 => "AVX2",
            Target::Avx512 => "AVX-512",
        })
    }
}
