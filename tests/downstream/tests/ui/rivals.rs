use compute::prelude::*;

trait Magnitude {
    fn abs(&self) -> f32;
}

impl Magnitude for f32 {
    fn abs(&self) -> f32 {
        7.0
    }
}

#[portable]
fn through_a_reference(x: &f32) -> f32 {
    x.abs()
}

trait Capacity {
    fn len(&self) -> usize;
}

impl Capacity for [u32; 4] {
    fn len(&self) -> usize {
        7
    }
}

#[portable]
fn before_the_slice(array: [u32; 4]) -> usize {
    array.len()
}

#[portable]
fn of_another_crate(x: u32) -> usize {
    use downstream::Total;
    [x, 10].len()
}

macro_rules! extension {
    ($name:ident) => {
        trait Ends {
            fn $name(self) -> Option<&'static u32>;
        }

        impl Ends for &mut [u32] {
            fn $name(self) -> Option<&'static u32> {
                None
            }
        }
    };
}
extension!(last);

#[portable]
fn named_by_a_macro(values: &mut [u32]) -> bool {
    values.last().is_some()
}

trait Reading {
    fn value(self) -> u32;
}

#[portable]
struct Gauge(u32);

#[portable]
impl Gauge {
    fn value(&self) -> u32 {
        self.0
    }
}

impl Reading for Gauge {
    fn value(self) -> u32 {
        7
    }
}

#[portable]
fn before_a_portable_method(x: u32) -> u32 {
    Gauge(x).value()
}

fn main() {}
