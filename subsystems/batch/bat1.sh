#!/bin/sh
# Stage 2: takes the orders of an imaginary shop, which has 120 on a weekday and 45 on other days.
set -eu
. "$(dirname "$0")/period.sh"

facts=$(python3 -I -S -c '
import json, sys
calendar = json.load(sys.stdin)["previous"]["prepare"][0]
print(calendar["weekdays"], calendar["weekend_days"])
')
read -r weekdays weekend_days <<END
$facts
END

orders=$((120 * weekdays + 45 * weekend_days))
printf '{"orders": %d}\n' "$orders" >"$RECRUIT_RESULT"

echo "took $orders orders from $1 to $2"
