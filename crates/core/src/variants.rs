use crate::{Result, Target, backend::Launch, ir::*, with_large_stack};
use std::{marker::PhantomData, sync::Arc, time::Duration};

pub struct Variant {
    pub function: Function,
    pub rank: usize,
    pub tile: [usize; 3],
    pub unzeroed: Vec<Memory>,
}

pub struct Variants<C>(Function, PhantomData<C>);

pub fn compile_time() -> Duration {
    Duration::ZERO
}

impl<C: Send + Sync> Variants<C> {
    pub fn new(kernel: Function, _: Target) -> Result<Self> {
        Ok(Self(kernel, PhantomData))
    }
    pub fn kernel(&self) -> &Function {
        &self.0
    }
    pub fn get(
        &self,
        launch: &Launch<'_>,
        _: u64,
        compile: impl FnOnce(Variant) -> Result<C> + Send,
    ) -> Result<Arc<C>> {
        let variant = self.general(launch.domain.rank, launch.domain.tile)?;
        with_large_stack(|| compile(variant).map(Arc::new))?
    }
    pub fn typical(&self, _: u64, compile: impl FnOnce(Variant) -> Result<C> + Send) -> Result<Arc<C>> {
        compile(self.general(1, None)?).map(Arc::new)
    }
    pub fn general(&self, rank: usize, tile: Option<[usize; 3]>) -> Result<Variant> {
        Ok(Variant { function: self.0.clone(), rank, tile: tile.unwrap_or([1; 3]), unzeroed: Vec::new() })
    }
}
