//! Every operation, with operands that vary, that are uniform and that are constant.

use super::*;
use ambidex_core::ir::{BinOp, Cmp, Type, UnOp};
use std::fmt::{Debug, Write};

const NUMBERS: [Type; 4] = [Type::I32, Type::I64, Type::F32, Type::F64];
/// Results that a kernel stores for each point.
const RESULTS: usize = 64;

fn name(of: impl Debug) -> String {
    format!("{of:?}").to_lowercase()
}

fn edges(ty: Type) -> Vec<u64> {
    let floats = [
        0.0,
        -0.0,
        0.5,
        -1.5,
        2.5,
        1e-40,
        16777217.0,
        2147483520.0,
        -2147483648.0,
        3e9,
        4e18,
        1e19,
        -7e15,
    ];
    let floats = floats
        .into_iter()
        .chain([1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
    let top = 1 << (ty.bits() - 1);
    match ty {
        Type::F32 => floats.map(|x| (x as f32).to_bits().into()).collect(),
        Type::F64 => floats.map(f64::to_bits).collect(),
        _ => [
            0,
            1,
            2,
            7,
            31,
            0x100_0001,
            0xffff_ffff,
            top - 1,
            top,
            top + 0x81,
            0x8000_0080_0000_0001,
            0x9e37_79b9_7f4a_7c15,
            !6,
            !0,
        ]
        .map(|bits| bits & ty.mask())
        .into(),
    }
}

/// A kernel over each pair of edge values.
struct Table {
    ty: Type,
    body: String,
    results: usize,
}

impl Table {
    fn new(ty: Type) -> Self {
        Self {
            ty,
            body: String::new(),
            results: 0,
        }
    }

    /// Adds statements that define `$r` from `$a` and `$b`, with each kind of operand.
    fn add(&mut self, result: Type, statements: &str) {
        let constant = if self.ty.is_float() {
            format!("2.5{}", name(self.ty))
        } else {
            format!("7{}", name(self.ty))
        };
        for (a, b) in [
            ("a", "b"),
            ("u", "v"),
            ("a", "v"),
            ("a", &constant),
            (&constant, "b"),
            ("u", &constant),
        ] {
            let number = self.results;
            let ty = name(result);
            let mut text = format!("{statements}\n");
            match result {
                Type::Bool => {
                    text += "$s: i32 = select $r, 1i32, 0i32\nstore i32 out[slot * SIZE + AT], $s"
                }
                // NaNs may differ in their payloads.
                Type::F32 | Type::F64 => write!(
                    text,
                    "$n: bool = feq $r, $r\n$s: {ty} = select $n, $r, 42.0{ty}\nstore {ty} \
                     out[slot * SIZE + AT], $s"
                )
                .unwrap(),
                _ => write!(text, "store {ty} out[slot * SIZE + AT], $r").unwrap(),
            }
            let text = text
                .replace("$a", a)
                .replace("$b", b)
                .replace('$', &format!("t{number}_"));
            self.body += &text
                .replace("SIZE", &(8 * RESULTS).to_string())
                .replace("AT", &(8 * number).to_string());
            self.body.push('\n');
            self.results += 1;
        }
        if self.results + 6 > RESULTS {
            self.check();
        }
    }

    fn check(&mut self) {
        let ty = name(self.ty);
        let body = std::mem::take(&mut self.body);
        let edges = edges(self.ty);
        let subject = Subject::new(&format!(
            "kernel \"table\"\n in = buffer \"in\" 16 per_point\n out = buffer \"out\" {} \
             per_point writable
             args = args \"args\" 16\n slot: i64 = slot
             a: {ty} = load {ty} in[slot * 16 + 0]\n b: {ty} = load {ty} in[slot * 16 + 8]
             u: {ty} = load {ty} args[0i64 * 1 + 0]\n v: {ty} = load {ty} args[0i64 * 1 + \
             8]\n{body} return",
            8 * RESULTS
        ));
        let pairs: Vec<[u64; 2]> = edges
            .iter()
            .flat_map(|&a| edges.iter().map(move |&b| [a, b]))
            .collect();
        for (round, uniform) in pairs.iter().enumerate() {
            let points = if round % edges.len() == round / edges.len() {
                &pairs[..]
            } else {
                &pairs[..1]
            };
            let buffers = [
                bytemuck::cast_slice(points).to_vec(),
                vec![0; points.len() * 8 * RESULTS],
            ];
            subject
                .check(points.len(), bytemuck::bytes_of(uniform), &buffers)
                .unwrap();
        }
        self.results = 0;
    }
}

#[test]
fn arithmetic() {
    for ty in NUMBERS {
        let mut table = Table::new(ty);
        let t = name(ty);
        for &op in BinOp::ALL
            .iter()
            .filter(|op| name(op).starts_with('f') == ty.is_float())
        {
            let second = match op {
                BinOp::Shl | BinOp::UShr | BinOp::SShr => {
                    format!("$c: {t} = and $b, {}{t}", ty.bits() - 1)
                }
                // Neither 0 nor -1 may divide.
                BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem => {
                    format!(
                        "$p: {t} = add $b, 1{t}\n$z: bool = ule $p, 1{t}\n$c: {t} = select $z, \
                         3{t}, $b"
                    )
                }
                _ => format!("$c: {t} = select true, $b, $b"),
            };
            table.add(ty, &format!("{second}\n$r: {t} = {} $a, $c", name(op)));
        }
        let is_integer = |op: &UnOp| {
            matches!(
                op,
                UnOp::Not | UnOp::LeadingZeros | UnOp::TrailingZeros | UnOp::CountOnes
            )
        };
        for op in UnOp::ALL
            .iter()
            .filter(|op| is_integer(op) != ty.is_float() && !name(op).starts_with("approx"))
        {
            table.add(ty, &format!("$r: {t} = {} $a", name(op)));
        }
        if ty.is_float() {
            table.add(ty, &format!("$r: {t} = fma $a, $b, $a"));
            table.add(
                ty,
                &format!("$p: {t} = fadd $a, $b\n$r: {t} = fma $p, $b, 0.25{t}"),
            );
            table.add(
                ty,
                &format!("$c: bool = flt $a, $b\n$r: {t} = select $c, $a, $b"),
            );
            table.add(
                ty,
                &format!("$c: bool = flt $a, $b\n$r: {t} = select $c, $b, $a"),
            );
        } else {
            let down = ty.bits() - 5;
            table.add(
                ty,
                &format!(
                    "$h: {t} = shl $a, 5{t}\n$l: {t} = ushr $a, {down}{t}\n$r: {t} = or $l, $h"
                ),
            );
            table.add(ty, &format!("$n: {t} = not $b\n$r: {t} = and $a, $n"));
            table.add(
                Type::Bool,
                &format!("$m: {t} = and $a, $b\n$r: bool = ne $m, 0{t}"),
            );
        }
        table.check();
    }
}

#[test]
fn comparisons_and_masks() {
    for ty in NUMBERS {
        let mut table = Table::new(ty);
        let t = name(ty);
        let (less, add) = if ty.is_float() {
            ("flt", "fadd")
        } else {
            ("slt", "add")
        };
        let other = if ty.bits() == 32 { "i64" } else { "i32" };
        for cmp in Cmp::ALL
            .iter()
            .map(name)
            .filter(|cmp| cmp.starts_with('f') == ty.is_float())
        {
            let both = format!("$c: bool = {cmp} $a, $b\n$d: bool = {less} b, u");
            table.add(Type::Bool, &format!("$r: bool = {cmp} $a, $b"));
            table.add(
                Type::Bool,
                &format!("{both}\n$e: bool = not $c\n$r: bool = and $d, $e"),
            );
            table.add(
                ty,
                &format!(
                    "{both}\n$e: bool = xor $c, $d\n$p: {t} = {add} $a, $b\n$r: {t} = select $e, \
                     $p, $b"
                ),
            );
        }
        // Masks of one width that meet values and masks of the other.
        let mixed = format!(
            "$c: bool = {less} $a, $b\n$w: {other} = index\n$o: {other} = and $w, 5{other}"
        );
        table.add(
            Type::Bool,
            &format!("{mixed}\n$d: bool = eq $o, 4{other}\n$r: bool = or $c, $d"),
        );
        table.add(
            if other == "i64" { Type::I64 } else { Type::I32 },
            &format!("{mixed}\n$r: {other} = select $c, $o, 9{other}"),
        );
        table.check();
    }
}

#[test]
fn conversions() {
    for from in NUMBERS {
        let mut table = Table::new(from);
        let f = name(from);
        for to in NUMBERS.into_iter().filter(|&to| to != from) {
            let t = name(to);
            let plain: &[&str] = match (from.is_float(), to.is_float()) {
                (false, false) if to == Type::I64 => &["zeroextend", "signextend"],
                (false, false) => &["truncate"],
                (false, true) => &["signedtofloat", "unsignedtofloat"],
                (true, true) => &["floatresize"],
                (true, false) => &[],
            };
            let same_width = (from.bits() == to.bits()).then_some(&"bitcast");
            plain
                .iter()
                .chain(same_width)
                .for_each(|conversion| table.add(to, &format!("$r: {t} = {conversion} $a")));
            let half = 2f64.powi(to.bits() as i32 - 1);
            for (conversion, low, high) in [
                ("floattosigned", -half, half),
                ("floattounsigned", 0.0, 2.0 * half),
            ] {
                if plain.is_empty() {
                    let fits = format!(
                        "$l: bool = fle {low:?}{f}, $a\n$h: bool = flt $a, {high:?}{f}\n$k: bool \
                         = and $l, $h"
                    );
                    table.add(
                        to,
                        &format!(
                            "{fits}\n$c: {t} = {conversion} $a\n$r: {t} = select $k, $c, 0{t}"
                        ),
                    );
                }
            }
        }
        table.check();
    }
}

#[test]
fn approximations_are_close_and_keep_their_limits() {
    let subject = Subject::new(
        "kernel \"approximate\" fast_math\n x = buffer \"x\" 8 per_point writable\n slot: i64 = \
         slot
         a: f32 = load f32 x[slot * 8 + 0]\n r: f32 = approxrecip a\n s: f32 = approxrsqrt a
         store f32 x[slot * 8 + 0], r\n store f32 x[slot * 8 + 4], s\n return",
    );
    let inputs: Vec<[f32; 2]> = (0..200)
        .map(|i| [1.37f32.powi(i - 100), 0.0])
        .chain([[0.0; 2], [f32::INFINITY; 2]])
        .collect();
    for (cpu, kernel) in &subject.kernels {
        let found = run(
            kernel,
            &inputs.len().into(),
            &[],
            &[bytemuck::cast_slice(&inputs).to_vec()],
            true,
        )
        .unwrap();
        for ([x, _], found) in inputs
            .iter()
            .zip(bytemuck::pod_collect_to_vec::<u8, [f32; 2]>(&found[0]))
        {
            for (found, exact) in found.into_iter().zip([x.recip(), x.sqrt().recip()]) {
                assert!(
                    found.to_bits().abs_diff(exact.to_bits()) <= 4,
                    "{cpu:?}: {found} for {exact}"
                );
            }
        }
    }
}

#[test]
fn small_dividends_and_casts_to_indices() {
    let subject = Subject::new(
        "kernel \"small\"\n out = buffer \"out\" 16 per_point writable\n args = args \"args\" 8\n \
         slot: i64 = slot
         d: i32 = load i32 args[0i64 * 1 + 0]\n scale: f32 = load f32 args[0i64 * 1 + 4]
         raw: i32 = load i32 out[slot * 16 + 0]\n i: i32 = ushr raw, 11i32\n below: i32 = urem i, \
         d\n exact: i32 = sub i, below
         odd: i32 = and raw, 1i32\n near: i32 = sub exact, odd\n a: i32 = and near, 2097151i32
         q: i32 = udiv a, d\n r: i32 = urem a, 255i32\n store i32 out[slot * 16 + 0], q\n store \
         i32 out[slot * 16 + 4], r
         f: f32 = signedtofloat raw\n x: f32 = fmul f, scale\n positive: bool = flt 0.0f32, x\n \
         whole: i64 = floattounsigned x
         large: bool = fle 1.8446744e19f32, x\n low: i64 = select positive, whole, 0i64\n index: \
         i64 = select large, -1i64, low
         store i64 out[slot * 16 + 8], index\n return",
    );
    for (divisor, scale) in [
        (1u32, 0.3f32),
        (3, 1.01),
        (41, 1e10),
        (2047, f32::NAN),
        (u32::MAX, f32::INFINITY),
    ] {
        subject
            .check(
                3000,
                bytemuck::bytes_of(&[divisor, scale.to_bits()]),
                &[random_bytes(3000 * 16)],
            )
            .unwrap();
    }
}

#[test]
fn bytes_in_and_bytes_out() {
    for cmp in ["eq", "ne", "ult", "ule", "slt", "sle"] {
        let subject = Subject::new(&format!(
            "kernel \"bytes\"\n in = buffer \"in\" 1\n out = buffer \"out\" 1 per_point \
             writable\n slot: i64 = slot\n n: i32 = size 0
             a: i32 = load u8 in[slot * 1 + 0]\n b: i32 = load u8 in[slot * 1 + 1]\n old: i32 = \
             load u8 out[slot * 1 + 0]
             sum: i32 = add a, n\n few: i32 = and sum, 135i32\n least: i32 = umin b, 131i32\n c: \
             bool = {cmp} few, least
             less: i32 = sub old, b\n most: i32 = umax a, old\n r: i32 = select c, less, most\n \
             store u8 out[slot * 1 + 0], r\n return"
        ));
        subject
            .check(3001, &[], &[random_bytes(3002), random_bytes(3001)])
            .unwrap();
    }
}

/// These are worked on two or four to a lane, wherever that keeps their values.
#[test]
fn random_expressions_of_bytes_and_shorts() {
    const POINTS: usize = 300;
    let operations = "add sub mul and or xor umin umax smin smax".split(' ');
    let operations: Vec<_> = operations.collect();
    for seed in 0..200 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let [(from, from_bytes), (to, to_bytes)] =
            [(); 2].map(|()| [("u8", 1), ("u16", 2)][rng.usize(..2)]);
        let mut body = String::new();
        for at in 0..2 {
            let offset = at * from_bytes;
            body += &format!("v{at}: i32 = load {from} in[slot * {from_bytes} + {offset}]\n");
        }
        let last = rng.usize(2..8);
        for at in 2..=last {
            let a = format!("v{}", at - 1);
            let b = match rng.u8(..5) {
                0 => format!("{}i32", [-3, 7, 128, 255, 32768, 65535][rng.usize(..6)]),
                1 => "n".into(),
                _ => format!("v{}", rng.usize(..at)),
            };
            let right = ["ushr", "sshr"][rng.usize(..2)];
            let [up, down] =
                [(); 2].map(|()| [1, 7, 8, 15, 16, 16, 17, 24, 24, 27][rng.usize(..10)]);
            let cmp = ["eq", "ne", "ult", "ule", "slt", "sle"][rng.usize(..6)];
            body += &match rng.u8(..8) {
                0 => format!("v{at}: i32 = {right} {a}, {down}i32\n"),
                1 => format!("v{at}: i32 = shl {a}, {up}i32\n"),
                2 => format!(
                    "t{at}: i32 = shl {a}, {up}i32\n v{at}: i32 = {right} t{at}, {down}i32\n"
                ),
                3 => format!("t{at}: bool = {cmp} {a}, {b}\n v{at}: i32 = select t{at}, v0, {a}\n"),
                _ => format!("v{at}: i32 = {} {a}, {b}\n", operations[rng.usize(..10)]),
            };
        }
        let subject = Subject::new(&format!(
            "kernel \"parts\"\n in = buffer \"in\" {from_bytes}
             out = buffer \"out\" {to_bytes} per_point writable
             slot: i64 = slot\n n: i32 = size 0
             {body} store {to} out[slot * {to_bytes} + 0], v{last}\n return"
        ));
        let buffers = [
            random_bytes((POINTS + 1) * from_bytes),
            vec![0; POINTS * to_bytes],
        ];
        subject.check(POINTS, &[], &buffers).unwrap();
    }
}

/// The index is first used under a mask, and then by all lanes.
#[test]
fn indices_made_of_casts_that_may_be_huge() {
    let cast = |name: &str| {
        "N_positive: bool = flt 0.0f32, N_float\n N_whole: i64 = floattounsigned N_float
         N_large: bool = fle 1.8446744e19f32, N_float\n N_raised: i64 = select N_positive, \
         N_whole, 0i64
         N: i64 = select N_large, -1i64, N_raised"
            .replace('N', name)
    };
    let subject = Subject::new(&format!(
        "kernel \"corner\"\n in = buffer \"in\" 8 per_point\n out = buffer \"out\" 8 per_point \
         writable
         early = buffer \"early\" 8 per_point writable
         arguments = args \"arguments\" 8\n i: i64 = slot\n width: i64 = load i64 arguments[0i64 * \
         8 + 0]
         x_float: f32 = load f32 in[i * 8 + 0]\n y_float: f32 = load f32 in[i * 8 + 4]\n {}\n {}
         below: i64 = add y, 1i64\n held: i64 = umin below, 70000i64\n row: i64 = mul held, width
         corner: i64 = add row, x\n odd: i64 = and i, 1i64\n on: bool = ne odd, 0i64
         if on -> after() {{ store i64 early[i * 8 + 0], corner\n jump after() }} else {{ jump \
         after() }}
         store i64 out[i * 8 + 0], corner\n return",
        cast("x"),
        cast("y")
    ));
    let edges = [
        -1.0,
        f32::NAN,
        0.9,
        16383.5,
        65536.0,
        5.3e8,
        1.07e9,
        1073741824.0,
        2147483648.0,
        5e9,
        f32::INFINITY,
    ];
    let mut floats: Vec<f32> = (0..edges.len() * 256).map(|i| i as f32 % 97.0).collect();
    for (turn, edge) in edges.into_iter().enumerate() {
        (floats[turn * 256 + 4], floats[turn * 256 + 141]) = (edge, edge);
    }
    for width in [0, 1, 640, 65536, 1 << 24, 1 << 31, u64::MAX] {
        let buffers = [
            bytemuck::cast_slice(&floats).to_vec(),
            vec![0; 4 * floats.len()],
            vec![0; 4 * floats.len()],
        ];
        subject
            .check(floats.len() / 2, &width.to_le_bytes(), &buffers)
            .unwrap();
    }
}
