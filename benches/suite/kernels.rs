//! The kernels, written as a user would write them. `#[inline]` is for the rayon peer, which calls
//! these same functions.

use crate::scene::{self, Camera, Sphere};
use ambidex::glam::Vec3;
use ambidex::prelude::*;
use bytemuck::{Pod, Zeroable};

#[kernel]
#[inline]
pub fn saxpy(_: &Space, x: &f32, y: &mut f32, a: f32) {
    *y += a * *x;
}

#[kernel]
#[inline]
pub fn mandelbrot(space: &Space, steps: &mut u32, limit: u32) {
    let (u, v) = space.uv();
    let cx = u * 3.0 - 2.0;
    let cy = v * 2.0 - 1.0;
    let mut x = 0.0f32;
    let mut y = 0.0f32;
    let mut n = 0;
    while n < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
        n += 1;
    }
    *steps = n;
}

/// The pull of `bodies`, each a position and a mass, on one point.
#[kernel]
#[inline]
pub fn nbody(_: &Space, position: &[f32; 3], bodies: &[[f32; 4]], acceleration: &mut [f32; 3]) {
    let mut sum = [0.0f32; 3];
    for body in bodies {
        let dx = body[0] - position[0];
        let dy = body[1] - position[1];
        let dz = body[2] - position[2];
        let squared = dx * dx + dy * dy + dz * dz + 0.01;
        let inverse = 1.0 / squared.sqrt();
        let pull = body[3] * inverse * inverse * inverse;
        sum[0] += dx * pull;
        sum[1] += dy * pull;
        sum[2] += dz * pull;
    }
    *acceleration = sum;
}

/// Abramowitz and Stegun's approximation 26.2.17.
#[portable]
#[inline]
fn normal_cdf(x: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.2316419 * x.abs());
    let series =
        k * (0.31938154 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302745))));
    let tail = 0.3989423 * (-0.5 * x * x).exp() * series;
    if x < 0.0 { tail } else { 1.0 - tail }
}

#[kernel]
#[inline]
pub fn black_scholes(
    _: &Space,
    spot: &f32,
    strike: &f32,
    years: &f32,
    call: &mut f32,
    rate: f32,
    volatility: f32,
) {
    let spread = volatility * years.sqrt();
    let d1 = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
    *call = spot * normal_cdf(d1) - strike * (-rate * years).exp() * normal_cdf(d1 - spread);
}

/// A spiral wave that fades with distance.
#[kernel]
#[inline]
pub fn ripples(space: &Space, height: &mut f32, time: f32) {
    let (u, v) = space.uv();
    let x = u - 0.5;
    let y = v - 0.5;
    let radius = (x * x + y * y).sqrt();
    let wave = (40.0 * radius + 3.0 * y.atan2(x) - time).sin() * (9.0 * x).cos();
    *height = wave * (1.0 + radius).powf(-2.5);
}

/// Euler steps of the Lorenz system, in `f64`.
#[kernel]
#[inline]
pub fn lorenz(_: &Space, start: &f64, end: &mut f64, steps: u32) {
    let mut x = *start;
    let mut y = 1.0;
    let mut z = 20.0;
    for _ in 0..steps {
        let dx = 10.0 * (y - x);
        let dy = x * (28.0 - z) - y;
        let dz = x * y - 2.5 * z;
        x += 0.005 * dx;
        y += 0.005 * dy;
        z += 0.005 * dz;
    }
    *end = x;
}

/// Stretches a key with rounds of a 32-bit mixing function.
#[kernel]
#[inline]
pub fn hash(_: &Space, key: &u32, digest: &mut u32, rounds: u32) {
    let mut h = *key;
    for round in 0..rounds {
        h = (h ^ (h >> 16)).wrapping_mul(0x85eb_ca6b);
        h = (h ^ (h >> 13)).wrapping_mul(0xc2b2_ae35);
        h = h.rotate_left(7).wrapping_add(round);
    }
    *digest = h;
}

/// Counts the darts that land in a circle, with a 64-bit xorshift generator.
#[kernel]
#[inline]
pub fn darts(space: &Space, hits: &mut u32, throws: u32) {
    let mut state = (space.index() as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut count = 0;
    for _ in 0..throws {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        let x = (state >> 49) as u32;
        let y = state as u32 & 0x7fff;
        if x * x + y * y < 1 << 30 {
            count += 1;
        }
    }
    *hits = count;
}

/// Lays one RGBA pixel over another.
#[kernel]
#[inline]
pub fn blend(_: &Space, top: &[u8; 4], bottom: &[u8; 4], pixel: &mut [u8; 4]) {
    let alpha = top[3] as u32;
    for channel in 0..3 {
        pixel[channel] =
            ((top[channel] as u32 * alpha + bottom[channel] as u32 * (255 - alpha) + 127) / 255)
                as u8;
    }
    pixel[3] = 255;
}

/// The element at an offset from this point, with the edges clamped.
#[portable]
#[inline]
fn neighbour<T: Copy>(space: &Space, image: &[T], dx: i32, dy: i32) -> T {
    let x = (space.x as i32 + dx).clamp(0, space.size_x as i32 - 1);
    let y = (space.y as i32 + dy).clamp(0, space.size_y as i32 - 1);
    image[y as usize * space.size_x + x as usize]
}

#[kernel]
#[inline]
pub fn sobel(space: &Space, image: &[u8], edge: &mut u8) {
    let at = |dx, dy| neighbour(space, image, dx, dy) as i32;
    let across = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    let down = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    *edge = (across.abs() + down.abs()).min(255) as u8;
}

#[portable]
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Particle {
    pub position: Vec3,
    pub velocity: Vec3,
    pub bounce: f32,
    pub age: f32,
}

/// Particles fall, bounce on the floor, and are thrown up again when they are old.
#[kernel]
#[inline]
pub fn particles(_: &Space, particle: &mut Particle, dt: f32) {
    particle.velocity.y -= 9.8 * dt;
    particle.position += particle.velocity * dt;
    particle.age += dt;
    if particle.position.y < 0.0 {
        particle.position.y = -particle.position.y;
        particle.velocity.y *= -particle.bounce;
    }
    if particle.age > 4.0 {
        particle.age = 0.0;
        particle.velocity.y = 10.0;
    }
}

/// A step of heat diffusion, with the edges clamped.
#[kernel]
#[inline]
pub fn stencil_2d(space: &Space, heat: &[f32], next: &mut f32, rate: f32) {
    let x = space.x;
    let y = space.y;
    let width = space.size_x;
    let left = x.saturating_sub(1);
    let right = (x + 1).min(width - 1);
    let up = y.saturating_sub(1);
    let down = (y + 1).min(space.size_y - 1);
    let centre = heat[y * width + x];
    let around = heat[y * width + left]
        + heat[y * width + right]
        + heat[up * width + x]
        + heat[down * width + x];
    *next = centre + rate * (around - 4.0 * centre);
}

/// A step of heat diffusion, with the faces held fixed.
#[kernel]
#[inline]
pub fn stencil_3d(space: &Space, heat: &[f32], next: &mut f32, rate: f32) {
    let i = space.index();
    let on_low_face = space.x == 0 || space.y == 0 || space.z == 0;
    if on_low_face
        || space.x == space.size_x - 1
        || space.y == space.size_y - 1
        || space.z == space.size_z - 1
    {
        *next = heat[i];
        return;
    }
    let row = space.size_x;
    let plane = space.size_x * space.size_y;
    let around = heat[i - 1]
        + heat[i + 1]
        + heat[i - row]
        + heat[i + row]
        + heat[i - plane]
        + heat[i + plane];
    *next = heat[i] + rate * (around - 6.0 * heat[i]);
}

#[kernel]
#[inline]
pub fn gather(_: &Space, index: &u32, table: &[f32], value: &mut f32) {
    *value = table[*index as usize];
}

/// The number of `sorted` elements below `key`.
#[kernel]
#[inline]
pub fn search(_: &Space, key: &u32, sorted: &[u32], rank: &mut u32) {
    let mut low = 0;
    let mut high = sorted.len();
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] < *key {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *rank = low as u32;
}

/// A sparse matrix in compressed rows, times a vector.
#[kernel]
#[inline]
pub fn sparse(
    space: &Space,
    starts: &[u32],
    columns: &[u32],
    weights: &[f32],
    x: &[f32],
    y: &mut f32,
) {
    let mut sum = 0.0;
    for i in starts[space.x] as usize..starts[space.x + 1] as usize {
        sum += weights[i] * x[columns[i] as usize];
    }
    *y = sum;
}

/// A 3×3 median filter, which sorts a local array.
#[kernel]
#[inline]
pub fn median(space: &Space, image: &[f32], middle: &mut f32) {
    let mut window = [0.0f32; 9];
    for (i, value) in window.iter_mut().enumerate() {
        *value = neighbour(space, image, i as i32 % 3 - 1, i as i32 / 3 - 1);
    }
    for pass in 0..5 {
        for i in 0..8 - pass {
            if window[i] > window[i + 1] {
                window.swap(i, i + 1);
            }
        }
    }
    *middle = window[4];
}

/// How often the commonest hexadecimal digit of a number occurs: a local array with a run-time
/// index.
#[kernel]
#[inline]
pub fn digits(_: &Space, number: &u32, most: &mut u32) {
    let mut counts = [0u32; 16];
    let mut best = 0;
    for place in 0..8 {
        let digit = (*number >> (4 * place)) as usize & 15;
        counts[digit] += 1;
        best = counts[digit].max(best);
    }
    *most = best;
}

#[kernel]
pub fn scatter(_: &Space, index: &u32, value: &u32, table: &mut [u32]) {
    table[*index as usize] = *value;
}

/// Scales each row of a narrow matrix, and adds a bias to each column.
#[kernel]
#[inline]
pub fn short_rows(space: &Space, value: &f32, scales: &[f32], biases: &[f32], result: &mut f32) {
    *result = *value * scales[space.y] + biases[space.x];
}

/// A step of Conway's Life, on a torus.
#[kernel]
#[inline]
pub fn life(space: &Space, cells: &[u8], next: &mut u8) {
    let width = space.size_x;
    let height = space.size_y;
    let mut around = 0;
    for dy in [height - 1, 0, 1] {
        for dx in [width - 1, 0, 1] {
            around += cells[(space.y + dy) % height * width + (space.x + dx) % width];
        }
    }
    *next = (around == 3 || around - cells[space.index()] == 3) as u8;
}

/// Turns an image about its centre, with bilinear sampling.
#[kernel]
#[inline]
pub fn rotate(space: &Space, image: &[f32], pixel: &mut f32, cos: f32, sin: f32) {
    let width = space.size_x as f32;
    let height = space.size_y as f32;
    let dx = space.x as f32 - 0.5 * width;
    let dy = space.y as f32 - 0.5 * height;
    let x = (0.5 * width + cos * dx - sin * dy).clamp(0.0, width - 2.0);
    let y = (0.5 * height + sin * dx + cos * dy).clamp(0.0, height - 2.0);
    let corner = y as usize * space.size_x + x as usize;
    let row = |start: usize| image[start] + (image[start + 1] - image[start]) * x.fract();
    let top = row(corner);
    let bottom = row(corner + space.size_x);
    *pixel = top + (bottom - top) * y.fract();
}

/// A filter with any number of taps.
#[kernel]
#[inline]
pub fn filter(space: &Space, signal: &[f32], taps: &[f32], output: &mut f32) {
    *output = signal[space.x..]
        .iter()
        .zip(taps)
        .map(|(sample, tap)| sample * tap)
        .sum();
}

/// The length of a Collatz sequence, up to a limit.
#[kernel]
#[inline]
#[allow(clippy::manual_is_multiple_of)]
pub fn collatz(space: &Space, length: &mut u32, limit: u32) {
    let mut n = space.x as u64 + 1;
    let mut steps = 0;
    while n != 1 && steps < limit {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    *length = steps;
}

/// The brightness of a three-byte pixel.
#[kernel]
#[inline]
pub fn grey(_: &Space, pixel: &[u8; 3], luma: &mut u8) {
    let [red, green, blue] = pixel.map(u32::from);
    *luma = ((77 * red + 150 * green + 29 * blue) >> 8) as u8;
}

/// The example's path tracer, with its camera in a buffer, where the peers can read it too.
#[kernel]
#[inline]
pub fn path_tracer(
    space: &Space,
    spheres: &[Sphere],
    view: &[Vec3],
    pixel: &mut Vec3,
    samples: u32,
) {
    *pixel = Vec3::ZERO;
    scene::trace(
        space,
        spheres,
        pixel,
        Camera {
            eye: view[0],
            forward: view[1],
            right: view[2],
            up: view[3],
        },
        samples,
        0,
    );
}

#[kernel(fast_math)]
pub fn mandelbrot_fast(space: &Space, steps: &mut u32, limit: u32) {
    mandelbrot(space, steps, limit);
}

#[kernel(fast_math)]
pub fn nbody_fast(
    space: &Space,
    position: &[f32; 3],
    bodies: &[[f32; 4]],
    acceleration: &mut [f32; 3],
) {
    nbody(space, position, bodies, acceleration);
}

#[kernel(fast_math)]
pub fn black_scholes_fast(
    space: &Space,
    spot: &f32,
    strike: &f32,
    years: &f32,
    call: &mut f32,
    rate: f32,
    sigma: f32,
) {
    black_scholes(space, spot, strike, years, call, rate, sigma);
}

#[kernel(fast_math)]
pub fn ripples_fast(space: &Space, height: &mut f32, time: f32) {
    ripples(space, height, time);
}

#[kernel(fast_math)]
pub fn lorenz_fast(space: &Space, start: &f64, end: &mut f64, steps: u32) {
    lorenz(space, start, end, steps);
}
