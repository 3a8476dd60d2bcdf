//! Places in memory that has a layout: buffers, tiles, tables and the arguments.

use crate::{
    Emitter, Layout, Lowered, Scalar,
    description::layout::{Field, LayoutParts, WIDEST},
    storage::{
        place::Outline,
        value::{RecordKind, Value, ir_type},
    },
};
use ambidex_core::ir::{self, Access, BinOp, Cmp, Conversion, MemoryKind, Stmt, Stored};
use std::rc::Rc;

/// The bytes at `index * stride + offset`. Sizes are checked to fit 32 bits when a memory is made.
#[derive(Clone)]
pub(crate) struct MemoryPlace {
    pub memory: ir::Memory,
    pub layout: Rc<Layout>,
    pub index: ir::Value,
    /// Zero until the place is first indexed.
    pub stride: u64,
    pub offset: u64,
    /// A scalar of more bytes than this moves in pieces.
    pub grain: u64,
}

impl MemoryPlace {
    pub fn same_but_for_index(&self, other: &Self) -> bool {
        (self.memory, self.stride, self.offset) == (other.memory, other.stride, other.offset)
            && self.layout.same(&other.layout)
    }

    /// The type of the pieces that a scalar moves in, unless it moves whole.
    fn piece_of(&self, scalar: Scalar) -> Option<Scalar> {
        let pieces = [Scalar::U8, Scalar::U16, Scalar::U32];
        pieces
            .into_iter()
            .find(|piece| u64::from(piece.bytes()) == self.grain && piece.bytes() < scalar.bytes())
    }

    pub fn outline(&self) -> Outline {
        match &self.layout.parts {
            LayoutParts::Scalar(scalar) => Outline::Scalar(*scalar),
            LayoutParts::Array(_, len) => Outline::Array(*len),
            LayoutParts::Record(info, fields) => {
                Outline::Record(RecordKind::of(*info), fields.len())
            }
            LayoutParts::Enum(info, _) | LayoutParts::Discriminant(info, ..) => {
                Outline::Enum(*info)
            }
        }
    }

    pub fn field(&self, variant: usize, field: usize) -> Option<Self> {
        let Field { offset, layout } = match &self.layout.parts {
            LayoutParts::Record(_, fields) => &fields[field],
            LayoutParts::Enum(_, variants) => &variants[variant][field],
            _ => return None,
        };
        Some(Self {
            layout: layout.clone(),
            offset: self.offset + offset,
            ..self.clone()
        })
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Emitter {
    /// The start of a new memory.
    pub(crate) fn new_memory(
        &mut self,
        name: &str,
        kind: MemoryKind,
        layout: Layout,
    ) -> MemoryPlace {
        let memory = self.function.memories.push(ir::MemoryData {
            name: name.into(),
            kind,
        });
        MemoryPlace {
            memory,
            layout: Rc::new(layout),
            index: self.index(0),
            stride: 0,
            offset: 0,
            grain: WIDEST,
        }
    }

    pub(crate) fn memory_element(
        &mut self,
        place: &MemoryPlace,
        index: ir::Value,
    ) -> Option<MemoryPlace> {
        let LayoutParts::Array(layout, len) = &place.layout.parts else {
            return None;
        };
        let size = layout.size;
        let mut element = MemoryPlace {
            layout: layout.clone(),
            ..place.clone()
        };
        match self.known(index) {
            _ if size == 0 => {}
            // The first index is the access's own.
            _ if place.stride == 0 => {
                element.index = index;
                element.stride = size;
            }
            // A constant one after it only moves the offset.
            Some(index) if index < *len => element.offset += index * size,
            _ => {
                // An access has one index, so the two are counted in a unit that divides both
                // strides.
                element.stride = gcd(place.stride, size);
                let outer =
                    self.binary_const(BinOp::Mul, place.index, place.stride / element.stride);
                let inner = self.binary_const(BinOp::Mul, index, size / element.stride);
                element.index = self.binary(BinOp::Add, outer, inner);
            }
        }
        Some(element)
    }

    /// An access to the scalar at the start of the place.
    pub(crate) fn access(&mut self, place: &MemoryPlace, scalar: Scalar) -> Lowered<Access> {
        let ty = match scalar.bytes() {
            1 => Stored::U8,
            2 => Stored::U16,
            _ => Stored::Whole(ir_type(scalar)),
        };
        let shared = match self.function.memories[place.memory].kind {
            MemoryKind::Buffer(buffer) => {
                self.refuse_padding_cells(buffer)?;
                true
            }
            MemoryKind::Tile { .. } => true,
            _ => false,
        };
        let stride = if place.stride == 0 {
            ty.bytes()
        } else {
            place.stride as u32
        };
        // Only memory that points share can have a race to report.
        let site = shared.then(|| self.access_site());
        Ok(Access {
            memory: place.memory,
            index: place.index,
            stride,
            offset: place.offset as u32,
            ty,
            site,
        })
    }

    /// Rust's rules forbid a write through `&`, but a twin that was written by hand could ask for
    /// one.
    pub(crate) fn access_to_write(
        &mut self,
        place: &MemoryPlace,
        scalar: Scalar,
    ) -> Lowered<Access> {
        if self.function.is_read_only(place.memory) {
            return self.fail("this writes to memory that the kernel may only read");
        }
        self.access(place, scalar)
    }

    fn refuse_padding_cells(&mut self, buffer: u32) -> Lowered<()> {
        let param = &self.function.buffers[buffer as usize];
        if !(self.own_elements.contains(&buffer) && self.function.cooperative) {
            return Ok(());
        }
        let name = param.name.clone();
        let inside = self.in_bounds();
        self.check(inside, &[], move |_| {
            format!(
                "`{name}` has no element for this padding cell, which is outside the grid; test \
                 `in_bounds()` first"
            )
        })
    }

    pub(crate) fn in_bounds(&mut self) -> ir::Value {
        let [x, y, z] = [0, 1, 2].map(|axis| self.in_bounds_along(axis));
        let plane = self.binary(BinOp::And, x, y);
        self.binary(BinOp::And, plane, z)
    }

    pub(crate) fn load_scalar(&mut self, place: &MemoryPlace, scalar: Scalar) -> Lowered<Value> {
        Ok(Value::Scalar(scalar, self.load_number(place, scalar)?))
    }

    fn load_number(&mut self, place: &MemoryPlace, scalar: Scalar) -> Lowered<ir::Value> {
        let bits = match place.piece_of(scalar) {
            Some(piece) => self.load_pieces(place, scalar, piece)?,
            None => self.access(place, scalar).map(|access| self.load(access))?,
        };
        Ok(match scalar {
            Scalar::Bool => self.compare_const(Cmp::Ne, bits, 0),
            Scalar::I8 | Scalar::I16 => self.wrap(scalar, bits),
            _ => bits,
        })
    }

    pub(crate) fn store_scalar(
        &mut self,
        place: &MemoryPlace,
        scalar: Scalar,
        value: ir::Value,
    ) -> Lowered<()> {
        if let Some(piece) = place.piece_of(scalar) {
            return self.store_pieces(place, scalar, piece, value);
        }
        let access = self.access_to_write(place, scalar)?;
        let bits = match scalar {
            Scalar::Bool => self.cast(scalar, value, Scalar::U8),
            _ => value,
        };
        self.push(Stmt::Store(access, bits));
        Ok(())
    }

    /// The index of an enum's variant.
    pub(crate) fn load_tag(&mut self, place: &MemoryPlace) -> Lowered<Value> {
        let LayoutParts::Discriminant(_, scalar, patterns) = &place.layout.parts else {
            return self.load_scalar(place, Scalar::U32);
        };
        let bits = self.load_number(place, *scalar)?;
        // A GPU may run on what a failed launch left, so any bits must give some variant.
        let mut tag = self.tag(0);
        if counts_up(patterns) {
            let last = patterns.len() as u64 - 1;
            let index = self.binary_const(BinOp::UMin, bits, last);
            tag = self.cast(*scalar, index, Scalar::U32);
        } else {
            for (variant, &pattern) in patterns.iter().enumerate().skip(1) {
                let is_it = self.compare_const(Cmp::Eq, bits, pattern);
                let own = self.tag(variant);
                tag = self.select(is_it, own, tag);
            }
        }
        Ok(Value::Scalar(Scalar::U32, tag))
    }

    /// Writes the variant with this index to a buffer.
    pub(crate) fn store_tag(&mut self, place: &MemoryPlace, tag: ir::Value) -> Lowered<()> {
        let LayoutParts::Discriminant(_, scalar, patterns) = &place.layout.parts else {
            return self.fail("this cannot be assigned to in a kernel");
        };
        let mut bits = self.integer(*scalar, patterns[0].into());
        if counts_up(patterns) {
            bits = self.cast(Scalar::U32, tag, *scalar);
        } else {
            for (variant, &pattern) in patterns.iter().enumerate().skip(1) {
                let is_it = self.compare_const(Cmp::Eq, tag, variant as u64);
                let own = self.integer(*scalar, pattern.into());
                bits = self.select(is_it, own, bits);
            }
        }
        self.store_scalar(place, *scalar, bits)
    }

    fn load_pieces(
        &mut self,
        place: &MemoryPlace,
        scalar: Scalar,
        piece: Scalar,
    ) -> Lowered<ir::Value> {
        let word = scalar.word();
        let mut bits = self.integer(word, 0);
        for (access, start) in pieces(self.access(place, piece)?, scalar) {
            let part = self.load(access);
            let part = self.cast(Scalar::U32, part, word);
            let part = self.binary_const(BinOp::Shl, part, start);
            bits = self.binary(BinOp::Or, bits, part);
        }
        Ok(if scalar.is_float() {
            self.convert(Conversion::Bitcast, bits, ir_type(scalar))
        } else {
            bits
        })
    }

    fn store_pieces(
        &mut self,
        place: &MemoryPlace,
        scalar: Scalar,
        piece: Scalar,
        value: ir::Value,
    ) -> Lowered<()> {
        let word = scalar.word();
        let bits = if scalar.is_float() {
            self.convert(Conversion::Bitcast, value, ir_type(word))
        } else {
            value
        };
        for (access, start) in pieces(self.access_to_write(place, piece)?, scalar) {
            let part = self.binary_const(BinOp::UShr, bits, start);
            let part = self.cast(word, part, piece);
            self.push(Stmt::Store(access, part));
        }
        Ok(())
    }
}

/// Whether each variant is held as its own index.
fn counts_up(patterns: &[u64]) -> bool {
    patterns.iter().copied().eq(0..patterns.len() as u64)
}

/// The access to each piece of a scalar, and the bit at which that piece starts.
fn pieces(first: Access, scalar: Scalar) -> impl Iterator<Item = (Access, u64)> {
    let starts = (0..scalar.bytes()).step_by(first.ty.bytes() as usize);
    starts.map(move |byte| {
        let offset = first.offset + byte;
        (Access { offset, ..first }, u64::from(8 * byte))
    })
}
