//! Mail from staff, to one player or to all.

use super::action::{Action, Caution};
use super::inputs::{Control, gifts, optional, required};
use super::plan::Plan;
use crate::console::addresses::BROADCASTS;
use crate::console::fields::Fields;
use crate::console::problem::Problem;
use crate::console::words::{ThingKind, Words};
use crate::v1::{self, operation::Operation};

/// With no recipient yet.
fn letter(words: &Words, query: &Fields) -> Result<v1::GrantByMailRequest, Problem> {
    let mut letter = v1::GrantByMailRequest {
        subject: query.owned("subject"),
        // Forms send line breaks as two characters.
        text: query.text("text").replace("\r\n", "\n"),
        expires_unix_millis: query.time("until")?,
        ..Default::default()
    };
    for (thing, amount) in gifts(words, query)? {
        let (currency_id, definition_id) = (thing.id_if(ThingKind::Currency), thing.id_if(ThingKind::Item));
        match thing.kind {
            ThingKind::Uses => letter.granted_uses.push(v1::Uses { action_tag: thing.id, amount }),
            _ => letter.grants.push(v1::Quantity { currency_id, definition_id, amount }),
        }
    }
    Ok(letter)
}

pub const COMPENSATE: Action = Action {
    name: "compensate",
    title: "Send a gift",
    explanation: "Sends a letter from the game. The player gets its gifts when they claim it.",
    done: "The letter was sent.",
    rpc: "GrantByMail",
    caution: Caution::Usual,
    home: None,
    inputs: &[
        required("subject", "Subject", Control::Text),
        optional("text", "Message", Control::LongText),
        optional("gifts", "Items, currency or uses", Control::Gifts),
        optional("until", "Deadline (UTC), or empty for the usual", Control::Time),
    ],
    plan: |words, query| {
        let letter = v1::GrantByMailRequest { player: Some(query.player()?), ..letter(words, query)? };
        Ok(Plan::Operation(Operation::GrantByMail(letter)))
    },
};

pub const RETURN_LETTER: Action = Action {
    name: "return-letter",
    title: "Send the letter back",
    explanation: "Returns a letter and its attachments to the player who sent it. A gift from the game is withdrawn.",
    done: "The letter was sent back.",
    rpc: "ReturnMail",
    caution: Caution::Usual,
    home: None,
    inputs: &[],
    plan: |_, query| {
        Ok(Plan::Operation(Operation::ReturnMail(v1::ReturnMailRequest {
            player: Some(query.player()?),
            mail_id: query.required("letter")?,
            ..Default::default()
        })))
    },
};

pub const BROADCAST: Action = Action {
    name: "broadcast",
    title: "Send a broadcast",
    explanation: "Puts one letter into the mailbox of every account. What has been claimed cannot be taken back.",
    done: "The broadcast is out.",
    rpc: "Broadcast",
    caution: Caution::TypeWord("everybody"),
    home: Some((BROADCASTS, "Broadcasts")),
    inputs: &[
        required("subject", "Subject", Control::Text),
        optional("text", "Message", Control::LongText),
        optional("gifts", "Items, currency or uses", Control::Gifts),
        optional("until", "Deadline (UTC), or empty for the usual", Control::Time),
        optional("existed", "Only accounts that existed by (UTC)", Control::Time),
    ],
    plan: |words, query| {
        let v1::GrantByMailRequest { subject, text, grants, granted_uses, expires_unix_millis, .. } =
            letter(words, query)?;
        let existed_by_unix_millis = query.time("existed")?;
        Ok(Plan::Broadcast(v1::BroadcastRequest {
            subject,
            text,
            grants,
            granted_uses,
            expires_unix_millis,
            existed_by_unix_millis,
            ..Default::default()
        }))
    },
};

pub const CANCEL_BROADCAST: Action = Action {
    name: "cancel-broadcast",
    title: "Cancel the broadcast",
    explanation: "Ends a broadcast early. It cannot be opened again.",
    done: "The broadcast was cancelled.",
    rpc: "CancelBroadcast",
    caution: Caution::TypeWord("cancel"),
    home: Some((BROADCASTS, "Broadcasts")),
    inputs: &[],
    plan: |_, query| Ok(Plan::CancelBroadcast { mail_id: query.required("letter")? }),
};
