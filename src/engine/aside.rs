//! Long computations, kept off the threads that answer calls.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::LazyLock;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Semaphore;

use crate::rules::weight::HEAVY;

/// Heavy computations may take half of the cores between them.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2))));

/// Runs `work` at once if it is light. Otherwise it waits for its turn, and then runs aside.
pub async fn compute<T>(weight: usize, work: impl FnOnce() -> T) -> T {
    if weight <= HEAVY {
        return work();
    }
    let _turn = TURNS.acquire().await;
    run(work)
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
