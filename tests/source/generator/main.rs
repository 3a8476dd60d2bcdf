//! Writes `AMBIDEX_PROGRAMS` random programs, with seeds from `AMBIDEX_RANDOM_SEED` on.
//!
//! Each is written twice, line for line: as it is, and with overflow spelled as wrapping. One build
//! of the test thus holds rustc's answers for both a debug build and a release build.

mod exercise;
mod expression;
mod iterator;
mod program;
#[path = "../../common/settings.rs"]
mod settings;
mod statement;
mod templates;
mod types;

use std::{env, fs, path::Path};

use program::{Overflow, Program};

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    settings::number(name, default)
}

fn main() {
    let first = setting("AMBIDEX_RANDOM_SEED", 0);
    let seeds = first..first + setting("AMBIDEX_PROGRAMS", 12);
    let folder = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    let write = |name: &str, text: String| {
        fs::write(Path::new(&folder).join(name), text).expect("OUT_DIR is writable")
    };

    write(
        "checked.rs",
        seeds
            .clone()
            .map(|seed| Program::write(seed, Overflow::Checked))
            .collect(),
    );
    write(
        "wrapping.rs",
        seeds
            .clone()
            .map(|seed| Program::write(seed, Overflow::Wrapping))
            .collect(),
    );
    write(
        "cases.rs",
        format!(
            "[{}]",
            seeds
                .map(|seed| format!("case!({seed}, seed_{seed}),"))
                .collect::<String>()
        ),
    );
}
