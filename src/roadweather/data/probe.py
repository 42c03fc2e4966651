"""A second opinion on each label, from a linear model that never saw that photo."""

import numpy as np
from sklearn.linear_model import LogisticRegression

_FOLDS = 5
_MAX_PHOTOS = 5000  # in one fit or prediction, which bounds the memory


def out_of_fold(features: np.ndarray, labels: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Probabilities (n, classes). A cluster shares one fold, so no copy vouches for a photo.

    A photo whose label is -1 gets an opinion, and teaches nothing.
    """
    mean, random = features.mean(axis=0, dtype=np.float32), np.random.default_rng(0)

    def directions(rows: np.ndarray) -> np.ndarray:
        centred = features[rows] - mean
        return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)

    fold = (random.permutation(cluster.max() + 1) % _FOLDS)[cluster]
    probabilities = np.full((len(labels), labels.max() + 1), 1 / (labels.max() + 1), np.float32)
    for number in np.unique(fold):
        held = np.flatnonzero(fold == number)
        seen = random.permutation(np.flatnonzero((fold != number) & (labels >= 0)))[:_MAX_PHOTOS]
        if len(np.unique(labels[seen])) > 1:
            model = LogisticRegression(alpha=1 / 3, tol=1e-3, max_iter=300)
            model.fit(directions(seen), labels[seen])
            probabilities[held] = 0
            for rows in np.array_split(held, len(held) // _MAX_PHOTOS + 1):
                probabilities[np.ix_(rows, model.classes_)] = model.predict_proba(directions(rows))
    return probabilities
