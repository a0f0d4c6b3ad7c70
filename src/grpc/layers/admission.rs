//! The two checks that a request's headers must pass: its web page, if any, and its caller.

use std::sync::Arc;

use http::header::ORIGIN;
use http::{HeaderValue, Request, Response};
use tonic::body::Body;
use tonic::{Code, Status};
use tower_http::validate_request::ValidateRequest;

use super::json;
use crate::grpc::auth::{self, Access, Caller};
use crate::grpc::connections::Peer;
use crate::grpc::status::status;

/// Browsers name the page's origin in every POST, even one that DNS rebinding has made look local.
#[derive(Clone)]
pub struct AllowedOrigins(pub Arc<[HeaderValue]>);

impl ValidateRequest<Body> for AllowedOrigins {
    type ResponseBody = Body;

    fn validate(&mut self, request: &mut Request<Body>) -> Result<(), Response<Body>> {
        match request.headers().get(ORIGIN) {
            Some(origin) if !self.0.contains(origin) => {
                let message = format!("this web page's origin, {origin:?}, is not in the setting allowed_origins");
                Err(json::failure(&status(Code::PermissionDenied, "ORIGIN", message)))
            }
            _ => Ok(()),
        }
    }
}

/// Admits a caller who may call the RPC, and attaches them to the request.
#[derive(Clone)]
pub struct GrantedCallers(pub Arc<Access>);

impl GrantedCallers {
    fn admit(&self, rpc: &str, request: &Request<Body>) -> Result<Caller, Status> {
        let caller = self.0.identify(request.headers(), request.extensions().get())?;
        if let Some(peer) = request.extensions().get::<Arc<Peer>>() {
            let own = caller.quota().map(|player| &player.connections);
            peer.claim(own.into_iter().chain([&self.0.share_of(&caller).connections]));
        }
        if let Some(player) = caller.quota() {
            player.admit_request()?;
        }
        caller.must_be_granted(rpc)?;
        Ok(caller)
    }
}

impl ValidateRequest<Body> for GrantedCallers {
    type ResponseBody = Body;

    fn validate(&mut self, request: &mut Request<Body>) -> Result<(), Response<Body>> {
        if let Some(rpc) = guarded_rpc(request) {
            let caller = self.admit(rpc, request).map_err(Status::into_http)?;
            request.extensions_mut().insert(caller);
        }
        Ok(())
    }
}

/// The name of the RPC, or "unknown". `None` for health and reflection, which are open to all.
pub fn guarded_rpc(request: &Request<Body>) -> Option<&'static str> {
    let path = request.uri().path();
    if path.starts_with("/grpc.") {
        return None;
    }
    let grant = path.rsplit('/').next().and_then(auth::grant);
    Some(grant.map_or("unknown", |grant| grant.rpc))
}
