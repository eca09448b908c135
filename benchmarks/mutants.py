"""Ranking measured mutants of TEM-1 beta-lactamase from its alignment alone: python -m benchmarks.mutants DATA"""

import numpy as np
from scipy.stats import spearmanr

from benchmarks.common import parser, row, timed_training
from recipes.splits import rows

FIRST_POSITION = 24

if __name__ == "__main__":
    folder = parser(__doc__).parse_args().data / "protein"
    alignment = folder / "BLAT_ECOLX.a2m"
    first_record = "".join(alignment.read_text().split(">")[1].splitlines()[1:])
    wild_type, mutants, fitness = first_record.upper(), [], []
    for measured in rows(folder / "BLAT_ECOLX_Stiffler2015_dms.csv"):
        at = int(measured["mutant"][1:-1]) - FIRST_POSITION
        if first_record[at].isupper():
            mutants.append(wild_type[:at] + measured["mutant"][-1] + wild_type[at + 1 :])
            fitness.append(float(measured["fitness"]))

    model, minutes = timed_training(alignment)
    row("Delta", "Mutants", "Spearman", "Minutes of training")
    for name, only in (("whole sequence", None), ("only changes", "changes")):
        scores = model.likelihood(mutants, reference=wild_type, only=only, seed=0).scores
        pairs = np.array([[-score.delta.nll for score in scores], fitness])
        resampled = [
            spearmanr(*np.random.default_rng(seed).choice(pairs, len(mutants), axis=1))[0] for seed in range(200)
        ]
        row(name, len(mutants), f"{spearmanr(*pairs)[0]:.3f} ± {np.std(resampled):.3f}", f"{minutes:.1f}")
