//! The paths that real launches take only on large inputs, or on one maker's processors. Each test
//! shows that drawn CPUs reach its path on a small input, and that they give the right bytes there.

use super::*;

/// How many CPUs are drawn, at most, before one must have reached a path.
const MAX_DRAWS: usize = 200;

/// Whether all the words stand in one line of the vector IR.
fn has_line(listing: &str, words: &[&str]) -> bool {
    listing
        .lines()
        .any(|line| words.iter().all(|word| line.contains(word)))
}

/// The kernel, on the first few drawn CPUs of each instruction set whose vector IR passes the test.
fn reaching(text: &str, isas: &[Isa], is_reached: impl Fn(&str) -> bool) -> Subject {
    let function: Function = text.parse().unwrap();
    let reaches = |cpu: &Cpu| {
        let kernel = Kernel::new(function.clone(), *cpu).unwrap();
        is_reached(&kernel.vector_ir().unwrap())
    };
    let mut cpus = Vec::new();
    for &isa in isas {
        let draws = (0..MAX_DRAWS).map(|seed| drawn(isa, seed));
        let found: Vec<_> = draws.filter(reaches).take(3).collect();
        assert!(
            !found.is_empty(),
            "no draw of {isa} reaches the path in\n{text}"
        );
        cpus.extend(found);
    }
    Subject::on(text, cpus)
}

const X86: &[Isa] = &[Isa::Avx2, Isa::Avx512];

fn words(len: usize, word: impl Fn(usize) -> usize) -> Vec<u8> {
    (0..len)
        .flat_map(|at| (word(at) as u32).to_le_bytes())
        .collect()
}

#[test]
fn words_are_prefetched_and_streamed() {
    let text = r#"kernel "copy"
        in = buffer "in" 4 per_point  out = buffer "out" 4 per_point writable
        i: i64 = slot  v: i32 = load i32 in[i * 4 + 0]  store i32 out[i * 4 + 0], v  return"#;
    let subject = reaching(text, X86, |ir| {
        ir.contains("stream [") && ir.contains("prefetch [")
    });
    for n in [1, 64, 259, 1030] {
        subject
            .check(n, &[], &[random_bytes(4 * n), vec![0; 4 * n]])
            .unwrap();
    }
}

#[test]
fn bytes_are_streamed() {
    let text = r#"kernel "shift"  in = buffer "in" 1  out = buffer "out" 1 per_point writable
        i: i64 = slot  x: i64 = point 0  y: i64 = point 1  j: i64 = add x, y
        v: i32 = load u8 in[j * 1 + 0]  w: i32 = add v, 7i32  store u8 out[i * 1 + 0], w  return"#;
    let subject = reaching(text, X86, |ir| ir.contains("stream ["));
    for width in [64, 300, 1031] {
        subject
            .check(
                [width, 5],
                &[],
                &[random_bytes(width + 4), vec![0; 5 * width]],
            )
            .unwrap();
    }
}

#[test]
fn transpositions_and_shears_run_in_strips() {
    let kernel = |row: &str| {
        format!(
            r#"kernel "cross"  in = buffer "in" 4  out = buffer "out" 4 per_point writable
            i: i64 = slot  x: i64 = point 0  y: i64 = point 1  height: i64 = size 1  {row}
            start: i64 = mul row, height  j: i64 = add start, y
            len: i64 = len 0  ok: bool = ult j, len  check ok (j)
            v: i32 = load i32 in[j * 4 + 0]  store i32 out[i * 4 + 0], v  return"#
        )
    };
    let shear = "f: f32 = signedtofloat x  g: f32 = fmul f, 0.75f32  row: i64 = floattosigned g";
    let transposed = reaching(&kernel("row: i64 = add x, 0i64"), &Isa::ALL, |ir| {
        ir.contains("// strips")
    });
    let sheared = reaching(&kernel(shear), X86, |ir| {
        ir.contains("// strips") && ir.contains("prefetch [")
    });
    for subject in [transposed, sheared] {
        for [width, height] in [[256, 5], [331, 37]] {
            let out = vec![0; 4 * width * height];
            subject
                .check(
                    [width, height],
                    &[],
                    &[random_bytes(out.len()), out.clone()],
                )
                .unwrap();
        }
    }
}

#[test]
fn each_makers_way_to_gather_fields() {
    let text = r#"kernel "pairs"  picks = buffer "picks" 4 per_point  in = buffer "in" 8
        out = buffer "out" 4 per_point writable
        i: i64 = slot  at: i32 = load i32 picks[i * 4 + 0]
        a: i32 = load i32 in[at * 8 + 0]  b: i32 = load i32 in[at * 8 + 4]
        d: i32 = sub a, b  store i32 out[i * 4 + 0], d  return"#;
    let by_lane = reaching(text, &Isa::ALL, |ir| ir.contains("loadquad"));
    let by_pairs = reaching(text, X86, |ir| has_line(ir, &["i64x", "= load i64 ["]));
    let by_words = reaching(text, X86, |ir| ir.contains("load in: Gather"));
    for subject in [by_lane, by_pairs, by_words] {
        for n in [3, 200] {
            let buffers = [words(n, |i| i * 7 % 50), random_bytes(400), vec![0; 4 * n]];
            subject.check(n, &[], &buffers).unwrap();
        }
    }
}

#[test]
fn a_list_is_walked_in_lanes_or_one_point_at_a_time() {
    let text = r#"kernel "walk"  next = buffer "next" 4  out = buffer "out" 4 per_point writable
        i: i64 = slot  first: i32 = load i32 next[i * 4 + 0]
        loop head(at: i32 = first, sum: i32 = 0i32) -> done(total: i32) {
            ends: bool = eq at, 0i32  if ends -> on() { jump done(sum) } else { jump on() }
            one: i32 = load i32 next[at * 4 + 0]  two: i32 = load i32 next[one * 4 + 0]
            more: i32 = add sum, one  jump head(two, more)
        }
        store i32 out[i * 4 + 0], total  return"#;
    for is_scalar in [false, true] {
        let subject = reaching(text, &Isa::ALL, |ir| {
            ir.contains("// gangs of 1,") == is_scalar
        });
        subject
            .check(150, &[], &[words(150, |i| i * 2 / 3), vec![0; 600]])
            .unwrap();
    }
}

#[test]
fn a_chain_is_pumped_further() {
    let text = r#"kernel "chain"  x = buffer "x" 4 per_point writable
        i: i64 = slot  n: i32 = size 0  first: i32 = load i32 x[i * 4 + 0]
        loop head(k: i32 = 0i32, h: i32 = first) -> done(last: i32) {
            ends: bool = eq k, n  if ends -> on() { jump done(h) } else { jump on() }
            m: i32 = mul h, 1664525i32  a: i32 = add m, k  j: i32 = add k, 1i32  jump head(j, a)
        }
        store i32 x[i * 4 + 0], last  return"#;
    let subject = reaching(text, &[Isa::Avx2], |ir| ir.contains("// gangs of 64 "));
    subject.check(203, &[], &[random_bytes(4 * 203)]).unwrap();
}
