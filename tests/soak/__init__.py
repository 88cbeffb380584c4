"""`make soak`: seeded runs under injected faults, judged by the workers' own log of their calls."""
