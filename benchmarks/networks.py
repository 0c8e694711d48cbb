"""The peers that users would really pick: frozen pretrained networks, in ONNX Runtime, with logistic regression."""

import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from common import arrays, prediction_times
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

NETWORKS = {"ResNet-18": "timm/resnet18.a1_in1k", "DINOv2 small": "facebook/dinov2-small"}
SIDE = 224
MEAN = np.float32([0.485, 0.456, 0.406])  # both networks were trained on pixels scaled by these
DEVIATION = np.float32([0.229, 0.224, 0.225])


@cache
def exported(name: str) -> bytes:
    """A network without its head, as an ONNX graph. Its weights come from Hugging Face."""
    import timm
    import torch
    import transformers

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = transformers.AutoModel.from_pretrained(name)

        def forward(self, images: torch.Tensor) -> torch.Tensor:
            return self.network(images).pooler_output

    is_timm = name.startswith("timm/")
    network = timm.create_model(f"hf_hub:{name}", pretrained=True, num_classes=0) if is_timm else Pooled()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.onnx")
        torch.onnx.export(network.eval(), (torch.zeros(1, 3, SIDE, SIDE),), path, input_names=["images"], dynamo=False)
        return path.read_bytes()


class Frozen:
    """A network as a fixed extractor. Each thread takes whole images, which is quicker than sharing one."""

    def __init__(self, name: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(exported(name), options)
        self._head = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))

    def _vector(self, image: np.ndarray) -> np.ndarray:
        method = cv2.INTER_AREA if min(image.shape[:2]) > SIDE else cv2.INTER_CUBIC
        pixels = cv2.resize(image, (SIDE, SIDE), interpolation=method).reshape(SIDE, SIDE, -1).transpose(2, 0, 1)
        scaled = (pixels * np.float32(1 / 255) - MEAN[:, None, None]) / DEVIATION[:, None, None]
        return self._session.run(None, {"images": scaled[None]})[0][0]

    def _vectors(self, images: Any, threads: int) -> list[np.ndarray]:
        return Parallel(threads, backend="threading")(map(delayed(self._vector), images))

    def fit(self, images: Any, labels: np.ndarray) -> None:
        self._head.fit(self._vectors(images, 2), labels)

    def predict(self, images: Any, threads: int = 1) -> np.ndarray:
        return self._head.predict(self._vectors(images, threads))


def one_run(network: str, name: str) -> dict[str, float]:
    """Nothing in it is random, so one run stands for every seed."""
    train, labels = arrays(name, "train")
    test, answers = arrays(name, "test")
    model = Frozen(NETWORKS[network])
    start = time.perf_counter()
    model.fit(train, labels)
    training = time.perf_counter() - start
    accuracy = np.mean(model.predict(test, 2) == answers)
    return {"accuracy": accuracy, "training": training, **prediction_times(model.predict, test)}
