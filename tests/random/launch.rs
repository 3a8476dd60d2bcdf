//! Random launches of a program, and running them on any back end.

use crate::program::{COUNTERS, Program, SCATTER, SHARED_COUNTERS, SLOTS, Style, edge_bits};
use ambidex::__private::expand_math;
use ambidex_core::{Domain, ErrorKind, Interpreter, Result, backend::*, ir::*};
use fastrand::Rng;
use std::{
    ops::{Range, RangeInclusive},
    sync::Arc,
};

/// They take in every way that a row can fill the widest vectors, and leave a tail.
pub const WIDTHS: RangeInclusive<usize> = 1..=70;

/// A buffer, and the bytes of it that a launch is given. The rest must not change.
#[derive(Clone)]
pub struct Viewed {
    pub bytes: Vec<u8>,
    pub view: Range<usize>,
}

impl Viewed {
    #[cfg(feature = "cpu")]
    pub fn margins(&self) -> [&[u8]; 2] {
        [&self.bytes[..self.view.start], &self.bytes[self.view.end..]]
    }
}

pub struct Case {
    pub domain: Domain,
    pub args: Vec<u8>,
    pub buffers: Vec<Viewed>,
}

/// Words that are often small or at an edge.
fn random_bytes(random: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < len {
        let ty = [Type::I32, Type::I32, Type::I64, Type::F32, Type::F64][random.usize(..5)];
        let size = if bytes.len() % 8 == 0 {
            ty.bits() as usize / 8
        } else {
            4
        };
        bytes.extend(&edge_bits(random, ty).to_le_bytes()[..size]);
    }
    bytes.truncate(len);
    bytes
}

fn whole_floats(random: &mut Rng, ty: Type, len: usize) -> Vec<u8> {
    let bytes = |_| match ty {
        Type::F32 => f32::from(random.i8(..)).to_le_bytes().to_vec(),
        _ => f64::from(random.i32(..)).to_le_bytes().to_vec(),
    };
    (0..len).flat_map(bytes).collect()
}

pub fn random_width(style: Style, random: &mut Rng) -> usize {
    match random.u8(..24) {
        // Long rows are aligned, run in strips, and shared among threads.
        0 => random.usize(250..700),
        1..=4 => random
            .usize(1..=150)
            .next_multiple_of(style.tile.map_or(16, |tile| tile[0])),
        5..=12 => random.usize(1..=16),
        _ => random.usize(WIDTHS),
    }
}

/// A grid of this width, or a part of one.
pub fn random_domain(style: Style, width: usize, random: &mut Rng) -> Domain {
    let Style { rank, tile, .. } = style;
    let size = match rank {
        1 => [width, 1, 1],
        2 => [width, random.usize(1..=(200 / width).clamp(3, 20)), 1],
        _ => [
            width,
            random.usize(1..=(60 / width).clamp(2, 5)),
            random.usize(1..=3),
        ],
    };
    let len = size[rank - 1];
    let step = tile
        .filter(|_| style.cooperative)
        .map_or(1, |tile| tile[rank - 1]);
    let start = if random.u8(..4) == 0 {
        random.usize(..len) / step * step
    } else {
        0
    };
    let end = if random.u8(..4) == 0 {
        random
            .usize(start + 1..=len)
            .next_multiple_of(step)
            .min(len)
    } else {
        len
    };
    Domain {
        size,
        rank,
        tile,
        part: start..end,
    }
}

/// A program on a back end.
pub struct Loaded<'a> {
    backend: &'a dyn Backend,
    kernel: Arc<dyn Executable>,
}

impl<'a> Loaded<'a> {
    pub fn new(backend: &'a dyn Backend, program: &Program) -> Result<Self> {
        let function = program.function.clone();
        Ok(Self {
            backend,
            kernel: backend.load(expand_math(function, backend.dialect())?)?,
        })
    }

    /// Gives the buffers afterwards.
    pub fn run(&self, case: &Case) -> Result<Vec<Viewed>> {
        let mut buffers = case.buffers.clone();
        match self.backend.memory() {
            Some(memory) => self.run_in_device_memory(case, memory, &mut buffers)?,
            None => self.run_in_host_memory(case, &mut buffers)?,
        }
        Ok(buffers)
    }

    fn run_in_device_memory(
        &self,
        case: &Case,
        memory: &dyn DeviceMemory,
        buffers: &mut [Viewed],
    ) -> Result<()> {
        let allocations = buffers
            .iter()
            .map(|it| memory.allocate(it.bytes.len()))
            .collect::<Result<Vec<_>>>()?;
        let mut bindings = Vec::new();
        for (Viewed { bytes, view }, allocation) in buffers.iter().zip(&allocations) {
            memory.write(
                Region {
                    allocation: &**allocation,
                    offset: 0,
                    bytes: bytes.len(),
                },
                bytes,
            )?;
            bindings.push(Binding::Device(Region {
                allocation: &**allocation,
                offset: view.start,
                bytes: view.len(),
            }));
        }
        self.launch(case, &bindings)?;
        for (Viewed { bytes, .. }, allocation) in buffers.iter_mut().zip(&allocations) {
            memory.read(
                Region {
                    allocation: &**allocation,
                    offset: 0,
                    bytes: bytes.len(),
                },
                bytes,
                &[],
            )?;
        }
        Ok(())
    }

    fn run_in_host_memory(&self, case: &Case, buffers: &mut [Viewed]) -> Result<()> {
        let mut words: Vec<Vec<u64>> = buffers
            .iter()
            .map(|it| bytemuck::pod_collect_to_vec(&it.bytes))
            .collect();
        let mut bindings = Vec::new();
        for (Viewed { view, .. }, words) in buffers.iter().zip(&mut words) {
            let start = words.as_mut_ptr().cast::<u8>().wrapping_add(view.start);
            bindings.push(Binding::Host {
                start,
                bytes: view.len(),
            });
        }
        self.launch(case, &bindings)?;
        for (Viewed { bytes, .. }, words) in buffers.iter_mut().zip(&words) {
            *bytes = bytemuck::cast_slice(words)[..bytes.len()].to_vec();
        }
        Ok(())
    }

    fn launch(&self, case: &Case, buffers: &[Binding<'_>]) -> Result<()> {
        let launch = Launch {
            domain: &case.domain,
            args: &case.args,
            buffers,
            after: &[],
        };
        // SAFETY: each binding is aligned and outlives the launch, and nothing else uses those that
        // are written. Per-point ones have an element for each point, and a cooperative kernel's
        // part cuts no tile.
        let outcome = unsafe { self.kernel.launch(launch) }?;
        self.backend.sync()?;
        outcome.map_or(Ok(()), |outcome| {
            outcome.result.get().expect("`sync` settles it").clone()
        })
    }
}

impl Case {
    pub fn new(program: &Program, domain: Domain, random: &mut Rng) -> Self {
        let all_points: usize = domain.size.iter().product();
        let buffers = program
            .function
            .buffers
            .iter()
            .enumerate()
            .map(|(n, buffer)| {
                let len = match n {
                    _ if buffer.per_point => domain.points(),
                    SCATTER => all_points * SLOTS as usize,
                    // A large tally is not copied, and has several pages.
                    COUNTERS if program.style.tally.is_some() && random.bool() => all_points + 9000,
                    COUNTERS => all_points + SHARED_COUNTERS as usize,
                    _ => [
                        all_points,
                        all_points + 1,
                        4 * all_points + 40,
                        random.usize(1..40),
                    ][random.usize(..4)],
                };
                let size = buffer.element_size as usize;
                let [before, after] = [(); 2].map(|()| {
                    if random.bool() {
                        random.usize(1..20)
                    } else {
                        0
                    }
                });
                let whole_len = before + len + after;
                let bytes = match program.style.counter_type() {
                    ty if n == COUNTERS && ty.is_float() => whole_floats(random, ty, whole_len),
                    _ => random_bytes(random, whole_len * size),
                };
                Viewed {
                    bytes,
                    view: before * size..(before + len) * size,
                }
            });
        let buffers = buffers.collect();
        let mut args = [random.u64(..9), random.u64(..300)]
            .map(u64::to_le_bytes)
            .concat();
        args.extend(random_bytes(
            random,
            program.function.args_size as usize - 16,
        ));
        Self {
            domain,
            args,
            buffers,
        }
    }

    /// What the interpreter makes of the program as it was generated.
    pub fn expected(&self, program: &Program) -> Result<Vec<Viewed>> {
        let expected = Loaded::new(&Interpreter, program).and_then(|reference| reference.run(self));
        let flaw = expected
            .as_ref()
            .err()
            .filter(|error| error.kind() != ErrorKind::Fault);
        assert!(
            flaw.is_none(),
            "{} is a wrong program: {flaw:?}",
            program.function.name
        );
        expected
    }
}

/// Says where the bytes of a parameter's buffer first differ from what they should be.
pub fn compare_bytes(param: &BufferParam, got: &[u8], expected: &Viewed) -> Result<(), String> {
    let size = param.element_size as usize;
    let mut elements = (-((expected.view.start / size) as isize)..)
        .zip(got.chunks(size).zip(expected.bytes.chunks(size)));
    match elements.find(|(_, (got, expected))| got != expected) {
        Some((at, (got, expected))) => Err(format!(
            "{}[{at}] is {got:x?} instead of {expected:x?}",
            param.name
        )),
        None => Ok(()),
    }
}

/// Where several points fault, a device that does not run them `in_order` may report any one of
/// them.
pub fn compare_faults(
    got: &ambidex_core::Error,
    expected: &ambidex_core::Error,
    in_order: bool,
) -> Result<(), String> {
    let [got_text, expected_text] = [got, expected].map(ToString::to_string);
    let point = |message: &str| {
        message
            .split("at point ")
            .nth(1)?
            .split(':')
            .next()
            .map(String::from)
    };
    let is_comparable = in_order || point(&got_text) == point(&expected_text);
    if got.kind() != ErrorKind::Fault || (is_comparable && !got_text.starts_with(&expected_text)) {
        return Err(format!("{got:?}\ninstead of\n{expected}"));
    }
    Ok(())
}
