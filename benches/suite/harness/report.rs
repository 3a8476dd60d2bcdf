//! Markdown tables, and the figures in them.

use super::Bench;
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

    pub fn row(&self, name: &str, cells: &[String]) {
        if let Some(head) = self.head.take() {
            self.bench.print(&head);
        }
        self.bench
            .print(&format!("| {name} | {} |", cells.join(" | ")));
    }
}

/// Ambidex's speed over a peer's, row by row.
#[derive(Default)]
pub struct Speedups(pub Vec<(String, f64)>);

impl Speedups {
    pub fn push(&mut self, row: &str, ambidex: Option<f64>, peer: Option<f64>) {
        self.0.extend(
            ambidex
                .zip(peer)
                .map(|(ambidex, peer)| (row.to_owned(), peer / ambidex)),
        );
    }

    pub fn summarise(&self, bench: &Bench, against: &str) {
        if let Some((worst, lowest)) = self.0.iter().min_by(|a, b| a.1.total_cmp(&b.1)) {
            let count = self.0.len();
            let mean = (self.0.iter().map(|row| row.1.ln()).sum::<f64>() / count as f64).exp();
            bench.print(&format!(
                "\nAgainst {against}: geometric mean {mean:.2}× over {count} rows; lowest \
                 {lowest:.2}× ({worst})."
            ));
        }
    }
}

pub fn absent() -> String {
    "–".into()
}

fn three_digits(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}

pub fn time(seconds: Option<f64>) -> String {
    seconds.map_or_else(absent, |seconds| {
        let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
        let (size, unit) = units
            .into_iter()
            .find(|unit| seconds >= unit.0)
            .unwrap_or((1e-9, "ns"));
        format!("{} {unit}", three_digits(seconds / size))
    })
}

pub fn speedup(ambidex: Option<f64>, peer: Option<f64>) -> String {
    ambidex
        .zip(peer)
        .map_or_else(absent, |(ambidex, peer)| format!("{:.2}×", peer / ambidex))
}

pub fn bandwidth(bytes: usize, seconds: Option<f64>) -> String {
    seconds.map_or_else(absent, |seconds| {
        format!("{} GB/s", three_digits(bytes as f64 / seconds / 1e9))
    })
}

pub fn size(bytes: usize) -> String {
    if bytes < 10 << 20 {
        format!("{} KiB", bytes >> 10)
    } else {
        format!("{} MiB", bytes >> 20)
    }
}
