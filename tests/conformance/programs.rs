//! Whole programs, against the plain function.

use crate::{ODD_SIZES, common::*, counting, plain, random_floats};
use ambidex::prelude::*;

/// The CPU's arithmetic has the plain function's bits. A GPU's driver may fuse.
#[track_caller]
fn assert_arithmetic(device: &Device, got: &[f32], want: &[f32]) {
    if is_gpu(device) {
        assert_close(got, want, 1e-4)
    } else {
        assert_same(got, want)
    }
}

#[test]
fn saxpy() {
    #[kernel]
    fn saxpy(_: &Space, x: &f32, y: &mut f32, a: f32) {
        *y += a * *x;
    }
    each(|device| {
        saxpy::prepare(device)?;
        for n in ODD_SIZES {
            let x = random_floats(n, 1);
            let y = random_floats(n, 2);
            let a = n as f32 + 0.3;
            let mut got = device.upload(&y)?;
            saxpy::run(device, n, &device.upload(&x)?, &mut got, a)?;
            let want = plain([n, 1, 1], |space, out: &mut f32| {
                *out = y[space.x];
                saxpy(space, &x[space.x], out, a);
            });
            assert_arithmetic(device, &got.to_vec()?, &want);
        }
        Ok(())
    });
}

#[test]
fn mandelbrot() {
    #[kernel]
    fn mandelbrot(space: &Space, steps: &mut u32, limit: u32) {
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
    let want = plain([67, 29, 1], |space, out| mandelbrot(space, out, 40));
    each(|device| {
        let mut got = vec![0; want.len()];
        mandelbrot::run(device, [67, 29], &mut got, 40)?;
        let different = got
            .iter()
            .zip(&want)
            .filter(|(got, want)| got != want)
            .count();
        assert!(
            different <= if is_gpu(device) { want.len() / 200 } else { 0 },
            "{different} points differ"
        );
        Ok(())
    });
}

#[test]
fn n_body() {
    #[kernel]
    fn accelerate(space: &Space, bodies: &[[f32; 4]], acceleration: &mut [f32; 3]) {
        let me = bodies[space.x];
        for other in bodies {
            let d = [other[0] - me[0], other[1] - me[1], other[2] - me[2]];
            let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
            let pull = other[3] / (r2 * r2.sqrt());
            for axis in 0..3 {
                acceleration[axis] += d[axis] * pull;
            }
        }
    }
    let numbers = random_floats(4 * 71, 3);
    let bodies = numbers.as_chunks::<4>().0;
    let want = plain([71, 1, 1], |space, out| accelerate(space, bodies, out));
    each(|device| {
        let mut got = device.zeros(71)?;
        accelerate::run(device, 71, &device.upload(bodies)?, &mut got)?;
        assert_arithmetic(device, got.to_vec()?.as_flattened(), want.as_flattened());
        Ok(())
    });
}

#[test]
fn black_scholes() {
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
    fn call(_: &Space, spot: &f32, years: &f32, price: &mut f32, rate: f32, volatility: f32) {
        let spot = 0.5 + *spot;
        let spread = volatility * (0.1 + *years).sqrt();
        let d1 = (spot.ln() + (rate + 0.5 * volatility * volatility) * *years) / spread;
        *price = spot * normal(d1) - (-rate * *years).exp() * normal(d1 - spread);
    }
    let spot = random_floats(203, 4);
    let years = random_floats(203, 5);
    let want = plain([203, 1, 1], |space, out| {
        call(space, &spot[space.x], &years[space.x], out, 0.02, 0.3)
    });
    each(|device| {
        let mut got = vec![0.0; 203];
        call::run(device, 203, &spot, &years, &mut got, 0.02, 0.3)?;
        assert_close(&got, &want, 1e-5);
        Ok(())
    });
}

#[test]
fn stencils() {
    #[kernel]
    fn clamped(s: &Space, u: &[f32], next: &mut f32) {
        let left = s.x.saturating_sub(1);
        let right = (s.x + 1).min(s.size_x - 1);
        let up = s.y.saturating_sub(1);
        let down = (s.y + 1).min(s.size_y - 1);
        let row = s.y * s.size_x;
        *next = 0.25
            * (u[row + left] + u[row + right] + u[up * s.size_x + s.x] + u[down * s.size_x + s.x]);
    }
    #[kernel]
    fn wrapped(s: &Space, u: &[f32], next: &mut f32) {
        let at = |x: usize, y: usize, z: usize| {
            u[(z % s.size_z * s.size_y + y % s.size_y) * s.size_x + x % s.size_x]
        };
        *next =
            at(s.x + s.size_x - 1, s.y, s.z) - at(s.x + 1, s.y + 1, s.z) + at(s.x, s.y, s.z + 1);
    }
    #[kernel]
    fn interior(s: &Space, u: &[f32], next: &mut f32) {
        if s.x == 0 || s.y == 0 || s.x == s.size_x - 1 || s.y == s.size_y - 1 {
            return;
        }
        let i = s.index();
        *next = u[i - 1] + u[i + 1] + u[i - s.size_x] + u[i + s.size_x] - 4.0 * u[i];
    }
    each(|device| {
        for [w, h] in [[1, 1], [2, 9], [33, 4], [131, 7]] {
            let u = random_floats(w * h, 6);
            let mut got = vec![0.0; w * h];
            interior::run(device, [w, h], &u, &mut got)?;
            assert_arithmetic(
                device,
                &got,
                &plain([w, h, 1], |space, out| interior(space, &u, out)),
            );
            clamped::run(device, [w, h], &u, &mut got)?;
            assert_arithmetic(
                device,
                &got,
                &plain([w, h, 1], |space, out| clamped(space, &u, out)),
            );
            let u = random_floats(w * h * 3, 7);
            let mut got = vec![0.0; w * h * 3];
            wrapped::run(device, [w, h, 3], &u, &mut got)?;
            assert_arithmetic(
                device,
                &got,
                &plain([w, h, 3], |space, out| wrapped(space, &u, out)),
            );
        }
        Ok(())
    });
}

#[test]
fn binary_search_and_scatter() {
    #[kernel]
    fn rank(_: &Space, key: &f32, sorted: &[f32], out: &mut [f32]) {
        let mut low = 0;
        let mut high = sorted.len();
        while low < high {
            let middle = low + (high - low) / 2;
            if sorted[middle] < *key {
                low = middle + 1
            } else {
                high = middle
            }
        }
        out[low] = *key;
    }
    let keys = random_floats(301, 8);
    let mut sorted = keys.clone();
    sorted.sort_by(f32::total_cmp);
    each(|device| {
        let mut got = vec![0.0; 301];
        rank::run(device, 301, &keys, &sorted, &mut got)?;
        assert_same(&got, &sorted);
        Ok(())
    });
}

#[test]
fn one_kernel_serves_changing_sizes_and_scalars() {
    #[kernel]
    fn stride(space: &Space, table: &[u32], out: &mut u32, step: usize, start: usize) {
        let at = start.wrapping_add(space.x.wrapping_mul(step));
        *out = if at < table.len() {
            table[at]
        } else {
            (at >> 32) as u32
        };
    }
    let table = crate::random_words(500, 9);
    each(|device| {
        let buffer = device.upload(&table)?;
        for step in [1, 0, 7, 1 << 31, 1 << 32, usize::MAX, 2] {
            for (start, n) in [(0, 50), (499, 9), (1 << 32, 70), (usize::MAX, 3)] {
                let mut got = vec![0; n];
                stride::run(device, n, &buffer, &mut got, step, start)?;
                assert_same(
                    &got,
                    &plain([n, 1, 1], |space, out| {
                        stride(space, &table, out, step, start)
                    }),
                );
            }
        }
        Ok(())
    });
}

#[kernel]
fn print_beside_an_array(space: &Space, key: &u32, out: &mut u32) {
    let mut table = [0; 40];
    for i in 0..table.len() {
        table[(i + *key as usize) % table.len()] = i as u32 + 1000;
    }
    if space.x == 5 {
        println!(
            "three values that differ from point to point: {} {} {}",
            key,
            key * 3,
            key ^ 9
        );
    }
    *out = table[space.x % 2];
}

#[test]
fn a_print_leaves_local_arrays_alone() {
    let keys = counting(100);
    let expected = plain([100, 1, 1], |space, out| {
        print_beside_an_array(space, &keys[space.x], out)
    });
    each(|device| {
        let mut out = vec![0; 100];
        print_beside_an_array::run(device, 100, &keys, &mut out)?;
        assert_same(&out, &expected);
        Ok(())
    });
}
