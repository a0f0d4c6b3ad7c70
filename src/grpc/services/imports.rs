//! `ImportService`

use tonic::Request;

use crate::grpc::api::{Api, Reply};
use crate::grpc::auth;
use crate::grpc::proto::generated::import_service_server::ImportService;
use crate::messages::render;
use crate::rules::currency::Bundle;
use crate::rules::totals::{self, Totals};
use crate::rules::{AccountId, Name, import};
use crate::v1::{self, operation::Operation as Wire};

const MAX_IMPORT_IDS: usize = 1000;
const MAX_BALANCES: usize = 10_000;

#[tonic::async_trait]
impl ImportService for Api {
    async fn import_account(&self, request: Request<v1::ImportAccountRequest>) -> Reply<v1::ImportAccountResponse> {
        self.write_one(request.map(Wire::ImportAccount)).await
    }

    async fn get_account_totals(
        &self,
        request: Request<v1::GetAccountTotalsRequest>,
    ) -> Reply<v1::GetAccountTotalsResponse> {
        let (caller, request) = auth::split(request)?;
        let account = AccountId::parse("account_id", &request.account_id)?;
        self.answer(&caller, |draft| {
            let mut sum = Totals::default();
            totals::by_holder(draft, &account)?.values().for_each(|totals| sum.add(totals));
            let Totals { stacks, units, balances, uses } = sum;
            let balances = balances.into_iter().take(MAX_BALANCES).collect();
            Ok(v1::GetAccountTotalsResponse {
                sequence: draft.sequence(&account)?,
                server_time_unix_millis: draft.now_millis,
                stacks,
                units,
                balances: render::quantities(&Bundle { currencies: balances, ..Bundle::default() }),
                uses,
                import_ids: import::past_ids(draft, &account)?.take(MAX_IMPORT_IDS).map(Name::to_string).collect(),
            })
        })
        .await
    }
}
