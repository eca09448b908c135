"""Models come, change and go while a worker runs."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import unnoise
from tests.support.commands import wait_for
from tests.support.service import ASYNC, service

OLD, NEW = (Path(__file__).parents[1] / f"fixtures/checkpoints-1/{name}.safetensors" for name in ("sequence", "text"))


def test_files_are_added_replaced_and_removed_with_no_failed_request(tmp_path):
    old, new = (unnoise.load(path, "cpu") for path in (OLD, NEW))
    shutil.copy(OLD, tmp_path / "m.safetensors")
    (tmp_path / "bad.safetensors").write_bytes(OLD.read_bytes()[:500])
    stop, log = threading.Event(), tmp_path / "log"
    with (
        log.open("w") as file,
        service(log=file, rescan_seconds=0.1, concurrency=2) as api,
        ThreadPoolExecutor() as pool,
    ):

        def listed():
            return {model["name"]: model["revision"] for model in api.http.get("/models").json()["models"]}

        def keep_asking():
            results = []
            while not stop.wait(0.02):
                results.append(api.sample(model="m", seed=1, steps=4))
            return results

        api.start_worker(tmp_path)
        wait_for(lambda: api.answers("/ready"))
        assert listed() == {"m": old.revision} and "bad.safetensors" in log.read_text()
        asking = pool.submit(keep_asking)
        try:
            waiting = [api.job("sample", ASYNC, model="m", n=3000) for _ in range(6)]
            for path, model in ((NEW, new), (OLD, old), (NEW, new)):
                shutil.copy(path, tmp_path / "m.safetensors")
                wait_for(lambda model=model: api.sample(model="m", steps=1)["revision"] == model.revision)
            shutil.copy(OLD, tmp_path / "other.safetensors")
            wait_for(lambda: "other" in listed())
        finally:
            stop.set()
        expected = {model.revision: model.sample(seed=1, steps=4).model_dump() for model in (old, new)}
        assert all(result == expected[result["revision"]] for result in asking.result()) and asking.result()
        assert {api.reached(job, "succeeded", "failed")["result"]["revision"] for job in waiting} == {old.revision}
        (tmp_path / "m.safetensors").unlink()
        wait_for(lambda: listed() == {"other": old.revision})
        assert api.sample(model="other")
