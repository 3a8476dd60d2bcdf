//! What happens to each buffer of a chain that runs in bands.

use super::timetable::{Effect, Stage, Use, UseKind};
use crate::{
    flow::links::Link,
    memory::{ByteRange, Storage},
};
use ambidex_core::analysis::Footprints;
use std::{ops::Deref, sync::Arc};

/// A link, and what its layers touch.
pub(super) struct Surveyed<'a> {
    pub link: Link<'a>,
    pub footprints: Arc<Footprints>,
}

impl<'a> Deref for Surveyed<'a> {
    type Target = Link<'a>;

    fn deref(&self) -> &Link<'a> {
        &self.link
    }
}

/// How a link takes one buffer.
struct Touch<'a> {
    range: ByteRange<'a>,
    kind: UseKind,
    effect: Effect,
}

impl<'a> Surveyed<'a> {
    fn touches(&self) -> impl Iterator<Item = Touch<'a>> {
        let kernel = &self.call.kernel;
        let params = kernel.buffers.iter().zip(self.ranges()).enumerate();
        params.filter_map(move |(number, (param, range))| {
            let kind = if param.per_point {
                UseKind::Own {
                    layer_bytes: range.bytes / self.call.domain.part.len(),
                }
            } else {
                UseKind::Around {
                    footprint: self.footprints.buffers[number]?,
                    bytes: range.bytes,
                }
            };
            let effect = if !param.writable {
                Effect::Reads
            } else if kernel.overwrites[number] && range.is_whole() {
                Effect::Replaces
            } else {
                Effect::Updates
            };
            Some(Touch {
                range,
                kind,
                effect,
            })
        })
    }

    fn takes(&self, storage: &Arc<Storage>) -> bool {
        let mut touches = self.touches();
        touches.any(|it| Arc::ptr_eq(it.range.storage, storage))
    }
}

/// What a stage of the timetable does.
#[derive(Clone, Copy)]
pub(super) enum Work {
    /// Fills a stretch with what its buffer held before the chain.
    Load,
    /// Runs the link with this number.
    Launch(usize),
    /// Copies a stretch to its buffer.
    Store,
}

/// Links, with the buffers that go from one to another kept in stretches.
pub(super) struct Chain<'a> {
    pub links: &'a [Surveyed<'a>],
    /// The buffer of each stretch. The others are used where they are.
    pub stretches: Vec<&'a Arc<Storage>>,
    pub stages: Vec<Stage>,
    /// For each stage.
    pub works: Vec<Work>,
}

impl<'a> Chain<'a> {
    /// `is_dead` says that nothing reads a buffer after these links.
    pub fn new(links: &'a [Surveyed<'a>], is_dead: impl Fn(&Arc<Storage>) -> bool) -> Self {
        let stretches = Self::stretches(links);
        let launches: Vec<_> = links
            .iter()
            .map(|link| Self::stage(link, &stretches))
            .collect();
        let mut loads = Vec::new();
        let mut stores = Vec::new();
        for (stretch, storage) in stretches.iter().enumerate() {
            let uses = || {
                let all = launches
                    .iter()
                    .flat_map(|stage| stage.uses.iter().map(move |it| (stage, it)));
                all.filter(|(_, it)| it.stretch == stretch)
            };
            // A copy has the layers of the last writer, so that a strip stores just what it owns. If
            // those do not cover the buffer, each byte is a layer.
            let (writer, written) = uses().rfind(|(_, it)| it.writes()).expect("it is written");
            let size = storage.layout.size();
            let layers = match written.kind {
                UseKind::Own { layer_bytes } if layer_bytes * writer.layers.len() == size => {
                    writer.layers.clone()
                }
                _ => 0..size,
            };
            let copy = |is_store: bool| Stage {
                layers: layers.clone(),
                runs_share: is_store,
                uses: vec![Use {
                    stretch,
                    offset: 0,
                    kind: UseKind::Own {
                        layer_bytes: size / layers.len(),
                    },
                    effect: if is_store {
                        Effect::Reads
                    } else {
                        Effect::Replaces
                    },
                }],
            };
            if uses().next().is_some_and(|(_, first)| first.reads()) {
                loads.push(copy(false));
            }
            if !is_dead(storage) {
                stores.push(copy(true));
            }
        }
        let mut works = vec![Work::Load; loads.len()];
        works.extend((0..links.len()).map(Work::Launch));
        works.extend(vec![Work::Store; stores.len()]);
        let stages = loads.into_iter().chain(launches).chain(stores).collect();
        Self {
            links,
            stretches,
            stages,
            works,
        }
    }

    /// The buffers whose real memory it writes, each with whether it first reads what they hold.
    pub fn results(&self) -> Vec<(&'a Arc<Storage>, bool)> {
        let mut results = Vec::new();
        for (stage, work) in self.stages.iter().zip(&self.works) {
            match *work {
                Work::Load => {}
                Work::Store => {
                    let stretch = stage.uses[0].stretch;
                    let mut all = self.stages.iter().flat_map(|stage| &stage.uses);
                    let first = all.position(|it| it.stretch == stretch);
                    let loads = self.works.iter().filter(|it| matches!(it, Work::Load));
                    // Loads come first, with one use each.
                    results.push((self.stretches[stretch], first < Some(loads.count())));
                }
                Work::Launch(link) => {
                    for Touch { range, effect, .. } in self.links[link].touches() {
                        if effect != Effect::Reads && self.stretch_of(range).is_none() {
                            results.push((range.storage, effect == Effect::Updates));
                        }
                    }
                }
            }
        }
        results
    }

    /// A fault stops a chain anywhere, and its launches then run again one by one. That is sound
    /// unless it has destroyed what they read. Zeros can be put back.
    pub fn survives_faults(&self) -> bool {
        let is_lost =
            |&(storage, is_read): &(&Arc<Storage>, bool)| is_read && storage.is_allocated();
        self.links.iter().all(|link| !link.footprints.may_fault)
            || !self.results().iter().any(is_lost)
    }

    pub fn stretch_of(&self, range: ByteRange<'_>) -> Option<usize> {
        let mut stretches = self.stretches.iter();
        stretches.position(|known| Arc::ptr_eq(known, range.storage))
    }

    /// Whether anything goes from one link to another.
    pub fn gains(&self) -> bool {
        let takers = |storage| self.links.iter().filter(|it| it.takes(storage)).count();
        self.stretches.iter().any(|&storage| takers(storage) > 1)
    }

    /// The written buffers that cannot be written in place: those that another link takes too, and
    /// all the outputs of a link that may have to run beyond its strip.
    fn stretches(links: &[Surveyed<'a>]) -> Vec<&'a Arc<Storage>> {
        let takes = |links: &[Surveyed<'_>], storage| links.iter().any(|it| it.takes(storage));
        let mut stretches: Vec<&'a Arc<Storage>> = Vec::new();
        for (at, link) in links.iter().enumerate() {
            let outputs = link.touches().filter(|it| it.effect != Effect::Reads);
            let outputs: Vec<_> = outputs.map(|it| it.range.storage).collect();
            let overlaps =
                link.writes_parts() || outputs.iter().any(|output| takes(&links[at + 1..], output));
            for output in outputs {
                let is_new = !stretches.iter().any(|known| Arc::ptr_eq(known, output));
                if is_new && (overlaps || takes(&links[..at], output)) {
                    stretches.push(output);
                }
            }
        }
        stretches
    }

    fn stage(link: &Surveyed<'_>, stretches: &[&Arc<Storage>]) -> Stage {
        let mut stage = Stage {
            layers: link.call.domain.part.clone(),
            // A fault has to be found even in elements that nothing reads.
            runs_share: link.footprints.may_fault,
            uses: Vec::new(),
        };
        for Touch {
            range,
            kind,
            effect,
        } in link.touches()
        {
            match stretches
                .iter()
                .position(|known| Arc::ptr_eq(known, range.storage))
            {
                Some(stretch) => stage.uses.push(Use {
                    stretch,
                    offset: range.offset,
                    kind,
                    effect,
                }),
                None => stage.runs_share |= effect != Effect::Reads,
            }
        }
        stage
    }
}
