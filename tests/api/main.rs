//! The service as its users meet it: real processes, real gRPC and real Postgres. A file to a capability.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod access;
mod audit;
mod bad_input;
mod batch;
mod bench;
mod containers;
mod copying;
mod costs;
mod database;
mod dates;
mod durable_writes;
mod early_answers;
mod enhancing;
mod gear;
mod given_pieces;
mod groups;
mod heavy_work;
mod history;
mod http;
mod import_files;
mod importing;
mod large_catalogs;
mod layering;
mod limits;
mod live_catalog;
mod loot;
mod manual;
mod odds;
mod offers;
mod operations;
mod overload;
mod pieces;
mod proxies;
mod publishing;
mod refills;
mod replies;
mod retry_errors;
mod rolls;
mod shares;
mod sockets;
mod starting;
mod stated_limits;
mod stored_data;
mod streams;
mod tls;
mod transactions;
mod truthful;
mod upgrading;
