//! `tallykeep inspect`

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::export::fetch;
use super::output::{inert_json, joined, say, table};
use super::remote::Remote;
use crate::calling;
use crate::rules::{Decimal, quoted, show_time};
use crate::v1::{self, ItemCause, custom_field::Value};

#[derive(clap::Args)]
pub struct Args {
    /// The account's id
    account: String,
    /// How many of the latest transactions to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    history: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let request = v1::ExportAccountRequest { account_id: args.account.clone() };
    let calling::Export { account: all, has_older_history: has_older } =
        fetch(&args.remote.connect().await?, request, args.history).await?;
    if args.json {
        let json = calling::to_json("ExportAccountResponse", &all)?;
        return Ok(writeln!(io::stdout(), "{}", inert_json(&format!("{json:#}")))?);
    }
    let state = match (all.erased, all.sequence) {
        (true, _) => "was erased".to_owned(),
        (false, 0) => "has never been written to".to_owned(),
        (false, sequence) if all.frozen => format!("is at sequence {sequence}, and is frozen"),
        (false, sequence) => format!("is at sequence {sequence}"),
    };
    say(format!("Account {} {state}.\n\n", args.account))?;
    print(all)?;
    if has_older {
        say(format!("There are older transactions than these {}; --history shows more.", args.history))?;
    }
    Ok(())
}

fn owner(player: &Option<v1::Player>) -> String {
    player.as_ref().map(|it| it.character_id.as_str()).filter(|id| !id.is_empty()).unwrap_or("(account)").to_owned()
}

fn renewal(usage: &v1::Usage) -> String {
    let refills = usage.refill_every_millis > 0 || !usage.for_each_unused.is_empty();
    let renewal = match (usage.full_unix_millis, usage.next_reset_unix_seconds) {
        (0, _) if refills => "is not refilling".to_owned(),
        (0, 0) => "never".to_owned(),
        (0, seconds) => show_time(seconds.saturating_mul(1000)),
        (full_millis, _) => format!("is full at {}", show_time(full_millis)),
    };
    if usage.closed { format!("{renewal} (closed now)") } else { renewal }
}

fn print(mut all: v1::ExportAccountResponse) -> std::io::Result<()> {
    let rows =
        all.usages.iter().map(|it| [it.action_tag.clone(), owner(&it.owner), it.display_text.clone(), renewal(it)]);
    table(["limit", "character", "uses", "resets"], rows)?;
    table(
        ["currency", "character", "amount"],
        all.balances.iter().map(|it| [it.currency_id.clone(), owner(&it.owner), it.amount.to_string()]),
    )?;
    all.items.sort_by_key(|it| (owner(&it.owner), it.container_id.clone(), it.slot));
    let rows = all.items.iter().map(|it| {
        let place = if it.slot == 0 { "sold".to_owned() } else { format!("{} {}", it.container_id, it.slot) };
        [
            it.definition_id.clone(),
            owner(&it.owner),
            place,
            it.count.to_string(),
            it.item_id.clone(),
            it.pieces.as_ref().map(pieces).unwrap_or_default(),
        ]
    });
    table(["item", "character", "place", "count", "id", "pieces"], rows)?;
    table(
        ["cooldown", "character", "until"],
        all.cooldowns
            .iter()
            .map(|it| [it.cooldown_group_id.clone(), owner(&it.owner), show_time(it.ready_unix_millis)]),
    )?;
    let rows = all.pity.iter().map(|it| [it.pity_id.clone(), owner(&it.owner), it.misses.to_string()]);
    table(["pity", "character", "misses"], rows)?;
    table(["mail", "character", "kind", "with", "subject", "holds", "until"], all.mail.iter().map(letter))?;
    let rows = all.transactions.iter().map(|it| {
        let mut operations: Vec<_> = it.results.iter().map(operation).collect();
        operations.dedup();
        let sequence = joined(it.sequences.iter().map(|it| it.sequence));
        [
            sequence,
            show_time(it.time_unix_millis),
            it.request_id.clone(),
            it.caller.clone(),
            joined(operations),
            movements(it),
            first_few(it.other_account_ids.iter(), 5),
            it.reason.clone(),
        ]
    });
    table(["sequence", "time", "request", "caller", "operations", "movements", "with", "reason"], rows)
}

fn letter(mail: &v1::Mail) -> [String; 7] {
    let quantity = |it: &v1::Quantity| format!("{} {}{}", it.amount, it.currency_id, it.definition_id);
    let mut contents = Vec::from_iter(mail.items.iter().map(|it| format!("{} {}", it.count, it.definition_id)));
    contents.extend(mail.currencies.iter().chain(&mail.grants).map(quantity));
    contents.extend(mail.granted_uses.iter().map(|it| format!("{} {}", it.amount, it.action_tag)));
    if !mail.loot_id.is_empty() {
        contents.push(format!("loot {}", mail.loot_id));
    }
    contents.extend(mail.price.iter().map(|it| format!("costs {}", quantity(it))));
    [
        mail.mail_id.clone(),
        owner(&mail.owner),
        mail.kind().as_str_name().replace("MAIL_KIND_", "").replace('_', " ").to_lowercase(),
        mail.other_player.as_ref().map(|it| it.account_id.clone()).unwrap_or_default(),
        mail.subject.clone(),
        first_few(contents.into_iter(), 12),
        if mail.expires_unix_millis == 0 { String::new() } else { show_time(mail.expires_unix_millis) },
    ]
}

fn first_few(all: impl ExactSizeIterator<Item = impl ToString>, most: usize) -> String {
    match all.len().saturating_sub(most) {
        0 => joined(all),
        more => format!("{} and {more} more", joined(all.take(most))),
    }
}

fn operation(result: &v1::OperationResult) -> String {
    if result.operation == "sweep" {
        return "expired".to_owned();
    }
    let table = result.loot.as_ref().filter(|_| result.offer_id.is_empty()).map(|loot| &loot.loot_id);
    match result.enhance_outcome() {
        v1::EnhanceOutcome::Unspecified => {
            format!("{} {}", result.operation, table.unwrap_or(&result.offer_id)).trim_end().to_owned()
        }
        outcome => format!("{} {outcome:?}", result.operation).to_lowercase(),
    }
}

/// What the player gained and lost, added up. A loss that can be restored names its item.
fn movements(transaction: &v1::Transaction) -> String {
    let mut sums = BTreeMap::<String, i128>::new();
    for (result, it) in
        transaction.results.iter().flat_map(|result| result.movements.iter().map(move |it| (result, it)))
    {
        let can_be_restored = matches!(it.cause(), ItemCause::Destroyed | ItemCause::Expired);
        let id = if can_be_restored { it.item_id.as_str() } else { "" };
        *sums.entry(format!("{}{}{} {id}", it.action_tag, it.currency_id, it.definition_id)).or_default() +=
            i128::from(calling::change_of_holding(result, it));
    }
    let shown = sums.iter().map(|(subject, sum)| match sum {
        0 => subject.trim_end().to_owned(),
        _ => format!("{sum:+} {}", subject.trim_end()),
    });
    let rest = if transaction.omitted.is_some() { " (continued below)" } else { "" };
    first_few(shown, 12) + rest
}

fn list_entry(entry: &v1::CustomValue) -> String {
    use v1::custom_value::Value;
    match &entry.value {
        Some(Value::Integer(integer)) => integer.to_string(),
        Some(Value::Text(text)) => quoted(text),
        Some(Value::Flag(flag)) => flag.to_string(),
        Some(Value::Decimal(number)) => number.clone(),
        None => String::new(),
    }
}

fn custom(piece: &v1::CustomPiece) -> String {
    let fields = piece.fields.iter().map(|field| match &field.value {
        Some(Value::Integer(integer)) => format!(" {}={integer}", field.name),
        Some(Value::Text(text)) => format!(" {}={}", field.name, quoted(text)),
        Some(Value::Flag(flag)) => format!(" {}={flag}", field.name),
        Some(Value::Decimal(number)) => format!(" {}={number}", field.name),
        Some(Value::List(list)) => format!(" {}=[{}]", field.name, joined(list.values.iter().map(list_entry))),
        None => String::new(),
    });
    format!("{}{}", piece.piece_id, String::from_iter(fields))
}

fn pieces(pieces: &v1::Pieces) -> String {
    let stat = |it: &v1::Stat| format!("{} {}", it.stat_id, Decimal::new(it.value, it.decimals.unsigned_abs()));
    let parts = (pieces.durability.iter().map(|it| format!("durability {}/{}", it.current, it.max)))
        .chain(pieces.enhance.iter().filter(|it| it.level > 0).map(|it| format!("+{}", it.level)))
        .chain(pieces.equipment.iter().flat_map(|it| &it.effective_stats).map(stat))
        .chain(pieces.expiring.iter().map(|it| format!("expires {}", show_time(it.expires_unix_millis))))
        .chain(
            pieces
                .sockets
                .iter()
                .flat_map(|it| &it.gems)
                .map(|it| format!("holds {} {}", it.definition_id, it.item_id)),
        )
        .chain(pieces.custom.iter().map(custom));
    joined(parts)
}
