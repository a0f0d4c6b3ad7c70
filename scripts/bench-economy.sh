# The parts `feed` and `economy` of scripts/bench, which sources this.

# A database whose upgrade is not finished keeps no books, so this turns the feed and all that follows from it off and on.
books() { sql --command "update service set finished_release = $([ "$1" = on ] && echo 2 || echo 1)"; }
read_feed() { TALLYKEEP_KEY=$admin_key exec "$tallykeep" feed --cursor-file "$work/cursor" "$@" >/dev/null; }
newest_batch() { sql --command "select newest_number from feed_ends"; }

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

# On the database that was made last.
latest_sql() { url=$new_url sql --command "$1"; }
lists_are_fresh() { [ "$(latest_sql "select bool_and(changes = ranked_changes) from rankings")" = t ]; }
# list_age GRANULARITY: for how many seconds the oldest of those lists has lacked something.
list_age() {
    latest_sql "select coalesce(max(extract(epoch from now()) - greatest(as_of_millis, start_millis) / 1000), 0)::int
               from rankings where granularity = '$1' and changes <> ranked_changes"
}
one_caller() { measure "$1" consume --endpoint "$address" --concurrency 1 --accounts 1000; }
longest() { sort -g "$work/$1.samples" | tail -n 1; }

if [[ $parts == *" economy "* ]]; then
    addresses=() pids=()
    for accounts in 100000 1000000; do
        start_on_new_database "economy_$accounts"
        addresses[accounts]=$address pids+=("$pid")
        url=$new_url TALLYKEEP_ENDPOINT=$address play $accounts
        # An empty list would be quick to read.
        until lists_are_fresh; do sleep 1; done
    done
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

    for _ in $(seq "$runs"); do
        one_caller unasked
        while :; do for question in "${questions[@]}"; do ask "$address" "$question" >/dev/null; done; done &
        asker=$!
        one_caller asked
        kill $asker && { wait $asker || true; }
    done
    row "One caller, beside one question after another" "$(ratio {asked,unasked}.p99_millis) x the p99 alone"

    latest_sql "update rankings set changes = changes + 1, resting_until = now()"
    began=$(clock)
    until lists_are_fresh; do one_caller ranking; done
    row "Making every top list afresh" "$(since "$began") s"
    row "  one caller, in the worst run beside that" "p99 $(longest ranking.p99_millis) ms, against $(median unasked.p99_millis) ms"

    # Long enough for a list to be made, to rest and to be made again.
    seconds=480 measure busy purchase --endpoint "$address" &
    buyer=$!
    while kill -0 $buyer 2>/dev/null; do
        for granularity in hour day all_time; do note "age_$granularity" "$(list_age $granularity)"; done
        sleep 2
    done
    wait $buyer
    row "Top lists, at $(median busy.per_second) purchases a second" \
        "at most $(longest age_hour) s old (an hour's), $(longest age_day) s (a day's), $(longest age_all_time) s (holders)"
    stop "${pids[@]}"
fi
