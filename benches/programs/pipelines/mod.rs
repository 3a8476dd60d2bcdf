//! Image pipelines at 4K, each with one plain kernel for each stage.

mod bilateral_grid;
mod blend;
mod box_blur;
mod chain;
mod edges;
mod gaussian;
mod halide;
mod harris;
mod inputs;
mod local_laplacian;
mod luma;
#[path = "../../../examples/camera/pipe.rs"]
mod pipe;
mod resize;
#[path = "../../../examples/camera/sensor.rs"]
mod sensor;
mod top_hat;
mod unsharp;

use crate::contest::{Contest, Program, bytes_of};
use crate::harness::check::{Lane, Tolerance};
use crate::harness::{Bench, Kind};
use ambidex::{Array, Buffer, Device, Element, Result};
use inputs::{BYTES, GREY, HEIGHT, Image, MOSAIC, PLANES, SIZE, WIDTH, WORDS};

const EXACT: Tolerance = Tolerance::EXACT;
const ROUNDING: Tolerance = Tolerance::rounding(Lane::F32, 1e-5);

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let mut contest = Contest::new(bench, kind, device, "pipelines", "Halide");
    let table = &mut contest;

    let plane = [HEIGHT, WIDTH];
    let planes = [3, HEIGHT, WIDTH];
    // Rounding moves a few pixels to the next bin of the grid, or the next entry of the table.
    let binned = Tolerance::rounding(Lane::F32, 1e-4).with_outliers(0.01);
    on_arrays(table, "gaussian", ROUNDING, &GREY, plane, gaussian::run);
    on_arrays(table, "unsharp", ROUNDING, &PLANES, planes, unsharp::run);
    on_arrays(table, "chain", EXACT, &WORDS, plane, chain::run);
    on_arrays(table, "top_hat", EXACT, &BYTES, plane, top_hat::run);
    on_arrays(
        table,
        "bilateral_grid",
        binned,
        &GREY,
        plane,
        bilateral_grid::run,
    );
    on_arrays(
        table,
        "local_laplacian",
        binned,
        &PLANES,
        planes,
        local_laplacian::run,
    );

    let pixels = WIDTH * HEIGHT;
    let responses = (WIDTH - harris::SHRINKS_BY) * (HEIGHT - harris::SHRINKS_BY);
    let resized = 3 * resize::resized(WIDTH) * resize::resized(HEIGHT);
    // Responses are small.
    let fine = Tolerance::rounding(Lane::F32, 1e-7);
    // A weight comes from the difference of two places, and those in the thousands round at 1e-4.
    let weighed = Tolerance::rounding(Lane::F32, 1e-4);
    // An entry of the tone curve may be rounded the other way, and sharpening doubles that.
    let toned = Tolerance::rounding(Lane::U8, 2.0);
    on_slices(table, "box_blur", EXACT, &WORDS, pixels, box_blur::run);
    on_slices(table, "harris", fine, &PLANES, responses, harris::run);
    on_slices(table, "edges", EXACT, &BYTES, pixels, edges::run);
    on_slices(table, "resize", weighed, &PLANES, resized, resize::run);
    on_slices(table, "blend", ROUNDING, &PLANES, pixels, blend::run);
    on_slices(
        table,
        "camera",
        toned,
        &MOSAIC,
        pixels,
        |flow, raw, out, size| pipe::develop(flow, raw, out, size, 1.2),
    );
    contest.summarise();
}

type ArrayPipeline<T, const N: usize> = fn(&Device, &Array<T, N>, &mut Array<T, N>) -> Result<()>;

struct OnArrays<T: Element, const N: usize> {
    input: Array<T, N>,
    output: Array<T, N>,
    pipeline: ArrayPipeline<T, N>,
}

impl<T: Element, const N: usize> Program for OnArrays<T, N> {
    fn launch(&mut self, flow: &Device) -> Result<()> {
        (self.pipeline)(flow, &self.input, &mut self.output)
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(bytes_of(&self.output.to_vec()?))
    }
}

fn on_arrays<T: Element, const N: usize>(
    contest: &mut Contest,
    name: &str,
    tolerance: Tolerance,
    input: &Image<T>,
    shape: [usize; N],
    pipeline: ArrayPipeline<T, N>,
) {
    let program = |device: &Device| {
        Ok(OnArrays {
            input: Array::new(device.upload(&input[..])?, shape)?,
            output: Array::zeros(device, shape)?,
            pipeline,
        })
    };
    let Contest { bench, kind, .. } = *contest;
    contest.row(name, tolerance, program, || {
        halide::schedules(bench, kind, name, input.bytes(), size_of_val(&input[..]))
    });
}

type SlicePipeline<I, O> = fn(&Device, &Buffer<I>, &mut Buffer<O>, [usize; 2]) -> Result<()>;

struct OnSlices<I: Element, O: Element> {
    input: Buffer<I>,
    output: Buffer<O>,
    pipeline: SlicePipeline<I, O>,
}

impl<I: Element, O: Element> Program for OnSlices<I, O> {
    fn launch(&mut self, flow: &Device) -> Result<()> {
        (self.pipeline)(flow, &self.input, &mut self.output, SIZE)
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(bytes_of(&self.output.to_vec()?))
    }
}

fn on_slices<I: Element, O: Element>(
    contest: &mut Contest,
    name: &str,
    tolerance: Tolerance,
    input: &Image<I>,
    outputs: usize,
    pipeline: SlicePipeline<I, O>,
) {
    let program = |device: &Device| {
        Ok(OnSlices {
            input: device.upload(&input[..])?,
            output: device.zeros(outputs)?,
            pipeline,
        })
    };
    let Contest { bench, kind, .. } = *contest;
    contest.row(name, tolerance, program, || {
        halide::schedules(bench, kind, name, input.bytes(), outputs * size_of::<O>())
    });
}
