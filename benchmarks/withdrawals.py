"""How often a later prompt is rightly taken to end a rule or to contradict a note.

    python benchmarks/withdrawals.py [--errors] [HISTORY.json ...]

The pairs are model-written and model-labelled. The word lists were written against `tuning`; `check` and
`validation` are held out, so their errors are never listed. In a real history with labelled `rules`, hardly any later
prompt should end one.
"""

import argparse
import json
from pathlib import Path

from recalld.language.withdrawal import changes_in, contradicts, ends

DATA = Path(__file__).with_name("data") / "rules"


def verdict(pair):
    """As the daemon reaches it, from the sentences that it stored."""
    judge = contradicts if pair.get("note") else ends
    return any(judge(pair["rule"], sentence) for sentence in changes_in(pair["later"]))


def judged(name):
    file = "validation" if name == "validation" else "tuning"
    pairs = json.loads((DATA / f"withdrawals-{file}.json").read_bytes())["pairs"]
    return [(pair, verdict(pair)) for pair in pairs if pair.get("check", False) == (name == "check")]


def summary(results):
    right = sum(pair["ends"] and fell for pair, fell in results)
    fell, due = sum(fell for _, fell in results), sum(pair["ends"] for pair, _ in results)
    return f"precision {right / (fell or 1):.2f} ({right}/{fell}), recall {right / (due or 1):.2f} ({right}/{due})"


def report_pairs(name, with_errors):
    results = judged(name)
    print(f"{name}, {len(results)} pairs: {summary(results)}")
    for label, belongs in (
        ("rules", lambda pair: not pair.get("note")),
        ("notes", lambda pair: pair.get("note")),
        ("Chinese", lambda pair: not (pair["rule"] + pair["later"]).isascii()),
    ):
        print(f"  {label}: {summary([one for one in results if belongs(one[0])])}")
    for pair, fell in results if with_errors else ():
        if fell != pair["ends"]:
            print(f"  {'fell' if fell else 'stands'}: {pair['rule']!r} after {pair['later']!r}")


def report_history(haystack):
    sessions = [*haystack["sessions"], *haystack.get("later", ())]
    prompts = [message for session in sessions for message in session["messages"] if message["role"] == "user"]
    changes = [changes_in(prompt["text"]) for prompt in prompts]
    order = {prompt["id"]: at for at, prompt in enumerate(prompts)}
    ended = 0
    for rule in haystack["rules"]:
        first = min((order[source] for source in rule["evidence"] if source in order), default=-1)
        ended += any(ends(rule["quote"], sentence) for later in changes[first + 1 :] for sentence in later)
    print(
        f"{haystack['id']}: {ended} of {len(haystack['rules'])} rules ended; "
        f"{sum(map(bool, changes))} of {len(prompts)} prompts hold a possible change"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", nargs="*", type=Path)
    parser.add_argument("--errors", action="store_true", help="list the errors on the tuning set, and stop")
    arguments = parser.parse_args()
    report_pairs("tuning", arguments.errors)
    if not arguments.errors:
        report_pairs("check", False)
        report_pairs("validation", False)
    for path in arguments.histories:
        for haystack in json.loads(path.read_bytes())["haystacks"]:
            report_history(haystack)
