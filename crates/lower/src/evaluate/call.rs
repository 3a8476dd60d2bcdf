//! Inlining of functions and closures.

use crate::{
    Callee, Derive, Fact, Formatter, FunctionRef, Line, Lowered, Lowering, Original, RustType,
    Style, TraitImpl,
    description::spelling::References,
    evaluate::{capture::Captured, control::Exit, identity::Depths},
    storage::{
        place::{Form, Place},
        value::{Kind, Value},
    },
    unreachable,
};
use ambidex_syntax::{
    self as syntax, Closure, Expr, FactId, LabelId, Location, Lookup, Name, Routine, VarId,
};
use rustc_hash::FxHashMap;
use std::{rc::Rc, sync::Arc};

/// A function with its generic arguments chosen.
pub(crate) struct Instance {
    pub syntax: syntax::Function,
    pub formatters: &'static [Formatter],
    facts: Vec<Fact>,
    files: Vec<Arc<str>>,
    pub original: Option<Original>,
    pub in_impl: Option<TraitImpl>,
}

impl Instance {
    /// Only a user's code has lines.
    pub fn is_library(&self) -> bool {
        self.syntax.at.is_none()
    }

    pub fn line(&self, at: Location) -> Line {
        Line {
            file: self.files[at.file as usize].clone(),
            line: at.line,
        }
    }

    /// The type of a method's `self`.
    pub fn self_type(&self) -> RustType {
        let first = self.syntax.body.params[0].ty;
        self.ty(first.expect("a function's parameters have types"))
    }

    pub fn ty(&self, fact: FactId) -> RustType {
        match self.facts[fact as usize] {
            Fact::Type(ty) => ty,
            _ => unreachable!("the fact is a type"),
        }
    }
}

#[derive(Clone)]
pub(crate) struct ClosureCode {
    owner: Rc<Instance>,
    syntax: Rc<Closure>,
    /// What it takes of each variable. This is empty with `move`, which takes each whole.
    captured: Rc<[Captured]>,
    /// How many reassignments had been noted when it was made.
    made: usize,
}

impl ClosureCode {
    pub fn same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.syntax, &other.syntax)
    }
}

/// Where `break` and `continue` go.
#[derive(Clone, Copy)]
pub(crate) struct Labelled {
    pub exit: Exit,
    pub next: Option<Exit>,
}

pub(crate) struct Frame {
    pub instance: Rc<Instance>,
    pub vars: FxHashMap<VarId, Place>,
    pub labels: FxHashMap<LabelId, Labelled>,
    is_closure: bool,
    returns: Option<Exit>,
    result: Option<RustType>,
}

impl Lowering {
    pub(crate) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a function is being lowered")
    }

    pub(crate) fn fact(&mut self, fact: FactId) -> Fact {
        self.frame().instance.facts[fact as usize]
    }

    pub(crate) fn type_fact(&mut self, fact: FactId) -> RustType {
        self.frame().instance.ty(fact)
    }

    pub(crate) fn number_fact(&mut self, fact: FactId) -> usize {
        match self.fact(fact) {
            Fact::Number(number) => number,
            _ => unreachable!("the fact is a number"),
        }
    }

    pub(crate) fn resolve(&mut self, name: Name) -> u32 {
        match name {
            Name::Only(id) => id,
            Name::Picked(fact) => self.number_fact(fact) as u32,
        }
    }

    pub(crate) fn callee(&mut self, fact: FactId) -> Lowered<Callee> {
        let Fact::Callee(callee, named) = self.fact(fact) else {
            unreachable!("the fact is a callee")
        };
        match named {
            Some(named) if !self.describes(callee, named)? => self.fail(format!(
                "`{}` is not portable; mark it `#[portable]`",
                named.name
            )),
            _ => Ok(callee),
        }
    }

    pub(crate) fn instance(&mut self, function: FunctionRef) -> Lowered<Rc<Instance>> {
        if let Some(instance) = self.instances.get(&function.id) {
            return Ok(instance.clone());
        }
        let definition = (function.define)().or_else(|cause| self.fail(cause))?;
        let syntax =
            syntax::Function::from_bytes(definition.syntax).or_else(|cause| self.fail(cause))?;
        for fact in &definition.facts {
            if let Fact::Callee(Callee::Operator(operator), _) = fact {
                self.operators
                    .extend(operator.function.map(|function| (operator.key(), function)));
            }
        }
        let files = syntax
            .files
            .iter()
            .map(|file| file.as_str().into())
            .collect();
        let crate::Definition {
            formatters,
            facts,
            original,
            in_impl,
            ..
        } = definition;
        let instance = Rc::new(Instance {
            syntax,
            formatters,
            facts,
            files,
            original,
            in_impl,
        });
        self.instances.insert(function.id, instance.clone());
        Ok(instance)
    }

    pub(crate) fn call_function(
        &mut self,
        function: FunctionRef,
        args: Vec<Value>,
    ) -> Lowered<Value> {
        let instance = self.instance(function)?;
        let same = |frame: &Frame| !frame.is_closure && Rc::ptr_eq(&frame.instance, &instance);
        if !instance.is_library()
            && let Some(first) = self.frames.iter().position(same)
        {
            let callers = self.frames[first..]
                .iter()
                .filter(|frame| !frame.is_closure && !frame.instance.is_library());
            let cycle: String = callers
                .map(|frame| format!("`{}` -> ", frame.instance.syntax.name))
                .collect();
            return self.fail(format!(
                "recursion is not supported ({cycle}`{}`); use a loop and an array as the stack",
                instance.syntax.name
            ));
        }
        self.run(&instance, &instance.syntax.body, None, args)
    }

    /// Lowers a body in a new frame. Only a closure has `captures`.
    fn run(
        &mut self,
        instance: &Rc<Instance>,
        routine: &Routine,
        captures: Option<FxHashMap<VarId, Place>>,
        args: Vec<Value>,
    ) -> Lowered<Value> {
        self.check_nesting(self.frames.len())?;
        let coerced = args
            .into_iter()
            .zip(&routine.params)
            .map(|(arg, param)| match param.ty {
                Some(ty) => self.coerce(arg, instance.ty(ty)),
                None => Ok(arg),
            });
        let args = coerced.collect::<Lowered<Vec<_>>>()?;
        let result = routine.result.map(|ty| instance.ty(ty));
        if let Expr::Intrinsic(intrinsic) = routine.expr {
            return self.intrinsic(intrinsic, args, result);
        }
        let (is_closure, vars) = (captures.is_some(), captures.unwrap_or_default());
        self.frames.push(Frame {
            instance: instance.clone(),
            vars,
            labels: FxHashMap::default(),
            is_closure,
            returns: None,
            result,
        });
        let body = |this: &mut Self, returns| {
            this.frame().returns = returns;
            routine
                .params
                .iter()
                .zip(args)
                .try_for_each(|(param, arg)| this.bind(&param.pat, Place::Value(arg), None))?;
            let value = this.expr(&routine.expr)?;
            this.as_result(value)
        };
        let value = if routine.returns_early {
            self.block(|this, exit| body(this, Some(exit)))
        } else {
            body(self, None)
        };
        self.frames.pop();
        value
    }

    fn as_result(&mut self, value: Value) -> Lowered<Value> {
        match self.frame().result {
            Some(ty) => self.coerce(value, ty),
            None => Ok(value),
        }
    }

    pub(crate) fn return_with<T>(&mut self, value: Value) -> Lowered<T> {
        let (value, exit) = (
            self.as_result(value)?,
            self.frame().returns.expect("the routine returns early"),
        );
        self.jump(exit, value)
    }

    /// Each field is a variable's value, or without `move` a pair of a reference to it and copies
    /// of its parts.
    pub(crate) fn closure(&mut self, syntax: &Rc<Closure>) -> Lowered<Value> {
        let mut fields = Vec::new();
        let mut all_captured = Vec::new();
        for capture in &syntax.captures {
            let variable = self
                .frame()
                .vars
                .get(&capture.var)
                .cloned()
                .unwrap_or(Place::Value(Value::Unset));
            if syntax.moves {
                fields.push(self.read(&variable)?);
                continue;
            }
            let captured = self.captured(capture.var, &variable, &syntax.body.expr);
            let copies = self.read_parts(&variable, &captured.copies)?;
            let reference = if captured.borrows {
                Value::reference(variable)
            } else {
                Value::Unset
            };
            fields.push(Value::tuple([reference, copies]));
            all_captured.push(captured);
        }
        let code = ClosureCode {
            owner: self.frame().instance.clone(),
            syntax: syntax.clone(),
            captured: all_captured.into(),
            made: self.reassigned.len(),
        };
        Ok(Value::Record(Kind::Closure(code), fields.into()))
    }

    /// A closure without `move` still takes a value that it changes and then consumes, but lowering
    /// gives it a reference. The two differ if the variable is then given a new value, which this
    /// records.
    pub(crate) fn note_reassignment(&mut self, variable: &Place) {
        let is_moved = match self.form(variable) {
            Form::Record(Kind::Range { .. } | Kind::Indexed { .. } | Kind::Stream { .. }, _) => {
                true
            }
            form => form.info().is_some_and(|info| {
                info.style == Style::User && !info.derives.contains(Derive::Copy)
            }),
        };
        if let Place::Local(local) = variable
            && is_moved
            && !self.frame().is_closure
        {
            self.reassigned.push(local.node);
        }
    }

    /// Calls a closure, or a function that is used as a value.
    pub(crate) fn call(&mut self, callable: Place, args: Vec<Value>) -> Lowered<Value> {
        let callable = self.peel(callable)?;
        match self.form(&callable) {
            Form::Record(Kind::Function(callee), _) => self.call_callee(callee, args),
            Form::Record(Kind::Constructor(info, variant), _) => {
                self.construct(info, variant, args)
            }
            Form::Record(Kind::Closure(code), _) => self.call_closure(&code, &callable, args),
            Form::Record(Kind::Elements { by_value }, _) => {
                let (slice, index) = (self.field(&callable, 0, 0)?, self.raw(args[0].clone())?);
                if by_value {
                    return self.read_element_behind(&slice, index);
                }
                self.deref(&slice)
                    .and_then(|slice| self.element(&slice, index))
                    .map(Value::reference)
            }
            Form::Unset => unreachable(),
            _ => self.fail("this cannot be called in a kernel"),
        }
    }

    pub(crate) fn call_callee(&mut self, callee: Callee, args: Vec<Value>) -> Lowered<Value> {
        match callee {
            Callee::Function(function) => self.call_function(function, args),
            Callee::Operator(operator) => self.operator(operator.op, Some(operator), args),
        }
    }

    fn call_closure(
        &mut self,
        code: &ClosureCode,
        closure: &Place,
        args: Vec<Value>,
    ) -> Lowered<Value> {
        let mut vars = FxHashMap::default();
        let mut displaced = Vec::new();
        for (index, capture) in code.syntax.captures.iter().enumerate() {
            let field = self.field(closure, 0, index)?;
            let variable = match code.captured.get(index) {
                None => self.addressable(field, capture.mutable)?,
                Some(Captured { borrows: false, .. }) => {
                    let copies = self.read_field(&field, 1)?;
                    self.addressable(Place::Value(copies), false)?
                }
                Some(Captured { copies: paths, .. }) => {
                    let variable = self
                        .field(&field, 0, 0)
                        .and_then(|reference| self.deref(&reference))?;
                    if matches!(&variable, Place::Local(local) if self.reassigned[code.made..].contains(&local.node))
                    {
                        return self.fail(
                            "this closure took a variable that has been assigned since; write \
                             `move` before it",
                        );
                    }
                    // During the call, the closure's copies stand in for those parts of the
                    // variable.
                    if !paths.is_empty() {
                        displaced.push((variable.clone(), self.read_parts(&variable, paths)?));
                        self.read_field(&field, 1)
                            .and_then(|copies| self.write(&variable, copies))?;
                    }
                    variable
                }
            };
            vars.insert(capture.var, variable);
        }
        let result = self.run(&code.owner, &code.syntax.body, Some(vars), args)?;
        displaced
            .into_iter()
            .try_for_each(|(variable, parts)| self.write(&variable, parts))?;
        Ok(result)
    }

    /// The references of a method's `self`.
    pub(crate) fn receiver_of(&mut self, callee: Callee) -> Lowered<References> {
        match callee {
            Callee::Operator(operator) => Ok(crate::builtin::operator::receiver(&operator)),
            Callee::Function(function) => {
                let instance = self.instance(function)?;
                self.refuse_wrapper(&instance)?;
                Ok(instance.self_type().references())
            }
        }
    }

    pub(crate) fn method_call(
        &mut self,
        callee: FactId,
        lookup: Option<&Lookup>,
        receiver: &Expr,
        args: &[Expr],
    ) -> Lowered<Value> {
        let callee = self.callee(callee)?;
        let References { depth, is_mutable } = self.receiver_of(callee)?;
        let place = self.place(receiver, is_mutable)?;
        let (pointee, references) = self.peel_counting(place.clone())?;
        if let Some(lookup) = lookup {
            let depths = Depths {
                of_receiver: references,
                of_self: depth,
            };
            self.confirm_method(callee, lookup, &pointee, depths)?;
        }
        // rustc adds one reference to the receiver, or takes off any number.
        let receiver = if references < depth {
            self.borrow(place, is_mutable)?
        } else {
            let place = self.shorten(place, depth)?;
            self.read(&place)?
        };
        let mut values = vec![receiver];
        for arg in args {
            values.push(self.expr(arg)?);
        }
        self.call_callee(callee, values)
    }
}
