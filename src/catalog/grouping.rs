//! Findings by cause, so that one mistake in 25,000 rows is two lines.

use indexmap::IndexMap;
use itertools::Itertools;

use super::findings::{Finding, spelt_out};

/// A cause with up to this many findings shows them all.
const MOST_SHOWN: usize = 3;
const EXAMPLES: usize = 5;

/// The findings of each cause, in the order of their first.
fn groups<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for finding in findings {
        groups.entry((finding.severity, &finding.cause.kind)).or_default().push(finding);
    }
    groups.into_values().collect()
}

pub fn count_causes<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> usize {
    groups(findings).len()
}

/// For each cause, its first finding and a line on the rest.
pub fn by_cause<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<String> {
    let mut lines = Vec::new();
    for group in groups(findings) {
        if group.len() <= MOST_SHOWN {
            lines.extend(group.iter().map(ToString::to_string));
            continue;
        }
        lines.push(group[0].to_string());
        let rest =
            format!("  and {} more like it, the next at {}{}", group.len() - 1, group[1].place(), culprits(&group));
        lines.push(spelt_out(&rest));
    }
    lines
}

/// The commonest wrong values, if there are several.
fn culprits(group: &[&Finding]) -> String {
    let counts = group.iter().filter_map(|finding| finding.cause.culprit.as_ref()).counts();
    if counts.len() < 2 {
        return String::new();
    }
    let commonest =
        counts.iter().sorted_by_key(|(culprit, count)| (std::cmp::Reverse(**count), **culprit)).take(EXAMPLES);
    let listed = commonest.map(|(culprit, count)| format!("{culprit} ({count})")).join(", ");
    let others = counts.len().saturating_sub(EXAMPLES);
    if others > 0 { format!("; of {listed} and {others} other values") } else { format!("; of {listed}") }
}
