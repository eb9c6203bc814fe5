"""Score how well a Spanish, English or Portuguese header matches each column role."""

import re
from functools import cache

from engine.tables import split_words

_STOP_WORDS = {"de", "del", "do", "da", "dos", "das", "of", "the", "la", "el", "en", "em", "al", "no", "na"}

_ID_RE = "(id|cod|codigo|code|cd|co|clave|cve|num|numero|nro|nr|nu|n|number|nbr|key|pk|sk|ident|identificador)"
_STUDENT_RE = (
    "(estudiante|estudante|alumn[oa]|alun[oa]|student|stud|stu|discente|persona|pessoa|person|est|alu|learner)s?"
)
_COURSE_RE = (
    "(curso|course|crse|asignatura|asig|materia|disciplina|disc|ramo|modulo|module|subject|class|unit|actividad"
    "|unidad(curricular|aprendizaje)|unidadecurricular|componente(curricular)?|uc|uea|cadeira|catedra)s?"
)
_TERM_RE = (
    "(ciclo|periodo|period|per|semestre|semester|sem|term|termo|trimestre|cuatrimestre|quarter|lapso|session|strm)"
)
_YEAR_RE = "(ano|anio|anno|year|yr|gestion|ejercicio)"
_DATE_RE = "(fecha|date|data|dt|fec)"
_TIME_RE = f"({_TERM_RE}|{_YEAR_RE}|{_DATE_RE})"
_ACADEMIC_RE = "(academic[oa]?|acad|lectivo|letivo|escolar)"
_ENTRY_RE = (
    "(ingreso|ingresso|ing|entry|entrada|admision|admissao|admission|admit|admitted|inicio|start|first|intake"
    "|matriculation)"
)
_DEGREE_RE = (
    "(gradua|grad$|^grad(term|date|year)|degree|titula|titulo|egreso|conclusao|formatura|colacao|diploma|award"
    "|confer|completion)"
)
_CREDITS_RE = "(credit|cred|^cr$|hours|hrs|horas|units|^unt|unidades|ects|cargahoraria|^ch$|^uv$|^sct$)"
_EARNED_RE = "(aprob|aprov|earned|passed|ganad|obtenid|obtid|superad|complet|integraliz|conclu)"
_ATTEMPTED_RE = "(attempt|matricul|inscri|cursad|intentad|enrol|llevad|taken|registered)"
_CUMULATIVE_RE = "(acum|cumul|^cum|cum$|overall|global|historic|career|transfer)"
_NAME_RE = "(nombre|nome|name|nom|title|titulo|descripcion|descricao|description|descr|desc|denominacion)"
_OLD_RE = "(anterior|antig[ouoa]+|viej[oa]|old|previous|prior|former|origen|origem|original|from|legacy|source)"
_NEW_RE = "(nuev[oa]|nov[oa]|new|actual|atual|current|vigente|destino|to|equivalente?|equivalencia|target|replacement)"


def _build_word_pattern(word_pattern: str, affix_pattern: str) -> str:
    """Return a regex that fully matches `word_pattern` with any repeats of `affix_pattern` on either side."""
    return f"^({affix_pattern})*{word_pattern}({affix_pattern})*$"


def _build_conjunction_pattern(first_pattern: str, second_pattern: str) -> str:
    """Return a regex that matches text containing both patterns, in either order."""
    return f"(?=.*{first_pattern})(?=.*{second_pattern})"


# For each role: the patterns in descending order of confidence, and a pattern that excludes a header ("^$" for none).
# They are matched against the header's normalized words, concatenated without `_STOP_WORDS`.
_PATTERNS_BY_ROLE: dict[str, tuple[list[str], str]] = {
    "student": (
        [
            f"^({_ID_RE}{_STUDENT_RE}|{_STUDENT_RE}{_ID_RE})",
            _build_word_pattern(
                "(carne|carnet|mcid|emplid|pidm|legajo|boleta|expediente|nia|nusp|nua|sid|ra|padron)",
                f"{_ID_RE}|{_STUDENT_RE}",
            ),
            _build_word_pattern(
                f"({_STUDENT_RE}|matricula|cuenta|control|registro)", f"{_ID_RE}|{_STUDENT_RE}|anon[a-z]*|hash"
            ),
            _build_word_pattern(
                "(cedula|dni|rut|run|cpf|curp|documento|identificacion|identificacao|nif|ci)", f"{_ID_RE}|{_STUDENT_RE}"
            ),
            f"^{_ID_RE}$",
        ],
        _NAME_RE,
    ),
    "term": (
        [
            _build_word_pattern(_TERM_RE, f"{_ID_RE}|{_ACADEMIC_RE}|{_YEAR_RE}|{_COURSE_RE}|matricula|cursado|taken"),
            _TERM_RE,
            _build_word_pattern(_YEAR_RE, _ACADEMIC_RE) + f"|^curso{_ACADEMIC_RE}$",
            _TIME_RE,
        ],
        f"{_ENTRY_RE}|{_DEGREE_RE}|nac|nasc|birth|cohort|plan|curricul|relativ|gpa|{_CREDITS_RE}|promedio",
    ),
    "calendar_year": (
        [
            _build_word_pattern(_YEAR_RE, f"{_ID_RE}|{_ACADEMIC_RE}|{_TERM_RE}|calendar") + f"|^curso{_ACADEMIC_RE}$",
            _YEAR_RE,
        ],
        "plan|nac|nasc|birth",
    ),
    "entry_term": (
        [
            _build_conjunction_pattern(_TERM_RE, _ENTRY_RE.replace("|ing|", "|ing$|")),
            "^(cohorte?|coorte|generacion)|(cohorte?|coorte)$",
            _build_conjunction_pattern(_TIME_RE, _ENTRY_RE.replace("|ing|", "|ing$|")),
            f"^{_ENTRY_RE}$",
            _build_conjunction_pattern(_TERM_RE, "relativ"),
        ],
        "nota|score|puntaje|tipo|forma|edad|idade",
    ),
    "degree_term": (
        [
            _build_conjunction_pattern(_TERM_RE, _DEGREE_RE),
            _build_conjunction_pattern(_TIME_RE, _DEGREE_RE),
            _DEGREE_RE,
        ],
        "colegio|school|secundaria|medio|media|bachill|escola|liceo|prepa|^hs|expected|previst|estimad|esperad",
    ),
    "birth_date": (
        [f"nacimiento|nascimento|birth|^dob$|^{_DATE_RE}nac|^{_DATE_RE}nasc|^fnac"],
        "lugar|place|pais|country|ciudad|city|local|cidade",
    ),
    "course": (
        [
            f"^({_ID_RE}|sigla){_COURSE_RE}$|^{_COURSE_RE}({_ID_RE}|sigla)$|^sigla$",
            f"^{_COURSE_RE}$",
            f"^{_ID_RE}{_COURSE_RE}|^(codigo|code|clave|cod)$",
            _build_word_pattern(_COURSE_RE, _NAME_RE),
        ],
        "^$",
    ),
    "course_prefix": (
        [_build_word_pattern("(abbrev|abbr|subject|subj|prefix|prefijo|dept|department|rubric)", "code|course|crse")],
        "^$",
    ),
    "course_number": ([_build_word_pattern("(number|nbr|numb|num|numero|catalog)", "course|crse|curso|catalog")], "^$"),
    "course_name": (
        [
            f"^{_NAME_RE}{_COURSE_RE}$|^{_COURSE_RE}{_NAME_RE}$",
            f"^{_COURSE_RE}$",
            "^(title|descripcion|descricao|description)$",
        ],
        "^$",
    ),
    "credits": (
        [
            _build_conjunction_pattern(_CREDITS_RE, _ATTEMPTED_RE),
            _build_word_pattern(_CREDITS_RE + "(os|s|o)?", f"{_ID_RE}|{_COURSE_RE}|{_TERM_RE}"),
            _CREDITS_RE,
        ],
        f"{_EARNED_RE}|{_CUMULATIVE_RE}|reprob|reprov|fail|perdid",
    ),
    "credits_earned": (
        [_build_conjunction_pattern(_CREDITS_RE, _EARNED_RE)],
        f"{_CUMULATIVE_RE}|reprob|reprov|desaprob",
    ),
    "grade": (
        [
            _build_conjunction_pattern("(nota|grade|calif|mark|media|score)", "(final|definitiva|official)"),
            _build_word_pattern(
                "(nota|grade|calificacion|calif|mark|classificacao|conceito|mencao|letter|letra)s?",
                f"{_COURSE_RE}|{_TERM_RE}|letter|obtenida|numerica",
            ),
            "^(media|promedio|prom|gpa|score|puntaje|average|avg|definitiva|final)",
            "nota|grade|calif|gpa|promedio|media|average|rendimiento|rendimento|^cra?$|^ira$",
        ],
        f"{_CUMULATIVE_RE}|admis|ingres|entry|{_DATE_RE}|tipo|type|mode|basis|colegio|school",
    ),
    "status": (
        [
            _build_word_pattern(
                "(estado|estatus|status|situacao|situacion|condicion|resultado|result|outcome)",
                f"{_ID_RE}|{_COURSE_RE}|{_NAME_RE}|final|nota|grade|matricula|ds",
            ),
            "^(aprobado|aprovado|aprobo|aprueba|passed|pass)$",
            "estado|estatus|status|situac|condicion|result|observac",
        ],
        f"civil|marital|actual|atual|current|{_STUDENT_RE}$|carrera|proced|nacim|resid",
    ),
    "programme": (
        [
            _build_word_pattern(
                "(carrera|programa|programme|program|prog|major|titulacion|licenciatura|cip6?|cipcode)",
                f"{_ID_RE}|{_ACADEMIC_RE}|{_ENTRY_RE}|estudios?",
            ),
            _build_word_pattern(
                "(carrera|programa|programme|program|major|escuela|especialidad)",
                f"{_NAME_RE}|profesional|primary|degree",
            ),
        ],
        "^$",
    ),
    "campus": (
        [
            _build_word_pattern(
                "(campus|sede|recinto|institution|institucion|instituicao|universidad|universidade|university|plantel|polo|ies)",
                f"{_ID_RE}|{_NAME_RE}",
            )
        ],
        "^$",
    ),
    "transfer": (
        ["transfer|traslad", _build_conjunction_pattern("(tipo|forma|modalidad|via|type)", _ENTRY_RE)],
        _CREDITS_RE,
    ),
    "year": ([_build_word_pattern(f"({_YEAR_RE}|serie)", f"plan|{_COURSE_RE}|study|estudios?|carrera|{_ID_RE}")], "^$"),
    "semester": (
        [
            _build_word_pattern(
                f"({_TERM_RE}|nivel|level|bloque|fase|etapa)",
                f"plan|{_COURSE_RE}|{_ID_RE}|ideal|sugerido|recomendado|recommended",
            )
        ],
        "^$",
    ),
    "required": (
        [
            "obligat|obrigat|required|mandatory|compulsory|requerid|^core$",
            "optativ|electiv|eletiv|optional",
            "^(tipo|type|caracter|carater|natureza|naturaleza)",
        ],
        "^$",
    ),
    "valid_from": (
        [
            "vigen|valid|desde|effective|^from|^since|inicio",
            _build_word_pattern(
                "(plan|plano|curriculo|curriculum|pensum|malla|matriz|catalog|version)", f"{_YEAR_RE}|estudios?"
            ),
        ],
        "hasta|until|fin$|fim$|to$|ate$",
    ),
    "old": ([_build_word_pattern(_OLD_RE, f"{_ID_RE}|{_COURSE_RE}|sigla|plan"), _OLD_RE], _NAME_RE),
    "new": (
        [
            _build_word_pattern(_NEW_RE, f"{_ID_RE}|{_COURSE_RE}|sigla|plan"),
            _build_word_pattern(f"({_COURSE_RE}|sigla|{_ID_RE})", _ID_RE),
        ],
        _NAME_RE,
    ),
    "requires": (
        ["requisit|prereq|requires|requiere|requer|correlativ|previa|^req|needs|depend"],
        f"{_NAME_RE}|^coreq|^correq",
    ),
    "points": (["point|punto|ponto|valor|value|numeric|equivale"], "^$"),
}


@cache
def score_header(header: str, role: str) -> int:
    """Return 10 if `header` matches the first pattern of `role`, 8 for the second, and so on; 0 for no match."""
    patterns, exclusion_pattern = _PATTERNS_BY_ROLE[role]
    normalized_header = "".join(word for word in split_words(header) if word not in _STOP_WORDS)
    if re.search(exclusion_pattern, normalized_header):
        return 0
    return next((10 - 2 * rank for rank, pattern in enumerate(patterns) if re.search(pattern, normalized_header)), 0)
