//! Adding expressions and statements to a function.

use super::{
    Expr, ModuleTranslator, Ty,
    flow::BasicBlock,
    function::Value,
    images::Parts,
    memory::Pointer,
    source::Id,
    types::{Lanes, vector_size},
};
use ambidex_core::Result;
use half::f16;
use naga::{
    BinaryOperator, Block, Expression, Literal, LocalVariable, MathFunction, Range, Scalar,
    ScalarKind, Span, Statement, TypeInner, UnaryOperator, VectorSize, front::Typifier,
    proc::ResolveContext,
};
use rustc_hash::FxHashMap;

pub(super) struct FunctionBuilder<'t, 'a> {
    pub translator: &'t mut ModuleTranslator<'a>,
    pub function: naga::Function,
    typifier: Typifier,
    /// Where statements go now.
    pub block: Block,
    /// Computes the constants, before all else. It is `None` while it is `block`.
    pub prologue: Option<Block>,
    /// The basic block that is being translated, unless it is the first, whose values are in scope
    /// everywhere.
    pub label: Option<Id>,
    /// Each that can be reached. It is `None` while it is translated, and again once it has its
    /// place.
    pub blocks: FxHashMap<Id, Option<BasicBlock>>,
    pub values: FxHashMap<Id, Value>,
    pub pointers: FxHashMap<Id, Pointer>,
    /// Images and samplers, and pointers to them.
    pub opaque: FxHashMap<Id, Parts<Expr>>,
}

impl<'t, 'a> FunctionBuilder<'t, 'a> {
    pub fn new(translator: &'t mut ModuleTranslator<'a>) -> Self {
        Self {
            translator,
            function: Default::default(),
            typifier: Typifier::new(),
            block: Block::new(),
            prologue: Some(Block::new()),
            label: None,
            blocks: Default::default(),
            values: Default::default(),
            pointers: Default::default(),
            opaque: Default::default(),
        }
    }

    pub fn finish(mut self) -> naga::Function {
        self.function.body = self.prologue.unwrap_or_default();
        self.function.body.extend_block(self.block);
        self.function
    }

    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement, Span::UNDEFINED);
    }

    /// The statements that `fill` adds.
    pub fn nested(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<Block> {
        self.translator.descend()?;
        let outer = std::mem::take(&mut self.block);
        fill(self)?;
        self.translator.depth -= 1;
        Ok(std::mem::replace(&mut self.block, outer))
    }

    /// Adds an expression that a statement will give its value.
    pub fn result(&mut self, expression: Expression) -> Result<Expr> {
        self.translator.spend(1)?;
        let function = &mut self.function;
        let handle = function.expressions.append(expression, Span::UNDEFINED);
        let context = ResolveContext::with_locals(
            &self.translator.module,
            &function.local_variables,
            &function.arguments,
        );
        self.typifier
            .grow(handle, &function.expressions, &context)
            .map_err(|cause| invalid!("{cause}"))?;
        Ok(handle)
    }

    pub fn add(&mut self, expression: Expression) -> Result<Expr> {
        let is_always_in_scope = expression.needs_pre_emit();
        let handle = self.result(expression)?;
        if is_always_in_scope {
            return Ok(handle);
        }
        if let Some(Statement::Emit(range)) = self.block.last_mut()
            && let Some((first, last)) = range.first_and_last()
            && last.index() + 1 == handle.index()
        {
            *range = Range::new_from_bounds(first, handle);
        } else {
            self.push(Statement::Emit(Range::new_from_bounds(handle, handle)));
        }
        Ok(handle)
    }

    pub fn inner(&self, value: Expr) -> &TypeInner {
        self.typifier.get(value, &self.translator.module.types)
    }

    pub fn type_of(&mut self, value: Expr) -> Ty {
        self.typifier
            .register_type(value, &mut self.translator.module.types)
    }

    pub fn numeric(&self, value: Expr) -> Result<(Lanes, Scalar)> {
        self.inner(value)
            .vector_size_and_scalar()
            .ok_or_else(|| invalid!("an operand is not a scalar or a vector"))
    }

    pub fn scalar_in(&self, ty: Ty) -> Result<Scalar> {
        let numeric = self.translator.module.types[ty]
            .inner
            .vector_size_and_scalar();
        numeric
            .map(|(_, scalar)| scalar)
            .ok_or_else(|| invalid!("a result is not a scalar or a vector"))
    }

    /// Gives `value` the type `ty`, from which it may differ only in the sign of its integers.
    pub fn fit(&mut self, mut value: Expr, ty: Ty) -> Result<Expr> {
        if self.type_of(value) != ty
            && let Ok(Scalar {
                kind: kind @ (ScalarKind::Sint | ScalarKind::Uint),
                ..
            }) = self.scalar_in(ty)
        {
            value = self.with_sign(value, kind)?;
        }
        if self.type_of(value) == ty {
            Ok(value)
        } else {
            Err(invalid!("a value does not have its declared type"))
        }
    }

    /// The same bits as signed or unsigned integers. In SPIR-V the opcode decides which, and in
    /// naga the type does.
    pub fn with_sign(&mut self, value: Expr, kind: ScalarKind) -> Result<Expr> {
        match self.numeric(value)?.1 {
            scalar if scalar.kind == kind => Ok(value),
            Scalar {
                kind: ScalarKind::Sint | ScalarKind::Uint,
                width,
            } => self.convert(value, Scalar { kind, width }),
            _ => Err(invalid!("an operand is not an integer")),
        }
    }

    /// This also hides a constant from naga, which would refuse a zero divisor or a bad index even
    /// in dead code.
    pub fn convert(&mut self, expr: Expr, target: Scalar) -> Result<Expr> {
        self.numeric(expr)?;
        self.add(Expression::As { expr, target })
    }

    pub fn bitcast(&mut self, expr: Expr, lanes: Lanes, scalar: Scalar) -> Result<Expr> {
        let ty = self.translator.numeric(lanes, scalar);
        if self.type_of(expr) == ty {
            Ok(expr)
        } else {
            self.add(Expression::Bitcast { expr, ty })
        }
    }

    pub fn word(&mut self, value: u32) -> Result<Expr> {
        self.add(Expression::Literal(Literal::U32(value)))
    }

    pub fn literal(&mut self, scalar: Scalar, bits: u64) -> Result<Expr> {
        let half = f16::from_bits(bits as u16);
        let literal = match scalar {
            Scalar::BOOL => Literal::Bool(bits != 0),
            Scalar::U16 => Literal::U16(bits as u16),
            Scalar::I16 => Literal::I16(bits as i16),
            Scalar::U32 => Literal::U32(bits as u32),
            Scalar::I32 => Literal::I32(bits as i32),
            Scalar::U64 => Literal::U64(bits),
            Scalar::I64 => Literal::I64(bits as i64),
            Scalar::F16 if half.is_finite() => Literal::F16(half),
            Scalar::F32 if f32::from_bits(bits as u32).is_finite() => {
                Literal::F32(f32::from_bits(bits as u32))
            }
            Scalar::F64 if f64::from_bits(bits).is_finite() => Literal::F64(f64::from_bits(bits)),
            // naga has no literal for an infinity or a NaN.
            Scalar::F16 => {
                let single = self.literal(Scalar::F32, half.to_f32().to_bits().into())?;
                return self.convert(single, scalar);
            }
            _ => {
                let words =
                    (0..scalar.width / 4).map(|index| self.word((bits >> (32 * index)) as u32));
                let words = words.collect::<Result<_>>()?;
                let words = self.vector(words)?;
                return self.bitcast(words, None, scalar);
            }
        };
        self.add(Expression::Literal(literal))
    }

    /// A constant of the type of `model`, with these bits in each lane.
    pub fn like(&mut self, model: Expr, bits: u64) -> Result<Expr> {
        let (lanes, scalar) = self.numeric(model)?;
        let lane = self.literal(scalar, bits)?;
        self.splat(lane, lanes)
    }

    pub fn splat(&mut self, value: Expr, lanes: Lanes) -> Result<Expr> {
        lanes.map_or(Ok(value), |size| {
            self.add(Expression::Splat { size, value })
        })
    }

    pub fn unary(&mut self, op: UnaryOperator, expr: Expr) -> Result<Expr> {
        self.add(Expression::Unary { op, expr })
    }

    pub fn binary(&mut self, op: BinaryOperator, left: Expr, right: Expr) -> Result<Expr> {
        // naga would let a comparison of structs through to a back end that cannot write it.
        if op != BinaryOperator::Multiply {
            self.numeric(left)?;
        }
        self.add(Expression::Binary { op, left, right })
    }

    /// `left op bits`, in each lane.
    pub fn with_constant(&mut self, op: BinaryOperator, left: Expr, bits: u64) -> Result<Expr> {
        let right = match op {
            BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight => {
                let amount = self.word(bits as u32)?;
                self.splat(amount, self.numeric(left)?.0)?
            }
            _ => self.like(left, bits)?,
        };
        self.binary(op, left, right)
    }

    pub fn math(&mut self, fun: MathFunction, arguments: &[Expr]) -> Result<Expr> {
        if arguments.len() != fun.argument_count() {
            return Err(invalid!("{fun:?} has {} operands", arguments.len()));
        }
        let [arg1, arg2, arg3] = [1, 2, 3].map(|index| arguments.get(index).copied());
        self.add(Expression::Math {
            fun,
            arg: arguments[0],
            arg1,
            arg2,
            arg3,
        })
    }

    pub fn select(&mut self, condition: Expr, accept: Expr, reject: Expr) -> Result<Expr> {
        self.add(Expression::Select {
            condition,
            accept,
            reject,
        })
    }

    pub fn part(&mut self, base: Expr, index: u32) -> Result<Expr> {
        self.add(Expression::AccessIndex { base, index })
    }

    pub fn parts(&mut self, composite: Expr) -> Result<Vec<Expr>> {
        let ty = self.type_of(composite);
        (0..self.translator.parts(ty)?.len() as u32)
            .map(|index| self.part(composite, index))
            .collect()
    }

    /// The parts of a vector, or the scalar itself.
    pub fn lanes(&mut self, value: Expr) -> Result<Vec<Expr>> {
        if self.numeric(value)?.0.is_some() {
            self.parts(value)
        } else {
            Ok(vec![value])
        }
    }

    pub fn compose(&mut self, ty: Ty, components: Vec<Expr>) -> Result<Expr> {
        self.translator.spend(components.len())?;
        self.add(Expression::Compose { ty, components })
    }

    /// The reverse of `lanes`.
    pub fn vector(&mut self, lanes: Vec<Expr>) -> Result<Expr> {
        if let [scalar] = lanes[..] {
            return Ok(scalar);
        }
        let size: VectorSize = vector_size(lanes.len() as u32)?;
        let ty = self
            .translator
            .numeric(Some(size), self.numeric(lanes[0])?.1);
        self.compose(ty, lanes)
    }

    pub fn each_lane(
        &mut self,
        value: Expr,
        mut map: impl FnMut(&mut Self, Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        let lanes = self
            .lanes(value)?
            .into_iter()
            .map(|lane| map(self, lane))
            .collect::<Result<_>>()?;
        self.vector(lanes)
    }

    /// A pointer to a new variable, which starts as zero.
    pub fn local(&mut self, ty: Ty) -> Result<Expr> {
        let variable = LocalVariable {
            name: None,
            ty,
            init: None,
        };
        let variable = self
            .function
            .local_variables
            .append(variable, Span::UNDEFINED);
        self.add(Expression::LocalVariable(variable))
    }

    pub fn load(&mut self, pointer: Expr) -> Result<Expr> {
        self.add(Expression::Load { pointer })
    }

    pub fn store(&mut self, pointer: Expr, value: Expr) {
        self.push(Statement::Store { pointer, value });
    }
}
