//! Errors about loaded shaders: where the trouble is, and its innermost cause.

use super::{EntryPoint, limits::tokens};
use ambidex_core::{Error, ErrorKind, Result, error};
use naga::{
    Block, Span, Statement, WithSpan,
    valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator},
};
use wgpu::Features;

/// The features that a compute shader on buffers may need, and what each allows.
pub(crate) const SHADER_FEATURES: [(Features, Capabilities); 12] = [
    (Features::IMMEDIATES, Capabilities::IMMEDIATES),
    (Features::SHADER_F16, Capabilities::SHADER_FLOAT16),
    (Features::SHADER_F64, Capabilities::FLOAT64),
    (Features::SHADER_I16, Capabilities::SHADER_INT16),
    (Features::SHADER_INT64, Capabilities::SHADER_INT64),
    (
        Features::SHADER_INT64_ATOMIC_ALL_OPS,
        Capabilities::SHADER_INT64_ATOMIC_ALL_OPS,
    ),
    (
        Features::SHADER_INT64_ATOMIC_MIN_MAX,
        Capabilities::SHADER_INT64_ATOMIC_MIN_MAX,
    ),
    (
        Features::SHADER_FLOAT32_ATOMIC,
        Capabilities::SHADER_FLOAT32_ATOMIC,
    ),
    (Features::SUBGROUP, Capabilities::SUBGROUP),
    (Features::SUBGROUP_BARRIER, Capabilities::SUBGROUP_BARRIER),
    (
        Features::MEMORY_DECORATION_COHERENT,
        Capabilities::MEMORY_DECORATION_COHERENT,
    ),
    (
        Features::MEMORY_DECORATION_VOLATILE,
        Capabilities::MEMORY_DECORATION_VOLATILE,
    ),
];

/// naga quotes whole lines, which may be of any length.
const MAX_QUOTE_BYTES: usize = 4096;

type Rejection = Box<WithSpan<ValidationError>>;

pub(super) fn validate(
    module: &naga::Module,
    capabilities: Capabilities,
) -> Result<ModuleInfo, Rejection> {
    Validator::new(ValidationFlags::all(), capabilities).validate(module)
}

/// naga gives some expressions no span, such as the load of a variable. This gives each that of its
/// statement.
pub(super) fn fill_spans(module: &mut naga::Module) {
    let entry_points = module
        .entry_points
        .iter_mut()
        .map(|entry| &mut entry.function);
    for function in module
        .functions
        .iter_mut()
        .map(|(_, function)| function)
        .chain(entry_points)
    {
        let mut fallbacks = vec![Span::UNDEFINED; function.expressions.len()];
        note_statements(&function.body, Span::UNDEFINED, &mut fallbacks);
        for ((_, expression, span), fallback) in function.expressions.take().drain().zip(fallbacks)
        {
            function
                .expressions
                .append(expression, if span.is_defined() { span } else { fallback });
        }
    }
}

/// An expression belongs to the first statement after it, or else to the one around it.
fn note_statements(block: &Block, mut owner: Span, owners: &mut [Span]) {
    for (statement, &span) in block.span_iter().collect::<Vec<_>>().into_iter().rev() {
        if span.is_defined() {
            owner = span;
        }
        let bodies = match statement {
            Statement::Emit(range) => {
                range
                    .clone()
                    .for_each(|expression| owners[expression.index()] = owner);
                continue;
            }
            Statement::Block(body) => vec![body],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Loop {
                body, continuing, ..
            } => vec![body, continuing],
            Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
            _ => continue,
        };
        bodies
            .into_iter()
            .for_each(|body| note_statements(body, owner, owners));
    }
}

/// An error and each cause behind it that it does not already state.
pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string().trim_end().to_string();
    for cause in
        std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string)
    {
        if !text.contains(cause.trim()) {
            text = format!("{text}: {}", cause.trim());
        }
    }
    text
}

/// The line of the narrowest span, or nothing for a shader that is not WGSL.
fn line(rejection: &WithSpan<ValidationError>, text: &str) -> String {
    let spans = rejection
        .spans()
        .filter_map(|(span, _)| span.to_range())
        .filter(|range| range.end <= text.len());
    let start = spans
        .min_by_key(|range| range.len())
        .map(|range| range.start)
        .or_else(|| match rejection.as_inner() {
            ValidationError::EntryPoint { name, .. } => function_start(text, name),
            _ => None,
        });
    start.map_or_else(String::new, |start| {
        format!(" at line {}", 1 + text[..start].matches('\n').count())
    })
}

fn function_start(text: &str, name: &str) -> Option<usize> {
    let mut pairs = tokens(text).zip(tokens(text).skip(1));
    pairs
        .find(|((_, keyword), (_, next))| *keyword == "fn" && *next == name)
        .map(|((start, _), _)| start)
}

fn quoted(quote: String) -> String {
    if quote.len() <= MAX_QUOTE_BYTES {
        format!("\n{quote}")
    } else {
        String::new()
    }
}

pub(super) fn bad_syntax(cause: &naga::front::wgsl::ParseError, text: &str) -> Error {
    let line = cause
        .location(text)
        .map_or_else(String::new, |at| format!(" at line {}", at.line_number));
    error!(
        Compile,
        "invalid WGSL{line}: {}{}",
        causes(cause),
        quoted(cause.emit_to_string(text))
    )
}

pub(super) fn bad_wgsl(rejection: &WithSpan<ValidationError>, text: &str) -> Error {
    let quote = quoted(rejection.emit_to_string(text));
    error!(
        Compile,
        "invalid WGSL{}: {}{quote}",
        line(rejection, text),
        causes(rejection.as_inner())
    )
}

/// The translation leaves most checks of types to naga, which also has a few rules of its own.
pub(super) fn bad_spirv(rejection: &WithSpan<ValidationError>) -> Error {
    let cause = rejection.as_inner();
    let is_code = matches!(cause, ValidationError::Function { .. });
    let kind = if is_code {
        ErrorKind::Compile
    } else {
        ErrorKind::Unsupported
    };
    Error::new(
        kind,
        format!(
            "the SPIR-V module breaks a rule of SPIR-V or of wgpu: {}",
            causes(cause)
        ),
    )
}

impl EntryPoint {
    /// Names the features that it needs and `features` lacks.
    pub(crate) fn check_features(&self, mut features: Features) -> Result<()> {
        if features.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS) {
            features |= Features::SHADER_INT64_ATOMIC_MIN_MAX;
        }
        let lacking = || {
            SHADER_FEATURES
                .iter()
                .filter(|(feature, _)| !features.contains(*feature))
        };
        let without = |capabilities| validate(&self.module, Capabilities::all() - capabilities);
        let Err(rejection) = without(lacking().map(|(_, capability)| *capability).collect()) else {
            return Ok(());
        };
        let needed = lacking().filter(|(_, capability)| without(*capability).is_err());
        let names: Vec<_> = needed
            .flat_map(|(feature, _)| feature.iter_names())
            .map(|(name, _)| name)
            .collect();
        Err(error!(
            Unsupported,
            "shader `{}` needs the wgpu feature {}{}, which this device lacks: {}",
            self.name,
            // Either of the two features for 64-bit atomics would do.
            if names.is_empty() {
                "SHADER_INT64_ATOMIC_MIN_MAX".into()
            } else {
                names.join(" and ")
            },
            line(&rejection, &self.wgsl),
            causes(rejection.as_inner())
        ))
    }
}
