//! Compiles the protos with protox, so that building needs no `protoc`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use heck::ToUpperCamelCase;
use prost::Message;
use prost_types::FileDescriptorSet;

/// The messages that the first release made `Copy`. They can gain no text or list.
const COPY_MESSAGES: [&str; 8] = [
    "BindingDefinition",
    "DurabilityPiece",
    "EnhancePiece",
    "ExpiringDefinition",
    "ExpiringPiece",
    "SetClockRequest",
    "SetClockResponse",
    "StackableDefinition",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    println!("cargo::rerun-if-changed=migrations");
    let mut files =
        fs::read_dir("proto/tallykeep/v1")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let descriptors = protox::compile(files, ["proto"])?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    fs::write(out.join("requests.rs"), client_requests(&descriptors)?)?;
    tonic_prost_build::configure()
        .codec_path("crate::proto::codec::Codec")
        .build_server(false)
        .compile_fds(descriptors.clone())?;

    let messages = out.join("tallykeep.v1.rs");
    fs::write(&messages, with_lasting_derives(&fs::read_to_string(&messages)?))?;

    // The server traits stay private, since every new RPC would break whoever had implemented them.
    fs::create_dir_all(out.join("server"))?;
    tonic_prost_build::configure()
        .codec_path("crate::grpc::codec::Codec")
        .build_client(false)
        .extern_path(".tallykeep.v1", "crate::v1")
        .out_dir(out.join("server"))
        .compile_fds(descriptors)?;
    Ok(())
}

/// prost derives `Copy`, `Eq` and `Hash` only for simple messages, so a new field could take them from a released one.
/// Here every message is `Eq` and `Hash`, and no new one is `Copy`.
fn with_lasting_derives(code: &str) -> String {
    let derives = "PartialEq, Eq, Hash, ::prost::Message)]\npub struct";
    let mut code = code.replace("PartialEq, ::prost::", "PartialEq, Eq, Hash, ::prost::");
    code = code.replace(&format!("Copy, {derives}"), derives);
    for name in COPY_MESSAGES {
        code = code.replace(&format!("{derives} {name} "), &format!("Copy, {derives} {name} "));
    }
    code
}

/// Which requests the client takes as reads and as writes, for the macros in `src/client/requests.rs`.
fn client_requests(descriptors: &FileDescriptorSet) -> Result<String, Box<dyn Error>> {
    let mut messages = descriptors.file.iter().flat_map(|file| &file.message_type);
    let operation = messages.find(|message| message.name() == "Operation").ok_or("the protos have no Operation")?;
    let operations = Vec::from_iter(operation.field.iter().map(|field| field.name().to_upper_camel_case()));

    let mut code = String::new();
    for service in descriptors.file.iter().flat_map(|file| &file.service) {
        for method in service.method.iter().filter(|method| !method.server_streaming()) {
            let name = method.name();
            let path = format!("/tallykeep.v1.{}/{name}", service.name());
            code += &format!("rpc!({name}Request, {name}Response, {path:?});\n");
            if ["Get", "List", "CanUse", "CreatePlayerToken"].iter().any(|start| name.starts_with(start)) {
                code += &format!("impl Read for v1::{name}Request {{}}\n");
            }
        }
    }
    let pairs = Vec::from_iter(operations.iter().map(|name| format!("{name}({name}Request)")));
    Ok(code + &format!("operations!({});\n", pairs.join(", ")))
}
