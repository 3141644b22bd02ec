"""The measures of quality that docs/benchmarks.md defines. `events` are the ids of the messages that were given."""

import statistics


def count_search(counts, question, events):
    gold, stale = set(question["evidence"]), set(question.get("stale", ()))
    counts["recall@10"].append(len(gold & set(events[:10])) / len(gold))
    counts["hit@5"].append(bool(gold & set(events[:5])))
    if stale:
        counts["current first"].append(next((event for event in events[:10] if event in gold | stale), None) in gold)


def count_block(counts, question, events):
    if question["evidence"]:
        counts["injected"].append(bool(set(question["evidence"]) & set(events)))
        counts["matches a block"].append(len(events))
    else:
        counts["silent on chores" if question["kind"] == "chore" else "silent"].append(not events)


def means(counts):
    return {name: statistics.fmean(values) for name, values in counts.items()}


def show(label, figures):
    print(f"{label:37}", "  ".join(f"{name} {value:.3f}" for name, value in sorted(figures.items())), flush=True)
