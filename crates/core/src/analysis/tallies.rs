//! *Tallies*: buffers that only take one kind of atomic update, whose results go unused, as a
//! `Total` or a histogram does. No point sees their contents, so a back end may put updates off,
//! and combine them in any order.
//!
//! | An update | Becomes part of | Which a back end keeps in |
//! | --- | --- | --- |
//! | whose index is the same at every point | a [`Sum`] | registers, which it combines in a fixed order |
//! | of any other number | a [`Batch`], with the point's updates of the numbers beside it | a private copy, or the buffer |

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// The most sums in a kernel. Each takes a register or two.
pub const MAX_SUMS: usize = 128;
/// The most bytes from the start of a batch to its end.
pub const MAX_BATCH_BYTES: u32 = 64;
/// How far an index is taken apart, to compare it with another.
const MAX_INDEX_DEPTH: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tally {
    pub buffer: u32,
    /// It is associative and commutative, but for the rounding of floats.
    pub op: BinOp,
    pub ty: Type,
}

/// All the updates of one number, which every point finds at the same place.
#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub tally: Tally,
    pub access: Access,
}

/// One point's updates of numbers that lie side by side, with no construct between them.
#[derive(Clone, Debug)]
pub struct Batch {
    pub tally: Tally,
    /// That of the first term.
    pub access: Access,
    /// In the order of their places, which all differ.
    pub terms: Vec<Term>,
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// How many numbers past the batch's first it goes to.
    pub place: u32,
    pub operand: Value,
}

/// What a back end does at one update of a tally.
#[derive(Clone, Debug)]
pub enum Update {
    /// It goes to the sum of this number.
    Sum(usize),
    /// Nothing, since a later update makes its batch.
    Deferred,
    Batch(Batch),
}

/// What to do with each update of a function's tallies.
#[derive(Clone, Debug, Default)]
pub struct Tallies {
    pub all: Vec<Tally>,
    pub sums: Vec<Sum>,
    updates: FxHashMap<Value, Update>,
}

/// A set of buffers, among a kernel's first 32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferSet(pub u32);

impl<'a> FromIterator<&'a Tally> for BufferSet {
    fn from_iter<I: IntoIterator<Item = &'a Tally>>(tallies: I) -> Self {
        let bit = |tally: &Tally| 1u32.unbounded_shl(tally.buffer);
        Self(tallies.into_iter().map(bit).sum())
    }
}

impl BufferSet {
    pub fn contains(self, buffer: u32) -> bool {
        self.0.unbounded_shr(buffer) & 1 == 1
    }
}

impl Tally {
    pub fn number_bytes(self) -> usize {
        self.ty.bits() as usize / 8
    }
}

impl Tallies {
    /// It does not recurse, so any thread may call it.
    pub fn of(f: &Function) -> Self {
        let by_memory = find(f);
        let mut tallies = Self {
            all: by_memory.values().flatten().copied().collect(),
            ..Self::default()
        };
        if tallies.all.is_empty() {
            return tallies;
        }
        let mut sorter = Sorter {
            f,
            by_memory: &by_memory,
            is_steady: steady_values(f),
            sum_numbers: FxHashMap::default(),
            tallies: &mut tallies,
        };
        sorter.sort(&f.body);
        f.body
            .walk(&mut |stmt| stmt.bodies().for_each(|body| sorter.sort(body)));
        tallies
    }

    /// Gives nothing for an atomic operation that is not on a tally.
    pub fn update(&self, atomic: Value) -> Option<&Update> {
        self.updates.get(&atomic)
    }

    pub fn of_memory(&self, f: &Function, memory: Memory) -> Option<Tally> {
        let is_it = |tally: &Tally| f.memories[memory].kind == MemoryKind::Buffer(tally.buffer);
        self.all.iter().copied().find(is_it)
    }

    pub fn batches(&self) -> impl Iterator<Item = &Batch> {
        self.updates.values().filter_map(|update| match update {
            Update::Batch(batch) => Some(batch),
            _ => None,
        })
    }

    /// The tallies that have a batch, and so may gain from a copy.
    pub fn scattered(&self) -> Vec<Tally> {
        let has_batch = |tally: &Tally| self.batches().any(|batch| batch.tally == *tally);
        self.all.iter().copied().filter(has_batch).collect()
    }

    /// Whether the order in which sums are combined shows in their results.
    pub fn has_float_sums(&self) -> bool {
        self.sums.iter().any(|sum| sum.tally.ty.is_float())
    }
}

/// The tally that each memory is, if it is one.
fn find(f: &Function) -> SecondaryMap<Memory, Option<Tally>> {
    let mut is_used = SecondaryMap::<Value, bool>::new();
    let mut tallies = SecondaryMap::new();
    if !f.any(|stmt| matches!(stmt.op(f), Some(Op::Atomic(..)))) {
        return tallies;
    }
    f.body
        .walk(&mut |stmt| stmt.operands(f).for_each(|operand| is_used[operand] = true));
    f.body
        .walk_jumps(&mut |jump| jump.args().iter().for_each(|&arg| is_used[arg] = true));

    let mut is_seen = SecondaryMap::<Memory, bool>::new();
    f.body.walk(&mut |stmt| {
        let Some(access) = stmt.access(f) else { return };
        let own = match (stmt, &f.memories[access.memory].kind) {
            (&Stmt::Let(value), &MemoryKind::Buffer(buffer))
                if let Op::Atomic(AtomicOp::Update(op, _), _) = f.op(value)
                    && op != BinOp::Sub
                    && !f.buffers[buffer as usize].per_point
                    && !is_used[value] =>
            {
                let ty = f.ty(value);
                Some(Tally { buffer, op, ty })
            }
            _ => None,
        };
        let is_first = !std::mem::replace(&mut is_seen[access.memory], true);
        let agrees = is_first || tallies[access.memory] == own;
        tallies[access.memory] = own.filter(|_| agrees);
    });
    tallies
}

/// The values that are the same throughout a launch.
fn steady_values(f: &Function) -> SecondaryMap<Value, bool> {
    use Builtin::*;
    let mut is_steady = SecondaryMap::new();
    for (value, data) in &f.values {
        is_steady[value] = matches!(data.op, Op::Const(_));
    }
    f.body.walk(&mut |stmt| {
        let &Stmt::Let(value) = stmt else { return };
        is_steady[value] = match f.op(value) {
            Op::Builtin(builtin) => matches!(builtin, Size(_) | TileSize(_) | Len(_) | First),
            op => f.is_repeatable(op) && op.operands().all(|operand| is_steady[operand]),
        };
    });
    is_steady
}

/// Puts each update in a sum or a batch.
struct Sorter<'a> {
    f: &'a Function,
    by_memory: &'a SecondaryMap<Memory, Option<Tally>>,
    is_steady: SecondaryMap<Value, bool>,
    sum_numbers: FxHashMap<Access, usize>,
    tallies: &'a mut Tallies,
}

/// An update that waits for the rest of its batch.
struct Waiting {
    atomic: Value,
    operand: Value,
    access: Access,
    address: Address,
}

impl Sorter<'_> {
    /// Takes the body's own statements.
    fn sort(&mut self, body: &Body) {
        // For each tally, the batch that may still grow.
        let mut open: FxHashMap<Tally, Vec<Waiting>> = FxHashMap::default();
        for stmt in &body.stmts {
            // A check does not end a batch, since a fault spoils the tally anyway.
            if stmt.label().is_some() || stmt.waits(self.f) {
                open.drain().for_each(|(tally, all)| self.close(tally, all));
            }
            if let &Stmt::Let(atomic) = stmt
                && let Op::Atomic(AtomicOp::Update(_, operand), access) = self.f.op(atomic)
                && let Some(tally) = self.by_memory[access.memory]
            {
                if let Some(number) = self.sum_number(tally, access) {
                    self.tallies.updates.insert(atomic, Update::Sum(number));
                    continue;
                }
                let address = Address::of(self.f, access);
                let batch = open.entry(tally).or_default();
                let is_beside = |other: &Waiting| address.is_beside(&other.address, tally);
                if !batch.iter().all(is_beside) {
                    self.close(tally, std::mem::take(batch));
                }
                batch.push(Waiting {
                    atomic,
                    operand,
                    access,
                    address,
                });
            }
        }
        open.drain().for_each(|(tally, all)| self.close(tally, all));
    }

    fn sum_number(&mut self, tally: Tally, access: Access) -> Option<usize> {
        let place = access.without_site();
        let sums = &mut self.tallies.sums;
        if self.is_steady[access.index] && sums.len() < MAX_SUMS {
            self.sum_numbers.entry(place).or_insert_with(|| {
                sums.push(Sum { tally, access });
                sums.len() - 1
            });
        }
        self.sum_numbers.get(&place).copied()
    }

    fn close(&mut self, tally: Tally, mut members: Vec<Waiting>) {
        let updates = &mut self.tallies.updates;
        updates.extend(members.iter().map(|it| (it.atomic, Update::Deferred)));
        let last = members.last().expect("a batch is never empty").atomic;

        let origin = members[0].address.byte;
        members.sort_by_key(|it| it.address.byte.wrapping_sub(origin));
        let first = &members[0];
        let term = |it: &Waiting| Term {
            place: it.address.byte.wrapping_sub(first.address.byte) as u32 / (tally.ty.bits() / 8),
            operand: it.operand,
        };
        let batch = Batch {
            tally,
            access: first.access,
            terms: members.iter().map(term).collect(),
        };
        updates.insert(last, Update::Batch(batch));
    }
}

/// Where an access falls: at a constant byte, plus a multiple of each of some values.
struct Address {
    byte: i64,
    multiples: Vec<(Value, i64)>,
}

impl Address {
    fn of(f: &Function, access: Access) -> Self {
        let mut address = Self {
            byte: access.offset.into(),
            multiples: Vec::new(),
        };
        address.add(f, access.index, access.stride.into(), MAX_INDEX_DEPTH);
        address.multiples.sort_unstable();
        address
    }

    /// The index may wrap on the way. Two accesses that are in bounds are still as far apart as
    /// their constants say, if that is not far.
    fn add(&mut self, f: &Function, value: Value, factor: i64, depth: u32) {
        let signed = |value| Some(eval::signed(f.ty(value), f.constant(value)?));
        match f.op(value) {
            _ if let Some(number) = signed(value) => {
                self.byte = self.byte.wrapping_add(number.wrapping_mul(factor));
            }
            Op::Binary(BinOp::Add, a, b) if depth > 0 => {
                self.add(f, a, factor, depth - 1);
                self.add(f, b, factor, depth - 1);
            }
            Op::Binary(BinOp::Mul, a, b)
                if depth > 0
                    && let Some(number) = signed(b) =>
            {
                self.add(f, a, factor.wrapping_mul(number), depth - 1);
            }
            Op::Binary(BinOp::Shl, a, b)
                if depth > 0
                    && let Some(count @ 0..31) = signed(b) =>
            {
                self.add(f, a, factor << count, depth - 1);
            }
            _ => self.multiples.push((value, factor)),
        }
    }

    /// Whether the two are different numbers that fit in one batch.
    fn is_beside(&self, other: &Self, tally: Tally) -> bool {
        let distance = self.byte.wrapping_sub(other.byte).unsigned_abs();
        let bytes = tally.number_bytes() as u64;
        self.multiples == other.multiples
            && distance.is_multiple_of(bytes)
            && (bytes..u64::from(MAX_BATCH_BYTES)).contains(&distance)
    }
}
