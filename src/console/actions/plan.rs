//! What an action asks of the API. The preview and the confirmation make the same call.

use maud::{Markup, html};

use super::effects;
use super::envelope::Envelope;
use crate::calling::as_publish_reply;
use crate::console::catalog::{changes, files};
use crate::console::economy::broadcasts;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::words::{all_listed, grouped, refusals, sentence, time};
use crate::rules::stops::Switch;
use crate::v1::{self, operation::Operation};

#[expect(clippy::large_enum_variant, reason = "a page makes one")]
pub enum Plan {
    Operation(Operation),
    Erase { account_id: String },
    Broadcast(v1::BroadcastRequest),
    CancelBroadcast { mail_id: String },
    Switch { switch: Switch, on: bool },
    RollBack { version: i64 },
}

pub enum Outcome {
    /// With the effect, for a preview.
    Allowed(Markup),
    /// An earlier request with this id did it.
    AlreadyDone,
    /// A sentence for each cause.
    Refused(Vec<String>),
}

/// Of a reply that is allowed unless it has refusals.
fn judged(visit: &Visit, replayed: bool, refusals: &[v1::Refusal], effect: Markup) -> Outcome {
    match refusals {
        _ if replayed => Outcome::AlreadyDone,
        [] => Outcome::Allowed(effect),
        _ => refused(visit, refusals),
    }
}

fn refused(visit: &Visit, all: &[v1::Refusal]) -> Outcome {
    Outcome::Refused(all.iter().map(|refusal| refusals::explain(&visit.words, refusal)).collect())
}

fn of_catalog(visit: &Visit, envelope: &Envelope, reply: v1::PublishCatalogResponse) -> Outcome {
    if reply.replayed {
        Outcome::AlreadyDone
    } else if reply.accepted {
        Outcome::Allowed(changes::table_of(&visit.words, &reply.changes))
    } else if reply.version != envelope.catalog_version {
        let why =
            format!("Somebody has published version {} since the preview. Go back, and look again.", reply.version);
        Outcome::Refused(vec![why])
    } else {
        Outcome::Refused(reply.errors.iter().map(|error| sentence(error)).collect())
    }
}

impl Plan {
    pub async fn run(self, visit: &Visit, envelope: &Envelope) -> Result<Outcome, Problem> {
        let (request_id, reason, validate_only) =
            (envelope.request_id.clone(), envelope.reason.clone(), envelope.validate_only);
        Ok(match self {
            Self::Operation(operation) => {
                let reply = visit.api.transactions().execute(envelope.executing(operation)).await?.into_inner();
                match reply.results.first() {
                    _ if reply.replayed => Outcome::AlreadyDone,
                    Some(result) if validate_only => Outcome::Allowed(effects::of(visit, result).await?),
                    _ if reply.allowed => Outcome::Allowed(html! {}),
                    _ => refused(visit, &reply.refusals),
                }
            }
            Self::Erase { account_id } => {
                let effect = if validate_only {
                    effects::of_erasure(visit, &account_id).await?
                } else {
                    html! {}
                };
                let request = v1::EraseAccountRequest { account_id, request_id, reason, validate_only };
                let reply = visit.api.support().erase_account(request).await?.into_inner();
                judged(visit, reply.replayed, &reply.refusals, effect)
            }
            Self::Broadcast(letter) => {
                let effect = effect_of_broadcast(visit, &letter);
                let request = v1::BroadcastRequest { request_id, reason, validate_only, ..letter };
                let reply = visit.api.mail().broadcast(request).await?.into_inner();
                judged(visit, reply.replayed, &reply.refusals, effect)
            }
            // The API has no preview of it. To cancel twice changes nothing.
            Self::CancelBroadcast { mail_id } if validate_only => preview_of_cancelling(visit, &mail_id).await?,
            Self::CancelBroadcast { mail_id } => {
                visit.api.mail().cancel_broadcast(v1::CancelBroadcastRequest { mail_id, reason }).await?;
                Outcome::Allowed(html! {})
            }
            Self::Switch { switch, on } => {
                let files = files::with_switch(files::of_version(visit, envelope.catalog_version).await?, switch, on)?;
                let reply = visit.api.admin().publish_catalog(envelope.publishing(files)).await?.into_inner();
                of_catalog(visit, envelope, reply)
            }
            Self::RollBack { version } => {
                let expected_version = envelope.catalog_version;
                let request =
                    v1::RollbackCatalogRequest { version, request_id, reason, validate_only, expected_version };
                let reply = visit.api.admin().rollback_catalog(request).await?.into_inner();
                of_catalog(visit, envelope, as_publish_reply(reply))
            }
        })
    }
}

fn effect_of_broadcast(visit: &Visit, letter: &v1::BroadcastRequest) -> Markup {
    let gifts = [visit.words.quantities(&letter.grants), visit.words.uses(&letter.granted_uses)].concat();
    let deadline = match letter.expires_unix_millis {
        0 => visit.now_millis().saturating_add(visit.words.catalog.mail.lasts_millis),
        given => given,
    };
    html! {
        p.padded {
            @match letter.existed_by_unix_millis {
                0 => "Every account, new ones too,",
                by => { "Every account that existed by " (time::instant(by)) " UTC" }
            }
            " can claim “" bdi { (letter.subject) } "” once, until " (time::instant(deadline)) " UTC. It holds "
            strong { (all_listed(&gifts)) } "."
        }
    }
}

async fn preview_of_cancelling(visit: &Visit, mail_id: &str) -> Result<Outcome, Problem> {
    let Some(broadcast) = broadcasts::find(visit, mail_id).await?.filter(|broadcast| broadcast.open) else {
        return Ok(Outcome::Refused(vec!["That broadcast has already ended.".to_owned()]));
    };
    let subject = broadcast.mail.map(|letter| letter.subject).unwrap_or_default();
    Ok(Outcome::Allowed(html! {
        p.padded {
            "“" bdi { (subject) } "” leaves every mailbox. The " (grouped(broadcast.claimed_count))
            " accounts that have claimed it keep what they got."
        }
    }))
}
