"""Tell a prompt that asks for nothing from one that memory could help with."""

import re
import unicodedata

_ENGLISH = """
    ok okay k kk yes y yep yeah yup no n nope nah sure thanks thank you thx ty got it cool nice great good
    lgtm done next continue proceed go on ahead do please pls hi hey hello yo sup fine right alright perfect
    sounds looks keep going carry retry try again a lot very much so that's thats understood noted agreed
    awesome will oh ah hmm stop wait bye cheers
"""
_CHINESE = """
    好 的 吧 了 啊 呀 哦 噢 嗯 哈 啦 呢 嘞 滴 行 对 是 不 可以 继续 接着 请 谢谢 多谢 感谢 谢 你 您
    辛苦 收到 明白 知道 了解 懂
    没问题 没错 不错 很 太 棒 就这样 下一步 开始 确认 同意 再试 一次 一下 重试 再见 不用 算 等 停
"""
_ACKNOWLEDGEMENTS = frozenset(_ENGLISH.split() + _CHINESE.split())
_WORD = re.compile("|".join(sorted(_CHINESE.split(), key=len, reverse=True)) + r"|[a-z']+|[^\W_]")
_LONGEST_ACKNOWLEDGEMENT = 60
_COMMAND = re.compile(r"/([A-Za-z][A-Za-z0-9_:-]*)(?:\s|$)")
_ROOT_FOLDERS = """
    app bin boot data dev etc home lib media mnt opt proc root sbin srv sys tmp usr var workspace Users Volumes
""".split()


def is_acknowledgement(text: str) -> bool:
    """True of "ok, thanks!", "好的，继续" and text with no word in it."""
    if len(text) > _LONGEST_ACKNOWLEDGEMENT:
        return not any(map(str.isalnum, text))
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))
    return all(word in _ACKNOWLEDGEMENTS for word in words)


def is_trivial(prompt: str) -> bool:
    prompt = prompt.strip()
    if command := _COMMAND.match(prompt):
        return command[1] not in _ROOT_FOLDERS
    return is_acknowledgement(prompt)
