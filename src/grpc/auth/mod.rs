//! Who is calling, and whether they may.

mod budget;
mod oidc;
mod roles;
pub mod sessions;
mod shares;
mod throttle;
mod tokens;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use heck::ToUpperCamelCase;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use itertools::Itertools;
use tonic::{Code, Request, Status};

pub use budget::{Budget, Taken};
pub use oidc::{Attempt, Provider, ProviderSettings};
use roles::Roles;
pub use roles::{Role, grant};
pub use shares::{Capacity, Share, Shares};
pub use throttle::{PlayerQuota, Throttle, Work, check_replies_are_read};
use tokens::PlayerToken;
pub use tokens::{MAX_TOKEN_SECONDS, Tokens, shared_accounts};

use super::call_options::CallOptions;
use super::status::status;
use crate::engine::Error;
use crate::messages::render::Audience;
use crate::rules::request::{Authority, Operation};
use crate::rules::{Name, Player};

const LARGE_STREAM_PLACES: usize = 1000;

#[derive(Clone, Debug)]
pub struct Caller {
    /// The key's or the person's name, which goes into the journal.
    pub name: Name,
    roles: Roles,
    /// `None` for a key.
    token: Option<(PlayerToken, Arc<PlayerQuota>)>,
    pub options: CallOptions,
    /// Whether the server has no keys, so that this may be anybody.
    is_anonymous: bool,
}

/// Counts as an open stream until it is dropped.
pub struct StreamPermit {
    _of_all: Taken,
    _of_player: Option<Taken>,
}

fn forbidden(message: String) -> Status {
    status(Code::PermissionDenied, "NOT_GRANTED", message)
}

impl Caller {
    fn with_key(name: Name, role: Role) -> Self {
        Self::with_roles(name, Roles::from_iter([role]))
    }

    fn with_roles(name: Name, roles: Roles) -> Self {
        Self { name, roles, token: None, options: CallOptions::default(), is_anonymous: false }
    }

    fn anonymous() -> Self {
        Self { is_anonymous: true, ..Self::with_key(Name::trusted("anonymous"), Role::Admin) }
    }

    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    pub fn must_be_granted(&self, rpc: &str) -> Result<(), Status> {
        let grant = grant(rpc).ok_or_else(|| status(Code::Unimplemented, "NO_SUCH_RPC", "there is no such RPC"))?;
        if grant.roles.iter().any(|role| self.has(*role)) {
            return Ok(());
        }
        let (own, granted) = (self.roles.iter().join(" and "), grant.roles.iter().join(", "));
        Err(forbidden(format!("the role {own} may not call {rpc}, which is for [{granted}]")))
    }

    pub fn must_see(&self, player: &Player) -> Result<(), Status> {
        if self.token.as_ref().is_some_and(|(token, _)| !token.covers(player)) {
            return Err(forbidden("this token is for another player".to_owned()));
        }
        Ok(())
    }

    pub fn authority(&self) -> Authority {
        let is_limited = self.has(Role::Support) && !self.has(Role::Admin);
        if is_limited { Authority::WithinAllowance } else { Authority::Full }
    }

    /// Whether a write of this caller's goes into the staff log. With no keys a game server is an admin too, so only
    /// the operations that are not for game servers alone count.
    pub fn acts_as_staff(&self, operations: &[Operation]) -> bool {
        if !self.is_anonymous {
            return !self.has(Role::Server);
        }
        let mut grants = operations.iter().filter_map(|operation| grant(&operation.name.to_upper_camel_case()));
        grants.any(|grant| grant.roles != [Role::Server, Role::Admin])
    }

    pub fn audience(&self) -> Audience {
        Audience { sees_hidden: !self.has(Role::Player), wants_static_data: !self.options.omits_static_data }
    }

    /// `None` for a key.
    pub fn quota(&self) -> Option<&Arc<PlayerQuota>> {
        self.token.as_ref().map(|(_, quota)| quota)
    }

    /// Keys are not charged.
    pub fn charge(&self, work: Work) {
        if let Some(quota) = self.quota() {
            quota.charge(work);
        }
    }

    /// To be held while reading. Keys do not wait.
    pub async fn turn_to_read(&self) -> Option<impl Sized> {
        Some(self.quota()?.turn_to_read().await)
    }

    /// Completes when the caller's token expires, and never for a key.
    pub async fn expired(&self) {
        let Some((PlayerToken { expires_millis, .. }, _)) = self.token else { return std::future::pending().await };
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
    pub shares: Shares,
}

impl Access {
    /// `keys` are each a name, a secret and a role. With none, whoever sends no token is an admin.
    pub fn new<'a>(
        keys: impl Iterator<Item = (Name, &'a str, Role)>,
        tokens: Tokens,
        throttle: Throttle,
        shares: Shares,
    ) -> Self {
        let keys = keys.map(|(name, secret, role)| (blake3::hash(secret.as_bytes()), Caller::with_key(name, role)));
        Self { keys: keys.collect(), tokens, throttle, shares }
    }

    /// `signed_in` is the person for whom the console calls. No request from outside can carry one.
    pub fn identify(&self, headers: &HeaderMap, signed_in: Option<&Caller>) -> Result<Caller, Status> {
        let header = headers.get(AUTHORIZATION);
        let mut caller = match (signed_in, header.and_then(bearer)) {
            (Some(person), _) => person.clone(),
            (None, Some(secret)) => self.holder_of(secret)?,
            (None, None) if self.keys.is_empty() => Caller::anonymous(),
            (None, None) => {
                let instead = if header.is_some() { ": the one sent lacks Bearer, or is not all ASCII" } else { "" };
                let message = format!(
                    "send the header \"authorization: Bearer KEY\"{instead}; for the command line, set TALLYKEEP_KEY"
                );
                return Err(status(Code::Unauthenticated, "NO_CREDENTIALS", message));
            }
        };
        caller.options = CallOptions::of(headers)?;
        Ok(caller)
    }

    fn holder_of(&self, secret: &str) -> Result<Caller, Status> {
        if let Some(caller) = self.keys.get(&blake3::hash(secret.as_bytes())) {
            return Ok(caller.clone());
        }
        if let Some(token) = self.tokens.verify(secret)? {
            let quota = self.throttle.quota(&token.player.account);
            return Ok(Caller {
                token: Some((token, quota)),
                ..Caller::with_key(Name::trusted("player"), Role::Player)
            });
        }
        let mut message = "this is neither a key of this server nor a player token that it trusts".to_owned();
        if self.keys.is_empty() {
            message += "; it has no keys, so call it without one";
        }
        Err(status(Code::Unauthenticated, "BAD_CREDENTIALS", message))
    }

    pub fn share_of(&self, caller: &Caller) -> &Share {
        if caller.token.is_some() { &self.shares.players } else { &self.shares.keys }
    }

    /// A place for an export or a reader of the feed. Each holds much, and so counts as many streams.
    pub fn admit_large_stream(&self, caller: &Caller) -> Result<StreamPermit, Status> {
        self.admit_stream(caller, LARGE_STREAM_PLACES.min(self.share_of(caller).streams.limit()))
    }

    /// A place for one more stream, which follows this many accounts.
    pub fn admit_stream(&self, caller: &Caller, accounts: usize) -> Result<StreamPermit, Status> {
        let too_many = |player: &PlayerQuota| {
            let message = format!("a player may have {} streams open", player.streams.limit());
            status(Code::ResourceExhausted, "PLAYER_STREAMS", message)
        };
        let _of_player =
            caller.quota().map(|player| player.streams.take(1).ok_or_else(|| too_many(player))).transpose()?;
        Ok(StreamPermit { _of_all: self.share_of(caller).streams.take(accounts).ok_or(Error::Overloaded)?, _of_player })
    }
}

fn bearer(header: &http::HeaderValue) -> Option<&str> {
    let (scheme, secret) = header.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}
