from tests.support.omp import transcript

FERRY = "The ferry leaves at six."


def authors(daemon, omp):
    listed = daemon.call("memories/list", project=omp.label, tier="project", types=["world", "experience"])
    return {memory["text"]: memory["author"] for memory in listed["memories"]}


def test_a_transcript_is_the_persons_and_the_agents_and_any_other_item_is_not_the_persons(daemon, omp):
    omp.retain("Where is the pier?", "North of the market.")
    omp.keep(FERRY)
    omp.keep("A bare item.", metadata=None)
    omp.keep("A named item.", document_id="named")
    omp.keep(transcript("A model framed this."))
    assert authors(daemon, omp) == {
        "Where is the pier?": "person",
        "North of the market.": "agent",
        FERRY: "agent",
        "A bare item.": "unknown",
        "A named item.": "unknown",
        "A model framed this.": "agent",
    }
    assert omp.recall("ferry")[0]["metadata"]["author"] == "agent"


def test_omp_is_told_that_a_text_was_pasted(daemon, omp):
    daemon.tell(FERRY, project=omp.label, pasted=True)
    assert omp.texts("ferry") == [f"(pasted) {FERRY}"]
