//! Page tokens. Each names its list and the last key returned, so a listing that changes between
//! pages neither skips nor repeats what stayed.

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::parse::{self, Parsed};
use crate::rules::Mistake;

const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: i64 = 1000;
/// Clients refuse messages above 4 MiB by default.
const MAX_PAGE_BYTES: usize = 3 << 20;

pub struct Page {
    list: &'static str,
    pub size: usize,
    /// The last key of the previous page; empty for the first.
    after: String,
}

fn foreign() -> Mistake {
    Mistake::invalid("page_token", "is not a next_page_token of this list")
}

impl Page {
    pub fn parse(list: &'static str, size: i32, token: &str) -> Parsed<Self> {
        let size = parse::up_to("page_size", size, MAX_PAGE_SIZE)?
            .map_or(DEFAULT_PAGE_SIZE, |size| size.unsigned_abs() as usize);
        if token.is_empty() {
            return Ok(Self { list, size, after: String::new() });
        }
        let text = BASE64_URL_SAFE_NO_PAD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let after = text.as_deref().and_then(|text| text.strip_prefix(list)?.strip_prefix(':')).ok_or_else(foreign)?;
        Ok(Self { list, size, after: after.to_owned() })
    }

    /// The key of the previous page, for lists whose keys are numbers or ids.
    pub fn after<T: std::str::FromStr>(&self) -> Parsed<Option<T>> {
        (!self.after.is_empty()).then(|| self.after.parse().map_err(|_| foreign())).transpose()
    }

    pub fn token(&self, key: impl std::fmt::Display) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(format!("{}:{key}", self.list))
    }

    /// This page of `all`, which is in order of `key`, and the token for the next.
    pub fn cut<T>(&self, all: impl IntoIterator<Item = T>, key: impl Fn(&T) -> String) -> (Vec<T>, String) {
        let mut rest = all.into_iter().skip_while(|it| key(it) <= self.after);
        let page: Vec<_> = rest.by_ref().take(self.size).collect();
        let token = page.last().filter(|_| rest.next().is_some()).map(|last| self.token(key(last)));
        (page, token.unwrap_or_default())
    }

    /// Ends a page early rather than make it too large to receive.
    pub fn fit<M: prost::Message>(
        &self,
        (mut page, token): (Vec<M>, String),
        key: impl Fn(usize, &M) -> String,
    ) -> (Vec<M>, String) {
        let mut bytes = 0;
        let fitting = page.iter().take_while(|message| {
            bytes += message.encoded_len();
            bytes <= MAX_PAGE_BYTES
        });
        let last = fitting.count().saturating_sub(1);
        if last + 1 >= page.len() {
            return (page, token);
        }
        page.truncate(last + 1);
        let token = self.token(key(last, &page[last]));
        (page, token)
    }
}
