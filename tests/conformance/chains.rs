//! Chains of stencils in a flow, in bands and in tiles, against the same launches one by one.

use crate::{common::*, random_floats, random_words};
use ambidex::{
    __private::{FORCED_CHAINS, ForcedChains},
    Array, ArrayRef, Border, DeviceKind, FlowReport, Fusion, Result,
    prelude::*,
};
use std::fmt::Debug;

/// Runs `body` with every chain that can run in this way made to.
pub fn forcing<R>(way: ForcedChains, body: impl FnOnce() -> R) -> R {
    FORCED_CHAINS.set(Some(way));
    let result = body();
    FORCED_CHAINS.set(None);
    result
}

/// Checks that `program` gives the same in a flow as outside one, in each way that the device has,
/// and that its passes then have these numbers of launches.
#[track_caller]
fn assert_chained<T: PartialEq + Debug, B>(
    lengths: &[usize],
    program: impl Fn(&Device) -> Result<B>,
    read: impl Fn(B) -> Result<T>,
) {
    let in_bands = |strips, band_points| ForcedChains::Bands {
        strips,
        band_points,
    };
    // Another thread's `sync` would cut a chain short.
    each_alone(|device| {
        let ways = match device.kind() {
            DeviceKind::Check => return Ok(()),
            DeviceKind::Cpu => vec![in_bands(1, 1), in_bands(3, 100)],
            _ => vec![ForcedChains::Tiles([16, 8, 4])],
        };
        let expected = read(program(device)?)?;
        for way in ways {
            let (buffers, report) = forcing(way, || device.explain(|flow| program(flow)))?;
            assert!(
                read(buffers)? == expected,
                "{way:?} gave another result:\n{report}"
            );
            assert_eq!(launches(&report), lengths, "{way:?}:\n{report}");
        }
        Ok(())
    });
}

fn launches(report: &FlowReport) -> Vec<usize> {
    report.passes.iter().map(|it| it.kernels.len()).collect()
}

const WIDTH: usize = 68;
const HEIGHT: usize = 45;
const SIZE: [usize; 2] = [WIDTH, HEIGHT];
const PIXELS: usize = WIDTH * HEIGHT;

#[kernel]
fn blur<const DY: isize, const DX: isize>(space: &Space, a: ArrayRef<'_, u32, 2>, out: &mut u32) {
    let [y, x] = [space.y as isize, space.x as isize];
    let before = a.at([y - DY, x - DX], Border::Mirror);
    let after = a.at([y + DY, x + DX], Border::Clamp);
    let far = a.at([y + 2 * DY, x + 2 * DX], Border::Constant(7));
    *out = before.wrapping_mul(3) ^ after.rotate_left(7) ^ far.wrapping_add(a[[space.y, space.x]]);
}

#[test]
fn a_separable_blur_with_any_border_is_one_pass() {
    let program = |device: &Device| {
        let image = Array::new(device.upload(&random_words(PIXELS, 1))?, [HEIGHT, WIDTH])?;
        let mut rows = Array::zeros(device, image.shape())?;
        let mut out = Array::zeros(device, image.shape())?;
        blur::run::<0, 2>(device, SIZE, &image, &mut rows)?;
        blur::run::<1, 0>(device, SIZE, &rows, &mut out)?;
        Ok(out)
    };
    assert_chained(&[2], program, |out| out.to_vec());
}

#[kernel]
fn heat(space: &Space, u: &[f32], next: &mut f32) {
    let i = space.index();
    let width = space.size_x;
    if space.x == 0 || space.y == 0 || space.x == width - 1 || space.y == space.size_y - 1 {
        *next = u[i];
    } else {
        *next = (u[i - 1] + u[i + 1] + u[i - width] + u[i + width]) * 0.25;
    }
}

#[test]
fn the_steps_of_a_time_loop_leave_both_buffers_right() {
    let program = |device: &Device| {
        let mut u = device.upload(&random_floats(PIXELS, 2))?;
        let mut next = device.zeros(PIXELS)?;
        for _ in 0..6 {
            heat::run(device, SIZE, &u, &mut next)?;
            std::mem::swap(&mut u, &mut next);
        }
        Ok([u, next])
    };
    let read = |[u, next]: [Buffer<f32>; 2]| Ok([u.to_vec()?, next.to_vec()?]);
    each_alone(|device| {
        let (way, lengths): (_, &[_]) = match device.kind() {
            DeviceKind::Check => return Ok(()),
            DeviceKind::Cpu => (
                ForcedChains::Bands {
                    strips: 4,
                    band_points: 1,
                },
                &[6],
            ),
            // Tiles cannot overwrite what their neighbours read.
            _ => (ForcedChains::Tiles([16, 8, 1]), &[5, 1]),
        };
        let (fields, report) = forcing(way, || device.explain(|flow| program(flow)))?;
        assert!(read(fields)? == read(program(device)?)?, "{report}");
        assert_eq!(launches(&report), lengths, "{report}");
        Ok(())
    });
}

#[kernel]
fn heat_inside(space: &Space, u: &[f32], next: &mut [f32], width: usize) {
    let i = (space.y + 1) * width + space.x + 1;
    next[i] = (u[i - 1] + u[i + 1] + u[i - width] + u[i + width]) * 0.25;
}

#[test]
fn steps_that_write_through_a_slice_run_in_bands() {
    let program = |device: &Device| {
        let mut u = device.upload(&random_floats(PIXELS, 2))?;
        let mut next = device.upload(&random_floats(PIXELS, 3))?;
        for _ in 0..5 {
            heat_inside::run(device, [WIDTH - 2, HEIGHT - 2], &u, &mut next, WIDTH)?;
            std::mem::swap(&mut u, &mut next);
        }
        Ok([u, next])
    };
    let read = |[u, next]: [Buffer<f32>; 2]| Ok([u.to_vec()?, next.to_vec()?]);
    each_alone(|device| {
        if device.kind() == DeviceKind::Cpu {
            let way = ForcedChains::Bands {
                strips: 3,
                band_points: 100,
            };
            let (fields, report) = forcing(way, || device.explain(|flow| program(flow)))?;
            assert!(read(fields)? == read(program(device)?)?, "{report}");
            assert_eq!(launches(&report), [5], "{report}");
        }
        Ok(())
    });
}

#[kernel]
fn halve(space: &Space, fine: &[u16], out: &mut u16) {
    let at = |dx: usize, dy: usize| fine[(2 * space.y + dy) * 2 * space.size_x + 2 * space.x + dx];
    *out = at(0, 0).wrapping_add(at(1, 0)) ^ at(0, 1).wrapping_sub(at(1, 1));
}

#[kernel]
fn double(space: &Space, coarse: &[u16], fine: &u16, out: &mut [u8; 3]) {
    let row = (space.y / 2 + 1).min(space.size_y / 2 - 1);
    let near = coarse[row * (space.size_x / 2) + space.x / 2];
    *out = [near as u8, (near >> 8) as u8, *fine as u8];
}

#[kernel]
fn swap_channels(_: &Space, colour: &[u8; 3], out: &mut [u8; 3], salt: u8) {
    *out = [colour[2] ^ salt, colour[0], colour[1]];
}

#[test]
fn levels_of_a_pyramid_and_narrow_elements_are_chained() {
    let [width, height] = [88, 60];
    let program = |device: &Device| {
        let words = random_words(width * height, 3);
        let fine = device.upload(&words.iter().map(|&it| it as u16).collect::<Vec<_>>())?;
        let mut coarse = device.zeros(fine.len() / 4)?;
        let mut colours = device.zeros(fine.len())?;
        let mut out = device.zeros(fine.len())?;
        halve::run(device, [width / 2, height / 2], &fine, &mut coarse)?;
        double::run(device, [width, height], &coarse, &fine, &mut colours)?;
        swap_channels::run(device, fine.len(), &colours, &mut out, 9)?;
        Ok((coarse, out))
    };
    assert_chained(&[3], program, |(coarse, out)| {
        Ok((coarse.to_vec()?, out.to_vec()?))
    });
}

#[kernel]
fn smooth_3d(space: &Space, u: ArrayRef<u32, 3>, out: &mut u32) {
    let [z, y, x] = [space.z as isize, space.y as isize, space.x as isize];
    let at = |dz, dy, dx| u.at([z + dz, y + dy, x + dx], Border::Clamp);
    *out = at(-1, 0, 1).wrapping_add(at(1, -1, 0)).rotate_left(3) ^ at(0, 1, -1);
}

#[test]
fn volumes_are_chained() {
    let shape = [19, 29, 51];
    let program = |device: &Device| {
        let words = random_words(shape.iter().product(), 4);
        let mut latest = Array::new(device.upload(&words)?, shape)?;
        for _ in 0..2 {
            let mut next = Array::zeros(device, shape)?;
            smooth_3d::run(device, next.grid(), &latest, &mut next)?;
            latest = next;
        }
        Ok(latest)
    };
    assert_chained(&[2], program, |out| out.to_vec());
}

#[kernel]
fn look_up(space: &Space, image: &[f32], table: &[f32], out: &mut f32) {
    let below = image[(space.y + 1).min(space.size_y - 1) * space.size_x + space.x];
    *out = table[below as usize];
}

#[test]
fn a_fault_in_a_chain_is_that_of_its_launch_and_spares_the_others() {
    each_compiled(|device| {
        let mut start = vec![0.0; PIXELS];
        start[30 * WIDTH] = 5.0;
        let start = device.upload(&start)?;
        let table = device.upload(&[1.0, 2.0])?;
        let mut expected = device.zeros(PIXELS)?;
        heat::run(device, SIZE, &start, &mut expected)?;
        let way = match device.kind() {
            DeviceKind::Cpu => ForcedChains::Bands {
                strips: 2,
                band_points: 1,
            },
            _ => ForcedChains::Tiles([16, 8, 1]),
        };
        let mut smooth = device.upload(&[9.0; PIXELS])?;
        let mut out = device.zeros(PIXELS)?;
        let program = |flow: &ambidex::Flow| {
            heat::run(flow, SIZE, &start, &mut smooth)?;
            look_up::run(flow, SIZE, &smooth, &table, &mut out)
        };
        let error = fault(device, forcing(way, || device.flow(program)));
        assert_mentions(
            &error,
            &["`look_up`", "(0, 29)", "the len is 2 but the index is 5"],
        );
        assert_eq!(smooth.to_vec()?, expected.to_vec()?);
        assert!(out.to_vec().is_err());
        Ok(())
    });
}

#[test]
fn a_report_says_what_was_fused_and_why_not() {
    each_alone(|device| {
        let colours = device.upload(&[[1u8, 2, 3]; PIXELS])?;
        let field = device.zeros(PIXELS)?;
        let mut next = device.zeros(3 * WIDTH)?;
        let mut out = device.zeros(PIXELS)?;
        let ((), report) = device.explain(|flow| {
            let mut swapped = flow.zeros(PIXELS)?;
            swap_channels::run(flow, PIXELS, &colours, &mut swapped, 0)?;
            swap_channels::run(flow, PIXELS, &swapped, &mut out, 0)?;
            heat::run(flow, [WIDTH, 3], &field, &mut next)
        })?;
        assert_eq!(out.to_vec()?, [[2, 3, 1]; PIXELS]);
        if device.kind() == DeviceKind::Check {
            assert_eq!(launches(&report), [1, 1, 1]);
            return Ok(());
        }
        let fusions: Vec<_> = report.passes.iter().map(|pass| pass.fusion).collect();
        assert_eq!(fusions, [Fusion::Points, Fusion::Alone]);
        let text = report.to_string();
        for expected in [
            "swap_channels × 2",
            "another grid",
            "heat",
            "the flow ended",
        ] {
            assert!(
                text.contains(expected),
                "{expected:?} is missing from:\n{text}"
            );
        }
        Ok(())
    });
}

#[test]
fn a_chain_with_too_few_layers_for_the_threads_is_not_run_in_bands() -> Result<()> {
    const SIDE: usize = 2048;
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    let device = Device::cpu();
    let field = device.upload(&vec![1.0; SIDE * SIDE])?;
    let mut out = device.zeros(SIDE * SIDE)?;
    // One plane is one layer, which one thread would run.
    let plane = [SIDE, SIDE, 1];
    let mut two_steps = |flow: &Device| {
        let mut between = flow.zeros(SIDE * SIDE)?;
        heat::run(flow, plane, &field, &mut between)?;
        heat::run(flow, plane, &between, &mut out)
    };
    let ((), report) = threads.install(|| device.explain(|flow| two_steps(flow)))?;
    assert_eq!(launches(&report), [1, 1]);
    Ok(())
}
