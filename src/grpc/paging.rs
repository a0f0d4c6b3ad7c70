//! Page tokens. Each names its list and the last key returned, so a listing that changes between
//! pages neither skips nor repeats what stayed.

use std::collections::BTreeMap;
use std::ops::Bound;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use crate::messages::parse::{self, Parsed};
use crate::messages::render::Room;
use crate::rules::view::{Numbers, OwnedNumber};
use crate::rules::{Mistake, Name, Player};

const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: i64 = 1000;

pub struct Page {
    list: &'static str,
    pub size: usize,
    /// The last key of the previous page, if there was one.
    after: Option<String>,
}

/// One page of a list.
pub struct Paged<T> {
    pub entries: Vec<T>,
    /// As the API has it: empty on the last page.
    pub next_page_token: String,
}

pub fn foreign() -> Mistake {
    Mistake::invalid("page_token", "is not a next_page_token of this list")
}

impl Page {
    pub fn parse(list: &'static str, size: i32, token: &str) -> Parsed<Self> {
        let size = parse::up_to("page_size", size, MAX_PAGE_SIZE)?
            .map_or(DEFAULT_PAGE_SIZE, |size| size.unsigned_abs() as usize);
        if token.is_empty() {
            return Ok(Self { list, size, after: None });
        }
        let text = BASE64_URL_SAFE_NO_PAD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let after = text.as_deref().and_then(|text| text.strip_prefix(list)?.strip_prefix(':')).ok_or_else(foreign)?;
        Ok(Self { list, size, after: (!after.is_empty()).then(|| after.to_owned()) })
    }

    /// The key of the previous page, for lists whose keys are numbers or ids.
    pub fn after<T: std::str::FromStr>(&self) -> Parsed<Option<T>> {
        self.after.as_ref().map(|after| after.parse().map_err(|_| foreign())).transpose()
    }

    /// The same, for keys of several ids with line breaks between them. No id holds a control character.
    pub fn after_ids<const N: usize>(&self) -> Parsed<Option<[String; N]>> {
        let Some(after) = &self.after else { return Ok(None) };
        if after.contains(|c: char| c.is_control() && c != '\n') {
            return Err(foreign());
        }
        Vec::from_iter(after.split('\n').map(str::to_owned)).try_into().map(Some).map_err(|_| foreign())
    }

    /// This page of what a query found after the previous page. It must have asked for one more than `size`.
    pub fn of_found<T>(&self, mut entries: Vec<T>, key: impl Fn(&T) -> String) -> Paged<T> {
        let has_more = entries.len() > self.size;
        entries.truncate(self.size);
        let next_token = entries.last().filter(|_| has_more).map(|last| self.token(key(last)));
        Paged { entries, next_page_token: next_token.unwrap_or_default() }
    }

    pub fn token(&self, key: impl std::fmt::Display) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(format!("{}:{key}", self.list))
    }

    /// This page of `all`, which is in order of `key`.
    pub fn cut<T>(&self, all: impl IntoIterator<Item = T>, key: impl Fn(&T) -> String) -> Paged<T> {
        let mut rest = all.into_iter().skip_while(|it| self.after.as_ref().is_some_and(|after| key(it) <= *after));
        let entries: Vec<_> = rest.by_ref().take(self.size).collect();
        let has_more = rest.next().is_some();
        let next_token = entries.last().filter(|_| has_more).map(|last| self.token(key(last)));
        Paged { entries, next_page_token: next_token.unwrap_or_default() }
    }

    /// The part of a sorted map that follows the previous page.
    pub fn rest_of<'a, T>(&self, all: &'a BTreeMap<Name, T>) -> impl Iterator<Item = (&'a Name, &'a T)> + use<'a, T> {
        let start = self.after.as_deref().map_or(Bound::Unbounded, |after| Bound::Excluded(Name::trusted(after)));
        all.range((start, Bound::Unbounded))
    }

    /// Renders a page, and ends it early rather than make it too large to receive.
    pub fn fit<T, M: prost::Message>(
        &self,
        page: Paged<T>,
        key: impl Fn(&T) -> String,
        render: impl FnMut(&T) -> M,
    ) -> Paged<M> {
        let mut entries = Vec::new();
        Room::of_page().fill(&mut entries, &page.entries, render);
        Paged { next_page_token: self.token_after(entries.len(), page, key), entries }
    }

    /// This page of a player's balances, capacities or the like.
    pub fn of_numbers<M: prost::Message>(
        &self,
        player: &Player,
        all: Numbers,
        render: impl Fn(&OwnedNumber) -> M,
    ) -> Paged<M> {
        let key = |it: &OwnedNumber| format!("{}\n{}", it.id, it.owner.holder.character_id());
        self.fit(self.cut(all.into_list(&player.account), key), key, render)
    }

    /// The token that goes on after the first `count` of the page's entries.
    pub fn token_after<T>(&self, count: usize, page: Paged<T>, key: impl Fn(&T) -> String) -> String {
        match page.entries.get(..count).and_then(<[T]>::last) {
            Some(last) if count < page.entries.len() => self.token(key(last)),
            _ => page.next_page_token,
        }
    }
}
