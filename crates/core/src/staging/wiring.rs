//! Which stage of a chain reads what of which other. None of this depends on the size of a tile.

use super::{Stage, stencil::Stencil};
use crate::{
    analysis::{
        Neighbour,
        lines::{Lines, hull},
    },
    ir::{Stored, Type},
};
use std::array;

pub(super) struct Wiring<'a> {
    /// For each stage.
    pub nodes: Vec<Node<'a>>,
    /// In the order of their stages.
    pub products: Vec<Product>,
}

pub(super) struct Node<'a> {
    pub stencil: &'a Stencil,
    /// For each of the kernel's buffers, its number in the chain.
    pub buffers: &'a [u32],
    /// For each of them, the product that it reads, unless it reads the buffer itself.
    pub sources: Vec<Option<usize>>,
    /// Whether a result depends on it.
    pub is_needed: bool,
}

/// What one stage writes to one buffer.
pub(super) struct Product {
    pub stage: usize,
    /// Among its stage's buffers.
    pub param: usize,
    /// Whether it goes to the buffer itself.
    pub is_result: bool,
    /// For a result with fields of under a word: how many elements make whole words. It passes
    /// through tile memory, since a GPU stores part of a word only with atomics.
    pub packing: Option<usize>,
    pub readers: Vec<Reader>,
}

pub(super) struct Reader {
    pub stage: usize,
    /// For each axis, the coordinate that is read, over the reader's own.
    pub lines: [Lines; 3],
}

impl Product {
    pub fn is_in_tile(&self) -> bool {
        !self.readers.is_empty() || self.packing.is_some()
    }
}

/// A load of a product, with its index taken apart into the coordinates of the element.
pub(super) struct Split {
    /// What each of the index's terms adds to each coordinate, for each 1 of its value.
    pub factors: Vec<[i32; 3]>,
    pub constant: [i32; 3],
    /// Which of the element's fields holds the scalar, and where in that field.
    pub field: usize,
    pub offset: u32,
}

impl<'a> Wiring<'a> {
    pub fn new(stages: &[Stage<'a>], is_kept: &[bool]) -> Option<Self> {
        let mut wiring = Self {
            nodes: Vec::new(),
            products: Vec::new(),
        };
        let mut latest = vec![None; is_kept.len()];
        for (stage, &Stage { stencil, buffers }) in stages.iter().enumerate() {
            if stencil.general.function.fast_math != stages[0].stencil.general.function.fast_math {
                return None;
            }
            wiring.nodes.push(Node {
                stencil,
                buffers,
                sources: buffers.iter().map(|&it| latest[it as usize]).collect(),
                is_needed: false,
            });
            for param in (0..buffers.len()).filter(|&param| stencil.params()[param].writable) {
                latest[buffers[param] as usize] = Some(wiring.products.len());
                wiring.products.push(Product {
                    stage,
                    param,
                    is_result: false,
                    packing: None,
                    readers: Vec::new(),
                });
            }
        }
        let results = latest.iter().zip(is_kept).filter(|(_, is_kept)| **is_kept);
        for product in results.filter_map(|(latest, _)| *latest) {
            wiring.make_result(product)?;
        }
        for stage in (0..stages.len()).rev() {
            let is_wanted = |it: &Product| it.is_result || !it.readers.is_empty();
            if wiring.products_of(stage).any(|(_, it)| is_wanted(it)) {
                wiring.connect(stage)?;
            }
        }
        wiring.nodes.last()?.is_needed.then_some(wiring)
    }

    /// Each with its number.
    pub fn products_of(&self, stage: usize) -> impl Iterator<Item = (usize, &Product)> {
        let numbered = self.products.iter().enumerate();
        numbered.filter(move |(_, product)| product.stage == stage)
    }

    pub fn needed(&self) -> impl DoubleEndedIterator<Item = (usize, &Node<'a>)> {
        let numbered = self.nodes.iter().enumerate();
        numbered.filter(|(_, node)| node.is_needed)
    }

    pub fn buffer_of(&self, product: &Product) -> u32 {
        self.nodes[product.stage].buffers[product.param]
    }

    /// Each stage that reads a buffer itself, and the parameter by which it does.
    pub fn direct_reads(&self) -> impl Iterator<Item = (usize, usize)> {
        self.needed().flat_map(|(stage, node)| {
            let is_read = |param: &usize| node.stencil.neighbours().any(|it| it.buffer == *param);
            let direct = (0..node.buffers.len()).filter(|&param| node.sources[param].is_none());
            direct.filter(is_read).map(move |param| (stage, param))
        })
    }

    fn make_result(&mut self, product: usize) -> Option<()> {
        let product = &mut self.products[product];
        let stencil = self.nodes[product.stage].stencil;
        let fields = stencil.fields(product.param);
        product.is_result = true;
        if fields.iter().any(|field| field.ty.bytes() < 4) {
            let size = stencil.params()[product.param].element_size as usize;
            let run = [1, 2, 4]
                .into_iter()
                .find(|run| (run * size).is_multiple_of(4))?;
            let is_aligned = run == 1 || fields.iter().all(|field| field.ty.bytes() < 4);
            if !is_aligned || !stencil.size[0].is_multiple_of(run) {
                return None;
            }
            product.packing = Some(run);
        }
        Some(())
    }

    /// Makes a stage a reader of its sources.
    fn connect(&mut self, stage: usize) -> Option<()> {
        self.nodes[stage].is_needed = true;
        let node = &self.nodes[stage];
        for (param, &source) in node.sources.iter().enumerate() {
            let Some(source) = source else { continue };
            let mut parts = [const { Vec::new() }; 3];
            for neighbour in node.stencil.neighbours().filter(|it| it.buffer == param) {
                let split = self.split(neighbour, source)?;
                for (axis, parts) in parts.iter_mut().enumerate() {
                    let terms = neighbour.terms.iter().map(|term| term.lines[axis]);
                    parts.push((split.coordinate(axis, terms), neighbour.coordinates[axis]));
                }
            }
            if let [Some(x), Some(y), Some(z)] = parts.map(|parts| hull(&parts)) {
                let lines = [x, y, z];
                self.products[source].readers.push(Reader { stage, lines });
            }
        }
        Some(())
    }

    /// How the index is shared out among the axes is a guess. The guess is right if each coordinate is
    /// then within the grid, as no two points have one index.
    pub fn split(&self, neighbour: &Neighbour, product: usize) -> Option<Split> {
        let Product { stage, param, .. } = self.products[product];
        let producer = self.nodes[stage].stencil;
        let size = i32::try_from(producer.params()[param].element_size).ok()?;
        let access = neighbour.access;
        let in_bytes = |count: i32| count.wrapping_mul(access.stride as i32);

        let constant = in_bytes(neighbour.constant).wrapping_add(access.offset as i32);
        let start = constant.rem_euclid(size) as u32;
        let fields = producer.fields(param);
        let field = fields.iter().rposition(|field| field.offset <= start)?;
        let offset = start - fields[field].offset;
        let is_part = fields[field].ty == Stored::Whole(Type::I32) && access.ty.bytes() < 4;
        if !is_part && (fields[field].ty, offset) != (access.ty, 0) {
            return None;
        }

        let factors = neighbour.terms.iter().map(|term| {
            let bytes = in_bytes(term.factor);
            (bytes % size == 0).then(|| digits(bytes / size, producer.size))
        });
        let split = Split {
            factors: factors.collect::<Option<_>>()?,
            constant: digits(constant.div_euclid(size), producer.size),
            field,
            offset,
        };
        let is_within = |axis: usize| {
            let range = split.coordinate(axis, neighbour.terms.iter().map(|term| term.interval));
            range.low >= 0.0 && range.high < producer.size[axis] as f64
        };
        (0..3).all(is_within).then_some(split)
    }
}

impl Split {
    /// Bounds one coordinate, given bounds on each term.
    fn coordinate(&self, axis: usize, terms: impl Iterator<Item = Lines>) -> Lines {
        let constant = Lines::level([self.constant[axis].into(); 2]);
        let parts = terms.zip(&self.factors);
        parts.fold(constant, |sum, (term, factor)| {
            sum.plus(term.times(factor[axis].into()))
        })
    }
}

/// The shortest step in a grid that moves an index by `distance`.
fn digits(distance: i32, size: [usize; 3]) -> [i32; 3] {
    let pitches = [1, size[0], size[0] * size[1]].map(|pitch| pitch as i64);
    let mut step = [0; 3];
    let mut left = i64::from(distance);
    for axis in [2, 1, 0]
        .into_iter()
        .filter(|&axis| axis == 0 || size[axis] > 1)
    {
        step[axis] = (left + pitches[axis] / 2).div_euclid(pitches[axis]);
        left -= step[axis] * pitches[axis];
    }
    array::from_fn(|axis| step[axis] as i32)
}
