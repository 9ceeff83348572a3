"""Which sites take part: missing ones, restarted ones, and the command line."""

import asyncio

import pytest
from msgspec.structs import replace

from nbswarm.errors import BadInput, NotFound, Unavailable
from nbswarm.store.accounts import Accounts
from nbswarm.store.roll import Roll
from tests.rig import NBSWARM


async def test_a_site_that_is_gone_is_missed_by_name(group, people):
    for site in "abc":
        await group.add(site, people(60, ord(site)))
    await group.sites["c"].stop()  # before any job, and it leaves the directory at once
    a, c = group.name("a"), group.name("c")
    assert c in Roll(group.rig.home).holders(group.dataset)
    with pytest.raises(Unavailable, match=f"'{c}' did not answer"):
        await group.train()
    with pytest.raises(Unavailable, match=f"--min-sites is 3.*{c}"):
        await group.train(deadline=0.5, min_sites=3)
    version = await group.train(min_sites=2)
    assert version.rows == 120
    assert f"went on without site '{c}'" in version.notes
    assert (await group.train(sites=[a])).sites == {a: 60}
    await group.train(forget=[c])
    assert (await group.train()).rows == 120
    assert (await group.client.describe(group.dataset)).sites == version.sites


async def test_one_name_counts_once(group, people):
    first = await group.add("a", people(60, 1))
    await group.add("a", people(60, 1))
    assert (await group.train()).sites == {group.name("a"): 60}
    await group.sites["a"].stop()
    assert (await group.train()).rows == 60
    await first.stop()
    job = asyncio.create_task(group.train(deadline=60))
    await group.add("a", people(60, 1))
    assert (await job).rows == 60


async def test_another_account_cannot_stand_in_for_a_site(group, people):
    site = await group.add("a", people(60, 1))
    await site.stop()
    password = Accounts(group.rig.home).add(group.dataset, "site")
    login = replace(site.login, jid=f"{group.dataset}@localhost", password=password)
    with pytest.raises(BadInput, match="belongs to another account"):
        await group.add("a", people(60, 1), login)


async def test_a_site_takes_no_part_in_ordinary_jobs(group, people):
    await group.add("a", people(60, 1))
    await group.client.train("iris", name=group.name("iris"))
    with pytest.raises(NotFound):
        await group.client.train(group.dataset)
    assert not [each for each in group.sent if each.performative == "propose"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tune": True}, "--tune can't be federated"),
        ({"tree": True}, "--tree can't be federated"),
        ({"min_sites": 0}, "1 or more"),
        ({"deadline": float("nan")}, "seconds above 0"),
        ({"min_count": 1}, "no option 'min_count'"),
        ({"federated": False, "min_sites": 2}, "need --federated"),
        ({}, "no site holds"),
    ],
)
async def test_bad_requests(group, options, message):
    with pytest.raises(BadInput, match=message):
        await group.client.train(group.dataset, **{"federated": True} | options)


def test_from_the_command_line(swarm, people, tmp_path):
    sites = []
    for site in ("cli-a", "cli-b"):
        (tmp_path / site).mkdir()
        people(60, len(sites)).write_csv(tmp_path / site / "cli-people.csv")
        flags = ["--name", site, "--private", tmp_path / site, "--min-count", 2]
        sites.append(swarm.spawn([*NBSWARM, "agent", "miner", *flags]))
    try:
        for process in sites:
            swarm.ready(process)
        version = swarm.json("train", "cli-people", "--federated")
        assert version["sites"] == {"cli-a": 60, "cli-b": 60}
        assert "(--min-count 2) withheld nothing" in version["notes"][0]
        sites[1].kill()
        failed = swarm.run("evaluate", "cli-people", "--federated", "--deadline", 2)
        assert failed.returncode == 1
        assert "'cli-b' did not answer" in failed.stderr
    finally:
        sites[1].kill()
        sites[0].terminate()
        sites[0].wait()
