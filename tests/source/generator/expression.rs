//! Expressions of a given type. Floats meet only operations that are exact on a GPU too.

use crate::program::{Label, Overflow, Program, Variable};
use crate::types::{Integer, Type};

/// Operators that may overflow, with their methods' names.
pub const ARITHMETIC: [(&str, &str); 3] = [("+", "add"), ("-", "sub"), ("*", "mul")];

impl Program {
    /// An expression on one line. Of several, rustc would name the first for a fault, and a kernel
    /// the operator's.
    pub fn expression(&mut self, ty: &Type, depth: u32) -> String {
        self.compound(ty, depth).replace('\n', " ")
    }

    fn compound(&mut self, ty: &Type, depth: u32) -> String {
        if depth == 0 || self.one_in(8) {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        match self.rng.u8(..24) {
            0 | 1 => {
                let condition = self.expression(&Type::Bool, depth);
                format!(
                    "(if {condition} {{ {} }} else {{ {} }})",
                    self.expression(ty, depth),
                    self.expression(ty, depth)
                )
            }
            2 => format!(
                "({})",
                self.matching(depth, &mut |this| this.expression(ty, depth))
            ),
            3 => {
                let option = self.expression(&Type::Option(ty.clone().into()), depth);
                if self.one_in(12) {
                    format!("{option}.unwrap()")
                } else {
                    format!("{option}.unwrap_or({})", self.leaf(ty))
                }
            }
            4 if !self.scope.pure => self.scoped(|this| {
                let name = this.name("'block");
                this.scope.labels.push(Label {
                    name: name.clone(),
                    value: Some(ty.clone()),
                });
                format!(
                    "({name}: {{\n{}{} }})",
                    this.statements(2, depth.min(1)),
                    this.expression(ty, depth)
                )
            }),
            5 => self.fold(ty, depth),
            _ => self.build(ty, depth),
        }
    }

    fn leaf(&mut self, ty: &Type) -> String {
        if !self.one_in(5) {
            if let Some(root) = self.variable(|variable| variable.ty.contains(ty)) {
                return self.place(&root, ty);
            }
            if let (Type::Integer(_) | Type::Float(_), Some(source)) = (
                ty,
                self.variable(|variable| matches!(variable.ty, Type::Integer(_))),
            ) {
                return format!("({} as {ty})", source.place);
            }
        }
        match ty {
            Type::Bool if self.one_in(3) => self.rng.bool().to_string(),
            Type::Integer(integer) => integer.literal(&mut self.rng),
            Type::Float(name) if self.one_in(3) => {
                format!(
                    "{name}::{}",
                    self.pick(&["NAN", "INFINITY", "NEG_INFINITY"])
                )
            }
            Type::Float(name) => format!(
                "({}{name})",
                self.pick(&["0.0", "2.5", "-0.5", "255.5", "3e9", "-1e19"])
            ),
            Type::Bool => self.comparison(0),
            _ => self.build(ty, 0),
        }
    }

    fn build(&mut self, ty: &Type, depth: u32) -> String {
        let mut part = |ty: &Type| self.expression(ty, depth);
        match ty {
            Type::Bool => self.boolean(depth),
            Type::Integer(integer) => self.integer(*integer, depth),
            Type::Float(_) => self.float(ty, depth),
            Type::Tuple(parts) => format!("({}, {})", part(&parts[0]), part(&parts[1])),
            Type::Pair(parts) => format!(
                "(Pair {{ second: {}, first: {} }})",
                part(&parts[1]),
                part(&parts[0])
            ),
            Type::Array(element, len) => match self.rng.u8(..3) {
                0 => format!("[{}; {len}]", self.expression(element, depth)),
                1 => self.purely(|this| {
                    let index = this.bind(&Type::Integer(Integer::USIZE));
                    format!(
                        "std::array::from_fn::<_, {len}, _>(|{index}| {})",
                        this.expression(element, depth)
                    )
                }),
                _ => format!(
                    "[{}]",
                    (0..*len)
                        .map(|_| self.expression(element, depth / 2) + ", ")
                        .collect::<String>()
                ),
            },
            Type::Option(inner) => match (self.rng.u8(..6), &**inner) {
                (0, _) => format!("None::<{inner}>"),
                (1..4, Type::Integer(_)) => {
                    let method = self.pick(&["add", "sub", "mul", "div", "rem"]);
                    format!(
                        "{}.checked_{method}({})",
                        self.expression(inner, depth),
                        self.expression(inner, depth)
                    )
                }
                (4, _) => {
                    format!(
                        "{}.then_some({})",
                        self.expression(&Type::Bool, depth),
                        self.expression(inner, depth)
                    )
                }
                _ => format!("Some({})", self.expression(inner, depth)),
            },
            Type::Choice(parts) => {
                let choice = format!("Choice::<{}, {}>", parts[0], parts[1]);
                match self.rng.u8(..5) {
                    0 => format!("{choice}::Empty"),
                    1 | 2 => format!("{choice}::One({})", self.expression(&parts[0], depth)),
                    _ => {
                        let [a, b] = [0, 1].map(|i| self.expression(&parts[i], depth));
                        format!("({choice}::Both {{ a: {a}, b: {b} }})")
                    }
                }
            }
        }
    }

    fn comparison(&mut self, depth: u32) -> String {
        let ty = if self.one_in(6) {
            Type::float(&mut self.rng)
        } else {
            Type::Integer(Integer::random(&mut self.rng))
        };
        let operator = self.pick(&["==", "!=", "<", "<=", ">", ">="]);
        format!(
            "({} {operator} {})",
            self.expression(&ty, depth),
            self.expression(&ty, depth)
        )
    }

    fn boolean(&mut self, depth: u32) -> String {
        match self.rng.u8(..10) {
            0 => format!("(!{})", self.expression(&Type::Bool, depth)),
            1..4 => {
                let operator = self.pick(&["&&", "||", "&&", "||", "&", "|", "^", "=="]);
                format!(
                    "({} {operator} {})",
                    self.expression(&Type::Bool, depth),
                    self.expression(&Type::Bool, depth)
                )
            }
            4 => self.purely(|this| {
                let ty = this.any_type();
                format!(
                    "({} == {})",
                    this.expression(&ty, depth),
                    this.expression(&ty, depth)
                )
            }),
            _ => self.comparison(depth),
        }
    }

    fn float(&mut self, ty: &Type, depth: u32) -> String {
        let source = Type::Integer(Integer::random(&mut self.rng));
        match self.rng.u8(..6) {
            0 => format!("(-{})", self.expression(ty, depth)),
            1 => {
                let method =
                    self.pick(&["abs", "floor", "ceil", "round", "trunc", "round_ties_even"]);
                format!("{}.{method}()", self.expression(ty, depth))
            }
            2 => {
                format!(
                    "{}.{}({})",
                    self.expression(ty, depth),
                    self.pick(&["min", "max"]),
                    self.expression(ty, depth)
                )
            }
            3 => {
                let source = Type::float(&mut self.rng);
                format!("({} as {ty})", self.expression(&source, depth))
            }
            _ => format!("({} as {ty} * 0.25)", self.expression(&source, depth)),
        }
    }

    /// An operator that panics on overflow in a debug build.
    pub fn overflowing(&self, (operator, method): (&str, &str), left: &str, right: &str) -> String {
        match self.overflow {
            Overflow::Checked => format!("({left} {operator} {right})"),
            Overflow::Wrapping => format!("{left}.wrapping_{method}({right})"),
        }
    }

    fn integer(&mut self, integer: Integer, depth: u32) -> String {
        let ty = &Type::Integer(integer);
        let kind = self.rng.u8(..20);
        if kind < 4 {
            let source = Type::random(&mut self.rng, 0);
            return format!("({} as {ty})", self.expression(&source, depth));
        }
        let left = self.expression(ty, depth);
        match kind {
            4 => {
                let operator = self.pick(&ARITHMETIC);
                let right = self.expression(ty, depth);
                self.overflowing(operator, &left, &right)
            }
            5..8 => format!(
                "({left} {} {})",
                self.pick(&["&", "|", "^"]),
                self.expression(ty, depth)
            ),
            8 | 9 => {
                let guard = if self.one_in(6) { "" } else { " | 1" };
                format!(
                    "({left} {} ({}{guard}))",
                    self.pick(&["/", "%"]),
                    self.expression(ty, depth)
                )
            }
            10 | 11 => {
                let limit = if self.one_in(8) {
                    integer.bits + 2
                } else {
                    integer.bits
                };
                let count = format!(
                    "({} % {limit})",
                    self.expression(&Type::Integer(Integer::U32), depth)
                );
                let operator = self.pick(&[("<<", "shl"), (">>", "shr")]);
                self.overflowing(operator, &left, &count)
            }
            12 => {
                let method = self.pick(&[
                    "rotate_left",
                    "rotate_right",
                    "wrapping_shl",
                    "wrapping_shr",
                ]);
                format!(
                    "{left}.{method}({})",
                    self.expression(&Type::Integer(Integer::U32), depth)
                )
            }
            13 => {
                let methods = [
                    "count_ones",
                    "leading_zeros",
                    "trailing_zeros",
                    "swap_bytes",
                    "reverse_bits",
                    "wrapping_neg",
                ];
                format!("({left}.{}() as {ty})", self.pick(&methods))
            }
            14 if integer.signed() && self.overflow == Overflow::Checked => format!("(-{left})"),
            14 if integer.signed() => format!("{left}.wrapping_neg()"),
            14 => format!("(!{left})"),
            _ => {
                let wrapping = ["wrapping_add", "wrapping_sub", "wrapping_mul"];
                let others = [
                    "saturating_add",
                    "saturating_sub",
                    "saturating_mul",
                    "min",
                    "max",
                    "abs_diff",
                    "midpoint",
                ];
                let method = if self.one_in(2) {
                    self.pick(&wrapping)
                } else {
                    self.pick(&others)
                };
                format!("({left}.{method}({}) as {ty})", self.expression(ty, depth))
            }
        }
    }

    fn fold(&mut self, ty: &Type, depth: u32) -> String {
        self.purely(|this| {
            let (iterator, item) = this.iterator();
            let start = this.leaf(ty);
            let total = this.bind(ty);
            let item = this.bind(&item);
            format!(
                "{iterator}.fold({start}, |{total}, {item}| {})",
                this.expression(ty, depth)
            )
        })
    }

    /// A short iterator that borrows nothing, and the type of its items.
    pub fn iterator(&mut self) -> (String, Type) {
        let (mut text, mut item) =
            match self.variable(|variable| matches!(variable.ty, Type::Array(..))) {
                Some(Variable {
                    place,
                    ty: Type::Array(element, _),
                    ..
                }) if self.one_in(2) => (format!("{place}.into_iter()"), *element),
                _ => {
                    let ty = Type::Integer(Integer::random(&mut self.rng));
                    let text = match self.rng.u8(..4) {
                        0 => format!("(0..{}{ty})", self.rng.u8(..5)),
                        1 => format!("({ty}::MAX - ({} & 3)..={ty}::MAX)", self.leaf(&ty)),
                        _ => format!(
                            "({} & 3..{}{} & 7)",
                            self.leaf(&ty),
                            self.pick(&["", "="]),
                            self.leaf(&ty)
                        ),
                    };
                    (text, ty)
                }
            };
        if self.one_in(4) {
            text += ".rev()";
        }
        while self.one_in(3) {
            match self.pick(&["step_by", "skip", "take", "enumerate"]) {
                "enumerate" => {
                    text += ".enumerate()";
                    item = Type::Tuple([Type::Integer(Integer::USIZE), item].into());
                }
                adaptor => text += &format!(".{adaptor}(1 + {})", self.index(3)),
            }
        }
        (text, item)
    }

    /// A `match` on an integer, an `Option` or an enum, with arms that `arm` writes.
    pub fn matching(&mut self, depth: u32, arm: &mut dyn FnMut(&mut Self) -> String) -> String {
        let ty = match self
            .variable(|variable| matches!(variable.ty, Type::Option(_) | Type::Choice(_)))
        {
            Some(variable) if !self.one_in(3) => variable.ty,
            _ => Type::Integer(Integer::random(&mut self.rng)),
        };
        let mut text = format!("match {} {{\n", self.expression(&ty, depth));
        for _ in 0..self.rng.u8(1..4) {
            text += &self.scoped(|this| {
                let mut pattern = this.pattern(&ty);
                if this.one_in(3) {
                    pattern += &format!(
                        " if {}",
                        this.purely(|this| this.expression(&Type::Bool, 1))
                    );
                }
                format!("{pattern} => {},\n", arm(this))
            });
        }
        format!("{text}_ => {},\n}}", arm(self))
    }

    pub fn pattern(&mut self, ty: &Type) -> String {
        let part = |this: &mut Self, ty: &Type| {
            if this.one_in(4) {
                this.pattern(ty)
            } else {
                this.bind(ty)
            }
        };
        match ty {
            Type::Bool => self.rng.bool().to_string(),
            Type::Integer(_) => match self.rng.u8(..4) {
                0 => format!("({} | {ty}::MAX)", self.rng.u8(..4)),
                1 => format!("{} @ ..={}", self.bind(ty), self.rng.u8(..100)),
                2 => format!("{}..{}", self.rng.u8(..4), self.rng.u8(4..100)),
                _ => self.rng.u8(..4).to_string(),
            },
            Type::Float(_) => self.bind(ty),
            Type::Array(element, _) if self.one_in(2) => format!("[{}, ..]", part(self, element)),
            Type::Array(element, _) => format!("[.., {}]", part(self, element)),
            Type::Option(_) if self.one_in(4) => "None".into(),
            Type::Option(inner) => format!("Some({})", part(self, inner)),
            Type::Tuple(parts) => format!("({}, {})", part(self, &parts[0]), part(self, &parts[1])),
            Type::Pair(parts) => format!("Pair {{ second: {}, .. }}", part(self, &parts[1])),
            Type::Choice(parts) => match self.rng.u8(..4) {
                0 => "Choice::Empty".into(),
                1 => format!("Choice::One({})", part(self, &parts[0])),
                2 => format!(
                    "(Choice::One({0}) | Choice::Both {{ a: {0}, .. }})",
                    self.bind(&parts[0])
                ),
                _ => format!(
                    "Choice::Both {{ a: {}, b: {} }}",
                    part(self, &parts[0]),
                    part(self, &parts[1])
                ),
            },
        }
    }
}
