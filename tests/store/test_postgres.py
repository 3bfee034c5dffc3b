"""What only a server brings: restarts, passwords and other members."""

from pathlib import Path

import psutil
import pytest
from harness import counting, wait_until
from sqlalchemy import make_url, text
from sqlalchemy.exc import OperationalError, ProgrammingError

from orchestrator.campaign.campaign import Campaign
from orchestrator.errors import UserError
from orchestrator.store import database


def engine_for(url):
    return database.connect(database.parse_url(url, Path()))


def test_a_restart_of_the_server_loses_nothing_and_the_password_goes_nowhere(postgres, on_slurm):
    url = postgres.new_member()
    study = on_slurm.write(6, simulator={"command": "env; " + counting("--gate")}, store={"url": url})
    password = study.environment["PGPASSWORD"] = make_url(url).password
    scheduler = study.start()
    wait_until(lambda: study.status()["trials"]["running"] == study.status()["offered"] == 2)
    postgres.call("down")
    try:
        study.open_gate()
        wait_until(lambda: len(study.ledger("end")) == 4 and "cannot use the store" in study.output)
        said = study.call("status", code=1)
        assert "cannot use the store" in said and scheduler.poll() is None
    finally:
        postgres.call("up")
    study.finish(scheduler)
    study.assert_complete(6)

    said += study.call("status", "--json") + study.call("report")
    written = [path for path in study.root.rglob("*") if path.is_file()]
    assert {".sh", ".log", ".html"} <= {path.suffix for path in written}
    assert [path.name for path in written if password.encode() in path.read_bytes()] == ["campaign.toml"]
    assert password not in said + str(study.store.header())


def test_a_password_may_stay_in_a_pgpass_file(postgres, study, tmp_path):
    (tmp_path / "pgpass").touch(0o600)
    (tmp_path / "pgpass").write_text(postgres.call("member", "ada") + "\n")
    study.write(0, store={"url": f"postgresql://ada@127.0.0.1:{postgres.port}/orchestrator"})
    assert "no password supplied" in study.call("run", code=1)
    study.environment["PGPASSFILE"] = str(tmp_path / "pgpass")
    study.call("run")


@pytest.mark.parametrize(
    "store",
    [
        'store = "postgresql://me:hunter2@127.0.0.1/db"',
        'store.url = ["postgresql://me:hunter2@127.0.0.1/db"]',
        'store.url = "postgresql://me:p@hunter2@127.0.0.1/db"',
        'store.url = "postgresql://me:p@ss/hunter2@127.0.0.1/db"',
        'store.url = "postgresql://me:hunter2/db"',
        'store.url = "mysql://me:hunter2@127.0.0.1/db"',
    ],
)
def test_a_mistake_in_the_url_does_not_show_the_password(study, store):
    study.write().folder.campaign_file.write_text(f"{store}\n{study.folder.campaign_file.read_text()}")
    with pytest.raises(UserError, match="store") as refusal:
        database.parse_url(Campaign.load(study.root).settings.store.url, study.root)
    assert "hunter2" not in str(refusal.value)


def test_a_wrong_password_is_refused_and_not_shown(postgres):
    url = make_url(postgres.new_member()).set(password="hunter2")
    with pytest.raises(OperationalError, match="password authentication failed") as refusal:
        database.migrate(database.connect(url))
    assert "hunter2" not in database.describe(refusal.value)


def test_members_share_a_database_but_cannot_touch_each_others_campaigns(postgres):
    first, second = engine_for(postgres.new_member()), engine_for(postgres.new_member())
    for engine in (first, second):
        database.migrate(engine)
    with second.begin() as connection:
        assert connection.scalar(text("SELECT count(*) FROM campaigns")) == 0
        with pytest.raises(ProgrammingError, match="permission denied"):
            connection.execute(text(f"DELETE FROM {first.url.username}.campaigns"))


def test_the_server_listens_on_loopback_only_unless_told(postgres):
    server = psutil.Process(int((postgres.home / "server/data/postmaster.pid").read_text().split()[0]))
    assert {c.laddr.ip for c in server.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
