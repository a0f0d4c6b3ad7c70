//! Signing in to the console, with a key or through OpenID Connect.
//!
//! A session stores who signed in, and never what they may do. That is worked out from the settings for each page, so
//! a session ends with its key, and follows a change of role.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use tonic::{Code, Status};

use super::oidc::{Attempt, Provider};
use super::tokens::now_millis;
use super::{Access, Caller, Role, Taken};
use crate::engine::sign_ins::{SessionDigest, SignInRecord};
use crate::engine::{Engine, Error};
use crate::grpc::status::status;
use crate::rules::{Name, quoted};

pub const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);

/// What a browser shows to prove its session.
pub struct SessionSecret([u8; 32]);

impl SessionSecret {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self(BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok()?))
    }

    pub fn to_text(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.0)
    }

    fn digest(&self) -> SessionDigest {
        blake3::hash(&self.0).into()
    }

    fn proof_of(&self, key_digest: &blake3::Hash) -> blake3::Hash {
        blake3::keyed_hash(&self.0, key_digest.as_bytes())
    }
}

pub struct Sessions {
    access: Arc<Access>,
    engine: Arc<Engine>,
    provider: Option<Provider>,
}

fn refused(message: impl Into<String>) -> Status {
    status(Code::Unauthenticated, "BAD_CREDENTIALS", message)
}

impl Sessions {
    pub fn new(access: Arc<Access>, engine: Arc<Engine>, provider: Option<Provider>) -> Self {
        Self { access, engine, provider }
    }

    pub fn has_provider(&self) -> bool {
        self.provider.is_some()
    }

    /// With no keys everybody is an admin, as with the API.
    pub fn are_needed(&self) -> bool {
        !self.access.keys.is_empty()
    }

    /// `None` if they must sign in.
    pub async fn person(&self, secret: Option<&SessionSecret>) -> Result<Option<Caller>, Status> {
        if !self.are_needed() {
            return Ok(Some(Caller::anonymous()));
        }
        let Some(secret) = secret else { return Ok(None) };
        let _place = self.place_for_stranger()?;
        let record = self.engine.sign_in_record(&secret.digest()).await?;
        let Some(record) = record.filter(|it| it.expires_millis > now_millis()) else { return Ok(None) };
        Ok(match record.key_proof {
            Some(proof) => self.holder_of_key(&record.name, secret, proof.into()),
            None => self.member_of_groups(&record),
        })
    }

    fn holder_of_key(&self, name: &str, secret: &SessionSecret, proof: blake3::Hash) -> Option<Caller> {
        let (key_digest, caller) = self.access.keys.iter().find(|(_, caller)| caller.name.as_str() == name)?;
        (secret.proof_of(key_digest) == proof && !caller.has(Role::Server)).then(|| caller.clone())
    }

    fn member_of_groups(&self, record: &SignInRecord) -> Option<Caller> {
        let provider = self.provider.as_ref().filter(|provider| provider.issuer() == record.issuer)?;
        let roles = provider.roles_of(&record.groups);
        (!roles.is_empty()).then(|| Caller::with_roles(Name::trusted(&record.name), roles))
    }

    pub async fn start_with_key(&self, key: &str) -> Result<SessionSecret, Status> {
        let key_digest = blake3::hash(key.as_bytes());
        let caller = self.access.keys.get(&key_digest).ok_or_else(|| refused("that is not a key of this server"))?;
        if caller.has(Role::Server) {
            return Err(refused("that key is a game server's; sign in with one of your own"));
        }
        let secret = SessionSecret(rand::random());
        let record = SignInRecord { key_proof: Some(secret.proof_of(&key_digest).into()), ..record_of(&caller.name) };
        self.save(secret, &record).await
    }

    /// The provider's page, to which the browser goes next.
    pub async fn address_of_provider(&self, attempt: &Attempt) -> Result<String, Status> {
        let _place = self.place_at_provider()?;
        self.provider()?.sign_in_address(attempt).await
    }

    /// `state` and `code` are what the provider sent the browser back with.
    pub async fn start_with_code(&self, attempt: &Attempt, state: &str, code: &str) -> Result<SessionSecret, Status> {
        let _place = self.place_at_provider()?;
        let provider = self.provider()?;
        let identity = provider.identify(attempt, state, code).await?;
        let name = quoted(identity.name.as_str());
        if identity.groups.is_empty() {
            return Err(refused(format!("{name} is in no group that has a role here")));
        }
        // They would share its lines in the journal, and its daily allowance.
        if self.access.keys.values().any(|key| key.name == identity.name) {
            return Err(refused(format!("{name} is also the name of a key; sign in with that, or have it renamed")));
        }
        let issuer = provider.issuer().to_owned();
        let record = SignInRecord { issuer, groups: identity.groups, ..record_of(&identity.name) };
        self.save(SessionSecret(rand::random()), &record).await
    }

    pub async fn end(&self, secret: &SessionSecret) -> Result<(), Status> {
        let _place = self.place_for_stranger()?;
        Ok(self.engine.delete_sign_in(&secret.digest()).await?)
    }

    async fn save(&self, secret: SessionSecret, record: &SignInRecord) -> Result<SessionSecret, Status> {
        self.engine.save_sign_in(&secret.digest(), record, now_millis()).await?;
        tracing::info!(name = record.name, "signed in to the console");
        Ok(secret)
    }

    fn provider(&self) -> Result<&Provider, Status> {
        self.provider.as_ref().ok_or_else(|| refused("this server has no single sign-on"))
    }

    /// Bounds the work for those who have yet to be recognised.
    fn place_for_stranger(&self) -> Result<Taken, Error> {
        self.access.shares.strangers.sessions.take(1).ok_or(Error::Overloaded)
    }

    /// Apart from that, so that a slow provider holds up nobody who is signed in.
    fn place_at_provider(&self) -> Result<Taken, Error> {
        self.access.shares.strangers.single_sign_ons.take(1).ok_or(Error::Overloaded)
    }
}

fn record_of(name: &Name) -> SignInRecord {
    SignInRecord {
        name: name.to_string(),
        key_proof: None,
        issuer: String::new(),
        groups: Vec::new(),
        expires_millis: now_millis().saturating_add(SESSION_LIFETIME.as_millis() as i64),
    }
}
