"""Imported models beside `transformers` itself: python -m benchmarks.imported DATA

How far their probabilities differ, and ESM2's scan of TEM-1 beta-lactamase beside a loop that masks one position at a
time. Each scan runs in a process of its own, so that its peak memory is its own.
"""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from scipy.stats import spearmanr
from transformers import AutoModelForMaskedLM, AutoTokenizer

import unnoise
from benchmarks.common import parser, row, spread
from recipes.splits import rows
from tests.support.language_models import largest_differences

ESM2 = "facebook/esm2_t6_8M_UR50D"
SIGNAL_PEPTIDE = "MSIQHFRVALIPFFAAFCLPVFA"
"""ProteinGym scores the whole protein, of which the FASTA file has residues 24 to 286."""
SENTENCE = "the old man walked slowly to the river and sat down."
INPUTS = {ESM2: SIGNAL_PEPTIDE, "distilbert/distilbert-base-uncased": SENTENCE, "answerdotai/ModernBERT-base": SENTENCE}
ROUNDS = 3


def our_scan(checkpoint, wild, changes):
    model, began = unnoise.load(checkpoint, "cpu"), time.perf_counter()
    mutants = [wild[:at] + residue + wild[at + 1 :] for at, residue in changes]
    deltas = [score.delta.nll for score in model.likelihood(mutants, reference=wild, only="changes").scores]
    return deltas, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@torch.no_grad()
def plain_scan(checkpoint, wild, changes):
    tokenizer, network = AutoTokenizer.from_pretrained(ESM2), AutoModelForMaskedLM.from_pretrained(ESM2).eval()
    began, log_p = time.perf_counter(), {}
    ids = tokenizer(wild, return_tensors="pt")["input_ids"]
    for at in {at for at, _ in changes}:
        masked = ids.clone()
        masked[0, at + 1] = tokenizer.mask_token_id
        log_p[at] = network(masked).logits[0, at + 1].log_softmax(-1).tolist()
    index = tokenizer.get_vocab()
    deltas = [log_p[at][index[wild[at]]] - log_p[at][index[residue]] for at, residue in changes]
    return deltas, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def compare_scans(checkpoint, folder):
    wild = SIGNAL_PEPTIDE + "".join((folder / "BLAT_ECOLX_wt.fasta").read_text().splitlines()[1:])
    measured = rows(folder / "BLAT_ECOLX_Stiffler2015_dms.csv")
    changes = [(int(each["mutant"][1:-1]) - 1, each["mutant"][-1]) for each in measured]
    runs = {our_scan: [], plain_scan: []}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for scan in list(runs) * ROUNDS:
            runs[scan].append(pool.submit(scan, checkpoint, wild, changes).result())
    row("Scan", "Spearman", "Seconds", "Peak MB")
    for scan, results in runs.items():
        deltas, seconds, peaks = zip(*results, strict=True)
        rho = -spearmanr(deltas[0], [float(each["fitness"]) for each in measured])[0]
        row(scan.__name__, f"{rho:.4f}", spread(seconds), max(peaks) // 1024)
    row("Ours over theirs", "", spread([ours[1] / theirs[1] for ours, theirs in zip(*runs.values(), strict=True)]), "")


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.safetensors"
        unnoise.import_model(ESM2, path)
        compare_scans(path, data / "protein")  # first, while this process, whose peak a child inherits, is small
        row("Model", "Largest difference in probability", "With special tokens left in theirs")
        for source, text in INPUTS.items():
            row(
                source,
                *(f"{each:.1e}" for each in largest_differences(unnoise.import_model(source, path), source, text)),
            )
