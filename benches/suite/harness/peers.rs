//! Peers in other languages, loaded from the shared libraries that `benches/peers/build.sh` makes.

use super::{Result, native};
use libloading::Library;
use std::ffi::c_void;
use std::path::Path;

/// What a peer's kernel is told besides its buffers. It matches `benches/peers/launch.h`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Launch {
    /// The range of the slowest axis that one CPU task runs.
    pub begin: i32,
    pub end: i32,
    pub size: [i32; 3],
    /// The number of threads in a GPU block.
    pub block: i32,
    /// The size of each input.
    pub bytes: [u32; 4],
    /// The kernel's scalar arguments. Integers among them are small enough to be exact.
    pub values: [f32; 4],
}

pub type Pointer = *mut c_void;

/// A peer's library. It is never unloaded, since some peers keep threads of their own.
#[derive(Clone, Copy)]
pub struct Peer(&'static Library);

impl Peer {
    /// Gives `None` if the peer was not built.
    fn open(folder: &Path, name: &str) -> Result<Option<Self>> {
        let path = folder.join(format!("{name}.so"));
        if !path.exists() {
            return Ok(None);
        }
        // SAFETY: the folder holds this repository's own peers, whose initialisers are harmless.
        Ok(Some(Self(Box::leak(Box::new(unsafe {
            Library::new(path)?
        })))))
    }

    /// # Safety
    /// `F` is the function's type.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller gives the right type, and the library stays loaded.
        Ok(*unsafe { self.0.get::<F>(format!("peer_{name}").as_bytes()) }?)
    }

    pub fn has(self, name: &str) -> bool {
        // SAFETY: any function's address is a pointer.
        unsafe { self.function::<Pointer>(name) }.is_ok()
    }
}

/// The ISPC kernels, compiled for one target and width.
pub struct IspcTarget {
    pub name: String,
    /// With ISPC's own choices, so it fuses multiplications and additions.
    pub default: Peer,
    pub fast: Peer,
    /// The time that ISPC took to compile the default kernels, divided by their number.
    pub compile_seconds: f64,
}

/// A kernel of an [`IspcTarget`], which takes the launch and then a pointer to each buffer.
#[derive(Clone, Copy)]
pub struct IspcKernel(Pointer);

// SAFETY: it is the address of code that keeps no state.
unsafe impl Sync for IspcKernel {}

impl IspcKernel {
    pub fn new(peer: Peer, name: &str) -> Result<Self> {
        // SAFETY: any function's address is a pointer.
        unsafe { peer.function(name) }.map(Self)
    }

    /// # Safety
    /// The buffers are those that the kernel takes, and no other thread runs the same points.
    pub unsafe fn call(self, launch: &Launch, buffers: &[Pointer]) {
        macro_rules! call {
            ($($buffer:ident),*) => {
                // SAFETY: the kernel takes as many pointers as the caller gives.
                unsafe {
                    let kernel: unsafe extern "C" fn(&Launch, $($buffer: Pointer),*) =
                        std::mem::transmute(self.0);
                    kernel(launch, $($buffer),*)
                }
            };
        }
        match *buffers {
            [a] => call!(a),
            [a, b] => call!(a, b),
            [a, b, c] => call!(a, b, c),
            [a, b, c, d] => call!(a, b, c, d),
            [a, b, c, d, e] => call!(a, b, c, d, e),
            _ => unreachable!("a peer's kernel takes one to five buffers"),
        }
    }
}

/// CUDA or CubeCL. Each has its own memory and queue, behind the functions of
/// `benches/peers/launch.h`.
#[derive(Clone, Copy)]
pub struct GpuPeer {
    pub library: Peer,
    allocate: unsafe extern "C" fn(usize) -> Pointer,
    free: unsafe extern "C" fn(Pointer),
    write: unsafe extern "C" fn(Pointer, *const u8, usize),
    read: unsafe extern "C" fn(Pointer, *mut u8, usize),
    sync: extern "C" fn() -> bool,
}

pub type GpuKernel = unsafe extern "C" fn(&Launch, *const Pointer);

impl GpuPeer {
    fn open(folder: &Path, name: &str) -> Result<Option<Self>> {
        let Some(library) = Peer::open(folder, name)? else {
            return Ok(None);
        };
        // SAFETY: the fields' types are those of `launch.h`.
        let peer = unsafe {
            Self {
                library,
                allocate: library.function("allocate")?,
                free: library.function("free")?,
                write: library.function("write")?,
                read: library.function("read")?,
                sync: library.function("sync")?,
            }
        };
        Ok(Some(peer))
    }

    pub fn kernel(self, name: &str) -> Result<GpuKernel> {
        // SAFETY: every kernel of a GPU peer has this type.
        unsafe { self.library.function(name) }
    }

    pub fn sync(self) -> Result<()> {
        if (self.sync)() {
            Ok(())
        } else {
            Err("a GPU peer failed".into())
        }
    }

    pub fn allocate(self, size: usize) -> Result<GpuMemory> {
        // SAFETY: any size may be asked for, and a failure shows in `sync`.
        let handle = unsafe { (self.allocate)(size) };
        let memory = GpuMemory {
            peer: self,
            handle,
            size,
        };
        self.sync().map(|()| memory)
    }

    pub fn upload(self, bytes: &[u8]) -> Result<GpuMemory> {
        let memory = self.allocate(bytes.len())?;
        memory.write(bytes).map(|()| memory)
    }
}

pub struct GpuMemory {
    peer: GpuPeer,
    pub handle: Pointer,
    pub size: usize,
}

impl GpuMemory {
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.size);
        // SAFETY: both sides have `size` bytes.
        unsafe { (self.peer.write)(self.handle, bytes.as_ptr(), self.size) };
        self.peer.sync()
    }

    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.size);
        // SAFETY: both sides have `size` bytes.
        unsafe { (self.peer.read)(self.handle, bytes.as_mut_ptr(), self.size) };
        self.peer.sync()
    }
}

impl Drop for GpuMemory {
    fn drop(&mut self) {
        // SAFETY: this peer allocated the handle, and nothing uses it afterwards.
        unsafe { (self.peer.free)(self.handle) }
    }
}

/// The peers that have been built, and that can run here.
pub struct Peers {
    pub ispc: Vec<IspcTarget>,
    pub gemm: Option<Peer>,
    pub cuda: Option<GpuPeer>,
    pub cuda_fast: Option<GpuPeer>,
    /// CUB and cuBLAS.
    pub cuda_libraries: Option<GpuPeer>,
    pub cubecl: Option<GpuPeer>,
    /// The peers of whole programs. ISPC has a library for each target.
    pub halide: Option<Peer>,
    pub ispc_programs: Vec<Peer>,
    pub cuda_programs: Option<GpuPeer>,
}

impl Peers {
    pub fn open(folder: &Path, only_avx2: bool, with_gpu: bool) -> Result<Self> {
        let runs = |target: &str| {
            native::runs_ispc_target(target) && (!only_avx2 || target.starts_with("avx2"))
        };
        let mut ispc = Vec::new();
        for line in std::fs::read_to_string(folder.join("ispc.txt"))
            .unwrap_or_default()
            .lines()
        {
            let (name, microseconds) = line.split_once(' ').ok_or("ispc.txt is damaged")?;
            if runs(name) {
                let open = |mode| Peer::open(folder, &format!("ispc-{name}-{mode}"));
                let (default, fast) = open("default")?
                    .zip(open("fast")?)
                    .ok_or("an ISPC peer is missing")?;
                let compile_seconds = microseconds.parse::<f64>()? / 1e6;
                ispc.push(IspcTarget {
                    name: name.into(),
                    default,
                    fast,
                    compile_seconds,
                });
            }
        }
        let mut ispc_programs = Vec::new();
        for target in ["avx2-i32x8", "avx512skx-x16"]
            .into_iter()
            .filter(|name| runs(name))
        {
            ispc_programs.extend(Peer::open(folder, &format!("programs-{target}"))?);
        }
        let halide = if runs("avx512skx") {
            "halide-avx512"
        } else {
            "halide-avx2"
        };
        let gpu_peer = |name| {
            if with_gpu {
                GpuPeer::open(folder, name)
            } else {
                Ok(None)
            }
        };
        // CUDA can be built on a machine that cannot run it.
        let cuda_peer = |name| {
            let working = gpu_peer(name)
                .and_then(|peer| peer.map(|peer| peer.sync().map(|()| peer)).transpose());
            working
                .inspect_err(|error| eprintln!("the peer {name} cannot run here: {error}"))
                .ok()
                .flatten()
        };
        Ok(Self {
            ispc,
            gemm: Peer::open(folder, "gemm")?,
            cuda: cuda_peer("cuda-strict"),
            cuda_fast: cuda_peer("cuda-fast"),
            cuda_libraries: cuda_peer("cuda-libraries"),
            cubecl: gpu_peer("cubecl")?,
            halide: Peer::open(folder, halide)?,
            ispc_programs,
            cuda_programs: cuda_peer("programs-cuda"),
        })
    }

    pub fn describe(&self) -> String {
        let list = [
            ("ISPC", !self.ispc.is_empty()),
            ("gemm", self.gemm.is_some()),
            ("CUDA", self.cuda.is_some()),
            ("CUB and cuBLAS", self.cuda_libraries.is_some()),
            ("CubeCL", self.cubecl.is_some()),
            ("Halide", self.halide.is_some()),
            ("ISPC's programs", !self.ispc_programs.is_empty()),
            ("CUDA's programs", self.cuda_programs.is_some()),
        ];
        list.map(|(name, present)| format!("{name}: {}", if present { "yes" } else { "no" }))
            .join("; ")
    }
}
