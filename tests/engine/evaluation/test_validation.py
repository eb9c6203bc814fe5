import numpy as np
import pytest

from engine.evaluation.validation import HeldOutPredictions, Validation, build_folds
from engine.messages import InputError

METHODS = ["cross-validation", "split", "repeated", "cohorts"]


def test_cross_validation_tests_each_row_once_and_keeps_the_class_shares():
    y_true = np.repeat([0, 1], [170, 30])
    folds = build_folds(y_true, Validation(), seed=1)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(200))
    assert [y_true[fold.test].sum() for fold in folds] == [3] * 10


def test_a_rare_class_means_fewer_folds_but_a_class_of_one_does_not():
    assert len(build_folds(np.repeat([0, 1], [96, 4]), Validation(), seed=1)) == 4
    assert len(build_folds(np.repeat([0, 1, 2], [50, 49, 1]), Validation(), seed=1)) == 10


def test_a_split_holds_out_its_share_and_repeats_differ():
    y_true = np.repeat([0, 1], [150, 50])
    (fold,) = build_folds(y_true, Validation("split", test_share=0.3), seed=1)
    assert (len(fold.test), y_true[fold.test].sum()) == (60, 15)
    assert len({tuple(fold.test) for fold in build_folds(y_true, Validation("repeated", repeats=5), seed=1)}) == 5


def test_the_last_whole_cohorts_are_tested():
    cohorts = np.repeat([2015.0, 2016, 2017, 2018, 2019, 2020], 20)
    (fold,) = build_folds(np.tile([0, 1], 60), Validation("cohorts"), seed=1, cohorts=cohorts)
    assert set(cohorts[fold.test]) == {2019, 2020}
    assert cohorts[fold.train].max() == 2018


def test_one_cohort_cannot_be_split_in_time():
    with pytest.raises(InputError, match="too_few_cohorts"):
        build_folds(np.tile([0, 1], 10), Validation("cohorts"), seed=1, cohorts=np.full(20, 2015.0))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(5))
def test_train_and_test_students_are_disjoint_and_folds_can_be_rebuilt(method, seed):
    rng = np.random.default_rng(seed)
    y_true, student_codes = rng.integers(3, size=150), rng.integers(60, size=150)
    folds = build_folds(y_true, Validation(method), seed, student_codes, rng.integers(2010, 2020, 150).astype(float))
    held_out = HeldOutPredictions.from_folds(y_true, folds, [np.zeros((len(fold.test), 3)) for fold in folds])
    for fold, restored_fold in zip(folds, held_out.rebuild_folds(150), strict=True):
        assert not set(student_codes[fold.train]) & set(student_codes[fold.test])
        assert len(fold.train) + len(fold.test) == 150
        assert (fold.train.tolist(), fold.test.tolist()) == (restored_fold.train.tolist(), restored_fold.test.tolist())
