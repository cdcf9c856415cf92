"""Patches to how traces and their spans are judged."""
