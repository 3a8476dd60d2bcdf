//! Compares lists of expressions in a kernel with the same expressions in plain Rust, panics
//! included.

use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use ambidex::prelude::*;
use ambidex::{DeviceKind, Element, Feature};

use crate::common;

/// A test of expressions, each of which gives at most `$words` numbers.
macro_rules! agree {
    (
        $name:ident, $agreement:ident, $words:literal, $inputs:expr,
        |$pattern:tt: $input:ty| { $($case:expr;)* }
    ) => {
        mod $name {
            use super::*;
            use crate::agreement::{Agreement, Record, Sink, Suite, Words};

            #[portable]
            #[allow(unused_assignments)]
            fn evaluate<S: Sink>(input: $input, wanted: u32, sink: &mut S) {
                let $pattern = input;
                let mut case = 0;
                $(
                    if case == wanted {
                        Record::record($case, sink);
                    }
                    case += 1;
                )*
            }

            #[kernel]
            fn run_cases(_: &Space, input: &$input, case: &u32, words: &mut [u64; $words]) {
                evaluate(*input, *case, &mut Words { words, count: 0 });
            }

            #[test]
            fn agree() {
                Suite::<$input, $words> {
                    agreement: Agreement::$agreement,
                    cases: &[$(stringify!($case)),*],
                    plain: evaluate,
                    run: |device, inputs, cases,
                    words| run_cases::run(device, cases.len(), inputs, cases, words),
                }
                .compare(&$inputs);
            }
        }
    };
}

/// How floats must agree. NaN always matches NaN.
#[derive(Clone, Copy, PartialEq)]
pub enum Agreement {
    Bits,
    /// Equal on a CPU, and close on a GPU, whose driver may fuse.
    Rounded,
    Close,
}

impl Agreement {
    /// std leaves the precision of `powi` open. It multiplies, as a kernel does, but with MSVC it
    /// calls C's `pow`.
    pub const WHOLE_POWERS: Self = if cfg!(target_env = "msvc") {
        Self::Close
    } else {
        Self::Rounded
    };
}

#[portable]
pub trait Sink {
    fn word(&mut self, word: u64);
    fn single(&mut self, x: f32);
    fn double(&mut self, x: f64);
}

#[portable]
pub struct Words<'a, const N: usize> {
    pub words: &'a mut [u64; N],
    pub count: usize,
}

#[portable]
impl<const N: usize> Sink for Words<'_, N> {
    fn word(&mut self, word: u64) {
        self.words[self.count] = word;
        self.count += 1;
    }
    fn single(&mut self, x: f32) {
        self.word(x.to_bits() as u64);
    }
    fn double(&mut self, x: f64) {
        self.word(x.to_bits());
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Word(u64),
    Single(f32),
    Double(f64),
}

impl Sink for Vec<Number> {
    fn word(&mut self, word: u64) {
        self.push(Number::Word(word));
    }
    fn single(&mut self, x: f32) {
        self.push(Number::Single(x));
    }
    fn double(&mut self, x: f64) {
        self.push(Number::Double(x));
    }
}

impl Number {
    fn with_bits(self, bits: u64) -> Self {
        match self {
            Self::Word(_) => Self::Word(bits),
            Self::Single(_) => Self::Single(f32::from_bits(bits as u32)),
            Self::Double(_) => Self::Double(f64::from_bits(bits)),
        }
    }

    fn agrees(self, bits: u64, agreement: Agreement, gpu: bool) -> bool {
        let (want, got, tolerance) = match self {
            Self::Word(word) => return word == bits,
            Self::Single(x) => (x as f64, f32::from_bits(bits as u32) as f64, 1e-4),
            Self::Double(x) => (x, f64::from_bits(bits), 1e-12),
        };
        let close = want.is_finite() && (got - want).abs() <= tolerance * want.abs().max(1.0);
        (got.is_nan() && want.is_nan())
            || match agreement {
                Agreement::Bits => got.to_bits() == want.to_bits(),
                Agreement::Rounded if !gpu => got == want,
                _ => got == want || close,
            }
    }
}

#[portable]
pub trait Record {
    fn record<S: Sink>(self, sink: &mut S);
}

/// Records each type as the given expression of it.
macro_rules! record {
    ($($ty:ty),* => |$value:ident, $sink:ident| $body:expr) => {$(
        #[portable]
        impl crate::agreement::Record for $ty {
            fn record<S: crate::agreement::Sink>(self, $sink: &mut S) {
                let $value = self;
                $body;
            }
        }
    )*};
}

record!(bool, u8, u16, u32, usize, i8, i16, i32, i64, isize => |x, sink| sink.word(x as u64));
record!(u64 => |x, sink| sink.word(x));
record!(f32 => |x, sink| sink.single(x));
record!(f64 => |x, sink| sink.double(x));
record!(
    Ordering => |order, sink| sink.word(if order.is_lt() { 0 } else { 1 + order.is_gt() as u64 })
);

#[portable]
impl<T: Record> Record for Option<T> {
    fn record<S: Sink>(self, sink: &mut S) {
        sink.word(self.is_some() as u64);
        if let Some(value) = self {
            value.record(sink);
        }
    }
}

#[portable]
impl<A: Record, B: Record> Record for (A, B) {
    fn record<S: Sink>(self, sink: &mut S) {
        self.0.record(sink);
        self.1.record(sink);
    }
}

#[portable]
impl<T: Record + Copy, const N: usize> Record for [T; N] {
    fn record<S: Sink>(self, sink: &mut S) {
        for value in self {
            value.record(sink);
        }
    }
}

pub struct Suite<I, const N: usize> {
    pub agreement: Agreement,
    pub cases: &'static [&'static str],
    pub plain: fn(I, u32, &mut Vec<Number>),
    pub run: Launch<I, N>,
}

type Launch<I, const N: usize> = fn(&Device, &[I], &[u32], &mut [[u64; N]]) -> ambidex::Result<()>;

impl<I: Element + Debug, const N: usize> Suite<I, N> {
    fn expected(&self, input: I, case: u32) -> Result<Vec<Number>, String> {
        let mut numbers = Vec::new();
        match quietly(|| (self.plain)(input, case, &mut numbers)) {
            Ok(()) => Ok(numbers),
            Err(payload) => Err(payload
                .downcast_ref::<&str>()
                .map_or("a formatted panic", |text| text)
                .into()),
        }
    }

    pub fn compare(&self, all_inputs: &[I]) {
        let mut inputs = Vec::new();
        let mut cases = Vec::new();
        let mut wanted = Vec::new();
        let mut panics = Vec::new();
        for case in 0..self.cases.len() as u32 {
            for &input in all_inputs {
                match self.expected(input, case) {
                    Ok(numbers) => {
                        inputs.push(input);
                        cases.push(case);
                        wanted.push(numbers);
                    }
                    Err(why) if panics.iter().any(|(_, c, seen)| (*c, seen) == (case, &why)) => {}
                    Err(why) => panics.push((input, case, why)),
                }
            }
            assert_eq!(
                cases.last(),
                Some(&case),
                "`{}` always panics",
                self.cases[case as usize]
            );
        }

        let mut failures = Vec::new();
        common::each(|device| {
            let debug = device.kind() == DeviceKind::Check;
            if debug && !cfg!(debug_assertions) {
                return Ok(());
            }
            let mut words = vec![[0; N]; cases.len()];
            match (self.run)(device, &inputs, &cases, &mut words) {
                Err(error)
                    if !device.supports(Feature::F64) && error.to_string().contains("f64") =>
                {
                    return Ok(());
                }
                outcome => outcome?,
            }
            let mut reported = None;
            for (i, (want, got)) in wanted.iter().zip(&words).enumerate() {
                let agree = want
                    .iter()
                    .zip(got)
                    .all(|(w, &g)| w.agrees(g, self.agreement, common::is_gpu(device)));
                if !agree && reported.replace(cases[i]) != Some(cases[i]) {
                    let got: Vec<_> = want
                        .iter()
                        .zip(got)
                        .map(|(want, &got)| want.with_bits(got))
                        .collect();
                    let case = self.cases[cases[i] as usize];
                    let input = inputs[i];
                    failures.push(format!(
                        "{}: `{case}` of {input:?} is {got:?}, not {want:?}",
                        device.name()
                    ));
                }
            }
            for (input, case, why) in &panics {
                // A release build wraps, except when it divides.
                let wraps = !debug
                    && why.contains("overflow")
                    && !why.contains("divide")
                    && !why.contains("remainder");
                if (self.run)(device, &[*input], &[*case], &mut [[0; N]]).is_ok() != wraps {
                    let case = self.cases[*case as usize];
                    failures.push(format!(
                        "{}: `{case}` of {input:?} differs on: {why}",
                        device.name()
                    ));
                }
            }
            Ok(())
        });
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}

/// Catches a panic without printing it, since thousands are expected.
fn quietly(run: impl FnOnce()) -> std::thread::Result<()> {
    thread_local!(static QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !QUIET.get() {
                report(panic);
            }
        }));
    });
    QUIET.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    QUIET.set(false);
    outcome
}

/// Every pair of the values, with a third that varies.
pub fn triples<T: Copy>(values: &[T]) -> Vec<[T; 3]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let pairs = values
        .iter()
        .flat_map(|&a| values.iter().map(move |&b| (a, b)));
    pairs
        .map(|(a, b)| [a, b, values[rng.usize(..values.len())]])
        .collect()
}
