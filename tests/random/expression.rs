//! Random values.

use crate::program::{DATA, Generator, SMALL, edge_bits};
use ambidex_core::ir::{BinOp::*, Conversion::*, *};

const INTEGER_COMPARISONS: [Cmp; 6] = [Cmp::Eq, Cmp::Ne, Cmp::ULt, Cmp::ULe, Cmp::SLt, Cmp::SLe];

impl Generator {
    pub fn integer_type(&mut self) -> Type {
        self.pick(&[Type::I32, Type::I64])
    }

    pub fn float_type(&mut self) -> Type {
        if self.style.doubles && self.random.bool() {
            Type::F64
        } else {
            Type::F32
        }
    }

    pub fn any_type(&mut self) -> Type {
        match self.random.u8(..8) {
            0 => Type::Bool,
            1..=3 if self.style.any_floats => self.float_type(),
            _ => self.integer_type(),
        }
    }

    pub fn value(&mut self, ty: Type, depth: u32) -> Value {
        if depth == 0 || self.one_in(5) {
            return self.leaf(ty);
        }
        match ty {
            _ if self.one_in(8) => {
                let [condition, a, b] = [Type::Bool, ty, ty].map(|ty| self.value(ty, depth - 1));
                self.select(condition, a, b)
            }
            Type::Bool => self.condition(depth - 1),
            Type::I32 | Type::I64 => self.integer(ty, depth - 1),
            Type::F32 | Type::F64 => self.float(ty, depth - 1),
        }
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let values: Vec<_> = self
            .values
            .iter()
            .copied()
            .filter(|&value| self.ty(value) == ty)
            .collect();
        let locals: Vec<_> = self
            .locals
            .iter()
            .copied()
            .filter(|&local| self.local_shape(local).0 == ty)
            .collect();
        match self.random.u8(..12) {
            0..=2 if !values.is_empty() => self.pick(&values),
            0..=5 if !locals.is_empty() => {
                let local = self.pick(&locals);
                let access = self.element_of(local);
                self.emit(ty, Op::Load(access))
            }
            ..10 if ty == Type::Bool => self.index_condition(),
            ..8 if ty.is_integer() && self.random.bool() => {
                let index = self.index(1);
                self.resize(index, ty)
            }
            ..9 => self.load(ty),
            _ => {
                let bits = edge_bits(&mut self.random, ty);
                self.constant(ty, bits)
            }
        }
    }

    /// From a read-only memory.
    pub fn load(&mut self, ty: Type) -> Value {
        let (memory, size, len) = match self.pick(&[DATA, DATA, SMALL, 6, 7]) {
            6 => (self.args, 8, self.constant(Type::I64, 6)),
            7 => (self.table, 8, self.constant(Type::I64, 8)),
            n => (
                self.buffers[n],
                self.b.function.buffers[n].element_size,
                self.builtin(Builtin::Len(n as u32)),
            ),
        };
        let index = self.index_below(len);
        let stride = if memory == self.table { 16 } else { size };
        let access = Access {
            stride,
            ..self.field(memory, index, size)
        };
        let access = Access {
            ty: if access.ty.bytes() * 8 == ty.bits() {
                Stored::Whole(ty)
            } else {
                access.ty
            },
            ..access
        };
        let loaded = self.emit(access.ty.value_type(), Op::Load(access));
        self.resize(loaded, ty)
    }

    /// An integer field of an element.
    pub fn field(&mut self, memory: Memory, index: Value, size: u32) -> Access {
        let types = [
            Stored::U8,
            Stored::U16,
            Stored::Whole(Type::I32),
            Stored::Whole(Type::I64),
        ];
        let fitting: Vec<_> = types
            .into_iter()
            .filter(|ty| size.is_multiple_of(ty.bytes()))
            .collect();
        let ty = if self.one_in(4) {
            self.pick(&fitting)
        } else {
            fitting[fitting.len() - 1]
        };
        let offset = self.random.u32(..size / ty.bytes()) * ty.bytes();
        self.access(memory, index, size, offset, ty)
    }

    pub fn element_of(&mut self, local: Memory) -> Access {
        let (ty, len) = self.local_shape(local);
        let len = self.constant(Type::I64, len);
        Access::local(local, self.index_below(len), ty)
    }

    /// An integer as any other type.
    pub fn resize(&mut self, value: Value, to: Type) -> Value {
        let conversion = match (self.ty(value), to) {
            (from, _) if from == to => return value,
            (_, Type::I32) => Truncate,
            (_, Type::I64) => self.pick(&[ZeroExtend, SignExtend]),
            _ => self.pick(&[SignedToFloat, UnsignedToFloat]),
        };
        self.convert(conversion, value, to)
    }

    /// A checked index, which only a reckless program lets fail.
    pub fn index_below(&mut self, len: Value) -> Value {
        let fixed_len = self.b.function.constant(len);
        if let Some(len) = fixed_len.filter(|&len| len == 1 || self.random.bool()) {
            let index = self.random.u64(..len);
            return self.constant(Type::I64, index);
        }
        let wanted = if self.one_in(5) {
            self.value(Type::I64, 1)
        } else {
            self.index(2)
        };
        let last = self.binary_const(Sub, len, 1);
        let index = match self.random.u8(..4) {
            _ if self.style.reckless && self.one_in(6) => wanted,
            0 => self.binary(URem, wanted, len),
            1 => self.binary(UMin, wanted, last),
            2 => {
                let positive = self.binary_const(SMax, wanted, 0);
                self.binary(SMin, positive, last)
            }
            _ => {
                let fits = self.compare(Cmp::ULt, wanted, len);
                let first = self.constant(Type::I64, 0);
                self.select(fits, wanted, first)
            }
        };
        let ok = self.compare(Cmp::ULt, index, len);
        self.check(ok, &[index, len]);
        index
    }

    /// Arithmetic on coordinates, sizes and counters: what the analysis of ranges feeds on.
    pub fn index(&mut self, depth: u32) -> Value {
        if depth == 0 || self.one_in(4) {
            return self.index_leaf();
        }
        let a = self.index(depth - 1);
        let small = self.random.u64(1..5);
        match self.random.u8(..12) {
            0..=2 => {
                let op = self.pick(&[
                    Add, Add, Sub, Sub, Mul, UDiv, URem, SDiv, SRem, Shl, UShr, SShr, And, Or, Xor,
                ]);
                self.binary_const(op, a, small)
            }
            3 => {
                let narrow = self.convert(Truncate, a, Type::I32);
                let moved = self.binary_const(Sub, narrow, small);
                self.resize(moved, Type::I64)
            }
            4 => {
                let op = self.pick(&[Add, Sub, Mul]);
                let bits = edge_bits(&mut self.random, Type::I64);
                self.binary_const(op, a, bits)
            }
            6 => {
                // A neighbour that is wrapped or clamped to the grid.
                let point = self.builtin(Builtin::Point(0));
                let size = self.builtin(Builtin::Size(0));
                let moved = self.binary_const(Add, point, small.wrapping_sub(3));
                let op = self.pick(&[URem, SRem, SRem, UMin, SMin, SMax]);
                let around = self.binary(Add, moved, size);
                let last = self.binary_const(Sub, size, 1);
                let place = self.pick(&[moved, around]);
                self.binary(
                    op,
                    place,
                    if matches!(op, URem | SRem) {
                        size
                    } else {
                        last
                    },
                )
            }
            5 => {
                let b = self.index(depth - 1);
                let cmp = self.pick(&INTEGER_COMPARISONS);
                let condition = self.compare(cmp, a, b);
                let difference = self.binary(Sub, b, a);
                let half = self.binary_const(UShr, difference, 1);
                let middle = self.binary(Add, a, half);
                let chosen = self.pick(&[b, difference, middle]);
                self.select(condition, chosen, a)
            }
            _ => {
                let op = self.pick(&[Add, Add, Add, Sub, Mul, Mul, UMin, UMax, SMin, SMax]);
                let b = self.index(depth - 1);
                self.binary(op, a, b)
            }
        }
    }

    fn index_leaf(&mut self) -> Value {
        use Builtin::*;
        let axis = self.random.u8(..self.style.rank as u8);
        let builtin = match self.random.u8(..16) {
            0..=4 if !self.indices.is_empty() => {
                return self.indices[self.random.usize(..self.indices.len())];
            }
            5 => return self.small_argument(),
            6 => {
                let bits = self.random.u64(..6);
                return self.constant(Type::I64, bits);
            }
            7 => self.pick(&[Size(axis), Size(0), Size(2), Len(DATA as u32)]),
            8 | 9 if self.style.tile.is_some() => {
                self.pick(&[Tile(axis), Cell(axis), TileSize(axis), CellIndex, TileIndex])
            }
            10 => Index,
            11 if self.random.bool() => return self.saturating_cast(),
            11 => return self.block_of_columns(),
            _ => self.pick(&[Point(0), Point(axis)]),
        };
        self.builtin(builtin)
    }

    /// The number of a block of columns, as in `x / 64`. It may differ between points, but seldom
    /// does in one vector.
    fn block_of_columns(&mut self) -> Value {
        let column = self.builtin(Builtin::Point(0));
        let (op, by) = self.pick(&[(UDiv, 16), (UDiv, 64), (UDiv, 100), (UShr, 5), (UShr, 8)]);
        self.binary_const(op, column, by)
    }

    /// `float as usize`, as lowering makes it.
    fn saturating_cast(&mut self) -> Value {
        let ty = self.float_type();
        let place = match self.random.u8(..3) {
            0 => self.builtin(Builtin::Point(0)),
            1 => self.block_of_columns(),
            _ => self.index(1),
        };
        let centre = if self.random.bool() {
            self.small_argument()
        } else {
            self.constant(Type::I64, 3)
        };
        let centred = self.binary(Sub, place, centre);
        let whole = self.convert(SignedToFloat, centred, ty);
        let scale = self.pick(&[0.5, -0.5, 2f64.powi(27), 2f64.powi(60)]);
        let [scale, zero, limit] = [scale, 0.0, 2f64.powi(64)].map(|x| self.b.float(ty, x));
        let float = self.binary(FMul, whole, scale);
        let is_positive = self.compare(Cmp::FLt, zero, float);
        let is_large = self.compare(Cmp::FLe, limit, float);
        let cast = self.convert(FloatToUnsigned, float, Type::I64);
        let [least, most] = [0, u64::MAX].map(|bits| self.constant(Type::I64, bits));
        let positive = self.select(is_positive, cast, least);
        self.select(is_large, most, positive)
    }

    pub fn small_argument(&mut self) -> Value {
        let index = self.constant(Type::I64, 0);
        let offset = self.pick(&[0, 0, 8]);
        let access = self.access(self.args, index, 8, offset, Stored::Whole(Type::I64));
        self.emit(Type::I64, Op::Load(access))
    }

    fn index_condition(&mut self) -> Value {
        let cmp = self.pick(&INTEGER_COMPARISONS);
        let a = self.index(1);
        let b = self.index(1);
        self.indices.extend([a, b]);
        self.compare(cmp, a, b)
    }

    fn condition(&mut self, depth: u32) -> Value {
        match self.random.u8(..8) {
            0 => {
                let a = self.value(Type::Bool, depth);
                self.unary(UnOp::Not, a)
            }
            1 | 2 => {
                let op = self.pick(&[And, Or, Xor]);
                let a = self.value(Type::Bool, depth);
                let b = self.value(Type::Bool, depth);
                self.binary(op, a, b)
            }
            3 => {
                let ty = self.float_type();
                let cmp = self.pick(&[Cmp::FEq, Cmp::FLt, Cmp::FLe]);
                let a = self.some_float(ty, depth);
                let b = self.some_float(ty, depth);
                self.compare(cmp, a, b)
            }
            4 => self.index_condition(),
            _ => {
                let ty = self.integer_type();
                let cmp = self.pick(&INTEGER_COMPARISONS);
                let a = self.value(ty, depth);
                let b = self.value(ty, depth);
                self.compare(cmp, a, b)
            }
        }
    }

    fn integer(&mut self, ty: Type, depth: u32) -> Value {
        let a = self.value(ty, depth);
        let bits = u64::from(ty.bits());
        match self.random.u8(..16) {
            0 => {
                let op = self.pick(&[
                    UnOp::Not,
                    UnOp::LeadingZeros,
                    UnOp::TrailingZeros,
                    UnOp::CountOnes,
                ]);
                self.unary(op, a)
            }
            1 | 2 => {
                let op = self.pick(&[Shl, UShr, SShr]);
                let count = self.value(ty, depth / 2);
                let count = self.binary_const(And, count, bits - 1);
                self.binary(op, a, count)
            }
            3 | 4 => self.division(a, depth / 2),
            5 => {
                // An 8- or 16-bit integer of either sign.
                let spare = bits - self.pick(&[8, 16]);
                let op = self.pick(&[UShr, SShr]);
                let top = self.binary_const(Shl, a, spare);
                self.binary_const(op, top, spare)
            }
            6 => {
                let other = self.value(
                    if ty == Type::I32 {
                        Type::I64
                    } else {
                        Type::I32
                    },
                    depth,
                );
                self.resize(other, ty)
            }
            7 => {
                let from = self.float_type();
                let float = self.some_float(from, depth);
                self.truncate_float(float, ty)
            }
            9 | 10 if self.style.halves && ty == Type::I32 => {
                let float = self.value(Type::F32, depth);
                let number = self.without_nan(float);
                self.convert(FloatToHalf, number, ty)
            }
            8 => {
                let to = self.float_type();
                let float = self.resize(a, to);
                let bits = self.observe(float);
                self.resize(bits, ty)
            }
            _ => {
                let ops = [
                    Add, Add, Sub, Sub, Mul, Mul, UMulHigh, SMulHigh, UMin, UMax, SMin, SMax, And,
                    Or, Xor,
                ];
                let op = self.pick(&ops);
                let b = self.value(ty, depth);
                self.binary(op, a, b)
            }
        }
    }

    fn division(&mut self, a: Value, depth: u32) -> Value {
        let ty = self.ty(a);
        let op = self.pick(&[UDiv, SDiv, URem, SRem]);
        let divisor = self.value(ty, depth);
        let [zero, minus_one, least, other] =
            [0, u64::MAX, 1 << (ty.bits() - 1), 7].map(|bits| self.constant(ty, bits));
        let mut ok = self.compare(Cmp::Ne, divisor, zero);
        if matches!(op, SDiv | SRem) {
            let by_other = self.compare(Cmp::Ne, divisor, minus_one);
            let of_other = self.compare(Cmp::Ne, a, least);
            let fits = if self.one_in(3) {
                self.binary(Or, by_other, of_other)
            } else {
                by_other
            };
            ok = self.binary(And, ok, fits);
        }
        if self.style.reckless && self.one_in(4) {
            self.check(ok, &[]);
            return self.binary(op, a, divisor);
        }
        let divisor = self.select(ok, divisor, other);
        self.binary(op, a, divisor)
    }

    /// Gives 0 where the float is out of range.
    fn truncate_float(&mut self, float: Value, to: Type) -> Value {
        let from = self.ty(float);
        let is_signed = self.random.bool();
        let limit = 2f64.powi(to.bits() as i32 - i32::from(is_signed));
        let [low, high] =
            [if is_signed { -limit } else { 0.0 }, limit].map(|bound| self.b.float(from, bound));
        let above = self.compare(Cmp::FLe, low, float);
        let below = self.compare(Cmp::FLt, float, high);
        let fits = self.binary(And, above, below);
        let zero = self.constant(to, 0);
        let integer = self.convert(
            if is_signed {
                FloatToSigned
            } else {
                FloatToUnsigned
            },
            float,
            to,
        );
        self.select(fits, integer, zero)
    }

    fn some_float(&mut self, ty: Type, depth: u32) -> Value {
        if self.style.any_floats {
            return self.value(ty, depth);
        }
        let [a, b, c] = [depth, 0, 0].map(|depth| self.small_float(ty, depth));
        let op = self.pick(&[FAdd, FSub, FMul]);
        let rounding = self.pick(&[
            UnOp::FNeg,
            UnOp::FAbs,
            UnOp::Floor,
            UnOp::Ceil,
            UnOp::Trunc,
            UnOp::RoundEven,
        ]);
        let exact = if self.one_in(4) {
            self.emit(ty, Op::Fma(a, b, c))
        } else {
            self.binary(op, a, b)
        };
        let quarter = self.b.float(ty, 0.25);
        let scaled = self.binary(FMul, exact, quarter);
        self.unary(rounding, scaled)
    }

    pub fn small_float(&mut self, ty: Type, depth: u32) -> Value {
        let integer = self.value(Type::I32, depth);
        let byte = self.binary_const(And, integer, 0xff);
        let centred = self.binary_const(Sub, byte, 100);
        self.convert(SignedToFloat, centred, ty)
    }

    fn math(&mut self, ty: Type, depth: u32) -> Value {
        let x = self.value(ty, depth);
        if self.one_in(4) {
            // These two share one expansion.
            let sine = self.emit(ty, Op::Math(MathFn::Sin, x, None));
            let cosine = self.emit(ty, Op::Math(MathFn::Cos, x, None));
            return self.binary(FSub, sine, cosine);
        }
        let function = self.pick(MathFn::ALL);
        let second = if function == MathFn::Powi {
            Type::I32
        } else {
            ty
        };
        let y = function.is_binary().then(|| self.value(second, depth));
        self.emit(ty, Op::Math(function, x, y))
    }

    fn float(&mut self, ty: Type, depth: u32) -> Value {
        use UnOp::*;
        match self.random.u8(..10) {
            0 => {
                let from = self.integer_type();
                let integer = self.value(from, depth);
                if from.bits() == ty.bits() && self.one_in(3) {
                    self.convert(Bitcast, integer, ty)
                } else {
                    self.resize(integer, ty)
                }
            }
            1 if self.style.doubles => {
                let other = self.value(
                    if ty == Type::F32 {
                        Type::F64
                    } else {
                        Type::F32
                    },
                    depth,
                );
                self.convert(FloatResize, other, ty)
            }
            5 | 6 if self.style.halves && ty == Type::F32 => {
                let word = self.value(Type::I32, depth);
                let half = self.binary_const(And, word, 0xffff);
                self.convert(HalfToFloat, half, ty)
            }
            7 if self.one_in(2) => self.math(ty, depth),
            2 => {
                let [a, b, c] = [(); 3].map(|()| self.value(ty, depth));
                self.emit(ty, Op::Fma(a, b, c))
            }
            3 | 4 => {
                let op = self.pick(&[FNeg, FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, RoundEven]);
                let a = self.value(ty, depth);
                self.unary(op, a)
            }
            _ => {
                let op = self.pick(&[FAdd, FSub, FMul, FDiv, FMin, FMax]);
                let a = self.value(ty, depth);
                let b = self.value(ty, depth);
                self.binary(op, a, b)
            }
        }
    }

    /// The bits of a NaN are left open.
    fn without_nan(&mut self, float: Value) -> Value {
        let is_number = self.compare(Cmp::FEq, float, float);
        let other = self.b.float(self.ty(float), 12.5);
        self.select(is_number, float, other)
    }

    /// Any value as an `I64`, with all NaNs alike.
    pub fn observe(&mut self, value: Value) -> Value {
        match self.ty(value) {
            Type::Bool => {
                let [one, zero] = [1, 0].map(|bits| self.constant(Type::I64, bits));
                self.select(value, one, zero)
            }
            ty @ (Type::F32 | Type::F64) => {
                let number = self.without_nan(value);
                let bits = self.convert(
                    Bitcast,
                    number,
                    if ty == Type::F32 {
                        Type::I32
                    } else {
                        Type::I64
                    },
                );
                self.observe(bits)
            }
            _ => self.resize(value, Type::I64),
        }
    }
}
