//! The text form, which `Display` writes and `FromStr` reads.
//!
//! ```text
//! kernel "sum" cooperative fast_math
//! m0 = buffer "x" 4
//! m1 = buffer "y" 4 per_point writable
//! m2 = args "args" 4
//! m3 = table "weights" [1, 0, 0, 0]
//! m4 = tile "shared" 4 * 256
//! m5 = local "stack" i32 * 8
//!
//! v0: i64 = len 0
//! loop l0(v1: i64 = 0i64, v2: f32 = 0.0f32) -> l1(v3: f32) {
//!     v4: bool = ult v1, v0
//!     if v4 -> l2() {
//!         jump l2()
//!     } else {
//!         jump l1(v2)
//!     }
//!     check v4 (v1, v0) // main.rs:7
//!     v5: f32 = load f32 m0[v1 * 4 + 0]
//!     v6: f32 = fadd v2, v5
//!     v7: i64 = add v1, 1i64
//!     jump l0(v7, v6)
//! }
//! v8: i64 = slot
//! store f32 m1[v8 * 4 + 0], v3
//! return
//! ```
//!
//! Operations go by their names in lower case. The other statements are `declare m5`, `print (v1)`,
//! `barrier`, `block l3(v9: i32) { .. }` and `unreachable`. Other operands are `true`, `false`,
//! `undef_f32` and, for a NaN, its bits: `0x7fc00000_f32`. Any word may name a value, a label or a
//! memory. Text that is read gets its own line numbers as its sites.

mod parse;
mod print;

use std::fmt::Debug;

/// The name of a type or of an operation.
fn name(of: impl Debug) -> String {
    format!("{of:?}").to_lowercase()
}
