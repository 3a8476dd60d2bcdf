//! Feeds every operation with every other, runs many such expressions to a kernel, and compares
//! them with plain Rust.

#[path = "operations.rs"]
mod operations;

use ambidex::{Feature, Result, prelude::*};
pub use operations::OPERATIONS;
use operations::{Freedom, Operand, Swept};

/// The ways to feed an outer operation. `f` is the inner one.
const SHAPES: [&str; 5] = [
    "f(x, y), z",
    "z, f(x, y)",
    "f(x, y), x",
    "y, f(x, y)",
    "f(x, y), f(z, x)",
];
/// One kernel has an outer operation, with each inner one in each shape.
pub const EXPRESSIONS: usize = OPERATIONS * SHAPES.len();

#[portable]
fn operands<T: Copy, U: Copy>(
    shape: usize,
    [x, y, z]: [T; 3],
    plain: impl Fn(T) -> U,
    f: impl Fn(T, T) -> U,
) -> [U; 2] {
    match shape {
        0 => [f(x, y), plain(z)],
        1 => [plain(z), f(x, y)],
        2 => [f(x, y), plain(x)],
        3 => [plain(y), f(x, y)],
        _ => [f(x, y), f(z, x)],
    }
}

/// Unlike a loop, this gives `each` a constant, so only one arm of each `match` is compiled.
#[portable]
fn four_times(first: usize, mut each: impl FnMut(usize)) {
    each(4 * first);
    each(4 * first + 1);
    each(4 * first + 2);
    each(4 * first + 3);
}

#[portable]
fn evaluate<T: Operand>(outer: usize, values: [T; 3], results: &mut [T; EXPRESSIONS], zero: u32) {
    let mut expression = |number: usize| {
        if number < EXPRESSIONS {
            // A driver merges two operations only if nothing else uses the first, so each
            // expression has its own operands.
            let salt = zero.wrapping_mul(2 * number as u32 + 3);
            let values = [
                values[0].salted(salt),
                values[1].salted(salt),
                values[2].salted(salt),
            ];
            let [a, b] = operands(
                number / OPERATIONS,
                values,
                |x| x,
                |x, y| T::apply(number % OPERATIONS, x, y),
            );
            results[number] = T::apply(outer, a, b);
        }
    };
    four_times(0, |n| {
        four_times(n, |n| four_times(n, |n| four_times(n, &mut expression)))
    });
}

#[kernel]
fn sweep<T: Operand, const OUTER: usize>(
    _: &Space,
    values: &[T; 3],
    results: &mut [T; EXPRESSIONS],
    zero: u32,
) {
    evaluate(OUTER, *values, results, zero);
}

fn launch<T: Operand>(
    device: &Device,
    outer: usize,
    values: &[[T; 3]],
    results: &mut [[T; EXPRESSIONS]],
) -> Result<()> {
    macro_rules! one_of {
        ($($outer:literal)*) => {
            [$(sweep::run::<T, $outer>),*][outer](device, values.len(), values, results, 0)
        };
    }
    one_of!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
}

/// Whether a result that is not Rust's is one that a GPU may give.
fn is_allowed<T: Swept>(outer: usize, number: usize, values: [T; 3], got: T) -> bool {
    let inner = number % OPERATIONS;
    let outer_freedom = T::OPERATIONS[outer].freedom;
    let inner_freedom = T::OPERATIONS[inner].freedom;
    let fuses = outer_freedom == Freedom::Sum
        && matches!(inner_freedom, Freedom::Product | Freedom::TwoUlp);
    let stand_ins = |value: T, freedom, more_steps| {
        value.stand_ins(
            if freedom == Freedom::TwoUlp { 2 } else { 0 } + more_steps,
            freedom == Freedom::EitherZero,
        )
    };
    let [left, right] = operands(
        number / OPERATIONS,
        values,
        |x| (x, false),
        |x, y| (T::apply(inner, x, y), true),
    )
    .map(|(x, is_result)| {
        if is_result {
            stand_ins(x, inner_freedom, usize::from(fuses))
        } else {
            vec![x]
        }
    });
    let results = left
        .iter()
        .flat_map(|&a| right.iter().map(move |&b| T::apply(outer, a, b)));
    let allowed: Vec<T> = results
        .flat_map(|result| stand_ins(result, outer_freedom, 0))
        .collect();
    // A product that is not rounded lies between its neighbours.
    let is_between =
        || allowed.iter().any(|&low| low <= got) && allowed.iter().any(|&high| got <= high);
    allowed.iter().any(|&result| result.is_same(got)) || (fuses && is_between())
}

/// Runs one kernel, and gives a line for each expression that is wrong.
fn check<T: Swept>(device: &Device, outer: usize) -> Result<Vec<String>> {
    let edges = || T::EDGES.iter().copied();
    let values: Vec<[T; 3]> = edges()
        .flat_map(|x| edges().flat_map(move |y| edges().map(move |z| [x, y, z])))
        .collect();
    let mut results = vec![[T::default(); EXPRESSIONS]; values.len()];
    launch(device, outer, &values, &mut results)?;

    let report = |number: usize| {
        let shape = number / OPERATIONS;
        let inner = number % OPERATIONS;
        let mut wrong = values
            .iter()
            .zip(&results)
            .filter_map(|(&values, results)| {
                let [a, b] = operands(shape, values, |x| x, |x, y| T::apply(inner, x, y));
                let want = T::apply(outer, a, b);
                let got = results[number];
                (!got.is_same(want) && !is_allowed(outer, number, values, got))
                    .then_some((values, got, want))
            });
        let (values, got, want) = wrong.next()?;
        Some(format!(
            "{}: `{}` of ({}), where f is `{}`, gives {got:?} for [x, y, z] = {values:?}, not \
             {want:?}; {} more are wrong",
            std::any::type_name::<T>(),
            T::OPERATIONS[outer].source,
            SHAPES[shape],
            T::OPERATIONS[inner].source,
            wrong.count(),
        ))
    };
    Ok((0..EXPRESSIONS).filter_map(report).collect())
}

/// Checks the expressions of one type that have this outer operation, and gives a line for each
/// that is wrong.
pub type Check = fn(&Device, usize) -> Result<Vec<String>>;

/// The types that a device has, by name.
pub fn types(device: &Device) -> Vec<(&'static str, Check)> {
    macro_rules! named {
        ($($ty:ident)*) => { vec![$((stringify!($ty), check::<$ty> as Check)),*] };
    }
    let mut types = named!(i32 u32 f32 i8 u8 i16 u16 i64 u64 f64);
    types.retain(|&(name, _)| name != "f64" || device.supports(Feature::F64));
    types
}
