# The parts `calls`, `latency`, `far`, `replicas` and `mix` of scripts/bench, which sources this.

# beside_baseline NAME ARGUMENT...: a run of the baseline, and then one of `tallykeep bench`.
beside_baseline() {
    baseline
    measure "$@"
    quotient "$1.ratio" "$1.per_second" baseline
}

if [[ $parts == *" calls "* || $parts == *" large "* ]]; then
    for _ in $(seq "$runs"); do beside_baseline consume consume; done
    rate TryConsumeAction consume "the baseline"
    row "  latency" "p50 $(median consume.p50_millis) ms, p99 $(median consume.p99_millis) ms"
    [ ! -d /proc/$server ] || row "  peak resident memory" "$(($(kib $server VmHWM) / 1024)) MiB"
fi

if [[ $parts == *" calls "* ]]; then
    for _ in $(seq "$runs"); do
        beside_baseline batch batch
        beside_baseline one consume --accounts 1
        beside_baseline check check
    done
    for scenario in purchase trade; do
        for _ in $(seq "$runs"); do beside_baseline $scenario $scenario; done
    done
    rate "TryConsumeAction, through Batch" batch "the baseline"
    rate "TryConsumeAction, one account" one "the baseline"
    rate CanUseAction check "the baseline"
    rate RedeemOffer purchase "the baseline"
    rate Trade trade "the baseline"
    row "Baseline: one bare UPDATE" "$(median baseline) a second ($(range baseline))"
fi

if [[ $parts == *" latency "* ]]; then
    start_on_new_database alone
    for _ in $(seq "$runs"); do
        measure health health --concurrency 1 --endpoint "$address"
        measure alone consume --concurrency 1 --endpoint "$address"
        quotient alone.ratio alone.p50_millis health.p50_millis
    done
    stop $pid
    row "One caller, median" "$(median alone.p50_millis) ms, $(median alone.ratio) x a health check ($(range alone.ratio))"
fi

# Each replica has a database to itself. It writes to every account as that is prepared, and so is warm.
if [[ $parts == *" far "* ]]; then
    start_on_new_database near
    near=$address pids=("$pid")
    "$delay" "${url#*host=}/.s.PGSQL.5432" 10 >"$work/delay.out" &
    relay=$!
    until port=$(cat "$work/delay.out") && [ -n "$port" ]; do sleep 0.1; done
    sql --command "create database far"
    start far serve --database-url "postgres://tallykeep@127.0.0.1:$port/far?sslmode=disable" --catalog config/catalog
    for _ in $(seq "$runs"); do
        measure near consume --concurrency 1024 --endpoint "$near"
        measure far consume --concurrency 1024 --endpoint "$address"
        quotient far.ratio far.per_second near.per_second
    done
    stop "${pids[@]}" $pid
    stop $relay || true
    rate "10 ms from the database" far "the rate with none"
fi

# as_first_release COMMAND...: with that release's server and sample catalog.
as_first_release() { program=$first_release/target/release/tallykeep catalog=$first_release/config/catalog "$@"; }

# start_two NAME: two replicas on a new database. Sets $endpoints, and adds to $pids.
start_two() {
    start_on_new_database "$1"
    endpoints=(--endpoint "$address") pids+=("$pid")
    start "$1_second" serve --database-url "$new_url"
    endpoints+=(--second-endpoint "$address") pids+=("$pid")
}

if [[ $parts == *" replicas "* ]]; then
    pids=()
    as_first_release start_two two_then
    endpoints_then=("${endpoints[@]}")
    start_two two_now
    for _ in $(seq "$runs"); do
        measure two_then consume "${endpoints_then[@]}"
        measure two_now consume "${endpoints[@]}"
        quotient two_now.ratio two_now.per_second two_then.per_second
    done
    stop "${pids[@]}"
    rate "Two replicas, at random" two_now "the first release"
fi

if [[ $parts == *" mix "* ]]; then
    as_first_release start_on_new_database mix_then
    address_then=$address pids=("$pid")
    start_on_new_database mix_now
    for _ in $(seq "$runs"); do
        TALLYKEEP_KEY=$admin_key measure mix_then mix --first-release --endpoint "$address_then"
        TALLYKEEP_KEY=$admin_key measure mix_now mix --first-release --endpoint "$address"
        quotient mix_now.ratio mix_now.per_second mix_then.per_second
    done
    for _ in $(seq "$runs"); do TALLYKEEP_KEY=$admin_key beside_baseline mix mix --endpoint "$address"; done
    stop "${pids[@]}" $pid
    rate "The mix, of the first release's kinds" mix_now "the first release"
    rate "The mix, of every kind" mix "the baseline"
fi
