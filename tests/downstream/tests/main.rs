//! Portable items across a crate boundary, and the compile errors that users see.

use compute::prelude::*;
use downstream::{
    longer as pick, shift, Measure as Size, Row, Span, Span::Between as Stretch, Wide,
};

#[portable]
struct Fixed;

#[portable]
impl Size for Fixed {
    fn size(&self) -> u32 {
        3
    }

    fn steps(&self) -> impl Iterator<Item = u32> {
        [5, 6].into_iter()
    }
}

#[kernel]
fn combine(space: &Space, cells: &[u32], out: &mut u32) {
    let span = if space.x == 0 {
        Span::default()
    } else {
        Stretch(1, cells[space.x])
    };
    *out = span.doubled()
        + Fixed.doubled()
        + (span - Span::Empty)
        + span.steps().chain(Fixed.steps()).sum::<u32>();
    *out += Row::tail(pick(cells, &[1, 2])).evens().sum::<u32>();
    shift(space, out, 1000);
}

#[test]
fn items_from_another_crate() -> compute::Result<()> {
    let cells = [2, 4, 7];
    let mut got = [0; 3];
    combine::run(&Device::check(), 3, &cells, &mut got)?;
    shift::run(&Device::check(), 3, &mut got, 1)?;
    for (x, got) in got.into_iter().enumerate() {
        let mut expected = 0;
        combine(&Space::cpu_x(x, 3), &cells, &mut expected);
        assert_eq!(got, expected + 1);
    }
    Ok(())
}

#[test]
fn an_unmarked_method_of_another_crate_is_not_replaced() {
    #[kernel]
    fn measure(_: &Space, cells: &[u32], width: &mut usize) {
        *width = Row::tail(cells).width();
    }
    let row = Row::tail(&[1, 2, 3]);
    assert_eq!((row.width(), Wide::width(&row)), (2, 0));
    let error = measure::prepare(&Device::check()).unwrap_err().to_string();
    assert!(error.contains("::width` hides a trait's method"), "{error}");
}

#[test]
fn compile_errors() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
