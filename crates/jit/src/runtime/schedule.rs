//! Spreads a launch over rayon's current pool.
//!
//! The caller works too, and waits only for chunks that others have begun. It never runs another of
//! rayon's jobs, so it may hold locks, and a launch ends even if no thread of the pool is free.
//!
//! A thread takes all its memory before it claims a chunk. So a launch that is short of memory
//! either has not begun, or ends with fewer helpers.
//!
//! # The protocol
//!
//! The calling thread is the *leader*, and has a [`Team`] that outlives its launches. *Helpers* are
//! rayon jobs. Each takes a [`Seat`], and stays for a while in case another launch follows. The
//! [`Job`] is on the leader's stack, so no helper may touch it once the leader has returned.
//!
//! | | The leader | A helper |
//! | --- | --- | --- |
//! | 1 | sets each seat's `next` | reads `launches` |
//! | 2 | stores `job`, and adds to `launches` | sets its seat's `is_busy` |
//! | 3 | runs chunks until none is left | loads `job`, and runs its chunks if there is one |
//! | 4 | clears `job` | clears `is_busy`, and wakes the leader if `is_asleep` |
//! | 5 | waits until no seat `is_busy` | waits a little for `launches` to change |
//!
//! `job`, `is_busy` and `is_asleep` are `SeqCst`, so all threads see their changes in one order.
//!
//! - **The job outlives its users.** The helper sets `is_busy` and then loads `job`. The leader
//!   clears `job` and then loads `is_busy`. Whichever store is first in that order is seen by the
//!   other thread: either the helper finds no job, or the leader waits for it.
//! - **Writes are seen.** Storing `job` publishes the seats' `next` and the launch's inputs.
//!   Clearing `is_busy` publishes a helper's outputs. So a claim needs only to be atomic, and is
//!   `Relaxed`.
//! - **Each item runs once.** A chunk is claimed by moving a seat's `next` past it. The leader goes
//!   through every share, so none depends on a helper's coming. It sets `next` again only while
//!   `job` is null and every helper that saw the last one has finished with it.
//! - **No wake-up is lost.** The leader sets `is_asleep` and then loads `is_busy`, under the lock.
//!   The helper clears `is_busy` and then loads `is_asleep`. So either the leader does not sleep,
//!   or the helper takes the lock, which it gets only once the leader waits.
//! - **The lowest failure wins.** A failed chunk lowers `limit` to its start, under the lock of
//!   `failure`. Chunks below `limit` still run, so the error does not depend on timing.
//!
//! `invited`, `wanted`, `launches` and the [`Pace`] only steer how many threads come, and when. A
//! stale value there costs time, and nothing else.

use super::scratch::Scratch;
use ambidex_core::{Error, Result, contain};
use parking_lot::{Condvar, Mutex};
use std::{
    cell::OnceCell,
    ops::Range,
    sync::{
        Arc, OnceLock,
        atomic::{
            AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize,
            Ordering::{Relaxed, SeqCst},
        },
    },
    time::{Duration, Instant},
};

/// Less work than this is done sooner alone.
const MIN_SHARED_NANOS: f32 = 10_000.0;
/// Launches that follow one another closely find the helpers awake, which makes sharing this many
/// times cheaper.
const SERIES_DISCOUNT: f32 = 3.0;
/// A chunk is long enough to make light of claiming it, and short enough that threads end together.
const CHUNK_NANOS: Range<f32> = 1_500.0..25_000.0;
/// Locality does not excuse a longer chunk than this.
const MAX_LOCAL_NANOS: f32 = 400_000.0;
/// A guess, for a kernel that has not been timed.
const NANOS_PER_INSTRUCTION: f32 = 0.2;
/// How long a helper stays for the caller's next launch, and the caller spins for the last chunks.
/// Either is about what waking a thread costs.
const PATIENCE: Duration = Duration::from_micros(50);

/// After this, a helper goes back to the pool between launches, so that an endless series starves
/// no other job.
const MAX_STAY: Duration = Duration::from_millis(2);

/// Chunks should meet where `item + phase` is a multiple of `size`.
#[derive(Clone, Copy)]
pub struct Grain {
    pub size: usize,
    pub phase: usize,
}

/// A launch, as the scheduler sees it.
pub trait Work: Sync {
    fn items(&self) -> Range<usize>;
    fn grain(&self) -> Grain;
    /// How many items in a row gain from sharing one core's caches.
    fn locality(&self) -> usize;
    /// Allocates all that the calling thread needs for `run`.
    fn equip(&self) -> Result<Scratch>;
    fn run(&self, scratch: &mut Scratch, items: Range<usize>) -> Result<()>;
}

/// How long an item of one kernel takes.
pub struct Pace {
    /// The bits of an `f32`. It is infinite until there is a measurement or a guess.
    nanos: AtomicU32,
    /// When the latest launch began, in nanoseconds since the first that any kernel made.
    latest: AtomicU64,
    /// Whether arguments and data have little bearing on it.
    is_steady: bool,
}

impl Pace {
    /// The count of instructions is known if the kernel has no loops.
    pub fn new(instructions: Option<f32>) -> Self {
        let nanos = instructions.map_or(f32::INFINITY, |count| count * NANOS_PER_INSTRUCTION);
        Self {
            nanos: AtomicU32::new(nanos.to_bits()),
            latest: AtomicU64::new(0),
            is_steady: instructions.is_some(),
        }
    }

    fn nanos(&self) -> f32 {
        f32::from_bits(self.nanos.load(Relaxed))
    }

    /// The least work that is worth sharing in a launch that begins now.
    fn min_shared_nanos(&self, now: Instant) -> f32 {
        static EPOCH: OnceLock<Instant> = OnceLock::new();
        let now = now.duration_since(*EPOCH.get_or_init(|| now)).as_nanos() as u64;
        let is_in_series =
            now.abs_diff(self.latest.swap(now, Relaxed)) < PATIENCE.as_nanos() as u64;
        MIN_SHARED_NANOS / if is_in_series { SERIES_DISCOUNT } else { 1.0 }
    }

    fn record(&self, time: Duration, items: usize) {
        self.nanos
            .store((time.as_nanos() as f32 / items as f32).to_bits(), Relaxed);
    }
}

/// Runs all the items, on as many threads as they are worth.
pub fn run(work: &impl Work, pace: &Pace) -> Result<()> {
    let scratch = &mut work.equip()?;
    let mut items = work.items();
    let grain = work.grain().size;
    let nanos = |items: &Range<usize>| pace.nanos() * items.len() as f32;
    // The shortest launches do not even read the clock.
    if items.len() <= grain || (pace.is_steady && nanos(&items) < MIN_SHARED_NANOS / 4.0) {
        return work.run(scratch, items);
    }
    let start = Instant::now();
    let least = pace.min_shared_nanos(start);
    // Other arguments may make a launch that looks short a long one, so a sample of it is timed
    // first.
    if nanos(&items) < least {
        let len = if pace.is_steady {
            items.len()
        } else {
            (items.len() / 16).next_multiple_of(grain).max(grain)
        };
        let sample = items.start..items.end.min(items.start + len);
        work.run(scratch, sample.clone())?;
        pace.record(start.elapsed(), sample.len());
        items.start = sample.end;
        if nanos(&items) < least {
            return if items.is_empty() {
                Ok(())
            } else {
                work.run(scratch, items)
            };
        }
    }
    let threads = rayon::current_num_threads();
    if threads == 1 {
        return work.run(scratch, items);
    }
    thread_local! {
        static TEAM: OnceCell<Arc<Team>> = const { OnceCell::new() };
    }
    // A thread's pool never changes: `install` moves the work to another thread.
    let team = TEAM
        .try_with(|team| team.get_or_init(|| Team::new(threads)).clone())
        .unwrap_or_else(|_| Team::new(threads));
    team.lead(work, scratch, items, pace, least)
}

/// The threads that help one calling thread, launch after launch.
struct Team {
    /// A seat for each thread of the pool. The leader has the first.
    seats: Box<[Seat]>,
    /// Each helper prefers the seat of its own number, and the pool's first thread this one.
    spare: usize,
    /// The launch in progress, on the leader's stack, or null.
    job: AtomicPtr<Job<'static>>,
    /// How many launches there have been.
    launches: AtomicUsize,
    /// Helpers that have been asked for and have not left, and how many the launch can use.
    invited: AtomicUsize,
    wanted: AtomicUsize,
    /// Where the leader sleeps while the last chunks run.
    sleep: Mutex<()>,
    alarm: Condvar,
    is_asleep: AtomicBool,
}

/// One thread's share of the launch, which others take from once theirs is done. A thread keeps its
/// seat, so that its share is still in its cache at the next launch.
#[derive(Default)]
#[repr(align(128))]
struct Seat {
    next: AtomicUsize,
    is_taken: AtomicBool,
    /// Whether its helper may be using `Team::job`.
    is_busy: AtomicBool,
}

struct Job<'a> {
    work: &'a dyn Work,
    pace: &'a Pace,
    items: Range<usize>,
    /// How many seats have a share.
    shares: usize,
    /// No chunk starts from here on: it is the start of the lowest that has failed.
    limit: AtomicUsize,
    failure: Mutex<Option<Error>>,
}

impl Job<'_> {
    /// The first place from `item` on where chunks may meet.
    fn boundary(&self, item: usize) -> usize {
        let Grain { size, phase } = self.work.grain();
        let past = item.wrapping_add(phase) % size;
        let missing = if past == 0 { 0 } else { size - past };
        (item + missing).min(self.items.end)
    }

    fn share_start(&self, share: usize) -> usize {
        let offset = (self.items.len() as u128 * share as u128 / self.shares as u128) as usize;
        if share == 0 {
            self.items.start
        } else {
            self.boundary(self.items.start + offset)
        }
    }

    /// Every share, starting from this seat's.
    fn shares_from(&self, own: usize) -> impl Iterator<Item = usize> {
        (own..own + self.shares).map(|share| share % self.shares)
    }

    fn has_chunks(&self, seats: &[Seat], own: usize) -> bool {
        self.shares_from(own)
            .any(|share| seats[share].next.load(Relaxed) < self.share_start(share + 1))
    }

    /// Runs chunks, from this seat's share first, until none is left.
    fn take_part(&self, seats: &[Seat], own: usize, scratch: &mut Scratch) {
        let mut nanos = self.pace.nanos();
        let locality = self.work.locality();
        let start = Instant::now();
        let mut done = 0;
        for share in self.shares_from(own) {
            let end = self.share_start(share + 1);
            loop {
                // A third of what is left, so that chunks shrink and threads end together.
                let chunk_end = |first: usize| {
                    let len = ((end - first) / 3)
                        .min((CHUNK_NANOS.end / nanos) as usize)
                        .max((CHUNK_NANOS.start / nanos) as usize)
                        .max(locality.min((MAX_LOCAL_NANOS / nanos) as usize));
                    self.boundary(first + len.clamp(1, end - first)).min(end)
                };
                let claim =
                    |first| (first < end.min(self.limit.load(Relaxed))).then(|| chunk_end(first));
                let Ok(first) = seats[share].next.fetch_update(Relaxed, Relaxed, claim) else {
                    break;
                };
                let chunk = first..chunk_end(first);
                done += chunk.len();
                // A panic that left one of rayon's jobs would abort the process.
                if let Err(error) = contain(|| self.work.run(scratch, chunk)) {
                    let mut failure = self.failure.lock();
                    if self.limit.fetch_min(first, Relaxed) > first {
                        *failure = Some(error);
                    }
                }
                if !self.pace.is_steady {
                    // What is measured so far may be a cheap corner, so chunks grow only by
                    // doubling.
                    nanos = (start.elapsed().as_nanos() as f32 / done as f32)
                        .max(nanos.min(CHUNK_NANOS.end) / 2.0);
                }
            }
        }
        // One thread's measure is enough, and keeps the others off its cache line.
        if own == 0 && done > 0 {
            self.pace.record(start.elapsed(), done);
        }
    }
}

impl Team {
    fn new(threads: usize) -> Arc<Self> {
        Arc::new(Self {
            seats: (0..threads).map(|_| Seat::default()).collect(),
            spare: rayon::current_thread_index().unwrap_or(0),
            job: AtomicPtr::default(),
            launches: AtomicUsize::new(0),
            invited: AtomicUsize::new(0),
            wanted: AtomicUsize::new(0),
            sleep: Mutex::new(()),
            alarm: Condvar::new(),
            is_asleep: AtomicBool::new(false),
        })
    }

    fn lead(
        self: &Arc<Self>,
        work: &dyn Work,
        scratch: &mut Scratch,
        items: Range<usize>,
        pace: &Pace,
        least: f32,
    ) -> Result<()> {
        // A launch of known length wakes only the threads that it can keep busy.
        let worth = (2.0 * pace.nanos() * items.len() as f32 / least) as usize;
        let shares = if pace.is_steady {
            worth.clamp(2, self.seats.len())
        } else {
            self.seats.len()
        };
        let job = Job {
            work,
            pace,
            items,
            shares,
            limit: AtomicUsize::new(usize::MAX),
            failure: Mutex::new(None),
        };
        for (share, seat) in self.seats[..shares].iter().enumerate() {
            seat.next.store(job.share_start(share), Relaxed);
        }
        {
            // Steps 2 and 3 of the protocol. Dropping this takes steps 4 and 5.
            let _closer = Closer(self);
            self.wanted.store(shares - 1, Relaxed);
            self.job
                .store(std::ptr::from_ref(&job).cast_mut().cast(), SeqCst);
            self.launches.fetch_add(1, SeqCst);
            self.invite();
            job.take_part(&self.seats, 0, scratch);
        }
        job.failure.into_inner().map_or(Ok(()), Err)
    }

    /// Waking a thread is slow, so each asks for only two, who ask for more.
    fn invite(self: &Arc<Self>) {
        for _ in 0..2 {
            let wanted = self.wanted.load(Relaxed);
            if self
                .invited
                .fetch_update(Relaxed, Relaxed, |invited| {
                    (invited < wanted).then_some(invited + 1)
                })
                .is_ok()
            {
                let team = self.clone();
                rayon::spawn(move || {
                    team.help();
                    team.invited.fetch_sub(1, Relaxed);
                });
            }
        }
    }

    fn help(self: &Arc<Self>) {
        let usual = rayon::current_thread_index()
            .filter(|&thread| thread > 0)
            .unwrap_or(self.spare);
        let mut seats = (usual..self.seats.len())
            .chain(1..usual)
            .map(|own| (own, &self.seats[own]));
        // Seat 0 is the leader's. With every other taken, this helper is not needed.
        let Some((own, seat)) =
            seats.find(|&(own, seat)| own > 0 && !seat.is_taken.swap(true, SeqCst))
        else {
            return;
        };
        let arrival = Instant::now();
        loop {
            let launch = self.launches.load(SeqCst);
            seat.is_busy.store(true, SeqCst);
            // SAFETY: the leader clears `job`, and then waits for each busy seat, before the job
            // ends.
            if let Some(job) = unsafe { self.job.load(SeqCst).as_ref() } {
                self.invite();
                // A helper that is short of memory leaves its share to the others.
                if job.has_chunks(&self.seats, own)
                    && let Ok(mut scratch) = contain(|| job.work.equip())
                {
                    job.take_part(&self.seats, own, &mut scratch);
                }
            }
            seat.is_busy.store(false, SeqCst);
            if self.is_asleep.load(SeqCst) {
                let _asleep = self.sleep.lock();
                self.alarm.notify_one();
            }
            if arrival.elapsed() > MAX_STAY || !spin_until(|| self.launches.load(Relaxed) != launch)
            {
                break;
            }
        }
        seat.is_taken.store(false, SeqCst);
    }
}

/// Ends a launch, even if the leader panics.
struct Closer<'a>(&'a Team);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.0.job.store(std::ptr::null_mut(), SeqCst);
        let is_over = || self.0.seats.iter().all(|seat| !seat.is_busy.load(SeqCst));
        if !spin_until(is_over) {
            let mut sleep = self.0.sleep.lock();
            self.0.is_asleep.store(true, SeqCst);
            self.0.alarm.wait_while(&mut sleep, |()| !is_over());
            self.0.is_asleep.store(false, SeqCst);
        }
    }
}

/// Whether the condition came true within [`PATIENCE`].
fn spin_until(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}
