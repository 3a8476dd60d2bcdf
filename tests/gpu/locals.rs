//! Local arrays that are too large for private memory.

use crate::{
    application::Application,
    common::{assert_mentions, assert_same, each_gpu, each_where},
};
use ambidex::{DeviceKind, Result, Shader, prelude::*, wgpu::Features};

/// Has 20 KB in two arrays of different widths, and touches both ends of each.
#[portable]
fn shuffle(seed: u32) -> u32 {
    let mut narrow = [seed; 3000];
    let mut wide = [u64::from(seed) << 20; 1000];
    let mut state = seed;
    for at in [0, 2999, seed as usize, 7 * seed as usize, 999, 2999, 0] {
        state = state.wrapping_mul(31) ^ narrow[at % 3000] ^ (wide[at % 1000] >> 17) as u32;
        narrow[at % 3000] = state;
        wide[at % 1000] += u64::from(state) << 9;
    }
    state
}

#[kernel]
fn shuffle_points(space: &Space, out: &mut u32) {
    *out = shuffle((space.x + 100 * space.y + 10_000 * space.z) as u32);
}

fn shuffles(
    device: &Device,
    [width, height, depth]: [usize; 3],
    grid: impl Into<Grid>,
) -> Result<()> {
    let seed = |at| at % width + 100 * (at / width % height) + 10_000 * (at / width / height);
    let want: Vec<_> = (0..width * height * depth)
        .map(|at| shuffle(seed(at) as u32))
        .collect();
    let mut got = vec![0; want.len()];
    shuffle_points::run(device, grid, &mut got)?;
    assert_same(&got, &want);
    Ok(())
}

#[test]
fn each_point_has_its_own_large_arrays() {
    each_gpu(|device| {
        shuffles(device, [2000, 1, 1], 2000)?;
        shuffles(device, [40, 9, 5], [40, 9, 5])
    });
}

#[test]
fn a_launch_is_cut_until_its_arrays_fit_in_a_binding() -> Result<()> {
    let Some(application) = Application::small_bindings() else {
        return Ok(());
    };
    shuffles(&application.ambidex()?, [37, 5, 1], [37, 5])
}

#[test]
fn each_cell_keeps_its_large_arrays_across_a_barrier() {
    #[kernel]
    fn remember(space: &Space, out: &mut u32) {
        let mut table = [0; 4000];
        table[space.x * 13 % 4000] = space.x as u32;
        let total = space.tile_sum(1u32);
        *out = table[space.x * 13 % 4000] + table[(space.x * 13 + 13) % 4000] + total;
    }
    each_gpu(|device| {
        let mut got = [0; 300];
        remember::run(device, Grid::new(300).tile(20), &mut got)?;
        assert_same(&got, &std::array::from_fn::<_, 300, _>(|x| x as u32 + 20));
        Ok(())
    });
}

#[test]
fn arrays_work_up_to_the_limit_and_are_refused_past_it() {
    #[kernel]
    fn mark<const N: usize>(space: &Space, out: &mut u64) {
        let mut table = [5u64; N];
        table[N - 1 - space.x] = 1 << 40;
        *out = table[*out as usize] + table[N - 1];
    }
    each_gpu(|device| {
        let mut got = [0, 32_766, 32_766];
        mark::run::<32_768>(device, 3, &mut got)?;
        assert_eq!(got, [(1 << 40) + 5, (1 << 40) + 5, 10]);
        let error = mark::run::<32_769>(device, 3, &mut [0; 3]).unwrap_err();
        assert_mentions(&error, &["262152 bytes of local arrays", "262144"]);
        Ok(())
    });
}

#[test]
fn an_export_keeps_to_the_private_memory_that_wgsl_promises() {
    #[kernel]
    fn mark<const N: usize>(space: &Space, out: &mut u32) {
        let mut table = [5; N];
        table[space.x] = 1;
        *out = table[*out as usize];
    }
    assert!(mark::kernel::<2048>().export(3, Features::empty()).is_ok());
    let error = mark::kernel::<2049>().export(3, Features::empty());
    assert_mentions(&error.unwrap_err(), &["8196 bytes of local arrays", "8192"]);
}

#[test]
fn a_loaded_shader_with_large_arrays_is_refused_by_hardware() {
    let with_words = |words: u32| {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
            var<private> row: array<u32, {words}>;
            @compute @workgroup_size(1) fn main() {{
                var more: array<u32, 48>;
                var at = y[0];
                more[at] = 3;
                row[at] = 4;
                y[0] = more[y[1]] + row[y[1]];
            }}"
        );
        Shader::from_wgsl(&text)?.kernel("main")
    };
    each_where(
        |device| device.kind() == DeviceKind::Gpu,
        |device| {
            let mut y = [2u32; 2];
            with_words(2000)?.run(device, 1, (&mut y,))?;
            assert_eq!(y, [7, 2]);
            let larger = with_words(2001)?.run(device, 1, (&mut y,));
            assert_mentions(&larger.unwrap_err(), &["8196 bytes", "8192"]);
            Ok(())
        },
    );
}
