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
pub use tokens::{MAX_TOKEN_SECONDS, Tokens};

use super::status::status;
use crate::rules::{Name, Player};

#[derive(Clone, Debug)]
pub struct Caller {
    /// The key's name, which goes into the journal.
    pub name: Name,
    role: Role,
    /// For a player token: whose it is, and when it expires in Unix milliseconds.
    token: Option<(Player, i64)>,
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
        match &self.token {
            Some((own, _)) if own != player && !(own.account == player.account && own.character.is_account()) => {
                Err(forbidden("this token is for another player".to_owned()))
            }
            _ => Ok(()),
        }
    }

    pub fn sees_hidden(&self) -> bool {
        self.role != Role::Player
    }

    /// Completes when the caller's token expires, and never for a key.
    pub async fn expired(&self) {
        let Some((_, expires_millis)) = self.token else { return std::future::pending().await };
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
        if let Some((player, _)) = &caller.token {
            self.throttle.admit_request(&player.account)?;
        }
        caller.must_be_granted(rpc).map(|()| caller)
    }

    fn identify(&self, secret: Option<&str>) -> Result<Caller, Status> {
        if let Some(caller) = secret.and_then(|secret| self.keys.get(&blake3::hash(secret.as_bytes()))) {
            return Ok(caller.clone());
        }
        if let Some(token) = secret.and_then(|secret| self.tokens.verify(secret)) {
            return Ok(Caller { name: Name::trusted("player"), role: Role::Player, token: Some(token?) });
        }
        match secret {
            None if self.keys.is_empty() => {
                Ok(Caller { name: Name::trusted("anonymous"), role: Role::Admin, token: None })
            }
            None => Err(status(
                Code::Unauthenticated,
                "NO_CREDENTIALS",
                "send the header \"authorization: Bearer KEY\"; for the command line, set TALLYKEEP_KEY",
            )),
            Some(_) => Err(status(
                Code::Unauthenticated,
                "BAD_CREDENTIALS",
                "this is neither a key of this server nor a player token that it trusts",
            )),
        }
    }

    /// A place for one more stream. Only players' are counted.
    pub fn admit_stream(&self, caller: &Caller) -> Result<Option<StreamPermit>, Status> {
        caller.token.as_ref().map(|(player, _)| self.throttle.admit_stream(&player.account)).transpose()
    }
}
