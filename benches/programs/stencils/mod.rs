//! A hundred steps of a stencil, on fields that are larger than the cache.

mod heat;
mod peers;

use crate::contest::Contest;
use crate::harness::array::Array;
use crate::harness::check::{Lane, Tolerance};
use crate::harness::{Bench, Kind};
use ambidex::Device;
use heat::{Flat, OnArrays};
use std::cell::LazyCell;

const WIDTH: usize = 8000;
const HEIGHT: usize = 4000;
const SIDE: usize = 320;

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let mut contest = Contest::new(bench, kind, device, "stencils", kind.pick("ISPC", "CUDA"));
    let tolerance = Tolerance::rounding(Lane::F32, 1e-5);

    let sheet = LazyCell::new(|| Array::uniform(WIDTH * HEIGHT, 1, 1.0, 2.0));
    let peer = || peers::variants(bench, kind, "heat_2d", &sheet, [WIDTH, HEIGHT, 1]);
    let flat = |device: &Device| Flat::new(device, &sheet, [WIDTH, HEIGHT]);
    contest.row("heat_2d_flat", tolerance, flat, peer);
    let interior = |device: &Device| OnArrays::new(device, &sheet, [HEIGHT, WIDTH], heat::interior);
    contest.row("heat_2d_interior", tolerance, interior, peer);

    let block = LazyCell::new(|| Array::uniform(SIDE.pow(3), 2, 1.0, 2.0));
    let peer = || peers::variants(bench, kind, "heat_3d", &block, [SIDE; 3]);
    let volume = |device: &Device| OnArrays::new(device, &block, [SIDE; 3], heat::volume);
    contest.row("heat_3d", tolerance, volume, peer);
    contest.summarise();
}
