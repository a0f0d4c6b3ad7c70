//! The API's clients, calling as the signed-in person.

use http::StatusCode;

use super::problem::Problem;
use crate::calling::Status;
use crate::grpc::LocalConnection;
use crate::v1::action_limit_service_client::ActionLimitServiceClient;
use crate::v1::admin_service_client::AdminServiceClient;
use crate::v1::economy_service_client::EconomyServiceClient;
use crate::v1::inventory_service_client::InventoryServiceClient;
use crate::v1::mail_service_client::MailServiceClient;
use crate::v1::support_service_client::SupportServiceClient;
use crate::v1::transaction_service_client::TransactionServiceClient;

/// The most that the API gives at once.
pub const FULL_PAGE: i32 = 1000;
const MAX_PAGES: usize = 200;

#[derive(Clone)]
pub struct Api(pub LocalConnection);

impl Api {
    pub fn admin(&self) -> AdminServiceClient<LocalConnection> {
        AdminServiceClient::new(self.0.clone())
    }

    pub fn economy(&self) -> EconomyServiceClient<LocalConnection> {
        EconomyServiceClient::new(self.0.clone())
    }

    pub fn inventory(&self) -> InventoryServiceClient<LocalConnection> {
        InventoryServiceClient::new(self.0.clone())
    }

    pub fn limits(&self) -> ActionLimitServiceClient<LocalConnection> {
        ActionLimitServiceClient::new(self.0.clone())
    }

    pub fn mail(&self) -> MailServiceClient<LocalConnection> {
        MailServiceClient::new(self.0.clone())
    }

    pub fn support(&self) -> SupportServiceClient<LocalConnection> {
        SupportServiceClient::new(self.0.clone())
    }

    pub fn transactions(&self) -> TransactionServiceClient<LocalConnection> {
        TransactionServiceClient::new(self.0.clone())
    }
}

/// The whole of a list. `fetch` is given a page's token, and returns its entries and the next token.
pub async fn every_page<T, F>(mut fetch: impl FnMut(String) -> F) -> Result<Vec<T>, Problem>
where
    F: Future<Output = Result<(Vec<T>, String), Status>>,
{
    let (mut all, mut page_token) = (Vec::new(), String::new());
    for _ in 0..MAX_PAGES {
        let (entries, next_page_token) = fetch(page_token).await?;
        all.extend(entries);
        if next_page_token.is_empty() {
            return Ok(all);
        }
        page_token = next_page_token;
    }
    let detail = format!("This list has more than {} entries. Choose a part of it.", all.len());
    Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "Too much to show", detail))
}
