//! Loads by way of windows. Each lane loads 16 bytes, and a transposition makes four vectors of
//! words from them. That replaces up to four gathers of words, or sixteen of bytes.
//!
//! A window may hold words that the kernel never asks for. So a test that all lie within the memory
//! comes first, and a cold path gathers otherwise.

use super::prefetch::Prefetches;
use crate::{
    frame::scratch,
    profile::GatheredWindows,
    vectorise::{
        analyse::windows::WindowGroup,
        emit::{
            elements::{Elements, indices_with_room, reach},
            gang::{Gang, affine::Affine},
            storage::Tenant,
            values::Values,
        },
    },
    vir::{Address, Join, QUAD_BYTES, Ty, Value},
};
use ambidex_core::ir::{self, Access, BinOp, Cmp, Conversion, Label, Stored, Type};
use rustc_hash::FxHashMap;

const HAS_SIZE: &str = "only buffers and tables have windows";

/// Where the lanes' windows are.
#[derive(Clone, Copy)]
struct Starts {
    elements: Elements,
    /// Those of lanes that are off are safe too, if the windows fit.
    index: Value,
    is_affine: bool,
    /// A scalar: whether all lie within the memory.
    fit: Value,
}

impl Starts {
    /// The windows start `shift` elements past the access.
    fn new(
        gang: &mut Gang<'_>,
        values: &mut Values,
        prefetches: &mut Prefetches,
        access: &Access,
        shift: i64,
    ) -> Self {
        let count = indices_with_room(gang, access, QUAD_BYTES).expect(HAS_SIZE);
        let elements = Elements::of(gang, access);
        if let Some(index) = values.affine(gang, access.index)
            && (gang.b.truth(index.valid) == Some(true) || gang.assume(index.valid))
        {
            let index = Affine {
                base: gang.b.binary_const(BinOp::Add, index.base, shift as u64),
                ..index
            };
            prefetches.ahead(gang, access, elements, index);
            return Self {
                elements,
                index: index.spread(gang),
                is_affine: true,
                fit: index.all_below(gang, Cmp::ULt, count),
            };
        }
        // Lanes that are off take element 0.
        let index = values.vector(gang, access.index);
        let index = gang.b.binary_const(BinOp::Add, index, shift as u64);
        let zero = gang.b.constant(gang.b.ty(index), 0);
        let index = gang.b.select(gang.mask(), index, zero);
        let count = gang.splat(count);
        let fits = gang.b.compare(Cmp::ULt, index, count);
        Self {
            elements,
            index,
            is_affine: false,
            fit: gang.b.all(fits),
        }
    }

    /// The four words of the windows, which must fit.
    fn load(self, gang: &mut Gang<'_>) -> [Value; 4] {
        let Starts {
            elements, index, ..
        } = self;
        if self.is_affine {
            return elements.load_quads(gang, index);
        }
        if gang.tuning.gathered_windows == GatheredWindows::ByPairs && gang.b.caps.gathers {
            let pairs = Elements {
                stored: Stored::Whole(Type::I64),
                ..elements
            };
            let [[first, second], [third, fourth]] = [0, 8].map(|offset| {
                let address = pairs.at(gang, index).plus(offset);
                let pair = pairs.load_vector(gang, address);
                let high = gang.b.binary_const(BinOp::UShr, pair, 32);
                [pair, high].map(|half| gang.b.convert(Conversion::Truncate, half, Type::I32))
            });
            return [first, second, third, fourth];
        }
        // One product of vectors spares one for each lane.
        let scale = elements.scale();
        let index = gang
            .b
            .binary_const(BinOp::Mul, index, (elements.stride / scale).into());
        Elements {
            stride: scale,
            ..elements
        }
        .load_quads(gang, index)
    }
}

/// The words of loads that are still to come, which the first of their group has fetched.
#[derive(Default)]
pub struct LoadedWindows(FxHashMap<ir::Value, Value>);

impl LoadedWindows {
    pub fn take(&mut self, gang: &Gang<'_>, load: ir::Value) -> Option<Value> {
        self.0.remove(&load).filter(|&word| gang.b.is_visible(word))
    }

    /// What an earlier copy of the same body left is out of date.
    pub fn forget_group(&mut self, gang: &Gang<'_>, first: ir::Value) {
        for member in &gang.kernel.windows.groups[&first].members {
            self.0.remove(&member.load);
        }
    }

    /// Loads for a whole group, and gives the word of its first load.
    pub fn load_group(
        &mut self,
        gang: &mut Gang<'_>,
        values: &mut Values,
        prefetches: &mut Prefetches,
        first: ir::Value,
        access: &Access,
    ) -> Value {
        gang.require_lanes();
        let group = &gang.kernel.windows.groups[&first];
        let window = Access {
            offset: group.offset,
            ..*access
        };
        let starts = Starts::new(gang, values, prefetches, &window, group.shift);
        let whole = |gang: &mut Gang<'_>| {
            let words = starts.load(gang);
            group.members.iter().map(|it| words[it.word]).collect()
        };
        let words = gang.either(starts.fit, whole, |gang| {
            gather_each_word(gang, access, group, starts.index)
        });
        let loads = group.members.iter().map(|member| member.load);
        self.0.extend(loads.zip(words.iter().copied()).skip(1));
        words[0]
    }
}

/// The checks of the later loads are still to come, so each word is held within the memory. Where
/// that moves one, its check will fail.
fn gather_each_word(
    gang: &mut Gang<'_>,
    access: &Access,
    group: &WindowGroup,
    index: Value,
) -> Vec<Value> {
    let bytes = reach(gang, access).expect(HAS_SIZE);
    let count = gang.b.binary_const(BinOp::UShr, bytes, 2);
    let last = gang.b.binary_const(BinOp::Sub, count, 1);
    let last = gang
        .b
        .convert(Conversion::Truncate, last, gang.b.ty(index).element);
    let first = gang
        .b
        .binary_const(BinOp::Mul, index, (access.stride / 4).into());
    let last = gang.splat(last);
    let words = Elements::of(
        gang,
        &Access {
            stride: 4,
            offset: 0,
            ty: Stored::Whole(Type::I32),
            ..*access
        },
    );
    let mut gathered = Vec::new();
    for member in &group.members {
        let within = u64::from(group.offset / 4) + member.word as u64;
        let index = gang.b.binary_const(BinOp::Add, first, within);
        let index = gang.b.binary(BinOp::UMin, index, last);
        gathered.push(words.gather(gang, index));
    }
    gathered
}

/// What a walk keeps in scratch memory from one turn of its loop to the next.
struct WalkState {
    /// An `I32`: the loop's counter at the first scalar of the windows.
    start: Address,
    /// The four vectors of words.
    words: Address,
}

impl WalkState {
    fn of(gang: &mut Gang<'_>, load: ir::Value) -> Self {
        let bytes = scratch::ALIGN + (QUAD_BYTES * gang.plan.lanes) as usize;
        let start = gang.storage.room(Tenant::Walk(load), bytes);
        Self {
            start,
            words: start.plus(scratch::ALIGN as i32),
        }
    }
}

/// Empties the windows of a loop that is about to start with these variables.
pub fn start_walks(gang: &mut Gang<'_>, head: Label, init: &[Value]) {
    for walk in gang
        .kernel
        .windows
        .walks_of_loops
        .get(&head)
        .into_iter()
        .flatten()
    {
        if gang.accesses.walks(walk.load) {
            // They are said to start so far back that the first turn is past their end.
            let counter = gang
                .b
                .convert(Conversion::Truncate, init[walk.slot], Type::I32);
            let start = gang.b.binary_const(BinOp::Sub, counter, QUAD_BYTES.into());
            let state = WalkState::of(gang, walk.load);
            gang.b.write(state.start, start);
        }
    }
}

/// Takes this turn's scalar from each lane's window, and first loads new windows if it is past
/// them.
pub fn load_along_row(
    gang: &mut Gang<'_>,
    values: &mut Values,
    prefetches: &mut Prefetches,
    load: ir::Value,
    access: &Access,
) -> Value {
    gang.require_lanes();
    let state = WalkState::of(gang, load);
    let bytes = access.ty.bytes();
    let len = u64::from(QUAD_BYTES / bytes);
    let vector_bytes = 4 * gang.lanes;
    let word_at = |word: u32| state.words.plus((word * vector_bytes) as i32);
    let scalar = Ty::scalar(Type::I32);

    // `position` counts scalars from the start of the windows.
    let counter = values.get(gang, gang.kernel.windows.walks[&load]);
    let counter = gang.b.convert(Conversion::Truncate, counter, Type::I32);
    let start = gang.b.read(state.start, scalar);
    let position = gang.b.sub(counter, start);
    let mut ready = Join::default();
    let is_ready = gang.b.compare_const(Cmp::ULt, position, len);
    gang.b.jump_when(is_ready, true, &mut ready, &[position]);

    let starts = Starts::new(gang, values, prefetches, access, 0);
    let whole = |gang: &mut Gang<'_>| {
        for (word, vector) in (0..).zip(starts.load(gang)) {
            gang.b.write(word_at(word), vector);
        }
        gang.b.constant(scalar, 0)
    };
    // At the end of the memory, this turn's scalars stand last in the windows.
    let single = |gang: &mut Gang<'_>| {
        let scalars = starts.elements.gather(gang, starts.index);
        let bits = gang.b.convert(Conversion::Bitcast, scalars, Type::I32);
        let highest = gang
            .b
            .binary_const(BinOp::Shl, bits, (32 - 8 * bytes).into());
        gang.b.write(word_at(3), highest);
        gang.b.constant(scalar, len - 1)
    };
    let position = gang.either(starts.fit, whole, single);
    let start = gang.b.sub(counter, position);
    gang.b.write(state.start, start);
    gang.b.jump(&mut ready, &[position]);

    let position = gang.b.enter(ready).expect("both ways lead here")[0];
    let word = gang
        .b
        .binary_const(BinOp::UShr, position, (4 / bytes).ilog2().into());
    let vectors = Elements {
        start: state.words,
        stride: vector_bytes,
        ..starts.elements
    };
    let address = vectors.at(gang, word);
    let words = gang.b.read(address, Ty::new(Type::I32, gang.lanes));
    if bytes == 4 {
        return words;
    }
    let bit = gang
        .b
        .binary_const(BinOp::Mul, position, (8 * bytes).into());
    let bit = gang.b.binary_const(BinOp::And, bit, 31);
    let bit = gang.splat(bit);
    let shifted = gang.b.binary(BinOp::UShr, words, bit);
    gang.b.binary_const(BinOp::And, shifted, access.ty.mask())
}
