//! A kernel ripples a chequerboard into a texture, on an application's own wgpu device, and the
//! application's render pass draws that texture. It writes `ripples.png`.

use ambidex::{
    Border, Sampler, Texture, TextureMut, TextureRef,
    format::{Rgba8UnormSrgb, Rgba16Float},
    glam::{Vec2, vec2},
    prelude::*,
    wgpu,
};
use std::{error::Error, fs::File};

/// The width and height of the picture.
pub const SIDE: u32 = 400;

/// Shows `floor` as through rippled water.
#[kernel(fast_math)]
pub fn ripple(
    space: &Space,
    floor: TextureRef<Rgba8UnormSrgb, 2>,
    mut frame: TextureMut<Rgba16Float, 2>,
    seconds: f32,
) {
    let [height, width] = frame.shape();
    let centre = vec2(space.x as f32, space.y as f32) + 0.5;
    let outward = centre / vec2(width as f32, height as f32) - Vec2::splat(0.5);
    let wave = (40.0 * outward.length() - 6.0 * seconds).sin();
    let position = outward * (4.0 + 0.2 * wave);
    let colour = floor.sample(position, Sampler::Linear(Border::Wrap));
    frame.store([space.y, space.x], colour);
}

/// Two tiles by two, of eight texels each way.
pub fn chequerboard() -> Vec<[u8; 4]> {
    let tile = |at: usize| [[20, 90, 160, 255], [230, 240, 250, 255]][(at / 8 + at / 128) % 2];
    (0..256).map(tile).collect()
}

/// Gives the pixels of the last frame.
pub fn animate(
    gpu: &wgpu::Device,
    queue: &wgpu::Queue,
    frames: u32,
) -> ambidex::Result<Vec<[u8; 4]>> {
    // This stands for the application's window.
    let screen = gpu.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: SIDE,
            height: SIDE,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8UnormSrgb,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let screen_view = screen.create_view(&Default::default());
    let pipeline = drawing_pipeline(gpu, screen.format());

    let device = Device::from_wgpu(gpu, queue)?;
    let mut floor = Texture::zeros(&device, [16, 16])?;
    floor.write(&chequerboard())?;
    let mut frame = Texture::zeros(&device, [SIDE as usize; 2])?;
    let frame_view = frame.lend()?.create_view(&Default::default());
    let bindings = gpu.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry {
            binding: 0,
            resource: wgpu::BindingResource::TextureView(&frame_view),
        }],
    });

    for number in 0..frames {
        let seconds = number as f32 / 60.0;
        ripple::run(&device, frame.grid(), &floor, &mut frame, seconds)?;

        let mut encoder = gpu.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &screen_view,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        queue.submit([encoder.finish()]);
    }

    // The other way round: the application's texture, read through Ambidex.
    device.wrap_texture::<Rgba8UnormSrgb, 2>(&screen)?.to_vec()
}

/// One triangle that covers the screen, and shows the frame.
const DRAWING: &str = "
@group(0) @binding(0) var frame: texture_2d<f32>;

@vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4(vec2<f32>(vec2(index & 1, index >> 1)) * 4 - 1, 0, 1);
}

@fragment fn shade(@builtin(position) pixel: vec4<f32>) -> @location(0) vec4<f32> {
    return textureLoad(frame, vec2<u32>(pixel.xy), 0);
}";

fn drawing_pipeline(gpu: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
    let parsed = wgpu::naga::front::wgsl::parse_str(DRAWING).expect("it is valid");
    let module = &gpu.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(parsed)),
    });
    gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (gpu, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let pixels = animate(&gpu, &queue, 30)?;

    let mut png = png::Encoder::new(File::create("ripples.png")?, SIDE, SIDE);
    png.set_color(png::ColorType::Rgba);
    let mut writer = png.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    println!("wrote ripples.png on {}", adapter.get_info().name);
    Ok(())
}
