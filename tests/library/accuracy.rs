//! Measures the error of float functions on every device, and prints the tables of
//! `docs/accuracy.md`.
//!
//! `AMBIDEX_SAMPLES` sets the number of random arguments for each function.

use std::f64::consts::{FRAC_PI_2, PI};

use ambidex::prelude::*;
use ambidex::{DeviceKind, Element, Feature};
use fastrand::Rng;
use rayon::prelude::*;

use crate::common;

// std's own versions of these three lose many digits near the ends of their domains.
mod c {
    // SAFETY: these are C's functions, which take any double.
    unsafe extern "C" {
        pub safe fn asinh(x: f64) -> f64;
        pub safe fn acosh(x: f64) -> f64;
        pub safe fn atanh(x: f64) -> f64;
    }
}

type Launch<T> = fn(&Device, &[[T; 2]], &mut [T]) -> ambidex::Result<()>;

struct Function<T> {
    name: &'static str,
    /// The greatest errors allowed on a CPU and on a GPU.
    bounds: [f64; 2],
    reference: fn(f64, f64) -> f64,
    run: Launch<T>,
}

macro_rules! function {
    (
        $t:ty, $attribute:meta, $name:expr, $bounds:expr,
        |$x:ident, $y:ident| $body:expr, $reference:expr
    ) => {{
        #[$attribute]
        #[allow(unused_variables)]
        fn apply(_: &Space, input: &[$t; 2], out: &mut $t) {
            let [$x, $y] = *input;
            *out = $body;
        }
        #[allow(unused_variables)]
        let reference = |$x: f64, $y: f64| $reference;
        Function {
            name: $name,
            bounds: $bounds,
            reference,
            run: |device, x, y| apply::run(device, x.len(), x, y),
        }
    }};
}

macro_rules! functions {
    ($t:ty) => {
        functions!(
            $t,
            [exp exp2 exp_m1 ln log2 log10 ln_1p sin cos tan asin acos atan sinh cosh tanh cbrt],
            [asinh acosh atanh], [powf log atan2 hypot]
        )
    };
    ($t:ty, [$($unary:ident)*], [$($from_c:ident)*], [$($binary:ident)*]) => {[
        function!($t, kernel, "+", [0.5, 0.5], |x, y| x + y, x + y),
        function!($t, kernel, "*", [0.5, 0.5], |x, y| x * y, x * y),
        function!($t, kernel, "/", [0.5, 2.5], |x, y| x / y, x / y),
        function!($t, kernel, "%", [0.0, 0.0], |x, y| x % y, x % y),
        function!($t, kernel, "sqrt", [0.5, 2.5], |x, y| x.sqrt(), x.sqrt()),
        $(function!($t, kernel, stringify!($unary), [4.0, 4.0], |x, y| x.$unary(), x.$unary()),)*
        $(
            function!(
                $t,
                kernel,
                stringify!($from_c),
                [4.0, 4.0],
                |x, y| x.$from_c(),
                c::$from_c(x)
            ),
        )*
        $(
            function!(
                $t,
                kernel,
                stringify!($binary),
                [4.0, 4.0],
                |x, y| x.$binary(y),
                x.$binary(y)
            ),
        )*
    ]};
}

trait Precision: Element + Into<f64> {
    const DIGITS: i32;
    const LEAST_NORMAL: f64;
    const GREATEST: f64;
    fn nearest(x: f64) -> Self;
    fn random_bits(rng: &mut Rng) -> f64;
}

macro_rules! precision {
    ($t:ident, $bits:ident) => {
        impl Precision for $t {
            const DIGITS: i32 = $t::MANTISSA_DIGITS as i32;
            const LEAST_NORMAL: f64 = $t::MIN_POSITIVE as f64;
            const GREATEST: f64 = $t::MAX as f64;
            fn nearest(x: f64) -> Self {
                x as $t
            }
            fn random_bits(rng: &mut Rng) -> f64 {
                Some($t::from_bits(rng.$bits(..)) as f64)
                    .filter(|x| !x.is_nan())
                    .unwrap_or(0.0)
            }
        }
    };
}

precision!(f32, u32);
precision!(f64, u64);

fn samples() -> usize {
    std::env::var("AMBIDEX_SAMPLES").map_or(4000, |text| {
        text.parse().expect("AMBIDEX_SAMPLES is a whole number")
    })
}

/// Every pair of special values, then random ones from where each function is hardest.
fn arguments<T: Precision>() -> Vec<[T; 2]> {
    let least = T::LEAST_NORMAL;
    let range = T::GREATEST.ln();
    let odd = 2f64.powi(T::DIGITS) - 1.0;
    let sizes = [
        0.0,
        least / 1024.0,
        least,
        0.5,
        1.0,
        2.0,
        3.0,
        odd,
        range,
        T::GREATEST,
        f64::INFINITY,
        f64::NAN,
    ];
    let special = [sizes, sizes.map(|x| -x)].concat();
    let mut pairs: Vec<_> = special
        .iter()
        .flat_map(|&x| special.iter().map(move |&y| [x, y]))
        .collect();

    let rng = &mut Rng::with_seed(2);
    let unit = |rng: &mut Rng| 2.0 * rng.f64() - 1.0;
    let random = |rng: &mut Rng| match rng.u8(..7) {
        0 => T::random_bits(rng),
        1 => unit(rng) * (45.0 * unit(rng)).exp2(),
        2 => unit(rng) * range * 1.2,
        3 => 1.0 + unit(rng) * (-30.0 * rng.f64()).exp2(),
        4 => (unit(rng) * (42.0 * rng.f64()).exp2()).round() * FRAC_PI_2,
        5 => unit(rng) * 8.0,
        _ => unit(rng) * 1.5,
    };
    pairs.extend((0..samples()).map(|_| {
        let x = random(rng);
        // A third of the pairs make powers that span the whole range.
        [
            x,
            if rng.u8(..3) == 0 {
                unit(rng) * range / x.abs().ln()
            } else {
                random(rng)
            },
        ]
    }));
    pairs.into_iter().map(|pair| pair.map(T::nearest)).collect()
}

/// Infinite where a NaN, an infinity or the sign of a zero is wrong.
fn ulps<T: Precision>(got: f64, want: f64, signed_zeros: bool) -> f64 {
    let rounded: f64 = T::nearest(want).into();
    if got.is_nan() || rounded.is_nan() || (got.is_infinite() && got == rounded) {
        return if got == rounded || got.is_nan() == rounded.is_nan() {
            0.0
        } else {
            f64::INFINITY
        };
    }
    if signed_zeros && got.is_sign_negative() != want.is_sign_negative() {
        return f64::INFINITY;
    }
    let finite = |x: f64| x.clamp(-T::GREATEST, T::GREATEST);
    let binade =
        f64::from_bits(finite(want).to_bits() & f64::INFINITY.to_bits()).max(T::LEAST_NORMAL);
    let overflow = f64::from(got.is_infinite() != rounded.is_infinite());
    (finite(got) - finite(want)).abs() / (binade * 2f64.powi(1 - T::DIGITS)) + overflow
}

/// A GPU may read a subnormal argument as zero, and give zero for a subnormal result.
fn error<T: Precision>(function: &Function<T>, [x, y]: [f64; 2], got: f64, gpu: bool) -> f64 {
    let strict = ulps::<T>(got, (function.reference)(x, y), !gpu);
    if !gpu || strict <= 0.5 {
        return strict;
    }
    let flush = |x: f64, below: f64| if x.abs() < below { 0f64.copysign(x) } else { x };
    let flushed_x = flush(x, T::LEAST_NORMAL);
    let flushed_y = flush(y, T::LEAST_NORMAL);
    let wanted = [
        [x, y],
        [flushed_x, y],
        [x, flushed_y],
        [flushed_x, flushed_y],
    ]
    .map(|[x, y]| (function.reference)(x, y));
    // The slack lets a result at the very edge round either way.
    let wanted = wanted
        .into_iter()
        .flat_map(|want| [want, flush(want, T::LEAST_NORMAL * (1.0 + 1e-6))]);
    wanted
        .map(|want| ulps::<T>(got, want, false))
        .fold(strict, f64::min)
}

/// Prints the greatest error of each function on each device, and fails if one is over its bound.
fn tabulate<T: Precision>(
    title: &str,
    functions: &[Function<T>],
    arguments: &[[T; 2]],
    error: impl Fn(&Function<T>, [f64; 2], f64, bool) -> f64 + Sync,
) {
    let devices = || {
        common::devices()
            .iter()
            .filter(|device| T::DIGITS < 53 || device.supports(Feature::F64))
    };
    let mut table = devices().fold(format!("\n| {title} |"), |text, device| {
        format!("{text} {} |", device.name())
    });
    let mut failures = Vec::new();
    for function in functions {
        table += &format!("\n| `{}` |", function.name);
        let mut on_cpu: Option<Vec<T>> = None;
        common::each_where(
            |device| devices().any(|suitable| suitable == device),
            |device| {
                let gpu = common::is_gpu(device);
                let mut results = vec![T::zeroed(); arguments.len()];
                (function.run)(device, arguments, &mut results)?;
                let cases = arguments
                    .par_iter()
                    .zip(&results)
                    .map(|(pair, &got)| (pair.map(T::into), got.into()));
                let errors = cases.map(|(pair, got)| (error(function, pair, got, gpu), pair, got));
                let (worst, pair, got) = errors
                    .max_by(|a, b| a.0.total_cmp(&b.0))
                    .expect("there are arguments");
                table += &format!(" {worst:.1} |");
                if worst.is_nan() || worst > function.bounds[usize::from(gpu)] + 1e-6 {
                    failures.push(format!(
                        "{}: {} of {pair:?} is {got:e}, off by {worst}",
                        device.name(),
                        function.name
                    ));
                }
                if device.kind() == DeviceKind::Cpu && !title.contains("fast_math") {
                    let first = on_cpu.get_or_insert_with(|| results.clone());
                    let same = |(&a, &b): (&T, &T)| ulps::<T>(a.into(), b.into(), true) == 0.0;
                    assert!(
                        first.iter().zip(&results).all(same),
                        "CPU targets disagree on {}",
                        function.name
                    );
                }
                Ok(())
            },
        );
    }
    println!("{table}");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn f32_functions_are_within_four_ulp() {
    tabulate("`f32`", &functions!(f32), &arguments(), error);
}

#[test]
fn f64_functions_are_within_four_ulp() {
    tabulate("`f64`", &functions!(f64), &arguments(), error);
}

#[test]
fn fast_math_is_close_on_ordinary_arguments() {
    macro_rules! fast {
        ($($name:literal, $bounds:expr, |$x:ident, $y:ident| $body:expr;)*) => {
            [$(function!(f32, kernel(fast_math), $name, $bounds, |$x, $y| $body, $body)),*]
        };
    }
    // A GPU runs its own `sin` and `cos`, of which WGSL promises no more than this.
    const WGSL_SINE: f64 = 1e6 / 2048.0;
    let functions = fast! {
        "/", [1.0, 1.0], |x, y| x / y;
        "1 / sqrt", [1.0, 1.0], |x, y| 1.0 / x.abs().sqrt();
        "exp", [2.0, 5.0], |x, y| x.exp();
        "exp2", [2.0, 5.0], |x, y| x.exp2();
        "ln", [2.0, 5.0], |x, y| x.abs().ln();
        "log2", [2.0, 5.0], |x, y| x.abs().log2();
        "log10", [2.0, 5.0], |x, y| x.abs().log10();
        "powf", [5.0, 10.0], |x, y| x.abs().powf(y);
        "sin", [2.0, WGSL_SINE], |x, y| x.sin();
        "cos", [2.0, WGSL_SINE], |x, y| x.cos();
        "tanh", [2.0, 5.0], |x, y| x.tanh();
    };
    let mut rng = Rng::with_seed(3);
    let arguments: Vec<_> = (0..samples())
        .map(|_| [(); 2].map(|()| ((2.0 * rng.f64() - 1.0) * PI) as f32))
        .collect();
    tabulate(
        "`fast_math`, millionths",
        &functions,
        &arguments,
        |function, [x, y], got, _| {
            let want = (function.reference)(x, y);
            1e6 * (got - want).abs() / want.abs().max(1.0)
        },
    );
}

#[kernel]
fn exact_cases(_: &Space, n: &f32, out: &mut [f32; 5]) {
    *out = [
        10f32.powi(*n as i32).log10(),
        n.exp2().log2(),
        n.powi(3).cbrt(),
        n.powf(2.0).sqrt(),
        n.min(0.0).cos(),
    ];
}

#[test]
fn whole_results_are_exact_on_a_cpu() {
    let whole: Vec<f32> = (0..=10u8).map(f32::from).collect();
    common::each_cpu(|device| {
        let mut out = vec![[0.0; 5]; whole.len()];
        exact_cases::run(device, whole.len(), &whole, &mut out)?;
        common::assert_same(
            &out,
            &whole.iter().map(|&n| [n, n, n, n, 1.0]).collect::<Vec<_>>(),
        );
        Ok(())
    });
}
