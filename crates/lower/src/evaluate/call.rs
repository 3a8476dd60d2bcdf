//! Inlining of calls.

use super::{control::Exit, functions::Instance, identity::Depths};
use crate::{
    Callee, Fact, FunctionRef, Lowered, Lowering, RustType,
    description::spelling::References,
    storage::{
        place::{Outline, Place},
        value::{RecordKind, Value},
    },
    unreachable,
};
use ambidex_syntax::{Expr, FactId, LabelId, Lookup, Name, Routine, VarId};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Where `break` and `continue` go.
#[derive(Clone, Copy)]
pub(crate) struct Labelled {
    pub exit: Exit,
    pub next: Option<Exit>,
}

/// One call of a function or a closure, while its body is lowered.
pub(crate) struct Frame {
    pub instance: Rc<Instance>,
    pub vars: FxHashMap<VarId, Place>,
    pub labels: FxHashMap<LabelId, Labelled>,
    pub is_closure: bool,
    /// Where `return` goes, if the body has one.
    returns: Option<Exit>,
    /// The type that rustc coerces its result to.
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

    /// The function that a fact names, once it is sure that Rust calls that one too.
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
        self.functions
            .instance(function)
            .or_else(|cause| self.fail(cause))
    }

    pub(crate) fn call_function(
        &mut self,
        function: FunctionRef,
        args: Vec<Value>,
    ) -> Lowered<Value> {
        let instance = self.instance(function)?;
        let same = |frame: &Frame| !frame.is_closure && Rc::ptr_eq(&frame.instance, &instance);
        // The library may enter one function again, as nested iterators do, but always comes to an
        // end.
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
    pub(super) fn run(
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
        let is_closure = captures.is_some();
        let vars = captures.unwrap_or_default();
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
        let value = self.as_result(value)?;
        let exit = self.frame().returns.expect("the routine returns early");
        self.jump(exit, value)
    }

    /// Calls a closure, or a function that is used as a value.
    pub(crate) fn call(&mut self, callable: Place, args: Vec<Value>) -> Lowered<Value> {
        let callable = self.peel(callable)?;
        match self.outline(&callable) {
            Outline::Record(RecordKind::Function(callee), _) => self.call_callee(callee, args),
            Outline::Record(RecordKind::Constructor(info, variant), _) => {
                self.construct(info, variant, args)
            }
            Outline::Record(RecordKind::Closure(code), _) => {
                self.call_closure(&code, &callable, args)
            }
            Outline::Record(RecordKind::Elements { by_value }, _) => {
                let slice = self.field(&callable, 0, 0)?;
                let index = self.raw(args[0].clone())?;
                if by_value {
                    return self.read_element_behind(&slice, index);
                }
                self.deref(&slice)
                    .and_then(|slice| self.element(&slice, index))
                    .map(Value::reference)
            }
            Outline::Unset => unreachable(),
            _ => self.fail("this cannot be called in a kernel"),
        }
    }

    pub(crate) fn call_callee(&mut self, callee: Callee, args: Vec<Value>) -> Lowered<Value> {
        match callee {
            Callee::Function(function) => self.call_function(function, args),
            Callee::Operator(operator) => self.operator(operator.op, Some(operator), args),
        }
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
