//! The `sessions` table: who is signed in to the console.

use super::connection::Connection;
use super::error::Result;
use super::statement::Statement;

/// How many browsers one person may be signed in with. One more ends their oldest session.
const SESSIONS_PER_PERSON: i64 = 16;

/// Of a session's secret.
pub type SessionDigest = [u8; 32];

#[derive(sqlx::FromRow)]
pub struct SignInRecord {
    pub name: String,
    /// `None` if they came through OpenID Connect.
    pub key_proof: Option<[u8; 32]>,
    pub issuer: String,
    pub groups: Vec<String>,
    pub expires_millis: i64,
}

impl Connection {
    pub async fn sign_in_record(&mut self, digest: &SessionDigest) -> Result<Option<SignInRecord>> {
        let sql = "select name, key_proof, issuer, groups, expires_millis from sessions where digest = ?";
        Statement::new(sql).bind(digest).fetch_optional(self).await
    }

    pub async fn save_sign_in(&mut self, digest: &SessionDigest, record: &SignInRecord) -> Result<()> {
        self.check_commits_finish().await?;
        Statement::new(
            "insert into sessions (digest, name, key_proof, issuer, groups, expires_millis) values (?, ?, ?, ?, ?, ?)",
        )
        .bind(digest)
        .bind(&record.name)
        .bind(record.key_proof)
        .bind(&record.issuer)
        .bind(&record.groups)
        .bind(record.expires_millis)
        .execute(self)
        .await
    }

    /// Removes everybody's expired sessions, and leaves this person room for one more.
    pub async fn prune_sign_ins(&mut self, name: &str, now_millis: i64) -> Result<()> {
        self.check_commits_finish().await?;
        Statement::new(
            "delete from sessions
             where expires_millis <= ?
                or digest in (select digest from sessions where name = ? order by expires_millis desc offset ?)",
        )
        .bind(now_millis)
        .bind(name)
        .bind(SESSIONS_PER_PERSON - 1)
        .execute(self)
        .await
    }

    pub async fn delete_sign_in(&mut self, digest: &SessionDigest) -> Result<()> {
        self.check_commits_finish().await?;
        Statement::new("delete from sessions where digest = ?").bind(digest).execute(self).await
    }
}
