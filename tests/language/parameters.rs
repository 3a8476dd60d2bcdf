//! What a kernel can take: structs in buffers, values of any shape, and generic arguments.

use crate::common;
use ambidex::{Element, Number, prelude::*};
use bytemuck::{Pod, Zeroable};

#[portable]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    charge: i16,
    colour: [u8; 2],
    id: u32,
}

#[test]
fn a_struct_keeps_rusts_layout() {
    #[kernel]
    fn step(space: &Space, all: &[Particle], own: &mut Particle) {
        let other = all[all.len() - 1 - space.x];
        own.position[other.id as usize % 3] += f32::from(other.charge);
        own.colour = [other.colour[1], own.colour[0] / 2];
        own.charge = -own.charge;
    }
    let all: Vec<_> = (0..21u8)
        .map(|i| Particle {
            position: [i.into(), 0.5, 2.0],
            charge: 9 - i16::from(i),
            colour: [i, 255 - i],
            id: i.into(),
        })
        .collect();
    let mut expected = all.clone();
    expected
        .iter_mut()
        .enumerate()
        .for_each(|(x, own)| step(&Space::cpu_x(x, 21), &all, own));
    common::each(|device| {
        let mut got = all.clone();
        step::run(device, 21, &all, &mut got)?;
        assert_eq!(got, expected);
        Ok(())
    });
}

#[portable]
#[derive(Clone, Copy)]
enum Edge {
    Wrap,
    Fill(u8, f32),
    Table { entries: [i16; 5] },
}

#[portable]
#[derive(Clone, Copy)]
struct Settings<T> {
    enabled: bool,
    scale: T,
    edge: Edge,
}

#[test]
fn values_of_any_shape() {
    #[kernel]
    fn apply(
        space: &Space,
        flag: bool,
        out: &mut f32,
        (a, b): (u8, u64),
        settings: Settings<f32>,
        limit: Option<i8>,
        weights: [f32; 100],
    ) {
        let edge = match settings.edge {
            Edge::Wrap => 1.0,
            Edge::Fill(count, value) => f32::from(count) * value,
            Edge::Table { entries } => entries[space.x % 5].into(),
        };
        *out = if flag && settings.enabled {
            edge * settings.scale
        } else {
            weights[space.x * 7]
        };
        *out += (b >> 40) as f32 + f32::from(a) + limit.map_or(0.5, f32::from);
    }
    let weights = std::array::from_fn(|i| i as f32);
    common::each(|device| {
        for (edge, flag, limit) in [
            (Edge::Wrap, false, None),
            (Edge::Fill(3, 1.5), true, Some(-4)),
            (
                Edge::Table {
                    entries: [1, -2, 3, -4, 5],
                },
                true,
                None,
            ),
        ] {
            let settings = Settings {
                enabled: true,
                scale: 2.0,
                edge,
            };
            let mut got = [0.0; 11];
            apply::run(
                device,
                11,
                flag,
                &mut got,
                (7, 3 << 40),
                settings,
                limit,
                weights,
            )?;
            for (x, got) in got.into_iter().enumerate() {
                let mut expected = 0.0;
                apply(
                    &Space::cpu_x(x, 11),
                    flag,
                    &mut expected,
                    (7, 3 << 40),
                    settings,
                    limit,
                    weights,
                );
                assert_eq!(got, expected);
            }
        }
        Ok(())
    });
}

#[test]
fn generic_kernels() {
    #[kernel]
    fn power<T: Number, const N: usize>(_: &Space, value: &mut T) {
        *value = (0..N).fold(T::ONE, |total, _| total * *value);
    }
    #[kernel]
    fn reverse<T>(space: &Space, from: &[T], to: &mut T)
    where
        T: Element,
    {
        *to = from[from.len() - 1 - space.x];
    }
    common::each(|device| {
        let mut floats = [1.5f32, -2.0];
        let mut bytes = [3u8, 5];
        let mut pixels = [[0u8; 3]; 2];
        power::run::<f32, 3>(device, 2, &mut floats)?;
        power::run::<u8, 2>(device, 2, &mut bytes)?;
        reverse::run(device, 2, &[[1, 2, 3], [4, 5, 6]], &mut pixels)?;
        assert_eq!(
            (floats, bytes, pixels),
            ([3.375, -8.0], [9, 25], [[4, 5, 6], [1, 2, 3]])
        );
        Ok(())
    });
}

#[test]
fn a_kernel_calls_another_and_takes_the_names_of_runs_own_parameters() {
    #[kernel]
    fn add(_: &Space, grid: &mut u32, device: u32) {
        *grid += device;
    }
    #[kernel]
    fn add_twice(space: &Space, launch: &mut u32, r#type: u32) {
        add(space, launch, r#type);
        add(space, launch, 1);
    }
    common::each(|device| {
        let mut values = [1, 2];
        add_twice::run(device, 2, &mut values, 10)?;
        assert_eq!(values, [12, 13]);
        Ok(())
    });
}

#[test]
fn a_slice_chosen_at_run_time_from_two_buffers() {
    #[kernel]
    fn pick(space: &Space, a: &[u32], b: &[u32], out: &mut u32) {
        let row = if space.x % 2 == 0 { &a[1..] } else { b };
        *out = row.iter().rev().take(space.x).sum();
    }
    common::each(|device| {
        let mut sums = [0; 5];
        pick::run(device, 5, &[1, 2, 4, 8], &[100, 200], &mut sums)?;
        assert_eq!(sums, [0, 200, 12, 300, 14]);
        Ok(())
    });
}
