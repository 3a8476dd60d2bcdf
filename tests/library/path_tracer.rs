#[path = "../../examples/path_tracer/scene.rs"]
mod scene;

use ambidex::{Space, glam::Vec3};

#[test]
fn the_picture_is_that_of_the_plain_function() {
    let [width, height] = [32, 18];
    let spheres = scene::spheres();
    let camera = scene::Camera::default();
    let mut wanted = vec![Vec3::ZERO; width * height];
    for (index, pixel) in wanted.iter_mut().enumerate() {
        scene::trace(
            &Space::cpu_xy(index % width, index / width, width, height),
            &spheres,
            pixel,
            camera,
            2,
            0,
        );
    }
    crate::common::each(|device| {
        let mut got = vec![Vec3::ZERO; wanted.len()];
        scene::trace::run(device, [width, height], &spheres, &mut got, camera, 2, 0)?;
        // The last bit of a sine now and then sends a path past a sphere.
        let different = got
            .iter()
            .zip(&wanted)
            .filter(|(got, wanted)| !got.abs_diff_eq(**wanted, 1e-2))
            .count();
        assert!(different <= wanted.len() / 100, "{different} pixels differ");
        Ok(())
    });
}
