from tests.formats.schemas import MESSAGE_SNAPSHOT, SCHEMA_SNAPSHOT, describe_messages, describe_schemas


def test_stored_schemas_match_the_snapshot():
    assert describe_schemas() == SCHEMA_SNAPSHOT.read_text(encoding="utf-8").splitlines()


def test_stored_messages_keep_their_codes_and_parameters():
    """A new code needs no new snapshot. Parameters are stored keys, even those of a function that formats a message."""
    assert set(MESSAGE_SNAPSHOT.read_text(encoding="utf-8").splitlines()) - set(describe_messages()) == set()
