//! Who hears of a launch that failed after its `run` had returned.
//!
//! The failure is *owed* to the thread that made the launch. Its next `sync`, or the end of the
//! launch's flow, pays the debt, unless a read or a later launch has already given that thread the
//! same error. Clones of an error share one `Audience`, so a fault that poisons many buffers and
//! stops many launches is still owed only once.

use crate::{Error, Result, backend::Outcome, exit};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{
    cell::Cell,
    collections::{VecDeque, hash_map::Entry},
    io::{self, Write},
    sync::{
        Arc, Once, PoisonError, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

/// Fewer debts than this are not worth merging.
const MIN_DEBTS_TO_MERGE: usize = 64;

/// Every ledger whose device is alive, or that is still owed something.
static LEDGERS: Mutex<Vec<Arc<Ledger>>> = Mutex::new(Vec::new());

/// A thread. Unlike std's handle, it costs one load, and works while the thread is being torn down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thread(u64);

impl Thread {
    #[inline]
    pub fn current() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        thread_local! {
            static NUMBER: Cell<u64> = const { Cell::new(0) };
        }
        if NUMBER.get() == 0 {
            NUMBER.set(NEXT.fetch_add(1, Relaxed));
        }
        Self(NUMBER.get())
    }
}

/// Tells one flow's launches from the rest, for as long as it lives.
#[derive(Default)]
pub struct FlowMark(Arc<()>);

/// Who made a launch.
#[derive(Clone)]
pub struct Author {
    thread: Thread,
    /// Dangling outside a flow.
    flow: Weak<()>,
}

impl Author {
    pub fn new(thread: Thread, flow: Option<&FlowMark>) -> Self {
        Self {
            thread,
            flow: flow.map_or_else(Weak::new, |flow| Arc::downgrade(&flow.0)),
        }
    }
}

/// The threads that one error concerns. std's lock keeps `Error` unwind-safe.
#[derive(Default)]
pub(crate) struct Audience(std::sync::Mutex<Listeners>);

#[derive(Default)]
struct Listeners {
    owed: SmallVec<[Thread; 1]>,
    told: SmallVec<[Thread; 1]>,
}

impl Audience {
    fn with<R>(&self, f: impl FnOnce(&mut Listeners) -> R) -> R {
        f(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Adds a thread to a set, and says whether it was new.
fn insert(threads: &mut SmallVec<[Thread; 1]>, thread: Thread) -> bool {
    let is_new = !threads.contains(&thread);
    if is_new {
        threads.push(thread);
    }
    is_new
}

/// Notes that `error` is being returned to `thread`, which is then no longer owed it.
#[cold]
pub fn tell(thread: Thread, error: &Error) {
    error
        .audience()
        .with(|listeners| insert(&mut listeners.told, thread));
}

/// As [`tell`], for the calling thread.
#[cold]
pub fn tell_caller(error: &Error) {
    tell(Thread::current(), error);
}

/// A copy of an error that a cache may have given before, which nobody has heard of.
pub fn afresh(error: &Error) -> Error {
    error.reworded(error.to_string())
}

/// The failures on one device that their authors have yet to hear of.
pub struct Ledger(Mutex<Books>);

#[derive(Default)]
struct Books {
    /// Launches that may yet fail, oldest first.
    running: VecDeque<Running>,
    /// Oldest first.
    debts: Vec<Debt>,
    /// How many debts the last merge left.
    merged_len: usize,
}

struct Running {
    outcome: Outcome,
    author: Author,
}

impl Running {
    fn has_ended(&self) -> bool {
        self.outcome.result.get().is_some()
    }
}

/// A failure that its author has to hear of.
struct Debt {
    error: Error,
    author: Author,
    /// How many failures it stands for.
    count: u64,
}

impl Debt {
    fn is_paid(&self) -> bool {
        self.error
            .audience()
            .with(|listeners| listeners.told.contains(&self.author.thread))
    }

    fn is_unheard(&self) -> bool {
        self.error
            .audience()
            .with(|listeners| listeners.told.is_empty())
    }
}

impl Ledger {
    pub fn new() -> Arc<Self> {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(exit::register);
        let ledger = Arc::new(Self(Mutex::default()));
        let mut ledgers = LEDGERS.lock();
        ledgers.retain(|known| Arc::strong_count(known) > 1 || !known.0.lock().is_closed());
        ledgers.push(ledger.clone());
        ledger
    }

    /// Follows a queued launch, whose failure will be owed to `author`.
    pub fn follow(&self, outcome: Outcome, author: Author) {
        let mut books = self.0.lock();
        books.settle_oldest();
        books.running.push_back(Running { outcome, author });
    }

    pub fn owe(&self, error: Error, author: Author) {
        let mut books = self.0.lock();
        // The error may be an earlier launch's poison, and then that launch's flow has the first
        // claim.
        books.settle_all();
        books.owe(error, author);
    }

    /// Gives what is owed to the calling thread, as one error.
    pub fn pay_caller(&self) -> Result<()> {
        let caller = Thread::current();
        let mut books = self.0.lock();
        books.settle_all();
        books.pay(|author| author.thread == caller)
    }

    /// Gives the known failures of a flow's launches, whichever threads made them, as one error.
    pub fn pay_flow(&self, flow: &FlowMark) -> Result<()> {
        let mut books = self.0.lock();
        books.settle_oldest();
        books.pay(|author| author.flow.as_ptr() == Arc::as_ptr(&flow.0))
    }
}

impl Books {
    /// Launches end in order, so this finds nearly all that have, and looks at no others.
    fn settle_oldest(&mut self) {
        while let Some(Running { outcome, author }) =
            self.running.pop_front_if(|launch| launch.has_ended())
        {
            if let Some(Err(error)) = outcome.result.get() {
                self.owe(error.clone(), author);
            }
        }
    }

    /// Threads may note their launches in another order than the device took them, so this looks at
    /// all. It finds the last that has ended first, lest it miss a launch that ends meanwhile, and
    /// yet see one that depends on it.
    fn settle_all(&mut self) {
        let Some(last) = self.running.iter().rposition(Running::has_ended) else {
            return;
        };
        let mut later = self.running.split_off(last + 1);
        for launch in std::mem::take(&mut self.running) {
            match launch.outcome.result.get() {
                None => self.running.push_back(launch),
                Some(Err(error)) => self.owe(error.clone(), launch.author),
                Some(Ok(())) => {}
            }
        }
        self.running.append(&mut later);
    }

    fn owe(&mut self, error: Error, author: Author) {
        let is_new = error
            .audience()
            .with(|listeners| insert(&mut listeners.owed, author.thread));
        if !is_new {
            return;
        }
        self.debts.push(Debt {
            error,
            author,
            count: 1,
        });
        if self.debts.len() >= MIN_DEBTS_TO_MERGE.max(2 * self.merged_len) {
            self.merge();
        }
    }

    /// Bounds what a thread that never asks can pile up. Once no buffer holds an error, no read can
    /// pay for it, so it only has to be counted.
    fn merge(&mut self) {
        let mut kept = Vec::<Debt>::new();
        let mut first_of_its_kind = FxHashMap::<_, usize>::default();
        for debt in self.debts.drain(..).filter(|debt| !debt.is_paid()) {
            if !debt.error.is_last_clone() {
                kept.push(debt);
                continue;
            }
            let open_flow = debt.author.flow.upgrade().map(|flow| Arc::as_ptr(&flow));
            match first_of_its_kind.entry((debt.author.thread, open_flow, debt.is_unheard())) {
                Entry::Occupied(first) => kept[*first.get()].count += debt.count,
                Entry::Vacant(first) => {
                    first.insert(kept.len());
                    kept.push(debt);
                }
            }
        }
        self.merged_len = kept.len();
        self.debts = kept;
    }

    fn pay(&mut self, is_due: impl Fn(&Author) -> bool) -> Result<()> {
        let mut first = None;
        let mut count = 0;
        for debt in self
            .debts
            .extract_if(.., |debt| is_due(&debt.author))
            .filter(|debt| !debt.is_paid())
        {
            tell(debt.author.thread, &debt.error);
            count += debt.count;
            first.get_or_insert(debt.error);
        }
        first.map_or(Ok(()), |first| Err(standing_for(first, count)))
    }

    /// Whether nothing is left to print at exit.
    fn is_closed(&mut self) -> bool {
        self.settle_all();
        self.running.is_empty() && !self.debts.iter().any(Debt::is_unheard)
    }
}

/// One error for `count` failures, of which this is the first.
fn standing_for(first: Error, count: u64) -> Error {
    if count == 1 {
        return first;
    }
    first.reworded(format!(
        "{first} ({count} launches failed: this one, and {} more)",
        count - 1
    ))
}

/// Prints the first unheard failure of each thread on each device, and how many it stands for.
pub(crate) fn print_unheard() {
    for ledger in LEDGERS.lock().iter() {
        let mut books = ledger.0.lock();
        books.settle_all();
        // Printing is telling, so a fault that is owed to several threads shows once.
        while let Some(thread) = books
            .debts
            .iter()
            .find(|debt| debt.is_unheard())
            .map(|debt| debt.author.thread)
        {
            books.debts.retain(Debt::is_unheard);
            if let Err(error) = books.pay(|author| author.thread == thread) {
                // There is nowhere to report that standard error is closed.
                _ = writeln!(
                    io::stderr(),
                    "ambidex: the program ended without hearing of this error: {error}"
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error;

    #[test]
    fn debts_that_nobody_collects_take_bounded_memory_and_keep_their_count() {
        let ledger = Ledger(Mutex::default());
        let held = error!(Fault, "held");
        ledger.owe(held.clone(), Author::new(Thread::current(), None));
        for number in 0..10_000 {
            ledger.owe(
                error!(Fault, "fault {number}"),
                Author::new(Thread::current(), Some(&FlowMark::default())),
            );
        }
        assert!(ledger.0.lock().debts.len() <= MIN_DEBTS_TO_MERGE);
        tell_caller(&held);
        let error = ledger.pay_caller().unwrap_err();
        assert_eq!(
            error.to_string(),
            "fault 0 (10000 launches failed: this one, and 9999 more)"
        );
        assert_eq!(ledger.pay_caller(), Ok(()));
    }
}
