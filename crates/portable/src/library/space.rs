//! The methods of `Space`.

use super::half::format::{from_single, to_single};
use super::intrinsics::{is_number, tile_exclusive_sum, tile_max, tile_min, tile_sum};
use crate::{Components, Space};
use ambidex_macros::library;

/// Back ends combine one primitive at a time, so halves are combined as `f32`s.
#[library]
fn collective<T: Components>(
    value: T,
    primitives: impl Fn(T::Component) -> T::Component,
    halves: impl Fn(f32) -> f32,
) -> T {
    T::from_components(|index| {
        let component = T::component(value, index);
        if is_number(component) {
            primitives(component)
        } else {
            from_single(halves(to_single(component)))
        }
    })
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
    fn tile_sum<T: Components>(&self, value: T) -> T {
        collective(
            value,
            |value| tile_sum(self, value),
            |value| tile_sum(self, value),
        )
    }
    fn tile_min<T: Components>(&self, value: T) -> T {
        collective(
            value,
            |value| tile_min(self, value),
            |value| tile_min(self, value),
        )
    }
    fn tile_max<T: Components>(&self, value: T) -> T {
        collective(
            value,
            |value| tile_max(self, value),
            |value| tile_max(self, value),
        )
    }
    fn tile_exclusive_sum<T: Components>(&self, value: T) -> T {
        collective(
            value,
            |value| tile_exclusive_sum(self, value),
            |value| tile_exclusive_sum(self, value),
        )
    }
}
