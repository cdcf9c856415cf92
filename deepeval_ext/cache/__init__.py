"""The cache of metrics' results and judges' replies: what goes into a key, and where the entries live."""
