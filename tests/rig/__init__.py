"""A recruiter with scriptable subsystems, deployed from the real templates. Tests, the soak and benchmarks share it."""
