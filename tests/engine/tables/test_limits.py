"""Input above each size limit is rejected in a subprocess with limited memory and CPU time."""

import gzip
import io
import subprocess
import sys
import zipfile

import openpyxl

from engine.tables.io import base
from tests.installation import ROOT

RESOURCE_LIMITED_READER_SCRIPT = """
import re, sys
from engine import read_table
from engine.messages import InputError
read_table(b"a,b\\nx,y\\n")
if sys.platform == "linux":
    import resource
    used_bytes = 1024 * int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1])
    resource.setrlimit(resource.RLIMIT_DATA, (used_bytes + 300 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
for path in sys.argv[1:]:
    try:
        print(read_table(path).shape)
    except InputError as error:
        print(error.message.code)
"""


def build_workbook_with_cell(cell_reference):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active[cell_reference] = "x"
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def build_oversized_workbook():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.infolist()[0].file_size = base.MAX_WORKBOOK_BYTES + 1
    return file.getvalue()


def test_each_limit_is_enforced_within_bounded_time_and_memory(tmp_path):
    wide_header = b"a," * 1999 + b"a\n"
    cases = [
        ("too_large", b""),
        (
            "too_large",
            gzip.compress(b"a,b\n" * (base.MEGABYTE // 4)) * (base.MAX_DECOMPRESSED_BYTES // base.MEGABYTE + 1),
        ),
        ("too_many_rows", b"1\n" * (base.MAX_TABLE_ROW_COUNT + 1000)),
        ("too_many_columns", b"a," + wide_header + b"1," * 2000 + b"1\n"),
        ("too_many_columns", b"a," * 5_000_000),
        ("too_many_cells", wide_header + b"1\n" * 200_000),
        ("workbook_too_large", build_oversized_workbook()),
        ("too_many_columns", build_workbook_with_cell("XFD1000000")),
        ("too_many_cells", build_workbook_with_cell("ZZ1000000")),
    ]
    paths = [tmp_path / str(case_index) for case_index in range(len(cases))]
    for path, (_, content) in zip(paths, cases, strict=True):
        path.write_bytes(content)
    with paths[0].open("wb") as file:
        file.truncate(base.MAX_FILE_BYTES + 1)
    process = subprocess.run(
        [sys.executable, "-c", RESOURCE_LIMITED_READER_SCRIPT, *paths], cwd=ROOT, capture_output=True, text=True
    )
    assert process.stdout.split() == [f"tables.{code}" for code, _ in cases], process.stderr
