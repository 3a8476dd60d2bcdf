#!/usr/bin/env python3
"""Writes constants.rs: minimax polynomials, and constants split into parts. Needs mpmath and rustfmt."""

import pathlib
import subprocess

from mpmath import mp, mpf, pi, ln2, sqrt, exp, expm1, log, log1p, sin, cos, tan, asin, atan, atanh, sinh, cosh, cbrt

mp.prec = 1400
CYCLES_PER_RADIAN = int(mp.ldexp(1 / (2 * pi), 1344))
mp.prec = 256


def minimax(function, weight, low, high, count):
    """Remez's exchange on a grid. Gives the coefficients, lowest first, and the greatest weighted error."""
    size = 40 * count
    grid = [low + (high - low) * (1 - cos(pi * (i + 0.5) / size)) / 2 for i in range(size)]
    wanted, weights = [function(x) for x in grid], [abs(weight(x)) for x in grid]
    nodes = [int((i + 0.7) * size / (count + 1)) for i in range(count + 1)]
    for _ in range(12):
        rows = [[grid[i] ** j for j in range(count)] + [(-1) ** n / weights[i]] for n, i in enumerate(nodes)]
        coefficients = list(mp.lu_solve(rows, [wanted[i] for i in nodes]))[:count]
        errors = [(mp.polyval(coefficients[::-1], x) - y) * w for x, y, w in zip(grid, wanted, weights)]
        peaks = [0]
        for i, error in enumerate(errors):
            if error * errors[peaks[-1]] < 0:
                peaks.append(i)
            elif abs(error) > abs(errors[peaks[-1]]):
                peaks[-1] = i
        if peaks == nodes:
            break
        nodes = peaks
    return coefficients, max(map(abs, errors))


def tail(function, head, power, squared=False):
    """What is left of a function after its first terms, over x^power; and the weight for a relative error."""
    of = sqrt if squared else mpf
    return (lambda t: (function(of(t)) - head(of(t))) / of(t) ** power), (lambda t: of(t) ** power / function(of(t)))


def odd(function):
    return tail(function, lambda x: x, 3, squared=True)


def even(function):
    return tail(function, lambda x: 1, 2, squared=True)


def log2_ratio(s):
    return 2 * atanh(s) / ln2


def power_tail(precision):
    """`powf` sums the first terms of its logarithm exactly, so the polynomial makes up for their rounding."""
    if precision == 24:
        return tail(log2_ratio, lambda s: 2 / ln2 * s, 3, squared=True)
    return tail(log2_ratio, lambda s: 2 / ln2 * s + rounded(2 / ln2 / 3, 53) * s**3, 3, squared=True)


def rounded(x, bits):
    with mp.workprec(bits):
        return +x


def parts(x, widths):
    """Numbers of the given widths that add up to x."""
    return [] if not widths else [rounded(x, widths[0])] + parts(x - rounded(x, widths[0]), widths[1:])


def literal(x, precision):
    x = rounded(x, precision)
    texts = (f"{float(x):.{digits}e}" for digits in range(17))
    return repr(float(next(text for text in texts if rounded(mpf(text), precision) == x)))


def horner(coefficients, x):
    *rest, second, first = coefficients
    return f"{x}.mul_add({first}, {second})" + "".join(f".mul_add({x}, {c})" for c in reversed(rest))


def evaluation(coefficients):
    if len(coefficients) < 10:
        return horner(coefficients, "x")
    # Two chains halve the latency. The two largest terms come last, for accuracy.
    c0, c1, *rest = coefficients
    return (
        f"let square = x * x; let even = {horner(rest[::2], 'square')}; let odd = {horner(rest[1::2], 'square')};"
        f"odd.mul_add(x, even).mul_add(x, {c1}).mul_add(x, {c0})"
    )


# A reduced argument overshoots its interval a little, because the multiple to take off is found in floats.
OCTAVE = (-ln2 * 0.5001, ln2 * 0.5001)
OCTANT = (0, (pi / 4 * 1.01) ** 2)
MANTISSA = (sqrt(0.5) - 1, sqrt(2) - 1)

# Name, meaning, function and weight, interval, and the number of coefficients for f32 and for f64.
POLYNOMIALS = [
    ("exp", "`(e^x - 1) / x` for `|x| <= ln 2 / 2`", tail(exp, lambda x: 1, 1), OCTAVE, 5, 11),
    ("exp2", "`(2^x - 1) / x` for `|x| <= 1/2`", tail(lambda x: 2**x, lambda x: 1, 1), (-0.5001, 0.5001), 6, 11),
    ("exp_m1", "`(e^x - 1 - x) / x²` for `|x| <= ln 2 / 2`", tail(expm1, lambda x: x, 2), OCTAVE, 5, 11),
    ("sinh", "`(sinh r - r) / r³` of `x = r²`, for `|r| <= ln 2 / 2`", odd(sinh), (0, OCTAVE[1] ** 2), 2, 5),
    ("cosh", "`(cosh r - 1) / r²` of `x = r²`, for `|r| <= ln 2 / 2`", even(cosh), (0, OCTAVE[1] ** 2), 3, 5),
    ("ln", "`(ln(1 + x) - x) / x²` for `√½ <= 1 + x <= √2`", tail(log1p, lambda x: x, 2), MANTISSA, 8, 20),
    ("powf", "`(log2((1 + s) / (1 - s)) - exact terms) / s³` of `x = s²`", power_tail, (0, (3 - sqrt(8)) ** 2), 4, 9),
    ("sin", "`(sin r - r) / r³` of `x = r²`, for `|r| <= π/4`", odd(sin), OCTANT, 3, 6),
    ("cos", "`(cos r - 1) / r²` of `x = r²`, for `|r| <= π/4`", even(cos), OCTANT, 3, 7),
    ("tan", "`(tan r - r) / r³` of `x = r²`, for `|r| <= π/4`", odd(tan), OCTANT, 7, 15),
    ("asin", "`(asin r - r) / r³` of `x = r²`, for `|r| <= 1/2`", odd(asin), (0, 0.25), 5, 12),
    ("atan", "`(atan r - r) / r³` of `x = r²`, for `|r| <= 1`", odd(atan), (0, 1), 8, 20),
    ("cbrt", "Roughly `1 / ∛(1 + x)` for `√½ <= 1 + x <= √2`", tail(lambda x: 1 / cbrt(1 + x), lambda x: 0, 0), MANTISSA, 5, 6),
]

FAST_POLYNOMIALS = [
    ("fast_exp2", "`(2^x - 1) / x` for `|x| <= 1/2`", tail(lambda x: 2**x, lambda x: 1, 1), (-0.5, 0.5), 5),
    ("fast_log2", "`log2(1 + x) / x` for `√½ <= 1 + x <= √2`", tail(lambda x: log1p(x) / ln2, lambda x: 0, 1), MANTISSA, 7),
    ("fast_sin", "`sin(πr) / r` of `x = r²`, for `|r| <= 1/2`", tail(lambda r: sin(pi * r), lambda r: 0, 1, True), (0, 0.25), 4),
]

# Name, meaning, value, and the widths of its parts for f32 and for f64. A short part has an exact product with a
# small integer, fused or not.
SPLITS = [
    ("LN_2_PARTS", "`ln 2`, with a short first part", ln2, [15, 24], [41, 53]),
    ("LOG10_2_PARTS", "`log10 2`, with a short first part", log(2, 10), [15, 24], [41, 53]),
    ("TWO_LOG2_E_PARTS", "`2 / ln 2`", 2 / ln2, [24, 24], [53, 53]),
    ("HALF_PI_PARTS", "`π/2`", pi / 2, [24] * 3, [53] * 3),
    ("HALF_PI_SHORT_PARTS", "`π/2`, in short parts but the last", pi / 2, [10] * 4 + [24], [27] * 4 + [53]),
]

SINGLES = [
    ("LOG2_E", "`1 / ln 2`", 1 / ln2),
    ("LOG10_E", "`1 / ln 10`", 1 / log(10)),
    ("LN_2", "`ln 2`", ln2),
    ("FRAC_2_PI", "`2/π`", 2 / pi),
    ("THIRD_OF_TWO_LOG2_E", "`2 / (3 ln 2)`", 2 / ln2 / 3),
]


def polynomial(name, target, interval, count, precision, type):
    function, weight = target(precision) if callable(target) else target
    coefficients, error = minimax(function, weight, *map(mpf, interval), count)
    body = evaluation([literal(c, precision) for c in coefficients])
    return f"fn {name}_series(x: {type}) -> {type} {{\n// Relative error 2^{float(log(error, 2)):.1f}.\n{body} }}\n\n"


def implementation(type, precision, width, column):
    text = f"#[portable]\nimpl Constants for {type} {{\n"
    for name, _, value in SINGLES:
        text += f"const {name}: Self = {literal(value, precision)};\n"
    for name, _, value, *widths in SPLITS:
        values = [literal(part, precision) for part in parts(value, widths[column])]
        text += f"const {name}: [Self; {len(values)}] = [{', '.join(values)}];\n"
    text += "\n"
    for name, _, target, interval, *counts in POLYNOMIALS:
        text += polynomial(name, target, interval, counts[column], precision, "Self")
    count = {32: 8, 64: 20}[width]
    words = [f"{CYCLES_PER_RADIAN >> (1344 - width * i) & (1 << width) - 1:#x}" for i in range(count)]
    return text + (
        "}\n\n/// The bits of `1/2π`, after a word of zeros for its whole part.\n"
        f"pub const CYCLES_PER_RADIAN_{width}: [u{width}; {count}] = [{', '.join(words)}];\n\n"
    )


def source():
    text = "//! Written by `constants.py`.\n\n#![allow(clippy::approx_constant)]\n\nuse crate::{Element, portable};\n\n"
    text += "/// The numbers that differ between precisions.\n#[portable]\npub trait Constants: Element {\n"
    text += "".join(f"/// {meaning}.\nconst {name}: Self;\n" for name, meaning, _ in SINGLES)
    text += "".join(f"/// {meaning}.\nconst {name}: [Self; {len(widths)}];\n" for name, meaning, _, widths, _ in SPLITS)
    text += "\n" + "".join(f"/// {meaning}.\nfn {name}_series(x: Self) -> Self;\n" for name, meaning, *_ in POLYNOMIALS)
    text += "}\n\n" + implementation("f32", 24, 32, 0) + implementation("f64", 53, 64, 1)
    for name, meaning, target, interval, count in FAST_POLYNOMIALS:
        text += f"/// {meaning}.\n#[portable]\npub " + polynomial(name, target, interval, count, 24, "f32")
    return text


path = pathlib.Path(__file__).with_suffix(".rs")
path.write_text(source())
subprocess.run(["rustfmt", "--edition", "2024", path], check=True)
