//! What a watch is about, and what it sends.

use std::sync::Arc;

use crate::rules::catalog::Catalog;
use crate::rules::kinds::{Kind, Topic};
use crate::rules::view::View;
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
    Transaction { request_id: RequestId, operations: Vec<Name> },
    Catalog,
    Clock,
    Heartbeat,
}

pub struct Update {
    /// `None` on a heartbeat.
    pub account: Option<AccountId>,
    pub sequence: i64,
    pub cause: UpdateCause,
    pub view: View,
    pub time_millis: i64,
    pub catalog: Arc<Catalog>,
    /// Where to resume after it. A watch of many accounts has one on only some updates.
    pub cursor: Option<String>,
}
