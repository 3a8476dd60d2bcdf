use compute::prelude::*;

#[portable]
fn heap_macro() -> usize {
    let values = vec![1.0f32; 4];
    values.len()
}

#[portable]
fn string_macro(x: u32) {
    let _ = format!("{x}");
}

#[portable]
fn standard_error(x: u32) {
    eprintln!("{x}");
}

#[portable]
fn trait_object(function: &dyn Fn(u32) -> u32) -> u32 {
    function(1)
}

#[portable]
fn function_pointer(function: fn(u32) -> u32) -> u32 {
    function(1)
}

#[portable]
fn raw_pointer(x: &u32) {
    let _ = x as *const u32;
}

#[portable]
fn raw_borrow(x: u32) {
    let _ = &raw const x;
}

#[portable]
fn unsafe_block(values: &[u32]) -> u32 {
    unsafe { *values.get_unchecked(0) }
}

#[portable]
unsafe fn unsafe_function() {}

#[portable]
async fn async_function() {}

#[portable]
fn async_block() {
    let _ = async {};
}

#[portable]
fn wide_integer(x: u64) -> u64 {
    (x as u128 >> 3) as u64
}

#[portable]
fn character(x: u8) -> bool {
    x == 'a' as u8
}

macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

#[portable]
fn own_macro(x: u32) -> u32 {
    square!(x)
}

#[portable]
fn conditional_statement(mut x: u32) -> u32 {
    #[cfg(unix)]
    {
        x += 1;
    }
    x
}

#[portable]
fn run_time_precision(x: f32, digits: usize) {
    println!("{x:.digits$}");
}

#[portable]
fn nested_alternatives(pair: ((u32, u32), u32)) -> u32 {
    match pair {
        ((x, _) | (_, x), _) if x > 1 => x,
        _ => 0,
    }
}

#[portable]
fn partial_destructuring() -> u32 {
    let first;
    (first, ..) = (1, 2, 3);
    first
}

fn main() {}
