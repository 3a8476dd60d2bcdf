//! Loads and stores: bytes within words, 64-bit values across two, and neighbours as one vector.

use super::{
    Writer, join,
    layout::{Home, Layout, Vector},
    reinterpret, type_name, words,
};
use crate::{locals::Locals, params::Quantity, schedule::MAX_TALLY_LEN};
use ambidex_core::ir::{Access, Memory, Stored, Type, Value};

const LANES: [&str; 4] = ["x", "y", "z", "w"];

#[derive(Default)]
pub(super) struct Vectors {
    /// The vectors that are loaded and in scope, with their names.
    pub loaded: Vec<(Vector, String)>,
    /// Stores that wait for the rest of their vector.
    unstored: Vec<Unstored>,
    count: u32,
}

struct Unstored {
    vector: Vector,
    place: String,
    lanes: Vec<Option<String>>,
    /// Its contents before, if they were loaded and no other point can change them.
    old: Option<String>,
}

impl Writer<'_> {
    fn index(&mut self, access: &Access) -> String {
        let index = self.value(access.index);
        match (
            self.function.constant(access.index),
            self.function.ty(access.index),
        ) {
            (Some(bits), _) => format!("{}u", bits as u32),
            (None, Type::I64) => format!("u32({index})"),
            _ => index,
        }
    }

    /// Where an access falls in its binding, counted in units of `unit` bytes. The sum wraps.
    pub(super) fn address(&mut self, access: &Access, unit: u32) -> String {
        let layout = &self.layouts[&access.memory];
        let (mut offset, mut base, mut divides) =
            (access.offset, None, access.stride.is_multiple_of(unit));
        let staged = layout.run.is_some();
        match layout.home {
            Home::Table(start) => offset += start,
            Home::Buffer(buffer) if self.flavour.offsets && !staged && layout.tally.is_none() => {
                base = Some(buffer);
                divides &= self.function.buffers[buffer as usize]
                    .element_size
                    .is_multiple_of(unit);
            }
            _ => {}
        }
        let constant = self.function.constant(access.index).filter(|_| !staged);
        if let (Some(index), None) = (constant, base) {
            return format!(
                "{}u",
                (index as u32)
                    .wrapping_mul(access.stride)
                    .wrapping_add(offset)
                    / unit
            );
        }
        let scale = if divides { unit } else { 1 };
        let mut terms = Vec::new();
        match (constant, access.stride / scale) {
            (Some(index), stride) => terms.push(format!(
                "{}u",
                (index as u32)
                    .wrapping_mul(stride)
                    .wrapping_add(offset / scale)
            )),
            (None, stride) => {
                let index = if staged {
                    "lane".into()
                } else {
                    self.index(access)
                };
                terms.push(if stride == 1 {
                    index
                } else {
                    format!("{index} * {stride}u")
                });
                terms.extend((offset >= scale).then(|| format!("{}u", offset / scale)));
            }
        }
        terms.extend(base.map(|buffer| {
            self.param(Quantity::Base {
                buffer,
                unit: scale,
            })
        }));
        let sum = terms.join(" + ");
        if divides {
            sum
        } else {
            format!("({sum}) >> {}u", unit.ilog2())
        }
    }

    /// The element that holds an access, in an array whose elements have `unit` bytes.
    fn element(&mut self, array: &str, access: &Access, unit: u32) -> String {
        let index = self.address(access, unit);
        if self.late_checks.is_empty() {
            format!("{array}[{index}]")
        } else {
            format!("{array}[min({index}, arrayLength(&{array}) - 1u)]")
        }
    }

    /// The scalar that holds an access, as a place in an array of scalars.
    pub(super) fn place(&mut self, access: &Access) -> String {
        let Layout {
            name,
            home,
            unit,
            run,
            tally,
            ..
        } = self.layouts[&access.memory].clone();
        let constant = self.function.constant(access.index);
        match home {
            Home::Local { len } => {
                let index = match constant {
                    Some(index) => format!("{}u", index.min(u64::from(len) - 1)),
                    None => self.index(access),
                };
                format!(
                    "{name}[{index}]{}",
                    if self.schedule.locals == Locals::Shared {
                        "[invocation]"
                    } else {
                        ""
                    }
                )
            }
            Home::Spilled { start, words_each } => {
                // Dead code may hold a constant index whose product WGSL would reject.
                let index = if constant.is_some() {
                    self.opaque(access.index)
                } else {
                    self.value(access.index)
                };
                let word = format!(
                    "u32({index}) * {words_each}u + {}u",
                    start.wrapping_add(access.offset / 4)
                );
                format!(
                    "locals[first_local + ({word}) * {}u]",
                    self.schedule.invocations
                )
            }
            // Code that a failed check makes dead may hold any constant, and WGSL rejects a bad
            // one.
            Home::Tile { len } if let Some(index) = constant => {
                let byte = index
                    .wrapping_mul(access.stride.into())
                    .wrapping_add(access.offset.into());
                format!(
                    "{name}[{}u]",
                    (byte / u64::from(unit)).min(u64::from(len) - 1)
                )
            }
            Home::Args if let Some(index) = constant => {
                let byte = (index as u32)
                    .wrapping_mul(access.stride)
                    .wrapping_add(access.offset);
                match self.params.array_bytes {
                    0 => self.param(Quantity::Arg(byte & !3)),
                    bytes => format!(
                        "params.args[{}].{}",
                        byte.min(bytes - 1) / 16,
                        LANES[byte as usize / 4 % 4]
                    ),
                }
            }
            Home::Args => {
                let word = self.address(access, 4);
                format!("params.args[({word}) >> 2u][({word}) & 3u]")
            }
            Home::Table(_) => self.element("tables", access, 4),
            // Dead code may hold a constant index that WGSL would reject.
            _ if tally.is_some() => format!(
                "{name}_copy[({}) % {MAX_TALLY_LEN}u]",
                self.address(access, 4)
            ),
            _ if run.is_some() => format!("{name}_run[{}]", self.address(access, 4)),
            _ => self.element(&name, access, unit),
        }
    }

    /// The bit at which a narrow access starts in its word.
    fn shift(&mut self, access: &Access) -> String {
        format!("((({}) & 3u) * 8u)", self.address(access, 1))
    }

    /// The vector, its place and the lane, if the access goes through an array of vectors.
    fn lane(&mut self, access: &Access) -> Option<(Vector, String, usize)> {
        let layout = &self.layouts[&access.memory];
        if layout.lanes == 1 || layout.run.is_some() {
            return None;
        }
        let (name, unit, bytes) = (
            layout.vector_name(),
            layout.unit,
            layout.lanes * layout.unit,
        );
        let (vector, byte) = self.vector_of(access, bytes)?;
        Some((
            vector,
            self.element(&name, access, bytes),
            (byte / unit) as usize,
        ))
    }

    fn load_scalar(&mut self, access: &Access) -> String {
        let Some((vector, place, lane)) = self.lane(access) else {
            let place = self.place(access);
            if self.is_uniform_load(access) {
                return format!("workgroupUniformLoad(&{place})");
            }
            return if self.layouts[&access.memory].atomic {
                format!("atomicLoad(&{place})")
            } else {
                place
            };
        };
        if let Some((_, name)) = self
            .vectors
            .loaded
            .iter()
            .rev()
            .take(256)
            .find(|(loaded, _)| *loaded == vector)
        {
            return format!("{name}.{}", LANES[lane]);
        }
        self.vectors.count += 1;
        let name = format!("vector{}", self.vectors.count);
        emit!(self, "let {name} = {place};");
        let scalar = format!("{name}.{}", LANES[lane]);
        self.vectors.loaded.push((vector, name));
        scalar
    }

    pub(super) fn load(&mut self, access: &Access) -> String {
        let Layout {
            scalar,
            unit,
            written,
            ..
        } = self.layouts[&access.memory];
        if written
            && self
                .vectors
                .unstored
                .iter()
                .any(|it| it.vector.memory == access.memory)
        {
            self.finish_stores();
        }
        let low = self.load_scalar(access);
        match access.ty {
            Stored::U8 | Stored::U16 => {
                format!("({low} >> {}) & {:#x}u", self.shift(access), mask(access))
            }
            Stored::Whole(Type::Bool) => format!("{low} != 0u"),
            Stored::Whole(ty) if access.ty.bytes() > unit => {
                let high = self.load_scalar(&high_word(access));
                reinterpret(&join(&low, &high), "u64", type_name(ty))
            }
            Stored::Whole(ty) => reinterpret(&low, scalar, type_name(ty)),
        }
    }

    fn store_scalar(&mut self, access: &Access, value: String) {
        let Some((vector, place, lane)) = self.lane(access) else {
            let place = self.place(access);
            let atomic = self.layouts[&access.memory].atomic;
            return self.effect(&if atomic {
                format!("atomicStore(&{place}, {value});")
            } else {
                format!("{place} = {value};")
            });
        };
        if self
            .vectors
            .unstored
            .iter()
            .any(|other| !other.vector.is_comparable(&vector))
        {
            self.finish_stores();
        }
        let Layout {
            lanes, unit, owned, ..
        } = self.layouts[&access.memory];
        let owned = owned
            && self
                .function
                .buffer(access.memory)
                .is_some_and(|it| it.element_size.is_multiple_of(lanes * unit));
        // A point's other vectors stay loaded, as they are known to be apart.
        let old = self
            .vectors
            .loaded
            .iter()
            .find(|(loaded, _)| owned && *loaded == vector)
            .map(|(_, name)| name.clone());
        self.vectors
            .loaded
            .retain(|(loaded, _)| *loaded != vector && loaded.is_comparable(&vector));
        let unstored = &mut self.vectors.unstored;
        let at = unstored
            .iter()
            .position(|other| other.vector == vector)
            .unwrap_or_else(|| {
                unstored.push(Unstored {
                    vector,
                    place,
                    lanes: vec![None; lanes as usize],
                    old,
                });
                unstored.len() - 1
            });
        unstored[at].lanes[lane] = Some(value);
    }

    pub(super) fn store(&mut self, access: &Access, value: Value) {
        let Layout {
            scalar,
            unit,
            atomic,
            ..
        } = self.layouts[&access.memory];
        // WGSL evaluates an expression of constants early, and rejects it if it overflows.
        let splits = access.ty.bytes() != unit && access.ty != Stored::Whole(Type::Bool);
        let value = if splits && self.is_constant(value) {
            self.opaque(value)
        } else {
            self.value(value)
        };
        match access.ty {
            Stored::U8 | Stored::U16 => {
                let (place, shift, mask) = (self.place(access), self.shift(access), mask(access));
                let (keep, set) = (
                    format!("~({mask:#x}u << {shift})"),
                    format!("({value} & {mask:#x}u) << {shift}"),
                );
                if atomic {
                    self.effect(&format!("atomicAnd(&{place}, {keep});"));
                    self.effect(&format!("atomicOr(&{place}, {set});"));
                } else {
                    self.effect(&format!("{place} = ({place} & {keep}) | ({set});"));
                }
            }
            Stored::Whole(Type::Bool) => self.store_scalar(access, format!("u32({value})")),
            Stored::Whole(ty) if access.ty.bytes() > unit => {
                for (access, word) in [*access, high_word(access)].iter().zip(words(&value, ty)) {
                    self.store_scalar(access, word);
                }
            }
            Stored::Whole(ty) => {
                self.store_scalar(access, reinterpret(&value, type_name(ty), scalar))
            }
        }
    }

    /// Writes the stores that were waiting.
    pub(super) fn finish_stores(&mut self) {
        for Unstored {
            vector,
            place,
            mut lanes,
            old,
        } in std::mem::take(&mut self.vectors.unstored)
        {
            // Memory takes a whole vector several times faster than its lanes one by one.
            // The driver would drop a lane that it knows to be unchanged.
            let Layout { scalar, unit, .. } = self.layouts[&vector.memory];
            let integer = if unit == 8 { "u64" } else { "u32" };
            for (lane, name) in lanes.iter_mut().zip(LANES) {
                if let (None, Some(old)) = (&lane, &old) {
                    let (bits, zero) = (
                        reinterpret(&format!("{old}.{name}"), scalar, integer),
                        self.param(Quantity::Zero),
                    );
                    *lane = Some(reinterpret(
                        &format!("{bits} | {integer}({zero})"),
                        integer,
                        scalar,
                    ));
                }
            }
            if let Some(all) = lanes.iter().cloned().collect::<Option<Vec<_>>>() {
                let ty = self.layouts[&vector.memory].vector_type();
                self.effect(&format!("{place} = {ty}({});", all.join(", ")));
                continue;
            }
            for (name, value) in LANES.iter().zip(lanes) {
                if let Some(value) = value {
                    self.effect(&format!("{place}.{name} = {value};"));
                }
            }
        }
    }

    /// Forgets the loaded vectors of the written memories that may have `changed`.
    pub(super) fn forget_vectors(&mut self, changed: impl Fn(Memory) -> bool) {
        self.vectors.loaded.retain(|(vector, _)| {
            !(self.layouts[&vector.memory].written && changed(vector.memory))
        });
    }
}

fn mask(access: &Access) -> u32 {
    (1 << (8 * access.ty.bytes())) - 1
}

fn high_word(access: &Access) -> Access {
    Access {
        offset: access.offset + 4,
        ..*access
    }
}
