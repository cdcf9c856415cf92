"""One measured `evaluate()` in a process of its own. Prints its seconds and peak memory as the last line.

Usage: one_run.py {layer,stock,stock-no-cache} CASES [failing]
"""

import json
import resource
import sys
import time

MODE, CASES = sys.argv[1], int(sys.argv[2])
if MODE == "layer":
    import deepeval_ext  # noqa: F401

from deepeval import evaluate  # noqa: E402
from deepeval.evaluate.configs import CacheConfig  # noqa: E402
from workload import case, metrics  # noqa: E402

cases = [case(number) for number in range(CASES)]
options = {"cache_config": CacheConfig(write_cache=False)} if MODE == "stock-no-cache" else {}
started = time.perf_counter()
evaluate(cases, metrics(failing=sys.argv[3:] == ["failing"]), **options)
seconds = time.perf_counter() - started
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print("\n" + json.dumps({"seconds": seconds, "megabytes": peak}))
