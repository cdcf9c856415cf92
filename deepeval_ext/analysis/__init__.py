"""Summaries, groups, the pairing of cases, and the two gates. Pure functions of loaded runs."""
