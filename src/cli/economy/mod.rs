//! `tallykeep economy`: its flags. `questions` asks the server, and `report` prints.

mod questions;
mod report;

use clap::builder::NonEmptyStringValueParser;
use clap::value_parser;

use super::remote::Remote;
use crate::calling::parse_time;
use crate::v1;
use questions::Asker;
use report::Format;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    question: Question,
    /// Print CSV, for spreadsheets. Text that one would take for a formula or a number begins with an apostrophe
    #[arg(long, global = true, conflicts_with = "json")]
    csv: bool,
    /// Print JSON, for programs. Text is exactly as it is stored
    #[arg(long, global = true)]
    json: bool,
    /// Print at most this many rows. A top list has at most 100
    #[arg(long, global = true, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=10_000_000))]
    rows: u32,
    #[command(flatten)]
    remote: Remote,
}

impl Args {
    fn format(&self) -> Format {
        if self.csv {
            Format::Csv
        } else if self.json {
            Format::Json
        } else {
            Format::Table
        }
    }
}

#[derive(clap::Subcommand)]
enum Question {
    /// How much all accounts hold
    Supply(Things),
    /// Sources and sinks: what entered and left the game
    Flows {
        #[command(flatten)]
        things: Things,
        #[command(flatten)]
        series: Series,
    },
    /// How much limits were used
    Uses {
        /// Only this limit
        #[arg(long, default_value = "", hide_default_value = true)]
        tag: String,
        #[command(flatten)]
        series: Series,
    },
    /// Who holds the most
    Holders(OneThing),
    /// Who gained the most in an hour or a day
    Gainers(Gainers),
    /// List accounts, or find them by the start of their own id or of a character's
    Accounts {
        #[arg(default_value = "", hide_default_value = true)]
        prefix: String,
    },
    /// An account's characters
    Characters { account: String },
    /// Who on the staff did what to whom, and why
    Staff(Staff),
}

/// With none of these, every currency.
#[derive(clap::Args)]
#[group(multiple = false)]
struct Things {
    /// Only this currency [default: every currency]
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    currency: Option<String>,
    /// Only this item
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    item: Option<String>,
    /// Every item
    #[arg(long)]
    every_item: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct OneThing {
    /// Of this currency
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    currency: Option<String>,
    /// Of this item
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    item: Option<String>,
}

#[derive(clap::Args)]
struct Series {
    /// The time that one row covers. Days are UTC's
    #[arg(long, value_enum, default_value_t = Per::Day)]
    per: Per,
    /// Split each total
    #[arg(long, value_enum)]
    by: Option<By>,
    /// A date, or a time like 2027-03-01T10:00Z [default: 7 days or 24 hours before the end]
    #[arg(long, value_name = "TIME", value_parser = instant)]
    from: Option<i64>,
    /// Only before this date or time
    #[arg(long, value_name = "TIME", value_parser = instant)]
    until: Option<i64>,
}

#[derive(clap::Args)]
struct Gainers {
    #[command(flatten)]
    thing: OneThing,
    /// An hour, or a day of UTC
    #[arg(long, value_enum, default_value_t = Per::Day)]
    per: Per,
    /// A date, or a time like 2027-03-01T10:00Z, within that hour or day [default: now]
    #[arg(long, value_name = "TIME", value_parser = instant)]
    at: Option<i64>,
    /// What to rank by
    #[arg(long, value_enum, default_value_t = Order::Net)]
    order: Order,
}

#[derive(clap::Args)]
struct Staff {
    /// Only what the key of this name did
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    caller: Option<String>,
    /// Only what was done to this account
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    account: Option<String>,
    /// A date, or a time like 2027-03-01T10:00Z
    #[arg(long, value_name = "TIME", value_parser = instant)]
    from: Option<i64>,
    /// Only before this date or time
    #[arg(long, value_name = "TIME", value_parser = instant)]
    until: Option<i64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Per {
    Hour,
    Day,
}

impl Per {
    fn granularity(self) -> i32 {
        match self {
            Self::Hour => v1::Granularity::Hour.into(),
            Self::Day => v1::Granularity::Day.into(),
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Operation,
    Offer,
    Loot,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    /// Gained less lost: who ended up with it
    Net,
    /// Who is behind a source
    Gained,
    /// Who is behind a sink
    Lost,
}

/// In Unix milliseconds. A time with no offset is UTC's, as the totals' days are.
fn instant(text: &str) -> Result<i64, String> {
    let millis = parse_time(text).ok_or("expected a date like 2027-03-01, or a time like 2027-03-01T10:00Z")?;
    // The API takes 0 for no time at all.
    Ok(millis.max(1))
}

impl Question {
    fn check_times(&self) -> anyhow::Result<()> {
        let (from, until) = match self {
            Self::Flows { series, .. } | Self::Uses { series, .. } => (series.from, series.until),
            Self::Staff(staff) => (staff.from, staff.until),
            _ => return Ok(()),
        };
        if let (Some(from), Some(until)) = (from, until) {
            anyhow::ensure!(from <= until, "--until is before --from");
        }
        Ok(())
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.question.check_times()?;
    let format = args.format();
    let mut asker = Asker::new(args.remote.connect().await?, args.rows as usize);
    let report = match args.question {
        Question::Supply(things) => asker.supply(things).await?,
        Question::Flows { things, series } => asker.flows(things, series).await?,
        Question::Uses { tag, series } => asker.uses(tag, series).await?,
        Question::Holders(thing) => asker.holders(thing).await?,
        Question::Gainers(gainers) => asker.gainers(gainers).await?,
        Question::Accounts { prefix } => asker.accounts(prefix).await?,
        Question::Characters { account } => asker.characters(account).await?,
        Question::Staff(staff) => asker.staff(staff).await?,
    };
    report.print(format)
}
