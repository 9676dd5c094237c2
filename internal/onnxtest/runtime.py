"""Answers each line of JSON, a model and its inputs, with the outputs of ONNX Runtime. Items travel as float64 in base64."""
import base64
import json
import sys

import numpy
import onnx
import onnxruntime


def run(request):
    encoded = base64.b64decode(request["Model"])
    model = onnx.load_from_string(encoded)
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(encoded, options, providers=["CPUExecutionProvider"])
    feeds = {}
    for declared, given in zip(model.graph.input, request["Inputs"] or [], strict=True):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
        feeds[declared.name] = numpy.frombuffer(base64.b64decode(given["Items"])).astype(dtype).reshape(given["Shape"] or ())
    outputs = session.run(None, feeds)
    return {
        "Outputs": [{"Shape": o.shape, "Items": base64.b64encode(o.astype(numpy.float64).tobytes()).decode()} for o in outputs],
        "Signature": describe(model.graph.input) + " -> " + describe(model.graph.output),
        "Operations": sorted({node.op_type for node in model.graph.node}),
        "Metadata": {entry.key: entry.value for entry in model.metadata_props},
    }


def describe(values):
    return ", ".join(f"{v.name}[{onnx.helper.printable_type(v.type)}]" for v in values)


for line in sys.stdin:
    try:
        reply = run(json.loads(line))
    except Exception as error:
        reply = {"Error": f"{type(error).__name__}: {error}"}
    print(json.dumps(reply), flush=True)
