//! Checks and prints, and the records in which they reach the host.
//!
//! A record is the report's number, the piece, the point within the piece, and then its values.

use super::{Writer, comment, words};
use crate::params::Quantity;
use ambidex_core::{
    MAX_PRINTS,
    ir::{MAX_SITE_VALUES, Site, SiteData, Value},
};

pub(crate) const RECORD_HEADER: usize = 5;
/// A slot of the status buffer is a word that says whether the launch failed, and a record.
pub(crate) const SLOT_WORDS: usize = 1 + RECORD_HEADER + 2 * MAX_SITE_VALUES;
/// In place of a report's number: the driver cut a loop short.
pub(crate) const LOOP_CUT: u32 = u32::MAX;

/// A check or a print. Records number them from 1.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub site: SiteData,
    /// Which of its values take two words.
    wide: Vec<bool>,
}

impl Report {
    pub fn values(&self, words: &[u32]) -> Vec<u64> {
        let mut words = words.iter().map(|&word| u64::from(word));
        let mut next = || words.next().unwrap_or(0);
        self.wide
            .iter()
            .map(|&wide| next() | if wide { next() << 32 } else { 0 })
            .collect()
    }
}

#[derive(Default)]
pub(super) struct Reports {
    pub list: Vec<Report>,
    pub print_words: u32,
    checks: bool,
    /// The most words of values that a check has.
    fault_words: usize,
}

impl Writer<'_> {
    pub(super) fn can_fault(&self) -> bool {
        self.reports.checks || self.watches_loops()
    }

    fn watches_loops(&self) -> bool {
        self.loops && self.profile.llvmpipe
    }

    /// Gives the report's number and the words of its values.
    fn report(&mut self, site: Site, values: &[Value]) -> (usize, Vec<String>) {
        let function = self.function;
        let wide = values
            .iter()
            .map(|&value| function.ty(value).bits() == 64)
            .collect();
        self.reports.list.push(Report {
            site: function.sites[site].clone(),
            wide,
        });
        let words = values
            .iter()
            .flat_map(|&value| match function.constant(value) {
                Some(bits) => (0..function.ty(value).bits().div_ceil(32))
                    .map(|at| format!("{}u", (bits >> (32 * at)) as u32))
                    .collect(),
                None => words(&self.value(value), function.ty(value)),
            });
        let words = words.collect();
        (self.reports.list.len(), words)
    }

    pub(super) fn check(&mut self, ok: Value, site: Site, values: &[Value]) {
        let (number, words) = self.report(site, values);
        self.reports.checks = true;
        self.reports.fault_words = self.reports.fault_words.max(words.len());
        let first = if self.tile.may_be_dead {
            " & (fault_report == 0u)"
        } else {
            ""
        };
        emit!(self, "if !{}{first} {{", self.value(ok));
        emit!(
            self,
            "// {}",
            comment(&self.function.sites[site].to_string())
        );
        emit!(self, "fault_report = {number}u;");
        for (at, word) in words.iter().enumerate() {
            emit!(self, "fault_word{at} = {word};");
        }
        self.tile.may_be_dead = self.tile.barrier_ahead || self.tile.flat;
        if self.tile.barrier_ahead {
            self.line("tile_failed = 1u;");
        } else if !self.tile.flat {
            self.line("return;");
        }
        self.line("}");
    }

    pub(super) fn print(&mut self, site: Site, values: &[Value]) {
        let (number, words) = self.report(site, values);
        self.reports.print_words = self
            .reports
            .print_words
            .max((RECORD_HEADER + words.len()) as u32);
        self.line(if self.tile.may_be_dead {
            "if fault_report == 0u {"
        } else {
            "{"
        });
        emit!(
            self,
            "// {}",
            comment(&self.function.sites[site].to_string())
        );
        self.line("let line = atomicAdd(&print_log[0], 1u);");
        self.line("if line == 0xffffffffu { atomicAdd(&print_log[1], 1u); }");
        emit!(
            self,
            "if line < {MAX_PRINTS}u && atomicLoad(&print_log[1]) == 0u {{"
        );
        self.line("let at = 2u + line * PRINT_WORDS;");
        for (at, word) in self
            .header(&format!("{number}u"))
            .into_iter()
            .chain(words)
            .enumerate()
        {
            emit!(self, "atomicStore(&print_log[at + {at}u], {word});");
        }
        self.line("}");
        self.line("}");
    }

    fn header(&mut self, number: &str) -> [String; RECORD_HEADER] {
        let piece = format!("{} >> 16u", self.param(Quantity::Status));
        [
            number.into(),
            piece,
            "id.x".into(),
            "id.y".into(),
            "id.z".into(),
        ]
    }

    /// `run_point`, which runs a point and records its fault, if it is the launch's first.
    pub(super) fn reporting_function(&mut self) {
        if self.reports.print_words > 0 {
            emit!(self, "const PRINT_WORDS = {}u;\n", self.reports.print_words);
        }
        if !self.can_fault() && !self.tile.flat {
            return;
        }
        let words: Vec<_> = (0..self.reports.fault_words)
            .map(|at| format!("fault_word{at}"))
            .collect();
        let names = std::iter::once("fault_report").chain(words.iter().map(String::as_str));
        let declarations: Vec<_> = names
            .map(|name| format!("var<private> {name}: u32;"))
            .collect();
        self.helper("fault", || declarations.join("\n"));
        if !self.can_fault() {
            return;
        }

        let (parameters, arguments) = self.point_signature();
        emit!(self, "fn run_point({parameters}) {{");
        emit!(self, "point({arguments});");
        if self.watches_loops() {
            self.line("// Once the driver has cut a loop short, it gives every loop one turn.");
            self.line("var turns = 0u;");
            emit!(
                self,
                "loop {{ turns++; if turns >= 4u + {} {{ break; }} }}",
                self.param(Quantity::Zero)
            );
            emit!(self, "if turns != 4u {{ fault_report = {LOOP_CUT}u; }}");
        }
        self.line("if fault_report != 0u {");
        emit!(
            self,
            "let at = ({} & 0xffffu) * {SLOT_WORDS}u;",
            self.param(Quantity::Status)
        );
        self.line("if atomicLoad(&status[at]) == 0u && atomicExchange(&status[at], 1u) == 0u {");
        for (at, word) in self
            .header("fault_report")
            .into_iter()
            .chain(words)
            .enumerate()
        {
            emit!(self, "atomicStore(&status[at + {}u], {word});", at + 1);
        }
        self.line("}");
        self.line("fault_report = 0u;");
        self.line("}");
        self.line("}");
        self.line("");
    }
}
