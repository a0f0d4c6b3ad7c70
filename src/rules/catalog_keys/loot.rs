//! The keys of loot tables.

use super::{Keys, in_quotes, key_for};
use crate::rules::loot::pity::Pity;
use crate::rules::loot::{Entry, Prize, Table};

impl Keys<'_> {
    pub(super) fn loot_table(&mut self, Table { always, always_loot, draws, repeats, entries, worked_out: _ }: &Table) {
        self.prizes("always", always);
        self.list("always_loot", always_loot);
        if !entries.is_empty() {
            self.set("draws", draws);
            self.set("repeats", repeats);
        }
        for (number, entry) in (1..).zip(entries) {
            self.table(&format!("entries[{number}]"), |keys| keys.entry(entry));
        }
    }

    fn entry(&mut self, Entry { weight, grants, loot, pity }: &Entry) {
        self.set("weight", weight);
        self.prizes("grants", grants);
        self.optional("loot", loot.as_ref().map(in_quotes));
        if let Some(Pity { counter, certain_by, rises_from }) = pity {
            self.set("certain_by", certain_by);
            self.optional("rises_from", Some(rises_from).filter(|draw| *draw != certain_by));
            self.text("pity", counter);
        }
    }

    fn prizes(&mut self, key: &str, prizes: &[Prize]) {
        for prize @ Prize { thing, min, max } in prizes {
            let amount = if min == max { prize.to_string() } else { in_quotes(prize) };
            self.set(&format!("{key}.{}", key_for(&thing.id(self.catalog))), amount);
        }
    }
}
