"""Write predictions.csv: ten-fold cross-validated probabilities of two models on the Wisconsin breast cancer data."""

import csv
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

data = load_breast_cancer()
diagnosis = data.target_names[data.target]
malignant = diagnosis == "malignant"

# The ten mean measurements alone: with all thirty, the task is too easy to show much.
features = data.data[:, :10]
models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "forest": RandomForestClassifier(n_estimators=500, min_samples_leaf=3, random_state=0),
}
folds = StratifiedKFold(10, shuffle=True, random_state=0)
columns = [
    cross_val_predict(model, features, malignant, cv=folds, method="predict_proba")[:, 1] for model in models.values()
]

with Path(__file__).with_name("predictions.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["diagnosis", *models])
    writer.writerows([label, *(f"{p:.8g}" for p in row)] for label, *row in zip(diagnosis, *columns, strict=True))
