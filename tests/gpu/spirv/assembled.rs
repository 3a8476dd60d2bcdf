//! What other compilers write, and glslang does not.

use super::{check_shader, load, tool};
use crate::common::assert_mentions;
use ambidex::{ErrorKind, Result, Shader, wgpu::Features};

/// A module whose `main` has `%n` from `x`, and ends by storing `%result` to `y`. `other` uses only
/// `z`.
fn assemble(header: &str, body: &str) -> Option<Result<Shader>> {
    let text = format!(
        "OpCapability Shader OpCapability Int64 OpMemoryModel Logical GLSL450
         OpEntryPoint GLCompute %main \"main\" %id OpEntryPoint GLCompute %other \"other\"
         OpExecutionMode %main LocalSize 1 1 1 OpExecutionMode %other LocalSize 1 1 1
         {header}
         OpDecorate %id BuiltIn GlobalInvocationId OpDecorate %words ArrayStride 4
         OpDecorate %block BufferBlock OpMemberDecorate %block 0 Offset 0
         OpDecorate %x Binding 0 OpDecorate %x NonWritable OpDecorate %y Binding 1 OpDecorate %z \
         Binding 2
         %void = OpTypeVoid %procedure = OpTypeFunction %void %bool = OpTypeBool
         %uint = OpTypeInt 32 0 %ulong = OpTypeInt 64 0 %uvec3 = OpTypeVector %uint 3
         %words = OpTypeRuntimeArray %uint %block = OpTypeStruct %words
         %to_block = OpTypePointer Uniform %block %to_word = OpTypePointer Uniform %uint
         %to_id = OpTypePointer Input %uvec3 %id = OpVariable %to_id Input
         %x = OpVariable %to_block Uniform %y = OpVariable %to_block Uniform %z = OpVariable \
         %to_block Uniform
         %zero = OpConstant %uint 0 %one = OpConstant %uint 1 %nine = OpConstant %uint 9 %shift = \
         OpConstant %uint 32
         %other = OpFunction %void None %procedure %only = OpLabel
         %z0 = OpAccessChain %to_word %z %zero %zero %z1 = OpAccessChain %to_word %z %zero %one \
         OpCopyMemory %z0 %z1
         OpReturn OpFunctionEnd
         %main = OpFunction %void None %procedure %start = OpLabel
         %point = OpLoad %uvec3 %id %i = OpCompositeExtract %uint %point 0
         %from = OpAccessChain %to_word %x %zero %i %to = OpAccessChain %to_word %y %zero %i %n = \
         OpLoad %uint %from
         {body}
         OpStore %to %result OpReturn OpFunctionEnd"
    );
    tool("spirv-as", &["--target-env", "vulkan1.1"], text.as_bytes()).map(|words| load(&words))
}

#[test]
fn a_switch_may_leave_the_loop_around_it() -> Result<()> {
    let body = "OpBranch %head
        %head = OpLabel %k = OpPhi %uint %n %start %next %latch OpLoopMerge %exit %latch None \
                OpBranch %choose
        %choose = OpLabel OpSelectionMerge %joined None OpSwitch %k %joined 3 %leave 6 %leave 4 \
                %latch
        %leave = OpLabel OpBranch %exit
        %joined = OpLabel OpBranch %latch
        %latch = OpLabel %next = OpIAdd %uint %k %one %more = OpULessThan %bool %next %nine
        OpBranchConditional %more %head %exit
        %exit = OpLabel %result = OpPhi %uint %k %leave %next %latch";
    let Some(shader) = assemble("", body).transpose()? else {
        return Ok(());
    };
    check_shader(
        &shader,
        Features::empty(),
        5,
        &[0u32, 3, 4, 7, 20],
        &[3u32, 3, 6, 9, 21],
    );
    assert_eq!(
        (
            shader.entry_points(),
            shader.kernel("other")?.arguments().len()
        ),
        (vec!["main", "other"], 1)
    );
    Ok(())
}

#[test]
fn a_switch_compares_all_64_bits() -> Result<()> {
    let body = "%wide = OpUConvert %ulong %n %high = OpShiftLeftLogical %ulong %wide %shift
        OpSelectionMerge %joined None OpSwitch %high %joined 0x200000000 %hit
        %hit = OpLabel OpBranch %joined
        %joined = OpLabel %result = OpPhi %uint %one %start %nine %hit";
    let Some(shader) = assemble("", body).transpose()? else {
        return Ok(());
    };
    check_shader(
        &shader,
        Features::SHADER_INT64,
        3,
        &[0u32, 2, 3],
        &[1u32, 9, 1],
    );
    Ok(())
}

#[test]
fn an_unknown_mode_or_decoration_is_named() -> Result<()> {
    for (header, name) in [
        ("OpExecutionMode %main DenormPreserve 32", "DenormPreserve"),
        (
            "OpDecorate %result SaturatedConversion",
            "SaturatedConversion",
        ),
    ] {
        let Some(shader) = assemble(header, "%result = OpIAdd %uint %n %one").transpose()? else {
            continue;
        };
        let error = shader.kernel("main").unwrap_err();
        assert_mentions(&error, &[name]);
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        shader.kernel("other")?;
    }
    Ok(())
}
