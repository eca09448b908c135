"""`unnoise info`."""

from unnoise.cli.common import AllowDenoiser, AsJson, ModelName, Url


def info(model: ModelName, as_json: AsJson = False, url: Url = None, allow_denoiser: AllowDenoiser = None) -> None:
    """Describe a model."""
    import unnoise
    from unnoise.codecs import ImageCodec, TableCodec

    about = (
        unnoise.Client(url).info(model) if url else unnoise.load(model, "cpu", allow_denoisers=allow_denoiser).info()
    )
    if as_json:
        print(about.model_dump_json())
        return
    held_out, codec, alphabet = about.held_out, about.codec, getattr(about.codec, "alphabet", None)
    lines = {
        "name": about.name,
        "revision": about.revision,
        "kind": about.kind,
        "length": about.length,
        "symbols": f"{about.symbols}  {alphabet!r}" if alphabet else about.symbols,
        "size": isinstance(codec, ImageCodec) and f"{codec.width} x {codec.height} x {codec.channels}",
        "columns": isinstance(codec, TableCodec) and ", ".join(f"{c.name!r} ({c.type})" for c in codec.columns),
        "labels": ", ".join(about.labels),
        "process": f"{about.process}, {about.timesteps} timesteps, {about.schedule.name} schedule",
        "parameters": f"{about.parameters:,}",
        "held out": held_out and held_out.summary(),
        "credit": about.credit,
    }
    for name, value in lines.items():
        if value:
            print(f"{name:<11} {value}")
