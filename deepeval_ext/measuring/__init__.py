"""What the layer knows about a metric: how it was built, how to copy it, and what one measurement produced."""
