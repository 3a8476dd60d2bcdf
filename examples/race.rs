//! A kernel that lacks a barrier. It may well pass on a GPU, but the `check` device explains what
//! is wrong.

use ambidex::{ErrorKind, prelude::*};

#[kernel]
fn reverse_tiles(space: &Space, x: &mut u32, barrier: bool, #[tile] shared: &mut [u32; 4]) {
    shared[space.cell_x] = *x;
    if barrier {
        space.sync();
    }
    *x = shared[3 - space.cell_x];
}

fn main() -> ambidex::Result<()> {
    let device = Device::check();
    let grid = Grid::new(8).tile(4);

    let error =
        reverse_tiles::run(&device, &grid, &mut [0, 1, 2, 3, 4, 5, 6, 7], false).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Race);
    println!("Without the barrier: {error}");

    let mut x = [0, 1, 2, 3, 4, 5, 6, 7];
    reverse_tiles::run(&device, &grid, &mut x, true)?;
    println!("With the barrier: {x:?}");
    Ok(())
}
