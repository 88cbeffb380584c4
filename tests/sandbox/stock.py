"""MiniStack as it comes, for `Sandbox.temporary(module=…)`."""

from recruit.local.emulator import serve

if __name__ == "__main__":
    serve()
