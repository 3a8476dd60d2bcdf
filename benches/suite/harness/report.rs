//! Markdown tables, and the figures in them.

use super::Bench;
use ambidex::compare::format_seconds;
use std::cell::Cell;

/// A table that is printed row by row, and not at all if it has no rows.
pub struct Table<'a> {
    bench: &'a Bench,
    head: Cell<Option<String>>,
}

impl<'a> Table<'a> {
    pub fn new(bench: &'a Bench, title: &str, columns: &[&str]) -> Self {
        let head = format!(
            "\n### {title}\n\n| {} |\n|{}",
            columns.join(" | "),
            " --- |".repeat(columns.len())
        );
        Self {
            bench,
            head: Cell::new(Some(head)),
        }
    }

    pub fn row(&self, name: &str, entries: &[String]) {
        if let Some(head) = self.head.take() {
            self.bench.print(&head);
        }
        self.bench
            .print(&format!("| {name} | {} |", entries.join(" | ")));
    }
}

/// Ambidex's speed over a peer's, row by row.
#[derive(Default)]
pub struct Speedups {
    pub rows: Vec<Speedup>,
}

pub struct Speedup {
    pub name: String,
    /// The peer's time over Ambidex's.
    pub ratio: f64,
}

impl Speedups {
    /// Adds a row, if both have a time.
    pub fn push(&mut self, name: &str, ambidex: Option<f64>, peer: Option<f64>) {
        if let (Some(ambidex), Some(peer)) = (ambidex, peer) {
            self.rows.push(Speedup {
                name: name.to_owned(),
                ratio: peer / ambidex,
            });
        }
    }

    pub fn summarise(&self, bench: &Bench, against: &str) {
        let Some(worst) = self.rows.iter().min_by(|a, b| a.ratio.total_cmp(&b.ratio)) else {
            return;
        };
        let count = self.rows.len();
        let sum_of_logs: f64 = self.rows.iter().map(|row| row.ratio.ln()).sum();
        let mean = (sum_of_logs / count as f64).exp();
        bench.print(&format!(
            "\nAgainst {against}: geometric mean {mean:.2}× over {count} rows; lowest {:.2}× ({}).",
            worst.ratio, worst.name
        ));
    }
}

pub fn absent() -> String {
    "–".into()
}

pub fn time(seconds: Option<f64>) -> String {
    seconds.map_or_else(absent, format_seconds)
}

pub fn speedup(ambidex: Option<f64>, peer: Option<f64>) -> String {
    ambidex
        .zip(peer)
        .map_or_else(absent, |(ambidex, peer)| format!("{:.2}×", peer / ambidex))
}

pub fn bandwidth(bytes: usize, seconds: Option<f64>) -> String {
    seconds.map_or_else(absent, |seconds| match bytes as f64 / seconds / 1e9 {
        rate @ 100.0.. => format!("{rate:.0} GB/s"),
        rate @ 10.0.. => format!("{rate:.1} GB/s"),
        rate => format!("{rate:.2} GB/s"),
    })
}

pub fn size(bytes: usize) -> String {
    if bytes < 10 << 20 {
        format!("{} KiB", bytes >> 10)
    } else {
        format!("{} MiB", bytes >> 20)
    }
}
