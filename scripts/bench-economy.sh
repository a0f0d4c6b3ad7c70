# The parts `feed` and `economy` of scripts/bench, which sources this.

# A database whose upgrade is not finished keeps no books, so this turns the feed and all that follows from it off and on.
books() { sql --command "update service set finished_release = $([ "$1" = on ] && echo 2 || echo 1)"; }
read_feed() { TALLYKEEP_KEY=$admin_key exec "$tallykeep" feed --cursor-file "$work/cursor" "$@" >/dev/null; }
newest_batch() { sql --command "select newest_number from feed_ends"; }
# quotient NAME A B: notes the latest sample of A, divided by the latest of B.
quotient() { note "$1" "$(tail -qn 1 "$work/$2.samples" "$work/$3.samples" | awk 'NR == 1 { a = $1 } END { printf "%.2f", a / $1 }')"; }

if [[ $parts == *" feed "* ]]; then
    for scenario in consume purchase; do
        measure warm_up $scenario
        for run in $(seq "$runs"); do
            (read_feed --once)
            before=$(newest_batch)
            for side in $( ((run % 2)) && echo off on || echo on off); do
                books "$side"
                measure "$side" $scenario
            done
            books on
            quotient "$scenario.kept" on.per_second off.per_second

            began=$(clock)
            (read_feed --once)
            took=$(awk -v start="$began" -v end="$(clock)" 'BEGIN { print end - start }')
            note read_per_second "$(sql --command "select sum(entries) / $took from feed where number > $before")"
            quotient "$scenario.caught_up" read_per_second on.per_second

            read_feed &
            reader=$!
            measure followed $scenario
            kill $reader && { wait $reader || true; }
            quotient "$scenario.followed" followed.per_second off.per_second
        done
        row "$scenario, with the feed and the economy" "$(median $scenario.kept) x the rate without"
        row "  and a reader on the same cores" "$(median $scenario.followed) x"
        row "  a reader that catches up" "$(median $scenario.caught_up) x the rate of the writes"
    done
fi

questions=(
    'ListSupply {}'
    'ListFlows {"currency_id": "gold", "granularity": "GRANULARITY_HOUR", "split": "SPLIT_OPERATION"}'
    'ListLimitUses {}'
    'ListTopHolders {"currency_id": "gold"}'
    'ListTopGainers {"definition_id": "arrow"}'
    'ListAccounts {"prefix": "bench-77"}'
    'ListAccounts {"prefix": "c"}'
    'ListCharacters {"account_id": "bench-77"}'
    'ListStaffActions {"caller": "admin"}'
    'ListStaffActions {"account_id": "bench-77"}'
)
ask() { TALLYKEEP_KEY=$admin_key post "$1" "EconomyService/${2%% *}" "${2#* }"; }

# play ACCOUNTS: five times as many entries. An admin key gives them their gold, which fills the staff log.
play() {
    local entries="select sum(entries) from feed" missing
    TALLYKEEP_KEY=$admin_key "$tallykeep" bench purchase --accounts "$1" --seconds 1 >/dev/null
    "$tallykeep" bench purchase --accounts "$1" --seconds $(($1 / 10000)) >/dev/null
    while missing=$((5 * $1 - $(sql --command "$entries"))) && [ $missing -gt 0 ]; do
        "$tallykeep" bench consume --accounts $(($1 / 5)) --seconds $((missing / 10000 + 1)) >/dev/null
    done
    sql --command "vacuum analyze"
    echo "  $1 accounts: $(sql --command "$entries") entries" >&2
}

if [[ $parts == *" economy "* ]]; then
    addresses=() pids=()
    for accounts in 100000 1000000; do
        import_into "economy_$accounts"
        addresses[accounts]=$address pids+=("$pid")
        url=$import_url TALLYKEEP_ENDPOINT=$address play $accounts
    done
    # An empty list would be quick to read.
    until grep -q accountId <<<"$(ask "$address" 'ListTopGainers {"definition_id": "arrow"}')"; do sleep 5; done
    for number in "${!questions[@]}"; do
        for _ in $(seq $((runs * 20))); do
            for accounts in 100000 1000000; do
                reply=$(ask "${addresses[accounts]}" "${questions[number]}")
                note "question_$number.$accounts" "${reply##*$'\n'}"
            done
        done
        echo "  $(median "question_$number.1000000") s: ${reply:0:150}" >&2
        row "${questions[number]:0:43}" "$(ratio "question_$number".{1000000,100000}) x the time at a tenth of the size"
    done

    # The next runs have a walk over all holdings beside them, which is timed with its pauses.
    is_ranked="select changes = ranked_changes from rankings where granularity = 'all_time'"
    until [ "$(url=$import_url sql --command "$is_ranked")" = t ]; do sleep 1; done
    url=$import_url sql --command "update rankings set changes = changes + 1, resting_until = now() where granularity = 'all_time'"
    began=$(clock)
    for _ in $(seq "$runs"); do
        measure unasked consume --endpoint "$address" --concurrency 1 --accounts 1000
        while :; do for question in "${questions[@]}"; do ask "$address" "$question" >/dev/null; done; done &
        asker=$!
        measure asked consume --endpoint "$address" --concurrency 1 --accounts 1000
        kill $asker && { wait $asker || true; }
    done
    row "One caller, beside one question after another" "p99 $(median asked.p99_millis) ms, against $(median unasked.p99_millis) ms"

    until [ "$(url=$import_url sql --command "$is_ranked")" = t ]; do sleep 1; done
    row "Ranking the holders of 1,000,000 accounts" "$(since "$began") s"
    kill "${pids[@]}" && wait "${pids[@]}"
fi
