//! A launch that a flow runs a few layers at a time, on threads and in memory of its own choice.

use super::{
    run::{Params, Run},
    schedule::Work,
};
use crate::{Isa, kernel::Compiled};
use ambidex_core::{
    Domain, Result,
    backend::{Bands, Binding, Launch},
};
use smallvec::SmallVec;
use std::{ops::Range, sync::Arc};

pub struct BandedLaunch {
    compiled: Arc<Compiled>,
    isa: Isa,
    domain: Domain,
    args: Vec<u8>,
    /// Of each buffer, in bytes.
    sizes: Vec<usize>,
}

impl BandedLaunch {
    pub fn new(compiled: Arc<Compiled>, isa: Isa, launch: &Launch<'_>) -> Self {
        Self {
            compiled,
            isa,
            domain: launch.domain.clone(),
            args: launch.args.to_vec(),
            sizes: launch.buffers.iter().map(Binding::bytes).collect(),
        }
    }
}

impl Bands for BandedLaunch {
    unsafe fn run(&self, layers: Range<usize>, starts: &[*mut u8]) -> Result<()> {
        let binding = |(&start, &bytes)| Binding::Host { start, bytes };
        let buffers: SmallVec<[_; 8]> = starts.iter().zip(&self.sizes).map(binding).collect();
        let launch = Launch {
            domain: &self.domain,
            args: &self.args,
            buffers: &buffers,
            after: &[],
        };
        let params = &mut Params::new();
        let run = Run::new(&self.compiled, self.isa, &launch, None, params)?;
        let per_layer = self.domain.points() / self.domain.part.len();
        let items = layers.start * per_layer..layers.end * per_layer;
        run.run(&mut run.equip()?, items)
    }
}
