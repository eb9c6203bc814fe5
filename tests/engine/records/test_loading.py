"""The order of proposal, callback and loading in `propose_and_load_records`."""

import pytest

from engine.messages import InputError
from engine.records.ingest.loading import propose_and_load_records
from engine.records.mapping import FileKind, Mapping
from engine.records.sources import read_export_source
from engine.tables.io.writing import to_tsv
from tests.engine.records.factories import build_exports


@pytest.fixture(scope="module")
def sources():
    return {FileKind.ACADEMIC: read_export_source(to_tsv(build_exports("academic")["academic"]))}


def test_records_are_loaded_with_the_completed_mapping(sources):
    records, proposal = propose_and_load_records(sources, Mapping(pass_mark=7), regular_terms=["1"])
    assert records.mapping == proposal.mapping
    assert records.mapping.pass_mark == 7
    assert [part.name for part in records.mapping.parts if part.is_regular] == ["1"]


def test_the_callback_receives_the_proposal_even_if_loading_fails(sources):
    proposals = []
    with pytest.raises(InputError, match="programme"):
        propose_and_load_records(sources, Mapping(programmes=["absent"]), on_proposal=proposals.append)
    assert [proposal.mapping.get_headers(FileKind.ACADEMIC, "student") for proposal in proposals] == [["carné"]]


def test_an_error_from_the_callback_precedes_loading_errors(sources):
    def reject_proposal(proposal):
        raise InputError("records.pass_mark_needed", guess=proposal.mapping.pass_mark)

    with pytest.raises(InputError, match="pass_mark_needed"):
        propose_and_load_records(sources, Mapping(programmes=["absent"]), on_proposal=reject_proposal)
