"""How English and Chinese mark a statement as lasting or as passing. No cue names a subject."""

import re
from dataclasses import dataclass
from typing import Literal

RuleKind = Literal["convention", "pitfall", "preference", "decision"]

# Raise this when the cues or their use change, so that every fact is read again.
VERSION = 3

_CLAUSE = r"(?:^|(?<=[,;:.!(—–] )|(?<=\band )|(?<=\bso )|(?<=\bbut )|(?<=\bplease )|(?<=\bpls )|(?<=\bjust ))"
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:days?)?"


def _either(english: str, chinese: str) -> re.Pattern[str]:
    """For lower-cased text. White space in the patterns is layout, and `_` stands for a space."""
    english, chinese = ("".join(pattern.split()).replace("_", " ") for pattern in (english, chinese))
    return re.compile(rf"(?<![a-z])(?:{english.replace('CLAUSE', _CLAUSE)})(?![a-z])|{chinese}")


@dataclass(frozen=True)
class Cue:
    weight: float
    kind: RuleKind | None
    pattern: re.Pattern[str]


FOR_THE_FUTURE = _either(
    r"""from_(?:now|here|today)_on | going_forward | in_(?:the_)?future | next_time | as_a_rule | house_style
    | (?:the|our|a|new|team|project|house|hard|one)_(?:rule|convention|policy)
    | (?:rule|convention|policy)(?=:|_for|_is) | by_convention | CLAUSE remember | keep_in_mind
    | for_the_record | stick_(?:to|with)""",
    r"(?<![了完])以后|今后|往后(?![推移挪延])|后续都|后面[都按]|从(?:现在|今天?)[起开]|下次(?!.{0,4}会)|规矩|约定|规范|原则|铁律|记住|记一下|记得|牢记",
)
ABSOLUTE = _either(
    r"""(?:CLAUSE|(?:we|you|must|should|to)_)(?:always|never)(?!_mind|_[a-z]+ed\b) | (?:is|are)_always
    | under_no_circumstances | no_exceptions | forbidden | banned | not_allowed | off[-_]limits""",
    r"一律|一概|永远|始终|绝不|绝对不|禁止|严禁|千万|务必|一定要",
)
OBLIGATION = _either(
    r"""must(?:n'?t)?(?!_have_been) | ha(?:ve|s)_to | (?:is|are|a)_(?:required|mandatory) | only_ever
    | (?:may|can)_only""",
    r"必须|只能|只准|只许|[都均][要得需]|强制",
)
EXPECTATION = _either(
    r"""should(?:n'?t)? | needs? | requires? | make_sure
    | (?:is|are)_(?:stored|kept|named|written|managed|handled|represented|expressed)
    | (?:all|every)(?:_[a-z]+){1,2}_(?:are|is|uses?|gets?|has|have|returns?) | only
    | (?:go|goes|live|lives|belongs?|stays?)_(?:in|to|through|under)""",
    r"应该|应当|需要|要求|确保|保证|只[用放传在走有]|[要得]先|要[用加写走带]",
)
PROHIBITION = _either(
    r"""(?:CLAUSE|we_)(?:don'?t|do_not)(?!_(?:know|think|worry|see|understand|get|have|care|remember|mind))
    | CLAUSE (?:stop|quit)_[a-z]+ing | CLAUSE avoid
    | CLAUSE no_(?!problem|worries|idea|need|thanks|rush|change)[a-z]+""",
    r"(?<!要)不要|(?<![分区类级特识个性差告辨])别(?![的人名处])|不许|不准(?!确)|不得(?!不)|不允许|(?<!能)不能|不可以|不再|避免|切勿",
)
UNIVERSAL = _either(
    r"""every(?:where)? | any(?:thing|where|time)? | whenever | all(?!_(?:\d+|the_|green|good|done|of_|over|set))
    | each | (?:whole|entire)_(?:repo|project|codebase|service|app) | (?:repo|project)-wide
    | in_this_(?:repo|project|codebase) | new_[a-z]+s""",
    r"所有|凡是|任何|每次|每个|每条|统一|全部都|全都|全局|整个项目|都[用走按放写是从由]|新[增加写]的",
)
PREFERENCE = _either(
    r"""(?:i|we|user)_(?:really_|much_|strongly_)?(?:prefers?|hates?|dislikes?|can'?t_stand|(?:don'?t_)?likes?_(?:to|my|it_when))
    | CLAUSE prefer | my_preference | (?:answer|reply|respond|talk_to_me)_in | (?:i|we)_(?:don'?t|never)_want""",
    r"[我户]们?(?:更|比较|不|个人)?(?:喜欢|习惯|偏好|倾向|讨厌)|优先[用使选]|用[中英]文",
)
CHOICE = _either(
    r"""decided | decision(?=:|_is|_was) | agreed | (?:settled|standardi[sz]ed?)_on | (?:go|going|went)_with
    | chose | CLAUSE use_\S+_(?:for|instead|not|when(?:ever)?) | opted
    | (?:we|let'?s)(?:'ll|'re|_will|_are)?_(?:use|using|keep|stay)
    | (?:switch|mov|migrat)(?:ed|ing)_(?:from|to|off) | replaced_\S+_with
    | (?:repo|project|service|app|codebase)_(?:uses|is_managed|is_built) | i'?d_(?:skip|go|use|rather)""",
    r"决定|敲定|定了|定的是|定为|(?<![没有不未])采用|改用|选用|选了|换用|迁到|迁移到|建议[用不]|我们用|项目用",
)
DIRECTIVE = _either(
    r"""CLAUSE (?:use|keep|put|write|call|name|pass|prefix|wrap|store|run) | instead | rather_than | ,_not
    | and_never""",
    r"(?<![作费信调引应不没有复])用(?![户例于来了的到])|[都要]走|写成|写[中英]文|放在|放到|而不是|按这个",
)
WARNING = _either(r"careful | beware | gotcha | pitfall | watch_out", r"注意(?![到力])|(?<!不)小心|当心|[有个踩的]坑")
HAZARD = _either(
    r"""otherwise | unless | silently | by_hand | manually | directly | (?:is|are)_(?:auto-?)?generated
    | overwritten | (?:append|read)-only | pinned | deadlocks? | won'?t_work | not_safe""",
    r"否则|不然|手[动改工]|被覆盖|直接[调改用写升]|悄悄|静默|死锁|默认[是会]",
)
PROGRESS = _either(
    r"""^(?:i(?:'ve|_have|_also|_just)?_)?(?:[a-z]{2,}[^e\W]ed|done|found|ran|wrote|rewrote|made|put_that|left|took|split|built)
    | tests?_(?:still_|now_|all_)?pass(?:e[sd])? | all_green | i(?:'ll|_will|'m_going|_need_to) | let_me
    | working_on | wip""",
    r"^已|已经|[改写加做接搭修弄换拆跑][好完上]了|测试.{0,2}通过|[都也][改补处更].{0,2}了|我来|正在|接下来",
)
PASSING = _either(
    r"""for_now | yet | (?<!of_)today | tonight | tomorrow | yesterday | right_now | at_the_moment
    | temporar(?:y|ily) | just_this | this_(?:time|once|one|pr|branch|commit|diff|task|change|run) | maybe
    | perhaps | (?:write|give|show|tell)_me | might | probably | not_sure | wondering""",
    r"暂时|临时|这次|本次|这回|(?<!从)今天|今晚|明天|昨[天晚]|刚才|待会|一会|先这样|先别|先不|一下$|可能|也许|好像|帮我",
)
# A later session cannot tell what these point at, so a bare ban with one of them is an order for the task in hand.
POINTING = _either(
    r"""(?:do|touch|change|use|delete|remove|add|run)_(?:that|this|it|those|these)(?=[,.!]|$|_again)
    | (?:this|that)_(?:file|function|method|line|test|bug) | (?<=,_)just_(?!use)[a-z]+ | (?:it|this|that)_first""",
    r"[这那]个?(?:文件|函数|方法|行|段|_?bug)|[，,]_?(?:只|直接)[修改给告]|[别要][这那][样么]",
)
NARRATIVE = _either(
    r"i_[a-z]+[^e\W]ed | (?:was|were|got|did|had) | (?:is|are|keeps?)_[a-z]{3,}ing | seems? | looks_like",
    r"我[又也把]?[改加删写试查看跑]|原因是|是因为|报错|挂了|失败了",
)
CHANGE = _either(
    r"""no_longer | any_?more | instead | as_of
    | (?:chang|switch|mov|replac|renam|rais|lower|migrat|updat|increas|reduc)(?:e|e?d|ing)? | bump(?:ed)? | cap
    | drop(?:ped)? | (?:is|are|we'?re)_(?:out|off|gone) | deprecated | retired | archived | scratch_that
    | actually | correction """,
    r"改[成为到用回下]|换[成掉到用]|调[到成整为]|[提降升给涨缩][到至]|迁[到移]|不用了|不再|别再|取消|废弃|作废|更正|最新",
)
# These open a change as often as they open one more rule.
FROM_NOW = _either(r"now | going_forward | from_here_on", r"现在|以后|今后")
VALUE = _either(
    rf"(?<![-#\d])[a-z]{{0,2}}\d+[a-z]{{0,8}} | {_WEEKDAY} | \#[a-z]+", r"(?<![-#\d])\d|[周期][一二三四五六日天末]|“"
)

CUES = (
    Cue(3, "convention", FOR_THE_FUTURE),
    Cue(3, "convention", ABSOLUTE),
    Cue(3, "preference", PREFERENCE),
    Cue(2.5, "convention", OBLIGATION),
    Cue(2.5, "decision", CHOICE),
    Cue(2, "convention", PROHIBITION),
    Cue(1.5, "convention", UNIVERSAL),
    Cue(2, "pitfall", WARNING),
    Cue(1.5, "pitfall", HAZARD),
    Cue(1, None, EXPECTATION),
    Cue(1, None, DIRECTIVE),
    Cue(-1, None, NARRATIVE),
    Cue(-1, None, POINTING),
    Cue(-2, None, PROGRESS),
    Cue(-2.5, None, PASSING),
)

# A sentence that opens like this leans on the one before it.
LEANING = _either(
    r"^(?:it|its|it's|they|them|that|those|this|these|so|otherwise|instead|then|same)",
    r"^(?:这样|这个|那|它|所以|否则|不然|另外)|照这个|按这个|都这样|这个[a-z]",
)
