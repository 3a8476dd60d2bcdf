use super::{check, program};

fn check_function(code: &str, plain: impl Fn(u32) -> u32) {
    let x: Vec<u32> = (0..40).collect();
    let glsl = program(
        "uint",
        "uint",
        &format!("{code} void main() {{ y[i] = f(x[i]); }}"),
    );
    check(
        &glsl,
        x.len(),
        &x,
        &Vec::from_iter(x.iter().map(|&n| plain(n))),
    );
}

#[test]
fn a_return_leaves_nested_loops() {
    let code = "uint f(uint n) {
        for (uint a = 0; a < x[6]; a++) for (uint b = 0; b < x[6]; b++) if (a * b == n) return a * \
                100 + b;
        return 7;
    }";
    let found = |n| {
        (0..6)
            .flat_map(|a| (0..6).map(move |b| [a, b]))
            .find(|[a, b]| a * b == n)
    };
    check_function(code, |n| found(n).map_or(7, |[a, b]| a * 100 + b));
}

#[test]
fn values_that_swap_in_a_loop_stay_apart() {
    let code = "uint f(uint n) {
        uint a = 1, b = 2, c = 3, k = 0, before;
        do { before = k; uint t = a; a = b; b = c; c = t; } while (++k < n && k != 30);
        return a + 10 * b + 100 * c + 1000 * before;
    }";
    check_function(code, |n| {
        let turns = n.clamp(1, 30);
        [321, 132, 213][turns as usize % 3] + 1000 * (turns - 1)
    });
}

#[test]
fn a_switch_falls_through_breaks_and_continues() {
    let code = "uint f(uint n) {
        uint sum = 0;
        for (uint k = 0; k < n; k++) {
            switch (int(k * n % 7) - 1) {
                case -1: sum += 1;
                default: sum *= 3; if (sum > 500) break;
                case 2: case 3: sum += 5; break;
                case 1: continue;
                case 4: if (k > 20) return sum;
            }
            sum ^= k;
        }
        return sum + 1;
    }";
    check_function(code, |n| {
        let mut sum = 0u32;
        for k in 0..n {
            match (k * n % 7) as i32 - 1 {
                1 => continue,
                2 | 3 => sum += 5,
                4 if k > 20 => return sum,
                4 => {}
                other => {
                    sum = (sum + u32::from(other == -1)).wrapping_mul(3);
                    sum += if sum > 500 { 0 } else { 5 };
                }
            }
            sum ^= k;
        }
        sum + 1
    });
}

#[test]
fn calls_loads_and_stores_keep_their_order() {
    let code = "struct Pair { uint a[2]; bool b; };
        uint calls = 100;
        const uint table[] = { 3, 1, 4, 1, 5 };
        bool bump(inout uint n, out Pair pair) { pair = Pair(uint[](n, calls++), n > 9); return \
                ++n % 2 == 0; }
        uint f(uint n) {
            Pair first, second = Pair(uint[](0, 0), false);
            uint old = n;
            bool both = bump(n, first) && bump(n, second);
            Pair chosen = first.b ? first : second;
            uvec3 v = uvec3(0);
            v[old % 3] = table[old % 5];
            return uint(both) + 2 * n + 100 * chosen.a[old & 1] + 10000 * calls + 10000000 * v.y;
        }";
    check_function(code, |old| {
        let calls = 1 + old % 2;
        let second = if calls == 2 { [old + 1, 101] } else { [0, 0] };
        let chosen = if old > 9 { [old, 100] } else { second };
        let lane = if old % 3 == 1 {
            [3, 1, 4, 1, 5][old as usize % 5]
        } else {
            0
        };
        2 * (old + calls)
            + 100 * chosen[old as usize & 1]
            + 10000 * (100 + calls)
            + 10_000_000 * lane
    });
}
