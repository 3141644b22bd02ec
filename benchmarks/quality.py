"""How often recall finds the labelled evidence, and how often a block holds it or rightly stays silent.

The daemon's parts run in this process, so that each ranking signal can be switched off.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.conversations import day_after, events_of, haystacks_in
from recalld.actions.context import ContextRequest, context
from recalld.actions.events import Events, FlushRequest, flush, publish
from recalld.actions.recall import RecallRequest, recall
from recalld.app.wiring import assembled
from recalld.backends.embedded.recall import CURRENT
from recalld.backends.embedded.signals import SIGNALS
from recalld.config.loading import load_settings
from recalld.config.reloading import Reloader
from recalld.logs import configure_logs

CHORES = json.loads((Path(__file__).with_name("data") / "chores.json").read_bytes())["prompts"]


@asynccontextmanager
async def running(home):
    configure_logs("warning")
    reloader = Reloader(load_settings(home / "config.yaml"))
    async with assembled(home, reloader) as (services, tasks), asyncio.TaskGroup() as group:
        started = [group.create_task(work()) for name, work in tasks.items() if name != "schedule"]
        await services.semantic.settled()
        yield services
        for task in started:
            task.cancel()


async def load(services, haystacks):
    for haystack in haystacks:
        await publish(services, Events.model_validate(list(events_of(haystack))))
    await flush(services, FlushRequest(timeout=86400))


async def measure(services, haystacks, budget="mid"):
    scores = defaultdict(list)
    for haystack in haystacks:
        where = {"project": haystack["id"], "as_of": day_after(haystack)}
        has_unanswerable = any(not question["evidence"] for question in haystack["questions"])
        for question in haystack["questions"]:
            gold, stale = set(question["evidence"]), set(question.get("stale", ()))
            if gold:
                found = await recall(services, RecallRequest(query=question["query"], budget=budget, **where))
                top = [memory.source.event for memory in found.memories]
                scores["recall@10"].append(len(gold & set(top)) / len(gold))
                scores["hit@5"].append(bool(gold & set(top[:5])))
                if stale:
                    scores["current first"].append(next((i for i in top if i in gold | stale), None) in gold)
            if has_unanswerable and budget == "mid":
                block = await context(services, ContextRequest(prompt=question["query"], **where))
                if gold:
                    scores["injected hit"].append(bool(gold & {memory.source.event for memory in block.memories}))
                    scores["injected count"].append(len(block.memories))
                else:
                    scores["silent on none"].append(not block.memories)
        for prompt in CHORES if has_unanswerable and budget == "mid" else ():
            block = await context(services, ContextRequest(prompt=prompt, **where))
            scores["silent on chores"].append(not block.memories)
    return {name: statistics.fmean(values) for name, values in scores.items()}


def show(label, figures):
    print(f"{label:22}", "  ".join(f"{name} {value:.3f}" for name, value in sorted(figures.items())), flush=True)


async def main(arguments):
    for file in arguments.files:
        haystacks = haystacks_in(file)
        with tempfile.TemporaryDirectory() as home:
            async with running(Path(home)) as services:
                await load(services, haystacks)
                print(file.name)
                for budget in arguments.budget:
                    show(budget, await measure(services, haystacks, budget))
                for signal in [*SIGNALS, CURRENT] if arguments.ablate else ():
                    services.backend.finder.switched_off = frozenset([signal])
                    show(f"without {signal}", await measure(services, haystacks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--budget", nargs="+", default=["low", "mid"], choices=["low", "mid", "high"])
    parser.add_argument("--ablate", action="store_true", help="also measure without each signal in turn")
    asyncio.run(main(parser.parse_args()))
