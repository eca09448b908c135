"""Images and rows of tokens."""

import base64
import gzip
import io
import struct

import numpy as np
import pytest
from PIL import Image

import unnoise
from tests.support.data import QUICK, bars, read_csv, train


def picture(url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))


def as_folder(folder, images, mode=None):
    for index, image in enumerate(images):
        (own := folder / ("left" if index % 8 < 4 else "right")).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).convert(mode).save(own / f"{index}.PNG", "PNG")
    (folder / ".DS_Store").write_text("")


def test_a_folder_an_idx_file_and_arrays_make_the_same_model(tmp_path):
    images = bars(4).repeat(3, 0)
    for index, image in enumerate(images):
        Image.fromarray(image).convert(("L", "RGB", "P", "1")[index % 4]).save(tmp_path / f"{index}.png")
    (tmp_path / "idx.gz").write_bytes(
        gzip.compress(b"\0\0\x08\x03" + struct.pack(">3I", *images.shape) + images.tobytes())
    )
    np.save(tmp_path / "floats.npy", images[:, None] / 255)
    sources = [images, tmp_path, tmp_path / "idx.gz", tmp_path / "floats.npy", list(map(Image.fromarray, images))]
    assert len({train(source, tmp_path / ".out", updates=3).revision for source in sources}) == 1


@pytest.mark.parametrize("channels", [1, 3])
def test_images_train_sample_and_score_from_the_command_line(cli, tmp_path, channels):
    as_folder(tmp_path / "bars", bars(32, channels))
    cli("train", "bars", "--out", "m.safetensors", "--labels", "folder", *QUICK)
    about = unnoise.load("m.safetensors").info()
    assert (about.labels, about.symbols, about.length) == (["left", "right"], 2, 48 * channels)

    drawing = ["sample", "m.safetensors", "-n", 4, "--seed", 0, "--label", "left"]
    urls = cli(*drawing).out.split()
    for name in ("s.npy", "s.png", "s.gif"):
        cli(*drawing, "--out", name)
    np.testing.assert_array_equal(np.load("s.npy"), list(map(picture, urls)))
    with Image.open("s.png") as grid, Image.open("s.gif") as film:
        film.seek(film.n_frames - 1)
        assert film.n_frames > 20 and film.convert("RGB").tobytes() == grid.tobytes()

    cli("likelihood", "m.safetensors", "bars/left", "--out", "s.csv", "--draws", 2)
    assert [row[0] for row in read_csv(tmp_path / "s.csv")[:3]] == ["file", "bars/left/0.PNG", "bars/left/1.PNG"]
    assert len(cli("likelihood", "m.safetensors", "s.npy", "--draws", 2).out.splitlines()) == 5


def test_transparent_pixels_are_holes(cli, tmp_path):
    grey = np.random.default_rng(0).integers(256, size=(40, 6, 8), dtype=np.uint8)
    model = train(grey, tmp_path, timesteps=5, updates=3)
    assert (model.info().process, model.info().symbols) == ("gaussian", 256)
    Image.fromarray(np.stack([grey[0], np.uint8(255) * (np.indices((6, 8))[1] < 4)], -1)).save(tmp_path / "half.png")
    first, second = map(picture, cli("sample", "model.safetensors", "-n", 2, "--given", "half.png").out.split())
    assert (first[:, :4] == grey[0, :, :4]).all() and (first[:, 4:] != second[:, 4:]).any()
    assert "transparent" in cli.refusal("likelihood", "model.safetensors", "half.png")


def test_an_image_is_never_resized_or_rounded_in_silence(tmp_path):
    model = train(bars(), tmp_path, updates=2)
    with pytest.raises(unnoise.InvalidRequest, match="is 9 x 9 pixels; this model takes 8 x 6"):
        model.likelihood([Image.new("L", (9, 9))])
    assert "rounded" in model.likelihood([Image.new("L", (8, 6), 40)], draws=1).scores[0].warnings[0]
    with pytest.raises(unnoise.InvalidRequest, match="damaged"):
        model.likelihood([model.sample().samples[0].value[:70]])


def test_tokens_train_sample_and_score_from_the_command_line(cli, tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).integers(300, size=(50, 4)))
    cli("train", "rows.npy", "--out", "m.safetensors", "--levels", 300, *QUICK)
    cli("sample", "m.safetensors", "-n", 5, "--given", "7,_,_,299", "--allow", "1=10,11", "--out", "s.npy")
    rows = np.load("s.npy")
    assert (rows[:, [0, 3]] == [7, 299]).all() and set(rows[:, 1]) <= {10, 11}
    assert len(cli("likelihood", "m.safetensors", "s.npy").out.splitlines()) == 6
