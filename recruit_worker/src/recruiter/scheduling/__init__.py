"""Which lane does what, and the recording of each attempt."""
