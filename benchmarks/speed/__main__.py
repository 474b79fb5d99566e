"""Time each part of ih-conflict beside its peer: python -m benchmarks.speed [PART...]"""

import argparse
from importlib import import_module

PARTS = ("generation", "judging", "capture", "probes", "steering", "harnesses", "commands")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
parts = [import_module(f".{part}", __package__) for part in parser.parse_args().parts]
print("| Work | Ours | Beside | Its time | Ratio | Note |\n|---|--:|---|--:|--:|---|")
for part in parts:
    for row in part.rows():
        print(row, flush=True)
