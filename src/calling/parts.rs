//! Joining the replies that come as a stream of parts.

use prost::Message;
use tonic::{Status, Streaming};

use crate::catalog::Source;
use crate::v1;

pub struct Export {
    pub account: v1::ExportAccountResponse,
    pub has_older_history: bool,
}

/// Joins the parts of an export, with up to this many of the latest transactions.
pub async fn join_export(
    mut parts: Streaming<v1::ExportAccountResponse>,
    transactions: usize,
) -> Result<Export, Status> {
    // The state comes first, so once there is enough history there is everything.
    let mut all = v1::ExportAccountResponse::default();
    while all.transactions.len() <= transactions
        && let Some(part) = parts.message().await?
    {
        all.merge(part.encode_to_vec().as_slice()).map_err(|error| Status::from_error(error.into()))?;
    }
    let has_older_history = all.transactions.len() > transactions;
    all.transactions.truncate(transactions);
    Ok(Export { account: all, has_older_history })
}

pub struct CatalogJson {
    pub version: i64,
    pub json: Vec<u8>,
}

pub async fn join_catalog(mut parts: Streaming<v1::GetCatalogResponse>) -> Result<CatalogJson, Status> {
    let (mut version, mut json) = (0, Vec::new());
    while let Some(part) = parts.message().await? {
        version = part.version;
        json.extend(part.json);
    }
    Ok(CatalogJson { version, json })
}

pub struct CatalogFiles {
    pub version: i64,
    pub files: Vec<Source>,
}

pub async fn join_catalog_files(mut parts: Streaming<v1::GetCatalogFilesResponse>) -> Result<CatalogFiles, Status> {
    let (mut version, mut files) = (0, Vec::<Source>::new());
    while let Some(part) = parts.message().await? {
        version = part.version;
        match files.last_mut().filter(|last| last.name == part.name) {
            Some(last) => last.bytes.extend(part.content),
            None => files.push(Source { name: part.name, bytes: part.content }),
        }
    }
    Ok(CatalogFiles { version, files })
}
