//! Ids, numbers and lists in words, where that needs no catalog.

use heck::ToTitleCase;
use itertools::Itertools;

use crate::v1;

/// What the Unreal plugin's tags all begin with.
const TAG_PREFIX: &str = "ActionLimit.";

/// An id as a name: `sunken_king` is "Sunken King". One that holds more than words stays as it is.
pub fn title(id: &str) -> String {
    let is_words = id.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c)) && id.contains(char::is_alphanumeric);
    if is_words { id.to_title_case() } else { id.to_owned() }
}

/// `ActionLimit.Dungeon.EndlessColosseum` is "Dungeon › Endless Colosseum".
pub fn limit(tag: &str) -> String {
    tag.strip_prefix(TAG_PREFIX).unwrap_or(tag).split('.').map(title).join(" › ")
}

pub fn capitalised(text: &str) -> String {
    let mut rest = text.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}

/// One of the API's messages, with a capital and a full stop.
pub fn sentence(message: &str) -> String {
    let stop = if message.ends_with(['.', '?']) { "" } else { "." };
    format!("{}{stop}", capitalised(message))
}

/// Like "1,234,567".
pub fn grouped(number: i64) -> String {
    let digits = Vec::from_iter(number.unsigned_abs().to_string().chars());
    let sign = if number < 0 { "−" } else { "" };
    format!("{sign}{}", digits.rchunks(3).rev().map(String::from_iter).join(","))
}

pub fn signed(number: i64) -> String {
    if number > 0 { format!("+{}", grouped(number)) } else { grouped(number) }
}

/// As [`all_listed`], but a long list ends in how many more there are.
pub fn listed(mut parts: Vec<String>) -> String {
    const MOST_LISTED: usize = 6;
    if parts.len() > MOST_LISTED {
        let rest = parts.split_off(MOST_LISTED - 1).len();
        parts.push(format!("{rest} more"));
    }
    all_listed(&parts)
}

/// Like "a, b and c".
pub fn all_listed(parts: &[String]) -> String {
    match parts.split_last() {
        None => "nothing".to_owned(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}

/// Like "3 of 5 left".
pub fn uses_left(usage: &v1::Usage) -> String {
    /// A limit as high as this is there to count.
    const ONLY_COUNTS: i64 = 1_000_000;
    match usage.max_uses {
        ONLY_COUNTS.. => format!("{} used", grouped(usage.used_count)),
        max_uses if usage.remaining > max_uses => format!("{} left", grouped(usage.remaining)),
        max_uses => format!("{} of {} left", grouped(usage.remaining), grouped(max_uses)),
    }
}
