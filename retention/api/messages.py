from django.utils.translation import gettext_lazy as _

MESSAGES = {
    "api.bad_token": _(
        "The token is missing, wrong or revoked; send one from the programme's API tokens page in the header "
        "“Authorization: Bearer TOKEN”."
    ),
    "api.bad_body": _("The body could not be read; send a JSON object in UTF-8, of at most %(megabytes)s MB."),
    "api.bad_fields": _("The request does not fit the OpenAPI description; mend %(fields)s."),
    "api.bad_value": _("“%(attribute)s” takes a number or a date, not %(values)s; send null for a blank."),
    "api.too_many_attributes": _("The students have over %(limit)s different keys; send the study's attributes only."),
    "api.too_fast": _("This token may make %(limit)s requests a minute; try again in %(seconds)s s."),
    "api.no_adviser": _("This programme has no trained adviser; train one on its Course advice page."),
    "api.unknown_study": _("This programme has no finished study with that id; /api/v1/studies lists them."),
    "api.wrong_method": _("This address does not take that method; use %(allowed)s."),
    "api.unknown_path": _("The API has no such address; /api/v1/openapi.json lists them. None ends in a slash."),
}
