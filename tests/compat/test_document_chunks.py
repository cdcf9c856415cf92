"""The Synthesizer on files, with the real Chroma and LangChain's splitter. Only the newest pin installs those."""

import re
from pathlib import Path

import pytest
from deepeval.models import DeepEvalBaseEmbeddingModel
from judges import Scripted
from sandbox import REPOSITORY
from switches import needs, observed_without, outcome

pytest.importorskip("chromadb")
pytest.importorskip("langchain_community")
pytestmark = needs("document_chunks")

JAPANESE = "".join(f"第{number}条　図書館の本は二週間借りられます。" for number in range(6))
ENGLISH = "Books may be kept for two weeks. " * 6


class Embedder(DeepEvalBaseEmbeddingModel):
    def __init__(self, is_down=False):
        self.is_down, self.chunks = is_down, []

    def embed_text(self, text):
        return [1.0, float(len(text))]

    def embed_texts(self, texts):
        if self.is_down:
            raise ConnectionError("the embedder is down")
        self.chunks += texts
        return list(map(self.embed_text, texts))

    async def a_embed_text(self, text):
        return self.embed_text(text)

    async def a_embed_texts(self, texts):
        return self.embed_texts(texts)

    def load_model(self):
        return self

    def get_model_name(self):
        return "embedder"


@pytest.fixture(scope="module", autouse=True)
def _a_token_for_each_byte():
    """In place of GPT-2's vocabulary, which tiktoken would download."""
    import tiktoken

    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("gpt2", pat_str=r"[\s\S]", mergeable_ranks=ranks, special_tokens={})
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(tiktoken.registry.ENCODINGS, "gpt2", encoding)
        patch.setattr("deepeval.synthesizer.chunking.context_generator.time.sleep", lambda _: None)
        yield


def goldens_from(name, text, embedder=None, async_mode=True, overlap=0):
    from deepeval.synthesizer import Synthesizer
    from deepeval.synthesizer.config import ContextConstructionConfig

    Path(name).write_text(text, encoding="utf-8")
    judge = Scripted()
    config = ContextConstructionConfig(
        embedder or Embedder(), judge, "utf-8", max_contexts_per_document=1, chunk_size=100, chunk_overlap=overlap
    )
    synthesizer = Synthesizer(model=judge, async_mode=async_mode)
    goldens = synthesizer.generate_goldens_from_docs([name], False, 2, config)
    assert synthesizer.synthetic_goldens == goldens
    return goldens


def chunks_of(text, **options):
    goldens_from("rules.txt", text, embedder := Embedder(), **options)
    return embedder.chunks


# Each has a probe, stock's outcome and ours.
FAULTS = {
    "a character cut in two": (lambda: "".join(chunks_of(JAPANESE)) == JAPANESE, False, True),
    "an overlap": (lambda: all(chunk in JAPANESE for chunk in chunks_of(JAPANESE, overlap=20)), False, True),
    "English": (lambda: chunks_of(ENGLISH), *[[ENGLISH[:100], ENGLISH[100:]]] * 2),
    "a Japanese name": (lambda: len(goldens_from("利用案内.txt", JAPANESE, async_mode=False)), 0, 2),
    "every document fails": (lambda: goldens_from("rules.txt", ENGLISH, Embedder(is_down=True)), [], "RuntimeError"),
}


@pytest.fixture(scope="module")
def on_stock(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stock"))
        return observed_without(["document_chunks"], {name: row[0] for name, row in FAULTS.items()})


@pytest.mark.parametrize("name", FAULTS)
def test_fault_and_its_cure(name, on_stock):
    probe, stock, ours = FAULTS[name]
    assert (on_stock[name], outcome(probe)) == (stock, ours)


@pytest.mark.parametrize("async_mode", [True, False], ids=["async", "sync"])
def test_the_error_gives_the_cause(async_mode):
    with pytest.raises(RuntimeError, match="The first failed with ConnectionError: the embedder is down"):
        goldens_from("rules.txt", ENGLISH, Embedder(is_down=True), async_mode)


@pytest.mark.parametrize("async_mode", [True, False], ids=["async", "sync"])
def test_the_manuals_class_for_langchain_embeddings(async_mode):
    from langchain_core.embeddings import DeterministicFakeEmbedding

    page, names = (REPOSITORY / "docs/reference/compatibility.md").read_text(encoding="utf-8"), {}
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], names)
    embedder = names["LangChainEmbedder"](DeterministicFakeEmbedding(size=8))
    assert len(goldens_from("rules.txt", JAPANESE, embedder, async_mode)) == 2
