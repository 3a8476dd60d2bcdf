//! Random launches of a program, and running them on any back end.

use crate::program::{COUNTERS, Program, SCATTER, SHARED_COUNTERS, SLOTS, edge_bits};
use ambidex_core::{Domain, ErrorKind, Interpreter, Result, backend::*, ir::*};
use fastrand::Rng;

/// Each buffer's bytes.
pub type Contents = Vec<Vec<u8>>;

pub struct Case {
    pub domain: Domain,
    args: Vec<u8>,
    buffers: Contents,
    pub expected: Result<Contents>,
}

/// Words that are often small or at an edge.
fn random_bytes(random: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < len {
        let ty = [Type::I32, Type::I32, Type::I64, Type::F32, Type::F64][random.usize(..5)];
        let size = if bytes.len() % 8 == 0 { ty.bits() as usize / 8 } else { 4 };
        bytes.extend(&edge_bits(random, ty).to_le_bytes()[..size]);
    }
    bytes.truncate(len);
    bytes
}

impl Case {
    /// Launches of one shape, so that a later one may take an earlier one's variant.
    pub fn generate(program: &Program, seed: u64) -> Vec<Self> {
        let (function, random) = (&program.function, &mut Rng::with_seed(!seed));
        let reference = Interpreter.load(function.clone()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let mut domain = Self::domain(program, random);
        let generate = |_| {
            if random.bool() {
                domain = Self::domain(program, random);
            }
            let all_points: usize = domain.size.iter().product();
            let buffers = function.buffers.iter().enumerate().map(|(n, buffer)| {
                let len = match n {
                    _ if buffer.per_point => domain.points(),
                    SCATTER => all_points * SLOTS as usize,
                    COUNTERS => all_points + SHARED_COUNTERS as usize,
                    _ => [all_points, all_points + 1, 4 * all_points + 40, random.usize(1..40)][random.usize(..4)],
                };
                random_bytes(random, len * buffer.element_size as usize)
            });
            let buffers = buffers.collect();
            let mut args = [random.u64(..9), random.u64(..300)].map(u64::to_le_bytes).concat();
            args.extend(random_bytes(random, function.args_size as usize - 16));
            let mut case = Self { domain: domain.clone(), args, buffers, expected: Ok(Vec::new()) };
            case.expected = case.run(&Interpreter, &*reference);
            let flaw = case.expected.as_ref().err().filter(|error| error.kind() != ErrorKind::Fault);
            assert!(flaw.is_none(), "seed {seed} makes a wrong program: {flaw:?}");
            case
        };
        (0..3).map(generate).collect()
    }

    fn domain(program: &Program, random: &mut Rng) -> Domain {
        let (rank, tile) = (program.style.rank, program.style.tile);
        let most = [[150, 1, 1], [70, 4, 1], [20, 4, 3]][rank - 1];
        let mut size = most.map(|most| random.usize(1..=most));
        if random.u8(..4) == 0 {
            size[0] = size[0].next_multiple_of(tile.map_or(16, |tile| tile[0]));
        }
        let (step, len) = (tile.map_or(1, |tile| tile[rank - 1]), size[rank - 1]);
        let start = if random.u8(..4) == 0 { random.usize(..len) / step * step } else { 0 };
        Domain { size, rank, tile, part: start..len }
    }

    pub fn run(&self, backend: &dyn Backend, kernel: &dyn Executable) -> Result<Contents> {
        let launch = |buffers: &[Binding<'_>]| {
            // SAFETY: each binding is aligned, is used by nothing else, and outlives the launch.
            // Per-point ones have an element for each point, and parts start at whole tiles.
            unsafe { kernel.launch(Launch { domain: &self.domain, args: &self.args, buffers, after: &[] }) }?;
            backend.sync()
        };
        let mut contents = self.buffers.clone();
        if let Some(memory) = backend.memory() {
            let allocations = contents.iter().map(|bytes| memory.allocate(bytes.len())).collect::<Result<Vec<_>>>()?;
            let region = |n: usize| Region { allocation: &*allocations[n], offset: 0, bytes: self.buffers[n].len() };
            contents.iter().enumerate().try_for_each(|(n, bytes)| memory.write(region(n), bytes))?;
            launch(&(0..contents.len()).map(|n| Binding::Device(region(n))).collect::<Vec<_>>())?;
            contents.iter_mut().enumerate().try_for_each(|(n, bytes)| memory.read(region(n), bytes, &[]))?;
        } else {
            let mut words: Vec<Vec<u64>> = contents.iter().map(|bytes| bytemuck::pod_collect_to_vec(bytes)).collect();
            let bind = |(words, bytes): (&mut Vec<u64>, &Vec<u8>)| Binding::Host {
                start: words.as_mut_ptr().cast(),
                bytes: bytes.len(),
            };
            launch(&words.iter_mut().zip(&contents).map(bind).collect::<Vec<_>>())?;
            for (bytes, words) in contents.iter_mut().zip(&words) {
                *bytes = bytemuck::cast_slice(words)[..bytes.len()].to_vec();
            }
        }
        Ok(contents)
    }
}

pub fn first_difference(function: &Function, got: &Contents, expected: &Contents) -> Option<String> {
    function.buffers.iter().zip(got.iter().zip(expected)).find_map(|(buffer, (got, expected))| {
        let size = buffer.element_size as usize;
        let (at, (got, expected)) =
            got.chunks(size).zip(expected.chunks(size)).enumerate().find(|(_, (a, b))| a != b)?;
        Some(format!("{}[{at}] is {got:x?} instead of {expected:x?}", buffer.name))
    })
}
