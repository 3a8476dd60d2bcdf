//! The types of generated values. All are `Copy`.

use std::fmt::{self, Display};

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub struct Integer {
    pub name: &'static str,
    pub bits: u32,
}

impl Integer {
    pub const U32: Self = Self {
        name: "u32",
        bits: 32,
    };
    pub const U64: Self = Self {
        name: "u64",
        bits: 64,
    };
    pub const USIZE: Self = Self {
        name: "usize",
        bits: 64,
    };
    /// Those whose whole range has more items than a `usize` can count.
    pub const WIDE: [Self; 3] = [
        Self::U64,
        Self::USIZE,
        Self {
            name: "i64",
            bits: 64,
        },
    ];

    pub fn random(rng: &mut Rng) -> Self {
        let names = [
            ["u8", "i8"],
            ["u16", "i16"],
            ["u32", "i32"],
            ["u32", "i32"],
            ["u64", "i64"],
            ["usize", "isize"],
        ];
        let row = rng.usize(..names.len());
        Self {
            name: names[row][rng.usize(..2)],
            bits: [8, 16, 32, 32, 64, 64][row],
        }
    }

    pub fn signed(self) -> bool {
        self.name.starts_with('i')
    }

    pub fn literal(self, rng: &mut Rng) -> String {
        let name = self.name;
        let greatest = u64::MAX >> (64 - self.bits + u32::from(self.signed()));
        let size = match rng.u8(..10) {
            0 => return format!("{name}::MAX"),
            1 => return format!("{name}::MIN"),
            2 => rng.u64(..=greatest),
            3 => greatest >> rng.u32(..self.bits),
            4 => (1 << rng.u32(..self.bits)).min(greatest),
            _ => rng.u64(..10),
        };
        if self.signed() && rng.u8(..3) == 0 {
            format!("(-{size}{name})")
        } else {
            format!("{size}{name}")
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    Integer(Integer),
    Float(&'static str),
    Array(Box<Type>, usize),
    Option(Box<Type>),
    Tuple(Box<[Type; 2]>),
    /// The struct `Pair`.
    Pair(Box<[Type; 2]>),
    /// The enum `Choice`.
    Choice(Box<[Type; 2]>),
}

impl Type {
    pub fn random(rng: &mut Rng, depth: u32) -> Self {
        let kind = rng.u8(..if depth == 0 { 11 } else { 19 });
        let mut part = || Self::random(rng, depth - 1);
        match kind {
            0 => Self::Bool,
            1 => Self::float(rng),
            2..11 => Self::Integer(Integer::random(rng)),
            11..14 => Self::Array(part().into(), rng.usize(1..7)),
            14 => Self::Option(part().into()),
            15 => Self::Tuple([part(), part()].into()),
            16 => Self::Pair([part(), part()].into()),
            _ => Self::Choice([part(), part()].into()),
        }
    }

    pub fn float(rng: &mut Rng) -> Self {
        Self::Float(["f32", "f64"][rng.usize(..2)])
    }

    pub fn contains(&self, wanted: &Self) -> bool {
        self == wanted
            || match self {
                Self::Array(element, _) => element.contains(wanted),
                Self::Tuple(parts) | Self::Pair(parts) => {
                    parts.iter().any(|part| part.contains(wanted))
                }
                _ => false,
            }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Bool | Self::Integer(_) | Self::Float(_))
    }

    /// Whether it has `Ord`.
    pub fn is_ordered(&self) -> bool {
        match self {
            Self::Bool | Self::Integer(_) => true,
            Self::Float(_) => false,
            Self::Array(part, _) | Self::Option(part) => part.is_ordered(),
            Self::Tuple(parts) | Self::Pair(parts) | Self::Choice(parts) => {
                parts.iter().all(Self::is_ordered)
            }
        }
    }

    pub fn field(&self, index: usize) -> &'static str {
        if matches!(self, Self::Tuple(_)) {
            ["0", "1"][index]
        } else {
            ["first", "second"][index]
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Integer(Integer { name, .. }) | Self::Float(name) => write!(f, "{name}"),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::Tuple(parts) => write!(f, "({}, {})", parts[0], parts[1]),
            Self::Pair(parts) => write!(f, "Pair<{}, {}>", parts[0], parts[1]),
            Self::Choice(parts) => write!(f, "Choice<{}, {}>", parts[0], parts[1]),
        }
    }
}
