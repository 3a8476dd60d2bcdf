//! Gathers what a launch prints, so that it comes out in the same order on every device.

use crate::ir::SiteData;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The most prints that one launch shows.
pub const MAX_PRINTS: usize = 4096;

/// What the points of one launch have printed.
#[derive(Default)]
pub struct Prints {
    count: AtomicU64,
    kept: Mutex<Vec<Print>>,
}

struct Print {
    /// The index of the point that made it.
    point: usize,
    text: String,
}

impl Prints {
    /// Adds a print of the point with this index. One point's prints stay in order.
    pub fn push(&self, point: usize, site: &SiteData, values: &[u64]) {
        if self.count.fetch_add(1, Relaxed) < MAX_PRINTS as u64 {
            let text = site.render(values);
            self.kept.lock().push(Print { point, text });
        }
    }

    /// Counts prints that the device had no room for. Call it after the last `push`.
    pub fn add_dropped(&self, count: u64) {
        self.count.fetch_add(count, Relaxed);
    }

    /// Writes everything to standard output, in the order of the points.
    pub fn flush(&self, kernel: &str) {
        let text = self.take(kernel);
        if !text.is_empty() {
            // The test harness captures `print!`, but not a write to `stdout()`.
            print!("{text}");
        }
    }

    fn take(&self, kernel: &str) -> String {
        let mut kept = std::mem::take(&mut *self.kept.lock());
        let shown = kept.len() as u64;
        let count = self.count.swap(0, Relaxed);
        kept.sort_by_key(|print| print.point);
        let mut text: String = kept.into_iter().map(|print| print.text).collect();
        if count > shown {
            if !text.ends_with('\n') {
                text.push('\n');
            }
            text += &format!(
                "ambidex: the output of kernel `{kernel}` was cut after {shown} of {count} \
                 prints\n"
            );
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Message;

    fn site() -> SiteData {
        let message = Some(Message::new(|values| format!("{}\n", values[0])));
        SiteData {
            kernel: "k".into(),
            file: "k.rs".into(),
            line: 1,
            message,
        }
    }

    #[test]
    fn prints_come_in_the_order_of_points() {
        let prints = Prints::default();
        [(1, 10), (0, 5), (1, 9)]
            .iter()
            .for_each(|&(point, value)| prints.push(point, &site(), &[value]));
        assert_eq!(prints.take("k"), "5\n10\n9\n");
    }

    #[test]
    fn long_output_is_cut_and_says_so() {
        let prints = Prints::default();
        (0..5000).for_each(|point| prints.push(point, &site(), &[0]));
        prints.add_dropped(7);
        let text = prints.take("k");
        assert_eq!(text.lines().count(), MAX_PRINTS + 1);
        assert!(text.ends_with("kernel `k` was cut after 4096 of 5007 prints\n"));
    }
}
