from langchain_google_genai import ChatGoogleGenerativeAI

from deepeval_ext import LangChainModel

judge = LangChainModel(ChatGoogleGenerativeAI(model="gemini-3.6-flash", timeout=120))
