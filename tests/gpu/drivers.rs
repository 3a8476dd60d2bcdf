//! Kernels that a driver has been seen to get wrong.

use crate::common::{assert_mentions, assert_same, each_alone, each_gpu, fault};
use ambidex::prelude::*;

#[test]
fn a_value_loaded_in_a_loop_survives_the_turns_of_other_points() {
    #[kernel]
    fn first_above(space: &Space, table: &[u32], found: &mut u32) {
        let mut at = 0;
        *found = loop {
            let value = table[at % 8];
            if value > space.x as u32 {
                break value;
            }
            at += 1;
        };
    }
    each_gpu(|device| {
        let mut found = [0; 8];
        first_above::run(device, 8, &[1, 2, 3, 4, 5, 6, 7, 8], &mut found)?;
        assert_same(&found, &[1, 2, 3, 4, 5, 6, 7, 8]);
        Ok(())
    });
}

#[test]
fn an_index_that_wraps_below_zero_faults() {
    #[kernel]
    fn before(space: &Space, table: &[u32], out: &mut u32) {
        *out = table[(space.x % 5).wrapping_sub(2)];
    }
    each_alone(|device| {
        assert_mentions(&fault(device, before::run(device, 1, &[7; 40], &mut [0])), &[&(usize::MAX - 1).to_string()]);
        Ok(())
    });
}

#[test]
fn a_tile_that_ends_within_a_subgroup_loops_as_long_as_its_cells_do() {
    #[kernel]
    fn climb(space: &Space, count: &mut u32) {
        while space.tile_max(*count) < 9 {
            *count += 2;
        }
    }
    each_gpu(|device| {
        let mut counts = [0, 1, 2];
        climb::run(device, Grid::new(3).tile(3), &mut counts)?;
        assert_same(&counts, &[8, 9, 10]);
        Ok(())
    });
}
