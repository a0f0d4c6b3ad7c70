//! Setting the former shards aside, making the new ones, and putting those in service.

use super::resharding::Resharding;
use crate::store::connection::Connection;
use crate::store::error::{Error, Result};
use crate::store::hints::LISTENER_NAME;
use crate::store::layout::{Layout, LayoutId, MAX_SHARDS, SHARED_TABLES, quoted, shard_schemas, shard_tables};
use crate::store::schema::is_citus_worker;
use crate::store::session::Store;
use crate::store::statement::Statement;
use crate::store::stored_layout::StoredLayout;

/// Postgres would cut a longer name short.
const MAX_NAME_BYTES: usize = 63;
/// Replicas read it when they start, so every node of Citus needs it.
const MIGRATIONS_TABLE: &str = "_sqlx_migrations";

/// A database that no other `reshard` is at work on, and that this one has yet to change.
pub struct Situation {
    /// It holds the lock that keeps a second `reshard` out.
    connection: Connection,
    stored: StoredLayout,
    layout: Layout,
}

fn former_schemas(base: &str, shards: usize) -> Vec<String> {
    (0..shards).map(|number| format!("{base}_former_{number}")).collect()
}

/// Where shards are until they go into service. No replica knows these names, not even one that had as many shards.
fn new_schemas(base: &str, shards: usize) -> Vec<String> {
    (0..shards).map(|number| format!("{base}_new_{number}_of_{shards}")).collect()
}

impl Situation {
    /// [`Error::Locked`] means that another `reshard` is running.
    pub async fn of(store: &Store) -> Result<Self> {
        let mut connection = store.scanning_connection();
        // So that a statement does not go on for long, holding the lock, after this process has been killed.
        connection.command("set client_connection_check_interval = '1s'").await?;
        let sql = "select where pg_try_advisory_lock(hashtext(current_schema()), hashtext('reshard'))";
        if !Statement::new(sql).finds_any(&mut connection).await? {
            return Err(Error::Locked);
        }
        let stored = connection.stored_layout().await?;
        if stored.has_citus {
            check_coordinator(&mut connection).await?;
            // The session was set up for plain Postgres.
            connection.command("set plan_cache_mode = auto").await?;
        }
        Ok(Self { layout: connection.layout_of(&stored).await?, connection, stored })
    }

    /// Whether an earlier `reshard` stopped before its end.
    pub fn is_half_moved(&self) -> bool {
        self.stored.resharding_to.is_some()
    }

    /// Whether Citus would have so many shards.
    pub fn would_distribute(&self, shards: usize) -> bool {
        self.stored.has_citus && shards > 1
    }

    pub fn is_already(&self, shards: usize) -> bool {
        let is_placed = self.layout.is_distributed() == self.would_distribute(shards);
        !self.is_half_moved() && self.stored.shards == shards && is_placed
    }

    /// It also counts those that use another schema of the database.
    pub async fn has_replicas(&mut self) -> Result<bool> {
        let sql = "select from pg_stat_activity where datname = current_database() and application_name = ?";
        Statement::new(sql).bind(LISTENER_NAME).finds_any(&mut self.connection).await
    }

    /// Drops the former shards that an earlier run has replaced, and then failed to drop.
    pub async fn drop_leftovers(&mut self) -> Result<()> {
        if self.is_half_moved() {
            return Ok(());
        }
        self.connection.drop_shards(&former_schemas(&self.stored.base_schema, MAX_SHARDS)).await
    }

    /// Locks every replica out, and makes the new shards, unless an earlier run has.
    pub async fn begin(self, shards: usize) -> Result<Resharding> {
        let distributes = self.would_distribute(shards);
        let Self { connection, stored, .. } = self;
        let base = stored.base_schema;
        let (former, new) = (former_schemas(&base, stored.shards), new_schemas(&base, shards));
        let in_service = shard_schemas(&base, shards);
        if let Some(name) = former.iter().chain(&in_service).find(|name| name.len() > MAX_NAME_BYTES) {
            return Err(Error::Denied(format!("the schema {name:?} would have too long a name for Postgres")));
        }
        let mut resharding = Resharding {
            former: connection.store.with_layout(Layout::in_schemas(LayoutId::default(), &former, stored.has_citus)),
            new: Layout::in_schemas(LayoutId::default(), &new, distributes),
            connection,
            base_schema: base,
            has_citus: stored.has_citus,
        };
        match stored.resharding_to {
            None => resharding.set_former_shards_aside(&former).await?,
            Some(earlier) if earlier as usize != shards => resharding.abandon(earlier as usize).await?,
            Some(_) => {}
        }
        resharding.wait_for_writers().await?;
        for schema in &new {
            resharding.make_shard(schema).await?;
        }
        Ok(resharding)
    }
}

async fn check_coordinator(connection: &mut Connection) -> Result<()> {
    if connection.run(is_citus_worker).await? {
        return Err(Error::Denied("this is one of Citus's workers; give the coordinator's URL".to_owned()));
    }
    if !Statement::new("select from pg_dist_node where groupid = 0").finds_any(connection).await? {
        return Err(Error::Denied(
            "Citus does not know its coordinator; call citus_set_coordinator_host first".to_owned(),
        ));
    }
    Ok(())
}

/// Several statements in one text are one transaction.
impl Resharding {
    /// A replica that still runs finds another layout at its next load, and none of its tables.
    async fn set_former_shards_aside(&mut self, former: &[String]) -> Result<()> {
        let (base, shards) = (quoted(&self.base_schema), self.new.shards().len());
        let id = rand::random_range(1..=i64::MAX);
        let mut sql = format!("update service set layout_id = {id}, resharding_to = {shards};");
        if let [only] = former {
            sql += &format!("create schema {};", quoted(only));
            sql += &move_tables(&base, &quoted(only));
        } else {
            sql += &rename_schemas(&shard_schemas(&self.base_schema, former.len()), former);
        }
        self.run(sql).await
    }

    /// A commit may still be on its way, such as one that Citus has yet to recover. Renaming a schema does not wait for it.
    async fn wait_for_writers(&mut self) -> Result<()> {
        for shard in self.former.layout().shards().to_vec() {
            // This changes nothing. Unlike `lock table`, it waits at the rows' own table on one of Citus's workers too.
            self.run(shard.qualify("alter table shard.accounts alter column account_id set not null")).await?;
        }
        Ok(())
    }

    /// Drops what an earlier run has made of another number of shards.
    async fn abandon(&mut self, earlier: usize) -> Result<()> {
        self.connection.drop_shards(&new_schemas(&self.base_schema, earlier)).await?;
        self.run(format!("update service set resharding_to = {}", self.new.shards().len())).await
    }

    /// Its tables come from the same migrations as those of a database with one shard, and so are just the same.
    async fn make_shard(&mut self, schema: &str) -> Result<()> {
        let name = quoted(schema);
        if self.connection.existing_schemas(&[schema.to_owned()]).await?.is_empty() {
            let mut sql = format!("create schema {name}; set local search_path = {name};");
            for migration in sqlx::migrate!().iter() {
                sql += &format!("{}\n", migration.sql.as_str());
            }
            sql += &format!("drop table {}", SHARED_TABLES.join(", "));
            self.run(sql).await?;
        }
        if self.new.is_distributed() && !self.connection.is_distributed(&format!("{name}.accounts")).await? {
            let mut statement = Statement::new("select citus_schema_distribute(?::text::regnamespace)");
            statement.bind(&name).execute(&mut self.connection).await?;
        }
        Ok(())
    }

    /// Puts the new shards in service, and then drops the former.
    pub async fn finish(mut self) -> Result<()> {
        if self.has_citus {
            self.place_shared_tables().await?;
        }
        let (base, shards) = (self.base_schema.clone(), self.new.shards().len());
        let new = new_schemas(&base, shards);
        let mut sql = format!("update service set shards = {shards}, resharding_to = null;");
        if let [only] = &new[..] {
            sql += &move_tables(&quoted(only), &quoted(&base));
            sql += &format!("drop schema {};", quoted(only));
        } else {
            sql += &rename_schemas(&new, &shard_schemas(&base, shards));
        }
        self.run(sql).await?;
        self.connection.drop_shards(&former_schemas(&base, self.former.layout().shards().len())).await
    }

    /// Every node has a copy of them if Citus has the shards. Otherwise they are ordinary tables.
    async fn place_shared_tables(&mut self) -> Result<()> {
        for table in SHARED_TABLES.into_iter().chain([MIGRATIONS_TABLE]) {
            let sql = match (self.connection.is_distributed(table).await?, self.new.is_distributed()) {
                (false, true) => format!(
                    "select create_reference_table('{table}'); select truncate_local_data_after_distributing_table('{table}')"
                ),
                (true, false) => format!("select undistribute_table('{table}')"),
                _ => continue,
            };
            self.run(sql).await?;
        }
        Ok(())
    }
}

/// Both names are quoted.
fn move_tables(from: &str, to: &str) -> String {
    shard_tables().map(|table| format!("alter table {from}.{table} set schema {to};")).collect()
}

fn rename_schemas(from: &[String], to: &[String]) -> String {
    from.iter().zip(to).map(|(from, to)| format!("alter schema {} rename to {};", quoted(from), quoted(to))).collect()
}

impl Connection {
    async fn existing_schemas(&mut self, names: &[String]) -> Result<Vec<String>> {
        let mut statement =
            Statement::new("select nspname::text from pg_namespace where nspname::text = any(?) order by 1");
        Ok(statement.bind(names).fetch(self).await?.into_iter().map(|(name,)| name).collect())
    }

    /// Those that exist, each in a transaction of its own: Postgres has too few locks to drop many at once.
    /// It fails if somebody has put a table there, or made a view of one of ours, rather than drop that too.
    async fn drop_shards(&mut self, schemas: &[String]) -> Result<()> {
        for schema in self.existing_schemas(schemas).await? {
            let name = quoted(&schema);
            let tables = Vec::from_iter(shard_tables().map(|table| format!("{name}.{table}")));
            self.command(sqlx::AssertSqlSafe(format!("drop table {}; drop schema {name}", tables.join(", ")))).await?;
        }
        Ok(())
    }
}
