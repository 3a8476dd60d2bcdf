//! The process that runs these macros.
//!
//! That is either a compiler, which builds one crate and ends, or an editor's server, such as
//! rust-analyzer's. The server outlives every edit and serves many crates, so nothing may be
//! remembered there. It also infers types less fully than rustc, and would report errors in a probe
//! that is sound. So for an editor a user's item gains only what other code can name: a kernel's
//! `run`, and the impls that let a type be passed. `cargo check` still reports all the rest.

use std::sync::LazyLock;

/// The process's arguments, with each `@file` read. rustc's name the crate's root and its
/// dependencies.
pub static ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut arguments = Vec::new();
    for argument in std::env::args_os() {
        let argument = argument.to_string_lossy();
        match argument.strip_prefix('@').map(std::fs::read_to_string) {
            Some(Ok(text)) => arguments.extend(text.lines().map(String::from)),
            _ => arguments.push(argument.into_owned()),
        }
    }
    arguments
});

/// A compiler has to be told where Ambidex is, and a server is told nothing of any crate.
pub fn is_editor() -> bool {
    static IS_EDITOR: LazyLock<bool> = LazyLock::new(|| {
        let finds_crates =
            |argument: &String| argument.starts_with("--extern") || argument.starts_with("-L");
        !ARGUMENTS.iter().any(finds_crates)
    });
    *IS_EDITOR
}
