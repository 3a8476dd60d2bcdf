//! Atomics. Lanes take turns, so each gets its own old value even when they share an address.

use super::{Vectoriser, collectives::Combine, memory::Place};
use crate::vir::{Address, Join, Op, Stability, Ty, Value};
use ambidex_core::ir::{Access, AtomicOp, BinOp, Cmp, Conversion, MemoryKind, Stored};

impl Vectoriser<'_> {
    pub(super) fn atomic(&mut self, op: AtomicOp, access: &Access, is_used: bool) -> Value {
        self.flush_stores();
        let ty = access.ty.value_type();
        let unused = self.b.undef(Ty::new(ty, self.turn.lanes));
        let operands = match op {
            // Aligned scalars are read and written whole, as lanes of a vector too.
            AtomicOp::Load => {
                self.b.next_version();
                let loaded = self.load(access);
                return self.b.splat(loaded, self.turn.lanes);
            }
            AtomicOp::Store(value) => {
                self.store(access, value);
                self.flush_stores();
                return unused;
            }
            AtomicOp::Swap(value) | AtomicOp::Update(_, value) => vec![access.index, value],
            AtomicOp::CompareExchange { expected, new } => vec![access.index, new, expected],
        };
        self.turn.had_effect = true;
        let place = self.place(access);
        let operands: Vec<Value> = operands
            .into_iter()
            .map(|operand| self.value(operand))
            .collect();
        // One thread runs a whole tile.
        let is_shared = matches!(self.f.memories[access.memory].kind, MemoryKind::Buffer(buffer) if !self.copied.contains(buffer));
        let one = move |this: &mut Self, scalars: &[Value]| {
            let address = this.element(place, scalars[0]);
            let old = if is_shared {
                this.locked(op, address, &scalars[1..])
            } else {
                this.unlocked(op, address, &scalars[1..])
            };
            is_used.then_some(old)
        };
        let result = is_used.then_some(ty);
        let old = match op {
            AtomicOp::Update(update, _)
                if !ty.is_float() && !self.b.ty(operands[0]).is_vector() =>
            {
                Some(self.update_together(update, place, [operands[0], operands[1]], is_shared))
            }
            AtomicOp::Update(BinOp::Add, _) if is_shared && !is_used => {
                let amount = self.b.splat(operands[1], self.turn.lanes);
                let changes = self.b.compare_const(Cmp::Ne, amount, 0);
                let mask = self.b.and(self.turn.flow.mask(), changes);
                self.loop_over_lanes(mask, &operands, result, one)
            }
            _ if is_shared => self.loop_over_lanes(self.turn.flow.mask(), &operands, result, one),
            _ => self.lanes_in_turn(&operands, result, one),
        };
        old.unwrap_or(unused)
    }

    /// Combines the lanes' updates of one integer, and applies them at once.
    fn update_together(
        &mut self,
        op: BinOp,
        place: Place,
        [index, operand]: [Value; 2],
        is_shared: bool,
    ) -> Value {
        self.require_lanes();
        let combine = Combine::Binary(if op == BinOp::Sub { BinOp::Add } else { op });
        let operand = self.b.splat(operand, self.turn.lanes);
        let identity = self.identity(combine, self.b.ty(operand));
        let operand = self.b.select(self.turn.flow.mask(), operand, identity);
        let (before, total) = self.scan_lanes(combine, operand);
        let address = self.element(place, index);
        let update = |this: &mut Self, old| this.b.binary(op, old, total);
        let old = match op {
            _ if !is_shared => self.replace(address, self.b.ty(total), update),
            _ => self.locked_update(op, address, total),
        };
        let old = self.b.splat(old, self.turn.lanes);
        self.b.binary(op, old, before)
    }

    fn replace(
        &mut self,
        address: Address,
        ty: Ty,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let stored = Stored::Whole(ty.element);
        let old = self.b.load(address, stored, 1, None, Stability::Mutable);
        let new = update(self, old);
        self.b.store(address, stored, new, None);
        old
    }

    fn unlocked(&mut self, op: AtomicOp, address: Address, operands: &[Value]) -> Value {
        self.replace(address, self.b.ty(operands[0]), |this, old| match op {
            AtomicOp::Update(update, _) => this.b.binary(update, old, operands[0]),
            AtomicOp::CompareExchange { .. } => {
                let matches = this.b.compare(Cmp::Eq, old, operands[1]);
                this.b.select(matches, operands[0], old)
            }
            _ => operands[0],
        })
    }

    fn locked(&mut self, op: AtomicOp, address: Address, operands: &[Value]) -> Value {
        let ty = self.b.ty(operands[0]);
        match op {
            AtomicOp::Update(update, _) => self.locked_update(update, address, operands[0]),
            AtomicOp::CompareExchange { .. } => self.b.effect(
                ty,
                Op::CompareExchange {
                    address,
                    expected: operands[1],
                    new: operands[0],
                },
            ),
            _ => {
                let bits = self
                    .b
                    .convert(Conversion::Bitcast, operands[0], ty.integer().element);
                let old = self.b.effect(ty.integer(), Op::Swap(address, bits));
                self.b.convert(Conversion::Bitcast, old, ty.element)
            }
        }
    }

    fn locked_update(&mut self, op: BinOp, address: Address, operand: Value) -> Value {
        let ty = self.b.ty(operand);
        let bits_ty = ty.integer();
        if matches!(op, BinOp::Add | BinOp::Sub) {
            let zero = self.b.constant(ty, 0);
            let amount = self.b.binary(op, zero, operand);
            return self.b.effect(ty, Op::FetchAdd(address, amount));
        }
        self.b.next_version();
        let guess = self.b.load(
            address,
            Stored::Whole(bits_ty.element),
            1,
            None,
            Stability::Mutable,
        );
        let mut done = Join::default();
        let expected = self.b.begin_loop(&[guess])[0];
        let old = self.b.convert(Conversion::Bitcast, expected, ty.element);
        let new = self.b.binary(op, old, operand);
        let new = self.b.convert(Conversion::Bitcast, new, bits_ty.element);
        // Not writing what is there already keeps the cache line shared, which suits minima and
        // maxima.
        let is_unchanged = self.b.compare(Cmp::Eq, new, expected);
        self.b.jump_when(is_unchanged, true, &mut done, &[old]);
        let found = self.b.effect(
            bits_ty,
            Op::CompareExchange {
                address,
                expected,
                new,
            },
        );
        let succeeded = self.b.compare(Cmp::Eq, found, expected);
        self.b.jump_when(succeeded, true, &mut done, &[old]);
        self.b.repeat(&[found]);
        self.b.end_loop();
        self.b.enter(done).expect("the loop has an end")[0]
    }
}
