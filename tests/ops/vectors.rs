//! Operations on glam's vectors and on arrays, which take each component by itself.

use crate::common;
use crate::{arbitrary, each_kind_of_device, lengths, whole_numbers};
use ambidex::glam::{IVec2, Vec3, Vec3A};
use ambidex::{
    half::bf16,
    ops::{self, Random},
};

fn positions(len: usize) -> Vec<Vec3> {
    whole_numbers(3 * len, 1)
        .chunks(3)
        .map(Vec3::from_slice)
        .collect()
}

#[test]
fn sums_bounds_and_running_sums_of_every_length() {
    common::each(|device| {
        for len in lengths(device, 32_769) {
            let x = positions(len);
            assert_eq!(ops::sum(device, &x)?, x.iter().sum::<Vec3>(), "{len}");
            assert_eq!(ops::min(device, &x)?, x.iter().copied().reduce(Vec3::min));
            assert_eq!(ops::max(device, &x)?, x.iter().copied().reduce(Vec3::max));

            let mut running = vec![Vec3::ZERO];
            x.iter()
                .for_each(|x| running.push(running[running.len() - 1] + *x));
            let mut y = vec![Vec3::NAN; len];
            ops::inclusive_sum(device, &x, &mut y)?;
            assert!(y == running[1..], "{len}");
            ops::exclusive_sum(device, &x, &mut y)?;
            assert!(y == running[..len], "{len}");
        }
        Ok(())
    });
}

#[test]
fn narrow_nested_and_padded_elements() {
    each_kind_of_device(|device| {
        let pixels = arbitrary::<[u8; 3]>(5000, 2);
        let channel = |c: usize| pixels.iter().map(move |pixel| pixel[c]);
        let sums = [0, 1, 2].map(|c| channel(c).fold(0, u8::wrapping_add));
        assert_eq!(ops::sum(device, &pixels)?, sums);
        let mut running = vec![[0; 3]; pixels.len()];
        ops::inclusive_sum(device, &pixels, &mut running)?;
        assert_eq!([running[0], running[4999]], [pixels[0], sums]);

        let pairs = [
            [IVec2::new(1, -5), IVec2::MAX],
            [IVec2::new(0, 9), IVec2::X],
        ];
        assert_eq!(
            ops::min(device, &pairs)?,
            Some([IVec2::new(0, -5), IVec2::X])
        );

        let padded = [Vec3A::new(1.0, f32::NAN, 3.0), Vec3A::new(2.0, -1.0, 0.0)];
        assert_eq!(ops::max(device, &padded)?, Some(Vec3A::new(2.0, -1.0, 3.0)));

        let long: [f32; 40] = std::array::from_fn(|i| i as f32);
        assert_eq!(ops::sum(device, &vec![long; 100])?, long.map(|x| 100.0 * x));
        assert_eq!(
            ops::sum(device, &[[bf16::ONE; 2]; 512])?,
            [bf16::from_f32(512.0); 2]
        );
        Ok(())
    });
}

#[test]
fn along_an_axis() {
    each_kind_of_device(|device| {
        let x = positions(2 * 64);
        let mut rows = [Vec3::NAN; 2];
        ops::mean_axis(device, &x, &mut rows, &[2, 64], 1)?;
        assert_eq!(
            rows,
            [&x[..64], &x[64..]].map(|row| row.iter().sum::<Vec3>() / 64.0)
        );

        let mut columns = [Vec3::NAN; 64];
        ops::sum_axis(device, &x, &mut columns, &[2, 64], 0)?;
        assert_eq!(columns, std::array::from_fn(|i| x[i] + x[64 + i]));
        ops::max_axis(device, &x, &mut columns, &[2, 64], 0)?;
        assert_eq!(columns, std::array::from_fn(|i| x[i].max(x[64 + i])));
        Ok(())
    });
}

#[test]
fn random_vectors_are_the_numbers_of_one_stream() {
    common::each(|device| {
        let mut numbers = [0.0f32; 3 * 11];
        let mut vectors = [Vec3::NAN; 11];
        ops::random(device, &mut numbers, 5)?;
        ops::random(device, &mut vectors, 5)?;
        assert_eq!(vectors.map(<[f32; 3]>::from).as_flattened(), numbers);

        let mut words = [[0u64; 3]; 5];
        ops::random(device, &mut words, 6)?;
        let mut random = Random::new(6, 0);
        assert_eq!(words, [(); 5].map(|()| random.uniform::<[u64; 3]>()));
        Ok(())
    });
}
