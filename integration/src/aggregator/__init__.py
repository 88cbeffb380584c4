"""Merges a run's exports into one CSV a table. A Lambda artefact of its own, so it may not import `recruiter`."""
