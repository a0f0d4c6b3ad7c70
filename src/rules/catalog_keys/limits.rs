//! The keys of limits, and the dates that offers have too.

use super::{Keys, RESET_KEY, in_quotes};
use crate::rules::limits::{Dates, Limit, Pace, Period, Renewal, Schedule, Stretch, WEEKDAYS, show_time_of_day};
use crate::rules::show_time;

impl Keys<'_> {
    /// Earlier rates and `rest_bonuses` follow from other keys.
    pub(super) fn limit(&mut self, limit: &Limit) {
        let Limit { tag: _, max_uses, scope, schedule, epoch, renewal, overfill, dates, rest_bonuses: _ } = limit;
        self.set("max_uses", max_uses);
        self.text("scope", scope);
        match renewal {
            Renewal::Reset => self.schedule(schedule),
            Renewal::CarryOver(rates) => {
                self.schedule(schedule);
                self.set("carry_over", rates.live.cap);
            }
            Renewal::Refill(rates) => {
                let Pace { amount, every_millis } = rates.live;
                self.set("refill.amount", amount);
                self.duration("refill.every", every_millis);
            }
            Renewal::RestBonus { follows, rates, declared_in: _ } => {
                self.set("refill.amount", rates.live.amount);
                self.text("refill.for_each_unused", follows);
            }
        }
        self.optional("overfill", Some(overfill).filter(|overfill| **overfill > 0));
        self.dates(dates);
        self.optional(RESET_KEY, Some(epoch).filter(|epoch| **epoch != 0));
    }

    pub(super) fn dates(&mut self, Dates { opens_millis, closes_millis, stretches, zone }: &Dates) {
        self.optional("opens", opens_millis.map(show_time));
        self.optional("closes", closes_millis.map(show_time));
        let zone = zone.as_deref().unwrap_or("UTC");
        self.list(
            "open_during",
            stretches.iter().map(|Stretch { from, until }| format!("{from} until {until} {zone}")),
        );
    }

    fn schedule(&mut self, schedule: &Schedule) {
        match schedule {
            Schedule::Never => self.text("reset", "never"),
            Schedule::Every { seconds } => self.duration("reset", seconds.saturating_mul(1000)),
            Schedule::Calendar { period, minute_of_day, zone } => {
                self.period(*period);
                self.text("at", show_time_of_day(*minute_of_day));
                self.text("time_zone", zone.as_deref().unwrap_or("UTC"));
            }
        }
    }

    fn period(&mut self, period: Period) {
        match period {
            Period::Day => self.text("reset", "daily"),
            Period::Week(weekday) => {
                self.text("reset", "weekly");
                self.optional("weekday", WEEKDAYS.get(usize::from(weekday)).map(in_quotes));
            }
            Period::Month(day) => {
                self.text("reset", "monthly");
                self.set("day", day);
            }
        }
    }
}
