"""Pure functions of loaded runs, in a folder each for pairing, gates, summaries and labels."""
