"""A run as it happens. docs/development.md follows one case through these files."""
