"""Small models of the kinds that are not strings."""

from tests.support.data import bars, people, train

SCRIPT = "<script>window.ran = 1</script>"


def models_folder(folder):
    header, *rows = people(100)
    header[1] = SCRIPT
    table = [dict(zip(header[1:], row[1:], strict=True)) for row in rows]
    for name, data in {"table": table, "image": bars()}.items():
        train(data, folder, updates=2)
        (folder / "model.safetensors").rename(folder / f"{name}.safetensors")
    return folder
