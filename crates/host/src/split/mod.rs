//! A device that shares each launch among several others.

mod balance;

use crate::{
    Device, DeviceKind, Feature, Listing, Result,
    device::DeviceState,
    dispatch::{Argument, Loaded, Location, is_refusal},
};
use ambidex_core::{
    Domain,
    backend::{Backend, Binding, DeviceMemory, Dialect, Executable, Launch, Outcome},
    contain, error,
    ir::{BufferParam, Function},
};
use balance::{Balance, Shares, Speed};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{
    any::Any,
    ops::Range,
    slice,
    sync::{Arc, Weak},
    thread,
    time::Instant,
};

impl Device {
    /// A device that shares each launch among `members`, in proportion to the speed that it
    /// measures for each.
    ///
    /// It works on host memory, which is also where its buffers live, so a GPU's share includes its
    /// transfers. The first few launches of a kernel at a new size take the measurements. A kernel
    /// that scatters, uses atomics or prints runs whole on the first member that can run it. The
    /// name `cpu+gpu` parses to such a device.
    pub fn split(members: impl IntoIterator<Item = Device>) -> Result<Device> {
        static KNOWN: Mutex<Vec<(Vec<usize>, Weak<DeviceState>)>> = Mutex::new(Vec::new());
        let given: Vec<_> = members.into_iter().collect();
        let members: Vec<_> = given
            .iter()
            .flat_map(Device::members)
            .map(Device::immediate)
            .collect();
        if members.is_empty() {
            return Err(error!(
                InvalidArgument,
                "a split device needs at least one member"
            ));
        }
        // A live split device keeps its members, so their addresses identify it.
        let key: Vec<_> = members
            .iter()
            .map(|member| Arc::as_ptr(&member.shared).addr())
            .collect();
        let mut known = KNOWN.lock();
        known.retain(|(_, device)| device.strong_count() > 0);
        if let Some(shared) = known
            .iter()
            .find(|(known, _)| *known == key)
            .and_then(|(_, device)| device.upgrade())
        {
            return Ok(Device {
                shared,
                queue: None,
            });
        }
        let name = members
            .iter()
            .map(Device::name)
            .collect::<Vec<_>>()
            .join("+");
        let device = Device::from_backend(name, Arc::new(Split(members)));
        known.push((key, Arc::downgrade(&device.shared)));
        Ok(device)
    }

    pub(crate) fn as_split(&self) -> Option<&Split> {
        (&*self.shared.backend as &dyn Any).downcast_ref()
    }

    /// The devices that run this one's code: itself, unless it is split. None of them is split.
    pub(crate) fn members(&self) -> &[Device] {
        self.as_split()
            .map_or(slice::from_ref(self), |split| &split.0)
    }
}

pub(crate) struct Split(Vec<Device>);

impl Backend for Split {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Split
    }

    fn description(&self) -> String {
        self.0
            .iter()
            .map(Device::to_string)
            .collect::<Vec<_>>()
            .join(" + ")
    }

    fn supports(&self, feature: Feature) -> bool {
        self.0.iter().any(|member| member.supports(feature))
    }

    fn dialect(&self) -> Dialect {
        Dialect::default()
    }

    fn memory(&self) -> Option<&dyn DeviceMemory> {
        None
    }

    fn load(&self, kernel: Function) -> Result<Arc<dyn Executable>> {
        let is_own_or_read = |buffer: &BufferParam| buffer.per_point || !buffer.writable;
        let load = |device: &Device| {
            Ok(Member {
                device: device.clone(),
                kernel: Arc::new(Loaded::alone(device, kernel.clone())?),
            })
        };
        Ok(Arc::new(SplitKernel {
            members: those_that_can(self.0.iter().map(load))?,
            divisible: kernel.buffers.iter().all(is_own_or_read) && !kernel.prints(),
            balances: Mutex::default(),
        }))
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }
}

/// The successes, or the first error if there are none. A member that refuses is passed over, but a
/// bug is not.
fn those_that_can<T>(results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut successes = Vec::new();
    let mut first_error = None;
    for result in results {
        match result {
            Ok(success) => successes.push(success),
            Err(error) if error.kind() == crate::ErrorKind::Internal => return Err(error),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    first_error
        .filter(|_| successes.is_empty())
        .map_or(Ok(successes), Err)
}

struct SplitKernel {
    members: Vec<Member>,
    divisible: bool,
    /// By the base-2 logarithm of the number of points.
    balances: Mutex<FxHashMap<u32, Balance>>,
}

struct Member {
    device: Device,
    kernel: Arc<Loaded>,
}

/// A launch, as a row of units that can run apart: layers of the slowest axis, or whole tiles of
/// them.
struct SplitLaunch<'a> {
    launch: Launch<'a>,
    unit: usize,
    units: usize,
}

// SAFETY: threads read the shared bindings, and write only their own units' part of the others.
unsafe impl Sync for SplitLaunch<'_> {}

/// What one member did with some units.
struct Done {
    member: usize,
    units: Range<usize>,
    seconds: f64,
    result: Result<()>,
}

impl Executable for SplitKernel {
    fn prepare(&self) -> Result<()> {
        those_that_can(
            self.members
                .iter()
                .map(|member| member.kernel.executable.prepare()),
        )
        .map(drop)
    }

    fn can_fault(&self) -> bool {
        self.members
            .iter()
            .any(|member| member.kernel.executable.can_fault())
    }

    fn has_float_sums(&self) -> bool {
        self.members
            .iter()
            .any(|member| member.kernel.executable.has_float_sums())
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        let Launch { domain, .. } = launch;
        let unit = if self.members[0].kernel.cooperative {
            domain.tile_size()[domain.rank - 1]
        } else {
            1
        };
        let work = SplitLaunch {
            launch,
            unit,
            units: domain.part.len().div_ceil(unit),
        };
        if !self.divisible || work.units == 1 || self.members.len() == 1 {
            return self.run_anywhere(&work, 0..work.units).map(|()| None);
        }

        // Which member is quickest depends on the size, so each power of two has its own balance.
        let class = domain.points().ilog2();
        let points = domain.points() as f64;
        let division = self
            .balances
            .lock()
            .entry(class)
            .or_insert_with(|| Balance::new(self.members.len()))
            .division();
        let start = Instant::now();
        let mut done = match &division {
            Shares::Probe => self.probe(&work),
            Shares::Alone(member) => vec![self.run(*member, &work, 0..work.units)],
            Shares::Share(shares) => self.share(&work, shares),
        };
        let seconds = start.elapsed().as_secs_f64();
        // A launch that faults stops early, so its time says nothing.
        let is_whole = |done: &Done| done.result.is_ok() || is_refusal(&done.result);
        if done.iter().all(is_whole) {
            let samples = done.iter().map(|done| {
                let share = if done.result.is_ok() {
                    done.units.len() as f64 / work.units as f64
                } else {
                    0.0
                };
                Speed {
                    member: done.member,
                    rate: share * points / done.seconds,
                }
            });
            self.balances
                .lock()
                .entry(class)
                .and_modify(|balance| balance.record(&division, points, seconds, samples));
        }

        // In order, so that the lowest part's fault is the one reported.
        done.sort_by_key(|done| done.units.start);
        let mut has_begun = done.iter().any(|done| !is_refusal(&done.result));
        for Done { units, result, .. } in done {
            // What one member refused, another may take.
            let result = if is_refusal(&result) {
                self.run_anywhere(&work, units)
            } else {
                result
            };
            match result {
                Ok(()) => has_begun = true,
                Err(error) if has_begun => {
                    return Err(error
                        .after_starting(format_args!("kernel `{}`", self.members[0].kernel.name)));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    fn listing(&self) -> Result<Listing> {
        let listings = those_that_can(
            self.members
                .iter()
                .map(|it| Ok((&it.device, it.kernel.executable.listing()?))),
        )?;
        let join = |text: fn(&Listing) -> &String| {
            listings
                .iter()
                .map(|(device, listing)| format!("// {device}\n{}\n", text(listing)))
                .collect()
        };
        let mut joined = Listing::new(join(|it| &it.ir), join(|it| &it.code));
        joined.vector_ir = join(|it| &it.vector_ir);
        Ok(joined)
    }
}

impl SplitKernel {
    /// Gives each member one range, of its share of the units.
    fn share(&self, work: &SplitLaunch<'_>, shares: &[f64]) -> Vec<Done> {
        let edge = |member: usize| {
            let before: f64 = shares[..member].iter().sum();
            (before / shares.iter().sum::<f64>() * work.units as f64).round() as usize
        };
        let range = |member: usize| edge(member)..edge(member + 1);
        let busy: Vec<_> = (0..shares.len())
            .filter(|&member| !range(member).is_empty())
            .collect();
        self.at_once(&busy, |member| vec![self.run(member, work, range(member))])
    }

    /// Lets each member take ever larger ranges, so that one of unknown speed cannot hold up the
    /// rest for long.
    fn probe(&self, work: &SplitLaunch<'_>) -> Vec<Done> {
        let members = self.members.len();
        let first_size = work.units.div_ceil(1024);
        // The first range of each is set aside, so that every member is measured.
        let first = |member: usize| {
            (member * first_size).min(work.units)..((member + 1) * first_size).min(work.units)
        };
        let untaken = Mutex::new(first(members - 1).end..work.units);
        self.at_once(&Vec::from_iter(0..members), |member| {
            let mut done = Vec::new();
            let mut units = first(member);
            while !units.is_empty() && done.last().is_none_or(|last: &Done| last.result.is_ok()) {
                done.push(self.run(member, work, units.clone()));
                let mut untaken = untaken.lock();
                let size = (4 * units.len())
                    .min((untaken.len() / members).max(units.len() / 2))
                    .max(1)
                    .min(untaken.len());
                units = untaken.start..untaken.start + size;
                untaken.start = units.end;
            }
            // A member that failed hands back what it took, and all that is left.
            if let Some(failed) = done.last().filter(|last| last.result.is_err()) {
                let result = failed.result.clone();
                let rest = std::mem::take(&mut *untaken.lock());
                let left = [units, rest].into_iter().filter(|units| !units.is_empty());
                done.extend(left.map(|units| Done {
                    member,
                    units,
                    seconds: 1.0,
                    result: result.clone(),
                }));
            }
            done
        })
    }

    /// Runs `job` for each member on a thread of its own. A CPU gets the caller's, and so its rayon
    /// pool.
    fn at_once(&self, members: &[usize], job: impl Fn(usize) -> Vec<Done> + Sync) -> Vec<Done> {
        let here = members
            .iter()
            .find(|&&member| self.members[member].device.shared.on_host)
            .unwrap_or(&members[0]);
        thread::scope(|scope| {
            let job = &job;
            let others: Vec<_> = members
                .iter()
                .filter(|&it| it != here)
                .map(|&it| scope.spawn(move || job(it)))
                .collect();
            let mut done = job(*here);
            for other in others {
                done.extend(
                    other
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                );
            }
            done
        })
    }

    fn run_anywhere(&self, work: &SplitLaunch<'_>, units: Range<usize>) -> Result<()> {
        let mut results =
            (0..self.members.len()).map(|member| self.run(member, work, units.clone()).result);
        let first = results.next().expect("a kernel has a member");
        if is_refusal(&first) {
            results.find(|result| !is_refusal(result)).unwrap_or(first)
        } else {
            first
        }
    }

    fn run(&self, member: usize, work: &SplitLaunch<'_>, units: Range<usize>) -> Done {
        let Member { device, kernel } = &self.members[member];
        let Launch {
            domain: whole,
            args,
            buffers,
            ..
        } = work.launch;
        let layer = |unit: usize| (whole.part.start + unit * work.unit).min(whole.part.end);
        let domain = Domain {
            part: layer(units.start)..layer(units.end),
            ..whole.clone()
        };
        let skipped = domain.indices().start - whole.indices().start;
        let arguments = buffers.iter().zip(&kernel.buffers).map(|(binding, param)| {
            let Binding::Host {
                mut start,
                mut bytes,
            } = *binding
            else {
                unreachable!("it has no memory of its own")
            };
            if param.per_point {
                let size = param.element_size as usize;
                start = start.wrapping_add(skipped * size);
                bytes = domain.points() * size;
            }
            Argument {
                location: Location::Host { start, bytes },
                writable: param.writable,
            }
        });
        let arguments: SmallVec<[_; 8]> = arguments.collect();

        let start = Instant::now();
        let compiled_before = ambidex_core::compile_time();
        // SAFETY: this is part of a launch that was checked, it cuts no tile, and no other thread
        // has these units. A kernel that writes other than its own elements is run whole.
        let launched = contain(|| unsafe { device.dispatch(kernel, &domain, args, &arguments) });
        // It writes no buffer of the member's, so it has been waited for.
        let result = launched.map(drop);
        let running = start
            .elapsed()
            .saturating_sub(ambidex_core::compile_time() - compiled_before);
        Done {
            member,
            units,
            seconds: running.as_secs_f64().max(1e-9),
            result,
        }
    }
}
