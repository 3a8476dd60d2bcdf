//! The kernels. Each is one function, which both the devices and rayon run.

use ambidex::{
    Compare, Result,
    compare::{Inputs, Outputs, Report},
    prelude::*,
};
use rayon::prelude::*;

type Comparison = fn(&Settings) -> Result<Report>;

pub const KERNELS: [(&str, Comparison); 5] = [
    ("saxpy", compare_saxpy),
    ("stencil", compare_stencil),
    ("black-scholes", compare_black_scholes),
    ("mandelbrot", compare_mandelbrot),
    ("n-body", compare_n_body),
];

pub struct Settings {
    pub devices: Vec<Device>,
    /// Empty for each kernel's own.
    pub sizes: Vec<usize>,
}

impl Settings {
    fn run<I: Inputs, O: Outputs>(
        &self,
        compare: Compare<'_, I, O>,
        sizes: &[usize],
    ) -> Result<Report> {
        let sizes = if self.sizes.is_empty() {
            sizes
        } else {
            &self.sizes
        };
        compare
            .sizes(sizes.iter().copied())
            .devices(self.devices.clone())
            .run()
    }
}

/// Numbers from `low` to `high`, the same on every run.
fn random(n: usize, low: f32, high: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(high.to_bits().into());
    (0..n).map(|_| low + rng.f32() * (high - low)).collect()
}

/// The sides of a nearly square grid of at most `n` points.
fn square(n: usize) -> [usize; 2] {
    [n.isqrt(), n / n.isqrt()]
}

/// Calls a kernel at each point of a 2D grid, with a rayon job for each row.
fn by_rows<T: Send>([w, h]: [usize; 2], out: &mut [T], kernel: impl Fn(&Space, &mut T) + Sync) {
    out.par_chunks_mut(w).enumerate().for_each(|(y, row)| {
        row.iter_mut()
            .enumerate()
            .for_each(|(x, out)| kernel(&Space::cpu_xy(x, y, w, h), out));
    });
}

#[kernel]
fn saxpy(_: &Space, x: &f32, y: &mut f32, a: f32) {
    *y += a * *x;
}

fn compare_saxpy(settings: &Settings) -> Result<Report> {
    let compare = Compare::new(
        "saxpy",
        |n| (random(n, 0.0, 1.0), random(n, 0.0, 2.0)),
        |device, n, x, y| saxpy::run(device, n, x, y, 2.5),
    )
    .baseline("rayon", |n, x, y| {
        y.par_iter_mut()
            .zip(x)
            .enumerate()
            .for_each(|(i, (y, x))| saxpy(&Space::cpu_x(i, n), x, y, 2.5));
    });
    settings.run(compare, &[1 << 12, 1 << 18, 1 << 23])
}

#[kernel]
fn stencil(space: &Space, u: &[f32], next: &mut f32) {
    let x = space.x;
    let y = space.y;
    let w = space.size_x;
    let left = x.saturating_sub(1);
    let right = (x + 1).min(w - 1);
    let up = y.saturating_sub(1);
    let down = (y + 1).min(space.size_y - 1);
    *next = 0.25 * (u[y * w + left] + u[y * w + right] + u[up * w + x] + u[down * w + x]);
}

fn compare_stencil(settings: &Settings) -> Result<Report> {
    let points = |n| square(n).iter().product();
    let compare = Compare::new(
        "stencil",
        |n| (random(points(n), 0.0, 1.0), vec![0.0f32; points(n)]),
        |device, n, u, next| stencil::run(device, square(n), u, next),
    )
    .baseline("rayon", |n, u, next| {
        by_rows(square(n), next, |space, next| stencil(space, u, next))
    });
    settings.run(compare, &[1 << 12, 1 << 18, 1 << 23])
}

/// The standard normal distribution function, by a polynomial that is within 1e-7.
#[portable]
fn normal(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.231_641_9 * d.abs());
    let series = k
        * (0.319_381_53
            + k * (-0.356_563_8 + k * (1.781_478 + k * (-1.821_256 + k * 1.330_274_5))));
    let tail = 0.398_942_3 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

#[kernel]
fn black_scholes(_: &Space, spot: &f32, strike: &f32, years: &f32, call: &mut f32) {
    const RATE: f32 = 0.02;
    const VOLATILITY: f32 = 0.3;
    let spread = VOLATILITY * years.sqrt();
    let d1 = ((*spot / *strike).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * *years) / spread;
    *call = *spot * normal(d1) - *strike * (-RATE * *years).exp() * normal(d1 - spread);
}

fn compare_black_scholes(settings: &Settings) -> Result<Report> {
    let compare = Compare::new(
        "black-scholes",
        |n| {
            (
                (
                    random(n, 5.0, 30.0),
                    random(n, 1.0, 50.0),
                    random(n, 0.25, 10.0),
                ),
                vec![0.0f32; n],
            )
        },
        |device, n, (spot, strike, years), call| {
            black_scholes::run(device, n, spot, strike, years, call)
        },
    )
    .baseline("rayon", |n, (spot, strike, years), call| {
        (spot, strike, years, call)
            .into_par_iter()
            .enumerate()
            .for_each(|(i, (spot, strike, years, call))| {
                black_scholes(&Space::cpu_x(i, n), spot, strike, years, call);
            });
    })
    // A price is the difference of two terms of up to 30, so their rounding is not relative to it.
    .absolute(5e-5);
    settings.run(compare, &[1 << 12, 1 << 17, 1 << 22])
}

#[kernel]
fn mandelbrot(space: &Space, steps: &mut u32) {
    let (u, v) = space.uv();
    let cx = 3.0 * u - 2.0;
    let cy = 2.0 * v - 1.0;
    let mut x = 0.0f32;
    let mut y = 0.0f32;
    let mut n = 0;
    while n < 256 && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
        n += 1;
    }
    *steps = n;
}

fn compare_mandelbrot(settings: &Settings) -> Result<Report> {
    let compare = Compare::new(
        "mandelbrot",
        |n| ((), vec![0u32; square(n).iter().product()]),
        |device, n, (), steps| mandelbrot::run(device, square(n), steps),
    )
    .baseline("rayon", |n, (), steps| {
        by_rows(square(n), steps, mandelbrot)
    })
    // A GPU may fuse a multiply and an add, and at the edge of the set one bit changes the count.
    .outliers(0.01);
    settings.run(compare, &[1 << 12, 1 << 16, 1 << 20])
}

#[kernel]
fn n_body(space: &Space, bodies: &[[f32; 4]], acceleration: &mut [f32; 3]) {
    let [x, y, z, _] = bodies[space.x];
    let mut sum = [0.0; 3];
    for &[other_x, other_y, other_z, mass] in bodies {
        let dx = other_x - x;
        let dy = other_y - y;
        let dz = other_z - z;
        let squared = dx * dx + dy * dy + dz * dz + 0.01;
        let pull = mass / (squared * squared.sqrt());
        sum = [sum[0] + dx * pull, sum[1] + dy * pull, sum[2] + dz * pull];
    }
    *acceleration = sum;
}

fn compare_n_body(settings: &Settings) -> Result<Report> {
    let bodies = |n| -> Vec<[f32; 4]> {
        random(3 * n, -1.0, 1.0)
            .chunks(3)
            .map(|at| [at[0], at[1], at[2], 1.0 / n as f32])
            .collect()
    };
    let compare = Compare::new("n-body", |n| (bodies(n), vec![[0.0f32; 3]; n]), n_body::run)
        .baseline("rayon", |n, bodies, accelerations| {
            accelerations
                .par_iter_mut()
                .enumerate()
                .for_each(|(i, out)| n_body(&Space::cpu_x(i, n), bodies, out));
        })
        // Pulls from opposite sides cancel.
        .absolute(5e-5);
    settings.run(compare, &[1 << 7, 1 << 10, 1 << 12])
}
