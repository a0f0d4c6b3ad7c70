//! What describes one action.

use maud::{Markup, html};
use uuid::Uuid;

use super::envelope::Envelope;
use super::inputs::Input;
use super::plan::{Outcome, Plan};
use crate::console::addresses::{self, ACTION};
use crate::console::fields::Fields;
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::words::Words;
use crate::v1;

pub struct Action {
    /// In its address.
    pub name: &'static str,
    /// Of its page, and on its buttons.
    pub title: &'static str,
    pub explanation: &'static str,
    /// What is said afterwards.
    pub done: &'static str,
    /// It is offered to those who may call this.
    pub rpc: &'static str,
    pub(super) caution: Caution,
    /// The path and name of the page that it belongs to, unless that is a player's.
    pub(super) home: Option<(&'static str, &'static str)>,
    pub(super) inputs: &'static [Input],
    /// From its query to what the API is asked.
    pub(super) plan: fn(&Words, &Fields) -> Result<Plan, Problem>,
}

pub(super) enum Caution {
    /// A reason and a click.
    Usual,
    /// The person types this word too.
    TypeWord(&'static str),
    /// The person types the value of this field of the query too.
    TypeField(&'static str),
    /// It is offered only where the clock can be set.
    OnlyForTesting,
}

impl Action {
    pub fn link(&self) -> Link {
        Link::to(ACTION).with("do", self.name)
    }

    pub(super) fn is_offered(&self, visit: &Visit) -> bool {
        visit.may(self.rpc) && (visit.game.test_clock || !matches!(self.caution, Caution::OnlyForTesting))
    }

    /// Nothing, for somebody who may not do it. So too with the others.
    pub fn button(&self, visit: &Visit, link: Link) -> Markup {
        html! { @if self.is_offered(visit) { a.button href=(link) { (self.title) } } }
    }

    pub fn small_button(&self, visit: &Visit, link: Link) -> Markup {
        html! { @if self.is_offered(visit) { a.button.small href=(link) { (self.title) } } }
    }

    pub fn text_link(&self, visit: &Visit, link: Link, text: &str) -> Markup {
        html! { @if self.is_offered(visit) { a href=(link) { (text) } } }
    }

    pub(super) fn words_to_type<'a>(&self, query: &'a Fields) -> Option<&'a str> {
        match self.caution {
            Caution::TypeWord(word) => Some(word),
            Caution::TypeField(name) => Some(query.text(name)),
            Caution::Usual | Caution::OnlyForTesting => None,
        }
    }

    /// Where the person came from.
    pub(super) fn back(&self, query: &Fields) -> Link {
        match self.home {
            Some((path, _)) => Link::to(path),
            None => addresses::account(query.text("account")).with("character", query.text("character")),
        }
    }

    /// The request that previews what `link` leads to, if that is an operation which this person may do.
    pub fn as_preview(&self, visit: &Visit, link: &Link) -> Option<v1::ExecuteRequest> {
        let Ok(Plan::Operation(operation)) = (self.plan)(&visit.words, &link.query) else { return None };
        self.is_offered(visit).then(|| Envelope::of_preview(visit, Uuid::now_v7()).executing(operation))
    }

    pub(super) async fn run(&self, visit: &Visit, envelope: &Envelope) -> Result<Outcome, Problem> {
        (self.plan)(&visit.words, visit.query())?.run(visit, envelope).await
    }
}
