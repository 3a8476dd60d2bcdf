//! Threads, stacks and code memory.

use super::*;
use crate::runtime::{
    schedule::{self, Grain, Pace, Work},
    scratch::Scratch,
};
use ambidex_core::{ErrorKind, error};
use rayon::prelude::*;
use std::{
    ops::Range,
    sync::atomic::{AtomicU8, Ordering::Relaxed},
};

struct Marks {
    marks: Vec<AtomicU8>,
    /// Items that fail.
    bad: Vec<usize>,
}

impl Marks {
    fn new(len: usize, bad: &[usize]) -> Self {
        Self {
            marks: (0..len).map(|_| AtomicU8::new(0)).collect(),
            bad: bad.into(),
        }
    }

    fn run_and_check(&self, pace: &Pace) {
        schedule::run(self, pace).unwrap();
        assert!(
            self.marks[self.items()]
                .iter()
                .all(|mark| mark.load(Relaxed) == 1)
        );
    }
}

impl Work for Marks {
    fn items(&self) -> Range<usize> {
        3..self.marks.len()
    }

    fn grain(&self) -> Grain {
        Grain { size: 8, phase: 5 }
    }

    fn locality(&self) -> usize {
        self.marks.len() % 100
    }

    fn equip(&self) -> Result<Scratch> {
        Ok(Scratch::new(0).unwrap())
    }

    fn run(&self, _: &mut Scratch, items: Range<usize>) -> Result<()> {
        items.into_iter().try_for_each(|item| {
            self.marks[item].fetch_add(1, Relaxed);
            if self.bad.contains(&item) {
                Err(error!(Fault, "{item}"))
            } else {
                Ok(())
            }
        })
    }
}

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}

#[test]
fn each_item_runs_once_from_any_thread() {
    let lock = parking_lot::Mutex::new(());
    for pace in [Pace::new(None), Pace::new(Some(1.0)), Pace::new(Some(1e6))] {
        let launch = |len| Marks::new(len, &[]).run_and_check(&pace);
        [4, 11, 12, 1000, 50_001].into_iter().for_each(launch);
        // A thread that waited by running other jobs would take this lock twice.
        pool(5).install(|| {
            (0..40)
                .into_par_iter()
                .for_each(|n| drop((lock.lock(), launch(4 + 500 * n))))
        });
    }
}

#[test]
fn the_lowest_failure_is_reported() {
    pool(4).install(|| {
        for _ in 0..20 {
            let error = schedule::run(
                &Marks::new(40_000, &[9_990, 10_010, 30_010]),
                &Pace::new(None),
            )
            .unwrap_err();
            assert_eq!(error.to_string(), "9990");
        }
    });
}

fn with_local(len: u32) -> Function {
    let text = format!(
        "kernel \"big\"\n out = buffer \"out\" 4 per_point writable\n a = local \"a\" i32 * {len}
         slot: i64 = slot\n i: i32 = index\n j: i32 = load i32 out[slot * 4 + 0]\n k: i32 = sub \
         {}i32, j
         declare a\n store i32 a[k * 1 + 0], i\n l: i32 = xor j, {}i32\n r: i32 = load i32 a[l * 1 \
         + 0]
         store i32 out[slot * 4 + 0], r\n return",
        len - 1,
        len - 1
    );
    text.parse().unwrap()
}

#[test]
fn large_local_arrays_are_not_on_the_stack() {
    let on_small_stack = std::thread::Builder::new().stack_size(256 << 10).spawn(|| {
        for isa in Isa::available() {
            let launch = |len| {
                run(
                    &Kernel::new(with_local(len), Cpu::new(isa)?)?,
                    &5.into(),
                    &[],
                    &[vec![0; 20]],
                    true,
                )
            };
            assert_eq!(
                launch(1 << 20).unwrap()[0],
                bytemuck::cast_slice::<u32, u8>(&[0, 1, 2, 3, 4])
            );
            assert_eq!(launch(1 << 28).unwrap_err().kind(), ErrorKind::Unsupported);
        }
    });
    on_small_stack.unwrap().join().unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn code_is_never_writable_and_is_freed() {
    let executable = || {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let anonymous = maps
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>())
            .filter(|fields| fields.len() == 5);
        let pages = anonymous
            .filter(|fields| fields[1].contains('x'))
            .map(|fields| {
                assert!(!fields[1].contains('w'), "{fields:?}");
                let (start, end) = fields[0].split_once('-').unwrap();
                (usize::from_str_radix(end, 16).unwrap()
                    - usize::from_str_radix(start, 16).unwrap())
                    / 4096
            });
        pages.sum::<usize>()
    };
    // Other tests compile meanwhile, but hold far fewer pages than this.
    const KERNELS: usize = 200;
    let function: Function = "kernel \"empty\"\n return".parse().unwrap();
    let isas = Isa::available().into_iter().cycle().take(KERNELS);
    let kernels: Vec<_> = isas
        .map(|isa| Kernel::new(function.clone(), Cpu::new(isa).unwrap()).unwrap())
        .collect();
    kernels.iter().for_each(|kernel| kernel.prepare().unwrap());
    let loaded = executable();
    drop(kernels);
    assert!(executable() + KERNELS / 2 < loaded);
}
