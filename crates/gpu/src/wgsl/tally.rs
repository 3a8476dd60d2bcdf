//! A workgroup updates its own copy of a small tally, and adds that to the buffer when it is done.

use super::{Writer, atomic::native, layout::Home, reinterpret};
use crate::{params::Quantity, schedule::MAX_TALLY_LEN};

impl Writer<'_> {
    /// Runs `work` for each of the workgroup's rounds, between clearing its copies and adding them
    /// in.
    pub(super) fn run_with_tallies(&mut self) {
        self.for_each_tally(|_, _, copy, identity| format!("atomicStore(&{copy}, {identity});"));
        self.line("workgroupBarrier();");
        // The rounds of a workgroup are far apart, so that all get a like share of the work.
        let (rounds, stride) = (
            self.param(Quantity::Rounds),
            self.param(Quantity::RoundStride),
        );
        let step = if self.schedule.is_linear() {
            format!("{stride}, 0u")
        } else {
            format!("0u, {stride}")
        };
        emit!(
            self,
            "for (var round = 0u; round < {rounds}; round++) {{ work(group + round * vec3({step}, \
             0u), cell); }}"
        );
        self.line("workgroupBarrier();");
        self.for_each_tally(|update, original, copy, identity| {
            format!(
                "let part = atomicLoad(&{copy}); if part != {identity} {{ {update}(&{original}, \
                 part); }}"
            )
        });
    }

    /// `line` gets the atomic function, an element of the buffer, its copy, and the value that
    /// changes nothing.
    fn for_each_tally(&mut self, line: impl Fn(&str, &str, &str, &str) -> String) {
        for layout in self.layouts.clone().into_values() {
            let (Home::Buffer(buffer), Some(tally), name) =
                (layout.home, layout.tally, &layout.name)
            else {
                continue;
            };
            let declaration = format!(
                "var<workgroup> {name}_copy: array<{}, {MAX_TALLY_LEN}>;",
                layout.element()
            );
            self.helper(name, || declaration);
            let base = self
                .flavour
                .offsets
                .then(|| format!(" + {}", self.param(Quantity::Base { buffer, unit: 4 })));
            let (original, copy) = (
                format!("{name}[i{}]", base.unwrap_or_default()),
                format!("{name}_copy[i]"),
            );
            let update = native(tally.op, layout.scalar).expect("a tally has one kind of update");
            let identity = reinterpret(
                &format!("{:#x}u", tally.op.identity(tally.ty)),
                "u32",
                layout.scalar,
            );
            let (len, step) = (self.param(Quantity::Len(buffer)), self.schedule.invocations);
            emit!(self, "for (var i = cell; i < {len}; i += {step}u) {{");
            self.line(&line(update, &original, &copy, &identity));
            self.line("}");
        }
    }
}
