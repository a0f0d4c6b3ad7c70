//! Writes to mailboxes.

use std::collections::BTreeMap;

use super::written::Written;
use crate::messages::parse::{self, Parsed};
use crate::rules::mail::{Cover, Gift, MAX_ATTACHED_CURRENCIES, MAX_ATTACHED_ITEMS, MailId, Outgoing};
use crate::rules::rewards::Reward;
use crate::rules::verb::Verb;
use crate::rules::{Mistake, Name};
use crate::v1;

const MAX_GRANTS: usize = 100;

pub fn cover(subject: &str, text: &str, expires_unix_millis: i64) -> Parsed<Cover> {
    Cover::parse(subject, text, parse::instant("expires_unix_millis", expires_unix_millis)?)
}

fn currencies(field: &str, quantities: &[v1::Quantity]) -> Parsed<BTreeMap<Name, i64>> {
    parse::at_most(field, quantities.len(), MAX_ATTACHED_CURRENCIES)?;
    let bundle = parse::bundle(field, quantities)?;
    if !bundle.items.is_empty() {
        return Err(Mistake::invalid(field, "must be in currencies alone"));
    }
    Ok(bundle.currencies)
}

pub fn reward(grants: &[v1::Quantity], uses: &[v1::Uses], loot_id: &str) -> Parsed<Reward> {
    parse::at_most("grants", grants.len(), MAX_GRANTS)?;
    parse::at_most("granted_uses", uses.len(), MAX_GRANTS)?;
    Ok(Reward {
        goods: parse::bundle("grants", grants)?,
        uses: parse::uses("granted_uses", uses)?,
        loot: parse::optional("loot_id", loot_id, Name::parse)?,
    })
}

/// A send may also have sent old letters back, to make room.
fn id_of_new_letter(result: &v1::OperationResult) -> String {
    let new = result.mail.iter().find(|letter| letter.kind() != v1::MailKind::Returned);
    new.map(|letter| letter.mail_id.clone()).unwrap_or_default()
}

pub fn send_mail(request: &mut v1::SendMailRequest) -> Parsed<Verb> {
    parse::at_most("item_ids", request.item_ids.len(), MAX_ATTACHED_ITEMS)?;
    Ok(Verb::SendMail(Box::new(Outgoing {
        recipient: parse::recipient(&mut request.recipient)?,
        cover: cover(&request.subject, &request.text, request.expires_unix_millis)?,
        items: parse::targets(&request.item_ids)?,
        currencies: currencies("currencies", &request.currencies)?,
        price: currencies("price", &request.price)?,
    })))
}

impl From<Written> for v1::SendMailResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let mail_id = id_of_new_letter(&result);
        let v1::OperationResult { removed_items, balances, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, mail_id, removed_items, balances }
    }
}

pub fn grant_by_mail(request: &v1::GrantByMailRequest) -> Parsed<Verb> {
    Ok(Verb::GrantByMail(Box::new(Gift {
        cover: cover(&request.subject, &request.text, request.expires_unix_millis)?,
        reward: reward(&request.grants, &request.granted_uses, &request.loot_id)?,
    })))
}

impl From<Written> for v1::GrantByMailResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let mail_id = id_of_new_letter(&result);
        Self { allowed, refusals, request_id, replayed, sequence, omitted, mail_id }
    }
}

pub fn read_mail(request: &v1::ReadMailRequest) -> Parsed<Verb> {
    MailId::parse("mail_id", &request.mail_id).map(Verb::ReadMail)
}

impl From<Written> for v1::ReadMailResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = written;
        Self { allowed, refusals, request_id, replayed, sequence, omitted }
    }
}

pub fn claim_mail(request: &v1::ClaimMailRequest) -> Parsed<Verb> {
    Ok(Verb::ClaimMail {
        id: MailId::parse("mail_id", &request.mail_id)?,
        container: parse::container(&request.container_id)?,
        when_full: parse::when_full_of_reward(request.when_full)?,
    })
}

impl From<Written> for v1::ClaimMailResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { usages, items, removed_items, balances, pity, loot, .. } = result;
        Self {
            allowed,
            refusals,
            request_id,
            replayed,
            sequence,
            omitted,
            usages,
            items,
            removed_items,
            balances,
            pity,
            loot,
        }
    }
}

pub fn return_mail(request: &v1::ReturnMailRequest) -> Parsed<Verb> {
    MailId::parse("mail_id", &request.mail_id).map(Verb::ReturnMail)
}

impl From<Written> for v1::ReturnMailResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { removed_mail, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, removed_mail }
    }
}

pub fn delete_mail(request: &v1::DeleteMailRequest) -> Parsed<Verb> {
    MailId::parse("mail_id", &request.mail_id).map(Verb::DeleteMail)
}

impl From<Written> for v1::DeleteMailResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = written;
        Self { allowed, refusals, request_id, replayed, sequence, omitted }
    }
}
