//! The game that is played: its players, its catalog, and the catalog's numbers again for the checker.

use std::ops::RangeInclusive;

use crate::support::*;

pub const ACCOUNTS: [&str; 6] = ["a0", "a1", "a2", "a3", "a4", "a5"];
pub const CHARACTERS: [&str; 2] = ["c0", "c1"];
/// As on the wire, this stands in place of a character for what the whole account shares.
pub const WHOLE_ACCOUNT: &str = "";

/// The replicas' `journal_retention`.
pub const RETENTION_MILLIS: i64 = 2 * DAY;

/// Containers and stacks of potions are small, so that even a short round fills them.
const CATALOG: &str = r##"
    limits.Fixed = { max_uses = 6, reset = "2s", scope = "account" }
    limits.Lifetime = { max_uses = 1_000_000_000, reset = "never" }
    limits.Energy = { max_uses = 5, overfill = 2, refill = { amount = 1, every = "1s 300ms" } }
    limits.Runs = { max_uses = 2, reset = "2s", carry_over = 3 }
    limits.Rest = { max_uses = 5, overfill = 2, refill = { amount = 1, for_each_unused = "Runs" } }
    currencies.gold = {}
    containers.bag = { capacity = 5 }
    containers.bank = { capacity = 3, scope = "account" }
    containers.mailbox = { capacity = 2, kind = "overflow" }
    containers.worn = { kind = "equipment", gear_slots = ["hand"] }
    stats.attack = {}
    mail = { capacity = 5, lasts = "3s" }
    pieces.note = {}
    pieces.glow = { lasts = "2s" }
    pieces.fresh = { temporary = true }
    vendors.shop = { buyback = "3s" }
    fees = { repair_per_point = { gold = 1 }, enhance = { gold = 3 }, reforge = { gold = 4 }, sell_price = { gold = 2 } }
    offers.snack = { limits = ["Fixed"], cost = { gold = 5 }, grants = { apple = 1 } }
    offers.entry = { limits = ["Lifetime"], cost = { gold = 10 } }
    offers.kit = { cost = { gold = 7 }, grants = { potion = 1 } }
    offers.stage = { cost = { Energy = 2 } }
    items.apple = { tags = ["fruit"], stackable = { max = 99 }, expiring = { after = "4s", round_up_to = "1s" } }
    items.potion = { stackable = { max = 4 }, usable = { used_up = true, cooldown = "300ms", limit = "Tuned" } }
    items.ruby = { stackable = { max = 4 }, gem = {}, fees = { unsocket = { gold = 1 } } }
    offers.chest = { cost = { gold = 12 }, loot = "chest" }
    loot.pouch = { always = { gold = 10 } }
    [loot.chest]
    always = { gold = "1..3" }
    entries = [{ grants = { sword = 1 }, certain_by = 4 }, { weight = 6, grants = { ruby = 1 } }, { weight = 2, loot = "pouch" }]
    [offers.toll]
    cost = { "#fruit|gold" = 3 }
    pay_from = ["bag", "bank"]
    open_during = [{ from = "monday 00:00", until = "tuesday 00:00" }, { from = "wednesday 00:00", until = "sunday 00:00" }]
    [items.sword]
    durability = { max = 50 }
    sockets = { kinds = ["round"] }
    equipment = { gear_slot = "hand", pool = [{ stat = "attack", min = 1, max = 99 }] }
    enhance.levels = [{ chance = 0.5, on_failure = "destroy" }, { chance = 0.5, on_failure = "drop" }, { chance = 0 }]
"##;

pub const BAG_SLOTS: i64 = 5;
pub const BANK_SLOTS: i64 = 3;
pub const MAILBOX_SLOTS: i64 = 2;

pub const MAIL_CAPACITY: usize = 5;
/// What each letter from the game gives, broadcast or not.
pub const GIFT_GOLD: i64 = 4;

pub const ENHANCE_FEE: i64 = 3;
pub const REFORGE_FEE: i64 = 4;
pub const SELL_PRICE: i64 = 2;
pub const SNACK_PRICE: i64 = 5;
pub const ENTRY_PRICE: i64 = 10;
pub const KIT_PRICE: i64 = 7;
pub const CHEST_PRICE: i64 = 12;
pub const UNSOCKET_FEE: i64 = 1;
pub const STAGE_ENERGY: i64 = 2;
/// In apples, and then in gold.
pub const TOLL: i64 = 3;

/// A chest holds this, and one of a sword, a ruby and a pouch.
pub const CHEST_GOLD: RangeInclusive<i64> = 1..=3;
pub const POUCH_GOLD: i64 = 10;
pub const SWORD_CERTAIN_BY: i64 = 4;

/// The maximum of energy, and of the rest bonus.
pub const STOCK: i64 = 5;
pub const OVERFILL: i64 = 2;
pub const ENERGY_EVERY_MILLIS: i64 = 1300;
pub const RUNS: i64 = 2;
pub const CARRY_OVER: i64 = 3;

/// It is closed on Tuesdays and Sundays. The epoch was a Thursday.
pub fn toll_is_open(now_millis: i64) -> bool {
    ![3, 5].contains(&(now_millis / DAY % 7))
}

pub fn max_stack(definition: &str) -> i64 {
    match definition {
        "apple" => 99,
        "potion" | "ruby" => 4,
        _ => 1,
    }
}

/// When an item that is made now will expire, if it will.
pub fn expiry_of_new_item_millis(definition: &str, now_millis: i64) -> Option<i64> {
    let rounded_up = (now_millis + 4 * SECOND + 999) / SECOND * SECOND;
    (definition == "apple").then_some(rounded_up)
}

/// What differs between the catalogs that a run publishes.
#[derive(Clone, Copy)]
pub struct Catalog {
    pub tuned_max_uses: i64,
    pub renames_sword: bool,
}

impl Catalog {
    pub const FIRST: Self = Self { tuned_max_uses: 2, renames_sword: false };

    pub fn toml(self) -> String {
        let tuned = format!(r#"limits.Tuned = {{ max_uses = {}, reset = "3s" }}"#, self.tuned_max_uses);
        let swords_name = if self.renames_sword { "name = 'Blade'" } else { "" };
        format!("{tuned}{CATALOG}{swords_name}")
    }

    pub fn max_uses(self, limit: Limit) -> i64 {
        match limit {
            Limit::Energy | Limit::Rest => STOCK,
            Limit::Runs => RUNS,
            Limit::Fixed => 6,
            Limit::Lifetime => 1_000_000_000,
            Limit::Tuned => self.tuned_max_uses,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Energy,
    /// Shared by the account.
    Fixed,
    /// Never resets.
    Lifetime,
    /// The rest bonus for `Runs`.
    Rest,
    /// Has carry-over.
    Runs,
    /// Catalogs and overrides change its maximum.
    Tuned,
}

impl Limit {
    /// In the order of their tags.
    pub const ALL: [Self; 6] = [Self::Energy, Self::Fixed, Self::Lifetime, Self::Rest, Self::Runs, Self::Tuned];

    pub fn tag(self) -> &'static str {
        match self {
            Self::Energy => "Energy",
            Self::Rest => "Rest",
            Self::Runs => "Runs",
            Self::Fixed => "Fixed",
            Self::Lifetime => "Lifetime",
            Self::Tuned => "Tuned",
        }
    }

    pub fn with_tag(tag: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|limit| limit.tag() == tag)
    }

    /// Whether it refills or banks.
    pub fn is_a_stock(self) -> bool {
        matches!(self, Self::Energy | Self::Rest | Self::Runs)
    }

    /// The number of the window that holds this time.
    pub fn window(self, time_millis: i64) -> i64 {
        match self {
            Self::Fixed | Self::Runs => time_millis / (2 * SECOND),
            Self::Energy | Self::Lifetime | Self::Rest => 0,
            Self::Tuned => time_millis / (3 * SECOND),
        }
    }

    /// Whose count a character's uses go into.
    pub fn owner(self, character: &str) -> &str {
        if self == Self::Fixed { WHOLE_ACCOUNT } else { character }
    }
}
