//! Threads launch, fault, panic, run out of memory, read and `sync` at random, and a model of the
//! rules checks what each hears.

use crate::{
    common::*,
    mishaps::count_hungrily,
    trouble::{panicking_at, starved},
};
use ambidex::{DeviceKind, Error, ErrorKind, Result, prelude::*};
use fastrand::Rng;
use std::{
    collections::BTreeSet,
    panic::{self, AssertUnwindSafe},
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
};

const LEN: usize = 12;
const THREADS: u64 = 3;
const STEPS: usize = 60;

/// Names one planned failure, and stands in its message. As a number of bytes, no device can
/// allocate it.
type Token = u64;
const FIRST_TOKEN: Token = 1 << 50;

fn new_token() -> Token {
    static NEXT: AtomicU64 = AtomicU64::new(FIRST_TOKEN);
    NEXT.fetch_add(1, Relaxed)
}

fn token_of(error: &Error) -> Token {
    let text = error.to_string();
    let mut numbers = text
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok());
    numbers
        .find(|&number| number >= FIRST_TOKEN)
        .unwrap_or_else(|| panic!("nobody planned this: {error}"))
}

fn count_of(error: &Error) -> usize {
    let text = error.to_string();
    text.split_once(" launches failed").map_or(1, |(start, _)| {
        start.rsplit('(').next().unwrap().parse().unwrap()
    })
}

#[kernel]
fn mix(_: &Space, x: &u32, y: &mut u32) {
    *y = y.wrapping_mul(3).wrapping_add(*x);
}

/// It is `mix`, unless it is given a token.
#[kernel]
fn risk(space: &Space, x: &u32, y: &mut u32, token: u64) {
    assert!(token == 0 || space.x != 5, "planned {}", token);
    *y = y.wrapping_mul(3).wrapping_add(*x);
}

#[kernel]
fn judge(space: &Space, _x: &u32, token: u64) {
    assert!(token == 0 || space.x != 5, "planned {}", token);
}

#[kernel]
fn peek(_: &Space, bytes: &[u8], y: &mut u32) {
    *y = bytes[0] as u32;
}

/// A buffer, and what the model says of it.
struct Tracked {
    buffer: Buffer<u32>,
    value: u32,
    /// The failures that have reached it. It gives one of them, or if there are none, its elements.
    poison: BTreeSet<Token>,
}

impl Tracked {
    fn zeros(device: &Device) -> Self {
        Self {
            buffer: device.zeros(LEN).unwrap(),
            value: 0,
            poison: BTreeSet::new(),
        }
    }
}

struct Actor<'a> {
    rng: Rng,
    buffers: Vec<Tracked>,
    /// Where threads swap buffers, with whatever is queued on them.
    market: &'a Mutex<Tracked>,
    /// Failures of this thread's launches that it has to hear of.
    owed: BTreeSet<Token>,
    /// Failures that it may hear of, as timing decides: mostly other threads', whose poison stopped
    /// its launches.
    perhaps_owed: BTreeSet<Token>,
    heard: BTreeSet<Token>,
}

impl Actor<'_> {
    /// Takes an error that a launch or a read gave, which is one of `expected`.
    fn hear(&mut self, error: &Error, expected: &BTreeSet<Token>) {
        let token = token_of(error);
        assert!(
            expected.contains(&token) && count_of(error) == 1,
            "expected one of {expected:?}: {error}"
        );
        self.owed.remove(&token);
        self.perhaps_owed.remove(&token);
        self.heard.insert(token);
    }

    /// Takes the result of a launch that wrote `output`, took `poison`, and would fail by itself
    /// with `own`.
    fn launched(
        &mut self,
        result: Result<()>,
        output: &mut Tracked,
        mut poison: BTreeSet<Token>,
        own: Option<Token>,
    ) {
        poison.extend(&output.poison);
        let was_healthy = poison.is_empty();
        poison.extend(own.filter(|_| was_healthy));
        match result {
            Err(error) => self.hear(&error, &poison),
            Ok(()) if was_healthy => self.owed.extend(own),
            Ok(()) => self.perhaps_owed.extend(
                poison
                    .difference(&self.heard)
                    .filter(|it| !self.owed.contains(it)),
            ),
        }
        output.poison = poison;
    }

    fn step(&mut self, device: &Device, is_in_flow: bool) {
        let mut target = self
            .buffers
            .swap_remove(self.rng.usize(..self.buffers.len()));
        let source = self.rng.usize(..self.buffers.len());
        let value = self.buffers[source].value;
        let poison = self.buffers[source].poison.clone();
        let token = (self.rng.u32(..3) == 0).then(new_token);
        match self.rng.u32(..22) {
            choice @ 0..9 => {
                let x = &self.buffers[source].buffer;
                let y = &mut target.buffer;
                let token = token.filter(|_| choice >= 4);
                let result = match choice {
                    0..4 => mix::run(device, LEN, x, y),
                    _ => risk::run(device, LEN, x, y, token.unwrap_or(0)),
                };
                target.value = target.value.wrapping_mul(3).wrapping_add(value);
                self.launched(result, &mut target, poison, token);
            }
            9 => {
                let expected = if poison.is_empty() {
                    token.into_iter().collect()
                } else {
                    poison
                };
                match judge::run(
                    device,
                    LEN,
                    &self.buffers[source].buffer,
                    token.unwrap_or(0),
                ) {
                    Ok(()) => assert!(expected.is_empty(), "a verdict hid {expected:?}"),
                    Err(error) => self.hear(&error, &expected),
                }
            }
            10 | 11 => self.read(&target),
            12..15 => {
                target.value = self.rng.u32(..);
                target.poison.clear();
                target.buffer.fill(target.value).unwrap();
            }
            15 | 16 => target = Tracked::zeros(device),
            17 => std::mem::swap(&mut target, &mut self.market.lock().unwrap()),
            18 => self.sync(device),
            19 if target.poison.is_empty() => {
                self.run_out_of_memory(device, &mut target, is_in_flow)
            }
            20 if target.poison.is_empty() && !is_in_flow => {
                self.panic_in_flow(device, &mut target)
            }
            _ => {}
        }
        self.buffers.push(target);
    }

    fn read(&mut self, tracked: &Tracked) {
        let read = if self.rng.bool() {
            tracked.buffer.to_vec()
        } else {
            pollster::block_on(tracked.buffer.to_vec_async())
        };
        match read {
            Ok(elements) => assert_eq!(
                (elements, &tracked.poison),
                (vec![tracked.value; LEN], &BTreeSet::new())
            ),
            Err(error) => self.hear(&error, &tracked.poison),
        }
    }

    fn run_out_of_memory(&mut self, device: &Device, target: &mut Tracked, is_in_flow: bool) {
        if is_in_flow {
            let token = new_token();
            let result = peek::run(
                device,
                LEN,
                &device.zeros(token as usize).unwrap(),
                &mut target.buffer,
            );
            self.launched(result, target, BTreeSet::new(), Some(token));
        } else if device.kind() == DeviceKind::Cpu {
            let result = starved(|| count_hungrily::run(device, LEN, &mut target.buffer));
            assert_eq!(result.unwrap_err().kind(), ErrorKind::OutOfMemory);
        }
    }

    fn panic_in_flow(&mut self, device: &Device, target: &mut Tracked) {
        // This first runs whatever another thread's flow has queued on the buffer, which has no
        // panic planned.
        target.buffer.fill(target.value).unwrap();
        let token = new_token();
        let work = || device.flow(|flow| mix::run(flow, LEN, &[1; LEN], &mut target.buffer));
        if self.rng.bool() {
            // A launch on host memory is not queued, so it panics before it begins.
            assert!(panicking_at("launch", &token.to_string(), work).is_none());
            return;
        }
        let zeros = device.zeros(LEN).unwrap();
        let work = || device.flow(|flow| mix::run(flow, LEN, &zeros, &mut target.buffer));
        match panicking_at("launch", &token.to_string(), work) {
            // Another thread's `sync` ran the launch first.
            Some(result) => {
                assert_eq!(result, Ok(()));
                target.value = target.value.wrapping_mul(3);
            }
            None => {
                target.poison.insert(token);
                self.heard.insert(token);
            }
        }
    }

    /// Takes what a `sync` or the end of a flow gave. It has to cover `sure`, and may cover
    /// `possible` as well.
    fn collect(&mut self, result: Result<()>, sure: &BTreeSet<Token>, possible: &BTreeSet<Token>) {
        let count = result.as_ref().err().map_or(0, count_of);
        let all = sure | possible;
        assert!(
            (sure.len()..=all.len()).contains(&count),
            "{result:?} for {sure:?}, and perhaps {possible:?}"
        );
        self.owed.retain(|token| !sure.contains(token));
        self.heard.extend(sure);
        if let Err(error) = result {
            let token = token_of(&error);
            assert!(all.contains(&token), "expected one of {all:?}: {error}");
            self.owed.remove(&token);
            self.perhaps_owed.remove(&token);
            self.heard.insert(token);
            if count > 1 {
                // The error does not say which others it stands for.
                self.perhaps_owed
                    .extend(self.owed.extract_if(.., |token| possible.contains(token)));
            }
        }
    }

    fn sync(&mut self, device: &Device) {
        let sure = self.owed.clone();
        let possible = std::mem::take(&mut self.perhaps_owed);
        self.collect(device.sync(), &sure, &possible);
    }

    fn flow(&mut self, device: &Device) {
        let earlier = self.owed.clone();
        let steps = self.rng.usize(..10);
        let panics = self.rng.u32(..5) == 0;
        let body = |flow: &ambidex::Flow| {
            (0..steps).for_each(|_| self.step(flow, true));
            if panics {
                panic::resume_unwind(Box::new(()))
            } else {
                Ok(())
            }
        };
        match panic::catch_unwind(AssertUnwindSafe(|| device.flow(body))) {
            Ok(result) => {
                let own = &self.owed - &earlier;
                let sure = if is_gpu(device) {
                    BTreeSet::new()
                } else {
                    own.clone()
                };
                self.collect(result, &sure, &(&own | &self.perhaps_owed));
            }
            Err(payload) if payload.is::<()>() => {}
            Err(payload) => panic::resume_unwind(payload),
        }
    }

    fn act(mut self, device: &Device) {
        for _ in 0..STEPS {
            if self.rng.u32(..4) == 0 {
                self.flow(device)
            } else {
                self.step(device, false)
            }
        }
        self.sync(device);
        for tracked in std::mem::take(&mut self.buffers) {
            self.read(&tracked);
        }
        self.sync(device);
    }
}

fn play(device: &Device, seed: u64) {
    let market = &Mutex::new(Tracked::zeros(device));
    thread::scope(|scope| {
        for number in 0..THREADS {
            let actor = Actor {
                rng: Rng::with_seed(seed.wrapping_mul(THREADS).wrapping_add(number)),
                buffers: (0..4).map(|_| Tracked::zeros(device)).collect(),
                market,
                owed: BTreeSet::new(),
                perhaps_owed: BTreeSet::new(),
                heard: BTreeSet::new(),
            };
            let named = thread::Builder::new().name(format!("seed {seed} on {}", device.name()));
            named.spawn_scoped(scope, || actor.act(device)).unwrap();
        }
    });
}

#[test]
fn threads_hear_of_just_what_the_rules_give_them() {
    each(|device| {
        seeds(if is_gpu(device) { 1 } else { 4 }).for_each(|seed| play(device, seed));
        Ok(())
    });
}

#[test]
fn the_rules_hold_on_a_split_device() {
    each_compiled(|device| {
        let split = Device::split([device.clone(), Device::check()])?;
        seeds(1).for_each(|seed| play(&split, seed));
        Ok(())
    });
}
