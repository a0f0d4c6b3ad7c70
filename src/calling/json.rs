//! Messages as JSON.

use std::sync::LazyLock;

use anyhow::Context;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};

use crate::proto::DESCRIPTORS;

fn descriptor(name: &str) -> anyhow::Result<MessageDescriptor> {
    static POOL: LazyLock<Option<DescriptorPool>> = LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).ok());
    let found = POOL.as_ref().and_then(|pool| pool.get_message_by_name(&format!("tallykeep.v1.{name}")));
    found.context("no such message")
}

/// A message of `tallykeep.v1` as the JSON that the HTTP interface would send.
pub fn to_json(name: &str, message: &impl Message) -> anyhow::Result<serde_json::Value> {
    let message = DynamicMessage::decode(descriptor(name)?, message.encode_to_vec().as_slice())?;
    Ok(message
        .serialize_with_options(serde_json::value::Serializer, &SerializeOptions::new().skip_default_fields(false))?)
}

/// A field that this build does not know is an error, since it would be lost.
pub fn from_json<M: Message + Default>(name: &str, json: serde_json::Value) -> anyhow::Result<M> {
    Ok(DynamicMessage::deserialize(descriptor(name)?, json)?.transcode_to()?)
}
