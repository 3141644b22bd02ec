"""Tell whether the person plainly stated a sentence as a lasting rule. In doubt, they did not."""

from collections.abc import Sequence

from recalld.language.remarks import Remark, only_announces_rules

_LONGEST_TYPED_CHARS = 1200
_DIRECTS = frozenset(
    """gives_an_order ban stop_doing necessity we_should must_always always_order our_practice likes
    manner_of_talk contrast makes_sure""".split()
)
_SAYS_IT_LASTS = frozenset({"from_now_on", "for_good", "names_a_rule", "wherever_i_work"})
_ON_THE_WORK = frozenset({"way_of_working", "code_style", "manner_of_talk"})
_UNSURE = frozenset({"asks", "opens_a_question", "hedges"})
_OF_THE_TASK = frozenset({"about_the_product", "asks_for_a_task"})


def plainly_stated(remarks: Sequence[Remark]) -> list[bool]:
    """For each remark of a message."""
    if any("disowns" in remark.cues for remark in remarks):
        return [False] * len(remarks)
    pasted = reads_as_a_document(remarks)
    meant_from = max((at for at, remark in enumerate(remarks) if "takes_back" in remark.cues), default=0)
    return [
        at >= meant_from and _is_plain(remarks, at) and not (pasted and not _is_around_the_paste(remarks, at))
        for at in range(len(remarks))
    ]


def reads_as_a_document(remarks: Sequence[Remark]) -> bool:
    """A plan, a template or an article, whose always and never are not the person's."""
    sentences = [remark.sentence for remark in remarks]
    return any(one.is_heading for one in sentences) or sum(len(one.plain) for one in sentences) > _LONGEST_TYPED_CHARS


def _is_around_the_paste(remarks: Sequence[Remark], at: int) -> bool:
    remark = remarks[at]
    at_an_end = remark.sentence.paragraph in (0, remarks[-1].sentence.paragraph)
    return at_an_end and remark.lead_in is None and bool(remark.cues & {"from_now_on", "told_before"})


def _is_plain(remarks: Sequence[Remark], at: int) -> bool:
    remark = remarks[at]
    cues, above = remark.cues, _said_of_it(remarks, at)
    if remark.is_borrowed or not remark.sentence.is_whole or remark.sentence.is_heading or only_announces_rules(remark):
        return False
    if (cues | above) & _UNSURE or is_for_this_task(cues | above):
        return False
    if above & _SAYS_IT_LASTS and "about_the_product" not in above:
        return bool(cues & _DIRECTS or (remark.sentence.is_item and "tells_what_happened" not in cues))
    if above & _OF_THE_TASK and "from_now_on" not in cues:
        return False
    return _says_it_lasts(cues) or (_is_absolute(cues) and not _is_in_a_specification(remarks, at))


def is_for_this_task(cues: frozenset[str]) -> bool:
    return "for_this_task" in cues and "for_good" not in cues


def _said_of_it(remarks: Sequence[Remark], at: int) -> frozenset[str]:
    """The cues of its lead-in, or of a neighbour that only says that it lasts, as "Permanently." does."""
    if (lead_in := remarks[at].lead_in) is not None:
        return remarks[lead_in].cues
    beside = (remark for remark in (*remarks[at - 1 : at], *remarks[at + 1 : at + 2]) if only_announces_rules(remark))
    return next((remark.cues for remark in beside if not remark.sentence.announces), frozenset())


def _says_it_lasts(cues: frozenset[str]) -> bool:
    """In so many words, as "from now on" does."""
    if "about_the_product" in cues and not cues & _ON_THE_WORK and not cues >= {"from_now_on", "each_time"}:
        return False
    if cues & {"names_a_rule", "for_good"}:
        return True
    if "from_now_on" in cues:
        return bool(cues & _DIRECTS) or not cues & {"plans", "tells_what_happened", "reports_a_fault"}
    if "in_future" in cues and cues & _DIRECTS and "plans" not in cues:
        return True
    if "asks_for_a_task" in cues and not cues & {"on_occasion", "each_time"}:
        return False
    if "wherever_i_work" in cues:
        return bool(cues & (_DIRECTS | _ON_THE_WORK))
    return "everywhere" in cues and bool(cues & {"ban", "must_always", "likes", "manner_of_talk"})


def _is_absolute(cues: frozenset[str]) -> bool:
    """It allows no occasion on which it would not hold. A specification is often worded so too."""
    if "about_the_product" in cues and not ("always_order" in cues and cues & _ON_THE_WORK):
        return False
    if cues & {"always_order", "we_always"}:
        return True
    if "each_time" in cues:
        orders = cues & {"gives_an_order", "ban", "we_should", "must_always", "necessity"}
        is_a_task = "asks_for_a_task" in cues and "addresses_the_agent" not in cues
        return bool(orders) and not is_a_task and not cues & {"reports_a_fault", "plans"}
    if cues & {"asks_for_a_task", "tells_what_happened"}:
        return False
    if "told_before" in cues and cues & {"always", "ban", "stop_doing"}:
        return "reports_a_fault" not in cues and bool(cues & (_ON_THE_WORK | {"always"}))
    if "we_use" in cues:
        return bool(cues & {"contrast", "ban", "in_this_project"})
    if "points_at_something" in cues:
        return False
    if cues >= {"we_should", "where_possible"}:
        return bool(cues & _ON_THE_WORK)
    if "in_this_project" in cues:
        return bool(cues & {"ban", "our_practice", "must_always", "contrast", "necessity"})
    if "remember" in cues and cues & {
        "our_practice",
        "must_always",
        "always",
        "likes",
        "on_occasion",
        "quantifier",
    }:
        return True
    return "must_always" in cues and bool(cues & _ON_THE_WORK)


def _is_in_a_specification(remarks: Sequence[Remark], at: int) -> bool:
    """After "add an export button", an "always include the header" is about that button."""
    cues = remarks[at].cues
    if cues & {"told_before", "in_this_project", "we_use", "remember"}:
        return False
    of_the_task = [bool(remark.cues & _OF_THE_TASK) and "always_order" not in remark.cues for remark in remarks]
    if not cues & {"always_order", "we_always", "each_time"}:
        return any(of_the_task)
    return not cues & _ON_THE_WORK and any(of_the_task[:at])
