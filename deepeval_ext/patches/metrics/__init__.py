"""Patches to how metrics are copied, named, called and believed."""
