# The parts `reshard` and `citus` of scripts/bench, which sources this. The second needs Linux, and Citus installed beside Postgres.

if [[ $parts == *" reshard "* ]]; then
    start_on_new_database unsharded
    unsharded=$address pids=("$pid")
    start_on_new_database resharded
    seconds=30 measure filling purchase --endpoint "$address"
    stop $pid
    size=$(url=$new_url sql --command "select count(*) || ' entries, ' || pg_size_pretty(pg_database_size(current_database())) from journal")
    began=$SECONDS
    "$tallykeep" reshard --database-url "$new_url" --shards 4 >&2
    row "Resharding 100,000 accounts" "$((SECONDS - began)) s for $size"
    start resharded serve --database-url "$new_url"
    for _ in $(seq "$runs"); do
        baseline
        measure unsharded consume --endpoint "$unsharded"
        quotient unsharded.ratio unsharded.per_second baseline
        measure resharded consume --endpoint "$address"
        quotient resharded.ratio resharded.per_second unsharded.per_second
    done
    stop "${pids[@]}" $pid
    rate "Consumes on one shard" unsharded "the baseline"
    rate "Consumes on 4 shards of plain Postgres" resharded "one shard"
fi

nodes="coordinator worker1 worker2"
server_programs=$(dirname "$(realpath "$PG_BINDIR/postgres")")
node_url() { echo "postgres://tallykeep@localhost/$2?host=$work/$1"; }

# Postgres refuses root. This replaces the shell that it runs in.
become_database_user() {
    cd /
    [ "$(id -u)" != 0 ] || exec setpriv --reuid postgres --regid postgres --clear-groups "$@"
    exec "$@"
}

# start_node NAME: its folder has its socket too.
start_node() {
    mkdir "$work/$1"
    [ "$(id -u)" != 0 ] || chown postgres "$work/$1"
    (become_database_user "$server_programs/initdb" --username tallykeep --auth trust --encoding UTF8 --locale C "$work/$1") >/dev/null
    (become_database_user "$server_programs/postgres" -D "$work/$1" -k "$work/$1" --listen_addresses= \
        --shared_preload_libraries=citus --citus.local_hostname="$work/$1" --citus.node_conninfo=sslmode=disable \
        --citus.recover_2pc_interval=2s --max_connections=300 --shared_buffers=1GB --max_wal_size=8GB) 2>"$work/$1.log" &
    postmasters[$1]=$!
    until url=$(node_url "$1" postgres) sql --command "" 2>/dev/null; do kill -0 $! || exit; sleep 0.1; done
}

# After SIGTERM they would wait for each other's connections to end.
stop_nodes() { kill -INT "${postmasters[@]}" 2>/dev/null && wait "${postmasters[@]}" || true; }

# make_cluster DATABASE SHARDS
make_cluster() {
    local node
    for node in $nodes; do
        url=$(node_url "$node" postgres) sql --command "set client_min_messages = error" --command "create database $1"
        url=$(node_url "$node" "$1") sql --command "create extension citus"
    done
    url=$(node_url coordinator "$1") sql >/dev/null --command "select citus_set_coordinator_host('$work/coordinator', 5432)" \
        --command "select citus_add_node('$work/worker1', 5432)" --command "select citus_add_node('$work/worker2', 5432)"
    "$tallykeep" reshard --database-url "$(node_url coordinator "$1")" --shards "$2" >&2
}

# ticks PID: the processor time of a process and of its children, living or not.
ticks() {
    local pid
    for pid in "$1" $(cat /proc/"$1"/task/*/children); do cat "/proc/$pid/stat" 2>/dev/null || true; done |
        awk '{ sub(/.*\) /, ""); sum += $12 + $13 + $14 + $15 } END { print sum }'
}

# calls REPLICA RPC: how many it has answered.
calls() {
    curl --silent "$(sed -n 's/^Metrics are at //p' "$work/$1.out")" |
        awk -v rpc="$2\"" '/^tallykeep_requests_total/ && index($0, rpc) { sum += $2 } END { print sum + 0 }'
}

# measure_costs NAME REPLICA RPC SCENARIO: a run, and from its middle each process's microseconds for one call.
measure_costs() {
    local part before=() calls_before run
    for part in $nodes; do url=$(node_url "$part" postgres) sql --command checkpoint; done
    calls_before=$(calls "$2" "$3")
    measure "$1" "$4" --endpoint "${addresses_of[$2]}" &
    run=$!
    # Preparing takes fewer calls than this.
    until (($(calls "$2" "$3") > calls_before + 600)); do kill -0 $run || exit; sleep 0.3; done
    local processes=("${postmasters[coordinator]}" "${postmasters[worker1]}" "${postmasters[worker2]}" "${pids_of[$2]}")
    local names=($nodes replica)
    calls_before=$(calls "$2" "$3")
    for part in "${!names[@]}"; do before[part]=$(ticks "${processes[part]}"); done
    sleep $((seconds - 3))
    local made=$(($(calls "$2" "$3") - calls_before))
    for part in "${!names[@]}"; do
        note "$1.${names[part]}" $((($(ticks "${processes[part]}") - before[part]) * 1000000 / $(getconf CLK_TCK) / made))
    done
    wait $run
}

costs() { row "  microseconds for each" "$(for part in $nodes replica; do printf '%s %s  ' "$part" "$(median "$1.$part")"; done)"; }

# start_through NODE DATABASE: a replica that works through the node.
start_through() {
    start "through_$1" serve --database-url "$(node_url "$1" "$2")" --catalog config/catalog
    addresses_of[through_$1]=$address pids_of[through_$1]=$pid
}

if [[ $parts == *" citus "* ]]; then
    declare -A postmasters addresses_of pids_of
    trap 'stop_nodes; clean_up' EXIT
    for node in $nodes; do start_node "$node"; done
    start_on_new_database plain
    plain=$address plain_pid=$pid
    for shards in ${CITUS_SHARDS:-2 4}; do
        make_cluster "shards_$shards" "$shards"
        start_through coordinator "shards_$shards"
        for scenario in consume trade; do seconds=1 measure warming $scenario --endpoint "$address"; done
        for _ in $(seq "$runs"); do
            measure plain consume --endpoint "$plain"
            measure_costs "consume_$shards" through_coordinator TryConsumeAction consume
            quotient "consume_$shards.ratio" "consume_$shards.per_second" plain.per_second
        done
        for _ in $(seq "$runs"); do
            measure plain_trade trade --endpoint "$plain"
            measure_costs "trade_$shards" through_coordinator Execute trade
            quotient "trade_$shards.ratio" "trade_$shards.per_second" plain_trade.per_second
        done
        stop "${pids_of[through_coordinator]}"
        rate "Consumes, $shards shards, through the coordinator" "consume_$shards" "plain Postgres"
        costs "consume_$shards"
        rate "Trades, likewise" "trade_$shards" "plain Postgres"
        costs "trade_$shards"

        start_through worker1 "shards_$shards"
        for _ in $(seq "$runs"); do
            measure plain consume --endpoint "$plain"
            measure_costs "direct_$shards" through_worker1 TryConsumeAction consume
            quotient "direct_$shards.ratio" "direct_$shards.per_second" plain.per_second
        done
        rate "Consumes, through the first worker" "direct_$shards" "plain Postgres"
        costs "direct_$shards"
        start_through worker2 "shards_$shards"
        measure "watch_$shards" watch --rate 200 --endpoint "${addresses_of[through_worker1]}" --watch-endpoint "$address"
        row "Reply through one worker, delta through another" "p50 $(median "watch_$shards.p50_millis") ms, p99 $(median "watch_$shards.p99_millis") ms"
        stop "${pids_of[through_worker1]}" "${pids_of[through_worker2]}"
    done
    stop $plain_pid
    stop_nodes
fi
