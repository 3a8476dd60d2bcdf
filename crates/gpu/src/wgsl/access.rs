//! Loads and stores of the IR's types, from the scalars that a memory has: bytes are parts of a
//! word, and a 64-bit value may take two.

use super::{Writer, join, layout::MemoryLayout, reinterpret, type_name, words};
use ambidex_core::ir::{Access, Stored, Type, Value};

impl Writer<'_> {
    pub(super) fn load(&mut self, access: &Access) -> String {
        let MemoryLayout { scalar, unit, .. } = self.layouts[&access.memory];
        self.finish_stores_to(access.memory);
        let low = self.load_scalar(access);
        match access.ty {
            Stored::U8 | Stored::U16 => {
                format!("({low} >> {}) & {:#x}u", self.shift(access), mask(access))
            }
            Stored::Whole(Type::Bool) => format!("{low} != 0u"),
            Stored::Whole(ty) if access.ty.bytes() > unit => {
                let high = self.load_scalar(&high_word(access));
                reinterpret(&join(&low, &high), "u64", type_name(ty))
            }
            Stored::Whole(ty) => reinterpret(&low, scalar, type_name(ty)),
        }
    }

    fn load_scalar(&mut self, access: &Access) -> String {
        if let Some(lane) = self.lane_of(access) {
            return self.load_lane(lane);
        }
        let place = self.place(access);
        if self.is_uniform_load(access) {
            format!("workgroupUniformLoad(&{place})")
        } else if self.layouts[&access.memory].atomic {
            format!("atomicLoad(&{place})")
        } else {
            place
        }
    }

    pub(super) fn store(&mut self, access: &Access, value: Value) {
        let MemoryLayout { scalar, unit, .. } = self.layouts[&access.memory];
        // WGSL evaluates an expression of constants early, and rejects it if it overflows.
        let is_shifted = access.ty.bytes() != unit && access.ty != Stored::Whole(Type::Bool);
        let value = if is_shifted && self.is_constant(value) {
            self.opaque(value)
        } else {
            self.value(value)
        };
        match access.ty {
            Stored::U8 | Stored::U16 => self.store_within_word(access, &value),
            Stored::Whole(Type::Bool) => self.store_scalar(access, format!("u32({value})")),
            Stored::Whole(ty) if access.ty.bytes() > unit => {
                for (access, word) in [*access, high_word(access)].iter().zip(words(&value, ty)) {
                    self.store_scalar(access, word);
                }
            }
            Stored::Whole(ty) => {
                self.store_scalar(access, reinterpret(&value, type_name(ty), scalar))
            }
        }
    }

    fn store_within_word(&mut self, access: &Access, value: &str) {
        let place = self.place(access);
        let shift = self.shift(access);
        let mask = mask(access);
        let keep = format!("~({mask:#x}u << {shift})");
        let set = format!("({value} & {mask:#x}u) << {shift}");
        // Another invocation may write the word's other bytes meanwhile, unless the word is staged.
        if self.layouts[&access.memory].atomic {
            self.effect(&format!("atomicAnd(&{place}, {keep});"));
            self.effect(&format!("atomicOr(&{place}, {set});"));
        } else {
            self.effect(&format!("{place} = ({place} & {keep}) | ({set});"));
        }
    }

    fn store_scalar(&mut self, access: &Access, value: String) {
        if let Some(lane) = self.lane_of(access) {
            return self.store_lane(lane, value);
        }
        let place = self.place(access);
        if self.layouts[&access.memory].atomic {
            self.effect(&format!("atomicStore(&{place}, {value});"));
        } else {
            self.effect(&format!("{place} = {value};"));
        }
    }
}

fn mask(access: &Access) -> u32 {
    (1 << (8 * access.ty.bytes())) - 1
}

fn high_word(access: &Access) -> Access {
    Access {
        offset: access.offset + 4,
        ..*access
    }
}
