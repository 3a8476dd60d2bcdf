//! Proof that a batch really ran. wgpu reports work that Metal's watchdog has ended as done, and
//! Metal goes on with the next pass.
//!
//! So each pass ends with a dispatch that *stamps* a counter, and each batch ends by copying the
//! counter to its *receipt*, along with the status slots of its launches. A receipt that does not
//! show the expected count loses the device.

use super::{
    BindingPoint, BindingWindow, Bound, BufferBlock, Gpu, ProgramSource,
    batch::{Batch, Command, MAX_COMMANDS},
    context::{Context, MapRequest},
    exit::DriverObject,
    faults::{SLOT_BYTES, SLOTS},
};
use crate::wgsl;
use ambidex_core::{Result, error};
use std::sync::{Arc, OnceLock};
use wgpu::BufferUsages as Usage;

/// The count stays odd, so it never equals a receipt that was cleared.
const FIRST_COUNT: u32 = 1;
const STEP: u32 = 2;
const COUNT_BYTES: usize = 4;

pub(super) struct Stamp {
    counter: BufferBlock,
    dispatch: OnceLock<Result<Arc<Bound>>>,
}

/// The receipts that are not in use, and the count once all that is submitted has run.
pub(super) struct Receipts {
    spare: Vec<Receipt>,
    count: u32,
}

pub(super) struct Receipt {
    buffer: DriverObject<wgpu::Buffer>,
    /// What its first word holds once its batch has run.
    expected: u32,
    bytes: usize,
}

impl Default for Receipts {
    fn default() -> Self {
        Self {
            spare: Vec::new(),
            count: FIRST_COUNT,
        }
    }
}

impl Stamp {
    pub fn new(context: &Context) -> Result<Self> {
        let counter = context.block(
            COUNT_BYTES,
            Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST,
        )?;
        let written = context.catching(|| {
            context
                .queue
                .write_buffer(&counter.buffer, 0, &FIRST_COUNT.to_le_bytes())
        });
        written.map_err(|cause| error!(Device, "the GPU takes no data: {cause}"))?;
        Ok(Self {
            counter,
            dispatch: OnceLock::new(),
        })
    }
}

impl Gpu {
    /// The dispatch that ends each pass.
    pub(super) fn stamp(&self) -> Result<&Bound> {
        let compile = || {
            let text = format!(
                "@group(0) @binding(0) var<storage, read_write> count: u32;
                 @compute @workgroup_size(1) fn main() {{ count += {STEP}u; }}"
            );
            let source = ProgramSource {
                name: "stamp",
                module: wgsl::parse(&text)?,
                entry_point: wgsl::ENTRY_POINT,
                bindings: vec![BindingPoint::storage(0, true)],
                params_bytes: 0,
                uniform: None,
                checks: None,
            };
            // SAFETY: wgpu's checks are all on.
            self.bind(
                &unsafe { self.program(source) }?,
                &[BindingWindow::whole(&self.stamp.counter)],
            )
        };
        self.stamp
            .dispatch
            .get_or_init(compile)
            .as_deref()
            .map_err(Clone::clone)
    }

    /// Ends a batch with the commands that write its receipt, which takes `slots` status slots from
    /// `first_slot` on.
    pub(super) fn add_receipt(
        &self,
        receipts: &mut Receipts,
        batch: &mut Batch,
        first_slot: usize,
        slots: usize,
    ) -> Result<Receipt> {
        let new = || {
            let buffer = self.context.buffer(
                COUNT_BYTES + MAX_COMMANDS * SLOT_BYTES,
                Usage::MAP_READ | Usage::COPY_DST,
            )?;
            Result::Ok(Receipt {
                buffer: buffer.into(),
                expected: 0,
                bytes: 0,
            })
        };
        let mut receipt = receipts.spare.pop().map_or_else(new, Ok)?;
        receipts.count = receipts.count.wrapping_add(STEP * batch.passes() as u32);
        let copy = |from: &BufferBlock, from_offset, to_offset, bytes| Command::Copy {
            from: from.buffer.clone(),
            from_offset,
            to: receipt.buffer.clone(),
            to_offset,
            bytes,
        };

        // The slots are a ring, so they may take two copies.
        let first_byte = first_slot * SLOT_BYTES;
        let before_wrap = slots.min(SLOTS - first_slot) * SLOT_BYTES;
        let after_wrap = slots * SLOT_BYTES - before_wrap;
        if before_wrap > 0 {
            batch
                .commands
                .push(copy(&self.status, first_byte, COUNT_BYTES, before_wrap));
        }
        if after_wrap > 0 {
            batch
                .commands
                .push(copy(&self.status, 0, COUNT_BYTES + before_wrap, after_wrap));
        }
        // After a batch with no pass, the receipt may hold the count already, and only a change
        // proves anything.
        if receipt.expected == receipts.count {
            batch.commands.push(Command::Clear {
                buffer: receipt.buffer.clone(),
                offset: 0,
                bytes: COUNT_BYTES,
            });
            receipt.expected = 0;
        } else {
            batch
                .commands
                .push(copy(&self.stamp.counter, 0, 0, COUNT_BYTES));
            receipt.expected = receipts.count;
        }
        receipt.bytes = COUNT_BYTES + slots * SLOT_BYTES;
        Ok(receipt)
    }

    pub(super) fn map_receipt(&self, receipt: &Receipt) -> MapRequest {
        self.context
            .map(&receipt.buffer, wgpu::MapMode::Read, receipt.bytes)
    }

    /// Gives `settle` the status slots of a batch that is said to be done, if it really is.
    pub(super) fn redeem(
        &self,
        receipts: &mut Receipts,
        receipt: Receipt,
        mapping: &MapRequest,
        settle: impl FnOnce(&[u32]),
    ) -> Result<()> {
        let has_run = self
            .context
            .read(&receipt.buffer, mapping, receipt.bytes, |bytes| {
                let words: &[u32] = bytemuck::cast_slice(bytes);
                (words[0] == receipt.expected).then(|| settle(&words[1..]))
            })?;
        has_run.ok_or_else(|| {
            self.context
                .lose("its driver dropped work, as a watchdog does with a long launch")
        })?;
        receipts.spare.push(receipt);
        Ok(())
    }
}
