//! Spheres of three materials under a sky. Apart from the attributes, nothing here knows about
//! devices.

use std::f32::consts::TAU;

use ambidex::bytemuck::{Pod, Zeroable};
use ambidex::glam::{Vec3, vec3};
use ambidex::prelude::*;

const BOUNCES: u32 = 8;
/// A ray ignores hits nearer than this, which are the surface that it left.
const NEAREST: f32 = 1e-3;

/// A 32-bit permuted congruential generator.
#[portable]
struct Random(u32);

#[portable]
impl Random {
    fn new(pixel: u32, pass: u32) -> Self {
        Self(Self(pixel).word() ^ pass.wrapping_mul(0x9e37_79b9))
    }

    fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        let word = (self.0 >> ((self.0 >> 28) + 4) ^ self.0).wrapping_mul(277_803_737);
        word >> 22 ^ word
    }

    fn fraction(&mut self) -> f32 {
        (self.word() >> 8) as f32 / (1 << 24) as f32
    }

    fn direction(&mut self) -> Vec3 {
        let z = 2.0 * self.fraction() - 1.0;
        let (sin, cos) = (TAU * self.fraction()).sin_cos();
        let radius = (1.0 - z * z).sqrt();
        vec3(radius * cos, radius * sin, z)
    }
}

#[portable]
#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    /// Of unit length.
    direction: Vec3,
}

#[portable]
trait Shape {
    /// How far along the ray the surface is.
    fn intersect(&self, ray: Ray) -> Option<f32>;
    /// The outward normal at a point of the surface.
    fn normal(&self, point: Vec3) -> Vec3;
}

#[portable]
#[derive(Clone, Copy)]
enum Material {
    Matte { albedo: Vec3 },
    Metal { albedo: Vec3, roughness: f32 },
    Glass { refractive_index: f32 },
}

#[portable]
impl Material {
    /// The light's next direction, and how much of it goes on. `None` if it is absorbed.
    fn scatter(self, incoming: Vec3, normal: Vec3, random: &mut Random) -> Option<(Vec3, Vec3)> {
        let jitter = random.direction();
        match self {
            Material::Matte { albedo } => Some(((normal + jitter).normalize_or(normal), albedo)),
            Material::Metal { albedo, roughness } => {
                let direction = incoming.reflect(normal) + roughness * jitter;
                (direction.dot(normal) > 0.0).then(|| (direction.normalize(), albedo))
            }
            Material::Glass { refractive_index } => {
                let entering = incoming.dot(normal) < 0.0;
                let (normal, ratio) = if entering {
                    (normal, 1.0 / refractive_index)
                } else {
                    (-normal, refractive_index)
                };
                // Schlick's approximation of how much is reflected.
                let head_on = ((1.0 - ratio) / (1.0 + ratio)).powi(2);
                let reflectance = head_on + (1.0 - head_on) * (1.0 + incoming.dot(normal)).powi(5);
                let refracted = incoming.refract(normal, ratio);
                let reflects = random.fraction() < reflectance || refracted == Vec3::ZERO;
                Some((
                    if reflects {
                        incoming.reflect(normal)
                    } else {
                        refracted
                    }
                    .normalize(),
                    Vec3::ONE,
                ))
            }
        }
    }
}

/// A buffer holds plain data, so the material is stored as a tag and its fields.
#[portable]
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "ambidex::bytemuck")]
pub struct Sphere {
    center: Vec3,
    radius: f32,
    albedo: Vec3,
    parameter: f32,
    tag: u32,
}

#[portable]
impl Sphere {
    fn new(center: Vec3, radius: f32, material: Material) -> Self {
        let (tag, albedo, parameter) = match material {
            Material::Matte { albedo } => (0, albedo, 0.0),
            Material::Metal { albedo, roughness } => (1, albedo, roughness),
            Material::Glass { refractive_index } => (2, Vec3::ONE, refractive_index),
        };
        Self {
            center,
            radius,
            albedo,
            parameter,
            tag,
        }
    }

    fn material(&self) -> Material {
        match self.tag {
            0 => Material::Matte {
                albedo: self.albedo,
            },
            1 => Material::Metal {
                albedo: self.albedo,
                roughness: self.parameter,
            },
            _ => Material::Glass {
                refractive_index: self.parameter,
            },
        }
    }
}

#[portable]
impl Shape for Sphere {
    fn intersect(&self, ray: Ray) -> Option<f32> {
        let offset = self.center - ray.origin;
        let along = offset.dot(ray.direction);
        let discriminant = along * along - offset.length_squared() + self.radius * self.radius;
        if discriminant < 0.0 {
            return None;
        }
        let half_chord = discriminant.sqrt();
        let distance = if along - half_chord > NEAREST {
            along - half_chord
        } else {
            along + half_chord
        };
        (distance > NEAREST).then_some(distance)
    }

    fn normal(&self, point: Vec3) -> Vec3 {
        (point - self.center) / self.radius
    }
}

/// The first shape that a ray meets, and how far away it is.
#[portable]
fn first_hit<S: Shape>(shapes: &[S], ray: Ray) -> Option<(&S, f32)> {
    let mut nearest = 0;
    let mut reach = f32::INFINITY;
    for (index, shape) in shapes.iter().enumerate() {
        if let Some(distance) = shape.intersect(ray)
            && distance < reach
        {
            nearest = index;
            reach = distance;
        }
    }
    (reach < f32::INFINITY).then(|| (&shapes[nearest], reach))
}

#[portable]
fn radiance(spheres: &[Sphere], mut ray: Ray, random: &mut Random) -> Option<Vec3> {
    let mut throughput = Vec3::ONE;
    for _ in 0..BOUNCES {
        let Some((sphere, distance)) = first_hit(spheres, ray) else {
            return Some(
                throughput * Vec3::ONE.lerp(vec3(0.5, 0.7, 1.0), 0.5 * (ray.direction.y + 1.0)),
            );
        };
        let origin = ray.origin + distance * ray.direction;
        let (direction, attenuation) =
            sphere
                .material()
                .scatter(ray.direction, sphere.normal(origin), random)?;
        throughput *= attenuation;
        ray = Ray { origin, direction };
    }
    None
}

/// A pinhole camera, whose picture is one unit high and lies at `forward` from the eye.
#[portable]
#[derive(Clone, Copy)]
pub struct Camera {
    pub eye: Vec3,
    pub forward: Vec3,
    pub right: Vec3,
    pub up: Vec3,
}

impl Default for Camera {
    fn default() -> Self {
        let eye = vec3(9.0, 2.0, 5.0);
        let forward = (vec3(0.0, 0.4, 0.0) - eye).normalize();
        let right = forward.cross(Vec3::Y).normalize();
        Self {
            eye,
            forward: 2.2 * forward,
            right,
            up: right.cross(forward),
        }
    }
}

/// Adds the light of `samples` paths to each pixel. Each `pass` takes different paths.
#[kernel]
pub fn trace(
    space: &Space,
    spheres: &[Sphere],
    pixel: &mut Vec3,
    camera: Camera,
    samples: u32,
    pass: u32,
) {
    let mut random = Random::new(space.index() as u32, pass);
    let width = space.size_x as f32;
    let height = space.size_y as f32;
    for _ in 0..samples {
        let across = (space.x as f32 + random.fraction() - 0.5 * width) / height;
        let down = (space.y as f32 + random.fraction()) / height - 0.5;
        let direction = (camera.forward + across * camera.right - down * camera.up).normalize();
        *pixel += radiance(
            spheres,
            Ray {
                origin: camera.eye,
                direction,
            },
            &mut random,
        )
        .unwrap_or(Vec3::ZERO);
    }
}

/// The ground, three large spheres and a ring of 28 small ones.
pub fn spheres() -> Vec<Sphere> {
    let mut spheres = vec![
        Sphere::new(
            vec3(0.0, -100.0, 0.0),
            100.0,
            Material::Matte {
                albedo: Vec3::splat(0.5),
            },
        ),
        Sphere::new(
            vec3(0.0, 1.0, 0.0),
            1.0,
            Material::Glass {
                refractive_index: 1.5,
            },
        ),
        Sphere::new(
            vec3(-1.0, 1.0, 2.0),
            1.0,
            Material::Matte {
                albedo: vec3(0.7, 0.2, 0.1),
            },
        ),
        Sphere::new(
            vec3(1.0, 1.0, -2.0),
            1.0,
            Material::Metal {
                albedo: vec3(0.8, 0.7, 0.6),
                roughness: 0.02,
            },
        ),
    ];
    let mut random = Random(1);
    for index in 0..28 {
        let albedo = vec3(random.fraction(), random.fraction(), random.fraction());
        let material = match index % 7 {
            0 => Material::Glass {
                refractive_index: 1.5,
            },
            2 | 5 => Material::Metal {
                albedo: 0.5 * (albedo + 1.0),
                roughness: 0.3 * random.fraction(),
            },
            _ => Material::Matte {
                albedo: albedo * albedo,
            },
        };
        let (sin, cos) = (TAU * index as f32 / 28.0).sin_cos();
        let distance = 3.6 + random.fraction();
        let up = vec3(distance * cos, 100.0, distance * sin).normalize();
        spheres.push(Sphere::new(spheres[0].center + 100.3 * up, 0.3, material));
    }
    spheres
}
