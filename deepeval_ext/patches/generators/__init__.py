"""Patches to the Synthesizer and the conversation simulator."""
