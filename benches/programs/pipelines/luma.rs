//! The first stage of the pipelines that take an array of three colour planes.

use ambidex::{ArrayRef, prelude::*};

#[kernel]
pub fn luma(space: &Space, image: ArrayRef<f32, 3>, grey: &mut f32) {
    let channel = |c| image[[c, space.y, space.x]];
    *grey = 0.299 * channel(0) + 0.587 * channel(1) + 0.114 * channel(2);
}
