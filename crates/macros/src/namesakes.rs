//! What has been declared so far in the crate. It steers which code rustc checks, never a result.
//!
//! A probe finds a function's namesake type with `use`, because that allows a helpful error where
//! there is none. But rustc refuses to import a macro-made name that shadows another, such as a
//! crate's. Such paths are written out instead.

use proc_macro2::Ident;
use std::{
    collections::BTreeSet,
    sync::{LazyLock, Mutex},
};
use syn::Path;

static DECLARED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

static CRATES: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let externs = crate::source::RUSTC_ARGUMENTS
        .windows(2)
        .filter(|pair| pair[0] == "--extern");
    externs
        .filter_map(|pair| pair[1].split('=').next())
        .chain(["std", "core"])
        .map(String::from)
        .collect()
});

pub fn declare(name: &Ident) {
    DECLARED
        .lock()
        .expect("no panic holds the lock")
        .insert(name.to_string());
}

static GENERIC_TYPES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn declare_generic_type(name: &Ident) {
    GENERIC_TYPES
        .lock()
        .expect("no panic holds the lock")
        .extend([name.to_string(), "Self".into()]);
}

/// Whether the path may make a value of a generic type that has been seen so far in this crate.
pub fn may_be_generic(path: &Path) -> bool {
    let types = GENERIC_TYPES.lock().expect("no panic holds the lock");
    path.segments
        .iter()
        .any(|segment| types.contains(&segment.ident.to_string()))
}

/// Whether a portable item of this name has been seen so far in this crate.
pub fn is_declared(name: &Ident) -> bool {
    DECLARED
        .lock()
        .expect("no panic holds the lock")
        .contains(&name.to_string())
}

pub fn may_be_ambiguous(path: &Path) -> bool {
    let first = &path.segments[0].ident;
    is_declared(first) || path.segments.len() == 1 && CRATES.contains(&first.to_string())
}
