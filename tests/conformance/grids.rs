//! Grids, their parts, and what `Space` tells a point.

use crate::{ODD_SIZES, common::*, counting, plain};
use ambidex::{ErrorKind, prelude::*};

#[kernel]
fn describe(s: &Space, out: &mut [usize; 20]) {
    let flags = [s.in_bounds() as usize, s.is_tile_leader() as usize];
    #[rustfmt::skip]
    let all = [
        s.x, s.y, s.z, s.size_x, s.size_y, s.size_z, s.tile_x, s.tile_y, s.tile_z, s.cell_x,
        s.cell_y, s.cell_z,
        s.tile_size_x, s.tile_size_y, s.tile_size_z, s.index(), s.cell_index(), s.tile_index(),
        flags[0], flags[1],
    ];
    *out = all;
}

#[kernel]
fn number(space: &Space, out: &mut u32) {
    *out += space.index() as u32;
}

fn grid(size: &[usize]) -> Grid {
    match *size {
        [n] => Grid::new(n),
        [w, h] => Grid::new([w, h]),
        [w, h, d] => Grid::new([w, h, d]),
        _ => unreachable!(),
    }
}

fn padded(size: &[usize]) -> [usize; 3] {
    std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1))
}

#[test]
fn a_plain_point_knows_its_place() {
    let mut all = [0; 20];
    describe(&Space::cpu_xyz(9, 5, 2, 10, 7, 3).tile([4, 3, 2]), &mut all);
    assert_eq!(
        all,
        [
            9, 5, 2, 10, 7, 3, 2, 1, 1, 1, 2, 0, 4, 3, 2, 199, 9, 14, 1, 0
        ]
    );
    describe(&Space::cpu_x(6, 5), &mut all);
    assert_eq!(
        all,
        [6, 0, 0, 5, 1, 1, 6, 0, 0, 0, 0, 0, 1, 1, 1, 6, 0, 6, 0, 1]
    );
    assert_eq!(Space::cpu_xy(0, 3, 2, 4).uv(), (0.25, 0.875));
}

#[test]
fn space_matches_the_plain_function() {
    let cases: [(&[usize], Option<[usize; 3]>); 8] = [
        (&[37], None),
        (&[37], Some([10, 1, 1])),
        (&[19, 5], None),
        (&[1, 40], None),
        (&[19, 5], Some([8, 2, 1])),
        (&[5, 4, 3], None),
        (&[5, 4, 3], Some([2, 3, 2])),
        (&[6], Some([4096, 4096, 1])),
    ];
    each(|device| {
        for (size, tile) in cases {
            let want = plain(padded(size), |space, out| {
                describe(&space.tile(tile.unwrap_or([1; 3])), out)
            });
            let mut got = device.zeros(want.len())?;
            describe::run(
                device,
                tile.map_or(grid(size), |tile| grid(size).tile(tile)),
                &mut got,
            )?;
            assert_same(&got.to_vec()?, &want);
        }
        Ok(())
    });
}

#[test]
fn uv_is_the_centre_of_the_point() {
    #[kernel]
    fn centre(space: &Space, out: &mut [f32; 2]) {
        let (u, v) = space.uv();
        *out = [u, v];
    }
    each(|device| {
        let mut got = [[0.0; 2]; 21];
        centre::run(device, [7, 3], &mut got)?;
        assert_close(
            got.as_flattened(),
            plain([7, 3, 1], centre).as_flattened(),
            1e-6,
        );
        Ok(())
    });
}

#[test]
fn each_point_runs_once() {
    let shapes: [&[usize]; 9] = [
        &[1, 1],
        &[3, 211],
        &[211, 3],
        &[64, 4],
        &[0, 5],
        &[5, 0],
        &[1, 1, 77],
        &[17, 3, 5],
        &[4, 0, 2],
    ];
    each(|device| {
        for size in ODD_SIZES.iter().map(std::slice::from_ref).chain(shapes) {
            let n = size.iter().product();
            let mut out = device.zeros(n)?;
            number::run(device, grid(size), &mut out)?;
            assert_same(&out.to_vec()?, &counting(n));
        }
        Ok(())
    });
}

#[test]
fn more_points_than_a_float_or_one_dispatch_counts() {
    const N: usize = 16_777_217;
    let want = counting(N);
    each_compiled(|device| {
        let mut out = device.zeros(N)?;
        number::run(device, N, &mut out)?;
        assert_same(&out.to_vec()?, &want);
        Ok(())
    });
}

#[test]
fn any_axis_may_pass_the_workgroup_count_limit() {
    #[kernel]
    fn place(space: &Space, out: &mut u32) {
        *out += (space.x + space.y + space.z) as u32;
    }
    each_compiled(|device| {
        for size in [[1, 300_001, 1], [1, 1, 300_001]] {
            let mut out = device.zeros(300_001)?;
            place::run(device, size, &mut out)?;
            assert_same(&out.to_vec()?, &counting(300_001));
        }
        Ok(())
    });
}

#[test]
fn a_part_sees_the_whole_grid() {
    let cases: [(&[usize], _); 5] = [
        (&[100], 33..98),
        (&[100], 50..50),
        (&[7, 9], 2..5),
        (&[7, 9], 8..9),
        (&[3, 4, 5], 1..4),
    ];
    each(|device| {
        for (size, part) in cases.clone() {
            let layer: usize = size[..size.len() - 1].iter().product();
            let all = plain(padded(size), |space, out| {
                describe(&space.tile([4, 2]), out)
            });
            let mut got = device.zeros(part.len() * layer)?;
            describe::run(device, grid(size).tile([4, 2]).part(part.clone()), &mut got)?;
            assert_same(&got.to_vec()?, &all[part.start * layer..part.end * layer]);
        }
        Ok(())
    });
}

fn emulates_64_bits(device: &Device) -> bool {
    #[cfg(feature = "gpu")]
    if let Some((gpu, _)) = device.wgpu() {
        return !gpu
            .features()
            .contains(ambidex::wgpu::Features::SHADER_INT64);
    }
    is_gpu(device)
}

#[test]
fn a_part_of_a_huge_grid_has_exact_coordinates() {
    #[kernel]
    fn index(space: &Space, out: &mut [usize; 2]) {
        *out = [space.index(), space.size_y];
    }
    each(|device| {
        let mut got = [[0; 2]; 6];
        match index::run(
            device,
            Grid::new([3, 1 << 40]).part(1 << 33..(1 << 33) + 2),
            &mut got,
        ) {
            Ok(()) => assert_eq!(got, std::array::from_fn(|i| [(3 << 33) + i, 1 << 40])),
            Err(error) => assert!(
                emulates_64_bits(device) && error.kind() == ErrorKind::Unsupported,
                "{error}"
            ),
        }
        Ok(())
    });
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn bad_grids_are_refused() {
    let cases = [
        (Grid::new([usize::MAX, 2]), &["overflow"][..]),
        (Grid::new([1 << 22, 1 << 22, 1 << 22]), &["overflow"]),
        (Grid::new(usize::MAX), &["overflow"]),
        (Grid::new(12), &["`out`", "11", "12"]),
        (Grid::new([5, 2]), &["`out`", "11", "10"]),
        (Grid::new(0), &["`out`", "11", "0"]),
        (Grid::new(11).part(2..7), &["`out`", "11", "5"]),
        (Grid::new(11).part(1..12), &["part", "1..12"]),
        (Grid::new(11).part(7..2), &["part", "7..2"]),
        (Grid::new(11).tile(0), &["tile", "zero"]),
        (Grid::new(11).tile([usize::MAX, 3]), &["tile", "overflow"]),
    ];
    each(|device| {
        let mut out = device.upload(&[5u32; 11])?;
        for (grid, texts) in &cases {
            let error = number::run(device, grid, &mut out).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert_mentions(&error, texts);
            assert_mentions(&error, &["number"]);
        }
        assert_eq!(out.to_vec()?, [5; 11]);
        Ok(())
    });
}

#[test]
fn an_empty_grid_does_nothing() {
    #[kernel]
    fn never(_: &Space, out: &mut [u32]) {
        out[0] = 1;
    }
    each(|device| {
        let mut out = device.zeros::<u32>(1)?;
        never::run(device, 0, &mut out)?;
        never::run(device, [usize::MAX, usize::MAX, 0], &mut out)?;
        never::run(device, Grid::new(9).part(4..4), &mut out)?;
        assert_eq!(out.to_vec()?, [0]);
        Ok(())
    });
}

/// In a narrow grid, `x / 64` is the same in all the lanes of a vector.
#[kernel]
fn scale_block(space: &Space, out: &mut [usize; 2], scale: f32, shift: f32) {
    let block = (space.x / 64) as f32;
    *out = [
        (block * scale) as usize,
        (block + shift) as usize * space.size_x + space.y,
    ];
}

#[test]
fn casts_of_a_block_number_are_right_at_every_width() {
    each(|device| {
        for width in 1..=70 {
            for shift in [2.5, 3e9] {
                let mut out = vec![[0; 2]; width * 4];
                scale_block::run(device, [width, 4], &mut out, 1.5, shift)?;
                assert_same(
                    &out,
                    &plain([width, 4, 1], |space, out| {
                        scale_block(space, out, 1.5, shift)
                    }),
                );
            }
        }
        Ok(())
    });
}
