//! How large and deep a loaded shader may be. naga and drivers recurse over a shader, and inline
//! all its calls.

use ambidex_core::{Result, error};
use naga::{AddressSpace, Block, Function, Handle, Module, Statement, Type, TypeInner};

const MAX_SOURCE_BYTES: usize = 16 << 20;
/// Of statements, calls, types and constants. Any thread's stack can drop a module this deep.
pub(crate) const MAX_NESTING: usize = 512;
/// The operators and brackets above any one operand of a WGSL expression.
const MAX_EXPRESSION_DEPTH: usize = 4096;
/// naga's own limit, for which it gives no line.
const MAX_BRACKETS: usize = 199;
/// WGSL's module-scope declarations and uses of `array`, each of which may build on the one before.
const MAX_DECLARATIONS: usize = 1 << 16;
/// With every call inlined.
pub(crate) const MAX_OPERATIONS: usize = 1 << 20;
/// What one invocation may hold in variables. llvmpipe keeps those on its stack.
const MAX_PRIVATE_BYTES: u64 = 512 << 10;

pub(super) fn check_length(bytes: usize) -> Result<()> {
    if bytes > MAX_SOURCE_BYTES {
        return Err(error!(
            Unsupported,
            "the shader has {bytes} bytes, and the limit is {MAX_SOURCE_BYTES}"
        ));
    }
    Ok(())
}

/// The text between a pair of brackets or braces, as far as it has been read.
#[derive(Default)]
struct Level {
    /// Since the last separator: the operators, and the depths of the deepest operand and of the
    /// current one.
    operators: usize,
    deepest_operand: usize,
    operand: usize,
    deepest_earlier: usize,
    /// Each `else if` is inside the one before.
    elses: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.deepest_earlier
            .max(self.operators + self.deepest_operand.max(self.operand))
    }
}

/// Bounds the recursion of naga's parser from the tokens alone.
pub(super) fn check_wgsl(text: &str) -> Result<()> {
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let mut nesting = 0;
    let mut declarations = 0;
    let mut previous = "";
    for (at, token) in tokens(text) {
        if previous == "}" && token != "else" {
            nesting -= std::mem::take(&mut level.elses);
        }
        match token {
            "(" | "[" | "{" => {
                outer.push(std::mem::take(&mut level));
                nesting += 1;
            }
            ")" | "]" | "}" if let Some(enclosing) = outer.pop() => {
                let inner = std::mem::replace(&mut level, enclosing);
                nesting -= 1 + inner.elses;
                match token {
                    "}" => {
                        level = Level {
                            elses: level.elses,
                            ..Level::default()
                        }
                    }
                    _ => level.operand = 1 + level.operand.max(inner.depth()),
                }
            }
            "," | ";" => {
                level = Level {
                    deepest_earlier: level.depth(),
                    elses: level.elses,
                    ..Level::default()
                }
            }
            "else" => {
                level.elses += 1;
                nesting += 1;
            }
            "array" => declarations += 1,
            "alias" | "const" | "const_assert" | "fn" | "override" | "struct" | "var"
                if outer.is_empty() =>
            {
                declarations += 1;
            }
            "." => level.operand += 1,
            _ if token.starts_with(is_in_word) => {}
            _ => {
                level.operators += 1;
                level.deepest_operand = level
                    .deepest_operand
                    .max(std::mem::take(&mut level.operand));
            }
        }
        previous = token;
        let counts = [
            (
                level.depth(),
                MAX_EXPRESSION_DEPTH,
                "levels in one expression",
            ),
            (outer.len(), MAX_BRACKETS, "open brackets and braces"),
            (
                nesting,
                MAX_NESTING,
                "levels of brackets, braces and `else if`",
            ),
            (declarations, MAX_DECLARATIONS, "declarations and arrays"),
        ];
        if let Some((_, limit, what)) = counts.into_iter().find(|(count, limit, _)| count > limit) {
            let line = 1 + text[..at].matches('\n').count();
            return Err(error!(
                Unsupported,
                "the WGSL at line {line} is past the limit of {limit} {what}"
            ));
        }
    }
    Ok(())
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(c: char) -> bool {
    is_line_break(c) || matches!(c, ' ' | '\t' | '\u{200e}' | '\u{200f}')
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !(c.is_ascii() || is_blank(c))
}

/// Each word and each other character outside comments, with its offset.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text;
    let mut open_comments = 0;
    std::iter::from_fn(move || {
        loop {
            let first = rest.chars().next()?;
            let skipped = if rest.starts_with("/*") {
                open_comments += 1;
                2
            } else if open_comments > 0 && rest.starts_with("*/") {
                open_comments -= 1;
                2
            } else if open_comments > 0 || is_blank(first) {
                first.len_utf8()
            } else if rest.starts_with("//") {
                rest.find(is_line_break).unwrap_or(rest.len())
            } else {
                let length = if is_in_word(first) {
                    rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())
                } else {
                    1
                };
                let token = (text.len() - rest.len(), &rest[..length]);
                rest = &rest[length..];
                return Some(token);
            };
            rest = &rest[skipped..];
        }
    })
}

/// What a type, a function or a block comes to when all that it names is written out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    pub nesting: usize,
    /// The branches and loops around its innermost statement. Mesa nests the cases of a switch, and
    /// puts what follows an early exit in a branch.
    pub branches: usize,
    operations: usize,
    pub loops: bool,
    /// The kinds of jump that leave it early, as a set of bits.
    exits: u8,
}

const RETURN: u8 = 1;
const CONTINUE: u8 = 2;
const BREAK_OF_SWITCH: u8 = 4;

impl Extent {
    fn include(&mut self, part: Extent) {
        self.nesting = self.nesting.max(1 + part.nesting);
        self.operations = self.operations.saturating_add(part.operations);
        self.loops |= part.loops;
        self.exits |= part.exits;
    }

    fn without(self, exit: u8) -> Self {
        Self {
            exits: self.exits & !exit,
            ..self
        }
    }

    fn checked(self, what: &str) -> Result<Self> {
        if self.nesting > MAX_NESTING {
            return Err(error!(
                Unsupported,
                "the shader's {what} nest deeper than the limit of {MAX_NESTING}"
            ));
        }
        if self.operations > MAX_OPERATIONS {
            return Err(error!(
                Unsupported,
                "the shader's {what} expand past the limit of {MAX_OPERATIONS} parts"
            ));
        }
        Ok(self)
    }
}

pub(super) fn check_types(module: &Module) -> Result<()> {
    let mut extents: Vec<Extent> = Vec::new();
    for (_, ty) in module.types.iter() {
        let mut extent = Extent {
            operations: 1,
            ..Extent::default()
        };
        match &ty.inner {
            TypeInner::Array { base, .. } | TypeInner::Pointer { base, .. } => {
                extent.include(extents[base.index()])
            }
            TypeInner::Struct { members, .. } => members
                .iter()
                .for_each(|it| extent.include(extents[it.ty.index()])),
            _ => {}
        }
        extents.push(extent.checked("types")?);
    }
    Ok(())
}

/// Checks a valid module that has one entry point, and nothing that it does not use.
pub(super) fn check_entry_point(module: &Module) -> Result<Extent> {
    let bytes = total_bytes(module, private_types(module));
    if bytes > MAX_PRIVATE_BYTES {
        return Err(error!(
            Unsupported,
            "the shader has {bytes} bytes of variables for each invocation, and the limit is \
             {MAX_PRIVATE_BYTES}"
        ));
    }
    let mut extents = Vec::new();
    for function in functions(module) {
        let extent = measure(&function.body, &extents, false);
        extents.push(extent.checked("statements and calls")?);
    }
    Ok(extents.pop().expect("the entry point is last"))
}

/// Each after those that it calls, and the entry point last.
fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    let called = module.functions.iter().map(|(_, function)| function);
    called.chain([&module.entry_points[0].function])
}

/// The type of each variable that an invocation has to itself.
fn private_types(module: &Module) -> impl Iterator<Item = Handle<Type>> {
    let locals = functions(module).flat_map(|function| function.local_variables.iter());
    let globals = module.global_variables.iter();
    let private = globals.filter(|(_, global)| global.space == AddressSpace::Private);
    let local_types = locals.map(|(_, local)| local.ty);
    local_types.chain(private.map(|(_, global)| global.ty))
}

/// The size of an invocation's variables that hold an array. A driver keeps the rest in registers.
pub(crate) fn private_array_bytes(module: &Module) -> u64 {
    let arrays = private_types(module).filter(|&ty| holds_array(module, ty));
    total_bytes(module, arrays)
}

fn holds_array(module: &Module, ty: Handle<Type>) -> bool {
    match &module.types[ty].inner {
        TypeInner::Array { .. } => true,
        TypeInner::Struct { members, .. } => members.iter().any(|it| holds_array(module, it.ty)),
        _ => false,
    }
}

pub(crate) fn global_bytes(module: &Module, space: AddressSpace) -> u64 {
    total_bytes(
        module,
        module
            .global_variables
            .iter()
            .filter(|(_, it)| it.space == space)
            .map(|(_, it)| it.ty),
    )
}

fn total_bytes(module: &Module, types: impl Iterator<Item = Handle<Type>>) -> u64 {
    types
        .map(|ty| u64::from(module.types[ty].inner.size(module.to_ctx())))
        .sum()
}

/// `in_switch` says whether a `break` would leave a switch.
fn measure(block: &Block, functions: &[Extent], in_switch: bool) -> Extent {
    let mut extent = Extent {
        operations: block.len(),
        ..Extent::default()
    };
    let mut early_exits = 0;
    for statement in block {
        let within = |body| measure(body, functions, in_switch);
        let mut parts = Vec::new();
        let mut own_branches = 0;
        match statement {
            Statement::Emit(range) => extent.operations += range.index_range().len(),
            Statement::Return { .. } => extent.exits |= RETURN,
            Statement::Continue => extent.exits |= CONTINUE,
            Statement::Break if in_switch => extent.exits |= BREAK_OF_SWITCH,
            Statement::Call { function, .. } => {
                parts.push(functions[function.index()].without(RETURN))
            }
            Statement::Block(body) => parts.push(within(body)),
            Statement::If { accept, reject, .. } => {
                own_branches = 1;
                parts.extend([accept, reject].map(within));
            }
            Statement::Switch { cases, .. } => {
                own_branches = cases.iter().filter(|case| !case.body.is_empty()).count();
                // Some drivers make a loop of it.
                extent.loops = true;
                parts.extend(
                    cases
                        .iter()
                        .map(|case| measure(&case.body, functions, true).without(BREAK_OF_SWITCH)),
                );
            }
            Statement::Loop {
                body, continuing, ..
            } => {
                own_branches = 1;
                extent.loops = true;
                parts.extend(
                    [body, continuing].map(|it| measure(it, functions, false).without(CONTINUE)),
                );
            }
            _ => {}
        }
        for &part in &parts {
            extent.include(part);
            extent.branches = extent
                .branches
                .max(early_exits + own_branches + part.branches);
        }
        early_exits += usize::from(parts.iter().any(|part| part.exits != 0));
    }
    extent
}
