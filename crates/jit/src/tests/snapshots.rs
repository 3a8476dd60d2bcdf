//! Each file in `crates/jit/snapshots` is a kernel, and after a rule what the vectoriser makes of
//! it for a grid of rank 2. `AMBIDEX_BLESS=1` rewrites what differs.
//!
//! Its `// run:` line names an instruction set, a maker, and `plan` for only the choices or `code`
//! for the vector IR too.

use super::*;
use crate::isa::Extension;
use std::{fs, path::Path};

const RULE: &str = "// -----\n";

fn output(input: &str) -> String {
    let run = input.lines().find_map(|line| line.strip_prefix("// run:"));
    let [isa, maker, part] = run.unwrap().split_whitespace().collect::<Vec<_>>()[..] else {
        panic!("`// run:` takes three words")
    };
    let (isa, extension) = match isa {
        "avx2" => (Isa::Avx2, Extension::Avx2),
        "avx512" => (Isa::Avx512, Extension::Avx512),
        _ => panic!("only x86 is the same on every machine"),
    };
    let cpu = Cpu {
        tuning: extension.tuning_for(maker == "amd"),
        ..Cpu::unchecked(isa)
    };
    let text = Kernel::new(input.parse().unwrap(), cpu)
        .unwrap()
        .vector_ir()
        .unwrap();
    match (part, text.split_once("\n\n")) {
        ("plan", Some((choices, _))) => format!("{choices}\n"),
        _ => text,
    }
}

#[test]
fn snapshots() {
    let mut changed = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let (input, expected) = text.split_once(RULE).unwrap_or((&text, ""));
        let output = output(input);
        if output != expected && std::env::var_os("AMBIDEX_BLESS").is_some() {
            fs::write(&path, [input, RULE, &output].concat()).unwrap();
        } else if output != expected {
            changed.push(format!("{} now gives\n{output}", path.display()));
        }
    }
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}
