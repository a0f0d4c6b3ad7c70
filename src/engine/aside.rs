//! Long computations, kept off the threads that answer calls.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use crate::rules::weight::HEAVY;

/// Heavy computations may take half of the cores between them.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2))));
const LONGEST_TURN: Duration = Duration::from_millis(500);

/// Runs `work` at once if it is light. Otherwise it waits for its turn, and then runs aside.
pub async fn compute<T>(weight: usize, work: impl FnOnce() -> T) -> T {
    if weight <= HEAVY {
        return work();
    }
    let (sender, turn) = oneshot::channel();
    tokio::spawn(give_turn(sender));
    let _turn = turn.await;
    run(work)
}

/// A turn ends when it is dropped.
type Turn = oneshot::Sender<()>;

/// The permit stays in a task of its own. A stream whose client reads nothing is not polled, and would keep it for ever.
async fn give_turn(waiter: oneshot::Sender<Turn>) {
    let _permit = TURNS.acquire().await;
    let (turn, ended) = oneshot::channel();
    if waiter.send(turn).is_ok() {
        let _ended_or_overdue = timeout(LONGEST_TURN, ended).await;
    }
}

/// For a task that computes much between its waits. The caller bounds how many of these there are.
pub async fn throughout<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|context| run(|| work.as_mut().poll(context))).await
}

/// Hands this thread's other tasks to another thread first. A program that embeds the server may have no other.
fn run<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}
