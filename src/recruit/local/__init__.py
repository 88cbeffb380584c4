"""The sandbox: a pinned, corrected MiniStack on loopback, that takes the very templates that go to AWS."""
