"""The app under test: a shop's support bot that answers from its FAQ by keyword, so the example needs no API key."""

FAQ = {
    "refund": "We refund any order within 14 days of delivery. Keep your receipt.",
    "shipping": "Orders ship within 2 business days, and delivery is free above $50.",
    "password": "Choose 'Forgot password' on the sign-in page, and we will email you a link.",
    "返金": "返金は商品到着から14日以内に承ります。レシートをご用意ください。",
    "送料": "5,000円以上のご注文は送料無料です。2営業日以内に発送します。",
}


def answer(question: str) -> str:
    return next((text for topic, text in FAQ.items() if topic in question.lower()), "Sorry, I do not know.")
