//! Checks and prints, and the records in which they reach the host.
//!
//! A record is the report's number, the piece, the point within the piece, and then its values.

use super::{Writer, comment, entry::PointSignature, words};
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
pub(crate) struct SiteReport {
    pub site: SiteData,
    /// Which of its values take two words.
    wide: Vec<bool>,
}

impl SiteReport {
    /// Reads its values from the words of a record that follow the header.
    pub fn values(&self, words: &[u32]) -> Vec<u64> {
        let mut words = words.iter().map(|&word| u64::from(word));
        let mut next = || words.next().unwrap_or(0);
        let value = |&is_wide: &bool| {
            let low = next();
            let high = if is_wide { next() } else { 0 };
            low | high << 32
        };
        self.wide.iter().map(value).collect()
    }
}

#[derive(Default)]
pub(super) struct Reports {
    pub list: Vec<SiteReport>,
    /// The words in the longest record of a print.
    pub print_words: u32,
    has_checks: bool,
    /// The most words of values that a check has.
    fault_words: usize,
}

impl Writer<'_> {
    pub(super) fn can_fault(&self) -> bool {
        self.reports.has_checks || self.watches_loops()
    }

    fn watches_loops(&self) -> bool {
        self.loops && self.profile.llvmpipe
    }

    /// Gives the new report's number.
    fn add_report(&mut self, site: Site, values: &[Value]) -> usize {
        let function = self.function;
        let is_wide = |&value| function.ty(value).bits() == 64;
        self.reports.list.push(SiteReport {
            site: function.sites[site].clone(),
            wide: values.iter().map(is_wide).collect(),
        });
        self.reports.list.len()
    }

    fn value_words(&mut self, values: &[Value]) -> Vec<String> {
        let mut all = Vec::new();
        for &value in values {
            let ty = self.function.ty(value);
            match self.function.constant(value) {
                // WGSL would evaluate a cast of a constant early, and reject one that loses bits.
                Some(bits) => {
                    let word = |at| format!("{}u", (bits >> (32 * at)) as u32);
                    all.extend((0..ty.bits().div_ceil(32)).map(word));
                }
                None => all.extend(words(&self.value(value), ty)),
            }
        }
        all
    }

    fn name_site(&mut self, site: Site) {
        emit!(
            self,
            "// {}",
            comment(&self.function.sites[site].to_string())
        );
    }

    /// A failed check only fills private variables. `run_point` writes the record, in code that all
    /// checks share.
    pub(super) fn check(&mut self, ok: Value, site: Site, values: &[Value]) {
        let number = self.add_report(site, values);
        let words = self.value_words(values);
        self.reports.has_checks = true;
        self.reports.fault_words = self.reports.fault_words.max(words.len());
        // A lingering point keeps its first report.
        let is_first = if self.lingering.possible {
            " & (fault_report == 0u)"
        } else {
            ""
        };
        emit!(self, "if !{}{is_first} {{", self.value(ok));
        self.name_site(site);
        emit!(self, "fault_report = {number}u;");
        for (at, word) in words.iter().enumerate() {
            emit!(self, "fault_word{at} = {word};");
        }
        self.stop_after_fault();
        self.line("}");
    }

    pub(super) fn print(&mut self, site: Site, values: &[Value]) {
        let number = self.add_report(site, values);
        let words = self.value_words(values);
        let record = self.record(&format!("{number}u"), words);
        self.reports.print_words = self.reports.print_words.max(record.len() as u32);
        self.line(if self.lingering.possible {
            "if fault_report == 0u {"
        } else {
            "{"
        });
        self.name_site(site);
        // The count has two words, so that the host can tell how many lines were dropped.
        self.line("let line = atomicAdd(&print_log[0], 1u);");
        self.line("if line == 0xffffffffu { atomicAdd(&print_log[1], 1u); }");
        emit!(
            self,
            "if line < {MAX_PRINTS}u && atomicLoad(&print_log[1]) == 0u {{"
        );
        self.line("let at = 2u + line * PRINT_WORDS;");
        for (at, word) in record.iter().enumerate() {
            emit!(self, "atomicStore(&print_log[at + {at}u], {word});");
        }
        self.line("}");
        self.line("}");
    }

    /// The header for the current point, and then the words of the values.
    fn record(&mut self, number: &str, words: Vec<String>) -> Vec<String> {
        let piece = format!("{} >> 16u", self.param(Quantity::Status));
        let header: [&str; RECORD_HEADER] = [number, &piece, "id.x", "id.y", "id.z"];
        header.into_iter().map(String::from).chain(words).collect()
    }

    /// Declares what the checks and prints that were written rely on.
    pub(super) fn support_reports(&mut self) {
        if self.reports.print_words > 0 {
            emit!(self, "const PRINT_WORDS = {}u;\n", self.reports.print_words);
        }
        let words = self.fault_words();
        if self.can_fault() || self.lingering.everywhere {
            let names = std::iter::once("fault_report").chain(words.iter().map(String::as_str));
            let declarations: Vec<_> = names
                .map(|name| format!("var<private> {name}: u32;"))
                .collect();
            self.helper("fault", || declarations.join("\n"));
        }
        if self.can_fault() {
            self.reporting_function();
        }
    }

    fn fault_words(&self) -> Vec<String> {
        let name = |at| format!("fault_word{at}");
        (0..self.reports.fault_words).map(name).collect()
    }

    /// `run_point`, which runs a point and records its fault, if it is the launch's first.
    fn reporting_function(&mut self) {
        let PointSignature {
            parameters,
            arguments,
        } = self.point_signature();
        emit!(self, "fn run_point({parameters}) {{");
        emit!(self, "point({arguments});");
        self.record_fault();
        self.line("}");
        self.line("");
    }

    /// Ends an entry point that has loops after its last point.
    pub(super) fn watch_own_loops(&mut self) {
        if self.watches_loops() {
            self.line("let id = vec3<u32>();");
            self.record_fault();
        }
    }

    fn record_fault(&mut self) {
        if self.watches_loops() {
            let zero = self.param(Quantity::Zero);
            self.line("// Once the driver has cut a loop short, it gives every loop one turn.");
            self.line("var turns = 0u;");
            emit!(
                self,
                "loop {{ turns++; if turns >= 4u + {zero} {{ break; }} }}"
            );
            emit!(self, "if turns != 4u {{ fault_report = {LOOP_CUT}u; }}");
        }
        self.line("if fault_report != 0u {");
        let status = self.param(Quantity::Status);
        emit!(self, "let at = ({status} & 0xffffu) * {SLOT_WORDS}u;");
        // One point wins the exchange. The load spares the rest from queueing for it.
        self.line("if atomicLoad(&status[at]) == 0u && atomicExchange(&status[at], 1u) == 0u {");
        for (at, word) in (1..).zip(self.record("fault_report", self.fault_words())) {
            emit!(self, "atomicStore(&status[at + {at}u], {word});");
        }
        self.line("}");
        // The invocation may have more points to run.
        self.line("fault_report = 0u;");
        self.line("}");
    }
}
