//! The limits that a watcher has been shown, by which to tell when time or a new catalog has changed one.

use std::collections::BTreeMap;
use std::ops::Range;

use super::cursor::ShownTimes;
use super::openings::SteadyOpenings;
use crate::engine::reads::Loaded;
use crate::rules::catalog::Catalog;
use crate::rules::catalog_change::CatalogChange;
use crate::rules::journal::Change;
use crate::rules::kinds::usages::{UsageChange, UsageKey};
use crate::rules::kinds::{Effect, Rows};
use crate::rules::limits::{self, Limit, Standing, Usage};
use crate::rules::state::Account;
use crate::rules::view::{Context, LastOfEach};
use crate::rules::{Holder, TagKey, Viewer};

#[derive(Default)]
pub(super) struct ShownLimits {
    /// `None` until the first look, even where the watch resumes. They are boxed, since a map's smallest node has
    /// room for 11.
    usages: Option<BTreeMap<UsageKey, Box<Usage>>>,
    openings: SteadyOpenings,
}

/// A limit against which somebody has a count or an override.
struct UsedLimit<'a> {
    holder: &'a Holder,
    usage: &'a Usage,
    limit: &'a Limit,
}

impl ShownLimits {
    pub fn are_known(&self) -> bool {
        self.usages.is_some()
    }

    pub fn remember(&mut self, account: &Account, viewers: &[Viewer]) {
        let seen =
            account.rows.usages.iter().filter(|(key, _)| !viewers.is_empty() && Viewer::any_sees(viewers, &key.holder));
        self.usages = Some(seen.map(|(key, usage)| (key.clone(), Box::new(*usage))).collect());
    }

    pub fn follow(&mut self, changes: &[&Change]) {
        let Some(usages) = &mut self.usages else { return };
        for change in changes {
            if let Effect::Usage(UsageChange { tag, usage, .. }) = &change.effect {
                usages.insert(UsageKey::new(&change.holder, tag), Box::new(*usage));
            }
        }
    }

    pub fn move_openings_to(&mut self, loaded: &Loaded) {
        self.openings.move_to(loaded);
    }

    /// The times around now in which time alone changes none of them.
    pub fn steady_millis(&self, loaded: &Loaded) -> Range<i64> {
        let now_millis = loaded.state.now_millis;
        let mut steady = self.openings.from_millis..self.openings.until_millis;
        for point in self.used(&loaded.catalog).flat_map(|it| it.usage.turning_points(it.limit, now_millis)) {
            if point <= now_millis {
                steady.start = steady.start.max(point);
            } else {
                steady.end = steady.end.min(point);
            }
        }
        steady
    }

    /// Those that time has changed within `span`, or that `change` has.
    pub fn outdated(
        &self,
        viewers: &[Viewer],
        span: ShownTimes,
        change: Option<&CatalogChange>,
        loaded: &Loaded,
        context: &Context,
    ) -> Vec<Standing> {
        let edited = change.iter().flat_map(|change| &change.limits);
        let by_catalog =
            self.standings(viewers, edited.filter_map(|tag| context.catalog.limits.get_key_value(tag)), context);
        let by_dates = self.standings(viewers, self.openings.changed_within(span, loaded), context);
        let mut outdated = LastOfEach::default();
        for standing in by_catalog.into_iter().chain(by_dates).chain(self.changed_by_time(span, context)) {
            outdated.insert((standing.owner.holder.clone(), standing.tag.clone()), standing);
        }
        outdated.into_values().collect()
    }

    fn used<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = UsedLimit<'a>> {
        self.usages.iter().flatten().filter_map(|(key, usage)| {
            Some(UsedLimit { holder: &key.holder, usage, limit: catalog.limits.get(&key.tag)? })
        })
    }

    /// The limits that reset, banked or filled up within `span`, or whose override ended. The clock may have gone back.
    fn changed_by_time(&self, span: ShownTimes, context: &Context) -> Vec<Standing> {
        let was_crossed = |point| span.earliest_millis < point && point <= span.latest_millis;
        let mut changed = Vec::new();
        for UsedLimit { holder, usage, limit } in self.used(context.catalog) {
            if usage.turning_points(limit, span.earliest_millis).into_iter().any(was_crossed) {
                changed.push(usage.standing(&context.owner(holder), limit, context.time_millis));
            }
        }
        changed
    }

    /// Of these limits, used or not. What characters share comes once for each.
    fn standings<'a>(
        &self,
        viewers: &[Viewer],
        limits: impl Iterator<Item = (&'a TagKey, &'a Limit)>,
        context: &Context,
    ) -> Vec<Standing> {
        let limits = Vec::from_iter(limits);
        let Some(usages) = self.usages.as_ref().filter(|_| !limits.is_empty()) else { return Vec::new() };
        let rows =
            Rows { usages: usages.iter().map(|(key, usage)| (key.clone(), **usage)).collect(), ..Rows::default() };
        let of_viewer = |viewer| limits::standings_among(limits.iter().copied(), &rows, viewer, context);
        viewers.iter().flat_map(of_viewer).collect()
    }
}
