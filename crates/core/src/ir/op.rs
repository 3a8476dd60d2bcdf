//! The types of values, and the operations that make them. `eval` says what each computes.

use super::{Access, Site, Stored, TexelRead, TexelWrite, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Bool,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    /// The bits that a value of this type may have set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

/// How a value is made. Wherever a value is held as a `u64`, it is its bits, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u64),
    /// Any value. The program never depends on which.
    Undef,
    /// A parameter of a label.
    Param,
    /// An `I64` from lowering. Narrowing may ask for the low half, as an `I32`.
    Builtin(Builtin),
    Unary(UnOp, Value),
    /// Both operands and the result have one type, shift counts included.
    Binary(BinOp, Value, Value),
    Compare(Cmp, Value, Value),
    /// To the type of the value being defined.
    Convert(Conversion, Value),
    /// `condition ? first : second`.
    Select(Value, Value, Value),
    /// `a * b + c`, rounded once on the CPU.
    Fma(Value, Value, Value),
    /// A function of one float, or of two numbers if it is [binary](MathFn::is_binary). No back end
    /// sees one: [`expand_math`](crate::passes::expand_math) puts a device's code in its place.
    Math(MathFn, Value, Option<Value>),
    Load(Access),
    /// Relaxed. Gives the old value.
    Atomic(AtomicOp, Access),
    /// Combines a value from each cell of the tile. It is a barrier too.
    Collective(Collective, Value, Site),
    /// Only a GPU meets this and the next.
    Texel(TexelRead),
    /// Its result is any value.
    StoreTexel(TexelWrite),
}

/// What a point knows of its place. Axes are 0, 1 and 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    Point(u8),
    Size(u8),
    Tile(u8),
    Cell(u8),
    TileSize(u8),
    /// `(z * size_y + y) * size_x + x`.
    Index,
    /// The point's element in per-point buffers: `Index` less the first index of the part.
    Slot,
    /// The `Index` of the part's first point. Only passes ask for it, and only in cooperative
    /// kernels.
    First,
    CellIndex,
    TileIndex,
    /// The number of elements in a buffer parameter.
    Len(u32),
}

impl Builtin {
    /// Whether it differs between the cells of a tile.
    pub fn varies_in_tile(self) -> bool {
        matches!(
            self,
            Self::Point(_) | Self::Cell(_) | Self::Index | Self::Slot | Self::CellIndex
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnOp {
    /// Of a `Bool` or an integer.
    Not,
    /// The type's width for zero, as is `TrailingZeros`.
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// The same float. A GPU's driver cannot merge the arithmetic that made it with the arithmetic
    /// that uses it.
    Pin,
    /// The `Approx` operations are for `F32`, where the dialect allows them. Every back end has the
    /// first two.
    ApproxRecip,
    ApproxRsqrt,
    ApproxSin,
    ApproxCos,
    ApproxExp2,
    ApproxLog2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    /// Integer arithmetic wraps.
    Add,
    Sub,
    Mul,
    /// The high half of the double-width product.
    UMulHigh,
    SMulHigh,
    /// A zero divisor, or `MIN / -1`, gives any value and never traps.
    UDiv,
    SDiv,
    URem,
    SRem,
    UMin,
    UMax,
    SMin,
    SMax,
    /// These three take `Bool`s too.
    And,
    Or,
    Xor,
    /// A count of the type's width or more gives any value.
    Shl,
    UShr,
    SShr,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// These pass over NaN, and give the first of two zeros. A GPU may give the other.
    FMin,
    FMax,
}

/// Each means what Rust's method of that name does. Its last bits may differ between devices, and
/// under `fast_math`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MathFn {
    Exp,
    Exp2,
    ExpM1,
    Ln,
    Log2,
    Log10,
    Ln1p,
    Cbrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Atan2,
    Hypot,
    Powf,
    /// Its second operand is an `I32`.
    Powi,
    /// `%`, which is exact on every device.
    Rem,
    /// `/`, without the error that a GPU's `FDiv` adds.
    Quotient,
}

impl MathFn {
    pub fn is_binary(self) -> bool {
        use MathFn::*;
        matches!(self, Atan2 | Hypot | Powf | Powi | Rem | Quotient)
    }
}

/// Float comparisons are false if an operand is NaN; `a != b` is `Not` of `FEq`.
/// `Bool`s are compared with `Xor`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cmp {
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    FEq,
    FLt,
    FLe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// `I32` to `I64`. A `Bool` becomes a number through `Select`.
    ZeroExtend,
    SignExtend,
    /// `I64` to `I32`.
    Truncate,
    /// Between an integer and a float of one width.
    Bitcast,
    /// Either integer to either float, rounded once to nearest.
    SignedToFloat,
    UnsignedToFloat,
    /// Toward zero. NaN and values out of range give any value and never trap; lowering saturates.
    FloatToSigned,
    FloatToUnsigned,
    /// Between `F32` and `F64`.
    FloatResize,
    /// Between an `F32` and an `I32` that holds the bits of an `f16`. A back end gets these only
    /// if its dialect has `halves`.
    HalfToFloat,
    FloatToHalf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Load,
    /// Its result is any value.
    Store(Value),
    Swap(Value),
    /// `Add`, `Sub`, `And`, `Or`, `Xor`, an integer minimum or maximum, or `FAdd`.
    Update(BinOp, Value),
    /// Of integers. It stores `new` if the old value is `expected`, and never fails otherwise.
    CompareExchange {
        expected: Value,
        new: Value,
    },
    /// Adds the number whose bits are in an `I32`, to a buffer that takes no other access. Its
    /// result is any value. No back end sees one, thanks to
    /// [`widen_totals`](crate::passes::widen_totals).
    AddNarrow(Narrow, Value),
}

/// A number of under 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Narrow {
    Byte,
    Short,
    F16,
    Bf16,
}

impl Narrow {
    pub fn stored(self) -> Stored {
        match self {
            Narrow::Byte => Stored::U8,
            Narrow::Short | Narrow::F16 | Narrow::Bf16 => Stored::U16,
        }
    }

    /// The type that sums of it are kept in.
    pub fn wide_type(self) -> Type {
        match self {
            Narrow::Byte | Narrow::Short => Type::I32,
            Narrow::F16 | Narrow::Bf16 => Type::F32,
        }
    }

    /// How many times larger that is.
    pub fn growth(self) -> u32 {
        4 / self.stored().bytes()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// Every cell gets the same result.
    Reduce(Reduction),
    /// The sum over the cells with a lower `CellIndex`.
    ExclusiveSum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// Of integers, which wrap, or of floats.
    Sum,
    UMin,
    UMax,
    SMin,
    SMax,
    /// These pass over NaN, as `f32::min` does.
    FMin,
    FMax,
}

/// Lists an enum's variants as `ALL`. The match keeps the list whole.
macro_rules! all {
    ($($name:ident: $($variant:ident)*;)*) => {$(
        impl $name {
            pub const ALL: &[Self] = match [$(Self::$variant),*][0] {
                $(Self::$variant)|* => &[$(Self::$variant),*],
            };
        }
    )*};
}

all! {
    Type: Bool I32 I64 F32 F64;
    UnOp: Not LeadingZeros TrailingZeros CountOnes FNeg FAbs Sqrt Floor Ceil Trunc RoundEven Pin
        ApproxRecip ApproxRsqrt ApproxSin ApproxCos ApproxExp2 ApproxLog2;
    BinOp: Add Sub Mul UMulHigh SMulHigh UDiv SDiv URem SRem UMin UMax SMin SMax And Or Xor Shl UShr
        SShr FAdd FSub FMul FDiv FMin FMax;
    MathFn: Exp Exp2 ExpM1 Ln Log2 Log10 Ln1p Cbrt Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh
        Acosh Atanh Atan2 Hypot Powf Powi Rem Quotient;
    Cmp: Eq Ne ULt ULe SLt SLe FEq FLt FLe;
    Conversion: ZeroExtend SignExtend Truncate Bitcast SignedToFloat UnsignedToFloat FloatToSigned
        FloatToUnsigned FloatResize HalfToFloat FloatToHalf;
    Narrow: Byte Short F16 Bf16;
    Reduction: Sum UMin UMax SMin SMax FMin FMax;
}
