//! Work that goes from narrow integers in memory to narrow integers in memory, done with four bytes
//! or two shorts in each lane. Each of those is a *part*, which holds the low bits of one point's
//! value.

use super::*;

use BinOp::*;
use rustc_hash::FxHashMap;

struct Packer<'a> {
    b: &'a mut Builder,
    /// Of a part: 8 or 16.
    bits: u64,
    /// Of the packed vectors.
    ty: Ty,
    done: FxHashMap<Value, Option<Value>>,
}

impl Builder {
    /// What a store of bytes or shorts would leave in memory, as whole lanes, if all of the value
    /// can be computed so.
    pub fn packed(&mut self, value: Value, stored: Stored) -> Option<Value> {
        let parts = 4 / stored.bytes();
        let lanes = self.ty(value).lanes;
        let fills_registers =
            parts > 1 && self.caps.part_arithmetic && lanes.is_multiple_of(parts * self.caps.lanes);
        if !fills_registers {
            return None;
        }
        let mut packer = Packer {
            bits: (8 * stored.bytes()).into(),
            ty: Ty::new(Type::I32, lanes / parts),
            b: self,
            done: FxHashMap::default(),
        };
        packer.low(value)
    }

    /// The low bytes of a value that needs shorts on the way, two in the low half of each lane.
    pub(super) fn packed_through_shorts(&mut self, value: Value) -> Option<Value> {
        let shorts = self.packed(value, Stored::U16)?;
        let bytes = self.binary_const(And, shorts, 0x00ff_00ff);
        let second = self.binary_const(UShr, bytes, 8);
        Some(self.binary(Or, bytes, second))
    }
}

impl Packer<'_> {
    /// A mask gives parts of all ones.
    fn low(&mut self, value: Value) -> Option<Value> {
        if !self.done.contains_key(&value) {
            let ty = self.b.ty(value);
            let packed = (!ty.wide && !ty.element.is_float())
                .then(|| self.pack(value))
                .flatten();
            self.done.insert(value, packed);
        }
        self.done[&value]
    }

    fn pack(&mut self, value: Value) -> Option<Value> {
        let is_mask = self.b.ty(value).is_mask();
        Some(match *self.b.program.op(value) {
            Op::Const(bits) => self.constant(if is_mask { bits.wrapping_neg() } else { bits }),
            Op::Splat(scalar) if !is_mask => {
                let part = self.b.binary_const(And, scalar, self.mask());
                let word = self.b.binary_const(Mul, part, self.ones());
                self.b.splat(word, self.ty.lanes)
            }
            Op::Load {
                address,
                stored,
                mask: None,
                version,
            } => self.load(address, stored, version)?,
            Op::Unary(UnOp::Not, a) => self.low(a).map(|a| self.b.not(a))?,
            Op::Binary(op, a, b) => self.binary(op, a, b)?,
            Op::Fused(Fused::MulShorts, a, b) => self.binary(Mul, a, b)?,
            Op::Fused(Fused::AndNot, a, b) => {
                let a = self.low(a)?;
                let b = self.low(b)?;
                self.b.pure(self.ty, Op::Fused(Fused::AndNot, a, b))
            }
            Op::Compare(cmp, a, b) => self.compare(cmp, a, b)?,
            // A select takes whole lanes, so here it is done bit by bit.
            Op::Select(mask, a, b) => {
                let mask = self.low(mask)?;
                let a = self.low(a)?;
                let b = self.low(b)?;
                let inverse = self.b.not(mask);
                let a = self.b.and(mask, a);
                let b = self.b.and(inverse, b);
                self.b.binary(Or, a, b)
            }
            _ => return None,
        })
    }

    fn load(&mut self, address: Address, stored: Stored, version: u32) -> Option<Value> {
        let stability = self.b.stability_of(version)?;
        let lanes = self.ty.lanes;
        let mut load = |stored| self.b.load(address, stored, lanes, None, stability);
        match (stored, self.bits) {
            (Stored::U8, 8) | (Stored::U16, 16) => Some(load(Stored::Whole(Type::I32))),
            // Each lane gets two bytes, of which the second has to move up to its own part.
            (Stored::U8, 16) => {
                let pair = load(Stored::U16);
                let raised = self.b.binary_const(Shl, pair, 8);
                let both = self.b.binary(Or, pair, raised);
                Some(self.b.binary_const(And, both, 0x00ff_00ff))
            }
            _ => None,
        }
    }

    fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let count = self.b.program.constant(b).filter(|&count| count < 32);
        Some(match op {
            // The low bits of these depend only on the low bits of the operands.
            And | Or | Xor => {
                let [a, b] = [self.low(a)?, self.low(b)?];
                self.b.binary(op, a, b)
            }
            // No instruction multiplies bytes.
            Mul if self.bits == 8 => return None,
            Add | Sub | Mul => {
                let [a, b] = [self.low(a)?, self.low(b)?];
                self.on_parts(op, a, b)
            }
            Shl => {
                let a = self.low(a)?;
                self.shift_left(a, count?)
            }
            UShr | SShr => self.low_of_shift(op == SShr, a, count?)?,
            UMin | UMax | SMin | SMax => {
                let [least, most] = self.order(matches!(op, SMin | SMax), [a, b])?;
                let [a, b] = [self.low(a)?, self.low(b)?];
                let is_min = matches!(op, UMin | SMin);
                self.on_parts(if is_min { least } else { most }, a, b)
            }
            _ => return None,
        })
    }

    /// Of `a >> count`.
    fn low_of_shift(&mut self, is_signed: bool, a: Value, count: u64) -> Option<Value> {
        // The IR wraps a narrow integer by shifting it up to the top of 32 bits, and back down.
        let above = 32 - self.bits;
        if let Op::Binary(Shl, inner, up) = *self.b.program.op(a)
            && let Some(up) = self.b.program.constant(up).filter(|&up| up < 32)
        {
            if count <= up.min(above) {
                let inner = self.low(inner)?;
                return Some(self.shift_left(inner, up - count));
            }
            if up >= above {
                let inner = self.low(inner)?;
                let top = self.shift_left(inner, up - above);
                return Some(self.shift_right(is_signed, top, count - above));
            }
        }
        let [least, _] = self.order(is_signed, [a, a])?;
        let a = self.low(a).filter(|_| count < self.bits)?;
        Some(self.shift_right(least == SMin, a, count))
    }

    fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Option<Value> {
        let is_equality = matches!(cmp, Cmp::Eq | Cmp::Ne);
        let [least, most] = self.order(is_equality || cmp.is_signed(), [a, b])?;
        let [a, b] = [self.low(a)?, self.low(b)?];
        // `a <= b` if `a` is the lesser, and `a < b` unless `a` is the greater.
        let (other, is_opposite) = match cmp {
            Cmp::Eq | Cmp::Ne => (b, cmp == Cmp::Ne),
            Cmp::ULe | Cmp::SLe => (self.on_parts(least, a, b), false),
            _ => (self.on_parts(most, a, b), true),
        };
        // The difference is cut to 0 or 1, and one less than that is the mask of equal parts.
        let difference = self.b.binary(Xor, a, other);
        let one = self.constant(1);
        let differs = self.on_parts(UMin, difference, one);
        let equal = self.on_parts(Sub, differs, one);
        Some(if is_opposite {
            self.b.not(equal)
        } else {
            equal
        })
    }

    /// The minimum and the maximum that order parts as their whole values are ordered, if each of
    /// those fits a part.
    fn order(&self, is_signed: bool, values: [Value; 2]) -> Option<[BinOp; 2]> {
        if values.iter().any(|&it| self.b.ty(it).element != Type::I32) {
            return None;
        }
        let half = 1 << (self.bits - 1);
        let fits_signed = |&value: &Value| {
            let bounds = self.b.interval(value).bounds(Type::I32, true);
            -half <= bounds.least && bounds.most < half
        };
        // What fits unsigned is not negative, so either order is the unsigned one.
        if values.iter().all(|&it| self.b.bound(it) <= self.mask()) {
            Some([UMin, UMax])
        } else {
            (is_signed && values.iter().all(fits_signed)).then_some([SMin, SMax])
        }
    }

    /// Whole lanes are shifted, and the bits that cross into another part are cleared.
    fn shift_left(&mut self, parts: Value, count: u64) -> Value {
        if self.bits == 16 && count > 0 {
            let factor = self.constant(1 << count);
            return self.on_parts(Mul, parts, factor);
        }
        let shifted = self.b.binary_const(Shl, parts, count);
        let kept = self.constant(self.mask() << count);
        self.b.and(shifted, kept)
    }

    /// `count` is less than a part's bits.
    fn shift_right(&mut self, is_signed: bool, parts: Value, count: u64) -> Value {
        let shifted = self.b.binary_const(UShr, parts, count);
        let kept = self.constant(self.mask() >> count);
        let logical = self.b.and(shifted, kept);
        if !is_signed {
            return logical;
        }
        // This copies the sign bit into those above it.
        let sign = self.constant(1 << (self.bits - 1 - count));
        let flipped = self.b.binary(Xor, logical, sign);
        self.on_parts(Sub, flipped, sign)
    }

    fn on_parts(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let fused = match self.bits {
            8 => Fused::OnBytes(op),
            _ => Fused::OnShorts(op),
        };
        self.b.pure(self.ty, Op::Fused(fused, a, b))
    }

    /// The low bits of `bits`, in each part.
    fn constant(&mut self, bits: u64) -> Value {
        self.b.constant(self.ty, (bits & self.mask()) * self.ones())
    }

    fn mask(&self) -> u64 {
        (1 << self.bits) - 1
    }

    /// A word with 1 in each part.
    fn ones(&self) -> u64 {
        u64::from(u32::MAX) / self.mask()
    }
}
