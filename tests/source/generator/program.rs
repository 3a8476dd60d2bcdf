//! One program: a few portable functions and a kernel, and what is in scope while they are written.

use fastrand::Rng;

use crate::types::{Integer, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Overflow {
    Checked,
    Wrapping,
}

#[derive(Clone)]
pub struct Variable {
    /// A name, or `(*name)`.
    pub place: String,
    pub ty: Type,
    pub mutable: bool,
}

/// `fn name(value, &mut target) -> result`.
#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub value: Type,
    pub target: Type,
    pub result: Type,
}

#[derive(Clone)]
pub struct Label {
    pub name: String,
    /// The value of a block. A loop has none, and can be continued.
    pub value: Option<Type>,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub labels: Vec<Label>,
    /// What `return` takes. The kernel returns nothing.
    pub result: Option<Type>,
    /// Inside a guard, an index or a closure, where a side effect may not pass the borrow checker.
    pub pure: bool,
}

pub struct Program {
    pub rng: Rng,
    pub overflow: Overflow,
    pub scope: Scope,
    pub functions: Vec<Function>,
    /// The type of the elements of the current exercise's `row`.
    pub row_type: Type,
    names: u32,
}

impl Program {
    pub fn write(seed: u64, overflow: Overflow) -> String {
        let rng = Rng::with_seed(seed);
        let mut program = Self {
            rng,
            overflow,
            scope: Scope::default(),
            functions: Vec::new(),
            row_type: Type::Bool,
            names: 0,
        };
        // Half of the programs are all exercises, which then seldom lose a point to another
        // statement's fault.
        let items = if seed % 4 < 2 {
            let functions: String = (0..program.rng.u8(..3))
                .map(|_| program.function())
                .collect();
            functions + &program.kernel(|this| this.statements(10, 3))
        } else {
            program.kernel(|this| {
                (0..6)
                    .map(|_| format!("*out = mix(*out, {});\n", this.exercise()))
                    .collect()
            })
        };
        // Half of the programs suit a GPU without `f64`.
        let mut items = if seed % 2 == 1 {
            items.replace("f64", "f32")
        } else {
            items
        };
        if overflow == Overflow::Wrapping {
            items = items.replace("#[portable]", "").replace("#[kernel]", "");
        }
        format!("pub mod seed_{seed} {{\nuse crate::support::*;\n{items}}}\n")
    }

    fn function(&mut self) -> String {
        let name = self.name("helper");
        let value = self.any_type();
        let target = self.any_type();
        let result = self.any_type();
        self.scope = Scope {
            result: Some(result.clone()),
            ..Scope::default()
        };
        self.declare("value", &value, false);
        self.declare("(*target)", &target, true);
        let body = self.statements(3, 1) + &self.expression(&result, 2);
        let text = format!(
            "#[portable]\nfn {name}(value: {value}, target: &mut {target}) -> {result} \
             {{\n{body}\n}}\n"
        );
        self.functions.push(Function {
            name,
            value,
            target,
            result,
        });
        text
    }

    fn kernel(&mut self, statements: fn(&mut Self) -> String) -> String {
        self.scope = Scope::default();
        let word = Type::Integer(Integer::U64);
        self.declare("uniform", &word, false);
        let mut body = String::new();
        for index in 0..4 {
            let ty = Type::Integer(Integer::random(&mut self.rng));
            body += &format!("let mut x{index} = input[{index}] as {ty};\n");
            self.declare(&format!("x{index}"), &ty, true);
        }
        body += &statements(self);
        for variable in &self.scope.variables {
            body += &format!("*out = mix(*out, digest(&{}));\n", variable.place);
        }
        format!(
            "#[kernel]\npub fn program(_: &Space, input: &[u64; 4], out: &mut u64, uniform: u64) \
             {{\n{body}}}\n"
        )
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn declare(&mut self, place: &str, ty: &Type, mutable: bool) {
        self.scope
            .variables
            .retain(|shadowed| shadowed.place != place);
        self.scope.variables.push(Variable {
            place: place.into(),
            ty: ty.clone(),
            mutable,
        });
    }

    /// A new variable that a pattern or a closure binds.
    pub fn bind(&mut self, ty: &Type) -> String {
        let name = self.name("b");
        self.declare(&name, ty, false);
        name
    }

    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let text = write(self);
        self.scope = outer;
        text
    }

    pub fn purely(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        self.scoped(|this| {
            this.scope.pure = true;
            write(this)
        })
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Often the type of a variable, so that values meet.
    pub fn any_type(&mut self) -> Type {
        match self.rng.choice(&self.scope.variables).cloned() {
            Some(variable) if self.one_in(3) => variable.ty,
            _ => Type::random(&mut self.rng, 2),
        }
    }

    pub fn variable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let suitable: Vec<_> = self
            .scope
            .variables
            .iter()
            .filter(|variable| suits(variable))
            .cloned()
            .collect();
        self.rng.choice(suitable)
    }

    /// A variable, or a part of one, of the wanted type.
    pub fn place(&mut self, root: &Variable, wanted: &Type) -> String {
        let mut place = root.place.clone();
        let mut ty = &root.ty;
        while ty != wanted {
            match ty {
                Type::Array(element, len) => {
                    place += &format!("[{}]", self.index(*len));
                    ty = element;
                }
                Type::Tuple(parts) | Type::Pair(parts) => {
                    let first = self.rng.usize(..2);
                    let index = if parts[first].contains(wanted) {
                        first
                    } else {
                        1 - first
                    };
                    place += &format!(".{}", ty.field(index));
                    ty = &parts[index];
                }
                _ => unreachable!("the variable contains the type"),
            }
        }
        place
    }

    /// An index that is seldom out of bounds.
    pub fn index(&mut self, len: usize) -> String {
        let source = self.variable(|variable| matches!(variable.ty, Type::Integer(_)));
        match source {
            Some(source) if !self.one_in(3) => {
                format!(
                    "{} as usize % {}",
                    source.place,
                    len + self.one_in(20) as usize
                )
            }
            _ => self.rng.usize(..len).to_string(),
        }
    }

    /// A part of a mutable variable, with that variable.
    pub fn mutable_place(&mut self) -> Option<(Variable, String, Type)> {
        let root = self.variable(|variable| variable.mutable)?;
        let mut ty = &root.ty;
        while !self.one_in(4) {
            match ty {
                Type::Array(element, _) => ty = element,
                Type::Tuple(parts) | Type::Pair(parts) => ty = &parts[self.rng.usize(..2)],
                _ => break,
            }
        }
        let ty = ty.clone();
        let place = self.place(&root, &ty);
        Some((root, place, ty))
    }
}
