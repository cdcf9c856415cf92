"""One metric: how it was built, its copy, and what a measurement found. Knows nothing of runs."""
