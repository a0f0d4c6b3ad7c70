//! The settings of the console, and of signing in to it.

use anyhow::{Context, ensure};
use url::{Host, Url};

use super::Settings;
use crate::grpc::auth::{ProviderSettings, Role};

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Settings {
    /// Where people open the console, if the settings say.
    pub(crate) fn console_address(&self) -> anyhow::Result<Option<Url>> {
        if self.console_url.is_empty() {
            return Ok(None);
        }
        let is_plain = |url: &Url| {
            ["http", "https"].contains(&url.scheme()) && ["/", "/console", "/console/"].contains(&url.path())
        };
        let url = Url::parse(&self.console_url).ok().filter(is_plain).with_context(|| {
            format!("console_url must be like \"https://tallykeep.example/console\", not {:?}", self.console_url)
        })?;
        Ok(Some(url.join("/console")?))
    }

    /// `None` without single sign-on. The provider sends browsers back to `callback_path`.
    pub(crate) fn provider_settings(&self, callback_path: &str) -> anyhow::Result<Option<ProviderSettings>> {
        let Some(console) = self.console_address()?.filter(|_| !self.oidc_issuer.is_empty()) else { return Ok(None) };
        Ok(Some(ProviderSettings {
            issuer: self.oidc_issuer.clone(),
            client_id: self.oidc_client_id.clone(),
            client_secret: self.oidc_client_secret.clone(),
            redirect_uri: console.join(callback_path)?.into(),
            scopes: self.oidc_scopes.clone(),
            name_claim: self.oidc_name_claim.clone(),
            groups_claim: self.oidc_groups_claim.clone(),
            groups_by_role: self.groups_by_role(),
        }))
    }

    fn groups_by_role(&self) -> [(Role, Vec<String>); 4] {
        [
            (Role::Admin, self.oidc_admin_groups.clone()),
            (Role::Support, self.oidc_support_groups.clone()),
            (Role::Designer, self.oidc_designer_groups.clone()),
            (Role::Analyst, self.oidc_analyst_groups.clone()),
        ]
    }

    pub(super) fn check_console(&self) -> anyhow::Result<()> {
        let address = self.console_address()?;
        if self.oidc_issuer.is_empty() {
            ensure!(self.oidc_client_id.is_empty(), "oidc_client_id needs oidc_issuer too");
            return Ok(());
        }
        let is_safe = |url: Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url));
        ensure!(
            Url::parse(&self.oidc_issuer).is_ok_and(is_safe),
            "oidc_issuer must be like \"https://login.example\", not {:?}",
            self.oidc_issuer
        );
        ensure!(!self.oidc_client_id.is_empty(), "oidc_issuer needs oidc_client_id too");
        ensure!(address.is_some(), "oidc_issuer needs console_url, to which the provider sends people back");
        ensure!(!self.keys.is_empty(), "oidc_issuer needs at least one key: with none, everybody is an admin");
        ensure!(self.oidc_scopes.iter().any(|scope| scope == "openid"), "oidc_scopes must include \"openid\"");
        ensure!(
            self.groups_by_role().iter().any(|(_, groups)| !groups.is_empty()),
            "oidc_issuer needs a group with a role, such as in oidc_support_groups"
        );
        Ok(())
    }
}
