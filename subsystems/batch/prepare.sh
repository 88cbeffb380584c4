#!/bin/sh
# Stage 1: lays out the period's calendar.
set -eu
. "$(dirname "$0")/period.sh"

awk -v first="$first_day" -v last="$last_day" 'BEGIN {
    for (day = first; day <= last; day++) {
        weekday = (day % 7 + 10) % 7  # Monday is 0
        if (weekday < 5) weekdays++; else weekend_days++
    }
    printf "{\"weekdays\": %d, \"weekend_days\": %d}\n", weekdays, weekend_days
}' >"$RECRUIT_RESULT"

echo "prepared $1 to $2"
