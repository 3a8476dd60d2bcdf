//! Tile memory and barriers.

use crate::{common::*, counting, marked, points, random_floats, random_words};
use ambidex::{ErrorKind, prelude::*};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[kernel]
fn mirror(space: &Space, x: &[u32], out: &mut u32, #[tile] shared: &mut [u32; 256]) {
    let cells = space.tile_size_x * space.tile_size_y * space.tile_size_z;
    if space.in_bounds() {
        shared[space.cell_index()] = x[space.index()];
    }
    space.sync();
    if space.in_bounds() {
        *out = shared[cells - 1 - space.cell_index()];
    }
}

/// What `mirror` gives: the element of the opposite cell, or zero if that cell is padding.
fn mirrored(x: &[u32], size: [usize; 3], tile: [usize; 3]) -> Vec<u32> {
    let opposite =
        |at: usize, axis: usize| at / tile[axis] * tile[axis] + tile[axis] - 1 - at % tile[axis];
    let other = |s: Space| {
        Space::cpu_xyz(
            opposite(s.x, 0),
            opposite(s.y, 1),
            opposite(s.z, 2),
            size[0],
            size[1],
            size[2],
        )
    };
    points(size)
        .map(other)
        .map(|s| if s.in_bounds() { x[s.index()] } else { 0 })
        .collect()
}

#[test]
fn tiles_of_any_shape_share_memory() {
    let cases = [
        ([700, 1, 1], [256, 1, 1]),
        ([100, 1, 1], [37, 1, 1]),
        ([5, 1, 1], [1, 1, 1]),
        ([35, 18, 1], [16, 16, 1]),
        ([11, 7, 1], [3, 5, 1]),
        ([9, 6, 5], [4, 3, 2]),
        ([2, 2, 300], [1, 1, 256]),
    ];
    each(|device| {
        for (size, tile) in cases {
            let x = random_words(size.iter().product(), 1);
            let mut got = vec![0; x.len()];
            mirror::run(device, Grid::new(size).tile(tile), &x, &mut got)?;
            assert_same(&got, &mirrored(&x, size, tile));
        }
        Ok(())
    });
}

#[test]
fn a_part_holds_whole_tiles() {
    let x = random_words(7 * 10, 2);
    let want = mirrored(&x, [7, 10, 1], [4, 4, 1]);
    each(|device| {
        let grid = Grid::new([7, 10]).tile([4, 4]);
        for part in [0..4, 4..10, 8..10] {
            let mut got = vec![0; 7 * part.len()];
            mirror::run(device, grid.clone().part(part.clone()), &x, &mut got)?;
            assert_same(&got, &want[7 * part.start..7 * part.end]);
        }
        for part in [0..3, 2..8] {
            let error = mirror::run(
                device,
                grid.clone().part(part.clone()),
                &x,
                &mut vec![0; 7 * part.len()],
            );
            assert_mentions(&error.unwrap_err(), &["cuts a tile", &format!("{part:?}")]);
        }
        Ok(())
    });
}

#[test]
fn more_tiles_than_one_dispatch_axis_holds() {
    let x = counting(140_001);
    let want = mirrored(&x, [140_001, 1, 1], [2, 1, 1]);
    each_compiled(|device| {
        let mut got = vec![0; x.len()];
        mirror::run(device, Grid::new(x.len()).tile(2), &x, &mut got)?;
        assert_same(&got, &want);
        Ok(())
    });
}

#[test]
fn tile_memory_starts_as_zero_in_every_tile() {
    #[kernel]
    fn dirty(space: &Space, out: &mut u32, #[tile] shared: &mut [u32; 4096]) {
        for i in 0..16 {
            *out += shared[(space.cell_index() + 7) % 256 * 16 + i];
        }
        space.sync();
        for i in 0..16 {
            shared[space.cell_index() * 16 + i] = 1;
        }
        space.sync();
        *out += 100 * shared[4095 - space.cell_index()];
    }
    each(|device| {
        let mut got = vec![0; 256 * 9];
        dirty::run(device, Grid::new(got.len()).tile(256), &mut got)?;
        assert_same(&got, &[100; 256 * 9]);
        Ok(())
    });
}

#[test]
fn locals_keep_their_values_across_barriers_in_loops_and_callees() {
    #[portable]
    fn rotate(space: &Space, ring: &mut [u32; 64], value: u32) -> u32 {
        ring[space.cell_x] = value;
        space.sync();
        let next = ring[(space.cell_x + 1) % space.tile_size_x];
        space.sync();
        next
    }
    #[kernel]
    fn pass_round(space: &Space, x: &mut u32, turns: usize, #[tile] ring: &mut [u32; 64]) {
        let mut held = *x;
        let mut seen = [0; 8];
        for turn in 0..turns + space.tile_x {
            held = rotate(space, ring, held);
            seen[(turn + space.cell_x) % 8] += held;
        }
        *x = held + 1000 * seen[3];
    }
    let want: Vec<u32> = (0..63)
        .map(|x| {
            let held = |turn: usize| (x / 21 * 21 + (x + turn + 1) % 21) as u32;
            let turns = 10 + x / 21;
            held(turns - 1)
                + 1000
                    * (0..turns)
                        .filter(|turn| (turn + x % 21) % 8 == 3)
                        .map(held)
                        .sum::<u32>()
        })
        .collect();
    each(|device| {
        let mut got = counting(63);
        pass_round::run(device, Grid::new(63).tile(21), &mut got, 10)?;
        assert_same(&got, &want);
        Ok(())
    });
}

#[test]
fn a_barrier_orders_writes_to_buffers() {
    #[kernel]
    fn through_buffer(space: &Space, scratch: &mut [u32], out: &mut u32) {
        scratch[space.x] = space.x as u32;
        space.sync();
        *out = scratch[space.x ^ 127];
    }
    each(|device| {
        let mut got = vec![0; 384];
        through_buffer::run(
            device,
            Grid::new(384).tile(128),
            &mut device.zeros(384)?,
            &mut got,
        )?;
        assert_same(&got, &(0..384).map(|x| x ^ 127).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn tile_memory_holds_any_element() {
    #[kernel]
    fn narrow(
        space: &Space,
        out: &mut u64,
        #[tile] bytes: &mut [[u8; 3]; 33],
        #[tile] wide: &mut [u64; 33],
    ) {
        let me = space.cell_x;
        let other = 32 - space.cell_x;
        bytes[me] = [me as u8, 1, 2 * me as u8];
        wide[me] = (me as u64) << 40;
        space.sync();
        *out = wide[other] + (bytes[other][0] + bytes[other][1] + bytes[other][2]) as u64;
    }
    each(|device| {
        let mut got = [0; 33];
        narrow::run(device, Grid::new(33).tile(33), &mut got)?;
        assert_same(
            &got,
            &(0..33)
                .rev()
                .map(|other| (other << 40) + 3 * other + 1)
                .collect::<Vec<_>>(),
        );
        Ok(())
    });
}

#[test]
fn a_tree_reduction_and_a_tiled_product() {
    #[kernel]
    fn tree(space: &Space, x: &[u32], sums: &mut [u32], #[tile] partial: &mut [u32; 64]) {
        let cell = space.cell_x;
        partial[cell] = if space.in_bounds() { x[space.x] } else { 0 };
        let mut half = 32;
        while half > 0 {
            space.sync();
            if cell < half {
                partial[cell] += partial[cell + half];
            }
            half /= 2;
        }
        if space.is_tile_leader() {
            sums[space.tile_x] = partial[0];
        }
    }
    #[kernel]
    fn product(
        s: &Space,
        a: &[f32],
        b: &[f32],
        c: &mut f32,
        k: usize,
        #[tile] left: &mut [[f32; 16]; 16],
        #[tile] right: &mut [[f32; 16]; 16],
    ) {
        let mut sum = 0.0;
        for step in 0..k.div_ceil(16) {
            let column = step * 16 + s.cell_x;
            let row = step * 16 + s.cell_y;
            left[s.cell_y][s.cell_x] = if s.y < s.size_y && column < k {
                a[s.y * k + column]
            } else {
                0.0
            };
            right[s.cell_y][s.cell_x] = if s.x < s.size_x && row < k {
                b[row * s.size_x + s.x]
            } else {
                0.0
            };
            s.sync();
            for i in 0..16 {
                sum += left[s.cell_y][i] * right[i][s.cell_x];
            }
            s.sync();
        }
        if s.in_bounds() {
            *c = sum;
        }
    }
    let m = 9;
    let k = 19;
    let n = 21;
    let a = random_floats(m * k, 3);
    let b = random_floats(k * n, 4);
    let want: Vec<f32> = (0..m * n)
        .map(|at| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum())
        .collect();
    each(|device| {
        let mut sums = [0; 4];
        let mut c = vec![0.0; m * n];
        tree::run(device, Grid::new(200).tile(64), &counting(200), &mut sums)?;
        assert_same(
            &sums,
            &counting(200)
                .chunks(64)
                .map(|chunk| chunk.iter().sum())
                .collect::<Vec<_>>(),
        );
        product::run(device, Grid::new([n, m]).tile([16, 16]), &a, &b, &mut c, k)?;
        assert_close(&c, &want, 1e-5);
        Ok(())
    });
}

#[test]
fn padding_cells_run_but_have_no_element() {
    #[kernel]
    fn careless(space: &Space, out: &mut u32) {
        space.sync();
        *out = 1; // padding
    }
    each_alone(|device| {
        careless::run(device, Grid::new(8).tile(4), &mut [0; 8])?;
        let error = fault(
            device,
            careless::run(device, Grid::new(7).tile(4), &mut device.zeros(7)?),
        );
        assert_eq!(error.kind(), ErrorKind::Fault);
        assert_mentions(
            &error,
            &["`careless`", marked!("tiles.rs", "padding"), "point 7"],
        );
        let error = fault(
            device,
            careless::run(
                device,
                Grid::new([3, 2]).tile([4, 1]),
                &mut device.zeros(6)?,
            ),
        );
        assert_mentions(&error, &["point (3, "]);
        Ok(())
    });
}

#[test]
fn a_fault_in_one_cell_never_hangs_its_tile() {
    #[kernel]
    fn relay(space: &Space, table: &[u32], out: &mut u32, #[tile] shared: &mut [u32; 128]) {
        // The loop ends only when every cell has got past its load.
        loop {
            shared[space.cell_x] = table[space.x]; // relay
            space.sync();
            if space.tile_min(shared[127 - space.cell_x]) == 1 {
                break;
            }
        }
        *out = 1;
    }
    each_alone(|device| {
        let error = fault(
            device,
            relay::run(
                device,
                Grid::new(256).tile(128),
                &[1; 255],
                &mut device.zeros(256)?,
            ),
        );
        assert_mentions(
            &error,
            &["`relay`", marked!("tiles.rs", "relay"), "point 255"],
        );
        let mut out = [0; 256];
        relay::run(device, Grid::new(256).tile(128), &[1; 256], &mut out)?;
        assert_eq!(out, [1; 256]);
        Ok(())
    });
}

#[test]
fn a_barrier_that_not_all_cells_reach_is_refused() {
    #[kernel]
    fn branch(space: &Space, out: &mut [u32]) {
        if space.cell_x < 3 {
            space.sync(); // branch
        }
        out[space.x] = 1;
    }
    #[kernel]
    fn early(space: &Space, out: &mut [u32]) {
        if !space.in_bounds() {
            return;
        }
        out[space.x] = space.tile_sum(1); // early
    }
    #[kernel]
    fn uneven(space: &Space, out: &mut [u32]) {
        for _ in 0..out[space.x] {
            space.sync(); // uneven
        }
    }
    each(|device| {
        let grid = Grid::new(6).tile(4);
        let mut out = device.upload(&[2; 8])?;
        let errors = [
            (
                branch::run(device, &grid, &mut out),
                marked!("tiles.rs", "branch"),
            ),
            (
                early::run(device, &grid, &mut out),
                marked!("tiles.rs", "early"),
            ),
            (
                uneven::run(device, &grid, &mut out),
                marked!("tiles.rs", "uneven"),
            ),
        ];
        for (launched, line) in errors {
            let error = launched.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Compile);
            assert_mentions(&error, &[line]);
        }
        assert_eq!(out.to_vec()?, [2; 8]);
        Ok(())
    });
}

#[test]
fn what_all_cells_share_may_guard_a_barrier() {
    #[kernel]
    fn uniform(space: &Space, out: &mut u32, limit: usize) {
        if space.tile_x >= limit {
            return;
        }
        let mut count = space.cell_x as u32;
        while space.tile_max(count) < space.size_x as u32 {
            count += 4;
            space.sync();
        }
        if !space.in_bounds() {
            return;
        }
        *out = count;
    }
    each(|device| {
        let mut got = [0; 10];
        uniform::run(device, Grid::new(10).tile(4), &mut got, 2)?;
        assert_eq!(got, [8, 9, 10, 11, 8, 9, 10, 11, 0, 0]);
        Ok(())
    });
}

#[test]
fn bad_tiles_are_refused_before_anything_runs() {
    #[kernel]
    fn greedy(space: &Space, out: &mut u32, #[tile] shared: &mut [u32; 1 << 28]) {
        shared[space.cell_x] = 1;
        space.sync();
        *out = shared[*out as usize];
    }
    each(|device| {
        let x = counting(4);
        let mut out = device.upload(&[9; 4])?;
        assert_mentions(
            &mirror::run(device, 4, &x, &mut out).unwrap_err(),
            &["`mirror`", ".tile("],
        );
        assert_mentions(
            &mirror::run(device, Grid::new(4).tile([4, 0]), &x, &mut out).unwrap_err(),
            &["zero"],
        );
        let too_large = [
            mirror::run(device, Grid::new(4).tile(1 << 40), &x, &mut out),
            greedy::run(device, Grid::new(4).tile(4), &mut out),
        ];
        for error in too_large.map(Result::unwrap_err) {
            assert!(
                matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Compile),
                "{error:?}"
            );
            assert_mentions(&error, &["tile"]);
        }
        assert_eq!(out.to_vec()?, [9; 4]);
        Ok(())
    });
}

#[test]
fn called_directly_a_barrier_needs_a_tile_of_one() {
    let mut out = 0;
    mirror(&Space::cpu_x(1, 2), &[5, 6], &mut out, &mut [0; 256]);
    assert_eq!(out, 6);
    let alone = Space::cpu_x(1, 2);
    assert_eq!(
        [
            alone.tile_sum(3),
            alone.tile_min(3),
            alone.tile_max(3),
            alone.tile_exclusive_sum(3)
        ],
        [3, 3, 3, 0]
    );
    assert!(std::panic::catch_unwind(|| alone.tile(2).sync()).is_err());
    assert!(std::panic::catch_unwind(|| alone.tile(2).tile_sum(1.0f32)).is_err());
}

#[test]
fn a_kernel_need_not_ask_where_its_tile_is() {
    #[kernel]
    fn count(space: &Space, total: &[AtomicU32]) {
        total[0].fetch_add(space.tile_sum(1u32), Relaxed);
    }
    #[kernel]
    fn wait(space: &Space) {
        space.sync();
    }
    each(|device| {
        for grid in [
            Grid::new(96).tile(16),
            Grid::new([12, 8]).tile([4, 4]),
            Grid::new([4, 8, 3]).tile([4, 4, 1]),
        ] {
            let mut total = [0];
            count::run(device, &grid, &mut total)?;
            assert_eq!(total, [96 * 16]);
            wait::run(device, &grid)?;
        }
        Ok(())
    });
}
