//! The service as its users meet it: real processes, real gRPC and real Postgres. A file to a capability.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod access;
mod audit;
mod bad_input;
mod bench;
mod containers;
mod database;
mod durable_writes;
mod early_answers;
mod heavy_work;
mod history;
mod http;
mod layering;
mod limits;
mod live_catalog;
mod manual;
mod offers;
mod operations;
mod overload;
mod pieces;
mod proxies;
mod publishing;
mod replies;
mod retry_errors;
mod rolls;
mod shares;
mod starting;
mod stated_limits;
mod stored_data;
mod streams;
mod tls;
mod transactions;
mod truthful;
mod upgrading;
