//! Which of several right ways is quickest.

/// The thresholds and preferences of the vectoriser. Any setting gives the same results, so a
/// launch may be tried with several.
///
/// A *size* counts operations on registers. A *cost* is about the number of instructions that one
/// register of points takes. `DESIGN.md` explains the other words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    // Which points share a gang.
    /// A row that fits one register, or a fraction of one, gets code without a loop along it.
    /// A row that is narrower than this many of the widest gangs, and ends in a part of one, counts
    /// as short. With `None`, all rows are taken for long.
    pub short_row_gangs: Option<u32>,
    /// Gangs run on across short rows if the kernel costs more than this. A cheaper one loses more
    /// by working out each lane's coordinates than it gains from full vectors.
    pub min_flat_cost: u32,
    /// A kernel that does no more work than this for each gather runs one point at a time, as do
    /// walks of sparse rows and of linked lists. It is for processors whose gathers are no quicker
    /// than their lanes' loads.
    pub max_work_per_gather: Option<u32>,

    // How many registers of points a gang has.
    /// The most, from 1 to 4, for all but chains.
    pub max_pump: u32,
    /// The largest kernel that gains more than it costs to compile, when it is pumped two, three
    /// and four times.
    pub max_pumped_sizes: [u32; 3],
    /// Past this size, a kernel that is not pumped gains too little from an unmasked copy.
    pub max_unmasked_size: u32,
    /// The most bytes of local arrays that a gang should keep in the first-level cache.
    pub max_local_bytes: u64,
    /// Past this size, lanes that wait for others in a loop cost more than pumping hides.
    pub max_divergent_size: u32,
    /// The lanes that such a kernel gets at most.
    pub max_divergent_lanes: u32,
    /// The pumping of a small loop in which each operation waits for the one before, as in a hash
    /// or an iterated map. It takes that many copies to keep the core busy.
    pub chain_pump: Option<u32>,
    /// The largest kernel that is pumped so.
    pub max_chain_size: u32,
    /// How many vector operations a core starts in each cycle, at the least.
    pub vector_ports: u32,

    // Branches and loops.
    /// Work that costs no more than this runs whether or not a lane is on.
    pub max_unskipped_cost: u32,
    /// Arms that cost no more than this may be emitted twice, with and without masks.
    pub max_copied_arm_cost: u32,
    /// At an edge, arms that cost no more than this are quicker under a mask than in a retreat.
    pub max_edge_arm_cost: u32,
    /// A loop that costs no more than this gets a copy without masks, for while all lanes stay.
    pub max_copied_loop_cost: u32,

    // Loads and stores.
    /// Lanes up to this many scalars apart take whole vectors and shuffles.
    pub max_shuffled_stride: u32,
    /// Lanes at least this many scalars apart take windows, if neighbouring scalars are used too.
    pub min_window_stride: u32,
    /// How windows of words are loaded where an index is irregular.
    pub gathered_windows: GatheredWindows,
    /// Whether lanes that are evenly spaced, but far apart, are gathered. If not, each has a load
    /// at a constant distance, and no vector of addresses is made.
    pub gathers_strides: bool,
    /// Whether a masked store is as quick as a whole one. If not, a full mask is worth a test.
    pub quick_masked_stores: bool,
    /// Stores of words wait for their neighbours if the lanes are at most this many words apart.
    pub max_pending_stride: u32,
    /// The longest local array in which comparing a varying index with each element's number beats
    /// a gather or a scatter.
    pub max_searched_len: u32,
    /// A remainder by the grid's size or a buffer's length, of less than twice that, is a
    /// comparison and a subtraction. Periodic stencils and ring buffers then need no division.
    pub subtracts_to_wrap: bool,
    /// Lining gangs up with cache lines costs a masked gang, which pays in this many points.
    pub min_aligned_points: usize,

    // Caches.
    /// A launch that touches more bytes than this prefetches its inputs, and writes its outputs
    /// past the caches, which they would only flush.
    pub streaming_bytes: usize,
    /// Whether outputs of bytes do so too, where a gang's bytes fill a register. That pays if a
    /// register is a whole cache line.
    pub streams_bytes: bool,
    /// How far ahead such inputs are prefetched.
    pub prefetch_bytes: u32,
    /// Where a row of points goes down a column of a buffer, points run in strips of this many rows
    /// (cache blocking). That uses all of each cache line that a strip crosses.
    pub strip_rows: usize,
    /// How many gangs wide those strips are.
    pub strip_gangs: usize,
    /// The same where a row of points cuts across a buffer's rows at a slant, as in a rotation, a
    /// shear or a change of coordinates. With `None`, such kernels get no strips and no prefetches.
    pub slanted_strip_gangs: Option<usize>,
    /// How many rows ahead a slanted gather is prefetched. No processor foresees such addresses.
    pub slanted_prefetch_rows: Option<u64>,
    /// A smaller buffer is likely to be in cache, and gets no such prefetch.
    pub min_slanted_prefetch_bytes: u64,
}

/// How neighbouring words are loaded at an irregular index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GatheredWindows {
    /// With a gather for each word. Where gathers are quick, taking the indices out of their vector
    /// costs as much as a window saves.
    Never,
    /// With one load of 16 bytes for each lane.
    ByLane,
    /// With two gathers of 8 bytes.
    ByPairs,
}

impl Tuning {
    /// What suits a processor with 128-bit vectors and no gathers.
    pub const BASELINE: Self = Self {
        short_row_gangs: Some(4),
        min_flat_cost: 150,
        max_work_per_gather: Some(8),
        max_pump: 4,
        max_pumped_sizes: [1500, 400, 120],
        max_unmasked_size: 300,
        max_local_bytes: 24 << 10,
        max_divergent_size: 100,
        max_divergent_lanes: 16,
        chain_pump: Some(8),
        max_chain_size: 40,
        vector_ports: 3,
        max_unskipped_cost: 10,
        max_copied_arm_cost: 400,
        max_edge_arm_cost: 150,
        max_copied_loop_cost: 150,
        max_shuffled_stride: 8,
        min_window_stride: 4,
        gathered_windows: GatheredWindows::ByLane,
        gathers_strides: false,
        quick_masked_stores: false,
        max_pending_stride: 256,
        max_searched_len: 8,
        subtracts_to_wrap: true,
        min_aligned_points: 512,
        streaming_bytes: 64 << 20,
        streams_bytes: false,
        prefetch_bytes: 4096,
        strip_rows: 32,
        strip_gangs: 2,
        slanted_strip_gangs: None,
        slanted_prefetch_rows: None,
        min_slanted_prefetch_bytes: 4 << 20,
    };
}
