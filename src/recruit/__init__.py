"""The `recruit` command: operating runs, the server agent and the local sandbox."""
