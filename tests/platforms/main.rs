//! Tests that need another compiler or a special driver. `.ci/platforms` installs those, and runs
//! these.

#![cfg(all(feature = "gpu", target_os = "linux"))]

mod exports;
mod fast_maths;
mod lost_work;
#[path = "../common/settings.rs"]
mod settings;

// The generator of random kernels.
#[path = "../random/expression.rs"]
mod expression;
#[allow(dead_code)]
#[path = "../random/program.rs"]
mod program;
#[path = "../random/statement.rs"]
mod statement;

use ambidex::Export;
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

fn setting(name: &str) -> String {
    env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set: run this test through .ci/platforms"))
}

/// Writes the shaders to a folder, where they stay to be read, and has `SHADER_COMPILER` compile
/// them. Gives their paths.
fn compile<'a>(
    folder: &str,
    shaders: impl IntoIterator<Item = (&'a str, &'a Export)>,
) -> Vec<PathBuf> {
    let folder = Path::new(&setting("AMBIDEX_PLATFORMS"))
        .join("shaders")
        .join(folder);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let mut paths = Vec::new();
    for (name, export) in shaders {
        let path = folder.join(name).with_extension("wgsl");
        fs::write(&path, export.wgsl()).unwrap();
        paths.push(path);
    }
    let status = Command::new(setting("SHADER_COMPILER"))
        .args(&paths)
        .status()
        .unwrap();
    assert!(
        status.success(),
        "the compiler refused a shader in {}",
        folder.display()
    );
    paths
}
