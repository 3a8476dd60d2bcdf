//! Written by `constants.py`.

#![allow(clippy::approx_constant)]

use crate::{Element, portable};

/// The numbers that differ between precisions.
#[portable]
pub trait Constants: Element {
    /// `1 / ln 2`.
    const LOG2_E: Self;
    /// `1 / ln 10`.
    const LOG10_E: Self;
    /// `ln 2`.
    const LN_2: Self;
    /// `2/π`.
    const FRAC_2_PI: Self;
    /// `2 / (3 ln 2)`.
    const THIRD_OF_TWO_LOG2_E: Self;
    /// `ln 2`, with a short first part.
    const LN_2_PARTS: [Self; 2];
    /// `log10 2`, with a short first part.
    const LOG10_2_PARTS: [Self; 2];
    /// `2 / ln 2`.
    const TWO_LOG2_E_PARTS: [Self; 2];
    /// `π/2`.
    const HALF_PI_PARTS: [Self; 3];
    /// `π/2`, in short parts but the last.
    const HALF_PI_SHORT_PARTS: [Self; 5];

    /// `(e^x - 1) / x` for `|x| <= ln 2 / 2`.
    fn exp_series(x: Self) -> Self;
    /// `(2^x - 1) / x` for `|x| <= 1/2`.
    fn exp2_series(x: Self) -> Self;
    /// `(e^x - 1 - x) / x²` for `|x| <= ln 2 / 2`.
    fn exp_m1_series(x: Self) -> Self;
    /// `(sinh r - r) / r³` of `x = r²`, for `|r| <= ln 2 / 2`.
    fn sinh_series(x: Self) -> Self;
    /// `(cosh r - 1) / r²` of `x = r²`, for `|r| <= ln 2 / 2`.
    fn cosh_series(x: Self) -> Self;
    /// `(ln(1 + x) - x) / x²` for `√½ <= 1 + x <= √2`.
    fn ln_series(x: Self) -> Self;
    /// `(log2((1 + s) / (1 - s)) - exact terms) / s³` of `x = s²`.
    fn powf_series(x: Self) -> Self;
    /// `(sin r - r) / r³` of `x = r²`, for `|r| <= π/4`.
    fn sin_series(x: Self) -> Self;
    /// `(cos r - 1) / r²` of `x = r²`, for `|r| <= π/4`.
    fn cos_series(x: Self) -> Self;
    /// `(tan r - r) / r³` of `x = r²`, for `|r| <= π/4`.
    fn tan_series(x: Self) -> Self;
    /// `(asin r - r) / r³` of `x = r²`, for `|r| <= 1/2`.
    fn asin_series(x: Self) -> Self;
    /// `(atan r - r) / r³` of `x = r²`, for `|r| <= 1`.
    fn atan_series(x: Self) -> Self;
    /// Roughly `1 / ∛(1 + x)` for `√½ <= 1 + x <= √2`.
    fn cbrt_series(x: Self) -> Self;
}

#[portable]
impl Constants for f32 {
    const LOG2_E: Self = 1.442695;
    const LOG10_E: Self = 0.4342945;
    const LN_2: Self = 0.6931472;
    const FRAC_2_PI: Self = 0.63661975;
    const THIRD_OF_TWO_LOG2_E: Self = 0.9617967;
    const LN_2_PARTS: [Self; 2] = [0.69314575, 1.4286068e-06];
    const LOG10_2_PARTS: [Self; 2] = [0.3010254, 4.605039e-06];
    const TWO_LOG2_E_PARTS: [Self; 2] = [2.88539, 3.851926e-08];
    const HALF_PI_PARTS: [Self; 3] = [1.5707964, -4.371139e-08, -1.7151245e-15];
    const HALF_PI_SHORT_PARTS: [Self; 5] = [
        1.5703125,
        0.00048398972,
        -1.6298145e-07,
        6.082246e-11,
        -5.1453115e-14,
    ];

    fn exp_series(x: Self) -> Self {
        // Relative error 2^-23.4.
        x.mul_add(0.008290384, 0.04189801)
            .mul_add(x, 0.16667636)
            .mul_add(x, 0.49999148)
            .mul_add(x, 0.9999997)
    }

    fn exp2_series(x: Self) -> Self {
        // Relative error 2^-28.9.
        x.mul_add(0.00015353377, 0.00133989)
            .mul_add(x, 0.009618438)
            .mul_add(x, 0.055503324)
            .mul_add(x, 0.24022648)
            .mul_add(x, 0.6931472)
    }

    fn exp_m1_series(x: Self) -> Self {
        // Relative error 2^-26.2.
        x.mul_add(0.0013882559, 0.008366526)
            .mul_add(x, 0.0416672)
            .mul_add(x, 0.16666543)
            .mul_add(x, 0.49999997)
    }

    fn sinh_series(x: Self) -> Self {
        // Relative error 2^-26.2.
        x.mul_add(0.008366539, 0.16666543)
    }

    fn cosh_series(x: Self) -> Self {
        // Relative error 2^-34.3.
        x.mul_add(0.001394604, 0.04166627).mul_add(x, 0.5)
    }

    fn ln_series(x: Self) -> Self {
        // Relative error 2^-25.0.
        x.mul_add(0.087350376, -0.14307578)
            .mul_add(x, 0.14917919)
            .mul_add(x, -0.16570495)
            .mul_add(x, 0.19962077)
            .mul_add(x, -0.25001755)
            .mul_add(x, 0.3333395)
            .mul_add(x, -0.4999999)
    }

    fn powf_series(x: Self) -> Self {
        // Relative error 2^-37.6.
        x.mul_add(0.3402086, 0.4117069)
            .mul_add(x, 0.5770829)
            .mul_add(x, 0.9617967)
    }

    fn sin_series(x: Self) -> Self {
        // Relative error 2^-27.9.
        x.mul_add(-0.00019508757, 0.008332113)
            .mul_add(x, -0.16666654)
    }

    fn cos_series(x: Self) -> Self {
        // Relative error 2^-24.5.
        x.mul_add(-0.0013585809, 0.041655324)
            .mul_add(x, -0.49999878)
    }

    fn tan_series(x: Self) -> Self {
        // Relative error 2^-29.3.
        x.mul_add(0.0044860584, -0.00012913058)
            .mul_add(x, 0.011005003)
            .mul_add(x, 0.021218289)
            .mul_add(x, 0.054072004)
            .mul_add(x, 0.13332559)
            .mul_add(x, 0.33333352)
    }

    fn asin_series(x: Self) -> Self {
        // Relative error 2^-27.6.
        x.mul_add(0.042165484, 0.02418)
            .mul_add(x, 0.045470275)
            .mul_add(x, 0.07495298)
            .mul_add(x, 0.16666752)
    }

    fn atan_series(x: Self) -> Self {
        // Relative error 2^-25.8.
        x.mul_add(0.002920708, -0.016367998)
            .mul_add(x, 0.043211985)
            .mul_add(x, -0.07552225)
            .mul_add(x, 0.10666009)
            .mul_add(x, -0.14211056)
            .mul_add(x, 0.19993773)
            .mul_add(x, -0.33333153)
    }

    fn cbrt_series(x: Self) -> Self {
        // Relative error 2^-14.7.
        x.mul_add(0.12836936, -0.18890809)
            .mul_add(x, 0.22436246)
            .mul_add(x, -0.33290163)
            .mul_add(x, 0.9999766)
    }
}

/// The bits of `1/2π`, after a word of zeros for its whole part.
pub const CYCLES_PER_RADIAN_32: [u32; 8] = [
    0x0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea,
];

#[portable]
impl Constants for f64 {
    const LOG2_E: Self = 1.4426950408889634;
    const LOG10_E: Self = 0.4342944819032518;
    const LN_2: Self = 0.6931471805599453;
    const FRAC_2_PI: Self = 0.6366197723675814;
    const THIRD_OF_TWO_LOG2_E: Self = 0.9617966939259756;
    const LN_2_PARTS: [Self; 2] = [0.6931471805601177, -1.7239444525614835e-13];
    const LOG10_2_PARTS: [Self; 2] = [0.3010299956640665, -8.532344317057107e-14];
    const TWO_LOG2_E_PARTS: [Self; 2] = [2.8853900817779268, 4.0710547481862066e-17];
    const HALF_PI_PARTS: [Self; 3] = [
        1.5707963267948966,
        6.123233995736766e-17,
        -1.4973849048591698e-33,
    ];
    const HALF_PI_SHORT_PARTS: [Self; 5] = [
        1.570796325802803,
        9.920935739593517e-10,
        5.721188709663575e-18,
        1.6446256892965207e-26,
        4.3359050650618903e-35,
    ];

    fn exp_series(x: Self) -> Self {
        // Relative error 2^-58.0.
        let square = x * x;
        let even = square
            .mul_add(2.4991352301423343e-08, 2.755762713532549e-06)
            .mul_add(square, 0.00019841269436072188)
            .mul_add(square, 0.008333333333550167)
            .mul_add(square, 0.16666666666666216);
        let odd = square
            .mul_add(2.7631061006782813e-07, 2.480149056651807e-05)
            .mul_add(square, 0.0013888888946414228)
            .mul_add(square, 0.041666666666517624);
        odd.mul_add(x, even)
            .mul_add(x, 0.5000000000000012)
            .mul_add(x, 1.0)
    }

    fn exp2_series(x: Self) -> Self {
        // Relative error 2^-58.0.
        let square = x * x;
        let even = square
            .mul_add(4.4347570037796336e-10, 1.0178199733948269e-07)
            .mul_add(square, 1.5252733492569094e-05)
            .mul_add(square, 0.0013333558146775384)
            .mul_add(square, 0.05550410866482008);
        let odd = square
            .mul_add(7.07379015380225e-09, 1.3215435245014796e-06)
            .mul_add(square, 0.00015403530457180328)
            .mul_add(square, 0.009618129107594072);
        odd.mul_add(x, even)
            .mul_add(x, 0.2402265069591013)
            .mul_add(x, 0.6931471805599453)
    }

    fn exp_m1_series(x: Self) -> Self {
        // Relative error 2^-61.7.
        let square = x * x;
        let even = square
            .mul_add(2.0875345114224994e-09, 2.7557402618153686e-07)
            .mul_add(square, 2.480158717253829e-05)
            .mul_add(square, 0.0013888888888962387)
            .mul_add(square, 0.04166666666666651);
        let odd = square
            .mul_add(2.510898968791894e-08, 2.755724434599155e-06)
            .mul_add(square, 0.0001984126988599089)
            .mul_add(square, 0.008333333333321683);
        odd.mul_add(x, even)
            .mul_add(x, 0.16666666666666677)
            .mul_add(x, 0.5)
    }

    fn sinh_series(x: Self) -> Self {
        // Relative error 2^-61.7.
        x.mul_add(2.5109010496094197e-08, 2.7557244285667796e-06)
            .mul_add(x, 0.00019841269886050798)
            .mul_add(x, 0.00833333333332166)
            .mul_add(x, 0.16666666666666677)
    }

    fn cosh_series(x: Self) -> Self {
        // Relative error 2^-58.1.
        x.mul_add(2.7631185158232007e-07, 2.4801490208380126e-05)
            .mul_add(x, 0.0013888888946767806)
            .mul_add(x, 0.041666666666516264)
            .mul_add(x, 0.5000000000000012)
    }

    fn ln_series(x: Self) -> Self {
        // Relative error 2^-56.8.
        let square = x * x;
        let even = square
            .mul_add(-0.06006087962292541, -0.05678111376899704)
            .mul_add(square, -0.06194366452217911)
            .mul_add(square, -0.07149937219417582)
            .mul_add(square, -0.08332864114575039)
            .mul_add(square, -0.10000017937376753)
            .mul_add(square, -0.12499999604538915)
            .mul_add(square, -0.16666666671355063)
            .mul_add(square, -0.24999999999974923);
        let odd = square
            .mul_add(0.026174022277175715, 0.06529512032883623)
            .mul_add(square, 0.05658976234224587)
            .mul_add(square, 0.06685934354595863)
            .mul_add(square, 0.0769143309839462)
            .mul_add(square, 0.09090927448452339)
            .mul_add(square, 0.11111111098789797)
            .mul_add(square, 0.1428571427962425)
            .mul_add(square, 0.2000000000008517);
        odd.mul_add(x, even)
            .mul_add(x, 0.33333333333333026)
            .mul_add(x, -0.5000000000000003)
    }

    fn powf_series(x: Self) -> Self {
        // Relative error 2^-74.0.
        x.mul_add(0.1736109674742523, 0.16834352742789835)
            .mul_add(x, 0.19240746705721806)
            .mul_add(x, 0.22195208099090538)
            .mul_add(x, 0.26230820207522143)
            .mul_add(x, 0.3205988978763959)
            .mul_add(x, 0.41219858311156377)
            .mul_add(x, 0.5770780163555844)
            .mul_add(x, 5.125521470617687e-17)
    }

    fn sin_series(x: Self) -> Self {
        // Relative error 2^-57.7.
        x.mul_add(1.5892959088451852e-10, -2.5050692425931184e-08)
            .mul_add(x, 2.7557313275677717e-06)
            .mul_add(x, -0.00019841269828617714)
            .mul_add(x, 0.008333333333320939)
            .mul_add(x, -0.16666666666666627)
    }

    fn cos_series(x: Self) -> Self {
        // Relative error 2^-64.2.
        x.mul_add(-1.1350903052767799e-11, 2.0875533948730106e-09)
            .mul_add(x, -2.755731273710372e-07)
            .mul_add(x, 2.4801587282625022e-05)
            .mul_add(x, -0.001388888888885914)
            .mul_add(x, 0.04166666666666644)
            .mul_add(x, -0.5)
    }

    fn tan_series(x: Self) -> Self {
        // Relative error 2^-59.5.
        let square = x * x;
        let even = square
            .mul_add(1.0207109563421697e-05, 5.235108266559227e-05)
            .mul_add(square, 7.075222086560264e-05)
            .mul_add(square, 0.0002445118378357474)
            .mul_add(square, 0.0014560885522357468)
            .mul_add(square, 0.00886323850607986)
            .mul_add(square, 0.053968253974230135);
        let odd = square
            .mul_add(-2.611094451308449e-05, -3.0091547558500112e-05)
            .mul_add(square, 8.161674565356592e-05)
            .mul_add(square, 0.0005886506379731338)
            .mul_add(square, 0.003592094807435732)
            .mul_add(square, 0.021869488363114597);
        odd.mul_add(x, even)
            .mul_add(x, 0.13333333333322892)
            .mul_add(x, 0.333333333333334)
    }

    fn asin_series(x: Self) -> Self {
        // Relative error 2^-55.9.
        let square = x * x;
        let even = square
            .mul_add(-0.016224209081810555, 0.006527988195782251)
            .mul_add(square, 0.013885236060001506)
            .mul_add(square, 0.0223717580565293)
            .mul_add(square, 0.044642856828340446);
        let odd = square
            .mul_add(0.0319122434872615, 0.01952823375068098)
            .mul_add(square, 0.012169208263475138)
            .mul_add(square, 0.017359704690915072)
            .mul_add(square, 0.03038195913662474);
        odd.mul_add(x, even)
            .mul_add(x, 0.0750000000033699)
            .mul_add(x, 0.16666666666665408)
    }

    fn atan_series(x: Self) -> Self {
        // Relative error 2^-57.6.
        let square = x * x;
        let even = square
            .mul_add(-0.00015216265238312846, -0.0028849418559264584)
            .mul_add(square, -0.013900624531885397)
            .mul_add(square, -0.02990391447228713)
            .mul_add(square, -0.042191806902964056)
            .mul_add(square, -0.05253518745059799)
            .mul_add(square, -0.06666404064542403)
            .mul_add(square, -0.0909090700305795)
            .mul_add(square, -0.1428571428257522);
        let odd = square
            .mul_add(1.3225254470365015e-05, 0.0008313301029747095)
            .mul_add(square, 0.007196548716248294)
            .mul_add(square, 0.02198492194632477)
            .mul_add(square, 0.036641946281006206)
            .mul_add(square, 0.047223228755666605)
            .mul_add(square, 0.05880527857093659)
            .mul_add(square, 0.07692279840114019)
            .mul_add(square, 0.11111111007029653);
        odd.mul_add(x, even)
            .mul_add(x, 0.19999999999951462)
            .mul_add(x, -0.3333333333333307)
    }

    fn cbrt_series(x: Self) -> Self {
        // Relative error 2^-17.4.
        x.mul_add(-0.10806635740916792, 0.16041717024278423)
            .mul_add(x, -0.1758180303257729)
            .mul_add(x, 0.22160509463303596)
            .mul_add(x, -0.3332610011332363)
            .mul_add(x, 1.0000038462222431)
    }
}

/// The bits of `1/2π`, after a word of zeros for its whole part.
pub const CYCLES_PER_RADIAN_64: [u64; 20] = [
    0x0,
    0x28be60db9391054a,
    0x7f09d5f47d4d3770,
    0x36d8a5664f10e410,
    0x7f9458eaf7aef158,
    0x6dc91b8e909374b8,
    0x1924bba82746487,
    0x3f877ac72c4a69cf,
    0xba208d7d4baed121,
    0x3a671c09ad17df90,
    0x4e64758e60d4ce7d,
    0x272117e2ef7e4a0e,
    0xc7fe25fff7816603,
    0xfbcbc462d6829b47,
    0xdb4d9fb3c9f2c26d,
    0xd3d18fd9a797fa8b,
    0x5d49eeb1faf97c5e,
    0xcf41ce7de294a4ba,
    0x9afed7ec47e35742,
    0x1580cc11bf1edaea,
];

/// `(2^x - 1) / x` for `|x| <= 1/2`.
#[portable]
pub fn fast_exp2_series(x: f32) -> f32 {
    // Relative error 2^-23.4.
    x.mul_add(0.0013264865, 0.009671509)
        .mul_add(x, 0.055507332)
        .mul_add(x, 0.24022242)
        .mul_add(x, 0.693147)
}

/// `log2(1 + x) / x` for `√½ <= 1 + x <= √2`.
#[portable]
pub fn fast_log2_series(x: f32) -> f32 {
    // Relative error 2^-19.8.
    x.mul_add(0.1716223, -0.2693182)
        .mul_add(x, 0.29569936)
        .mul_add(x, -0.35937184)
        .mul_add(x, 0.4806268)
        .mul_add(x, -0.72136354)
        .mul_add(x, 1.4426965)
}

/// `sin(πr) / r` of `x = r²`, for `|r| <= 1/2`.
#[portable]
pub fn fast_sin_series(x: f32) -> f32 {
    // Relative error 2^-20.0.
    x.mul_add(-0.5583963, 2.5436049)
        .mul_add(x, -5.167368)
        .mul_add(x, 3.1415896)
}
