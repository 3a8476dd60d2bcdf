//! Declares a case once, for Ambidex and for the plain function under rayon.

/// Makes a `Launcher` from a kernel, or a function of the same form, and its arguments.
macro_rules! launcher {
    (
        $prepare:expr, $run:path, $grid:expr,
        [$($input:ident),*], $output:ident, [$($value:ident),*]
    ) => {
        $crate::harness::case::Launcher {
            prepare: $prepare,
            on_host: {
                let grid = $grid;
                $(let $input = $input.clone();)*
                let $output = $output.clone();
                Box::new(move |cpu, memory| {
                    $run(cpu, &grid, $(&$input[..],)* $output.typed(memory) $(, $value)*)
                })
            },
            on_device: {
                let grid = $grid;
                $(let $input = $input.clone();)*
                let $output = $output.clone();
                Box::new(move |device, case| {
                    let grid = grid.clone();
                    $(let $input = device.upload(&$input[..])?;)*
                    case.on_device(device, &$output, move |device, y| {
                        $run(device, &grid, $(&$input,)* y $(, $value)*)
                    })
                })
            },
        }
    };
}

/// Makes a `Case` from a kernel's call: its inputs, `each` point's element or the `whole` buffer,
/// then its output, then its scalars.
macro_rules! case {
    (
        $kernel:ident $(or $fast:ident)?
        ($($kind:ident $input:ident),* => $output:ident $(, $value:ident)*),
        $shape:expr, $tolerance:expr $(, plain: $plain:expr)? $(, tile: $tile:expr)?
    ) => {
        case!(@build $kernel [$($fast)?] [$($kind $input),*] [$($input),*] $output [$($value),*]
            $shape, $tolerance, [$($plain)?] [$($tile)?])
    };
    (@build $kernel:ident [$($fast:ident)?] $kinds:tt $inputs:tt $output:ident $values:tt
        $shape:expr, $tolerance:expr, $plain:tt [$($tile:expr)?]) => {{
        let shape: $crate::harness::shape::Shape = $shape;
        let grid = shape.grid()$(.tile($tile))?;
        let ambidex =
            launcher!($kernel::prepare, $kernel::run, grid.clone(), $inputs, $output, $values);
        let fast_math = None$(.or(Some(
            launcher!($fast::prepare, $fast::run, grid.clone(), $inputs, $output, $values)
        )))?;
        let buffers = case!(@buffers $inputs $output $values);
        let plain = Box::new(case!(@plain $plain $kernel shape $kinds $output $values));
        let mut case = $crate::harness::case::Case::new(shape, buffers, $tolerance, plain, ambidex);
        case.fast_math = fast_math;
        case
    }};
    (@buffers [$($input:ident),*] $output:ident [$($value:ident),*]) => {
        (vec![$($input.bytes()),*], $output.bytes(), vec![$($value as f32),*])
    };
    (@plain [$plain:expr] $($unused:tt)*) => { $plain };
    (
        @plain [] $kernel:ident $shape:ident
        [$($kind:ident $input:ident),*] $output:ident [$($value:ident),*]
    ) => {
        move |tasks, memory: &mut $crate::harness::array::Memory| {
            $(let $input = &$input[..];)*
            $shape.for_each_line(tasks, $output.typed(memory), move |line, output| {
                // Slices of one length let LLVM drop its bounds checks and vectorise.
                $(let $input = case!(@slice $kind $input, line.start, output.len());)*
                for i in 0..output.len() {
                    $kernel(
                        &line.point(i),
                        $(case!(@argument $kind $input, i),)*
                        &mut output[i]
                        $(, $value)*
                    );
                }
            })
        }
    };
    (@slice each $input:ident, $start:expr, $len:expr) => { &$input[$start..][..$len] };
    (@slice whole $input:ident, $start:expr, $len:expr) => { $input };
    (@argument each $input:ident, $i:ident) => { &$input[$i] };
    (@argument whole $input:ident, $i:ident) => { $input };
}

pub(crate) use {case, launcher};
