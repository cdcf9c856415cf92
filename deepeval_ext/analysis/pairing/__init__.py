"""How cases and metrics changed between two runs, or between two variants."""
