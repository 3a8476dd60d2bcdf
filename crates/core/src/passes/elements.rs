//! Scalar replacement of a point's own elements: their fields load first, live in registers, and
//! are stored last. Narrow fields move as whole words, and an unchanged field is not stored.
//!
//! ```text
//! p.x = p.x + p.v                    x = p.x; v = p.v
//! if p.x > 1 { p.x = 0 }       =>    x = x + v
//!                                    p.x = select(x > 1, 0, x)
//! ```
//!
//! Nothing else can see such an element while the point runs, and a fault poisons the outputs
//! anyway.

use super::{
    optimise,
    prune::prune,
    rewrite::{RewriteRules, Rewriter, rewrite},
};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use std::{collections::BTreeMap, ops::Range};

/// An element with more fields than this stays in memory. Each has a bit in a `u64`.
const MAX_FIELDS: usize = 64;

/// What is known of a per-point buffer outside the function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lifetime {
    /// It holds only zeros beforehand.
    pub zeroed: bool,
    /// Nothing reads it afterwards.
    pub dead: bool,
}

/// One scalar of an element.
#[derive(Clone, Copy)]
struct OwnField {
    ty: Stored,
    is_read: bool,
    is_written: bool,
    /// What stands for it, unless it stays in memory.
    local: Option<Memory>,
}

/// The fields of an element, by offset.
type OwnFields = BTreeMap<u32, OwnField>;

/// `lifetime` tells of each buffer parameter.
pub fn promote_elements(mut function: Function, lifetime: impl Fn(usize) -> Lifetime) -> Function {
    let mut elements = find_elements(&function);
    // A cooperative kernel would carry the fields across its barriers. That pays only where it has
    // been fused, and a temporary then needs no memory.
    let is_cooperative = function.cooperative;
    let has_temporary = || (0..function.buffers.len()).any(|buffer| lifetime(buffer).dead);
    if elements.is_empty() || is_cooperative && !has_temporary() {
        return function;
    }
    // Give each field a local, and send its accesses there.
    for element in &mut elements {
        let MemoryKind::Buffer(buffer) = function.memories[element.memory].kind else {
            continue;
        };
        element.lifetime = lifetime(buffer as usize);
        element.choose_locals(&mut function);
    }
    let mut function = rewrite(function, &mut Redirect(&elements));

    // Wrap the body in a block, so that every `return` passes through the final stores.
    let body = function.take_body();
    let label = function.exit;
    function.exit = function.labels.push(LabelData::default());
    let mut b = Builder::new(function);
    let fields = elements.iter().flat_map(|element| element.fields.values());
    for local in fields.filter_map(|field| field.local) {
        b.push(Stmt::Declare(local));
    }
    // A padding cell has no elements. A fused cooperative kernel has one axis.
    let in_bounds = is_cooperative.then(|| b.in_bounds_along(0));
    let with_elements = |b: &mut Builder, work: &dyn Fn(&mut Builder)| match in_bounds {
        Some(in_bounds) => b.when(in_bounds, work),
        None => work(b),
    };
    with_elements(&mut b, &|b| elements.iter().for_each(|it| it.load(b)));
    b.push(Stmt::Block { label, body });
    let kept = || elements.iter().filter(|element| !element.lifetime.dead);
    with_elements(&mut b, &|b| kept().for_each(|it| it.store(b)));
    let end = Jump::To(b.function.exit, Values::new());
    without_idle_stores(optimise(b.finish(end)), &elements)
}

/// A point's own element of one buffer.
struct OwnElement {
    memory: Memory,
    size: u32,
    fields: OwnFields,
    lifetime: Lifetime,
}

/// The offset of an access within the point's own element, if that is a constant.
pub(crate) fn own_offset(function: &Function, access: &Access) -> Option<u32> {
    let size = function
        .buffer(access.memory)
        .filter(|buffer| buffer.per_point)?
        .element_size;
    // The address is `(slot * width + column) * stride + offset`. An element that is an array has a
    // `width` and a `column`.
    let (row, column) = function.as_offset(access.index);
    let (slot, width) = function
        .as_binary_const(BinOp::Mul, row)
        .unwrap_or((row, 1));
    let offset = u32::try_from(column)
        .ok()?
        .checked_mul(access.stride)?
        .checked_add(access.offset)?;
    let is_own = function.op(slot) == Op::Builtin(Builtin::Slot)
        && width.checked_mul(access.stride.into())? == size.into();
    (is_own && offset.checked_add(access.ty.bytes())? <= size).then_some(offset)
}

/// The elements that are only accessed by separate fields at constant offsets.
fn find_elements(function: &Function) -> Vec<OwnElement> {
    // A memory becomes `None` at the first access that rules it out.
    let mut found = SecondaryMap::<Memory, Option<OwnFields>>::with_default(Some(OwnFields::new()));
    function.walk_accesses(|access, writes| {
        let (Some(fields), Some(offset)) =
            (&mut found[access.memory], own_offset(function, &access))
        else {
            found[access.memory] = None;
            return;
        };
        let field = fields.entry(offset).or_insert(OwnField {
            ty: access.ty,
            is_read: false,
            is_written: false,
            local: None,
        });
        field.is_written |= writes;
        field.is_read |= !writes;
        if field.ty != access.ty || fields.len() > MAX_FIELDS {
            found[access.memory] = None;
        }
    });
    let elements = found.iter_mut().filter_map(|(memory, fields)| {
        let fields = fields.take().filter(|fields| !fields.is_empty())?;
        // Fields that overlap cannot each have a variable.
        let apart = fields
            .iter()
            .zip(fields.keys().skip(1))
            .all(|((at, field), &next)| at + field.ty.bytes() <= next);
        let size = function.buffer(memory)?.element_size;
        apart.then_some(OwnElement {
            memory,
            size,
            fields,
            lifetime: Lifetime::default(),
        })
    });
    elements.collect()
}

impl OwnElement {
    fn choose_locals(&mut self, function: &mut Function) {
        let mut arrivals = SecondaryMap::with_default(u64::MAX);
        self.trace_stores(function, &function.body, 0, &mut arrivals);
        let always_written = arrivals[function.exit];
        for (at, field) in self.fields.values_mut().enumerate() {
            let is_always_written = always_written & (1 << at) != 0;
            // Storing any other field on every path would cost a load that the source does not
            // make.
            if field.is_read || is_always_written || self.lifetime.dead || self.lifetime.zeroed {
                let kind = MemoryKind::Local {
                    ty: field.ty.value_type(),
                    len: 1,
                };
                let name = function.memories[self.memory].name.clone();
                field.local = Some(function.memories.push(MemoryData { name, kind }));
            }
        }
    }

    /// Finds the fields that are written on every path to each label, as a bit for each.
    fn trace_stores(
        &self,
        function: &Function,
        body: &Body,
        mut written: u64,
        arrivals: &mut SecondaryMap<Label, u64>,
    ) {
        for stmt in &body.stmts {
            if let Stmt::Store(access, _) = stmt
                && access.memory == self.memory
                && let Some(offset) = own_offset(function, access)
            {
                let position = self.fields.range(..offset).count();
                written |= 1 << position;
            }
            for inner in stmt.bodies() {
                self.trace_stores(function, inner, written, arrivals);
            }
            if let Some(label) = stmt.label() {
                written = arrivals[label];
            }
        }
        if let Some(label) = body.end.target() {
            arrivals[label] &= written;
        }
    }

    fn access(&self, b: &mut Builder, offset: u32, ty: Stored) -> Access {
        Access {
            memory: self.memory,
            index: b.builtin(Builtin::Slot),
            stride: self.size,
            offset,
            ty,
            site: None,
        }
    }

    /// The offset of the word that holds a narrow field, if elements are made of whole words.
    fn word_of(&self, offset: u32, field: &OwnField) -> Option<u32> {
        (field.ty.bytes() < 4 && self.size.is_multiple_of(4)).then_some(offset & !3)
    }

    fn read(&self, b: &mut Builder, offset: u32, ty: Stored) -> Value {
        if self.lifetime.zeroed {
            return b.constant(ty.value_type(), 0);
        }
        let access = self.access(b, offset, ty);
        b.load(access)
    }

    /// Gives each field's local its first value.
    fn load(&self, b: &mut Builder) {
        let mut words = BTreeMap::new();
        for (&offset, field) in &self.fields {
            let Some(local) = field.local else { continue };
            let value = match self.word_of(offset, field) {
                Some(at) => {
                    let word = *words
                        .entry(at)
                        .or_insert_with(|| self.read(b, at, Stored::Whole(Type::I32)));
                    b.narrow_field(word, offset, field.ty)
                }
                None => self.read(b, offset, field.ty),
            };
            let access = variable(b, local, field.ty);
            b.push(Stmt::Store(access, value));
        }
    }

    /// Writes back the fields that the kernel may have changed.
    fn store(&self, b: &mut Builder) {
        /// The part of a word that narrow fields write.
        struct Patch {
            mask: u64,
            bits: Value,
        }
        let mut patches = BTreeMap::<u32, Patch>::new();
        for (&offset, field) in self.fields.iter().filter(|(_, field)| field.is_written) {
            let Some(local) = field.local else { continue };
            let access = variable(b, local, field.ty);
            let value = b.load(access);
            let Some(at) = self.word_of(offset, field) else {
                let access = self.access(b, offset, field.ty);
                b.push(Stmt::Store(access, value));
                continue;
            };
            let shift = u64::from(offset % 4 * 8);
            let value = b.binary_const(BinOp::Shl, value, shift);
            let patch = patches.entry(at).or_insert_with(|| Patch {
                mask: 0,
                bits: b.constant(Type::I32, 0),
            });
            patch.mask |= field.ty.mask() << shift;
            patch.bits = b.binary(BinOp::Or, patch.bits, value);
        }
        // Where a patch covers its whole word, folding and pruning remove the load.
        for (at, patch) in patches {
            let access = self.access(b, at, Stored::Whole(Type::I32));
            let old = b.load(access);
            let kept = b.binary_const(BinOp::And, old, !patch.mask);
            let word = b.binary(BinOp::Or, kept, patch.bits);
            b.push(Stmt::Store(access, word));
        }
    }
}

fn variable(b: &mut Builder, local: Memory, ty: Stored) -> Access {
    Access::local(local, b.constant(Type::I64, 0), ty.value_type())
}

/// Sends the accesses of promoted fields to their locals.
struct Redirect<'a>(&'a [OwnElement]);

impl Redirect<'_> {
    fn access(&self, b: &mut Builder, access: &Access) -> Option<Access> {
        let element = self
            .0
            .iter()
            .find(|element| element.memory == access.memory)?;
        let offset = own_offset(&b.function, access)?;
        Some(match element.fields[&offset].local {
            Some(local) => variable(b, local, access.ty),
            None => element.access(b, offset, access.ty),
        })
    }
}

impl RewriteRules for Redirect<'_> {
    fn value(&mut self, r: &mut Rewriter, old: Value) -> Value {
        let redirected =
            r.b.function
                .op(old)
                .access()
                .and_then(|access| self.access(&mut r.b, &access));
        if let Some(access) = redirected {
            r.b.load(access)
        } else {
            r.copy(old)
        }
    }

    fn statement(&mut self, r: &mut Rewriter, stmt: Stmt) {
        if let Stmt::Store(access, value) = stmt
            && let Some(redirected) = self.access(&mut r.b, &access)
        {
            let mut value = r.get(value);
            // The local must hold what a load from memory would give.
            if access.ty.bytes() < 4 {
                value = r.b.binary_const(BinOp::And, value, access.ty.mask());
            }
            return r.b.push(Stmt::Store(redirected, value));
        }
        r.copy_statement(stmt);
    }
}

/// Drops the final stores that put back what was there.
fn without_idle_stores(mut function: Function, elements: &[OwnElement]) -> Function {
    let mut stmts = std::mem::take(&mut function.body.stmts);
    let is_element = |memory| elements.iter().any(|element| element.memory == memory);
    stmts.retain(|stmt| match *stmt {
        Stmt::Store(access, value) => {
            function.op(value) != Op::Load(access) || !is_element(access.memory)
        }
        _ => true,
    });
    function.body.stmts = stmts;
    prune(function)
}

/// For each buffer, whether every point that ends sets all of its element, and reads none of it.
///
/// It knows only the form that [`promote_elements`] leaves, where those stores come last.
pub(crate) fn overwritten_buffers(function: &Function) -> Vec<bool> {
    let may_leave = |stmt: &Stmt| stmt.bodies().any(|body| body.jumps_to(function.exit));
    let always_run = function.body.stmts.iter().take_while(|it| !may_leave(it));
    let mut stored = SecondaryMap::<Memory, Vec<Range<u32>>>::new();
    for stmt in always_run {
        if let Stmt::Store(access, _) = stmt
            && let Some(offset) = own_offset(function, access)
        {
            stored[access.memory].push(offset..offset + access.ty.bytes());
        }
    }
    function.walk_accesses(|access, writes| {
        if !writes {
            stored[access.memory].clear();
        }
    });
    let mut overwritten = vec![false; function.buffers.len()];
    for (memory, fields) in stored.iter_mut() {
        if let MemoryKind::Buffer(buffer) = function.memories[memory].kind {
            fields.sort_by_key(|field| field.start);
            let mut covered = 0;
            for field in fields {
                if field.start <= covered {
                    covered = covered.max(field.end);
                }
            }
            overwritten[buffer as usize] =
                covered == function.buffers[buffer as usize].element_size;
        }
    }
    overwritten
}
