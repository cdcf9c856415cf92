"""Which run a batch belongs to, where it is saved, and how it starts and ends."""
