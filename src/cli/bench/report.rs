//! Counting a run's replies, and saying what came of it.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::ensure;
use hdrhistogram::Histogram;

use super::Args;
use crate::calling::Status;
use crate::cli::output::say;

pub enum Answer {
    Allowed,
    Refused,
    Failed(Status),
}

impl From<Result<bool, Status>> for Answer {
    fn from(allowed: Result<bool, Status>) -> Self {
        match allowed {
            Ok(true) => Self::Allowed,
            Ok(false) => Self::Refused,
            Err(status) => Self::Failed(status),
        }
    }
}

/// How a call changes an account's stored number, if it is allowed.
pub struct Effect {
    pub account: u32,
    pub delta: i64,
}

pub struct Call {
    pub effects: Vec<Effect>,
    pub answer: Answer,
}

impl Call {
    pub fn on_one_account(account: u32, delta: i64, allowed: Result<bool, Status>) -> Self {
        Self { effects: vec![Effect { account, delta }], answer: allowed.into() }
    }
}

pub struct Measurements {
    allowed: u64,
    refused: u64,
    errors: BTreeMap<String, u64>,
    /// Of allowed calls.
    micros: Histogram<u64>,
    /// By how much each account's count should have changed. A call that failed may count or not.
    pub expected: HashMap<u32, RangeInclusive<i64>>,
    pub mismatches: u64,
    pub elapsed: Duration,
}

impl Measurements {
    pub fn new() -> anyhow::Result<Self> {
        let micros = Histogram::new_with_max(3_600_000_000, 3)?;
        Ok(Self {
            allowed: 0,
            refused: 0,
            errors: BTreeMap::new(),
            micros,
            expected: HashMap::new(),
            mismatches: 0,
            elapsed: Duration::ZERO,
        })
    }

    pub fn record(&mut self, call: &Call, latency: Duration) {
        for Effect { account, delta } in &call.effects {
            let (least, most) = match &call.answer {
                Answer::Allowed => (*delta, *delta),
                Answer::Refused => (0, 0),
                Answer::Failed(_) => (0.min(*delta), 0.max(*delta)),
            };
            let range = self.expected.entry(*account).or_insert(0..=0);
            *range = range.start() + least..=range.end() + most;
        }
        match &call.answer {
            Answer::Allowed => {
                self.allowed += 1;
                self.micros.saturating_record(u64::try_from(latency.as_micros()).unwrap_or(u64::MAX));
            }
            Answer::Refused => self.refused += 1,
            Answer::Failed(status) => *self.errors.entry(format!("{:?}", status.code())).or_default() += 1,
        }
    }

    pub fn check(&mut self, account: u32, changed_by: i64) {
        self.mismatches += u64::from(!self.expected.get(&account).is_some_and(|range| range.contains(&changed_by)));
    }

    pub fn report(&self, args: &Args) -> anyhow::Result<()> {
        let Self { allowed, refused, mismatches, .. } = *self;
        let (scenario, errors) = (format!("{:?}", args.scenario).to_lowercase(), self.errors.values().sum::<u64>());
        let per_second = (allowed as f64 / self.elapsed.as_secs_f64()).round();
        let [p50, p99, p999] =
            [0.5, 0.99, 0.999].map(|quantile| self.micros.value_at_quantile(quantile) as f64 / 1000.0);
        if args.json {
            let json = serde_json::json!({
                "scenario": scenario, "accounts": args.accounts(), "concurrency": args.concurrency(),
                "seconds": self.elapsed.as_secs_f64(), "per_second": per_second,
                "allowed": allowed, "refused": refused, "errors": errors, "errors_by_code": self.errors,
                "p50_millis": p50, "p99_millis": p99, "p999_millis": p999, "verified": mismatches == 0,
            });
            say(json.to_string())?;
        } else {
            let codes = if errors > 0 { format!(" {:?}", self.errors) } else { String::new() };
            say(format!("{scenario}: {per_second} a second; p50 {p50:.2} ms, p99 {p99:.2} ms, p99.9 {p999:.2} ms"))?;
            say(format!("{allowed} allowed, {refused} refused, {errors} errors{codes}"))?;
            say(format!(
                "Stored counts match the replies for {} of {} accounts.",
                (self.expected.len() as u64).saturating_sub(mismatches),
                self.expected.len()
            ))?;
        }
        ensure!(
            mismatches == 0,
            "{mismatches} stored count(s) or delta(s) do not match the replies; did a limit reset, or another client write?"
        );
        Ok(())
    }
}
