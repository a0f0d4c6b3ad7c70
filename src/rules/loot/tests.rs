//! Whatever a request holds beside its draws, the dice have no say in the answer, and what they give fits.

use proptest::prelude::*;
use rand::SeedableRng;

use crate::rules::audit::Audit;
use crate::rules::decide::{Verdict, decide};
use crate::rules::items::{self, Destination, Target, WhenFull};
use crate::rules::kinds::Part;
use crate::rules::limits::AtCap;
use crate::rules::request::Request;
use crate::rules::testing::{Game, amount, catalog_of, name, player, request, seeded, use_of};
use crate::rules::verb::Verb;
use crate::rules::{Dice, Reason, Seed, Tag, Viewer};

const CATALOG: &str = "
    currencies.gold = { cap = 60, scope = 'account' }
    limits.Energy = { max_uses = 3, overfill = 6, refill = { amount = 1, every = '1h' } }
    containers.bank = { capacity = 3, scope = 'account' }
    containers.mail = { capacity = 5, kind = 'overflow', scope = 'account' }
    items.ore.stackable.max = 5
    items.soul = { stackable.max = 3, binding.on = 'pickup' }
    items.sword = {}
    items.junk = {}
    items.box = { stackable.max = 9, usable = { used_up = true, loot = 'ores', grants.soul = 1 } }
    offers.pull = { cost.gold = 2, loot = 'gear', grants.Energy = 1 }
    offers.smelt = { cost.ore = 1, grants.junk = 1 }
    loot.ores.entries = [{ grants.ore = '1..4' }, { grants.soul = '0..2' }, { grants.gold = '1..9' }]
    loot.gear = { draws = 2, repeats = false, entries = [{ grants.sword = 1, certain_by = 3 }, { loot = 'ores' }, { grants.Energy = 2 }, {}] }
    loot.coins.always.gold = '1..20'
";

fn game(bag: &str) -> Game {
    Game::on(catalog_of(&format!("{CATALOG}\ncontainers.bag = {{ {bag} }}")))
}

fn draw(table: &str, times: i64, when_full: WhenFull) -> Verb {
    Verb::DrawLoot { table: name(table), times: amount(times), when_full }
}

fn create(definition: &str, count: i64) -> Verb {
    let (definition, container, when_full) = (name(definition), items::bag(), WhenFull::Refuse);
    Verb::Create {
        definition,
        count: amount(count),
        container,
        when_full,
        expires_millis: None,
        pieces: None,
        label: None,
    }
}

/// `held` are the stacks that the player began with.
fn verb(choice: usize, count: i64, held: [Target; 3]) -> Verb {
    let when_full = if count % 2 == 0 { WhenFull::Overflow } else { WhenFull::Refuse };
    let redeem = |offer| Verb::Redeem {
        offer: name(offer),
        quantity: amount(1),
        expected_price: None,
        when_full,
        payment: Default::default(),
    };
    let target = held[count as usize % 3];
    match choice {
        0..3 => draw("ores", count, when_full),
        3..5 => draw("gear", 1, when_full),
        5 => draw("coins", count, when_full),
        6 | 7 => use_of(held[0], Default::default()),
        8 | 9 => redeem("pull"),
        10 => redeem("smelt"),
        11 => create("ore", count),
        12 => create("junk", count),
        13 | 14 => Verb::Destroy { target, count: amount(1) },
        15 => Verb::Move { target, to: Destination { container: name("bank"), slot: None } },
        16 => Verb::AdjustBalance { currency: name("gold"), delta: count },
        _ => Verb::GrantUses { tag: Tag::trusted("Energy"), amount: amount(count), at_cap: AtCap::Refuse },
    }
}

/// All of a verdict but what dropped.
fn answer(verdict: &Verdict) -> String {
    let Verdict::Allowed(entries) = verdict else { return format!("{verdict:?}") };
    format!("{:?}", Vec::from_iter(entries.iter().flat_map(|entry| &entry.steps).map(|step| &step.note)))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_dice_have_no_say_in_any_answer_and_what_they_give_fits(
        capacity in 3..12usize,
        scope in prop::sample::select(&["character", "account"]),
        steps in prop::collection::vec((0..18usize, 1..4i64, prop::bool::weighted(0.3), any::<bool>()), 1..5),
    ) {
        let mut game = game(&format!("capacity = {capacity}, scope = '{scope}'"));
        game.adjust_gold(10);
        let held = [game.create("box", 2), game.create("ore", 3), game.create("junk", 1)];
        let mut request = request("r", &game.player, steps.iter().map(|(choice, count, ..)| verb(*choice, *count, held)));
        for (index, (_, _, is_of_mage, is_optional)) in steps.iter().enumerate() {
            if *is_of_mage {
                request.operations[index].player = player("ada", "mage");
            }
            request.groups.extend(is_optional.then_some(index..index + 1));
        }
        let account = game.state.account_mut(&request.accounts[0]);
        account.loaded.extend(Part::all_seen_by(Viewer::WholeAccount).chain([Part::Entry(request.id.clone())]));

        let preview = decide(&request, &game.state, &game.catalog, None).unwrap();
        let mut dice = Dice::seed_from_u64(1);
        for _ in 0..12 {
            let verdict = decide(&request, &game.state, &game.catalog, Some(&Seed::draw(&mut dice))).unwrap();
            prop_assert_eq!(answer(&verdict), answer(&preview));
            assert_fits(&game, &request, &verdict, capacity);
        }
    }
}

/// Its entry adds up in order, and leaves every stack in a slot of its own.
fn assert_fits(game: &Game, request: &Request, verdict: &Verdict, capacity: usize) {
    let Verdict::Allowed(entries) = verdict else { return };
    let (mut state, id) = (game.state.clone(), &request.accounts[0]);
    let mut audit = Audit::after(&state.accounts[id]);
    state.apply(&entries[0]);
    audit.replay(&entries[0]);
    assert_eq!(audit.finish(&state.accounts[id]), [""; 0]);

    let mut places = Vec::new();
    for item in items::visible(&state.accounts[id].rows, &Viewer::WholeAccount, state.now_millis) {
        let slots = if item.location.is_in(&items::bag()) { capacity as i32 } else { 5 };
        assert!(item.location.slot().is_some_and(|slot| slot <= slots), "{item:?}");
        assert!(!places.contains(&(item.owner.clone(), item.location.clone())), "{item:?}");
        places.push((item.owner, item.location));
    }
}

#[test]
fn a_draw_needs_the_slots_of_its_worst_outcome_and_no_more() {
    for (table, times, ore_held, slots_needed) in [
        ("entries = [{ grants.sword = 1 }, { grants.junk = 1 }, { grants.ore = 1 }]", 1, 0, 1),
        ("entries = [{ grants.sword = 1 }, { weight = 999 }]", 10, 0, 10),
        (
            "draws = 2, repeats = false, entries = [{ grants.sword = 3 }, { grants.junk = 2 }, { grants.box = 1 }]",
            1,
            0,
            5,
        ),
        ("always.ore = '1..2'", 10, 0, 4),
        ("always.ore = '1..2'", 1, 3, 0),
        ("always.ore = '1..3'", 1, 3, 1),
        ("always.sword = 1, entries = [{ grants.junk = 1 }, { loot = 'ores' }]", 2, 0, 4),
    ] {
        let drawn_with = |free_slots: i64| {
            let mut game = game(&format!("capacity = {} }}\nloot.t = {{ {table}", 1 + free_slots));
            if ore_held > 0 {
                game.create("ore", ore_held)
            } else {
                game.create("junk", 1)
            };
            game.run(draw("t", times, WhenFull::Refuse)).map(drop)
        };
        assert_eq!(drawn_with(slots_needed), Ok(()), "{table}");
        assert!(slots_needed == 0 || drawn_with(slots_needed - 1) == Err(Reason::ContainerFull), "{table}");
    }
}
