//! Custom pieces: typed fields that a studio declares in its catalog.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::StaticPieces;
use crate::rules::catalog::Catalog;
use crate::rules::items::{Item, Target};
use crate::rules::{Decimal, Draft, Mistake, Name, Player, Reason, Ruling, check_in_future};

const MAX_PIECE_BYTES: usize = 8 * 1024;
/// For all of an item's own pieces, so that any item fits a reply.
pub(in crate::rules) const MAX_ITEM_BYTES: usize = 256 * 1024;
const NUMBER_BYTES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Flag(bool),
    Integer(i64),
    Text(String),
    Decimal(Decimal),
    /// None of its values is a list.
    List(Vec<Value>),
}

impl Value {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Flag(_) => "a boolean",
            Self::Integer(_) => "an integer",
            Self::Text(_) => "text",
            Self::Decimal(_) => "a decimal",
            Self::List(_) => "a list",
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::List(values) => values.iter().map(|value| value.bytes().max(NUMBER_BYTES)).sum(),
            Self::Flag(_) | Self::Integer(_) | Self::Decimal(_) => NUMBER_BYTES,
        }
    }

    fn holds_nul(&self) -> bool {
        match self {
            Self::Text(text) => text.contains('\0'),
            Self::List(values) => values.iter().any(Self::holds_nul),
            Self::Flag(_) | Self::Integer(_) | Self::Decimal(_) => false,
        }
    }
}

pub type Fields = BTreeMap<Name, Value>;

pub(super) fn bytes_of(fields: &Fields) -> usize {
    fields.iter().map(|(name, value)| name.as_str().len() + value.bytes()).sum()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declaration {
    /// Each field's default, which also gives its type.
    pub fields: Fields,
    /// Players' own clients never see it.
    pub hidden: bool,
    /// It removes itself this long after it is set.
    pub lasts_millis: Option<i64>,
    /// The next `ClaimCharacter` removes it.
    pub temporary: bool,
}

impl Declaration {
    /// Whether a definition that lists this piece gives each item a copy that can go away.
    pub(super) fn is_spawned(&self) -> bool {
        self.temporary || self.lasts_millis.is_some()
    }

    /// `base` with `fields` laid over it, if those are declared, rightly typed and within the limit.
    pub fn fill(&self, mut base: Fields, fields: &Fields) -> Result<Fields, String> {
        for (name, value) in fields {
            let declared = self.fields.get(name).ok_or_else(|| {
                format!(
                    "holds {name}, and the piece declares only {:?}",
                    Vec::from_iter(self.fields.keys().map(Name::as_str))
                )
            })?;
            let value = match (declared, value) {
                (Value::Decimal(_), Value::Integer(whole)) => Value::Decimal(Decimal::from(*whole)),
                _ => value.clone(),
            };
            if declared.type_name() != value.type_name() {
                return Err(format!(
                    "holds {name} as {}, and it is declared as {}",
                    value.type_name(),
                    declared.type_name()
                ));
            }
            if value.holds_nul() {
                return Err(format!("holds a NUL character in {name}"));
            }
            base.insert(name.clone(), value);
        }
        let bytes = bytes_of(&base);
        if bytes > MAX_PIECE_BYTES {
            return Err(format!("would make the piece {bytes} bytes; the limit is {MAX_PIECE_BYTES}"));
        }
        Ok(base)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Piece {
    pub fields: Fields,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline_millis: Option<i64>,
}

impl Piece {
    pub fn has_lapsed(&self, now_millis: i64) -> bool {
        self.deadline_millis.is_some_and(|deadline_millis| deadline_millis <= now_millis)
    }
}

pub(super) fn spawn(
    statics: &BTreeMap<Name, Fields>,
    catalog: &Catalog,
    now_millis: i64,
) -> Result<BTreeMap<Name, Piece>, Mistake> {
    let mut pieces = BTreeMap::new();
    for (name, fields) in statics {
        let declaration = catalog.piece(name)?;
        if declaration.is_spawned() {
            let deadline_millis = declaration.lasts_millis.map(|lasts_millis| now_millis + lasts_millis);
            pieces.insert(name.clone(), Piece { fields: fields.clone(), deadline_millis });
        }
    }
    Ok(pieces)
}

/// The item's custom pieces: its own first, then its definition's. Fields declared since a piece
/// was set show their defaults.
pub fn of(catalog: &Catalog, statics: &StaticPieces, item: &Item) -> BTreeMap<Name, Piece> {
    let shared = statics.custom.iter().filter(|(name, _)| catalog.pieces.get(name).is_some_and(|it| !it.is_spawned()));
    let shared = shared.map(|(name, fields)| (name.clone(), Piece { fields: fields.clone(), deadline_millis: None }));
    let mut pieces: BTreeMap<_, _> = shared.chain(item.pieces.custom.clone()).collect();
    for (name, piece) in &mut pieces {
        for (field, default) in catalog.pieces.get(name).into_iter().flat_map(|it| &it.fields) {
            piece.fields.entry(field.clone()).or_insert_with(|| default.clone());
        }
    }
    pieces
}

/// Sets the fields given and keeps the rest. A timed piece starts its time again.
pub(in crate::rules) fn set(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    name: &Name,
    fields: &Fields,
    until_millis: Option<i64>,
) -> Ruling {
    let declaration = draft.catalog.piece(name)?;
    if let Some(until_millis) = until_millis {
        check_in_future(until_millis, draft.now_millis)?;
    }
    let mut item = draft.held(player, target)?;
    let before = of(draft.catalog, draft.statics(&item)?, &item).remove(name);
    let restarted_millis = declaration.lasts_millis.map(|lasts_millis| draft.now_millis + lasts_millis);
    let deadline_millis = until_millis.or(restarted_millis).or(before.as_ref().and_then(|piece| piece.deadline_millis));
    let base = before.map_or_else(|| declaration.fields.clone(), |piece| piece.fields);
    let fields = declaration.fill(base, fields).map_err(|problem| Mistake::invalid("fields", problem))?;
    let bytes_before = item.pieces.custom_bytes();
    item.pieces.custom.insert(name.clone(), Piece { fields, deadline_millis });
    let bytes = item.pieces.custom_bytes();
    if bytes > MAX_ITEM_BYTES.max(bytes_before) {
        let problem = format!("would make the item's pieces {bytes} bytes; the limit is {MAX_ITEM_BYTES}");
        return Err(Mistake::invalid("fields", problem).into());
    }
    draft.update_custom(item, [name]);
    Ok(())
}

pub(in crate::rules) fn remove(draft: &mut Draft, player: &Player, target: Target, name: &Name) -> Ruling {
    draft.catalog.piece(name)?;
    let mut item = draft.held(player, target)?;
    if item.pieces.custom.remove(name).is_none() {
        return Err(item.refusal(Reason::NothingToDo, &format!("has no {name} piece of its own")).into());
    }
    draft.update_custom(item, [name]);
    Ok(())
}

/// Takes the pieces that `lapses` picks off the item and its gems, if they have any.
pub(in crate::rules) fn drop_where(draft: &mut Draft, mut item: Item, lapses: impl Fn(&Name, &Piece) -> bool) {
    let mut dropped = Vec::new();
    let of_gems = item.pieces.sockets.values_mut().map(|gem| &mut gem.pieces.custom);
    for pieces in of_gems.chain([&mut item.pieces.custom]) {
        dropped.extend(pieces.extract_if(.., |name, piece| lapses(name, piece)));
    }
    if !dropped.is_empty() {
        draft.update_custom(item, dropped.iter().map(|(name, _)| name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::{Game, name};
    use crate::rules::verb::Verb;

    #[test]
    fn fields_must_be_declared_typed_and_small() {
        let declaration =
            Declaration { fields: [(name("text"), Value::Text(String::new()))].into(), ..Declaration::default() };
        for (field, value, problem) in [
            ("text", Value::Text("x".repeat(8188)), None),
            ("text", Value::Text("x".repeat(8189)), Some("would make the piece 8193 bytes; the limit is 8192")),
            ("text", Value::Text("\0".into()), Some("holds a NUL character in text")),
            ("text", Value::Integer(1), Some("holds text as an integer, and it is declared as text")),
            ("txt", Value::Flag(true), Some("holds txt, and the piece declares only [\"text\"]")),
        ] {
            assert_eq!(declaration.fill(Fields::new(), &[(name(field), value)].into()).err().as_deref(), problem);
        }
    }

    #[test]
    fn look_up_finds_the_items_own_piece_and_then_its_definitions() {
        let mut game = Game::new();
        let target = game.create("sealed_letter", 1);
        let set = |piece, fields: &[(&str, i64)]| {
            let fields = fields.iter().map(|(field, value)| (name(field), Value::Integer(*value))).collect();
            Verb::SetPiece { target, piece: name(piece), fields, until_millis: None }
        };
        for (verb, wait_millis, shown, stage) in [
            (set("quest", &[("stage", 2)]), 0, "newly_looted quest", 2),
            (set("sharpened", &[]), 599_999, "newly_looted quest sharpened", 2),
            (Verb::Claim, 1, "quest", 2),
            (Verb::RemovePiece { target, piece: name("quest") }, 0, "quest", 1),
        ] {
            game.run(verb).unwrap();
            game.wait(wait_millis);
            let pieces = of(&game.catalog, &game.catalog.items[&name("sealed_letter")].pieces, &game.item(target));
            assert_eq!(Vec::from_iter(pieces.keys().map(Name::as_str)).join(" "), shown);
            assert_eq!(pieces[&name("quest")].fields[&name("stage")], Value::Integer(stage));
        }
    }
}
