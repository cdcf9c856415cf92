import deepeval_ext  # noqa: F401
