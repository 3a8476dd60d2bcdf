//! Barriers and collectives, in tiles of awkward shapes.

use super::*;

const TILES: [[usize; 3]; 8] = [
    [1, 1, 1],
    [5, 1, 1],
    [64, 1, 1],
    [100, 1, 1],
    [16, 16, 1],
    [3, 7, 1],
    [20, 3, 2],
    [8, 8, 4],
];

/// The body has `cell`, `x`, `y`, `cells` and the input `v`, and gives `r`.
fn check(ty: &str, memories: &str, body: &str) {
    let subject = Subject::new(&format!(
        "kernel \"tiles\" cooperative\n data = buffer \"data\" 8 per_point writable\n args = args \
         \"args\" 8\n {memories}
         cells: i64 = load i64 args[0i64 * 1 + 0]\n slot: i64 = slot\n cell: i64 = cellindex\n x: \
         i64 = cell 0\n y: i64 = cell 1
         raw: i32 = load i32 data[slot * 8 + 0]\n v: {ty} = {} raw\n{body}\n store {ty} data[slot \
         * 8 + 0], r\n return",
        match ty {
            "i32" => "not",
            "i64" => "signextend",
            _ => "signedtofloat",
        }
    ));
    for tile in TILES {
        let cells: usize = tile.iter().product();
        let grid = Grid::new(tile.map(|side| 2 * side)).tile(tile);
        subject
            .check(grid, &cells.to_le_bytes(), &[random_bytes(64 * cells)])
            .unwrap();
    }
}

#[test]
fn collectives_round_as_the_interpreter_does() {
    for (ty, reductions) in [
        ("f32", "sum fmin"),
        ("f64", "sum fmax"),
        ("i32", "sum umin smax"),
        ("i64", "smin umax"),
    ] {
        let add = if ty.starts_with('f') { "fadd" } else { "add" };
        for reduction in reductions.split(' ') {
            check(
                ty,
                "",
                &format!(
                    "t: {ty} = reduce {reduction} v\n s: {ty} = exclusivesum v\n r: {ty} = {add} \
                     s, t"
                ),
            );
        }
    }
}

#[test]
fn values_and_arrays_cross_barriers_in_loops() {
    check(
        "i64",
        "shared = tile \"shared\" 8 * 256\n own = local \"own\" i64 * 6",
        "declare own\n store i64 own[0i64 * 1 + 0], y
         loop head(k: i64 = 0i64, sum: i64 = v, j: i64 = cell) -> done(total: i64) {
             more: bool = ult k, 5i64\n if more -> go() { jump go() } else { jump done(sum) }
             store i64 shared[cell * 8 + 0], sum\n barrier
             other: i64 = urem j, cells\n theirs: i64 = load i64 shared[other * 8 + 0]
             odd: i64 = and k, 1i64\n is_odd: bool = ne odd, 0i64
             if is_odd -> mixed(m: i64) { barrier\n e: i64 = xor theirs, x\n jump mixed(e) } else \
         { jump mixed(theirs) }
             barrier\n old: i64 = load i64 own[k * 1 + 0]\n next: i64 = add k, 1i64
             new: i64 = add old, m\n store i64 own[next * 1 + 0], new\n step: i64 = add j, 3i64\n \
         jump head(next, new, step)
         }
         low: i64 = and total, 3i64\n is_early: bool = eq low, 0i64
         if is_early -> stay() { return } else { jump stay() }
         r: i64 = load i64 own[low * 1 + 0]",
    );
}

#[test]
fn tile_atomics_start_from_zero() {
    check(
        "i32",
        "bins = tile \"bins\" 4 * 9",
        "b: i32 = and v, 7i32\n one: i32 = atomic add i32 bins[b * 4 + 0], v\n all: i32 = atomic \
         smin i32 bins[8i64 * 4 + 0], v
         barrier\n c: i64 = urem cell, 9i64\n r: i32 = atomic load i32 bins[c * 4 + 0]",
    );
}

#[test]
fn what_differs_only_between_rows_crosses_a_barrier() {
    check(
        "i64",
        "shared = tile \"shared\" 8 * 256",
        "store i64 shared[cell * 8 + 0], v\n barrier\n of_row: i64 = load i64 shared[y * 8 + 0]
         barrier\n store i64 shared[cell * 8 + 0], x\n barrier\n r: i64 = add of_row, x",
    );
}
