use crate::{Number, Space};
use ambidex_macros::library;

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
        ((self.x as f32 + 0.5) / self.size_x as f32, (self.y as f32 + 0.5) / self.size_y as f32)
    }
    fn sync(&self) {
        intrinsic!(sync)
    }
    fn tile_sum<T: Number>(&self, value: T) -> T {
        intrinsic!(tile_sum)
    }
    fn tile_min<T: Number>(&self, value: T) -> T {
        intrinsic!(tile_min)
    }
    fn tile_max<T: Number>(&self, value: T) -> T {
        intrinsic!(tile_max)
    }
    fn tile_exclusive_sum<T: Number>(&self, value: T) -> T {
        intrinsic!(tile_exclusive_sum)
    }
}
