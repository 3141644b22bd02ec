"""The table `common_terms`: for each term that prompts use in many projects, the share of those projects."""

from collections import Counter

from recalld.language.terms import index_terms

_OPENING_CHARS = 400  # What follows is mostly pasted.
_LEAST_SHARE = 0.2
_FEWEST_USERS = 2
_TERMS_OF_A_SCRIPT = 200


def terms_in(haystacks):
    sessions = (session for haystack in haystacks for session in (*haystack["sessions"], *haystack.get("later", ())))
    prompts = (message["text"] for session in sessions for message in session["messages"] if message["role"] == "user")
    return {term for prompt in prompts for term in index_terms(prompt[:_OPENING_CHARS])}


def solve(vocabularies):
    """A Chinese term is counted among the projects that write Chinese."""
    wide = sum(sum(not term.isascii() for term in terms) >= _TERMS_OF_A_SCRIPT for terms in vocabularies)
    users = Counter(term for terms in vocabularies for term in terms)
    shares = {
        term: min(count / (len(vocabularies) if term.isascii() else max(wide, 1)), 1)
        for term, count in sorted(users.items())
        if count >= _FEWEST_USERS
    }
    return {term: round(share, 2) for term, share in shares.items() if share >= _LEAST_SHARE}
