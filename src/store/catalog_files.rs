//! The `catalog_files` and `startup_digests` tables: the files behind each version, and which files replicas have started with.

use super::connection::Connection;
use super::error::Result;
use super::statement::Statement;
use crate::rules::catalog::Source;

pub type Digest = [u8; 32];

/// Whether a replica has started with some files before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seen {
    Never,
    /// Yes, and with other files since.
    Earlier,
    Last,
}

impl Connection {
    /// In order of name. There are none for a version that the first release published.
    pub async fn catalog_files(&mut self, version: i64) -> Result<Vec<Source>> {
        let mut statement = Statement::new("select name, content from catalog_files where version = ? order by name");
        let rows = statement.bind(version).fetch(self).await?;
        Ok(rows.into_iter().map(|(name, bytes)| Source { name, bytes }).collect())
    }

    /// Replaces those that the version has. Their names must differ.
    pub async fn save_catalog_files(&mut self, version: i64, files: &[Source]) -> Result<()> {
        Statement::new("delete from catalog_files where version = ?").bind(version).execute(self).await?;
        Statement::new("insert into catalog_files select ?, * from unnest(?::text[], ?::bytea[])")
            .bind(version)
            .column(files, |file| file.name.as_str())
            .column(files, |file| file.bytes.as_slice())
            .execute(self)
            .await
    }

    /// Whether any of the digests was noted, by this release or by the first.
    pub async fn startup_files_seen(&mut self, digests: &[Digest]) -> Result<Seen> {
        let mut statement = Statement::new(
            "select bool_or(is_latest) from (
                 select digest, is_latest from startup_digests
                 union all
                 select files_digest, version = max(version) over () and not exists (table startup_digests)
                 from catalogs where files_digest is not null
             ) noted
             where digest = any(?)",
        );
        Ok(match statement.bind(digests).fetch_optional(self).await? {
            Some((Some(true),)) => Seen::Last,
            Some((Some(false),)) => Seen::Earlier,
            _ => Seen::Never,
        })
    }

    pub async fn note_startup_files(&mut self, digests: &[Digest]) -> Result<()> {
        Statement::new("update startup_digests set is_latest = false where is_latest").execute(self).await?;
        Statement::new(
            "insert into startup_digests select unnest(?::bytea[]), true on conflict (digest) do update set is_latest = true",
        )
        .bind(digests)
        .execute(self)
        .await
    }
}
