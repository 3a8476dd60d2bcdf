//! Sums, scalars, fills and copies join their neighbours in a flow, and give what they give alone.

use crate::{common::*, random_floats};
use ambidex::{DeviceKind, FlowReport, Result, Total, ops, prelude::*};

/// The kernels of each pass, as `a+b`.
fn passes(report: &FlowReport) -> Vec<String> {
    report
        .passes
        .iter()
        .map(|it| it.kernels.join("+"))
        .collect()
}

/// Checks that `program` gives the same bits in a flow as outside one, and tells what the flow did.
fn alike_in_a_flow(
    device: &Device,
    program: impl Fn(&Device) -> Result<Buffer<f32>>,
) -> Result<Vec<String>> {
    let expected = program(device)?.to_vec()?;
    let (result, report) = device.explain(|flow| program(flow))?;
    assert_same(&result.to_vec()?, &expected);
    Ok(passes(&report))
}

#[kernel]
fn distance(_: &Space, a: &f32, b: &f32, out: &mut f32) {
    *out = (*a - *b).abs();
}

#[kernel]
fn slope(space: &Space, a: &[f32], out: &mut f32) {
    let left = a[space.y * space.size_x + space.x.saturating_sub(1)];
    *out = (a[space.index()] - left).abs();
}

#[kernel]
fn add_up(_: &Space, x: &f32, total: &[Total<f32>]) {
    total[0].add(*x);
}

#[test]
fn a_total_rounds_alike_whatever_it_is_fused_with() {
    each_alone(|device| {
        // Rows that are shorter than a vector, that end within one, and that fill several.
        for size @ [width, height] in [[5, 301], [77, 130], [640, 64]] {
            let len = width * height;
            let a = device.upload(&random_floats(len, 1))?;
            let passes = alike_in_a_flow(device, |device| {
                let mut slopes = device.zeros(len)?;
                let mut total = device.zeros(1)?;
                slope::run(device, size, &a, &mut slopes)?;
                add_up::run(device, len, &slopes, &mut total)?;
                Ok(total)
            })?;
            if device.kind() != DeviceKind::Check {
                assert_eq!(passes, ["slope+add_up"]);
            }
        }
        Ok(())
    });
}

#[kernel]
fn divide(_: &Space, a: &f32, b: &[f32], quotient: &mut f32) {
    *quotient = *a / b[0];
}

#[kernel]
fn lessen(_: &Space, by: &[f32], x: &mut f32) {
    *x -= by[0];
}

#[test]
fn sums_and_scalars_join_their_neighbours() {
    const LEN: usize = 20_001;
    each_alone(|device| {
        let a = device.upload(&random_floats(LEN, 2))?;
        let b = device.upload(&random_floats(LEN, 3))?;
        let count = device.upload(&[LEN as f32])?;
        let passes = alike_in_a_flow(device, |device| {
            let mut gaps = device.zeros(LEN)?;
            let [mut sum, mut mean, mut squares] = [(); 3].map(|()| device.zeros(1).unwrap());
            distance::run(device, LEN, &a, &b, &mut gaps)?;
            ops::sum_into(device, &gaps, &mut sum)?;
            divide::run(device, 1, &sum, &count, &mut mean)?;
            lessen::run(device, LEN, &mean, &mut gaps)?;
            ops::dot_into(device, &gaps, &gaps, &mut squares)?;
            Ok(squares)
        })?;
        let expected = match device.kind() {
            DeviceKind::Check => return Ok(()),
            DeviceKind::Cpu => [
                "distance+sum_points",
                "convert_total+divide",
                "lessen+dot_points",
                "convert_total",
            ],
            _ => [
                "distance+fold_tiles",
                "fold_blocks+divide",
                "lessen+dot_tiles",
                "fold_blocks",
            ],
        };
        assert_eq!(passes, expected);
        Ok(())
    });
}

#[test]
fn a_fill_or_a_copy_does_not_end_a_pass() {
    const LEN: usize = 300;
    each_alone(|device| {
        let a = device.upload(&random_floats(LEN, 4))?;
        let passes = alike_in_a_flow(device, |device| {
            let mut b = device.upload(&random_floats(LEN, 5))?;
            let [mut c, mut d] = [(); 2].map(|()| device.zeros(LEN).unwrap());
            distance::run(device, LEN, &a, &b, &mut c)?;
            b.fill(0.25)?;
            d.copy_from(&c)?;
            distance::run(device, LEN, &d, &b, &mut c)?;
            Ok(c)
        })?;
        if device.kind() != DeviceKind::Check {
            assert_eq!(passes, ["distance+fill+copy_from+distance"]);
        }
        Ok(())
    });
}

#[kernel]
fn refuse_negatives(_: &Space, x: &f32, y: &mut f32) {
    assert!(*x >= 0.0, "the planned fault");
    *y = *x;
}

#[test]
fn a_queued_fill_heals_and_a_queued_copy_carries_poison() {
    each_alone(|device| {
        let x = device.upload(&[1.0, -1.0])?;
        let [mut healed, mut copy, mut out] = [(); 3].map(|()| device.zeros(2).unwrap());
        let ended = device.flow(|flow| {
            refuse_negatives::run(flow, 2, &x, &mut healed)?;
            copy.copy_from(&healed)?;
            healed.fill(3.0)?;
            distance::run(flow, 2, &healed, &x, &mut out)
        });
        assert_mentions(&fault(device, ended), &["the planned fault"]);
        assert_eq!(healed.to_vec()?, [3.0; 2]);
        assert_eq!(out.to_vec()?, [2.0, 4.0]);
        assert_mentions(&copy.to_vec().unwrap_err(), &["the planned fault"]);
        Ok(())
    });
}
