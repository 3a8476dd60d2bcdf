//! The same steps, one at a time, by ISPC and CUDA.

use super::heat::{RATE, STEPS};
use crate::contest::{Runner, Variant};
use crate::cuda::{self, OnCuda};
use crate::harness::array::{Array, Memory};
use crate::harness::peers::{IspcKernel, Launch, Pointer};
use crate::harness::timing::Contender;
use crate::harness::{Bench, Kind, Result};
use rayon::prelude::*;
use std::cell::RefCell;

pub fn variants<'a>(
    bench: &'a Bench,
    kind: Kind,
    name: &'a str,
    start: &'a Array<f32>,
    size: [usize; 3],
) -> Vec<Variant<'a>> {
    let launch = Launch {
        size: size.map(|length| length as i32),
        values: [RATE, STEPS as f32, 0.0, 0.0],
        ..Launch::default()
    };
    match kind {
        Kind::Cpu if bench.peers.ispc_programs.is_empty() => Vec::new(),
        Kind::Cpu => {
            let make = move || OnIspc::tuned(bench, name, start, launch);
            vec![Variant::new("step by step", make)]
        }
        Kind::Gpu => {
            let forms = [
                ("a point for each thread", "points"),
                ("columns of four floats", "columns"),
            ];
            cuda::variants(bench, name, &forms, move |kernel| {
                let field = bytemuck::cast_slice(start);
                OnCuda::new(kernel, launch, &[field, field], 0)
            })
        }
    }
}

#[derive(Clone, Copy)]
struct Setting {
    kernel: IspcKernel,
    tasks: i32,
}

struct Fields {
    launch: Launch,
    u: Memory,
    next: Memory,
}

impl Fields {
    fn step(&mut self, Setting { kernel, tasks }: Setting) {
        let launch = self.launch;
        let [_, height, depth] = launch.size;
        let slowest = if depth > 1 { depth } else { height };
        let addresses = [&mut self.u, &mut self.next]
            .map(|field| field.get_mut::<f32>().as_mut_ptr().expose_provenance());
        (0..tasks).into_par_iter().with_max_len(1).for_each(|task| {
            let part = Launch {
                begin: slowest * task / tasks,
                end: slowest * (task + 1) / tasks,
                ..launch
            };
            // SAFETY: both fields have the launch's size, and each task writes its own part.
            unsafe { kernel.call(&part, &addresses.map(|address| address as Pointer)) };
        });
        std::mem::swap(&mut self.u, &mut self.next);
    }
}

struct OnIspc {
    fields: Fields,
    setting: Setting,
}

impl OnIspc {
    /// With the best target, kind of store and number of tasks.
    fn tuned(bench: &Bench, name: &str, start: &[f32], launch: Launch) -> Result<Self> {
        let mut settings = Vec::new();
        for &target in &bench.peers.ispc_programs {
            for name in [name, &format!("{name}_streaming")] {
                let kernel = IspcKernel::new(target, name)?;
                let threads = rayon::current_num_threads() as i32;
                settings.extend([threads, 4 * threads].map(|tasks| Setting { kernel, tasks }));
            }
        }
        let fields = RefCell::new(Fields {
            launch,
            u: Memory::new(size_of_val(start)),
            next: Memory::new(size_of_val(start)),
        });
        let restart = |Fields { u, next, .. }: &mut Fields| {
            u.copy_from(bytemuck::cast_slice(start));
            next.copy_from(bytemuck::cast_slice(start));
        };
        restart(&mut fields.borrow_mut());
        let setting = bench.timer.tune(&settings, |setting| {
            let fields = &fields;
            Contender::infallible(move || fields.borrow_mut().step(setting))
        })?;
        let mut fields = fields.into_inner();
        restart(&mut fields);
        Ok(Self { fields, setting })
    }
}

impl Runner for OnIspc {
    fn run(&mut self) -> Result<()> {
        (0..STEPS).for_each(|_| self.fields.step(self.setting));
        Ok(())
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(self.fields.u.get().to_vec())
    }
}
