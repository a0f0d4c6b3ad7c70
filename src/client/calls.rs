//! One call, attempt by attempt.

use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::{Instant, sleep, timeout};
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::{Code, Request, Status};

use super::credentials::{Authorization, Credentials};
use super::endpoints::Endpoints;
use super::retries::Retries;
use super::{Error, Rpc};
use crate::proto::codec::Codec;

/// The builder's methods of these names say what each is.
#[derive(Clone, Copy)]
pub struct Timing {
    pub attempt_timeout: Duration,
    pub give_up_after: Duration,
    pub settle_within: Duration,
    pub heartbeat: Duration,
}

/// What a client and its mirrors share.
pub struct Caller {
    pub endpoints: Endpoints,
    pub credentials: Credentials,
    pub timing: Timing,
    pub runtime: Handle,
}

/// How the attempts of a call ended.
pub struct Tried<Reply> {
    /// Of the last.
    pub result: Result<Reply, Error>,
    /// Whether any may have taken effect unseen.
    pub is_in_doubt: bool,
}

/// Where one attempt goes, and as whom.
pub struct Route {
    pub endpoint: usize,
    authorization: Option<Authorization>,
}

impl Route {
    pub fn request<M>(&self, message: M) -> Request<M> {
        let mut request = Request::new(message);
        if let Some(authorization) = &self.authorization {
            request.metadata_mut().insert("authorization", authorization.clone());
        }
        request
    }
}

impl Caller {
    /// Begins no attempt after `patience` has passed.
    pub async fn call<R: Rpc>(&self, request: &R, patience: Duration) -> Tried<R::Reply> {
        let (began, mut retries, mut is_in_doubt) = (Instant::now(), Retries::of_call(), false);
        loop {
            let error = match self.attempt(request).await {
                Ok(reply) => return Tried { result: Ok(reply), is_in_doubt },
                Err(error) => error,
            };
            is_in_doubt |= error.leaves_doubt();
            match retries.pause_after(&error, &self.credentials) {
                Some(pause) if began.elapsed() + pause <= patience => sleep(pause).await,
                _ => return Tried { result: Err(error), is_in_doubt },
            }
        }
    }

    async fn attempt<R: Rpc>(&self, message: &R) -> Result<R::Reply, Error> {
        let route = self.route().await?;
        let mut request = route.request(message.clone());
        request.set_timeout(self.timing.attempt_timeout);
        let mut grpc = Grpc::new(self.endpoints.connections(route.endpoint).for_call());
        let call = async {
            grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
            grpc.unary(request, PathAndQuery::from_static(R::PATH), Codec::default()).await
        };
        match within(self.timing.attempt_timeout, call).await {
            Ok(reply) => Ok(reply.into_inner()),
            Err(error) => {
                self.learn_from(&error, &route).await;
                Err(error)
            }
        }
    }

    pub async fn route(&self) -> Result<Route, Error> {
        let authorization = self.credentials.authorization(self.timing.attempt_timeout).await?;
        Ok(Route { endpoint: self.endpoints.current(), authorization })
    }

    /// Keeps later attempts off the endpoint or the token that failed.
    pub async fn learn_from(&self, error: &Error, route: &Route) {
        if error.is_passing() {
            self.endpoints.leave(route.endpoint);
        }
        if let (Code::Unauthenticated, Some(authorization)) = (error.code, &route.authorization) {
            self.credentials.discard(authorization).await;
        }
    }
}

pub async fn within<T>(limit: Duration, answer: impl Future<Output = Result<T, Status>>) -> Result<T, Error> {
    let answer = timeout(limit, answer).await.map_err(|_| Error::no_answer(&format!("nothing came for {limit:?}")))?;
    Ok(answer?)
}
