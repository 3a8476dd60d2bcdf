//! The pipelines that `benches/peers/halide` has compiled ahead of time.

use crate::contest::{Runner, Variant};
use crate::harness::array::{Array, Memory};
use crate::harness::peers::{Peer, Pointer};
use crate::harness::{Bench, Kind, Result};
use std::ffi::{CStr, CString, c_char};

/// The functions of `benches/peers/halide/library.cpp`.
#[derive(Clone, Copy)]
struct Library {
    schedule: unsafe extern "C" fn(*const c_char, bool, i32) -> *const c_char,
    open: unsafe extern "C" fn(*const c_char, bool, i32, Region, Region, i32) -> Pointer,
    run: unsafe extern "C" fn(Pointer) -> bool,
    wait: unsafe extern "C" fn(Pointer) -> bool,
    read: unsafe extern "C" fn(Pointer) -> bool,
    close: unsafe extern "C" fn(Pointer),
}

#[repr(C)]
struct Region {
    start: *const u8,
    size: usize,
}

impl Library {
    fn new(peer: Peer) -> Result<Self> {
        // SAFETY: the fields' types are those of the functions.
        unsafe {
            Ok(Self {
                schedule: peer.function("schedule")?,
                open: peer.function("open")?,
                run: peer.function("run")?,
                wait: peer.function("wait")?,
                read: peer.function("read")?,
                close: peer.function("close")?,
            })
        }
    }
}

struct Pipeline {
    library: Library,
    handle: Pointer,
    /// The library reads this and writes the output, until the handle is closed.
    _input: Array<u8>,
    output: Memory,
}

impl Pipeline {
    fn call(&self, function: unsafe extern "C" fn(Pointer) -> bool) -> Result<()> {
        // SAFETY: the handle is open, and its memory is alive.
        let worked = unsafe { function(self.handle) };
        worked.then_some(()).ok_or("Halide failed".into())
    }
}

impl Runner for Pipeline {
    fn run(&mut self) -> Result<()> {
        self.call(self.library.run)
    }

    fn wait(&self) -> Result<()> {
        self.call(self.library.wait)
    }

    fn result(&self) -> Result<Vec<u8>> {
        self.call(self.library.read)?;
        Ok(self.output.get().to_vec())
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and nothing uses it afterwards.
        unsafe { (self.library.close)(self.handle) }
    }
}

/// Each schedule of a pipeline for this kind of device.
pub fn schedules(
    bench: &Bench,
    kind: Kind,
    name: &str,
    input: Array<u8>,
    output_size: usize,
) -> Vec<Variant<'static>> {
    let Some(Ok(library)) = bench.peers.halide.map(Library::new) else {
        return Vec::new();
    };
    let on_gpu = kind == Kind::Gpu;
    let name = CString::new(name).expect("a name has no zero in it");
    let variant = |number| {
        // SAFETY: the name is a C string, and the result is null or a static C string.
        let schedule = unsafe {
            let schedule = (library.schedule)(name.as_ptr(), on_gpu, number);
            CStr::from_ptr(schedule.as_ref()?)
        };
        let name = name.clone();
        let input = input.clone();
        Some(Variant::new(&schedule.to_string_lossy(), move || {
            let mut output = Memory::new(output_size);
            let from = Region {
                start: input.as_ptr(),
                size: input.len(),
            };
            let to = Region {
                start: output.get_mut().as_mut_ptr(),
                size: output_size,
            };
            let threads = rayon::current_num_threads() as i32;
            // SAFETY: the regions outlive the handle, and the library checks their sizes.
            let handle =
                unsafe { (library.open)(name.as_ptr(), on_gpu, number, from, to, threads) };
            if handle.is_null() {
                return Err("Halide's pipeline has other sizes".into());
            }
            Ok(Pipeline {
                library,
                handle,
                _input: input,
                output,
            })
        }))
    };
    (0..).map_while(variant).collect()
}
