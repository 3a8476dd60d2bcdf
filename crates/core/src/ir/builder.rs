use super::*;

/// Appends statements to a function, in program order.
pub struct Builder {
    pub function: Function,
    /// The statements of each body that is still open, outermost first.
    open: Vec<Vec<Stmt>>,
}

impl Builder {
    /// Starts a new body for `function`.
    pub fn new(function: Function) -> Self {
        Self { function, open: vec![Vec::new()] }
    }

    pub fn finish(mut self, end: Jump) -> Function {
        self.function.body = self.close(end);
        self.function
    }

    /// Starts a nested body.
    pub fn open(&mut self) {
        self.open.push(Vec::new());
    }

    /// Ends the innermost body. The caller pushes it as part of a construct, or drops it.
    pub fn close(&mut self, end: Jump) -> Body {
        Body { stmts: self.open.pop().expect("a body is open"), end }
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.open.last_mut().expect("a body is open").push(stmt);
    }

    /// A label with parameters of these types.
    pub fn label(&mut self, types: &[Type]) -> Label {
        let params = types.iter().map(|&ty| self.emit(ty, Op::Param)).collect();
        self.function.labels.push(LabelData { params })
    }

    /// A value equal to `op` here. It may be a constant, or a value that exists already.
    pub fn emit(&mut self, ty: Type, op: Op) -> Value {
        let value = self.function.values.push(ValueData { ty, op });
        if !matches!(op, Op::Const(_) | Op::Undef | Op::Param) {
            self.push(Stmt::Let(value));
        }
        value
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.emit(ty, Op::Const(bits & ty.mask()))
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        self.emit(Type::I64, Op::Builtin(builtin))
    }

    pub fn unary(&mut self, op: UnOp, a: Value) -> Value {
        self.emit(self.function.ty(a), Op::Unary(op, a))
    }

    pub fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.emit(self.function.ty(a), Op::Binary(op, a, b))
    }

    /// `binary` with a constant on the right.
    pub fn binary_const(&mut self, op: BinOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.function.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Value {
        self.emit(Type::Bool, Op::Compare(cmp, a, b))
    }

    /// `compare` with a constant on the right.
    pub fn compare_const(&mut self, cmp: Cmp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.function.ty(a), bits);
        self.compare(cmp, a, b)
    }

    pub fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> Value {
        self.emit(to, Op::Convert(conversion, a))
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(self.function.ty(a), Op::Select(condition, a, b))
    }

    pub fn load(&mut self, access: Access) -> Value {
        self.emit(access.ty.value_type(), Op::Load(access))
    }

    /// `if condition { jump }`, after which the current body goes on.
    pub fn jump_if(&mut self, condition: Value, jump: Jump) {
        let label = self.label(&[]);
        let then = Body { stmts: Vec::new(), end: jump };
        let otherwise = Body { stmts: Vec::new(), end: Jump::To(label, Values::new()) };
        self.push(Stmt::If { condition, label, then, otherwise });
    }
}
