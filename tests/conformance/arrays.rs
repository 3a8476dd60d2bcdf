//! Arrays with a shape, their views, and borders.

use crate::common::{assert_mentions, each, each_where, fault, seeds};
use ambidex::{
    Array, ArrayMut, ArrayRef, ArrayView, Border, DeviceKind, Element, ErrorKind, Result, ops,
    prelude::*,
};

/// An array whose elements count up from 0.
fn counting<const N: usize>(device: &Device, shape: [usize; N]) -> Result<Array<i32, N>> {
    let elements: Vec<_> = (0..shape.iter().product::<usize>() as i32).collect();
    Array::new(device.upload(&elements)?, shape)
}

#[kernel]
fn copy<T: Element>(_: &Space, from: &T, to: &mut T) {
    *to = *from;
}

#[kernel]
fn look_up(_: &Space, a: ArrayRef<i32, 2>, place: &[usize; 2], out: &mut i32) {
    *out = a[*place]; // look up
}

#[test]
fn each_axis_is_checked_by_itself() {
    each(|device| {
        let a = counting(device, [3, 4])?;
        assert_eq!((a.shape(), a.grid()), ([3, 4], Grid::new([4, 3])));
        let mut out = [0; 2];
        look_up::run(device, 2, &a, &[[2, 3], [1, 0]], &mut out)?;
        assert_eq!(out, [11, 4]);
        for (place, text) in [
            ([0, 4], "axis 1: the len is 4 but the index is 4"),
            ([3, 0], "axis 0: the len is 3 but the index is 3"),
            ([1, usize::MAX], "axis 1: the len is 4 but the index is -1"),
        ] {
            let error = fault(
                device,
                look_up::run(device, 2, &a, &[[0, 0], place], &mut out),
            );
            assert_mentions(&error, &[text]);
            assert_eq!(
                (error.file(), error.point()),
                (Some(file!()), Some([1, 0, 0]))
            );
            let line = include_str!("arrays.rs")
                .lines()
                .nth(error.line().unwrap() as usize - 1);
            assert!(line.unwrap().ends_with("// look up"));
        }
        Ok(())
    });
}

#[kernel]
fn extend(
    space: &Space,
    row: ArrayRef<'_, i32, 1>,
    first: isize,
    border: Border<i32>,
    out: &mut i32,
) {
    *out = row.at([first + space.x as isize], border);
}

#[test]
fn borders_repeat_without_end() {
    each(|device| {
        for (border, expected) in [
            (Border::Clamp, "111111111233333333"),
            (Border::Wrap, "231231231231231231"),
            (Border::Mirror, "123212321232123212"),
            (Border::Reflect, "211233211233211233"),
            (Border::Constant(0), "000000001230000000"),
        ] {
            let mut out = [0; 18];
            extend::run(device, 18, &[1, 2, 3], -8, border, &mut out)?;
            assert_eq!(
                out.map(|digit| digit.to_string()).concat(),
                expected,
                "{border:?}"
            );

            // The far ends of `isize`, and rows too short to have a middle.
            for (row, first) in [
                (&[7][..], -9),
                (&[1, 2], -9),
                (&[1, 2, 3], isize::MIN),
                (&[1, 2, 3], isize::MAX - 17),
            ] {
                extend::run(device, 18, &row, first, border, &mut out)?;
                let plain = |x| ArrayRef::new(row, [row.len()]).at([first + x as isize], border);
                assert_eq!(out, std::array::from_fn(plain), "{border:?} from {first}");
            }
        }
        let nothing = [0; 0];
        let mut out = [0];
        extend::run(device, 1, &nothing, 0, Border::Constant(5), &mut out)?;
        assert_eq!(out, [5]);
        let error = fault(
            device,
            extend::run(device, 1, &nothing, 0, Border::Wrap, &mut out),
        );
        assert_mentions(&error, &["axis 0 is empty"]);
        Ok(())
    });
}

#[test]
fn a_stencil_agrees_with_its_plain_function_at_every_border() {
    #[kernel]
    fn weigh<const BORDER: usize>(space: &Space, a: ArrayRef<'_, i32, 2>, out: &mut i32) {
        let borders = [
            Border::Clamp,
            Border::Wrap,
            Border::Mirror,
            Border::Reflect,
            Border::Constant(-7),
        ];
        *out = 0;
        for dy in -1..=1 {
            for dx in -2..=2 {
                let place = [space.y as isize + dy, space.x as isize + dx];
                *out += a.at(place, borders[BORDER]) * (5 * dy + dx + 8) as i32;
            }
        }
    }
    fn check<const BORDER: usize>(device: &Device) -> Result<()> {
        for [h, w] in [[5, 150], [1, 2]] {
            let a = counting(device, [h, w])?;
            let mut out = Array::zeros(device, [h, w])?;
            weigh::run::<BORDER>(device, a.grid(), &a, &mut out)?;
            let elements = a.to_vec()?;
            for (at, got) in out.to_vec()?.into_iter().enumerate() {
                let space = Space::cpu_xy(at % w, at / w, w, h);
                let mut expected = 0;
                weigh::<BORDER>(&space, ArrayRef::new(&elements, [h, w]), &mut expected);
                assert_eq!(got, expected, "border {BORDER}, element {at} of {h} by {w}");
            }
        }
        Ok(())
    }
    each(|device| {
        [check::<0>, check::<1>, check::<2>, check::<3>, check::<4>]
            .iter()
            .try_for_each(|check| check(device))
    });
}

#[test]
fn the_interior_of_a_padded_field_is_taken_by_point() {
    #[kernel]
    fn laplace(space: &Space, u: ArrayRef<'_, i32, 2>, out: &mut i32) {
        let [y, x] = [space.y + 1, space.x + 1];
        *out = u[[y - 1, x]] + u[[y + 1, x]] + u[[y, x - 1]] + u[[y, x + 1]] - 3 * u[[y, x]];
    }
    each(|device| {
        let [h, w] = [6, 37];
        let u = counting(device, [h, w])?;
        let mut next = Array::zeros(device, [h, w])?;
        next.fill(-1)?;
        // In two parts, of which each takes just its own rows.
        for part in [0..1, 1..h - 2] {
            let mut rows = next.slice_mut([part.start + 1..part.end + 1, 1..w - 1]);
            laplace::run(device, Grid::new([w - 2, h - 2]).part(part), &u, &mut rows)?;
        }
        let is_inside = |at| (1..h - 1).contains(&(at / w)) && (1..w - 1).contains(&(at % w));
        let expected: Vec<_> = (0..h * w)
            .map(|at| if is_inside(at) { at as i32 } else { -1 })
            .collect();
        assert_eq!(next.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn narrow_elements_beside_a_view_are_left_alone() {
    each(|device| {
        let mut a = Array::<u8, 2>::zeros(device, [3, 5])?;
        let from = Array::new(device.upload(&[1, 2, 3, 4, 5, 6])?, [3, 2])?;
        copy::run(device, [2, 3], &from, &mut a.slice_mut((.., 1..=2)))?;
        assert_eq!(a.to_vec()?, [0, 1, 2, 0, 0, 0, 3, 4, 0, 0, 0, 5, 6, 0, 0]);
        Ok(())
    });
}

#[test]
fn a_kernel_scatters_into_a_transposed_view() {
    #[kernel]
    fn mark(space: &Space, mut a: ArrayMut<'_, i32, 2>) {
        let [h, w] = a.shape();
        a[[space.x, w - 1]] = (10 * h + space.x) as i32;
        if let Some(first) = a.get_mut([space.x + 1, 0]) {
            *first += 100;
        }
    }
    each(|device| {
        let mut a = counting(device, [2, 3])?;
        mark::run(device, 3, &mut a.permute_mut([1, 0]))?;
        assert_eq!(a.to_vec()?, [0, 101, 102, 30, 31, 32]);
        Ok(())
    });
}

#[test]
fn a_view_goes_wherever_a_buffer_does() {
    #[kernel]
    fn shift(space: &Space, from: &[i32], to: &mut [i32]) {
        to[(space.x + 1) % to.len()] += from[space.x];
    }
    each(|device| {
        let a = counting(device, [2, 3])?;
        let transposed = a.permute([1, 0]);
        assert_eq!(ops::sum(device, &a.slice((.., 1..)))?, 12);
        assert_eq!(
            device.upload_from(&transposed)?.to_vec()?,
            [0, 3, 1, 4, 2, 5]
        );
        assert_eq!(transposed.to_device(&Device::check())?.shape(), [3, 2]);

        let mut b = counting(device, [3, 3])?;
        shift::run(device, 6, &transposed, &mut b.slice_mut((.., 1..)))?;
        assert_eq!(b.to_vec()?, [0, 6, 2, 3, 7, 6, 6, 11, 10]);
        ops::sort(device, &mut b.slice_mut((.., 1..)))?;
        assert_eq!(b.to_vec()?, [0, 2, 6, 3, 6, 7, 6, 10, 11]);
        b.slice_mut((.., ..2)).copy_from(&transposed)?;
        b.slice_mut((.., 2..)).write(&[7, 8, 9])?;
        assert_eq!(b.try_clone()?.to_vec()?, [0, 3, 7, 1, 4, 8, 2, 5, 9]);
        Ok(())
    });
}

#[test]
fn a_wrong_shape_rank_or_view_is_an_error_with_both_sides() {
    each(|device| {
        let a = counting(device, [2, 3])?;
        let mut b = counting(device, [3, 2])?;
        let cube = counting(device, [1, 2, 3])?;
        let mut out = [0; 6];
        let past_the_end = a.slice([0..2, 1..4]);
        for (result, texts) in [
            (
                Array::new(device.zeros::<u8>(5)?, [2, 3]).map(drop),
                ["5", "[2, 3]"],
            ),
            (
                Array::<u8, 2>::zeros(device, [usize::MAX, 2]).map(drop),
                ["overflows", ", 2]"],
            ),
            (
                Array::<i32, 2>::upload(device, &cube).map(drop),
                ["[1, 2, 3]", "rank 2"],
            ),
            (
                copy::run(device, a.grid(), &a, &mut b),
                ["`to` has the shape [3, 2]", "[2, 3]"],
            ),
            (
                copy::run(device, 6, &a, &mut out),
                ["`from` has the shape [2, 3]", "[6]"],
            ),
            (
                look_up::run(device, 1, &cube, &[[0, 0]], &mut [0]),
                ["`a` has the shape [1, 2, 3]", "rank 2"],
            ),
            (
                look_up::run(device, 1, &out, &[[0, 0]], &mut [0]),
                ["`a` has the shape [6]", "rank 2"],
            ),
            (b.copy_from(&a), ["[2, 3]", "[3, 2]"]),
            (past_the_end.to_vec().map(drop), ["[2, 3]", "[0..2, 1..4]"]),
            (
                past_the_end.permute([1, 0]).to_vec().map(drop),
                ["[2, 3]", "[0..2, 1..4]"],
            ),
            (
                copy::run(device, [2, 2], &past_the_end, &mut [0; 4]),
                ["[2, 3]", "[0..2, 1..4]"],
            ),
            (
                look_up::run(device, 1, &past_the_end, &[[0, 0]], &mut [0]),
                ["[2, 3]", "1..4"],
            ),
            (
                ops::sum(device, &past_the_end).map(drop),
                ["[2, 3]", "[0..2, 1..4]"],
            ),
            (
                b.slice_mut([0..4, 0..1]).fill(0),
                ["[3, 2]", "[0..4, 0..1]"],
            ),
            (a.permute([1, 1]).to_vec().map(drop), ["[2, 3]", "[1, 1]"]),
            (
                a.broadcast([2, 2, 2]).to_vec().map(drop),
                ["[2, 3]", "[2, 2, 2]"],
            ),
            (a.broadcast([3]).to_vec().map(drop), ["[2, 3]", "[3]"]),
        ] {
            let error = result.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert_mentions(&error, &texts);
        }
        assert_eq!(b.to_vec()?, [0, 1, 2, 3, 4, 5]);
        Ok(())
    });
}

#[test]
fn poison_passes_through_views_and_their_copies() {
    #[kernel]
    fn overrun(space: &Space, from: &[i32], to: &mut [i32]) {
        to[space.x] = from[space.x];
    }
    each(|device| {
        let mut a = counting(device, [3, 3])?;
        let launched = overrun::run(device, 7, &[0; 7], &mut a.slice_mut((.., 1..)));
        let error = fault(device, launched);
        assert_eq!(a.to_vec(), Err(error.clone()));
        let mut next = device.zeros(3)?;
        let _ = overrun::run(device, 3, &a.slice((.., ..1)), &mut next);
        assert_eq!(next.to_vec(), Err(error));
        a.fill(1)?;
        assert_eq!(a.permute([1, 0]).to_vec()?, [1; 9]);
        Ok(())
    });
}

#[test]
fn a_padding_cell_has_no_element_of_a_view() {
    #[kernel]
    fn share(space: &Space, x: &mut i32) {
        *x = space.tile_sum(1);
    }
    each(|device| {
        let mut a = counting(device, [3, 4])?;
        share::run(
            device,
            Grid::new([2, 3]).tile([2, 1]),
            &mut a.slice_mut((.., 1..3)),
        )?;
        assert_eq!(a.to_vec()?, [0, 2, 2, 3, 4, 2, 2, 7, 8, 2, 2, 11]);
        let launched = share::run(
            device,
            Grid::new([3, 3]).tile([2, 1]),
            &mut a.slice_mut((.., 1..)),
        );
        assert_mentions(&fault(device, launched), &["`x`", "padding cell"]);
        Ok(())
    });
}

#[test]
fn the_checker_finds_a_race_on_an_array() {
    #[kernel]
    fn collide(space: &Space, mut a: ArrayMut<'_, i32, 2>) {
        a[[1, space.x / 2]] = 1;
    }
    each_where(
        |device| device.kind() == DeviceKind::Check,
        |device| {
            let error = collide::run(device, 4, &mut counting(device, [2, 2])?).unwrap_err();
            assert_eq!(
                (error.kind(), error.file()),
                (ErrorKind::Race, Some(file!()))
            );
            Ok(())
        },
    );
}

#[test]
fn launches_on_overlapping_views_keep_their_order_in_a_flow_and_on_a_split_device() {
    let split = Device::split([Device::check(), Device::auto().unwrap()]).unwrap();
    let check = |device: &Device| {
        let a = counting(device, [40, 3])?;
        let mut out = Array::zeros(device, [3, 39])?;
        device.flow(|flow| {
            let mut t = Array::zeros(flow, [40, 3])?;
            copy::run(flow, a.grid(), &a, &mut t)?;
            copy::run(
                flow,
                [1, 40],
                &a.slice((.., ..1)),
                &mut t.slice_mut((.., 2..)),
            )?;
            copy::run(
                flow,
                out.grid(),
                &t.slice((1.., ..)).permute([1, 0]),
                &mut out,
            )
        })?;
        let expected: Vec<_> = [0, 1, 0]
            .iter()
            .flat_map(|x| (1..40).map(move |y| 3 * y + x))
            .collect();
        assert_eq!(out.to_vec()?, expected);
        Ok(())
    };
    each(check);
    let _shared = crate::common::share_devices();
    check(&split).unwrap();
}

/// A view, as the element of the whole array that stands at each of its places.
struct Model {
    shape: [usize; 4],
    elements: Vec<i32>,
}

impl Model {
    /// `source` gives the place in this model of each place in the new one.
    fn remade(&self, shape: [usize; 4], source: impl Fn([usize; 4]) -> [usize; 4]) -> Self {
        let old = ArrayRef::new(&self.elements, self.shape);
        let [_, d, h, w] = shape;
        let place = |at| [at / w / h / d, at / w / h % d, at / w % h, at % w];
        let elements = (0..shape.iter().product()).map(|at| old[source(place(at))]);
        Self {
            shape,
            elements: elements.collect(),
        }
    }
}

/// Takes a random slice, permutation or broadcast of both.
fn vary<'a>(
    view: &ArrayView<'a, i32, 4>,
    model: &Model,
    rng: &mut fastrand::Rng,
) -> (ArrayView<'a, i32, 4>, Model) {
    match rng.u8(..3) {
        0 => {
            let ranges = model.shape.map(|len| {
                let start = rng.usize(..=len / 2);
                start..rng.usize((start + len).div_ceil(2)..=len)
            });
            let shape = ranges.clone().map(|range| range.len());
            let model = model.remade(shape, |place| {
                std::array::from_fn(|axis| place[axis] + ranges[axis].start)
            });
            (view.slice(ranges), model)
        }
        1 => {
            let mut order = [0, 1, 2, 3];
            rng.shuffle(&mut order);
            let back = |axis| order.iter().position(|&it| it == axis).unwrap();
            let model = model.remade(order.map(|axis| model.shape[axis]), |place| {
                std::array::from_fn(|axis| place[back(axis)])
            });
            (view.permute(order), model)
        }
        _ => {
            let shape = model
                .shape
                .map(|len| if len == 1 { rng.usize(1..4) } else { len });
            let model = model.remade(shape, |place| {
                std::array::from_fn(|axis| place[axis] % model.shape[axis])
            });
            (view.broadcast(shape), model)
        }
    }
}

#[test]
fn random_views_hold_the_elements_of_their_model() {
    #[kernel]
    fn flatten(space: &Space, a: ArrayRef<'_, i32, 4>, out: &mut i32) {
        let depth = a.shape()[1];
        *out = a[[space.z / depth, space.z % depth, space.y, space.x]];
    }
    each(|device| {
        for seed in seeds(6) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let shape = [
                rng.usize(1..3),
                rng.usize(1..4),
                rng.usize(1..6),
                rng.usize(1..40),
            ];
            let whole = counting(device, shape)?;
            let mut view = whole.view();
            let mut model = Model {
                shape,
                elements: whole.to_vec()?,
            };
            for _ in 0..3 {
                (view, model) = vary(&view, &model, &mut rng);
            }
            assert_eq!(view.shape(), model.shape, "seed {seed}");
            assert_eq!(view.to_vec()?, model.elements, "seed {seed}");
            let mut out = vec![0; view.len()];
            flatten::run(device, view.grid(), &view, &mut out)?;
            assert_eq!(out, model.elements, "seed {seed}");
            out.fill(0);
            copy::run(device, view.grid(), &view, &mut out)?;
            assert_eq!(out, model.elements, "seed {seed}");
        }
        Ok(())
    });
}
