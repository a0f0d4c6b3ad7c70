//! Applies a layer to some requests, and lets the rest go past it.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, Either, FutureExt};
use http::Request;
use tonic::body::Body;
use tower::{Layer, Service, ServiceExt};

type Condition = fn(&Request<Body>) -> bool;

pub struct OnlyIfLayer<L> {
    condition: Condition,
    layer: L,
}

impl<L> OnlyIfLayer<L> {
    pub fn new(condition: Condition, layer: L) -> Self {
        Self { condition, layer }
    }
}

impl<S: Clone, L: Layer<S>> Layer<S> for OnlyIfLayer<L> {
    type Service = OnlyIf<L::Service, S>;

    fn layer(&self, inner: S) -> Self::Service {
        OnlyIf { condition: self.condition, layered: Arc::new(self.layer.layer(inner.clone())), plain: inner }
    }
}

#[derive(Clone)]
pub struct OnlyIf<Layered, Plain> {
    condition: Condition,
    /// Shared, because the whole stack is cloned for each request.
    layered: Arc<Layered>,
    plain: Plain,
}

impl<Layered, Plain> Service<Request<Body>> for OnlyIf<Layered, Plain>
where
    Plain: Service<Request<Body>>,
    Layered: Service<Request<Body>, Response = Plain::Response, Error = Plain::Error> + Clone + Send + 'static,
    Layered::Future: Send,
{
    type Response = Plain::Response;
    type Error = Plain::Error;
    type Future = Either<BoxFuture<'static, Result<Self::Response, Self::Error>>, Plain::Future>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.plain.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        if (self.condition)(&request) {
            Either::Left(Layered::clone(&self.layered).oneshot(request).boxed())
        } else {
            Either::Right(self.plain.call(request))
        }
    }
}
