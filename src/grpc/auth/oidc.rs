//! OpenID Connect's code flow with PKCE: from a browser's visit to the provider, to a person's name and groups.

use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use heck::ToTitleCase;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{DecodingKey, Validation};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tonic::{Code, Status};
use url::Url;

use super::roles::{Role, Roles};
use crate::grpc::status::status;
use crate::grpc::tls;
use crate::rules::{Name, quoted};

const TIMEOUT: Duration = Duration::from_secs(10);
/// OAuth has a client's id and secret encoded as in a form, before they go into the header.
const FORM_ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

type Claims = serde_json::Map<String, Value>;

pub struct ProviderSettings {
    pub issuer: String,
    pub client_id: String,
    /// Empty for a public client.
    pub client_secret: String,
    /// Where the provider sends the browser back to.
    pub redirect_uri: String,
    pub scopes: Vec<String>,
    pub name_claim: String,
    pub groups_claim: String,
    pub groups_by_role: [(Role, Vec<String>); 4],
}

pub struct Provider {
    settings: ProviderSettings,
    http: reqwest::Client,
}

/// One try at signing in. The browser keeps its secret meanwhile, so any replica can finish it, and no other browser can.
pub struct Attempt {
    pub secret: String,
}

impl Attempt {
    pub fn begin() -> Self {
        Self { secret: BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()) }
    }

    fn derive(&self, purpose: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(blake3::derive_key(purpose, self.secret.as_bytes()))
    }

    fn state(&self) -> String {
        self.derive("tallykeep oidc state")
    }

    fn nonce(&self) -> String {
        self.derive("tallykeep oidc nonce")
    }

    fn code_verifier(&self) -> String {
        self.derive("tallykeep oidc code verifier")
    }
}

pub(super) struct Identity {
    pub name: Name,
    /// Only those that have a role.
    pub groups: Vec<String>,
}

/// What the provider says of itself.
#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: String,
}

fn failed(why: impl std::fmt::Display) -> Status {
    tracing::warn!(%why, "single sign-on failed");
    status(Code::Unauthenticated, "BAD_CREDENTIALS", format!("single sign-on failed: {why}"))
}

/// `what` names the reply in an error.
async fn fetch<T: DeserializeOwned>(what: &str, request: reqwest::RequestBuilder) -> Result<T, Status> {
    let unreadable = |error| failed(format!("cannot read the provider's {what}: {:#}", anyhow::Error::new(error)));
    let response = request.send().await.map_err(unreadable)?;
    let code = response.status();
    if !code.is_success() {
        let answer = quoted(&response.text().await.map_err(unreadable)?);
        return Err(failed(format!("asked for its {what}, the provider answered {code}: {answer}")));
    }
    response.json().await.map_err(unreadable)
}

impl Provider {
    pub fn new(settings: ProviderSettings) -> reqwest::Result<Self> {
        // A program that embeds the server may have chosen its own already.
        let _already_chosen = tls::cryptography().install_default();
        let http = reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?;
        Ok(Self { settings, http })
    }

    pub(super) fn issuer(&self) -> &str {
        &self.settings.issuer
    }

    pub(super) fn roles_of(&self, groups: &[String]) -> Roles {
        let is_member = |granted: &[String]| granted.iter().any(|group| groups.contains(group));
        self.settings.groups_by_role.iter().filter(|(_, granted)| is_member(granted)).map(|(role, _)| *role).collect()
    }

    /// Asked at each sign-in, so that the provider may rotate its keys, and need not be up when a replica starts.
    async fn discover(&self) -> Result<Discovery, Status> {
        let address = format!("{}/.well-known/openid-configuration", self.issuer().trim_end_matches('/'));
        let discovery: Discovery = fetch("configuration", self.http.get(address)).await?;
        if discovery.issuer != self.issuer() {
            return Err(failed(format!("the setting oidc_issuer must be exactly {:?}", discovery.issuer)));
        }
        Ok(discovery)
    }

    pub(super) async fn sign_in_address(&self, attempt: &Attempt) -> Result<String, Status> {
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(attempt.code_verifier()));
        let parameters = [
            ("response_type", "code"),
            ("client_id", &self.settings.client_id),
            ("redirect_uri", &self.settings.redirect_uri),
            ("scope", &self.settings.scopes.join(" ")),
            ("state", &attempt.state()),
            ("nonce", &attempt.nonce()),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        Ok(Url::parse_with_params(&self.discover().await?.authorization_endpoint, parameters).map_err(failed)?.into())
    }

    pub(super) async fn identify(&self, attempt: &Attempt, state: &str, code: &str) -> Result<Identity, Status> {
        if state != attempt.state() {
            return Err(failed("it was not begun in this browser, or was begun again since"));
        }
        let discovery = self.discover().await?;
        let tokens: Tokens = fetch("tokens", self.token_request(&discovery, attempt, code)).await?;
        let keys = fetch("keys", self.http.get(&discovery.jwks_uri)).await?;
        let mut claims = self.verify(&tokens.id_token, &keys)?;
        if claims.get("nonce") != Some(&attempt.nonce().into()) {
            return Err(failed("the provider's token is for another sign-in"));
        }

        // Some providers keep the ID token short, and give the rest when asked.
        let wanted = [&self.settings.name_claim, &self.settings.groups_claim];
        if let Some(address) = &discovery.userinfo_endpoint
            && !wanted.iter().all(|claim| claims.contains_key(*claim))
        {
            let more: Claims = fetch("user info", self.http.get(address).bearer_auth(&tokens.access_token)).await?;
            if more.get("sub") != claims.get("sub") {
                return Err(failed("the provider's user info is about somebody else"));
            }
            claims = more.into_iter().chain(claims).collect();
        }
        self.identity_in(&claims)
    }

    fn token_request(&self, discovery: &Discovery, attempt: &Attempt, code: &str) -> reqwest::RequestBuilder {
        let ProviderSettings { client_id, client_secret, redirect_uri, .. } = &self.settings;
        let (request, verifier) = (self.http.post(&discovery.token_endpoint), attempt.code_verifier());
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", redirect_uri),
            ("code_verifier", &verifier),
        ];
        // A client names itself in one way only, or some providers refuse it.
        if client_secret.is_empty() {
            form.push(("client_id", client_id));
            return request.form(&form);
        }
        let [id, secret] = [client_id, client_secret].map(|text| utf8_percent_encode(text, FORM_ENCODED));
        request.form(&form).basic_auth(id, Some(secret))
    }

    /// Checks the ID token's signature, issuer, audience and expiry.
    fn verify(&self, id_token: &str, keys: &JwkSet) -> Result<Claims, Status> {
        let invalid = |error: jsonwebtoken::errors::Error| {
            failed(format!("the provider's token is invalid ({})", error.to_string().to_title_case().to_lowercase()))
        };
        let key = match jsonwebtoken::decode_header(id_token).map_err(invalid)?.kid {
            Some(id) => keys.find(&id),
            None => keys.keys.first(),
        };
        let key = key.ok_or_else(|| failed("the provider's token is not signed with one of its keys"))?;
        let key = DecodingKey::from_jwk(key).map_err(invalid)?;
        let mut validation = Validation::new_for_family(key.family());
        validation.set_issuer(&[self.issuer()]);
        validation.set_audience(&[&self.settings.client_id]);
        validation.set_required_spec_claims(&["iss", "aud", "sub", "exp"]);
        Ok(jsonwebtoken::decode(id_token, &key, &validation).map_err(invalid)?.claims)
    }

    fn identity_in(&self, claims: &Claims) -> Result<Identity, Status> {
        let ProviderSettings { name_claim, groups_claim, groups_by_role, .. } = &self.settings;
        let lacks = |claim: &str, setting: &str| {
            failed(format!("the provider sent no claim {claim:?}; see the settings {setting} and oidc_scopes"))
        };
        let name =
            claims.get(name_claim).and_then(Value::as_str).ok_or_else(|| lacks(name_claim, "oidc_name_claim"))?;
        let is_unverified = claims.get("email_verified").is_some_and(|it| *it == false || it == "false");
        if name_claim == "email" && is_unverified {
            return Err(failed(format!("the provider has not verified the address {}", quoted(name))));
        }
        let groups = match claims.get(groups_claim).ok_or_else(|| lacks(groups_claim, "oidc_groups_claim"))? {
            Value::Array(groups) => groups.as_slice(),
            single => std::slice::from_ref(single),
        };
        let with_role = groups_by_role.iter().flat_map(|(_, granted)| granted);
        let groups = with_role.filter(|granted| groups.iter().any(|group| group == *granted)).cloned().collect();
        Ok(Identity { name: Name::parse(name_claim, name).map_err(failed)?, groups })
    }
}
