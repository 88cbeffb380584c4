"""The calling side of Recruit, with a package for each subject. import-linter holds them in layers.

The `recruit` command imports `api` and `contract`, so only `handlers` and `steps` may need more than its base install.
"""
