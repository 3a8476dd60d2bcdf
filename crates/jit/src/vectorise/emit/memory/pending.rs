//! Stores whose lanes are a few scalars apart, as the fields of an array of structs are. Each waits
//! for its neighbours, so that together they fill whole vectors, or a window for each lane.

use super::{packed, spans_elements, stores};
use crate::{
    vectorise::emit::{
        elements::Elements,
        gang::{Gang, affine::Affine},
        values::Values,
    },
    vir::{Address, Op, Value},
};
use ambidex_core::ir::{Access, BinOp, Conversion, Memory, Type};

/// Those to one memory are all different fields of one stretch for each lane.
#[derive(Default)]
pub struct PendingStores(Vec<Pending>);

#[derive(Clone, Copy)]
struct Pending {
    access: Access,
    elements: Elements,
    index: Affine,
    /// That of the first lane.
    address: Address,
    value: Value,
}

impl Pending {
    /// The bytes from one lane to the next.
    fn pitch(&self) -> i32 {
        self.index.step as i32 * self.elements.stride as i32
    }

    /// How many scalars past `start` it is.
    fn field(&self, start: Address) -> usize {
        (self.address.offset - start.offset) as usize / self.elements.stored.bytes() as usize
    }

    /// Whether the two are different fields of one stretch of memory for each lane.
    fn is_beside(&self, other: &Pending) -> bool {
        let distance = (self.address.offset - other.address.offset).abs();
        Address {
            offset: other.address.offset,
            ..self.address
        } == other.address
            && self.index.valid == other.index.valid
            && self.pitch() == other.pitch()
            && self.elements.stored.bytes() == other.elements.stored.bytes()
            && (1..self.pitch()).contains(&distance)
    }
}

/// Whether a store may gain by waiting.
pub fn may_wait(gang: &Gang<'_>, elements: Elements, index: Affine) -> bool {
    // Only words can go by windows, which reach further than shuffles do.
    let most = match elements.stored.bytes() {
        4 => gang.tuning.max_pending_stride,
        _ => gang.tuning.max_shuffled_stride,
    };
    (2..=most.into()).contains(&elements.spacing(index))
}

impl PendingStores {
    pub fn add(
        &mut self,
        gang: &mut Gang<'_>,
        values: &mut Values,
        access: &Access,
        elements: Elements,
        index: Affine,
        value: Value,
    ) {
        let store = Pending {
            access: *access,
            elements,
            index,
            address: elements.at(gang, index.base),
            value,
        };
        // Any other might overlap it, and has to come first.
        let mut earlier = self.0.iter().filter(|it| it.access.memory == access.memory);
        if !earlier.all(|earlier| earlier.is_beside(&store)) {
            self.flush_to(gang, values, access.memory);
        }
        self.0.push(store);
    }

    pub fn flush(&mut self, gang: &mut Gang<'_>, values: &mut Values) {
        while let Some(store) = self.0.first() {
            self.flush_to(gang, values, store.access.memory);
        }
    }

    /// Makes those to one memory. No other memory overlaps it.
    pub fn flush_to(&mut self, gang: &mut Gang<'_>, values: &mut Values, memory: Memory) {
        let mut stores: Vec<_> = self
            .0
            .extract_if(.., |it| it.access.memory == memory)
            .collect();
        if stores.is_empty() || !gang.b.is_reachable() {
            return;
        }
        stores.sort_by_key(|store| store.address.offset);
        Neighbours::new(gang, stores).store(gang, values);
    }
}

/// Stores that are made together, lowest first.
struct Neighbours {
    stores: Vec<Pending>,
    /// Where the first lane's stretch starts, and how many scalars each stretch has.
    start: Address,
    fields: usize,
    /// Whether fields that no store sets may be loaded, and written back as they are.
    may_fill: bool,
}

impl Neighbours {
    fn new(gang: &Gang<'_>, stores: Vec<Pending>) -> Self {
        let first = stores[0];
        let element = first
            .address
            .plus(-((first.access.offset % first.access.stride) as i32));
        let is_field = |store: &Pending| {
            spans_elements(gang, &store.access, store.index)
                && store.address.offset - element.offset < first.pitch()
        };
        // The gaps of a point's own element, or of its tile's, are safe. Others may be another
        // thread's.
        let buffer = gang.kernel.f.buffer(first.access.memory);
        let may_fill = buffer.is_none_or(|buffer| buffer.per_point) && stores.iter().all(is_field);
        Self {
            start: if may_fill { element } else { first.address },
            fields: first.elements.spacing(first.index) as usize,
            may_fill,
            stores,
        }
    }

    fn has_gaps(&self) -> bool {
        self.stores.len() < self.fields
    }

    fn store(&self, gang: &mut Gang<'_>, values: &mut Values) {
        let first = self.stores[0];
        let mut scatter = |gang: &mut Gang<'_>| {
            for store in &self.stores {
                let index = values.get(gang, store.access.index);
                store.elements.scatter(gang, index, store.value);
            }
        };
        let can_shuffle = self.fields <= gang.tuning.max_shuffled_stride as usize
            && (!self.has_gaps() || self.may_fill);
        // Windows are quicker at a wide stride, but only whole vectors can bypass the caches.
        let streams =
            can_shuffle && !self.has_gaps() && gang.accesses.bypasses_caches(&first.access);
        let wants_windows = first.elements.stored.bytes() == 4
            && self.fields >= gang.tuning.min_window_stride.max(4) as usize
            && !streams
            && !gang.b.is_cold();
        let windows = wants_windows.then(|| self.windows()).flatten();
        if windows.is_none() && !can_shuffle {
            return scatter(gang);
        }
        let is_full = gang.is_full();
        let is_regular = gang.b.and(is_full, first.index.valid);
        let regular = |gang: &mut Gang<'_>| match &windows {
            Some(windows) => self.store_windows(gang, windows),
            None => self.interleave(gang),
        };
        gang.either(is_regular, regular, scatter);
    }

    /// The first words of windows that hold all the stores, if there are at least two for each.
    fn windows(&self) -> Option<Vec<usize>> {
        let words: Vec<usize> = self.stores.iter().map(|it| it.field(self.start)).collect();
        let is_whole = |first: &usize| (*first..first + 4).all(|word| words.contains(&word));
        let mut firsts: Vec<usize> = Vec::new();
        for &word in &words {
            if firsts.last().is_some_and(|last| word < last + 4) {
                continue;
            }
            // A window may overlap the one before it, to stay inside the element or clear of a gap.
            firsts.push(if self.may_fill {
                (word / 4 * 4).min(self.fields - 4)
            } else {
                (word.saturating_sub(3)..=word).rfind(is_whole)?
            });
        }
        (2 * firsts.len() <= words.len()).then_some(firsts)
    }

    /// Stores each lane's windows that start at these words.
    fn store_windows(&self, gang: &mut Gang<'_>, firsts: &[usize]) {
        let lowest = self.stores[0];
        let index = lowest.index.spread(gang);
        let mut transposed = Vec::new();
        for &first in firsts {
            let shift = self.start.offset - lowest.address.offset + 4 * first as i32;
            let window = Elements {
                start: lowest.elements.start.plus(shift),
                ..lowest.elements
            };
            let stores = [0, 1, 2, 3].map(|word| {
                self.stores
                    .iter()
                    .find(|it| it.field(self.start) == first + word)
            });
            let has_gap = stores.iter().any(Option::is_none);
            let old = has_gap.then(|| window.load_quads(gang, index));
            let words = std::array::from_fn(|word| match stores[word] {
                Some(store) => {
                    let value = gang.splat(store.value);
                    gang.b.convert(Conversion::Bitcast, value, Type::I32)
                }
                None => old.expect("a gap has been loaded")[word],
            });
            transposed.push((window, gang.b.transpose_quads(words)));
        }
        // Lane by lane, so that addresses rise.
        for lane in 0..gang.lanes {
            for &(window, rows) in &transposed {
                let scalar = gang.b.extract(index, lane);
                let address = window.at(gang, scalar);
                let vector = rows[lane as usize % 4];
                gang.b.effect(
                    gang.b.ty(vector),
                    Op::StoreQuad {
                        vector,
                        quad: lane / 4,
                        address,
                    },
                );
            }
        }
    }

    /// Shuffles the fields into the order of memory, and stores whole vectors.
    fn interleave(&self, gang: &mut Gang<'_>) {
        let first = self.stores[0];
        let stored = first.elements.stored;
        // Floats and integers may be mixed, so all take the type of the first.
        let mut sources = Vec::new();
        for store in &self.stores {
            let value = gang.splat(store.value);
            sources.push(
                gang.b
                    .convert(Conversion::Bitcast, value, stored.value_type()),
            );
        }
        if let Some(whole) = packed(first.elements, first.index)
            && !self.has_gaps()
        {
            // Narrow fields that fill one integer need only shifts.
            let mut joined = gang.b.constant(gang.b.ty(sources[0]), 0);
            for (number, &source) in (0..).zip(&sources) {
                let field = gang.b.binary_const(BinOp::And, source, stored.mask());
                let field =
                    gang.b
                        .binary_const(BinOp::Shl, field, (8 * stored.bytes() * number).into());
                joined = gang.b.or(joined, field);
            }
            return stores::end_to_end(gang, &first.access, self.start, whole, &[joined]);
        }

        let lanes = gang.lanes as usize;
        let address_of = |vector: usize| {
            self.start
                .plus((vector * lanes) as i32 * stored.bytes() as i32)
        };
        let mut vectors = Vec::new();
        for vector in 0..self.fields {
            // What memory holds there comes after the stores, as one more source.
            let old = self
                .has_gaps()
                .then(|| first.elements.load_vector(gang, address_of(vector)));
            let picks = (0..lanes).map(|lane| {
                let scalar = vector * lanes + lane;
                let sets_it = |store: &Pending| store.field(self.start) == scalar % self.fields;
                let pick = match self.stores.iter().position(sets_it) {
                    Some(source) => source * lanes + scalar / self.fields,
                    None => sources.len() * lanes + lane,
                };
                pick as u32
            });
            vectors.push(
                gang.b
                    .shuffle(&[&sources[..], old.as_slice()].concat(), picks),
            );
        }
        if !self.has_gaps() {
            return stores::end_to_end(gang, &first.access, self.start, stored, &vectors);
        }
        // These lines have just been read, so streaming them would gain nothing.
        for (vector, &value) in vectors.iter().enumerate() {
            gang.b.store(address_of(vector), stored, value, None);
        }
    }
}
