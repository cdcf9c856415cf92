"""The decisions that set an exit code: `compare` against a baseline, and `check` against limits."""
