#!/bin/sh
# Stage 4: adds up bat2's shards, and names those that were discarded, whose results are null.
set -eu
. "$(dirname "$0")/period.sh"

python3 -I -S -c '
import json, sys
shards = json.load(sys.stdin)["previous"]["bat2"]
priced = [shard for shard in shards if shard is not None]
json.dump({
    "from": sys.argv[1],
    "to": sys.argv[2],
    "orders": sum(shard["orders"] for shard in priced),
    "cents": sum(shard["cents"] for shard in priced),
    "missing_shards": [index for index, shard in enumerate(shards) if shard is None],
}, sys.stdout)
' "$1" "$2" >"$RECRUIT_RESULT"

echo "closed the books: $(cat "$RECRUIT_RESULT")"
