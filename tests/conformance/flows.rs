//! Flows give the results of their launches one by one, with less memory and fewer passes.

use crate::{
    common::*,
    counting,
    spans::{count, spans},
};
use ambidex::{DeviceKind, ErrorKind, Result, prelude::*};

#[kernel]
fn scale(_: &Space, x: &u32, y: &mut u32, by: u32) {
    *y = *x * by;
}

#[kernel]
fn add(_: &Space, a: &u32, b: &u32, y: &mut u32) {
    *y += *a + *b;
}

#[kernel]
fn divide(_: &Space, x: &u32, y: &mut u32) {
    *y = 60 / *x;
}

#[test]
fn a_chain_is_one_launch_without_temporaries_and_compiles_once() {
    // Another test's `sync` would run the queue early.
    each_alone(|device| {
        let x = device.upload(&counting(100))?;
        let mut y = device.upload(&[0; 100])?;
        let mut chain = |by| {
            device.flow(|flow| {
                let mut a = flow.zeros(100)?;
                let mut b = flow.zeros(100)?;
                let mut unused = flow.zeros(100)?;
                scale::run(flow, 100, &x, &mut a, by)?;
                add::run(flow, 100, &a, &x, &mut b)?;
                scale::run(flow, 100, &b, &mut unused, 5)?;
                add::run(flow, 100, &a, &b, &mut y)
            })
        };
        let first = spans(|| chain(2))?;
        let again = spans(|| chain(3))?;
        assert_same(
            &y.to_vec()?,
            &counting(100).iter().map(|i| 12 * i).collect::<Vec<_>>(),
        );
        if device.kind() != DeviceKind::Check {
            assert_eq!(
                ["launch", "allocate", "fuse"].map(|name| count(&first, name)),
                [1, 0, 1],
                "{first:?}"
            );
            assert_eq!(again, ["launch"]);
        }
        Ok(())
    });
}

#[test]
fn a_flow_returns_what_its_closure_does() {
    each(|device| {
        let x = device.upload(&[1, 2])?;
        let mut y = device.zeros(2)?;
        let (kept, untouched) = device.flow(|flow| {
            let mut kept = flow.zeros(2)?;
            scale::run(flow, 2, &x, &mut kept, 3)?;
            scale::run(flow, 2, &kept, &mut y, 2)?;
            Ok((kept, flow.zeros::<u32>(2)?))
        })?;
        assert_eq!(
            [kept.to_vec()?, untouched.to_vec()?, y.to_vec()?],
            [[3, 6], [0, 0], [6, 12]]
        );
        assert_eq!(kept.device(), device);

        let refused = device.flow(|flow| {
            scale::run(flow, 2, &x, &mut y, 7)?;
            scale::run(flow, 3, &x, &mut y, 8)
        });
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
        assert_eq!(y.to_vec()?, [7, 14]);
        Ok(())
    });
}

#[test]
fn whatever_touches_a_buffer_follows_the_queue() {
    each(|device| {
        let mut x = device.upload(&[1, 2])?;
        let mut y = device.zeros(2)?;
        device.flow(|flow| {
            scale::run(flow, 2, &x, &mut y, 2)?;
            assert_eq!(y.to_vec()?, [2, 4]);

            add::run(flow, 2, &x, &x, &mut y)?;
            x.write(&[10, 20])?;
            add::run(flow, 2, &x, &x, &mut y)?;
            let mut host = [0; 2];
            scale::run(flow, 2, &y, &mut host, 1)?;
            assert_eq!(host, [24, 48]);

            // The device itself, another flow, and another thread.
            scale::run(flow, 2, &y, &mut x, 2)?;
            scale::run(device, 2, &x, &mut y, 2)?;
            scale::run(flow, 2, &y, &mut x, 2)?;
            device.flow(|other| scale::run(other, 2, &x, &mut y, 2))?;
            flow.flow(|nested| scale::run(nested, 2, &y, &mut x, 2))?;
            assert_eq!(
                std::thread::scope(|scope| scope.spawn(|| x.to_vec()).join().unwrap())?,
                [768, 1536]
            );
            Ok(())
        })
    });
}

#[test]
fn a_flow_ends_however_its_closure_is_left() {
    each(|device| {
        let x = device.upload(&[1, 2])?;
        let mut y = device.zeros(2)?;
        let escaped = device.flow(|flow| Ok(Device::clone(flow)))?;
        assert_eq!(
            spans(|| scale::run(&escaped, 2, &x, &mut y, 2)).map(|spans| count(&spans, "launch")),
            Ok(1)
        );
        let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            device.flow(|flow| -> Result<()> {
                add::run(flow, 2, &x, &x, &mut y)?;
                std::panic::resume_unwind(Box::new(()))
            })
        }));
        assert!(panicked.is_err());
        assert_eq!(y.to_vec()?, [4, 8]);
        Ok(())
    });
}

#[test]
fn a_fault_reaches_what_is_made_from_its_outputs() {
    each_alone(|device| {
        let x = device.upload(&[1, 0, 2])?;
        let mut y = device.zeros(3)?;
        let mut elsewhere = device.zeros(2)?;
        let mut later = device.zeros(2)?;
        let launched = device.flow(|flow| {
            let mut a = flow.zeros(3)?;
            let mut b = flow.zeros(3)?;
            scale::run(flow, 3, &x, &mut a, 2)?;
            divide::run(flow, 3, &a, &mut b)?;
            scale::run(flow, 3, &b, &mut y, 2)?;
            scale::run(flow, 2, &x.slice(1..), &mut elsewhere, 2)?;
            scale::run(flow, 1, &b.slice(..1), &mut later.slice_mut(1..), 2)
        });
        let error = fault(device, launched);
        assert_mentions(&error, &["`divide`", "point 1", "zero"]);
        assert_eq!(
            [y.to_vec(), later.to_vec()],
            [Err(error.clone()), Err(error)]
        );
        assert_eq!(elsewhere.to_vec()?, [0, 4]);
        Ok(())
    });
}

#[test]
fn a_fault_spares_its_neighbours() {
    each(|device| {
        let one = device.upload(&[1])?;
        let zero = device.upload(&[0])?;
        let [mut before, mut after, mut bad, mut worse] =
            [0; 4].map(|_| device.upload(&[5]).unwrap());
        let launched = device.flow(|flow| {
            add::run(flow, 1, &one, &one, &mut before)?;
            divide::run(flow, 1, &zero, &mut bad)?;
            add::run(flow, 1, &before, &one, &mut after)
        });
        // On a GPU, the poison that this flow takes is not yet known.
        let later = device.flow(|flow| {
            add::run(flow, 1, &one, &zero, &mut after)?;
            add::run(flow, 1, &bad, &one, &mut worse)
        });
        let error = fault(device, launched.and(later));
        assert_eq!([before.to_vec()?, after.to_vec()?], [[7], [14]]);
        assert_eq!(
            [bad.to_vec(), worse.to_vec()],
            [Err(error.clone()), Err(error)]
        );
        Ok(())
    });
}

#[test]
fn launches_that_can_fault_are_fused_where_a_fault_would_spread_anyway() {
    each_alone(|device| {
        let x = device.upload(&[1, 2])?;
        let mut y = device.zeros(2)?;
        let chain = |flow: &ambidex::Flow| {
            let mut a = flow.zeros(2)?;
            let mut b = flow.zeros(2)?;
            scale::run(flow, 2, &x, &mut a, 3)?;
            divide::run(flow, 2, &a, &mut b)?;
            divide::run(flow, 2, &b, &mut y)
        };
        let launches = count(&spans(|| device.flow(chain))?, "launch");
        assert_eq!(
            (launches, y.to_vec()?),
            (
                if device.kind() == DeviceKind::Check {
                    3
                } else {
                    1
                },
                vec![3, 6]
            )
        );
        Ok(())
    });
}

#[test]
fn a_result_that_nothing_reads_still_faults() {
    each_alone(|device| {
        let x = device.upload(&[1, 0])?;
        let launched = device.flow(|flow| divide::run(flow, 2, &x, &mut flow.zeros(2)?));
        assert_mentions(&fault(device, launched), &["`divide`", "point 1"]);
        Ok(())
    });
}

#[test]
fn a_temporary_that_is_too_large_fails_when_it_is_needed() {
    #[kernel]
    fn first(_: &Space, all: &[u32], y: &mut u32) {
        *y = all[0];
    }
    each_alone(|device| {
        let mut y = device.zeros(1)?;
        let error = fault(
            device,
            device.flow(|flow| first::run(flow, 1, &flow.zeros(1 << 50)?, &mut y)),
        );
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert_eq!(y.to_vec(), Err(error));
        Ok(())
    });
}

#[test]
fn a_group_may_take_more_buffers_than_one_launch_binds() {
    each(|device| {
        let inputs = (0..64)
            .map(|i| device.upload(&[i; 5]))
            .collect::<Result<Vec<_>>>()?;
        let mut y = device.zeros(5)?;
        device.flow(|flow| {
            inputs
                .chunks(2)
                .try_for_each(|pair| add::run(flow, 5, &pair[0], &pair[1], &mut y))
        })?;
        assert_eq!(y.to_vec()?, [2016; 5]);
        Ok(())
    });
}

#[test]
fn a_long_flow_compiles_little() {
    each_compiled(|device| {
        let x = device.upload(&[1; 8])?;
        let mut y = device.zeros(8)?;
        let spans = spans(|| {
            device.flow(|flow| (0..100_000).try_for_each(|_| add::run(flow, 8, &x, &x, &mut y)))
        })?;
        assert_eq!(y.to_vec()?, [200_000; 8]);
        assert!(count(&spans, "fuse") <= 32 && count(&spans, "launch") < 10_000);
        Ok(())
    });
}
