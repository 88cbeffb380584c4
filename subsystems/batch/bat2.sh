#!/bin/sh
# Stage 3, in shards: prices this shard's share of bat1's orders.
# With {"broken_shard": 42} in the run's input, that shard fails every time, to show retry and discard.
set -eu
. "$(dirname "$0")/period.sh"

facts=$(python3 -I -S -c '
import json, sys
job = json.load(sys.stdin)
shard = job["shard"]
broken = job["input"].get("broken_shard") == shard["index"]
print(shard["index"], shard["count"], job["previous"]["bat1"][0]["orders"], broken)
')
read -r shard shards orders broken <<END
$facts
END

if [ "$broken" = True ]; then
    echo "shard $shard is broken, as the run's input asked" >&2
    exit 99
fi

awk -v shard="$shard" -v shards="$shards" -v orders="$orders" 'BEGIN {
    for (order = shard; order < orders; order += shards) {
        count++
        cents += 500 + order * 7919 % 9500
    }
    printf "{\"orders\": %d, \"cents\": %.0f}\n", count, cents
}' >"$RECRUIT_RESULT"

echo "priced shard $shard of $shards from $1 to $2"
