"""Find the wording in a sentence that bears on whether it is a lasting rule. `words/en-lasting.toml` has each cue."""

from recalld.language import word_lists
from recalld.language.clauses import with_clause_marks
from recalld.language.message_kinds import awaits_answer

OF_A_RULE = """from_now_on in_future for_good always_order we_always must_always always told_before names_a_rule
    principle remember agent_memory everywhere wherever_i_work in_this_project each_time on_occasion our_practice we_use
    likes ban stop_doing necessity we_should durative_order where_possible contrast decision manner_of_talk
    follow_existing stress""".split()
"""A sentence with none of these is at most a plain order."""
BESIDE_A_RULE = """quantifier makes_sure addresses_the_agent way_of_working code_style rebuke gives_a_reason
    gives_an_order""".split()
AGAINST_A_RULE = """asks_for_a_task for_this_task holds_back points_at_something names_one_thing about_the_product
    reports_a_fault tells_what_happened hedges plans opens_a_question""".split()
_OF_CONTEXT = """cites hands_over_text disowns sets_a_scope opens_with_a_scope makes_an_exception qualifies leans_back
    lacks_an_object only_here names_this_place takes_back""".split()

_CUES = word_lists.Markers([*OF_A_RULE, *BESIDE_A_RULE, *AGAINST_A_RULE, *_OF_CONTEXT])


def cues_in(lowered: str) -> frozenset[str]:
    """Those of the word lists, and `asks` for a question."""
    marked = with_clause_marks(lowered)
    found = [name for name, pattern in _CUES.patterns_for(marked).items() if pattern.search(marked)]
    return frozenset([*found, "asks"] if awaits_answer(lowered) else found)
