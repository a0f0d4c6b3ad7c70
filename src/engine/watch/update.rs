//! What a watch is about, and what it sends.

use std::sync::Arc;

use crate::rules::catalog::Catalog;
use crate::rules::kinds::{Kind, Topic};
use crate::rules::snapshot::Snapshot;
use crate::rules::view::{Context, View};
use crate::rules::{AccountId, Name, RequestId};

#[derive(Clone, Copy, Debug)]
pub enum Topics {
    Only(Topic),
    All,
}

impl Topics {
    pub fn include(self, topic: Topic) -> bool {
        match self {
            Self::Only(own) => own == topic,
            Self::All => true,
        }
    }

    /// The kinds of state that belong to these topics.
    pub fn kinds(self) -> impl Iterator<Item = Kind> {
        Kind::all().filter(move |kind| self.include(kind.rules().topic()))
    }
}

#[derive(Debug, PartialEq)]
pub enum UpdateCause {
    Snapshot,
    Transaction { request_id: RequestId, operations: Vec<SeenOperation> },
    Catalog,
    Clock,
    Broadcasts,
    Heartbeat,
}

#[derive(Debug, PartialEq)]
pub struct SeenOperation {
    pub name: Name,
    /// Whether all that it changed is hidden from players.
    pub only_hidden: bool,
}

pub(super) enum Content {
    Ready(Box<View>),
    Snapshot(Box<Snapshot>),
    Taken,
}

pub struct Update {
    /// `None` on a heartbeat.
    pub account: Option<AccountId>,
    pub sequence: i64,
    pub cause: UpdateCause,
    pub(super) content: Content,
    pub time_millis: i64,
    pub catalog: Arc<Catalog>,
    /// Where to resume after it. A watch of many accounts has one on only some updates.
    pub cursor: Option<String>,
}

impl Update {
    /// The next part of what it has to show. Only a snapshot has more than one.
    pub fn next_view(&mut self) -> Option<View> {
        match (std::mem::replace(&mut self.content, Content::Taken), &self.account) {
            (Content::Ready(view), _) => Some(*view),
            (Content::Snapshot(mut snapshot), Some(account)) => {
                let view =
                    snapshot.next_part(&Context { account, catalog: &self.catalog, time_millis: self.time_millis });
                if !snapshot.is_finished() {
                    self.content = Content::Snapshot(snapshot);
                }
                Some(view)
            }
            _ => None,
        }
    }
}
