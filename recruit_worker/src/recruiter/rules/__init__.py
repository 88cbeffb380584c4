"""The decisions, as pure functions: nothing here calls AWS or reads the clock."""
