"""Re-identification's scores, stated densely in NumPy from the manual, and fixtures of them."""

import json

import numpy as np
from safetensors.numpy import save_file
from sklearn.metrics.pairwise import euclidean_distances

RANKS = (1, 3, 10)
SETTINGS = {
    "cosine": {},
    "euclidean": {"distance": "euclidean"},
    "normalize": {"distance": "euclidean", "normalize": True},
    "cuhk03": {"protocol": "cuhk03"},
    "rerank": {"rerank": {}},
    "rerank-small": {"distance": "euclidean", "rerank": {"k1": 7, "k2": 3, "lambda": 0.1}},
}


def rerank(squares, queries, settings):
    k1, k2, weight = (settings.get(*key) for key in (("k1", 20), ("k2", 6), ("lambda", 0.3)))
    scaled = squares / squares.max(1, keepdims=True)
    order = np.argsort(scaled - np.eye(len(scaled)), kind="stable")

    def reciprocal(i, k):
        return {j for j in order[i, : k + 1] if i in order[j, : k + 1]}

    v = np.zeros_like(scaled)
    for i in range(len(v)):
        own = reciprocal(i, k1)
        theirs = (reciprocal(j, k1 // 2) for j in own)
        members = list(own.union(*(t for t in theirs if len(t & own) > 2 / 3 * len(t))))
        v[i, members] = np.exp(-scaled[i, members]) / np.exp(-scaled[i, members]).sum()
    v = v[order[:, :k2]].mean(1)
    m = np.stack([np.minimum(v[q], v).sum(1) for q in range(queries)])
    return (1 - weight) * (1 - m / (2 - m)) + weight * scaled[:queries]


def expected_cmc(ranked, identity):
    """With one image of each identity, drawn evenly: the chance of each count of misses."""
    probabilities = []
    for place in np.flatnonzero(ranked == identity):
        misses = np.ones(1)
        for other in set(ranked) - {identity}:
            ahead = (ranked[:place] == other).sum() / (ranked == other).sum()
            misses = np.convolve(misses, [1 - ahead, ahead])
        probabilities.append([misses[:k].sum() for k in RANKS])
    return np.mean(probabilities, 0)


def of(features, sightings, settings):
    """`sightings` has a row of identity, camera and is-query, queries first. Gives the queries that
    were scored and skipped, mAP, and the CMC at RANKS."""
    features, queries = features.astype(np.float64), sightings[:, 2].sum()
    if settings.get("distance") != "euclidean" or settings.get("normalize"):
        features /= np.linalg.norm(features, axis=1, keepdims=True)
    distances = euclidean_distances(features, squared=True).round(12)  # so that ties are ties
    if "rerank" in settings:
        distances = rerank(distances, queries, settings["rerank"]).round(12)
    rows = []
    for (identity, camera, _), row in zip(sightings[:queries], distances, strict=False):
        ranked = sightings[queries:][np.argsort(row[queries:], kind="stable")]
        ranked = ranked[(ranked[:, 0] != identity) | (ranked[:, 1] != camera), 0]
        if len(places := np.flatnonzero(ranked == identity) + 1):
            cmc = [places[0] <= k for k in RANKS]
            if settings.get("protocol") == "cuhk03":
                cmc = expected_cmc(ranked, identity)
            rows.append([np.mean((1 + np.arange(len(places))) / places), *cmc])
    return np.array([len(rows), queries - len(rows), *np.mean(rows, 0)])


def write(folder, large):
    random = np.random.default_rng(0)
    for queries, gallery, width in [(40, 90, 9)] + [(300, 700, 33), (6, 12, 2)] * large:
        rows, people = queries + gallery, gallery // 4
        identities, cameras = random.integers(people, size=rows), random.integers(2, size=rows)
        features = random.normal(size=(people, width))[identities]
        features = (features + random.normal(0.3, width**0.5 / 4, features.shape)).astype("f4")
        features[-1] = features[-2]  # a tie
        sightings = np.stack([identities, cameras, np.arange(rows) < queries], 1).astype(np.int32)
        tensors = {name: of(features, sightings, reid) for name, reid in SETTINGS.items()}
        usual = {"data": {"dataset": "shapes"}, "model": {"arch": "resnet20"}}
        metadata = {
            name: json.dumps(usual | {"reid": reid | {"ranks": RANKS}})
            for name, reid in SETTINGS.items()
        }
        tensors |= {"features": features, "sightings": sightings}
        save_file(tensors, folder / f"ranking-{queries}x{gallery}.safetensors", metadata)
