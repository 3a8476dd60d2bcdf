use compute::{glam::Vec3, prelude::*};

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

trait Flip {
    fn zyx(&self) -> Vec3;
}

impl Flip for Vec3 {
    fn zyx(&self) -> Vec3 {
        Vec3::ZERO
    }
}

#[portable]
fn without_glams_trait(v: Vec3) -> Vec3 {
    v.zyx()
}

trait Join {
    fn add(self, other: u32) -> u32;
}

impl Join for u32 {
    fn add(self, _: u32) -> u32 {
        7
    }
}

#[portable]
fn without_stds_trait(x: u32) -> u32 {
    x.add(1)
}

fn main() {}
