"""The sandbox's emulator, made unreliable. Only the seeds' own runs and dates are affected."""
