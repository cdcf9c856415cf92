"""Pass rates and mean scores: of a run, of its groups and variants, and over time."""
