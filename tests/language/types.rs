//! Structs, enums, consts and derives.

use ambidex::prelude::*;
use std::cmp::Ordering;

#[portable]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Rect {
    w: f32,
    h: f32,
}

#[portable]
impl Rect {
    const UNIT: Self = Self { w: 1.0, h: 1.0 };

    fn square(side: f32) -> Self {
        Self { w: side, h: side }
    }

    fn area(&self) -> f32 {
        self.w * self.h
    }

    fn grow(&mut self, by: f32) {
        self.w += by;
    }

    fn height_mut(&mut self) -> &mut f32 {
        &mut self.h
    }

    fn flipped(mut self) -> Self {
        std::mem::swap(&mut self.w, &mut self.h);
        self
    }
}

same!(methods_borrow_as_rust_does(n) -> [f32; 5] {
    let mut rect = Rect::square(n as f32);
    rect.grow(rect.area());
    *rect.height_mut() += 0.5;
    let deep = &&rect;
    let updated = Rect { w: 2.0, ..rect };
    [deep.area(), deep.flipped().w, Rect::area(&updated), Rect::UNIT.area(), Rect::default().h]
});

#[portable]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Shape {
    #[default]
    A,
    Dot,
    Circle(f32),
    Block {
        size: Rect,
        count: u8,
    },
}

#[portable]
fn shape(n: u32) -> Shape {
    match n % 4 {
        0 => Shape::A,
        1 => Shape::Dot,
        2 => Shape::Circle(n as f32),
        _ => Shape::Block {
            size: Rect::square(2.0),
            count: n as u8,
        },
    }
}

same!(enums_with_data(n) -> [f32; 2] {
    use Shape::*;
    let mut chosen = shape(n);
    if let Circle(radius) = &mut chosen {
        *radius += 1.0;
    }
    let area = match chosen {
        A => -1.0,
        Dot => 0.0,
        Shape::Circle(radius) => 3.0 * radius * radius,
        Block { size: Rect { w, h }, count } => w * h * f32::from(count),
    };
    [
        area,
        Some(n as f32)
            .map(Shape::Circle)
            .map_or(0.0, |made| if made == chosen { 1.0 } else { 2.0 }),
    ]
});

same!(variants_keep_their_meaning_when_renamed(n) -> u32 {
    use Shape::{A as Dot, Block as Circle, Circle as Block, Dot as A};
    let made = if n > 20 {
        Block(1.0)
    } else if n > 18 {
        Dot
    } else if n > 16 {
        Circle {
            size: Rect::UNIT,
            count: 9,
        }
    } else {
        shape(n)
    };
    match Some(made) {
        Some(Dot) => 1,
        Some(A) => 2,
        Some(Block(_)) => 3,
        Some(Circle { count, .. }) => count.into(),
        None => 0,
    }
});

#[portable]
enum Tree<T> {
    Leaf,
    Node(T),
}

same!(imported_variants_of_a_generic_enum(n) -> u32 {
    use Tree::*;
    let tree = if n > 5 { Node(&n) } else { Leaf };
    match (&tree, n) {
        (Leaf, 0) | (Node(7), _) => 1,
        (Leaf, _) => 2,
        (Node(value), _) => **value,
    }
});

same!(derived_comparisons(n) -> [u8; 7] {
    let a = shape(n);
    let b = shape(n / 2 + 2);
    let nan = Rect { w: f32::NAN, h: 0.0 };
    let order = match (n, 1).cmp(&(9, n)) {
        Ordering::Less => 1,
        Ordering::Equal => 2,
        Ordering::Greater => 3,
    };
    [
        (a == b) as u8,
        (a < b) as u8,
        (a >= b) as u8,
        (a == Shape::default()) as u8,
        (nan <= nan || nan == nan) as u8,
        order,
        ([n, 2] < [7, n]) as u8,
    ]
});

#[portable]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(i8)]
enum Level {
    High = 100,
    Low = -3,
    Next,
}

same!(discriminants(n) -> [i32; 3] {
    let level = [Level::High, Level::Low, Level::Next][n as usize % 3];
    [level as i32, level as u8 as i32, level.max(Level::Next) as i32]
});

same!(arrays_of_enums_and_structs(n) -> f32 {
    let mut stack = [None; 6];
    for depth in 0..n as usize % 7 {
        stack[depth] = Some((shape(n + depth as u32), [depth; 2]));
    }
    let mut total = 0.0;
    for entry in &stack {
        total += match entry {
            Some((Shape::Circle(radius), pair)) => radius + pair[n as usize % 2] as f32,
            Some(_) => 0.5,
            None => 0.25,
        };
    }
    total
});

const PRIMES: [u16; 6] = [2, 3, 5, 7, 11, 13];
const WEIGHTS: &[f32] = &[0.5, 0.25, 0.125];
const SHAPES: [Shape; 2] = [
    Shape::Circle(4.0),
    Shape::Block {
        size: Rect::UNIT,
        count: 3,
    },
];
static LARGE: [u32; 1 << 20] = [7; 1 << 20];

same!(consts_and_statics(n) -> [f32; 6] {
    const LOCAL: (u8, i16) = (3, -4);
    let index = n as usize;
    let from_table = if let Shape::Circle(radius) = SHAPES[index % 2] { radius } else { 0.0 };
    [
        PRIMES[index % 6].into(),
        WEIGHTS[index % WEIGHTS.len()] * std::f32::consts::PI,
        LARGE[index * 40_000] as f32,
        (LOCAL.0 as i16 * LOCAL.1) as f32,
        from_table,
        (const { 6 * 7 } + b"abc"[index % 3] as usize + size_of::<Rect>() + cfg!(test) as usize)
            as f32,
    ]
});

#[portable]
#[derive(Clone, Default)]
struct Grid2<T, const N: usize> {
    corner: (T, u8),
    best: Option<T>,
}

#[portable]
#[derive(Default)]
struct Tally {
    counts: [u32; 3],
    last: Option<Rect>,
    pair: (f32, bool),
}

same!(derived_default_and_clone(n) -> u32 {
    let mut tally = Tally::default();
    tally.counts[n as usize % 3] += 2;
    let original: Grid2<u32, 2> = Grid2 { corner: (n, 1), best: Default::default() };
    let mut copy = original.clone();
    copy.corner.0 += 1;
    tally.counts[1]
        + tally.last.is_none() as u32
        + tally.pair.1 as u32
        + original.corner.0 * copy.corner.0
        + copy.best.unwrap_or_default()
});

#[portable]
#[derive(Debug)]
enum Failure {
    Odd,
    Large(u32),
}

#[portable]
struct Code(u32);

#[portable]
impl From<Failure> for Code {
    fn from(failure: Failure) -> Self {
        Self(if let Failure::Large(by) = failure {
            by
        } else {
            1000
        })
    }
}

#[portable]
fn checked_half(n: u32) -> Result<u32, Failure> {
    match n {
        16.. => Err(Failure::Large(n - 15)),
        _ if n % 2 == 1 => Err(Failure::Odd),
        _ => Ok(n / 2),
    }
}

#[portable]
fn checked_quarter(n: u32) -> Result<u32, Code> {
    Ok(checked_half(checked_half(n)?)?)
}

same!(question_mark_converts_errors(n) -> [u32; 2] {
    [
        checked_quarter(n).unwrap_or_else(|Code(code)| code + 100),
        u8::try_from(n as i32 * 20 - 40).map_or(999, u32::from),
    ]
});

/// Its derives come first.
#[derive(Clone, Copy, Debug)] // Some are here,
#[repr(C)]
#[derive(
    Default, // and some here.
    PartialEq,
)]
#[portable]
struct DerivedFirst(u32, bool);

same!(derives_above_the_attribute(n) -> u32 {
    (DerivedFirst(n, false) == DerivedFirst::default()).into()
});
