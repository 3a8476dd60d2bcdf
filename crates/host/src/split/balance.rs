//! Choosing how to share a kernel's launches of about one size, from how earlier ones went.
//!
//! Members may slow each other down, and sharing has a fixed cost. So a round of trials measures
//! each member, then the fastest alone, then all together. The better way is kept until the trials
//! have cost little in comparison.

/// The trials of one round, in order.
const TRIALS: [Way; 8] = {
    use Way::*;
    [Probe, Probe, Alone, Alone, Share, Share, Share, Share]
};
/// The next round comes after this many times as long as the last one took.
const PATIENCE: f64 = 40.0;
/// A member that would do less than this much of the work is left out.
const LEAST_SHARE: f64 = 0.04;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Probe,
    Alone,
    Share,
}

#[derive(Debug, PartialEq)]
pub(super) enum Shares {
    /// Nothing is assumed of any member's speed.
    Probe,
    Alone(usize),
    /// A weight for each member.
    Share(Vec<f64>),
}

/// One member's points a second, over one range. Zero if it refused the range.
pub(super) struct Speed {
    pub member: usize,
    pub rate: f64,
}

pub(super) struct Balance {
    rates: Vec<f64>,
    /// Launches since this round began.
    launches: usize,
    /// The best rates of whole launches in this round's trials.
    best_alone: f64,
    best_shared: f64,
    /// Seconds until the next round.
    credit: f64,
}

impl Balance {
    pub fn new(members: usize) -> Self {
        Self {
            rates: vec![0.0; members],
            launches: 0,
            best_alone: 0.0,
            best_shared: 0.0,
            credit: 0.0,
        }
    }

    pub fn division(&self) -> Shares {
        let settled = if self.best_shared > self.best_alone {
            Way::Share
        } else {
            Way::Alone
        };
        let total: f64 = self.rates.iter().sum();
        let worthwhile = |rate: f64| rate > total * LEAST_SHARE;
        match TRIALS.get(self.launches).copied().unwrap_or(settled) {
            Way::Probe => Shares::Probe,
            Way::Share if self.rates.iter().filter(|&&rate| worthwhile(rate)).count() > 1 => {
                Shares::Share(
                    self.rates
                        .iter()
                        .map(|&rate| if worthwhile(rate) { rate } else { 0.0 })
                        .collect(),
                )
            }
            _ => Shares::Alone(
                (0..self.rates.len())
                    .max_by(|&a, &b| self.rates[a].total_cmp(&self.rates[b]))
                    .unwrap_or(0),
            ),
        }
    }

    pub fn record(
        &mut self,
        division: &Shares,
        points: f64,
        seconds: f64,
        samples: impl Iterator<Item = Speed>,
    ) {
        let on_trial = self.launches < TRIALS.len();
        if self.launches == 0 {
            self.rates.fill(0.0);
        }
        for Speed { member, rate } in samples {
            let known = &mut self.rates[member];
            *known = match division {
                _ if rate == 0.0 => 0.0,
                // Small ranges understate a member, as its fixed cost weighs on them.
                Shares::Probe => known.max(rate),
                Shares::Alone(_) => *known,
                // Members that are given work at their last rate end up finishing together, even if
                // it is uneven.
                Shares::Share(_) => *known + (rate - *known) * if on_trial { 0.7 } else { 0.3 },
            };
        }
        match division {
            Shares::Alone(_) if on_trial => self.best_alone = self.best_alone.max(points / seconds),
            Shares::Share(_) if on_trial => {
                self.best_shared = self.best_shared.max(points / seconds)
            }
            _ => {}
        }
        self.launches += 1;
        self.credit += if on_trial {
            seconds * PATIENCE
        } else {
            -seconds
        };
        if self.credit < 0.0 {
            *self = Self::new(self.rates.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean rate of 300 launches of 1,000 points, on members with these rates and fixed costs,
    /// which run at `together` times their rate when they share.
    fn simulate(members: &[(f64, f64)], together: f64) -> f64 {
        let mut balance = Balance::new(members.len());
        let mut total = 0.0;
        for _ in 0..300 {
            let division = balance.division();
            let (shares, factor) = match &division {
                Shares::Probe => (members.iter().map(|&(rate, _)| rate).collect(), together),
                Shares::Alone(alone) => (
                    (0..members.len())
                        .map(|member| f64::from(member == *alone))
                        .collect(),
                    1.0,
                ),
                Shares::Share(shares) => (shares.clone(), together),
            };
            let points = |member: usize| 1000.0 * shares[member] / shares.iter().sum::<f64>();
            let time =
                |member: usize| members[member].1 + points(member) / (members[member].0 * factor);
            let busy = (0..members.len()).filter(|&member| shares[member] > 0.0);
            let seconds = busy.clone().map(time).fold(0.0, f64::max);
            balance.record(
                &division,
                1000.0,
                seconds,
                busy.map(|member| Speed {
                    member,
                    rate: points(member) / time(member),
                }),
            );
            total += seconds;
        }
        300.0 * 1000.0 / total
    }

    #[test]
    fn similar_members_add_up() {
        assert!(simulate(&[(100.0, 0.0), (140.0, 0.1)], 1.0) > 0.95 * 240.0);
    }

    #[test]
    fn a_member_that_does_not_help_is_left_out() {
        assert!(simulate(&[(1.0, 0.0), (100.0, 0.0)], 1.0) > 99.0);
        assert!(simulate(&[(100.0, 0.0), (1000.0, 15.0)], 1.0) > 95.0);
        assert!(simulate(&[(100.0, 0.0), (40.0, 0.0)], 0.5) > 95.0);
    }
}
