//! Merges accesses to neighbouring scalars, as memory moves a whole vector several times faster
//! than its lanes one by one.
//!
//! The first load from a vector loads all of it, and a store waits for those of the other lanes.

use super::{LANES, Writer, layout::MemoryLayout, reinterpret};
use crate::params::Quantity;
use ambidex_core::ir::{Access, BinOp, Conversion, Memory, Op, Type, Value};
use rustc_hash::FxHashMap;

/// How many of the latest vectors a load looks through, so that a long kernel is not quadratic.
const MAX_REMEMBERED: usize = 256;
/// How far back the operands of an index are followed.
const MAX_ALIGNMENT_DEPTH: u32 = 16;

/// Names the vector that an access falls in: `root * stride + start` is its first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct VectorAddress {
    pub memory: Memory,
    root: Option<Value>,
    stride: u32,
    start: i64,
}

impl VectorAddress {
    /// Whether the two are known to be the same vector or apart.
    pub fn is_comparable(&self, other: &VectorAddress) -> bool {
        self.memory != other.memory || (self.root, self.stride) == (other.root, other.stride)
    }
}

/// A place in a vector.
pub(super) struct VectorByte {
    pub vector: VectorAddress,
    pub byte: u32,
}

/// The lane that an access goes through.
pub(super) struct Lane {
    vector: VectorAddress,
    /// The whole vector, in WGSL.
    place: String,
    number: usize,
}

#[derive(Default)]
pub(super) struct Vectors {
    /// Those that are in scope, and still hold what memory does.
    pub loaded: Vec<Loaded>,
    /// Stores that wait for the rest of their vector.
    unstored: Vec<Unstored>,
    /// How many have been given a name.
    named: u32,
    /// What `alignment` has found.
    alignments: FxHashMap<Value, u32>,
}

#[derive(Clone)]
pub(super) struct Loaded {
    vector: VectorAddress,
    name: String,
}

struct Unstored {
    vector: VectorAddress,
    place: String,
    lanes: Vec<Option<String>>,
    /// Its contents before, if they were loaded and no other point can change them.
    old: Option<String>,
}

impl Writer<'_> {
    /// `None` if the access goes through an array of scalars.
    pub(super) fn lane_of(&mut self, access: &Access) -> Option<Lane> {
        let layout = &self.layouts[&access.memory];
        if layout.lanes == 1 || layout.run.is_some() {
            return None;
        }
        let array = layout.vector_name();
        let unit = layout.unit;
        let vector_bytes = layout.lanes * unit;
        let VectorByte { vector, byte } = self.vector_of(access, vector_bytes)?;
        Some(Lane {
            vector,
            place: self.element(&array, access, vector_bytes),
            number: (byte / unit) as usize,
        })
    }

    pub(super) fn load_lane(&mut self, lane: Lane) -> String {
        let Lane {
            vector,
            place,
            number,
        } = lane;
        let mut latest = self.vectors.loaded.iter().rev().take(MAX_REMEMBERED);
        if let Some(loaded) = latest.find(|loaded| loaded.vector == vector) {
            return format!("{}.{}", loaded.name, LANES[number]);
        }
        self.vectors.named += 1;
        let name = format!("vector{}", self.vectors.named);
        emit!(self, "let {name} = {place};");
        let scalar = format!("{name}.{}", LANES[number]);
        self.vectors.loaded.push(Loaded { vector, name });
        scalar
    }

    pub(super) fn store_lane(&mut self, lane: Lane, value: String) {
        let Lane {
            vector,
            place,
            number,
        } = lane;
        // Stores that may overlap keep their order.
        let may_overlap = |other: &Unstored| !other.vector.is_comparable(&vector);
        if self.vectors.unstored.iter().any(may_overlap) {
            self.finish_stores();
        }

        // Lanes that are not stored may be written back as they were, if no other point has one.
        let MemoryLayout { lanes, unit, .. } = self.layouts[&vector.memory];
        let is_own = self.function.buffer(vector.memory).is_some_and(|buffer| {
            buffer.per_point && buffer.element_size.is_multiple_of(lanes * unit)
        });
        let loaded = &mut self.vectors.loaded;
        let old = loaded.iter().find(|it| is_own && it.vector == vector);
        let old = old.map(|it| it.name.clone());
        // Only the vectors that are known to be apart from this one stay loaded.
        loaded.retain(|it| it.vector != vector && it.vector.is_comparable(&vector));

        let unstored = &mut self.vectors.unstored;
        if let Some(waiting) = unstored.iter_mut().find(|it| it.vector == vector) {
            waiting.lanes[number] = Some(value);
        } else {
            let mut lanes = vec![None; lanes as usize];
            lanes[number] = Some(value);
            unstored.push(Unstored {
                vector,
                place,
                lanes,
                old,
            });
        }
    }

    /// A load must see the stores before it.
    pub(super) fn finish_stores_to(&mut self, memory: Memory) {
        if self
            .vectors
            .unstored
            .iter()
            .any(|it| it.vector.memory == memory)
        {
            self.finish_stores();
        }
    }

    /// Writes the stores that were waiting.
    pub(super) fn finish_stores(&mut self) {
        for mut store in std::mem::take(&mut self.vectors.unstored) {
            self.fill_with_old_lanes(&mut store);
            let place = &store.place;
            if let Some(all) = store.lanes.iter().cloned().collect::<Option<Vec<_>>>() {
                let ty = self.layouts[&store.vector.memory].vector_type();
                self.effect(&format!("{place} = {ty}({});", all.join(", ")));
                continue;
            }
            for (name, value) in LANES.iter().zip(&store.lanes) {
                if let Some(value) = value {
                    self.effect(&format!("{place}.{name} = {value};"));
                }
            }
        }
    }

    fn fill_with_old_lanes(&mut self, store: &mut Unstored) {
        let Some(old) = &store.old else { return };
        let MemoryLayout { scalar, unit, .. } = self.layouts[&store.vector.memory];
        let integer = if unit == 8 { "u64" } else { "u32" };
        for (lane, name) in store.lanes.iter_mut().zip(LANES) {
            if lane.is_none() {
                // The driver would drop a lane that it knows to be unchanged, and split the store.
                let bits = reinterpret(&format!("{old}.{name}"), scalar, integer);
                let hidden = format!("{bits} | {integer}({})", self.param(Quantity::Zero));
                *lane = Some(reinterpret(&hidden, integer, scalar));
            }
        }
    }

    /// Forgets the loaded vectors of the written memories that may have `changed`.
    pub(super) fn forget_vectors(&mut self, changed: impl Fn(Memory) -> bool) {
        self.vectors.loaded.retain(|loaded| {
            let memory = loaded.vector.memory;
            !(self.layouts[&memory].written && changed(memory))
        });
    }

    /// The vector of `bytes` that holds an access, if its place in that is a constant.
    pub(super) fn vector_of(&mut self, access: &Access, bytes: u32) -> Option<VectorByte> {
        let function = self.function;
        let signed_constant = |value: Value| {
            let bits = function.constant(value)?;
            match function.ty(value) {
                Type::I32 => Some(i64::from(bits as i32)),
                _ => Some(bits as i64),
            }
        };
        // Writes the index as `root + steps`, so that `i` and `i + 1` are seen to be neighbours.
        let mut root = Some(access.index);
        let mut steps = 0i64;
        while let Some(value) = root {
            if let Some(constant) = signed_constant(value) {
                root = None;
                steps = steps.wrapping_add(constant);
            } else if let Op::Binary(BinOp::Add, rest, step) = function.op(value)
                && let Some(step) = signed_constant(step)
            {
                root = Some(rest);
                steps = steps.wrapping_add(step);
            } else {
                break;
            }
        }
        // Whatever the root is, it has to move the access by whole vectors.
        if let Some(root) = root
            && self.alignment(root, 0) + access.stride.trailing_zeros() < bytes.ilog2()
        {
            return None;
        }
        let from_root = steps
            .wrapping_mul(access.stride.into())
            .wrapping_add(access.offset.into());
        let byte = from_root.rem_euclid(bytes.into());
        let vector = VectorAddress {
            memory: access.memory,
            root,
            stride: access.stride,
            start: from_root - byte,
        };
        Some(VectorByte {
            vector,
            byte: byte as u32,
        })
    }

    /// How many low bits of `value` are known to be zero, up to 4.
    fn alignment(&mut self, value: Value, depth: u32) -> u32 {
        if let Some(&known) = self.vectors.alignments.get(&value) {
            return known;
        }
        let function = self.function;
        let mut of = |operand| {
            if depth < MAX_ALIGNMENT_DEPTH {
                self.alignment(operand, depth + 1)
            } else {
                0
            }
        };
        let zeros = match function.op(value) {
            Op::Const(bits) => bits.trailing_zeros(),
            Op::Binary(BinOp::Mul, a, b) => of(a) + of(b),
            Op::Binary(BinOp::Shl, a, b) => {
                of(a) + function.constant(b).map_or(0, |count| count as u32 % 32)
            }
            Op::Binary(BinOp::And, a, b) => of(a).max(of(b)),
            Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Or | BinOp::UMin | BinOp::UMax, a, b)
            | Op::Select(_, a, b) => of(a).min(of(b)),
            Op::Convert(
                Conversion::ZeroExtend | Conversion::SignExtend | Conversion::Truncate,
                a,
            ) => of(a),
            _ => 0,
        }
        .min(4);
        self.vectors.alignments.insert(value, zeros);
        zeros
    }
}
