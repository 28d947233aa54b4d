"""Run the benchmarks, one process at a time, on a machine that is otherwise quiet."""

import argparse
import subprocess
import sys

NAMES = (
    "tick",
    "up",
    "http",
    "page",
    "workers",
    "tools",
    "watches",
    "council",
    "skills",
    "memory",
    "custody",
    "scale",
    "llama",
    "behaviour",
    "recall",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(NAMES)}")
parser.add_argument("--conversations", help="the folder of labelled conversations that `recall` needs")
options = parser.parse_args()

failed = []
for name in options.names or NAMES:
    print(f"\n== {name}", flush=True)
    if name == "recall" and not options.conversations:
        print('Not run: it needs `make bench BENCH="--conversations FOLDER"`. See docs/performance.md.')
    elif subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}", *[options.conversations] * (name == "recall")]
    ).returncode:
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
