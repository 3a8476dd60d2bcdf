//! The race detector, on shadow memory. It finds two points that touch the same bytes, one of them
//! writing, with no barrier between them.
//!
//! Tiles run one after another, and so do cells between barriers. So three earlier touches of each
//! grain of memory stand for all of them. Atomics never race: no memory takes both kinds of access.

use super::{machine::linear, program::Bytecode};
use crate::{Domain, Error, ErrorKind, Result, ir::*};
use cranelift_entity::{EntityRef, packed_option::PackedOption};
use rustc_hash::FxHashMap;
use std::num::NonZeroU64;

const PAGE: usize = 256;

#[derive(Clone, Copy)]
struct Touch {
    /// Its index in the padded grid.
    point: usize,
    /// Counts the stretches between barriers, over all tiles.
    stretch: NonZeroU64,
    site: PackedOption<Site>,
    writes: bool,
}

#[derive(Clone, Copy, Default)]
struct History {
    write: Option<Touch>,
    first_read: Option<Touch>,
    /// The first of the last stretch that read it.
    recent_read: Option<Touch>,
}

struct Shadow {
    /// Buffers outlive a tile, and tile memory does not.
    is_buffer: bool,
    element_size: u32,
    grain: u32,
    pages: FxHashMap<usize, Box<[History]>>,
}

pub struct Races<'a> {
    function: &'a Function,
    domain: &'a Domain,
    /// For each memory that several points may write.
    shadows: Vec<Option<Shadow>>,
    /// The size of the grid with its padding cells.
    padded: [usize; 3],
    stretch: NonZeroU64,
    first_stretch_of_tile: NonZeroU64,
}

impl<'a> Races<'a> {
    pub fn new(program: &'a Bytecode, domain: &'a Domain) -> Self {
        let function = &program.function;
        let shadows = function.memories.iter().map(|(memory, data)| {
            let (is_buffer, element_size) = match (&data.kind, function.buffer(memory)) {
                (&MemoryKind::Tile { element_size, .. }, _) => (false, element_size),
                (_, Some(buffer)) if buffer.writable && !buffer.per_point => {
                    (true, buffer.element_size)
                }
                _ => return None,
            };
            Some(Shadow {
                is_buffer,
                element_size,
                grain: program.grains[memory],
                pages: FxHashMap::default(),
            })
        });
        let tile = if function.cooperative {
            domain.tile_size()
        } else {
            [1; 3]
        };
        let padded = [0, 1, 2].map(|axis| domain.size[axis].next_multiple_of(tile[axis]));
        let stretch = NonZeroU64::MIN;
        Self {
            function,
            domain,
            shadows: shadows.collect(),
            padded,
            stretch,
            first_stretch_of_tile: stretch,
        }
    }

    pub fn start_tile(&mut self) {
        self.pass_barrier();
        self.first_stretch_of_tile = self.stretch;
    }

    pub fn pass_barrier(&mut self) {
        self.stretch = self.stretch.saturating_add(1);
    }

    /// Notes an access that was in bounds.
    pub fn touch(
        &mut self,
        access: &Access,
        index: u64,
        point: [usize; 3],
        writes: bool,
    ) -> Result<()> {
        let Some(shadow) = &mut self.shadows[access.memory.index()] else {
            return Ok(());
        };
        // Passes add loads without a site, and use their values only where the source would.
        if access.site.is_none() && !writes {
            return Ok(());
        }
        let point = linear(point, self.padded);
        let now = Touch {
            point,
            stretch: self.stretch,
            site: access.site.into(),
            writes,
        };
        // A touch races with any from an earlier tile, and with another point's since the last
        // barrier.
        let other_tiles = if shadow.is_buffer {
            self.first_stretch_of_tile
        } else {
            NonZeroU64::MIN
        };
        let races = |old: &Touch| {
            old.stretch < other_tiles || old.stretch == now.stretch && old.point != point
        };
        let start = index as usize * access.stride as usize + access.offset as usize;
        let element = start / shadow.element_size as usize;
        for grain in
            (start / shadow.grain as usize..).take((access.ty.bytes() / shadow.grain) as usize)
        {
            let page = shadow
                .pages
                .entry(grain / PAGE)
                .or_insert_with(|| vec![History::default(); PAGE].into());
            let history = &mut page[grain % PAGE];
            // Two reads do not race.
            let mut earlier = history.write.filter(races);
            if writes {
                earlier = earlier
                    .or(history.first_read.filter(races))
                    .or(history.recent_read.filter(races));
            }
            if let Some(earlier) = earlier {
                return Err(self.report(access.memory, element, earlier, now));
            }
            if writes {
                history.write = Some(now);
            } else if history
                .recent_read
                .is_none_or(|old| old.stretch != now.stretch)
            {
                history.recent_read = Some(now);
                history.first_read.get_or_insert(now);
            }
        }
        Ok(())
    }

    fn report(&self, memory: Memory, element: usize, earlier: Touch, later: Touch) -> Error {
        let function = self.function;
        let [width, height, _] = self.padded;
        let coordinates = |point: usize| {
            [
                point % width,
                point / width % height,
                point / width / height,
            ]
        };
        let [first, second] = [earlier, later].map(|touch| {
            let point = self.domain.show_point(coordinates(touch.point));
            let verb = if touch.writes { "writes" } else { "reads" };
            match touch.site.expand() {
                Some(site) => format!("point {point} {verb} it at {}", function.sites[site]),
                None => format!("point {point} {verb} it"),
            }
        });
        let kind = if earlier.writes && later.writes {
            "write-write"
        } else {
            "read-write"
        };
        let hint = match (function.cooperative, earlier.stretch == later.stretch) {
            (true, true) => ", with no barrier between them; is a `space.sync()` missing?",
            (true, false) => "; they are in different tiles, which no barrier orders",
            (false, _) => "",
        };
        let site = later.site.expand().map(|site| &function.sites[site]);
        let kernel = site.map_or(&function.name, |site| &site.kernel);
        let name = &function.memories[memory].name;
        let message = format!(
            "kernel `{kernel}` has a {kind} race on `{name}[{element}]`: {first} and \
             {second}{hint}"
        );
        match site {
            Some(site) => site.error(ErrorKind::Race, message, coordinates(later.point)),
            None => Error::new(ErrorKind::Race, message),
        }
    }
}
