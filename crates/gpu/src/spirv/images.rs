//! Images and samplers: their variables, and the instructions on them.
//!
//! naga has no pointers to these and cannot keep them in variables. So they stay apart from the
//! other values, and a pointer stands for what it points to.

use super::{
    Expr, ModuleTranslator, Ty,
    builder::FunctionBuilder,
    source::{Id, Instruction, Operation, spelled},
};
use crate::reflect::COMBINED_SAMPLER;
use ambidex_core::Result;
use naga::{
    AddressSpace, BinaryOperator, Expression, FunctionArgument, GlobalVariable, Handle, ImageClass,
    ImageDimension, ImageQuery, ResourceBinding, SampleLevel, Scalar, ScalarKind, Statement,
    StorageAccess, StorageFormat, SwizzleComponent, TypeInner,
};
use smallvec::{SmallVec, smallvec};
use spirv::{Decoration, Dim, ImageFormat, ImageOperands, Op};

/// An image, a sampler, or an image and then a sampler.
pub(super) type Parts<T> = SmallVec<[T; 2]>;

fn storage_format(number: u32) -> Result<StorageFormat> {
    macro_rules! formats {
        ($($spirv:ident $naga:ident,)*) => {
            match ImageFormat::from_u32(number) {
                $(Some(ImageFormat::$spirv) => Ok(StorageFormat::$naga),)*
                _ => Err(unsupported!(
                    "a storage image of the format {}",
                    spelled(number, ImageFormat::from_u32)
                )),
            }
        };
    }
    formats! {
        R8 R8Unorm, Rg8 Rg8Unorm, Rgba8 Rgba8Unorm,
        R8Snorm R8Snorm, Rg8Snorm Rg8Snorm, Rgba8Snorm Rgba8Snorm,
        R8ui R8Uint, Rg8ui Rg8Uint, Rgba8ui Rgba8Uint,
        R8i R8Sint, Rg8i Rg8Sint, Rgba8i Rgba8Sint,
        R16f R16Float, Rg16f Rg16Float, Rgba16f Rgba16Float,
        R32f R32Float, Rg32f Rg32Float, Rgba32f Rgba32Float,
        R32ui R32Uint, Rg32ui Rg32Uint, Rgba32ui Rgba32Uint,
        R32i R32Sint, Rg32i Rg32Sint, Rgba32i Rgba32Sint,
    }
}

impl ModuleTranslator<'_> {
    /// Whether a type is that of an image or a sampler, or of a pointer to one.
    pub(super) fn is_opaque(&self, ty: Id) -> bool {
        let ty = self.source.pointee(ty).map_or(ty, |(_, pointee)| pointee);
        let is_it = |op| matches!(op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage);
        self.source
            .definitions
            .get(&ty)
            .is_some_and(|it| is_it(it.op))
    }

    /// `holder` is the variable or parameter, whose decorations say how a storage image is used.
    fn opaque_types(&mut self, ty: Id, holder: Id) -> Result<Parts<Ty>> {
        let ty = self.source.pointee(ty).map_or(ty, |(_, pointee)| pointee);
        let definition = self.source.definition(ty)?;
        let sampler = TypeInner::Sampler { comparison: false };
        Ok(match definition.op {
            Op::TypeSampler => smallvec![self.unnamed(sampler)],
            Op::TypeSampledImage => smallvec![
                self.image_type(definition.word(1)?, holder)?,
                self.named(Some(COMBINED_SAMPLER.into()), sampler)
            ],
            _ => smallvec![self.image_type(ty, holder)?],
        })
    }

    fn image_type(&mut self, ty: Id, holder: Id) -> Result<Ty> {
        let source = self.source;
        let Instruction {
            op: Op::TypeImage,
            words:
                &[
                    _,
                    channel,
                    dim,
                    depth,
                    arrayed,
                    multisampled,
                    sampled,
                    format,
                    ..,
                ],
        } = source.definition(ty)?
        else {
            return Err(invalid!("%{ty} is not an image type"));
        };
        let dim = match Dim::from_u32(dim) {
            Some(Dim::Dim2D) => ImageDimension::D2,
            Some(Dim::Dim3D) => ImageDimension::D3,
            _ => {
                return Err(unsupported!(
                    "an OpTypeImage of {}",
                    spelled(dim, Dim::from_u32)
                ));
            }
        };
        let channel = source.scalar(channel)?;
        if [depth, arrayed, multisampled].contains(&1) || channel.width != 4 {
            return Err(unsupported!(
                "an OpTypeImage of depths, layers, several samples, or 16-bit or 64-bit numbers"
            ));
        }
        let is = |decoration| source.has(holder, None, decoration);
        if is(Decoration::Coherent) || is(Decoration::Volatile) {
            return Err(unsupported!(
                "the decoration Coherent or Volatile on an image"
            ));
        }
        let class = if sampled == 1 {
            ImageClass::Sampled {
                kind: channel.kind,
                multi: false,
            }
        } else {
            let access = if is(Decoration::NonWritable) {
                StorageAccess::LOAD
            } else if is(Decoration::NonReadable) {
                StorageAccess::STORE
            } else {
                StorageAccess::LOAD | StorageAccess::STORE
            };
            ImageClass::Storage {
                format: storage_format(format)?,
                access,
            }
        };
        Ok(self.unnamed(TypeInner::Image {
            dim,
            arrayed: false,
            class,
        }))
    }

    fn opaque_globals(&mut self, id: Id) -> Result<Parts<Handle<GlobalVariable>>> {
        if let Some(known) = self.opaque_globals.get(&id) {
            return Ok(known.clone());
        }
        let definition = self.source.definition(id)?;
        if definition.op != Op::Variable || !self.is_opaque(definition.word(0)?) {
            return Err(unsupported!(
                "an image or sampler from an Op{:?}",
                definition.op
            ));
        }
        let mut binding = self.claim_binding(id)?;
        let mut globals = Parts::new();
        for ty in self.opaque_types(definition.word(0)?, id)? {
            if !globals.is_empty() {
                binding = self.binding_for_sampler(binding);
            }
            let global = self.variable(self.source.name(id, None), AddressSpace::Handle, ty);
            self.module.global_variables[global].binding = Some(binding);
            globals.push(global);
        }
        self.opaque_globals.insert(id, globals.clone());
        Ok(globals)
    }

    /// wgpu binds a sampler apart from its image. This number lies past all that the module has.
    fn binding_for_sampler(&self, image: ResourceBinding) -> ResourceBinding {
        let declared = |&id: &Id| self.source.decoration(id, None, Decoration::Binding);
        let last = self.source.variables.iter().filter_map(declared).max();
        ResourceBinding {
            binding: last
                .unwrap_or(0)
                .saturating_add(1)
                .saturating_add(image.binding),
            ..image
        }
    }
}

/// The optional operands of an instruction on an image.
#[derive(Default)]
struct Options {
    level: Option<Expr>,
    gradient: Option<[Expr; 2]>,
    offset: Option<Expr>,
}

impl FunctionBuilder<'_, '_> {
    pub(super) fn opaque_parameter(&mut self, ty: Id, id: Id) -> Result<()> {
        let mut parts = Parts::new();
        for ty in self.translator.opaque_types(ty, id)? {
            let number = self.function.arguments.len() as u32;
            self.function.arguments.push(FunctionArgument {
                name: None,
                ty,
                binding: None,
            });
            parts.push(self.add(Expression::FunctionArgument(number))?);
        }
        self.opaque.insert(id, parts);
        Ok(())
    }

    pub(super) fn is_opaque(&self, id: Id) -> bool {
        let is_global = |it: &Instruction<'_>| {
            it.op == Op::Variable && it.word(0).is_ok_and(|ty| self.translator.is_opaque(ty))
        };
        self.opaque.contains_key(&id)
            || self
                .translator
                .source
                .definitions
                .get(&id)
                .is_some_and(is_global)
    }

    pub(super) fn opaque_parts(&mut self, id: Id) -> Result<Parts<Expr>> {
        if let Some(parts) = self.opaque.get(&id) {
            return Ok(parts.clone());
        }
        let globals = self.translator.opaque_globals(id)?.into_iter();
        globals
            .map(|global| self.add(Expression::GlobalVariable(global)))
            .collect()
    }

    /// Translates an instruction that gives an image or a sampler, or writes to one, if this is
    /// one.
    pub(super) fn image_statement(&mut self, instruction: Instruction<'_>) -> Result<bool> {
        let word = |index| instruction.word(index);
        let parts = match instruction.op {
            Op::Load | Op::CopyObject if self.is_opaque(word(2)?) => self.opaque_parts(word(2)?)?,
            Op::Image => smallvec![self.opaque_parts(word(2)?)?[0]],
            Op::SampledImage => {
                smallvec![
                    self.opaque_parts(word(2)?)?[0],
                    self.opaque_parts(word(3)?)?[0]
                ]
            }
            Op::ImageWrite => return self.write_texel(instruction).map(|()| true),
            _ => return Ok(false),
        };
        self.translator.source.check_decorations(word(1)?)?;
        self.opaque.insert(word(1)?, parts);
        Ok(true)
    }

    pub(super) fn image_operation(&mut self, operation: Operation<'_>) -> Result<Option<Expr>> {
        let query = match operation.op {
            Op::ImageFetch | Op::ImageRead => return self.read_texel(operation).map(Some),
            Op::ImageSampleExplicitLod | Op::ImageGather => {
                return self.sample(operation).map(Some);
            }
            Op::ImageQuerySize => ImageQuery::Size { level: None },
            Op::ImageQuerySizeLod => ImageQuery::Size {
                level: Some(self.operand(operation, 1)?),
            },
            Op::ImageQueryLevels => ImageQuery::NumLevels,
            _ => return Ok(None),
        };
        let image = self.opaque_parts(operation.operand(0)?)?[0];
        self.add(Expression::ImageQuery { image, query }).map(Some)
    }

    fn image_facts(&self, image: Expr) -> Result<(usize, ImageClass)> {
        match *self.inner(image) {
            TypeInner::Image {
                dim: ImageDimension::D3,
                class,
                ..
            } => Ok((3, class)),
            TypeInner::Image { class, .. } => Ok((2, class)),
            _ => Err(invalid!("an operand is not an image")),
        }
    }

    /// A vector may have more lanes than an instruction needs.
    fn first_lanes(&mut self, vector: Expr, count: usize) -> Result<Expr> {
        let mut lanes = self.lanes(vector)?;
        lanes.truncate(count);
        self.vector(lanes)
    }

    fn coordinate(&mut self, image: Expr, id: Id) -> Result<Expr> {
        let vector = self.value(id)?;
        self.first_lanes(vector, self.image_facts(image)?.0)
    }

    /// `words` are a mask and then its operands, or nothing.
    fn options(&mut self, words: &[u32], allowed: ImageOperands) -> Result<Options> {
        let Some((&mask, operands)) = words.split_first() else {
            return Ok(Options::default());
        };
        let mask = ImageOperands::from_bits_retain(mask);
        // The format already says how integers are extended.
        let idle =
            ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND | ImageOperands::NONTEMPORAL;
        let unknown = mask - allowed - idle;
        if !unknown.is_empty() {
            return Err(unsupported!(
                "the {unknown:?} of this instruction on an image"
            ));
        }
        let mut operands = operands.iter();
        let mut next = |flags| {
            let mut id = || {
                operands
                    .next()
                    .ok_or_else(|| invalid!("an image operand is missing"))
            };
            mask.intersects(flags)
                .then(|| self.value(*id()?))
                .transpose()
        };
        Ok(Options {
            level: next(ImageOperands::LOD)?,
            gradient: next(ImageOperands::GRAD)?
                .zip(next(ImageOperands::GRAD)?)
                .map(Into::into),
            offset: next(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET)?,
        })
    }

    fn read_texel(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let image = self.opaque_parts(operation.operand(0)?)?[0];
        let allowed = ImageOperands::LOD | ImageOperands::CONST_OFFSET | ImageOperands::OFFSET;
        let Options {
            mut level, offset, ..
        } = self.options(operation.operands_from(2), allowed)?;
        if operation.op == Op::ImageFetch && level.is_none() {
            level = Some(self.literal(Scalar::I32, 0)?);
        }
        let mut coordinate = self.coordinate(image, operation.operand(1)?)?;
        if let Some(offset) = offset {
            let offset = self.with_sign(offset, self.numeric(coordinate)?.1.kind)?;
            coordinate = self.binary(BinaryOperator::Add, coordinate, offset)?;
        }
        let texel = self.add(Expression::ImageLoad {
            image,
            coordinate,
            array_index: None,
            sample: None,
            level,
        })?;
        let ty = self.translator.ty(operation.ty)?;
        let lanes = match self.translator.module.types[ty].inner {
            TypeInner::Vector { size, .. } => size as usize,
            _ => 1,
        };
        self.first_lanes(texel, lanes)
    }

    fn write_texel(&mut self, instruction: Instruction<'_>) -> Result<()> {
        let image = self.opaque_parts(instruction.word(0)?)?[0];
        self.options(instruction.words_from(3), ImageOperands::NONE)?;
        let coordinate = self.coordinate(image, instruction.word(1)?)?;
        let mut value = self.value(instruction.word(2)?)?;
        if let ImageClass::Storage { format, .. } = self.image_facts(image)?.1
            && let kind @ (ScalarKind::Sint | ScalarKind::Uint) = Scalar::from(format).kind
        {
            value = self.with_sign(value, kind)?;
        }
        // naga takes four channels, whatever the format has.
        let mut channels = self.lanes(value)?;
        channels.resize(4, channels[0]);
        let value = self.vector(channels)?;
        self.push(Statement::ImageStore {
            image,
            coordinate,
            array_index: None,
            value,
        });
        Ok(())
    }

    fn sample(&mut self, operation: Operation<'_>) -> Result<Expr> {
        let [image, sampler] = self.opaque_parts(operation.operand(0)?)?[..] else {
            return Err(invalid!("an Op{:?} has no sampler", operation.op));
        };
        let mut gather = None;
        let options = if operation.op == Op::ImageGather {
            let channel = self.translator.bits(operation.operand(2)?)?;
            let channel = SwizzleComponent::XYZW.get(channel as usize);
            gather =
                Some(*channel.ok_or_else(|| invalid!("an OpImageGather has no such channel"))?);
            self.options(operation.operands_from(3), ImageOperands::CONST_OFFSET)?
        } else {
            let allowed = ImageOperands::LOD | ImageOperands::GRAD | ImageOperands::CONST_OFFSET;
            self.options(operation.operands_from(2), allowed)?
        };
        let level = match (options.level, options.gradient) {
            (Some(level), _) => SampleLevel::Exact(level),
            (_, Some([x, y])) => SampleLevel::Gradient { x, y },
            _ => SampleLevel::Zero,
        };
        let coordinate = self.coordinate(image, operation.operand(1)?)?;
        self.add(Expression::ImageSample {
            image,
            sampler,
            gather,
            coordinate,
            array_index: None,
            offset: options.offset,
            level,
            depth_ref: None,
            clamp_to_edge: false,
        })
    }
}
