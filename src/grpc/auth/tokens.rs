//! Player tokens: JWTs signed with HS256, which a game server can also mint by itself.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::{Value, json};
use tonic::{Code, Status};

use crate::grpc::status::status;
use crate::messages::parse;
use crate::rules::{AccountId, Mistake, Player, quoted, show_time};
use crate::v1;

pub const MAX_TOKEN_SECONDS: i64 = 86_400;
const MAX_SHARED_ACCOUNTS: usize = 16;
const AUDIENCE: &str = "tallykeep";
/// For a minting server whose clock runs ahead.
const GRACE_SECONDS: i64 = 60;

type Claims = serde_json::Map<String, Value>;

/// What a token that was verified says.
#[derive(Clone, Debug)]
pub struct PlayerToken {
    pub player: Player,
    /// Other accounts that it may read, whole.
    pub shared_accounts: Vec<AccountId>,
    pub expires_millis: i64,
}

impl PlayerToken {
    pub fn covers(&self, player: &Player) -> bool {
        let covers_character = self.player.character.is_none() || self.player.character == player.character;
        (self.player.account == player.account && covers_character) || self.shared_accounts.contains(&player.account)
    }
}

/// The request's field and the token's claim have the same name.
pub fn shared_accounts(ids: &[String]) -> Result<Vec<AccountId>, Mistake> {
    parse::distinct("shared_account_ids", ids, MAX_SHARED_ACCOUNTS, AccountId::parse)
}

pub struct Tokens {
    signer: Option<EncodingKey>,
    verifiers: Vec<DecodingKey>,
    validation: Validation,
}

/// Real time: the test clock must neither revive a token nor end one.
#[expect(clippy::disallowed_methods)]
pub fn now_millis() -> i64 {
    let since_epoch = std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX)
}

impl Tokens {
    /// The first secret signs. All of them verify, so that they can be rotated.
    pub fn new(secrets: &[&str]) -> jsonwebtoken::errors::Result<Self> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.set_audience(&[AUDIENCE]);
        // The other claims are checked here, with errors that say what was found.
        validation.set_required_spec_claims(&["aud"]);
        validation.validate_exp = false;
        Ok(Self {
            signer: secrets.first().map(|secret| EncodingKey::from_secret(secret.as_bytes())).transpose()?,
            verifiers: secrets
                .iter()
                .map(|secret| DecodingKey::from_secret(secret.as_bytes()))
                .collect::<Result<_, _>>()?,
            validation,
        })
    }

    pub fn mint(
        &self,
        player: &Player,
        shared_accounts: &[AccountId],
        lifetime_seconds: i64,
    ) -> Result<v1::CreatePlayerTokenResponse, Status> {
        let unset =
            || status(Code::FailedPrecondition, "NO_TOKEN_SECRET", "player tokens need the setting token_secrets");
        let exp = now_millis() / 1000 + lifetime_seconds;
        let mut claims = json!({"sub": player.account, "exp": exp, "aud": AUDIENCE});
        if let Some(character) = &player.character {
            claims["character_id"] = json!(character);
        }
        if !shared_accounts.is_empty() {
            claims["shared_account_ids"] = json!(shared_accounts);
        }
        let token =
            jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, self.signer.as_ref().ok_or_else(unset)?)
                .map_err(|_| status(Code::Internal, "INTERNAL", "the token could not be signed"))?;
        Ok(v1::CreatePlayerTokenResponse { token, expires_unix_seconds: exp })
    }

    /// `None` if no secret signed it.
    pub fn verify(&self, token: &str) -> Result<Option<PlayerToken>, Status> {
        for key in &self.verifiers {
            let error = match jsonwebtoken::decode::<Claims>(token, key, &self.validation) {
                Ok(signed) => return check(&signed.claims).map(Some),
                Err(error) => error,
            };
            match error.kind() {
                ErrorKind::InvalidAudience | ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidClaimFormat(_) => {
                    return Err(invalid(format!("its claim aud must be {AUDIENCE:?}")));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

fn check(claims: &Claims) -> Result<PlayerToken, Status> {
    // Passed over, a misspelt claim would leave a token for the whole account.
    if let Some(name) =
        claims.keys().find(|name| resembles_character_id(name)).filter(|_| !claims.contains_key("character_id"))
    {
        return Err(invalid(format!("it has the claim {}, which must be spelt character_id", quoted(name))));
    }
    let account_id = text(claims, "sub")?.ok_or_else(|| invalid("it lacks the claim sub"))?;
    let character_id = text(claims, "character_id")?.unwrap_or_default();
    let player = parse::player(&Some(v1::Player { account_id, character_id, claim: 0 })).map_err(invalid)?;
    let shared_ids = claims.get("shared_account_ids").cloned().map_or(Ok(Vec::new()), serde_json::from_value);
    let shared_ids = shared_ids.map_err(|_| invalid("its claim shared_account_ids must be a list of texts"))?;
    let shared_accounts = shared_accounts(&shared_ids).map_err(invalid)?;

    let expires_millis = millis(claims, "exp")?.ok_or_else(|| invalid("it lacks the claim exp"))?;
    let now_millis = now_millis();
    if expires_millis <= now_millis {
        return Err(expired());
    }
    if expires_millis - now_millis > (MAX_TOKEN_SECONDS + GRACE_SECONDS) * 1000 {
        let until = show_time(expires_millis);
        return Err(invalid(format!("it lasts longer than a day, until {until}; exp is in seconds")));
    }
    if let Some(start_millis) = millis(claims, "nbf")?.filter(|it| *it > now_millis + GRACE_SECONDS * 1000) {
        return Err(invalid(format!("its claim nbf says that it begins at {}", show_time(start_millis))));
    }
    Ok(PlayerToken { player, shared_accounts, expires_millis })
}

fn resembles_character_id(name: &str) -> bool {
    let letters = name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    ["character", "charid"].contains(&letters.as_str()) || strsim::damerau_levenshtein(&letters, "characterid") <= 1
}

fn text(claims: &Claims, name: &str) -> Result<Option<String>, Status> {
    match claims.get(name) {
        None => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.clone())),
        Some(other) => Err(invalid(format!("its claim {name} must be text, not {other}"))),
    }
}

/// A time in seconds, which may have a fraction.
fn millis(claims: &Claims, name: &str) -> Result<Option<i64>, Status> {
    let Some(value) = claims.get(name) else { return Ok(None) };
    let seconds = value.as_f64().ok_or_else(|| invalid(format!("its claim {name} must be a number, not {value}")))?;
    Ok(Some((seconds * 1000.0) as i64))
}

fn expired() -> Status {
    status(Code::Unauthenticated, "TOKEN_EXPIRED", "the player token has expired")
}

fn invalid(why: impl std::fmt::Display) -> Status {
    status(Code::Unauthenticated, "TOKEN_INVALID", format!("the player token is invalid: {why}"))
}
