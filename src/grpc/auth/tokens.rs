//! Player tokens: JWTs signed with HS256, which a game server can also mint by itself.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use tonic::{Code, Status};

use crate::grpc::parse;
use crate::grpc::proto::v1;
use crate::grpc::status::status;
use crate::rules::Player;

pub const MAX_TOKEN_SECONDS: i64 = 86_400;
const AUDIENCE: &str = "tallykeep";

#[derive(Serialize, Deserialize)]
struct Claims {
    /// The account.
    sub: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    character_id: String,
    exp: i64,
    #[serde(skip_deserializing)]
    aud: &'static str,
}

/// What a token that was verified says.
#[derive(Clone, Debug)]
pub struct PlayerToken {
    pub player: Player,
    pub expires_millis: i64,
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
        validation.set_required_spec_claims(&["exp", "sub", "aud"]);
        (validation.leeway, validation.validate_nbf) = (0, true);
        Ok(Self {
            signer: secrets.first().map(|secret| EncodingKey::from_secret(secret.as_bytes())).transpose()?,
            verifiers: secrets
                .iter()
                .map(|secret| DecodingKey::from_secret(secret.as_bytes()))
                .collect::<Result<_, _>>()?,
            validation,
        })
    }

    pub fn mint(&self, player: &Player, lifetime_seconds: i64) -> Result<v1::CreatePlayerTokenResponse, Status> {
        let unset =
            || status(Code::FailedPrecondition, "NO_TOKEN_SECRET", "player tokens need the setting token_secrets");
        let exp = now_millis() / 1000 + lifetime_seconds;
        let character_id = player.as_owner().holder.into();
        let claims = Claims { sub: player.account.to_string(), character_id, exp, aud: AUDIENCE };
        let token =
            jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, self.signer.as_ref().ok_or_else(unset)?)
                .map_err(|_| status(Code::Internal, "INTERNAL", "the token could not be signed"))?;
        Ok(v1::CreatePlayerTokenResponse { token, expires_unix_seconds: exp })
    }

    /// `None` if no secret signed it.
    pub fn verify(&self, token: &str) -> Result<Option<PlayerToken>, Status> {
        for key in &self.verifiers {
            let error = match jsonwebtoken::decode::<Claims>(token, key, &self.validation) {
                Ok(signed) => return check(signed.claims).map(Some),
                Err(error) => error,
            };
            match error.kind() {
                ErrorKind::ExpiredSignature => return Err(expired()),
                ErrorKind::ImmatureSignature | ErrorKind::InvalidAudience | ErrorKind::MissingRequiredClaim(_) => {
                    return Err(invalid(error));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

fn check(Claims { sub, character_id, exp, .. }: Claims) -> Result<PlayerToken, Status> {
    let player = parse::player(&Some(v1::Player { account_id: sub, character_id, claim: 0 })).map_err(invalid)?;
    let expires_millis = exp.saturating_mul(1000);
    let left_millis = expires_millis.saturating_sub(now_millis());
    if left_millis <= 0 {
        return Err(expired());
    }
    // A minute's grace, for a minting server whose clock runs ahead.
    if left_millis > (MAX_TOKEN_SECONDS + 60) * 1000 {
        return Err(invalid("it lasts longer than a day"));
    }
    Ok(PlayerToken { player, expires_millis })
}

fn expired() -> Status {
    status(Code::Unauthenticated, "TOKEN_EXPIRED", "the player token has expired")
}

fn invalid(why: impl std::fmt::Display) -> Status {
    status(Code::Unauthenticated, "TOKEN_INVALID", format!("the player token is invalid: {why}"))
}
