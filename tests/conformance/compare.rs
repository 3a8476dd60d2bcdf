//! `Compare` and its reports.

use crate::common::*;
use ambidex::{
    Compare, ErrorKind, Result,
    compare::{Crossover, Report},
    prelude::*,
};
use std::time::Duration;

#[kernel]
fn add(space: &Space, x: &f32, count: &mut u32, y: &mut [f32; 2]) {
    *count += 1;
    y[1] += *x + space.x as f32;
}

type Outputs = (Vec<u32>, Vec<[f32; 2]>);

fn comparison<'a>(name: &str, devices: &[&Device]) -> Compare<'a, Vec<f32>, Outputs> {
    Compare::new(
        name,
        |n| (vec![0.5f32; n], (vec![0u32; n], vec![[1.0f32; 2]; n])),
        |device, n, x, (count, y)| add::run(device, n, x, count, y),
    )
    .devices(devices.iter().copied().cloned())
    .sizes([40, 10])
    .time_per_row(Duration::ZERO)
}

/// The same work as the launch, followed by `tamper`.
fn baseline(tamper: impl Fn(&mut Outputs)) -> impl FnMut(usize, &Vec<f32>, &mut Outputs) {
    move |n, x, outputs| {
        (0..n).for_each(|i| {
            add(
                &Space::cpu_x(i, n),
                &x[i],
                &mut outputs.0[i],
                &mut outputs.1[i],
            )
        });
        tamper(outputs);
    }
}

#[test]
fn each_time_is_measured_apart_and_each_run_starts_afresh() {
    each(|device| {
        let report = comparison("add", &[device])
            .baseline("plain", baseline(|_| {}))
            .run()?;
        assert!(report.agrees(), "{report}");
        let rows: Vec<_> = report
            .rows
            .iter()
            .map(|row| (row.size, row.device.as_ref()))
            .collect();
        assert_eq!(
            rows,
            [
                (10, None),
                (10, Some(device)),
                (40, None),
                (40, Some(device))
            ]
        );
        let measured = report.rows[3].outcome.clone()?;
        assert_eq!(
            (measured.agreement.compared, &measured.agreement.worst),
            (120, &None)
        );
        assert!(measured.compile.is_some() && measured.upload.is_some() && measured.read.is_some());
        assert!(measured.run.samples >= 3 && measured.run.min <= measured.run.median);
        assert!(is_gpu(device) || measured.gpu.is_none());
        assert_eq!(report.speed_up(&report.rows[2]), Some(1.0));
        assert_eq!(report.crossovers().len(), usize::from(is_gpu(device)));
        Ok(())
    });
}

#[test]
fn the_worst_difference_is_judged_against_the_tolerance() -> Result<()> {
    let check = Device::check();
    let _shared = share_devices();
    let nudge = |(_, y): &mut Outputs| {
        y[3][1] = f32::from_bits(y[3][1].to_bits() - 2);
        y[7][1] = f32::from_bits(y[7][1].to_bits() + 9);
    };
    let nudged = || comparison("add", &[&check]).baseline("plain", baseline(nudge));
    let report = nudged().run()?;
    let agreement = report.rows[1].outcome.clone()?.agreement;
    let worst = agreement.worst.unwrap();
    assert_eq!((report.agrees(), agreement.outliers), (false, 1));
    assert_eq!(
        (
            worst.ulps,
            worst.output,
            worst.element,
            worst.component,
            &*worst.got
        ),
        (9, 1, 7, 1, "8.5")
    );
    assert!(
        report
            .to_string()
            .contains("DIFFER in 1 of 30, worst 9 ULP at element 7 of output 1"),
        "{report}"
    );
    for (compare, agrees) in [
        (nudged().ulps(9), true),
        (nudged().ulps(8), false),
        (nudged().absolute(1e-5), true),
        (nudged().absolute(1e-6), false),
        (nudged().outliers(0.04), true),
        (nudged().outliers(0.03), false),
    ] {
        assert_eq!(compare.run()?.agrees(), agrees);
    }

    let against_device = nudged().reference(check.clone()).run()?;
    assert!(!against_device.rows[0].outcome.clone()?.agreement.agrees);
    assert!(against_device.rows[1].outcome.clone()?.agreement.agrees);

    let wrongs: [fn(&mut Outputs); 3] = [
        |it| it.0[0] += 1,
        |it| it.1[0][0] = f32::NAN,
        |it| it.0.clear(),
    ];
    for wrong in wrongs {
        assert!(
            !comparison("add", &[&check])
                .baseline("plain", baseline(wrong))
                .ulps(u64::MAX)
                .run()?
                .agrees()
        );
    }
    Ok(())
}

#[test]
fn a_device_that_fails_gets_its_error_in_its_row() -> Result<()> {
    let check = Device::check();
    let _shared = share_devices();
    let failing = || {
        let launch = |device: &Device, n, x: &_, (count, y): &mut (_, _)| {
            add::run(device, n + 1, x, count, y)
        };
        Compare::new(
            "wrong",
            |n| (vec![0.5f32; n], (vec![0u32; n], vec![[1.0f32; 2]; n])),
            launch,
        )
        .devices([check.clone()])
    };
    assert_mentions(&failing().run().unwrap_err(), &["size"]);
    assert_eq!(
        failing().sizes([3]).run().unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );
    let report = failing()
        .sizes([3])
        .baseline("plain", baseline(|_| {}))
        .time_per_row(Duration::ZERO)
        .run()?;
    assert!(
        !report.agrees()
            && report
                .to_string()
                .contains("FAILED: cannot launch kernel `add`"),
        "{report}"
    );
    roxmltree::Document::parse(&report.to_svg()).unwrap();
    Ok(())
}

#[test]
fn a_gpu_wins_from_the_size_after_its_last_loss() {
    each_gpu(|gpu| {
        let mut report: Report = comparison("add", &[&Device::check(), gpu])
            .sizes(1..=5)
            .run()?;
        // The host takes 100 µs, and the GPU's transfers 40.
        let times = [100, 50, 100, 150, 100, 90, 100, 70, 100, 20];
        for (row, micros) in report.rows.iter_mut().zip(times) {
            let measured = row.outcome.as_mut().unwrap();
            measured.run.median = Duration::from_micros(micros);
            [&mut measured.upload, &mut measured.read]
                .into_iter()
                .flatten()
                .for_each(|it| it.median = Duration::from_micros(20));
        }
        let Crossover {
            without_transfers,
            with_transfers,
            ..
        } = report.crossovers()[0];
        assert_eq!((without_transfers, with_transfers), (Some(3), Some(5)));
        assert!(
            report
                .to_string()
                .contains("wins from size 3; with transfers, from size 5")
        );
        Ok(())
    });
}

#[test]
fn names_stay_text_in_json_and_svg() -> Result<()> {
    let _shared = share_devices();
    let name = "a \"b\" \\ </text><script>&é\n\u{1}";
    let report = comparison(name, &[&Device::check()])
        .baseline(name, baseline(|_| {}))
        .sizes([0, 9])
        .run()?;

    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(
        [&json["name"], &json["reference"], &json["rows"][0]["name"]],
        [name; 3]
    );
    assert_eq!(
        (
            &json["rows"][3]["size"],
            &json["rows"][3]["agreement"]["agrees"]
        ),
        (&9.into(), &true.into())
    );
    assert!(json["rows"][3]["run"]["median"].as_f64().unwrap() > 0.0);

    let svg = report.to_svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert_eq!(
        document
            .descendants()
            .filter(|node| node.has_tag_name("polyline"))
            .count(),
        2
    );
    assert!(
        document
            .descendants()
            .any(|node| node.text().map(str::trim) == Some("a \"b\" \\ </text><script>&é"))
    );
    assert!(!svg.contains("NaN") && !svg.contains("inf"));
    Ok(())
}
