//! Each file in `crates/core/snapshots` is a function, the passes that its `// run:` line names,
//! and after a rule what they make of it. `AMBIDEX_BLESS=1` rewrites what differs.

use super::*;
use crate::{Domain, Variants, backend::*, fusion};
use std::{fs, path::Path};

const RULE: &str = "// -----\n";

/// `launch=8x4,32,5` is a grid, then each whole buffer's length, then each argument as an `i32`.
fn launch(function: Function, numbers: &str, target: Target) -> Function {
    let mut numbers = numbers.split(',');
    let sides: Vec<usize> = numbers
        .next()
        .unwrap()
        .split('x')
        .map(|side| side.parse().unwrap())
        .collect();
    let size = [0, 1, 2].map(|axis| sides.get(axis).copied().unwrap_or(1));
    let rank = sides.len();
    let domain = Domain {
        size,
        rank,
        tile: function.cooperative.then_some([20, 1, 1]),
        part: 0..size[rank - 1],
    };
    let mut numbers = numbers.map(|number| number.parse::<usize>().unwrap());
    let bind = |buffer: &BufferParam| {
        let len = if buffer.per_point {
            domain.points()
        } else {
            numbers.next().unwrap()
        };
        Binding::Host {
            start: std::ptr::null_mut(),
            bytes: len * buffer.element_size as usize,
        }
    };
    let buffers: Vec<_> = function.buffers.iter().map(bind).collect();
    let args: Vec<u8> = numbers
        .flat_map(|number| (number as i32).to_le_bytes())
        .collect();
    let launch = Launch {
        domain: &domain,
        args: &args,
        buffers: &buffers,
        after: &[],
    };
    Function::clone(
        &Variants::new(function, target)
            .unwrap()
            .get(&launch, 0, |variant| Ok(variant.function))
            .unwrap(),
    )
}

/// Runs a kernel from buffer 0 to a temporary, and again from there to buffer 2.
fn fuse_twice(kernel: &Function) -> Function {
    let stages = [&[0, 1], &[1, 2]].map(|buffers| fusion::Stage { kernel, buffers });
    let kept = Lifetime::default();
    let fused = fusion::fuse(
        &stages,
        &[
            kept,
            Lifetime {
                zeroed: true,
                dead: true,
            },
            kept,
        ],
    )
    .unwrap();
    assert_eq!((fused.buffers, fused.arg_offsets), (vec![0, 2], vec![0, 8]));
    fused.kernel
}

fn run(function: Function, pass: &str) -> Function {
    let plain = Target {
        division: [false; 2],
        collectives: false,
        int64: false,
        ..Target::FULL
    };
    checked(match pass.split_once('=').unwrap_or((pass, "")) {
        ("promote", _) => promote::promote(function),
        ("simplify", _) => simplify::simplify(function).0,
        ("batch", _) => simplify::batch_turns(function),
        ("prune", _) => prune::prune(function),
        ("hoist", _) => hoist::hoist(function),
        ("accumulate", _) => accumulate::accumulate(function).0,
        ("optimise", _) => optimise(function),
        ("prepare", _) => prepare(function).unwrap(),
        ("relax", _) => fast_math::relax(function, &Target::FULL),
        ("fuse", _) => fuse_twice(&function),
        ("launch", numbers) => launch(function, numbers, Target::FULL),
        ("legalise", numbers) => launch(function, numbers, plain),
        _ => panic!("there is no pass `{pass}`"),
    })
}

#[test]
fn snapshots() {
    let mut changed = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let (input, expected) = text.split_once(RULE).unwrap_or((&text, ""));
        let passes = input
            .lines()
            .find_map(|line| line.strip_prefix("// run:"))
            .expect("a line names the passes");
        let function = input
            .parse()
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let output = passes.split_whitespace().fold(function, run).to_string();
        if output != expected && std::env::var_os("AMBIDEX_BLESS").is_some() {
            fs::write(&path, [input, RULE, &output].concat()).unwrap();
        } else if output != expected {
            changed.push(format!("{} now gives\n{output}", path.display()));
        }
    }
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}

/// `depth` nested guards or loops, each of which adds to a variable.
fn nested(
    depth: usize,
    open: impl Fn(usize) -> String,
    close: impl Fn(usize) -> String,
) -> Function {
    let step = |n| {
        format!(
            "a: i32 = load i32 sum[0i64 * 1 + 0]  b: i32 = load i32 x[{n}i64 * 4 + 0]  c: i32 = \
             add a, b
            store i32 sum[0i64 * 1 + 0], c  small: bool = ult c, 9i32 "
        )
    };
    let mut text = String::from(
        r#"kernel "k"  x = buffer "x" 4  y = buffer "y" 4 writable  sum = local "sum" i32 * 1
        declare sum  store i32 sum[0i64 * 1 + 0], 0i32  block out() { "#,
    );
    text.extend((0..depth).map(|n| step(n) + &open(n)));
    text.extend((0..depth).rev().map(close));
    text += "jump out() } r: i32 = load i32 sum[0i64 * 1 + 0] store i32 y[0i64 * 4 + 0], r return";
    crate::with_large_stack(|| text.parse().unwrap()).unwrap()
}

#[test]
fn a_long_chain_of_guards_is_not_nested_too_deeply() {
    let function = nested(
        300,
        |_| "if small -> on() { jump out() } else { jump on() } ".into(),
        |_| String::new(),
    );
    assert!(launch(function, "8,300,1", Target::FULL).body.height() <= 40);
}

#[test]
fn deeply_nested_loops_compile() {
    let open = |n| {
        format!(
            "loop h{n}(i{n}: i64 = 0i64) -> done() {{ over: bool = ule 100i64, i{n}
            if over -> on() {{ jump done() }} else {{ jump on() }} "
        )
    };
    let function = nested(60, open, |n| {
        format!("n{n}: i64 = add i{n}, 1i64 jump h{n}(n{n}) }} ")
    });
    assert_eq!(launch(function, "8,60,1", Target::FULL).body.height(), 61);
}
