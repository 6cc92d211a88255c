"""Runs the workloads and prints the table. Start it through scripts/bench."""

import argparse
import ast
import importlib
import math
import re
import sys
import tempfile
from pathlib import Path

MODULES = [
    "archives",
    "bridges",
    "chunked",
    "detectors",
    "fields",
    "hub",
    "lazy",
    "loaders",
    "outputs",
    "packs",
    "plain",
    "reductions",
    "science",
    "streams",
    "tables",
]
QUICK_SCALE = 0.05


def workloads_of(module: str) -> list[str]:
    """Reads the names from the source, so that listing them needs none of the libraries."""
    statements = ast.parse(Path(__file__).with_name(f"{module}.py").read_text()).body
    functions = [s for s in statements if isinstance(s, ast.FunctionDef)]
    return [f"{module}.{f.name}" for f in functions if "workload" in map(ast.unparse, f.decorator_list)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures arrayfs beside its peers.")
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the workloads to run")
    parser.add_argument("--quick", action="store_true", help="a twentieth of the size, warm, once")
    parser.add_argument("--scale", type=float, action="append", help="the size, 1 being that of the titles (default: 1 and 10)")
    parser.add_argument("--runs", type=int, help="measured warm rounds (default: 3, and 1 above scale 1)")
    parser.add_argument(
        "--seconds", type=float, default=math.inf, help="begin no more warm rounds of a comparison after this long"
    )
    parser.add_argument("--warm", action="store_true", help="leave out the cold round, as is done above scale 1")
    parser.add_argument("--alone", action="store_true", help="leave out the peers, which take hours at scale 10")
    parser.add_argument("--list", action="store_true", help="name the workloads and stop")
    parser.add_argument(
        "--publish", action="store_true", help="rewrite docs/performance.md and its chart from the latest results"
    )
    parser.add_argument("--work", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    names = [name for module in MODULES for name in workloads_of(module) if re.search(args.only, name)]
    if args.list:
        print(*names, sep="\n")
    else:
        run(args, names)


def run(args: argparse.Namespace, names: list[str]) -> None:
    import report
    from harness import WORKLOADS, Bench

    for name in names:
        importlib.import_module(name.partition(".")[0])
    results = args.work / "results"
    if args.publish:
        report.publish(*([report.load(results, name, scale) for name in names] for scale in (1, 10)))
        return
    for scale in [QUICK_SCALE] if args.quick else args.scale or [1, 10]:
        runs = args.runs or (3 if scale == 1 else 1)
        states = ["warm"] if args.quick or args.warm or scale > 1 else ["warm", "cold"]
        for name in names:
            print(f"\n{name}, scale {scale:g}", file=sys.stderr, flush=True)
            with tempfile.TemporaryDirectory(dir=args.work) as data:
                programs = args.work / "arrayfs", args.work / "reader"
                bench = Bench(Path(data), scale, runs, states, *programs, args.alone, args.seconds)
                WORKLOADS[name](bench)
            print(report.tables([report.save(results, name, bench)], []), flush=True)


if __name__ == "__main__":
    main()
