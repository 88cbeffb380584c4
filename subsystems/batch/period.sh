# shellcheck shell=sh
# Sourced by every batch. Turns its arguments FROM and TO into $first_day and $last_day, counted from 1970-01-01.
# Bad dates exit 9, which the agent does not retry.

refuse() {
    printf '%s\n' "$1" >&2
    exit 9
}

# Sets $day_number.
read_date() {
    case $1 in
    [12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]) ;;
    *) refuse "not a date like 2026-04-01: $1" ;;
    esac
    year=${1%%-*} month=${1#*-} day=${1##*-}
    month=${month%-*}
    month=${month#0} day=${day#0} # a leading zero would mean octal
    case $month in
    1 | 3 | 5 | 7 | 8 | 10 | 12) length=31 ;;
    4 | 6 | 9 | 11) length=30 ;;
    2) length=$((28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)))) ;;
    *) length=0 ;;
    esac
    [ $((day >= 1 && day <= length)) = 1 ] || refuse "no such day: $1"
    # In a year that starts in March, the leap day comes last.
    year=$((year - (month < 3))) month=$(((month + 9) % 12))
    day_number=$((365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719469))
}

[ $# = 2 ] || refuse "expected two dates, FROM and TO"
read_date "$1"
first_day=$day_number
read_date "$2"
last_day=$day_number
[ "$first_day" -le "$last_day" ] || refuse "$1 is after $2"
