//! A made-up scene, and what a sensor records of it.

use super::pipe::{BLACK, MARGINS, WHITE};
use ambidex::glam::{Vec2, Vec3};
use rayon::prelude::*;

/// Coloured balls and a star of fine spokes, over a sky and a chequered floor. Each channel is
/// between 0 and 1.
pub fn light(x: usize, y: usize, [width, height]: [usize; 2]) -> Vec3 {
    const BALLS: [(f32, Vec3); 3] = [
        (-0.55, Vec3::new(0.8, 0.08, 0.05)),
        (0.0, Vec3::new(0.1, 0.6, 0.1)),
        (0.55, Vec3::new(0.06, 0.15, 0.8)),
    ];
    let centre = Vec2::new(width as f32, height as f32) / 2.0;
    let at = (Vec2::new(x as f32, y as f32) - centre) / height as f32;

    for (place, colour) in BALLS {
        let offset = (at - Vec2::new(place, 0.2)) / 0.2;
        if offset.length_squared() < 1.0 {
            let normal = offset.extend((1.0 - offset.length_squared()).sqrt());
            let lit = normal.dot(Vec3::new(-0.48, -0.6, 0.64)).max(0.0);
            return (colour * (0.1 + 0.9 * lit)).lerp(Vec3::ONE, lit.powi(40));
        }
    }
    let from_star = at - Vec2::new(0.0, -0.26);
    if from_star.length() < 0.2 {
        let spoke = (24.0 * from_star.to_angle()).sin();
        return Vec3::splat(0.45 + 0.4 * (3.0 * spoke).clamp(-1.0, 1.0));
    }
    if at.y < 0.05 {
        return Vec3::new(0.7, 0.6, 0.5).lerp(Vec3::new(0.1, 0.25, 0.6), 0.1 - 1.6 * at.y);
    }
    let square = (Vec2::new(2.0 * at.x, 1.5) / at.y).floor().as_ivec2();
    Vec3::new(1.0, 0.85, 0.65) * [0.5, 0.08][((square.x + square.y) & 1) as usize]
}

/// The mosaic for a picture of `size`, with noise, hot pixels, and filters that let in some of
/// the other colours.
pub fn record(size: [usize; 2]) -> Vec<u16> {
    let [width, height] = size.map(|length| length + MARGINS);
    let mut raw = vec![0; width * height];
    raw.par_chunks_mut(width).enumerate().for_each(|(y, row)| {
        let mut random = fastrand::Rng::with_seed(y as u64);
        for (x, sample) in row.iter_mut().enumerate() {
            let filter = match (x % 2, y % 2) {
                (1, 0) => Vec3::new(0.68, 0.23, 0.09),
                (0, 1) => Vec3::new(0.07, 0.25, 0.68),
                _ => Vec3::new(0.13, 0.74, 0.13),
            };
            let signal = filter.dot(light(x, y, [width, height])) * f32::from(WHITE - BLACK);
            let is_hot = random.u32(..5000) == 0;
            let level = BLACK + signal as u16 + random.u16(..4);
            *sample = if is_hot { WHITE } else { level.min(WHITE) };
        }
    });
    raw
}
