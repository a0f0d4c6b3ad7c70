//! Every limit, as a viewer sees it.

use std::collections::BTreeSet;

use super::{Limit, Standing, Usage};
use crate::rules::kinds::Rows;
use crate::rules::kinds::usages::UsageKey;
use crate::rules::view::Context;
use crate::rules::{Holder, TagKey, Viewer};

/// Every limit as `viewer` sees it, used or not, ordered by tag and character. With no character,
/// a character-scoped limit appears once for each character that has a row for it.
pub fn standings<'a>(rows: &'a Rows, viewer: &'a Viewer, context: &'a Context) -> impl Iterator<Item = Standing> + 'a {
    standings_among(context.catalog.limits.iter(), rows, viewer, context)
}

/// The same for only these limits.
pub fn standings_among<'a>(
    limits: impl Iterator<Item = (&'a TagKey, &'a Limit)> + 'a,
    rows: &'a Rows,
    viewer: &'a Viewer,
    context: &'a Context,
) -> impl Iterator<Item = Standing> + 'a {
    let characters: BTreeSet<_> =
        rows.usages.keys().map(|key| &key.holder).filter(|holder| **holder != Holder::Account).collect();
    limits.flat_map(move |(tag, limit)| {
        let usage_of = |holder: &Holder| rows.usages.get(&UsageKey::new(holder, tag)).copied().unwrap_or_default();
        let standing_of =
            |holder: &Holder| usage_of(holder).standing(&context.owner(holder), limit, context.time_millis);
        if let Some(holder) = viewer.holder_in(limit.scope) {
            return vec![standing_of(&holder)];
        }
        characters.iter().copied().filter(|holder| usage_of(holder) != Usage::default()).map(standing_of).collect()
    })
}
