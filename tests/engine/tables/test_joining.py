import pytest

from engine import read_table
from engine.messages import InputError
from engine.tables.joining import JoinOptions, find_repeated_students, join_student_tables

ADMISSION_TABLE = read_table("carné\tsede\n00123\tSur\n00456\tNorte\n00789\tSur\n".encode())


def test_a_join_ignores_leading_zeros_and_reports_unmatched_students():
    joined_table, report = join_student_tables(
        ADMISSION_TABLE, read_table(b"ID alumno\tnota\n456\t8\n123\t7\n999\t5\n"), JoinOptions()
    )
    assert joined_table.to_numpy().tolist() == [["00123", "Sur", 7], ["00456", "Norte", 8]]
    assert (report.only_first_identifiers, report.only_second_identifiers) == (["00789"], ["999"])


def test_unmatched_students_can_be_kept():
    second_table = read_table(b"carne\tnota\n123\t7\n999\t5\n")
    joined_table, _ = join_student_tables(ADMISSION_TABLE, second_table, JoinOptions(keep_unmatched=True))
    assert joined_table["carné"].tolist() == ["00123", "00456", "00789", "999"]
    assert joined_table["nota"].isna().tolist() == [False, True, True, False]


def test_a_column_in_both_files_is_kept_twice_only_if_it_differs():
    matching_table, conflicting_table = (
        read_table(f"carné\tsede\n123\t{campus}\n456\tNorte\n".encode()) for campus in ("Sur", "Este")
    )
    joined_table, report = join_student_tables(ADMISSION_TABLE, matching_table, JoinOptions())
    assert list(joined_table) == ["carné", "sede"]
    assert report.renamed_columns == {}
    joined_table, report = join_student_tables(ADMISSION_TABLE, conflicting_table, JoinOptions())
    assert list(joined_table) == ["carné", "sede", "sede (2)"]
    assert report.renamed_columns == {"sede": "sede (2)"}


@pytest.mark.parametrize(
    ("rows", "error_code"), [("123\t7\n123\t8\n", "student_repeated"), ("111\t7\n222\t8\n", "join_unmatched")]
)
def test_files_that_cannot_be_joined_are_refused(rows, error_code):
    with pytest.raises(InputError, match=error_code):
        join_student_tables(ADMISSION_TABLE, read_table(f"carne\tnota\n{rows}".encode()), JoinOptions())


def test_a_row_counter_does_not_hide_repeated_students():
    rows = "".join(f"{row + 1}\tB{400 + row // 3}\t7\n" for row in range(30))
    assert find_repeated_students(read_table(f"id\tcarné\tnota\n{rows}".encode())) == ("carné", 10, 10)
    assert find_repeated_students(ADMISSION_TABLE) is None
