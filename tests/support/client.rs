//! A gRPC client that is written to in JSON, so that a test reads like its grpcurl line.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor, SerializeOptions};
use serde_json::{Value, json};
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::Channel;
use tonic::{Code, Status, Streaming};
use tonic_types::{ErrorInfo, StatusExt};

use super::{PATIENCE, int, list, text};

pub static DESCRIPTORS: LazyLock<DescriptorPool> = LazyLock::new(|| {
    DescriptorPool::decode(include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin")).as_slice()).unwrap()
});

pub fn method(rpc: &str) -> MethodDescriptor {
    let found = DESCRIPTORS.services().find_map(|service| service.methods().find(|method| method.name() == rpc));
    found.unwrap_or_else(|| panic!("there is no RPC {rpc}"))
}

/// `ada` is that account's character `main`, `ada/mage` another, and `ada/` the account alone.
pub fn player(name: &str) -> Value {
    let (account, character) = name.split_once('/').unwrap_or((name, "main"));
    json!({"account_id": account, "character_id": character})
}

/// So much gold, as a list of quantities.
pub fn gold(amount: i64) -> Value {
    json!([{"currency_id": "gold", "amount": amount}])
}

/// An operation of an `Execute`.
pub fn operation(name: &str, who: &str, mut fields: Value) -> Value {
    fields["player"] = player(who);
    json!({name: fields})
}

pub fn to_json(message: &DynamicMessage) -> Value {
    let options =
        SerializeOptions::new().use_proto_field_name(true).stringify_64_bit_integers(false).skip_default_fields(false);
    message.serialize_with_options(serde_json::value::Serializer, &options).unwrap()
}

pub fn to_message(descriptor: MessageDescriptor, json: &Value) -> DynamicMessage {
    DynamicMessage::deserialize(descriptor, json).unwrap_or_else(|error| panic!("{error}: {json}"))
}

/// The part of an error that programs rely on.
#[track_caller]
pub fn error_info(status: &Status) -> ErrorInfo {
    let info = status.get_details_error_info().unwrap_or_else(|| panic!("there is no ErrorInfo in {status}"));
    assert_eq!(info.domain, "tallykeep");
    info
}

#[derive(Clone)]
struct Dynamic(MethodDescriptor);

impl Codec for Dynamic {
    type Encode = Vec<u8>;
    type Decode = Value;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        self.clone()
    }

    fn decoder(&mut self) -> Self {
        self.clone()
    }
}

impl Encoder for Dynamic {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, bytes: Vec<u8>, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        bytes::BufMut::put_slice(buffer, &bytes);
        Ok(())
    }
}

impl Decoder for Dynamic {
    type Item = Value;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Value>, Status> {
        Ok(Some(to_json(&DynamicMessage::decode(self.0.output(), buffer).unwrap())))
    }
}

#[derive(Clone)]
pub struct Client {
    pub channel: Channel,
    pub headers: BTreeMap<&'static str, String>,
    /// Goes into every request that takes a player and names none.
    player: Option<Value>,
}

impl Client {
    pub fn new(channel: Channel) -> Self {
        Self { channel, headers: BTreeMap::new(), player: None }
    }

    pub fn to(address: &str) -> Self {
        Self::new(Channel::from_shared(format!("http://{address}")).unwrap().connect_lazy())
    }

    pub fn player(&self, name: &str) -> Self {
        Self { player: Some(player(name)), ..self.clone() }
    }

    pub fn key(&self, key: &str) -> Self {
        self.header("authorization", &format!("Bearer {key}"))
    }

    pub fn header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(name, value.to_owned());
        client
    }

    /// Makes any call. On the wire, a unary reply is a stream of one message.
    pub async fn open(&self, rpc: &str, mut body: Value) -> Result<Frames, Status> {
        let method = method(rpc);
        if let Some(player) = self.player.as_ref().filter(|_| method.input().get_field_by_name("player").is_some()) {
            body.as_object_mut().unwrap().entry("player").or_insert(player.clone());
        }
        self.open_encoded(rpc, to_message(method.input(), &body).encode_to_vec()).await
    }

    pub async fn open_encoded(&self, rpc: &str, message: Vec<u8>) -> Result<Frames, Status> {
        let (method, mut request) = (method(rpc), tonic::Request::new(message));
        for (name, value) in &self.headers {
            request.metadata_mut().insert(*name, value.parse().unwrap());
        }
        let path = format!("/{}/{rpc}", method.parent_service().full_name()).parse().unwrap();
        let mut grpc = tonic::client::Grpc::new(self.channel.clone());
        grpc.ready().await.map_err(|error| Status::unavailable(error.to_string()))?;
        Ok(Frames(grpc.server_streaming(request, path, Dynamic(method)).await?.into_inner()))
    }

    pub async fn attempt(&self, rpc: &str, body: Value) -> Result<Value, Status> {
        let mut frames = self.open(rpc, body).await?;
        let reply = frames.0.message().await?.ok_or_else(|| Status::unavailable("no reply"))?;
        if !method(rpc).is_server_streaming() {
            frames.0.trailers().await?;
        }
        Ok(reply)
    }

    pub async fn call(&self, rpc: &str, body: Value) -> Value {
        self.attempt(rpc, body).await.unwrap_or_else(|status| panic!("{rpc}: {status}"))
    }

    /// A write that must be allowed.
    pub async fn must(&self, rpc: &str, body: Value) -> Value {
        let reply = self.call(rpc, body).await;
        assert_eq!(reply["allowed"], true, "{rpc}: {reply}");
        reply
    }

    /// A write that must be refused, first of all for `reason`. Returns that refusal.
    pub async fn refused(&self, reason: &str, rpc: &str, body: Value) -> Value {
        let reply = self.call(rpc, body).await;
        assert_eq!(reply["allowed"], false, "{rpc}: {reply}");
        assert_eq!(reply["refusals"][0]["reason"], format!("REFUSAL_REASON_{reason}"), "{rpc}: {reply}");
        reply["refusals"][0].clone()
    }

    /// A call that must fail with `code`. Returns the message.
    pub async fn fails(&self, code: Code, rpc: &str, body: Value) -> String {
        let status = self.attempt(rpc, body).await.expect_err(rpc);
        assert_eq!(status.code(), code, "{rpc}: {status}");
        status.message().to_owned()
    }

    /// A call that must fail with `code`, and with `reason` in its `ErrorInfo`. Returns that.
    pub async fn fails_for(&self, code: Code, reason: &str, rpc: &str, body: Value) -> ErrorInfo {
        let status = self.attempt(rpc, body).await.expect_err(rpc);
        assert_eq!(status.code(), code, "{rpc}: {status}");
        let info = error_info(&status);
        assert_eq!(info.reason, reason, "{rpc}: {status}");
        info
    }

    pub async fn watch(&self, rpc: &str, body: Value) -> Frames {
        self.open(rpc, body).await.unwrap_or_else(|status| panic!("{rpc}: {status}"))
    }

    /// The list `field` of every page.
    pub async fn pages(&self, rpc: &str, mut body: Value, field: &str) -> Value {
        let mut all = Vec::new();
        loop {
            let page = self.call(rpc, body.clone()).await;
            all.extend_from_slice(list(&page[field]));
            if page["next_page_token"] == "" {
                return all.into();
            }
            body["page_token"] = page["next_page_token"].clone();
        }
    }

    pub async fn set_clock(&self, unix_millis: i64) {
        self.call("SetClock", json!({"unix_millis": unix_millis, "frozen": true})).await;
    }

    pub async fn consume(&self, tag: &str, amount: i64) -> Value {
        self.call("TryConsumeAction", json!({"action_tag": tag, "amount": amount})).await
    }

    pub async fn usage(&self, tag: &str) -> Value {
        self.call("GetUsage", json!({"action_tag": tag})).await["usage"].take()
    }

    pub async fn used(&self, tag: &str) -> i64 {
        int(&self.usage(tag).await["used_count"])
    }

    /// Creates items, and returns the id of the first stack.
    pub async fn grant(&self, definition: &str, count: i64) -> String {
        text(
            &self.must("CreateItem", json!({"definition_id": definition, "count": count})).await["items"][0]["item_id"],
        )
    }

    pub async fn item(&self, id: &str) -> Value {
        self.call("GetItem", json!({"item_id": id})).await["item"].take()
    }

    /// Every item, by container and slot.
    pub async fn items(&self) -> Value {
        let mut items = self.pages("ListItems", json!({"page_size": 1000}), "items").await;
        items.as_array_mut().unwrap().sort_by_key(|item| (text(&item["container_id"]), int(&item["slot"])));
        items
    }

    pub async fn earn(&self, gold: i64) {
        self.must("AdjustBalance", json!({"currency_id": "gold", "amount": gold})).await;
    }

    /// Gives each account its gold, in as few calls as it can.
    pub async fn earn_each(&self, earnings: impl IntoIterator<Item = (String, i64)>) {
        let mut requests = Vec::new();
        for (account, gold) in earnings {
            let earning = operation("adjust_balance", &account, json!({"currency_id": "gold", "amount": gold}));
            requests.push(json!({"operations": [earning]}));
        }
        for some in requests.chunks(1000) {
            self.call("Batch", json!({"requests": some, "brief": true})).await;
        }
    }

    pub async fn balance(&self, currency: &str) -> i64 {
        let balances = self.pages("ListBalances", json!({}), "balances").await;
        int(&list(&balances).iter().find(|it| it["currency_id"] == currency).unwrap()["amount"])
    }

    pub async fn gold(&self) -> i64 {
        self.balance("gold").await
    }

    pub async fn mail(&self) -> Value {
        self.pages("ListMail", json!({}), "mail").await
    }

    /// Sends a letter with these further fields, and returns what names it in a request.
    pub async fn send(&self, recipient: &str, mut fields: Value) -> Value {
        fields["recipient"] = player(recipient);
        json!({"mail_id": self.must("SendMail", fields).await["mail_id"]})
    }

    /// All of an account: each of the export's lists, joined.
    pub async fn export(&self, account: &str) -> Value {
        let mut frames = self.watch("ExportAccount", json!({"account_id": account})).await;
        let mut all = frames.next().await;
        while let Some(Value::Object(part)) = frames.0.message().await.unwrap() {
            for (name, value) in part {
                if let (Some(all), Value::Array(more)) = (all[&name].as_array_mut(), value) {
                    all.extend(more);
                }
            }
        }
        all
    }
}

pub struct Frames(pub Streaming<Value>);

impl Frames {
    async fn receive(&mut self) -> Result<Value, Status> {
        let received = tokio::time::timeout(PATIENCE, self.0.message()).await.expect("no frame came");
        received?.ok_or_else(|| Status::ok("the stream ended"))
    }

    pub async fn next(&mut self) -> Value {
        self.receive().await.unwrap()
    }

    /// Reads to the end, and returns how the stream ended.
    pub async fn end(&mut self) -> Status {
        loop {
            if let Err(status) = self.receive().await {
                return status;
            }
        }
    }
}
