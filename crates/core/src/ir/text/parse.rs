//! Reads the text form, in which tests write their kernels.

use super::name;
use crate::{Error, Result, error, ir::*};
use rustc_hash::FxHashMap;
use std::{fmt::Debug, str::FromStr};

impl FromStr for Function {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut tokens: Vec<_> = text
            .lines()
            .zip(1..)
            .flat_map(|(line, n)| split(line).map(move |t| (t, n)))
            .collect();
        tokens.reverse();
        let b = Builder::new(Function::new(""));
        let (values, labels, memories) = Default::default();
        let mut parser = Parser {
            tokens,
            line: 1,
            b,
            values,
            labels,
            memories,
        };
        parser.header()?;
        let end = parser.statements()?;
        if !parser.tokens.is_empty() {
            return parser.expected("the end of the text");
        }
        let function = parser.b.finish(end);
        verify(&function).map(|()| function)
    }
}

fn split(mut line: &str) -> impl Iterator<Item = &str> {
    const PUNCTUATION: &str = "()[]{},:=*";
    std::iter::from_fn(move || {
        line = line.trim_start();
        let len = match line.chars().next().filter(|_| !line.starts_with("//"))? {
            '"' => line[1..].find('"').map_or(line.len(), |end| end + 2),
            first if PUNCTUATION.contains(first) => 1,
            _ => line
                .find(|c: char| c.is_whitespace() || PUNCTUATION.contains(c))
                .unwrap_or(line.len()),
        };
        let token;
        (token, line) = line.split_at(len);
        Some(token)
    })
}

fn named<T: Debug + Copy>(all: &[T], word: &str) -> Option<T> {
    all.iter().copied().find(|item| name(item) == word)
}

struct Parser<'a> {
    /// With their lines, last first.
    tokens: Vec<(&'a str, u32)>,
    line: u32,
    b: Builder,
    values: FxHashMap<&'a str, Value>,
    labels: FxHashMap<&'a str, Label>,
    memories: FxHashMap<&'a str, Memory>,
}

impl<'a> Parser<'a> {
    fn expected<T>(&self, what: &str) -> Result<T> {
        let (found, line) = self
            .tokens
            .last()
            .copied()
            .unwrap_or(("nothing", self.line));
        Err(error!(
            Compile,
            "line {line} of the IR: expected {what}, found `{found}`"
        ))
    }

    /// Takes the next token if `read` makes sense of it.
    fn take<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(&mut Self, &'a str) -> Option<T>,
    ) -> Result<T> {
        let Some(&(token, line)) = self.tokens.last() else {
            return self.expected(what);
        };
        let Some(item) = read(self, token) else {
            return self.expected(what);
        };
        self.tokens.pop();
        self.line = line;
        Ok(item)
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        self.take(word, |_, token| (token == word).then_some(()))
    }

    fn eat(&mut self, word: &str) -> bool {
        self.expect(word).is_ok()
    }

    fn word(&mut self) -> Result<&'a str> {
        self.take("a name", |_, token| Some(token))
    }

    fn string(&mut self) -> Result<&'a str> {
        self.take("a string", |_, token| {
            token.strip_prefix('"')?.strip_suffix('"')
        })
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        self.take("a number", |_, token| token.parse().ok())
    }

    fn one_of<T: Debug + Copy>(&mut self, what: &str, all: &[T]) -> Result<T> {
        self.take(what, |_, token| named(all, token))
    }

    fn after<T>(&mut self, word: &str, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(word)?;
        item(self)
    }

    fn ty(&mut self) -> Result<Type> {
        self.one_of("a type", Type::ALL)
    }

    fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            self.eat(",");
        }
        Ok(items)
    }

    fn header(&mut self) -> Result<()> {
        self.b.function.name = self.after("kernel", Self::string)?.into();
        self.b.function.cooperative = self.eat("cooperative");
        self.b.function.fast_math = self.eat("fast_math");
        while matches!(self.tokens[..], [.., ("=", _), _]) {
            let handle = self.word()?;
            let kind = self.after("=", Self::word)?;
            let title = self.string()?;
            let kind = match kind {
                "buffer" => {
                    let position = self.b.function.buffers.len() as u32;
                    let element_size = self.number()?;
                    let per_point = self.eat("per_point");
                    let writable = self.eat("writable");
                    let name = title.into();
                    let element = format!("[u8; {element_size}]").into();
                    let buffer = BufferParam {
                        name,
                        position,
                        element,
                        element_size,
                        per_point,
                        writable,
                        atomic: false,
                        texture: None,
                    };
                    self.b.function.buffers.push(buffer);
                    MemoryKind::Buffer(position)
                }
                "args" => {
                    self.b.function.args_size = self.number()?;
                    MemoryKind::Args
                }
                "table" => MemoryKind::Table(self.list(["[", "]"], Self::number)?.into()),
                "tile" => MemoryKind::Tile {
                    element_size: self.number()?,
                    len: self.after("*", Self::number)?,
                },
                "local" => MemoryKind::Local {
                    ty: self.ty()?,
                    len: self.after("*", Self::number)?,
                },
                _ => return self.expected("a kind of memory before this"),
            };
            self.memories.insert(
                handle,
                self.b.function.memories.push(MemoryData {
                    name: title.into(),
                    kind,
                }),
            );
        }
        Ok(())
    }

    fn site(&mut self) -> Site {
        let message = Some(Message::new(|values| format!("{values:?}\n")));
        let kernel = self.b.function.name.clone();
        self.b.function.sites.push(SiteData {
            kernel,
            file: "text".into(),
            line: self.line,
            message,
        })
    }

    fn literal(&mut self, token: &str) -> Option<Value> {
        if let Ok(truth) = token.parse::<bool>() {
            return Some(self.b.constant(Type::Bool, truth.into()));
        }
        let (ty, digits) = Type::ALL
            .iter()
            .find_map(|&ty| Some((ty, token.strip_suffix(&name(ty))?)))?;
        let bits = match (digits.strip_prefix("0x"), ty) {
            _ if digits == "undef_" => return Some(self.b.undef(ty)),
            (Some(hex), _) => u64::from_str_radix(hex.trim_end_matches('_'), 16).ok()?,
            (_, Type::F32) => digits.parse::<f32>().ok()?.to_bits().into(),
            (_, Type::F64) => digits.parse::<f64>().ok()?.to_bits(),
            _ => digits.parse::<i128>().ok()? as u64,
        };
        Some(self.b.constant(ty, bits))
    }

    fn value(&mut self) -> Result<Value> {
        self.take("a value", |this, token| {
            this.values
                .get(token)
                .copied()
                .or_else(|| this.literal(token))
        })
    }

    fn next_value(&mut self) -> Result<Value> {
        self.after(",", Self::value)
    }

    fn values(&mut self) -> Result<Values> {
        self.list(["(", ")"], Self::value).map(Values::from_vec)
    }

    fn memory(&mut self) -> Result<Memory> {
        self.take("a memory", |this, token| this.memories.get(token).copied())
    }

    fn access(&mut self) -> Result<Access> {
        let ty = self
            .one_of("a type", &[Stored::U8, Stored::U16])
            .or_else(|_| self.ty().map(Stored::Whole))?;
        let memory = self.memory()?;
        let index = self.after("[", Self::value)?;
        let stride = self.after("*", Self::number)?;
        let offset = self.after("+", Self::number)?;
        self.expect("]")?;
        Ok(Access {
            memory,
            index,
            stride,
            offset,
            ty,
            site: Some(self.site()),
        })
    }

    /// A label with its parameters, and their first values if it has those.
    fn label(&mut self) -> Result<(Label, Values)> {
        let handle = self.word()?;
        let mut init = Values::new();
        let params = self.list(["(", ")"], |this| {
            let handle = this.word()?;
            let ty = this.after(":", Self::ty)?;
            if this.eat("=") {
                init.push(this.value()?);
            }
            let param = this.b.emit(ty, Op::Param);
            this.values.insert(handle, param);
            Ok(param)
        })?;
        let label = self.b.function.labels.push(LabelData {
            params: params.into(),
        });
        self.labels.insert(handle, label);
        Ok((label, init))
    }

    fn body(&mut self) -> Result<Body> {
        self.b.open();
        let end = self.after("{", Self::statements)?;
        self.expect("}")?;
        Ok(self.b.close(end))
    }

    fn statements(&mut self) -> Result<Jump> {
        loop {
            let stmt = match self.word()? {
                "return" => return Ok(Jump::To(self.b.function.exit, Values::new())),
                "unreachable" => return Ok(Jump::Unreachable),
                "jump" => {
                    let label =
                        self.take("a label", |this, token| this.labels.get(token).copied())?;
                    return Ok(Jump::To(label, self.values()?));
                }
                "declare" => Stmt::Declare(self.memory()?),
                "store" => Stmt::Store(self.access()?, self.next_value()?),
                "check" => Stmt::Check {
                    ok: self.value()?,
                    site: self.site(),
                    values: self.values()?,
                },
                "print" => Stmt::Print {
                    site: self.site(),
                    values: self.values()?,
                },
                "barrier" => Stmt::Barrier(self.site()),
                "block" => Stmt::Block {
                    label: self.label()?.0,
                    body: self.body()?,
                },
                "if" => {
                    let condition = self.value()?;
                    let (label, _) = self.after("->", Self::label)?;
                    Stmt::If {
                        condition,
                        label,
                        then: self.body()?,
                        otherwise: self.after("else", Self::body)?,
                    }
                }
                "loop" => {
                    let (head, init) = self.label()?;
                    let (exit, _) = self.after("->", Self::label)?;
                    Stmt::Loop {
                        head,
                        init,
                        exit,
                        body: self.body()?,
                    }
                }
                handle => {
                    let ty = self.after(":", Self::ty)?;
                    let op = self.after("=", Self::op)?;
                    self.values.insert(handle, self.b.emit_verbatim(ty, op));
                    continue;
                }
            };
            self.b.push(stmt);
        }
    }

    fn op(&mut self) -> Result<Op> {
        let word = self.word()?;
        Ok(match word {
            "point" => Op::Builtin(Builtin::Point(self.number()?)),
            "size" => Op::Builtin(Builtin::Size(self.number()?)),
            "tile" => Op::Builtin(Builtin::Tile(self.number()?)),
            "cell" => Op::Builtin(Builtin::Cell(self.number()?)),
            "tilesize" => Op::Builtin(Builtin::TileSize(self.number()?)),
            "len" => Op::Builtin(Builtin::Len(self.number()?)),
            "select" => Op::Select(self.value()?, self.next_value()?, self.next_value()?),
            "fma" => Op::Fma(self.value()?, self.next_value()?, self.next_value()?),
            "load" => Op::Load(self.access()?),
            "atomic" => self.atomic()?,
            "reduce" => {
                let reduction = self.one_of("a reduction", Reduction::ALL)?;
                Op::Collective(Collective::Reduce(reduction), self.value()?, self.site())
            }
            "exclusivesum" => Op::Collective(Collective::ExclusiveSum, self.value()?, self.site()),
            _ => {
                use Builtin::*;
                if let Some(builtin) = named(&[Index, Slot, First, CellIndex, TileIndex], word) {
                    Op::Builtin(builtin)
                } else if let Some(op) = named(UnOp::ALL, word) {
                    Op::Unary(op, self.value()?)
                } else if let Some(op) = named(BinOp::ALL, word) {
                    Op::Binary(op, self.value()?, self.next_value()?)
                } else if let Some(function) = named(MathFn::ALL, word) {
                    let x = self.value()?;
                    let y = function.is_binary().then(|| self.next_value());
                    Op::Math(function, x, y.transpose()?)
                } else if let Some(cmp) = named(Cmp::ALL, word) {
                    Op::Compare(cmp, self.value()?, self.next_value()?)
                } else if let Some(conversion) = named(Conversion::ALL, word) {
                    Op::Convert(conversion, self.value()?)
                } else {
                    return self.expected("an operation before this");
                }
            }
        })
    }

    fn atomic(&mut self) -> Result<Op> {
        let verb = self.word()?;
        let access = self.access()?;
        let op = match (verb, named(BinOp::ALL, verb)) {
            ("load", _) => AtomicOp::Load,
            ("store", _) => AtomicOp::Store(self.next_value()?),
            ("swap", _) => AtomicOp::Swap(self.next_value()?),
            ("compare_exchange", _) => AtomicOp::CompareExchange {
                expected: self.next_value()?,
                new: self.next_value()?,
            },
            _ if let Some(narrow) = named(Narrow::ALL, verb) => {
                AtomicOp::AddNarrow(narrow, self.next_value()?)
            }
            (_, Some(op)) => AtomicOp::Update(op, self.next_value()?),
            _ => return self.expected("an atomic operation before this"),
        };
        Ok(Op::Atomic(op, access))
    }
}
