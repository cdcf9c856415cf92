"""Patches to what DeepEval prints."""
