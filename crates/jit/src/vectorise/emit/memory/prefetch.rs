//! Hints of what later gangs will load, where the processor's own prefetcher falls short. A hint
//! cannot fault, so its address may be wrong.

use crate::{
    vectorise::emit::{
        elements::{Elements, reach},
        gang::{Gang, affine::Affine},
        values::{Values, arithmetic},
    },
    vir::{Address, Join, Value},
};
use ambidex_core::ir::{self, Access, BinOp, Builtin, Cmp, Conversion, Op, Type};
use rustc_hash::FxHashMap;

const LINE_BYTES: i32 = 64;
/// In one gang.
const MAX_PREFETCHES: usize = 64;
/// The most values that are worked out for a later row.
const MAX_FORESEEN: usize = 96;
/// One lane in this many stands for its neighbours in a gather.
const SAMPLED_LANES: usize = 4;

/// What the gang has asked for already.
#[derive(Default)]
pub struct Prefetches {
    lines: Vec<Address>,
    /// Those that it crosses at a slant. One load stands for the others, which are near it.
    memories: Vec<ir::Memory>,
}

impl Prefetches {
    /// Asks for what the same load will need in a later gang. A gang reads in a burst and then
    /// computes, which leaves the processor's own prefetcher behind.
    pub fn ahead(
        &mut self,
        gang: &mut Gang<'_>,
        access: &Access,
        elements: Elements,
        index: Affine,
    ) {
        let spacing = elements.spacing(index);
        let is_streamed = gang.plan.streams && gang.kernel.f.buffer(access.memory).is_some();
        let is_dense = (1..=gang.tuning.max_shuffled_stride.into()).contains(&spacing);
        if !is_streamed || !is_dense || gang.partial_mask().is_some() {
            return;
        }
        let span = gang.lanes as i32 * spacing as i32 * elements.stored.bytes() as i32;
        // A gang with a loop takes so long that the next one is far enough ahead.
        let ahead = if gang.is_in_loop() {
            span
        } else {
            span.max(gang.tuning.prefetch_bytes as i32)
        };
        let start = elements.at(gang, index.base);
        for line in (0..span).step_by(LINE_BYTES as usize) {
            // Rounding makes the loads of neighbours ask for the same lines.
            let offset = (start.offset + ahead + line + LINE_BYTES / 2) & -LINE_BYTES;
            let address = Address { offset, ..start };
            if !self.lines.contains(&address) && self.lines.len() < MAX_PREFETCHES {
                self.lines.push(address);
                gang.b.prefetch(address);
            }
        }
    }

    /// A gather that crosses a buffer's rows at a slant meets a new page every few lanes. This asks
    /// for what it will load some rows on.
    pub fn slanted(&mut self, gang: &mut Gang<'_>, values: &mut Values, access: &Access) {
        let is_wanted = gang.accesses.is_slanted(access)
            && gang.is_hot()
            && !gang.is_in_loop()
            && !self.memories.contains(&access.memory);
        if !is_wanted {
            return;
        }
        let Some(bytes) = reach(gang, access) else {
            return;
        };
        self.memories.push(access.memory);
        let index = values.vector(gang, access.index);
        let mut done = Join::default();
        let least = gang.tuning.min_slanted_prefetch_bytes;
        let is_small = gang.b.compare_const(Cmp::ULt, bytes, least);
        gang.b.jump_when(is_small, true, &mut done, &[]);
        if gang.b.is_reachable() {
            prefetch_later_row(gang, values, access, index);
        }
        gang.b.jump(&mut done, &[]);
        gang.b.enter(done);
    }
}

/// Only the first lane's index is worked out again. The others are taken to move as it does.
fn prefetch_later_row(
    gang: &mut Gang<'_>,
    values: &mut Values,
    access: &Access,
    index: Value,
) -> Option<()> {
    let [y, _] = gang.position.row?;
    let rows = gang.plan.prefetched_rows?;
    let mut row = LaterRow {
        y: gang.b.binary_const(BinOp::Add, y, rows),
        seen: FxHashMap::default(),
    };
    let later = row.foresee(gang, values, access.index)?;
    let mut elements = Elements::of(gang, access);
    let now = gang.b.extract(index, 0);
    let step = gang.b.sub(later, now);
    let step = gang.b.convert(Conversion::SignExtend, step, Type::I64);
    let bytes = gang
        .b
        .binary_const(BinOp::Mul, step, elements.stride.into());
    elements.start.base = gang.b.add(elements.start.base, bytes);
    for lane in (0..gang.lanes).step_by(SAMPLED_LANES) {
        let scalar = gang.b.extract(index, lane);
        let address = elements.at(gang, scalar);
        gang.b.prefetch(address);
    }
    Some(())
}

/// The first lane's values with another y.
struct LaterRow {
    y: Value,
    seen: FxHashMap<ir::Value, Option<Value>>,
}

impl LaterRow {
    /// About what a value will be, if that takes little working out.
    fn foresee(
        &mut self,
        gang: &mut Gang<'_>,
        values: &mut Values,
        value: ir::Value,
    ) -> Option<Value> {
        if self.seen.contains_key(&value) || self.seen.len() == MAX_FORESEEN {
            return *self.seen.get(&value)?;
        }
        self.seen.insert(value, None);
        let f = gang.kernel.f;
        let ty = f.ty(value);
        let scalar = match f.op(value) {
            Op::Builtin(Builtin::Point(1)) => gang.b.convert(Conversion::Truncate, self.y, ty),
            // A guess needs no saturation.
            _ if let Some(float) = f.float_cast(value) => {
                let float = self.foresee(gang, values, float)?;
                gang.b.convert(Conversion::FloatToSigned, float, ty)
            }
            op @ (Op::Unary(..)
            | Op::Binary(..)
            | Op::Compare(..)
            | Op::Convert(..)
            | Op::Select(..)
            | Op::Fma(..)) => {
                let operands = op.operands().map(|it| self.foresee(gang, values, it));
                let operands = operands.collect::<Option<Vec<_>>>()?;
                arithmetic(gang.b, op, ty, &operands)
            }
            // Anything else is taken to stay as it is.
            _ => {
                let plain = values.get(gang, value);
                (!gang.b.ty(plain).is_mask()).then(|| gang.b.extract(plain, 0))?
            }
        };
        self.seen.insert(value, Some(scalar));
        Some(scalar)
    }
}
