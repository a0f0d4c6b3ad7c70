//! `/healthz` and `/readyz`, for load balancers that can only GET.

use http::{Method, Request, Response, StatusCode};
use tonic::body::Body;

use crate::grpc::api::Api;

const ALIVE: &str = "/healthz";
const READY: &str = "/readyz";

pub fn is_probe(request: &Request<Body>) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD) && [ALIVE, READY].contains(&request.uri().path())
}

pub fn answer(api: &Api, request: &Request<Body>) -> Response<Body> {
    let obstacle = api.obstacle().filter(|_| request.uri().path() == READY);
    let mut response = Response::new(Body::new(format!("{}\n", obstacle.unwrap_or("ok"))));
    if obstacle.is_some() {
        *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
    }
    response
}
