//! Taking the times of one row.

use super::{Agreement, Compare, Inputs, Measurement, Outputs, Timing};
use ambidex::{Device, Result};
use std::time::{Duration, Instant};

impl<I: Inputs, O: Outputs> Compare<'_, I, O> {
    pub(super) fn results(&mut self, device: &Device, case: &Case<'_, I, O>) -> Result<O> {
        let inputs = case.inputs.upload(device)?;
        let mut buffers = case.outputs.upload(device)?;
        let mut results = case.outputs.clone();
        (self.launch)(device, case.size, &inputs, &mut buffers)?;
        device.sync()?;
        results.read(&buffers)?;
        Ok(results)
    }

    pub(super) fn measure(
        &mut self,
        device: &Device,
        case: &Case<'_, I, O>,
    ) -> Result<MeasuredRow<O>> {
        let launch = &mut self.launch;
        let budget = self.time_per_row;
        let upload = || {
            let buffers = (case.inputs.upload(device)?, case.outputs.upload(device)?);
            device.sync().map(|()| buffers)
        };
        let (inputs, mut outputs) = upload()?;
        let start = case.outputs.upload(device)?;
        let mut results = case.outputs.clone();
        // Each run starts from the same outputs, as a kernel may update them in place.
        let reset =
            |outputs: &mut O::Buffers| O::copy(&start, outputs).and_then(|()| device.sync());
        let mut run = |outputs: &mut O::Buffers| {
            reset(outputs)?;
            timed(|| launch(device, case.size, &inputs, outputs).and_then(|()| device.sync()))
        };

        let compiled_before = ambidex::compile_time();
        let first = run(&mut outputs)?;
        let compiling = ambidex::compile_time() - compiled_before;
        let read = sample(budget / 4, || timed(|| results.read(&outputs)))?;
        let run = sample(budget, || run(&mut outputs))?;
        let has_timestamps = device.gpu_time(|| Ok(()))?.is_some();
        let on_gpu = || {
            reset(&mut outputs)?;
            let time = device.gpu_time(|| launch(device, case.size, &inputs, &mut outputs))?;
            Ok(time.unwrap_or_default())
        };
        let gpu = has_timestamps
            .then(|| sample(budget / 4, on_gpu))
            .transpose()?;
        let upload = sample(budget / 4, || timed(upload))?;
        // Lowering is not in `compiling`, and some drivers leave work for the first dispatch.
        let compile = if compiling.is_zero() {
            compiling
        } else {
            compiling.max(first.saturating_sub(run.median))
        };
        let measurement = Measurement {
            compile: Some(compile),
            upload: Some(upload),
            run,
            gpu,
            read: Some(read),
            agreement: Agreement::default(),
        };
        Ok(MeasuredRow {
            measurement,
            results,
        })
    }

    pub(super) fn measure_baseline(&mut self, case: &Case<'_, I, O>) -> Result<MeasuredRow<O>> {
        let baseline = self
            .baseline
            .as_mut()
            .expect("only a baseline has no device");
        let mut results = case.outputs.clone();
        let run = sample(self.time_per_row, || {
            results.reset(case.outputs);
            let start = Instant::now();
            (baseline.run)(case.size, case.inputs, &mut results);
            Ok(start.elapsed())
        })?;
        let measurement = Measurement {
            compile: None,
            upload: None,
            run,
            gpu: None,
            read: None,
            agreement: Agreement::default(),
        };
        Ok(MeasuredRow {
            measurement,
            results,
        })
    }
}

/// A row's times, and the results that have yet to be judged.
pub(super) struct MeasuredRow<O> {
    pub measurement: Measurement,
    pub results: O,
}

/// One size, with its inputs and starting outputs.
pub(super) struct Case<'a, I, O> {
    pub size: usize,
    pub inputs: &'a I,
    pub outputs: &'a O,
}

/// The time that `work` takes, without that of dropping what it gives.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|_kept| start.elapsed())
}

/// Warms up for a fifth of the budget, at least once, and then takes samples.
fn sample(budget: Duration, mut once: impl FnMut() -> Result<Duration>) -> Result<Timing> {
    let mut repeat = |at_least: usize, budget: Duration| {
        let start = Instant::now();
        let mut samples = Vec::new();
        while samples.len() < at_least || (start.elapsed() < budget && samples.len() < 10_000) {
            samples.push(once()?);
        }
        Ok(samples)
    };
    repeat(1, budget / 5)?;
    repeat(3, budget).map(Timing::new)
}
