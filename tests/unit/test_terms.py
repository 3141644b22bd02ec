import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.language.passages import passages, sentences, spans
from recalld.language.terms import index_terms, query_terms


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("deploying", "We deployed it"),
        ("青鸟", "备份放在青鸟机房"),
        ("API配置", "配置写在API文档里，API配置很多"),
        ("猫", "我养了一只猫咪"),
        ("PAY-4821", "see pay-4821."),
        ("pay4821", "see PAY-4821"),
        ("@acme/ui-kit", "upgrade (@acme/ui-kit)"),
        ("prod-v2.yaml", "prod-v2.yaml is there"),
        ("get_user_name", "call getUserName()"),
        ("user name", "call getUserName()"),
        ("HTTP server", "class HTTPServer"),
        ("cafe", "the Café is shut"),
        ("STRASSE", "Straße"),
        ("ＡＰＩ", "the api"),
        ("серверы", "Сервер называется атлас"),
        ("서버", "스테이징 서버는 아틀라스입니다"),
        ("サーバー", "ステージングサーバーの名前"),
        ("ฐานข้อมูล", "สำรองฐานข้อมูลทุกวัน"),
        ("सर्वर", "हमारा सर्वर बंद है"),
        ("C++", "written in c++."),
    ],
)
def test_a_text_holds_every_term_of_a_query_for_it(query, text):
    assert query_terms(query)
    assert set(query_terms(query)) <= set(index_terms(text))


@pytest.mark.parametrize(
    ("query", "text"), [("C++", "written in C#"), ("1.12", "version 11.2"), ("机房", "房间里的机器")]
)
def test_lookalikes_differ(query, text):
    assert not set(query_terms(query)) <= set(index_terms(text))


@pytest.mark.parametrize("text", ["", "what is it?", "*** ()", "是什么呢？"])
def test_text_without_a_subject_has_no_weighty_terms(text):
    assert all(weight < 0.2 for weight in query_terms(text).values())


@given(st.text())
def test_a_term_is_one_token_for_the_index(text):
    assert all(term.split() == [term] for term in index_terms(text))


@given(st.text(st.sampled_from("ab .\n。青,😀"), max_size=400), st.integers(4, 60))
def test_spans_cover_the_text_within_the_limit(text, limit):
    pieces = [text[start:stop] for start, stop in spans(text, limit)]
    assert "".join(pieces) == text
    assert all(0 < len(piece.encode()) <= limit for piece in pieces)


def test_passages_end_at_paragraphs_before_sentences():
    first, second = "One sentence here. " * 20, "Another subject follows. " * 20
    assert passages(f"{first}\n\n{second}") == [first.strip(), second.strip()]


def test_a_scrap_joins_its_sentence():
    text = "Yes. The port is 6543 on staging. 数据库备份放在青鸟机房。"
    assert sentences(text) == ["Yes. The port is 6543 on staging.", "数据库备份放在青鸟机房。"]


def test_marks_past_any_script_s_need_are_dropped_before_they_are_sorted():
    assert index_terms("क" + "\u0951\u0952" * 500) == index_terms("क" + "\u0951\u0952" * 15)
