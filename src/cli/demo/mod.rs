//! `tallykeep dev --demo`: plays the last days of the sample game through the API, so that there is something to look at.

mod day;
mod events;
mod players;

use rand::SeedableRng;

use super::output::say;
use crate::calling;
use crate::rules::{DAY_MILLIS, Dice, HOUR_MILLIS};
use crate::v1::{self, admin_service_client::AdminServiceClient, economy_service_client::EconomyServiceClient};
use players::{Character, ROSTER};

const DAYS: i64 = 12;
/// Of each day, in UTC. A third of the players come at each.
const HOURS_OF_PLAY: [i64; 3] = [7, 13, 19];
const MILLIS_BETWEEN_PLAYERS: i64 = 23 * 60_000;

pub async fn play(endpoint: &str, admin_key: Option<&str>) -> anyhow::Result<()> {
    let connection = calling::connect(endpoint, admin_key, None).await?;
    let request = v1::ListAccountsRequest { page_size: 1, ..Default::default() };
    if !EconomyServiceClient::new(connection.clone()).list_accounts(request).await?.into_inner().accounts.is_empty() {
        return Ok(say("There are players already, so the demo adds none. For a fresh one, pass another --data-dir.")?);
    }
    say(format!("Playing {DAYS} days of the sample game. The game's time is in the past until that is done."))?;
    let mut admin = AdminServiceClient::new(connection.clone());
    let mut set_clock = async |unix_millis| admin.set_clock(v1::SetClockRequest { unix_millis, frozen: false }).await;
    let now_millis = set_clock(0).await?.into_inner().unix_millis;
    let characters = Vec::from_iter(ROSTER.iter().map(|ids| Character::new(&connection, ids)));
    let mut dice = Dice::seed_from_u64(1);

    let past = async {
        let first_day_millis = (now_millis / DAY_MILLIS - DAYS) * DAY_MILLIS;
        for day in 0..DAYS {
            for (turn, hour) in HOURS_OF_PLAY.into_iter().enumerate() {
                let start_millis = first_day_millis + day * DAY_MILLIS + hour * HOUR_MILLIS;
                // The game grows: a few more join each day.
                let joined = &characters[..characters.len().min(10 + 2 * day as usize)];
                for (place, character) in (0..).zip(joined.iter().skip(turn).step_by(HOURS_OF_PLAY.len())) {
                    set_clock(start_millis + place * MILLIS_BETWEEN_PLAYERS).await?;
                    day::play(character, joined, &mut dice).await?;
                }
            }
            events::after_day(DAYS - day, &characters).await?;
        }
        anyhow::Ok(())
    }
    .await;
    // Even after a failure, the clock must not stay in the past.
    set_clock(0).await?;
    past?;

    for character in characters.iter().step_by(2) {
        day::play(character, &characters, &mut dice).await?;
    }
    events::today(&characters).await?;
    Ok(say(format!("The demo is ready, with {} characters. Look for ada.", characters.len()))?)
}
