"""The library behind LitServe's dynamic batching: one call for a batch's samples, and one for its scores."""

from litserve import LitAPI

import unnoise


class BatchedLibrary(LitAPI):
    def setup(self, device):
        self.names = unnoise.load("names", "cpu")

    def batch(self, requests):
        return requests

    def predict(self, requests):
        inputs = [name for request in requests for name in request.get("inputs", ())]
        count = sum("inputs" not in request for request in requests)
        scores = iter(self.names.likelihood(inputs).scores if inputs else ())
        samples = iter(self.names.sample(count).samples if count else ())
        return [
            [next(scores).model_dump() for _ in request["inputs"]]
            if "inputs" in request
            else next(samples).model_dump()
            for request in requests
        ]
