"""The app under test: a hotel's concierge, in two variants. It uses no model, so the example needs no API key.

RETRIEVER=words splits a question at its spaces, which Japanese lacks. RETRIEVER=bigrams goes by pairs of characters.
"""

import os
import re

from deepeval.test_case import LLMTestCase
from deepeval.tracing import observe, update_current_span
from langchain_core.messages import AIMessage, HumanMessage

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
BOOKINGS = {"A-17": "Room 512, 3 nights from 4 May.", "B-02": "804号室、5月6日から2泊です。"}


def terms(text: str) -> set[str]:
    words = re.findall(r"\w{3,}", text.lower())
    pairs = {word[at : at + 2] for word in words if not word.isascii() for at in range(len(word) - 1)}
    # A pair of hiragana is mostly grammar, and would match any page.
    return {*words, *(pair for pair in pairs if RETRIEVER == "bigrams" and not re.search("[ぁ-ん]", pair))} - {"the"}


def retrieve(question: str) -> str:
    return max(HANDBOOK, key=lambda page: len(terms(page) & terms(question)))


def answer(question: str) -> tuple[str, str]:
    """The answer, and the page that it was given. As a model might, it makes something up if the page is no help."""
    page = retrieve(question)
    if terms(page) & terms(question):
        return page, page
    return "Yes, that is included in your stay." if question.isascii() else "はい、宿泊料金に含まれております。", page


def chat(message: str) -> str:
    """It remembers nothing of the turns before."""
    if re.search(r"\d{3}号室", message):
        return "かしこまりました。ご用件を承ります。"
    return "お部屋の番号を教えてください。" if "部屋" in message else answer(message)[0]


@observe(type="tool")
def find_booking(number: str) -> str:
    return BOOKINGS.get(number, "No such booking.")


@observe(type="retriever")
def search_handbook(question: str) -> str:
    page = retrieve(question)
    update_current_span(test_case=LLMTestCase(input=question, actual_output=page))
    return page


@observe(type="agent")
def agent(request: str) -> dict:
    """Looks up a booking and the handbook, and returns its state as a LangGraph agent would."""
    booking = find_booking(re.search(r"[A-Z]-\d\d", request)[0])
    return {"messages": [HumanMessage(request), AIMessage(f"{booking} {search_handbook(request)}")]}
