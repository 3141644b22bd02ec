import json

import pytest

from recalld.search.synonyms import Synonyms, Variant


@pytest.fixture
def file(tmp_path):
    return tmp_path / "synonyms.json"


def save(file, *groups):
    file.write_text(json.dumps({"groups": groups}))


def test_variants_weigh_half_and_follow_the_file(file):
    synonyms = Synonyms(file)
    assert synonyms.extra_terms("Deploying today") == {}
    save(file, ["deploy", "ship"])
    assert synonyms.extra_terms("Deploying today") == {"ship": 0.5}
    save(file, ["deploy", "rollout"])
    assert synonyms.extra_terms("Deploying today") == {"rollout": 0.5}
    file.unlink()
    assert synonyms.extra_terms("Deploying today") == {}


def test_a_phrase_counts_only_when_all_of_it_is_asked(file):
    save(file, ["部署", "上线"], ["pull request", "PR"])
    synonyms = Synonyms(file)
    assert synonyms.variants("怎么部署服务") == [Variant("部署", "上线")]
    assert synonyms.extra_terms("怎么部署服务")["上线"] == 0.5
    assert synonyms.variants("部门的署名 request") == []
    assert synonyms.extra_terms("open pull requests") == {"pr": 0.5}


@pytest.mark.parametrize("content", [b'\xef\xbb\xbf{"groups":\r\n[["deploy", "ship"]]}', b'[["deploy", "ship"]]'])
def test_a_bom_crlf_or_a_bare_list_changes_nothing(file, content):
    file.write_bytes(content)
    assert Synonyms(file).extra_terms("ship") == {"deploy": 0.5}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"groups": [["deploy", "ship"],]}', "line 1 is not valid JSON (JSON allows no comma after"),
        ('{"groups":\n[["deploy"，"上线"]]}'.encode(), "line 2 is not valid JSON ('，' is outside quotes"),
        ('{"groups": [[“deploy”, “ship”]]}'.encode(), "straight double quotes"),
        ('{"groups": [["a", "b"], ["deploy，上线"]]}'.encode(), "group 2 has its words in one pair of quotes"),
        (b'{"groups": ["deploy", "ship"]}', "group 1 is not a list"),
        (b'{"deploy": ["ship"]}', "no list called `groups`"),
        ('{"groups": [["deploy", "上线"]]}'.encode("gbk"), "UTF-8"),
        (b" " * 2_000_000, "1 MB"),
    ],
    ids=["comma", "wide comma", "curly", "joined", "flat", "mapping", "gbk", "large"],
)
async def test_a_broken_file_is_reported_and_ignored(file, content, cause):
    file.write_bytes(content)
    synonyms = Synonyms(file)
    assert synonyms.extra_terms("deploy") == {}
    [finding] = await synonyms.findings()
    assert cause in finding.message
    save(file, ["deploy", "ship"])
    assert await synonyms.findings() == []
