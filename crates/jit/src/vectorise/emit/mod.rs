//! Makes the vector IR that the plan describes.
//!
//! Each part has its own state, and uses only those above it in this table.
//!
//! | Part | Its state | Its job |
//! | --- | --- | --- |
//! | `storage` | the layout of scratch memory | finds parameters, and room for arrays |
//! | `counting`, `combine` | none | counted loops and coordinates; sums across lanes |
//! | `gang` | which lanes are on | masks, rare paths, retreats, and work lane by lane |
//! | `elements` | none | addresses, gathers and scatters |
//! | `values` | what has been made | each value of the kernel, as a scalar or a vector |
//! | `memory` | stores that wait, loaded windows | loads, stores, atomics and tallies |
//! | `walk` | none | goes through the statements, for one gang |
//! | `sweep`, `tiles`, `collectives` | the [`KernelEmitter`] | the loops around the gangs |

mod collectives;
mod combine;
mod counting;
mod elements;
mod gang;
mod memory;
mod storage;
mod sweep;
mod tiles;
mod values;
mod walk;

use super::{Accesses, Analysis, SweepPlan, Vectorised};
use crate::{
    Caps, Tuning,
    frame::scratch,
    vir::{Builder, Join, Value},
};
use ambidex_core::{Result, error};
use gang::{Gang, Position};
use storage::Storage;
use walk::{Exits, Resumption};

pub fn emit(
    kernel: &Analysis<'_>,
    plan: &SweepPlan,
    accesses: &[Accesses<'_>],
    caps: &Caps,
    tuning: &Tuning,
) -> Result<Vectorised> {
    let (b, [scratch, params, start, end]) = Builder::new(*caps, plan.wide_masks);
    let exits = Exits::new(kernel.f);
    let storage = Storage::new(
        scratch,
        params,
        exits.slots().max(gang::lanes::OPERAND_SLOTS),
    );
    let mut emitter = KernelEmitter {
        b,
        storage,
        exits,
        kernel,
        plan,
        accesses,
        tuning,
        end,
    };
    memory::tallies::start_sums(&mut emitter.b, &mut emitter.storage, kernel);
    if kernel.f.cooperative {
        tiles::run_tiles(&mut emitter, start);
    } else {
        sweep::run_points(&mut emitter, start);
    }

    if emitter.b.is_reachable() {
        memory::tallies::finish_sums(&mut emitter.b, &mut emitter.storage, kernel);
    }

    let KernelEmitter {
        mut b,
        storage,
        exits,
        ..
    } = emitter;
    let scratch_bytes = storage.bytes();
    if scratch_bytes > scratch::MAX_BYTES {
        return Err(error!(
            Unsupported,
            "kernel `{}` needs {scratch_bytes} bytes of local and tile memory for each thread; \
             the CPU's limit is {}",
            kernel.f.name,
            scratch::MAX_BYTES
        ));
    }
    // A kernel that always faults never gets here.
    if b.is_reachable() {
        b.ret(0);
    }
    Ok(Vectorised {
        program: b.finish(),
        plan: *plan,
        scratch_bytes,
        tallies: kernel.tallies.clone(),
        faults: exits.faults,
        print_values: exits.print_values,
    })
}

/// What lasts from one gang to the next.
struct KernelEmitter<'a> {
    b: Builder,
    storage: Storage,
    exits: Exits,
    kernel: &'a Analysis<'a>,
    plan: &'a SweepPlan,
    /// For each width of gang.
    accesses: &'a [Accesses<'a>],
    tuning: &'a Tuning,
    /// The item that the call stops before.
    end: Value,
}

/// The lanes that a gang starts with.
enum Start<'a> {
    /// All of this many.
    Full(u32),
    /// All of this many, but it may give up, and jump here with its position in the row.
    Hopeful(u32, &'a mut Join),
    /// Those of a mask, in one register.
    Masked(Value),
}

impl KernelEmitter<'_> {
    fn param(&mut self, word: usize) -> Value {
        self.storage.param(&mut self.b, word)
    }

    /// Emits the kernel once, from its start or from a barrier.
    fn run_gang(&mut self, position: Position, start: Start<'_>, from: &Resumption<'_>) {
        let (mask, retreat) = match start {
            Start::Full(lanes) => (self.b.uniform_mask(true, lanes), None),
            Start::Hopeful(lanes, join) => (self.b.uniform_mask(true, lanes), Some(join)),
            Start::Masked(mask) => (mask, None),
        };
        let lanes = self.b.ty(mask).lanes;
        let accesses = self.accesses.iter().find(|it| it.lanes == lanes);
        let context = gang::GangContext {
            kernel: self.kernel,
            plan: self.plan,
            accesses: accesses.expect("the plan has gangs of this width"),
            tuning: self.tuning,
            position,
            end: self.end,
        };
        let gang = Gang::new(&mut self.b, &mut self.storage, context, mask, retreat);
        walk::run(gang, &mut self.exits, from);
    }
}

impl AsMut<Builder> for KernelEmitter<'_> {
    fn as_mut(&mut self) -> &mut Builder {
        &mut self.b
    }
}
