"""The calling side of Recruit.

`rules` decide, and touch neither AWS nor the clock. `steps` are the state machine's tasks: they read records, ask
the rules and write records. The `recruit` command imports this package too, so only `steps` and `handlers` may need
more than the command's base install.
"""
