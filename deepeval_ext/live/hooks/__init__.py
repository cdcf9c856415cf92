"""The one wrapper on each of DeepEval's seams that a case passes through: `batches`, then `cases`, then `endings`.

Each calls its steps in reading order. The patches in live/patches.py turn those steps on and off.
"""
