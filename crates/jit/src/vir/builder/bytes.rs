//! Work that goes from bytes in memory to bytes in memory, done with four bytes in each lane.

use super::*;

use rustc_hash::FxHashMap;

const ONES: u64 = 0x0101_0101;

struct Packer<'a> {
    b: &'a mut Builder,
    ty: Ty,
    done: FxHashMap<Value, Option<Value>>,
}

impl Builder {
    /// The low byte of each lane, side by side, if the whole of the value can be computed so.
    pub fn packed_bytes(&mut self, value: Value) -> Option<Value> {
        let lanes = self.ty(value).lanes;
        let fills_registers =
            self.caps.byte_arithmetic && lanes.is_multiple_of(4 * self.caps.lanes);
        let mut packer = Packer {
            ty: Ty::new(Type::I32, lanes / 4),
            b: self,
            done: FxHashMap::default(),
        };
        fills_registers.then(|| packer.low(value)).flatten()
    }
}

impl Packer<'_> {
    /// A mask gives bytes of all ones.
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

    /// Operands that are compared must fit a byte.
    fn exact(&mut self, operands: [Value; 2]) -> Option<[Value; 2]> {
        let [a, b] =
            operands.map(|operand| self.low(operand).filter(|_| self.b.bound(operand) <= 0xff));
        Some([a?, b?])
    }

    fn on_bytes(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.b.pure(self.ty, Op::Fused(Fused::OnBytes(op), a, b))
    }

    fn equal(&mut self, a: Value, b: Value) -> Value {
        // The difference is cut to 0 or 1, and one less than that is the mask.
        let difference = self.b.binary(BinOp::Xor, a, b);
        let one = self.b.constant(self.ty, ONES);
        let differs = self.on_bytes(BinOp::UMin, difference, one);
        self.on_bytes(BinOp::Sub, differs, one)
    }

    fn pack(&mut self, value: Value) -> Option<Value> {
        use BinOp::*;
        let is_mask = self.b.ty(value).is_mask();
        Some(match *self.b.program.op(value) {
            Op::Const(bits) => {
                let byte = if is_mask { bits * 0xff } else { bits & 0xff };
                self.b.constant(self.ty, byte * ONES)
            }
            Op::Splat(scalar) if !is_mask => {
                let byte = self.b.binary_const(And, scalar, 0xff);
                let word = self.b.binary_const(Mul, byte, ONES);
                self.b.splat(word, self.ty.lanes)
            }
            Op::Load {
                address,
                stored: Stored::U8,
                mask: None,
                version,
            } => {
                let stability = self.b.stability_of(version)?;
                self.b.load(
                    address,
                    Stored::Whole(Type::I32),
                    self.ty.lanes,
                    None,
                    stability,
                )
            }
            Op::Unary(UnOp::Not, a) => self.low(a).map(|a| self.b.not(a))?,
            // The low byte of these depends only on the low bytes of the operands.
            Op::Binary(op @ (And | Or | Xor | Add | Sub), a, b) => {
                let a = self.low(a)?;
                let b = self.low(b)?;
                if matches!(op, Add | Sub) {
                    self.on_bytes(op, a, b)
                } else {
                    self.b.binary(op, a, b)
                }
            }
            // What fits a byte is not negative, so the signed forms are the unsigned ones.
            Op::Binary(op @ (UMin | UMax | SMin | SMax), a, b) => {
                let [a, b] = self.exact([a, b])?;
                let is_min = matches!(op, UMin | SMin);
                self.on_bytes(if is_min { UMin } else { UMax }, a, b)
            }
            Op::Fused(Fused::AndNot, a, b) => {
                let a = self.low(a)?;
                let b = self.low(b)?;
                self.b.pure(self.ty, Op::Fused(Fused::AndNot, a, b))
            }
            Op::Compare(cmp, a, b) => {
                let [a, b] = self.exact([a, b])?;
                // `a <= b` if `a` is the lesser, and `a < b` unless `a` is the greater.
                let (other, is_opposite) = match cmp {
                    Cmp::Eq | Cmp::Ne => (b, cmp == Cmp::Ne),
                    Cmp::ULe | Cmp::SLe => (self.on_bytes(UMin, a, b), false),
                    _ => (self.on_bytes(UMax, a, b), true),
                };
                let equal = self.equal(a, other);
                if is_opposite {
                    self.b.not(equal)
                } else {
                    equal
                }
            }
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
}
