"""Runs on disk: the journal, recovery after a kill, and the folders that hold them."""
