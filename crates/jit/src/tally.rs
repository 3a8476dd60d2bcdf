//! Buffers that a kernel only adds to with atomics, as it does to a histogram. No point sees their contents, so
//! each thread updates a copy of its own without locks, and the copies are combined at the end.

use ambidex_core::{
    backend::Binding,
    ir::{AtomicOp, BinOp, Function, MemoryKind, Op, Stmt, Type, eval},
};
use cranelift_entity::SecondaryMap;

/// A copy of this many elements costs less than sharing out a launch does.
const FEW_ELEMENTS: usize = 1 << 10;
/// Larger copies pay only with this many points for each of their elements, on all threads together.
const MIN_POINTS_PER_ELEMENT: usize = 4;
const MAX_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub struct Tally {
    pub buffer: u32,
    /// How copies are combined.
    op: BinOp,
    ty: Type,
}

/// A set of buffers, among a kernel's first 32.
#[derive(Clone, Copy, Debug)]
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

/// The value that an operation leaves any other unchanged with.
pub fn identity(op: BinOp, ty: Type) -> u64 {
    match op {
        BinOp::And | BinOp::UMin => ty.mask(),
        BinOp::SMin => ty.mask() >> 1,
        BinOp::SMax | BinOp::FAdd => 1 << (ty.bits() - 1),
        _ => 0,
    }
}

impl Tally {
    pub fn find(f: &Function) -> Vec<Self> {
        let (mut is_used, mut accesses) = (SecondaryMap::<_, bool>::new(), SecondaryMap::<_, usize>::new());
        f.body.walk(&mut |stmt| stmt.operands(f).for_each(|operand| is_used[operand] = true));
        f.body.walk_jumps(&mut |jump| jump.args().iter().for_each(|&arg| is_used[arg] = true));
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
                updates[access.memory].push(Self { buffer, op, ty: access.ty.value_type() });
            }
        });
        let whole = updates.iter().filter(|&(memory, updates)| updates.len() == accesses[memory]);
        whole
            .filter_map(|(_, all)| all.first().copied().filter(|first| all.iter().all(|other| other == first)))
            .collect()
    }

    pub fn element_bytes(self) -> usize {
        self.ty.bits() as usize / 8
    }

    /// Whether copies are worth their cost in a launch of this many points.
    pub fn pays(self, buffers: &[Binding<'_>], points: usize) -> bool {
        let bytes = buffers[self.buffer as usize].bytes();
        let len = bytes / self.element_bytes();
        len <= FEW_ELEMENTS
            || (bytes <= MAX_BYTES && len * rayon::current_num_threads() * MIN_POINTS_PER_ELEMENT <= points)
    }

    /// A copy that nothing has been added to. It is in words, for their alignment.
    pub fn empty_copy(self, bytes: usize) -> Vec<u64> {
        let identity = identity(self.op, self.ty);
        vec![if self.element_bytes() == 4 { identity << 32 | identity } else { identity }; bytes.div_ceil(8)]
    }

    pub fn combine(self, total: &mut [u8], copy: &[u64]) {
        if self.element_bytes() == 4 { self.combine_as::<4>(total, copy) } else { self.combine_as::<8>(total, copy) }
    }

    fn combine_as<const BYTES: usize>(self, total: &mut [u8], copy: &[u64]) {
        let bits = |bytes: &[u8; BYTES]| u64::from_le_bytes(std::array::from_fn(|at| *bytes.get(at).unwrap_or(&0)));
        let pairs = total.as_chunks_mut().0.iter_mut().zip(bytemuck::cast_slice::<u64, u8>(copy).as_chunks().0);
        let set = |total: &mut [u8; BYTES], bits: u64| total.copy_from_slice(&bits.to_le_bytes()[..BYTES]);
        match self.op {
            // The usual case is spelt out, so that it is vectorised.
            BinOp::Add => pairs.for_each(|(total, own)| set(total, bits(total).wrapping_add(bits(own)))),
            op => pairs.for_each(|(total, own)| set(total, eval::binary(op, self.ty, bits(total), bits(own)))),
        }
    }
}
