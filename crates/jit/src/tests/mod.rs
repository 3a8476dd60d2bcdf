//! Each instruction set against the interpreter, on IR in text form, with every buffer between
//! guard pages. Each runs as it is on this machine, and again with capabilities and tuning that are
//! drawn from the kernel's text. `AMBIDEX_RANDOM_SEED` gives other draws.

mod loops;
mod memory;
mod operations;
mod paths;
mod resources;
mod snapshots;
mod tiles;
mod verifier;
mod windows;

use crate::{Cpu, Isa, kernel::Kernel};
use ambidex_core::{
    Grid, Interpreter, Result,
    backend::{Backend, Binding, Executable, Launch},
    ir::Function,
};
use std::hash::{Hash, Hasher};

/// Bytes that touch an inaccessible page at one end.
struct Guarded {
    mapping: *mut u8,
    mapped: usize,
    start: *mut u8,
    len: usize,
}

impl Guarded {
    fn new(bytes: &[u8], at_end: bool) -> Self {
        // SAFETY: it maps fresh pages, and touches only those that it has made accessible.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let inner = bytes.len().max(1).next_multiple_of(page);
            let mapped = inner + 2 * page;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let mapping = libc::mmap(std::ptr::null_mut(), mapped, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            assert_eq!(
                libc::mprotect(mapping.add(page), inner, libc::PROT_READ | libc::PROT_WRITE),
                0
            );
            let start = mapping
                .cast::<u8>()
                .add(page + if at_end { inner - bytes.len() } else { 0 });
            start.copy_from(bytes.as_ptr(), bytes.len());
            Self {
                mapping: mapping.cast(),
                mapped,
                start,
                len: bytes.len(),
            }
        }
    }

    fn to_vec(&self) -> Vec<u8> {
        // SAFETY: these bytes are mapped until `self` is dropped.
        unsafe { std::slice::from_raw_parts(self.start, self.len).to_vec() }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: it is this value's own mapping.
        unsafe { libc::munmap(self.mapping.cast(), self.mapped) };
    }
}

fn run(
    kernel: &dyn Executable,
    grid: &Grid,
    args: &[u8],
    buffers: &[Vec<u8>],
    at_end: bool,
) -> Result<Vec<Vec<u8>>> {
    let guarded: Vec<_> = buffers
        .iter()
        .map(|bytes| Guarded::new(bytes, at_end))
        .collect();
    let bindings: Vec<_> = guarded
        .iter()
        .map(|buffer| Binding::Host {
            start: buffer.start,
            bytes: buffer.len,
        })
        .collect();
    // SAFETY: the buffers are this call's own, and each test gives them the lengths that its kernel
    // needs.
    unsafe {
        kernel.launch(Launch {
            domain: &grid.domain()?,
            args,
            buffers: &bindings,
            after: &[],
        })
    }?;
    Ok(guarded.iter().map(Guarded::to_vec).collect())
}

fn random_bytes(len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u8(..)).collect()
}

/// A CPU that depends only on the seed and on `AMBIDEX_RANDOM_SEED`.
fn drawn(isa: Isa, seed: impl Hash) -> Cpu {
    let mut hasher = rustc_hash::FxHasher::default();
    (isa, seed, std::env::var("AMBIDEX_RANDOM_SEED").ok()).hash(&mut hasher);
    let mut random = fastrand::Rng::with_seed(hasher.finish());
    Cpu::unchecked(isa).drawn(&mut |len| random.usize(..len))
}

/// One kernel on the interpreter and on several CPUs.
struct Subject {
    text: String,
    oracle: std::sync::Arc<dyn Executable>,
    kernels: Vec<(Cpu, Kernel)>,
}

impl Subject {
    fn new(text: &str) -> Self {
        Self::on(
            text,
            Isa::ALL
                .into_iter()
                .flat_map(|isa| [Cpu::unchecked(isa), drawn(isa, text)]),
        )
    }

    /// Code for an instruction set that this machine lacks is still made, and decoded again.
    fn on(text: &str, cpus: impl IntoIterator<Item = Cpu>) -> Self {
        let function: Function = text
            .parse()
            .unwrap_or_else(|error| panic!("{error}\n{text}"));
        let mut kernels = Vec::new();
        for cpu in cpus {
            let kernel = Kernel::new(function.clone(), cpu).unwrap();
            if cpu.isa.is_available() {
                kernels.push((cpu, kernel));
            } else if cfg!(target_arch = "x86_64") {
                let listing = kernel.listing();
                let code = listing
                    .unwrap_or_else(|error| panic!("{cpu:?}: {error}\n{text}"))
                    .code;
                assert!(!code.contains("(bad)") && code.ends_with("ret\n"), "{code}");
            }
        }
        Self {
            text: text.into(),
            oracle: Interpreter.load(function).unwrap(),
            kernels,
        }
    }

    /// Requires the interpreter's bytes, or its error, of every CPU.
    fn check(
        &self,
        grid: impl Into<Grid>,
        args: &[u8],
        buffers: &[Vec<u8>],
    ) -> Result<Vec<Vec<u8>>> {
        let grid = grid.into();
        let expected = run(&*self.oracle, &grid, args, buffers, true);
        for ((cpu, kernel), at_end) in self
            .kernels
            .iter()
            .flat_map(|kernel| [(kernel, true), (kernel, false)])
        {
            let context = || format!("{cpu:?}, {grid:?}, args {args:?}\n{}", self.text);
            match (run(kernel, &grid, args, buffers, at_end), &expected) {
                (Ok(found), Ok(expected)) => {
                    for (buffer, (found, expected)) in found.iter().zip(expected).enumerate() {
                        if let Some(at) = found.iter().zip(expected).position(|(a, b)| a != b) {
                            let [found, expected] =
                                [found, expected].map(|bytes| &bytes[at..bytes.len().min(at + 16)]);
                            panic!(
                                "buffer {buffer} has {found:x?} at byte {at}, not {expected:x?}: \
                                 {}",
                                context()
                            );
                        }
                    }
                }
                (found, expected) => assert_eq!(
                    found.err().as_ref(),
                    expected.as_ref().err(),
                    "{}",
                    context()
                ),
            }
        }
        expected
    }
}
