//! Float kernels keep Rust's meaning under a compiler that reassociates floats and assumes that
//! there is no NaN.
//!
//! `SHADER_COMPILER` makes each exported shader into a library for this CPU, whose `invoke` runs
//! one invocation.

use ambidex::{
    Export, ExportResource, Kernel, Result, bytemuck, half::f16, prelude::*, wgpu::Features,
};
use libloading::Library;
use std::{hint::black_box, path::Path};

struct Case {
    name: &'static str,
    kernel: Kernel,
    /// The result that the plain function gives, or the true one.
    reference: fn([f32; 2]) -> f32,
    ulps: u32,
}

macro_rules! case {
    ($name:ident, $ulps:expr, $reference:ty, |$x:ident, $y:ident| $body:expr) => {{
        #[kernel]
        #[allow(unused_variables)]
        fn $name(_: &Space, input: &[f32; 2], out: &mut f32) {
            let [$x, $y] = *input;
            *out = $body;
        }
        #[allow(unused_variables)]
        fn reference(input: [f32; 2]) -> f32 {
            let [$x, $y] = black_box(input).map(<$reference>::from);
            let result: $reference = $body;
            result as _
        }
        Case {
            name: stringify!($name),
            kernel: $name::kernel(),
            reference,
            ulps: $ulps,
        }
    }};
}

#[allow(
    clippy::neg_cmp_op_on_partial_ord,
    reason = "it differs for NaN, which is the point"
)]
fn exact_cases() -> Vec<Case> {
    macro_rules! exact {
        ($($name:ident: |$x:ident, $y:ident| $body:expr,)*)
            => { vec![$(case!($name, 0, f32, |$x, $y| $body)),*] };
    }
    exact! {
        replace_nan: |x, y| if x.is_nan() { y } else { x },
        nan_from_sum: |x, y| (x + y).is_nan() as u8 as f32,
        nan_from_root: |x, y| x.sqrt().is_nan() as u8 as f32,
        overflow: |x, y| (x * y).is_finite() as u8 as f32,
        not_less: |x, y| if !(x < y) { 1.0 } else { 2.0 },
        unequal: |x, y| if x != y { 1.0 } else { 2.0 },
        order: |x, y| x.partial_cmp(&y).map_or(9.0, |order| order as i32 as f32),
        least: |x, y| x.min(y),
        positive_part: |x, y| x.max(0.0),
        clamped: |x, y| x.clamp(-2.0, 3.0),
        sign: |x, y| x.signum(),
        rounded: |x, y| x.round(),
        rounded_down: |x, y| x.floor(),
        to_u8: |x, y| x as u8 as f32,
        to_i32: |x, y| (x as i32 % 1_000_003) as f32,
        to_u32: |x, y| (x as u32 % 1_000_003) as f32,
        to_i64: |x, y| (x as i64 % 1_000_003) as f32,
        to_f16: |x, y| f16::from_f32(x).to_f32(),
        round_by_adding: |x, y| (x + 12_582_912.0) - 12_582_912.0,
        error_of_sum: |x, y| (x - ((x + y) - ((x + y) - x))) + (y - ((x + y) - x)),
        times_zero: |x, y| x * 0.0,
        scaled_and_back: |x, y| x * 1e30 * 1e-30,
        remainder: |x, y| x % y,
    }
}

fn maths_cases() -> Vec<Case> {
    macro_rules! functions {
        ($($unary:ident)*; $($binary:ident)*) => {
            vec![
                case!(divide, 2, f64, |x, y| x / y),
                $(case!($unary, 4, f64, |x, y| x.$unary()),)*
                $(case!($binary, 4, f64, |x, y| x.$binary(y)),)*
            ]
        };
    }
    functions!(
        sqrt cbrt exp exp2 exp_m1 ln log2 log10 ln_1p sin cos tan asin acos atan
        sinh cosh tanh asinh acosh atanh;
        powf atan2 hypot
    )
}

/// Every pair of special values, then random ones of several sizes.
fn inputs() -> Vec<[f32; 2]> {
    let sizes = [
        0.0,
        1e-20,
        0.5,
        0.7,
        1.0,
        2.5,
        88.5,
        3e9,
        1e20,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
    ];
    let special = [sizes, sizes.map(|x| -x)].concat();
    let mut inputs: Vec<_> = special
        .iter()
        .flat_map(|&x| special.iter().map(move |&y| [x, y]))
        .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = || (2.0 * rng.f32() - 1.0) * [1.0, 8.0, 100.0, 30_000.0, 1e12][rng.usize(..5)];
    inputs.extend((0..4000).map(|_| [random(), random()]));
    inputs
}

fn agrees(got: f32, want: f32, ulps: u32) -> bool {
    // A GPU may flush a subnormal number, and lose the sign of a zero.
    let is_tiny = |x: f32| x.abs() < f32::MIN_POSITIVE;
    let is_close =
        got.is_finite() && want.is_finite() && got.to_bits().abs_diff(want.to_bits()) <= ulps;
    got == want || is_close || (got.is_nan() && want.is_nan()) || (is_tiny(got) && is_tiny(want))
}

/// Runs a compiled export of a kernel with an `input` and an `out`, at each point.
fn run(shader: &Path, export: &Export, inputs: &[[f32; 2]]) -> Result<Vec<f32>> {
    let points = inputs.len();
    let dispatch = export.dispatch(points, &[points; 2], &[])?;
    let mut buffers = vec![Vec::<u32>::new(); 32];
    let mut out = 0;
    let mut status = None;
    for binding in export.bindings() {
        let bytes = match binding.resource {
            ExportResource::Argument(name) if name == "input" => {
                bytemuck::cast_slice(inputs).to_vec()
            }
            ExportResource::Argument(_) => {
                out = binding.binding as usize;
                vec![0; 4 * points]
            }
            ExportResource::Params => dispatch.params.clone(),
            ExportResource::Constants(bytes) => bytes,
            ExportResource::Status(size) => {
                status = Some((binding.binding as usize, size));
                vec![0; size]
            }
        };
        // DXIL loads several words at a time.
        buffers[binding.binding as usize] =
            bytemuck::pod_collect_to_vec(&[bytes, vec![0; 32]].concat());
    }
    let addresses: Vec<_> = buffers.iter_mut().map(Vec::as_mut_ptr).collect();
    let (_, size) = export.wgsl().split_once("@workgroup_size(").unwrap();
    let invocations: u32 = size.split_once(')').unwrap().0.parse().unwrap();
    assert_eq!(dispatch.workgroups[1..], [1, 1]);

    // SAFETY: the compiler gives `invoke` this signature, and each binding is as the export asks.
    unsafe {
        let library = Library::new(shader.with_extension("so")).unwrap();
        let invoke = library
            .get::<unsafe extern "C" fn(*const *mut u32, &[u32; 3], u32)>(b"invoke")
            .unwrap();
        for group in 0..dispatch.workgroups[0] {
            (0..invocations).for_each(|cell| invoke(addresses.as_ptr(), &[group, 0, 0], cell));
        }
    }
    if let Some((binding, size)) = status {
        export.check(points, bytemuck::cast_slice(&buffers[binding][..size / 4]))?;
    }
    Ok(bytemuck::cast_slice(&buffers[out][..points]).to_vec())
}

fn check(folder: &str, cases: &[Case]) {
    let inputs = inputs();
    let export = |case: &Case| {
        case.kernel
            .export(inputs.len(), Features::SHADER_INT64)
            .unwrap()
    };
    let exports: Vec<_> = cases.iter().map(export).collect();
    let shaders = crate::compile(folder, cases.iter().map(|case| case.name).zip(&exports));
    let mut failures = Vec::new();
    for ((case, export), shader) in cases.iter().zip(&exports).zip(&shaders) {
        let results = inputs.iter().zip(run(shader, export, &inputs).unwrap());
        let results = results.map(|(&input, got)| (input, got, (case.reference)(input)));
        let wrong: Vec<_> = results
            .filter(|&(_, got, want)| !agrees(got, want, case.ulps))
            .collect();
        if let Some((input, got, want)) = wrong.last() {
            failures.push(format!(
                "{} of {input:?} is {got:?}, not {want:?}; {} are wrong",
                case.name,
                wrong.len()
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    println!(
        "{} kernels are right on {} inputs",
        cases.len(),
        inputs.len()
    );
}

#[test]
#[ignore = "run by .ci/platforms"]
fn nan_casts_and_rounding_are_exact() {
    check("exact", &exact_cases());
}

#[test]
#[ignore = "run by .ci/platforms"]
fn functions_are_within_four_ulp() {
    check("functions", &maths_cases());
}

#[test]
#[ignore = "run by .ci/platforms"]
fn an_endless_loop_keeps_the_check_that_it_implies() {
    #[kernel]
    fn wait_for_index(_: &Space, input: &[f32; 2], out: &mut f32) {
        const TABLE: [f32; 3] = [4.0, 5.0, 6.0];
        let at = input[0].to_bits() as usize;
        #[allow(clippy::while_immutable_condition)]
        while at >= TABLE.len() {}
        *out = TABLE[at];
    }
    let export = wait_for_index::kernel()
        .export(1, Features::SHADER_INT64)
        .unwrap();
    let shader = &crate::compile("endless", [("wait_for_index", &export)])[0];
    let look_up = |at| run(shader, &export, &[[f32::from_bits(at), 0.0]]);
    assert_eq!(look_up(2), Ok(vec![6.0]));
    assert_eq!(look_up(3).unwrap_err().kind(), ambidex::ErrorKind::Fault);
}
