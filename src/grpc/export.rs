//! `ExportAccount` as a stream. Each message is made only when it is wanted, and fits any client.

use std::collections::VecDeque;
use std::sync::Arc;

use tonic::Status;

use super::auth::StreamPermit;
use crate::engine::history::Filter;
use crate::engine::{Engine, aside};
use crate::messages::render::{self, Audience, Presenter, Room};
use crate::rules::catalog::{Catalog, CatalogId};
use crate::rules::journal::Entry;
use crate::rules::kinds::{Kind, Part};
use crate::rules::mail::broadcasts;
use crate::rules::state::State;
use crate::rules::view::{Context, View};
use crate::rules::{AccountId, Draft, Player, Stop, Viewer};
use crate::v1;

const ENTRIES_PER_READ: usize = 100;

pub struct Export {
    engine: Arc<Engine>,
    audience: Audience,
    /// The fields that every message repeats.
    blank: v1::ExportAccountResponse,
    /// `None` once it has all been sent.
    state: Option<(View, Arc<Catalog>)>,
    filter: Filter,
    /// Read, and not yet sent in full.
    entries: VecDeque<Arc<Entry>>,
    /// Where the next read of the history begins. `None` at its end.
    before: Option<i64>,
    /// How much of the state, or of the first entry, earlier messages had.
    shown: usize,
    _place: StreamPermit,
}

/// An account at one instant.
struct Snapshot {
    view: View,
    catalog: CatalogId,
    blank: v1::ExportAccountResponse,
}

fn snapshot(id: &AccountId, state: &State, catalog: &Catalog) -> Result<Snapshot, Stop> {
    let account = Draft::new(state, catalog, None)
        .require(id, Part::all_seen_by(Viewer::WholeAccount).chain([Part::Broadcasts]))?;
    let mut view = View::default();
    let context = Context { account: id, catalog, time_millis: state.now_millis };
    view.add_all(Kind::all(), &account.rows, &Viewer::WholeAccount, &context);
    view.mail.extend(broadcasts::waiting_for(account, state).into_iter().map(|letter| context.held(letter)));
    let (sequence, erased) = (account.head.sequence, account.erased);
    Ok(Snapshot {
        view,
        catalog: state.catalog,
        blank: v1::ExportAccountResponse { account_id: id.to_string(), sequence, erased, ..Default::default() },
    })
}

impl Export {
    /// `place` is held until the export is dropped.
    pub async fn begin(
        engine: Arc<Engine>,
        account: &AccountId,
        audience: Audience,
        place: StreamPermit,
    ) -> Result<Self, Status> {
        let Snapshot { view, catalog, blank } = engine.read(|state, catalog| snapshot(account, state, catalog)).await?;
        let state = Some((view, engine.catalog(catalog).await?));
        let player = Player::without_character(account);
        let filter = Filter { player, times_millis: 0..i64::MAX, tag: None, definition: None };
        let before = Some(blank.sequence + 1);
        Ok(Self { engine, audience, blank, state, filter, entries: VecDeque::new(), before, shown: 0, _place: place })
    }

    pub async fn next(mut self) -> Result<Option<(v1::ExportAccountResponse, Self)>, Status> {
        let mut message = self.blank.clone();
        if self.state.is_some() {
            self.add_state(&mut message).await;
            return Ok(Some((message, self)));
        }
        if self.entries.is_empty() {
            let Some(before) = self.before else { return Ok(None) };
            let page = self.engine.history(&self.filter, before, ENTRIES_PER_READ).await?;
            (self.entries, self.before) = (page.entries.into(), page.next_before);
        }
        self.add_history(&mut message).await?;
        Ok(Some((message, self)))
    }

    async fn add_state(&mut self, message: &mut v1::ExportAccountResponse) {
        let Some((view, catalog)) = &self.state else { return };
        let mut room = Room::of_page().resuming_at(self.shown);
        let presenter = Presenter { catalog, audience: self.audience };
        aside::compute(view.items.len() + view.mail.len(), || render::fill_export(presenter, view, message, &mut room))
            .await;
        self.shown = room.reached;
        if room.left_out == 0 {
            (self.state, self.shown) = (None, 0);
        }
    }

    async fn add_history(&mut self, message: &mut v1::ExportAccountResponse) -> Result<(), Status> {
        let mut page = Room::of_page();
        while let Some(entry) = self.entries.front() {
            let catalog = self.engine.catalog(entry.catalog).await?;
            let mut room = Room::of_reply().resuming_at(self.shown);
            let advice = "the next transaction of this export is the rest of this one";
            let render = || render::transaction(std::slice::from_ref(entry), &catalog, &mut room, advice);
            let transaction = aside::compute(entry.weight(), render).await;
            if !page.admits(&transaction) {
                break;
            }
            message.transactions.push(transaction);
            self.shown = room.reached;
            if room.left_out == 0 {
                self.entries.pop_front();
                self.shown = 0;
            }
        }
        Ok(())
    }
}
