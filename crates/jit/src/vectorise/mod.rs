//! Turns what one point does into what a vector of points does. `DESIGN.md` gives the outline.

mod affine;
mod atomics;
mod casts;
mod collectives;
mod control;
mod cost;
mod flow;
mod indices;
mod induction;
mod lanes;
mod layout;
mod liveness;
mod locals;
mod memory;
mod plan;
mod prefetch;
mod presets;
mod repeats;
mod report;
mod strided;
mod sweep;
mod tiles;
mod together;
mod values;
mod windows;

pub use layout::RowWidth;
pub use plan::{Fit, MAX_SMALL_POSITIONS, Plan};

use crate::{
    Target,
    frame::{FaultExit, PRINT_HEADER, scratch},
    vir::{Address, Builder, Program, Stability, Value},
};
use ambidex_core::{
    Result, Variant,
    analysis::BufferSet,
    analysis::{Sharing, Uniformity},
    error,
    ir::{self, Builtin, Function, Stmt, Stored, Type},
};
use cranelift_entity::SecondaryMap;
use layout::Layout;
use liveness::Liveness;
use rustc_hash::FxHashMap;

pub struct Vectorised {
    pub program: Program,
    pub plan: Plan,
    pub scratch_bytes: usize,
    pub faults: Vec<FaultExit>,
    /// The most values that a print carries, if there is one.
    pub print_values: Option<usize>,
}

/// The program holds the addresses of the function's tables, so the variant must outlive its code.
pub fn vectorise(variant: &mut Variant, target: Target, fit: Fit) -> Result<Vectorised> {
    let analyse = |variant: &Variant, layout| {
        let varies = |builtin| match builtin {
            _ if layout == Layout::Scalar => false,
            Builtin::Point(axis) | Builtin::Cell(axis) => axis == 0 || layout == Layout::Flat,
            _ => matches!(builtin, Builtin::Index | Builtin::Slot | Builtin::CellIndex),
        };
        Uniformity::new(&variant.function, Sharing::Lockstep, varies)
    };
    let mut layout = if layout::is_flat(variant, target, fit.rows) {
        Layout::Flat
    } else {
        Layout::Rows
    };
    let mut uniformity = analyse(variant, layout);
    if target.gathers_slowly() && layout::mostly_gathers(&variant.function, &uniformity, target) {
        layout = Layout::Scalar;
    }
    if layout == Layout::Scalar || induction::share_counters(&mut variant.function, &uniformity) {
        uniformity = analyse(variant, layout);
    }
    let across_tile = (variant.function.cooperative && layout == Layout::Rows)
        .then(|| analyse(variant, Layout::Flat));
    let divisions = values::expand_divisions(&mut variant.function, &uniformity);
    let function = &variant.function;
    let liveness = Liveness::new(function, &uniformity, &divisions);
    let windows = windows::Windows::new(function, &uniformity, &liveness);
    let plan = Plan::new(
        variant,
        &uniformity,
        &liveness,
        &windows,
        target,
        fit,
        layout,
    );

    let (mut slots, mut print_values) = (lanes::OPERAND_SLOTS, None);
    function.body.walk(&mut |stmt| {
        if let Stmt::Check { values, .. } = stmt {
            slots = slots.max(values.len());
        }
        if let Stmt::Print { values, .. } = stmt {
            slots = slots.max(PRINT_HEADER + values.len());
            print_values = print_values.max(Some(values.len()));
        }
    });
    let (mut b, [scratch, params, start, end]) = Builder::new(target);
    b.wide_masks = plan.wide_masks;
    let mut vectoriser = Vectoriser {
        variant,
        f: function,
        uniformity: &uniformity,
        across_tile: across_tile.as_ref().unwrap_or(&uniformity),
        liveness: &liveness,
        divisions: &divisions,
        windows: &windows,
        prefetched_rows: if plan.warps {
            indices::across_rows(function, true)
        } else {
            indices::Marks::new()
        },
        copied: fit.copied,
        plan,
        turn: sweep::Turn::scalar(&mut b, start),
        b,
        scratch,
        params,
        end,
        scratch_bytes: scratch::SLOTS + slots * scratch::SLOT_BYTES,
        slots,
        arrays: FxHashMap::default(),
        region: tiles::Region::default(),
        known: SecondaryMap::new(),
        faults: Vec::new(),
        print_values: print_values.unwrap_or(0),
    };
    if function.cooperative {
        vectoriser.tiles(start, end)
    } else {
        vectoriser.points(start, end)
    }
    let Vectoriser {
        mut b,
        scratch_bytes,
        faults,
        ..
    } = vectoriser;
    if scratch_bytes > scratch::MAX_BYTES {
        return Err(error!(
            Unsupported,
            "kernel `{}` needs {scratch_bytes} bytes of local and tile memory for each thread; \
             the CPU's limit is {}",
            function.name,
            scratch::MAX_BYTES
        ));
    }
    if b.is_reachable() {
        b.ret(0);
    }
    Ok(Vectorised {
        program: b.finish(),
        plan,
        scratch_bytes,
        faults,
        print_values,
    })
}

struct Vectoriser<'a> {
    variant: &'a Variant,
    f: &'a Function,
    /// Among the lanes of a turn, and among all the cells of a tile.
    uniformity: &'a Uniformity,
    across_tile: &'a Uniformity,
    liveness: &'a Liveness,
    divisions: &'a values::Divisions,
    windows: &'a windows::Windows,
    /// The indices whose gathers are prefetched.
    prefetched_rows: indices::Marks,
    /// Buffers that each thread has a copy of.
    copied: BufferSet,
    plan: Plan,
    b: Builder,
    scratch: Value,
    params: Value,
    /// The item that the call stops before.
    end: Value,
    scratch_bytes: usize,
    /// How many slots come before the arrays in scratch memory.
    slots: usize,
    arrays: FxHashMap<Array, i32>,
    region: tiles::Region,
    turn: sweep::Turn,
    known: SecondaryMap<ir::Value, values::Known>,
    faults: Vec<FaultExit>,
    print_values: usize,
}

/// Something that has room in scratch memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Array {
    Memory(ir::Memory),
    /// A value that is kept across a barrier.
    Kept(ir::Value),
    /// The windows of a load that walks along rows.
    Window(ir::Value),
    /// What the cells give to a reduction.
    Exchange,
}

impl Vectoriser<'_> {
    fn param(&mut self, word: usize) -> Value {
        self.b.load(
            Address::new(self.params, 8 * word as i32),
            Stored::Whole(Type::I64),
            1,
            None,
            Stability::FIXED,
        )
    }

    fn scratch_at(&self, offset: usize) -> Address {
        Address::new(self.scratch, offset as i32)
    }

    /// Finds room on first use. It has a vector to spare, so that whole vectors may be touched at
    /// its end.
    fn array(&mut self, array: Array, bytes: usize) -> Address {
        let offset = *self.arrays.entry(array).or_insert_with(|| {
            let offset = self.scratch_bytes.min(scratch::MAX_BYTES);
            let room = bytes.saturating_add(scratch::SLOT_BYTES + scratch::ALIGN - 1)
                / scratch::ALIGN
                * scratch::ALIGN;
            self.scratch_bytes = self.scratch_bytes.saturating_add(room);
            offset as i32
        });
        Address::new(self.scratch, offset)
    }
}
