use super::intrinsics::{is_number, tile_exclusive_sum, tile_max, tile_min, tile_sum, transmute};
use crate::{Number, Space};
use ambidex_macros::library;
use half::f16;

/// Back ends combine primitives only, so `f16`s are combined as `f32`s.
#[library]
fn collective<T>(value: T, primitives: impl Fn(T) -> T, halves: impl Fn(f32) -> f32) -> T {
    if is_number(value) {
        primitives(value)
    } else {
        transmute(f16::from_f32(halves(transmute::<T, f16>(value).to_f32())))
    }
}

#[library(Space)]
impl Space {
    fn index(&self) -> usize {
        intrinsic!(index)
    }
    fn cell_index(&self) -> usize {
        intrinsic!(cell_index)
    }
    fn tile_index(&self) -> usize {
        intrinsic!(tile_index)
    }
    fn in_bounds(&self) -> bool {
        intrinsic!(in_bounds)
    }
    fn is_tile_leader(&self) -> bool {
        self.cell_index() == 0
    }
    fn uv(&self) -> (f32, f32) {
        (
            (self.x as f32 + 0.5) / self.size_x as f32,
            (self.y as f32 + 0.5) / self.size_y as f32,
        )
    }
    fn sync(&self) {
        intrinsic!(sync)
    }
    fn tile_sum<T: Number>(&self, value: T) -> T {
        collective(
            value,
            |value| tile_sum(self, value),
            |value| tile_sum(self, value),
        )
    }
    fn tile_min<T: Number>(&self, value: T) -> T {
        collective(
            value,
            |value| tile_min(self, value),
            |value| tile_min(self, value),
        )
    }
    fn tile_max<T: Number>(&self, value: T) -> T {
        collective(
            value,
            |value| tile_max(self, value),
            |value| tile_max(self, value),
        )
    }
    fn tile_exclusive_sum<T: Number>(&self, value: T) -> T {
        collective(
            value,
            |value| tile_exclusive_sum(self, value),
            |value| tile_exclusive_sum(self, value),
        )
    }
}
