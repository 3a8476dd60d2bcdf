//! The primitives on a texture's texels.

use crate::{
    Lowered, Lowering, Scalar,
    storage::{
        place::{Place, Slice},
        value::Value,
    },
    unreachable,
};
use ambidex_core::ir::{
    Edge, MemoryKind, Op, TexelHome, TexelRead, TexelWrite, TextureParam, Type,
};
use ambidex_syntax::TextureIntrinsic::{self, *};

impl Lowering {
    pub(super) fn texture_intrinsic(
        &mut self,
        op: TextureIntrinsic,
        args: &[Value],
    ) -> Lowered<Value> {
        let texels = self.pointee(args[0].clone())?;
        if op == WithOneTexture {
            return self.with_one_texture(&texels, &args[1]);
        }
        let (buffer, texture) = self.texture_behind(&texels);
        let numbers = self.all_raw(&args[1..])?;
        let at = || [numbers[0], numbers[1], numbers[2]];
        let filter = match op {
            WithOneTexture => unreachable!("it has returned above"),
            IsInHardware => {
                return Ok(Value::bool(
                    self.ir.truth(texture.home != TexelHome::Buffer),
                ));
            }
            HardwareFilters => {
                let filters = texture.home == TexelHome::FilteringHardware;
                return Ok(Value::bool(self.ir.truth(filters)));
            }
            StoreTexel => {
                let write = TexelWrite {
                    buffer,
                    at: at(),
                    channels: [numbers[3], numbers[4], numbers[5], numbers[6]],
                };
                self.ir.emit(Type::I32, Op::StoreTexel(write));
                return Ok(Value::tuple([]));
            }
            LoadTexel => None,
            FilterClamped => Some(Edge::Clamp),
            FilterWrapped => Some(Edge::Wrap),
            FilterReflected => Some(Edge::Reflect),
        };
        let read = TexelRead {
            buffer,
            at: at(),
            channel: self.constant_argument(&args[4])? as u8,
            filter,
        };
        let encoding = texture.format.encoding;
        let scalar = match encoding.value_type() {
            Type::F32 => Scalar::F32,
            _ if encoding.is_signed_integer() => Scalar::I32,
            _ => Scalar::U32,
        };
        let channel = self.ir.emit(encoding.value_type(), Op::Texel(read));
        Ok(Value::Scalar(scalar, channel))
    }

    /// Calls `body` once for each texture that the texels may be those of.
    fn with_one_texture(&mut self, texels: &Place, body: &Value) -> Lowered<Value> {
        match texels {
            Place::Either(tag, options) => self.switch(*tag, options.len(), |this, option| {
                this.with_one_texture(&options[option], body)
            }),
            Place::Slice(slice) => match &*slice.array {
                Place::Either(tag, arrays) => self.switch(*tag, arrays.len(), |this, option| {
                    let one = Slice {
                        array: arrays[option].clone().into(),
                        ..slice.clone()
                    };
                    this.with_one_texture(&Place::Slice(one), body)
                }),
                Place::Memory(_) => {
                    let texels = Value::reference(texels.clone());
                    self.call(Place::Value(body.clone()), vec![texels])
                }
                _ => unreachable(),
            },
            _ => unreachable(),
        }
    }

    /// The number of the buffer parameter, for texels that `with_one_texture` gave.
    fn texture_behind(&self, texels: &Place) -> (u32, TextureParam) {
        let function = &self.ir.function;
        if let Place::Slice(slice) = texels
            && let Place::Memory(place) = &*slice.array
            && let MemoryKind::Buffer(buffer) = function.memories[place.memory].kind
            && let Some(texture) = function.buffers[buffer as usize].texture
        {
            return (buffer, texture);
        }
        unreachable!("a kernel's textures are all parameters")
    }
}
