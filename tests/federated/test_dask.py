"""A folder of files on a real Dask cluster, whose workers are other processes."""

import numpy as np
import polars as pl
import pytest

import nbcore
from nbswarm.errors import BadInput, Unavailable
from nbswarm.launch.ports import free_port


@pytest.fixture
async def cluster(tmp_path):
    import distributed

    async with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path / "dask",
        asynchronous=True,
    ) as made:
        yield made


async def test_many_files_give_the_model_of_one(rig, cluster, people, tmp_path):
    folder = tmp_path / "data" / "many"
    folder.mkdir(parents=True)
    tables = [people(50, at, ("a", "b", "c")[at % 3 :]) for at in range(12)]
    for at, table in enumerate(tables):
        if at % 2:
            table.select(reversed(table.columns)).write_parquet(folder / f"part-{at:02}.parquet")
        else:
            table.write_csv(folder / f"part-{at:02}.csv")
    tables[0].clear().write_parquet(folder / "part-empty.parquet")
    rows, options = pl.concat(tables), {"columns": {"height": "kernel", "age": "binned"}}
    async with rig.connect(dask=cluster.scheduler_address, data=[str(folder.parent)]) as client:
        version = await client.train("many", "label", **options)
        assert version.notes[-1] == "12 files were summarised on the Dask cluster"
        assert cluster.scheduler.n_tasks > 24
        await client.train(rows, name="one", **options)
        many, one = [nbcore.from_bytes(await client.export_model(m)) for m in ("many", "one")]
        assert many.rows == 600
        assert np.abs(many.predict_proba(rows) - one.predict_proba(rows)).max() < 1e-9

        tables[0].with_columns(floor=pl.lit("top")).write_csv(folder / "part-04.csv")
        with pytest.raises(BadInput, match=r"'floor'.*many/part-04\.csv"):
            await client.train("many", "label")
        (folder / "part-04.csv").write_text(tables[0].write_csv() + "1,2\n")
        with pytest.raises(BadInput, match=r"many/part-04\.csv, line 52"):
            await client.train("many", "label")


async def test_a_scheduler_that_is_down(monkeypatch):
    from nbswarm.tables import cluster
    from nbswarm.tables.options import ReadOptions

    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    job = cluster.Job(None, nbcore.Options(), ReadOptions())
    with pytest.raises(Unavailable, match="no Dask scheduler answers"):
        await cluster.learn_on_cluster(f"tcp://127.0.0.1:{free_port()}", [], job, print)
