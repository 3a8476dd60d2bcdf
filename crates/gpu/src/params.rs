//! The words that the host gives a kernel with each dispatch.

use crate::pieces::{Piece, index_of};
use ambidex_core::{Domain, ir::Function};
use smallvec::SmallVec;

/// A number that the host knows at dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantity {
    /// The word at this byte offset of the value parameters.
    Arg(u32),
    Size(u8),
    Len(u32),
    /// The index of the launch's first point.
    First,
    /// Where the piece starts, in tiles; a kernel that is not cooperative has tiles of one point.
    Origin(u8),
    /// The size of the piece, in the same unit.
    Extent(u8),
    OriginIndex,
    OriginSlot,
    /// `OriginSlot` in runs of so many points.
    OriginRun(u32),
    Shape(u8),
    /// Workgroups on the dispatch's first axis.
    GroupsPerRow,
    GroupsPerColumn,
    Rounds,
    /// From the start of a buffer's binding to its first element, in units of so many bytes. It may
    /// be negative.
    Base {
        buffer: u32,
        unit: u32,
    },
    /// The piece's number in the high half, and the launch's status slot in the low half.
    Status,
    /// Zero, which the driver cannot know.
    Zero,
}

/// One member of the shader's `Params`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ParamField {
    pub quantity: Quantity,
    pub high: bool,
}

impl ParamField {
    pub fn name(self, function: &Function) -> String {
        let axis = |axis: u8| ["x", "y", "z"][axis as usize];
        let buffer = |buffer: u32| {
            format!(
                "{buffer}_{}",
                identifier(&function.buffers[buffer as usize].name)
            )
        };
        let name = match self.quantity {
            Quantity::Arg(offset) => {
                let owner = function
                    .args
                    .iter()
                    .find(|arg| arg.offset + arg.size > offset);
                format!(
                    "arg{offset}_{}",
                    owner.map_or_else(String::new, |arg| identifier(&arg.name))
                )
            }
            Quantity::Size(a) => format!("size_{}", axis(a)),
            Quantity::Len(b) => format!("len{}", buffer(b)),
            Quantity::First => "first".into(),
            Quantity::Origin(a) => format!("origin_{}", axis(a)),
            Quantity::Extent(a) => format!("extent_{}", axis(a)),
            Quantity::OriginIndex => "origin_index".into(),
            Quantity::OriginSlot => "origin_slot".into(),
            Quantity::OriginRun(_) => "origin_run".into(),
            Quantity::Shape(a) => format!("shape_{}", axis(a)),
            Quantity::Rounds => "rounds".into(),
            Quantity::GroupsPerRow => "groups_per_row".into(),
            Quantity::GroupsPerColumn => "groups_per_column".into(),
            Quantity::Base { buffer: b, unit } => format!("base{}_in_{unit}", buffer(b)),
            Quantity::Status => "status".into(),
            Quantity::Zero => "zero".into(),
        };
        if self.high { name + "_high" } else { name }
    }
}

/// What may follow a prefix in a WGSL identifier.
pub(crate) fn identifier(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '_')
        .take(32)
        .collect()
}

/// The layout of `Params`: the value parameters as one array if they are indexed at run time, then
/// fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct Params {
    /// A multiple of 16.
    pub array_bytes: u32,
    pub fields: Vec<ParamField>,
}

/// The source of every quantity.
pub(crate) struct ParamValues<'a> {
    pub domain: &'a Domain,
    pub tile: [usize; 3],
    pub piece: &'a Piece,
    pub args: &'a [u8],
    pub lens: &'a [usize],
    /// In bytes.
    pub bases: &'a [i64],
    pub status: u32,
}

pub(crate) type Words = SmallVec<[u32; 32]>;

impl Params {
    pub fn bytes(&self) -> u32 {
        let bytes = self.array_bytes + 4 * self.fields.len() as u32;
        if self.array_bytes == 0 {
            bytes
        } else {
            bytes.next_multiple_of(16)
        }
    }

    pub fn word_of(&self, field: ParamField) -> Option<usize> {
        self.fields
            .iter()
            .position(|&other| other == field)
            .map(|at| self.array_bytes as usize / 4 + at)
    }

    pub fn encode(&self, source: &ParamValues<'_>) -> Words {
        let array = (0..self.array_bytes)
            .step_by(4)
            .map(|offset| source.arg(offset));
        let fields = self
            .fields
            .iter()
            .map(|field| (source.get(field.quantity) >> (32 * u32::from(field.high))) as u32);
        let mut words: Words = array.chain(fields).collect();
        words.resize(self.bytes() as usize / 4, 0);
        words
    }
}

impl ParamValues<'_> {
    fn arg(&self, offset: u32) -> u32 {
        let rest = self.args.get(offset as usize..).unwrap_or_default();
        rest.iter()
            .take(4)
            .rfold(0, |word, &byte| word << 8 | u32::from(byte))
    }

    fn get(&self, quantity: Quantity) -> u64 {
        let piece = self.piece;
        match quantity {
            Quantity::Arg(offset) => self.arg(offset).into(),
            Quantity::Size(axis) => self.domain.size[axis as usize] as u64,
            Quantity::Len(buffer) => self.lens[buffer as usize] as u64,
            Quantity::First => self.domain.indices().start as u64,
            Quantity::Origin(axis) => {
                (piece.origin[axis as usize] / self.tile[axis as usize]) as u64
            }
            Quantity::Extent(axis) => {
                piece.extent[axis as usize].div_ceil(self.tile[axis as usize]) as u64
            }
            Quantity::OriginIndex => index_of(self.domain, piece.origin) as u64,
            Quantity::OriginSlot => piece.slots.start as u64,
            Quantity::OriginRun(run) => piece.slots.start as u64 / u64::from(run),
            Quantity::Shape(axis) => piece.shape[axis as usize].into(),
            Quantity::Rounds => piece.rounds.into(),
            Quantity::GroupsPerRow => piece.groups[0].into(),
            Quantity::GroupsPerColumn => piece.groups[1].into(),
            Quantity::Base { buffer, unit } => {
                (self.bases[buffer as usize] / i64::from(unit)) as u64
            }
            Quantity::Status => self.status.into(),
            Quantity::Zero => 0,
        }
    }
}
