use rand::RngExt;

use super::*;
use crate::rules::journal::Side;
use crate::rules::kinds::Effect;
use crate::rules::testing::{Game, name, pay, player, request};
use crate::rules::verb::Verb;
use crate::rules::{AccountId, Player, Reason, Ruling, currency};

/// Pays two players whom the request does not name.
fn pay_strangers(draft: &mut Draft, payer: &Player) -> Ruling {
    pay(draft, payer, &player("seller", "smith"))?;
    pay(draft, payer, &player("taxman", "clerk"))
}

fn allowed(verdict: Verdict) -> Vec<Arc<Entry>> {
    let Verdict::Allowed(entries) = verdict else { panic!("{verdict:?}") };
    entries
}

#[test]
fn every_party_gets_an_entry_with_its_own_changes_and_a_retry_finds_them_all() {
    let mut game = Game::with_gold(10);
    let payment = request("pay", &game.player, [Verb::Test(pay_strangers)]);
    let entries = allowed(game.decide(&payment));
    let found: Vec<_> =
        entries.iter().map(|it| (it.account.as_str(), it.steps[0].side, it.changes().count())).collect();
    assert_eq!(found, [("ada", Side::Actor, 2), ("seller", Side::Counterparty, 1), ("taxman", Side::Counterparty, 1)]);
    assert!(matches!(game.decide(&payment), Verdict::Replayed(again) if again == entries));

    game.state.account_mut(&AccountId::trusted("seller")).entries.clear();
    assert!(matches!(game.decide(&payment), Verdict::Mistake(Mistake::ResultPruned(_))));
}

#[test]
fn a_discovered_account_does_not_take_up_the_callers_request_id() {
    let mut game = Game::new();
    let mut ids = Vec::new();
    for buyer in ["ada", "bob"] {
        game.player = player(buyer, "ranger");
        game.adjust_gold(2);
        let entries = allowed(game.decide(&request("pay", &game.player, [Verb::Test(pay_strangers)])));
        ids.push(entries[1].request_id.clone());
    }
    assert_ne!(ids[0], ids[1]);
    allowed(game.decide(&request("pay", &player("seller", "smith"), [Verb::Claim])));
}

#[test]
fn an_erased_account_cannot_be_made_a_party() {
    let mut game = Game::with_gold(10);
    allowed(game.decide(&request("erase", &player("taxman", "clerk"), [Verb::Erase])));
    assert_eq!(game.run(Verb::Test(pay_strangers)), Err(Reason::AccountErased));
}

#[test]
fn a_change_to_somebody_who_is_no_party_to_that_operation_is_an_error() {
    let forgetful = Verb::Test(|draft, _| currency::adjust(draft, &player("seller", "smith"), &name("gold"), 1));
    for verbs in [vec![forgetful.clone()], vec![Verb::Test(pay_strangers), forgetful]] {
        let mut game = Game::with_gold(10);
        let verdict = game.decide(&request("pay", &game.player, verbs));
        assert!(matches!(&verdict, Verdict::Bug(bug) if bug.contains("changed \"seller\"")), "{verdict:?}");
        assert_eq!(game.gold(), 10);
    }
}

#[test]
fn discovered_accounts_count_against_the_limit_of_a_request() {
    let crowd = Verb::Test(|draft, _| {
        for number in 0..2100 {
            let involved = draft.involve(&player(&number.to_string(), "any"));
            draft.keep_going(involved)?;
        }
        Ok(())
    });
    let mut game = Game::new();
    let Verdict::Mistake(mistake) = game.decide(&request("crowd", &game.player, [crowd])) else { panic!() };
    assert_eq!(
        mistake.to_string(),
        "operations concern 2101 accounts, with the other ends of letters; the limit is 2100"
    );
}

/// Half of the time it pays out, which needs a balance loaded that the other half does not.
fn toss_for_gold(draft: &mut Draft, player: &Player) -> Ruling {
    if draft.dice().is_some_and(|dice| dice.random_bool(0.5)) {
        currency::adjust(draft, player, &name("gold"), 1)?;
    }
    Ok(())
}

#[test]
fn a_roll_that_needs_more_loaded_is_not_rolled_again() {
    let mut game = Game::new();
    let mut wins = 0;
    for number in 0..2000 {
        // Nothing of a new account is loaded. The first operation rolls only once its claim is.
        let gambler = player(&number.to_string(), "ranger");
        let claim_then_roll = Verb::Test(|draft, player| {
            characters::claim(draft, player)?;
            draft.dice().map(|dice| dice.random::<u64>());
            Ok(())
        });
        let entries = allowed(game.decide(&request("toss", &gambler, [claim_then_roll, Verb::Test(toss_for_gold)])));
        wins += entries[0].steps[1].changes.iter().filter(|it| matches!(it.effect, Effect::Tally(_))).count();
    }
    // Dice that differed between rounds would give far fewer, since only a win asks for another round.
    assert!((920..=1080).contains(&wins), "{wins}");
}
