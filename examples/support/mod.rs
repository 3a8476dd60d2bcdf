//! What the examples that draw have in common.

use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, IsTerminal, stderr};

/// Shows that `done` of `total` of something are finished.
pub fn progress(what: &str, done: usize, total: usize) {
    let overwrite = stderr().is_terminal() && done < total;
    let end = if overwrite { '\r' } else { '\n' };
    eprint!(
        "[{:<total$}] {what} {done} of {total}{end}",
        "#".repeat(done)
    );
}

pub fn write_png(
    path: &str,
    pixels: &[[u8; 3]],
    [width, height]: [usize; 2],
) -> Result<(), Box<dyn Error>> {
    let file = File::create(path).map_err(|error| format!("cannot write {path}: {error}"))?;
    let mut encoder = png::Encoder::new(BufWriter::new(file), width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}
