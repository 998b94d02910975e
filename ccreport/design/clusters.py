"""Clusters, from the column that names them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats
from ccreport.data.rows import positions_among_values, refuse_rows
from ccreport.design.strata import strata_of
from ccreport.errors import InputError, quoted
from ccreport.formatting import counted
from ccreport.inference.clusters import Clustered
from ccreport.inference.sampling import Sampling

FEW_CLUSTERS = 30
MOST_CLUSTERED_STRATA = 100_000


def require_cluster_name(name: object, taken: Sequence[str] = ()) -> None:
    if name is not None and not (isinstance(name, str) and name):
        raise InputError(
            "`clusters` takes the name of one column: the first stage of sampling, or the person."
        )
    if name in taken:
        raise InputError(f"{name!r} cannot name the clusters and also the weights or strata. Choose one.")


def clustered(
    frame: pd.DataFrame, name: str, strata_names: Sequence[str], outcome: Floats, keep: Bools
) -> Clustered:
    """For the rows to `keep`. A cluster whose people were all left out stays in the design.

    A label names a cluster only within its stratum, as surveys number them.
    """
    codes, labels = positions_among_values(frame[name])
    advice = "Fill it in. Someone who shares a cluster with nobody needs a label of their own."
    refuse_rows(keep & (codes < 0), np.broadcast_to(np.nan, len(codes)), name, "each row's cluster", advice)
    placed = (codes >= 0) & frame[list(strata_names)].notna().all(axis=1).to_numpy()
    strata, names = strata_of(frame, strata_names, np.where(placed, 0.0, np.nan), MOST_CLUSTERED_STRATA)
    clusters = np.zeros(len(codes), dtype=np.intp)
    clusters[placed], pairs = pd.factorize((strata * len(labels) + codes)[placed], sort=True)
    per_stratum = np.bincount(pairs // len(labels))
    if len(lonely := np.flatnonzero(per_stratum < 2)):
        if not strata_names:
            raise InputError(f"Everyone is in one cluster of {name!r}, and a variance needs at least two.")
        others = f" (as {'does' if len(lonely) == 2 else 'do'} {len(lonely) - 1:,} more)" * (len(lonely) > 1)
        raise InputError(
            f"Stratum {names[lonely[0]]!r} has only one cluster of {name!r}{others}, so its variance cannot"
            " be estimated. Merge it with a similar stratum, and keep their clusters' labels distinct. If"
            " these rows are part of a survey, give all its rows, with a weight of 0 for the others."
        )
    if len(pairs) > len(labels):
        cases, people = np.bincount(strata[keep], outcome[keep]), np.bincount(strata[keep])
        if ((cases == 0) | (cases == people)).all():
            raise InputError(
                f"The strata ({quoted(strata_names)}) separate cases from controls, and some clusters of"
                f" {name!r} lie in several, which would split them. Leave the outcome out of the strata or,"
                " if those are different clusters, give them different labels."
            )
        # A survey starts its numbering again in each stratum, and its clusters hold several rows each.
        if len(labels) > per_stratum.max() or placed.sum() < 2 * len(pairs):
            shared = labels[int(np.bincount(pairs % len(labels)).argmax())]
            raise InputError(
                f"Cluster {shared!r} of {name!r} lies in several strata of {quoted(strata_names)}, which"
                " would split it. Give each cluster one stratum, or leave the strata out. If those are"
                " different clusters, give them different labels."
            )
    return Clustered.of_rows(clusters[keep], per_stratum)


def cluster_caveats(sampling: Sampling) -> list[str]:
    count, df = sampling.variance.cluster_count, sampling.variance.df
    if count is None or df is None or count >= FEW_CLUSTERS:
        return []
    return [
        f"The standard errors rest on {counted(count, 'cluster')} ({counted(df, 'degree')} of freedom). With"
        f" fewer than {FEW_CLUSTERS}, intervals can be too narrow, above all if the clusters differ in size."
    ]
