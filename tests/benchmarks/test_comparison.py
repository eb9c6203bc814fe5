import pytest

import engine
from engine.comparison.result import ComparisonOptions
from engine.evaluation.validation import Validation
from tests.benchmarks.inputs import TABLES_DIRECTORY
from tests.benchmarks.measuring import measure_fastest, run_weka
from tests.benchmarks.weka_folds import compute_accuracies, compute_weka_accuracies, iter_uci_folds
from tests.shared_data import needs_shared
from tests.studies.factories import create_finished_study

pytestmark = [pytest.mark.benchmark, needs_shared]

J48 = "weka.classifiers.trees.J48"
BAYES_NET_COMMAND_PREFIX = "weka.classifiers.bayes.BayesNet -D -Q weka.classifiers.bayes.net.search.local"
# By name: the estimator, the Weka learner with the same settings, and the minimum speedup.
WEKA_COMPARISONS = {
    "Bagging": (engine.Bagging(), f"weka.classifiers.meta.Bagging -I 25 -W {J48}", 5),
    "AdaBoost.M1": (engine.AdaBoost(), f"weka.classifiers.meta.AdaBoostM1 -I 25 -W {J48}", 5),
    "Naive Bayes": (engine.NaiveBayes(), "weka.classifiers.bayes.NaiveBayes -D", 2),
    "Naive Bayes (Weka: normal curves, no bins)": (engine.NaiveBayes(), "weka.classifiers.bayes.NaiveBayes", 2),
    "TAN": (engine.TAN(), f"{BAYES_NET_COMMAND_PREFIX}.TAN", 2),
    "K2": (engine.K2(), f"{BAYES_NET_COMMAND_PREFIX}.K2 -- -P 3", 2),
    "C4.5 rules (Weka: PART)": (engine.C45Rules(), "weka.classifiers.rules.PART", None),
    "Decision stump": (engine.Stump(), "weka.classifiers.trees.DecisionStump", None),
    "1 neighbour": (engine.Neighbours(k=1), "weka.classifiers.lazy.IBk -K 1", None),
    "Neighbours, k chosen (Weka: 1)": (engine.Neighbours(), "weka.classifiers.lazy.IBk", None),
    "5 neighbours": (engine.Neighbours(k=5), "weka.classifiers.lazy.IBk -K 5", None),
    "C4.5, unpruned": (engine.C45(pruning="none"), f"{J48} -U", None),
    "C4.5, reduced error (Weka: REPTree)": (
        engine.C45(pruning="reduced-error"),
        "weka.classifiers.trees.REPTree",
        None,
    ),
}


def read_features_and_outcome(name):
    table = engine.read_table(TABLES_DIRECTORY / f"{name}.tsv")
    return table.iloc[:, :-1], table.iloc[:, -1]


def test_accuracy_against_weka(figures, tmp_path):
    folds, input_name = list(iter_uci_folds()), "uci, 5 folds"
    weka_accuracies = compute_weka_accuracies(
        [weka_command for _, weka_command, _ in WEKA_COMPARISONS.values()], folds, tmp_path
    )
    accuracies = {name: compute_accuracies(learner, folds).mean() for name, (learner, _, _) in WEKA_COMPARISONS.items()}
    for name, (_, weka_command, _) in WEKA_COMPARISONS.items():
        difference, remark = (
            accuracies[name] - weka_accuracies[weka_command].mean(),
            f"{accuracies[name]:.1f}% against {weka_accuracies[weka_command].mean():.1f}%",
        )
        figures.record_value(
            f"{name}: accuracy less Weka's", "Python", input_name, difference, "points", minimum=-1, remark=remark
        )
    vmo_accuracy, best_accuracy = (
        compute_accuracies(engine.BayesVMO(), folds).mean(),
        max(accuracies[name] for name in ("Naive Bayes", "TAN", "K2")),
    )
    feature, remark = (
        "BayesVMO: accuracy less the best other network's",
        f"{vmo_accuracy:.1f}% against {best_accuracy:.1f}%",
    )
    figures.record_value(
        feature, "Python", input_name, vmo_accuracy - best_accuracy, "points", minimum=0, remark=remark
    )


@pytest.mark.parametrize("name", [name for name, (_, _, min_speedup) in WEKA_COMPARISONS.items() if min_speedup])
def test_speed_against_weka(figures, name):
    (learner, weka_command, min_speedup), (X, y), path = (
        WEKA_COMPARISONS[name],
        read_features_and_outcome("dropout"),
        TABLES_DIRECTORY / "dropout.tsv",
    )
    seconds = measure_fastest(lambda: learner.fit(X, y))
    figures.record_speedup(
        name,
        "dropout",
        seconds,
        "Weka",
        run_weka("fit", path, path, "--learner", weka_command)["fit_seconds"],
        min_speedup,
    )


@pytest.mark.parametrize("name", ["dropout", "graduation"])
def test_bayes_vmo(figures, name):
    X, y = read_features_and_outcome(name)
    figures.measure_call("BayesVMO fit", "Python", name, lambda: engine.BayesVMO().fit(X, y), repeats=3, maximum=10)


@pytest.mark.parametrize(("name", "maximum"), [("school-mat", None), ("dropout", 60)])
def test_the_default_comparison(figures, programme_fixture, name, maximum):
    table, client = engine.read_table(TABLES_DIRECTORY / f"{name}.tsv"), programme_fixture.create_client()
    study = create_finished_study(programme_fixture, table, outcome=table.columns[-1], validation=Validation())
    url = f"/studies/{study.pk}/methods/"

    def run_comparison():
        client.post(f"{url}start/", {"methods": ComparisonOptions().methods})
        programme_fixture.run_jobs()

    figures.measure_call("Compare methods, one worker", "page", name, run_comparison, repeats=1, maximum=maximum)
    figures.record_count("Compare methods: failures", "page", name, len(client.get(url).context["failures"]), 0)
    figures.measure_call("Comparison page", "page", name, lambda: client.get(url))
    figures.measure_call("Network page", "page", name, lambda: client.get(f"{url}bayes-vmo/"))
