//! Checks, assertions and prints: the values that they carry, and the text that the host makes of
//! them.

use crate::{
    Derive, Lowered, Lowering, Scalar, Shown, Style, TypeInfo,
    message::shown::ShownPiece,
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value, ir_type},
    },
};
use ambidex_core::ir::{self, MAX_SITE_VALUES, Message, Stmt};
use ambidex_syntax::{Comparison, Expr, FactId, Format};

/// A value with holes, each an index into the values of a check or a print.
enum Template {
    Scalar(Scalar, usize),
    Fixed(ShownPiece),
    Tuple(Vec<Template>),
    List(Vec<Template>),
    Struct(TypeInfo, Vec<Template>),
    Enum(TypeInfo, usize, Vec<Vec<Template>>),
}

impl Template {
    fn fill(&self, bits: &[u64]) -> Shown {
        let all = |templates: &[Template]| {
            templates
                .iter()
                .map(|template| template.fill(bits))
                .collect()
        };
        Shown(match self {
            Template::Scalar(scalar, hole) => ShownPiece::Scalar(*scalar, bits[*hole]),
            Template::Fixed(shape) => shape.clone(),
            Template::Tuple(fields) => ShownPiece::Tuple(all(fields)),
            Template::List(elements) => ShownPiece::List(all(elements)),
            Template::Struct(info, fields) => ShownPiece::Named(*info, 0, all(fields)),
            Template::Enum(info, tag, variants) => match variants.get(bits[*tag] as usize) {
                Some(fields) => ShownPiece::Named(*info, bits[*tag] as usize, all(fields)),
                None => ShownPiece::Omitted,
            },
        })
    }
}

/// The values gathered for one message.
#[derive(Default)]
struct Holes {
    values: Vec<ir::Value>,
    /// Why some value is not shown as Rust would show it. A fault's message may do without; a print
    /// may not.
    inexact: Option<String>,
}

impl Holes {
    fn omit(&mut self, why: String) -> Template {
        self.inexact.get_or_insert(why);
        Template::Fixed(ShownPiece::Omitted)
    }

    fn add(&mut self, value: ir::Value) -> usize {
        self.values.push(value);
        self.values.len() - 1
    }
}

type BoxedRender = Box<dyn Fn(&[u64]) -> String + Send + Sync>;

impl Lowering {
    pub(crate) fn assert(&mut self, condition: Option<&Expr>, message: &Format) -> Lowered<Value> {
        let holds = match condition {
            Some(condition) => self.truth_of(condition)?,
            None => self.ir.truth(false),
        };
        self.fault_unless(holds, message, &[], |message, _| message)
    }

    pub(crate) fn assert_compare(
        &mut self,
        op: Comparison,
        [left, right]: &[Expr; 2],
        callee: Option<FactId>,
        message: &Format,
    ) -> Lowered<Value> {
        let operands = self.compared(left, right, callee)?;
        let holds = self.compare(op, operands.clone(), callee)?;
        self.fault_unless(holds, message, &operands, |message, shown| {
            format!("{message} (left: {:?}, right: {:?})", shown[0], shown[1])
        })
    }

    fn fault_unless(
        &mut self,
        holds: ir::Value,
        message: &Format,
        operands: &[Place],
        finish: fn(String, &[Shown]) -> String,
    ) -> Lowered<Value> {
        let check = |this: &mut Self, ok| {
            let mut holes = Holes::default();
            let operands = operands
                .iter()
                .map(|operand| this.template(operand, &mut holes))
                .collect::<Lowered<Vec<_>>>()?;
            let message = this.format(message, &mut holes)?;
            let render = move |bits: &[u64]| {
                finish(
                    message(bits),
                    &operands
                        .iter()
                        .map(|operand| operand.fill(bits))
                        .collect::<Vec<_>>(),
                )
            };
            this.ir
                .check(ok, &holes.values, render)
                .map(|()| Value::unit())
        };
        // Rust evaluates a message's arguments only on failure. That matters unless they are mere
        // variables.
        let eager = match message {
            Format::Fixed(_) => true,
            Format::Formatter(_, args) => args
                .iter()
                .all(|arg| matches!(arg.expr, Expr::Var(_) | Expr::Const(_))),
        };
        if eager {
            return check(self, holds);
        }
        let never = self.ir.truth(false);
        self.guard(holds, |this| check(this, never))
            .map(|()| Value::unit())
    }

    pub(crate) fn print(&mut self, format: &Format) -> Lowered<Value> {
        let mut holes = Holes::default();
        let render = self.format(format, &mut holes)?;
        if let Some(why) = holes.inexact {
            return self.fail(format!("this cannot be printed: {why}"));
        }
        let site = self.ir.site(Some(Message::new(render)));
        self.ir.push(Stmt::Print {
            site,
            values: holes.values.into(),
        });
        Ok(Value::unit())
    }

    fn format(&mut self, format: &Format, holes: &mut Holes) -> Lowered<BoxedRender> {
        let (formatter, args) = match format {
            Format::Formatter(index, args) => {
                (self.frame().instance.formatters[*index as usize], args)
            }
            Format::Fixed(text) => {
                let text = text.clone();
                return Ok(Box::new(move |_| text.clone()));
            }
        };
        let mut templates = Vec::new();
        for arg in args {
            let place = self
                .place(&arg.expr, false)
                .and_then(|place| self.peel(place))?;
            if let Some(info) = self.outline(&place).info().filter(|info| {
                !arg.debug
                    && !matches!(
                        info.style,
                        Style::Componentwise(_) | Style::Half | Style::BrainHalf
                    )
            }) {
                holes.omit(format!(
                    "the `Display` of `{}` does not run in a kernel; print its fields, or use \
                     `{{:?}}`",
                    info.ty.name
                ));
            }
            templates.push(self.template(&place, holes)?);
        }
        Ok(Box::new(move |bits| {
            formatter(
                &templates
                    .iter()
                    .map(|template| template.fill(bits))
                    .collect::<Vec<_>>(),
            )
        }))
    }

    fn field_templates(
        &mut self,
        place: &Place,
        variant: usize,
        count: usize,
        holes: &mut Holes,
    ) -> Lowered<Vec<Template>> {
        (0..count)
            .map(|field| {
                self.field(place, variant, field)
                    .and_then(|field| self.template(&field, holes))
            })
            .collect()
    }

    fn template(&mut self, place: &Place, holes: &mut Holes) -> Lowered<Template> {
        let place = &self.peel(place.clone())?;
        let form = self.outline(place);
        if let Some(info) = form
            .info()
            .filter(|info| !info.derives.contains(Derive::Debug))
        {
            holes.omit(format!(
                "`{}` needs `#[derive(Debug)]` below its `#[portable]`",
                info.ty.name
            ));
        }
        let len = match &form {
            Outline::Array(_) | Outline::Slice => self.len(place).map(|len| self.ir.known(len))?,
            _ => Some(1),
        };
        let Some(len) = len else {
            return Ok(
                holes.omit("a slice's length is not fixed; print its elements in a loop".into())
            );
        };
        if holes.values.len() as u64 + len > MAX_SITE_VALUES as u64 {
            return Ok(holes.omit(format!(
                "one line takes at most {MAX_SITE_VALUES} numbers; split it"
            )));
        }
        Ok(match form {
            Outline::Scalar(scalar) => Template::Scalar(
                scalar,
                holes.add(self.read(place).and_then(|value| self.raw(value))?),
            ),
            Outline::Record(RecordKind::Text(text), _) => {
                Template::Fixed(ShownPiece::Text(text.to_string()))
            }
            Outline::Record(RecordKind::Tuple, count) => {
                Template::Tuple(self.field_templates(place, 0, count, holes)?)
            }
            Outline::Record(RecordKind::Struct(info), count) => {
                Template::Struct(info, self.field_templates(place, 0, count, holes)?)
            }
            Outline::Enum(info) => self.enum_template(place, info, holes)?,
            Outline::Array(_) | Outline::Slice => {
                let elements = (0..len).map(|index| {
                    let index = self.ir.index(index);
                    self.element(place, index)
                        .and_then(|element| self.template(&element, holes))
                });
                Template::List(elements.collect::<Lowered<_>>()?)
            }
            Outline::Unset => Template::Fixed(ShownPiece::Omitted),
            _ => holes.omit("only numbers, text, tuples, arrays, structs and enums can be".into()),
        })
    }

    /// A payload may hold references, so each is read only if it is the live one.
    fn enum_template(
        &mut self,
        place: &Place,
        info: TypeInfo,
        holes: &mut Holes,
    ) -> Lowered<Template> {
        let (tag, possible) = self.read_tag(place, &info)?;
        let hole = holes.add(tag);
        let mut variants = Vec::new();
        for (index, variant) in info.variants.iter().enumerate() {
            let first = holes.values.len();
            let mut fields = Vec::new();
            if possible[index] && !variant.fields.is_empty() {
                let live = self.is_variant(place, &info, index)?;
                let read = |this: &mut Self| {
                    fields = this.field_templates(place, index, variant.fields.len(), holes)?;
                    Ok(Value::tuple(
                        holes
                            .values
                            .drain(first..)
                            .map(|value| this.carried(value))
                            .collect::<Vec<_>>(),
                    ))
                };
                if let Value::Record(_, values) = self.branch(live, read, |_| Ok(Value::Unset))? {
                    holes.values.extend(
                        values
                            .iter()
                            .map(|value| self.raw(value.clone()))
                            .collect::<Lowered<Vec<_>>>()?,
                    );
                }
            }
            variants.push(fields);
        }
        Ok(Template::Enum(info, hole, variants))
    }

    /// An IR value as some Rust value, so that it can leave a branch.
    fn carried(&self, value: ir::Value) -> Value {
        let scalars = [
            Scalar::Bool,
            Scalar::U32,
            Scalar::U64,
            Scalar::F32,
            Scalar::F64,
        ];
        let scalar = scalars
            .into_iter()
            .find(|&scalar| ir_type(scalar) == self.ir.function.ty(value));
        Value::Scalar(scalar.expect("each IR type has a Rust type"), value)
    }
}
