"""Patches that change nothing but the time that a run takes."""
