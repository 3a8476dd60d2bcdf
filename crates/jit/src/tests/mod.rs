//! Each target against the interpreter, on IR in text form, with every buffer between guard pages.

mod loops;
mod memory;
mod operations;
mod resources;
mod tiles;
mod windows;

use crate::{Target, kernel::Kernel};
use ambidex_core::{
    Grid, Interpreter, Result,
    backend::{Backend, Binding, Executable, Launch},
    ir::Function,
};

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
            let (mapped, flags) = (inner + 2 * page, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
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

/// One kernel on the interpreter and on every target.
struct Subject {
    text: String,
    oracle: std::sync::Arc<dyn Executable>,
    targets: Vec<(Target, Kernel)>,
}

impl Subject {
    /// Code for a target that this machine lacks is still made, and decoded again.
    fn new(text: &str) -> Self {
        let function: Function = text
            .parse()
            .unwrap_or_else(|error| panic!("{error}\n{text}"));
        let mut targets: Vec<_> = Target::ALL
            .map(|target| (target, Kernel::new(function.clone(), target).unwrap()))
            .into();
        if cfg!(target_arch = "x86_64") {
            for (target, kernel) in targets.iter().filter(|(target, _)| !target.is_available()) {
                let listing = kernel
                    .listing()
                    .unwrap_or_else(|error| panic!("{target}: {error}\n{text}"))
                    .code;
                assert!(
                    !listing.contains("(bad)") && listing.ends_with("ret\n"),
                    "{listing}"
                );
            }
        }
        targets.retain(|(target, _)| target.is_available());
        Self {
            text: text.into(),
            oracle: Interpreter.load(function).unwrap(),
            targets,
        }
    }

    /// Requires the interpreter's bytes, or its error, of every target.
    fn check(
        &self,
        grid: impl Into<Grid>,
        args: &[u8],
        buffers: &[Vec<u8>],
    ) -> Result<Vec<Vec<u8>>> {
        let grid = grid.into();
        let expected = run(&*self.oracle, &grid, args, buffers, true);
        for ((target, kernel), at_end) in self
            .targets
            .iter()
            .flat_map(|target| [(target, true), (target, false)])
        {
            let context = || format!("{target}, {grid:?}, args {args:?}\n{}", self.text);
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
