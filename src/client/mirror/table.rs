//! One of a mirror's lists, and what an update changes in it.

use std::collections::BTreeMap;

use super::Changed;
use crate::v1;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    id: String,
    /// Empty for what the account shares, and for an id that is unique by itself.
    character_id: String,
}

impl Key {
    pub fn unique(id: &str) -> Self {
        Self { id: id.to_owned(), character_id: String::new() }
    }

    fn owned(id: &str, owner: Option<&v1::Player>) -> Self {
        Self { id: id.to_owned(), character_id: owner.map(|it| it.character_id.clone()).unwrap_or_default() }
    }
}

pub trait Row: Clone + PartialEq {
    fn key(&self) -> Key;

    /// Whether it says that there is nothing, which a snapshot says by leaving it out.
    fn is_blank(&self) -> bool {
        false
    }
}

impl Row for v1::Usage {
    fn key(&self) -> Key {
        Key::owned(&self.action_tag.to_lowercase(), self.owner.as_ref())
    }
}

impl Row for v1::Item {
    fn key(&self) -> Key {
        Key::unique(&self.item_id)
    }
}

impl Row for v1::Balance {
    fn key(&self) -> Key {
        Key::owned(&self.currency_id, self.owner.as_ref())
    }
}

impl Row for v1::Mail {
    fn key(&self) -> Key {
        Key::unique(&self.mail_id)
    }
}

impl Row for v1::Container {
    fn key(&self) -> Key {
        Key::owned(&self.container_id, self.owner.as_ref())
    }
}

impl Row for v1::Cooldown {
    fn key(&self) -> Key {
        Key::owned(&self.cooldown_group_id, self.owner.as_ref())
    }

    fn is_blank(&self) -> bool {
        self.ready_unix_millis == 0
    }
}

impl Row for v1::Pity {
    fn key(&self) -> Key {
        Key::owned(&self.pity_id, self.owner.as_ref())
    }

    fn is_blank(&self) -> bool {
        self.misses == 0
    }
}

#[derive(Clone, Debug, Default)]
pub struct Table<R> {
    rows: BTreeMap<Key, R>,
    /// What was under each key that the update under way has touched.
    before: BTreeMap<Key, Option<R>>,
}

impl<R: Row> Table<R> {
    pub fn rows(&self) -> impl Iterator<Item = &R> {
        self.rows.values()
    }

    /// The player's own, or else the one that their account shares.
    pub fn find(&self, id: &str, player: &v1::Player) -> Option<&R> {
        self.rows.get(&Key::owned(id, Some(player))).or_else(|| self.rows.get(&Key::unique(id)))
    }

    pub fn store(&mut self, rows: Vec<R>) {
        for row in rows {
            let key = row.key();
            let old = if row.is_blank() { self.rows.remove(&key) } else { self.rows.insert(key.clone(), row) };
            self.before.entry(key).or_insert(old);
        }
    }

    pub fn remove(&mut self, key: Key) {
        let old = self.rows.remove(&key);
        self.before.entry(key).or_insert(old);
    }

    pub fn remove_if(&mut self, test: impl Fn(&R) -> bool) {
        for (key, old) in self.rows.extract_if(.., |_, row| test(row)) {
            self.before.entry(key).or_insert(Some(old));
        }
    }

    pub fn clear(&mut self) {
        self.remove_if(|_| true);
    }

    /// Ends an update.
    pub fn take_changes(&mut self) -> impl Iterator<Item = Changed<R>> {
        std::mem::take(&mut self.before).into_iter().filter_map(|(key, before)| {
            let after = self.rows.get(&key);
            (before.as_ref() != after).then(|| Changed { before, after: after.cloned() })
        })
    }
}
