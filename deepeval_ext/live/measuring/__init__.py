"""One call of a metric: how it starts, who its judge calls are credited to, and what becomes of its result."""
