//! Totals of 8- and 16-bit numbers, for which no device has atomics. The kernel adds to 32-bit
//! numbers in a buffer of zeros instead, and a second kernel adds those to the caller's.

use super::{checked, rewrite::replace};
use crate::{Result, error, ir::*, with_large_stack};

/// The buffer parameters that a kernel adds narrow numbers to.
pub fn narrow_totals(function: &Function) -> Vec<(usize, Narrow)> {
    let mut totals = Vec::new();
    function.body.walk(&mut |stmt| {
        if let Some(Op::Atomic(AtomicOp::AddNarrow(narrow, _), access)) = stmt.op(function)
            && let MemoryKind::Buffer(buffer) = function.memories[access.memory].kind
            && !totals.contains(&(buffer as usize, narrow))
        {
            totals.push((buffer as usize, narrow));
        }
    });
    totals
}

/// The same kernel, for buffers with a 32-bit number in place of each narrow one.
pub fn widen_totals(mut function: Function) -> Result<Function> {
    for (buffer, narrow) in narrow_totals(&function) {
        let param = &mut function.buffers[buffer];
        param.element_size = param
            .element_size
            .checked_mul(narrow.growth())
            .ok_or_else(|| {
                error!(
                    Unsupported,
                    "the elements of the total `{}` are too large", param.name
                )
            })?;
    }
    let widen = |b: &mut Builder, _, op| {
        let Op::Atomic(AtomicOp::AddNarrow(narrow, bits), access) = op else {
            return None;
        };
        let amount = to_wide(b, narrow, bits);
        let ty = b.function.ty(amount);
        let access = Access {
            stride: access.stride * narrow.growth(),
            offset: access.offset * narrow.growth(),
            ty: Stored::Whole(ty),
            ..access
        };
        b.emit(
            ty,
            Op::Atomic(AtomicOp::Update(addition(ty), amount), access),
        );
        Some(b.undef(Type::I32))
    };
    with_large_stack(|| checked(replace(function, widen)))
}

/// A kernel with a point for each number, which adds its first buffer to its second.
pub fn narrowing_kernel(narrow: Narrow, name: &str) -> Function {
    let mut b = Builder::new(Function::new(name));
    let sums = own_number(&mut b, "sums", Stored::Whole(narrow.wide_type()), false);
    let total = own_number(&mut b, "total", narrow.stored(), true);

    let amount = b.load(sums);
    let old = b.load(total);
    let wide_old = to_wide(&mut b, narrow, old);
    let sum = b.binary(addition(narrow.wide_type()), wide_old, amount);
    let new = from_wide(&mut b, narrow, sum);
    // What nothing was added to keeps its bits, even as a NaN or a negative zero.
    let amount_bits = match narrow.wide_type() {
        Type::F32 => b.convert(Conversion::Bitcast, amount, Type::I32),
        _ => amount,
    };
    let is_untouched = b.compare_const(Cmp::Eq, amount_bits, 0);
    let new = b.select(is_untouched, old, new);
    b.push(Stmt::Store(total, new));
    let exit = b.function.exit;
    b.finish(Jump::To(exit, Values::new()))
}

/// Adds a buffer that has one number for each point, and gives the access to the point's.
fn own_number(b: &mut Builder, name: &str, ty: Stored, writable: bool) -> Access {
    let f = &mut b.function;
    let position = f.buffers.len() as u32;
    f.buffers.push(BufferParam {
        name: name.into(),
        position,
        element: "number".into(),
        element_size: ty.bytes(),
        per_point: true,
        writable,
        atomic: false,
        texture: None,
    });
    let kind = MemoryKind::Buffer(position);
    let memory = f.memories.push(MemoryData {
        name: name.into(),
        kind,
    });
    let site = f.sites.push(SiteData {
        kernel: f.name.clone(),
        file: file!().into(),
        line: line!(),
        message: None,
    });
    Access {
        memory,
        index: b.builtin(Builtin::Slot),
        stride: ty.bytes(),
        offset: 0,
        ty,
        site: Some(site),
    }
}

fn addition(ty: Type) -> BinOp {
    if ty.is_float() {
        BinOp::FAdd
    } else {
        BinOp::Add
    }
}

fn to_wide(b: &mut Builder, narrow: Narrow, bits: Value) -> Value {
    match narrow {
        Narrow::Byte | Narrow::Short => bits,
        Narrow::F16 => b.convert(Conversion::HalfToFloat, bits, Type::F32),
        Narrow::Bf16 => {
            let single = b.binary_const(BinOp::Shl, bits, 16);
            b.convert(Conversion::Bitcast, single, Type::F32)
        }
    }
}

/// Gives the number in the low bits.
fn from_wide(b: &mut Builder, narrow: Narrow, wide: Value) -> Value {
    use BinOp::*;
    match narrow {
        Narrow::Byte | Narrow::Short => wide,
        Narrow::F16 => b.convert(Conversion::FloatToHalf, wide, Type::I32),
        Narrow::Bf16 => {
            // To the nearest, and at a tie to the even.
            let single = b.convert(Conversion::Bitcast, wide, Type::I32);
            let high = b.binary_const(UShr, single, 16);
            let is_odd = b.binary_const(And, high, 1);
            let bias = b.binary_const(Add, is_odd, 0x7fff);
            let biased = b.binary(Add, single, bias);
            let rounded = b.binary_const(UShr, biased, 16);
            let is_number = b.compare(Cmp::FEq, wide, wide);
            let nan = b.binary_const(Or, high, 0x40);
            b.select(is_number, rounded, nan)
        }
    }
}
