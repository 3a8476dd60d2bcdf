//! Buffers that a kernel only adds to with atomics, as it does to a histogram. No point sees their
//! contents, so a back end may update copies and combine them at the end.

use crate::ir::{AtomicOp, BinOp, Function, MemoryKind, Op, Stmt, Type};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    pub buffer: u32,
    /// How copies are combined.
    pub op: BinOp,
    pub ty: Type,
}

/// A set of buffers, among a kernel's first 32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferSet(pub u32);

impl<'a> FromIterator<&'a Tally> for BufferSet {
    fn from_iter<I: IntoIterator<Item = &'a Tally>>(tallies: I) -> Self {
        Self(tallies.into_iter().map(|tally| 1 << tally.buffer).sum())
    }
}

impl BufferSet {
    pub fn contains(self, buffer: u32) -> bool {
        self.0.unbounded_shr(buffer) & 1 == 1
    }
}

impl Tally {
    pub fn find(f: &Function) -> Vec<Self> {
        let (mut is_used, mut accesses) = (
            SecondaryMap::<_, bool>::new(),
            SecondaryMap::<_, usize>::new(),
        );
        f.body
            .walk(&mut |stmt| stmt.operands(f).for_each(|operand| is_used[operand] = true));
        f.body
            .walk_jumps(&mut |jump| jump.args().iter().for_each(|&arg| is_used[arg] = true));
        f.walk_accesses(|access, _| accesses[access.memory] += 1);
        let mut updates = SecondaryMap::<_, Vec<Self>>::new();
        f.body.walk(&mut |stmt| {
            if let &Stmt::Let(value) = stmt
                && let Op::Atomic(AtomicOp::Update(op, _), access) = f.op(value)
                && let MemoryKind::Buffer(buffer @ ..u32::BITS) = f.memories[access.memory].kind
                // Partial sums of floats round as no order of the additions would.
                && !is_used[value] && (op != BinOp::FAdd || f.fast_math)
            {
                let op = if op == BinOp::Sub { BinOp::Add } else { op };
                updates[access.memory].push(Self {
                    buffer,
                    op,
                    ty: access.ty.value_type(),
                });
            }
        });
        let whole = updates
            .iter()
            .filter(|&(memory, updates)| updates.len() == accesses[memory]);
        whole
            .filter_map(|(_, all)| {
                all.first()
                    .copied()
                    .filter(|first| all.iter().all(|other| other == first))
            })
            .collect()
    }

    pub fn element_bytes(self) -> usize {
        self.ty.bits() as usize / 8
    }
}
