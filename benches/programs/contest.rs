//! A table in which each row checks and times one program: in a flow, outside one, and by a peer.

use crate::harness::check::Tolerance;
use crate::harness::report::{Speedups, Table, speedup, time};
use crate::harness::timing::{Contender, Timer};
use crate::harness::{Bench, Kind, Result, Row};
use ambidex::Device;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// For choosing among a peer's variants.
const HEATS: Timer = Timer {
    batch: 4e-3,
    budget: 0.15,
    rounds: 1,
    quantile: 0.0,
};

/// An Ambidex program with its buffers.
pub trait Program {
    /// Makes the launches on `flow`, which is the buffers' device or a flow of it.
    fn launch(&mut self, flow: &Device) -> ambidex::Result<()>;
    fn result(&self) -> ambidex::Result<Vec<u8>>;
}

/// One way to do a row's work.
pub trait Runner {
    fn run(&mut self) -> Result<()>;
    /// Waits for what `run` has queued.
    fn wait(&self) -> Result<()> {
        Ok(())
    }
    fn result(&self) -> Result<Vec<u8>>;
}

/// One of a peer's ways, such as a schedule, which is set up only when its turn comes. Its name is
/// its form, and then any setting after a colon.
pub struct Variant<'a> {
    name: String,
    make: Box<dyn FnOnce() -> Result<Box<dyn Runner + 'a>> + 'a>,
}

impl<'a> Variant<'a> {
    pub fn new<R: Runner + 'a>(name: &str, make: impl FnOnce() -> Result<R> + 'a) -> Self {
        Self {
            name: name.into(),
            make: Box::new(|| Ok(Box::new(make()?))),
        }
    }
}

fn form_of(name: &str) -> &str {
    name.split_once(':').map_or(name, |(form, _)| form)
}

pub fn bytes_of<T: bytemuck::Pod>(elements: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(elements).to_vec()
}

struct Launches<P> {
    program: P,
    device: Device,
    in_a_flow: bool,
}

impl<P: Program> Runner for Launches<P> {
    fn run(&mut self) -> Result<()> {
        if self.in_a_flow {
            Ok(self.device.flow(|flow| self.program.launch(flow))?)
        } else {
            Ok(self.program.launch(&self.device)?)
        }
    }

    fn wait(&self) -> Result<()> {
        Ok(self.device.sync()?)
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(self.program.result()?)
    }
}

type Shared<'a> = RefCell<Box<dyn Runner + 'a>>;

fn contender<'a>(runner: &'a Shared) -> Contender<'a> {
    Contender::queued(|| runner.borrow_mut().run(), || runner.borrow().wait())
}

fn first_result(runner: &mut dyn Runner) -> Result<Vec<u8>> {
    runner.run()?;
    runner.wait()?;
    runner.result()
}

/// Admits the runners of a row whose results are right, and notes the others.
struct Judge<'a> {
    row: Row<'a>,
    expected: Vec<u8>,
    notes: Vec<String>,
}

impl Judge<'_> {
    fn admit<'a>(&mut self, variant: Variant<'a>, tolerance: Tolerance) -> Option<Shared<'a>> {
        let checked = (variant.make)().and_then(|mut runner| {
            tolerance.check(&first_result(&mut *runner)?, &self.expected)?;
            Ok(RefCell::new(runner))
        });
        if checked.is_err() {
            self.notes.push(format!("FAILED: {}", variant.name));
        }
        let named = checked.map_err(|error| format!("{}: {error}", variant.name).into());
        self.row.attempt(named)
    }
}

pub struct Contest<'a> {
    pub bench: &'a Bench,
    pub kind: Kind,
    device: &'a Device,
    group: &'a str,
    peer: &'a str,
    table: Table<'a>,
    against_launches: Speedups,
    against_peer: Speedups,
}

impl<'a> Contest<'a> {
    pub fn new(
        bench: &'a Bench,
        kind: Kind,
        device: &'a Device,
        group: &'a str,
        peer: &'a str,
    ) -> Self {
        let columns = [
            "Program",
            "In a flow",
            "One by one",
            "ratio",
            peer,
            "ratio",
            "Notes",
        ];
        Self {
            bench,
            kind,
            device,
            group,
            peer,
            table: Table::new(bench, &format!("{} {group}", kind.title()), &columns),
            against_launches: Speedups::default(),
            against_peer: Speedups::default(),
        }
    }

    /// Runs a row, if the filters select it. The right result is that of the program's launches,
    /// one by one, on the CPU.
    pub fn row<'v, P: Program>(
        &mut self,
        name: &str,
        tolerance: Tolerance,
        program: impl Fn(&Device) -> ambidex::Result<P>,
        peer: impl FnOnce() -> Vec<Variant<'v>>,
    ) {
        let path = format!("{}/{}/{name}", self.kind.id(), self.group);
        self.bench.row(&path, |row| {
            let measure = AssertUnwindSafe(|| self.measure(row, tolerance, program, peer()));
            let outcome = catch_unwind(measure).unwrap_or_else(|_| Err("it panicked".into()));
            match &outcome {
                Ok((times, notes)) => self.report(name, *times, &notes.join("; ")),
                Err(_) => self.report(name, [None; 3], "FAILED"),
            }
            outcome.map(drop)
        });
    }

    /// The times in a flow, one by one and of the peer, and the row's notes.
    fn measure<P: Program>(
        &self,
        row: Row,
        tolerance: Tolerance,
        program: impl Fn(&Device) -> ambidex::Result<P>,
        variants: Vec<Variant>,
    ) -> Result<([Option<f64>; 3], Vec<String>)> {
        let launches = |device: &Device, in_a_flow| -> Result<_> {
            Ok(Launches {
                program: program(device)?,
                device: device.clone(),
                in_a_flow,
            })
        };
        let mut judge = Judge {
            row,
            expected: first_result(&mut launches(&self.bench.cpu, false)?)?,
            notes: Vec::new(),
        };
        let ours = self.kind.pick(tolerance.strict(), tolerance);
        let flow = Variant::new("in a flow", || launches(self.device, true));
        let flow = judge.admit(flow, ours);
        let one_by_one = Variant::new("one by one", || launches(self.device, false));
        let one_by_one = judge.admit(one_by_one, ours);
        let peer = self.fastest(&mut judge, variants, tolerance)?;
        let entries = [
            flow.as_ref().map(contender),
            one_by_one.as_ref().map(contender),
            peer.as_ref().map(contender),
        ];
        let entries = entries.map(|entry| entry.map(Ok));
        Ok((row.race(entries)?, judge.notes))
    }

    /// The fastest of a peer's variants that are right. The best of each other form is noted.
    fn fastest<'v>(
        &self,
        judge: &mut Judge,
        variants: Vec<Variant<'v>>,
        tolerance: Tolerance,
    ) -> Result<Option<Shared<'v>>> {
        if variants.is_empty() {
            judge.notes.push(format!("{} is missing", self.peer));
        }
        let right: Vec<_> = variants
            .into_iter()
            .filter_map(|variant| Some((variant.name.clone(), judge.admit(variant, tolerance)?)))
            .collect();
        let mut contenders: Vec<_> = right.iter().map(|(_, runner)| contender(runner)).collect();
        let times = match contenders.len() {
            0 => return Ok(None),
            1 => vec![1.0],
            _ => HEATS.race(&mut contenders.iter_mut().collect::<Vec<_>>())?,
        };
        drop(contenders);
        let mut ranking: Vec<_> = times.into_iter().zip(right).collect();
        ranking.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranking = ranking.into_iter();
        let (least, (name, runner)) = ranking.next().expect("there is a variant");
        let mut forms = vec![form_of(&name).to_owned()];
        judge.notes.push(name);
        for (time, (name, _)) in ranking {
            let form = form_of(&name).to_owned();
            if !forms.contains(&form) {
                judge
                    .notes
                    .push(format!("{form} takes {:.2}×", time / least));
                forms.push(form);
            }
        }
        Ok(Some(runner))
    }

    fn report(&mut self, name: &str, [flow, one_by_one, peer]: [Option<f64>; 3], notes: &str) {
        let entries = [
            time(flow),
            time(one_by_one),
            speedup(flow, one_by_one),
            time(peer),
            speedup(flow, peer),
            notes.into(),
        ];
        self.table.row(name, &entries);
        self.against_launches.push(name, flow, one_by_one);
        self.against_peer.push(name, flow, peer);
    }

    pub fn summarise(self) {
        self.against_launches
            .summarise(self.bench, "the launches one by one");
        self.against_peer.summarise(self.bench, self.peer);
    }
}
