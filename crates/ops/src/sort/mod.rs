//! Stable sorts. Every device has a radix sort. The CPU, where a result costs nothing to wait for,
//! first surveys the keys, and does less if they are nearly in order or share their high bytes.

mod radix;
mod serial;
mod strays;
mod survey;
mod tiles;

use super::scalar::Scalar;
use super::{expect_countable, expect_shape, is_cpu};
use ambidex::{Device, Element, Output, Result, ViewMut, portable};
use strays::Strays;
use survey::Survey;

/// Sorts the keys. Floats are in the order of `total_cmp`.
pub fn sort<K: Scalar>(device: &Device, keys: &mut (impl Output<K> + ?Sized)) -> Result<()> {
    expect_countable("sort", keys.element_count())?;
    device.with_view_mut(keys, |keys| sort_views::<K, u32>(keys, None))
}

/// Sorts the keys, and moves each value with its key. Equal keys keep their order.
pub fn sort_pairs<K: Scalar, V: Element>(
    device: &Device,
    keys: &mut (impl Output<K> + ?Sized),
    values: &mut (impl Output<V> + ?Sized),
) -> Result<()> {
    expect_shape(
        "sort_pairs",
        "values",
        values.element_count(),
        &[keys.element_count()],
    )?;
    expect_countable("sort_pairs", keys.element_count())?;
    device.with_view_mut(keys, |keys| {
        device.with_view_mut(values, |values| sort_views(keys, Some(values)))
    })
}

fn sort_views<K: Scalar, V: Element>(keys: ViewMut<K>, values: Option<ViewMut<V>>) -> Result<()> {
    if !is_cpu(keys.device()) || keys.len() < 2 {
        return radix::sort(keys, values, K::BYTE_COUNT);
    }
    let survey = Survey::of(keys.slice(..))?;
    if survey.descents == 0 {
        // Nothing moves, but poisoned values are still an error.
        return values.map_or(Ok(()), |values| values.slice(..1).to_vec().map(drop));
    }
    match Strays::find(keys.slice(..), &survey)? {
        Some(strays) => strays.put_back(keys, values),
        None => radix::sort(keys, values, survey.bytes),
    }
}

/// The high and the low word of a key, whose order is that of the sort.
#[portable]
fn words<K: Scalar>(key: K) -> [u32; 2] {
    let high = if K::BYTE_COUNT > 4 {
        key.sort_word(4)
    } else {
        0
    };
    [high, key.sort_word(0)]
}

#[portable]
fn precedes<K: Scalar>(a: K, b: K) -> bool {
    let ([a_high, a_low], [b_high, b_low]) = (words(a), words(b));
    (a_high < b_high) | ((a_high == b_high) & (a_low < b_low))
}
