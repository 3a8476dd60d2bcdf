//! What compiled code and the Rust that calls it agree on.

use ambidex_core::ir::Site;

/// Runs the items `start..end`: values of `Index`, or tile numbers in a cooperative kernel.
/// It gives 0, or at the first fault one more than the number of its [`FaultExit`].
#[cfg(target_arch = "x86_64")]
pub type Entry = unsafe extern "sysv64" fn(
    scratch: *mut u8,
    params: *const u64,
    start: usize,
    end: usize,
) -> u32;
#[cfg(not(target_arch = "x86_64"))]
pub type Entry =
    unsafe extern "C" fn(scratch: *mut u8, params: *const u64, start: usize, end: usize) -> u32;

/// The words of a launch's parameters, which all its threads share.
pub mod param {
    /// Three words.
    pub const SIZE: usize = 0;
    /// The `Index` of the first point that runs.
    pub const FIRST: usize = 3;
    /// Two words: the number of tiles along x and along y.
    pub const TILES: usize = 4;
    /// The address of the value arguments.
    pub const ARGS: usize = 6;
    /// The address of the print log: a count of prints, and then a record for each that fits.
    pub const LOG: usize = 7;
    /// A gang is aligned when `(index + PHASE) & ALIGNMENT` is zero.
    pub const PHASE: usize = 8;
    pub const ALIGNMENT: usize = 9;
    pub const BUFFERS: usize = 10;

    /// Two words: a buffer's address, and its length in elements.
    pub fn buffer(number: u32) -> usize {
        BUFFERS + 2 * number as usize
    }
}

/// Offsets in a thread's scratch memory, which holds all that a kernel keeps outside registers.
pub mod scratch {
    /// The item and the cell of a faulting gang's first lane, and the bits of the lanes that fault.
    pub const ITEM: usize = 0;
    pub const CELL: usize = 8;
    pub const LANES: usize = 16;
    /// The barrier that the tile has reached.
    pub const BARRIER: usize = 24;
    /// Two words that the caller sets if the plan has strips: the columns that the call runs from
    /// and to.
    pub const STRIP: usize = 32;
    /// Room for one vector each: a fault's values, and operands that are taken lane by lane.
    pub const SLOTS: usize = 64;
    pub const SLOT_BYTES: usize = 8 * crate::vir::MAX_LANES as usize;
    pub const ALIGN: usize = 64;
    pub const MAX_BYTES: usize = 1 << 30;
}

/// The words of a print record before its values: the site, the item and the cell.
pub const PRINT_HEADER: usize = 3;

/// A place where the code returns with a fault.
#[derive(Clone, Debug)]
pub struct FaultExit {
    pub site: Site,
    pub values: Vec<SlotShape>,
}

/// How a value lies in its slot.
#[derive(Clone, Copy, Debug)]
pub struct SlotShape {
    pub bytes: usize,
    pub per_lane: bool,
}
