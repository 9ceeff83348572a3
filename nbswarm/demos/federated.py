"""Three clinics that see different patients, and the model that they make without sharing any."""

import numpy as np
import polars as pl

from nbswarm.demos.consortium import consortium
from nbswarm.demos.outcome import Outcome
from nbswarm.home import Home
from nbswarm.reports.document import Block, Cell, Table, Text, count, notes

SUMMARY = "Three sites with skewed data train one model, and no row leaves its site"

DIAGNOSES = ["allergy", "cold", "flu"]
# Each clinic's patients, and the share of each diagnosis among them.
CLINICS = {
    "coast": (3000, [0.8, 0.2, 0.0]),
    "hills": (1200, [0.0, 0.85, 0.15]),
    "town": (6000, [0.1, 0.0, 0.9]),
}
TEST_ROWS = 3000
TOLERANCE = 1e-9


def patients(rows: int, shares: list[float], rng: np.random.Generator) -> pl.DataFrame:
    """Made-up patients."""
    ill = rng.choice(len(DIAGNOSES), rows, p=shares)

    def sign(chances: list[float]) -> list[str]:
        return ["yes" if has else "no" for has in rng.random(rows) < np.array(chances)[ill]]

    return pl.DataFrame(
        {
            "temperature": rng.normal(np.array([36.8, 37.5, 38.7])[ill], 0.5).round(1),
            "days": rng.gamma(4, np.array([3.0, 1.2, 1.0])[ill]).round(1),
            "cough": sign([0.2, 0.6, 0.8]),
            "itchy_eyes": sign([0.8, 0.15, 0.1]),
            "aches": sign([0.1, 0.3, 0.85]),
            "diagnosis": np.array(DIAGNOSES)[ill],
        }
    )


async def run(home: Home) -> Outcome:
    rng = np.random.default_rng(0)
    tables = {name: patients(*clinic, rng) for name, clinic in CLINICS.items()}
    test = patients(TEST_ROWS, [1 / 3] * 3, rng)
    async with consortium(home, list(CLINICS)) as group:
        client, sizes = group.client, {}
        for name, table in tables.items():
            path = group.folders[name] / "patients.csv"
            table.write_csv(path)
            sizes[name] = path.stat().st_size
        version = await client.train("patients", name="federated", federated=True)
        sent = {name: group.bytes_sent(name) for name in CLINICS}
        for name in CLINICS:
            await client.train("patients", name=name, federated=True, sites=[name])
        await client.train(pl.concat(tables.values()), name="pooled")
        results = {
            name: await client.predict(name, test.drop("diagnosis"))
            for name in [*CLINICS, "federated", "pooled"]
        }

    truth = test["diagnosis"].to_numpy()
    accuracy = {name: float(np.mean(truth == result.labels)) for name, result in results.items()}
    federated, pooled = (results[name].probabilities for name in ("federated", "pooled"))
    gap = float(np.abs(np.subtract(federated, pooled)).max())
    ok = gap <= TOLERANCE and all(accuracy[name] < accuracy["federated"] for name in CLINICS)
    lines: list[list[Cell]] = [
        [f"{name} alone", count(rows), accuracy[name], count(sizes[name]), count(sent[name])]
        for name, rows in version.sites.items()
    ]
    rows, size = count(version.rows), count(sum(sizes.values()))
    lines.append(["federated", rows, accuracy["federated"], size, count(sum(sent.values()))])
    lines.append(["pooled", rows, accuracy["pooled"], size, size])
    blocks: list[Block] = [
        Text(
            "Three clinics diagnose made-up patients, and each never sees one of the three "
            f"illnesses. Every model is tested on the same {TEST_ROWS:,} new patients."
        ),
        Table(["model", "rows", "accuracy", "bytes of rows", "bytes sent"], lines, totals=2),
        *notes(version.notes),
        Text(
            f"The federated and pooled probabilities differ by at most {gap:.1e}.",
            "answer" if ok else "wrong",
        ),
    ]
    answers = {"accuracy": accuracy, "rows": version.sites, "bytes_sent": sent, "difference": gap}
    return Outcome("federated", ok, answers, blocks, SUMMARY)
