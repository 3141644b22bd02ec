"""Read labelled conversations: the sets in data/, or LoCoMo's `locomo10.json`."""

import json
import random
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

_LATER_PROMPTS = 60

DATA = Path(__file__).with_name("data")
CHORES = [
    {"query": prompt, "kind": "chore", "evidence": []}
    for prompt in json.loads((DATA / "chores.json").read_bytes())["prompts"]
]


def haystacks_in(file):
    data = json.loads(file.read_bytes())
    return data["haystacks"] if isinstance(data, dict) else [_from_locomo(sample) for sample in data]


def events_of(haystack):
    for session in haystack["sessions"]:
        start, messages = datetime.fromisoformat(session["time"]), session["messages"]
        for at in range(0, len(messages), 2):
            common = {
                "session": f"{haystack['id']}/{session['id']}",
                "turn": at,
                "project": haystack["id"],
                "time": (start + timedelta(seconds=at)).isoformat(),
            }
            yield from (common | {"type": "message"} | message for message in messages[at : at + 2])
            yield common | {"type": "turn/end", "id": f"end-{at}"}


def day_after(haystack):
    return max(datetime.fromisoformat(session["time"]) for session in haystack["sessions"]) + timedelta(days=1)


def is_real(haystack):
    return any(question["kind"].startswith("real") for question in haystack["questions"])


def questions_of(haystack):
    """Few real prompts end in a question mark, so in a real history every other written question loses its own."""
    marks = "?？" if is_real(haystack) else ""
    return [
        one if at % 2 or one["kind"].startswith("real") else one | {"query": one["query"].rstrip(marks)}
        for at, one in enumerate(haystack["questions"])
    ]


def strangers_for(haystack, haystacks, count):
    """Answerable questions of other real projects, which this one's memory cannot help."""
    others = (one for one in haystacks if is_real(one) and project_of(one) != project_of(haystack))
    answerable = [question for one in others for question in questions_of(one) if question["evidence"]]
    chosen = random.Random(f"{haystack['id']}/{count}").sample(answerable, min(count, len(answerable)))
    kinds = ["prompts" if one["kind"] == "real-prompt" else "questions" for one in chosen]
    return [
        {"query": one["query"], "kind": "stranger", "was": was, "evidence": []}
        for one, was in zip(chosen, kinds, strict=True)
    ]


def later_prompts(haystack):
    """The first of those that came after the stored sessions, each with its session."""
    said = ((session["id"], message) for session in haystack.get("later", ()) for message in session["messages"])
    prompts = [(f"{haystack['id']}?{session}", one["text"]) for session, one in said if one["role"] == "user"]
    return prompts[:_LATER_PROMPTS]


def _from_locomo(sample):
    talk = sample["conversation"]
    sessions = [
        {
            "id": name,
            "time": datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
            .replace(tzinfo=UTC)
            .isoformat(),
            "messages": [_locomo_message(line, talk["speaker_a"]) for line in lines],
        }
        for name, lines in talk.items()
        if re.fullmatch(r"session_\d+", name)
    ]
    known = {message["id"] for session in sessions for message in session["messages"]}
    questions = [
        {"query": qa["question"], "kind": f"category-{qa['category']}", "evidence": evidence}
        for qa in sample["qa"]
        # Category 5 has no answer in the conversation.
        if qa["category"] != 5 and (evidence := sorted(known & set(re.findall(r"D\d+:\d+", " ".join(qa["evidence"])))))
    ]
    return {"id": sample["sample_id"], "sessions": sessions, "questions": questions}


def _locomo_message(line, first_speaker):
    photo = f" [photo: {line['blip_caption']}]" if line.get("blip_caption") else ""
    role = "user" if line["speaker"] == first_speaker else "assistant"
    return {"id": line["dia_id"], "role": role, "name": line["speaker"], "text": line["text"] + photo}


def sets_in(files):
    """The haystacks by the name of their set. Files of one project each count together, under their folder."""
    sets = defaultdict(list)
    for file in files:
        haystacks = haystacks_in(file)
        sets[file.name if len(haystacks) > 1 else f"{file.parent.name}/"] += haystacks
    return sets


def project_of(haystack):
    """Two histories of one repository are one project."""
    return haystack.get("source", {}).get("repository", haystack["id"])
