"""The batching engine, a step at a time, with no thread and no Redis."""

import torch

from tests.support.toys import toy_model
from unnoise.model import D3PM, make_process
from unnoise.model.work import Work
from unnoise.schemas.requests import LikelihoodOptions, SampleOptions
from unnoise.specs import resolve_likelihood, resolve_sample
from unnoise.worker.engine import Engine


def submit(engine, model, **fields):
    if "draws" in fields:
        work = Work(model, resolve_likelihood(LikelihoodOptions(seed=0, **fields), model._signature))
    else:
        work = Work(model, resolve_sample(SampleOptions(seed=0, **fields), model._signature))
    return work, engine.submit(model.name, work.forward, work.run)


def drain(engine):
    while engine.step():
        pass


def recording_model(passes):
    def denoiser(xt, t):
        passes.append(t.tolist())
        if (xt == 3).all(1).any():
            raise RuntimeError("this row breaks the network")
        return (xt[..., None] * torch.arange(4) + t[:, None, None]).sin()

    return toy_model(D3PM(make_process("uniform", 4, 100), denoiser, 32), "ACGT")


def test_jobs_at_different_times_share_a_pass():
    engine, model = Engine(), recording_model(passes := [])
    early, _ = submit(engine, model, steps=10)
    for _ in range(4):
        engine.step()
    late, _ = submit(engine, model, steps=10)
    engine.step()
    assert passes == [[100], [90], [80], [70], [60, 100]]
    drain(engine)
    assert early.result() == late.result() == model.sample(seed=0, steps=10)


def test_steered_sampling_and_every_method_of_scoring_share_a_pass(names, monkeypatch):
    engine, sizes = Engine(), []
    monkeypatch.setattr("unnoise.metrics.BATCH_JOBS.labels", lambda model: type("Sizes", (), {"observe": sizes.append}))
    jobs = [{"given": "a__", "forbid": ["n"]}, {"start": "marina"}, {"order": "left_to_right"}, {"order": "confidence"}]
    jobs += [{"inputs": ["anna"], "method": method, "draws": None} for method in ("elbo", "importance", "ordered")]
    for fields in jobs:
        submit(engine, names, **fields)
    engine.step()
    assert sizes == [len(jobs)]


def test_a_name_costs_at_most_one_row_a_letter(names):
    engine = Engine()
    work, _ = submit(engine, names, n=50)
    drain(engine)
    assert work.run.rows_used <= sum(len(sample.value) for sample in work.result().samples)


def test_many_names_share_passes_by_length_and_are_the_same(names, monkeypatch):
    start, rows = names._forward.start, []
    monkeypatch.setattr(names._forward, "start", lambda some: rows.append(some.tokens) or start(some))
    many = names.sample(1500, seed=3).samples
    assert sum((each >= 0).sum() for each in rows) > 0.8 * sum(each.size for each in rows)
    assert max(each.size for each in rows) <= names._forward.room.tokens
    assert many[:20] == names.sample(20, seed=3).samples


def test_a_large_job_does_not_starve_a_small_one(names):
    engine = Engine()
    _, large = submit(engine, names, inputs=["christopher"] * 2000, draws=128)
    engine.step()
    _, small = submit(engine, names, length=4)
    for _ in range(4):
        engine.step()
    assert small.ended and not large.ended
    large.dropped = True
    assert not engine.step()


def test_a_job_that_breaks_the_forward_pass_fails_alone():
    engine, model = Engine(), recording_model([])
    _, bad = submit(engine, model, inputs=["T" * 32], only=[0], draws=64)
    work, good = submit(engine, model, steps=5)
    drain(engine)
    assert isinstance(bad.error, RuntimeError) and good.error is None
    assert work.result() == model.sample(seed=0, steps=5)
