//! Accesses whose lanes are a few scalars apart, as the fields of an array of structs are. They
//! touch whole vectors of memory, or 16 bytes for each lane, and shuffle.

use super::{Vectoriser, affine::Affine, memory::Place};
use crate::{
    Target,
    vir::{Address, Op, Value},
};
use ambidex_core::ir::{Access, BinOp, Conversion, Memory, MemoryKind, Stored, Type};

/// Stores of words wait for their neighbours if the lanes are at most this many words apart.
const MAX_DEFERRED_WORDS: i64 = 256;

/// Stores that wait for their neighbours, so that together they fill whole vectors.
#[derive(Default)]
pub struct PendingStores(Vec<Pending>);

#[derive(Clone, Copy)]
struct Pending {
    access: Access,
    place: Place,
    index: Affine,
    address: Address,
    value: Value,
}

impl Pending {
    /// The bytes from one lane to the next.
    fn pitch(&self) -> i32 {
        self.index.step as i32 * self.place.stride as i32
    }

    fn word(&self, start: Address) -> usize {
        (self.address.offset - start.offset) as usize / 4
    }

    /// Whether the two are different fields of one stretch of memory for each lane.
    fn is_beside(&self, other: &Pending) -> bool {
        let distance = (self.address.offset - other.address.offset).abs();
        let anchor = |store: &Pending| {
            (
                Address {
                    offset: 0,
                    ..store.address
                },
                store.index.valid,
                store.pitch(),
            )
        };
        anchor(self) == anchor(other)
            && self.place.stored.bytes() == other.place.stored.bytes()
            && (1..self.pitch()).contains(&distance)
    }
}

/// The first words of windows that hold all the stores, if there are at least two stores for each.
/// Gaps are allowed only within an element that is known to have `fields` words and to be the
/// lane's own.
fn cover(group: &[Pending], start: Address, fields: Option<usize>) -> Option<Vec<usize>> {
    let words: Vec<usize> = group.iter().map(|store| store.word(start)).collect();
    let is_whole = |first: &usize| (*first..first + 4).all(|word| words.contains(&word));
    let mut firsts: Vec<usize> = Vec::new();
    for &word in &words {
        if firsts.last().is_none_or(|last| word >= last + 4) {
            firsts.push(match fields {
                Some(fields) => (word / 4 * 4).min(fields - 4),
                None => (word.saturating_sub(3)..=word).rfind(is_whole)?,
            });
        }
    }
    (2 * firsts.len() <= words.len()).then_some(firsts)
}

/// The integer that reaches from one lane of a narrow access to the next, if there is one.
fn packed(place: Place, index: Affine) -> Option<Stored> {
    match (place.stored, Vectoriser::spacing(place, index)) {
        (Stored::U8, 2) => Some(Stored::U16),
        (Stored::U8, 4) | (Stored::U16, 2) => Some(Stored::Whole(Type::I32)),
        _ => None,
    }
}

impl Vectoriser<'_> {
    /// Beyond this, a gather or a scatter is cheaper.
    pub(super) fn max_spacing(&self) -> u64 {
        if self.b.target == Target::Avx512 {
            16
        } else {
            8
        }
    }

    /// Whether each lane's access is within one whole element, and those are consecutive.
    fn spans_elements(&self, access: &Access, index: Affine) -> bool {
        let element_size = match self.f.memories[access.memory].kind {
            MemoryKind::Buffer(buffer) => self.f.buffers[buffer as usize].element_size,
            MemoryKind::Tile { element_size, .. } => element_size,
            _ => return false,
        };
        index.step == 1 && access.stride == element_size
    }

    /// The scalars of all lanes must exist, whether those are on or not.
    pub(super) fn load_spaced(&mut self, access: &Access, place: Place, index: Affine) -> Value {
        let (lanes, bytes, spacing) = (
            self.turn.lanes,
            place.stored.bytes(),
            Self::spacing(place, index),
        );
        let distance = spacing.unsigned_abs() as u32;
        // Whole elements let the fields share loads. Otherwise nothing past the last lane is known
        // to exist.
        let (skipped, total) = if self.spans_elements(access, index) {
            (access.offset % access.stride / bytes, lanes * distance)
        } else {
            (0, (lanes - 1) * distance + 1)
        };
        let (lowest, _) = self.lowest_lane(index);
        let start = self
            .element(place, lowest)
            .plus(-((skipped * bytes) as i32));
        let first_of = |vector: u32| (vector * lanes).min(total - lanes);
        let sources: Vec<Value> = (0..total.div_ceil(lanes))
            .map(|vector| {
                self.b.load(
                    start.plus((first_of(vector) * bytes) as i32),
                    place.stored,
                    lanes,
                    None,
                    place.stability,
                )
            })
            .collect();
        if spacing == 1 {
            return sources[0];
        }
        let picks = (0..lanes).map(|lane| {
            let scalar = skipped + distance * if spacing > 0 { lane } else { lanes - 1 - lane };
            scalar / lanes * lanes + scalar - first_of(scalar / lanes)
        });
        self.b.shuffle(&sources, picks)
    }

    /// If the lanes of a narrow load are 2 or 4 bytes apart: whether those bytes all lie within the
    /// buffer.
    pub(super) fn room_for_packed(
        &mut self,
        access: &Access,
        place: Place,
        index: Affine,
    ) -> Option<Value> {
        let pitch = packed(place, index)?.bytes();
        let count = self.indices_with_room(
            &Access {
                offset: access.offset / pitch * pitch,
                ..*access
            },
            pitch,
        )?;
        Some(self.all_below(index, count))
    }

    /// Loads all the bytes up to the next lane's, which the fields among them share.
    pub(super) fn load_packed(&mut self, access: &Access, place: Place, index: Affine) -> Value {
        let whole = packed(place, index).expect("there is room for it");
        let within = access.offset % whole.bytes();
        let address = self.element(place, index.base).plus(-(within as i32));
        let loaded = self
            .b
            .load(address, whole, self.turn.lanes, None, place.stability);
        let field = self
            .b
            .binary_const(BinOp::UShr, loaded, (8 * within).into());
        self.b.binary_const(BinOp::And, field, place.stored.mask())
    }

    /// Whether a store may gain by waiting for its neighbours.
    pub(super) fn may_defer(&self, place: Place, index: Affine) -> bool {
        let most = if place.stored.bytes() == 4 {
            MAX_DEFERRED_WORDS
        } else {
            self.max_spacing() as i64
        };
        (2..=most).contains(&Self::spacing(place, index))
    }

    pub(super) fn defer_store(
        &mut self,
        access: &Access,
        place: Place,
        index: Affine,
        value: Value,
    ) {
        let store = Pending {
            access: *access,
            place,
            index,
            address: self.element(place, index.base),
            value,
        };
        let mut earlier = self
            .turn
            .pending
            .0
            .iter()
            .filter(|earlier| earlier.access.memory == access.memory);
        if !earlier.all(|earlier| earlier.is_beside(&store)) {
            self.flush_stores_to(access.memory);
        }
        self.turn.pending.0.push(store);
    }

    pub(super) fn flush_stores(&mut self) {
        self.turn.last_local_store = None;
        while let Some(store) = self.turn.pending.0.first() {
            self.flush_stores_to(store.access.memory);
        }
    }

    pub(super) fn flush_stores_to(&mut self, memory: Memory) {
        let mut group: Vec<_> = self
            .turn
            .pending
            .0
            .extract_if(.., |store| store.access.memory == memory)
            .collect();
        group.sort_by_key(|store| store.address.offset);
        let Some(&first) = group.first().filter(|_| self.b.is_reachable()) else {
            return;
        };
        let scatter = |this: &mut Self| {
            for store in &group {
                this.scatter_at(store.place, store.access.index, store.value);
            }
            None
        };
        let fields = Self::spacing(first.place, first.index) as usize;
        // The gaps of a point's own element may be written back as they are. Others may be another
        // thread's.
        let is_private = match self.f.memories[memory].kind {
            MemoryKind::Buffer(buffer) => self.f.buffers[buffer as usize].per_point,
            _ => true,
        };
        let element = first
            .address
            .plus(-((first.access.offset % first.access.stride) as i32));
        let is_field = |store: &Pending| {
            self.spans_elements(&store.access, store.index)
                && store.address.offset - element.offset < first.pitch()
        };
        let may_fill = is_private && group.iter().all(is_field);
        let fills_vectors =
            fields as u64 <= self.max_spacing() && (group.len() == fields || may_fill);
        let start = if may_fill { element } else { first.address };
        let by_quads = first.place.stored.bytes() == 4
            && fields as u64 >= self.min_window_spacing()
            && !(fills_vectors && group.len() == fields && self.bypasses_caches(&first.access))
            && !self.b.is_cold();
        let quads = if by_quads {
            cover(&group, start, may_fill.then_some(fields))
        } else {
            None
        };
        if quads.is_none() && !fills_vectors {
            scatter(self);
            return;
        }
        let all = self.b.all(self.turn.flow.mask());
        let is_regular = self.b.and(all, first.index.valid);
        let regular = |this: &mut Self| match &quads {
            Some(quads) => this.store_quads(&group, start, quads),
            None => this.interleave(&group, start, fields as u32),
        };
        self.either(is_regular, regular, scatter);
    }

    /// Stores each lane's windows that start at these words. A word that no store sets keeps its
    /// value.
    fn store_quads(
        &mut self,
        group: &[Pending],
        start: Address,
        firsts: &[usize],
    ) -> Option<Value> {
        let (
            lanes,
            Pending {
                place,
                index,
                address,
                ..
            },
        ) = (self.turn.lanes, group[0]);
        let (index, mut windows) = (self.spread(index), Vec::new());
        for &first in firsts {
            let place = Place {
                start: place
                    .start
                    .plus(start.offset - address.offset + 4 * first as i32),
                ..place
            };
            let stored: [_; 4] = std::array::from_fn(|word| {
                group.iter().find(|store| store.word(start) == first + word)
            });
            let old = stored
                .iter()
                .any(Option::is_none)
                .then(|| self.load_quads(place, index));
            let words = std::array::from_fn(|word| match stored[word] {
                Some(store) => {
                    let value = self.b.splat(store.value, lanes);
                    self.b.convert(Conversion::Bitcast, value, Type::I32)
                }
                None => old.expect("a gap has been loaded")[word],
            });
            windows.push((place, self.b.transpose_quads(words)));
        }
        for lane in 0..lanes {
            for &(place, rows) in &windows {
                let (scalar, vector) = (self.b.extract(index, lane), rows[lane as usize % 4]);
                let address = self.element(place, scalar);
                self.b.effect(
                    self.b.ty(vector),
                    Op::StoreQuad {
                        vector,
                        quad: lane / 4,
                        address,
                    },
                );
            }
        }
        None
    }

    fn interleave(&mut self, group: &[Pending], start: Address, fields: u32) -> Option<Value> {
        let (lanes, first) = (self.turn.lanes, group[0]);
        let (stored, bytes) = (first.place.stored, first.place.stored.bytes());
        let mut sources: Vec<Value> = Vec::new();
        let mut source_of = vec![None; fields as usize];
        for store in group {
            source_of[((store.address.offset - start.offset) as u32 / bytes) as usize] =
                Some(sources.len() as u32);
            let value = self.b.splat(store.value, lanes);
            sources.push(
                self.b
                    .convert(Conversion::Bitcast, value, stored.value_type()),
            );
        }
        let has_gaps = group.len() < fields as usize;
        if let Some(whole) = packed(first.place, first.index).filter(|_| !has_gaps) {
            let joined = (0..).zip(&sources).fold(
                self.b.constant(self.b.ty(sources[0]), 0),
                |joined, (at, &field)| {
                    let field = self.b.binary_const(BinOp::And, field, stored.mask());
                    let field = self
                        .b
                        .binary_const(BinOp::Shl, field, u64::from(8 * bytes * at));
                    self.b.binary(BinOp::Or, joined, field)
                },
            );
            self.store_whole(&first.access, start, whole, &[joined]);
            return None;
        }
        let vectors: Vec<Value> = (0..fields)
            .map(|vector| {
                let address = start.plus((vector * lanes * bytes) as i32);
                let old = has_gaps.then(|| {
                    self.b
                        .load(address, stored, lanes, None, first.place.stability)
                });
                let picks = (0..lanes).map(|lane| {
                    let scalar = vector * lanes + lane;
                    let gap = group.len() as u32 * lanes + lane;
                    source_of[(scalar % fields) as usize]
                        .map_or(gap, |source| source * lanes + scalar / fields)
                });
                self.b
                    .shuffle(&[&sources[..], old.as_slice()].concat(), picks)
            })
            .collect();
        if has_gaps {
            for (vector, &value) in (0..).zip(&vectors) {
                self.b.store(
                    start.plus(vector * (lanes * bytes) as i32),
                    stored,
                    value,
                    None,
                );
            }
        } else {
            self.store_whole(&first.access, start, stored, &vectors);
        }
        None
    }
}
