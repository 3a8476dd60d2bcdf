//! What an adapter can do, as far as code generation cares.

use crate::forms::{DeepBranches, Form, Forms};
use ambidex_core::{
    Target,
    ir::{Function, Op, Stmt},
};
use wgpu::Features;

/// How deep branches may nest on a driver that has not earned `DeepBranches`. llvmpipe ignores the
/// conditions of those that are 80 deep, and wgpu and the driver add a few levels.
pub(crate) const SAFE_DEPTH: usize = 76;

#[derive(Clone, Debug)]
pub struct Profile {
    pub features: Features,
    pub limits: wgpu::Limits,
    /// The size of a subgroup, if it is the same in every pipeline.
    pub subgroup_size: Option<u32>,
    /// Emulated on the CPU, so latency needs no hiding.
    pub software: bool,
    /// Mesa's llvmpipe. Among other things, it leaves its loops, without a word, after 65,535 turns
    /// in all.
    pub llvmpipe: bool,
    /// The faster forms that code may use. Until the self-test has run, those that it is to try.
    pub(crate) forms: Forms,
    /// Until the self-test has run, whether it is to be tried.
    pub(crate) deep_branches: DeepBranches,
    /// Whether the driver and wgpu test each access too, which keeps a fault of the driver's within
    /// the bindings.
    pub robust: bool,
    /// SPIR-V has a strong compare-exchange, stores one lane of a vector without touching the rest,
    /// and takes our word that all invocations reach a barrier.
    pub spirv: bool,
    /// A launch of up to this many points leaves the adapter partly idle, even with an invocation
    /// for each.
    pub small_launch: usize,
}

impl Profile {
    /// An unknown adapter with these features and WebGPU's default limits.
    pub fn portable(features: Features) -> Self {
        let max_immediate_size = if features.contains(Features::IMMEDIATES) {
            128
        } else {
            0
        };
        let limits = wgpu::Limits {
            max_immediate_size,
            ..Default::default()
        };
        Self {
            features,
            limits,
            subgroup_size: None,
            software: false,
            llvmpipe: false,
            forms: Forms::default(),
            deep_branches: DeepBranches::known(false),
            robust: false,
            spirv: false,
            small_launch: 0,
        }
    }

    /// The same adapter, had it earned every form that its features allow.
    pub fn with_every_form(self) -> Self {
        let profile = Self {
            spirv: true,
            ..self
        };
        Self {
            forms: profile.forms_to_try(),
            deep_branches: DeepBranches::known(true),
            ..profile
        }
    }

    pub(crate) fn of(device: &wgpu::Device) -> Self {
        let info = device.adapter_info();
        let software = info.device_type == wgpu::DeviceType::Cpu;
        let mut profile = Self {
            features: device.features(),
            limits: device.limits(),
            subgroup_size: (info.subgroup_min_size == info.subgroup_max_size)
                .then_some(info.subgroup_min_size),
            software,
            llvmpipe: info.name.contains("llvmpipe"),
            forms: Forms::default(),
            deep_branches: DeepBranches::known(false),
            robust: is_set("AMBIDEX_ROBUST_ACCESS"),
            spirv: info.backend == wgpu::Backend::Vulkan,
            small_launch: if software { 16 } else { 1 << 15 },
        };
        if !is_set("AMBIDEX_SAFE_FORMS") {
            profile.forms = profile.forms_to_try();
            profile.deep_branches = DeepBranches::known(!profile.llvmpipe);
        }
        profile
    }

    fn forms_to_try(&self) -> Forms {
        let may_earn = |&form: &Form| match form {
            Form::Subgroups => self.has(Features::SUBGROUP),
            Form::Integers | Form::UnsignedCasts => true,
            // wgpu compiles HLSL and MSL with fast maths, where one shader tells nothing of the
            // next.
            _ if !self.spirv => false,
            // A software adapter would take too long to compile their probes.
            Form::Precise | Form::WideCasts | Form::RoundingF64 if self.software => false,
            Form::WideCasts => self.has(Features::SHADER_INT64),
            Form::RoundingF64 => self.has_f64(),
            Form::Arithmetic | Form::Comparisons | Form::MinMax | Form::Precise => true,
        };
        Form::ALL.into_iter().filter(may_earn).collect()
    }

    pub(crate) fn earned(&self, form: Form) -> bool {
        self.forms.contains(form)
    }

    pub(crate) fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// The bits of an `f64` are only within reach through a 64-bit integer.
    pub(crate) fn has_f64(&self) -> bool {
        self.has(Features::SHADER_F64 | Features::SHADER_INT64)
    }

    pub(crate) fn has_atomic64(&self) -> bool {
        self.has(Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS)
    }

    /// The most invocations in a workgroup of one axis.
    pub(crate) fn invocations(&self) -> u32 {
        self.limits
            .max_compute_invocations_per_workgroup
            .min(self.limits.max_compute_workgroup_size_x)
    }

    pub(crate) fn immediate_bytes(&self) -> u32 {
        if self.has(Features::IMMEDIATES) {
            self.limits.max_immediate_size
        } else {
            0
        }
    }

    /// The most bytes in one storage binding. Shaders address them with 31 bits.
    pub(crate) fn binding_bytes(&self) -> usize {
        self.limits
            .max_storage_buffer_binding_size
            .min(i32::MAX as u64) as usize
            & !3
    }

    /// What a binding's offset is a multiple of.
    pub(crate) fn binding_alignment(&self) -> usize {
        self.limits.min_storage_buffer_offset_alignment.max(16) as usize
    }

    /// The primitives that the passes may leave in `kernel`.
    pub fn target(&self, kernel: &Function) -> Target {
        let int64 = self.has(Features::SHADER_INT64);
        // Not every adapter with subgroups and 64-bit numbers has the two together.
        let wide_collective = kernel.any(|stmt| {
            matches!(*stmt, Stmt::Let(value)
                if matches!(kernel.op(value), Op::Collective(..)) && kernel.ty(value).bits() == 64)
        });
        Target {
            int64,
            atomic64: self.has_atomic64(),
            mul_high: [int64, false],
            leading_zeros: [true, false],
            trailing_zeros: [true, false],
            count_ones: [true, false],
            // See `wgsl/routines.rs`.
            division: [true, false],
            float_min_max: self.earned(Form::MinMax),
            unsigned_floats: self.earned(Form::UnsignedCasts),
            int64_floats: self.earned(Form::WideCasts),
            batches_turns: !self.software,
            collectives: self.earned(Form::Subgroups) && !wide_collective,
            endless_loops: false,
            ..Target::FULL
        }
    }
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}
