"""The cache of metric results: what goes into a key, and where the entries live."""
