use crate::{
    application::Application,
    common::{assert_same, each_gpu},
};
use ambidex::{Device, Result};

/// Applies random writes, fills and copies to a buffer and to a `Vec`, and reads random parts back.
fn agrees_with_a_vec(device: &Device, len: usize, steps: usize) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    let mut model = vec![[0u8; 3]; len];
    let mut buffer = device.zeros::<[u8; 3]>(len)?;
    for _ in 0..steps {
        let longest = if rng.bool() { 9 } else { len };
        let count = rng.usize(..longest);
        let start = rng.usize(..=len - count);
        let range = start..start + count;
        match rng.u8(..5) {
            0 => {
                rng.fill(model[range.clone()].as_flattened_mut());
                buffer.slice_mut(range.clone()).write(&model[range])?;
            }
            1 => {
                let value = if rng.bool() {
                    [0; 3]
                } else {
                    [rng.u8(..), rng.u8(..), rng.u8(..)]
                };
                model[range.clone()].fill(value);
                buffer.slice_mut(range).fill(value)?;
            }
            2 => {
                let count = count.min(start);
                let from = rng.usize(..=start - count);
                model.copy_within(from..from + count, start);
                let (low, mut high) = buffer.split_at_mut(start);
                high.slice_mut(..count)
                    .copy_from(&low.slice(from..from + count))?;
            }
            3 => {
                let other = device.upload_from(&buffer.slice(range.clone()))?;
                model.copy_within(range, 0);
                buffer.slice_mut(..count).copy_from(&other)?;
            }
            _ => assert_same(&buffer.slice(range.clone()).to_vec()?, &model[range]),
        }
    }
    assert_same(&buffer.to_vec()?, &model);
    Ok(())
}

#[test]
fn transfers_work_at_any_byte() {
    each_gpu(|device| {
        agrees_with_a_vec(device, 101, 600).and_then(|()| agrees_with_a_vec(device, 40_003, 100))
    });
}

#[test]
fn transfers_work_in_several_chunks() {
    each_gpu(|device| {
        let words: Vec<u32> = (0..5_000_001).collect();
        let bytes = ambidex::bytemuck::cast_slice::<_, u8>(&words);
        let mut buffer = device.zeros::<u8>(bytes.len() + 3)?;
        buffer.slice_mut(1..=bytes.len()).write(bytes)?;
        assert_same(&buffer.slice(2..=bytes.len()).to_vec()?, &bytes[1..]);
        Ok(())
    });
}

#[test]
fn transfers_work_past_the_limits_of_a_dispatch() -> Result<()> {
    for (application, len) in [
        (Application::small_bindings(), 500_001),
        (Application::few_workgroups(), 3001),
    ] {
        application.map_or(Ok(()), |application| {
            agrees_with_a_vec(&application.ambidex()?, len, 60)
        })?;
    }
    Ok(())
}

#[test]
fn a_reused_allocation_is_zeroed() {
    each_gpu(|device| {
        for _ in 0..3 {
            let mut buffer = device.zeros::<u32>(777)?;
            assert_same(&buffer.to_vec()?, &[0; 777]);
            buffer.fill(9)?;
        }
        Ok(())
    });
}

#[test]
fn an_async_read_sees_the_buffer_as_it_was() {
    each_gpu(|device| {
        let mut buffer = device.upload(&[1u8, 2, 3, 4, 5])?;
        let before = buffer.slice(1..4).to_vec_async();
        buffer.fill(7)?;
        let after = buffer.to_vec_async();
        drop(buffer);
        assert_eq!(
            (pollster::block_on(after)?, pollster::block_on(before)?),
            (vec![7; 5], vec![2, 3, 4])
        );
        Ok(())
    });
}
