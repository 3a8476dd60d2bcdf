//! Ambidex kernels across MPI ranks. Each rank runs its [`part`] of one grid on its own [`device`].
//!
//! ```no_run
//! use ambidex::prelude::*;
//!
//! #[kernel]
//! fn square(space: &Space, out: &mut u64) {
//!     *out = (space.x * space.x) as u64;
//! }
//!
//! ambidex_mpi::run(|world| {
//!     let device = ambidex_mpi::device(world)?;
//!     let part = ambidex_mpi::part(world, 1000);
//!     let mut squares = vec![0; part.len()];
//!     square::run(&device, Grid::new(1000).part(part), &mut squares)?;
//!     let total = ambidex_mpi::all_reduce(world, squares.iter().sum(), u64::wrapping_add);
//!     assert_eq!(total, 332_833_500);
//!     Ok(())
//! });
//! ```

pub use mpi;

use ambidex::{Buffer, Device, DeviceKind, Element, Error, ErrorKind, Result, bytemuck};
use mpi::{topology::SimpleCommunicator, traits::*};
use std::{
    env,
    ops::Range,
    panic::{self, AssertUnwindSafe},
};

/// Starts MPI, runs `main` on this rank, and ends MPI.
///
/// If `main` gives an `Err` or panics on any rank, the whole job ends with that message and a
/// failing status. Otherwise the other ranks would wait for that one for ever.
///
/// # Panics
/// If MPI has been started before.
pub fn run<T>(main: impl FnOnce(&SimpleCommunicator) -> Result<T>) -> T {
    // Kernels run on other threads, but only this one calls MPI.
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI can start only once");
    let world = universe.world();
    match panic::catch_unwind(AssertUnwindSafe(|| main(&world))) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => eprintln!("rank {} failed: {error}", world.rank()),
        Err(_) => eprintln!("rank {} panicked", world.rank()),
    }
    world.abort(1)
}

/// This rank's device. All ranks must call it together.
///
/// It is the one that `AMBIDEX_DEVICE` names, if set. Otherwise the ranks of a machine take its
/// hardware GPUs in turn, or its CPU if it has none.
pub fn device(world: &impl Communicator) -> Result<Device> {
    let rank_on_machine = world.split_shared(world.rank()).rank() as usize;
    if env::var_os("AMBIDEX_DEVICE").is_some_and(|name| !name.is_empty()) {
        return Device::auto();
    }
    let gpus: Vec<_> = Device::all()
        .into_iter()
        .filter(|device| device.kind() == DeviceKind::Gpu)
        .collect();
    Ok(gpus
        .iter()
        .cycle()
        .nth(rank_on_machine)
        .cloned()
        .unwrap_or_else(Device::cpu))
}

/// This rank's range of an axis of `len` layers, for [`Grid::part`](ambidex::Grid::part).
///
/// The ranges follow each other in the order of the ranks, and their lengths differ by one at most.
pub fn part(world: &impl Communicator, len: usize) -> Range<usize> {
    tiled_part(world, len, 1)
}

/// Like [`part`], in whole tiles of `tile` layers, as a cooperative kernel needs.
///
/// # Panics
/// If `tile` is zero.
pub fn tiled_part(world: &impl Communicator, len: usize, tile: usize) -> Range<usize> {
    let rank = world.rank() as usize;
    let ranks = world.size() as usize;
    let tiles = len.div_ceil(tile);
    let start = |rank: usize| {
        (rank * (tiles / ranks) + rank.min(tiles % ranks))
            .saturating_mul(tile)
            .min(len)
    };
    start(rank)..start(rank + 1)
}

/// What lies before the first rank's part and after the last one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edges {
    /// Nothing: those two halos keep their values.
    Fixed,
    /// The other end of the grid.
    Periodic,
}

/// Fills a buffer's halos from the neighbouring ranks. All ranks must call it together, with the
/// same `halo`.
///
/// The buffer holds `halo` elements of the previous rank, then this rank's own, then `halo` of the
/// next rank. Each rank must own at least `halo` elements.
pub fn exchange_halos<T: Element>(
    world: &impl Communicator,
    buffer: &mut Buffer<T>,
    halo: usize,
    edges: Edges,
) -> Result<()> {
    let len = buffer.len();
    if len / 3 < halo {
        let message = format!(
            "a buffer of {len} elements cannot hold two halos of {halo} and as many of its own"
        );
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    if mpi::Count::try_from(halo * size_of::<T>()).is_err() {
        return Err(Error::new(
            ErrorKind::Unsupported,
            format!("a halo of {halo} elements passes MPI's 2 GiB limit"),
        ));
    }
    let neighbour = |step: i32| {
        let rank = world.rank() + step;
        let exists = edges == Edges::Periodic || (0..world.size()).contains(&rank);
        exists.then(|| world.process_at_rank(rank.rem_euclid(world.size())))
    };
    // Up the ranks, and down. Both go at once, so that a rank waits for its neighbours but not for
    // theirs.
    let sent = [
        buffer.slice(len - 2 * halo..len - halo).to_vec()?,
        buffer.slice(halo..2 * halo).to_vec()?,
    ];
    let mut received = [(); 2].map(|()| vec![T::zeroed(); halo]);
    mpi::request::scope(|scope| {
        let sending = [(1, &sent[0]), (-1, &sent[1])].map(|(step, sent)| {
            neighbour(step).map(|to| to.immediate_send(scope, bytemuck::cast_slice::<T, u8>(sent)))
        });
        for (step, received) in [-1, 1].into_iter().zip(&mut received) {
            neighbour(step)
                .map(|from| from.receive_into(bytemuck::cast_slice_mut::<T, u8>(received)));
        }
        sending
            .into_iter()
            .flatten()
            .for_each(|request| _ = request.wait());
    });
    for ((step, start), received) in [(-1, 0), (1, len - halo)].into_iter().zip(&received) {
        if neighbour(step).is_some() {
            buffer.slice_mut(start..start + halo).write(received)?;
        }
    }
    Ok(())
}

/// Combines one value from each rank, and gives every rank the result. All ranks must call it
/// together.
///
/// The values are combined in the order of the ranks, so a float sum has the same bits on every
/// rank and every run.
pub fn all_reduce<T: Element>(
    world: &impl Communicator,
    value: T,
    combine: impl FnMut(T, T) -> T,
) -> T {
    let mut values = vec![value; world.size() as usize];
    world.all_gather_into(
        bytemuck::bytes_of(&value),
        bytemuck::cast_slice_mut::<T, u8>(&mut values),
    );
    values
        .into_iter()
        .reduce(combine)
        .expect("there is at least one rank")
}
