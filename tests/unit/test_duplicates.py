import asyncio
import random
from datetime import UTC, datetime, timedelta

import pytest

from recalld.memory.facts import Selection, StoredMemory
from recalld.memory.types import GLOBAL, Source
from recalld.upkeep import duplicates

ENGLISH = (
    "When the nightly export finishes, the worker compresses each archive, verifies the checksum against the manifest, "
    "uploads the result, removes temporary files, records metrics, notifies subscribers and rotates old snapshots. "
)
CHINESE = (
    "每晚导出结束之后工作进程会压缩归档文件，对照清单校验摘要，上传结果，清理临时目录，记录指标，"
    "通知订阅者并轮换旧快照。"
)


class Shelf:
    def __init__(self, texts):
        start = datetime(2026, 1, 1, tzinfo=UTC)
        self.records = [
            StoredMemory(str(n), GLOBAL, text, "world", "active", start + timedelta(n), Source())
            for n, text in enumerate(texts)
        ]

    async def scan(self, _selection):
        yield self.records

    async def get(self, _tier, ids):
        return [self.records[int(number)] for number in ids]


def found(texts, threshold=0.9, saved=None, only_same=False):
    search = duplicates.near_duplicates(Shelf(texts), Selection(GLOBAL), threshold, lambda: None, saved)
    groups = {
        int(group.keep.id): [int(one.record.id) for one in group.duplicates if one.same or not only_same]
        for group in asyncio.run(search)
    }
    return {keep: duplicates for keep, duplicates in groups.items() if duplicates}


def invented(count, words=20):
    chance = random.Random(1)
    return [" ".join("".join(chance.choices("bdfgkmpqxz", k=7)) for _ in range(words)) for _ in range(count)]


@pytest.mark.parametrize(
    ("base", "one", "other"),
    [
        (ENGLISH, "Then it sleeps.", "then it quietly sleeps"),
        (ENGLISH, "Don't skip it.", "Do not skip it!"),
        (ENGLISH, "It uses Redis.", "It  uses redis"),
        (ENGLISH, "On failure, the pager rings.", "The pager rings on failure."),
        (ENGLISH, "It warns staff and customers.", "It warns customers and staff."),
        (CHINESE, "然后休眠。", "然后就休眠"),
        (CHINESE, "然后休眠，保持安静。", "保持安静，然后休眠。"),
    ],
)
def test_rewordings_are_shown_beside_the_newest(base, one, other):
    assert found([base + one, base + other]) == {1: [0]}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use port 6432.", "Use port 6433."),
        ("Try five times.", "Try six times."),
        ("Use offset 5.", "Use offset -5."),
        ("Staging 1, production 2.", "Staging 2, production 1."),
        ("Run on Tuesdays.", "Run on Fridays."),
        ("Do retry.", "Do not retry."),
        ("It can retry.", "It can’t retry."),
        ("Set user_id.", "Set user_key."),
        ("Edit src/a.py.", "Edit src/b.py."),
        ("Call getUser.", "Call setUser."),
        ("Run `make lint`.", "Run `make test`."),
        ("Pass --force.", "Pass --quiet."),
        ("Ask Oskar.", "Ask Nadira."),
        ("Prefer tabs over spaces.", "Prefer spaces over tabs."),
        ("Do not copy, move.", "Do not move, copy."),
        ("The api service calls the billing job.", "The billing job calls the api service."),
        ("Alice reviews the patches of Bob.", "Bob reviews the patches of Alice."),
        ("订单服务调用支付服务", "支付服务调用订单服务"),
        ("It is safe.", "It is safe?"),
        ("需要重试", "不需要重试"),
        ("重试三次", "重试五次"),
        ("缓存用redis", "缓存用memcached"),
    ],
)
def test_a_different_number_identifier_negation_or_role_is_never_the_same_text(one, other):
    base = ENGLISH if one[0].isascii() else CHINESE
    assert found([base + one, base + other], threshold=0.5, only_same=True) == {}


def test_the_same_text_is_found_behind_a_newer_one_that_is_only_alike():
    texts = [f"{ENGLISH}Migrate {when}" for when in ("before.", "before!", "after.")]
    assert found(texts) == {2: [1], 1: [0]}
    assert found(texts, only_same=True) == {1: [0]}


def test_the_same_text_is_found_even_if_its_terms_differ():
    assert found(["先备份，再发布", "先备份再发布。"], only_same=True) == {1: [0]}


def test_small_differences_do_not_chain():
    (words,) = map(str.split, invented(1, 24))
    assert found([" ".join(words[start : start + 20]) for start in (0, 1, 2)]) == {2: [1]}


def test_pairs_right_at_the_threshold_are_found_among_many():
    texts = invented(300)
    shortened = [" ".join(text.split()[:18]) for text in texts]
    assert len(found(texts + shortened)) >= 298


def test_a_later_search_reads_only_what_is_new_and_finds_the_same(tmp_path, monkeypatch):
    saved, texts = tmp_path / "sketches" / "0.npy", invented(600)
    texts.append(texts[3] + "!")
    assert found(texts, saved=saved) == {600: [3]}
    texts.append(texts[7] + "!")
    read, terms = [], duplicates.index_terms
    monkeypatch.setattr(duplicates, "index_terms", lambda text: read.append(text) or terms(text))
    assert found(texts, saved=saved) == {600: [3], 601: [7]}
    assert len(set(read)) == 3
    for damage in (b"", b"junk", saved.read_bytes()[:500]):
        saved.write_bytes(damage)
        assert found(texts, saved=saved) == {600: [3], 601: [7]}
