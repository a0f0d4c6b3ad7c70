//! All of the import's tables: their rows are gathered by account, in whatever order they come.

use std::collections::BTreeMap;
use std::thread;

use foldhash::HashMap;
use jiff::tz::TimeZone;

use super::Args;
use super::plan::{Plan, Planner};
use super::problems::{InputFiles, InputPlace, Problems};
use super::rows::RowReader;
use super::table::{Field, Table};
use crate::cli::output::Steps;
use crate::rules::catalog::Catalog;
use crate::rules::import::{Fidelity, List};
use crate::rules::{AccountId, quoted};
use crate::sheet::Row;

pub struct Tables {
    all: Vec<Table>,
    time_zone: Option<TimeZone>,
}

type RowsOfAccount<'a> = (AccountId, Vec<(&'a Table, Row<'a>)>);

impl Tables {
    pub fn read(args: &Args, catalog: &Catalog, problems: &mut Problems) -> anyhow::Result<Self> {
        let mut all = Vec::new();
        for (list, path) in args.tables() {
            all.extend(Table::read(list, path, &args.ignore_column, catalog, problems)?);
        }
        if args.id_map.is_some() && problems.errors() == 0 && !all.iter().any(|table| table.has(Field::ExternalId)) {
            anyhow::bail!("--id-map needs --items with a column external_id");
        }
        Ok(Self { all, time_zone: args.time_zone.clone() })
    }

    /// In order of account.
    pub fn plan(&self, planner: &Planner, problems: &mut Problems) -> Vec<Plan> {
        let accounts = self.by_account(planner.catalog, problems);
        let steps = Steps::begin("Checking the files' accounts", accounts.len());
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let mut plans = Vec::with_capacity(accounts.len());
        thread::scope(|scope| {
            let shares = accounts.chunks(accounts.len().div_ceil(threads).max(1));
            let workers = Vec::from_iter(shares.map(|share| scope.spawn(|| self.plan_share(share, planner, &steps))));
            for worker in workers {
                let (planned, found) = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                plans.extend(planned);
                problems.absorb(found);
            }
        });
        plans
    }

    fn plan_share(&self, accounts: &[RowsOfAccount], planner: &Planner, steps: &Steps) -> (Vec<Plan>, Problems) {
        let (mut plans, mut problems) = (Vec::new(), Problems::default());
        for (account, rows) in accounts {
            let mut lines = Vec::with_capacity(rows.len());
            for (table, row) in rows {
                lines.extend(self.reader(table, *row, planner.catalog, &mut problems).line(account));
            }
            // The sound rows are tried even so, to find all that is wrong in one run.
            let is_whole = lines.len() == rows.len();
            plans.extend(planner.plan(account.clone(), lines, self, &mut problems).filter(|_| is_whole));
            steps.advance(1);
        }
        (plans, problems)
    }

    fn reader<'a>(
        &'a self,
        table: &'a Table,
        row: Row<'a>,
        catalog: &'a Catalog,
        problems: &'a mut Problems,
    ) -> RowReader<'a> {
        RowReader { table, row, catalog, time_zone: self.time_zone.as_ref(), problems }
    }

    fn by_account(&self, catalog: &Catalog, problems: &mut Problems) -> Vec<RowsOfAccount<'_>> {
        let mut accounts = BTreeMap::<AccountId, Vec<_>>::new();
        for table in &self.all {
            check_external_ids_differ(table, problems);
            for row in table.sheet.body() {
                if let Some(account) = self.reader(table, row, catalog, problems).account() {
                    accounts.entry(account).or_default().push((table, row));
                }
            }
        }
        accounts.into_iter().collect()
    }
}

/// One item in two rows would be made twice.
fn check_external_ids_differ(table: &Table, problems: &mut Problems) {
    let Some(column) = table.position_of(Field::ExternalId) else { return };
    let mut first_rows = HashMap::default();
    for row in table.sheet.body() {
        let Some(id) = row.cell(column).filter(|cell| !super::rows::is_null(*cell)) else { continue };
        let first = *first_rows.entry(id.raw()).or_insert(row.number());
        if first != row.number() {
            let message = format!("external_id {} is also that of row {first}", quoted(id.raw()));
            problems.error(table.place(row, Some(column)), "repeated", message);
        }
    }
}

impl InputFiles for Tables {
    fn fidelity(&self) -> Fidelity {
        Fidelity::ByCatalog
    }

    fn place(&self, list: List, origin: usize, field: &str) -> InputPlace {
        let table = self.all.iter().find(|table| table.list == list);
        table.map_or_else(
            || InputPlace::line("", 0),
            |table| table.place_of_request_field(table.sheet.row(origin), field),
        )
    }
}
