//! Random profiles, with which tests reach every path on small inputs and on any machine.
//!
//! `below(n)` gives a random number in `0..n`. Each struct is spelt out in full, so that a new
//! entry cannot be forgotten here.

use super::{Caps, GatheredWindows, OutOfRange, Tuning};

struct Dice<'a>(&'a mut dyn FnMut(usize) -> usize);

impl Dice<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.0)(choices.len())]
    }

    fn coin(&mut self) -> bool {
        self.pick(&[false, true])
    }

    /// What there is, two times in three, and else what there would be without it.
    fn mostly<T: Copy>(&mut self, has: T, lacks: T) -> T {
        self.pick(&[has, has, lacks])
    }
}

impl Caps {
    /// Some of these capabilities. Code that does without the rest still runs here.
    pub(crate) fn drawn(self, below: &mut dyn FnMut(usize) -> usize) -> Self {
        let mut dice = Dice(below);
        let words_only = self.min_masked_bytes.map(|least| least.max(4));
        Self {
            lanes: self.lanes,
            registers: dice.mostly(self.registers, self.registers / 2),
            mask_registers: dice.mostly(self.mask_registers, false),
            min_masked_bytes: dice.pick(&[self.min_masked_bytes, words_only, None]),
            gathers: dice.mostly(self.gathers, false),
            scatters: dice.mostly(self.scatters, false),
            cache_hints: dice.mostly(self.cache_hints, false),
            narrowing_saturates: dice.mostly(self.narrowing_saturates, true),
            fma: dice.mostly(self.fma, false),
            float_choices: dice.mostly(self.float_choices, false),
            reciprocal_estimates: dice.mostly(self.reciprocal_estimates, false),
            all_comparisons: dice.mostly(self.all_comparisons, false),
            lane_shifts: dice.mostly(self.lane_shifts, false),
            rotations: dice.mostly(self.rotations, false),
            leading_zeros: dice.mostly(self.leading_zeros, false),
            part_arithmetic: dice.mostly(self.part_arithmetic, false),
            short_products: dice.mostly(self.short_products, false),
            high_products: dice.mostly(self.high_products, false),
            half_products: dice.mostly(self.half_products, false),
            wide_products: dice.mostly(self.wide_products, false),
            wide_min_max: dice.mostly(self.wide_min_max, false),
            wide_signed_shifts: dice.mostly(self.wide_signed_shifts, false),
            // Kernels are lowered with it or without it, before any code is made.
            halves: self.halves,
            all_conversions: dice.mostly(self.all_conversions, false),
            f64_to_i32: dice.mostly(self.f64_to_i32, false),
            unsigned_scalar_conversions: dice.mostly(self.unsigned_scalar_conversions, false),
            out_of_range: dice.mostly(self.out_of_range, OutOfRange::Unspecified),
        }
    }
}

impl Tuning {
    /// Each threshold is as usual, or so low or so high that small kernels and inputs pass it.
    pub(crate) fn drawn(below: &mut dyn FnMut(usize) -> usize) -> Self {
        use GatheredWindows::*;
        let mut dice = Dice(below);
        Self {
            short_row_gangs: dice.pick(&[None, Some(0), Some(4)]),
            min_flat_cost: dice.pick(&[0, 150, u32::MAX]),
            max_work_per_gather: dice.pick(&[None, None, Some(8), Some(1000)]),
            max_pump: dice.pick(&[1, 2, 3, 4, 4, 4]),
            max_pumped_sizes: dice.pick(&[[1500, 400, 120], [1500, 800, 600]]),
            max_unmasked_size: dice.pick(&[0, 300, 3000]),
            max_local_bytes: dice.pick(&[0, 24 << 10, 1 << 20]),
            max_divergent_size: dice.pick(&[0, 100, 1000]),
            max_divergent_lanes: dice.pick(&[8, 16, 32]),
            chain_pump: dice.pick(&[None, Some(6), Some(8)]),
            max_chain_size: dice.pick(&[40, 400]),
            vector_ports: dice.pick(&[3, 100]),
            max_unskipped_cost: dice.pick(&[0, 10, u32::MAX]),
            max_copied_arm_cost: dice.pick(&[0, 400]),
            max_edge_arm_cost: dice.pick(&[0, 150]),
            max_copied_loop_cost: dice.pick(&[0, 150, 600]),
            max_shuffled_stride: dice.pick(&[1, 3, 8, 16]),
            min_window_stride: dice.pick(&[2, 4, 5, 20]),
            gathered_windows: dice.pick(&[Never, ByLane, ByPairs]),
            gathers_strides: dice.coin(),
            quick_masked_stores: dice.coin(),
            max_pending_stride: dice.pick(&[1, 6, 256]),
            max_searched_len: dice.pick(&[0, 8, 20]),
            subtracts_to_wrap: dice.coin(),
            min_aligned_points: dice.pick(&[1, 1, 512]),
            streaming_bytes: dice.pick(&[0, 0, usize::MAX]),
            streams_bytes: dice.mostly(true, false),
            prefetch_bytes: dice.pick(&[0, 4096]),
            strip_rows: dice.pick(&[1, 2, 32]),
            strip_gangs: dice.pick(&[1, 2]),
            slanted_strip_gangs: dice.pick(&[None, Some(1), Some(16)]),
            slanted_prefetch_rows: dice.pick(&[None, Some(1), Some(16)]),
            min_slanted_prefetch_bytes: dice.mostly(0, 4 << 20),
        }
    }
}
