"""A finished case, on its way to the journal."""
