//! The barrier rule, and what makes a loop depend on data.

use crate::{ErrorKind, passes};

/// Whether the barrier rule accepts a body, which can use the conditions `own` and `shared`.
fn accepts(body: &str) -> bool {
    let text = format!(
        r#"kernel "k" cooperative x = buffer "x" 4 y = buffer "y" 4 writable
        cell: i64 = cellindex  tile: i64 = tile 0
        own: bool = ult cell, 3i64  shared: bool = ult tile, 3i64
        {body}
        return"#
    );
    let verdict = passes::prepare(text.parse().unwrap());
    verdict
        .inspect_err(|error| {
            assert!(error.kind() == ErrorKind::Compile && error.to_string().contains("text:4"))
        })
        .is_ok()
}

fn when(condition: &str, arm: &str) -> String {
    format!("if {condition} -> on() {{ {arm} }} else {{ jump on() }} ")
}

/// A loop of `turns` turns. Its body can jump to `next` or to `done`.
fn repeat(turns: &str, body: &str) -> String {
    let test = when("over", "jump done()");
    format!(
        "loop head(i: i64 = 0i64) -> done() {{ over: bool = ule {turns}, i {test} block next() {{ \
         {body} jump next() }} j: i64 = add i, 1i64 jump head(j) }} "
    )
}

#[test]
fn branches_around_a_barrier_must_be_shared() {
    assert!(accepts(&when("shared", "barrier jump on()")));
    assert!(!accepts(&when("own", "barrier jump on()")));
    assert!(!accepts(&when("own", "s: i64 = reduce sum cell jump on()")));
}

#[test]
fn cells_may_return_only_after_the_last_barrier() {
    assert!(accepts(&format!("barrier {}", when("own", "return"))));
    assert!(accepts(&format!("{} barrier", when("shared", "return"))));
    assert!(!accepts(&format!("{} barrier", when("own", "return"))));
    assert!(!accepts(&repeat(
        "tile",
        &format!("barrier {}", when("own", "return"))
    )));
}

#[test]
fn loops_around_a_barrier_must_end_together() {
    assert!(accepts(&repeat("tile", "barrier")));
    assert!(!accepts(&repeat("cell", "barrier")));
    assert!(accepts(&(repeat("cell", "") + "barrier")));
    assert!(accepts(&repeat(
        "tile",
        &format!("barrier {}", when("own", "jump next()"))
    )));
    assert!(!accepts(&repeat(
        "tile",
        &format!("{} barrier", when("own", "jump next()"))
    )));
    assert!(!accepts(&repeat(
        "tile",
        &format!("barrier {}", when("own", "jump done()"))
    )));
}

#[test]
fn reductions_and_read_only_memory_are_shared() {
    let depends_on = |value: &str| {
        accepts(&format!(
            "v: i32 = {value} c: bool = eq v, 0i32 {}",
            when("c", "barrier jump on()")
        ))
    };
    assert!(depends_on("load i32 x[tile * 4 + 0]"));
    assert!(!depends_on("load i32 x[cell * 4 + 0]"));
    assert!(!depends_on("load i32 y[tile * 4 + 0]"));
    assert!(depends_on("reduce umax 1i32"));
    assert!(!depends_on("exclusivesum 1i32"));
}

#[test]
fn optimising_does_not_move_a_shared_exit_under_a_cells_own_branch() {
    let store = "store i32 y[cell * 4 + 0], 1i32";
    let inner = format!(
        "if shared -> both() {{ {store} jump pick(1i64) }} else {{ jump both() }} {store} jump \
         pick(2i64)"
    );
    let branch = format!("if own -> pick(v: i64) {{ {inner} }} else {{ jump pick(3i64) }} ");
    assert!(accepts(&repeat(
        "tile",
        &format!(
            "barrier {branch} {} print (v)",
            when("shared", "jump done()")
        )
    )));
}

#[test]
fn a_loop_depends_on_data_if_its_count_or_its_branch_does() {
    let depends = |guard: &str, bound: &str| {
        let text = format!(
            r#"kernel "k"  x = buffer "x" 4  a = args "a" 4
            data: i32 = load i32 x[0i64 * 4 + 0]  arg: i32 = load i32 a[0i64 * 4 + 0]
            skips: bool = eq {guard}, 0i32
            if skips -> on() {{ return }} else {{ jump on() }}
            loop head(i: i32 = 0i32) -> done() {{
                over: bool = ule {bound}, i  same: bool = eq data, i
                if over -> more() {{ jump done() }} else {{ jump more() }}
                if same -> printed() {{ print (i) jump printed() }} else {{ jump printed() }}
                next: i32 = add i, 1i32  jump head(next)
            }}
            return"#
        );
        super::Uniformity::new(&text.parse().unwrap(), super::Sharing::Unrelated, |_| false)
            .has_divergent_loop()
    };
    assert_eq!(
        [
            depends("arg", "arg"),
            depends("arg", "data"),
            depends("data", "arg")
        ],
        [false, true, true]
    );
}
