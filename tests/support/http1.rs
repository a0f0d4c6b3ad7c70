//! A plain HTTP/1.1 client.

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::PATIENCE;

pub const JSON: (&str, &str) = ("content-type", "application/json");

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Incoming,
    unread: Vec<u8>,
}

impl Answer {
    async fn read_more(&mut self) {
        let frame = tokio::time::timeout(PATIENCE, self.body.frame()).await.expect("nothing came");
        self.unread.extend(frame.unwrap().unwrap().into_data().unwrap());
    }

    /// The next message of a gRPC-Web reply.
    pub async fn message(&mut self) -> Vec<u8> {
        loop {
            if let Some([_, length @ ..]) = self.unread.first_chunk::<5>()
                && let Some(message) = self.unread[5..].get(..u32::from_be_bytes(*length) as usize)
            {
                return self.unread.drain(..5 + message.len()).skip(5).collect();
            }
            self.read_more().await;
        }
    }

    pub async fn line(&mut self) -> Value {
        while !self.unread.contains(&b'\n') {
            self.read_more().await;
        }
        let end = self.unread.iter().position(|byte| *byte == b'\n').unwrap();
        serde_json::from_slice(self.unread.drain(..=end).as_slice()).unwrap()
    }

    pub async fn bytes(self) -> Bytes {
        self.body.collect().await.unwrap().to_bytes()
    }
}

pub async fn send_on(
    socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: impl Into<Bytes>,
) -> Answer {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await.unwrap();
    tokio::spawn(connection);
    let mut request = http::Request::builder().method(method).uri(path);
    if !headers.iter().any(|(name, _)| *name == "host") {
        request = request.header("host", "localhost");
    }
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let (head, body) = sender.send_request(request.body(Full::new(body.into())).unwrap()).await.unwrap().into_parts();
    Answer { status: head.status, headers: head.headers, body, unread: Vec::new() }
}

pub async fn send(address: &str, method: &str, path: &str, headers: &[(&str, &str)], body: impl Into<Bytes>) -> Answer {
    send_on(TcpStream::connect(address).await.unwrap(), method, path, headers, body).await
}
