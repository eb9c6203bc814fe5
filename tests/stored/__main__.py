"""`python -m tests.stored NAME` writes NAME.backup and its API responses, NAME.json. Never replace released files."""

import json
import sys
import tempfile
from pathlib import Path

from tests.installation import Installation

backup = Path(__file__).resolve().with_name(f"{sys.argv[1]}.backup")
with tempfile.TemporaryDirectory() as directory, Installation(directory) as installation:
    installation.evaluate_expression("module('retention.core.database').migrate_database()")
    calls = installation.evaluate_expression("module('tests.stored.contents').create_contents()")
    installation.run_command("backup", backup).check_returncode()
    backup.with_suffix(".json").write_text(json.dumps({"calls": calls}) + "\n")
