"""A hundred model-labelled questions. The 33 of `aside` were not looked at while search was tuned."""

from tests.support.questions import missed, questions


def test_95_of_100_questions_have_the_right_answer_first(whole_site):
    client = whole_site.visitor()
    wrong = [
        missed(name, lambda q: client.get("/api/v1/search", params={"q": q}).json()) for name in ("tuning", "aside")
    ]
    assert len(questions("tuning") + questions("aside")) == 100
    assert (sum(map(len, wrong)) <= 5, len(wrong[1]) <= 2) == (True, True), wrong
