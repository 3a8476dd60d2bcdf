//! `Device::check()` reports races, and they harm nothing elsewhere.

use crate::{common::*, marked};
use ambidex::{ErrorKind, prelude::*};

#[track_caller]
fn assert_race(launched: ambidex::Result<()>, texts: &[&str]) {
    let error = launched.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Race, "{error}");
    assert_mentions(&error, texts);
}

#[test]
fn two_writes_to_one_element() {
    #[kernel]
    fn collide(space: &Space, out: &mut [u32]) {
        if space.x == 123 {
            out[77] = 1; // first write
        }
        if space.x == 4567 {
            out[77] = 2; // second write
        }
    }
    let check = Device::check();
    let mut out = check.zeros(100).unwrap();
    let lines = [
        marked!("races.rs", "first write"),
        marked!("races.rs", "second write"),
    ];
    assert_race(
        collide::run(&check, 5000, &mut out),
        &["`collide`", lines[0], lines[1], "123", "4567", "out", "77"],
    );
    assert_eq!(out.to_vec().unwrap_err().kind(), ErrorKind::Race);
}

#[test]
fn a_read_of_what_another_point_writes() {
    #[kernel]
    fn shift(space: &Space, x: &mut [u32], from: usize) {
        let neighbour = x[(space.x + from) % x.len()]; // read
        x[space.x] = neighbour + 1; // write
    }
    let lines = [marked!("races.rs", "read"), marked!("races.rs", "write")];
    for from in [1, 9] {
        assert_race(
            shift::run(&Device::check(), 10, &mut [0; 10], from),
            &["`shift`", lines[0], lines[1]],
        );
    }
    shift::run(&Device::check(), 10, &mut [0; 10], 0).unwrap();
}

#[test]
fn a_missing_barrier() {
    #[kernel]
    fn swap(space: &Space, out: &mut u32, barriers: u32, #[tile] shared: &mut [u32; 8]) {
        for turn in 0..2 {
            shared[space.cell_x] = turn; // tile write
            if barriers > 0 {
                space.sync();
            }
            *out += shared[7 - space.cell_x]; // tile read
            if barriers > 1 {
                space.sync();
            }
        }
    }
    let run = |barriers| {
        swap::run(
            &Device::check(),
            Grid::new(16).tile(8),
            &mut [0; 16],
            barriers,
        )
    };
    for barriers in [0, 1] {
        assert_race(
            run(barriers),
            &[
                "shared",
                marked!("races.rs", "tile write"),
                marked!("races.rs", "tile read"),
            ],
        );
    }
    run(2).unwrap();
}

#[test]
fn a_barrier_does_not_order_two_tiles() {
    #[kernel]
    fn across(space: &Space, scratch: &mut [u32], out: &mut u32, flip: usize) {
        scratch[space.x] = 1;
        space.sync();
        *out = scratch[space.x ^ flip];
    }
    let run = |flip| {
        across::run(
            &Device::check(),
            Grid::new(8).tile(4),
            &mut [0; 8],
            &mut [0; 8],
            flip,
        )
    };
    run(3).unwrap();
    assert_race(run(4), &["scratch"]);
}

#[test]
fn neighbouring_bytes_and_fields_do_not_race() {
    #[kernel]
    fn apart(space: &Space, bytes: &mut [u8], pairs: &mut [[u16; 2]]) {
        bytes[space.x] = bytes[64] + space.x as u8;
        pairs[space.x / 2][space.x % 2] = space.x as u16;
    }
    each(|device| {
        let mut bytes = [1; 65];
        let mut pairs = [[0; 2]; 32];
        apart::run(device, 64, &mut bytes, &mut pairs)?;
        assert_same(&bytes[..64], &(1..=64).collect::<Vec<_>>());
        assert_same(pairs.as_flattened(), &(0..64).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn a_raced_index_is_still_checked() {
    #[kernel]
    fn chase(space: &Space, cell: &mut [usize], table: &[u32], out: &mut u32) {
        for turn in 0..50 {
            cell[0] = if (space.x + turn) % 2 == 1 {
                1
            } else {
                usize::MAX / 16
            };
            let at = cell[0];
            if at < table.len() {
                *out |= table[at];
            }
        }
    }
    each_compiled(|device| {
        let mut got = vec![0; 20_000];
        chase::run(device, 20_000, &mut [0], &[2, 2], &mut got)?;
        assert!(got.iter().all(|&got| got == 0 || got == 2));
        Ok(())
    });
}
