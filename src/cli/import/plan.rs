//! What will be sent for one account, tried first on the game's own rules.

use std::collections::BTreeSet;

use prost::Message;
use smol_str::SmolStr;

use super::line::{Content, Identity, Line};
use super::problems::{InputFiles, Problems};
use super::totals::Expected;
use crate::messages::write_rpcs::import_of;
use crate::rules::catalog::Catalog;
use crate::rules::import::{EntryRef, Fidelity, Flaw, List, Objection, rehearse};
use crate::rules::{AccountId, ItemId, Reason};
use crate::v1;

/// A part this small shares a commit with others, and holds up no live game.
/// Changing either would give every large account another import id.
const MAX_PART_ENTRIES: usize = 400;
const MAX_PART_BYTES: usize = 128 << 10;

/// What to do about a character that already has state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mixing {
    Refuse,
    Merge,
}

pub struct Plan {
    pub account: AccountId,
    /// They are sent in turn. There is at least one.
    pub parts: Vec<PlannedPart>,
    pub expected: Expected,
    pub mixing: Mixing,
    /// As the request has them: those who must have no state. There are none in a merge.
    empty_character_ids: Vec<String>,
    /// Why the next part did not go in.
    pub failure: Option<String>,
}

/// One `ImportAccount`.
pub struct PlannedPart {
    pub import_id: String,
    /// The request, which takes several times less memory so.
    encoded: Vec<u8>,
    /// Of each entry, by list and then in the request's order.
    origins: Vec<(List, usize)>,
    pub items: Vec<MappedItem>,
    /// Set once the part is known to be in.
    pub first_item: Option<ItemId>,
}

/// What the id map needs of an item.
pub struct MappedItem {
    pub external_id: SmolStr,
    pub deadline_millis: Option<i64>,
}

impl Plan {
    /// What to ask the server about a part. Only in a merge can its entries meet anything that the rehearsal lacked.
    pub fn preview(&self, part: usize) -> anyhow::Result<v1::ImportAccountRequest> {
        if self.mixing == Mixing::Refuse {
            return Ok(blank_request(
                &self.account,
                self.parts[part].import_id.clone(),
                part,
                &self.empty_character_ids,
            ));
        }
        let mut request = self.parts[part].request()?;
        if part > 0 {
            // It may need the room that the first part makes.
            request.containers.extend(self.parts[0].request()?.containers);
        }
        Ok(request)
    }

    pub fn parts_done(&self) -> usize {
        self.parts.iter().filter(|part| part.is_in()).count()
    }

    pub fn is_whole(&self) -> bool {
        self.parts_done() == self.parts.len()
    }

    pub fn is_half_done(&self) -> bool {
        self.parts_done() > 0 && !self.is_whole()
    }
}

impl PlannedPart {
    pub fn is_in(&self) -> bool {
        self.first_item.is_some()
    }

    pub fn request(&self) -> anyhow::Result<v1::ImportAccountRequest> {
        Ok(v1::ImportAccountRequest::decode(self.encoded.as_slice())?)
    }

    pub fn bytes(&self) -> usize {
        self.encoded.len()
    }

    pub fn entries(&self) -> usize {
        self.origins.len()
    }

    pub fn origin_of(&self, entry: EntryRef) -> Option<(List, usize)> {
        let first = self.origins.partition_point(|(list, _)| *list < entry.list);
        self.origins.get(first + entry.index).copied().filter(|(list, _)| *list == entry.list)
    }

    pub fn first_origin(&self) -> Option<(List, usize)> {
        self.origins.first().copied()
    }
}

pub struct Planner<'a> {
    pub catalog: &'a Catalog,
    pub now_millis: i64,
    pub mixing: Mixing,
}

impl Planner<'_> {
    /// `None` if there are no lines, or something is wrong with them.
    pub fn plan(
        &self,
        account: AccountId,
        lines: Vec<Line>,
        source: &dyn InputFiles,
        problems: &mut Problems,
    ) -> Option<Plan> {
        let errors_before = problems.errors();
        let lines = self.without_repeats(lines, source, problems);
        let expected = Expected::of(&lines, self.catalog);
        let empty_character_ids = if self.mixing == Mixing::Refuse { self.holders(&lines) } else { Vec::new() };
        let mut parts = Vec::new();
        let mut imports = Vec::new();
        for (import_id, lines) in split(lines) {
            let mut request = blank_request(&account, import_id, parts.len(), &empty_character_ids);
            request.exact_copy = source.fidelity() == Fidelity::ExactCopy;
            let part = fill(&mut request, lines);
            match import_of(&request) {
                Ok(import) => imports.push(import),
                Err(mistake) => problems.of_request(source, &part, &mistake),
            }
            parts.push(part);
        }
        if imports.len() == parts.len() {
            for (part, flaws) in parts.iter().zip(rehearse(&account, &imports, self.catalog, self.now_millis)) {
                flaws
                    .into_iter()
                    .filter(|flaw| self.is_certain(flaw))
                    .for_each(|flaw| problems.of_flaw(source, part, flaw));
            }
        }
        let is_sound = problems.errors() == errors_before && !parts.is_empty();
        is_sound.then_some(Plan { account, parts, expected, mixing: self.mixing, empty_character_ids, failure: None })
    }

    /// A player who is merged into may have enlarged a container, or have an override. Only the server knows.
    fn is_certain(&self, flaw: &Flaw) -> bool {
        let may_be_higher = [Reason::ContainerFull, Reason::LimitReached];
        !(self.mixing == Mixing::Merge
            && matches!(&flaw.objection, Objection::Refused(it) if may_be_higher.contains(&it.reason)))
    }

    /// Two rows for one balance could be meant to add up, or be one balance that a join has repeated.
    fn without_repeats(&self, mut lines: Vec<Line>, source: &dyn InputFiles, problems: &mut Problems) -> Vec<Line> {
        let mut seen = foldhash::HashMap::default();
        lines.retain(|line| {
            let list = line.content.list();
            if list == List::Items {
                return true;
            }
            let (subject, character) = line.content.holding(self.catalog);
            let first = *seen.entry((list, subject.to_owned(), character.to_owned())).or_insert(line.origin);
            if first != line.origin {
                let holder =
                    if character.is_empty() { "the account, whose characters share it" } else { "the character" };
                let message =
                    format!("{subject} is given twice for {holder}; the first is at {}", source.place(list, first, ""));
                problems.error(source.place(list, line.origin, ""), "repeated", message);
            }
            first == line.origin
        });
        lines
    }

    /// The characters who get some state. An empty id stands for the account.
    fn holders(&self, lines: &[Line]) -> Vec<String> {
        let is_state =
            |line: &&Line| !matches!(line.content, Content::Container(_) | Content::Cooldown(_) | Content::Pity(_));
        let holders =
            BTreeSet::from_iter(lines.iter().filter(is_state).map(|line| line.content.holding(self.catalog).1));
        holders.into_iter().map(str::to_owned).collect()
    }
}

/// Only the first part, number 0, can find its characters empty.
fn blank_request(
    account: &AccountId,
    import_id: String,
    part: usize,
    empty_character_ids: &[String],
) -> v1::ImportAccountRequest {
    v1::ImportAccountRequest {
        player: Some(v1::Player { account_id: account.to_string(), ..Default::default() }),
        import_id,
        empty_character_ids: if part == 0 { empty_character_ids.to_vec() } else { Vec::new() },
        ..Default::default()
    }
}

/// The lines of each part, under its import id. The same lines in any order give the same parts and ids.
fn split(lines: Vec<Line>) -> Vec<(String, Vec<Line>)> {
    let mut lines: Vec<(Identity, Line)> = lines.into_iter().map(|line| (line.content.identity(), line)).collect();
    lines.sort_by(|(a, a_line), (b, b_line)| (a, &a_line.external_id).cmp(&(b, &b_line.external_id)));
    let mut digest = blake3::Hasher::new();
    let mut parts: Vec<Vec<Line>> = Vec::new();
    let mut part_bytes = 0;
    for (Identity { list, bytes, .. }, line) in lines {
        digest.update(&[list as u8]).update(&(bytes.len() as u64).to_le_bytes()).update(&bytes);
        part_bytes += bytes.len();
        match parts.last_mut() {
            Some(part) if part.len() < MAX_PART_ENTRIES && part_bytes <= MAX_PART_BYTES => part.push(line),
            _ => {
                parts.push(vec![line]);
                part_bytes = bytes.len();
            }
        }
    }
    let digest = digest.finalize().to_hex();
    (1..).zip(parts).map(|(number, lines)| (format!("{digest:.32}-{number}"), lines)).collect()
}

/// Moves the lines into the request.
fn fill(request: &mut v1::ImportAccountRequest, lines: Vec<Line>) -> PlannedPart {
    let origins = lines.iter().map(|line| (line.content.list(), line.origin)).collect();
    let mut items = Vec::with_capacity(lines.len());
    for Line { content, external_id, .. } in lines {
        if let Content::Item(item) = &content {
            items.push(MappedItem { external_id, deadline_millis: deadline_millis(item) });
        }
        content.add_to(request);
    }
    PlannedPart {
        import_id: request.import_id.clone(),
        encoded: request.encode_to_vec(),
        origins,
        items,
        first_item: None,
    }
}

pub fn deadline_millis(item: &v1::ImportedItem) -> Option<i64> {
    Some(item.pieces.as_ref()?.expiring?.expires_unix_millis)
}
