use compute::prelude::*;

#[portable]
struct Point {
    x: f32,
}

#[portable]
impl Point {
    fn scaled(&self, by: f32) -> f32 {
        self.x * by
    }
}

#[portable]
fn takes_float(x: f32) -> f32 {
    x
}

#[kernel]
fn mismatches(space: &Space, x: &f32, y: &mut f32, point: Point) {
    let _count: u32 = 1.5;
    *y = space.x;
    *y = takes_float(space.x);
    *y = point.scaled(space.x);
    let _wrong: u32 = point.scaled(*x);
    let _ = Point { x: true };
    *y = x.max(space.x);
    if *x {}
}

#[portable]
fn wrong_result(x: f32) -> u32 {
    takes_float(x)
}

#[portable]
fn wrong_operand(x: f32, n: u32) -> f32 {
    takes_float(x) * n
}

#[portable]
fn unknown_name() -> u32 {
    missing
}

#[portable]
fn borrows(values: &mut [u32; 2]) -> u32 {
    let first = &values[0];
    values[0] = 1;
    *first
}

fn main() {
    let mut y = [0.0f32];
    let _ = mismatches::run(&Device::check(), 1, &[1u32], &mut y, Point { x: 1.0 });
}
