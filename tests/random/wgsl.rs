//! The GPU's code generator, which needs no adapter.

#![cfg(feature = "gpu")]

use crate::{Program, launch::random_domain, program::COUNTERS, seeds};
use ambidex::{__private::expand_math, wgpu::Features};
use ambidex_core::{ErrorKind, Variants, analysis::BufferSet, backend::Dialect, with_large_stack};
use ambidex_gpu::{Flavour, Profile, Wgsl};

#[test]
fn naga_accepts_the_wgsl() {
    for seed in seeds(32, |_| true) {
        let program = Program::generate(seed);
        let domain = random_domain(program.style, 70, &mut fastrand::Rng::with_seed(seed));
        let bit = |at: u32| seed >> at & 1 == 1;
        let flavour = Flavour {
            copied: BufferSet(u32::from(bit(1) && !program.style.cooperative) << COUNTERS),
            offsets: bit(0),
            ragged: bit(1),
            aliased: bit(2) && bit(3),
            in_index_order: bit(4),
            odd_rows: bit(3),
        };
        for features in [Features::all(), Features::empty()] {
            let mut profile = Profile::portable(features);
            if seed % 3 != 0 {
                profile = profile.with_every_form();
            }
            profile.limits.max_storage_buffers_per_shader_stage = 32;
            profile.limits.max_compute_invocations_per_workgroup = 1024;
            profile.limits.max_compute_workgroup_size_x = 1024;
            let validate = || {
                let dialect = Dialect {
                    approximations: true,
                    precise: bit(5),
                    halves: false,
                };
                let function = expand_math(program.function.clone(), dialect)?;
                let target = profile.target(&function);
                let variants = Variants::<()>::new(function, target)?;
                Wgsl::generate(
                    &variants.general(domain.rank, domain.tile)?,
                    flavour,
                    &profile,
                )?
                .validate()
            };
            match with_large_stack(validate).unwrap() {
                Err(error) if error.kind() == ErrorKind::Unsupported && features.is_empty() => {
                    assert!(
                        program.style.doubles || program.style.wide_atomics,
                        "seed {seed}: {error}"
                    );
                }
                result => assert_eq!(result, Ok(()), "seed {seed}"),
            }
        }
    }
}
