//! `dxc FILE.hlsl..` has `dxcompiler.dll` compile each file as wgpu does, and writes the DXIL
//! beside it as `FILE.dxil`, in LLVM's text form.

use hassle_rs::{Dxc, compile_hlsl};
use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    let dxc = Dxc::new(None)?;
    let compiler = dxc.create_compiler()?;
    let library = dxc.create_library()?;
    for path in env::args().skip(1) {
        let options = ["-HV", "2018", "-no-warnings", "-Ges"];
        let code = compile_hlsl(
            &path,
            &fs::read_to_string(&path)?,
            "main",
            "cs_6_0",
            &options,
            &[],
        )?;
        let text = compiler.disassemble(&library.create_blob_with_encoding(&code)?.into())?;
        let text = library.get_blob_as_string(&text.into())?;
        fs::write(
            Path::new(&path).with_extension("dxil"),
            text.trim_end_matches('\0'),
        )?;
    }
    Ok(())
}
