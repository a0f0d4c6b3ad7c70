//! `--accounts`: what `tallykeep export` wrote.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use smol_str::SmolStr;

use super::line::{Content, Line};
use super::plan::{Plan, Planner};
use super::problems::{InputFiles, InputPlace, Problems};
use crate::calling;
use crate::catalog::{Cause, Severity};
use crate::rules::import::{Fidelity, List};
use crate::rules::{AccountId, quoted};
use crate::v1;

pub struct Exports {
    name: String,
    /// For each entry, its account's line in the file and the id of what it is about.
    origins: Vec<(usize, SmolStr)>,
}

impl Exports {
    /// With `new_account`, the file must hold one account, which gets that id.
    pub fn read(
        path: &Path,
        new_account: Option<AccountId>,
        planner: &Planner,
        problems: &mut Problems,
    ) -> anyhow::Result<(Self, Vec<Plan>)> {
        let mut exports = Self { name: path.display().to_string(), origins: Vec::new() };
        let bytes = std::fs::read(path).context(exports.name.clone())?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed, "{} is not UTF-8", exports.name);
        let mut values = serde_json::Deserializer::from_str(&text).into_iter::<serde_json::Value>();
        let (mut plans, mut seen, mut line) = (Vec::new(), BTreeSet::new(), 1);
        loop {
            let start = values.byte_offset();
            let Some(value) = values.next() else { return Ok((exports, plans)) };
            let value = value.with_context(|| format!("{} is not what `tallykeep export` writes", exports.name))?;
            let written = &text[start..values.byte_offset()];
            let place = InputPlace::line(
                &exports.name,
                line + written[..written.len() - written.trim_start().len()].matches('\n').count(),
            );
            line += written.matches('\n').count();
            if new_account.is_some() && !seen.is_empty() {
                bail!("--as gives one account a new id, and {} holds several", exports.name);
            }
            match account_in(value, new_account.as_ref()) {
                Ok((account, _)) if !seen.insert(account.clone()) => {
                    problems.error(place, "repeated", format!("the account {} comes twice", quoted(account.as_str())));
                }
                Ok((account, export)) => {
                    let lines = exports.lines(&account, export, place.position.line, problems);
                    plans.extend(planner.plan(account, lines, &exports, problems));
                }
                Err(error) => problems.error(place, "unreadable", error.to_string()),
            }
        }
    }

    fn lines(
        &mut self,
        account: &AccountId,
        export: v1::ExportAccountResponse,
        line: usize,
        problems: &mut Problems,
    ) -> Vec<Line> {
        let v1::ExportAccountResponse { usages, items, balances, cooldowns, containers, pity, mail, frozen, .. } =
            export;
        let (held, sold): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| !item.container_id.is_empty());
        let mut notice = |cause, message: String| {
            problems.note(Severity::Notice, InputPlace::line(&self.name, line), Cause::like(cause), message);
        };
        if !sold.is_empty() {
            notice("sold", format!("{} stack(s) that vendors hold for buyback are left out", sold.len()));
        }
        if !mail.is_empty() {
            notice("mail", format!("{} letter(s) are left out, with all that they hold", mail.len()));
        }
        if frozen {
            notice("frozen", "the account is frozen, and its copy will not be".to_owned());
        }
        let mut contents: Vec<(SmolStr, Content)> = Vec::new();
        let enlargeable = containers.into_iter().filter(|it| it.kind() != v1::ContainerKind::Equipment);
        contents.extend(enlargeable.map(|it| (it.container_id.as_str().into(), container(it))));
        contents.extend(cooldowns.into_iter().map(|it| (it.cooldown_group_id.as_str().into(), cooldown(it))));
        contents.extend(
            balances.into_iter().filter(|it| it.amount != 0).map(|it| (it.currency_id.as_str().into(), balance(it))),
        );
        contents.extend(usages.into_iter().filter_map(|it| Some((it.action_tag.as_str().into(), usage(it)?))));
        contents.extend(pity.into_iter().map(|it| (it.pity_id.as_str().into(), pity_count(it))));
        contents.extend(held.into_iter().map(|it| (it.item_id.as_str().into(), item(it, account))));

        let mut lines = Vec::with_capacity(contents.len());
        for (id, content) in contents {
            lines.push(Line { content, origin: self.origins.len(), external_id: id.clone() });
            self.origins.push((line, id));
        }
        lines
    }
}

fn account_in(
    json: serde_json::Value,
    new_account: Option<&AccountId>,
) -> anyhow::Result<(AccountId, v1::ExportAccountResponse)> {
    let export: v1::ExportAccountResponse = match calling::from_json("ExportAccountResponse", json) {
        Ok(export) => export,
        Err(error) => bail!("this is not what `tallykeep export` writes: {error}"),
    };
    ensure!(!export.erased, "the account {} was erased", quoted(&export.account_id));
    let account = new_account.cloned().map_or_else(|| AccountId::parse("accountId", &export.account_id), Ok)?;
    Ok((account, export))
}

fn character_id(owner: Option<v1::Player>) -> String {
    owner.unwrap_or_default().character_id
}

fn container(v1::Container { container_id, capacity, owner, .. }: v1::Container) -> Content {
    Content::Container(v1::ImportedContainer { character_id: character_id(owner), container_id, capacity })
}

fn cooldown(v1::Cooldown { cooldown_group_id, ready_unix_millis, owner }: v1::Cooldown) -> Content {
    Content::Cooldown(v1::ImportedCooldown { character_id: character_id(owner), cooldown_group_id, ready_unix_millis })
}

fn pity_count(v1::Pity { pity_id, misses, owner }: v1::Pity) -> Content {
    Content::Pity(v1::ImportedPity { character_id: character_id(owner), pity_id, misses })
}

fn balance(v1::Balance { currency_id, amount, owner }: v1::Balance) -> Content {
    Content::Balance(v1::ImportedBalance { character_id: character_id(owner), currency_id, amount })
}

/// `None` for a limit that the player has not touched.
fn usage(usage: v1::Usage) -> Option<Content> {
    let v1::Usage { banked_count, granted_count, next_refill_unix_millis, overridden, .. } = usage;
    let used_count = if usage.for_each_unused.is_empty() { usage.used_count } else { 0 };
    if [used_count, banked_count, granted_count, next_refill_unix_millis] == [0; 4] && !overridden {
        return None;
    }
    Some(Content::Usage(v1::ImportedUsage {
        character_id: character_id(usage.owner),
        action_tag: usage.action_tag,
        used_count,
        ends_unix_millis: usage.next_reset_unix_seconds.saturating_mul(1000),
        overridden,
        max_uses: if overridden { usage.max_uses } else { 0 },
        override_expires_unix_millis: usage.override_expires_unix_millis,
        banked_count,
        granted_count,
        used_from_bank_count: usage.used_from_bank_count,
        next_refill_unix_millis,
    }))
}

fn item(
    v1::Item { definition_id, count, container_id, slot, pieces, owner, .. }: v1::Item,
    account: &AccountId,
) -> Content {
    let mut pieces = pieces.unwrap_or_default();
    let mut character_id = character_id(owner);
    adopt(&mut pieces, account, &mut character_id);
    let pieces = Some(pieces);
    Content::Item(
        v1::ImportedItem { character_id, definition_id, count, container_id, slot, pieces, never_expires: false }
            .into(),
    )
}

/// Leaves out what only a reply has, and binds what was bound to the new account.
fn adopt(pieces: &mut v1::Pieces, account: &AccountId, character_id: &mut String) {
    if let Some(equipment) = &mut pieces.equipment {
        equipment.effective_stats.clear();
    }
    if let Some(bound_to) = pieces.binding.as_mut().and_then(|binding| binding.bound_to.as_mut()) {
        bound_to.account_id = account.to_string();
        // In a shared bank, an item may be bound to a character that does not hold it.
        if character_id.is_empty() {
            character_id.clone_from(&bound_to.character_id);
        }
    }
    if let Some(sockets) = &mut pieces.sockets {
        sockets.bound_to = None;
        for gem in &mut sockets.gems {
            gem.item_id.clear();
            gem.added_stats.clear();
            adopt(gem.pieces.get_or_insert_default(), account, character_id);
        }
    }
}

impl InputFiles for Exports {
    fn fidelity(&self) -> Fidelity {
        Fidelity::ExactCopy
    }

    fn place(&self, list: List, origin: usize, field: &str) -> InputPlace {
        let (line, id) = self.origins.get(origin).cloned().unwrap_or_default();
        InputPlace { subject: format!("in {list}, {id}'s {field}"), ..InputPlace::line(&self.name, line) }
    }
}
