//! A relay that puts a database far away: `delay SOCKET MILLIS` adds that much to every round trip.
//!
//! It listens on loopback, and prints its port.

#![expect(clippy::disallowed_methods, reason = "this is no part of the game")]

use std::io::{Read, Result, Write};
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args());
    let (socket, millis) = (&arguments[1], arguments[2].parse().expect("MILLIS is a number"));
    let each_way = Duration::from_millis(millis) / 2;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("{}", listener.local_addr()?.port());
    loop {
        let (client, server) = (listener.accept()?.0, UnixStream::connect(socket)?);
        client.set_nodelay(true)?;
        let (from_client, to_server) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || pass_on(from_client, &to_server, each_way).and(to_server.shutdown(Shutdown::Both)));
        thread::spawn(move || pass_on(server, &client, each_way).and(client.shutdown(Shutdown::Both)));
    }
}

/// It goes on reading while earlier bytes wait, as a wire would.
fn pass_on(mut from: impl Read + Send + 'static, mut to: impl Write, delay: Duration) -> Result<()> {
    let (sender, on_the_wire) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && sender.send((Instant::now() + delay, buffer[..length].to_vec())).is_ok()
        {}
    });
    for (due, bytes) in on_the_wire {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        to.write_all(&bytes)?;
    }
    Ok(())
}
