//! Images and samplers.

use super::{builds, load};
use crate::common::{assert_close, assert_mentions, each_gpu};
use ambidex::{Border, Sampler, Texture, format::*};

#[test]
fn samplers_may_be_combined_with_their_images_or_apart() {
    let glsl = "layout(local_size_x = 1) in;
        layout(binding = 0) uniform sampler2D combined;
        layout(binding = 1) uniform texture2D image;
        layout(binding = 2) uniform sampler apart;
        layout(binding = 3) buffer Y { float y[]; };
        layout(binding = 4) uniform sampler2D unused;
        float left_of(sampler2D from) { return texture(from, vec2(-0.25, 0.25)).r; }
        void main() {
            y[0] = left_of(combined);
            y[1] = textureLod(sampler2D(image, apart), vec2(0.5), 0.0).r;
            if (y.length() > 2) { y[2] = texelFetchOffset(combined, ivec2(1, 0), 0, ivec2(-1, 1)).r; }
            y[3] = textureLodOffset(combined, vec2(0.25), 0.0, ivec2(1, 1)).r;
            y[4] = textureGather(combined, vec2(0.5), 0).x;
            y[5] = textureSize(combined, 0).x + 10 * textureQueryLevels(combined);
            y[6] = textureGrad(combined, vec2(0.75, 0.25), vec2(0.0), vec2(0.0)).r;
        }";
    for words in builds(glsl) {
        let kernel = load(&words).unwrap().kernel("main").unwrap();
        each_gpu(|device| {
            let mut image = Texture::<R8Unorm, 2>::zeros(device, [2, 2])?;
            image.write(&[0, 51, 102, 255])?;
            let wrap = Sampler::Nearest(Border::Wrap);
            let blend = Sampler::Linear(Border::Clamp);
            let mut y = [0.0; 7];
            kernel.run(device, 1, (&image, wrap, &image, blend, &mut y))?;
            assert_close(&y, &[0.2, 0.4, 0.4, 1.0, 0.4, 12.0, 0.2], 0.005);
            Ok(())
        });
    }
}

#[test]
fn storage_images_are_read_and_written() {
    let glsl = "layout(local_size_x = 1) in;
        layout(binding = 0, rgba8i) readonly uniform iimage3D steps;
        layout(binding = 1, r32i) uniform iimage3D totals;
        layout(binding = 2, rgba8) writeonly uniform image2D picture;
        void main() {
            ivec3 at = ivec3(gl_GlobalInvocationID);
            imageStore(totals, at, imageLoad(totals, at) + imageLoad(steps, at).g);
            memoryBarrierImage();
            imageStore(picture, at.zy, vec4(at.z, 0, 1, imageSize(steps).z / 5.0));
        }";
    for words in builds(glsl) {
        let kernel = load(&words).unwrap().kernel("main").unwrap();
        each_gpu(|device| {
            let mut steps = Texture::<Rgba8Sint, 3>::zeros(device, [2, 1, 1])?;
            steps.write(&[[0, -5, 0, 0], [0, 9, 0, 0]])?;
            let mut totals = Texture::<R32Sint, 3>::zeros(device, steps.shape())?;
            totals.fill(100)?;
            let mut picture = Texture::<Rgba8Unorm, 2>::zeros(device, [1, 2])?;
            kernel.run(device, steps.grid(), (&steps, &mut totals, &mut picture))?;
            assert_eq!(totals.to_vec()?, [95, 109]);
            assert_eq!(picture.to_vec()?, [[0, 0, 255, 102], [255, 0, 255, 102]]);
            Ok(())
        });
    }
}

#[test]
fn other_images_are_refused_by_name() {
    for (declaration, statement, text) in [
        (
            "layout(binding = 0) uniform sampler2DArray",
            "y = texture(m, vec3(0)).r",
            "layers",
        ),
        (
            "layout(binding = 0) uniform samplerCube",
            "y = texture(m, vec3(0)).r",
            "Cube",
        ),
        (
            "layout(binding = 0, rgba16) uniform image2D",
            "y = imageSize(m).x",
            "Rgba16",
        ),
        (
            "layout(binding = 0, r32f) coherent uniform image2D",
            "y = imageSize(m).x",
            "Coherent",
        ),
        (
            "layout(binding = 0, r32i) uniform iimage2D",
            "imageAtomicAdd(m, ivec2(0), 1)",
            "OpImageTexelPointer",
        ),
    ] {
        let glsl = format!(
            "{declaration} m; layout(binding = 1) buffer Y {{ float y; }};
             void main() {{ {statement}; }}"
        );
        for words in builds(&glsl) {
            assert_mentions(&load(&words).unwrap_err(), &[text]);
        }
    }
}
