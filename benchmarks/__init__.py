"""`make bench`: the figures of docs/performance.md. Each benchmark yields lines of what it did and what it measured."""

METER_LOG = "meter.log"
