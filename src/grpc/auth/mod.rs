//! Who is calling, and whether they may.

mod roles;
mod throttle;
mod tokens;

use std::collections::HashMap;
use std::time::Duration;

use tonic::{Code, Request, Status};

use roles::Grant;
pub use roles::{Role, grant};
pub use throttle::{StreamPermit, Throttle};
use tokens::PlayerToken;
pub use tokens::{MAX_TOKEN_SECONDS, Tokens};

use super::render::Audience;
use super::status::status;
use crate::rules::{Name, Player};

#[derive(Clone, Debug)]
pub struct Caller {
    /// The key's name, which goes into the journal.
    pub name: Name,
    role: Role,
    /// `None` for a key.
    token: Option<PlayerToken>,
}

fn forbidden(message: String) -> Status {
    status(Code::PermissionDenied, "NOT_GRANTED", message)
}

impl Caller {
    pub fn must_be_granted(&self, rpc: &str) -> Result<(), Status> {
        match grant(rpc) {
            Some(Grant { roles, .. }) if roles.contains(&self.role) => Ok(()),
            Some(Grant { roles, .. }) => {
                let [own, granted] = [format!("{:?}", self.role), format!("{roles:?}")].map(|it| it.to_lowercase());
                Err(forbidden(format!("the role {own} may not call {rpc}, which is for {granted}")))
            }
            None => Err(status(Code::Unimplemented, "NO_SUCH_RPC", "there is no such RPC")),
        }
    }

    pub fn must_see(&self, player: &Player) -> Result<(), Status> {
        let Some(PlayerToken { player: own, .. }) = &self.token else { return Ok(()) };
        let covers_character = own.character.is_none() || own.character == player.character;
        if own.account != player.account || !covers_character {
            return Err(forbidden("this token is for another player".to_owned()));
        }
        Ok(())
    }

    pub fn audience(&self) -> Audience {
        if self.role == Role::Player { Audience::Player } else { Audience::Studio }
    }

    /// Completes when the caller's token expires, and never for a key.
    pub async fn expired(&self) {
        let Some(PlayerToken { expires_millis, .. }) = self.token else { return std::future::pending().await };
        if let Ok(left_millis @ 1..) = u64::try_from(expires_millis - tokens::now_millis()) {
            tokio::time::sleep(Duration::from_millis(left_millis)).await;
        }
    }
}

/// A request's message, and the caller whom the middleware admitted.
pub fn split<R>(mut request: Request<R>) -> Result<(Caller, R), Status> {
    let caller =
        request.extensions_mut().remove().ok_or_else(|| forbidden("this request was not admitted".to_owned()))?;
    Ok((caller, request.into_inner()))
}

pub struct Access {
    /// By digest, so that the time a look-up takes says nothing about any key.
    keys: HashMap<blake3::Hash, Caller>,
    pub tokens: Tokens,
    pub throttle: Throttle,
}

impl Access {
    /// `keys` are each a name, a secret and a role. With none, whoever sends no token is an admin.
    pub fn new<'a>(keys: impl Iterator<Item = (Name, &'a str, Role)>, tokens: Tokens, throttle: Throttle) -> Self {
        let keys =
            keys.map(|(name, secret, role)| (blake3::hash(secret.as_bytes()), Caller { name, role, token: None }));
        Self { keys: keys.collect(), tokens, throttle }
    }

    pub fn admit(&self, rpc: &str, authorization: Option<&http::HeaderValue>) -> Result<Caller, Status> {
        let bearer = authorization.and_then(|value| value.to_str().ok()?.split_once(' '));
        let caller = self.identify(
            bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret.trim()),
        )?;
        if let Some(token) = &caller.token {
            self.throttle.admit_request(&token.player.account)?;
        }
        caller.must_be_granted(rpc).map(|()| caller)
    }

    fn identify(&self, secret: Option<&str>) -> Result<Caller, Status> {
        let Some(secret) = secret else {
            if self.keys.is_empty() {
                return Ok(Caller { name: Name::trusted("anonymous"), role: Role::Admin, token: None });
            }
            let message = "send the header \"authorization: Bearer KEY\"; for the command line, set TALLYKEEP_KEY";
            return Err(status(Code::Unauthenticated, "NO_CREDENTIALS", message));
        };
        if let Some(caller) = self.keys.get(&blake3::hash(secret.as_bytes())) {
            return Ok(caller.clone());
        }
        if let Some(token) = self.tokens.verify(secret)? {
            return Ok(Caller { name: Name::trusted("player"), role: Role::Player, token: Some(token) });
        }
        let message = "this is neither a key of this server nor a player token that it trusts";
        Err(status(Code::Unauthenticated, "BAD_CREDENTIALS", message))
    }

    /// A place for one more stream. Only players' are counted.
    pub fn admit_stream(&self, caller: &Caller) -> Result<Option<StreamPermit>, Status> {
        caller.token.as_ref().map(|token| self.throttle.admit_stream(&token.player.account)).transpose()
    }
}
