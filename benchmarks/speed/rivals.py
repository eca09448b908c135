"""Servers to compare with: python -m benchmarks.speed.rivals litserve PORT, or celery REDIS_URL"""

import sys

from celery import Celery


def no_op_celery(redis_url):
    url = redis_url.replace("unix://", "redis+socket://") + "?virtual_host=1"
    celery = Celery("rival", broker=url, backend=url, fixups=[])
    celery.task(name="nothing", shared=False)(nothing)
    return celery


def nothing():
    pass


def serve_with_litserve(port):
    from litserve import LitServer

    from benchmarks.speed.batched_library import BatchedLibrary

    server = LitServer(BatchedLibrary(max_batch_size=32, batch_timeout=0.002), accelerator="cpu", timeout=False)
    server.run(host="127.0.0.1", port=port, generate_client_file=False, log_level="error")


if __name__ == "__main__":
    if sys.argv[1] == "litserve":
        serve_with_litserve(int(sys.argv[2]))
    else:
        no_op_celery(sys.argv[2]).worker_main(
            ["--quiet", "worker", "--pool=threads", "--without-mingle", "--without-gossip"]
        )
