"""Summaries, the pairing of cases across runs, and the regression gate. Pure functions of loaded runs."""
