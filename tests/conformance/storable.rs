//! Buffers of `bool` and of enums, of which not all bytes are a value.

use crate::common::{assert_mentions, each};
use ambidex::{Array, ArrayRef, Border, ErrorKind, Storable, prelude::*};

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Ground {
    Bare,
    Tree,
    Fire,
}

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(i16)]
enum Charge {
    Negative = -300,
    Positive = 7,
}

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u64)]
enum Wide {
    Low,
    High = 1 << 40,
}

#[test]
fn bools_are_read_written_and_scattered() {
    #[kernel]
    fn sieve(space: &Space, odd: &bool, all: &[bool], pair: &mut [bool; 2], reversed: &mut [bool]) {
        *pair = [
            !*odd,
            all[(space.x + 1) % all.len()] && space.x.is_multiple_of(3),
        ];
        reversed[space.size_x - 1 - space.x] = space.x < 5;
    }
    each(|device| {
        let n = 70;
        let odd: Vec<_> = (0..n).map(|x| x % 2 == 1).collect();
        let on_device = device.upload(&odd)?;
        let mut pairs = device.zeros(n)?;
        let mut reversed = vec![false; n];
        sieve::run(device, n, &on_device, &odd, &mut pairs, &mut reversed)?;
        let expected: Vec<_> = (0..n).map(|x| [x % 2 == 0, x % 6 == 0]).collect();
        assert_eq!(pairs.to_vec()?, expected);
        assert_eq!(pollster::block_on(pairs.to_vec_async())?, expected);
        assert_eq!(reversed, Vec::from_iter((0..n).map(|x| x >= n - 5)));
        pairs.slice_mut(1..).fill([true, false])?;
        assert_eq!(pairs.slice(..2).to_vec()?, [[true, true], [true, false]]);
        Ok(())
    });
}

#[test]
fn an_array_of_enums_steps_as_its_plain_function_does() {
    #[kernel]
    fn burn(space: &Space, old: ArrayRef<'_, Ground, 2>, new: &mut Ground) {
        let [y, x] = [space.y as isize, space.x as isize];
        let is_fire = |dx| old.at([y, x + dx], Border::Constant(Ground::Bare)) == Ground::Fire;
        *new = match old[[space.y, space.x]] {
            Ground::Tree if is_fire(-1) || is_fire(1) => Ground::Fire,
            Ground::Fire => Ground::Bare,
            other => other,
        };
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let kinds = [Ground::Bare, Ground::Tree, Ground::Fire];
    let old: Vec<_> = (0..3 * 45).map(|_| kinds[rng.usize(..3)]).collect();
    let mut expected = old.clone();
    for (at, new) in expected.iter_mut().enumerate() {
        burn(
            &Space::cpu_xy(at % 45, at / 45, 45, 3),
            ArrayRef::new(&old, [3, 45]),
            new,
        );
    }
    each(|device| {
        let old = Array::new(device.upload(&old)?, [3, 45])?;
        let mut new = Array::zeros(device, [3, 45])?;
        burn::run(device, old.grid(), &old, &mut new)?;
        assert_eq!(new.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn enums_keep_their_own_discriminants() {
    #[kernel]
    fn flip(_: &Space, charge: &mut Charge, wide: &mut Wide, number: &mut i32) {
        *number = *charge as i32;
        (*charge, *wide) = match *wide {
            Wide::Low => (Charge::Negative, Wide::High),
            Wide::High => (Charge::Positive, Wide::Low),
        };
    }
    #[kernel]
    fn copy<T: Storable>(_: &Space, from: &T, to: &mut T) {
        *to = *from;
    }
    each(|device| {
        let mut charges = device.upload(&[Charge::Positive, Charge::Negative])?;
        let mut wide = [Wide::Low, Wide::High];
        let mut numbers = [0; 2];
        device.flow(|flow| {
            let mut kept = flow.upload_from(&charges)?;
            flip::run(flow, 2, &mut kept, &mut wide, &mut numbers)?;
            copy::run(flow, 2, &kept, &mut charges)
        })?;
        assert_eq!(charges.to_vec()?, [Charge::Negative, Charge::Positive]);
        assert_eq!((wide, numbers), ([Wide::High, Wide::Low], [7, -300]));

        let error = device.zeros::<Charge>(1).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert_mentions(&error, &["Charge", "zeros", "`upload`"]);
        Ok(())
    });
}
