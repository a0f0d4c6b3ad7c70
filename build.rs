//! Compiles the protos with protox, so that building needs no `protoc`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    println!("cargo::rerun-if-changed=migrations");
    let mut files =
        fs::read_dir("proto/tallykeep/v1")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let descriptors = protox::compile(files, ["proto"])?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    let generator = || tonic_prost_build::configure().codec_path("crate::grpc::codec::Codec");
    generator().build_server(false).compile_fds(descriptors.clone())?;

    // prost derives Eq and Hash only for simple messages, so a new field could take them from a released one.
    let messages = out.join("tallykeep.v1.rs");
    let code = fs::read_to_string(&messages)?;
    fs::write(messages, code.replace("PartialEq, ::prost::", "PartialEq, Eq, Hash, ::prost::"))?;

    // The server traits stay private, since every new RPC would break whoever had implemented them.
    fs::create_dir_all(out.join("server"))?;
    generator()
        .build_client(false)
        .extern_path(".tallykeep.v1", "crate::v1")
        .out_dir(out.join("server"))
        .compile_fds(descriptors)?;
    Ok(())
}
