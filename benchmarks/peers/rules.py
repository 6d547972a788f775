"""`rules.py PEER FILE ARGUMENT...` prints what a peer finds, and its CPU seconds without the reading."""

import json
import math
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd


def read_baskets(file):
    if file.endswith("mushrooms.csv"):
        table = pd.read_csv(file)
        return [[f"{name}={value}" for name, value in row.items()] for row in table.to_dict("records")]
    text = Path(file).read_text()
    return [line.split("," if "," in text else None) for line in text.splitlines()]


def read_frame(file, header):
    names = header.split(",") if header else None
    return pd.read_csv(file, sep=None, engine="python", names=names, skipinitialspace=True)


def pyfim(file, support, confidence, conditions):
    from fim import arules

    rows = read_baskets(file)
    least, started = math.ceil(float(support) * len(rows)), time.process_time()
    options = {"zmin": 2, "zmax": int(conditions) + 1, "report": "ab", "mode": "o"}
    rules = arules(rows, supp=-least, conf=100 * float(confidence), **options)
    return {"rules": len(rules), "seconds": time.process_time() - started}


def mlxtend(file, support, confidence, conditions):
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    rows = read_baskets(file)
    table = pd.DataFrame.sparse.from_spmatrix(TransactionEncoder().fit(rows).transform(rows, sparse=True))
    started = time.process_time()
    frequent = fpgrowth(table, float(support), max_len=int(conditions) + 1)
    rules = association_rules(frequent, len(rows), min_threshold=float(confidence))
    return {"rules": int((rules.consequents.map(len) == 1).sum()), "seconds": time.process_time() - started}


def niaarm(file, header):
    from niaarm import Dataset, get_rules
    from niapy.algorithms.basic import DifferentialEvolution

    table, evaluations = read_frame(file, header), 2000
    dataset, started = Dataset(table), time.process_time()
    rules, _ = get_rules(
        dataset, DifferentialEvolution(seed=1), ("support", "confidence"), max_evals=evaluations
    )
    seconds = time.process_time() - started
    leverage = max(r.support - r.coverage * r.rhs_support for r in rules)
    return {"leverage": leverage, "per_second": evaluations / seconds}


def pysubgroup(file, header, target, ignored):
    import pysubgroup as ps

    table = read_frame(file, header)
    table = table.assign(target=table.eval(target)).drop(columns=ignored.split(","))
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), object))
    started = time.process_time()
    selectors = ps.create_selectors(table, ignore=["target"])
    task = ps.SubgroupDiscoveryTask(table, ps.BinaryTarget("target", True), selectors, ps.WRAccQF(), 10, 3)
    best = ps.BeamSearch().execute(task).to_descriptions()[0][0]
    return {"leverage": best, "seconds": time.process_time() - started}


def ripper(file, header, target, folds):
    """RIPPER takes two classes, so each but the commonest gets a rule set, rarest first."""
    from wittgenstein import RIPPER

    table = read_frame(file, header)
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), object))
    accuracy, conditions, started = [], [], time.process_time()
    for fold in range(int(folds)):
        test, train = table[table.index % 5 == fold], table[table.index % 5 != fold]
        *classes, default = train[target].value_counts(ascending=True).index
        predicted, undecided, size = np.full(len(test), default, object), np.ones(len(test), bool), 0
        for label in classes:
            model = RIPPER(random_state=1)
            model.fit(train.drop(columns=target), train[target] == label, pos_class=True)
            fired = np.array(model.predict(test.drop(columns=target)), bool) & undecided
            predicted[fired], undecided = label, undecided & ~fired
            size, train = size + model.ruleset_.count_conds(), train[train[target] != label]
        accuracy.append(np.mean(predicted == test[target].to_numpy()))
        conditions.append(size)
    seconds = time.process_time() - started
    return {"accuracy": np.mean(accuracy), "conditions": np.mean(conditions), "seconds": seconds}


def pysubgroup_mean(file, header, target):
    """Beam search at its defaults. The quality is the shift of the mean times the root of the size."""
    import pysubgroup as ps

    table, started = read_frame(file, header), time.process_time()
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), object))
    selectors = ps.create_selectors(table, ignore=[target])
    quality = ps.StandardQFNumeric(0.5)
    task = ps.SubgroupDiscoveryTask(table, ps.NumericTarget(target), selectors, quality, 20, 3)
    best = ps.BeamSearch().execute(task).to_descriptions()[0][0]
    return {"impact": best, "seconds": time.process_time() - started}


def cross_validate(file, header, target, folds_file, scoring, fit_model):
    """`fit_model(x, y)` returns a model and its conditions. `folds_file` has each row's fold, per repeat."""
    from sklearn.metrics import get_scorer

    table, results = read_frame(file, header), []
    x, y = pd.get_dummies(table.drop(columns=target)).to_numpy(float), table[target].to_numpy()
    for folds in np.load(folds_file):
        for fold in np.unique(folds):
            started = time.process_time()
            model, conditions = fit_model(x[folds != fold], y[folds != fold])
            seconds = time.process_time() - started
            results.append(
                (get_scorer(scoring)(model, x[folds == fold], y[folds == fold]), conditions, seconds)
            )
    return dict(zip(("score", "conditions", "seconds"), np.mean(results, axis=0), strict=True))


def cross_validate_figs(file, header, target, folds_file, scoring):
    """FIGS at its defaults. Each split counts as one condition."""
    from imodels import FIGSClassifier, FIGSRegressor
    from sklearn.utils.class_weight import compute_sample_weight

    def fit_model(x, y):
        weights = compute_sample_weight("balanced", y) if scoring == "balanced_accuracy" else None
        model = (FIGSRegressor if scoring == "r2" else FIGSClassifier)().fit(x, y, sample_weight=weights)
        return model, model.complexity_

    return cross_validate(file, header, target, folds_file, scoring, fit_model)


def cross_validate_tuned_tree(file, header, target, folds_file, scoring):
    """CART, with the number of leaves chosen by an inner cross-validation. Each split is one condition."""
    from sklearn.model_selection import GridSearchCV
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    def fit_model(x, y):
        weights = "balanced" if scoring == "balanced_accuracy" else None
        tree = (
            DecisionTreeRegressor(random_state=1)
            if scoring == "r2"
            else DecisionTreeClassifier(class_weight=weights, random_state=1)
        )
        model = GridSearchCV(tree, {"max_leaf_nodes": [4, 8, 16, 32, 64]}, scoring=scoring).fit(x, y)
        return model.best_estimator_, model.best_estimator_.get_n_leaves() - 1

    return cross_validate(file, header, target, folds_file, scoring, fit_model)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    functions = [pyfim, mlxtend, niaarm, pysubgroup, pysubgroup_mean, ripper]
    functions += [cross_validate_figs, cross_validate_tuned_tree]
    peers = {peer.__name__: peer for peer in functions}
    print(json.dumps(peers[sys.argv[1]](*sys.argv[2:])))
