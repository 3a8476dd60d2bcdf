//! What a closure without `move` takes from a variable.
//!
//! Rust does not always borrow the variable. It moves a part that the closure consumes, and it
//! borrows through a reference without borrowing the reference. Either way the variable may then
//! change or end while the closure lives. So a closure keeps its own copy of each such part, unless
//! it changes that part.

use crate::{
    Lowered, Lowering,
    description::spelling::References,
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value},
    },
};
use ambidex_syntax::{Assignee, Expr, Format, Pat, Stmt, VarId};

/// The fields that lead from a variable to a part of it.
type Path = Vec<usize>;

pub(crate) struct Captured {
    /// The parts that the closure keeps a copy of.
    pub copies: Vec<Path>,
    /// Whether it also needs the variable itself.
    pub borrows: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum CaptureMode {
    ByValue,
    Shared,
    Mutable,
}

impl CaptureMode {
    fn of_borrow(mutable: bool) -> Self {
        if mutable { Self::Mutable } else { Self::Shared }
    }

    fn of_patterns<'a>(mut pats: impl Iterator<Item = &'a Pat>) -> Self {
        if pats.any(Pat::borrows_mutably) {
            Self::Mutable
        } else {
            Self::ByValue
        }
    }
}

/// A part of the variable that an expression names.
struct Part {
    path: Path,
    place: Place,
    /// Whether the expression names something inside this part, or behind it, that no path can.
    is_cut_short: bool,
}

/// A search of a closure's body for the uses of one variable.
struct UseFinder<'a> {
    lowering: &'a mut Lowering,
    var: VarId,
    variable: &'a Place,
    uses: Vec<(Path, CaptureMode)>,
}

impl Lowering {
    pub(crate) fn captured(&mut self, var: VarId, variable: &Place, body: &Expr) -> Captured {
        if !matches!(variable, Place::Local(local) if !self.locals.is_constant(local.node)) {
            return Captured {
                copies: Vec::new(),
                borrows: true,
            };
        }
        let mut search = UseFinder {
            lowering: self,
            var,
            variable,
            uses: Vec::new(),
        };
        search.visit(body, CaptureMode::ByValue);
        let paths = |wanted| {
            search
                .uses
                .iter()
                .filter(move |(_, kind)| *kind == wanted)
                .map(|(path, _)| path)
        };
        let is_changed = |path: &Path| {
            paths(CaptureMode::Mutable)
                .any(|changed| changed.starts_with(path) || path.starts_with(changed))
        };
        let copies: Vec<Path> = paths(CaptureMode::ByValue)
            .filter(|path| !is_changed(path))
            .cloned()
            .collect();
        let borrows = search
            .uses
            .iter()
            .any(|(path, _)| !copies.iter().any(|copy| path.starts_with(copy)));
        Captured { copies, borrows }
    }

    /// The value in a place, with everything `Unset` that is not under one of the paths.
    pub(crate) fn read_parts(&mut self, place: &Place, paths: &[Path]) -> Lowered<Value> {
        if paths.iter().any(Vec::is_empty) {
            return self.read(place);
        }
        if paths.is_empty() {
            return Ok(Value::Unset);
        }
        let Outline::Record(kind, count) = self.outline(place) else {
            return Ok(Value::Unset);
        };
        let fields = (0..count).map(|index| {
            let rests: Vec<Path> = paths
                .iter()
                .filter_map(|path| path.strip_prefix(&[index]))
                .map(Vec::from)
                .collect();
            self.field(place, 0, index)
                .and_then(|field| self.read_parts(&field, &rests))
        });
        Ok(Value::Record(kind, fields.collect::<Lowered<_>>()?))
    }
}

impl UseFinder<'_> {
    fn part(&mut self, expr: &Expr) -> Option<Part> {
        match expr {
            Expr::At(_, expr) => self.part(expr),
            Expr::Var(name) if self.lowering.resolve(*name) == self.var => Some(Part {
                path: Path::new(),
                place: self.variable.clone(),
                is_cut_short: false,
            }),
            Expr::Field(base, name) => {
                let mut part = self.part(base)?;
                let is_record = matches!(
                    self.lowering.outline(&part.place),
                    Outline::Record(RecordKind::Tuple | RecordKind::Struct(_), _)
                );
                if is_record
                    && !part.is_cut_short
                    && let Ok(index) = self.lowering.field_named(&part.place, 0, name)
                    && let Ok(place) = self.lowering.field(&part.place, 0, index)
                {
                    part.path.push(index);
                    return Some(Part { place, ..part });
                }
                Some(Part {
                    is_cut_short: true,
                    ..part
                })
            }
            Expr::Deref(base) => self.part(base).map(|part| Part {
                is_cut_short: true,
                ..part
            }),
            Expr::Index { base, index, .. } => {
                let part = self.part(base)?;
                self.visit(index, CaptureMode::ByValue);
                Some(Part {
                    is_cut_short: true,
                    ..part
                })
            }
            _ => None,
        }
    }

    fn note(&mut self, part: Part, kind: CaptureMode) {
        let kind = match (self.lowering.outline(&part.place), kind) {
            (Outline::Ref, CaptureMode::Mutable) if !part.is_cut_short => CaptureMode::Mutable,
            (Outline::Ref, _) => CaptureMode::ByValue,
            // Nothing can be moved out of these.
            (Outline::Scalar(_), CaptureMode::ByValue) => CaptureMode::Shared,
            (_, CaptureMode::ByValue) if part.is_cut_short => CaptureMode::Shared,
            _ => kind,
        };
        self.uses.push((part.path, kind));
    }

    fn visit_all<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs
            .into_iter()
            .for_each(|expr| self.visit(expr, CaptureMode::ByValue));
    }

    fn visit(&mut self, expr: &Expr, kind: CaptureMode) {
        if let Some(part) = self.part(expr) {
            return self.note(part, kind);
        }
        match expr {
            Expr::At(_, expr) => self.visit(expr, kind),
            Expr::Number(..)
            | Expr::Bool(_)
            | Expr::Text(_)
            | Expr::Var(_)
            | Expr::Const(_)
            | Expr::Function(_) => {}
            Expr::Bare(_) | Expr::Continue(_) | Expr::Intrinsic(_) => {}
            Expr::Coerce(inner, _)
            | Expr::Repeat(inner, _)
            | Expr::Unary { operand: inner, .. }
            | Expr::Cast(inner, _)
            | Expr::Deref(inner)
            | Expr::Field(inner, _)
            | Expr::Labelled(_, inner)
            | Expr::Try(inner, _)
            | Expr::DebugOnly(inner) => self.visit(inner, CaptureMode::ByValue),
            Expr::Binary { left, right, .. }
            | Expr::And(left, right)
            | Expr::Or(left, right)
            | Expr::Index {
                base: left,
                index: right,
                ..
            }
            | Expr::For {
                iterable: left,
                body: right,
                ..
            } => self.visit_all([&**left, right]),
            Expr::Tuple(parts) | Expr::Array(parts) => self.visit_all(parts),
            Expr::Construct { fields, base, .. } => {
                self.visit_all(fields.iter().map(|(_, value)| value).chain(base.as_deref()));
            }
            Expr::Range { start, end, .. } => {
                self.visit_all(start.as_deref().into_iter().chain(end.as_deref()))
            }
            Expr::Break(_, value) | Expr::Return(value) => self.visit_all(value.as_deref()),
            Expr::If {
                condition,
                then,
                otherwise,
            } => {
                self.visit_all([&**condition, then].into_iter().chain(otherwise.as_deref()));
            }
            Expr::Loop {
                condition, body, ..
            } => self.visit_all(condition.as_deref().into_iter().chain([&**body])),
            Expr::Closure(closure) => self.visit(&closure.body.expr, CaptureMode::ByValue),
            Expr::Compare { left, right, .. } => [left, right]
                .into_iter()
                .for_each(|side| self.visit(side, CaptureMode::Shared)),
            Expr::Borrow { mutable, place } => self.visit(place, CaptureMode::of_borrow(*mutable)),
            Expr::Compound { place, value, .. } => {
                self.visit(place, CaptureMode::Mutable);
                self.visit(value, CaptureMode::ByValue);
            }
            Expr::Assign(assignee, value) => {
                self.visit_assignee(assignee);
                self.visit(value, CaptureMode::ByValue);
            }
            Expr::Call(callable, args) => {
                // A call may change a closure, but not a reference to one.
                match self.part(callable) {
                    Some(part) => self.note(
                        Part {
                            is_cut_short: true,
                            ..part
                        },
                        CaptureMode::Mutable,
                    ),
                    None => self.visit(callable, CaptureMode::ByValue),
                }
                self.visit_all(args);
            }
            Expr::MethodCall {
                callee,
                receiver,
                args,
                ..
            } => {
                match self.part(receiver) {
                    Some(part) => {
                        let kind = self.use_of_receiver(*callee, &part);
                        self.note(part, kind);
                    }
                    None => self.visit(receiver, CaptureMode::ByValue),
                }
                self.visit_all(args);
            }
            Expr::Block(stmts, tail) => {
                stmts.iter().for_each(|stmt| self.visit_stmt(stmt));
                self.visit_all(tail.as_deref());
            }
            Expr::Let(pat, value) => self.visit(value, CaptureMode::of_patterns([pat].into_iter())),
            Expr::Match(scrutinee, arms) => {
                self.visit(
                    scrutinee,
                    CaptureMode::of_patterns(arms.iter().map(|arm| &arm.pat)),
                );
                self.visit_all(
                    arms.iter()
                        .flat_map(|arm| arm.guard.iter().chain([&arm.body])),
                );
            }
            Expr::Assert { condition, message } => {
                self.visit_all(condition.as_deref());
                self.visit_format(message);
            }
            Expr::AssertCompare {
                operands, message, ..
            } => {
                operands
                    .iter()
                    .for_each(|operand| self.visit(operand, CaptureMode::Shared));
                self.visit_format(message);
            }
            Expr::Print(format) => self.visit_format(format),
        }
    }

    fn use_of_receiver(&mut self, callee: ambidex_syntax::FactId, receiver: &Part) -> CaptureMode {
        // If the callee is at fault, lowering the call reports it.
        let Ok(References { depth, is_mutable }) = self
            .lowering
            .callee(callee)
            .and_then(|callee| self.lowering.receiver_of(callee))
        else {
            return CaptureMode::Mutable;
        };
        let references = usize::from(matches!(
            self.lowering.outline(&receiver.place),
            Outline::Ref
        ));
        if references < depth {
            CaptureMode::of_borrow(is_mutable)
        } else {
            CaptureMode::ByValue
        }
    }

    fn visit_stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Expr(expr) => self.visit(expr, CaptureMode::ByValue),
            Stmt::Let {
                pat,
                value,
                otherwise,
            } => {
                value.iter().for_each(|value| {
                    self.visit(value, CaptureMode::of_patterns([pat].into_iter()))
                });
                self.visit_all(otherwise.as_deref());
            }
        }
    }

    fn visit_assignee(&mut self, assignee: &Assignee) {
        match assignee {
            Assignee::Ignore => {}
            Assignee::Place(place) => self.visit(place, CaptureMode::Mutable),
            Assignee::Parts(parts) => parts.iter().for_each(|part| self.visit_assignee(part)),
        }
    }

    fn visit_format(&mut self, format: &Format) {
        if let Format::Formatter(_, args) = format {
            args.iter()
                .for_each(|arg| self.visit(&arg.expr, CaptureMode::Shared));
        }
    }
}
