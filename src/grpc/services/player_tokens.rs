//! `AuthService`

use tonic::{Request, Response};

use crate::grpc::api::{About, Api, Reply, about};
use crate::grpc::auth::{MAX_TOKEN_SECONDS, shared_accounts};
use crate::grpc::proto::generated::auth_service_server::AuthService;
use crate::messages::parse;
use crate::v1;

const DEFAULT_TOKEN_SECONDS: i64 = 900;

#[tonic::async_trait]
impl AuthService for Api {
    async fn create_player_token(
        &self,
        request: Request<v1::CreatePlayerTokenRequest>,
    ) -> Reply<v1::CreatePlayerTokenResponse> {
        let About { player, request, .. } = about(request, |it| &it.player)?;
        let seconds = parse::up_to("lifetime_seconds", request.lifetime_seconds, MAX_TOKEN_SECONDS)?;
        let shared = shared_accounts(&request.shared_account_ids)?;
        if !shared.is_empty() {
            self.engine.require_finished_upgrade("shared_account_ids").await?;
        }
        Ok(Response::new(self.access.tokens.mint(&player, &shared, seconds.unwrap_or(DEFAULT_TOKEN_SECONDS))?))
    }
}
