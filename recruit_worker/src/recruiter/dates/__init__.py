"""Which dates count, which run works on one, what it holds, and the publishing of its tables."""
