//! The builder's arithmetic, with the simplifications that masks and addresses call for.

use super::*;
use crate::profile::OutOfRange;
use ambidex_core::ir::eval;

impl Builder {
    /// A vector type, or a mask in the usual shape.
    pub fn vector_ty(&self, element: Type, lanes: u32) -> Ty {
        let ty = Ty::new(element, lanes);
        Ty {
            wide: ty.wide || (ty.is_mask() && self.wide_masks),
            ..ty
        }
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.pure(ty, Op::Const(bits & ty.element.mask()))
    }

    pub fn int(&mut self, value: u64) -> Value {
        self.constant(Ty::scalar(Type::I64), value)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Ty::scalar(Type::Bool), value.into())
    }

    pub fn float(&mut self, ty: Ty, value: f64) -> Value {
        self.constant(
            ty,
            if ty.wide {
                value.to_bits()
            } else {
                (value as f32).to_bits().into()
            },
        )
    }

    pub fn undef(&mut self, ty: Ty) -> Value {
        self.pure(ty, Op::Undef)
    }

    /// `0, step, 2 * step, ..`
    pub fn steps(&mut self, ty: Ty, step: i64) -> Value {
        let lanes =
            (0..ty.lanes).map(|lane| i64::from(lane).wrapping_mul(step) as u64 & ty.element.mask());
        self.pure(ty, Op::Lanes(lanes.collect()))
    }

    fn bits_of(&self, value: Value) -> Option<u64> {
        self.program.constant(value)
    }

    fn negation(&self, value: Value) -> Option<Value> {
        match *self.program.op(value) {
            Op::Unary(UnOp::Not, inner) => Some(inner),
            _ => None,
        }
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.unary(UnOp::Not, a)
    }

    pub fn unary(&mut self, op: UnOp, a: Value) -> Value {
        let ty = self.ty(a);
        match (op, self.negation(a), self.bits_of(a)) {
            (UnOp::Not, Some(inner), _) => inner,
            (.., Some(bits)) => self.constant(ty, eval::unary(op, ty.element, bits)),
            (UnOp::ApproxRecip | UnOp::ApproxRsqrt, ..) => self.reciprocal(op, a),
            _ => self.legal(ty, Op::Unary(op, a)),
        }
    }

    pub fn binary_const(&mut self, op: BinOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinOp::And, a, b)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinOp::Or, a, b)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinOp::Add, a, b)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinOp::Sub, a, b)
    }

    pub fn binary(&mut self, op: BinOp, mut a: Value, mut b: Value) -> Value {
        // The operand that changes least goes last, where an instruction may take it from memory.
        let rank = |value| (!self.program.op(value).is_constant(), self.level(value));
        if op.is_commutative() && rank(a) < rank(b) {
            std::mem::swap(&mut a, &mut b);
        }
        if let Some(simpler) = self.simplify(op, a, b) {
            return simpler;
        }
        let (a, b) = self.same_shape(a, b);
        let ty = self.ty(a);
        if ty.is_vector()
            && let Some(fused) = self
                .fuse(op, a, b)
                .or_else(|| self.on_small_operands(op, a, b))
        {
            return fused;
        }
        if !ty.is_vector() && matches!(op, BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem) {
            return self.divide(op, a, b);
        }
        self.legal(ty, Op::Binary(op, a, b))
    }

    /// Only masks can differ, in the width of their lanes.
    fn same_shape(&mut self, a: Value, b: Value) -> (Value, Value) {
        if self.ty(a) == self.ty(b) {
            (a, b)
        } else {
            (
                self.reshape(a, self.wide_masks),
                self.reshape(b, self.wide_masks),
            )
        }
    }

    fn simplify(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        use BinOp::*;
        let ty = self.ty(a);
        let ones = ty.element.mask();
        Some(match (op, self.bits_of(a), self.bits_of(b)) {
            (_, Some(x), Some(y)) => self.constant(ty, eval::binary(op, ty.element, x, y)),
            (Add | Sub | Or | Xor | Shl | UShr | SShr, _, Some(0)) | (Mul | UDiv, _, Some(1)) => a,
            (Mul | And, _, Some(0)) => b,
            (And, _, Some(y)) if y == ones => a,
            (Or, _, Some(y)) if y == ones => b,
            (Xor, _, Some(y)) if y == ones => self.not(a),
            (Sub, _, Some(y)) => self.binary_const(Add, a, y.wrapping_neg()),
            (Mul, _, Some(y)) if y.is_power_of_two() => self.binary_const(Shl, a, y.ilog2().into()),
            // A vector multiplication is slow.
            (Mul, _, Some(y))
                if ty.is_vector() && y.count_ones() == 2 && y & 1 == 1 && !self.is_short(a) =>
            {
                let shifted = if y == 3 {
                    self.add(a, a)
                } else {
                    self.binary_const(Mul, a, y - 1)
                };
                self.add(shifted, a)
            }
            (And | Or, ..) if a == b => a,
            (Sub, ..) if a == b => self.constant(ty, 0),
            (Add | Sub, ..) if !ty.is_vector() => return self.reassociate(op, a, b),
            _ => return None,
        })
    }

    /// Moves constants to the outside of a scalar sum, where addresses absorb them, and gathers the
    /// terms that a loop does not change.
    fn reassociate(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        // `a` is `x + c`, and `b` is `y + d`.
        let (x, c) = self.split_constant(a);
        let (y, d) = self.split_constant(b);
        if op == BinOp::Add && c != 0 && self.bits_of(b).is_some() {
            return Some(self.binary_const(op, x, (c as u64).wrapping_add(self.bits_of(b)?)));
        }
        if self.bits_of(b).is_none() && (c != 0 || d != 0) {
            let inner = self.binary(op, x, y);
            let constant = if op == BinOp::Add {
                c.wrapping_add(d)
            } else {
                c.wrapping_sub(d)
            };
            return Some(self.binary_const(BinOp::Add, inner, constant as u64));
        }
        match *self.program.op(a) {
            Op::Binary(BinOp::Add, moving, steady)
                if self.bits_of(b).is_none()
                    && self.level(steady).max(self.level(b)) < self.level(moving) =>
            {
                let steady = self.binary(op, steady, b);
                Some(self.add(moving, steady))
            }
            _ => None,
        }
    }

    /// An integer as `rest + constant`.
    pub fn split_constant(&self, value: Value) -> (Value, i64) {
        match *self.program.op(value) {
            Op::Binary(BinOp::Add, rest, constant) if let Some(bits) = self.bits_of(constant) => {
                (rest, eval::signed(self.ty(value).element, bits))
            }
            _ => (value, 0),
        }
    }

    /// A scalar less a loop's `variable`, wrapping, if that does not change in the loop.
    pub fn difference(&mut self, value: Value, variable: Value) -> Option<Value> {
        let is_steady = |term| self.level(term) < self.level(variable);
        match *self.program.op(value) {
            _ if value == variable => Some(self.int(0)),
            Op::Convert(Conversion::Truncate, whole) => self
                .difference(whole, variable)
                .map(|whole| self.convert(Conversion::Truncate, whole, Type::I32)),
            Op::Binary(op @ (BinOp::Add | BinOp::Sub), moving, steady) if is_steady(steady) => self
                .difference(moving, variable)
                .map(|rest| self.binary(op, rest, steady)),
            _ => None,
        }
    }

    /// Two or three operations on vectors that are one instruction.
    fn fuse(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        match (op, self.negation(a), self.negation(b)) {
            (BinOp::And | BinOp::Or, Some(a), Some(b)) => {
                let dual = self.binary(
                    if op == BinOp::And {
                        BinOp::Or
                    } else {
                        BinOp::And
                    },
                    a,
                    b,
                );
                return Some(self.not(dual));
            }
            (BinOp::And, _, Some(b)) => return Some(self.pure(ty, Op::Fused(Fused::AndNot, a, b))),
            (BinOp::And, Some(a), _) => return Some(self.pure(ty, Op::Fused(Fused::AndNot, b, a))),
            _ => {}
        }
        let (left, right) = if matches!(self.program.op(a), Op::Binary(BinOp::Shl, ..)) {
            (a, b)
        } else {
            (b, a)
        };
        match (op, self.program.op(left), self.program.op(right)) {
            (BinOp::Or, &Op::Binary(BinOp::Shl, x, up), &Op::Binary(BinOp::UShr, y, down))
                if self.caps.rotations
                    && x == y
                    && self.bits_of(up)?.checked_add(self.bits_of(down)?)
                        == Some(ty.element.bits().into()) =>
            {
                Some(self.pure(ty, Op::Fused(Fused::RotateLeft, x, up)))
            }
            _ => None,
        }
    }

    pub fn compare_const(&mut self, cmp: Cmp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(cmp, a, b)
    }

    pub fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        match (self.bits_of(a), self.bits_of(b)) {
            (Some(x), Some(y)) => {
                self.constant(ty.condition(), eval::compare(cmp, ty.element, x, y).into())
            }
            (Some(0), _) if cmp == Cmp::ULe => self.constant(ty.condition(), 1),
            _ if ty.is_vector()
                && matches!(cmp, Cmp::Eq | Cmp::Ne | Cmp::ULt | Cmp::ULe)
                && let (Some(a), Some(b)) = (self.unextended(a), self.unextended(b)) =>
            {
                let [a, b] = [a, b].map(|low| self.splat(low, ty.lanes));
                self.compare(cmp, a, b)
            }
            // Narrowing bits only to test them would take shuffles there and back.
            (_, Some(y))
                if self.wide_masks
                    && matches!(cmp, Cmp::Eq | Cmp::Ne)
                    && let &Op::Binary(BinOp::And, low, kept) = self.program.op(a)
                    && let (&Op::Convert(Conversion::Truncate, whole), Some(kept)) =
                        (self.program.op(low), self.bits_of(kept)) =>
            {
                let bits = self.binary_const(BinOp::And, whole, kept);
                self.compare_const(cmp, bits, y)
            }
            _ => self.legal(ty.condition(), Op::Compare(cmp, a, b)),
        }
    }

    /// The `I32` that an `I64` is extended from with zeros. For a vector, it may be a scalar.
    pub fn unextended(&self, value: Value) -> Option<Value> {
        match *self.program.op(value) {
            Op::Convert(Conversion::ZeroExtend, low) => Some(low),
            Op::Splat(scalar) => self.unextended(scalar),
            _ => None,
        }
    }

    pub fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> Value {
        use Conversion::*;
        let from = self.ty(a);
        let ty = Ty::new(to, from.lanes);
        match (conversion, self.program.op(a)) {
            _ if from == ty => a,
            (_, &Op::Const(bits)) => {
                self.constant(ty, eval::convert(conversion, from.element, to, bits))
            }
            (Truncate, &Op::Convert(ZeroExtend | SignExtend, inner))
            | (Bitcast, &Op::Convert(Bitcast, inner)) => inner,
            (SignExtend, _) if !ty.is_vector() && self.are_positive(a, a) => {
                self.convert(ZeroExtend, a, to)
            }
            // The constant stays outside, where an address absorbs it.
            (Truncate, _) if !ty.is_vector() && self.split_constant(a).1 != 0 => {
                let (rest, constant) = self.split_constant(a);
                let rest = self.convert(Truncate, rest, to);
                self.binary_const(BinOp::Add, rest, constant as u64)
            }
            (UnsignedToFloat, _) if ty.is_vector() && self.are_positive(a, a) => {
                self.convert(SignedToFloat, a, to)
            }
            _ => self.legal(ty, Op::Convert(conversion, a)),
        }
    }

    /// The condition may be a scalar, whatever the others are.
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        if let Some(inner) = self.negation(condition) {
            return self.select(inner, b, a);
        }
        match (
            self.bits_of(condition),
            self.program.op(a),
            self.program.op(b),
        ) {
            (Some(0), ..) | (_, Op::Undef, _) => return b,
            (Some(_), ..) | (_, _, Op::Undef) => return a,
            _ if a == b => return a,
            _ => {}
        }
        let ty = self.ty(a);
        let condition = if ty.is_vector() {
            self.splat(condition, ty.lanes)
        } else {
            condition
        };
        if ty.element == Type::Bool {
            let opposite = self.not(condition);
            return match (self.bits_of(a), self.bits_of(b)) {
                (Some(1), _) => self.binary(BinOp::Or, condition, b),
                (_, Some(1)) => self.binary(BinOp::Or, opposite, a),
                _ => {
                    let a = self.and(condition, a);
                    let b = self.and(opposite, b);
                    self.binary(BinOp::Or, a, b)
                }
            };
        }
        match *self.program.op(condition) {
            Op::Compare(Cmp::FLt, x, y) if self.caps.float_choices && (x, y) == (a, b) => {
                self.pure(ty, Op::Fused(Fused::Lesser, a, b))
            }
            Op::Compare(Cmp::FLt, x, y) if self.caps.float_choices && (y, x) == (a, b) => {
                self.pure(ty, Op::Fused(Fused::Greater, a, b))
            }
            // The conversion saturates at the low end by itself.
            Op::Compare(Cmp::FLt, least, x)
                if self.caps.out_of_range == OutOfRange::LeastInteger
                    && *self.program.op(a) == Op::Convert(Conversion::FloatToSigned, x)
                    && let (Some(least), Some(bits)) = (self.bits_of(least), self.bits_of(b))
                    && bits == 1 << (ty.element.bits() - 1)
                    && eval::float(self.ty(x).element, least) == -(bits as f64) =>
            {
                a
            }
            // Without mask registers, a blend costs more than masking what would be added.
            _ if ty.is_vector()
                && !self.caps.mask_registers
                && let &Op::Binary(
                    op @ (BinOp::Add | BinOp::Sub | BinOp::Or | BinOp::Xor),
                    from,
                    change,
                ) = self.program.op(a)
                && from == b =>
            {
                let zero = self.constant(ty, 0);
                let change = self.select(condition, change, zero);
                self.binary(op, b, change)
            }
            _ => {
                let condition = if ty.is_vector() {
                    self.reshape(condition, ty.wide)
                } else {
                    condition
                };
                self.pure(ty, Op::Select(condition, a, b))
            }
        }
    }

    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.pure(self.ty(a), Op::Fma(a, b, c))
    }

    /// A scalar in every lane. A vector stays as it is.
    pub fn splat(&mut self, a: Value, lanes: u32) -> Value {
        if self.ty(a).lanes == lanes {
            return a;
        }
        assert!(
            !self.ty(a).is_vector(),
            "a vector cannot change its number of lanes"
        );
        let ty = self.vector_ty(self.ty(a).element, lanes);
        match *self.program.op(a) {
            Op::Const(bits) => self.constant(ty, bits),
            Op::Undef => self.undef(ty),
            _ => self.pure(ty, Op::Splat(a)),
        }
    }

    pub fn reshape(&mut self, mask: Value, wide: bool) -> Value {
        let ty = Ty {
            wide,
            ..self.ty(mask)
        };
        match self.program.op(mask) {
            _ if ty == self.ty(mask) => mask,
            &Op::Reshape(inner) => inner,
            &Op::Unary(UnOp::Not, inner) => {
                let inner = self.reshape(inner, wide);
                self.not(inner)
            }
            op @ (Op::Const(_) | Op::Undef | Op::Splat(_)) => self.pure(ty, op.clone()),
            _ => self.pure(ty, Op::Reshape(mask)),
        }
    }

    pub fn any(&mut self, mask: Value) -> Value {
        self.test(mask, false)
    }

    pub fn all(&mut self, mask: Value) -> Value {
        self.test(mask, true)
    }

    fn test(&mut self, mask: Value, all: bool) -> Value {
        match *self.program.op(mask) {
            _ if !self.ty(mask).is_vector() => mask,
            Op::Const(bits) => self.bool(bits != 0),
            Op::Splat(scalar) => scalar,
            Op::Reshape(inner) => self.test(inner, all),
            Op::Unary(UnOp::Not, inner) => {
                let dual = self.test(inner, !all);
                self.not(dual)
            }
            _ => self.pure(
                Ty::scalar(Type::Bool),
                if all { Op::All(mask) } else { Op::Any(mask) },
            ),
        }
    }

    pub fn bits(&mut self, mask: Value) -> Value {
        match self.bits_of(mask) {
            Some(on) => self.int(on * (u64::MAX >> (64 - self.ty(mask).lanes))),
            None if !self.ty(mask).is_vector() => {
                let [one, zero] = [1, 0].map(|bit| self.int(bit));
                self.select(mask, one, zero)
            }
            None => self.pure(Ty::scalar(Type::I64), Op::Bits(mask)),
        }
    }

    /// One lane of a vector of numbers. A scalar stays as it is.
    pub fn extract(&mut self, a: Value, lane: u32) -> Value {
        let ty = Ty::scalar(self.ty(a).element);
        match *self.program.op(a) {
            _ if !self.ty(a).is_vector() => a,
            _ if let Some(bits) = self.program.constant_lane(a, lane) => self.constant(ty, bits),
            Op::Splat(scalar) => scalar,
            Op::Binary(BinOp::Add, base, steps)
                if matches!(
                    (self.program.op(base), self.program.op(steps)),
                    (Op::Splat(_), Op::Lanes(_))
                ) =>
            {
                let [base, step] = [base, steps].map(|term| self.extract(term, lane));
                self.add(base, step)
            }
            // Memory that never changes is read again, which is quicker than taking a lane out.
            Op::Load {
                address,
                stored,
                mask: None,
                version: 0,
            } if !self.program.is_per_lane(address) => self.load(
                address.plus((lane * stored.bytes()) as i32),
                stored,
                1,
                None,
                Stability::Constant,
            ),
            _ => self.pinned(ty, Op::Extract(a, lane)),
        }
    }

    pub fn insert(&mut self, vector: Value, scalar: Value, lane: u32) -> Value {
        self.pinned(self.ty(vector), Op::Insert(vector, scalar, lane))
    }

    /// See [`Op::Shuffle`]. The sources are vectors of numbers, of one type.
    pub fn shuffle(&mut self, sources: &[Value], picks: impl Iterator<Item = u32>) -> Value {
        let picks: Box<[u32]> = picks.collect();
        let ty = Ty {
            lanes: picks.len() as u32,
            ..self.ty(sources[0])
        };
        self.pure(
            ty,
            Op::Shuffle {
                sources: sources.into(),
                picks,
            },
        )
    }

    /// Transposes the 4×4 blocks that the vectors' quads make.
    pub fn transpose_quads(&mut self, [a, b, c, d]: [Value; 4]) -> [Value; 4] {
        let lanes = self.ty(a).lanes;
        let mut mix = |pair: [Value; 2], taken: [u32; 2]| {
            self.shuffle(
                &pair,
                (0..lanes)
                    .map(|lane| lane / 4 * 4 + taken[lane as usize % 2] + lane % 4 / 2 * lanes),
            )
        };
        let halves = [[0, 1], [2, 3]].map(|taken| [mix([a, b], taken), mix([c, d], taken)]);
        [0, 1, 2, 3].map(|word| mix(halves[word as usize / 2], [word % 2, word % 2 + 2]))
    }

    /// Reads what [`Self::storable`] made of an `element`.
    pub fn read_storable(&mut self, address: Address, element: Type, lanes: u32) -> Value {
        if element != Type::Bool {
            return self.read(address, Ty::new(element, lanes));
        }
        let number = self.read(address, Ty::new(Type::I32, lanes));
        self.compare_const(Cmp::Ne, number, 0)
    }

    /// The mask with every lane on, or none.
    pub fn uniform_mask(&mut self, is_on: bool, lanes: u32) -> Value {
        self.constant(self.vector_ty(Type::Bool, lanes), is_on.into())
    }

    /// The mask of the first `count` lanes.
    pub fn first_lanes(&mut self, count: Value, lanes: u32) -> Value {
        let count = self.convert(Conversion::Truncate, count, Type::I32);
        let numbers = self.steps(Ty::new(Type::I32, lanes), 1);
        let count = self.splat(count, lanes);
        self.compare(Cmp::SLt, numbers, count)
    }

    /// A `Bool` as the `I32` 0 or 1, which memory can hold. A number stays as it is.
    pub fn storable(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        if ty.element != Type::Bool {
            return a;
        }
        let [one, zero] = [1, 0].map(|bits| self.constant(Ty::new(Type::I32, ty.lanes), bits));
        self.select(a, one, zero)
    }
}
