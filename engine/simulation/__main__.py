"""The command `python -m engine.simulation`, which writes simulated exports to a directory."""

import argparse
import io
import sys
from pathlib import Path

from engine.simulation.exports import DEFAULT_STUDENT_COUNT, write_simulated_files

parser = argparse.ArgumentParser(prog="python -m engine.simulation", description="Write simulated exports.")
parser.add_argument("output_directory", type=Path, metavar="folder")
parser.add_argument("--students", dest="student_count", type=int, default=DEFAULT_STUDENT_COUNT, metavar="N")
parser.add_argument("--seed", type=int, default=1, metavar="N")
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
for path in write_simulated_files(**vars(parser.parse_args())).values():
    print(path)
