//! Statements. Each starts a line, so that a fault's line tells them apart. Every loop ends.

use crate::expression::ARITHMETIC;
use crate::program::{Label, Overflow, Program, Variable};
use crate::types::Type;

impl Program {
    pub fn statements(&mut self, most: u32, depth: u32) -> String {
        (0..self.rng.u32(most.div_ceil(2)..=most))
            .map(|_| self.statement(depth) + "\n")
            .collect()
    }

    fn block(&mut self, depth: u32) -> String {
        self.scoped(|this| format!("{{\n{}}}", this.statements(3, depth)))
    }

    fn statement(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        let statement = match self.rng.u8(..if depth == 0 { 13 } else { 24 }) {
            0..3 => None,
            3..8 => self.assignment(),
            8 | 9 => self.call(),
            10 | 11 => Some(format!(
                "if {} {{ {} }}",
                self.expression(&Type::Bool, 1),
                self.jump()
            )),
            12 => self.observation(),
            13..16 => {
                let condition = self.expression(&Type::Bool, 2);
                let otherwise = if self.one_in(2) {
                    format!(" else {}", self.block(inner))
                } else {
                    String::new()
                };
                Some(format!("if {condition} {}{otherwise}", self.block(inner)))
            }
            16 => Some(self.matching(1, &mut |this| this.block(inner))),
            17 => Some(self.destructuring(inner)),
            18..21 => Some(self.repetition(inner)),
            _ => self.borrow(inner),
        };
        statement.unwrap_or_else(|| {
            let name = self.name("v");
            let ty = self.any_type();
            let value = self.expression(&ty, 3);
            self.declare(&name, &ty, true);
            format!("let mut {name}: {ty} = {value};")
        })
    }

    fn assignment(&mut self) -> Option<String> {
        let (_, place, ty) = self.mutable_place()?;
        let value = self.expression(&ty, 2);
        Some(match (&ty, self.rng.u8(..8)) {
            (Type::Integer(_), 0) => match (self.pick(&ARITHMETIC), self.overflow) {
                ((operator, _), Overflow::Checked) => format!("{place} {operator}= {value};"),
                ((_, method), Overflow::Wrapping) => {
                    format!("{{ let r = {value}; {place} = {place}.wrapping_{method}(r); }}")
                }
            },
            (Type::Integer(_) | Type::Bool, 1..5) => {
                format!("{place} {}= {value};", self.pick(&["^", "^", "|", "&"]))
            }
            _ => format!("{place} = {value};"),
        })
    }

    fn call(&mut self) -> Option<String> {
        let function = self.rng.choice(&self.functions)?.clone();
        let value = self.expression(&function.value, 1);
        let target = match self
            .variable(|variable| variable.mutable && variable.ty.contains(&function.target))
        {
            Some(root) => self.place(&root, &function.target),
            None => format!("{{ {} }}", self.expression(&function.target, 1)),
        };
        let name = self.name("v");
        self.declare(&name, &function.result, true);
        Some(format!(
            "let mut {name} = {}({value}, &mut {target});",
            function.name
        ))
    }

    fn jump(&mut self) -> String {
        match (
            self.rng.choice(&self.scope.labels).cloned(),
            self.scope.result.clone(),
        ) {
            (
                Some(Label {
                    name,
                    value: Some(ty),
                }),
                _,
            ) => format!("break {name} {};", self.expression(&ty, 1)),
            (Some(Label { name, .. }), _) => {
                format!("{} {name};", self.pick(&["break", "continue"]))
            }
            (None, Some(ty)) => format!("return {};", self.expression(&ty, 1)),
            (None, None) => format!("if input[{}] % 5 == 0 {{ return; }}", self.rng.u8(..4)),
        }
    }

    /// Makes a value count toward the output, or toward whether the point faults.
    fn observation(&mut self) -> Option<String> {
        let word = if self.one_in(3) {
            self.exercise()
        } else {
            format!("digest(&{})", self.variable(|_| true)?.place)
        };
        Some(match self.scope.result.clone() {
            None if !self.one_in(4) => format!("*out = mix(*out, {word});"),
            _ => format!("assert!(mix({word}, 0) % 16 != 11, \"unlucky\");"),
        })
    }

    fn destructuring(&mut self, depth: u32) -> String {
        let ty = self.any_type();
        let value = self.expression(&ty, 1);
        if !self.scope.labels.is_empty() && self.one_in(2) {
            let jump = self.jump();
            return format!("let {} = {value} else {{ {jump} }};", self.pattern(&ty));
        }
        self.scoped(|this| {
            format!(
                "if let {} = {value} {}",
                this.pattern(&ty),
                this.block(depth)
            )
        })
    }

    fn repetition(&mut self, depth: u32) -> String {
        self.scoped(|this| {
            let label = this.name("'turn");
            let fuel = this.name("fuel");
            let turns = this.rng.u8(1..6);
            let head = match this.rng.u8(..4) {
                0 => {
                    let condition = this.purely(|this| this.expression(&Type::Bool, 1));
                    format!(
                        "let mut {fuel} = 0;\n{label}: while {fuel} < {turns} && {condition} {{ \
                         {fuel} += 1;"
                    )
                }
                1 => format!(
                    "let mut {fuel} = {turns};\n{label}: loop {{ if {fuel} == 0 {{ break; }} \
                     {fuel} -= 1;"
                ),
                _ => {
                    let (iterator, item) = this.iterator();
                    format!("{label}: for {} in {iterator} {{", this.bind(&item))
                }
            };
            this.scope.labels.push(Label {
                name: label,
                value: None,
            });
            format!("{head}\n{}}}", this.statements(4, depth))
        })
    }

    /// A block that works through a mutable reference, while the borrowed variables are out of
    /// reach.
    fn borrow(&mut self, depth: u32) -> Option<String> {
        self.scoped(|this| {
            let (root, place, ty) = this.mutable_place()?;
            let name = this.name("r");
            let condition = this.expression(&Type::Bool, 1);
            let other = this.variable(|variable| variable.mutable && variable.ty == ty);
            this.scope
                .variables
                .retain(|variable| variable.place != root.place);
            let (head, target) = match (&ty, other) {
                (Type::Array(element, len), _) if this.one_in(2) => (
                    format!(
                        "for {name} in {place}[{}..].iter_mut() {{",
                        this.index(len + 1)
                    ),
                    &**element,
                ),
                (Type::Option(inner), _) => {
                    (format!("if let Some({name}) = &mut {place} {{"), &**inner)
                }
                (Type::Choice(parts), _) => (
                    format!("if let Choice::Both {{ b: {name}, .. }} = &mut {place} {{"),
                    &parts[1],
                ),
                (_, Some(Variable { place: other, .. })) => {
                    this.scope
                        .variables
                        .retain(|variable| variable.place != other);
                    (
                        format!(
                            "{{ let {name} = if {condition} {{ &mut {place} }} else {{ &mut \
                             {other} }};"
                        ),
                        &ty,
                    )
                }
                _ => (format!("{{ let {name} = &mut {place};"), &ty),
            };
            this.declare(&format!("(*{name})"), target, true);
            let body = this.statements(2, depth);
            Some(format!(
                "{head}\n{body}*{name} = {};\n}}",
                this.expression(target, 2)
            ))
        })
    }
}
