"""The `deepeval-ext` command line."""
