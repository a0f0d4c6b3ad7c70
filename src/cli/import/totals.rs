//! What the files hold, beside what the server has afterwards.

use std::collections::BTreeMap;
use std::io;

use anyhow::ensure;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::importer::Importer;
use super::line::{Content, Line};
use super::plan::{Plan, deadline_millis};
use crate::cli::output::{Steps, joined, say, table};
use crate::rules::catalog::Catalog;
use crate::rules::{Name, quoted};
use crate::v1;

const READS_AT_ONCE: usize = 32;

#[derive(Clone, Default, PartialEq)]
struct Sums {
    units: i128,
    /// None is 0.
    balances: BTreeMap<String, i128>,
    uses: i128,
}

impl Sums {
    fn add_balance(&mut self, currency: &str, amount: i128) {
        if amount != 0 {
            *self.balances.entry(currency.to_owned()).or_default() += amount;
        }
    }

    fn add(&mut self, more: &Self) {
        self.units += more.units;
        self.uses += more.uses;
        more.balances.iter().for_each(|(currency, amount)| self.add_balance(currency, *amount));
    }

    fn read_from(totals: &v1::GetAccountTotalsResponse) -> Self {
        let mut sums = Self { units: totals.units.into(), uses: totals.uses.into(), ..Self::default() };
        totals.balances.iter().for_each(|it| sums.add_balance(&it.currency_id, it.amount.into()));
        sums
    }
}

/// What one account's lines add up to.
#[derive(Default)]
pub struct Expected {
    sums: Sums,
    item_rows: usize,
    /// The deadlines that the files give, each with its units.
    deadlines: Vec<(i64, i64)>,
    /// How soon after the import a deadline that a definition gives may come.
    shortest_life_millis: Option<i64>,
}

impl Expected {
    pub fn of(lines: &[Line], catalog: &Catalog) -> Self {
        let mut expected = Self::default();
        for line in lines {
            match &line.content {
                Content::Item(item) => {
                    expected.item_rows += 1;
                    expected.sums.units += i128::from(item.count);
                    let definition = catalog.items.get(&Name::trusted(&item.definition_id));
                    let expiring = definition.and_then(|it| it.pieces.expiring.as_ref());
                    let date_millis = expiring.and_then(|it| it.at_millis).filter(|_| !item.never_expires);
                    expected.deadlines.extend(deadline_millis(item).or(date_millis).map(|millis| (millis, item.count)));
                    let life_millis = expiring.and_then(|it| it.after_millis);
                    expected.shortest_life_millis = life_millis.into_iter().chain(expected.shortest_life_millis).min();
                }
                Content::Balance(balance) => expected.sums.add_balance(&balance.currency_id, balance.amount.into()),
                Content::Usage(usage) => expected.sums.uses += i128::from(usage.used_count),
                Content::Container(_) | Content::Cooldown(_) | Content::Pity(_) => {}
            }
        }
        expected
    }

    fn expired_units(&self, now_millis: i64) -> i128 {
        let passed = self.deadlines.iter().filter(|(deadline_millis, _)| *deadline_millis <= now_millis);
        passed.map(|(_, units)| i128::from(*units)).sum()
    }
}

/// Whether the account must hold just what the files say: only the import has written to it, and time has taken nothing unforeseen.
fn is_untouched(plan: &Plan, totals: &v1::GetAccountTotalsResponse) -> bool {
    let imported_millis = plan.parts[0].first_item.map_or(0, |id| id.time_millis());
    let age_millis = totals.server_time_unix_millis - imported_millis;
    plan.is_whole()
        && totals.sequence == plan.parts.len() as i64
        && plan.expected.shortest_life_millis.is_none_or(|life_millis| age_millis < life_millis)
}

/// Counts are left out, since their windows end.
fn agrees(expected: &Expected, totals: &v1::GetAccountTotalsResponse) -> bool {
    let (found, as_sent) = (Sums::read_from(totals), |sum: i128| sum.min(i64::MAX.into()));
    let balances = expected.sums.balances.iter().map(|(currency, sum)| (currency.clone(), as_sent(*sum)));
    found.units == as_sent(expected.sums.units - expected.expired_units(totals.server_time_unix_millis))
        && balances.eq(found.balances)
}

pub async fn read_back(importer: &Importer, plans: &[Plan]) -> anyhow::Result<()> {
    let steps = Steps::begin("Reading accounts back", plans.len());
    let reads =
        stream::iter(plans).map(|plan| async move { importer.totals(&plan.account).await.map(|it| (plan, it)) });
    let mut reads = reads.buffer_unordered(READS_AT_ONCE);
    let (mut found, mut stacks, mut now_millis) = (Sums::default(), 0, 0);
    let (mut touched, mut wrong) = (0, Vec::new());
    while let Some((plan, totals)) = reads.try_next().await? {
        found.add(&Sums::read_from(&totals));
        stacks += totals.stacks;
        now_millis = totals.server_time_unix_millis;
        if !is_untouched(plan, &totals) {
            touched += usize::from(plan.is_whole());
        } else if !agrees(&plan.expected, &totals) {
            wrong.push(quoted(plan.account.as_str()));
        }
        steps.advance(1);
    }
    drop(steps);
    show(plans, now_millis, Some((stacks, &found)))?;
    if touched > 0 {
        say(format!("{touched} account(s) have had other writes or expiries too, so their totals may differ."))?;
    }
    ensure!(
        wrong.is_empty(),
        "{} account(s) do not hold what the files say: {}",
        wrong.len(),
        joined(wrong.iter().take(20))
    );
    Ok(())
}

pub fn show_files(plans: &[Plan], now_millis: i64) -> io::Result<()> {
    show(plans, now_millis, None)
}

/// `read_back` has the number of stacks, and the sums.
fn show(plans: &[Plan], now_millis: i64, read_back: Option<(i64, &Sums)>) -> io::Result<()> {
    let mut given = Sums::default();
    plans.iter().for_each(|plan| given.add(&plan.expected.sums));
    let item_rows: usize = plans.iter().map(|plan| plan.expected.item_rows).sum();
    let expired: i128 = plans.iter().map(|plan| plan.expected.expired_units(now_millis)).sum();
    let row = |name: &str, given: i128, found: Option<i128>| {
        [name.to_owned(), given.to_string(), found.map(|found| found.to_string()).unwrap_or_default()]
    };
    let found = read_back.map(|(_, sums)| sums);
    let mut rows = vec![row("item rows", item_rows as i128, None)];
    rows.extend(read_back.map(|(stacks, _)| ["stacks".to_owned(), String::new(), stacks.to_string()]));
    rows.push(row("units", given.units - expired, found.map(|it| it.units)));
    if expired > 0 {
        rows.push(row("units that have expired", expired, None));
    }
    for (currency, amount) in &given.balances {
        rows.push(row(currency, *amount, found.map(|it| it.balances.get(currency).copied().unwrap_or(0))));
    }
    rows.push(row("uses of limits", given.uses, found.map(|it| it.uses)));
    table(["total", "in the files", if found.is_some() { "read back" } else { "" }], rows)
}
