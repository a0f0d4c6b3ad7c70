//! A read sees every write acknowledged before it began, and shows the state at the sequence that it reports.

use super::Findings;
use super::model::Situation;
use super::timeline::Timeline;
use crate::game::Limit;
use crate::history::{Listing, Read};

pub fn judge(timeline: &Timeline, findings: &mut Findings) {
    for read in &timeline.history.reads {
        if read.player.account == timeline.account.id {
            findings.judged.reads += 1;
            judge_read(timeline, read, findings);
        }
    }
}

fn judge_read(timeline: &Timeline, read: &Read, findings: &mut Findings) {
    let name = format!("a read of {}/{} at {}", read.player.account, read.player.character, read.sequence);
    let possible = timeline.sequences_during(read.during);
    let acknowledged = *possible.start();
    require!(findings, read.sequence >= acknowledged, "{name} missed {acknowledged}, which was acknowledged");
    if read.sequence > *possible.end() {
        findings.violations.push(format!("{name} saw a write that had not been sent"));
        return;
    }
    let situations = timeline.situations(read.sequence, read.during);
    let expected: Vec<_> = situations.iter().map(|situation| expected_listing(read, situation)).collect();
    require!(
        findings,
        expected.contains(&read.listing),
        "{name} shows {:?}, and the journal gives {:?}",
        read.listing,
        expected.first()
    );
}

fn expected_listing(read: &Read, situation: &Situation) -> Listing {
    let character = &read.player.character;
    match read.listing {
        Listing::Items(_) => {
            Listing::Items(situation.items(character).into_iter().filter(|it| !it.is_sold()).collect())
        }
        Listing::Gold(_) => Listing::Gold(situation.gold(character)),
        Listing::Usages(_) => Listing::Usages(Limit::ALL.map(|limit| situation.usage(character, limit)).to_vec()),
    }
}
