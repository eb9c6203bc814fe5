"""Classification of column headers by their Spanish, English and Portuguese keywords."""

import re
from functools import lru_cache

from engine.tables.inference.text import split_words


def build_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_STOP_WORDS = build_word_set("de del la el los las en a al do da dos das of the at in s y e o")
_NUMBER_WORDS = build_word_set("n no nro num numero number nr nu")
_CODE_WORDS = build_word_set(
    "id code codigo cod cd co tp clave cve key sigla zip zipcode postal cep cip ubigeo rbd tipo type nrc crn"
)
_PERSON_WORDS = build_word_set(
    "student estudiante alumno alumna aluno aluna estudante discente persona person pupil est estu estud stu user"
    " usuario aspirante postulante candidato applicant"
)
_IDENTIFIER_WORDS = build_word_set(
    "id identificador identificacion identificacao identifier identidad identity carne carnet cedula dni rut run curp"
    " cpf rg nif nie nia ssn pasaporte passport documento doc matricula expediente legajo boleta cuenta registro folio"
    " mcid uid uuid pidm emplid ra ci cui dui niu padron sid libreta prontuario consecutivo cc matr"
)
# These words denote an identifier only together with one of `_NUMBER_WORDS`.
_REGISTRATION_WORDS = build_word_set(
    "control roll matric enrollment enrolment registration inscripcion inscricao ficha usp"
)
_NAME_OR_CONTACT_WORDS = build_word_set(
    "nombre nombres name names nome apellido apellidos surname sobrenome email mail correo telefono telefone phone"
    " celular movil mobile whatsapp tel telf cel nom nomb ape ap apell"
)
# These words identify a person even next to unknown words, as in "correo UCR" or "cédula del beneficiario".
_UNAMBIGUOUS_NAME_OR_CONTACT_WORDS = build_word_set(
    "apellido apellidos surname sobrenome email correo telefono telefone phone"
)
_UNAMBIGUOUS_IDENTIFIER_WORDS = build_word_set(
    "carne carnet cedula dni rut curp cpf nif nie ssn pasaporte passport dui"
)
_ADDRESS_WORDS = build_word_set("direccion domicilio address endereco")
_PERSONAL_QUALIFIER_WORDS = build_word_set(
    "primer primero segundo paterno materno completo first last middle full given family electronico institucional"
    " personal national nacional unico unique universitario contacto contact padre madre tutor encargado 1 2 row fila"
    " er ro academico estudiantil social preferido preferred pila pat mat casa mae pai acudiente apoderado responsavel"
    " guardian parent mother father legal civil"
)
# The head noun comes first in Spanish and Portuguese, and last in English. The other words only qualify it.
_LEADING_CATEGORY_WORDS = build_word_set(
    "categoria grupo jornada turno horario estado modalidad modalidade situacion situacao condicion nacionalidad"
    " nacionalidade ocupacion ocupacao profesion sexo genero raza raca etnia cor forma via motivo regimen dependencia"
    " sede recinto polo facultad escuela escola colegio liceo establecimiento institucion universidad centro"
    " departamento carrera programa especialidad titulacion habilitacao curriculo pais regiao comunidad"
    " provincia canton distrito municipio comuna parroquia ciudad cidade localidad barrio bairro lugar zona"
)
_TRAILING_CATEGORY_WORDS = build_word_set(
    "status sex gender race ethnicity nationality nacionality citizenship residency occupation qualification category"
    " group major programme program campus college faculty department dept institution country state county district"
    " city shift mode"
)
_CATEGORY_WORDS = (
    _LEADING_CATEGORY_WORDS
    | _TRAILING_CATEGORY_WORDS
    | build_word_set(
        "course curso asignatura materia disciplina subject catalog plan school unidad section seccion turma class"
        " clase target outcome resultado religion cota region sector procedencia plantel"
    )
)
_CATEGORY_QUALIFIER_WORDS = build_word_set(
    "mother father madre padre mae pai previous anterior application admission admision ingreso entry marital civil"
    " home high origen origin procedencia residencia residence nacimiento birth academico academica academic"
    " actual current estudio estudios secundaria opcion"
)
_FLAG_WORDS = build_word_set(
    "is has es tiene beca becado bolsista scholarship trabaja works debtor deudor desertor deserta deserto desercion"
    " abandono abandona dropout evadido evasao graduado graduated egresado continua aprobo transfer traslado flag"
    " cotista"
)
_MEASURE_WORDS = build_word_set(
    "nota notas grade score puntaje puntos points promedio media mean average avg total count cantidad creditos"
    " credits units hours horas edad age idade monto amount ingreso ingresos income renda salario salary costo cost"
    " precio price rate tasa indice index porcentaje percent distancia distance peso weight poblacion population area"
    " valor value rank ranking puesto posicion orden order percentil percentile duracion size tamano sueldo arancel"
    " deuda saldo pago cuota pension colegiatura mensalidade beca tuition fee fees loan debt aid earnings balance"
    " centroid"
)
_NON_IDENTIFYING_WORDS = _MEASURE_WORDS | build_word_set(
    "tipo type tiene has fecha date ano year pais provincia lugar dominio domain inicial initial prefijo enviados sent"
    " compania operador"
)
_NON_CATEGORY_PHRASES = ({"grupo", "familiar"}, {"grupo", "hogar"}, {"estado", "animo"})
_TERM_WORDS = build_word_set("term ciclo periodo period semestre semester cohorte cohort cuatrimestre trimestre")
_DATE_WORDS = build_word_set("fecha fec date nacimiento nascimento birth birthdate birthday dob born nac dt")
_KNOWN_WORDS = (
    _CODE_WORDS
    | _PERSON_WORDS
    | _IDENTIFIER_WORDS
    | _NAME_OR_CONTACT_WORDS
    | _PERSONAL_QUALIFIER_WORDS
    | _CATEGORY_WORDS
    | _NUMBER_WORDS
    | _DATE_WORDS
    | _MEASURE_WORDS
)


@lru_cache(maxsize=64)
def extract_keywords(header: str, known_words: frozenset[str] = _KNOWN_WORDS) -> tuple[str, ...]:
    """Return the normalized words of `header` without stop words.

    A concatenation of two `known_words`, such as CODCARRERA, is split.
    """
    header = re.sub(r"(?<=\b[^\W\d])\.(?=[^\W\d]\b)", "", header)  # D.N.I.
    return tuple(
        part
        for word in split_words(header)
        if word not in _STOP_WORDS
        for part in _split_compound_word(word, known_words)
    )


def _split_compound_word(word: str, known_words: frozenset[str]) -> tuple[str, ...]:
    """Split an unknown `word` into two `known_words`, or return `(word,)` if that is not possible."""
    candidate_splits = (
        (word[:split_index], word[split_index:]) for split_index in range(len(word)) if word not in known_words
    )
    return next(
        (
            parts
            for parts in candidate_splits
            if all(part in known_words and (len(part) > 2 or part == "id") for part in parts)
        ),
        (word,),
    )


def _extract_keyword_set(header: str) -> set[str]:
    return set(extract_keywords(header))


def is_personal_data_header(header: str) -> bool:
    """Return True if `header` denotes a person's name or contact details. "Course name" does not."""
    header_words = _extract_keyword_set(header)
    if header_words & _UNAMBIGUOUS_NAME_OR_CONTACT_WORDS:
        return not header_words & _NON_IDENTIFYING_WORDS
    return (
        bool(header_words & _NAME_OR_CONTACT_WORDS)
        and header_words
        <= _NAME_OR_CONTACT_WORDS | _PERSON_WORDS | _PERSONAL_QUALIFIER_WORDS | _NUMBER_WORDS | _ADDRESS_WORDS
    )


def is_identifier_header(header: str) -> bool:
    """Return True if `header` denotes a person's identifier or address, such as "student ID" or "cédula"."""
    header_words = _extract_keyword_set(header)
    if header_words & _UNAMBIGUOUS_IDENTIFIER_WORDS and not header_words & _NON_IDENTIFYING_WORDS:
        return True
    identifying_words = (
        _IDENTIFIER_WORDS
        | _PERSON_WORDS
        | _ADDRESS_WORDS
        | (_REGISTRATION_WORDS if header_words & _NUMBER_WORDS else frozenset())
    )
    return (
        bool(header_words & identifying_words)
        and header_words <= identifying_words | _CODE_WORDS | _NUMBER_WORDS | _PERSONAL_QUALIFIER_WORDS
    )


def is_code_header(header: str) -> bool:
    """Return True if `header` denotes a column whose numbers are category codes.

    "Previous qualification" does, but "previous qualification grade" and "years in college" do not.
    """
    ordered_words, header_words = extract_keywords(header), _extract_keyword_set(header)
    if (
        not header_words
        or header_words & (_MEASURE_WORDS - _CATEGORY_QUALIFIER_WORDS - {"beca"})
        or any(phrase <= header_words for phrase in _NON_CATEGORY_PHRASES)
    ):
        return False
    is_english = ordered_words[-1] in _TRAILING_CATEGORY_WORDS and _STOP_WORDS.isdisjoint(
        set(split_words(header)) - {"s"}
    )
    if (
        header_words & _CODE_WORDS
        or ordered_words[0] in _LEADING_CATEGORY_WORDS
        or is_english
        or header_words <= _NUMBER_WORDS - {"n", "num"}
    ):
        return True
    return (
        bool(header_words & _CATEGORY_WORDS)
        and header_words <= _CATEGORY_WORDS | _CATEGORY_QUALIFIER_WORDS | _NUMBER_WORDS
    )


def is_flag_header(header: str) -> bool:
    """Return True if `header` suggests a yes/no column, such as "has scholarship"."""
    return bool(_extract_keyword_set(header) & _FLAG_WORDS)


def is_measure_header(header: str) -> bool:
    """Return True if `header` names a quantity, such as a grade, an age or an amount."""
    return bool(_extract_keyword_set(header) & _MEASURE_WORDS)


def is_term_header(header: str) -> bool:
    return bool(_extract_keyword_set(header) & _TERM_WORDS)


def is_date_header(header: str) -> bool:
    header_words = _extract_keyword_set(header)
    is_portuguese_date = "data" in header_words and len(header_words) > 1
    return (is_portuguese_date or bool(header_words & _DATE_WORDS)) and not header_words & (
        _CODE_WORDS | _CATEGORY_WORDS - {"curso"}
    )
