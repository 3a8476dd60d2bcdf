//! What has been declared so far in the crate. It steers which code rustc checks, never a result.
//!
//! A probe finds a function's namesake type with `use`, because that allows a helpful error where
//! there is none. But rustc refuses to import a macro-made name that shadows another, such as a
//! crate's. Such paths are written out instead.

use crate::compiler;
use proc_macro2::Ident;
use std::{
    collections::BTreeSet,
    sync::{LazyLock, Mutex, MutexGuard},
};
use syn::Path;

static DECLARED: Names = Names::new();
static GENERIC_TYPES: Names = Names::new();

/// The crates that this one can name.
static CRATES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
    let externs = compiler::ARGUMENTS
        .windows(2)
        .filter(|pair| pair[0] == "--extern");
    let names = externs.filter_map(|pair| pair[1].split('=').next());
    names.chain(["std", "core"]).collect()
});

struct Names(Mutex<BTreeSet<String>>);

impl Names {
    const fn new() -> Self {
        Self(Mutex::new(BTreeSet::new()))
    }

    fn lock(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().expect("no panic holds the lock")
    }

    fn add(&self, name: String) {
        // An editor's server would keep it for ever, and for every crate.
        if !compiler::is_editor() {
            self.lock().insert(name);
        }
    }

    fn has(&self, name: &Ident) -> bool {
        self.lock().contains(&name.to_string())
    }
}

pub fn declare(name: &Ident) {
    DECLARED.add(name.to_string());
}

pub fn declare_generic_type(name: &Ident) {
    GENERIC_TYPES.add(name.to_string());
    // From now on, `Self` may stand for it.
    GENERIC_TYPES.add("Self".into());
}

/// Whether a portable item of this name has been seen so far in this crate.
pub fn is_declared(name: &Ident) -> bool {
    DECLARED.has(name)
}

/// Whether the path may make a value of a generic type that has been seen so far in this crate.
pub fn may_be_generic(path: &Path) -> bool {
    path.segments
        .iter()
        .any(|segment| GENERIC_TYPES.has(&segment.ident))
}

/// Whether rustc might refuse a `use` of the path.
pub fn may_be_ambiguous(path: &Path) -> bool {
    let first = &path.segments[0].ident;
    is_declared(first) || path.segments.len() == 1 && CRATES.contains(&*first.to_string())
}
