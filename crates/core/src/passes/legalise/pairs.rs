//! 64-bit integers as pairs of 32-bit ones. Division, bit counts, high products and conversions to
//! and from floats are expanded before this.

use super::super::rewrite::{RewriteRules, Rewriter, rewrite};
use crate::{
    Result, error,
    ir::{BinOp::*, *},
};
use cranelift_entity::SecondaryMap;

/// The low half, then the high.
type Halves = [Value; 2];

pub fn split(function: Function) -> Result<Function> {
    let mut function = super::super::prune::prune(function);
    let mut splitting = Splitting {
        pairs: SecondaryMap::new(),
        missing: None,
    };
    for label in function.labels.values_mut() {
        for param in std::mem::take(&mut label.params) {
            if function.values[param].ty == Type::I64 {
                let pair = [(); 2].map(|()| {
                    function.values.push(ValueData {
                        ty: Type::I32,
                        op: Op::Param,
                    })
                });
                label.params.extend(*splitting.pairs[param].insert(pair));
            } else {
                label.params.push(param);
            }
        }
    }
    let function = rewrite(function, &mut splitting);
    match splitting.missing {
        None => Ok(function),
        Some(what) => Err(error!(
            Unsupported,
            "kernel `{}` needs 64-bit integers for {what}, and this device has none", function.name
        )),
    }
}

struct Splitting {
    pairs: SecondaryMap<Value, Option<Halves>>,
    /// A use that has no emulation.
    missing: Option<&'static str>,
}

fn is_wide(r: &Rewriter, value: Value) -> bool {
    r.b.function.ty(value) == Type::I64
}

impl Splitting {
    fn pair(&self, b: &mut Builder, old: Value) -> Halves {
        self.pairs[old].unwrap_or_else(|| match b.function.constant(old) {
            Some(bits) => [bits, bits >> 32].map(|half| b.constant(Type::I32, half)),
            None => [b.undef(Type::I32); 2],
        })
    }

    /// A device without 64-bit integers binds less than 2³¹ bytes at a time.
    fn access(&self, r: &mut Rewriter, access: Access) -> Access {
        Access {
            index: if is_wide(r, access.index) {
                self.pair(&mut r.b, access.index)[0]
            } else {
                r.get(access.index)
            },
            ..access
        }
    }

    fn word_accesses(&self, r: &mut Rewriter, access: Access) -> [Access; 2] {
        let access = Access {
            ty: Stored::Whole(Type::I32),
            ..self.access(r, access)
        };
        let MemoryKind::Local { .. } = r.b.function.memories[access.memory].kind else {
            return [
                access,
                Access {
                    offset: access.offset + 4,
                    ..access
                },
            ];
        };
        let low = r.b.binary_const(Shl, access.index, 1);
        [low, r.b.binary_const(Add, low, 1)].map(|index| Access { index, ..access })
    }

    fn flatten(&self, r: &mut Rewriter, values: &[Value]) -> Values {
        let mut flat = Values::new();
        for &value in values {
            if is_wide(r, value) {
                flat.extend(self.pair(&mut r.b, value))
            } else {
                flat.push(r.get(value))
            }
        }
        flat
    }

    fn site_values(&self, r: &mut Rewriter, site: Site, values: &[Value]) -> (Site, Values) {
        let wide: Vec<bool> = values.iter().map(|&value| is_wide(r, value)).collect();
        let adapted = r.b.function.sites[site].adapted(move |halves| {
            let mut halves = halves.iter().copied();
            let mut next = || halves.next().unwrap_or(0);
            wide.iter()
                .map(|&is_wide| {
                    if is_wide {
                        next() | next() << 32
                    } else {
                        next()
                    }
                })
                .collect()
        });
        (r.b.function.sites.push(adapted), self.flatten(r, values))
    }

    fn wide_value(&mut self, r: &mut Rewriter, op: Op) -> Option<Halves> {
        let mut pair = |old| self.pair(&mut r.b, old);
        Some(match op {
            Op::Unary(UnOp::Not, a) => pair(a).map(|half| r.b.not(half)),
            Op::Binary(op, x, y) => {
                let x = pair(x);
                let y = pair(y);
                binary(&mut r.b, op, x, y)
            }
            Op::Select(condition, x, y) => {
                let x = pair(x);
                let y = pair(y);
                let condition = r.get(condition);
                select(&mut r.b, condition, x, y)
            }
            Op::Convert(Conversion::ZeroExtend, a) => [r.get(a), r.b.constant(Type::I32, 0)],
            Op::Convert(Conversion::SignExtend, a) => {
                [r.get(a), r.b.binary_const(SShr, r.get(a), 31)]
            }
            Op::Load(access) => self.word_accesses(r, access).map(|word| r.b.load(word)),
            _ => return None,
        })
    }

    fn refuse(&mut self, op: Op) {
        self.missing = Some(match op {
            Op::Builtin(_) => "a grid or a buffer of this size",
            Op::Atomic(..) => "its atomics",
            _ => "the bits of an `f64`",
        });
    }
}

impl RewriteRules for Splitting {
    fn value(&mut self, r: &mut Rewriter, old: Value) -> Value {
        let ValueData { ty, op } = r.b.function.values[old];
        match op {
            _ if ty == Type::I64 => {
                self.pairs[old] = self.wide_value(r, op);
                if self.pairs[old].is_none() {
                    self.refuse(op);
                }
                old
            }
            Op::Convert(conversion, a) if is_wide(r, a) => {
                if conversion == Conversion::Truncate {
                    return self.pair(&mut r.b, a)[0];
                }
                self.refuse(op);
                r.b.undef(ty)
            }
            Op::Compare(cmp, x, y) if is_wide(r, x) => {
                let x = self.pair(&mut r.b, x);
                let y = self.pair(&mut r.b, y);
                compare(&mut r.b, cmp, x, y)
            }
            Op::Load(access) | Op::Atomic(_, access) => {
                let index = self.access(r, access).index;
                r.b.emit(
                    ty,
                    op.map_operands(|operand| {
                        if operand == access.index {
                            index
                        } else {
                            r.get(operand)
                        }
                    }),
                )
            }
            _ => r.copy(old),
        }
    }

    fn statement(&mut self, r: &mut Rewriter, stmt: Stmt) {
        let stmt = match stmt {
            Stmt::Store(access, value) if is_wide(r, value) => {
                let words = self
                    .word_accesses(r, access)
                    .into_iter()
                    .zip(self.pair(&mut r.b, value));
                return words.for_each(|(word, half)| r.b.push(Stmt::Store(word, half)));
            }
            Stmt::Store(access, value) => Stmt::Store(self.access(r, access), r.get(value)),
            Stmt::Declare(memory) => {
                let kind = &mut r.b.function.memories[memory].kind;
                if let MemoryKind::Local { ty: Type::I64, len } = *kind {
                    *kind = MemoryKind::Local {
                        ty: Type::I32,
                        len: len.saturating_mul(2),
                    };
                }
                stmt
            }
            Stmt::Check { .. } | Stmt::Print { .. } => {
                return r.copy_report(stmt, |r, site, values| self.site_values(r, site, values));
            }
            _ => stmt,
        };
        r.b.push(stmt);
    }

    fn args(&mut self, r: &mut Rewriter, _: Label, args: &[Value]) -> Values {
        self.flatten(r, args)
    }
}

fn select(b: &mut Builder, condition: Value, x: Halves, y: Halves) -> Halves {
    [0, 1].map(|half| b.select(condition, x[half], y[half]))
}

fn compare(b: &mut Builder, cmp: Cmp, x: Halves, y: Halves) -> Value {
    let (of_lows, of_highs) = match cmp {
        Cmp::SLt => (Cmp::ULt, cmp),
        Cmp::SLe => (Cmp::ULe, cmp),
        _ => (cmp, cmp),
    };
    let tied = b.compare(Cmp::Eq, x[1], y[1]);
    let low = b.compare(of_lows, x[0], y[0]);
    let high = b.compare(of_highs, x[1], y[1]);
    b.select(tied, low, high)
}

fn binary(b: &mut Builder, op: BinOp, x: Halves, y: Halves) -> Halves {
    let each = |b: &mut Builder| [0, 1].map(|half| b.binary(op, x[half], y[half]));
    match op {
        Add | Sub => {
            let [low, high] = each(b);
            let carries = if op == Add {
                b.compare(Cmp::ULt, low, x[0])
            } else {
                b.compare(Cmp::ULt, x[0], y[0])
            };
            let [one, zero] = [1, 0].map(|bits| b.constant(Type::I32, bits));
            let carry = b.select(carries, one, zero);
            [low, b.binary(op, high, carry)]
        }
        Mul => {
            let terms = [b.binary(Mul, x[0], y[1]), b.binary(Mul, x[1], y[0])];
            let high = terms
                .into_iter()
                .fold(b.binary(UMulHigh, x[0], y[0]), |sum, term| {
                    b.binary(Add, sum, term)
                });
            [b.binary(Mul, x[0], y[0]), high]
        }
        UMin | UMax | SMin | SMax => {
            let is_less = compare(
                b,
                if matches!(op, UMin | UMax) {
                    Cmp::ULt
                } else {
                    Cmp::SLt
                },
                x,
                y,
            );
            if matches!(op, UMin | SMin) {
                select(b, is_less, x, y)
            } else {
                select(b, is_less, y, x)
            }
        }
        Shl | UShr | SShr => shift(b, op, x, y[0]),
        _ => each(b),
    }
}

fn shift(b: &mut Builder, op: BinOp, [low, high]: Halves, count: Value) -> Halves {
    // Bits cross from the giver to the taker.
    let (giver, taker, along, back) = if op == Shl {
        (low, high, Shl, UShr)
    } else {
        (high, low, UShr, Shl)
    };
    let is_short = b.compare_const(Cmp::ULt, count, 32);
    let count = b.binary_const(And, count, 31);
    // In two steps, since a count of 32 means nothing.
    let crossing = b.binary_const(back, giver, 1);
    let rest = b.binary_const(Xor, count, 31);
    let crossing = b.binary(back, crossing, rest);
    let kept = b.binary(along, taker, count);
    let taken = b.binary(Or, kept, crossing);
    let given = b.binary(op, giver, count);
    let fill = if op == SShr {
        b.binary_const(SShr, high, 31)
    } else {
        b.constant(Type::I32, 0)
    };
    let [giver, taker] = select(b, is_short, [given, taken], [fill, given]);
    if op == Shl {
        [giver, taker]
    } else {
        [taker, giver]
    }
}
