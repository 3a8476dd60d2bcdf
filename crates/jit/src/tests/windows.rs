//! Loads that share windows, up to the very ends of their buffers.

use super::{
    memory::{GUARDS, SIZES, STORED, guarded},
    *,
};

fn words(values: impl Iterator<Item = usize>) -> Vec<u8> {
    values
        .flat_map(|value| (value as u32).to_le_bytes())
        .collect()
}

/// Gives `at` the type `T`, from the `I32` `word`.
fn index_from_word(index: &str) -> &'static str {
    if index == "i64" {
        "at: i64 = zeroextend word"
    } else {
        "at: i32 = or word, 0i32"
    }
}

#[test]
fn fields_of_gathered_elements() {
    for (variety, fields) in [2, 3, 4, 5, 6, 9].into_iter().enumerate() {
        for (index, guard) in [
            ("i32", GUARDS[variety % 3]),
            ("i64", GUARDS[(variety + 1) % 3]),
        ] {
            let size = 4 * fields;
            let copies = (0..fields).rev().map(|field| {
                let offset = 4 * field;
                format!(
                    "f{field}: f32 = load f32 in[at * {size} + {offset}]\n store f32 out[i * \
                     {size} + {offset}], f{field}\n"
                )
            });
            let subject = Subject::new(&format!(
                "kernel \"fields\"\n picks = buffer \"picks\" 4 per_point\n in = buffer \"in\" \
                 {size}
                 out = buffer \"out\" {size} per_point writable
                 i: i64 = slot\n word: i32 = load i32 picks[i * 4 + 0]\n {}\n{}\n return",
                index_from_word(index),
                guarded(guard, &copies.collect::<String>())
            ));
            for (n, len) in SIZES.into_iter().zip([1, 2, 1, 3, 500, 170]) {
                let picks = words((0..n).map(|i| (len - 1) - i * 7 % len));
                subject
                    .check(
                        n,
                        &[],
                        &[picks, random_bytes(len * size), vec![0xa5; n * size]],
                    )
                    .unwrap();
            }
        }
    }
}

#[test]
fn a_neighbour_may_lie_outside_until_its_check() {
    for (index, guard, distance) in [
        ("i32", GUARDS[0], 1),
        ("i64", GUARDS[1], 3),
        ("i32", GUARDS[2], -2),
    ] {
        let pair = format!(
            "len: T = len 1\n a: i32 = load i32 in[at * 4 + 0]\n next: T = add at, {distance}T
             ok: bool = ult next, len\n check ok (next, a)
             b: i32 = load i32 in[next * 4 + 0]\n d: i32 = sub a, b\n store i32 out[i * 4 + 0], d"
        );
        let subject = Subject::new(&format!(
            "kernel \"pair\"\n picks = buffer \"picks\" 4 per_point\n in = buffer \"in\" 4
             out = buffer \"out\" 4 per_point writable
             i: i64 = slot\n word: i32 = load i32 picks[i * 4 + 0]\n {}\n{}\n return",
            index_from_word(index),
            guarded(guard, &pair.replace('T', index))
        ));
        let reach = i32::unsigned_abs(distance) as usize;
        let least = (-distance).max(0) as usize;
        for len in [reach + 1, reach + 2, 90] {
            let mut picks: Vec<usize> = (0..200).map(|i| least + i % (len - reach)).collect();
            let buffers = |picks: &[usize]| {
                [
                    words(picks.iter().copied()),
                    random_bytes(4 * len),
                    vec![0; 800],
                ]
            };
            subject.check(200, &[], &buffers(&picks)).unwrap();
            picks[99] = if distance > 0 { len - 1 } else { 0 };
            subject.check(200, &[], &buffers(&picks)).unwrap_err();
        }
    }
}

#[test]
fn a_store_between_two_loads_is_seen() {
    let subject = Subject::new(
        "kernel \"between\"\n data = buffer \"data\" 4 writable
         i: i64 = index\n at: i64 = mul i, 9i64\n a: i32 = load i32 data[at * 4 + 0]\n b: i32 = \
         load i32 data[at * 4 + 4]
         bit: i32 = and a, 1i32\n far: i64 = zeroextend bit\n to: i64 = add at, far\n store i32 \
         data[to * 4 + 4], a
         c: i32 = load i32 data[at * 4 + 8]\n d: i32 = load i32 data[at * 4 + 0]\n e: i32 = load \
         i32 data[at * 4 + 4]
         f: i32 = sub c, d\n g: i32 = xor b, e\n h: i32 = add f, g\n store i32 data[at * 4 + 12], \
         h\n return",
    );
    for n in SIZES {
        subject.check(n, &[], &[random_bytes(36 * n - 20)]).unwrap();
    }
}

#[test]
fn rows_of_any_length() {
    for (variety, (stored, ty, bytes)) in STORED.into_iter().enumerate() {
        for (index, guard) in [
            ("i32", GUARDS[variety % 3]),
            ("i64", GUARDS[(variety + 1) % 3]),
        ] {
            // The outer loop walks each row twice, and the second time from its second element.
            let walk = format!(
                "loop outer(pass: T = 0T, start: {ty} = 1{ty}) -> passed(result: {ty}) {{
                     again: bool = ult pass, 2T\n if again -> on_pass() {{ jump on_pass() }} else \
                 {{ jump passed(start) }}
                     loop head(k: T = pass, hash: {ty} = start) -> done(last: {ty}) {{
                         j: T = add at, k\n more: bool = ult j, end
                         if more -> go() {{ jump go() }} else {{ jump done(hash) }}
                         v: {ty} = load {stored} in[j * {bytes} + 0]\n m: {ty} = mul hash, \
                 31{ty}\n h: {ty} = add m, v
                         next: T = add k, 1T\n jump head(next, h)
                     }}
                     step: T = add pass, 1T\n stop: bool = eq last, 0{ty}
                     if stop -> kept() {{ jump passed(last) }} else {{ jump kept() }}\n jump \
                 outer(step, last)
                 }}
                 store {ty} out[i * 8 + 0], result"
            );
            let ends = index_from_word(index)
                .replace("at:", "end:")
                .replace("word", "after");
            let subject = Subject::new(&format!(
                "kernel \"rows\"\n starts = buffer \"starts\" 4\n in = buffer \"in\" {bytes}
                 out = buffer \"out\" 8 per_point writable
                 i: i64 = slot\n word: i32 = load i32 starts[i * 4 + 0]\n after: i32 = load i32 \
                 starts[i * 4 + 4]
                 {}\n {ends}\n{}\n return",
                index_from_word(index),
                guarded(guard, &walk.replace('T', index))
            ));
            for (n, longest) in SIZES.into_iter().zip([2, 1, 40, 5, 70, 20]) {
                let mut rng = fastrand::Rng::with_seed(n as u64);
                let starts: Vec<usize> = std::iter::successors(Some(0), |start| {
                    Some(start + rng.usize(longest / 3..=longest))
                })
                .take(n + 1)
                .collect();
                let buffers = [
                    words(starts.iter().copied()),
                    random_bytes(starts[n] * bytes),
                    vec![0; 8 * n],
                ];
                subject.check(n, &[], &buffers).unwrap();
            }
        }
    }
}

#[test]
fn rows_of_one_length() {
    for (stored, ty, bytes) in STORED {
        for width in ["37i64", "width"] {
            let subject = Subject::new(&format!(
                "kernel \"rows\"\n in = buffer \"in\" {bytes}\n out = buffer \"out\" 8 per_point \
                 writable
                 i: i64 = slot\n len: i64 = len 0\n n: i64 = size 0\n width: i64 = udiv len, n\n \
                 at: i64 = mul i, {width}
                 loop head(k: i64 = 0i64, hash: {ty} = 1{ty}) -> done(last: {ty}) {{
                     more: bool = ult k, width\n if more -> go() {{ jump go() }} else {{ jump \
                 done(hash) }}
                     j: i64 = add at, k\n v: {ty} = load {stored} in[j * {bytes} + 0]
                     m: {ty} = mul hash, 31{ty}\n h: {ty} = add m, v\n next: i64 = add k, 1i64\n \
                 jump head(next, h)
                 }}
                 store {ty} out[i * 8 + 0], last\n return"
            ));
            for n in SIZES {
                subject
                    .check(n, &[], &[random_bytes(37 * n * bytes), vec![0; 8 * n]])
                    .unwrap();
            }
        }
    }
}
