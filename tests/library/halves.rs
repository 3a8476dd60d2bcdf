//! `bf16`, and the methods that both halves have from `Float`.

use crate::{agreement::triples, common};
use ambidex::half::{bf16, f16};
use ambidex::{ErrorKind, Feature, Float, prelude::*};

record!(bf16 => |x, sink| sink.word(if x.is_nan() { 0x7fc0 } else { x.to_bits() as u64 }));

fn every_bf16() -> Vec<bf16> {
    let edges = [0x007f, 0x0080, 0x7f7f, 0x7f80, 0x8000, 0xff80];
    (0..=u16::MAX)
        .step_by(37)
        .chain(edges)
        .map(bf16::from_bits)
        .collect()
}

/// The bits of `f32`s on each side of a tie, and at it.
fn roundings() -> Vec<u32> {
    let around = |x: bf16| [0, 0x7fff, 0x8000, 0x8001].map(|low| (x.to_bits() as u32) << 16 | low);
    every_bf16()
        .into_iter()
        .step_by(3)
        .flat_map(around)
        .collect()
}

/// The bits of `f64`s around each tie, from below the least `bf16` to above the greatest.
fn double_roundings() -> Vec<u64> {
    let mut all = vec![0, 1, f64::INFINITY.to_bits(), f64::MAX.to_bits()];
    all.push(f64::INFINITY.to_bits() + 1);
    for exponent in (880..900).chain([1022, 1023, 1150, 1151]) {
        for high in [
            0, 0x1000, 0x1001, 0x3000, 0x4_0000, 0x8_0000, 0x8_0001, 0xf_f000,
        ] {
            let bits = exponent << 52 | high << 32;
            all.extend([bits, bits + 1, bits | 1 << 63]);
        }
    }
    all
}

agree!(from_bf16, Bits, 6, every_bf16(), |a: bf16| {
    [a.to_f32(), f32::from(a), a.into()];
    [
        a.is_nan(),
        a.is_infinite(),
        a.is_finite(),
        a.is_normal(),
        a.is_sign_positive(),
        a.is_sign_negative(),
    ];
    [
        a.next_up(),
        a.next_down(),
        bf16::from_le_bytes(a.to_le_bytes()),
    ];
    a.is_subnormal();
});

agree!(to_bf16, Bits, 1, roundings(), |bits: u32| {
    bf16::from_f32(f32::from_bits(bits));
});

agree!(
    bf16_from_double,
    Bits,
    1,
    double_roundings(),
    |bits: u64| {
        bf16::from_f64(f64::from_bits(bits));
    }
);

fn bf16_edges() -> Vec<[bf16; 3]> {
    let edges = [
        0.0,
        -0.0,
        1.0,
        -2.5,
        0.1,
        257.0,
        1e10,
        f32::INFINITY,
        f32::NAN,
    ];
    triples(&edges.map(bf16::from_f32))
}

agree!(
    bf16_arithmetic,
    Bits,
    6,
    bf16_edges(),
    |[a, b, c]: [bf16; 3]| {
        [a + b, a - b, a * b, a / b, a % b, -a];
        {
            let mut x = a;
            x += b;
            x *= c;
            x
        };
        [a == b, a != b, a < b, a <= b, a > b, a >= b];
        [a.min(b), a.max(b), a.copysign(b), a.signum(), bf16::ONE];
        a.clamp(b, c);
        (a.partial_cmp(&b), a.total_cmp(&b));
        [
            bf16::from(a.to_bits() as u8),
            bf16::from(b.to_bits() as i8),
            bf16::default(),
        ];
        [
            [a, b, c].into_iter().sum::<bf16>(),
            [a, b, c].iter().product(),
        ];
    }
);

#[test]
fn a_fault_shows_a_bf16_as_a_number() {
    #[kernel]
    fn at_most(_: &Space, x: &mut bf16, limit: bf16) {
        assert!(*x <= limit, "{x} is over {limit:?}");
    }
    common::each(|device| {
        let mut x = [bf16::from_f32(2.5)];
        let error = at_most::run(device, 1, &mut x, bf16::from_f32(-0.75)).unwrap_err();
        common::assert_mentions(&error, &["2.5 is over -0.75"]);
        Ok(())
    });
}

const EXACT: usize = 23;
const ROUNDED: usize = 33;

/// Every method of `Float`. It is a macro so that the type may be a parameter, or a half by name.
macro_rules! every_method {
    ($name:ident[$($generics:tt)*], $t:ty) => {
        #[kernel]
        fn $name<$($generics)*>(
            _: &Space,
            pair: &[$t; 2],
            exact: &mut [$t; EXACT],
            rounded: &mut [$t; ROUNDED],
            tests: &mut [u32; 7],
        ) {
            let [a, b] = *pair;
            *exact = [
                a.abs(), a.signum(), a.floor(), a.ceil(), a.round(), a.round_ties_even(),
                a.trunc(), a.fract(), a.next_up(), a.next_down(), a.min(b), a.max(b),
                a.midpoint(b), a.copysign(b), a.div_euclid(b), a.rem_euclid(b), a.mul_add(b, b),
                a.clamp(-b.abs(), b.abs()), <$t as Float>::from_f32(a.to_f32() * 0.5),
                <$t as Float>::from_f64(0.1), Float::abs(b), <$t as Float>::EPSILON,
                [a, b].map(<$t>::abs)[0],
            ];
            let (sin, cos) = a.sin_cos();
            *rounded = [
                a.recip(), a.sqrt(), a.cbrt(), a.to_degrees(), a.to_radians(), a.exp(), a.exp2(),
                a.exp_m1(), a.ln(), a.log2(), a.log10(), a.ln_1p(), a.sin(), a.cos(), a.tan(),
                a.asin(), a.acos(), a.atan(), a.sinh(), a.cosh(), a.tanh(), a.asinh(), a.acosh(),
                a.atanh(), a.powf(b), a.log(b), a.atan2(b), a.hypot(b), a.powi(3), sin, cos,
                Float::exp(b), pair[1].abs().sqrt(),
            ];
            let least = <$t as Float>::MIN_POSITIVE;
            *tests = [
                a.sqrt().is_nan(), a.exp().exp().is_infinite(), a.is_finite(), a.is_normal(),
                least.next_down().is_subnormal(), a.is_sign_positive(), a.is_sign_negative(),
            ]
            .map(u32::from);
        }
    };
}

every_method!(of_parameter[T: Float], T);
every_method!(of_f16[], f16);
every_method!(of_bf16[], bf16);

macro_rules! agrees_with_plain {
    ($device:ident, $kernel:ident, $t:ty) => {{
        let pairs = [[0.75, 2.5], [-2.5, 0.375], [7.5, -3.0], [1.25, 1.5]];
        let pairs = pairs.map(|pair| pair.map(<$t as Float>::from_f32));
        let zero = <$t>::default();
        let mut exact = [[zero; EXACT]; 4];
        let mut rounded = [[zero; ROUNDED]; 4];
        let mut tests = [[0; 7]; 4];
        $kernel::run($device, 4, &pairs, &mut exact, &mut rounded, &mut tests)?;
        for (i, pair) in pairs.iter().enumerate() {
            let mut plain = ([zero; EXACT], [zero; ROUNDED], [0; 7]);
            $kernel(
                &Space::cpu_x(i, 4),
                pair,
                &mut plain.0,
                &mut plain.1,
                &mut plain.2,
            );
            assert_eq!((exact[i], tests[i]), (plain.0, plain.2), "{pair:?}");
            for (position, (&got, want)) in rounded[i].iter().zip(plain.1).enumerate() {
                let close = is_within_ulps(got, want, if size_of::<$t>() == 2 { 1 } else { 8 });
                assert!(close, "method {position} of {pair:?}: {got}, not {want}");
            }
        }
    }};
}

fn is_within_ulps<T: Float>(got: T, want: T, ulps: usize) -> bool {
    let low = (0..ulps).fold(want, |x, _| x.next_down());
    let high = (0..ulps).fold(want, |x, _| x.next_up());
    (low <= got && got <= high) || (got.is_nan() && want.is_nan())
}

#[test]
fn every_float_has_every_method() {
    common::each(|device| {
        agrees_with_plain!(device, of_parameter, f16);
        agrees_with_plain!(device, of_parameter, bf16);
        agrees_with_plain!(device, of_parameter, f32);
        if device.supports(Feature::F64) {
            agrees_with_plain!(device, of_parameter, f64);
        }
        agrees_with_plain!(device, of_f16, f16);
        agrees_with_plain!(device, of_bf16, bf16);
        Ok(())
    });
}

#[test]
fn a_half_steps_by_its_own_precision() {
    assert_eq!(f16::ONE.next_up(), f16::ONE + f16::EPSILON);
    assert_eq!(bf16::ONE.next_up(), bf16::ONE + bf16::EPSILON);
    assert_eq!(f16::ZERO.next_down(), -f16::MIN_POSITIVE_SUBNORMAL);
    assert_eq!(bf16::MAX.next_up().next_up(), bf16::INFINITY);
    assert_eq!(f16::NEG_INFINITY.next_up(), f16::MIN);
    assert!(f16::NAN.next_down().is_nan());
    assert!(f16::MAX_SUBNORMAL.is_subnormal() && !f16::MIN_POSITIVE.is_subnormal());
}

/// `Float` is not in scope here, so `sqrt` is the user's own.
mod without_float {
    use ambidex::{half::f16, prelude::*};

    trait Rough {
        fn sqrt(self) -> Self;
    }

    impl Rough for f16 {
        fn sqrt(self) -> f16 {
            f16::ONE
        }
    }

    #[kernel]
    pub fn by_method(_: &Space, x: &mut f16) {
        *x = x.sqrt();
    }

    #[kernel]
    pub fn by_path(_: &Space, x: &mut f16) {
        *x = f16::sqrt(*x);
    }

    #[kernel]
    pub fn by_bound<T: ambidex::Float>(_: &Space, x: &mut T) {
        *x = x.sqrt();
    }
}

#[test]
fn another_traits_method_is_not_taken_for_floats() -> ambidex::Result<()> {
    let device = Device::check();
    let mut x = [f16::from_f32(9.0)];
    for run in [
        without_float::by_method::prepare,
        without_float::by_path::prepare,
    ] {
        let error = run(&device).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Compile);
        common::assert_mentions(&error, &["sqrt"]);
    }
    without_float::by_bound::run(&device, 1, &mut x)?;
    assert_eq!(x, [f16::from_f32(3.0)]);
    Ok(())
}
