use compute::{ArrayRef, Parameter, prelude::*};

#[portable]
#[derive(Parameter)]
struct Row<'a> {
    values: &'a [f32],
}

#[kernel]
fn record(_: &Space, row: &Row<'_>, out: &mut f32) {
    *out = row.values[0];
}

#[kernel]
fn array(_: &Space, image: &ArrayRef<f32, 2>, out: &mut f32) {
    *out = image[[0, 0]];
}

#[kernel]
fn slices(_: &Space, planes: &[&[f32]], out: &mut f32) {
    *out = planes[0][0];
}

fn main() {}
