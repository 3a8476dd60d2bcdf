//! Where an access falls: from the IR's index, stride and offset to an element of a WGSL array.

use super::{
    LANES, Writer,
    layout::{Home, MemoryLayout},
};
use crate::{locals::Locals, params::Quantity};
use ambidex_core::ir::{Access, Type};

/// `index * stride + offset`, as a shader would compute it.
fn wrapping_position(index: u64, stride: u32, offset: u32) -> u32 {
    (index as u32).wrapping_mul(stride).wrapping_add(offset)
}

impl Writer<'_> {
    /// The low half is enough, as a binding has under 2³¹ bytes.
    fn index(&mut self, access: &Access) -> String {
        let index = self.value(access.index);
        match self.function.constant(access.index) {
            Some(bits) => format!("{}u", bits as u32),
            None if self.function.ty(access.index) == Type::I64 => format!("u32({index})"),
            None => index,
        }
    }

    /// Where an access falls in its binding, counted in units of `unit` bytes. The sum wraps.
    pub(super) fn address(&mut self, access: &Access, unit: u32) -> String {
        let layout = &self.layouts[&access.memory];
        let is_staged = layout.run.is_some();
        let mut offset = access.offset;
        // The buffer, if its view may start anywhere in its binding.
        let mut offset_buffer = None;
        let mut is_whole_units = access.stride.is_multiple_of(unit);
        match layout.home {
            Home::Table(start) => offset += start,
            Home::Buffer(buffer)
                if self.flavour.offsets && !is_staged && layout.tally.is_none() =>
            {
                offset_buffer = Some(buffer);
                let element_size = self.function.buffers[buffer as usize].element_size;
                is_whole_units &= element_size.is_multiple_of(unit);
            }
            _ => {}
        }
        let constant = self.function.constant(access.index).filter(|_| !is_staged);
        if let Some(index) = constant
            && offset_buffer.is_none()
        {
            return format!(
                "{}u",
                wrapping_position(index, access.stride, offset) / unit
            );
        }

        // The terms are in units where each is a whole number of them. Otherwise they are in bytes,
        // and their sum is shifted.
        let scale = if is_whole_units { unit } else { 1 };
        let stride = access.stride / scale;
        let offset = offset / scale;
        let mut terms = Vec::new();
        if let Some(index) = constant {
            terms.push(format!("{}u", wrapping_position(index, stride, offset)));
        } else {
            // A staged run holds only this invocation's elements.
            let index = if is_staged {
                "lane".into()
            } else {
                self.index(access)
            };
            terms.push(if stride == 1 {
                index
            } else {
                format!("{index} * {stride}u")
            });
            if offset > 0 {
                terms.push(format!("{offset}u"));
            }
        }
        if let Some(buffer) = offset_buffer {
            terms.push(self.param(Quantity::Base {
                buffer,
                unit: scale,
            }));
        }
        let mut sum = terms.join(" + ");
        // Its low bits will be taken apart from the rest.
        if unit == 1 || !is_whole_units {
            sum = self.integer_result(sum);
        }
        if is_whole_units {
            sum
        } else {
            format!("({sum}) >> {}u", unit.ilog2())
        }
    }

    /// The element that holds an access, in an array whose elements have `unit` bytes.
    pub(super) fn element(&mut self, array: &str, access: &Access, unit: u32) -> String {
        let index = self.address(access, unit);
        if self.deferred_checks.is_empty() {
            format!("{array}[{index}]")
        } else {
            // The check of this very index may be among those that wait.
            format!("{array}[min({index}, arrayLength(&{array}) - 1u)]")
        }
    }

    /// The scalar that holds an access, as a place in an array of scalars.
    ///
    /// Code that a failed check makes dead may hold any constant index, and WGSL rejects one that
    /// is out of range, or whose product overflows. So such indices are clamped or hidden.
    pub(super) fn place(&mut self, access: &Access) -> String {
        let MemoryLayout {
            name,
            home,
            unit,
            run,
            ..
        } = self.layouts[&access.memory].clone();
        let constant = self.function.constant(access.index);
        match home {
            Home::Local { len } => {
                let index = match constant {
                    Some(index) => format!("{}u", index.min(u64::from(len) - 1)),
                    None => self.index(access),
                };
                match self.schedule.locals {
                    Locals::Workgroup => format!("{name}[{index}][invocation]"),
                    _ => format!("{name}[{index}]"),
                }
            }
            Home::Spilled { start, words_each } => {
                let index = match constant {
                    Some(_) => self.opaque(access.index),
                    None => self.value(access.index),
                };
                let start = start.wrapping_add(access.offset / 4);
                let word = format!("u32({index}) * {words_each}u + {start}u");
                // Interleaved, so that neighbours that use one index touch neighbouring words.
                format!(
                    "locals[first_local + ({word}) * {}u]",
                    self.schedule.invocations
                )
            }
            Home::Tile { len } if let Some(index) = constant => {
                let byte = index
                    .wrapping_mul(access.stride.into())
                    .wrapping_add(access.offset.into());
                let element = (byte / u64::from(unit)).min(u64::from(len) - 1);
                format!("{name}[{element}u]")
            }
            Home::Args if let Some(index) = constant => {
                let byte = wrapping_position(index, access.stride, access.offset);
                match self.params.array_bytes {
                    0 => self.param(Quantity::Arg(byte & !3)),
                    bytes => {
                        let vector = byte.min(bytes - 1) / 16;
                        format!("params.args[{vector}].{}", LANES[byte as usize / 4 % 4])
                    }
                }
            }
            // An array in a uniform has elements of 16 bytes.
            Home::Args => {
                let word = self.address(access, 4);
                format!("params.args[({word}) >> 2u][({word}) & 3u]")
            }
            Home::Table(_) => self.element("tables", access, 4),
            _ if run.is_some() => format!("{name}_run[{}]", self.address(access, 4)),
            _ => self.element(&name, access, unit),
        }
    }

    /// The bit at which a narrow access starts in its word.
    pub(super) fn shift(&mut self, access: &Access) -> String {
        format!("((({}) & 3u) * 8u)", self.address(access, 1))
    }
}
