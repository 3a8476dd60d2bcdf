//! One suite for every device, with the plain function as the oracle.

#[path = "../common/mod.rs"]
mod common;

mod arrays;
mod atomics;
mod buffers;
mod chains;
mod collectives;
mod compare;
mod devices;
mod faults;
mod flows;
mod grids;
mod hearing;
mod host_memory;
mod joining;
#[cfg(target_os = "linux")]
mod load;
mod meaning;
mod mishaps;
mod model;
mod own_operations;
mod pitfalls;
mod poison;
mod programs;
mod races;
mod random_chains;
mod random_flows;
mod random_textures;
mod records;
mod reflection;
mod reuse;
#[cfg(any(feature = "image", feature = "ndarray"))]
mod shaped;
mod spans;
mod split;
mod storable;
mod textures;
mod threads;
mod tiles;
mod totals;
mod trouble;

use ambidex::{Element, Space};

/// Lengths around every vector width, pumping factor and workgroup size.
const ODD_SIZES: [usize; 16] = [
    0, 1, 2, 3, 5, 8, 15, 17, 31, 33, 64, 65, 127, 255, 257, 1031,
];

/// The points of a grid, in the order of `Space::index`.
fn points([w, h, d]: [usize; 3]) -> impl Iterator<Item = Space> {
    (0..w * h * d).map(move |i| Space::cpu_xyz(i % w, i / w % h, i / (w * h), w, h, d))
}

/// What a kernel's one output holds after it is called as a plain function at each point.
fn plain<T: Element>(size: [usize; 3], mut kernel: impl FnMut(&Space, &mut T)) -> Vec<T> {
    let mut output = vec![T::zeroed(); size.iter().product()];
    points(size)
        .zip(&mut output)
        .for_each(|(space, element)| kernel(&space, element));
    output
}

fn counting(n: usize) -> Vec<u32> {
    (0..n as u32).collect()
}

fn random_floats(n: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..n).map(|_| rng.f32()).collect()
}

fn random_words(n: usize, seed: u64) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..n).map(|_| rng.u32(..)).collect()
}

/// `file:line` of the one line of the calling file that ends in `// <mark>`.
macro_rules! marked {
    ($source:literal, $mark:literal) => {{
        let mut lines = (1..).zip(include_str!($source).lines());
        let (line, _) = lines
            .find(|(_, text)| text.ends_with(concat!("// ", $mark)))
            .expect("a line has the mark");
        &*format!("{}:{line}", $source).leak()
    }};
}
use marked;
