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

/// The words of a launch's parameters. Only those of tallies differ between its calls.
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
    /// The address of the [`partial`](super::partial) of each sum, for the block that the call is in.
    pub const PARTIALS: usize = 10;
    /// The address of a word that holds the address of the pool's next [`page`](super::page), and
    /// the address past its last.
    pub const NEXT_PAGE: usize = 11;
    pub const PAGES_END: usize = 12;
    pub const BUFFERS: usize = 13;

    /// Two words: a buffer's address, and its length in elements.
    pub const fn buffer(number: u32) -> usize {
        BUFFERS + 3 * number as usize
    }

    /// If the buffer is a tally that is not copied, the address of the thread's table of its pages.
    pub const fn page_table(number: u32) -> usize {
        buffer(number) + 2
    }
}

/// The words in which a block of a launch leaves one sum.
pub mod partial {
    pub const VALUE: usize = 0;
    /// The byte of the buffer that it is for, or `NOWHERE` if no point has added to it.
    pub const PLACE: usize = 1;
    pub const WORDS: usize = 2;
    pub const NOWHERE: u64 = u64::MAX;
}

/// A thread's copy of a part of a tally.
pub mod page {
    pub const BYTES: usize = 16 << 10;
    /// A batch that starts in a page may run on into this margin, which stands for the start of the
    /// next. It is a whole number of the widest vectors.
    pub const MARGIN: usize = 2 * ambidex_core::analysis::MAX_BATCH_BYTES as usize;
    pub const STRIDE: usize = BYTES + MARGIN;
    pub const ALIGN: usize = 64;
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
