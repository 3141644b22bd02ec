"""Start a daemon in a temporary home, tell it two conversations over MQTT, and ask as a new session would."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiomqtt

from recalld.client import Client, Unavailable

CONVERSATIONS = {
    "monday": [
        ("Our staging server is called atlas, and deploys go through the release branch.", "Understood."),
        ("Which port should Postgres use locally?", "Local Postgres listens on port 6543, since 5432 is taken."),
    ],
    "tuesday": [
        ("数据库备份放在青鸟机房，每天凌晨三点执行。", "好的。"),
        ("金额用什么单位？", "金额一律用整数分存储，不用浮点数。"),
    ],
}
PROMPTS = ["What is the staging server called?", "数据库备份放在哪里？", "Write a haiku about autumn."]


async def publish(home: Path) -> None:
    async with aiomqtt.Client(str(home / "bus.sock"), transport="unix") as bus:
        for session, turns in CONVERSATIONS.items():
            for prompt, answer in turns:
                print(f"  {session}: {prompt}\n  {' ' * len(session)}  {answer}")
                for event in (
                    {"type": "message", "role": "user", "text": prompt},
                    {"type": "message", "role": "assistant", "text": answer},
                    {"type": "turn/end"},
                ):
                    payload = json.dumps(event | {"session": session, "project": "shop"})
                    await bus.publish("recalld/events/demo", payload, qos=1)


def wait_until_up(client: Client, daemon: subprocess.Popen[bytes]) -> None:
    while daemon.poll() is None:
        try:
            client.status()
            return
        except Unavailable:
            time.sleep(0.1)
    sys.exit("The daemon did not start.")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="recalld-", dir="/tmp") as home:
        environment = os.environ | {"RECALLD_HOME": home, "RECALLD_LOG_LEVEL": "warning"}
        daemon = subprocess.Popen([sys.executable, "-m", "recalld", "run"], env=environment)
        try:
            client = Client(home, timeout=900)
            wait_until_up(client, daemon)
            print("Published over MQTT:")
            asyncio.run(publish(Path(home)))
            client.call("flush", {"timeout": 800})
            for number, prompt in enumerate(PROMPTS):
                block = client.call("context", {"prompt": prompt, "session": f"new-{number}", "project": "shop"})
                print(f"\nA new session asks: {prompt}\n{block['text'] or '(Nothing fits, so nothing is injected.)'}")
        finally:
            daemon.terminate()
            daemon.wait()


if __name__ == "__main__":
    main()
