//! Which launches share a variant, and how many are compiled.

use super::*;
use crate::backend::Binding;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Reads `x[index + shift]` for each of its arguments.
struct Shifted {
    variants: Variants<Function>,
    compiles: AtomicUsize,
}

impl Shifted {
    fn new(shifts: usize) -> Self {
        let mut text = format!(
            r#"kernel "k" x = buffer "x" 4 a = args "a" {} i: i64 = index n: i64 = len 0 "#,
            8 * shifts
        );
        for at in 0..shifts {
            text += &format!(
                "s: i64 = load i64 a[0i64 * 8 + {}] j: i64 = add i, s ok: bool = ult j, n check \
                 ok () ",
                8 * at
            );
        }
        let variants = Variants::new((text + "return").parse().unwrap(), Target::FULL).unwrap();
        Self {
            variants,
            compiles: AtomicUsize::new(0),
        }
    }

    fn compile(&self, variant: Variant) -> Result<Function> {
        self.compiles.fetch_add(1, Relaxed);
        Ok(variant.function)
    }

    /// How many checks the launch's code has.
    fn checks(&self, points: usize, len: usize, shifts: &[u64]) -> usize {
        let domain = Domain {
            size: [points, 1, 1],
            rank: 1,
            tile: None,
            part: 0..points,
        };
        let buffers = [Binding::Host {
            start: std::ptr::null_mut(),
            bytes: 4 * len,
        }];
        let launch = Launch {
            domain: &domain,
            args: bytemuck::cast_slice(shifts),
            buffers: &buffers,
            after: &[],
        };
        let code = self
            .variants
            .get(&launch, 0, |variant| self.compile(variant))
            .unwrap();
        let mut checks = 0;
        code.body
            .walk(&mut |stmt| checks += usize::from(matches!(stmt, Stmt::Check { .. })));
        checks
    }
}

#[test]
fn a_check_stays_exactly_when_it_can_fail() {
    let kernel = Shifted::new(1);
    for (points, len, shift, checks) in [
        (10, 15, 5, 0),
        (10, 14, 5, 1),
        (11, 15, 5, 1),
        (10, 15, u64::MAX, 1),
        (1 << 33, 1 << 33, 0, 0),
    ] {
        assert_eq!(
            kernel.checks(points, len, &[shift]),
            checks,
            "{points} points, {len} elements, shifted by {shift}"
        );
    }
}

#[test]
fn the_prepared_variant_serves_changing_sizes_and_arguments() {
    let kernel = Shifted::new(1);
    kernel
        .variants
        .typical(0, |variant| kernel.compile(variant))
        .unwrap();
    (1..500).for_each(|n| assert_eq!(kernel.checks(n, 1000, &[n as u64]), 0));
    assert_eq!(kernel.compiles.load(Relaxed), 1);
    assert!(kernel.variants.boxes.read().len() <= 4);
}

#[test]
fn variants_stay_few_and_never_lack_a_check() {
    let kernel = Shifted::new(8);
    for failing in 0..256u32 {
        let shifts: Vec<u64> = (0..8)
            .map(|at| if failing >> at & 1 == 1 { 11 + at } else { at })
            .collect();
        assert!(kernel.checks(10, 20, &shifts) >= failing.count_ones() as usize);
    }
    assert_eq!(kernel.compiles.load(Relaxed), FEW_VARIANTS + 1);
}

#[test]
fn a_flag_makes_no_new_variant() {
    let text = r#"kernel "k" x = buffer "x" 4 a = args "a" 8
        i: i64 = index  n: i64 = len 0  flag: i64 = load i64 a[0i64 * 8 + 0]
        on: bool = eq flag, 1i64
        if on -> join() { ok: bool = ult i, n  check ok ()  print (i)  jump join() }
        else { print (n)  jump join() }
        return"#;
    let variants = Variants::new(text.parse().unwrap(), Target::FULL).unwrap();
    let kernel = Shifted {
        variants,
        compiles: AtomicUsize::new(0),
    };
    (0..3).for_each(|flag| assert_eq!(kernel.checks(10, 10, &[flag]), 0));
    assert_eq!(kernel.compiles.load(Relaxed), 1);
}
