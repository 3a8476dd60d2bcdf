use compute::prelude::*;

fn unmarked(x: f32) -> f32 {
    x
}

#[portable]
struct Marked;

impl Marked {
    fn method(&self) -> u32 {
        1
    }
}

struct Plain {
    value: u32,
}

#[portable]
fn free_function(x: f32) -> f32 {
    unmarked(x)
}

#[portable]
fn method() -> u32 {
    Marked.method()
}

#[portable]
fn structure() -> u32 {
    Plain { value: 1 }.value
}

#[portable]
fn heap() {
    let mut values = Vec::<u32>::new();
    values.push(1);
}

#[portable]
fn string(x: u32) -> usize {
    x.to_string().len()
}

#[portable]
fn collection() {
    let _: Vec<u32> = (0..3).collect();
}

#[portable]
fn thread() {
    std::thread::yield_now();
}

#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[portable]
#[allow(non_upper_case_globals)]
fn lower_case_const(x: u32) -> u32 {
    match x {
        limit => 1,
        _ => 2,
    }
}

fn main() {}
