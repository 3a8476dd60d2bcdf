//! Gives the Rust peer `target-cpu=native`, which a manifest cannot ask for.

use super::Result;
use std::ffi::OsStr;
use std::process::{Command, ExitCode, Stdio};

/// Rebuilds this one crate for the host's CPU, or for AVX2, and runs it with the same arguments.
pub fn rebuild_and_run(cargo: &OsStr, only_avx2: bool) -> Result<ExitCode> {
    let build = Command::new(cargo)
        .args([
            "rustc",
            "--profile=bench",
            concat!("--bench=", env!("CARGO_CRATE_NAME")),
            "--message-format=json-render-diagnostics",
        ])
        .args([
            "--",
            if only_avx2 {
                "-Ctarget-cpu=x86-64-v3"
            } else {
                "-Ctarget-cpu=native"
            },
        ])
        .stderr(Stdio::inherit())
        .output()?;
    let messages = String::from_utf8(build.stdout)?;
    let path = messages
        .rsplit_once(r#""executable":""#)
        .and_then(|(_, rest)| rest.split('"').next());
    let path = path
        .ok_or("the build for this CPU failed")?
        .replace(r"\\", r"\");
    let status = Command::new(path)
        .args(std::env::args_os().skip(1))
        .arg("--as-built")
        .status()?;
    Ok(if status.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// The widest vector instructions that the Rust peer was compiled with.
pub fn built_with() -> &'static str {
    [
        (cfg!(target_feature = "avx512f"), "AVX-512"),
        (cfg!(target_feature = "avx2"), "AVX2"),
        (cfg!(target_feature = "sse2"), "SSE2"),
        (cfg!(target_feature = "neon"), "NEON"),
    ]
    .into_iter()
    .find_map(|(enabled, name)| enabled.then_some(name))
    .unwrap_or("no vector instructions")
}

/// Whether this CPU runs code for an ISPC target, such as `avx2-i32x8`.
pub fn runs_ispc_target(target: &str) -> bool {
    match target.split('-').next() {
        #[cfg(target_arch = "x86_64")]
        Some("avx2") => is_x86_feature_detected!("avx2"),
        #[cfg(target_arch = "x86_64")]
        Some("avx512skx") => is_x86_feature_detected!("avx512bw"),
        _ => false,
    }
}
