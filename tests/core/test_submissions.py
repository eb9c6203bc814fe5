from retention.programmes.models import Programme


def test_a_duplicate_submission_is_processed_once_and_gets_the_same_redirect(programme_fixture):
    client = programme_fixture.create_client()
    first_response, second_response = (
        client.post("/", {"name": "Physics", "csrfmiddlewaretoken": "one page"}) for _ in range(2)
    )
    assert first_response.url == second_response.url == Programme.objects.get(name="Physics").get_absolute_url()


def test_the_same_values_with_a_new_csrf_token_are_processed_again(programme_fixture):
    client = programme_fixture.create_client()
    for csrf_token in ("one page", "another"):
        client.post("/", {"name": "Physics", "csrfmiddlewaretoken": csrf_token})
    assert Programme.objects.filter(name="Physics").count() == 2
