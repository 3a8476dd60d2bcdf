//! One point to a thread, as in benches/suite/kernels.rs.

use cubecl::prelude::*;

#[cube(launch)]
pub fn saxpy(x: &[f32], y: &mut [f32], a: f32) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] += a * x[ABSOLUTE_POS];
    }
}

#[cube(launch)]
pub fn mandelbrot(steps: &mut [u32], width: u32, height: u32, limit: u32) {
    if ABSOLUTE_POS_X < width && ABSOLUTE_POS_Y < height {
        let cx = (ABSOLUTE_POS_X as f32 + 0.5) / width as f32 * 3.0 - 2.0;
        let cy = (ABSOLUTE_POS_Y as f32 + 0.5) / height as f32 * 2.0 - 1.0;
        let mut x = 0.0f32;
        let mut y = 0.0f32;
        let mut n = 0u32;
        while n < limit && x * x + y * y <= 4.0 {
            let next = x * x - y * y + cx;
            y = 2.0 * x * y + cy;
            x = next;
            n += 1;
        }
        steps[(ABSOLUTE_POS_Y * width + ABSOLUTE_POS_X) as usize] = n;
    }
}

#[cube(launch)]
pub fn nbody(positions: &[f32], bodies: &[f32], accelerations: &mut [f32]) {
    let i = 3 * ABSOLUTE_POS;
    if i < positions.len() {
        let x = positions[i];
        let y = positions[i + 1];
        let z = positions[i + 2];
        let mut ax = 0.0f32;
        let mut ay = 0.0f32;
        let mut az = 0.0f32;
        for j in 0..bodies.len() / 4 {
            let dx = bodies[4 * j] - x;
            let dy = bodies[4 * j + 1] - y;
            let dz = bodies[4 * j + 2] - z;
            let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
            let pull = bodies[4 * j + 3] * inverse * inverse * inverse;
            ax += dx * pull;
            ay += dy * pull;
            az += dz * pull;
        }
        accelerations[i] = ax;
        accelerations[i + 1] = ay;
        accelerations[i + 2] = az;
    }
}

#[cube]
fn normal_cdf(x: f32) -> f32 {
    let k: f32 = 1.0f32 / (x.abs() * 0.2316419f32 + 1.0f32);
    let series: f32 = k
        * (k * (k * (k * (k * 1.3302745f32 - 1.821256f32) + 1.7814779f32) - 0.35656378f32)
            + 0.31938154f32);
    let tail: f32 = f32::exp(-(x * x * 0.5f32)) * 0.3989423f32 * series;
    select(x < 0.0f32, tail, 1.0f32 - tail)
}

#[cube(launch)]
pub fn black_scholes(
    spots: &[f32],
    strikes: &[f32],
    terms: &[f32],
    calls: &mut [f32],
    rate: f32,
    volatility: f32,
) {
    if ABSOLUTE_POS < calls.len() {
        let spot = spots[ABSOLUTE_POS];
        let strike = strikes[ABSOLUTE_POS];
        let years = terms[ABSOLUTE_POS];
        let spread = volatility * years.sqrt();
        let d1 = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
        calls[ABSOLUTE_POS] =
            spot * normal_cdf(d1) - strike * (-rate * years).exp() * normal_cdf(d1 - spread);
    }
}

#[cube(launch)]
pub fn hash(keys: &[u32], digests: &mut [u32], rounds: u32) {
    if ABSOLUTE_POS < digests.len() {
        let mut h = keys[ABSOLUTE_POS];
        for round in 0..rounds {
            h = (h ^ (h >> 16)) * 0x85eb_ca6bu32;
            h = (h ^ (h >> 13)) * 0xc2b2_ae35u32;
            h = ((h << 7) | (h >> 25)) + round;
        }
        digests[ABSOLUTE_POS] = h;
    }
}

#[cube(launch)]
pub fn stencil_2d(heat: &[f32], next: &mut [f32], width: u32, height: u32, rate: f32) {
    let x = ABSOLUTE_POS_X;
    let y = ABSOLUTE_POS_Y;
    if x < width && y < height {
        let left = heat[(y * width + x.max(1) - 1) as usize];
        let right = heat[(y * width + (x + 1).min(width - 1)) as usize];
        let above = heat[((y.max(1) - 1) * width + x) as usize];
        let below = heat[((y + 1).min(height - 1) * width + x) as usize];
        let centre = heat[(y * width + x) as usize];
        next[(y * width + x) as usize] =
            centre + rate * (left + right + above + below - 4.0 * centre);
    }
}

#[cube(launch)]
pub fn search(keys: &[u32], sorted: &[u32], ranks: &mut [u32]) {
    if ABSOLUTE_POS < ranks.len() {
        let key = keys[ABSOLUTE_POS];
        let mut low = 0usize;
        let mut high = sorted.len();
        while low < high {
            let middle = (low + high) / 2;
            if sorted[middle] < key {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        ranks[ABSOLUTE_POS] = low as u32;
    }
}

#[cube(launch)]
pub fn warm_up(y: &mut [u32]) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = ABSOLUTE_POS as u32;
    }
}

#[cube(launch)]
pub fn nudge(y: &mut [f32], amount: f32) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = y[ABSOLUTE_POS] * 0.5 + amount;
    }
}
