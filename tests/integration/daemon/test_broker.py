"""The subscriber, against Mosquitto with the configuration that recalld ships."""

import getpass
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support import mqtt
from tests.support.daemon import eventually, turn
from tests.support.ports import reserved_port

SHIPPED = Path(__file__).parents[3] / "deploy" / "mosquitto.conf"
PROGRAM = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


class Mosquitto:
    def __init__(self, root):
        self.root, self.socket, self.process = root, root / "broker.sock", None
        self.url = f"unix://{self.socket}"

    def start(self, more="allow_anonymous true"):
        own = f"user {getpass.getuser()}\npersistence_location {self.root}/\nlistener 0 {self.socket}\n{more}\n"
        (self.root / "broker.conf").write_text(SHIPPED.read_text() + own)
        self.process = subprocess.Popen([PROGRAM, "-c", self.root / "broker.conf"], stderr=subprocess.DEVNULL)
        eventually(self._listens)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def _listens(self):
        assert self.process.poll() is None
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0


@pytest.fixture
def broker(root):
    yield (broker := Mosquitto(root))
    broker.stop()


def turns(first, last):
    return [event for n in range(first, last) for event in turn(f"s{n % 5}", n, f"fact {n}", project="p")]


def trouble(daemon):
    return next((f["message"] for f in daemon.status()["findings"] if f["code"] == "broker_unavailable"), "")


def subscribed(daemon):
    eventually(lambda: not trouble(daemon))
    return daemon


def assert_stores(daemon, count):
    eventually(lambda: daemon.flush() or daemon.stored() >= count)
    assert daemon.sql("SELECT count(*), count(DISTINCT text) FROM memories") == [(count, count)]


def test_nothing_is_lost_when_the_daemon_is_killed_or_the_broker_restarts(broker, make_daemon):
    broker.start()
    daemon = subscribed(make_daemon(broker__url=broker.url).start())
    with daemon.locked():  # These reach the daemon, which dies before it can commit them.
        mqtt.send(broker.socket, turns(0, 100))
        daemon.kill()
    mqtt.send(broker.socket, turns(100, 600))  # More than Mosquitto queues by default.
    broker.stop()
    assert trouble(daemon.start()) and not daemon.status()["healthy"]
    broker.start()
    eventually(daemon.stored)
    assert_stores(subscribed(daemon.restart()), 600)

    unnamed = {"type": "message", "session": "r", "turn": 1, "project": "p", "role": "user", "text": "retained"}
    mqtt.send(broker.socket, [unnamed], retain=True)
    mqtt.send(broker.socket, ["not an event", unnamed | {"type": "turn/end"}])
    assert_stores(daemon, 601)
    assert daemon.refusals()[0]["channel"] == "broker"
    broker.stop()
    eventually(lambda: trouble(daemon))
    daemon.tell("The staging server is called atlas.")
    assert "atlas" in daemon.context("What is the staging server called?")["text"]
    broker.start()
    subscribed(daemon)
    mqtt.send(broker.socket, turns(600, 601))
    eventually(lambda: daemon.flush() or daemon.sql("SELECT 1 FROM memories WHERE text = 'fact 600'"))
    assert_stores(daemon, 603)


def test_a_broker_that_never_answers_is_reported_and_hung_up_on(make_daemon, root):
    with socket.create_server(str(root / "silent.sock"), family=socket.AF_UNIX) as silent:
        daemon = make_daemon(broker__url=f"unix://{root}/silent.sock").start()
        with silent.accept()[0] as connection:
            connection.settimeout(45)  # Short of the keep-alive, which would close it too.
            assert mqtt.receive(connection).endswith(b"\xe0\0")
        eventually(lambda: "timed out" in trouble(daemon))


def test_credentials_and_the_certificate_are_both_checked(broker, make_daemon, root):
    port = reserved_port()
    certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    names = "-subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    for command in (f"openssl {certify} {names}", "mosquitto_passwd -b -c passwords ann opensesame"):
        subprocess.run(command.split(), cwd=root, check=True, capture_output=True)
    broker.start(
        f"password_file {root}/passwords\nlistener {port} 127.0.0.1\ncertfile {root}/cert.pem\nkeyfile {root}/key.pem"
    )
    good = {
        "broker__url": f"mqtts://127.0.0.1:{port}",
        "broker__username": "ann",
        "broker__password": "opensesame",
        "broker__ca_file": root / "cert.pem",
    }
    for fault, cause in (({"broker__password": "wrong"}, "authorized"), ({"broker__ca_file": ""}, "certificate")):
        refused = make_daemon(**good | fault).start()
        eventually(lambda: cause in trouble(refused))  # noqa: B023
        refused.kill()
    daemon = subscribed(make_daemon(**good).start())
    mqtt.send(broker.socket, turns(0, 2), credentials=("ann", "opensesame"))
    assert_stores(daemon, 2)
    assert daemon.files_holding("opensesame") == []


def test_an_unusable_certificate_file_is_named(make_daemon, root):
    done = make_daemon(broker__url="mqtts://127.0.0.1:9", broker__ca_file=root / "absent.pem").cli("run")
    assert done.returncode == 1 and "broker.ca_file" in done.stderr
