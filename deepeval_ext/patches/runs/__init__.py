"""Patches to how a batch of cases is scheduled and stopped."""
