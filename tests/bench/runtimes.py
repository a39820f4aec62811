"""The inference runtimes' side of the benchmark: `runtimes.py EXPERIMENT.json WAY`, printing JSON.

The model is the one that `peer.py export` has left beside the experiment. A way names a runtime,
and says how it is given the images: as a batch that its threads share, or one to each thread.
"""

import importlib
import json
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

WARM_UP_PASSES, SECONDS = 3, 5


def onnx_runtime(model, images, threads, streams, _precision):
    """Gives a function for each stream. They share one session, and so its packed weights."""
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads // streams
    options.add_free_dimension_override_by_name("batch", len(images))
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return [lambda: session.run(None, {"images": images})] * streams


def openvino(model, images, threads, streams, precision):
    sys.modules["openvino_telemetry"] = None  # so that it reports to nobody
    core = importlib.import_module("openvino").Core()
    network = core.read_model(model)
    network.reshape(list(images.shape))
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": streams,
        "INFERENCE_PRECISION_HINT": precision,
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,  # which would multiply in int8
    }
    compiled = core.compile_model(network, "CPU", settings)

    def stream():
        request = compiled.create_infer_request()
        request.get_input_tensor().data[:] = images
        return lambda: (request.start_async(), request.wait())

    return [stream() for _ in range(streams)]


RUNTIMES = {"ONNX Runtime": onnx_runtime, "OpenVINO": openvino}


def passes_per_second(work):
    for _ in range(WARM_UP_PASSES):
        work()
    count, start = 0, time.perf_counter()
    while count < WARM_UP_PASSES or time.perf_counter() - start < SECONDS:
        work()
        count += 1
    return count / (time.perf_counter() - start)


def main(path, way):
    experiment = json.loads(path.read_text())
    data, runtime = experiment["data"], experiment["runtime"]
    name, _, manner = way.partition(", ")
    streams, batch = (runtime["threads"], 1) if manner else (1, experiment["train"]["batch_size"])
    images = np.random.default_rng(1).standard_normal(
        (batch, data["channels"], *data["size"]), np.float32
    )
    works = RUNTIMES[name](
        path.with_name("model.onnx"), images, runtime["threads"], streams, runtime["precision"]
    )
    with ThreadPoolExecutor(streams) as pool:
        speed = batch * sum(pool.map(passes_per_second, works))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps({"images_per_second": speed, "peak_memory_bytes": peak_bytes}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
