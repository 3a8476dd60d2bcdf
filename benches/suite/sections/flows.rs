//! Flows of four kernels, against the same kernels one by one and fused by hand.

use crate::cases::{ROUNDING, Scale, pixels};
use crate::harness::array::Array;
use crate::harness::case::Case;
use crate::harness::check::{Lane, Tolerance};
use crate::harness::macros::{case, launcher};
use crate::harness::pipeline::{Pipeline, Step};
use crate::harness::report::{Table, speedup, time};
use crate::harness::shape::Shape;
use crate::harness::{Bench, Kind};
use ambidex::prelude::*;
use ambidex::{Input, Output};

#[kernel]
fn scale(_: &Space, x: &f32, y: &mut f32, factor: f32) {
    *y = *x * factor;
}

#[kernel]
fn add(_: &Space, a: &f32, b: &f32, sum: &mut f32) {
    *sum = *a + *b;
}

#[kernel]
fn rectify(_: &Space, x: &f32, y: &mut f32) {
    *y = if *x < 0.0 { 0.1 * *x } else { *x };
}

#[kernel]
fn square(_: &Space, x: &f32, y: &mut f32) {
    *y = *x * *x;
}

#[kernel]
fn chain(space: &Space, x: &f32, bias: &f32, y: &mut f32, factor: f32) {
    let mut scaled = 0.0;
    let mut biased = 0.0;
    let mut rectified = 0.0;
    scale(space, x, &mut scaled, factor);
    add(space, &scaled, bias, &mut biased);
    rectify(space, &biased, &mut rectified);
    square(space, &rectified, y);
}

fn chain_flow(
    device: &Device,
    grid: &Grid,
    x: &(impl Input<f32> + ?Sized),
    bias: &(impl Input<f32> + ?Sized),
    y: &mut (impl Output<f32> + ?Sized),
    factor: f32,
) -> ambidex::Result<()> {
    let n = x.element_count();
    device.flow(|flow| {
        let mut scaled = flow.zeros(n)?;
        let mut biased = flow.zeros(n)?;
        let mut rectified = flow.zeros(n)?;
        scale::run(flow, grid, x, &mut scaled, factor)?;
        add::run(flow, grid, &scaled, bias, &mut biased)?;
        rectify::run(flow, grid, &biased, &mut rectified)?;
        square::run(flow, grid, &rectified, y)
    })
}

type Pixel = [u8; 4];
type Colour = [f32; 3];

/// To linear light, with a gamma of 2.
#[kernel]
fn decode(_: &Space, pixel: &Pixel, colour: &mut Colour) {
    for channel in 0..3 {
        let value = pixel[channel] as f32 * (1.0 / 255.0);
        colour[channel] = value * value;
    }
}

#[kernel]
fn grade(_: &Space, colour: &Colour, graded: &mut Colour, exposure: f32, saturation: f32) {
    let luma = 0.2126 * colour[0] + 0.7152 * colour[1] + 0.0722 * colour[2];
    for channel in 0..3 {
        graded[channel] = (luma + (colour[channel] - luma) * saturation) * exposure;
    }
}

#[kernel]
fn tone_map(_: &Space, colour: &Colour, mapped: &mut Colour) {
    let gain = 1.0 / (1.0 + 0.2126 * colour[0] + 0.7152 * colour[1] + 0.0722 * colour[2]);
    for channel in 0..3 {
        mapped[channel] = colour[channel] * gain;
    }
}

#[kernel]
fn encode(_: &Space, colour: &Colour, pixel: &mut Pixel) {
    for channel in 0..3 {
        pixel[channel] = (colour[channel].sqrt() * 255.0 + 0.5) as u8;
    }
    pixel[3] = 255;
}

#[kernel]
fn develop(space: &Space, photo: &Pixel, print: &mut Pixel, exposure: f32, saturation: f32) {
    let mut linear = [0.0; 3];
    let mut graded = [0.0; 3];
    let mut mapped = [0.0; 3];
    decode(space, photo, &mut linear);
    grade(space, &linear, &mut graded, exposure, saturation);
    tone_map(space, &graded, &mut mapped);
    encode(space, &mapped, print);
}

fn develop_flow(
    device: &Device,
    grid: &Grid,
    photo: &(impl Input<Pixel> + ?Sized),
    print: &mut (impl Output<Pixel> + ?Sized),
    exposure: f32,
    saturation: f32,
) -> ambidex::Result<()> {
    let n = photo.element_count();
    device.flow(|flow| {
        let mut linear = flow.zeros(n)?;
        let mut graded = flow.zeros(n)?;
        let mut mapped = flow.zeros(n)?;
        decode::run(flow, grid, photo, &mut linear)?;
        grade::run(flow, grid, &linear, &mut graded, exposure, saturation)?;
        tone_map::run(flow, grid, &graded, &mut mapped)?;
        encode::run(flow, grid, &mapped, print)
    })
}

/// The case of the kernel that is fused by hand, but launched as a flow; and the peer's separate
/// launches.
type MakeFlow = fn(Scale) -> (Case, Pipeline);

fn chain_case(scale: Scale) -> (Case, Pipeline) {
    let n = scale.points(12);
    let x = Array::uniform(n, 1, -1.0, 1.0);
    let bias = Array::uniform(n, 2, -1.0, 1.0);
    let y = Array::<f32>::zeros(n);
    let factor = 1.5f32;
    let flow = launcher!(
        chain::prepare,
        chain_flow,
        Grid::new(n),
        [x, bias],
        y,
        [factor]
    );
    let mut case = case!(chain(each x, each bias => y, factor), Shape::new([n]), ROUNDING);
    case.ambidex = flow;
    let steps: [Step; 4] = [
        ("scale", vec![0, 3]),
        ("add", vec![3, 1, 4]),
        ("rectify", vec![4, 3]),
        ("square", vec![3, 2]),
    ];
    (case, Pipeline::new(steps, &[4 * n; 2]))
}

fn develop_case(scale: Scale) -> (Case, Pipeline) {
    let n = scale.points(12);
    let photo = pixels(n, 1);
    let print = Array::<Pixel>::zeros(n);
    let exposure = 2.5f32;
    let saturation = 0.8f32;
    let flow = launcher!(
        develop::prepare,
        develop_flow,
        Grid::new(n),
        [photo],
        print,
        [exposure, saturation]
    );
    let tolerance = Tolerance::rounding(Lane::U8, 1.0);
    let mut case =
        case!(develop(each photo => print, exposure, saturation), Shape::new([n]), tolerance);
    case.ambidex = flow;
    let steps: [Step; 4] = [
        ("decode", vec![0, 2]),
        ("grade", vec![2, 3]),
        ("tone_map", vec![3, 2]),
        ("encode", vec![2, 1]),
    ];
    (case, Pipeline::new(steps, &[12 * n; 2]))
}

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let peer = kind.pick("ISPC", "CUDA");
    let columns = [
        "Flow",
        "Ambidex",
        &format!("{peer}, one by one"),
        "ratio",
        &format!("{peer}, fused by hand"),
        "ratio",
    ];
    let table = Table::new(bench, &format!("{} flows", kind.title()), &columns);
    let cases: [(_, MakeFlow); 2] = [("chain", chain_case), ("develop", develop_case)];
    for (name, make) in cases {
        bench.row(&format!("{}/flows/{name}", kind.id()), |row| {
            let (case, separate) = make(kind.pick(Scale::large(bench), Scale::gpu(bench)));
            let fused = Pipeline::new(case.step(name), &[]);
            let [separate, fused] = [&separate, &fused].map(|pipeline| match kind {
                Kind::Cpu => case.ispc(bench, pipeline, false).0,
                Kind::Gpu => case.gpu_peer(bench, bench.peers.cuda, pipeline),
            });
            // On buffers on the CPU too, because a launch on host memory is not queued.
            let [ours, separate, fused] =
                row.race([case.on_buffers(device, false), separate, fused])?;
            table.row(
                name,
                &[
                    time(ours),
                    time(separate),
                    speedup(ours, separate),
                    time(fused),
                    speedup(ours, fused),
                ],
            );
            Ok(())
        });
    }
}
