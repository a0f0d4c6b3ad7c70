//! `tallykeep health`, for containers that have no gRPC probe of their own.

use super::output::say;
use super::remote::Remote;
use crate::calling;

pub async fn run(remote: &Remote) -> anyhow::Result<()> {
    anyhow::ensure!(
        calling::is_serving(remote.connect().await?).await?,
        "{} is not serving: it is stopping, or its database is away or takes no writes",
        remote.endpoint
    );
    Ok(say("serving")?)
}
