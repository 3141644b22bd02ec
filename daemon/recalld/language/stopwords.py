"""Words that say nothing about a text's subject."""

_ENGLISH = """
    a about after again all also am an and any are as at be because been before being both but by can could did
    do does doing for from had has have having he her here hers him his how i if in into is it its just me more
    most my no nor not of on once or other our ours own please same she should so some such than that the their
    theirs them then there these they this those through to too us very was we were what when where which while
    who whom whose why will with would you your yours i'm i've i'd i'll we're we've we'd we'll you're you've
    you'd you'll he's she's it's they're they've that's there's what's where's who's how's let's don't doesn't
    didn't isn't aren't wasn't weren't can't won't shouldn't couldn't wouldn't haven't hasn't dont doesnt didnt
    isnt cant wont whats wheres hows thats im ive pls
"""
_CHINESE_PAIRS = """
    我们 你们 他们 咱们 什么 怎么 么样 怎样 为什 为啥 如何 哪个 哪些 哪里 哪儿 在哪 这个 那个 这些 那些
    这样 那样 这里 那里 一下 一个 是不 不是 是否 有没 没有 可以 帮我 请问 来着 多少
    还是 就是 但是 因为 所以 如果 已经 时候 是什 是多 是哪 是谁
"""

WORDS = frozenset(_ENGLISH.split())
CHINESE_PAIRS = frozenset(_CHINESE_PAIRS.split())
CHINESE_CHARACTERS = frozenset("的了吗呢吧啊呀么什怎哪啥谁我你他她它们咱这那是在和与或把被给就都也还又个着请")
