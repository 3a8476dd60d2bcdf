//! Turns the records that a launch wrote on the GPU into its error and its printed lines.

use crate::{
    Wgsl,
    pieces::{Piece, index_of},
    wgsl::{LOOP_CUT, RECORD_HEADER, SiteReport},
};
use ambidex_core::{Domain, Error, MAX_PRINTS, Prints, error};
use smallvec::SmallVec;
use std::sync::Arc;

/// What it takes to make sense of the records of one launch.
pub(crate) enum Records {
    Kernel(KernelRecords),
    /// A loaded shader writes none, and can fail only in this way.
    Shader(Error),
}

pub(crate) struct KernelRecords {
    wgsl: Arc<Wgsl>,
    domain: Domain,
    origins: SmallVec<[[usize; 3]; 1]>,
}

impl Records {
    pub fn new(wgsl: &Arc<Wgsl>, domain: &Domain, pieces: &[Piece]) -> Self {
        let origins = pieces.iter().map(|piece| piece.origin).collect();
        Self::Kernel(KernelRecords {
            wgsl: wgsl.clone(),
            domain: domain.clone(),
            origins,
        })
    }

    pub fn fault(&self, record: &[u32]) -> Error {
        match self {
            Self::Kernel(records) => records.fault(record),
            Self::Shader(error) => error.clone(),
        }
    }

    pub fn print(&self, log: &[u32]) {
        if let Self::Kernel(records) = self {
            records.print(log);
        }
    }
}

impl KernelRecords {
    fn point(&self, record: &[u32]) -> [usize; 3] {
        let origin = self
            .origins
            .get(record[1] as usize)
            .copied()
            .unwrap_or_default();
        self.wgsl
            .schedule
            .point(&self.domain, origin, [record[2], record[3], record[4]])
    }

    fn report(&self, record: &[u32]) -> Option<(&SiteReport, Vec<u64>)> {
        let report = self
            .wgsl
            .reports
            .get((record[0] as usize).checked_sub(1)?)?;
        Some((report, report.values(&record[RECORD_HEADER..])))
    }

    fn fault(&self, record: &[u32]) -> Error {
        let name = &self.wgsl.name;
        let point = self.point(record);
        match self.report(record) {
            Some((report, values)) => report.site.fault(&self.domain, point, &values),
            None if record[0] == LOOP_CUT => error!(
                Device,
                "kernel `{name}` had a loop cut short by the driver near point {}: llvmpipe \
                 allows 65,535 turns in all",
                self.domain.show_point(point)
            ),
            None => error!(
                Device,
                "kernel `{name}` failed, and the GPU's record of the cause is damaged"
            ),
        }
    }

    fn print(&self, log: &[u32]) {
        let count = u64::from(log[0]) | u64::from(log[1]) << 32;
        let kept = count.min(MAX_PRINTS as u64);
        let prints = Prints::default();
        for record in log[2..]
            .chunks_exact(self.wgsl.print_words as usize)
            .take(kept as usize)
        {
            if let Some((report, values)) = self.report(record) {
                prints.push(
                    index_of(&self.domain, self.point(record)),
                    &report.site,
                    &values,
                );
            }
        }
        prints.add_dropped(count - kept);
        prints.flush(&self.wgsl.name);
    }
}
