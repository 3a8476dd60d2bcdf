use compute::prelude::*;
use std::sync::atomic::{AtomicU32, AtomicU8};

#[kernel]
fn no_space() {}

#[kernel]
fn wrong_space(_: &f32) {}

#[kernel]
fn returns(_: &Space) -> f32 {
    1.0
}

#[kernel(fastmath)]
fn wrong_option(_: &Space) {}

#[kernel]
fn opaque(_: &Space, _: impl Copy) {}

#[kernel]
fn unsized_tile(_: &Space, #[tile] _: &mut [f32]) {}

#[kernel]
fn one_atomic(_: &Space, _: &AtomicU32) {}

#[kernel]
fn narrow_atomic(_: &Space, _: &[AtomicU8]) {}

#[kernel]
fn options(_: &Space, _: &[Option<u8>]) {}

#[kernel]
fn tile_without_atomics(_: &Space, #[tile] _: &[u32; 4]) {}

#[portable]
struct Settings {
    is_on: bool,
    scale: f32,
}

#[kernel]
fn by_reference(_: &Space, _: &Settings) {}

#[portable]
struct Underived<'a> {
    values: &'a [f32],
}

#[kernel]
fn underived(_: &Space, _: Underived<'_>) {}

#[derive(compute::Parameter)]
enum Either<'a> {
    Floats(&'a [f32]),
}

#[kernel]
fn vector(_: &Space, _: Vec<f32>) {}

#[kernel]
struct NotAFunction;

#[portable]
union Bits {
    float: f32,
}

#[portable]
struct Conditional {
    #[cfg(unix)]
    field: u32,
}

struct Counter;

#[portable]
impl Iterator for Counter {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        None
    }

    fn count(self) -> usize {
        1
    }
}

#[portable]
impl Into<u32> for Counter {
    fn into(self) -> u32 {
        0
    }
}

fn main() {}
