//! A kernel moves particles on an application's own wgpu device, and the application's render pass
//! draws them straight from Ambidex's buffer. It writes `particles.png`.

use ambidex::{bytemuck, glam::Vec2, prelude::*, wgpu};
use std::{borrow::Cow, error::Error, fs::File};

/// The width and height of the picture.
pub const SIDE: u32 = 512;

/// One particle, laid out alike for the kernel and for the vertex shader.
#[portable]
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[bytemuck(crate = "ambidex::bytemuck")]
pub struct Particle {
    /// In clip space.
    pub position: Vec2,
    velocity: Vec2,
}

/// Puts the particles on two arms, each in a circular orbit.
#[kernel]
fn seed(space: &Space, particle: &mut Particle) {
    let radius = 0.1 + 0.8 * space.uv().0;
    let angle =
        (space.x % 2) as f32 * std::f32::consts::PI + (space.x as f32 * 12.9898).sin() * 0.5;
    let outward = Vec2::new(angle.cos(), angle.sin());
    *particle = Particle {
        position: outward * radius,
        velocity: outward.perp() * 0.5,
    };
}

#[kernel]
fn orbit(_: &Space, particle: &mut Particle, seconds: f32) {
    particle.velocity -= particle.position * (0.25 * seconds / particle.position.length_squared());
    particle.position += particle.velocity * seconds;
}

const POINTS: &str = "
@vertex fn place(@location(0) position: vec2<f32>) -> @builtin(position) vec4<f32> { return \
                      vec4(position, 0, 1); }
@fragment fn shade() -> @location(0) vec4<f32> { return vec4(1, 0.8, 0.4, 1); }";

fn point_pipeline(gpu: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
    let source = wgpu::ShaderSource::Naga(Cow::Owned(
        wgpu::naga::front::wgsl::parse_str(POINTS).expect("it is valid"),
    ));
    let module = &gpu.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source,
    });
    let particles = wgpu::VertexBufferLayout {
        array_stride: size_of::<Particle>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x2],
    };
    let buffers = &[Some(particles)];
    let targets = &[Some(format.into())];
    gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers,
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets,
        }),
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::PointList,
            ..Default::default()
        },
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

/// Gives the pixels of the last frame, and the particles in it.
pub fn simulate(
    gpu: &wgpu::Device,
    queue: &wgpu::Queue,
    count: usize,
    frames: u32,
) -> ambidex::Result<(Vec<[u8; 4]>, Vec<Particle>)> {
    let texture = gpu.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: SIDE,
            height: SIDE,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let view = texture.create_view(&Default::default());
    let pipeline = point_pipeline(gpu, texture.format());

    let device = Device::from_wgpu(gpu, queue)?;
    let mut particles = device.zeros::<Particle>(count)?;
    seed::run(&device, count, &mut particles)?;
    let vertices = particles.lend()?;

    for _ in 0..frames {
        orbit::run(&device, count, &mut particles, 0.02)?;

        let mut encoder = gpu.create_command_encoder(&Default::default());
        let ops = wgpu::Operations {
            load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
            store: wgpu::StoreOp::Store,
        };
        let color_attachments = &[Some(wgpu::RenderPassColorAttachment {
            view: &view,
            depth_slice: None,
            resolve_target: None,
            ops,
        })];
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments,
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_vertex_buffer(0, vertices.slice(..));
        pass.draw(0..count as u32, 0..1);
        drop(pass);
        queue.submit([encoder.finish()]);
    }

    // The other way round: the application's buffer, read through Ambidex.
    let usage =
        wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    let size = u64::from(4 * SIDE * SIDE);
    let buffer = &gpu.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(4 * SIDE),
        ..Default::default()
    };
    let mut encoder = gpu.create_command_encoder(&Default::default());
    encoder.copy_texture_to_buffer(
        texture.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer, layout },
        texture.size(),
    );
    queue.submit([encoder.finish()]);
    let pixels = device.wrap::<[u8; 4]>(buffer)?.to_vec_async();
    let particles = particles.to_vec_async();
    pollster::block_on(async { Ok((pixels.await?, particles.await?)) })
}

fn main() -> Result<(), Box<dyn Error>> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (gpu, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let (pixels, _) = simulate(&gpu, &queue, 20_000, 100)?;

    let mut png = png::Encoder::new(File::create("particles.png")?, SIDE, SIDE);
    png.set_color(png::ColorType::Rgba);
    let mut writer = png.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    println!("wrote particles.png on {}", adapter.get_info().name);
    Ok(())
}
