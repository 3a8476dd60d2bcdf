//! Loops and blocks that lanes leave apart, or together.

use super::{
    memory::{GUARDS, SIZES, guarded},
    *,
};

/// Checks statements that make `result` from the point's `word`, its `x` and an argument `n`, under
/// each guard.
fn check(statements: &str) {
    for guard in GUARDS {
        let subject = Subject::new(&format!(
            "kernel \"loop\"\n in = buffer \"in\" 4 per_point\n out = buffer \"out\" 4 per_point \
             writable
             args = args \"args\" 4\n i: i64 = slot\n x: i32 = truncate i\n n: i32 = load i32 \
             args[0i32 * 4 + 0]
             word: i32 = load i32 in[i * 4 + 0]\n{}\n return",
            guarded(
                guard,
                &format!("{statements}\n store i32 out[i * 4 + 0], result")
            )
        ));
        for (points, n) in SIZES.into_iter().zip([3u32, 0, 1, 40, 9, 70]) {
            subject
                .check(
                    points,
                    &n.to_le_bytes(),
                    &[random_bytes(4 * points), vec![0xa5; 4 * points]],
                )
                .unwrap();
        }
    }
}

#[test]
fn one_long_chain() {
    check(
        "loop head(turn: i32 = 0i32, h: i32 = word) -> done(result: i32) {
             more: bool = ult turn, n\n if more -> go() { jump go() } else { jump done(h) }
             high: i32 = ushr h, 15i32\n mixed: i32 = xor h, high\n scaled: i32 = mul mixed, \
         1234567i32
             next: i32 = add turn, 1i32\n jump head(next, scaled)
         }",
    );
}

#[test]
fn counters_leave_with_their_lanes() {
    for (step, other) in [(1, "count"), (-1, "next"), (3, "h"), (1, "n")] {
        check(&format!(
            "loop head(count: i32 = n, h: i32 = word) -> done(result: i32) {{
                 next: i32 = add count, {step}i32\n low: i32 = and h, 7i32\n is_over: bool = eq \
             low, 0i32
                 if is_over -> first() {{ jump done(count) }} else {{ jump first() }}
                 is_small: bool = ult h, 70000i32
                 if is_small -> second() {{ jump done({other}) }} else {{ jump second() }}
                 rest: i32 = ushr h, 1i32\n jump head(next, rest)
             }}"
        ));
    }
}

#[test]
fn a_block_keeps_what_it_does_not_update() {
    check(
        "loop head(turn: i32 = 0i32, best: i32 = 7i32) -> done(result: i32) {
             more: bool = ult turn, n\n if more -> go() { jump go() } else { jump done(best) }
             next: i32 = add turn, 1i32\n score: i32 = mul word, next
             block updated(new: i32) {
                 is_low: bool = slt score, 0i32
                 if is_low -> tested() { jump tested() } else {
                     is_better: bool = ult best, score
                     if is_better -> better() { jump updated(score) } else { jump better() }
                     is_odd: bool = ult score, word
                     if is_odd -> odd() { jump updated(best) } else { jump odd() }
                     is_tiny: bool = ult score, 99999999i32
                     if is_tiny -> tiny() { jump updated(turn) } else { jump tested() }
                     jump tested()
                 }
                 jump updated(best)
             }
             jump head(next, new)
         }",
    );
}

#[test]
fn lanes_that_start_apart_end_together_or_at_an_edge() {
    check(
        "far: i32 = add x, n\n end: i32 = umin far, 600i32
         loop head(at: i32 = x, sum: i32 = word) -> done(result: i32) {
             more: bool = ult at, end\n if more -> go() { jump go() } else { last: i32 = xor sum, \
         at\n jump done(last) }
             new: i32 = add sum, at\n next: i32 = add at, 1i32\n jump head(next, new)
         }",
    );
}

#[test]
fn loops_that_only_gather() {
    let subject = Subject::new(
        "kernel \"chase\"\n links = buffer \"links\" 1\n out = buffer \"out\" 4 per_point writable
         slot: i64 = slot\n x: i64 = point 0\n len: i64 = len 0\n first: i32 = load u8 links[slot \
         * 1 + 0]
         loop head(at: i32 = first, sum: i32 = 0i32) -> done(total: i32) {
             more: bool = ult at, 200i32\n if more -> go() { jump go() } else { jump done(sum) }
             a: i32 = load u8 links[at * 1 + 0]\n far: i64 = zeroextend a\n ok: bool = ult far, \
         len\n check ok (x)
             b: i32 = load u8 links[far * 1 + 0]\n new: i32 = add sum, b\n next: i32 = add at, \
         9i32\n jump head(next, new)
         }
         store i32 out[slot * 4 + 0], total\n return",
    );
    subject
        .check([37, 9], &[], &[random_bytes(333), vec![0; 4 * 333]])
        .unwrap();
    let mut links = vec![200; 210];
    (links[45], links[3]) = (3, 250);
    assert!(
        subject
            .check([21, 10], &[], &[links, vec![0; 4 * 210]])
            .is_err()
    );
}
