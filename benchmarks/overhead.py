"""CPU time of the layer ÷ stock DeepEval with its cache off, for each shape in shapes.py (or those that are named)."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from isolation import ENVIRONMENT

RATIO, SECONDS_A_CALL = 1.25, 0.0002


def measure(side):
    command = [sys.executable, Path(__file__).with_name("shapes.py").resolve(), side, *sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.run(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(next(line for line in output.splitlines() if line.startswith(b"{")))


stock, layer, over = measure("stock"), measure("layer"), []
print("| Shape | Stock, ms a call | Layer, ms a call | Layer ÷ stock |\n|---|---|---|---|")
for name, (calls, theirs) in stock.items():
    ours = layer[name][1]
    print(f"| {name} | {1000 * theirs / calls:.3f} | {1000 * ours / calls:.3f} | {ours / theirs:.2f} |")
    over += [name] * (ours > RATIO * theirs + SECONDS_A_CALL * calls)
if over:
    sys.exit(f"Over {RATIO}× stock plus {1000 * SECONDS_A_CALL} ms a call: {'; '.join(over)}")
