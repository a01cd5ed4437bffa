"""The baseline for `benchmarks.predictions`: a conventional, unoptimized FastAPI service around a scikit-learn model.

python -m benchmarks.baseline_service PICKLED_MODEL PORT
"""

import pickle
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import uvicorn
from fastapi import FastAPI, Header, Response, UploadFile
from pydantic import BaseModel


class PredictionRequest(BaseModel):
    rows: list[list[float]]


class PredictionResponse(BaseModel):
    predictions: list[int]
    probabilities: list[list[float]]


def create_app(model):
    app = FastAPI()

    def compute_predictions(values):
        probabilities = model.predict_proba(values)
        labels = model.classes_[probabilities.argmax(axis=1)]
        return labels, probabilities

    @app.post("/predict")
    def predict_rows(request: PredictionRequest) -> PredictionResponse:
        labels, probabilities = compute_predictions(np.array(request.rows))
        return PredictionResponse(predictions=labels.tolist(), probabilities=probabilities.tolist())

    @app.post("/file", response_model=PredictionResponse)
    def predict_file(file: UploadFile, accept: Annotated[str, Header()] = ""):
        labels, probabilities = compute_predictions(pd.read_csv(file.file).to_numpy())
        if accept == "text/csv":
            return Response(pd.DataFrame(probabilities).assign(prediction=labels).to_csv(index=False))
        return PredictionResponse(predictions=labels.tolist(), probabilities=probabilities.tolist())

    return app


def main(model_path, port):
    model = pickle.loads(Path(model_path).read_bytes())
    uvicorn.run(create_app(model), port=int(port), log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
