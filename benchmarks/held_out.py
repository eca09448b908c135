"""The elbo on each data set's test split: python -m benchmarks.held_out DATA [NAME ...]

Tables are trained here, with the defaults. A bundled model is scored as it ships, unless --retrain runs its recipe.
"""

import math
from functools import partial

import numpy as np

import unnoise
from benchmarks.common import parser, row, timed_training
from recipes import splits
from recipes.bundled import RECIPES

DENSITY = ("nltcs", "plants", "baudio", "jester", "dna")
TABLES = {name: (partial(splits.density, name=name), {"minutes": 3}) for name in DENSITY}
TABLES |= {"mushroom": (splits.mushroom, {}), "adult": (splits.adult, {})}
DRAWS = {"names": 128, "shakespeare": 32, "mnist": 4, "fashion": 2}
"""A mean over many items needs few draws of each. Their noise is part of the standard error."""


def score_bundled(name, data):
    model, test = unnoise.load(name), getattr(splits, name)(data)["test"]
    about = model.info()
    if about.kind == "text":
        test = [test[0][start : start + about.length] for start in range(0, len(test[0]), about.length)]
    nll = np.array([score.nll for score in model.likelihood(test, draws=DRAWS[name], seed=1).scores])
    tokens = about.length * len(test) if about.kind == "image" else sum(map(len, test))
    return nll.mean(), nll.std(ddof=1) / math.sqrt(len(nll)), nll.sum() / tokens / math.log(2), "as shipped"


def train_and_score(split, options):
    model, minutes = timed_training(**split, **options)
    held_out = model.info().held_out
    return held_out.nll, held_out.stderr, held_out.bits_per_token, f"{minutes:.1f}"


if __name__ == "__main__":
    flags = parser(__doc__)
    flags.add_argument("names", nargs="*", default=[*RECIPES, *TABLES], help=", ".join([*RECIPES, *TABLES]))
    flags.add_argument("--retrain", action="store_true")
    flags = flags.parse_args()
    row("Data", "Nats an item", "Bits a token", "Minutes")
    for name in flags.names:
        if name in RECIPES and not flags.retrain:
            nll, stderr, bits, minutes = score_bundled(name, flags.data)
        else:
            split, options = TABLES.get(name) or (getattr(splits, name), RECIPES[name])
            nll, stderr, bits, minutes = train_and_score(split(flags.data), options)
        row(name, f"{nll:.3f} ± {stderr:.3f}", f"{bits:.4f} ± {bits * stderr / nll:.4f}", minutes)
