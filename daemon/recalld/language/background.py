"""Everyday sentences on unrelated subjects.

An encoder puts all texts in a narrow cone, so that even unrelated ones have a high cosine. Measuring from the
middle of a store removes that; the middle of these sentences stands in while a store is too small to have one.
"""

SENTENCES = (
    "Can you have a look at this when you get a moment?",
    "I made the change and the tests pass.",
    "The function returns an empty list when nothing matches.",
    "why does this keep happening",
    "We agreed to leave that part as it is for now.",
    "The build failed with an error in the second step.",
    "Add a field to the form and validate it.",
    "The file was moved to another folder.",
    "It takes a few seconds longer than before.",
    "Please write a short description of what it does.",
    "The service reads its settings when it starts.",
    "That was caused by a missing dependency.",
    "Users see a message when the request is refused.",
    "Remove the old code and commit.",
    "There are two ways to do this, and the first is simpler.",
    "The meeting is next week, after the holiday.",
    "帮我看一下这个问题。",
    "已经改好了，测试都通过。",
    "这个方法在参数为空的时候会报错。",
    "页面上加一个按钮。",
    "我们决定先保持现在的做法。",
    "原因是配置文件里少了一项。",
    "把这段代码整理一下再提交。",
    "明天再处理剩下的部分。",
)
