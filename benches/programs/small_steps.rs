//! The cost of each call on 30,000 elements, in the patterns that a time loop makes.

use crate::harness::check::{Lane, Tolerance};
use crate::harness::report::{Table, time};
use crate::harness::timing::Contender;
use crate::harness::{Bench, Kind};
use ambidex::{Feature, Result, ops, prelude::*};
use bytemuck::cast_slice;

const N: usize = 30_000;
/// The steps in one run of a pattern.
const STEPS: usize = 600;

#[kernel]
fn scale(_: &Space, x: &f64, y: &mut f64, a: f64) {
    *y = a * x;
}

#[kernel]
fn shift(_: &Space, x: &f64, y: &mut f64, a: f64) {
    *y = a + x;
}

#[kernel]
fn look_up(_: &Space, at: &u32, x: &[f64], y: &mut f64) {
    *y = x[*at as usize];
}

#[kernel]
fn decay(_: &Space, x: &f32, y: &mut f32) {
    *y = 0.3 * x + 0.2 * x;
}

#[kernel(fast_math)]
fn decay_fast(_: &Space, x: &f32, y: &mut f32) {
    *y = 0.3 * x + 0.2 * x;
}

struct Rows<'a> {
    bench: &'a Bench,
    kind: Kind,
    device: &'a Device,
    table: Table<'a>,
}

impl Rows<'_> {
    /// After one run from `start`, element `i` of what `read` gives must be `expected(i)`.
    fn pattern<S>(
        &self,
        name: &str,
        start: impl FnOnce() -> Result<S>,
        step: impl Fn(&mut S, usize) -> Result<()>,
        read: impl FnOnce(&S) -> Result<Vec<f64>>,
        expected: impl Fn(usize) -> f64,
    ) {
        let path = format!("{}/small_steps/{name}", self.kind.id());
        self.bench.row(&path, |row| {
            let mut state = start()?;
            let run = |state: &mut S| (0..STEPS).try_for_each(|i| step(state, i));
            run(&mut state)?;
            let actual = read(&state)?;
            let expected: Vec<_> = (0..actual.len()).map(expected).collect();
            Tolerance::rounding(Lane::F64, 1e-6)
                .check(cast_slice(&actual), cast_slice(&expected))?;

            let wait = || Ok(self.device.sync()?);
            let contender = Contender::queued(|| Ok(run(&mut state)?), wait);
            let [seconds] = row.race([Some(Ok(contender))])?;
            let each = seconds.map(|seconds| seconds / STEPS as f64);
            self.table.row(name, &[time(each)]);
            Ok(())
        });
    }

    /// A pattern on `x`, which starts as ones, and `y`, which must end as `expected`.
    fn on_pair(
        &self,
        name: &str,
        expected: f64,
        step: impl Fn(&mut Buffer<f64>, &mut Buffer<f64>, usize) -> Result<()>,
    ) {
        let start = || Ok((self.filled(N, 1.0)?, self.filled(N, -1.0)?));
        let step = |(x, y): &mut (_, _), i| step(x, y, i);
        self.pattern(name, start, step, |(_, y)| y.to_vec(), |_| expected);
    }

    fn filled<T: ambidex::Element>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        let mut buffer = self.device.zeros(len)?;
        buffer.fill(value).map(|()| buffer)
    }

    /// In order, with 14 of each.
    fn keys(&self) -> Result<Buffer<u32>> {
        let keys: Vec<_> = (0..N as u32).map(|i| i / 14).collect();
        self.device.upload(&keys)
    }
}

fn widened<T: ambidex::Element + Into<f64>>(buffer: &Buffer<T>) -> Result<Vec<f64>> {
    Ok(buffer.to_vec()?.into_iter().map(T::into).collect())
}

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let title = format!("{} small steps", kind.title());
    let rows = Rows {
        bench,
        kind,
        device,
        table: Table::new(bench, &title, &["Pattern", "Each step"]),
    };
    if device.supports(Feature::F64) {
        launches(&rows);
        reads(&rows);
    }
    integers(&rows);
    subnormals(&rows);
}

fn launches(rows: &Rows) {
    let device = rows.device;
    let last = (STEPS - 1) as f64;
    rows.on_pair("one_launch", 0.5, |x, y, _| {
        scale::run(device, N, x, y, 0.5)
    });
    rows.on_pair("a_changing_value", last, |x, y, i| {
        scale::run(device, N, x, y, i as f64)
    });
    rows.on_pair("two_kernels_in_turn", 3.0, |x, y, i| match i % 2 {
        0 => scale::run(device, N, x, y, 0.5),
        _ => shift::run(device, N, y, x, 3.0),
    });
    rows.on_pair("fill_then_launch", 0.5, |x, y, _| {
        x.fill(0.0)?;
        shift::run(device, N, x, y, 0.5)
    });
    rows.on_pair("zeros_then_launch", 0.5, |x, y, _| {
        *y = device.zeros(N)?;
        scale::run(device, N, x, y, 0.5)
    });
    rows.pattern(
        "a_buffer_for_each_step",
        || (0..=STEPS).map(|_| device.zeros(N)).collect(),
        |tape: &mut Vec<Buffer<f64>>, i| {
            let (before, after) = tape.split_at_mut(i + 1);
            shift::run(device, N, &before[i], &mut after[0], 1.0)
        },
        |tape| tape[STEPS].to_vec(),
        |_| STEPS as f64,
    );
    rows.pattern(
        "a_view_for_each_step",
        || Ok((rows.filled(STEPS * N, 1.0)?, device.zeros(N)?)),
        |(long, y), i| scale::run(device, N, &long.slice(i * N..(i + 1) * N), y, 0.5),
        |(_, y)| y.to_vec(),
        |_| 0.5,
    );
    rows.pattern(
        "every_other_can_fault",
        || Ok((rows.keys()?, device.zeros(N)?, device.zeros(N)?)),
        |(keys, x, y), i| match i % 2 {
            0 => look_up::run(device, N, keys, x, y),
            _ => shift::run(device, N, y, x, 1.0),
        },
        |(_, x, _)| x.to_vec(),
        |_| (STEPS / 2) as f64,
    );
}

/// Patterns that give one number.
fn reads(rows: &Rows) {
    let device = rows.device;
    rows.pattern(
        "sum_into",
        || Ok((rows.filled(N, 1.0f64)?, device.zeros(1)?)),
        |(x, total), _| ops::sum_into(device, x, total),
        |(_, total)| total.to_vec(),
        |_| N as f64,
    );
    rows.pattern(
        "sum",
        || Ok((rows.filled(N, 1.0f64)?, 0.0)),
        |(x, total), _| ops::sum(device, x).map(|sum| *total = sum),
        |&(_, total)| Ok(vec![total]),
        |_| N as f64,
    );
    rows.pattern(
        "launch_then_read",
        || Ok((rows.filled(N, 1.0f64)?, device.zeros::<f64>(N)?, Vec::new())),
        |(x, y, first), _| {
            scale::run(device, N, x, y, 0.5)?;
            y.slice(..1).to_vec().map(|read| *first = read)
        },
        |(_, _, first)| Ok(first.clone()),
        |_| 0.5,
    );
}

fn integers(rows: &Rows) {
    let device = rows.device;
    rows.pattern(
        "exclusive_sum",
        || Ok((rows.filled(N, 2u32)?, device.zeros::<u32>(N)?)),
        |(x, sums), _| ops::exclusive_sum(device, x, sums),
        |(_, sums)| widened(sums),
        |i| 2.0 * i as f64,
    );
    rows.pattern(
        "sort_pairs",
        || Ok((rows.keys()?, rows.keys()?)),
        |(keys, values), _| ops::sort_pairs(device, keys, values),
        |(_, values)| widened(values),
        |i| (i / 14) as f64,
    );
}

fn subnormals(rows: &Rows) {
    for (name, value, is_fast) in [
        ("normal_f32", 1.0f32, false),
        ("subnormal_f32", 1e-40, false),
        ("subnormal_f32_fast_math", 1e-40, true),
    ] {
        rows.pattern(
            name,
            || Ok((rows.filled(N, value)?, rows.filled(N, -1.0f32)?)),
            |(x, y), _| match is_fast {
                false => decay::run(rows.device, N, x, y),
                true => decay_fast::run(rows.device, N, x, y),
            },
            |(_, y)| widened(y),
            |_| 0.5 * f64::from(value),
        );
    }
}
