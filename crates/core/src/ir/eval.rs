//! The value of each operation, on bits. Folding, the interpreter and slow paths all use these.

use super::*;

/// The value of an integer's bits, read as signed.
pub fn signed(ty: Type, bits: u64) -> i64 {
    if ty == Type::I32 {
        (bits as i32).into()
    } else {
        bits as i64
    }
}

/// The value of a float's bits.
pub fn float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 {
        f32::from_bits(bits as u32).into()
    } else {
        f64::from_bits(bits)
    }
}

/// Evaluates an expression over floats, in the precision of `$ty`.
macro_rules! on_floats {
    ($ty:expr, |$($name:ident),*| $result:expr) => {
        if $ty == Type::F32 {
            $(let $name = f32::from_bits($name as u32);)*
            u64::from($result.to_bits())
        } else {
            $(let $name = f64::from_bits($name);)*
            $result.to_bits()
        }
    };
}

pub fn unary(op: UnOp, ty: Type, a: u64) -> u64 {
    let sign = 1 << (ty.bits() - 1);
    match op {
        UnOp::Not => !a & ty.mask(),
        UnOp::LeadingZeros => (a.leading_zeros() + ty.bits() - 64).into(),
        UnOp::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        UnOp::CountOnes => a.count_ones().into(),
        UnOp::FNeg => a ^ sign,
        UnOp::FAbs => a & !sign,
        UnOp::Sqrt => on_floats!(ty, |a| a.sqrt()),
        UnOp::Floor => on_floats!(ty, |a| a.floor()),
        UnOp::Ceil => on_floats!(ty, |a| a.ceil()),
        UnOp::Trunc => on_floats!(ty, |a| a.trunc()),
        UnOp::RoundEven => on_floats!(ty, |a| a.round_ties_even()),
        UnOp::Pin => a,
        UnOp::ApproxRecip => on_floats!(ty, |a| a.recip()),
        UnOp::ApproxRsqrt => on_floats!(ty, |a| a.sqrt().recip()),
        UnOp::ApproxSin => on_floats!(ty, |a| a.sin()),
        UnOp::ApproxCos => on_floats!(ty, |a| a.cos()),
        UnOp::ApproxExp2 => on_floats!(ty, |a| a.exp2()),
        UnOp::ApproxLog2 => on_floats!(ty, |a| a.log2()),
    }
}

pub fn binary(op: BinOp, ty: Type, a: u64, b: u64) -> u64 {
    let count = b as u32 & (ty.bits() - 1);
    let bits = match op {
        BinOp::Add => a.wrapping_add(b),
        BinOp::Sub => a.wrapping_sub(b),
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::UMulHigh => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        BinOp::SMulHigh => {
            ((i128::from(signed(ty, a)) * i128::from(signed(ty, b))) >> ty.bits()) as u64
        }
        BinOp::UDiv => a.checked_div(b).unwrap_or(0),
        BinOp::SDiv => signed(ty, a).checked_div(signed(ty, b)).unwrap_or(0) as u64,
        BinOp::URem => a.checked_rem(b).unwrap_or(0),
        BinOp::SRem => signed(ty, a).checked_rem(signed(ty, b)).unwrap_or(0) as u64,
        BinOp::UMin => a.min(b),
        BinOp::UMax => a.max(b),
        BinOp::SMin => signed(ty, a).min(signed(ty, b)) as u64,
        BinOp::SMax => signed(ty, a).max(signed(ty, b)) as u64,
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => a << count,
        BinOp::UShr => a >> count,
        BinOp::SShr => (signed(ty, a) >> count) as u64,
        BinOp::FAdd => on_floats!(ty, |a, b| (a + b)),
        BinOp::FSub => on_floats!(ty, |a, b| (a - b)),
        BinOp::FMul => on_floats!(ty, |a, b| (a * b)),
        BinOp::FDiv => on_floats!(ty, |a, b| (a / b)),
        BinOp::FMin => on_floats!(ty, |a, b| (if a.is_nan() || b < a { b } else { a })),
        BinOp::FMax => on_floats!(ty, |a, b| (if a.is_nan() || b > a { b } else { a })),
    };
    bits & ty.mask()
}

/// `ty` is the type of the operands.
pub fn compare(cmp: Cmp, ty: Type, a: u64, b: u64) -> bool {
    match cmp {
        Cmp::Eq => a == b,
        Cmp::Ne => a != b,
        Cmp::ULt => a < b,
        Cmp::ULe => a <= b,
        Cmp::SLt => signed(ty, a) < signed(ty, b),
        Cmp::SLe => signed(ty, a) <= signed(ty, b),
        Cmp::FEq => float(ty, a) == float(ty, b),
        Cmp::FLt => float(ty, a) < float(ty, b),
        Cmp::FLe => float(ty, a) <= float(ty, b),
    }
}

pub fn convert(conversion: Conversion, from: Type, to: Type, a: u64) -> u64 {
    macro_rules! to_float {
        ($number:expr) => {
            if to == Type::F32 {
                ($number as f32).to_bits().into()
            } else {
                ($number as f64).to_bits()
            }
        };
    }
    let bits = match conversion {
        Conversion::ZeroExtend | Conversion::Truncate | Conversion::Bitcast => a,
        Conversion::SignExtend => signed(from, a) as u64,
        Conversion::SignedToFloat => to_float!(signed(from, a)),
        Conversion::UnsignedToFloat => to_float!(a),
        Conversion::FloatToSigned => float(from, a) as i64 as u64,
        Conversion::FloatToUnsigned => float(from, a) as u64,
        Conversion::FloatResize => to_float!(float(from, a)),
        Conversion::HalfToFloat => half::f16::from_bits(a as u16).to_f32().to_bits().into(),
        Conversion::FloatToHalf => half::f16::from_f32(f32::from_bits(a as u32))
            .to_bits()
            .into(),
    };
    bits & to.mask()
}

pub fn fma(ty: Type, a: u64, b: u64, c: u64) -> u64 {
    on_floats!(ty, |a, b, c| a.mul_add(b, c))
}

/// The value of a pure operation of type `ty`, if `bits` knows each of its operands.
pub fn pure(
    function: &Function,
    ty: Type,
    op: Op,
    bits: impl Fn(Value) -> Option<u64>,
) -> Option<u64> {
    Some(match op {
        Op::Unary(op, a) => unary(op, ty, bits(a)?),
        Op::Binary(op, a, b) => binary(op, ty, bits(a)?, bits(b)?),
        Op::Compare(cmp, a, b) => compare(cmp, function.ty(a), bits(a)?, bits(b)?).into(),
        Op::Convert(conversion, a) => convert(conversion, function.ty(a), ty, bits(a)?),
        Op::Select(condition, a, b) => bits(if bits(condition)? != 0 { a } else { b })?,
        Op::Fma(a, b, c) => fma(ty, bits(a)?, bits(b)?, bits(c)?),
        // The other functions round as each device's code does, so they fold once that is in place.
        Op::Math(MathFn::Rem, a, Some(b)) => remainder(ty, bits(a)?, bits(b)?),
        _ => return None,
    })
}

fn remainder(ty: Type, a: u64, b: u64) -> u64 {
    on_floats!(ty, |a, b| (a % b))
}

fn span(access: &Access, index: u64) -> Option<std::ops::Range<usize>> {
    let start = usize::try_from(
        index
            .checked_mul(access.stride.into())?
            .checked_add(access.offset.into())?,
    )
    .ok()?;
    Some(start..start.checked_add(access.ty.bytes() as usize)?)
}

/// The scalar that an access reads from `bytes`, if it is within them.
pub fn load(bytes: &[u8], access: &Access, index: u64) -> Option<u64> {
    let scalar = bytes.get(span(access, index)?)?;
    let mut bits = [0; 8];
    bits[..scalar.len()].copy_from_slice(scalar);
    Some(u64::from_le_bytes(bits))
}

pub fn store(bytes: &mut [u8], access: &Access, index: u64, bits: u64) -> Option<()> {
    let scalar = bytes.get_mut(span(access, index)?)?;
    scalar.copy_from_slice(&bits.to_le_bytes()[..scalar.len()]);
    Some(())
}

/// One step of a reduction.
pub fn combine(reduction: Reduction, ty: Type, a: u64, b: u64) -> u64 {
    let is_nan = |x| float(ty, x).is_nan();
    match reduction {
        Reduction::FMin if is_nan(a) || float(ty, b) < float(ty, a) => b,
        Reduction::FMax if is_nan(a) || float(ty, a) < float(ty, b) => b,
        _ => reduction.operation(ty).map_or(a, |op| binary(op, ty, a, b)),
    }
}

/// How many partial results a reduction keeps. With the tree that joins them, this fixes the order
/// of a float sum at every vector width.
pub const PARTIAL_RESULTS: usize = 16;

/// Reduces the values of a tile's cells, of which there is at least one.
pub fn reduce(reduction: Reduction, ty: Type, cells: &[u64]) -> u64 {
    let step = |a, b| combine(reduction, ty, a, b);
    let mut partials: SmallVec<[u64; PARTIAL_RESULTS]> = (0..PARTIAL_RESULTS)
        .filter_map(|first| {
            cells
                .iter()
                .copied()
                .skip(first)
                .step_by(PARTIAL_RESULTS)
                .reduce(step)
        })
        .collect();
    fold_tree(&mut partials, step)
}

/// Joins partial results pairwise: each with the one 8 places on, then 4, 2 and 1.
pub fn fold_tree<T: Copy>(partials: &mut [T], mut step: impl FnMut(T, T) -> T) -> T {
    let mut len = partials.len();
    while len > 1 {
        let half = len.next_power_of_two() / 2;
        for at in half..len {
            partials[at - half] = step(partials[at - half], partials[at]);
        }
        len = half;
    }
    partials[0]
}

impl Reduction {
    /// The operation that makes one step, which the float minimum and maximum lack.
    pub fn operation(self, ty: Type) -> Option<BinOp> {
        match self {
            Reduction::Sum => Some(if ty.is_float() {
                BinOp::FAdd
            } else {
                BinOp::Add
            }),
            Reduction::UMin => Some(BinOp::UMin),
            Reduction::UMax => Some(BinOp::UMax),
            Reduction::SMin => Some(BinOp::SMin),
            Reduction::SMax => Some(BinOp::SMax),
            Reduction::FMin | Reduction::FMax => None,
        }
    }
}
