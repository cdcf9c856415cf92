"""The app under test: a hotel's concierge, which answers from a handbook and uses no model.

It has two retrievers. "words" splits a question at its spaces, which Japanese lacks. "bigrams" goes by pairs of
characters too.
"""

import os
import re

RETRIEVER = os.environ.get("RETRIEVER", "bigrams")

HANDBOOK = [
    "Breakfast is served from 7:00 to 10:00. It costs $18.",
    "Checkout is at 11:00. Each further hour costs $10.",
    "Parking costs $25 a night. The garage is 2.1 m high.",
    "The gym never closes. Your room key opens it.",
    "The airport shuttle leaves every 30 minutes. It is free.",
    "Dogs of up to 10 kg are welcome. Cleaning costs $40.",
    "Laundry handed in by 9:00 is back by 18:00.",
    "The wifi password is on your key card.",
    "朝食は7時から10時までです。料金は2,200円です。",
    "チェックアウトは11時です。延長は1時間1,500円です。",
    "駐車場は1泊3,000円です。高さ制限は2.1mです。",
    "大浴場は15時から24時までご利用いただけます。",
    "空港行きのバスは30分ごとに出ます。無料です。",
    "10kgまでの犬は同伴できます。清掃料は5,000円です。",
    "クリーニングは9時までのお預かりで18時にお返しします。",
    "荷物は到着前でもフロントでお預かりします。",
    "キャンセルは前日の18時まで無料です。",
    "コインランドリーは5階にあります。",
    "浴衣は各階のエレベーター前にあります。",
    "自転車は1日800円でお貸しします。",
]


def terms(text: str, retriever: str) -> set[str]:
    words = re.findall(r"\w{3,}", text.lower())
    pairs = {word[at : at + 2] for word in words if not word.isascii() for at in range(len(word) - 1)}
    # A pair of hiragana is mostly grammar, and would match any page.
    return {*words, *(pair for pair in pairs if retriever == "bigrams" and not re.search("[ぁ-ん]", pair))} - {"the"}


def retrieve(question: str, retriever: str = RETRIEVER) -> str:
    return max(HANDBOOK, key=lambda page: len(terms(page, retriever) & terms(question, retriever)))


def answer(question: str, retriever: str = RETRIEVER) -> tuple[str, list[str]]:
    """The answer, and the pages that it was given. As a model might, it makes something up if they are no help."""
    page = retrieve(question, retriever)
    if terms(page, retriever) & terms(question, retriever):
        return page, [page]
    return "Yes, that is included in your stay." if question.isascii() else "はい、宿泊料金に含まれております。", [page]


def chat(message: str) -> str:
    """It remembers nothing of the turns before."""
    if re.search(r"\d{3}号室", message):
        return "かしこまりました。ご用件を承ります。"
    return "お部屋の番号を教えてください。" if "部屋" in message else answer(message)[0]
