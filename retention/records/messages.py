"""Translatable labels for the keys of `engine.records`, and the templates of the `records.*` message codes."""

from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext, ngettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from engine.records import Topic
from retention.core.messages import format_parameter

type LabelsByKey = dict[str, Any]

FILE_KIND_LABELS: LabelsByKey = {
    "academic": _("Academic export"),
    "admission": _("Admission export"),
    "degrees": _("Degrees"),
    "plan": _("Plan of study"),
    "equivalences": _("Course equivalences"),
    "prerequisites": _("Prerequisites"),
    "scale": _("Scale of letter grades"),
    "lookup": _("Lookup table"),
}
FILE_KIND_DESCRIPTIONS: LabelsByKey = {
    "academic": _("The only file that is needed: a row for each student and course, or for each student and term."),
    "admission": _("A row for each student, with what was known on entry: school, admission score, age."),
    "degrees": _("Who graduated, and when."),
    "plan": _("The courses and their terms. Without it, one is proposed from the grades."),
    "equivalences": _("Old course codes and those that replaced them."),
    "prerequisites": _("What each course requires, for course advice."),
    "scale": _("The points of each letter, if they are not the usual ones from 0 to 4."),
    "lookup": _("More about the values of a column, such as each district's development index."),
}
_ROLE_LABELS: LabelsByKey = {
    "student": _("Student identifier"),
    "term": _("Term"),
    "course": _("Course code"),
    "course_name": _("Course name"),
    "credits": _("Credits"),
    "credits_earned": _("Credits earned"),
    "grade": pgettext_lazy("column role", "Grade"),
    "status": _("Status of the course"),
    "programme": _("Programme"),
    "campus": _("Campus or institution"),
    "entry_term": _("Term or date of entry"),
    "degree_term": _("Term or date of graduation"),
    "birth_date": _("Date of birth"),
    "transfer": _("Transfer student"),
    "year": _("Year of the plan"),
    "semester": _("Term of the plan"),
    "required": _("Required or elective"),
    "valid_from": _("In force from"),
    "old": _("Old course code"),
    "new": _("New course code"),
    "requires": _("Course that it requires"),
    "points": _("Points"),
}
ATTEMPT_RESULT_LABELS: LabelsByKey = {
    "passed": pgettext_lazy("course", "Passed"),
    "failed": pgettext_lazy("course", "Failed"),
    "absent": pgettext_lazy("course", "Absent"),
    "withdrawn": pgettext_lazy("course", "Withdrawn"),
    "validated": pgettext_lazy("course", "Validated"),
    "in_progress": pgettext_lazy("course", "In progress"),
    "no_result": pgettext_lazy("course", "No result"),
}
TOPIC_LABELS: LabelsByKey = {
    Topic.CONTINUES: _("Continues or leaves"),
    Topic.GRADUATION: _("Time to graduate"),
    Topic.YEAR_1: _("Time to pass the first year"),
    Topic.YEAR_2: _("Time to pass the second year"),
    Topic.YEAR_3: _("Time to pass the third year"),
}
MILESTONE_LABELS: LabelsByKey = {
    Topic.GRADUATION: _("Graduating"),
    Topic.YEAR_1: _("Passing the first year"),
    Topic.YEAR_2: _("Passing the second year"),
    Topic.YEAR_3: _("Passing the third year"),
}
OUTCOME_CLASS_LABELS: LabelsByKey = {
    "leaves": pgettext_lazy("outcome", "Leaves"),
    "continues": pgettext_lazy("outcome", "Continues"),
    "not-finished": pgettext_lazy("outcome", "Not finished"),
    "late": pgettext_lazy("outcome", "Late"),
    "on-time": pgettext_lazy("outcome", "On time"),
}
# Indexed by the engine's `STATE_*` constants.
ENROLMENT_STATE_LABELS = [
    pgettext_lazy("students", "Gone"),
    pgettext_lazy("students", "Enrolled"),
    pgettext_lazy("students", "In another programme"),
    pgettext_lazy("students", "Graduated"),
]
EXCLUSION_REASON_LABELS: LabelsByKey = {
    "other_programme": _("Never in the chosen programme"),
    "no_record": _("No academic record"),
    "degree_before_entry": _("Degree dated before entry"),
    "before_records": _("Entered before the records begin"),
    "entry_unknown": _("Already there in the export's first term, so entry is unknown"),
    "transfer": _("Transfer students"),
    "too_recent": _("Too recent for the outcome to be known"),
    "gap": _("Their terms run into a hole in the records"),
    "degrees_unrecorded": _("The degree records do not cover their cohort"),
    "other_plan": _("Their cohort followed another plan"),
    "not_enrolled": _("Not enrolled at the checkpoint"),
    "already_reached": _("Had already finished by the checkpoint"),
    "unfinished": _("Did not finish"),
}
ATTRIBUTE_LABELS: LabelsByKey = {
    "age_at_entry": _("Age at entry"),
    "entry_part": _("Term of the year at entry"),
    "credits_attempted": _("Credits attempted"),
    "credits_earned": _("Credits earned"),
    "pass_rate": _("Pass rate (0 to 1)"),
    "average": _("Average grade"),
    "last_average": _("Last term's average"),
    "average_change": _("Change in the term's average"),
    "terms_skipped": _("Terms skipped"),
    "courses_passed": _("Courses passed"),
    "courses_failed": _("Courses failed"),
    "courses_withdrawn": _("Courses withdrawn from"),
    "courses_validated": _("Courses validated"),
    "courses_repeated": _("Courses repeated"),
    "result": _("Result in %(course)s"),
    "attempts": _("Attempts at %(course)s"),
}
_SEASON_LABELS: LabelsByKey = {"WI": _("Winter"), "SP": _("Spring"), "SU": _("Summer"), "FA": _("Autumn")}

# From here on, each key is a message code without its "records." prefix, which `MESSAGES` adds.
_ROW_PROBLEM_TEMPLATES = {
    "no_student": _("rows with no student are left out."),
    "unreadable_terms": _("rows whose term cannot be read are left out."),
    "no_course": _("rows with no course count only as enrolment and credits."),
    "unreadable_grades": _("grades that cannot be read, or lie off the scale, are taken as empty."),
    "unreadable_credits": _("credits that cannot be read are taken as empty."),
    "unknown_statuses": _("rows with no grade and a status of unknown meaning count as neither passed nor failed."),
    "status_overrides": _("where status and grade disagree, the status counts."),
    "duplicate_rows": _("rows that repeat another exactly count once."),
    "corrected_rows": _("rows that a later file also has are taken from that file."),
    "several_sittings": _("of several sittings of a course in one term, the best counts."),
    "repeated_students": _("for students who are listed twice, the earliest entry counts."),
    "unreadable_entry": _("where the entry cannot be read, the student's first record stands in."),
    "undated_degrees": _("degrees with no readable date are placed in the student's last term."),
    "unreadable_validity": _("courses whose starting term cannot be read are taken to have always been in the plan."),
    "unplaced_courses": _("courses with no year or term are not part of the plan."),
}
_GAP_TEMPLATES = {
    "partial_last_term": _("Term %(term)s seems only partly exported (students: %(students)s), so it is not used."),
    "ungraded_last_term": _("Term %(term)s has few grades yet, so it is not used."),
    "gap": _(
        "Term %(term)s is a hole in the records (students: %(students)s). The cohorts that run into it are left out, "
        "unless you mark it as suspended."
    ),
    "mass_exit": _(
        "Far more students than usual vanish in %(term)s, as when one campus's records end. The cohorts that run into "
        "that term are left out; naming a campus column may bring them back."
    ),
    "degree_pauses": _(
        "No degree is dated in %(term)s, unlike other years. Nobody is left out for it, but ask the registrar: if "
        "degrees are missing, those graduates count as not finished."
    ),
    "degree_gaps": _(
        "The degree records seem to lack %(term)s. The cohorts that could have graduated then are left out."
    ),
}
_FILE_PROBLEM_TEMPLATES = {
    "role_missing": _(
        "%(file)s: no column was recognised as “%(role_name)s” among %(headers)s. Choose it, or on the command line "
        "give --column %(kind)s.%(role)s=HEADER."
    ),
    "no_such_header": _("%(file)s: there is no column “%(header)s”; its columns are %(headers)s."),
    "students_missing": _("%(file)s: the student column “%(column)s” is mostly empty; choose another, or fill it in."),
    "no_shared_students": _(
        "%(file)s: no student in the column “%(column)s” is in the academic export; check that both use one identifier."
    ),
    "untaken_courses": _(
        "%(file)s: courses that nobody has taken (%(count)s): %(courses)s. Check their codes, or add equivalences."
    ),
    "unknown_courses": _("%(file)s: courses that are in neither the plan nor the grades (%(count)s): %(courses)s."),
}

_ERROR_MESSAGES = {
    "in_file": "%(name)s: %(problem)s",
    "no_academic_file": _("None of the files is an academic export; add one, or say which it is."),
    "different_columns": _(
        "%(first)s and %(second)s are of one kind but have different columns; use only one of them."
    ),
    "bad_column_option": _("“%(given)s” is not FILE.ROLE=HEADER; the files are %(files)s."),
    "unknown_role": lambda file, role, roles: (
        gettext("The %(file)s file has no role “%(role)s”; use one of %(roles)s.")
        % {"file": file, "role": role, "roles": ", ".join(roles)}
    ),
    "column_without_file": _("--column %(file)s.%(role)s names a file that was not given; add --%(file)s."),
    "terms_unreadable": _(
        "The column “%(column)s” does not hold terms that can be read, such as %(values)s; choose another, or write "
        "them like 2020-1."
    ),
    "ambiguous_date": _(
        "The dates in “%(column)s”, such as %(value)s, could have the day or the month first; choose the order of "
        "dates (--day-first or --no-day-first on the command line)."
    ),
    "unknown_term": _("“%(term)s” is not a term of this calendar; write it like %(example)s."),
    "no_regular_terms": _("The calendar has no regular term; choose at least one."),
    "unknown_regular_terms": _("The academic export has no terms called %(given)s; its terms are %(found)s."),
    "pass_mark_needed": _("The files do not show the pass mark; give it with --pass-mark (perhaps %(guess)s)."),
    "pass_mark_off_scale": _("No grade reaches the pass mark of %(mark)s, since the highest is %(top)s; check it."),
    "no_programme_column": _(
        "A programme was chosen, but the academic and admission exports have no programme column."
    ),
    "unknown_programme": _("No programme is called “%(programme)s”; the files have %(found)s."),
    "empty_plan": _("No course of the plan has a year or a term; check those columns."),
    "unknown_final_course": _("The final course %(course)s is not in the academic export; check its code."),
    "needs_degrees": _(
        "The files do not tell who graduated; add the degrees or the plan of study, or name a final course or a total "
        "of credits."
    ),
    "graduates_look_gone": _(
        "The files do not tell who graduated, and a horizon of %(horizon)s terms reaches the programme's length of "
        "%(length)s, so graduates would look like leavers; add the degrees or the plan, or choose a shorter horizon."
    ),
    "needs_courses_or_credits": _(
        "The files do not tell how far students have got; the academic export needs a grade for each course, or a "
        "column of credits earned."
    ),
    "plan_too_short": _("The plan has no year %(year)s: its required courses end in year %(years)s."),
    "checkpoint_past_horizon": _(
        "The checkpoint (%(checkpoint)s) must be 0 or more and come before the horizon (%(horizon)s); change either."
    ),
    "horizon_too_long": _("Students can be followed for at most %(most)s terms; choose a shorter horizon."),
    "horizon_before_nominal": _(
        "The horizon (%(horizon)s) comes before the last term that is on time (%(nominal)s); change either."
    ),
    "not_positive": _("The programme's length, the credits and the bands must be above zero."),
    "nobody_to_study": _(
        "No student can be studied over %(horizon)s terms (%(reasons)s); add more years of records, or choose a "
        "shorter horizon."
    ),
    "nothing_to_put_back": _("The table has no column “%(column)s” to put back; check its spelling."),
    "bad_steps": _("%(file)s is not a JSON list of preparation steps; write it as the manual shows."),
    "step_does_not_apply": _("The step “%(step)s” needs %(columns)s, which the table lacks or holds as another kind."),
    "out_is_input": _("%(file)s is one of the exports, and would be overwritten; choose another name for --out."),
    "not_checked": _("The exports were changed meanwhile. Open them, finish the data check and ask again."),
}

_NOTE_MESSAGES = {
    "pooled": _("The groups in “%(column)s” end in different years, so each is taken as a campus of its own."),
    "only_admitted": _("Admitted students with no academic record are left out: %(count)s, such as %(students)s."),
    "never_admitted": _(
        "Students who are missing from the admission export are kept, with no admission data: %(count)s, such as "
        "%(students)s."
    ),
    "only_graduated": _("Graduates with no academic record are left out: %(count)s, such as %(students)s."),
    "prerequisite_cycle": _("These courses require each other in a circle, so one link is ignored: %(courses)s."),
    "lookup_unmatched": _("The lookup table %(name)s matches no column of the exports, so it is not used."),
    "sums_up_career": _("It follows the student's whole record so closely that it must have been filled in later."),
    "other_plan": _(
        "Some cohorts never took these required courses: %(courses)s. Add their plan or the equivalences to study them."
    ),
    "length_guessed": _(
        "The programme is taken to last %(terms)s terms, as the records suggest; state its length if not."
    ),
    "milestone": _("%(milestone)s means %(rule)s."),
    "by_degree": _("having a degree on record"),
    "by_course": _("passing %(course)s"),
    "by_plan": _("passing the plan's required courses up to that point (%(courses)s)"),
    "by_proposed_plan": _(
        "passing the required courses up to that point (%(courses)s) in a plan proposed from the grades"
    ),
    "by_credits": _("earning %(credits)s credits"),
    "by_proposed_credits": _("earning %(credits)s credits, going by the usual load of a year"),
    "continues_means": _(
        "A student continues if they graduate by term %(horizon)s or enrol in the year that ends with it. Otherwise "
        "they leave."
    ),
    "bands_mean": _(
        "On time is by term %(on_time)s, late is by term %(horizon)s, and the others have not finished. Terms are "
        "counted from entry, with no summers."
    ),
    "made_from": _(
        "Made from version %(version)s of the registrar's exports (%(files)s). "
        "Regular terms: %(terms)s; last: %(last)s."
    ),
    "pass_mark": _("The pass mark is %(mark)s."),
    "of_programmes": _("Programmes studied: %(programmes)s."),
    "left_out": "%(reason)s: %(count)s",
    "column_left_out": _("The column “%(column)s” is left out. %(reason)s"),
    "written": _("Students written to %(file)s: %(count)s."),
    "job_examine": _("Reading the registrar's exports, version %(version)s"),
    "job_answer": _("Preparing the tables of the studies"),
    "job_example": _("Loading the simulated programme"),
    "reading": _("Reading %(name)s."),
    "checking": _("Following each student from entry."),
    "deriving": _("Preparing: %(question)s."),
}
# Each label is also a message, with the code "records.PREFIX_KEY".
_LABELS_BY_CODE_PREFIX = {
    "topic": TOPIC_LABELS,
    "milestone": MILESTONE_LABELS,
    "class": OUTCOME_CLASS_LABELS,
    "result": ATTEMPT_RESULT_LABELS,
    "out": EXCLUSION_REASON_LABELS,
    "attribute": ATTRIBUTE_LABELS,
}


def format_role_name(file_kind: str, role: str) -> str:
    return str(_ROLE_LABELS["degree_term" if (file_kind, role) == ("degrees", "term") else role])


def format_year_part_name(name: str) -> str:
    """Return the label of a term within the year: a season for "WI", "SP", "SU" or "FA", else "Term `name`"."""
    return str(_SEASON_LABELS.get(name) or gettext("Term %(term)s") % {"term": name})


def format_export_version_name(version: int) -> str:
    return gettext("Registrar's exports, version %(version)s") % {"version": version}


def format_checkpoint_name(term: int, per_year: int = 0) -> str:
    """Return the label of the checkpoint after `term` terms, where 0 is admission.

    From term 2 on, the number of years is appended if `term` is a multiple of `per_year`, the regular terms per year.
    """
    if term < 2:
        return gettext("after the first term") if term else gettext("at admission")
    name = gettext("after term %(term)s") % {"term": term}
    if not per_year or term % per_year:
        return name
    year_count = term // per_year
    return name + " " + ngettext("(%(years)s year)", "(%(years)s years)", year_count) % {"years": year_count}


def _build_file_formatter(template: Any) -> Callable[..., str]:
    """Return a formatter for `template` that translates the `file` kind and the optional `role` to labels."""

    def format_file_message(file: str, **params: Any) -> str:
        file_params = {"file": FILE_KIND_LABELS[file], "kind": file}
        if role := params.get("role"):
            file_params["role_name"] = format_role_name(file, role)
        return template % ({name: format_parameter(value) for name, value in params.items()} | file_params)

    return format_file_message


def _build_rows_formatter(template: Any) -> Callable[..., str]:
    """Return a formatter that adds the file, row count, sample lines and sample values to `template`."""

    def format_rows_message(file: str, count: int, lines: list, values: list[str]) -> str:
        location_template = gettext("%(file)s: %(problem)s Rows: %(count)s, such as at line %(lines)s.")
        description = location_template % {
            "file": FILE_KIND_LABELS[file],
            "problem": template,
            "count": format_parameter(count),
            "lines": format_parameter(list(map(str, lines))),
        }
        if not values:
            return description
        return description + " " + gettext("They read: %(values)s.") % {"values": format_parameter(values)}

    return format_rows_message


def _build_campus_formatter(template: Any) -> Callable[..., str]:
    """Return a formatter for `template` that prefixes the campus name, if there is one."""

    def format_campus_message(campus: str | None, term: str, students: int) -> str:
        description = template % {"term": format_parameter(term), "students": format_parameter(students)}
        return f"{campus}: {description}" if campus else description

    return format_campus_message


def _format_different_last_terms(campuses: list[str], terms: list[str]) -> str:
    last_terms = format_parameter([f"{campus} ({term})" for campus, term in zip(campuses, terms, strict=True)])
    template = gettext("The records end in different terms: %(ends)s. Each student is followed as far as theirs go.")
    return template % {"ends": last_terms}


_DATA_CHECK_MESSAGES = {
    **{code: _build_rows_formatter(template) for code, template in _ROW_PROBLEM_TEMPLATES.items()},
    **{code: _build_campus_formatter(template) for code, template in _GAP_TEMPLATES.items()},
    **{code: _build_file_formatter(template) for code, template in _FILE_PROBLEM_TEMPLATES.items()},
    "different_ends": _format_different_last_terms,
}

_LABEL_MESSAGES = {
    "question": "%(topic)s, %(checkpoint)s",
    "checkpoint": format_checkpoint_name,
    "part": format_year_part_name,
    "column_student": _("Student"),
    "column_cohort": _("Cohort"),
    "result_not_taken": pgettext_lazy("course", "Not taken"),
    "no_value": _("No value"),
    "others": _("Others"),
    "up_to": _("Up to %(high)s"),
    "between": _("Over %(low)s, up to %(high)s"),
    "over": _("Over %(low)s"),
}

MESSAGES = {
    f"records.{code}": template
    for code, template in {
        **{
            f"{prefix}_{key}": template
            for prefix, labels in _LABELS_BY_CODE_PREFIX.items()
            for key, template in labels.items()
        },
        **_DATA_CHECK_MESSAGES,
        **_ERROR_MESSAGES,
        **_NOTE_MESSAGES,
        **_LABEL_MESSAGES,
    }.items()
}
