//! Parameters that are made of others: records, arrays of slices, and options.

use crate::common::{assert_mentions, each, fault};
use ambidex::{Element, ErrorKind, Number, ParameterKind, glam::Vec2, prelude::*};
use bytemuck::{Pod, Zeroable};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[portable]
#[derive(Clone, Copy, ambidex::Parameter)]
struct Csr<'a> {
    starts: &'a [u32],
    columns: &'a [u32],
    values: &'a [f32],
    scale: f32,
}

#[portable]
impl Csr<'_> {
    fn row_times(&self, row: usize, x: &[f32]) -> f32 {
        let entries = self.starts[row] as usize..self.starts[row + 1] as usize;
        let products = entries.map(|at| self.values[at] * x[self.columns[at] as usize]);
        products.sum::<f32>() * self.scale
    }
}

#[kernel]
fn multiply(space: &Space, a: Csr<'_>, x: &[f32], y: &mut f32) {
    *y = a.row_times(space.x, x);
}

const STARTS: [u32; 4] = [0, 2, 2, 3];
const COLUMNS: [u32; 3] = [0, 2, 1];
const VALUES: [f32; 3] = [1.0, 2.0, 3.0];
const X: [f32; 3] = [1.0, 10.0, 100.0];

#[test]
fn a_record_takes_buffers_views_host_memory_and_values() {
    let mut plain = 0.0;
    let a = Csr {
        starts: &STARTS,
        columns: &COLUMNS,
        values: &VALUES,
        scale: 2.0,
    };
    multiply(&Space::cpu_x(0, 3), a, &X, &mut plain);
    assert_eq!(plain, 402.0);
    each(|device| {
        let starts = device.upload(&STARTS)?;
        let padded = device.upload(&[9.0, 1.0, 2.0, 3.0])?;
        let a = CsrArgs {
            starts: &starts,
            columns: &COLUMNS.to_vec(),
            values: &padded.slice(1..),
            scale: 2.0,
        };
        let mut y = device.zeros(3)?;
        multiply::run(device, 3, a, &X, &mut y)?;
        assert_eq!(y.to_vec()?, [402.0, 0.0, 60.0]);
        // Arguments that only read are `Copy`.
        multiply::run(device, 3, CsrArgs { scale: 1.0, ..a }, &X, &mut y)?;
        assert_eq!(y.to_vec()?, [201.0, 0.0, 30.0]);
        Ok(())
    });
}

#[test]
fn a_record_compiles_to_the_code_of_loose_parameters() {
    mod loose {
        use super::*;

        #[kernel]
        pub fn multiply(
            space: &Space,
            starts: &[u32],
            columns: &[u32],
            values: &[f32],
            scale: f32,
            x: &[f32],
            y: &mut f32,
        ) {
            *y = Csr {
                starts,
                columns,
                values,
                scale,
            }
            .row_times(space.x, x);
        }
    }
    crate::common::each_cpu(|device| {
        let code = multiply::kernel().listing(device)?.code;
        assert!(code.lines().count() > 20);
        assert_eq!(code, loose::multiply::kernel().listing(device)?.code);
        Ok(())
    });
}

#[test]
fn fields_are_named_in_errors_and_in_reflection() {
    let arguments = multiply::kernel().arguments().unwrap();
    let names: Vec<_> = arguments.iter().map(|it| &*it.name).collect();
    assert_eq!(
        names,
        ["a.starts", "a.columns", "a.values", "a.scale", "x", "y"]
    );
    assert_eq!(arguments[3].kind, ParameterKind::Value);
    each(|device| {
        let body = BodyArgs {
            position: &mut [Vec2::ZERO; 2],
            velocity: &[Vec2::ONE; 3],
        };
        let error = drift::run(device, 3, body).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert_mentions(&error, &["`body.position`", "2", "3 points"]);
        Ok(())
    });
}

#[portable]
#[derive(ambidex::Parameter)]
struct Body<'a> {
    position: &'a mut Vec2,
    velocity: &'a Vec2,
}

/// Its lifetime is hidden.
#[kernel]
fn drift(_: &Space, body: Body) {
    *body.position += *body.velocity;
}

#[portable]
#[derive(Clone, Copy, ambidex::Parameter)]
struct Limits {
    radius: f32,
    is_on: bool,
}

#[portable]
#[derive(ambidex::Parameter)]
struct World<'a, 'b> {
    flag: u8,
    body: Body<'a>,
    escaped: &'b [AtomicU32],
    limits: Limits,
    last: &'b mut [u64],
    mark: u64,
}

#[test]
fn records_nest_and_hold_every_kind_of_parameter() {
    #[kernel]
    fn step(space: &Space, world: World<'_, '_>) {
        let World { body, limits, .. } = world;
        *body.position += *body.velocity * f32::from(world.flag);
        if limits.is_on && body.position.length() > limits.radius {
            world.escaped[0].fetch_add(1, Relaxed);
        }
        world.last[space.size_x - 1 - space.x] = world.mark + space.x as u64;
    }
    each(|device| {
        let mut position = device.zeros(3)?;
        let mut escaped = [0];
        let mut last = vec![0; 3];
        let world = WorldArgs {
            flag: 2,
            body: BodyArgs {
                position: &mut position,
                velocity: &[Vec2::X, Vec2::Y * 2.0, Vec2::X * 3.0],
            },
            escaped: &mut escaped,
            limits: LimitsArgs {
                radius: 3.0,
                is_on: true,
            },
            last: &mut last,
            mark: 1 << 40,
        };
        step::run(device, 3, world)?;
        assert_eq!(
            position.to_vec()?,
            [Vec2::X * 2.0, Vec2::Y * 4.0, Vec2::X * 6.0]
        );
        assert_eq!(
            (escaped, last),
            ([2], vec![(1 << 40) + 2, (1 << 40) + 1, 1 << 40])
        );
        Ok(())
    });
}

#[test]
fn a_record_may_be_generic_or_a_tuple_and_hold_tile_memory() {
    #[portable]
    #[derive(ambidex::Parameter)]
    struct Scaled<'a, T, const N: usize>(#[tile] &'a mut [T; N], &'a [T], T);

    #[kernel]
    fn reverse<T: Number + Element>(space: &Space, from: Scaled<'_, T, 4>, to: &mut T) {
        let Scaled(shared, values, scale) = from;
        shared[space.cell_x] = values[space.x] * scale;
        space.sync();
        *to = shared[3 - space.cell_x];
    }
    each(|device| {
        let mut to = [0; 8];
        let from = ScaledArgs(&[1, 2, 3, 4, 5, 6, 7, 8], 10);
        reverse::run::<i32>(device, Grid::new(8).tile(4), from, &mut to)?;
        assert_eq!(to, [40, 30, 20, 10, 80, 70, 60, 50]);
        Ok(())
    });
}

#[test]
fn an_array_of_slices_is_indexed_at_run_time() {
    #[kernel]
    fn pick(space: &Space, planes: [&[u8]; 3], out: &mut u8) {
        *out = planes[space.x % 3][space.x / 3];
    }
    each(|device| {
        let green = device.upload(&[3, 4])?;
        let mut out = [0; 6];
        pick::run(device, 6, [&[1, 2], &green, &vec![5, 6]], &mut out)?;
        assert_eq!(out, [1, 3, 5, 2, 4, 6]);
        let error = fault(
            device,
            pick::run(device, 6, [&green, &green, &[5]], &mut out),
        );
        assert_mentions(&error, &["the len is 1 but the index is 1"]);
        Ok(())
    });
}

#[test]
fn an_option_may_change_from_launch_to_launch() {
    #[kernel]
    fn weigh(
        space: &Space,
        weights: Option<&[f32]>,
        bias: f32,
        x: &mut f32,
        old: Option<&mut f32>,
    ) {
        if let Some(old) = old {
            *old = *x;
        }
        *x = *x * weights.map_or(1.0, |weights| weights[space.x]) + bias;
    }
    each(|device| {
        let weights = device.upload(&[2.0, 3.0])?;
        let mut x = device.upload(&[1.0, 1.0])?;
        let mut old = device.zeros(2)?;
        device.flow(|flow| {
            weigh::run(flow, 2, Some(&weights), 0.0, &mut x, None)?;
            weigh::run(flow, 2, None, 1.0, &mut x, Some(&mut old))?;
            weigh::run(flow, 2, None, 1.0, &mut x, None)
        })?;
        assert_eq!(
            (x.to_vec()?, old.to_vec()?),
            (vec![4.0, 5.0], vec![2.0, 3.0])
        );
        Ok(())
    });
}

#[test]
fn twenty_buffers_work_or_are_refused_for_their_number() {
    #[portable]
    #[derive(ambidex::Parameter)]
    struct Species<'a> {
        densities: [&'a u32; 20],
    }

    #[kernel]
    fn total(_: &Space, species: Species<'_>, sum: &mut u32) {
        *sum = species.densities.into_iter().sum();
    }
    each(|device| {
        let buffers = (0..20)
            .map(|n: u32| device.upload(&[n, 2 * n]))
            .collect::<ambidex::Result<Vec<_>>>()?;
        let densities = std::array::from_fn(|n| &buffers[n] as _);
        let mut sum = [0; 2];
        match total::run(device, 2, SpeciesArgs { densities }, &mut sum) {
            Ok(()) => assert_eq!(sum, [190, 380]),
            Err(error) => {
                assert!(crate::common::is_gpu(device) && error.kind() == ErrorKind::Unsupported);
                assert_mentions(&error, &["total", "buffers", "limit"]);
            }
        }
        Ok(())
    });
}

#[test]
fn a_parameter_means_its_type_however_it_is_spelt() {
    #[portable]
    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    struct AtomicSite {
        mass: u32,
    }

    type Counter = AtomicU32;
    type Sites<'a> = &'a [AtomicSite];

    #[kernel]
    fn weigh(_: &Space, own: &AtomicSite, all: &[AtomicSite], again: Sites, total: &[Counter]) {
        total[0].fetch_add(own.mass + all[0].mass + again[1].mass, Relaxed);
    }
    each(|device| {
        let sites = [1, 10].map(|mass| AtomicSite { mass });
        let mut total = [0];
        weigh::run(device, 2, &sites, &sites[..], &sites, &mut total[..])?;
        assert_eq!(total, [33]);
        Ok(())
    });
}
