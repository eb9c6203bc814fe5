"""Queries for advisers, and loaders for their files. The files are immutable, so each process caches them."""

from functools import lru_cache
from threading import Lock
from uuid import UUID

from django.utils.crypto import salted_hmac

from engine.advising import Counsellor, CoursePerformanceTable, EnrolmentTable, PassModel, Transcript, training_table
from engine.core import get_min_group_size
from retention.advising.models import Adviser
from retention.programmes.models import Programme
from retention.storage.files import read_file_bytes
from retention.storage.models import StoredFile

ADVISER_CACHE_SIZE = 4

# Many concurrent requests miss the cache when enrolment opens. Without the lock, each would load its own model copy.
_counsellor_lock = Lock()


def find_adviser(programme: Programme) -> Adviser | None:
    return Adviser.objects.filter(programme=programme).select_related("programme", "job", "backtest_job").first()


def find_trained_adviser(programme: Programme) -> Adviser | None:
    """Return the adviser of `programme`, or None if it has none or the first training has not finished."""
    adviser = find_adviser(programme)
    return adviser if adviser and adviser.is_ready else None


def load_counsellor(adviser: Adviser) -> Counsellor:
    """Return the cached `Counsellor` for the current model of a trained `adviser`."""
    with _counsellor_lock:
        return _load_cached_counsellor(adviser, adviser.model_id)


@lru_cache(ADVISER_CACHE_SIZE)
def _load_cached_counsellor(adviser: Adviser, model_id: UUID) -> Counsellor:
    """Load a `Counsellor`. `model_id` is only a cache key, so that retraining invalidates the entry."""
    return Counsellor(load_transcript(adviser), load_pass_model(adviser))


def load_course_performance(adviser: Adviser, suppress_small_groups: bool) -> CoursePerformanceTable:
    """Return the cached failure rates and mean grades of the courses in the transcript of `adviser`."""
    return _compute_cached_performance(load_counsellor(adviser).transcript, get_min_group_size(suppress_small_groups))


@lru_cache(ADVISER_CACHE_SIZE)
def _compute_cached_performance(transcript: Transcript, min_group_size: int) -> CoursePerformanceTable:
    return CoursePerformanceTable(transcript, min_group_size)


def load_enrolment_table(adviser: Adviser) -> EnrolmentTable:
    """Build the training table from the stored transcript of `adviser`. The result is not cached."""
    return training_table(load_transcript(adviser))


def load_transcript(adviser: Adviser) -> Transcript:
    return Transcript.from_bytes(_read_adviser_file(adviser.transcript))


def load_pass_model(adviser: Adviser) -> PassModel:
    return PassModel.from_bytes(_read_adviser_file(adviser.model))


def _read_adviser_file(stored_file: StoredFile | None) -> bytes:
    assert stored_file, "stored_file is None: the adviser has not been trained"
    return read_file_bytes(stored_file)


def hash_student_id(student_id: str) -> str:
    """Return the keyed hash that identifies a student in URLs.

    Proxies log URLs and browsers store them, so a URL must not contain `student_id`. The hash is stable across
    retraining, and cannot be computed without the installation's secret key.
    """
    return salted_hmac("advising.student", student_id, algorithm="sha256").hexdigest()[:20]


@lru_cache(ADVISER_CACHE_SIZE)
def index_student_ids_by_hash(transcript: Transcript) -> dict[str, str]:
    """Return the student ids in `transcript`, keyed by `hash_student_id`."""
    return {hash_student_id(student_id): student_id for student_id in transcript.student_ids}
