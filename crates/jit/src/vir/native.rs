//! Which operations a code generator takes as they are.

use super::*;
use crate::Caps;

impl Program {
    /// Whether a code generator with these capabilities takes an operation that gives a `ty`. The
    /// builder expands those that it does not, and the verifier refuses them.
    pub fn is_native(&self, caps: &Caps, ty: Ty, op: &Op) -> bool {
        match *op {
            Op::Unary(op, _) => is_native_unary(caps, ty, op),
            Op::Binary(op, _, b) => {
                let is_uniform = matches!(self.op(b), Op::Const(_) | Op::Splat(_));
                is_native_binary(caps, ty, op, is_uniform)
            }
            Op::Fused(fused, ..) => match fused {
                Fused::AndNot => true,
                Fused::Lesser | Fused::Greater => caps.float_choices,
                Fused::RotateLeft => caps.rotations,
                Fused::MulHalves => caps.half_products,
                Fused::MulShorts => caps.short_products,
                Fused::OnBytes(_) | Fused::OnShorts(_) => caps.part_arithmetic,
            },
            Op::Compare(Cmp::Ne | Cmp::ULt | Cmp::ULe | Cmp::SLe, ..) => {
                caps.all_comparisons || !ty.is_vector()
            }
            Op::Convert(conversion, a) => is_native_conversion(caps, conversion, self.ty(a), ty),
            Op::Load {
                address, stored, ..
            } if self.is_per_lane(address) => caps.gathers && stored.bytes() >= 4,
            Op::Store {
                address, stored, ..
            } if self.is_per_lane(address) => caps.scatters && stored.bytes() >= 4,
            Op::Load { stored, mask, .. } | Op::Store { stored, mask, .. } => {
                mask.is_none() || caps.can_mask(stored)
            }
            Op::Stream(..) | Op::Prefetch(_) => caps.cache_hints,
            _ => true,
        }
    }

    /// Whether each lane has an address of its own.
    pub fn is_per_lane(&self, address: Address) -> bool {
        address
            .index
            .is_some_and(|index| self.ty(index).is_vector())
    }
}

fn is_native_unary(caps: &Caps, ty: Ty, op: UnOp) -> bool {
    use UnOp::*;
    match op {
        Pin | ApproxSin | ApproxCos | ApproxExp2 | ApproxLog2 => false,
        ApproxRecip | ApproxRsqrt => ty.is_vector() && caps.reciprocal_estimates,
        LeadingZeros => !ty.is_vector() || caps.leading_zeros,
        TrailingZeros | CountOnes => !ty.is_vector(),
        _ => true,
    }
}

fn is_native_binary(caps: &Caps, ty: Ty, op: BinOp, is_second_uniform: bool) -> bool {
    use BinOp::*;
    match op {
        FMin | FMax => false,
        _ if !ty.is_vector() => true,
        UDiv | SDiv | URem | SRem => false,
        Shl | UShr | SShr if !is_second_uniform && !caps.lane_shifts => false,
        UMulHigh | SMulHigh => !ty.wide && caps.high_products,
        SShr if ty.wide => caps.wide_signed_shifts,
        Mul if ty.wide => caps.wide_products,
        UMin | UMax | SMin | SMax if ty.wide => caps.wide_min_max,
        _ => true,
    }
}

fn is_native_conversion(caps: &Caps, conversion: Conversion, from: Ty, to: Ty) -> bool {
    use Conversion::*;
    match conversion {
        ZeroExtend | SignExtend | Truncate | Bitcast | FloatResize => true,
        HalfToFloat | FloatToHalf => caps.halves && to.is_vector(),
        SignedToFloat | FloatToSigned if !to.is_vector() => true,
        _ if !to.is_vector() => caps.unsigned_scalar_conversions,
        _ if caps.all_conversions => true,
        SignedToFloat => !from.wide,
        FloatToSigned => !to.wide && (!from.wide || caps.f64_to_i32),
        UnsignedToFloat | FloatToUnsigned => false,
    }
}
