//! What a kernel knows of its own place: its point, its tile and its grid.

use crate::{Components, Grid};

/// Where a point is in its grid. Every kernel takes one as its first parameter.
///
/// On each axis, `x == tile_x * tile_size_x + cell_x`. A grid without [`Grid::tile`] has tiles of
/// one cell.
///
/// ```
/// use ambidex::Space;
///
/// let space = Space::cpu_xy(5, 2, 8, 4).tile([4, 4]);
/// assert_eq!((space.index(), space.tile_index(), space.cell_index()), (21, 1, 9));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Space {
    /// The point's place on the fastest axis.
    pub x: usize,
    /// The point's place on the second axis.
    pub y: usize,
    /// The point's place on the third axis.
    pub z: usize,
    /// The width of the grid.
    pub size_x: usize,
    /// The height of the grid.
    pub size_y: usize,
    /// The depth of the grid.
    pub size_z: usize,
    /// Which tile holds the point, along x.
    pub tile_x: usize,
    /// Which tile holds the point, along y.
    pub tile_y: usize,
    /// Which tile holds the point, along z.
    pub tile_z: usize,
    /// Where the point is in its tile, along x.
    pub cell_x: usize,
    /// Where the point is in its tile, along y.
    pub cell_y: usize,
    /// Where the point is in its tile, along z.
    pub cell_z: usize,
    /// The width of a tile.
    pub tile_size_x: usize,
    /// The height of a tile.
    pub tile_size_y: usize,
    /// The depth of a tile.
    pub tile_size_z: usize,
}

impl Space {
    /// One point of a 1D grid, for calling a kernel as a plain function.
    #[inline]
    pub const fn cpu_x(x: usize, size_x: usize) -> Self {
        Self::cpu_xyz(x, 0, 0, size_x, 1, 1)
    }

    /// One point of a 2D grid, for calling a kernel as a plain function.
    #[inline]
    pub const fn cpu_xy(x: usize, y: usize, size_x: usize, size_y: usize) -> Self {
        Self::cpu_xyz(x, y, 0, size_x, size_y, 1)
    }

    /// One point of a 3D grid, for calling a kernel as a plain function.
    #[inline]
    pub const fn cpu_xyz(
        x: usize,
        y: usize,
        z: usize,
        size_x: usize,
        size_y: usize,
        size_z: usize,
    ) -> Self {
        Self::new([x, y, z], [size_x, size_y, size_z], [1; 3])
    }

    /// The same point in a grid with tiles of `n`, `[w, h]` or `[w, h, d]` cells.
    ///
    /// # Panics
    /// If the tile has no cells.
    #[must_use]
    #[track_caller]
    pub fn tile(self, size: impl Into<Grid>) -> Self {
        let tile = match Grid::new(1).tile(size).domain() {
            Ok(domain) => domain.tile_size(),
            Err(error) => panic!("{error}"),
        };
        Self::new(
            [self.x, self.y, self.z],
            [self.size_x, self.size_y, self.size_z],
            tile,
        )
    }

    #[inline]
    const fn new(
        [x, y, z]: [usize; 3],
        [size_x, size_y, size_z]: [usize; 3],
        tile: [usize; 3],
    ) -> Self {
        let [tile_size_x, tile_size_y, tile_size_z] = tile;
        Self {
            x,
            y,
            z,
            size_x,
            size_y,
            size_z,
            tile_x: x / tile_size_x,
            tile_y: y / tile_size_y,
            tile_z: z / tile_size_z,
            cell_x: x % tile_size_x,
            cell_y: y % tile_size_y,
            cell_z: z % tile_size_z,
            tile_size_x,
            tile_size_y,
            tile_size_z,
        }
    }

    /// The point's number in the whole grid. x runs fastest.
    #[inline]
    pub const fn index(&self) -> usize {
        (self.z * self.size_y + self.y) * self.size_x + self.x
    }

    /// The point's number in its tile. x runs fastest.
    #[inline]
    pub const fn cell_index(&self) -> usize {
        (self.cell_z * self.tile_size_y + self.cell_y) * self.tile_size_x + self.cell_x
    }

    /// The tile's number in the whole grid. x runs fastest.
    #[inline]
    pub const fn tile_index(&self) -> usize {
        let tiles_x = self.size_x.div_ceil(self.tile_size_x);
        let tiles_y = self.size_y.div_ceil(self.tile_size_y);
        (self.tile_z * tiles_y + self.tile_y) * tiles_x + self.tile_x
    }

    /// False in the cells that pad the last tiles of a cooperative kernel.
    #[inline]
    pub const fn in_bounds(&self) -> bool {
        self.x < self.size_x && self.y < self.size_y && self.z < self.size_z
    }

    /// Whether this is the first cell of its tile.
    #[inline]
    pub const fn is_tile_leader(&self) -> bool {
        self.cell_index() == 0
    }

    /// The centre of the point, with each axis scaled to `0..1`.
    #[inline]
    pub const fn uv(&self) -> (f32, f32) {
        (
            (self.x as f32 + 0.5) / self.size_x as f32,
            (self.y as f32 + 0.5) / self.size_y as f32,
        )
    }

    /// Waits for the tile's other cells, and makes their writes visible. All cells must reach the
    /// same call.
    ///
    /// # Panics
    /// In a kernel called as a plain function, unless the tile has one cell. So do the collectives.
    #[track_caller]
    pub fn sync(&self) {
        let tile = [self.tile_size_x, self.tile_size_y, self.tile_size_z];
        assert!(
            tile == [1; 3],
            "one call cannot wait for the other cells of a {tile:?} tile: launch it with `run`"
        );
    }

    /// The sum of `value` over the tile. Integers wrap.
    ///
    /// Each collective takes a number, an array or a glam vector, and works on each component.
    #[track_caller]
    pub fn tile_sum<T: Components>(&self, value: T) -> T {
        self.sync();
        value
    }

    /// The least `value` in the tile, passing over NaN.
    #[track_caller]
    pub fn tile_min<T: Components>(&self, value: T) -> T {
        self.sync();
        value
    }

    /// The greatest `value` in the tile, passing over NaN.
    #[track_caller]
    pub fn tile_max<T: Components>(&self, value: T) -> T {
        self.sync();
        value
    }

    /// The sum of `value` over the cells with a lower [`cell_index`](Self::cell_index).
    #[track_caller]
    pub fn tile_exclusive_sum<T: Components>(&self, value: T) -> T {
        self.sync();
        let _ = value;
        T::zeroed()
    }
}
