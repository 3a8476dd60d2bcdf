//! The benchmark's kernels in CubeCL on wgpu, behind the functions of `launch.h`. Launches are
//! checked, as Ambidex's are.

#![allow(clippy::missing_safety_doc, reason = "launch.h gives the contract")]

mod kernels;
mod lent;

use cubecl::prelude::*;
use cubecl::{Device, client::Client, future::block_on, server::Handle};
use std::{slice, sync::LazyLock};

static CLIENT: LazyLock<Client> = LazyLock::new(|| Device::Wgpu(Default::default()).client());

#[repr(C)]
pub struct Launch {
    range: [u32; 2],
    size: [u32; 3],
    block: u32,
    bytes: [u32; 4],
    values: [f32; 4],
}

pub struct Buffer {
    handle: Handle,
    size: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn peer_allocate(size: usize) -> Box<Buffer> {
    Box::new(Buffer {
        handle: CLIENT.empty(size),
        size,
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn peer_free(_: Box<Buffer>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn peer_write(buffer: &Buffer, from: *const u8, size: usize) {
    // SAFETY: the caller gives `size` bytes, and leaves them alone until `peer_sync`, by when
    // CubeCL has read them.
    CLIENT.write(&buffer.handle, unsafe { lent::bytes(from, size) });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn peer_read(buffer: &Buffer, to: *mut u8, size: usize) {
    // SAFETY: the caller gives `size` bytes.
    unsafe { slice::from_raw_parts_mut(to, size) }
        .copy_from_slice(&CLIENT.read_one_unchecked(buffer.handle.clone()));
}

#[unsafe(no_mangle)]
pub extern "C" fn peer_sync() -> bool {
    block_on(CLIENT.sync())
        .map_err(|error| eprintln!("CubeCL: {error:?}"))
        .is_ok()
}

/// An axis has at most 65,535 workgroups, so a long line is folded.
fn line(launch: &Launch) -> (CubeCount, CubeDim) {
    let blocks = launch.size[0].div_ceil(launch.block);
    let rows = blocks.div_ceil(1 << 15);
    (
        CubeCount::Static(blocks.div_ceil(rows), rows, 1),
        CubeDim::new_1d(launch.block),
    )
}

fn plane(launch: &Launch) -> (CubeCount, CubeDim) {
    let [width, height, _] = launch.size;
    let rows = launch.block / 32;
    (
        CubeCount::Static(width.div_ceil(32), height.div_ceil(rows), 1),
        CubeDim::new_2d(32, rows),
    )
}

macro_rules! export {
    (
        $($name:ident: $geometry:ident, [$($buffer:ident),*],
        |$launch:pat_param| [$($value:expr),*];)*
    ) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("peer_", stringify!($name)))]
            extern "C" fn start(
                launch: &Launch,
                &[$($buffer),*]: &[&Buffer; [$(stringify!($buffer)),*].len()],
            ) {
                let (count, dim) = $geometry(launch);
                let $launch = launch;
                // SAFETY: each buffer holds `size` bytes, and every kernel's elements are words.
                $(
                    let $buffer = unsafe {
                        BufferArg::from_raw_parts($buffer.handle.clone(), $buffer.size / 4)
                    };
                )*
                kernels::$name::launch(&CLIENT, count, dim, $($buffer,)* $($value),*);
            }
        };
    )*};
}

export! {
    saxpy: line, [x, y], |l| [l.values[0]];
    mandelbrot: plane, [steps], |l| [l.size[0], l.size[1], l.values[0] as u32];
    nbody: line, [positions, bodies, accelerations], |_| [];
    black_scholes: line, [spots, strikes, years, calls], |l| [l.values[0], l.values[1]];
    hash: line, [keys, digests], |l| [l.values[0] as u32];
    stencil_2d: plane, [heat, next], |l| [l.size[0], l.size[1], l.values[0]];
    search: line, [keys, sorted, ranks], |_| [];
    warm_up: line, [y], |_| [];
    nudge: line, [y], |l| [l.values[0]];
}
