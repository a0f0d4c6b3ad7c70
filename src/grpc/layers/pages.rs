//! Hands a browser's request to the console, with a way to call the services.
//!
//! The console's calls pass the same layers as any other caller's, so it can do only what its person's roles allow.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::{Method, Request, Response};
use tonic::body::Body;
use tower::util::BoxCloneSyncService;
use tower::{Service, ServiceExt};

use crate::grpc::auth::Caller;
use crate::grpc::connections::Peer;
use crate::grpc::listener::Handler;

type AnyHandler = BoxCloneSyncService<Request<Body>, Response<Body>, Infallible>;

pub fn is_for_console(request: &Request<Body>) -> bool {
    let path = request.uri().path();
    path == "/console" || path.starts_with("/console/") || (path == "/" && request.method() == Method::GET)
}

/// `pages`, with a [`Gateway`] to `services` in each request.
pub fn with_gateway(pages: axum::Router, services: impl Handler) -> AnyHandler {
    let services = AnyHandler::new(services);
    let pages = pages.map_request(move |mut request: Request<Body>| {
        let peer = request.extensions().get().cloned();
        request.extensions_mut().insert(Gateway { services: services.clone(), peer });
        request
    });
    AnyHandler::new(pages.map_response(|response| response.map(Body::new)))
}

#[derive(Clone)]
pub struct Gateway {
    services: AnyHandler,
    /// The browser's connection.
    peer: Option<Arc<Peer>>,
}

impl Gateway {
    pub fn connect(self, person: Caller) -> LocalConnection {
        LocalConnection { gateway: self, person }
    }
}

/// A transport for the generated clients, within this process.
#[derive(Clone)]
pub struct LocalConnection {
    gateway: Gateway,
    person: Caller,
}

impl Service<Request<Body>> for LocalConnection {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = <AnyHandler as Service<Request<Body>>>::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.gateway.services.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        request.extensions_mut().insert(self.person.clone());
        if let Some(peer) = &self.gateway.peer {
            request.extensions_mut().insert(Arc::clone(peer));
        }
        self.gateway.services.call(request)
    }
}
