"""The typed model of a run, with its reader and its writer. Never imports deepeval."""
