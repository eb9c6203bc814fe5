import tempfile
from functools import cache
from pathlib import Path

from retention.advising.models import Adviser
from retention.storage.files import save_file_bytes
from tests.engine.advising import factories
from tests.records.factories import create_confirmed_exports


def upload_grades(programme_fixture, mapping=factories.MAPPING, **table_overrides):
    """Create a confirmed export version from the engine factories' tables, with `table_overrides` replacing some."""
    with tempfile.TemporaryDirectory() as directory:
        return create_confirmed_exports(
            programme_fixture.programme, factories.write_export_files(Path(directory), **table_overrides), mapping
        )


@cache
def _train_adviser_once():
    """Return the transcript bytes, model bytes and back-test result that all tests share."""
    counsellor = factories.get_trained_counsellor()
    return counsellor.transcript.to_bytes(), counsellor.model.to_bytes(), factories.get_c45_backtest()


def create_trained_adviser(programme_fixture, exports=None):
    """Create an adviser with a real model and back-test, trained on the data of `tests.engine.advising.factories`.

    `exports` defaults to a version without files, because reading the files takes most of the time.
    """
    transcript, model, backtest = _train_adviser_once()
    return Adviser.objects.create(
        programme=programme_fixture.programme,
        exports=exports or programme_fixture.programme.exports.create(version=1),
        transcript=save_file_bytes(programme_fixture.programme, "transcript", transcript),
        model=save_file_bytes(programme_fixture.programme, "model", model),
        backtest=backtest,
    )
