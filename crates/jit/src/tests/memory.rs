//! Every way to reach memory, at sizes that end in every kind of tail.

use super::*;

pub const STORED: [(&str, &str, usize); 4] = [
    ("u8", "i32", 1),
    ("u16", "i32", 2),
    ("i32", "i32", 4),
    ("i64", "i64", 8),
];
pub const SIZES: [usize; 6] = [1, 7, 64, 67, 191, 1030];

/// Statements under a condition that follows from the point's index `i`.
pub fn guarded(guard: &str, statements: &str) -> String {
    match guard {
        "" => statements.into(),
        _ => format!(
            "{guard}\n if on -> after() {{ {statements}\n jump after() }} else {{ jump after() }}"
        ),
    }
}

pub const GUARDS: [&str; 3] = [
    "",
    "bits: i64 = and i, 5i64\n on: bool = ne bits, 4i64",
    "on: bool = ult 2i64, i",
];

#[test]
fn fields_of_elements() {
    for ((stored, ty, bytes), fields) in STORED
        .into_iter()
        .flat_map(|stored| [1, 2, 3, 4, 7, 12, 21].map(|fields| (stored, fields)))
    {
        // Every field, or all but one; of a point's own element, or of a slice.
        for (variety, guard) in GUARDS.into_iter().cycle().take(4).enumerate() {
            let size = fields * bytes;
            let kind = if variety % 3 == 0 { "per_point" } else { "" };
            let copies = (variety / 2..fields).map(|field| {
                let from = (field + 1) % fields * bytes;
                let to = field * bytes;
                format!(
                    "f{field}: {ty} = load {stored} in[i * {size} + {from}]\n store {stored} \
                     out[i * {size} + {to}], f{field}\n"
                )
            });
            let subject = Subject::new(&format!(
                "kernel \"fields\"\n in = buffer \"in\" {size} {kind}\n out = buffer \"out\" \
                 {size} {kind} writable
                 i: i64 = slot\n{}\n return",
                guarded(guard, &copies.collect::<String>())
            ));
            for n in SIZES {
                subject
                    .check(n, &[], &[random_bytes(n * size), vec![0xa5; n * size]])
                    .unwrap();
            }
        }
    }
}

#[test]
fn indices_of_every_shape() {
    // Each gives `j` from `i` and the number of points `n`, says how long a buffer it reaches, and
    // whether two points may share it.
    type Shape = (&'static str, fn(usize) -> usize, bool);
    let shapes: [Shape; 18] = [
        ("l: T = sub n, 1T\n j: T = sub l, i", |n| n, false),
        ("j: T = shl i, 1T", |n| 2 * n - 1, false),
        ("s: T = shl i, 2T\n j: T = add s, 1T", |n| 4 * n - 2, false),
        ("j: T = ushr i, 1T", |n| n.div_ceil(2), true),
        (
            "s: T = add i, 3T\n j: T = sshr s, 2T",
            |n| (n + 2) / 4 + 1,
            true,
        ),
        (
            "s: T = and i, -2T\n j: T = add s, 1T",
            |n| (n - 1) / 2 * 2 + 2,
            true,
        ),
        (
            "s: T = ushr i, 2T\n t: T = mul s, 3T\n j: T = add n, t",
            |n| n + (n - 1) / 4 * 3 + 1,
            true,
        ),
        // The further neighbour in an enlarged image, which is clamped at both ends.
        (
            "h: T = ushr i, 1T\n o: T = and i, 1T\n t: T = shl o, 1T\n u: T = add h, t\n \
             w: T = sub u, 1T\n c: T = smax w, 0T\n l: T = ushr n, 1T\n j: T = umin l, c",
            |n| n / 2 + 1,
            true,
        ),
        // The first lane is not the lowest.
        (
            "o: T = and i, 3T\n s: T = add i, 3T\n t: T = shl o, 1T\n j: T = sub s, t",
            |n| n + 3,
            true,
        ),
        ("o: T = and i, 3T\n j: T = sub 3T, o", |_| 4, true),
        ("j: T = mul i, 3T", |n| 3 * n - 2, false),
        ("j: T = mul i, 37T", |n| 37 * n - 36, false),
        (
            "l: T = sub n, 1T\n r: T = sub l, i\n j: T = shl r, 1T",
            |n| 2 * n - 1,
            false,
        ),
        ("s: T = add i, 5T\n j: T = urem s, n", |n| n, false),
        ("s: T = mul i, 2003T\n j: T = urem s, n", |n| n, false),
        (
            "s: T = add i, 2T\n l: T = sub n, 1T\n j: T = umin s, l",
            |n| n,
            true,
        ),
        (
            "s: T = sub i, 2T\n j: T = smax s, 0T",
            |n| n.saturating_sub(2).max(1),
            true,
        ),
        (
            "e: bool = eq i, 0T\n s: T = sub i, 1T\n l: T = sub n, 1T\n j: T = select e, l, s",
            |n| n,
            false,
        ),
    ];
    for (number, (shape, len, repeats)) in shapes.into_iter().enumerate() {
        for (variety, (stored, ty, bytes)) in STORED.into_iter().enumerate() {
            for (index, guard) in [
                ("i64", GUARDS[(number + variety) % 3]),
                ("i32", GUARDS[(number + variety + 1) % 3]),
            ] {
                let to = if repeats { "i" } else { "j" };
                let copy = format!(
                    "v: {ty} = load {stored} in[j * {bytes} + 0]\n store {stored} out[{to} * \
                     {bytes} + 0], v"
                );
                let body = format!(
                    "i: T = index\n n: T = size 0\n {shape}\n {}",
                    guarded(&guard.replace("i64", "T"), &copy)
                );
                let subject = Subject::new(&format!(
                    "kernel \"shapes\"\n in = buffer \"in\" {bytes}\n out = buffer \"out\" \
                     {bytes} writable\n{}\n return",
                    body.replace('T', index)
                ));
                for n in SIZES {
                    let written = if repeats { n } else { len(n) };
                    subject
                        .check(
                            n,
                            &[],
                            &[random_bytes(len(n) * bytes), vec![0xa5; written * bytes]],
                        )
                        .unwrap();
                }
            }
        }
    }
}

#[test]
fn lanes_that_are_off_may_point_outside() {
    for (stored, ty, bytes) in STORED {
        let subject = Subject::new(&format!(
            "kernel \"shift\"\n in = buffer \"in\" {bytes}\n out = buffer \"out\" {bytes} writable
             i: i64 = index\n j: i64 = sub i, 3i64\n len: i64 = len 0\n on: bool = ult j, \
             len\n{}\n return",
            guarded(
                " ",
                &format!(
                    "v: {ty} = load {stored} in[j * {bytes} + 0]\n store {stored} out[j * {bytes} \
                     + 0], v"
                )
            )
        ));
        for len in [0, 1, 5, 100] {
            subject
                .check(200, &[], &[random_bytes(len * bytes), vec![0; len * bytes]])
                .unwrap();
        }
    }
}

#[test]
fn rows_of_every_width() {
    let subject = Subject::new(
        "kernel \"place\"\n out = buffer \"out\" 8 per_point writable\n in = buffer \"in\" 8
         slot: i64 = slot\n x: i64 = point 0\n y: i64 = point 1\n z: i64 = point 2
         a: i64 = load i64 in[y * 8 + 0]\n b: i64 = shl x, 40i64\n c: i64 = shl z, 20i64
         d: i64 = xor a, b\n e: i64 = xor d, c\n store i64 out[slot * 8 + 0], e\n return",
    );
    for width in [1, 2, 3, 5, 8, 13, 64, 127, 129, 255, 600] {
        for (height, depth) in [(1, 70), (3, 9), (130, 2)] {
            let buffers = |points: usize| [vec![0; 8 * points], random_bytes(8 * height)];
            subject
                .check([width, height], &[], &buffers(width * height))
                .unwrap();
            subject
                .check(
                    Grid::new([width, height, depth]).part(1..depth),
                    &[],
                    &buffers(width * height * (depth - 1)),
                )
                .unwrap();
        }
    }
}

#[test]
fn local_arrays() {
    for (ty, len) in [("i32", 5), ("i64", 7), ("i32", 40), ("i64", 33)] {
        let subject = Subject::new(&format!(
            "kernel \"local\"\n out = buffer \"out\" 8 per_point writable\n a = local \"a\" {ty} \
             * {len}
             slot: i64 = slot\n i: {ty} = index\n declare a
             loop head(k: {ty} = 0{ty}) -> done() {{
                 more: bool = ult k, {len}{ty}\n if more -> go() {{ jump go() }} else {{ jump \
             done() }}
                 v: {ty} = mul k, i\n store {ty} a[k * 1 + 0], v\n next: {ty} = add k, 1{ty}\n \
             jump head(next)
             }}
             j: {ty} = urem i, {len}{ty}\n bit: {ty} = and i, 2{ty}\n on: bool = ne bit, 0{ty}
             if on -> after() {{ store {ty} a[j * 1 + 0], 99{ty}\n jump after() }} else {{ jump \
             after() }}
             h: {ty} = mul i, 3{ty}\n m: {ty} = urem h, {len}{ty}\n r: {ty} = load {ty} a[m * 1 + \
             0]
             store {ty} out[slot * 8 + 0], r\n return"
        ));
        subject.check(333, &[], &[vec![0; 333 * 8]]).unwrap();
    }
}

#[test]
fn a_fault_names_its_point_and_values() {
    let subject = Subject::new(
        "kernel \"bad\"\n in = buffer \"in\" 4\n i: i64 = index\n len: i64 = len 0\n f: f32 = \
         unsignedtofloat i
         ok: bool = ult i, len\n check ok (i, len, f, ok)\n return",
    );
    for len in [0, 3, 70, 99_999] {
        let error = subject
            .check(100_000, &[], &[vec![0; 4 * len]])
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains(&format!("at point {len}: [{len}, {len},")),
            "{error}"
        );
    }
}

#[test]
fn atomics_give_each_point_its_own_old_value() {
    for (ty, bytes, bin) in [
        ("i32", 4, "0i64"),
        ("i64", 8, "0i64"),
        ("i32", 4, "b"),
        ("i64", 8, "b"),
    ] {
        let subject = Subject::new(&format!(
            "kernel \"tickets\"\n counts = buffer \"counts\" {bytes} writable\n seen = buffer \
             \"seen\" {bytes} writable
             i: i64 = index\n b: i64 = and i, 1i64\n v: {ty} = index\n third: i64 = urem i, 3i64\n \
             on: bool = ne third, 0i64
             if on -> after() {{
                 old: {ty} = atomic add {ty} counts[{bin} * {bytes} + 0], 2{ty}\n at: {ty} = sub \
             old, 0{ty}
                 one: {ty} = atomic xor {ty} seen[at * {bytes} + 0], 1{ty}
                 top: i64 = add {bin}, 2i64\n most: {ty} = atomic umax {ty} counts[top * {bytes} + \
             0], v
                 jump after()
             }} else {{ jump after() }}\n return"
        ));
        subject
            .check(30_001, &[], &[vec![0; 4 * bytes], vec![0; 40_002 * bytes]])
            .unwrap();
    }
}

#[test]
fn atomics_whose_results_go_unused() {
    let updates = [
        "add", "sub", "and", "or", "xor", "umin", "umax", "smin", "smax",
    ];
    for (number, op) in updates.into_iter().enumerate() {
        let (ty, bytes) = [("i32", 4), ("i64", 8)][number % 2];
        // The second buffer takes two operations, which copies could not combine.
        let update = format!(
            "a: {ty} = atomic {op} {ty} bins[bin * {bytes} + 0], v\n b: {ty} = atomic {op} {ty} \
             bins[0i64 * {bytes} + 0], v
             c: {ty} = atomic add {ty} mixed[0i64 * {bytes} + 0], v\n d: {ty} = atomic umax {ty} \
             mixed[1i64 * {bytes} + 0], v"
        );
        let subject = Subject::new(&format!(
            "kernel \"tally\"\n in = buffer \"in\" {bytes} per_point\n bins = buffer \"bins\" \
             {bytes} writable
             mixed = buffer \"mixed\" {bytes} writable
             i: i64 = slot\n len: i64 = len 1\n bin: i64 = urem i, len\n v: {ty} = load {ty} in[i \
             * {bytes} + 0]\n{}\n return",
            guarded(GUARDS[number % 3], &update)
        ));
        for (n, bins) in [(1, 1), (70, 7), (900, 2001), (20_001, 1025)] {
            subject
                .check(n, &[], &[n, bins, 2].map(|len| random_bytes(len * bytes)))
                .unwrap();
        }
    }
}

#[test]
fn a_transposition_runs_each_point_once_and_reports_its_first_fault() {
    let subject = Subject::new(
        "kernel \"transpose\"\n in = buffer \"in\" 4\n out = buffer \"out\" 4 per_point writable
         slot: i64 = slot\n x: i64 = point 0\n y: i64 = point 1\n height: i64 = size 1\n row: i64 \
         = mul x, height
         j: i64 = add row, y\n v: i32 = load i32 in[j * 4 + 0]\n ok: bool = ne v, 0i32\n check ok \
         (x, y)
         old: i32 = load i32 out[slot * 4 + 0]\n sum: i32 = add old, v\n store i32 out[slot * 4 + \
         0], sum\n return",
    );
    for [width, height] in [[256, 3], [257, 70], [515, 33], [640, 5], [1031, 41]] {
        let mut words: Vec<u32> = (1..=(width * height) as u32).collect();
        let buffers = |words: &[u32], points: usize| {
            [
                bytemuck::cast_slice(words).to_vec(),
                random_bytes(4 * points),
            ]
        };
        subject
            .check([width, height], &[], &buffers(&words, width * height))
            .unwrap();
        subject
            .check(
                Grid::new([width, height]).part(1..height),
                &[],
                &buffers(&words, width * (height - 1)),
            )
            .unwrap();
        (words[2 * height + 2], words[(width - 1) * height + 1]) = (0, 0);
        let error = subject
            .check([width, height], &[], &buffers(&words, width * height))
            .unwrap_err();
        assert!(
            error.to_string().contains(&format!("[{}, 1]", width - 1)),
            "{error}"
        );
    }
}

#[test]
fn a_shear_whose_later_rows_are_hard_to_foresee() {
    let image = random_bytes(4099).repeat(4 * 64);
    let long_chain: String = (0..200)
        .map(|step| format!("s{}: f32 = fadd s{step}, 0.0625f32\n", step + 1))
        .collect();
    for shift in [
        "shift: f32 = signedtofloat y",
        "s0: f32 = signedtofloat y\n CHAIN shift: f32 = fmul s200, 0.5f32",
        "odd: i32 = load u8 in[slot * 1 + 0]\n is_low: bool = ult odd, 99i32
         if is_low -> chosen(far: bool) { store i32 out[slot * 4 + 0], odd\n jump chosen(is_low) }
         else { even: i32 = load u8 in[x * 1 + 0]\n is_high: bool = ult 99i32, even\n jump \
         chosen(is_high) }
         shift: f32 = select far, 9.0f32, 0.0f32",
    ] {
        let text = format!(
            "kernel \"shear\"\n in = buffer \"in\" 4\n out = buffer \"out\" 4 per_point writable
             slot: i64 = slot\n x: i64 = point 0\n y: i64 = point 1\n float: f32 = signedtofloat \
             x\n {}
             sheared: f32 = fma float, 3.25f32, shift\n row: i64 = floattosigned sheared\n start: \
             i64 = mul row, 64i64
             j: i64 = add start, y\n v: i32 = load i32 in[j * 4 + 0]\n store i32 out[slot * 4 + \
             0], v\n return",
            shift.replace("CHAIN", &long_chain)
        );
        let cpus = Isa::ALL.map(|isa| {
            let mut cpu = Cpu::unchecked(isa);
            cpu.tuning.min_slanted_prefetch_bytes = 0;
            cpu
        });
        Subject::on(&text, cpus)
            .check([1170, 3], &[], &[image.clone(), vec![0; 4 * 1170 * 3]])
            .unwrap();
    }
}

#[test]
fn a_narrow_index_may_wrap_round_from_any_position() {
    let subject = Subject::new(
        "kernel \"far\"\n in = buffer \"in\" 1\n out = buffer \"out\" 1 per_point writable\n args \
         = args \"args\" 4
         slot: i64 = slot\n i: i64 = index\n low: i32 = truncate i\n back: i32 = load i32 \
         args[0i32 * 4 + 0]
         j: i32 = add low, back\n v: i32 = load u8 in[j * 1 + 0]\n store u8 out[slot * 1 + 0], v\n \
         return",
    );
    for end in [30, 31, 32]
        .into_iter()
        .flat_map(|bits| [0, 100, 300].map(|past| (1usize << bits) + past))
    {
        let input = random_bytes(200);
        let back = ((end - 200) as u32).wrapping_neg();
        let found = subject.check(
            Grid::new(end).part(end - 200..end),
            &back.to_le_bytes(),
            &[input.clone(), vec![0; 200]],
        );
        assert_eq!(found.unwrap()[1], input);
    }
}
