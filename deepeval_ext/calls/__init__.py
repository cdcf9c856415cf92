"""A judge is known by its HTTP requests: here they are watched, counted, held to a budget and a quota, and replayed.

`hooks/` sees a request, `exchange.py` takes it through its steps, and a `Caller` says on whose behalf it is sent.
"""
