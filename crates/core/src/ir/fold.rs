//! The algebra that [`Builder::emit`] applies. Each rule keeps the result's bits, NaN payloads
//! aside.

use super::{BinOp::*, *};

impl BinOp {
    pub fn is_commutative(self) -> bool {
        matches!(
            self,
            Add | Mul
                | UMulHigh
                | SMulHigh
                | UMin
                | UMax
                | SMin
                | SMax
                | And
                | Or
                | Xor
                | FAdd
                | FMul
        )
    }

    /// The value that this operation leaves any other unchanged with.
    pub fn identity(self, ty: Type) -> u64 {
        match self {
            And | UMin => ty.mask(),
            SMin => ty.mask() >> 1,
            SMax | FAdd => 1 << (ty.bits() - 1),
            _ => 0,
        }
    }
}

impl Cmp {
    /// The integer comparison of the swapped operands that holds when this one does not.
    pub fn negated_and_swapped(self) -> Option<Cmp> {
        Some(match self {
            Cmp::Eq => Cmp::Ne,
            Cmp::Ne => Cmp::Eq,
            Cmp::ULt => Cmp::ULe,
            Cmp::ULe => Cmp::ULt,
            Cmp::SLt => Cmp::SLe,
            Cmp::SLe => Cmp::SLt,
            Cmp::FEq | Cmp::FLt | Cmp::FLe => return None,
        })
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Cmp::SLt | Cmp::SLe)
    }
}

impl Function {
    /// The operands of a value that `op` makes.
    pub fn as_binary(&self, op: BinOp, value: Value) -> Option<(Value, Value)> {
        match self.op(value) {
            Op::Binary(found, a, b) if found == op => Some((a, b)),
            _ => None,
        }
    }

    /// The same, with a constant on the right.
    pub fn as_binary_const(&self, op: BinOp, value: Value) -> Option<(Value, u64)> {
        let (a, b) = self.as_binary(op, value)?;
        Some((a, self.constant(b)?))
    }

    /// A value as another plus a constant.
    pub fn as_offset(&self, value: Value) -> (Value, u64) {
        self.as_binary_const(Add, value).unwrap_or((value, 0))
    }

    /// The operand that `op` joins with `known` to make `value`.
    pub fn other_operand(&self, op: BinOp, value: Value, known: Value) -> Option<Value> {
        let (a, b) = self.as_binary(op, value)?;
        if a == known {
            Some(b)
        } else {
            (b == known).then_some(a)
        }
    }

    /// `a - b` as a constant times a value, when they are `(i + j) * value` and `(i + k) * value`.
    pub fn difference_of_products(&self, a: Value, b: Value) -> Option<(u64, Value)> {
        let (p, q) = self.as_binary(Mul, a)?;
        [(p, q), (q, p)].into_iter().find_map(|(row, width)| {
            let other_row = self.other_operand(Mul, b, width)?;
            let (i, j) = self.as_offset(row);
            let (other_i, k) = self.as_offset(other_row);
            (i == other_i).then_some((j.wrapping_sub(k) & self.ty(a).mask(), width))
        })
    }

    /// A value that agrees with this one in the given bits, and that is not masked or extended if
    /// it need not be.
    pub fn unmasked(&self, value: Value, bits: u64) -> Value {
        if let Some((raised, count)) = self.as_binary_const(SShr, value)
            && let Some((whole, same)) = self.as_binary_const(Shl, raised)
            && same == count
            && bits & !self.ty(value).mask().unbounded_shr(count as u32) == 0
        {
            return whole;
        }
        self.as_binary_const(And, value)
            .filter(|(_, mask)| bits & !mask == 0)
            .map_or(value, |(whole, _)| whole)
    }

    /// The float, if the value is Rust's saturating cast of one to a `u64`.
    pub fn float_cast(&self, value: Value) -> Option<Value> {
        // Lowering writes it as `if limit <= x { u64::MAX } else if 0.0 < x { x as u64 } else { 0
        // }`.
        let Op::Select(is_large, most, rest) = self.op(value) else {
            return None;
        };
        let (Op::Compare(Cmp::FLe, limit, float), Op::Select(is_positive, whole, zero)) =
            (self.op(is_large), self.op(rest))
        else {
            return None;
        };
        let Op::Compare(Cmp::FLt, floor, tested) = self.op(is_positive) else {
            return None;
        };
        let is_cast = (self.op(whole), tested)
            == (Op::Convert(Conversion::FloatToUnsigned, float), float)
            && [most, floor, zero].map(|constant| self.constant(constant))
                == [Some(u64::MAX), Some(0), Some(0)]
            && eval::float(self.ty(float), self.constant(limit)?) == u64::MAX as f64;
        is_cast.then_some(float)
    }

    /// The most that an integer can be, read as unsigned.
    fn most(&self, value: Value) -> u64 {
        self.interval(value, LOOK_BACK).most(self.ty(value))
    }

    /// The bits of an integer that may be set.
    fn possible_bits(&self, value: Value) -> u64 {
        // An interval knows nothing of low bits, which a mask or a shift may have cleared.
        let kept = match self.op(value) {
            Op::Binary(And, _, mask) => self.constant(mask),
            Op::Binary(Shl, _, count) => self
                .constant(count)
                .filter(|&count| count < 64)
                .map(|count| u64::MAX << count),
            _ => None,
        };
        u64::MAX.unbounded_shr(self.most(value).leading_zeros()) & kept.unwrap_or(u64::MAX)
    }
}

/// The bits of `a` that can show in `a & k`, or in `a << k`.
fn surviving_bits(op: BinOp, ty: Type, k: u64) -> u64 {
    match op {
        And => k,
        _ => ty.mask().unbounded_shr(k.min(64) as u32),
    }
}

/// How many operations back a bound is looked for.
const LOOK_BACK: u32 = 3;

impl Builder {
    /// Orders operands so that equal operations look alike, with a constant on the right.
    pub(crate) fn canonical(&self, op: Op) -> Op {
        let rank = |value| (self.function.constant(value).is_some(), value);
        match op {
            Op::Binary(op, a, b) if op.is_commutative() && rank(a) > rank(b) => {
                Op::Binary(op, b, a)
            }
            Op::Compare(cmp @ (Cmp::Eq | Cmp::Ne | Cmp::FEq), a, b) if rank(a) > rank(b) => {
                Op::Compare(cmp, b, a)
            }
            // Memory that nothing writes has no races to report.
            Op::Load(access) => Op::Load(Access {
                site: None,
                ..access
            }),
            _ => op,
        }
    }

    /// Something simpler than the operation.
    pub(super) fn fold(&mut self, ty: Type, op: Op) -> Option<Value> {
        if let Some(bits) = eval::pure(&self.function, ty, op, |operand| {
            self.function.constant(operand)
        }) {
            return Some(self.constant(ty, bits));
        }
        match op {
            Op::Unary(op, a) => self.fold_unary(op, a),
            Op::Binary(op, a, b) if ty.is_float() => self.fold_float(op, ty, a, b),
            Op::Binary(op, a, b) => match self.function.constant(b) {
                Some(bits) => self.fold_integer_const(op, ty, a, bits),
                None => self.fold_integer(op, ty, a, b),
            },
            Op::Compare(cmp, a, b) => self.fold_compare(cmp, a, b),
            Op::Convert(conversion, a) => self.fold_convert(conversion, a),
            Op::Select(condition, a, b) => self.fold_select(ty, condition, a, b),
            Op::Load(access) => {
                let MemoryKind::Table(bytes) = &self.function.memories[access.memory].kind else {
                    return None;
                };
                let bits = eval::load(bytes, &access, self.function.constant(access.index)?)?;
                Some(self.constant(ty, bits))
            }
            _ => None,
        }
    }

    fn fold_unary(&mut self, op: UnOp, a: Value) -> Option<Value> {
        match (op, self.function.op(a)) {
            (UnOp::Not | UnOp::FNeg, Op::Unary(inner, x)) if inner == op => Some(x),
            (UnOp::Pin, Op::Unary(UnOp::Pin, _)) => Some(a),
            (UnOp::FAbs, Op::Unary(UnOp::FAbs | UnOp::FNeg, x)) => Some(self.unary(op, x)),
            (UnOp::Not, Op::Compare(cmp, x, y)) => {
                Some(self.compare(cmp.negated_and_swapped()?, y, x))
            }
            _ => None,
        }
    }

    fn fold_float(&mut self, op: BinOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.function.constant(b) {
            let k = eval::float(ty, bits);
            let reciprocal = if ty == Type::F32 {
                (1.0 / k as f32).into()
            } else {
                1.0 / k
            };
            // Dividing by a power of two and multiplying by its reciprocal round alike.
            let is_power_of_two = |x: f64| {
                let has_no_fraction = x.to_bits() << 12 == 0;
                let is_normal = match ty {
                    Type::F32 => (x as f32).is_normal(),
                    _ => x.is_normal(),
                };
                has_no_fraction && is_normal
            };
            return match op {
                FMul | FDiv if k == 1.0 => Some(a),
                // Only `x + -0.0` and `x - 0.0` keep the sign of a zero.
                FAdd | FSub if k == 0.0 && k.is_sign_negative() == (op == FAdd) => Some(a),
                FDiv if is_power_of_two(k) && is_power_of_two(reciprocal) => {
                    let reciprocal = self.float(ty, reciprocal);
                    Some(self.binary(FMul, a, reciprocal))
                }
                _ => None,
            };
        }
        match (op, self.function.op(a), self.function.op(b)) {
            (FAdd, _, Op::Unary(UnOp::FNeg, y)) => Some(self.binary(FSub, a, y)),
            (FAdd, Op::Unary(UnOp::FNeg, x), _) => Some(self.binary(FSub, b, x)),
            (FSub, _, Op::Unary(UnOp::FNeg, y)) => Some(self.binary(FAdd, a, y)),
            (FMul | FDiv, Op::Unary(UnOp::FNeg, x), Op::Unary(UnOp::FNeg, y)) => {
                Some(self.binary(op, x, y))
            }
            _ => None,
        }
    }

    fn fold_integer_const(&mut self, op: BinOp, ty: Type, a: Value, k: u64) -> Option<Value> {
        let f = &self.function;
        let possible = std::cell::LazyCell::new(|| f.possible_bits(a));
        let inner = f.as_binary_const(op, a);
        Some(match op {
            Add | Sub | Or | Xor | Shl | UShr | SShr | UMax if k == 0 => a,
            Mul | UDiv | SDiv if k == 1 => a,
            Mul | UMulHigh | SMulHigh | UMin if k == 0 => self.constant(ty, 0),
            URem | SRem | UMulHigh if k == 1 => self.constant(ty, 0),
            // This comes first, because unrolling counts on `x & 0` being a constant.
            And if *possible & k == 0 => self.constant(ty, 0),
            And if *possible & !k == 0 => a,
            // A mask or an extension of `a` is idle if it changes only bits that are dropped here.
            And | Shl
                if let whole = f.unmasked(a, surviving_bits(op, ty, k))
                    && whole != a =>
            {
                self.binary_const(op, whole, k)
            }
            // A chain of 8- or 16-bit arithmetic wraps only at its end.
            And if k & k.wrapping_add(1) == 0
                && let Op::Binary(op @ (Add | Sub | Mul), x, y) = f.op(a)
                && let [p, q] = [x, y].map(|operand| f.unmasked(operand, k))
                && (p, q) != (x, y) =>
            {
                let unwrapped = self.binary(op, p, q);
                self.binary_const(And, unwrapped, k)
            }
            Or if k == ty.mask() => self.constant(ty, k),
            Xor if k == ty.mask() => self.not(a),
            UMin if f.most(a) <= k => a,
            UShr if k < 64 && *possible >> k == 0 => self.constant(ty, 0),
            SShr if *possible >> (ty.bits() - 1) == 0 => self.binary_const(UShr, a, k),
            Sub => self.binary_const(Add, a, k.wrapping_neg()),
            UDiv if k.is_power_of_two() => self.binary_const(UShr, a, k.ilog2().into()),
            URem if k.is_power_of_two() => self.binary_const(And, a, k - 1),
            // `(x op j) op k` is `x op (j op k)`.
            Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax => {
                let (x, j) = inner?;
                self.binary_const(op, x, eval::binary(op, ty, j, k))
            }
            // `x >> k << k` clears the low bits.
            Shl if k < ty.bits().into()
                && let Some((x, j)) = f.as_binary_const(UShr, a).or(f.as_binary_const(SShr, a))
                && j == k =>
            {
                self.binary_const(And, x, u64::MAX << k)
            }
            Shl | UShr | SShr => {
                let (x, j) = inner.filter(|&(_, j)| j.saturating_add(k) < ty.bits().into())?;
                self.binary_const(op, x, j + k)
            }
            _ => return None,
        })
    }

    fn fold_integer(&mut self, op: BinOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        let f = &self.function;
        match op {
            And | Or | UMin | UMax | SMin | SMax if a == b => Some(a),
            Xor if a == b => Some(self.constant(ty, 0)),
            Shl | UShr | SShr if f.constant(a) == Some(0) => Some(a),
            // `!y & y` is 0, `(y & z) & y` is `y & z`, and `(y | z) & y` is `y`. Likewise for `|`.
            And | Or => [(a, b), (b, a)].into_iter().find_map(|(x, y)| {
                let f = &self.function;
                if f.op(x) == Op::Unary(UnOp::Not, y) {
                    return Some(self.constant(ty, if op == And { 0 } else { u64::MAX }));
                }
                let dual = if op == And { Or } else { And };
                f.other_operand(op, x, y)
                    .map(|_| x)
                    .or(f.other_operand(dual, x, y).map(|_| y))
            }),
            // `(whole - part) + part` is `whole`.
            Add => [(a, b), (b, a)].into_iter().find_map(|(x, y)| {
                f.as_binary(Sub, x)
                    .and_then(|(whole, part)| (part == y).then_some(whole))
            }),
            Sub => {
                let (x, j) = f.as_offset(a);
                let (y, k) = f.as_offset(b);
                if x == y {
                    Some(self.constant(ty, j.wrapping_sub(k)))
                } else if let Some((rows, width)) = f.difference_of_products(a, b) {
                    Some(self.binary_const(Mul, width, rows))
                } else {
                    f.other_operand(Add, a, b)
                }
            }
            _ => None,
        }
    }

    fn fold_compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Option<Value> {
        let f = &self.function;
        let left = f.constant(a);
        let right = f.constant(b);
        let most = |value| f.most(value);
        let settled = match (cmp, left, right) {
            (Cmp::FEq | Cmp::FLt | Cmp::FLe, ..) => None,
            _ if a == b => Some(matches!(cmp, Cmp::Eq | Cmp::ULe | Cmp::SLe)),
            (Cmp::ULt, _, Some(0)) => Some(false),
            (Cmp::ULe, Some(0), _) => Some(true),
            (Cmp::ULt, _, Some(k)) if most(a) < k => Some(true),
            (Cmp::ULe, _, Some(k)) if most(a) <= k => Some(true),
            (Cmp::ULt, Some(k), _) if most(b) <= k => Some(false),
            (Cmp::ULe, Some(k), _) if most(b) < k => Some(false),
            _ => None,
        };
        if let Some(holds) = settled.or_else(|| self.truth_of_comparison(Op::Compare(cmp, a, b))) {
            return Some(self.constant(Type::Bool, holds.into()));
        }
        // A test of an enum's tag becomes a test of the conditions that chose the tag.
        let (Op::Select(condition, x, y), Some(_)) = (f.op(a), right) else {
            return None;
        };
        self.is_choice_of_constants(a, 4).then(|| {
            let x = self.compare(cmp, x, b);
            let y = self.compare(cmp, y, b);
            self.select(condition, x, y)
        })
    }

    fn is_choice_of_constants(&self, value: Value, depth: u32) -> bool {
        match self.function.op(value) {
            Op::Const(_) => true,
            Op::Select(_, a, b) => {
                depth > 0
                    && [a, b]
                        .iter()
                        .all(|&arm| self.is_choice_of_constants(arm, depth - 1))
            }
            _ => false,
        }
    }

    fn fold_convert(&mut self, conversion: Conversion, a: Value) -> Option<Value> {
        use Conversion::*;
        let Op::Convert(inner, x) = self.function.op(a) else {
            return None;
        };
        matches!(
            (conversion, inner),
            (Truncate, ZeroExtend | SignExtend) | (Bitcast, Bitcast)
        )
        .then_some(x)
    }

    fn fold_select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(holds) = self.truth(condition) {
            return Some(if holds { a } else { b });
        }
        let f = &self.function;
        Some(match (f.op(condition), f.op(a), f.op(b)) {
            _ if a == b => a,
            (_, _, Op::Undef) => a,
            (_, Op::Undef, _) => b,
            (Op::Unary(UnOp::Not, negated), ..) => self.select(negated, b, a),
            (_, Op::Select(inner, x, _), _) if inner == condition => self.select(condition, x, b),
            (_, _, Op::Select(inner, _, y)) if inner == condition => self.select(condition, a, y),
            // A choice of Booleans, one of them constant, is logic.
            (_, Op::Const(1), _) if ty == Type::Bool => self.binary(Or, condition, b),
            (_, _, Op::Const(0)) if ty == Type::Bool => self.binary(And, condition, a),
            (_, Op::Const(_), _) if ty == Type::Bool => {
                let negated = self.not(condition);
                self.binary(And, negated, b)
            }
            (_, _, Op::Const(_)) if ty == Type::Bool => {
                let negated = self.not(condition);
                self.binary(Or, negated, a)
            }
            // A choice between the two integers that were compared is their minimum or maximum.
            (Op::Compare(cmp, x, y), ..) if (x, y) == (a, b) || (x, y) == (b, a) => match cmp {
                Cmp::Eq => b,
                Cmp::Ne => a,
                Cmp::ULt | Cmp::ULe => self.binary(if x == a { UMin } else { UMax }, a, b),
                Cmp::SLt | Cmp::SLe => self.binary(if x == a { SMin } else { SMax }, a, b),
                Cmp::FEq | Cmp::FLt | Cmp::FLe => return None,
            },
            _ => return None,
        })
    }
}
