//! One kernel written four ways: the distance from each pixel to the nearest of some shapes.

use crate::cases::{ROUNDING, Scale};
use crate::harness::array::Array;
use crate::harness::macros::{case, launcher};
use crate::harness::report::{Table, speedup, time};
use crate::harness::shape::Shape;
use crate::harness::{Bench, Kind};
use ambidex::prelude::*;
use std::ops::Sub;

/// A shape is its centre, its radius, and 0 for a disc or 1 for a square.
type Record = [f32; 4];

#[kernel]
fn flat(space: &Space, shapes: &[Record], nearest: &mut f32) {
    let (x, y) = space.uv();
    let mut best = f32::MAX;
    let mut i = 0;
    while i < shapes.len() {
        let dx = x - shapes[i][0];
        let dy = y - shapes[i][1];
        let radius = shapes[i][2];
        let distance = if shapes[i][3] == 0.0 {
            (dx * dx + dy * dy).sqrt()
        } else {
            dx.abs().max(dy.abs())
        };
        best = best.min(distance - radius);
        i += 1;
    }
    *nearest = best;
}

#[kernel]
fn iterators(space: &Space, shapes: &[Record], nearest: &mut f32) {
    let (x, y) = space.uv();
    *nearest = shapes
        .iter()
        .copied()
        .map(|[cx, cy, radius, kind]| (x - cx, y - cy, radius, kind == 0.0))
        .map(|(dx, dy, radius, round)| {
            let distance = if round {
                (dx * dx + dy * dy).sqrt()
            } else {
                dx.abs().max(dy.abs())
            };
            distance - radius
        })
        .fold(f32::MAX, |best, distance| best.min(distance));
}

#[portable]
#[derive(Clone, Copy)]
struct Point {
    x: f32,
    y: f32,
}

#[portable]
impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            x: self.x - other.x,
            y: self.y - other.y,
        }
    }
}

#[portable]
impl Point {
    fn length(self) -> f32 {
        (self.x * self.x + self.y * self.y).sqrt()
    }

    fn longest_side(self) -> f32 {
        self.x.abs().max(self.y.abs())
    }
}

#[portable]
trait Distance {
    fn distance(&self, point: Point) -> f32;
}

#[portable]
fn nearest_of<D: Distance>(space: &Space, shapes: &[Record], decode: impl Fn(&Record) -> D) -> f32 {
    let (x, y) = space.uv();
    let mut best = f32::MAX;
    for record in shapes {
        best = best.min(decode(record).distance(Point { x, y }));
    }
    best
}

#[portable]
struct Blob {
    centre: Point,
    radius: f32,
    round: bool,
}

#[portable]
impl Distance for Blob {
    fn distance(&self, point: Point) -> f32 {
        let offset = point - self.centre;
        let reach = if self.round {
            offset.length()
        } else {
            offset.longest_side()
        };
        reach - self.radius
    }
}

#[kernel]
fn structs(space: &Space, shapes: &[Record], nearest: &mut f32) {
    *nearest = nearest_of(space, shapes, |&[x, y, radius, kind]| Blob {
        centre: Point { x, y },
        radius,
        round: kind == 0.0,
    });
}

#[portable]
enum Figure {
    Disc { centre: Point, radius: f32 },
    Square(Point, f32),
}

#[portable]
impl Distance for Figure {
    fn distance(&self, point: Point) -> f32 {
        match *self {
            Self::Disc { centre, radius } => (point - centre).length() - radius,
            Self::Square(centre, radius) => (point - centre).longest_side() - radius,
        }
    }
}

#[kernel]
fn enums(space: &Space, shapes: &[Record], nearest: &mut f32) {
    *nearest = nearest_of(space, shapes, |&[x, y, radius, kind]| {
        let centre = Point { x, y };
        if kind == 0.0 {
            Figure::Disc { centre, radius }
        } else {
            Figure::Square(centre, radius)
        }
    });
}

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let table = Table::new(
        bench,
        &format!("{} abstraction", kind.title()),
        &["Style", "Time", "Flat loop", "ratio"],
    );
    bench.row(&format!("{}/abstraction", kind.id()), |row| {
        let side = kind
            .pick(Scale::cached(), Scale::gpu(bench).heavy())
            .points(4)
            .isqrt();
        let records = Array::random(64, 1, |rng| {
            [rng.f32(), rng.f32(), 0.05 * rng.f32(), rng.u8(..2).into()]
        });
        macro_rules! cases {
            ($($kernel:ident),*) => {
                [$({
                    let shapes = records.clone();
                    let nearest = Array::<f32>::zeros(side * side);
                    case!($kernel(whole shapes => nearest), Shape::new([side, side]), ROUNDING)
                }),*]
            };
        }
        let cases = cases!(flat, iterators, structs, enums);
        let [flat, others @ ..] = row.race(cases.each_ref().map(|case| case.on(kind, device)))?;
        for (style, other) in ["iterators", "structs and traits", "enums"]
            .into_iter()
            .zip(others)
        {
            table.row(style, &[time(other), time(flat), speedup(other, flat)]);
        }
        Ok(())
    });
}
