//! Each of `tallykeep economy`'s questions, as calls and the rows of their replies.

use super::report::Report;
use super::{By, Gainers, OneThing, Order, Per, Series, Staff, Things};
use crate::calling::{Connection, Status};
use crate::rules::economy::ranking::PLACES;
use crate::rules::{DAY_MILLIS, HOUR_MILLIS};
use crate::sheet::writing::Cell::{self, Flag, Number, Text, Time};
use crate::v1::{self, economy_service_client::EconomyServiceClient};

const PAGE_SIZE: usize = 1000;

type Answer = Result<Report, Status>;

pub struct Asker {
    client: EconomyServiceClient<Connection>,
    limit: usize,
}

/// One reply's part of a report.
struct Page {
    rows: Vec<Vec<Cell>>,
    next_page_token: String,
    as_of_millis: Option<i64>,
}

/// Fetches pages until there are `limit` rows, or no more. `fetch` is given the page's token.
async fn collect(
    limit: usize,
    columns: &[&'static str],
    mut fetch: impl AsyncFnMut(String) -> Result<Page, Status>,
) -> Answer {
    let mut report = Report { columns: columns.to_vec(), ..Report::default() };
    let mut page_token = String::new();
    loop {
        let page = fetch(page_token).await?;
        page_token = page.next_page_token;
        // A report is as old as its first page.
        report.as_of_millis = report.as_of_millis.or(page.as_of_millis);
        report.rows.extend(page.rows);
        if page_token.is_empty() || report.rows.len() >= limit {
            report.is_cut = !page_token.is_empty() || report.rows.len() > limit;
            report.rows.truncate(limit);
            return Ok(report);
        }
    }
}

/// A top list comes whole, in one reply.
fn top_list(columns: &[&'static str], rows: impl Iterator<Item = Vec<Cell>>, as_of_millis: i64) -> Report {
    Report { columns: columns.to_vec(), rows: rows.collect(), as_of_millis: Some(as_of_millis), is_cut: false }
}

impl Things {
    fn column(&self) -> &'static str {
        if self.item.is_some() || self.every_item { "item" } else { "currency" }
    }
}

impl Series {
    fn split(&self) -> i32 {
        i32::from(match self.by {
            None => v1::Split::Unspecified,
            Some(By::Operation) => v1::Split::Operation,
            Some(By::Offer) => v1::Split::Offer,
            Some(By::Loot) => v1::Split::LootTable,
        })
    }

    fn columns(&self, thing: &'static str, amounts: &[&'static str]) -> Vec<&'static str> {
        let mut columns = vec!["start", thing];
        columns.extend(self.by.map(|by| match by {
            By::Operation => "operation",
            By::Offer => "offer",
            By::Loot => "loot",
        }));
        columns.extend(amounts);
        columns
    }

    /// At most one of `parts` is set.
    fn row(&self, start_millis: i64, thing: String, parts: [String; 3], amounts: &[i64]) -> Vec<Cell> {
        let mut row = vec![Time(start_millis), Text(thing)];
        row.extend(self.by.map(|_| Text(parts.concat())));
        row.extend(amounts.iter().copied().map(Number));
        row
    }
}

impl Asker {
    pub fn new(connection: Connection, limit: usize) -> Self {
        Self { client: EconomyServiceClient::new(connection), limit }
    }

    fn page_size(&self) -> i32 {
        self.limit.min(PAGE_SIZE) as i32
    }

    /// The default goes by the game's time, which a test clock may have moved.
    async fn start_of(&mut self, series: &Series) -> Result<i64, Status> {
        if let Some(from) = series.from {
            return Ok(from);
        }
        let request = v1::ListSupplyRequest { page_size: 1, ..Default::default() };
        let end = match series.until {
            Some(until) => until - 1,
            None => self.client.list_supply(request).await?.into_inner().as_of_unix_millis,
        };
        let earlier_rows_millis = match series.per {
            Per::Hour => 23 * HOUR_MILLIS,
            Per::Day => 6 * DAY_MILLIS,
        };
        Ok((end - earlier_rows_millis).max(0))
    }

    pub async fn supply(&mut self, things: Things) -> Answer {
        let column = things.column();
        let mut request = v1::ListSupplyRequest {
            currency_id: things.currency.unwrap_or_default(),
            definition_id: things.item.unwrap_or_default(),
            every_item: things.every_item,
            page_size: self.page_size(),
            page_token: String::new(),
        };
        let row = |it: v1::Supply| {
            let id = it.currency_id + &it.definition_id;
            vec![Text(id), Number(it.amount), Number(it.opening), Number(it.sources), Number(it.sinks)]
        };
        collect(self.limit, &[column, "supply", "opening", "sources", "sinks"], async |page_token| {
            request.page_token = page_token;
            let page = self.client.list_supply(request.clone()).await?.into_inner();
            let rows = page.supplies.into_iter().map(row).collect();
            Ok(Page { rows, next_page_token: page.next_page_token, as_of_millis: Some(page.as_of_unix_millis) })
        })
        .await
    }

    pub async fn flows(&mut self, things: Things, series: Series) -> Answer {
        let columns = series.columns(things.column(), &["sources", "sinks", "net"]);
        let mut request = v1::ListFlowsRequest {
            currency_id: things.currency.unwrap_or_default(),
            definition_id: things.item.unwrap_or_default(),
            every_item: things.every_item,
            granularity: series.per.granularity(),
            from_unix_millis: self.start_of(&series).await?,
            until_unix_millis: series.until.unwrap_or(0),
            split: series.split(),
            page_size: self.page_size(),
            page_token: String::new(),
        };
        let row = |it: v1::Flow| {
            let amounts = [it.sources, it.sinks, it.sources.saturating_sub(it.sinks)];
            let parts = [it.operation, it.offer_id, it.loot_id];
            series.row(it.start_unix_millis, it.currency_id + &it.definition_id, parts, &amounts)
        };
        collect(self.limit, &columns, async |page_token| {
            request.page_token = page_token;
            let page = self.client.list_flows(request.clone()).await?.into_inner();
            let rows = page.flows.into_iter().map(row).collect();
            Ok(Page { rows, next_page_token: page.next_page_token, as_of_millis: Some(page.as_of_unix_millis) })
        })
        .await
    }

    pub async fn uses(&mut self, action_tag: String, series: Series) -> Answer {
        let mut request = v1::ListLimitUsesRequest {
            action_tag,
            granularity: series.per.granularity(),
            from_unix_millis: self.start_of(&series).await?,
            until_unix_millis: series.until.unwrap_or(0),
            split: series.split(),
            page_size: self.page_size(),
            page_token: String::new(),
        };
        let row = |it: v1::LimitUses| {
            let parts = [it.operation, it.offer_id, it.loot_id];
            series.row(it.start_unix_millis, it.action_tag, parts, &[it.used, it.given])
        };
        collect(self.limit, &series.columns("limit", &["used", "given"]), async |page_token| {
            request.page_token = page_token;
            let page = self.client.list_limit_uses(request.clone()).await?.into_inner();
            let rows = page.uses.into_iter().map(row).collect();
            Ok(Page { rows, next_page_token: page.next_page_token, as_of_millis: Some(page.as_of_unix_millis) })
        })
        .await
    }

    pub async fn holders(&mut self, thing: OneThing) -> Answer {
        let request = v1::ListTopHoldersRequest {
            currency_id: thing.currency.unwrap_or_default(),
            definition_id: thing.item.unwrap_or_default(),
            count: self.limit.min(PLACES) as i32,
        };
        let list = self.client.list_top_holders(request).await?.into_inner();
        let rows = list.holders.into_iter().map(|it| vec![Text(it.account_id), Number(it.amount)]);
        Ok(top_list(&["account", "amount"], rows, list.as_of_unix_millis))
    }

    pub async fn gainers(&mut self, Gainers { thing, per, at, order }: Gainers) -> Answer {
        let order = match order {
            Order::Net => v1::GainOrder::Net,
            Order::Gained => v1::GainOrder::Gained,
            Order::Lost => v1::GainOrder::Lost,
        };
        let request = v1::ListTopGainersRequest {
            currency_id: thing.currency.unwrap_or_default(),
            definition_id: thing.item.unwrap_or_default(),
            count: self.limit.min(PLACES) as i32,
            granularity: per.granularity(),
            at_unix_millis: at.unwrap_or(0),
            order: order.into(),
        };
        let list = self.client.list_top_gainers(request).await?.into_inner();
        let row = |it: v1::Gainer| vec![Text(it.account_id), Number(it.net), Number(it.gained), Number(it.lost)];
        let rows = list.gainers.into_iter().map(row);
        Ok(top_list(&["account", "net", "gained", "lost"], rows, list.as_of_unix_millis))
    }

    pub async fn accounts(&mut self, prefix: String) -> Answer {
        let mut request = v1::ListAccountsRequest { prefix, page_size: self.page_size(), page_token: String::new() };
        let row = |it: v1::AccountMatch| {
            let created = Time(it.created_unix_millis);
            vec![Text(it.account_id), Text(it.character_id), created, Number(it.sequence), Flag(it.frozen)]
        };
        collect(self.limit, &["account", "character", "created", "writes", "frozen"], async |page_token| {
            request.page_token = page_token;
            let page = self.client.list_accounts(request.clone()).await?.into_inner();
            let rows = page.accounts.into_iter().map(row).collect();
            Ok(Page { rows, next_page_token: page.next_page_token, as_of_millis: None })
        })
        .await
    }

    pub async fn characters(&mut self, account_id: String) -> Answer {
        let mut request =
            v1::ListCharactersRequest { account_id, page_size: self.page_size(), page_token: String::new() };
        let row = |it: v1::CharacterSummary| {
            vec![Text(it.character_id), Time(it.created_unix_millis), Flag(it.holds_anything)]
        };
        collect(self.limit, &["character", "created", "holds_anything"], async |page_token| {
            request.page_token = page_token;
            let page = self.client.list_characters(request.clone()).await?.into_inner();
            let rows = page.characters.into_iter().map(row).collect();
            Ok(Page { rows, next_page_token: page.next_page_token, as_of_millis: None })
        })
        .await
    }

    pub async fn staff(&mut self, staff: Staff) -> Answer {
        let mut request = v1::ListStaffActionsRequest {
            caller: staff.caller.unwrap_or_default(),
            account_id: staff.account.unwrap_or_default(),
            from_unix_millis: staff.from.unwrap_or(0),
            until_unix_millis: staff.until.unwrap_or(0),
            page_size: self.page_size(),
            page_token: String::new(),
        };
        let columns = ["time", "caller", "operations", "account", "character", "reason", "request", "details"];
        collect(self.limit, &columns, async |page_token| {
            request.page_token = page_token;
            let page = self.client.list_staff_actions(request.clone()).await?.into_inner();
            let rows = page.actions.into_iter().map(staff_row).collect();
            Ok(Page { rows, next_page_token: page.next_page_token, as_of_millis: None })
        })
        .await
    }
}

fn staff_row(action: v1::StaffAction) -> Vec<Cell> {
    let player = action.player.unwrap_or_default();
    let account = if action.account_erased { "(erased)".to_owned() } else { player.account_id };
    vec![
        Time(action.time_unix_millis),
        Text(action.caller),
        Text(action.operations.join(" ")),
        Text(account),
        Text(player.character_id),
        Text(action.reason),
        Text(action.request_id),
        Text(action.details),
    ]
}
