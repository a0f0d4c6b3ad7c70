//! Player tokens: JWTs signed with HS256, which a game server can also mint by itself.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use tonic::{Code, Status};

use crate::grpc::status::status;
use crate::grpc::{parse, v1};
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

    /// A token, and when it expires in Unix seconds.
    pub fn mint(&self, player: &Player, lifetime_seconds: i64) -> Result<(String, i64), Status> {
        let unset =
            || status(Code::FailedPrecondition, "NO_TOKEN_SECRET", "player tokens need the setting token_secrets");
        let exp = now_millis() / 1000 + lifetime_seconds;
        let claims =
            Claims { sub: player.account.to_string(), character_id: player.character.to_string(), exp, aud: AUDIENCE };
        let token =
            jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, self.signer.as_ref().ok_or_else(unset)?);
        Ok((token.map_err(|_| status(Code::Internal, "INTERNAL", "the token could not be signed"))?, exp))
    }

    /// Whose token this is and when it expires in Unix milliseconds, or `None` if no secret signed it.
    pub fn verify(&self, token: &str) -> Option<Result<(Player, i64), Status>> {
        let denied = |reason, message: String| status(Code::Unauthenticated, reason, message);
        let expired = || denied("TOKEN_EXPIRED", "the player token has expired".to_owned());
        let invalid =
            |why: &dyn std::fmt::Display| denied("TOKEN_INVALID", format!("the player token is invalid: {why}"));
        let signed = self.verifiers.iter().find_map(|key| {
            match jsonwebtoken::decode::<Claims>(token, key, &self.validation) {
                Ok(data) => Some(Ok(data.claims)),
                Err(error) => match error.kind() {
                    ErrorKind::ExpiredSignature => Some(Err(expired())),
                    ErrorKind::ImmatureSignature | ErrorKind::InvalidAudience | ErrorKind::MissingRequiredClaim(_) => {
                        Some(Err(invalid(&error)))
                    }
                    _ => None,
                },
            }
        })?;
        Some(signed.and_then(|Claims { sub, character_id, exp, .. }| {
            let player = parse::player(&Some(v1::Player { account_id: sub, character_id, claim: 0 }))
                .map_err(|it| invalid(&it))?;
            let expires_millis = exp.saturating_mul(1000);
            match expires_millis.saturating_sub(now_millis()) {
                ..=0 => Err(expired()),
                // A minute's grace, for a minting server whose clock runs ahead.
                left_millis if left_millis > (MAX_TOKEN_SECONDS + 60) * 1000 => {
                    Err(invalid(&"it lasts longer than a day"))
                }
                _ => Ok((player, expires_millis)),
            }
        }))
    }
}
