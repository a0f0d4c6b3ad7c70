//! `ImportAccount`

use super::written::Written;
use crate::messages::parse::{self, Parsed};
use crate::messages::parse_pieces;
use crate::rules::import::{
    EntryRef, Fidelity, Import, ImportedBalance, ImportedCapacity, ImportedCooldown, ImportedItem, ImportedPity,
    ImportedUsage, List, MAX_ENTRIES,
};
use crate::rules::items::MAX_SLOTS;
use crate::rules::limits::{CopiedCount, NEVER, Override};
use crate::rules::pieces::given::GivenPieces;
use crate::rules::{Amount, Holder, Mistake, Name};
use crate::v1;

pub fn import_of(request: &v1::ImportAccountRequest) -> Parsed<Import> {
    let v1::ImportAccountRequest { items, balances, usages, containers, cooldowns, pity, empty_character_ids, .. } =
        request;
    parse::at_most(
        "items",
        items.len() + balances.len() + usages.len() + containers.len() + cooldowns.len() + pity.len(),
        MAX_ENTRIES,
    )?;
    parse::at_most("empty_character_ids", empty_character_ids.len(), MAX_ENTRIES)?;
    let holder = |id: &String| parse::character(id).map(Holder::from).map_err(|it| it.within("empty_character_ids"));
    Ok(Import {
        id: Name::parse("import_id", &request.import_id)?,
        empty_holders: empty_character_ids.iter().map(holder).collect::<Parsed<_>>()?,
        items: each(List::Items, items, |it| item(it, request.exact_copy))?,
        balances: each(List::Balances, balances, balance)?,
        usages: each(List::Usages, usages, usage)?,
        capacities: each(List::Containers, containers, capacity)?,
        cooldowns: each(List::Cooldowns, cooldowns, cooldown)?,
        pity: each(List::Pity, pity, pity_count)?,
        fidelity: if request.exact_copy { Fidelity::ExactCopy } else { Fidelity::ByCatalog },
    })
}

impl From<Written> for v1::ImportAccountResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, first_item_id, ungranted_count, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, first_item_id, ungranted_count }
    }
}

fn each<M, T>(list: List, entries: &[M], parse: impl Fn(&M) -> Parsed<T>) -> Parsed<Vec<T>> {
    let mut parsed = Vec::with_capacity(entries.len());
    for (index, entry) in entries.iter().enumerate() {
        parsed.push(parse(entry).map_err(|mistake| mistake.within(&EntryRef { list, index }.to_string()))?);
    }
    Ok(parsed)
}

fn item(item: &v1::ImportedItem, is_exact_copy: bool) -> Parsed<ImportedItem> {
    let mut pieces = item.pieces.as_ref().map(parse_pieces::given).transpose()?.unwrap_or_default();
    pieces.gems.values_mut().for_each(|gem| gem.pieces.allows_undeclared_fields = is_exact_copy);
    if item.never_expires && pieces.deadline_millis.is_some() {
        return Err(Mistake::invalid("never_expires", "cannot go with pieces.expiring"));
    }
    Ok(ImportedItem {
        character: parse::character(&item.character_id)?,
        definition: Name::parse("definition_id", &item.definition_id)?,
        count: parse::count(item.count)?,
        container: parse::container(&item.container_id)?,
        slot: parse::slot(item.slot)?,
        pieces: GivenPieces { allows_undeclared_fields: is_exact_copy, ..pieces },
        never_expires: item.never_expires,
    })
}

/// `None` for 0.
fn amount(field: &str, value: i64) -> Parsed<Option<Amount>> {
    parse::up_to(field, value, i64::MAX)?.map(|value| Amount::parse(field, value)).transpose()
}

fn not_negative(field: &str, value: i64) -> Parsed<i64> {
    parse::from_zero_to(field, value, i64::MAX)
}

fn balance(balance: &v1::ImportedBalance) -> Parsed<ImportedBalance> {
    Ok(ImportedBalance {
        character: parse::character(&balance.character_id)?,
        currency: Name::parse("currency_id", &balance.currency_id)?,
        amount: amount("amount", balance.amount)?,
    })
}

fn usage(usage: &v1::ImportedUsage) -> Parsed<ImportedUsage> {
    let own_max = Override {
        max_uses: not_negative("max_uses", usage.max_uses)?,
        until_millis: parse::instant("override_expires_unix_millis", usage.override_expires_unix_millis)?
            .unwrap_or(NEVER),
    };
    Ok(ImportedUsage {
        character: parse::character(&usage.character_id)?,
        tag: parse::tag(&usage.action_tag)?,
        count: CopiedCount {
            used: not_negative("used_count", usage.used_count)?,
            drawn: not_negative("used_from_bank_count", usage.used_from_bank_count)?,
            granted: not_negative("granted_count", usage.granted_count)?,
            banked: not_negative("banked_count", usage.banked_count)?,
            next_refill_millis: parse::instant("next_refill_unix_millis", usage.next_refill_unix_millis)?,
        },
        ends_millis: parse::up_to("ends_unix_millis", usage.ends_unix_millis, i64::MAX)?,
        own_max: usage.overridden.then_some(own_max),
    })
}

fn capacity(container: &v1::ImportedContainer) -> Parsed<ImportedCapacity> {
    Ok(ImportedCapacity {
        character: parse::character(&container.character_id)?,
        container: parse::container(&container.container_id)?,
        capacity: parse::from_zero_to("capacity", container.capacity, MAX_SLOTS.into())?,
    })
}

fn cooldown(cooldown: &v1::ImportedCooldown) -> Parsed<ImportedCooldown> {
    Ok(ImportedCooldown {
        character: parse::character(&cooldown.character_id)?,
        group: Name::parse("cooldown_group_id", &cooldown.cooldown_group_id)?,
        ready_millis: parse::instant("ready_unix_millis", cooldown.ready_unix_millis)?.unwrap_or(0),
    })
}

fn pity_count(pity: &v1::ImportedPity) -> Parsed<ImportedPity> {
    Ok(ImportedPity {
        character: parse::character(&pity.character_id)?,
        counter: Name::parse("pity_id", &pity.pity_id)?,
        misses: not_negative("misses", pity.misses)?,
    })
}
