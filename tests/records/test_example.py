from django.urls import reverse

from retention.programmes.models import Programme
from retention.studies.selectors import load_study_context


def test_the_example_creates_five_studies_that_find_the_simulated_factors(programme_fixture, run_jobs):
    client = programme_fixture.create_client("viewer")
    job_url = client.post(reverse("records:example")).url
    run_jobs()
    programme = Programme.objects.get(is_simulated=True)
    assert client.get(job_url).url == reverse("studies:list", args=[programme.pk])
    studies = {str(study): load_study_context(study) for study in programme.studies.filter_finished()}
    assert len(studies) == 5
    assert str(client.get(job_url, follow=True).context["studies"][0]).startswith("Continues or leaves")

    for study_context in studies.values():
        assert "estado_actual" in [column.column for column in study_context.result.excluded_columns]
        assert study_context.result.later_cohorts
        assert study_context.current_students is not None
        assert "academic.tsv" in study_context.origin.file_names
    significant_factors = {
        name: {factor.attribute for factor in study_context.findings.factors if factor.is_significant}
        for name, study_context in studies.items()
    }
    assert {"trabaja", "beca"} <= significant_factors["Continues or leaves, after the first term"]
    assert {"trabaja", "result MA1001"} <= set().union(*significant_factors.values())
    assert not {"sexo", "provincia"} & set().union(*significant_factors.values())
