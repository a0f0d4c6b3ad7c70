//! The mix scenario: the episodes of `mix.toml`, a step to a call.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Context;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::report::{Answer, Call, Effect};
use super::workload::{CHARACTER, account_id, execute};
use crate::calling::{self, Connection, Status};
use crate::client::new_request_id;
use crate::v1::{self, transaction_service_client::TransactionServiceClient as Transactions};

/// An operation's name, and its fields.
type Step = BTreeMap<String, Map<String, Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Episode {
    weight: u32,
    #[serde(default)]
    is_beyond_first_release: bool,
    steps: Vec<Step>,
}

#[derive(Default, Deserialize)]
pub struct Mix {
    episodes: Vec<Episode>,
}

/// An episode that is under way.
#[derive(Default)]
pub struct Scene {
    steps_left: VecDeque<Step>,
    me: u32,
    other: u32,
    id: String,
    item_ids: Vec<String>,
    mail_id: String,
    last_request_id: String,
}

impl Mix {
    pub fn new(is_for_first_release: bool) -> anyhow::Result<Self> {
        let mut mix: Self = toml::from_str(include_str!("mix.toml")).context("mix.toml")?;
        mix.episodes.retain(|episode| !(is_for_first_release && episode.is_beyond_first_release));
        Ok(mix)
    }

    pub fn begin(&self, me: u32, other: u32) -> Scene {
        let episode = self.episodes.choose_weighted(&mut rand::rng(), |episode| episode.weight);
        let steps_left = episode.iter().flat_map(|episode| &episode.steps).cloned().collect();
        Scene { steps_left, me, other, id: new_request_id(), ..Scene::default() }
    }
}

impl Scene {
    pub fn is_over(&self) -> bool {
        self.steps_left.is_empty()
    }

    /// A step that is not allowed ends the episode.
    pub async fn play_step(&mut self, connection: Connection) -> Call {
        let reply = async { Transactions::new(connection).execute(self.next_request()?).await }.await;
        let call = match reply.map(|reply| reply.into_inner()) {
            Ok(reply) => {
                self.learn(&reply);
                Call { effects: self.entries_of(&reply), answer: Ok(reply.allowed).into() }
            }
            Err(status) => {
                let effects = [self.me, self.other].map(|account| Effect { account, delta: 1 });
                Call { effects: effects.into(), answer: Answer::Failed(status) }
            }
        };
        if !matches!(call.answer, Answer::Allowed) {
            self.steps_left.clear();
        }
        call
    }

    fn next_request(&mut self) -> Result<v1::ExecuteRequest, Status> {
        let mut step = self.steps_left.pop_front().unwrap_or_default();
        for fields in step.values_mut() {
            fields.entry("player").or_insert("$me".into());
            fields.values_mut().for_each(|value| self.fill_in(value));
        }
        let operation: v1::Operation =
            calling::from_json("Operation", json!(step)).map_err(|error| Status::from_error(error.into()))?;
        Ok(execute(operation.operation))
    }

    fn fill_in(&self, value: &mut Value) {
        let player = |account, character: &str| json!({"account_id": account_id(account), "character_id": character});
        match value {
            Value::Array(values) => values.iter_mut().for_each(|value| self.fill_in(value)),
            Value::Object(fields) => fields.values_mut().for_each(|value| self.fill_in(value)),
            _ => match value.as_str() {
                Some("$me") => *value = player(self.me, CHARACTER),
                Some("$other") => *value = player(self.other, CHARACTER),
                Some("$new") => *value = player(self.me, &self.id),
                Some("$id") => *value = json!(self.id),
                Some("$item1") => *value = json!(self.item_ids.first()),
                Some("$item2") => *value = json!(self.item_ids.get(1)),
                Some("$mail") => *value = json!(self.mail_id),
                Some("$request") => *value = json!(self.last_request_id),
                _ => {}
            },
        }
    }

    fn learn(&mut self, reply: &v1::ExecuteResponse) {
        self.last_request_id.clone_from(&reply.request_id);
        for result in &reply.results {
            for item in &result.items {
                if !self.item_ids.contains(&item.item_id) {
                    self.item_ids.push(item.item_id.clone());
                }
            }
            if let Some(mail) = result.mail.first() {
                self.mail_id.clone_from(&mail.mail_id);
            }
        }
    }

    /// The journal entries that the step left. The end of a letter writes to both of its accounts, and names one.
    fn entries_of(&self, reply: &v1::ExecuteResponse) -> Vec<Effect> {
        let mut written = Vec::from_iter(reply.sequences.iter().map(|it| &it.account_id));
        for result in &reply.results {
            let letters = result.removed_mail.iter().map(|it| &it.owner).chain(result.mail.iter().map(|it| &it.owner));
            let owners = letters.chain(result.sent_mail.iter().map(|it| &it.owner));
            written.extend(owners.flatten().map(|owner| &owner.account_id));
        }
        let accounts = [self.me, self.other].into_iter().filter(|account| written.contains(&&account_id(*account)));
        accounts.map(|account| Effect { account, delta: 1 }).collect()
    }
}
