//! Judging an opening before any dice roll: every outcome that it could reach must be allowed.

use std::collections::BTreeMap;

use super::reach::{Reach, add, total};
use super::room::{self, Reservation};
use super::{MAX_DRAWS, Opened, Table, Thing, pity};
use crate::rules::catalog::Catalog;
use crate::rules::items::WhenFull;
use crate::rules::kinds::Part;
use crate::rules::kinds::tallies::{Tally, TallyKey};
use crate::rules::rewards::Reward;
use crate::rules::{Draft, Mistake, Name, Player, Refusal, Ruling, Scope, Tag, currency, limits};

/// Openings that an operation was allowed, and that are yet to be rolled.
pub struct Promise<'a> {
    pub operation_index: usize,
    pub(super) player: Player,
    pub(super) id: &'a Name,
    pub(super) table: &'a Table,
    pub(super) reach: &'a Reach,
    pub(super) times: i64,
    /// What an offer or an item grants beside its table. It waits too, since it takes the same room.
    pub(super) beside: BTreeMap<Thing, i64>,
    pub(super) when_full: WhenFull,
    /// `None` if it gives no items.
    pub(super) room: Option<Reservation>,
}

impl Promise<'_> {
    /// Some may come twice.
    pub(super) fn things(&self) -> impl Iterator<Item = &Thing> {
        self.reach.most.keys().chain(self.beside.keys())
    }

    pub(super) fn may_give(&self, thing: &Thing) -> bool {
        self.reach.most.contains_key(thing) || self.beside.contains_key(thing)
    }

    fn draws(&self) -> i64 {
        self.reach.draws.saturating_mul(self.times)
    }
}

/// Several promises, taken together at their worst.
#[derive(Default)]
pub(super) struct WorstCase<'a> {
    /// How often each table is opened.
    pub openings: BTreeMap<&'a Name, i64>,
    pub beside: BTreeMap<Thing, i64>,
    /// The most of each thing, from both of those.
    pub most: BTreeMap<Thing, i64>,
    /// How many entries and prizes it takes to judge it.
    size: usize,
}

impl<'a> WorstCase<'a> {
    pub fn of_table(id: &'a Name, times: i64, catalog: &Catalog) -> Self {
        Self { openings: [(id, times)].into(), ..Self::default() }.added_up(catalog)
    }

    fn of<'p>(promises: impl Iterator<Item = &'p Promise<'a>>, catalog: &Catalog) -> Self
    where
        'a: 'p,
    {
        let mut worst = Self::default();
        for promise in promises {
            *worst.openings.entry(promise.id).or_default() += promise.times;
            promise.beside.iter().for_each(|(thing, amount)| add(&mut worst.beside, thing, *amount, 1));
            worst.size += promise.beside.len();
        }
        worst.added_up(catalog)
    }

    fn added_up(mut self, catalog: &Catalog) -> Self {
        self.most = self.beside.clone();
        for (id, times) in &self.openings {
            let Some(reach) = catalog.loot.get(*id).map(|table| table.reach(catalog)) else { continue };
            reach.most.iter().for_each(|(thing, amount)| add(&mut self.most, thing, *amount, *times));
            self.size += reach.size;
        }
        self
    }
}

/// Promises to open a table so many times, and to give the rest of `beside` with it.
pub fn promise(draft: &mut Draft, player: &Player, opened: &Opened, beside: &Reward, when_full: WhenFull) -> Ruling {
    let (id, table) = draft.catalog.loot_table(&opened.table)?;
    let mut new = Promise {
        operation_index: draft.operation_index(),
        player: player.clone(),
        id,
        table,
        reach: table.reach(draft.catalog),
        times: opened.times,
        beside: beside.things().collect(),
        when_full,
        room: None,
    };
    let draws = total(draft.promises.iter().chain([&new]).map(Promise::draws));
    if draws > MAX_DRAWS {
        let problem = format!("could make {draws} draws, with those of {id}; the limit for one request is {MAX_DRAWS}");
        return Err(Mistake::invalid("operations", problem).into());
    }
    // Out of the draft, the earlier promises do not fence this one off.
    let earlier = std::mem::take(&mut draft.promises);
    let judged = judge(draft, &earlier, &mut new);
    draft.promises = earlier;
    draft.promises.push(new);
    judged
}

/// Notes everything that the worst case would be refused for.
fn judge<'a>(draft: &mut Draft<'a>, earlier: &[Promise<'a>], new: &mut Promise<'a>) -> Ruling {
    let (catalog, player) = (draft.catalog, new.player.clone());
    let all = || earlier.iter().chain([&*new]);
    let of_player = WorstCase::of(all().filter(|it| it.player == player), catalog);
    let of_account = WorstCase::of(all().filter(|it| it.player.account == player.account), catalog);
    draft.count_searched(of_account.size)?;
    draft.require(&player.account, parts_to_load(draft, new)?)?;

    for thing in of_player.most.keys().filter(|thing| new.may_give(thing)) {
        let scope = match thing {
            Thing::Currency(id) => catalog.currency(id)?.scope,
            Thing::Uses(tag) => catalog.limit(&Tag::trusted(tag.as_str()))?.1.scope,
            Thing::Item(_) => Scope::Character,
        };
        let together = if scope == Scope::Account { &of_account } else { &of_player };
        let judged = judge_amount(draft, &player, thing, together.most.get(thing).copied().unwrap_or(0));
        draft.keep_going(at_worst(new.id, judged))?;
    }
    if new.things().any(|thing| thing.as_item().is_some()) {
        let reserved = room::reserve(draft, earlier, new, &of_player);
        new.room = draft.keep_going(at_worst(new.id, reserved))?;
    }
    Ok(())
}

/// All that any outcome needs. A request that had to wait for a load after its roll could be overtaken
/// by another that gets it refused, and only some rolls would be.
fn parts_to_load(draft: &Draft, new: &Promise) -> Result<Vec<Part>, Mistake> {
    let mut parts = room::parts_to_load(draft, new)?;
    for thing in new.things() {
        match thing {
            Thing::Currency(id) => parts.push(currency::balance_part(draft, &new.player, id)?),
            Thing::Uses(tag) => parts.extend(limits::parts_to_change(draft, &new.player, &Tag::trusted(tag.as_str()))?),
            Thing::Item(_) => {}
        }
    }
    for counter in &new.reach.counters {
        let owner = pity::owner(draft.catalog, &new.player, counter)?;
        parts.push(Part::Tally(TallyKey::new(&owner.holder, &Tally::Pity(counter.clone()))));
    }
    Ok(parts)
}

fn judge_amount(draft: &Draft, player: &Player, thing: &Thing, most: i64) -> Ruling {
    if most == i64::MAX {
        return Err(Refusal::too_much_to_count(thing.id(draft.catalog)).into());
    }
    match thing {
        Thing::Currency(id) => currency::must_have_room(draft, player, id, most),
        Thing::Uses(tag) => limits::must_have_room(draft, player, &Tag::trusted(tag.as_str()), most),
        Thing::Item(id) => draft.must_be_makeable(id),
    }
}

/// Has a refusal say that it is about what could drop.
fn at_worst<T>(table: &Name, ruling: Ruling<T>) -> Ruling<T> {
    ruling.map_err(|stop| {
        stop.with_refusal(|refusal| Refusal {
            message: format!("for what {table} could give, {}", refusal.message),
            ..refusal
        })
    })
}

/// Judges the limits that hold for a request as a whole, once all of its operations have run.
pub fn judge_all(draft: &mut Draft) -> Result<(), Mistake> {
    // A player's last reservation covers their earlier ones.
    let last = BTreeMap::from_iter(draft.promises.iter().filter_map(|it| Some((&it.player, it.room.as_ref()?))));
    if last.is_empty() {
        return Ok(());
    }
    let stacks = total(last.values().map(|room| room.stacks));
    let piece_bytes = total(last.values().map(|room| room.piece_bytes));
    draft.allow_drops(stacks.unsigned_abs() as usize, piece_bytes.unsigned_abs() as usize)
}
