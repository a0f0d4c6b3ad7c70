# Sourced by the checks of clients, which are Bash. Builds the program, makes the folder $work outside the checkout, and
# defines what they do with a real server.

. "$(dirname "$0")/postgres.sh"
# With the examples, Cargo chooses the features that it does for the tests, and so builds nothing twice.
cargo build --locked --quiet --bins --examples

root=$PWD built=$(realpath "${CARGO_TARGET_DIR:-target}/debug")
work=$(mktemp -d /tmp/tallykeep-clients.XXXXXX) address=127.0.0.1:0
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT
# The manual's steps expect the checkout beside the user's own project.
ln -s "$root" "$work/tallykeep"

# expect COUNT TEXT FILE: waits until that many lines of the file hold the text. The count may be "some".
expect() {
    local found
    for _ in $(seq 600); do
        found=$(grep -cF -- "$2" "$work/$3" 2>/dev/null || true)
        [ "$found" = "$1" ] && return
        [ "$1" = some ] && [ "${found:-0}" -gt 0 ] && return
        sleep 0.1
    done
    echo "$3 should have $1 line(s) with: $2" >&2
    tail -n 50 "$work/$3" >&2
    exit 1
}

start() {
    rm -f "$work/server"
    "$built/tallykeep" dev --data-dir "$work" --listen "$address" >"$work/server" 2>&1 &
    server=$!
    expect 1 "is listening on" server
    address=$(sed -n 's/^Tallykeep is listening on //p' "$work/server")
}

# block_in PAGE LANGUAGE WORD: the page's one block of code that holds the word, aimed at our server.
block_in() {
    awk -v start="^$2\n" -v word="$3" 'BEGIN { RS = "```" } index($0, word) && sub(start, "")' "$root/$1" |
        sed "s/127.0.0.1:50051/$address/"
}

# PG_BINDIR may hold only links to the server's programs. psql is beside the real ones.
psql=$(dirname "$(realpath "$PG_BINDIR/postgres")")/psql

# sql ARGUMENTS: psql, on the server's own Postgres.
sql() {
    "$psql" --no-psqlrc --quiet --set ON_ERROR_STOP=1 "$@" "$(sed -n 's/^Postgres keeps .* is at //p' "$work/server")"
}

# play_across_a_crash COMMAND: runs an example, and kills the server in the middle of its game.
#
# The second quest waits at a gate: a lock that we hold until Postgres stops, which it does only when the server is dead.
play_across_a_crash() {
    rm -f "$work/example" "$work/gate"
    sql --command "
        create or replace function wait_at_gate() returns trigger language plpgsql
            as 'begin perform pg_advisory_xact_lock(1, 1); return new; end';
        create or replace trigger gate before insert on journal
            for each row when (new.request_id = 'quest-2') execute function wait_at_gate()"
    sql --command "select 'the gate is shut' from pg_advisory_lock(1, 1)" --command "select pg_sleep(3600)" >"$work/gate" 2>&1 &
    expect 1 "the gate is shut" gate
    TALLYKEEP_ENDPOINT=http://$address "$@" >"$work/example" 2>&1 &
    local game=$!
    expect 1 "quest 1 is done" example
    expect 1 "the watcher sees 15 gold" example
    kill -9 $server
    wait $server 2>/dev/null || true
    expect some retrying example
    expect 0 "quest 2 is done" example
    start
    expect 1 "ends with 75 gold, and the watcher agrees" example
    expect 1 "the watcher sees 15 gold" example
    wait $game
    echo "ok: $*"
}
