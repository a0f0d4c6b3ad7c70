//! Who acts, who owns and who looks. The API writes all three as an account and perhaps a character,
//! but "no character" means something else in each, so each has a type.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AccountId, CharacterId, Mistake};

/// Whether each character has its own limit, currency or container, or the account shares one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Character,
    Account,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Character => "character",
            Self::Account => "account",
        })
    }
}

/// Whom a call is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Player {
    pub account: AccountId,
    pub character: Option<CharacterId>,
}

impl Player {
    pub fn without_character(account: &AccountId) -> Self {
        Self { account: account.clone(), character: None }
    }

    /// Who holds `subject` for this player, given the scope that the catalog chose for it.
    pub fn owner(&self, scope: Scope, subject: &dyn fmt::Display) -> Result<Owner, Mistake> {
        let holder = self.viewer().holder_in(scope).ok_or_else(|| {
            Mistake::invalid("character_id", format!("is required, because {subject} is per character"))
        })?;
        Ok(Owner { account: self.account.clone(), holder })
    }

    /// The character as an owner or, if none is named, the account.
    pub fn as_owner(&self) -> Owner {
        Owner { account: self.account.clone(), holder: Holder::from(self.character.clone()) }
    }

    pub fn viewer(&self) -> Viewer {
        self.character.clone().map_or(Viewer::WholeAccount, Viewer::Character)
    }
}

/// The one party to whom a count, a balance or an item belongs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner {
    pub account: AccountId,
    pub holder: Holder,
}

impl Owner {
    pub fn new(account: &AccountId, holder: &Holder) -> Self {
        Self { account: account.clone(), holder: holder.clone() }
    }

    pub fn as_player(&self) -> Player {
        let character = match &self.holder {
            Holder::Account => None,
            Holder::Character(character) => Some(character.clone()),
        };
        Player { account: self.account.clone(), character }
    }
}

/// An owner within an account that is known from the context.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Holder {
    /// The account itself, whose characters share what it holds.
    Account,
    Character(CharacterId),
}

impl Holder {
    /// The `character_id` of tables and messages, which is empty for the account.
    pub fn character_id(&self) -> &str {
        match self {
            Self::Account => "",
            Self::Character(character) => character.as_str(),
        }
    }

    pub fn from_character_id(stored: &str) -> Self {
        if stored.is_empty() { Self::Account } else { Self::Character(CharacterId::trusted(stored)) }
    }
}

impl From<Option<CharacterId>> for Holder {
    fn from(character: Option<CharacterId>) -> Self {
        character.map_or(Self::Account, Self::Character)
    }
}

impl From<String> for Holder {
    fn from(stored: String) -> Self {
        Self::from_character_id(&stored)
    }
}

impl From<Holder> for String {
    fn from(holder: Holder) -> Self {
        holder.character_id().to_owned()
    }
}

/// How much of an account a read or a watch covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Viewer {
    /// The account and all of its characters.
    WholeAccount,
    /// One character, and what the account shares with it.
    Character(CharacterId),
}

impl Viewer {
    pub fn sees(&self, holder: &Holder) -> bool {
        match (self, holder) {
            (Self::Character(own), Holder::Character(other)) => own == other,
            (Self::WholeAccount, _) | (_, Holder::Account) => true,
        }
    }

    /// `viewers` are sorted, and there is at least one.
    pub fn any_sees(viewers: &[Self], holder: &Holder) -> bool {
        let Holder::Character(character) = holder else { return true };
        viewers.first() == Some(&Self::WholeAccount)
            || viewers.binary_search(&Self::Character(character.clone())).is_ok()
    }

    pub fn character(&self) -> Option<&CharacterId> {
        match self {
            Self::WholeAccount => None,
            Self::Character(character) => Some(character),
        }
    }

    /// Whose things of this scope are the viewer's own. The whole account has no one character.
    pub fn holder_in(&self, scope: Scope) -> Option<Holder> {
        match scope {
            Scope::Account => Some(Holder::Account),
            Scope::Character => self.character().cloned().map(Holder::Character),
        }
    }
}
