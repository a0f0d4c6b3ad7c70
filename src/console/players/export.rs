//! An account's data as one file, for a data request.

use axum::response::Response;

use crate::calling;
use crate::console::download;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::v1;

/// The whole export is held in memory.
const MAX_TRANSACTIONS: usize = 20_000;

/// As `tallykeep export --history` writes it.
pub async fn download(visit: Visit) -> Result<Response, Problem> {
    let account_id = visit.query().required("account")?;
    let request = calling::without_static_data(v1::ExportAccountRequest { account_id: account_id.clone() });
    let parts = visit.api.support().max_decoding_message_size(usize::MAX).export_account(request).await?;
    let export = calling::join_export(parts.into_inner(), MAX_TRANSACTIONS).await?;
    if export.has_older_history {
        return Err(Problem::invalid(format!(
            "This account has more than {MAX_TRANSACTIONS} transactions. \
             An engineer can run `tallykeep export --history`."
        )));
    }
    let json = tokio::task::spawn_blocking(move || {
        calling::to_json("ExportAccountResponse", &export.account).map(|json| format!("{json}\n"))
    });
    let json = json.await.map_err(Problem::internal)?.map_err(Problem::internal)?;
    Ok(download::file(&format!("{account_id}.json"), json.into_bytes()))
}
