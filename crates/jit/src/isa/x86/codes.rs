//! The encodings of each operation.

use super::Extension;
use super::inst::Condition;
use crate::vir::{Fused, Ty};
use ambidex_core::ir::{BinOp, Conversion, Type, UnOp};
use iced_x86::{
    Code::{self, *},
    OpKind,
};

/// An instruction on AVX2 and on AVX-512. Where one lacks it, the builder never asks for it.
#[derive(Clone, Copy)]
pub struct CodePair {
    avx2: Code,
    avx512: Code,
}

const fn pair(avx2: Code, avx512: Code) -> CodePair {
    CodePair { avx2, avx512 }
}

impl CodePair {
    pub fn on(self, extension: Extension) -> Code {
        let Self { avx2, avx512 } = self;
        let code = match extension {
            Extension::Avx2 => avx2,
            Extension::Avx512 => avx512,
        };
        assert!(
            code != INVALID,
            "{extension:?} has no form of {avx2:?} or {avx512:?}"
        );
        code
    }
}

impl From<Code> for CodePair {
    fn from(code: Code) -> Self {
        pair(code, code)
    }
}

/// For lanes of 32 bits, and of 64.
pub type ByWidth = [CodePair; 2];

pub fn by_width(ty: Ty, narrow: Code, wide: Code) -> Code {
    if ty.wide { wide } else { narrow }
}

pub const LOAD: CodePair = pair(VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512);
pub const LOAD_QUAD: CodePair = pair(VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128);
pub const INSERT_QUAD: CodePair = pair(
    VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
    EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8,
);
pub const STORE_QUAD: CodePair = pair(VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm);
pub const EXTRACT_QUAD: CodePair = pair(
    VEX_Vextractf128_xmmm128_ymm_imm8,
    EVEX_Vextractf32x4_xmmm128_k1z_zmm_imm8,
);
pub const STORE: CodePair = pair(VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_zmmm512_k1z_zmm);
pub const STREAM: CodePair = pair(VEX_Vmovntps_m256_ymm, EVEX_Vmovntps_m512_zmm);
pub const ZERO: CodePair = pair(
    VEX_Vpxor_xmm_xmm_xmmm128,
    EVEX_Vpxord_xmm_k1z_xmm_xmmm128b32,
);
pub const MASKED_LOAD: ByWidth = [
    pair(VEX_Vmaskmovps_ymm_ymm_m256, EVEX_Vmovups_zmm_k1z_zmmm512),
    pair(VEX_Vmaskmovpd_ymm_ymm_m256, EVEX_Vmovupd_zmm_k1z_zmmm512),
];
pub const MASKED_STORE: ByWidth = [
    pair(VEX_Vmaskmovps_m256_ymm_ymm, EVEX_Vmovups_zmmm512_k1z_zmm),
    pair(VEX_Vmaskmovpd_m256_ymm_ymm, EVEX_Vmovupd_zmmm512_k1z_zmm),
];
pub const LOAD_BYTES: CodePair = pair(VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128);
pub const LOAD_WORDS: CodePair = pair(VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256);
pub const STORE_BYTES: CodePair = pair(VEX_Vmovq_xmmm64_xmm, EVEX_Vpmovdb_xmmm128_k1z_zmm);
pub const STORE_WORDS: CodePair = pair(VEX_Vmovups_xmmm128_xmm, EVEX_Vpmovdw_ymmm256_k1z_zmm);
pub const FROM_HALVES: CodePair = pair(
    VEX_Vcvtph2ps_ymm_xmmm128,
    EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae,
);
pub const TO_HALVES: CodePair = pair(
    VEX_Vcvtps2ph_xmmm128_ymm_imm8,
    EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae,
);
pub const STORE_FLOAT: ByWidth = [
    pair(VEX_Vmovss_m32_xmm, EVEX_Vmovss_m32_k1_xmm),
    pair(VEX_Vmovsd_m64_xmm, EVEX_Vmovsd_m64_k1_xmm),
];
/// By the width of the index, and then of the data.
pub const GATHER: [ByWidth; 2] = [
    [
        pair(VEX_Vgatherdps_ymm_vm32y_ymm, EVEX_Vgatherdps_zmm_k1_vm32z),
        pair(VEX_Vgatherdpd_ymm_vm32x_ymm, EVEX_Vgatherdpd_zmm_k1_vm32y),
    ],
    [
        pair(VEX_Vgatherqps_xmm_vm64y_xmm, EVEX_Vgatherqps_ymm_k1_vm64z),
        pair(VEX_Vgatherqpd_ymm_vm64y_ymm, EVEX_Vgatherqpd_zmm_k1_vm64z),
    ],
];
pub const SCATTER: [[Code; 2]; 2] = [
    [EVEX_Vscatterdps_vm32z_k1_zmm, EVEX_Vscatterdpd_vm32y_k1_zmm],
    [EVEX_Vscatterqps_vm64z_k1_ymm, EVEX_Vscatterqpd_vm64z_k1_zmm],
];

pub const BROADCAST: ByWidth = [
    pair(VEX_Vbroadcastss_ymm_xmm, EVEX_Vbroadcastss_zmm_k1z_xmmm32),
    pair(VEX_Vbroadcastsd_ymm_xmm, EVEX_Vbroadcastsd_zmm_k1z_xmmm64),
];
pub const BROADCAST_MEMORY: ByWidth = [
    pair(VEX_Vbroadcastss_ymm_m32, EVEX_Vbroadcastss_zmm_k1z_xmmm32),
    pair(VEX_Vbroadcastsd_ymm_m64, EVEX_Vbroadcastsd_zmm_k1z_xmmm64),
];
/// It fills the vector on AVX-512, and only the first lane on AVX2.
pub const FROM_GENERAL: ByWidth = [
    pair(VEX_Vmovd_xmm_rm32, EVEX_Vpbroadcastd_zmm_k1z_r32),
    pair(VEX_Vmovq_xmm_rm64, EVEX_Vpbroadcastq_zmm_k1z_r64),
];
pub const TO_GENERAL: ByWidth = [
    pair(VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm),
    pair(VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm),
];
pub const HIGH_HALF: CodePair = pair(
    VEX_Vextractf128_xmmm128_ymm_imm8,
    EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8,
);
pub const JOIN_HALVES: CodePair = pair(
    VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
    EVEX_Vinsertf64x4_zmm_k1z_zmm_ymmm256_imm8,
);
pub const PERMUTE: CodePair = pair(
    VEX_Vpermps_ymm_ymm_ymmm256,
    EVEX_Vpermps_zmm_k1z_zmm_zmmm512b32,
);
pub const SHUFFLE_QUADS: CodePair = pair(
    VEX_Vshufps_ymm_ymm_ymmm256_imm8,
    EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8,
);
pub const BLEND: ByWidth = [
    pair(
        VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
        EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32,
    ),
    pair(
        VEX_Vblendvpd_ymm_ymm_ymmm256_ymm,
        EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64,
    ),
];

pub const COMPARE_FLOATS: ByWidth = [
    pair(
        VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
        EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae,
    ),
    pair(
        VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
        EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae,
    ),
];
pub const ROUND: ByWidth = [
    pair(
        VEX_Vroundps_ymm_ymmm256_imm8,
        EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae,
    ),
    pair(
        VEX_Vroundpd_ymm_ymmm256_imm8,
        EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae,
    ),
];
/// `first = second * first + third`.
pub const FMA_213: ByWidth = [
    pair(
        VEX_Vfmadd213ps_ymm_ymm_ymmm256,
        EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er,
    ),
    pair(
        VEX_Vfmadd213pd_ymm_ymm_ymmm256,
        EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er,
    ),
];
/// `first = second * third + first`.
pub const FMA_231: ByWidth = [
    pair(
        VEX_Vfmadd231ps_ymm_ymm_ymmm256,
        EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er,
    ),
    pair(
        VEX_Vfmadd231pd_ymm_ymm_ymmm256,
        EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
    ),
];
pub const ABS: CodePair = pair(VEX_Vpabsd_ymm_ymmm256, EVEX_Vpabsd_zmm_k1z_zmmm512b32);
pub const MUL_SIGNED_HALVES: CodePair = pair(
    VEX_Vpmuldq_ymm_ymm_ymmm256,
    EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64,
);

/// `narrow` for lanes of 32 bits, and `wide` for those of 64, each on AVX2 and on AVX-512.
macro_rules! table {
    (
        $op:expr, $ty:expr,
        $($pattern:pat => $narrow:ident $narrow_512:ident, $wide:ident $wide_512:ident;)*
    ) => {
        match $op {
            $($pattern => Some(if $ty.wide {
                pair($wide, $wide_512)
            } else {
                pair($narrow, $narrow_512)
            }),)*
            #[allow(unreachable_patterns)]
            _ => None,
        }
    };
}

pub fn unary(op: UnOp, ty: Ty) -> Option<CodePair> {
    table! { op, ty,
        UnOp::Sqrt => VEX_Vsqrtps_ymm_ymmm256 EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er,
            VEX_Vsqrtpd_ymm_ymmm256 EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er;
        UnOp::ApproxRecip => VEX_Vrcpps_ymm_ymmm256 EVEX_Vrcp14ps_zmm_k1z_zmmm512b32,
            INVALID INVALID;
        UnOp::ApproxRsqrt => VEX_Vrsqrtps_ymm_ymmm256 EVEX_Vrsqrt14ps_zmm_k1z_zmmm512b32,
            INVALID INVALID;
        UnOp::LeadingZeros => INVALID EVEX_Vplzcntd_zmm_k1z_zmmm512b32,
            INVALID EVEX_Vplzcntq_zmm_k1z_zmmm512b64;
    }
}

pub fn binary(op: BinOp, ty: Ty) -> Option<CodePair> {
    use BinOp::*;
    table! { op, ty,
        Add => VEX_Vpaddd_ymm_ymm_ymmm256 EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32,
            VEX_Vpaddq_ymm_ymm_ymmm256 EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64;
        Sub => VEX_Vpsubd_ymm_ymm_ymmm256 EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32,
            VEX_Vpsubq_ymm_ymm_ymmm256 EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64;
        Mul => VEX_Vpmulld_ymm_ymm_ymmm256 EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32,
            INVALID EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64;
        UMin => VEX_Vpminud_ymm_ymm_ymmm256 EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32,
            INVALID EVEX_Vpminuq_zmm_k1z_zmm_zmmm512b64;
        UMax => VEX_Vpmaxud_ymm_ymm_ymmm256 EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32,
            INVALID EVEX_Vpmaxuq_zmm_k1z_zmm_zmmm512b64;
        SMin => VEX_Vpminsd_ymm_ymm_ymmm256 EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32,
            INVALID EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64;
        SMax => VEX_Vpmaxsd_ymm_ymm_ymmm256 EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32,
            INVALID EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64;
        And => VEX_Vpand_ymm_ymm_ymmm256 EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32,
            VEX_Vpand_ymm_ymm_ymmm256 EVEX_Vpandq_zmm_k1z_zmm_zmmm512b64;
        Or => VEX_Vpor_ymm_ymm_ymmm256 EVEX_Vpord_zmm_k1z_zmm_zmmm512b32,
            VEX_Vpor_ymm_ymm_ymmm256 EVEX_Vporq_zmm_k1z_zmm_zmmm512b64;
        Xor => VEX_Vpxor_ymm_ymm_ymmm256 EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32,
            VEX_Vpxor_ymm_ymm_ymmm256 EVEX_Vpxorq_zmm_k1z_zmm_zmmm512b64;
        Shl => VEX_Vpsllvd_ymm_ymm_ymmm256 EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32,
            VEX_Vpsllvq_ymm_ymm_ymmm256 EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64;
        UShr => VEX_Vpsrlvd_ymm_ymm_ymmm256 EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32,
            VEX_Vpsrlvq_ymm_ymm_ymmm256 EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64;
        SShr => VEX_Vpsravd_ymm_ymm_ymmm256 EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32,
            INVALID EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64;
        FAdd => VEX_Vaddps_ymm_ymm_ymmm256 EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er,
            VEX_Vaddpd_ymm_ymm_ymmm256 EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er;
        FSub => VEX_Vsubps_ymm_ymm_ymmm256 EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er,
            VEX_Vsubpd_ymm_ymm_ymmm256 EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er;
        FMul => VEX_Vmulps_ymm_ymm_ymmm256 EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er,
            VEX_Vmulpd_ymm_ymm_ymmm256 EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er;
        FDiv => VEX_Vdivps_ymm_ymm_ymmm256 EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er,
            VEX_Vdivpd_ymm_ymm_ymmm256 EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er;
    }
}

pub fn shift_by_constant(op: BinOp, ty: Ty) -> Option<CodePair> {
    table! { op, ty,
        BinOp::Shl => VEX_Vpslld_ymm_ymm_imm8 EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8,
            VEX_Vpsllq_ymm_ymm_imm8 EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8;
        BinOp::UShr => VEX_Vpsrld_ymm_ymm_imm8 EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8,
            VEX_Vpsrlq_ymm_ymm_imm8 EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8;
        BinOp::SShr => VEX_Vpsrad_ymm_ymm_imm8 EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8,
            INVALID EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8;
    }
}

/// `AndNot` inverts its first operand, as x86 has it.
pub fn fused(op: Fused, ty: Ty) -> CodePair {
    let code = table! { op, ty,
        Fused::AndNot => VEX_Vpandn_ymm_ymm_ymmm256 EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32,
            VEX_Vpandn_ymm_ymm_ymmm256 EVEX_Vpandnq_zmm_k1z_zmm_zmmm512b64;
        Fused::Lesser => VEX_Vminps_ymm_ymm_ymmm256 EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae,
            VEX_Vminpd_ymm_ymm_ymmm256 EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae;
        Fused::Greater => VEX_Vmaxps_ymm_ymm_ymmm256 EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae,
            VEX_Vmaxpd_ymm_ymm_ymmm256 EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae;
        Fused::RotateLeft => INVALID EVEX_Vprold_zmm_k1z_zmmm512b32_imm8,
            INVALID EVEX_Vprolq_zmm_k1z_zmmm512b64_imm8;
        Fused::MulShorts => VEX_Vpmaddwd_ymm_ymm_ymmm256 EVEX_Vpmaddwd_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnBytes(BinOp::Add) => VEX_Vpaddb_ymm_ymm_ymmm256 EVEX_Vpaddb_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnBytes(BinOp::Sub) => VEX_Vpsubb_ymm_ymm_ymmm256 EVEX_Vpsubb_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnBytes(BinOp::UMin) => VEX_Vpminub_ymm_ymm_ymmm256 EVEX_Vpminub_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnBytes(BinOp::UMax) => VEX_Vpmaxub_ymm_ymm_ymmm256 EVEX_Vpmaxub_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnBytes(BinOp::SMin) => VEX_Vpminsb_ymm_ymm_ymmm256 EVEX_Vpminsb_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnBytes(BinOp::SMax) => VEX_Vpmaxsb_ymm_ymm_ymmm256 EVEX_Vpmaxsb_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnShorts(BinOp::Add) => VEX_Vpaddw_ymm_ymm_ymmm256 EVEX_Vpaddw_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnShorts(BinOp::Sub) => VEX_Vpsubw_ymm_ymm_ymmm256 EVEX_Vpsubw_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnShorts(BinOp::Mul) => VEX_Vpmullw_ymm_ymm_ymmm256 EVEX_Vpmullw_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnShorts(BinOp::UMin) => VEX_Vpminuw_ymm_ymm_ymmm256 EVEX_Vpminuw_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnShorts(BinOp::UMax) => VEX_Vpmaxuw_ymm_ymm_ymmm256 EVEX_Vpmaxuw_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnShorts(BinOp::SMin) => VEX_Vpminsw_ymm_ymm_ymmm256 EVEX_Vpminsw_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::OnShorts(BinOp::SMax) => VEX_Vpmaxsw_ymm_ymm_ymmm256 EVEX_Vpmaxsw_zmm_k1z_zmm_zmmm512,
            INVALID INVALID;
        Fused::MulHalves => INVALID INVALID,
            VEX_Vpmuludq_ymm_ymm_ymmm256 EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64;
    };
    code.expect("the table is complete")
}

/// Of vectors. Where the widths differ, the narrow side is half a register.
pub fn convert(conversion: Conversion, from: Ty, to: Ty) -> CodePair {
    use Conversion::*;
    match (conversion, from.wide, to.wide) {
        (ZeroExtend, ..) => pair(VEX_Vpmovzxdq_ymm_xmmm128, EVEX_Vpmovzxdq_zmm_k1z_ymmm256),
        (SignExtend, ..) => pair(VEX_Vpmovsxdq_ymm_xmmm128, EVEX_Vpmovsxdq_zmm_k1z_ymmm256),
        (FloatResize, false, _) => pair(
            VEX_Vcvtps2pd_ymm_xmmm128,
            EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae,
        ),
        (FloatResize, true, _) => pair(
            VEX_Vcvtpd2ps_xmm_ymmm256,
            EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er,
        ),
        (SignedToFloat, false, false) => pair(
            VEX_Vcvtdq2ps_ymm_ymmm256,
            EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er,
        ),
        (SignedToFloat, false, true) => pair(
            VEX_Vcvtdq2pd_ymm_xmmm128,
            EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er,
        ),
        (SignedToFloat, true, false) => pair(INVALID, EVEX_Vcvtqq2ps_ymm_k1z_zmmm512b64_er),
        (SignedToFloat, true, true) => pair(INVALID, EVEX_Vcvtqq2pd_zmm_k1z_zmmm512b64_er),
        (UnsignedToFloat, false, false) => pair(INVALID, EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er),
        (UnsignedToFloat, false, true) => pair(INVALID, EVEX_Vcvtudq2pd_zmm_k1z_ymmm256b32_er),
        (UnsignedToFloat, true, false) => pair(INVALID, EVEX_Vcvtuqq2ps_ymm_k1z_zmmm512b64_er),
        (UnsignedToFloat, true, true) => pair(INVALID, EVEX_Vcvtuqq2pd_zmm_k1z_zmmm512b64_er),
        (FloatToSigned, false, false) => pair(
            VEX_Vcvttps2dq_ymm_ymmm256,
            EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae,
        ),
        (FloatToSigned, false, true) => pair(INVALID, EVEX_Vcvttps2qq_zmm_k1z_ymmm256b32_sae),
        (FloatToSigned, true, false) => pair(
            VEX_Vcvttpd2dq_xmm_ymmm256,
            EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae,
        ),
        (FloatToSigned, true, true) => pair(INVALID, EVEX_Vcvttpd2qq_zmm_k1z_zmmm512b64_sae),
        (FloatToUnsigned, false, false) => pair(INVALID, EVEX_Vcvttps2udq_zmm_k1z_zmmm512b32_sae),
        (FloatToUnsigned, false, true) => pair(INVALID, EVEX_Vcvttps2uqq_zmm_k1z_ymmm256b32_sae),
        (FloatToUnsigned, true, false) => pair(INVALID, EVEX_Vcvttpd2udq_ymm_k1z_zmmm512b64_sae),
        (FloatToUnsigned, true, true) => pair(INVALID, EVEX_Vcvttpd2uqq_zmm_k1z_zmmm512b64_sae),
        (Truncate | Bitcast | HalfToFloat | FloatToHalf, ..) => {
            unreachable!("{conversion:?} is not one instruction")
        }
    }
}

/// Between a signed integer in a general register and the first lane of a vector.
pub fn convert_scalar(from: Type, to: Type) -> CodePair {
    match (from, to) {
        (Type::I32, Type::F32) => pair(VEX_Vcvtsi2ss_xmm_xmm_rm32, EVEX_Vcvtsi2ss_xmm_xmm_rm32_er),
        (Type::I64, Type::F32) => pair(VEX_Vcvtsi2ss_xmm_xmm_rm64, EVEX_Vcvtsi2ss_xmm_xmm_rm64_er),
        (Type::I32, Type::F64) => pair(VEX_Vcvtsi2sd_xmm_xmm_rm32, EVEX_Vcvtsi2sd_xmm_xmm_rm32_er),
        (Type::I64, Type::F64) => pair(VEX_Vcvtsi2sd_xmm_xmm_rm64, EVEX_Vcvtsi2sd_xmm_xmm_rm64_er),
        (Type::F32, Type::I32) => pair(VEX_Vcvttss2si_r32_xmmm32, EVEX_Vcvttss2si_r32_xmmm32_sae),
        (Type::F32, Type::I64) => pair(VEX_Vcvttss2si_r64_xmmm32, EVEX_Vcvttss2si_r64_xmmm32_sae),
        (Type::F64, Type::I32) => pair(VEX_Vcvttsd2si_r32_xmmm64, EVEX_Vcvttsd2si_r32_xmmm64_sae),
        (Type::F64, Type::I64) => pair(VEX_Vcvttsd2si_r64_xmmm64, EVEX_Vcvttsd2si_r64_xmmm64_sae),
        _ => unreachable!("{from:?} to {to:?} is not between an integer and a float"),
    }
}

pub struct Conditional {
    /// A move of 64 bits.
    pub moves: Code,
    /// It sets a byte to 0 or 1.
    pub sets: Code,
}

pub fn conditional(condition: Condition) -> Conditional {
    let (moves, sets) = match condition.0 {
        2 => (Cmovb_r64_rm64, Setb_rm8),
        3 => (Cmovae_r64_rm64, Setae_rm8),
        4 => (Cmove_r64_rm64, Sete_rm8),
        5 => (Cmovne_r64_rm64, Setne_rm8),
        6 => (Cmovbe_r64_rm64, Setbe_rm8),
        7 => (Cmova_r64_rm64, Seta_rm8),
        12 => (Cmovl_r64_rm64, Setl_rm8),
        13 => (Cmovge_r64_rm64, Setge_rm8),
        14 => (Cmovle_r64_rm64, Setle_rm8),
        15 => (Cmovg_r64_rm64, Setg_rm8),
        _ => unreachable!("{condition:?} is never tested"),
    };
    Conditional { moves, sets }
}

pub fn immediate_kind(code: Code) -> OpKind {
    match code {
        Mov_r64_imm64 => OpKind::Immediate64,
        Mov_r32_imm32 | And_rm32_imm32 | Or_rm32_imm32 | Xor_rm32_imm32 | Cmp_rm32_imm32
        | Imul_r32_rm32_imm32 => OpKind::Immediate32,
        And_rm64_imm32 | Or_rm64_imm32 | Xor_rm64_imm32 | Cmp_rm64_imm32 | Imul_r64_rm64_imm32 => {
            OpKind::Immediate32to64
        }
        _ => OpKind::Immediate8,
    }
}
