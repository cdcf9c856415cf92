"""Patches to how a dataset is loaded and saved."""
