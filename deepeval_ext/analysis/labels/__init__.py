"""A person's verdicts on results, and how far the judge agrees with them."""
