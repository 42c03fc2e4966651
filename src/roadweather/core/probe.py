"""A second opinion on each label, from a linear model that never saw that photo."""

import numpy as np
from sklearn.linear_model import LogisticRegression

_FOLDS = 5


def out_of_fold(features: np.ndarray, labels: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Probabilities (n, classes). A cluster shares one fold, so no copy vouches for a photo."""
    centred = features - features.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    fold = (np.random.default_rng(0).permutation(cluster.max() + 1) % _FOLDS)[cluster]
    probabilities = np.full((len(labels), labels.max() + 1), 1 / (labels.max() + 1), np.float32)
    for held in (fold == number for number in np.unique(fold)):
        if len(np.unique(labels[~held])) > 1:
            model = LogisticRegression(C=3, tol=1e-3, max_iter=300).fit(
                centred[~held], labels[~held]
            )
            probabilities[held] = 0
            probabilities[np.ix_(held, model.classes_)] = model.predict_proba(centred[held])
    return probabilities
