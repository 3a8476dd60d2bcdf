//! `translate hlsl|metal FILE.wgsl..` writes each shader in that language, beside it, as wgpu does
//! for a kernel.

use naga::{
    Module,
    back::{hlsl, msl},
    proc::BoundsCheckPolicies,
    valid::{ModuleInfo, ValidationFlags, Validator},
};
use std::{env, error::Error, fs, path::Path};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Where a Metal shader finds the lengths of its buffers.
const SIZES_SLOT: u8 = 30;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (language, paths) = arguments.split_first().ok_or("name a language")?;
    for path in paths {
        translate(language, Path::new(path)).map_err(|error| format!("{path}: {error:?}"))?;
    }
    Ok(())
}

fn translate(language: &str, path: &Path) -> Result<()> {
    let module = naga::front::wgsl::parse_str(&fs::read_to_string(path)?)?;
    let validate =
        |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let text = match language {
        "hlsl" => to_hlsl(&module, &validate(hlsl::supported_capabilities())?)?,
        "metal" => to_metal(&module, &validate(msl::supported_capabilities())?)?,
        _ => return Err("the language is hlsl or metal".into()),
    };
    Ok(fs::write(path.with_extension(language), text)?)
}

/// Each register has its binding's number.
fn to_hlsl(module: &Module, info: &ModuleInfo) -> Result<String> {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_0,
        zero_initialize_workgroup_memory: false,
        restrict_indexing: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let mut text = String::new();
    hlsl::Writer::new(&mut text, &options, &Default::default()).write(module, info, None)?;
    Ok(text)
}

/// Each buffer has its binding's number.
fn to_metal(module: &Module, info: &ModuleInfo) -> Result<String> {
    let bindings = module
        .global_variables
        .iter()
        .filter_map(|(_, variable)| variable.binding);
    let target = |number| msl::BindTarget {
        buffer: Some(number as u8),
        mutable: true,
        ..Default::default()
    };
    let resources = msl::EntryPointResources {
        resources: bindings
            .map(|binding| (binding, target(binding.binding)))
            .collect(),
        immediates_buffer: None,
        sizes_buffer: Some(SIZES_SLOT),
    };
    let options = msl::Options {
        lang_version: (3, 1),
        per_entry_point_map: [(module.entry_points[0].name.clone(), resources)].into(),
        bounds_check_policies: BoundsCheckPolicies::default(),
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    Ok(msl::write_string(module, info, &options, &Default::default())?.0)
}
