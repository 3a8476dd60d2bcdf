//! Packed structs, whose fields may lie at any address.

use crate::common;
use ambidex::{Element, bytemuck, prelude::*};
use bytemuck::{Pod, Zeroable};

/// More than any vector has lanes, and not a multiple of that.
const POINTS: usize = 203;

#[portable]
trait Fields: Copy {
    /// A value that depends on every field of both.
    fn blend(self, other: Self) -> Self;
}

macro_rules! records {
    ($(#[repr($($repr:tt)*)] $name:ident { $($field:ident: $ty:ty),* })*) => {$(
        #[portable]
        #[repr($($repr)*)]
        #[derive(Clone, Copy, Pod, Zeroable)]
        struct $name {
            $($field: $ty),*
        }

        #[portable]
        impl Fields for $name {
            fn blend(self, other: Self) -> Self {
                Self { $($field: Fields::blend(self.$field, other.$field)),* }
            }
        }
    )*};
}

records! {
    #[repr(C, packed)] Level { level: u16 }
    #[repr(C, packed)] Words { a: u32, b: f32 }
    #[repr(C, packed)] Ragged { tag: u8, count: u32, weight: f32, offset: i16, total: u64 }
    #[repr(C, packed(2))] Halves { a: i16, b: u32, c: [u64; 2] }
    #[repr(C, packed(4))] Long { a: u32, b: u64 }
    #[repr(C)] Nested { tag: u8, levels: [Level; 3], last: u8, after: u32 }
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        #[portable]
        impl Fields for $ty {
            fn blend(self, other: Self) -> Self {
                (self / 3).wrapping_add(other)
            }
        }
    )*};
}
integers!(u8 u16 i16 u32 u64);

#[portable]
impl Fields for f32 {
    fn blend(self, other: Self) -> Self {
        if self < other { -self } else { other }
    }
}

#[portable]
impl<T: Fields, const N: usize> Fields for [T; N] {
    fn blend(self, other: Self) -> Self {
        std::array::from_fn(|index| self[index].blend(other[N - 1 - index]))
    }
}

#[kernel]
fn shuffle<T: Element + Fields>(
    space: &Space,
    at: &u32,
    table: &[T],
    own: &mut T,
    scattered: &mut [T],
    value: T,
) {
    *own = own.blend(table[*at as usize]);
    scattered[*at as usize] = table[space.x].blend(value);
}

/// Bytes that are no NaN, subnormal or zero in any float.
fn bytes(seed: u64, len: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len.div_ceil(4))
        .map(|_| rng.u32(..) & 0xbfbf_bfbf | 0x0202_0202)
        .collect()
}

/// The elements start as far from a word's start as they may.
fn elements<T: Element>(words: &mut [u32], lead: usize) -> &mut [T] {
    let start = lead * align_of::<T>();
    bytemuck::cast_slice_mut(
        &mut bytemuck::cast_slice_mut::<u32, u8>(words)[start..][..POINTS * size_of::<T>()],
    )
}

fn agrees<T: Element + Fields>() {
    let at: Vec<u32> = (0..POINTS as u32)
        .map(|point| point * 17 % POINTS as u32)
        .collect();
    let as_bytes = |elements: &[T]| bytemuck::cast_slice::<T, u8>(elements).to_vec();
    common::each(|device| {
        for lead in [1, 3] {
            let mut memory = [1, 2, 3].map(|seed| bytes(seed, POINTS * size_of::<T>() + 12));
            let [table, own, scattered] = memory.each_mut().map(|words| elements::<T>(words, lead));
            let mut own_wanted = own.to_vec();
            let mut scattered_wanted = scattered.to_vec();
            for point in 0..POINTS {
                let space = Space::cpu_x(point, POINTS);
                shuffle(
                    &space,
                    &at[point],
                    table,
                    &mut own_wanted[point],
                    &mut scattered_wanted,
                    table[5],
                );
            }

            let padded = |elements: &[T]| device.upload(&[&elements[..lead], elements].concat());
            let table_buffer = padded(table)?;
            let mut own_buffer = padded(own)?;
            let mut scattered_buffer = padded(scattered)?;
            let views = (
                table_buffer.slice(lead..),
                own_buffer.slice_mut(lead..),
                scattered_buffer.slice_mut(lead..),
            );
            let (table_view, mut own_view, mut scattered_view) = views;
            shuffle::run(
                device,
                POINTS,
                &at,
                &table_view,
                &mut own_view,
                &mut scattered_view,
                table[5],
            )?;
            common::assert_same(&as_bytes(&own_view.to_vec()?), &as_bytes(&own_wanted));
            common::assert_same(
                &as_bytes(&scattered_view.to_vec()?),
                &as_bytes(&scattered_wanted),
            );

            shuffle::run(
                device,
                POINTS,
                &at,
                &*table,
                &mut *own,
                &mut *scattered,
                table[5],
            )?;
            common::assert_same(&as_bytes(own), &as_bytes(&own_wanted));
            common::assert_same(&as_bytes(scattered), &as_bytes(&scattered_wanted));
        }
        Ok(())
    });
}

#[test]
fn elements_without_gaps() {
    agrees::<Level>();
    agrees::<Words>();
    agrees::<[Level; 2]>();
}

#[test]
fn elements_with_misplaced_fields() {
    agrees::<Ragged>();
    agrees::<Halves>();
    agrees::<Long>();
    agrees::<Nested>();
}

#[test]
fn a_gathered_field_that_straddles_two_words() {
    // The arithmetic makes the kernel worth vectorising.
    #[kernel]
    fn look_up(_: &Space, at: &u32, table: &[Level], out: &mut f32) {
        let level = table[*at as usize].level;
        *out = (level as f32).sqrt() / 3.0 + 1.0;
    }
    let mut words = bytes(0, 2 * POINTS + 4);
    let table = &*elements::<Level>(&mut words, 1);
    let at: Vec<u32> = (0..POINTS as u32)
        .map(|point| point * 17 % POINTS as u32)
        .collect();
    let wanted: Vec<f32> = at
        .iter()
        .map(|&at| f32::from(table[at as usize].level).sqrt() / 3.0 + 1.0)
        .collect();
    common::each(|device| {
        let mut got = vec![0.0; POINTS];
        look_up::run(device, POINTS, &at, table, &mut got)?;
        common::assert_close(&got, &wanted, 1e-6);
        Ok(())
    });
}

const RAGGED: [Ragged; 2] = [
    Ragged {
        tag: 1,
        count: 0x0203_0405,
        weight: 0.5,
        offset: -6,
        total: 7 << 40,
    },
    Ragged {
        tag: 8,
        count: 9,
        weight: -2.0,
        offset: 1000,
        total: 11,
    },
];

same!(a_const(n) -> [i64; 3] {
    let Ragged { tag, count, weight, offset, total } = RAGGED[n as usize % 2];
    [i64::from(tag) + i64::from(count), (weight * f32::from(offset)) as i64, total as i64]
});
