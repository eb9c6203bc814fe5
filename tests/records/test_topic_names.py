import pytest

from engine.messages import build_message
from engine.records.questions import TOPIC_DEFINITIONS, Topic
from retention.core.messages import format_message


@pytest.mark.parametrize("topic", Topic)
def test_every_topic_and_its_milestone_have_a_name(topic):
    assert format_message(build_message(f"records.topic_{topic}"))
    if TOPIC_DEFINITIONS[topic].find_milestone:
        assert format_message(build_message(f"records.milestone_{topic}"))
