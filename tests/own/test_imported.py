"""Masked language models of `transformers`, imported."""

import json
import os
import shutil
import sys

import pytest
import safetensors.torch
import torch
import transformers

import unnoise
from tests.support import language_models as lm
from tests.support.commands import UNNOISE
from tests.support.service import ASYNC, serving
from unnoise.model.checkpoint import metadata_of
from unnoise.mutations import AMINO_ACIDS

PROTEIN, SENTENCE = "MKTAYIAKQRQISFVKSHFS", "the cat sat on the mat."
MUTANTS = [
    PROTEIN[:at] + new + PROTEIN[at + 1 :] for at, old in enumerate(PROTEIN) for new in AMINO_ACIDS if new != old
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    for name, make in {"protein": lm.protein_model, "pieces": lm.word_piece_model, "pairs": lm.byte_pair_model}.items():
        unnoise.import_model(make(folder / name), folder / f"{name}.safetensors", device="cpu")
    return folder


def load(folder, name):
    return unnoise.load(folder / f"{name}.safetensors", "cpu")


@pytest.mark.parametrize(("name", "text"), [("protein", PROTEIN), ("pieces", SENTENCE), ("pairs", SENTENCE)])
def test_probabilities_are_those_of_transformers(folder, name, text):
    model = load(folder, name)
    assert lm.largest_differences(model, folder / name, text)[0] < 1e-5
    assert model._stored.description.denoiser.selective
    longest = model.sample(length=model.info().length, steps=2).samples[0].tokens
    with pytest.raises(unnoise.InvalidRequest, match=f"takes 1 to {len(longest)}"):
        model.likelihood([text * 20])


@pytest.mark.hub
def test_esm2_gives_the_probabilities_of_transformers(tmp_path):
    source = "facebook/esm2_t6_8M_UR50D"
    if os.environ.get("CI") != "true":
        pytest.skip(f"{source} is downloaded only under CI=true")
    try:
        transformers.AutoModelForMaskedLM.from_pretrained(source)
    except OSError as error:
        pytest.skip(f"{source} could not be downloaded: {error}")
    model = unnoise.import_model(source, tmp_path / "esm2.safetensors", device="cpu")
    assert max(lm.largest_differences(model, source, PROTEIN)) < 1e-4


@pytest.mark.parametrize("name", ["pieces", "pairs"])
def test_holes_are_filled_and_special_tokens_stay_out(folder, name):
    model, tokenizer = load(folder, name), transformers.AutoTokenizer.from_pretrained(folder / name)
    whole = tokenizer(SENTENCE, add_special_tokens=False)["input_ids"]
    frames = []
    result = model.sample(
        300, given=f"the _ sat on the {tokenizer.mask_token}.", temperature=100, on_frame=frames.append
    )
    assert frames[0].samples[0].value.replace(" ", "") == "the_satonthe_."
    for sample in result.samples:
        assert sample.tokens == [whole[0], sample.tokens[1], *whole[2:5], sample.tokens[5], whole[6]]
        assert not set(sample.tokens) & set(tokenizer.all_special_ids) and max(sample.tokens) < len(tokenizer)
    limited = model.sample(20, given="the _", allow={1: ["cat", "mat"]}, forbid=["mat"], seed=0)
    assert {sample.value.replace(" ", "") for sample in limited.samples} == {"thecat"}
    assert len(model.likelihood([SENTENCE], per_token=True).scores[0].per_token) == len(whole)
    assert len(model.likelihood([tokenizer.mask_token], per_token=True).scores[0].per_token) > 1
    with pytest.raises(unnoise.InvalidRequest, match="special"):
        model.likelihood([[tokenizer.mask_token_id]])


def test_it_says_that_it_knows_no_lengths(folder):
    model = load(folder, "protein")
    result = model.likelihood(["MKT", PROTEIN], seed=0)
    assert "conditional" in result.warnings[0] and result.scores[0].terms.length == 0
    assert result.scores[0].nll == pytest.approx(model.likelihood(["MKT"]).scores[0].nll, abs=1e-4)
    for fields in ({}, {"given": "MKT"}):
        with pytest.raises(unnoise.InvalidRequest, match="set length"):
            model.sample(**fields)


def test_changed_text_is_reported(folder):
    model = load(folder, "pieces")
    assert "normal form" in model.likelihood(["The Cat"]).scores[0].warnings[0]
    with pytest.raises(unnoise.InvalidRequest, match="no token for '猫'"):
        model.likelihood(["the 猫"])


def test_a_pass_holds_few_logits_at_a_large_vocabulary(tmp_path, monkeypatch):
    model = unnoise.import_model(lm.word_piece_model(tmp_path / "big", more_words=50_000), tmp_path / "m", device="cpu")
    chain, sizes = model._stored.chain, []
    head = chain.denoiser.model.get_output_embeddings()
    head.register_forward_hook(lambda layer, inputs, output: sizes.append(output.shape[:-1].numel()))
    model.likelihood(["the cat " * 20], draws=16)
    model.sample(8, length=40, steps=2)
    assert max(sizes) <= model._forward.room.places < 100 and sum(sizes) < 3 * 16 * 40


def test_a_scan_over_http_costs_a_row_a_position_with_no_source_or_network(folder, tmp_path):
    for name in ("protein", "pairs"):
        shutil.copy(folder / f"{name}.safetensors", tmp_path)
    fields = {"inputs": MUTANTS, "reference": PROTEIN, "only": "changes", "seed": 0}
    with serving([*UNNOISE, "serve", "--models", tmp_path], env={"HF_HUB_OFFLINE": "1"}) as (api, _, _):
        job = api.job("likelihood", model="protein", **fields)
        text = api.sample(model="pairs", given="the _ sat", seed=1)
        assert api.events(api.job("sample", ASYNC, model="pairs", length=3))[-1]["job"]["status"] == "succeeded"
        assert len(api.http.get("/models").content) < 3000
    assert job["usage"]["denoiser_rows"] == len(PROTEIN)
    served, own = job["result"]["scores"], load(folder, "protein").likelihood(**fields).scores
    assert [each["delta"]["nll"] for each in served] == pytest.approx([each.delta.nll for each in own], abs=1e-4)
    assert {each["stderr"] for each in served} == {each["delta"]["stderr"] for each in served} == {0}
    assert text == load(folder, "pairs").sample(given="the _ sat", seed=1).model_dump()


def test_each_mistake_gets_one_line(cli, folder, tmp_path, monkeypatch):
    def refusal(source):
        return cli.refusal("import", source, "--out", "m.safetensors")

    transformers.logging.disable_progress_bar()
    assert "no such folder or model" in refusal("./no/such/folder")
    assert "no weights for" in refusal(lm.word_piece_model(tmp_path / "encoder", transformers.BertModel))
    transformers.GPT2Config().save_pretrained(tmp_path / "gpt")
    assert "not a masked language model" in refusal("gpt")
    (tmp_path / "gpt/config.json").write_text('{"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}')
    assert "own code is never run" in refusal("gpt")
    shutil.copytree(folder / "pieces", "pickled")
    torch.save(safetensors.torch.load_file("pickled/model.safetensors"), "pickled/pytorch_model.bin")
    (tmp_path / "pickled/model.safetensors").unlink()
    assert "safetensors" in refusal("pickled")
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "unnoise[transformers]" in refusal(folder / "pieces")
    assert "unnoise[transformers]" in cli.refusal("info", folder / "pieces.safetensors")


def test_a_checkpoint_cannot_send_transformers_for_code(folder, tmp_path):
    content = (folder / "pieces.safetensors").read_bytes()
    header = json.loads(metadata_of(content)["unnoise"])
    header["model"]["denoiser"]["config"] |= dict.fromkeys(["attn_implementation", "_attn_implementation"], "./none")
    safetensors.torch.save_file(safetensors.torch.load(content), tmp_path / "m", {"unnoise": json.dumps(header)})
    assert unnoise.load(tmp_path / "m", "cpu")._stored.chain.denoiser.model.config._attn_implementation == "sdpa"
