//! Every operation fed by every other, as the example `sweep` runs them.
//!
//! By default each type has one outer operation. `AMBIDEX_SWEEP=1` gives it all of them.

#[path = "../../examples/sweep/expressions.rs"]
mod expressions;

use crate::common::each_gpu;
use ambidex::Result;
use rayon::prelude::*;

fn sweep(name: &str, quick_outer: usize) {
    let whole = std::env::var_os("AMBIDEX_SWEEP").is_some_and(|value| value == "1");
    let outers = if whole {
        0..expressions::OPERATIONS
    } else {
        quick_outer..quick_outer + 1
    };
    let mut wrong = 0;
    each_gpu(|device| {
        for (_, check) in expressions::types(device)
            .into_iter()
            .filter(|&(other, _)| other == name)
        {
            let count_wrong = |outer| -> Result<usize> {
                let lines = check(device, outer)?;
                println!(
                    "{}: {name}, outer operation {outer}: {} are wrong",
                    device.name(),
                    lines.len()
                );
                lines.iter().for_each(|line| println!("  {line}"));
                Ok(lines.len())
            };
            wrong += outers
                .clone()
                .into_par_iter()
                .map(count_wrong)
                .sum::<Result<usize>>()?;
        }
        Ok(())
    });
    assert_eq!(wrong, 0);
}

macro_rules! sweeps {
    ($($ty:ident $quick_outer:literal,)*) => {$(
        #[test]
        fn $ty() {
            sweep(stringify!($ty), $quick_outer);
        }
    )*};
}

sweeps!(i8 20, u8 0, i16 12, u16 16, i32 15, u32 14, i64 18, u64 1, f32 1, f64 15,);
